# What a script finds when it starts: drive C:, the environment, and no way to this computer or its network.

$Refused = @(
    'Restart-Computer', 'Stop-Computer', 'Rename-Computer', 'Set-Date', 'Stop-Process', 'Start-Job'
    'Invoke-WebRequest', 'Invoke-RestMethod', 'Test-Connection', 'Test-NetConnection', 'Resolve-DnsName'
    'Send-MailMessage', 'New-PSSession', 'Enter-PSSession', 'Invoke-Command', 'Invoke-Item', 'Update-Help'
)
$Wrappers = @{}

function Register-Wrapper([string] $Name, [scriptblock] $Body) {
    $Wrappers[$Name] = $Body
}

# Runs once every stand-in is loaded.
function Enter-Machine {
    Set-MachineEnvironment
    if ($Machine.add_type_refused) { Deny-CompiledCode }
    $refuse = { throw "$($MyInvocation.InvocationName) has no stand-in, and would reach the computer that runs the sandbox." }
    foreach ($name in $Refused) {
        if (-not (Get-StandIn $name)) { Set-GlobalFunction $name $refuse }
    }
    # Only an alias outranks a function that the script defines.
    foreach ($name in $Job.wrappers) {
        Set-GlobalFunction "StandIn-$name" ($Wrappers[$name] ?? $refuse)
        Set-Alias $name "StandIn-$name" -Scope Global
    }
    foreach ($tool in $ExecutionContext.InvokeCommand.GetCommands('*.exe', 'Function', $true)) {
        Set-Alias ($tool.Name -replace '\.exe$') $tool.Name -Scope Global -Force
    }
    if ($Job.is_boot) {
        foreach ($hook in $BootHooks) { $null = & $hook }
        return Save-Machine
    }
    Enable-Faults
}

function Set-MachineEnvironment {
    $null = New-PSDrive C FileSystem $Lab.drive -Scope Global
    # Join-Path wants the drive to exist. The item stand-ins never look inside it.
    $null = New-PSDrive HKLM FileSystem "$($Lab.drive)/Windows/System32/config" -Scope Global
    # While the root counts as mounted by itself, each use of a real path reads this computer's list of mounts.
    [Management.Automation.PSDriveInfo].GetProperty('IsAutoMounted', [Reflection.BindingFlags] 'NonPublic, Instance')?.SetValue((Get-PSDrive /), $false)
    Set-Location 'C:\Windows\System32'
    [Environment]::CurrentDirectory = "$($Lab.drive)/Windows/System32"
    $env:COMPUTERNAME = Get-NetBiosName $Machine.computer_name
    $env:SystemDrive = 'C:'
    $env:SystemRoot = $env:windir = 'C:\Windows'
    $env:ProgramFiles = $env:ProgramW6432 = 'C:\Program Files'
    $env:ProgramData = 'C:\ProgramData'
    $env:TEMP = $env:TMP = 'C:\Windows\Temp'
    $env:TMPDIR = "$($Lab.drive)/Windows/Temp"
    $env:PROCESSOR_ARCHITECTURE = 'AMD64'
    [cultureinfo]::CurrentCulture = [cultureinfo]::CurrentUICulture = $Machine.locale ?? 'en-US'
}

function Get-NetBiosName([string] $Name) {
    $Name.ToUpperInvariant() -replace '^(.{15}).+', '$1'
}

# GetCommand would search every module on the disk for each name that it does not find.
function Get-StandIn([string] $Name) {
    $ExecutionContext.InvokeCommand.GetCommands($Name, 'Function', $false)
}

function Set-GlobalFunction([string] $Name, [scriptblock] $Body) {
    $null = $ExecutionContext.InvokeProvider.Item.Set("function:global:$Name", $Body)
}

function Convert-DrivePath([string] $Path) {
    $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Path)
}
