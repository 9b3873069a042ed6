# Finds where an upload lands, and what lies there.

function Get-Digest([string]$path) {
    try { $file = [IO.File]::Open($path, 'Open', 'Read', 'ReadWrite, Delete') } catch { return '' }
    try { [Convert]::ToBase64String([Security.Cryptography.SHA256]::Create().ComputeHash($file)) } finally { $file.Dispose() }
}

function Test-Size([string]$path, [long]$size) {
    $info = [IO.FileInfo]::new($path)
    $info.Exists -and $info.Length -eq $size
}

# Get-Root picks between the client's two roots: the second is for a destination
# that is a directory, and is empty if that is an error.
function Get-Root {
    $isFolder = [IO.Directory]::Exists((Resolve-Name (Get-Field destination)))
    Send-Frame layout $isFolder
    $root = @(Get-Field roots)[[int]$isFolder]
    if ($root) { Resolve-Name $root }
}

function Join-Entry([string]$root, [string]$word) {
    $name = ConvertFrom-Word $word
    if ($name -eq '.') { $root } else { Join-Name $root $name.Replace([char]'/', [IO.Path]::DirectorySeparatorChar) }
}
