# IPv4 on the ports: DHCP, addresses and DNS servers.

enum InterfaceDhcp { Disabled; Enabled }
enum InterfaceAutomaticMetric { Disabled; Enabled }
enum AddressOrigin { Other; Manual; WellKnown; Dhcp }
enum AddressValidity { Invalid; Tentative; Duplicate; Deprecated; Preferred }

$LoopbackIndex = 1
# Address to the uptime at which duplicate address detection ends for it.
$TentativeUntil = @{}

function Get-IPViews { foreach ($view in Get-AdapterViews) { if ($view.HasIP) { $view } } }

function Find-IPPort($Cmdlet, [uint32] $Index) {
    $view = Get-IPViews | Where-Object { $_.Index -eq $Index }
    if ($view) { $view.Port } else { Write-NothingFound $Cmdlet 'MSFT_NetIPInterface' }
}

# The document keeps the lease that the port has on the right VLAN. On another, or while it restarts, no server answers.
function Test-LeaseWithheld($Port) {
    $Port.dhcp -and $Port.enabled -and $Port.link -and -not (Test-PortCarried $Port)
}

function Get-PortAddresses($Port) {
    if ($Port.address -and -not (Test-LeaseWithheld $Port)) { $Port.address }
    foreach ($address in $Port.extra_addresses) { if ($address) { $address } }
}

function Get-PortDns($Port) { if (-not ($Port.dns_from_dhcp -and (Test-LeaseWithheld $Port))) { $Port.dns } }

function Get-AddressValidity($Port, [string] $Address) {
    if (-not (Get-Uplink $Port) -or ($TentativeUntil[$Address] -and (Get-MachineUptime) -lt $TentativeUntil[$Address])) { return [AddressValidity]::Tentative }
    $Address -in $Machine.addresses_in_use ? [AddressValidity]::Duplicate : [AddressValidity]::Preferred
}

# As in Windows, a filter that matches nothing is an error.
function Select-Rows($Cmdlet, [string] $Class, [object[]] $Rows) {
    $bound = $Cmdlet.MyInvocation.BoundParameters
    foreach ($name in 'InterfaceIndex', 'AddressFamily', 'DestinationPrefix') {
        if ($bound.ContainsKey($name)) { $Rows = foreach ($row in $Rows) { if ($row[$name] -in $bound[$name]) { $row } } }
    }
    if (-not $Rows) { return Write-NothingFound $Cmdlet $Class }
    foreach ($row in $Rows) { New-CimObject $row }
}

function global:Get-NetIPInterface {
    [CmdletBinding()]
    param([uint32[]] $InterfaceIndex, [ValidateSet('IPv4', 'IPv6')] [string[]] $AddressFamily)
    Select-Rows $PSCmdlet 'MSFT_NetIPInterface' @(
        @{ InterfaceIndex = $LoopbackIndex; AddressFamily = 'IPv4'; Dhcp = [InterfaceDhcp]::Disabled }
        foreach ($view in Get-IPViews) {
            @{ InterfaceIndex = $view.Index; AddressFamily = 'IPv6'; Dhcp = [InterfaceDhcp]::Enabled }
            @{
                InterfaceIndex = $view.Index; AddressFamily = 'IPv4'; Dhcp = [InterfaceDhcp] [int] [bool] $view.Port.dhcp
                AutomaticMetric = [InterfaceAutomaticMetric] [int] (-not $view.Port.metric); InterfaceMetric = [uint32] ($view.Port.metric ?? 15)
            }
        }
    )
}

function global:Get-NetIPAddress {
    [CmdletBinding()]
    param([uint32[]] $InterfaceIndex, [ValidateSet('IPv4', 'IPv6')] [string[]] $AddressFamily)
    $row = {
        param($Index, $Address, [AddressOrigin] $Origin, [AddressValidity] $State = 'Preferred', [string[]] $Skipped)
        $ip, $prefix = $Address -split '/'
        @{
            InterfaceIndex = $Index; AddressFamily = $ip.Contains(':') ? 'IPv6' : 'IPv4'; IPAddress = $ip
            PrefixLength = [byte] $prefix; PrefixOrigin = $Origin; AddressState = $State; SkipAsSource = $ip -in $Skipped
        }
    }
    Select-Rows $PSCmdlet 'MSFT_NetIPAddress' @(
        & $row $LoopbackIndex '127.0.0.1/8' WellKnown
        foreach ($view in Get-IPViews) {
            $port = $view.Port
            & $row $view.Index "fe80::$($view.Index)/64" WellKnown
            if (-not $port.address -or (Test-LeaseWithheld $port)) { & $row $view.Index "169.254.7.$($view.Index % 250)/16" WellKnown }
            foreach ($address in Get-PortAddresses $port) {
                $origin = $port.dhcp -and $address -eq $port.address ? 'Dhcp' : 'Manual'
                & $row $view.Index $address $origin (Get-AddressValidity $port ($address -replace '/.*')) $port.skip_as_source
            }
        }
    )
}

