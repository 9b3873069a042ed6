# Stop-Tree ends processes and their descendants, and returns once none is
# left. A process keeps the ID of a dead parent, so one that is older than its
# supposed parent is a stranger, and so is the child of a later holder of that ID.
function Stop-Tree([int[]]$roots) {
    $born = @{}
    $watch = [Diagnostics.Stopwatch]::StartNew()
    for ($first = $true; ; $first = $false) {
        $all = @(Get-CimInstance -ClassName Win32_Process -Property ProcessId, ParentProcessId, CreationDate)
        $holders = @{}
        foreach ($process in $all) {
            $holders[[int]$process.ProcessId] = $process.CreationDate
            if ($first -and $roots -contains $process.ProcessId) { $born[[int]$process.ProcessId] = $process.CreationDate }
        }
        do {
            $grown = $false
            foreach ($process in $all) {
                $id, $parent = [int]$process.ProcessId, [int]$process.ParentProcessId
                if ($born[$id] -eq $process.CreationDate -or -not $born[$parent] -or $process.CreationDate -lt $born[$parent]) { continue }
                if ($holders[$parent] -gt $born[$parent] -and $process.CreationDate -ge $holders[$parent]) { continue }
                $born[$id], $grown = $process.CreationDate, $true
            }
        } while ($grown)
        $left = @(foreach ($process in $all) { if ($born[[int]$process.ProcessId] -eq $process.CreationDate -and $process.CreationDate) { $process } })
        if ($left.Count -eq 0) { return }
        if ($watch.Elapsed.TotalSeconds -gt 30) { throw "process $($left[0].ProcessId) does not end" }
        # Parents go first, so that none sees its child die and carries on.
        foreach ($process in $left | Sort-Object CreationDate) {
            try { [Diagnostics.Process]::GetProcessById($process.ProcessId).Kill() } catch { }
        }
        [Threading.Thread]::Sleep(50)
    }
}

function Stop-Script {
    $job = Get-JobFolder
    $watch = [Diagnostics.Stopwatch]::StartNew()
    while (-not (Block-Job $job) -and (Test-JobAlive $job)) {
        if ($watch.Elapsed.TotalSeconds -gt 60) { throw 'the script does not end' }
        $roots = @(Get-JobProcess $job)
        $supervisor = Read-Note $job pid
        if ($supervisor -and (Test-Held "$job.claim")) { $roots += [int]$supervisor }
        if ($roots.Count -gt 0) { Stop-Tree $roots } else { [Threading.Thread]::Sleep(50) }
    }
    Remove-JobFolder $job
    Send-Frame done
}
