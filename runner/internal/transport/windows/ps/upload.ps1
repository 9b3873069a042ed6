# Receives files. Nothing much is written until all the input is read, since
# WinRM fetches output only then.

# Receive-Content writes one file's blocks, and gives their digest once it matches the client's.
function Receive-Content([string]$staged) {
    $hash = [Security.Cryptography.SHA256]::Create()
    $file = [IO.File]::Open($staged, 'CreateNew', 'Write', 'None')
    try {
        while (($words = Read-Words)[0] -ne 'end') {
            try { $block = [Convert]::FromBase64String($words[1]) }
            catch { throw [IO.EndOfStreamException]::new('the data was damaged on the way') }
            if ($words[0] -eq 'packed') {
                $plain = [IO.MemoryStream]::new()
                [IO.Compression.DeflateStream]::new([IO.MemoryStream]::new($block), [IO.Compression.CompressionMode]::Decompress).CopyTo($plain)
                $block = $plain.ToArray()
            }
            $null = $hash.TransformBlock($block, 0, $block.Length, $null, 0)
            $file.Write($block, 0, $block.Length)
        }
    } finally { $file.Dispose() }
    $null = $hash.TransformFinalBlock([byte[]]::new(0), 0, 0)
    if ([Convert]::ToBase64String($hash.Hash) -cne $words[1]) { throw [IO.EndOfStreamException]::new('the data was damaged on the way') }
    $words[1]
}

function Receive-File([string]$path, [string]$job) {
    if ([IO.Directory]::Exists($path)) { throw 'it is a directory' }
    $link = $null
    for ($hops = 0; $hops -lt 32 -and [IO.File]::Exists($path); $hops++) {
        # A file is gone for a moment while another upload replaces it.
        $item = Invoke-Patiently { Get-Item -LiteralPath $path -Force }
        $link = $item.LinkType
        if ($link -ne 'SymbolicLink') { break }
        $path = [IO.Path]::GetFullPath((Join-Name $item.DirectoryName @($item.Target)[0]))
    }
    $folder = [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($path)).FullName
    $staged = Join-Name $folder ('.tfprov-' + [IO.Path]::GetFileName($job))
    [IO.File]::WriteAllText((Join-Name $job outside), $staged)
    try {
        $digest = Receive-Content $staged
        if ((Test-Size $path ([IO.FileInfo]::new($staged).Length)) -and (Get-Digest $path) -ceq $digest) { return }
        # A rename would part a file from its other names.
        if ($link -eq 'HardLink') { Invoke-Patiently { [IO.File]::Copy($staged, $path, $true) } } else { Move-Into $staged $path }
    } finally { Remove-Path $staged }
}

function Receive-Files {
    $job = Get-JobFolder
    if ((Get-Shutdown) -eq 'stopping') { Send-Frame stopping; return }
    $claim = New-Claim $job
    if (-not $claim) { Send-Frame barred; return }
    Watch-Client $job
    try {
        Complete-Chores
        $null = [IO.Directory]::CreateDirectory($job)
        $root = Get-Root
        while ($root -and ($words = Read-Words)[0] -ne '.') {
            $path = Join-Entry $root $words[1]
            try {
                if ($words[0] -eq 'dir') { $null = [IO.Directory]::CreateDirectory($path) } else { Receive-File $path $job }
            } catch {
                if ($_.Exception -is [IO.EndOfStreamException]) { throw }
                throw "cannot write ${path}: $(Get-Reason $_)"
            }
        }
    } finally {
        Remove-Path $job
        $claim.Dispose()
        Remove-Path "$job.claim"
    }
    Send-Frame done
}
