# A candidate is a staged file that waits for validate_command. A job folder of
# its own names it, so that it goes with the login unless the client returns for it.

function Receive-Candidate {
    Invoke-Upload {
        $root = Get-Root
        $null = Read-Words
        $candidate = [IO.Directory]::CreateDirectory((Resolve-Name (Get-Field candidate))).FullName
        try {
            $name = '.tfprov-' + [IO.Path]::GetFileName($candidate).Substring(0, 10) + '-' + [IO.Path]::GetFileName($root)
            $staged = New-StagedPath (Resolve-File $root) $name $candidate
            $digest = Receive-Content $staged
        } catch {
            Remove-JobFolder $candidate
            Stop-Writing $root $_
        }
        $null = Read-Words
        Send-Frame staged $staged, $digest
    }
}

function Install-Candidate {
    Invoke-Upload {
        $root = Get-Root
        $candidate = Resolve-Name (Get-Field candidate)
        try {
            $staged = Read-Note $candidate outside
            if (-not $staged) { throw [IO.EndOfStreamException]::new('the staged file was tidied away') }
            if ((Get-Digest $staged) -cne (Get-Field digest)) { throw 'validate_command has changed or removed the new file; use a command that only reads it' }
            Install-File $staged (Resolve-File $root)
        } catch {
            Stop-Writing $root $_
        } finally { Remove-JobFolder $candidate }
    }
}
