function Invoke-Shutdown {
    $ErrorActionPreference = 'Continue'
    $said = shutdown.exe @args 2>&1
    $code = $LASTEXITCODE
    foreach ($line in $said) { Send-Frame out "$line`n" }
    $code
}

function Request-Reboot {
    Complete-Chores
    Send-Frame started
    # The delay lets the answer out, and implies /f.
    Send-Frame exit (Invoke-Shutdown /r /t 2)
}

function Stop-ScheduledShutdown { Send-Frame exit (Invoke-Shutdown /a) }
