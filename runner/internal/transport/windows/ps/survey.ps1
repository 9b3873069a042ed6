# Send-Survey gives the digest of each listed file that is there with the same size.
function Send-Survey {
    $root = Get-Root
    $words = $request.files
    for ($i = 1; $root -and $i -lt $words.Count; $i += 2) {
        $path = Join-Entry $root $words[$i]
        if (Test-Size $path (ConvertFrom-Word $words[$i + 1])) { Send-Frame have (ConvertFrom-Word $words[$i]), (Get-Digest $path) }
    }
    Send-Frame done
}
