# Reads the registry, where the signs of a boot are.

function Open-Key([string]$path, [bool]$writable) {
    try { [Microsoft.Win32.Registry]::LocalMachine.OpenSubKey($path, $writable) } catch { }
}

function Test-Key([string]$path) { $null -ne (Open-Key $path) }

function Read-Value([string]$path, [string]$name) {
    $key = Open-Key $path
    if ($null -eq $key) { '' } else { [string]$key.GetValue($name) }
}

function Read-BootId { Read-Value 'SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management\PrefetchParameters' BootId }
function Read-BootMark { Read-Value 'SOFTWARE\tfprov-boot' Mark }

# Test-LaterBoot tells whether the machine has restarted since the request's
# login. WinRM keeps no connection that would break and say so.
function Test-LaterBoot {
    if (Test-Field bootid) { if ((Read-BootId) -ne (Get-Field bootid)) { return $true } }
    (Test-Field bootmark) -and (Read-BootMark) -ne (Get-Field bootmark)
}
