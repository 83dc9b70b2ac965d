# All that we keep on a node, and removing it. cli/commands/uninstall.py is the other end.

function Get-KeptState {
    if (Test-Path -LiteralPath (Get-StateRoot)) { "the folder $env:ProgramFiles\rackready" }
    if (Test-Path -LiteralPath (Get-BootKey)) { "the volatile registry key $(Get-BootKey)" }
    if (Test-NodeKey) { "the RSA key 'rackready' in the machine's store" }
    foreach ($task in Get-OwnTask) { "the scheduled task $($task.TaskName)" }
}

# The reply is not spooled, and names no boot, since either would leave something behind.
function Invoke-UninstallRequest($Request) {
    $facts = [ordered]@{}
    try { $facts.Removal = @{ value = Remove-KeptState $Request.identity } }
    catch { $facts.Removal = @{ error = Get-ErrorText $_ } }
    $reply = [ordered]@{ status = 'done'; boot = ''; uptime = 0; facts = $facts }
    Format-Page $Request.nonce (Compress-Text (ConvertTo-Json -InputObject $reply -Depth 6 -Compress)) 1 $Request.page_size
}

function Remove-KeptState($Identity) {
    if ($Identity -and -not (Test-NodeIdentity $Identity)) { return @{ obstacle = 'another machine' } }
    $found = [string[]] @(Get-KeptState)
    if (-not $found) { return @{} }
    $lock = Enter-NodeLock
    try {
        if ($obstacle = Get-UninstallObstacle) { return @{ obstacle = "$obstacle" } }
        Remove-LldpCapture
        foreach ($task in Get-OwnTask) { Unregister-ScheduledTask -TaskName $task.TaskName -Confirm:$false }
        # With the boot's mark goes every request that names it, so the used nonces need not be remembered.
        if (Test-Path -LiteralPath (Get-BootKey)) { Remove-Item -LiteralPath (Get-BootKey) -Recurse -Force }
        if (Test-NodeKey) { Remove-NodeKey }
        $root, $lockFolder = (Convert-Path -LiteralPath (Get-StateRoot)), (Get-StateFolder 'lock')
        # Not Remove-Item, which in Windows PowerShell follows a junction.
        foreach ($folder in [IO.Directory]::GetDirectories($root)) {
            if ($folder -ne $lockFolder) { [IO.Directory]::Delete($folder, $true) }
        }
    }
    finally { $lock.Dispose() }
    # These fail, rather than take anything from a script that has got the lock since.
    [IO.File]::Delete($lock.Name)
    [IO.Directory]::Delete($lockFolder)
    [IO.Directory]::Delete($root)
    @{ found = $found; left = [string[]] @(Get-KeptState) }
}

# What the node would be worse off for forgetting.
function Get-UninstallObstacle {
    if ((Get-OtherHold '').seconds -gt 0) { return 'held' }
    if (Get-OwedHook) { return 'hook' }
    if ((Test-Path -LiteralPath (Get-PortJournalPath)) -or (Test-RuleJournalOpen)) { return 'network' }
    if (Test-DrainedByUs) { return 'drained' }
    $restarts = Read-RestartsFact
    if ((Test-SystemRestartDue) -or $restarts.services -or $restarts.processes) { return 'restart' }
    if ((Test-Path -LiteralPath (Get-PortSnapshotPath)) -or (Test-DriverTrialOpen)) { 'network' }
}
