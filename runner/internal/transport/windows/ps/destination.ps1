# Finds where an upload lands, and what lies there.

function Get-Digest([string]$path) {
    try { $file = [IO.File]::Open($path, 'Open', 'Read', 'ReadWrite, Delete') } catch { return '' }
    try { [Convert]::ToBase64String([Security.Cryptography.SHA256]::Create().ComputeHash($file)) } finally { $file.Dispose() }
}

# Get-Root picks between the client's two roots: the second is for a destination
# that is a directory, and is empty if that is an error.
function Get-Root {
    $isFolder = [IO.Directory]::Exists((Resolve-Name (Get-Field destination)))
    Send-Frame layout $isFolder
    $root = @(Get-Field roots)[[int]$isFolder]
    if ($root) { Resolve-Name $root }
}

function Join-Entry([string]$root, [string]$name) {
    if ($name -ceq '.') { $root } else { Join-Name $root $name.Replace([char]'/', [IO.Path]::DirectorySeparatorChar) }
}

# The attributes are a number, since Windows has some that .NET Framework's type lacks.
function Test-Reparse([int]$attributes) { [bool]($attributes -band [int][IO.FileAttributes]::ReparsePoint) }

# Get-LinkTarget gives the path that a symbolic link or a junction names, and nothing for anything else.
function Get-LinkTarget([string]$path) {
    # What is missing has the attributes -1.
    $attributes = [int][IO.FileInfo]::new($path).Attributes
    if ($attributes -eq -1 -or -not (Test-Reparse $attributes)) { return }
    $item = Get-Item -LiteralPath $path -Force
    if ('SymbolicLink', 'Junction' -notcontains $item.LinkType) { return }
    # Windows PowerShell writes a share, and a mounted volume that has no path, in the kernel's way.
    $target = [string]@($item.Target)[0] -replace '^UNC\\', '\\'
    if (-not $target -or $target -match 'Volume\{[-0-9a-f]{36}\}') { return }
    [IO.Path]::GetFullPath((Join-Name ([IO.Path]::GetDirectoryName($path)) $target))
}

# Resolve-File gives the file that is written for a path, so that a link stays one.
function Resolve-File([string]$path) {
    if ([IO.Directory]::Exists($path)) { throw 'it is a directory' }
    for ($hops = 0; $hops -lt 32; $hops++) {
        $target = Get-LinkTarget $path
        if (-not $target) { break }
        $path = $target
    }
    $path
}
