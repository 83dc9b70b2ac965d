# The item cmdlets: the registry stand-in for its paths, and the real ones for files, with changes journalled.

function Save-ItemChange([string] $Path, [string] $Command) {
    if ($Path -match '(Program Files|SOFTWARE)[\\/]rackready') { Save-Machine } else { Save-Change $Command }
}

# So that a script which forgets the drive cannot alter this computer's files.
function Assert-OnDrive([string[]] $Paths) {
    foreach ($path in $Paths) {
        if ($path -and -not "$(Convert-DrivePath $path)/".StartsWith("$($Lab.drive)/")) { throw "$path is not on the simulated machine." }
    }
}

function Invoke-FileChange($Cmdlet, [string[]] $Paths) {
    $command = $Cmdlet.MyInvocation.MyCommand.Name
    $given = $Cmdlet.MyInvocation.BoundParameters
    $given.ErrorAction = 'Stop'
    Assert-OnDrive $Paths
    try { & "Microsoft.PowerShell.Management\$command" @given }
    catch { return $Cmdlet.WriteError($_) }
    Save-ItemChange @($Paths -ne '')[-1] $command
}

function global:Test-Path {
    [CmdletBinding()]
    param([Parameter(Position = 0)] [string] $Path, [string] $LiteralPath, [string] $PathType)
    if ($key = ConvertTo-KeyPath "$Path$LiteralPath") { return $null -ne (Get-KeyValues $key) }
    Microsoft.PowerShell.Management\Test-Path @PSBoundParameters
}

function global:Get-Item {
    [CmdletBinding()]
    param([Parameter(Position = 0)] [string] $Path, [string] $LiteralPath, [switch] $Force)
    $key = ConvertTo-KeyPath "$Path$LiteralPath"
    if (-not $key) { Microsoft.PowerShell.Management\Get-Item @PSBoundParameters }
    elseif (Assert-Key $PSCmdlet $key) { Get-KeyObject $key }
}

function global:Get-ChildItem {
    [CmdletBinding()]
    param(
        [Parameter(Position = 0)] [string] $Path, [string] $LiteralPath, [Parameter(Position = 1)] [string] $Filter,
        [string[]] $Include, [string[]] $Exclude, [switch] $Recurse, [switch] $File, [switch] $Directory, [switch] $Force, [switch] $Name
    )
    $key = ConvertTo-KeyPath "$Path$LiteralPath"
    if (-not $key) { Microsoft.PowerShell.Management\Get-ChildItem @PSBoundParameters }
    elseif (Assert-Key $PSCmdlet $key) { foreach ($child in Get-SubKeyName $key) { Get-KeyObject "$key\$child" } }
}

function global:New-Item {
    [CmdletBinding()]
    param([Parameter(Mandatory, Position = 0)] [string] $Path, [string] $ItemType, $Value, [switch] $Force)
    $key = ConvertTo-KeyPath $Path
    if (-not $key) { return Invoke-FileChange $PSCmdlet $Path }
    if (-not $Force -and $null -ne (Get-KeyValues $key)) { return Write-WindowsError $PSCmdlet 'A key in this path already exists.' ResourceExists }
    # With -Force, Windows empties a key that exists.
    $Machine.registry.Remove($key.ToLowerInvariant())
    New-StoredKey $key
    Save-ItemChange $key 'New-Item'
    Get-KeyObject $key
}

function global:Remove-Item {
    [CmdletBinding(SupportsShouldProcess)]
    param(
        [Parameter(Position = 0)] [string[]] $Path, [Parameter(ValueFromPipelineByPropertyName)] [Alias('PSPath')] [string[]] $LiteralPath,
        [switch] $Recurse, [switch] $Force
    )
    process {
        $key = ConvertTo-KeyPath "$Path$LiteralPath"
        if (-not $key) { return Invoke-FileChange $PSCmdlet ($Path ?? $LiteralPath) }
        if (-not (Assert-Key $PSCmdlet $key)) { return }
        foreach ($stored in @($Machine.registry.Keys)) {
            if ("$stored\".StartsWith("$key\", 'OrdinalIgnoreCase')) { $Machine.registry.Remove($stored) }
        }
        Save-ItemChange $key 'Remove-Item'
    }
}

function global:Move-Item {
    [CmdletBinding()]
    param([Parameter(Position = 0)] [string] $Path, [string] $LiteralPath, [Parameter(Mandatory, Position = 1)] [string] $Destination, [switch] $Force)
    Invoke-FileChange $PSCmdlet $Path, $LiteralPath, $Destination
}

function global:Copy-Item {
    [CmdletBinding()]
    param(
        [Parameter(Position = 0)] [string] $Path, [string] $LiteralPath, [Parameter(Mandatory, Position = 1)] [string] $Destination,
        [switch] $Recurse, [switch] $Force
    )
    Invoke-FileChange $PSCmdlet $Path, $LiteralPath, $Destination
}
