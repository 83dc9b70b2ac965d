# What a script can reach. reach.py applies the same rules to the Arc agent.

function Test-PortLive($Port) {
    $Port.enabled -and $Port.link -and $Port.address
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

function Get-SiteProxy {
    $url = $Machine.site.proxy
    if ($url) { [uri] ($url.Contains('://') ? $url : "http://$url") }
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
