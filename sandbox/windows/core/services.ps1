# The service control manager, over the services that the topics register.

$Services = [ordered]@{}

function Register-Service {
    param(
        [string] $Name, [string] $DisplayName, [string] $StartType = 'Manual', [switch] $Running,
        [scriptblock] $Exists, [scriptblock] $State, [scriptblock] $OnStart
    )
    $Services[$Name] = @{
        Name = $Name; DisplayName = $DisplayName; Exists = $Exists; State = $State; OnStart = $OnStart
        Fresh = @{ running = [bool] $Running; start_type = $StartType }
    }
}

# Nothing, if the service is not installed.
function Get-ServiceState([string] $Name) {
    $service = $Services[$Name]
    if (-not $service -or ($service.Exists -and -not (& $service.Exists))) { return }
    if ($service.State) { return & $service.State }
    $Machine.services[$service.Name] ??= [ordered]@{}
    $state = $Machine.services[$service.Name]
    foreach ($key in 'running', 'start_type') { $state[$key] ??= $service.Fresh[$key] }
    $state
}

function Find-ServiceState($Cmdlet, [string] $Name) {
    (Get-ServiceState $Name) ??
        (Write-WindowsError $Cmdlet "Cannot find any service with service name '$Name'." ObjectNotFound 'NoServiceFoundForGivenName')
}

function Start-MachineService($Cmdlet, [string] $Name, $State) {
    if ($State.start_type -eq 'Disabled') {
        return Write-WindowsError $Cmdlet "Service '$Name' cannot be started because it is disabled." OpenError 'CouldNotStartService'
    }
    $State.running = $true
    if ($Services[$Name].OnStart) { $null = & $Services[$Name].OnStart }
    Save-Change $Cmdlet.MyInvocation.MyCommand.Name
}

function global:Get-Service {
    [CmdletBinding()]
    param([Parameter(Position = 0)] [string[]] $Name = '*')
    foreach ($pattern in $Name) {
        if ($pattern -notmatch '[*?[]' -and -not (Find-ServiceState $PSCmdlet $pattern)) { continue }
        foreach ($known in @($Services.Keys) -like $pattern) {
            if (-not ($state = Get-ServiceState $known)) { continue }
            [pscustomobject]@{
                Name = $known; DisplayName = $Services[$known].DisplayName
                Status = [ServiceProcess.ServiceControllerStatus] ($state.running ? 'Running' : 'Stopped')
                StartType = [ServiceProcess.ServiceStartMode] $state.start_type
            }
        }
    }
}

function global:Set-Service {
    [CmdletBinding(SupportsShouldProcess)]
    param([Parameter(Mandatory, Position = 0)] [string] $Name, [Parameter(Mandatory)] [ValidateSet('Automatic', 'Manual', 'Disabled')] [string] $StartupType)
    if (-not ($state = Find-ServiceState $PSCmdlet $Name)) { return }
    $state.start_type = $StartupType
    Save-Change 'Set-Service'
}

function global:Start-Service {
    [CmdletBinding(SupportsShouldProcess)]
    param([Parameter(Mandatory, Position = 0)] [string] $Name)
    $state = Find-ServiceState $PSCmdlet $Name
    if ($state -and -not $state.running) { Start-MachineService $PSCmdlet $Name $state }
}

function global:Restart-Service {
    [CmdletBinding(SupportsShouldProcess)]
    param([Parameter(Mandatory, Position = 0)] [string] $Name, [switch] $Force)
    if ($state = Find-ServiceState $PSCmdlet $Name) { Start-MachineService $PSCmdlet $Name $state }
}

Register-BootHook {
    foreach ($name in $Services.Keys) {
        if (-not ($state = Get-ServiceState $name)) { continue }
        $state.running = $state.start_type -eq 'Automatic'
        if ($state.running -and $Services[$name].OnStart) { & $Services[$name].OnStart }
    }
}
