# Each login has a folder under ~\.tfprov\work, named RUN.LOGIN. Its keeper
# process holds the file "alive" there for as long as the client is heard from.

function Get-WorkFolder { Join-Name (Get-StateFolder) work }
function Get-SessionFolder { Join-Name (Get-WorkFolder) (Get-Field session) }

# Lock-Work keeps other logins out of the work folder until the result is disposed of.
function Lock-Work {
    $watch = [Diagnostics.Stopwatch]::StartNew()
    while ($true) {
        $path = Join-Name (Get-WorkFolder) lock
        try {
            if (-not [IO.Directory]::Exists((Get-StateFolder))) {
                Protect-Path ([IO.Directory]::CreateDirectory((Get-StateFolder)).FullName)
            }
            $null = [IO.Directory]::CreateDirectory((Get-WorkFolder))
            return [IO.FileStream]::new($path, 'OpenOrCreate', 'ReadWrite', 'None', 1, 'DeleteOnClose')
        } catch {
            $patience = if ([IO.File]::Exists($path)) { 60 } else { 3 }
            if ($watch.Elapsed.TotalSeconds -gt $patience) { throw "cannot work in $(Get-StateFolder): $(Get-Reason $_)" }
            [Threading.Thread]::Sleep(25)
        }
    }
}

function Test-OwnRun([string]$session) { [IO.Path]::GetFileName($session).Split('.')[0] -ceq (Get-Field session).Split('.')[0] }

# Clear-Session removes the scripts of a login that has ended, and its folder
# too unless something there still runs or may yet be asked for.
function Clear-Session([string]$session, [bool]$keepClaims, [bool]$keepLogs) {
    if (Test-Held (Join-Name $session alive)) { return }
    $keep = $keepClaims
    foreach ($job in [IO.Directory]::GetDirectories($session)) {
        # A job with no claim is about to start in a task, unless it is barred here.
        $null = Block-Job $job
        if (Test-JobAlive $job) { $keep = $true; continue }
        Clear-Job $job
        $status = [IO.FileInfo]::new((Join-Name $job status))
        if ($keepLogs -and $status.Exists -and $status.LastWriteTimeUtc -gt [DateTime]::UtcNow.AddDays(-1)) { $keep = $true }
    }
    foreach ($claim in [IO.Directory]::GetFiles($session, '*.claim')) { if (Test-Held $claim) { $keep = $true } }
    if (-not $keep) { Remove-Path $session }
}

function Close-Session {
    Complete-Chores
    $lock = Lock-Work
    try {
        Remove-Path (Join-Name (Get-SessionFolder) record)
        if ($alive) { $alive.Dispose() }
        foreach ($session in [IO.Directory]::GetDirectories((Get-WorkFolder))) {
            if (Test-OwnRun $session) { try { Clear-Session $session (Test-Field unsettled) $true } catch { } }
        }
    } finally { $lock.Dispose() }
    # These go only if they are empty.
    try { [IO.Directory]::Delete((Get-WorkFolder)); [IO.Directory]::Delete((Get-StateFolder)) } catch { }
    Send-Frame done
}

# Invoke-Keeper lives as long as the login. WinRM leaves a command running when
# its client dies, so silence ends it too.
function Invoke-Keeper {
    $lock = Lock-Work
    try {
        $session = [IO.Directory]::CreateDirectory((Get-SessionFolder)).FullName
        Write-Note $session pid $PID
        $alive = [IO.File]::Open((Join-Name $session alive), 'Create', 'Write', 'None')
    } finally { $lock.Dispose() }
    $lease = [int](Get-Field lease)
    do {
        $read = $in.ReadLineAsync()
        if (-not $read.Wait($lease) -or $null -eq $read.Result) { $alive.Dispose(); [Environment]::Exit(1) }
    } while ($read.Result -ne 'close')
    $request = Read-Request
    Close-Session
}
