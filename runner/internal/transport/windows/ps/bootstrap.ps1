# The only code on the command line. The first line of standard input is the program.
$in = [IO.StreamReader]::new([Console]::OpenStandardInput(), [Text.Encoding]::ASCII, $false, 65536)
$program = [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($in.ReadLine()))
. ([ScriptBlock]::Create($program))
