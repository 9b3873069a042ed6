# Find-Holder gives a live process of another run that works under this record.
function Find-Holder([string]$session, [string]$record) {
    if ((Read-Note $session record) -eq $record -and (Test-Held (Join-Name $session alive))) { return Read-Note $session pid }
    foreach ($job in [IO.Directory]::GetDirectories($session)) {
        if ((Read-Note $job record) -eq $record -and (Test-JobAlive $job)) { return Read-Note $job pid }
    }
}

# Send-Locked looks for a holder as Enter-Session does, and changes nothing.
function Send-Locked {
    $locked = $false
    # A folder that goes away meanwhile has no holder.
    try { $sessions = [IO.Directory]::GetDirectories((Get-WorkFolder)) } catch { $sessions = @() }
    foreach ($session in $sessions) {
        try { if (Find-Holder $session (Get-Field record)) { $locked = $true } } catch { }
    }
    Send-Frame locked $locked
}

function Wait-Keeper {
    (Lock-Work).Dispose()
    $watch = [Diagnostics.Stopwatch]::StartNew()
    while (-not [IO.File]::Exists((Join-Name (Get-SessionFolder) alive))) {
        if ($watch.Elapsed.TotalSeconds -gt 60) { throw [IO.EndOfStreamException]::new('a second PowerShell did not start within 60s') }
        [Threading.Thread]::Sleep(25)
    }
}

# Enter-Session takes the record's lock and tidies up after other logins. It
# gives the holder's process ID if the lock is taken.
function Enter-Session([string]$record) {
    Wait-Keeper
    $lock = Lock-Work
    try {
        $sessions = [IO.Directory]::GetDirectories((Get-WorkFolder))
        foreach ($session in $sessions) {
            if (-not $record -or (Test-OwnRun $session)) { continue }
            if ((Read-Note $session holder) -ceq (Get-Field holder)) { continue }
            $holder = Find-Holder $session $record
            if ($holder) { return $holder }
        }
        foreach ($session in $sessions) {
            $own = Test-OwnRun $session
            # The keeper of a broken login lingers, and must not hold the lock after this one.
            if ($own -and (Read-Note $session record) -eq $record) { Remove-Path (Join-Name $session record) }
            try { Clear-Session $session $own } catch { }
        }
        if ($record) {
            Write-Note (Get-SessionFolder) holder (Get-Field holder)
            Write-Note (Get-SessionFolder) record $record
        }
    } finally { $lock.Dispose() }
}

# Send-Record sends the latest record, as outdated if Revoke-Record has been at it.
function Send-Record([string]$path) {
    $aside = "$path.outdated"
    if (-not [IO.File]::Exists($path)) { $path = $aside }
    if (-not [IO.File]::Exists($path)) { return }
    $kind = if ([IO.File]::Exists($aside)) { 'outdated' } else { 'record' }
    try {
        $bytes = [IO.File]::ReadAllBytes($path)
        Send-Bytes $kind $bytes $bytes.Length
    } catch { Send-Frame warn "cannot read the run record ${path}: $(Get-Reason $_)" }
}

function Get-RecordStem([string]$name) { $name -replace '(\.for-[^.]+)?\.json$' }

# Send-OtherRecord sends the last written of the records that differ from this
# one only in their origin. One that cannot be read counts as missing.
function Send-OtherRecord([string]$path) {
    $own = [IO.FileInfo]::new($path)
    $stem, $latest = (Get-RecordStem $own.Name), $null
    try {
        foreach ($file in $own.Directory.GetFiles('*.json')) {
            if ($file.Name -eq $own.Name -or (Get-RecordStem $file.Name) -ne $stem) { continue }
            if (-not $latest -or $file.LastWriteTimeUtc -gt $latest.LastWriteTimeUtc) { $latest = $file }
        }
        if (-not $latest) { return }
        $bytes = [IO.File]::ReadAllBytes($latest.FullName)
    } catch { return }
    Send-Bytes other $bytes $bytes.Length
    if (-not $own.Exists -or $own.LastWriteTimeUtc -le $latest.LastWriteTimeUtc) { Send-Frame newer }
}

function Send-Facts {
    $record = [string](Get-Field record)
    if (Test-Field session) {
        $holder = Enter-Session $record
        if ($holder) { Send-Frame busy $holder; Send-Status; return }
        Send-Frame session (Get-SessionFolder)
    }
    if ($record) {
        $path = Join-Name (Get-StateFolder) $record
        Send-Record $path
        Send-OtherRecord $path
    }
    # Sysprep changes the first, and a new virtual machine the second.
    Send-Frame machine (Read-Value 'SOFTWARE\Microsoft\Cryptography' MachineGuid), (Read-Value 'SYSTEM\HardwareConfig' LastConfig), $env:COMPUTERNAME
    Send-Environment
    Send-Status
}
