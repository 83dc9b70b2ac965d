# Listens for the switches' LLDP frames with Packet Monitor. Windows' own LLDP agent is never turned on, because a
# switch that hears it beside a card's agent can stop negotiating PFC. lldp.py decodes what is sent.

function Read-LldpFact([bool] $BeforeDeployment, [bool] $OnMembers) {
    if (-not $global:LldpCapture) { $null = Start-LldpCapture $BeforeDeployment $OnMembers }
    $capture, $global:LldpCapture, $fact = $global:LldpCapture, $null, [ordered]@{}
    try {
        if ($capture.Log) { $fact.heard = Receive-LldpCapture $capture }
    }
    catch { $capture.Problem = Get-ErrorText $_ }
    try { Remove-LldpCapture }
    catch { $capture.Problem = "$($capture.Problem) $(Get-ErrorText $_)".Trim() }
    if ($capture.Problem) { $fact.problem = $capture.Problem }
    $fact
}

# This runs before any fact is read, so that the wait for the switches overlaps the other probes. It returns
# the uptime at which that wait is over.
function Start-LldpCapture([bool] $BeforeDeployment, [bool] $OnMembers) {
    $global:LldpCapture = @{}
    try {
        Remove-LldpCapture
        if (-not $(if (Test-ClusterMember) { $OnMembers } else { $BeforeDeployment })) { return }
        # The machine has one session and one list of filters.
        if ((Get-PktmonSession) -or (Get-PktmonFilter)) { throw 'Someone else has a capture or a filter in Packet Monitor.' }
        $log = Join-Path (Get-StateFolder 'lldp') 'rackready-lldp.etl'
        # The session and the filter would outlive this script if a cancel killed it.
        Register-OwnTask 'rackready-end-lldp' 'Invoke-LldpTask' (Join-Path (Get-StateFolder 'lldp') 'end.ps1')
        $null = Invoke-Pktmon 'filter', 'add', 'rackready-lldp', '--ethertype', '0x88cc'
        $null = Invoke-Pktmon 'start', '--capture', '--comp', 'nics', '--pkt-size', '0', '--file-name', $log, '--file-size', '16'
        # A switch sends every 30 seconds.
        $global:LldpCapture = @{ Log = $log; Until = (Get-NodeUptime) + 35 }
        $global:LldpCapture.Until
    }
    catch { $global:LldpCapture.Problem = Get-ErrorText $_ }
}

function Receive-LldpCapture($Capture) {
    $left = [int] ($Capture.Until - (Get-NodeUptime))
    if ($left -gt 0) { Start-Sleep -Seconds $left }
    $components = foreach ($group in (ConvertFrom-Json (Invoke-Pktmon 'list', '--json'))) { $group.Components }
    if (-not (Stop-LldpSession)) { throw 'Someone else stopped the capture.' }
    $heard = [ordered]@{}
    foreach ($adapter in Get-PhysicalPort | Where-Object { "$($_.Status)" -eq 'Up' } | Sort-Object { Get-PortMac $_ }) {
        # A pcapng file does not say which port a frame came from, so each port gets a file of its own.
        $frames = foreach ($component in $components) {
            if (-not ($component.Properties | Where-Object { $_.Name -eq 'ifIndex' -and $_.Value -eq $adapter.InterfaceIndex })) { continue }
            $file = "$($Capture.Log).$($component.Id).pcapng"
            $null = Invoke-Pktmon 'etl2pcap', $Capture.Log, '--out', $file, '--component-id', "$($component.Id)"
            if ([IO.File]::Exists($file)) { Read-PcapngFrame ([IO.File]::ReadAllBytes($file)) }
        }
        $own = (Get-PortMac $adapter), "$($adapter.MacAddress)" -replace '\W'
        if ($announcements = @(Select-Announcement $frames $own)) { $heard[(Get-PortMac $adapter)] = [string[]] $announcements }
    }
    $heard
}

