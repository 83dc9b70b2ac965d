# Network adapters and their devices. A port with a `virtual_adapter` is under a virtual switch, and the addresses in
# its document show on that adapter instead. The other ports of a `virtual_switch` have no IPv4.

enum AdapterAdminStatus { Up = 1; Down = 2 }

# Indexes differ from boot to boot, so that no script can get away with remembering one.
function Get-AdapterViews {
    $number = 0
    foreach ($port in $Machine.ports.Values) {
        $index = 2 + 2 * $number++ + 100 * ($Machine.boots % 5)
        if ($port.absent) { continue }
        $digits = $port.mac.ToUpperInvariant() -replace '[^0-9A-F]'
        @{
            Port = $port; Digits = $digits; Index = $index; Name = $port.os_name; Physical = $true
            Guid = "{00000000-0000-4000-8000-$digits}"; HasIP = $port.enabled -and -not ($port.virtual_switch ?? $port.virtual_adapter)
        }
        if ($port.virtual_adapter) {
            @{
                Port = $port; Digits = $digits; Index = $index + 1; Name = $port.virtual_adapter; Physical = $false
                Guid = "{00000001-0000-4000-8000-$digits}"; HasIP = $true
            }
        }
    }
    foreach ($adapter in $Machine.host_adapters.Values) {
        $digits = $adapter.mac.ToUpperInvariant() -replace '[^0-9A-F]'
        @{
            Port = $adapter; Digits = $digits; Index = 2 + 2 * $number++ + 100 * ($Machine.boots % 5); Name = $adapter.os_name
            Physical = $false; Guid = "{00000002-0000-4000-8000-$digits}"; HasIP = $adapter.enabled; Hidden = $adapter.hidden
        }
    }
}

function ConvertTo-NetAdapter($View) {
    $port = $View.Port
    $isEnabled = $port.enabled -or ($port.virtual_adapter -and -not $View.Physical)
    $hasLink = $View.Physical ? (Test-PortLink $port) : [bool] (Get-Uplink $port)
    New-CimObject @{
        Name                 = $View.Name
        InterfaceDescription = $View.Physical -or -not $port.virtual_adapter ? $port.description : 'Hyper-V Virtual Ethernet Adapter'
        InterfaceIndex       = [uint32] $View.Index
        ifIndex              = [uint32] $View.Index
        InterfaceGuid        = $View.Guid
        MacAddress           = $View.Digits -replace '(..)(?!$)', '$1-'
        PermanentAddress     = $View.Digits
        Status               = -not $isEnabled ? 'Disabled' : $hasLink ? 'Up' : 'Disconnected'
        AdminStatus          = $isEnabled ? [AdapterAdminStatus]::Up : [AdapterAdminStatus]::Down
        VlanID               = $View.Physical -and $port.enabled -and $port.has_vlan_property ? [uint16] $port.vlan_id : $null
        Speed                = $hasLink ? [uint64] ($port.speed_gbps * 1e9) : [uint64] 0
        FullDuplex           = $hasLink ? [bool] $port.full_duplex : $null
        PnPDeviceID          = $View.Physical ? "$($port.hardware_id)\$($View.Digits)" : 'ROOT\VMS_MP\0000'
        DeviceID             = $View.Guid
        Hidden               = [bool] $View.Hidden
        Virtual              = -not $View.Physical
    }
}

function global:Get-NetAdapter {
    [CmdletBinding()]
    param([Parameter(Position = 0)] [string[]] $Name, [switch] $Physical, [switch] $IncludeHidden)
    foreach ($pattern in $Name ?? '*') {
        $found = foreach ($view in Get-AdapterViews) {
            if ($view.Name -like $pattern -and ($view.Physical -or -not $Physical) -and ($IncludeHidden -or -not $view.Hidden)) { $view }
        }
        if (-not $found -and -not [WildcardPattern]::ContainsWildcardCharacters($pattern)) {
            Write-NothingFound $PSCmdlet 'MSFT_NetAdapter'
        }
        foreach ($view in $found) { ConvertTo-NetAdapter $view }
    }
}

function Find-AdapterPort($Cmdlet, $Adapter) {
    $view = Get-AdapterViews | Where-Object { $_.Guid -eq $Adapter.InterfaceGuid -and $_.Physical }
    if ($view) { $view.Port } else { Write-NothingFound $Cmdlet 'MSFT_NetAdapter' }
}

function global:Enable-NetAdapter {
    [CmdletBinding(SupportsShouldProcess)]
    param([Parameter(Mandatory, ValueFromPipeline)] $InputObject)
    process {
        if (-not ($port = Find-AdapterPort $PSCmdlet $InputObject)) { return }
        $port.enabled = $true
        Save-Change 'Enable-NetAdapter'
    }
}

function global:Disable-NetAdapter {
    [CmdletBinding(SupportsShouldProcess)]
    param([Parameter(Mandatory, ValueFromPipeline)] $InputObject)
    process {
        Assert-Confirmed $PSCmdlet
        if (-not ($port = Find-AdapterPort $PSCmdlet $InputObject)) { return }
        $port.enabled = $false
        Save-Change 'Disable-NetAdapter'
    }
}

