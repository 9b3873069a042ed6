# A job is one try at a script: a folder in a login's folder, and a claim beside it.
# Whoever creates the claim decides: the supervisor, which holds it while it
# lives, or a later command, which writes into it to bar the start.
# The traces "child" and "status" lie beside the claim too, and outlast the folder.

function Get-JobFolder { Resolve-Name (Get-Field job) }

function Read-Trace([string]$job, [string]$kind) { Read-Note ([IO.Path]::GetDirectoryName($job)) ([IO.Path]::GetFileName($job) + ".$kind") }
function Write-Trace([string]$job, [string]$kind, [string]$text) {
    Write-Note ([IO.Path]::GetDirectoryName($job)) ([IO.Path]::GetFileName($job) + ".$kind") $text
}

function New-Claim([string]$job) {
    try { $claim = [IO.File]::Open("$job.claim", 'CreateNew', 'Write', 'None') }
    catch {
        if ([IO.File]::Exists("$job.claim") -or -not [IO.Directory]::Exists([IO.Path]::GetDirectoryName($job))) { return }
        throw
    }
    # A claim that a crash took back would let the script run again.
    $claim.Flush($true)
    $claim
}

function Test-Barred([string]$job) {
    $claim = [IO.FileInfo]::new("$job.claim")
    $claim.Exists -and $claim.Length -gt 0
}

# Block-Job bars a job that has not started, and tells whether it is barred.
function Block-Job([string]$job) {
    $claim = New-Claim $job
    if ($claim) { $claim.WriteByte(1); $claim.Dispose() }
    Test-Barred $job
}

# Get-JobProcess gives the ID of the script's process if that still runs. The
# start time tells it from a later process with the same ID.
function Get-JobProcess([string]$job) {
    $id, $ticks = (Read-Trace $job child).Split(' ')
    if (-not $id) { return }
    try {
        $process = [Diagnostics.Process]::GetProcessById([int]$id)
        $apart = [Math]::Abs($process.StartTime.ToUniversalTime().Ticks - [long]$ticks)
        if ($apart -lt [TimeSpan]::TicksPerSecond -and -not $process.HasExited) { [int]$id }
    } catch { }
}

function Test-JobAlive([string]$job) { (Test-Held "$job.claim") -or (Get-JobProcess $job) }

function Remove-JobTask([string]$job) {
    $task = Read-Note $job task
    if (-not $task) { return }
    try { Unregister-ScheduledTask -TaskName $task -Confirm:$false } catch { }
    Remove-Path (Join-Name $job task)
}

# Clear-Job removes all that came from the user, and leaves the log and the status.
function Clear-Job([string]$job) {
    Remove-JobTask $job
    $outside = Read-Note $job outside
    if ($outside -and -not [IO.Directory]::Exists($outside)) { Remove-Path $outside }
    Remove-Path (Join-Name $job outside)
    Remove-Path (Join-Name $job files)
}

function Remove-JobFolder([string]$job) {
    Clear-Job $job
    Remove-Path $job
}

function Send-Fate {
    $job = Get-JobFolder
    if (Block-Job $job) { Remove-JobFolder $job; Send-Frame fate never; return }
    if (Test-JobAlive $job) { Send-Frame fate running, (Read-Trace $job child); return }
    $kind, $value = (Read-Trace $job status) -split ' ', 2
    if ($kind -eq 'refused') { Remove-JobFolder $job; Send-Frame fate never; return }
    Clear-Job $job
    Send-Frame fate over, (Read-Trace $job child), $kind, $value
}