function global:Get-DnsClientServerAddress {
    [CmdletBinding()]
    param([uint32[]] $InterfaceIndex, [ValidateSet('IPv4', 'IPv6')] [string[]] $AddressFamily)
    Select-Rows $PSCmdlet 'MSFT_DNSClientServerAddress' @(
        @{ InterfaceIndex = $LoopbackIndex; AddressFamily = 'IPv4'; ServerAddresses = [string[]] @() }
        foreach ($view in Get-IPViews) {
            @{ InterfaceIndex = $view.Index; AddressFamily = 'IPv6'; ServerAddresses = [string[]] 'fec0:0:0:ffff::1' }
            @{ InterfaceIndex = $view.Index; AddressFamily = 'IPv4'; ServerAddresses = [string[]] @(Get-PortDns $view.Port) }
        }
    )
}

# What the DHCP server would give again.
function Save-Lease($Port) {
    if (-not $Port.dhcp) { return }
    $dns = $Port.dns_from_dhcp ? $Port.dns : $Port.lease.dns
    $Port.lease = [ordered]@{ address = $Port.address; gateway = $Port.gateway; dns = @($dns | Where-Object { $_ }) }
}

function Reset-PortDns($Port) {
    $Port.dns_from_dhcp = $true
    $Port.dns = @($Port.lease.dns | Where-Object { $_ -and $Port.dhcp })
}

function Switch-Dhcp($Port, [bool] $On) {
    if ([bool] $Port.dhcp -eq $On) { return }
    Save-Lease $Port
    $Port.dhcp = $On
    $Port.address = $On ? $Port.lease.address : $null
    # A route that was set by hand stays in the lease's way.
    $Port.gateway = $On ? $Port.gateway ?? $Port.lease.gateway : $null
    if ($On) { $Port.extra_addresses, $Port.skip_as_source = @(), @() }
    if ($Port.dns_from_dhcp) { Reset-PortDns $Port }
}

# As a port comes out of a driver installation that made a new interface for it.
function Reset-PortSettings($Port) {
    $Port.vlan_id = 0
    # Under a virtual switch the addresses belong to another device, whose driver stays.
    if (Get-SwitchName $Port) { return }
    Save-Lease $Port
    if (-not $Port.dhcp) { $Port.gateway = $null }
    Switch-Dhcp $Port $true
    Reset-PortDns $Port
    $Port.static_routes = @()
    $Port.metric = $Port.gateway_metric = $null
    $Port.dhcp_at_boot = $null
}

function global:Set-NetIPInterface {
    [CmdletBinding(SupportsShouldProcess)]
    param(
        [Parameter(Mandatory)] [uint32] $InterfaceIndex,
        [Parameter(Mandatory)] [ValidateSet('IPv4')] [string] $AddressFamily,
        [Parameter(Mandatory, ParameterSetName = 'Dhcp')] [InterfaceDhcp] $Dhcp,
        [Parameter(Mandatory, ParameterSetName = 'Metric')] [ValidateRange(1, 9999)] [uint32] $InterfaceMetric
    )
    if (-not ($port = Find-IPPort $PSCmdlet $InterfaceIndex)) { return }
    if ($InterfaceMetric) {
        $port.metric = $InterfaceMetric
        return Save-Change 'Set-NetIPInterface'
    }
    # Without a link, only the running setting changes.
    $port.dhcp_at_boot = (Get-Uplink $port) ? $null : $port.dhcp_at_boot ?? $port.dhcp
    Switch-Dhcp $port ($Dhcp -eq 'Enabled')
    Save-Change 'Set-NetIPInterface'
}

Register-BootHook {
    foreach ($port in $Machine.ports.Values | Where-Object { $null -ne $_.dhcp_at_boot }) {
        Switch-Dhcp $port $port.dhcp_at_boot
        $port.dhcp_at_boot = $null
    }
}

