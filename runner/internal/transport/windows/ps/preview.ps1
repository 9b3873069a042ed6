# Sends the files that an upload would replace, as far as they may be shown.

# Test-Private tells whether nobody may read a file but its owner, SYSTEM and the
# administrators. The user counts as an owner, since what an administrator
# makes belongs to the group.
function Test-Private([string]$path) {
    try {
        $acl = [IO.File]::GetAccessControl($path)
        $sid = [Security.Principal.SecurityIdentifier]
        $user = [Security.Principal.WindowsIdentity]::GetCurrent().User.Value
        # S-1-3-4 is whoever owns the file.
        $insiders = $acl.GetOwner($sid).Value, $user, 'S-1-3-4', 'S-1-5-18', 'S-1-5-32-544'
        # These are FILE_READ_DATA, GENERIC_ALL and GENERIC_READ.
        $reading = 0x1 -bor 0x10000000 -bor 0x80000000
        $allowed, $denied = @(), @()
        foreach ($rule in $acl.GetAccessRules($true, $true, $sid)) {
            if (-not ([int]$rule.FileSystemRights -band $reading)) { continue }
            if ([string]$rule.AccessControlType -eq 'Allow') { $allowed += $rule.IdentityReference.Value }
            else { $denied += $rule.IdentityReference.Value }
        }
        foreach ($reader in $allowed) {
            if ($insiders -notcontains $reader -and $denied -notcontains $reader) { return $false }
        }
    } catch { }
    $true
}

# Read-Small gives a file's bytes, or nothing if it has more than the limit or cannot be read.
function Read-Small([string]$path, [long]$limit) {
    try { $file = [IO.File]::Open($path, 'Open', 'Read', 'ReadWrite, Delete') } catch { return }
    try {
        $size = $file.Length
        if ($size -le $limit) { , [IO.BinaryReader]::new($file).ReadBytes([int]$size) }
    } catch {
    } finally { $file.Dispose() }
}

# Send-Replaced names each file that is not private, and follows that with its
# contents if they fit the limits for one file and for all.
function Send-Replaced {
    $root = Resolve-Name (Get-Field root)
    $perFile, $left = [long[]]@(Get-Field limits)
    foreach ($name in Get-Field names) {
        $path = Resolve-File (Join-Entry $root $name)
        if (Test-Private $path) { continue }
        Send-Frame public $name
        $bytes = Read-Small $path ([Math]::Min($perFile, $left))
        if ($null -eq $bytes) { continue }
        Send-Bytes old $bytes $bytes.Length
        $left -= $bytes.Length
    }
    Send-Frame done
}
