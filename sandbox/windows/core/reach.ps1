# What a script can reach. reach.py applies the same rules to the Arc agent.

# A restarting port's MAC, to the uptime at which its link is back.
$LinkReturnsAt = @{}

function Test-PortLink($Port) {
    $Port.enabled -and $Port.link -and -not $Port.absent -and -not ($LinkReturnsAt[$Port.mac] -and (Get-MachineUptime) -lt $LinkReturnsAt[$Port.mac])
}

function Get-SwitchName($Port) {
    $Port.virtual_switch ?? ($Port.virtual_adapter ? $Port.virtual_adapter -replace '^[^(]*', 'ConvergedSwitch' : $null)
}

# The ports with a link through which this one's addresses can send: itself, or any of its team.
function Get-Uplink($Port) {
    $switch = Get-SwitchName $Port
    foreach ($member in $switch ? $Machine.ports.Values : @($Port)) {
        if ((-not $switch -or (Get-SwitchName $member) -eq $switch) -and (Test-PortLink $member)) { $member }
    }
}

function Test-VlanCarried($Port, $Uplink) {
    $tag = $Port.virtual_vlan_id -and (Get-SwitchName $Port) ? $Port.virtual_vlan_id : [int] $Uplink.vlan_id
    $null -eq $Uplink.switch_vlans -or $tag -in $Uplink.switch_vlans
}

function Test-PortCarried($Port) {
    foreach ($uplink in Get-Uplink $Port) { if (Test-VlanCarried $Port $uplink) { return $true } }
    $false
}

function Test-PortLive($Port) {
    $Port.address -and (Test-PortCarried $Port)
}

function Test-WayOut($Port) {
    if (-not $Port) { return [bool] @($Machine.ports.Values).Where({ Test-WayOut $_ }) }
    (Test-PortLive $Port) -and $Port.routes -and $Port.gateway -in $Machine.site.routers -and
        $Port.gateway -notin $Machine.site.silent -and (Test-InSubnet $Port.gateway $Port.address)
}

function Test-NameResolution {
    foreach ($port in $Machine.ports.Values) {
        if ((Test-PortLive $port) -and @($port.dns).Where({ $_ -notin $Machine.site.silent })) { return $true }
    }
    $false
}

function ConvertTo-ProxyUri([string] $Url) {
    $Url ? [uri] ($Url.Contains('://') ? $Url : "http://$Url") : $null
}

function Get-SiteProxy {
    ConvertTo-ProxyUri $Machine.site.proxy
}

function Test-InSubnet([string] $Address, [string] $AddressWithPrefix) {
    $own, $prefix = $AddressWithPrefix -split '/'
    $networks = foreach ($text in $Address, $own) {
        [long] $number = 0
        foreach ($byte in ([ipaddress] $text).GetAddressBytes()) { $number = $number * 256 + $byte }
        $number -shr (32 - [int] $prefix)
    }
    $networks[0] -eq $networks[1]
}