Register-RegistryKey 'HKLM:\SYSTEM\CurrentControlSet\Services\Tcpip\Parameters\Interfaces\*' -Get {
    param($Path)
    foreach ($view in Get-AdapterViews) {
        if ($Path -notlike "*\$($view.Guid)") { continue }
        $port = $view.Port
        @{
            EnableDHCP     = [int] [bool] ($port.dhcp_at_boot ?? $port.dhcp)
            NameServer     = $port.dns_from_dhcp ? '' : $port.dns -join ','
            DhcpNameServer = $port.dns_from_dhcp ? (Get-PortDns $port) -join ' ' : ''
        }
    }
} -Set {
    param($Name, $Value, $Path)
    if ($Name -ne 'EnableDHCP' -or $Value -isnot [int]) { throw "Setting $Name of an interface to $Value is not simulated." }
    $port = (Get-AdapterViews | Where-Object { $Path -like "*\$($_.Guid)" }).Port
    $port.dhcp_at_boot = [bool] $Value -eq [bool] $port.dhcp ? $null : [bool] $Value
}

function global:New-NetIPAddress {
    [CmdletBinding(SupportsShouldProcess)]
    param(
        [Parameter(Mandatory)] [uint32] $InterfaceIndex,
        [Parameter(Mandatory)] [ValidatePattern('^\d+(\.\d+){3}$')] [string] $IPAddress,
        [Parameter(Mandatory)] [ValidateRange(1, 32)] [byte] $PrefixLength,
        [string] $DefaultGateway,
        [bool] $SkipAsSource
    )
    if (-not ($port = Find-IPPort $PSCmdlet $InterfaceIndex)) { return }
    $refusal = if (Get-IPViews | ForEach-Object { Get-PortAddresses $_.Port } | Where-Object { $_ -like "$IPAddress/*" }) { 'The object already exists.' }
    elseif ($DefaultGateway -and $port.gateway) { 'Instance DefaultGateway already exists' }
    elseif (-not (Get-Uplink $port) -and ($port.dhcp_at_boot ?? $port.dhcp)) { 'Inconsistent parameters PolicyStore PersistentStore and Dhcp Enabled' }
    if ($refusal) { return Write-WindowsError $PSCmdlet $refusal InvalidArgument 'Windows System Error 87' }

    Switch-Dhcp $port $false
    if ($port.address) { $port.extra_addresses = @($port.extra_addresses) + "$IPAddress/$PrefixLength" }
    else { $port.address = "$IPAddress/$PrefixLength" }
    if ($DefaultGateway) { $port.gateway = $DefaultGateway }
    if ($SkipAsSource) { $port.skip_as_source = @($port.skip_as_source) + $IPAddress }
    $TentativeUntil[$IPAddress] = (Get-MachineUptime) + 3
    Save-Change 'New-NetIPAddress'
    New-CimObject @{ IPAddress = $IPAddress; InterfaceIndex = $InterfaceIndex; AddressState = [AddressValidity]::Tentative }
}

function global:Remove-NetIPAddress {
    [CmdletBinding(SupportsShouldProcess)]
    param([Parameter(Mandatory)] [uint32] $InterfaceIndex, [Parameter(Mandatory)] [string] $IPAddress)
    Assert-Confirmed $PSCmdlet
    if (-not ($port = Find-IPPort $PSCmdlet $InterfaceIndex)) { return }
    $gone, $kept = @(Get-PortAddresses $port).Where({ $_ -like "$IPAddress/*" }, 'Split')
    if (-not $gone) { return Write-NothingFound $PSCmdlet 'MSFT_NetIPAddress' }
    $port.address = $kept.Count ? [string] $kept[0] : $null
    $port.extra_addresses = [string[]] @($kept | Select-Object -Skip 1)
    $port.skip_as_source = @($port.skip_as_source -ne $IPAddress)
    Save-Change 'Remove-NetIPAddress'
}

function global:Set-DnsClientServerAddress {
    [CmdletBinding(SupportsShouldProcess)]
    param(
        [Parameter(Mandatory)] [uint32] $InterfaceIndex,
        [Parameter(Mandatory, ParameterSetName = 'Set')] [ValidatePattern('^\d+(\.\d+){3}$')] [string[]] $ServerAddresses,
        [Parameter(Mandatory, ParameterSetName = 'Reset')] [switch] $ResetServerAddresses
    )
    if (-not ($port = Find-IPPort $PSCmdlet $InterfaceIndex)) { return }
    Save-Lease $port
    if ($ResetServerAddresses) { Reset-PortDns $port }
    else { $port.dns, $port.dns_from_dhcp = $ServerAddresses, $false }
    Save-Change 'Set-DnsClientServerAddress'
}
