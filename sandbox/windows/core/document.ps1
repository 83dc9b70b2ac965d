# The machine document, and what every stand-in uses to change it or to fail.

# Where this version can: Windows PowerShell leaves date-like text as text, and emits a JSON array as one object.
$global:PSDefaultParameterValues = @{ 'ConvertFrom-Json:DateKind' = 'String'; 'ConvertFrom-Json:NoEnumerate' = $true }
$PSDefaultParameterValues = @{ 'ConvertFrom-Json:DateKind' = 'String' }

$Machine = ConvertFrom-Json ([IO.File]::ReadAllText($Job.document)) -AsHashtable
$Lab = $Job.lab
$BootHooks = [Collections.Generic.List[scriptblock]]::new()

function Save-Machine {
    [IO.File]::WriteAllText("$($Job.document).part", (ConvertTo-Json $Machine -Depth 20))
    [IO.File]::Move("$($Job.document).part", $Job.document, $true)
}

# What the product keeps on a node for itself is bookkeeping, and stays out of the journal.
function Save-Change([string] $Command, [switch] $Bookkeeping) {
    $Command = $Command -replace '\.exe$'
    if (-not $Bookkeeping) { $Machine.call.changes += $Command }
    foreach ($port in $Machine.ports.Values) {
        if ($port.vanishes_after -eq $Command) { $port.absent, $port.vanishes_after = $true, $null }
    }
    Save-Machine
    Invoke-RebootFault $Command
}

function Write-WindowsError($Cmdlet, [string] $Message, [Management.Automation.ErrorCategory] $Category = 'NotSpecified', [string] $Id = 'Error') {
    $Cmdlet.WriteError([Management.Automation.ErrorRecord]::new([Exception]::new($Message), $Id, $Category, $null))
}

function Write-NothingFound($Cmdlet, [string] $Class) {
    Write-WindowsError $Cmdlet "No matching $Class objects found by CIM query." ObjectNotFound 'CmdletizationQuery_NotFound'
}

# For a cmdlet whose feature is not installed.
function Stop-MissingCommand($Cmdlet) {
    throw [Management.Automation.CommandNotFoundException]::new(
        "The term '$($Cmdlet.MyInvocation.MyCommand.Name)' is not recognized as the name of a cmdlet, function, script file, or operable program.")
}

function Assert-Confirmed($Cmdlet, [string] $Or) {
    $given = $Cmdlet.MyInvocation.BoundParameters
    if (($given.ContainsKey('Confirm') -and -not $given.Confirm) -or ($Or -and $given[$Or])) { return }
    throw 'Windows PowerShell is in NonInteractive mode. Read and Prompt functionality is not available.'
}

# On Windows PowerShell a lone CIM instance has no Count.
function New-CimObject([Collections.IDictionary] $Properties) {
    [pscustomobject] ($Properties + @{ Count = $null })
}

function Register-BootHook([scriptblock] $Hook) {
    $BootHooks.Add($Hook)
}

function Get-Localised([string] $English, [string] $German) {
    $Machine.locale -like 'de*' ? $German : $English
}