# The frames in hex. The limit keeps a flood from holding the read up.
function Read-PcapngFrame([byte[]] $Bytes) {
    $enhancedPacket, $count = 6, 0
    for ($at = 0; $at + 32 -le $Bytes.Length -and $count -lt 40; $at += [Math]::Max(12, [BitConverter]::ToInt32($Bytes, $at + 4))) {
        if ([BitConverter]::ToInt32($Bytes, $at) -ne $enhancedPacket) { continue }
        $count++
        $length = [Math]::Min([BitConverter]::ToInt32($Bytes, $at + 20), $Bytes.Length - $at - 28)
        if ($length -gt 0) { [BitConverter]::ToString($Bytes, $at + 28, $length).Replace('-', '') }
    }
}

# The last frame of each of the first three senders. A capture also holds what the port itself has sent.
function Select-Announcement([string[]] $Frames, [string[]] $OwnAddresses) {
    $latest = [ordered]@{}
    foreach ($frame in $Frames) {
        if ($frame -notmatch '^.{12}(.{12})(?:8100.{4})?88CC(.+)' -or $Matches[1] -in $OwnAddresses) { continue }
        if ($latest.Count -lt 3 -or $latest.Contains($Matches[1])) { $latest[$Matches[1]] = $Matches[2] }
    }
    foreach ($fields in $latest.Values) { Select-LldpField $fields }
}

# A reply has little room, so only the fields that the app reads are sent, and VLANs lose their names.
function Select-LldpField([string] $Hex) {
    $kept = for ($at = 0; $at + 4 -le $Hex.Length; $at += $field.Length) {
        $head = [Convert]::ToInt32($Hex.Substring($at, 4), 16)
        $type, $digits = ($head -shr 9), (4 + 2 * ($head -band 511))
        if ($type -eq 0) { break }
        $field = $Hex.Substring($at, [Math]::Min($digits, $Hex.Length - $at))
        # A head without its value tells the app that the frame was cut.
        if ($field.Length -lt $digits) { $field.Substring(0, 4) }
        elseif ($type -eq 127 -and $field -match '^....(0080C203....)') { "FE07$($Matches[1])00" }
        elseif ($type -in 1, 2, 3, 4, 5, 7 -or ($type -eq 127 -and $field -match '^....(0080C20[179AB]|00120F0[34])')) { $field }
    }
    -join $kept
}

# A script that is still listening holds the lock.
function Invoke-LldpTask {
    $lock = Enter-NodeLock
    try { Remove-LldpCapture }
    finally { $lock.Dispose() }
}

# This also clears up after a script that was killed while it listened. The folder is made first and removed last.
function Remove-LldpCapture {
    if (-not (Test-Path -LiteralPath (Join-Path (Get-StateRoot) 'lldp'))) { return }
    $null = Stop-LldpSession
    # Filters can only be removed all at once. Ours alone goes even from under someone's capture, which it would blind.
    $filters = @(Get-PktmonFilter)
    if ($filters -match 'rackready-lldp') {
        if ($filters -notmatch 'rackready-lldp') {
            throw 'Someone else has added a filter to Packet Monitor, so the filter rackready-lldp stays until theirs is gone.'
        }
        $null = Invoke-Pktmon 'filter', 'remove'
    }
    foreach ($task in Get-OwnTask 'rackready-end-lldp') { Unregister-ScheduledTask -TaskName $task.TaskName -Confirm:$false }
    [IO.Directory]::Delete((Get-StateFolder 'lldp'), $true)
}

# Returns whether our own capture was running.
function Stop-LldpSession {
    $isOurs = "$(Get-PktmonSession)".Contains('rackready-lldp.etl')
    if ($isOurs) { $null = Invoke-Pktmon 'stop' }
    $isOurs
}

# In any language, the status is one sentence if nothing is running.
function Get-PktmonSession {
    $status = Invoke-Pktmon 'status'
    if ($status.Contains("`n")) { $status }
}

# Each filter is a numbered row.
function Get-PktmonFilter {
    (Invoke-Pktmon 'filter', 'list') -split "`n" -match '^\s*\d+\s'
}

function Invoke-Pktmon([string[]] $Arguments) {
    $result = Invoke-Tool 'pktmon.exe' $Arguments
    if ($result.ExitCode) { throw "pktmon $($Arguments[0]) exited with $($result.ExitCode): $($result.Output)" }
    $result.Output
}