function global:Set-NetAdapter {
    [CmdletBinding(SupportsShouldProcess)]
    param([Parameter(Mandatory, ValueFromPipeline)] $InputObject, [Parameter(Mandatory)] [ValidateRange(0, 4094)] [uint16] $VlanID)
    process {
        Assert-Confirmed $PSCmdlet
        if (-not ($port = Find-AdapterPort $PSCmdlet $InputObject)) { return }
        if (-not $port.has_vlan_property) {
            return Write-WindowsError $PSCmdlet 'Requested operation not supported on adapter' InvalidOperation 'Windows System Error 50'
        }
        $port.vlan_id = [int] $VlanID
        # The driver takes up the setting by restarting.
        $LinkReturnsAt[$port.mac] = (Get-MachineUptime) + 8
        Save-Change 'Set-NetAdapter'
    }
}

function global:Get-NetAdapterAdvancedProperty {
    [CmdletBinding()]
    param(
        [Parameter(Position = 0, ValueFromPipelineByPropertyName)] [string[]] $Name = '*', [string[]] $RegistryKeyword = '*',
        [switch] $AllProperties, [switch] $IncludeHidden
    )
    process {
        $found = foreach ($view in Get-AdapterViews) {
            if (-not $view.Physical -or -not $Name.Where({ $view.Name -like $_ })) { continue }
            $values = [ordered]@{ '*JumboPacket' = 1514 }
            if ($view.Port.has_vlan_property) { $values.VlanID = [int] $view.Port.vlan_id }
            $choices = @{}
            if ($view.Port.rdma -ne 'unsupported' -and $view.Port.rdma_technologies) {
                $choices['*NetworkDirectTechnology'] = [string[]] $view.Port.rdma_technologies
                $values['*NetworkDirectTechnology'] = $view.Port.rdma_technologies[-1]
            }
            foreach ($keyword in $values.Keys) {
                if (-not $RegistryKeyword.Where({ $keyword -like $_ })) { continue }
                New-CimObject @{
                    Name = $view.Name; InterfaceDescription = $view.Port.description; InstanceID = "$($view.Guid)::$keyword"
                    RegistryKeyword = $keyword; RegistryValue = [string[]] $values[$keyword]; DisplayValue = "$($values[$keyword])"
                    ValidDisplayValues = $choices[$keyword]
                }
            }
        }
        if ($found) { $found } else { Write-NothingFound $PSCmdlet 'MSFT_NetAdapterAdvancedPropertySettingData' }
    }
}

function global:Rename-NetAdapter {
    [CmdletBinding(SupportsShouldProcess)]
    param([Parameter(Mandatory, ValueFromPipeline)] $InputObject, [Parameter(Mandatory)] [string] $NewName)
    process {
        if (-not ($port = Find-AdapterPort $PSCmdlet $InputObject)) { return }
        if ($NewName -match '[\\/:*?"<>|\t]') { return Write-WindowsError $PSCmdlet 'The parameter is incorrect.' InvalidArgument 'Windows System Error 87' }
        if ($NewName -in (Get-AdapterViews).Name) {
            $text = '{Object Exists} An attempt was made to create an object and the object name already existed.'
            return Write-WindowsError $PSCmdlet $text NotSpecified 'Windows System Error 698'
        }
        $port.os_name = $NewName
        Save-Change 'Rename-NetAdapter'
    }
}

# What the PCI bus reports for a device, from the most specific ID to the least.
function Get-PortDeviceIds($Port) {
    if ($Port.hardware_id -notmatch '^(PCI\\VEN_\w{4})(&DEV_\w{4})(&SUBSYS_\w{8})?(&REV_\w\w)?$') {
        return @{ Hardware = @($Port.hardware_id); Compatible = @() }
    }
    $vendor, $device, $subsystem, $revision = $Matches[1], "$($Matches[1])$($Matches[2])", $Matches[3], $Matches[4]
    @{
        Hardware   = @($Port.hardware_id, "$device$subsystem", "$device&CC_020000", "$device&CC_0200" | Select-Object -Unique)
        Compatible = @("$device$revision", $device, "$vendor&CC_020000", "$vendor&CC_0200", $vendor, 'PCI\CC_020000', 'PCI\CC_0200' |
                Select-Object -Unique)
    }
}

function global:Get-PnpDeviceProperty {
    [CmdletBinding()]
    param([Parameter(Mandatory)] [string[]] $InstanceId, [Parameter(Mandatory, Position = 0)] [string[]] $KeyName)
    foreach ($id in $InstanceId) {
        $port = foreach ($view in Get-AdapterViews) {
            if ($view.Physical -and "$($view.Port.hardware_id)\$($view.Digits)" -eq $id) { $view.Port }
        }
        if (-not $port) { return Write-NothingFound $PSCmdlet 'Win32_PnPEntity' }
        $ids = Get-PortDeviceIds $port
        foreach ($key in $KeyName) {
            $data = switch ($key) {
                DEVPKEY_Device_HardwareIds { $ids.Hardware }
                DEVPKEY_Device_CompatibleIds { $ids.Compatible }
                DEVPKEY_Device_DriverProvider { $port.driver.provider }
                DEVPKEY_Device_DriverVersion { $port.driver.version }
                DEVPKEY_Device_DriverDate { (Get-DriverRank $port).Date }
                DEVPKEY_Device_MatchingDeviceId { (Get-DriverRank $port).MatchedId }
                DEVPKEY_Device_DriverInfPath { (Get-DriverRank $port).InfPath }
            }
            New-CimObject @{ InstanceId = $id; KeyName = $key; Data = $data }
        }
    }
}
