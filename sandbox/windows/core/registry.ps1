# The registry: views that the topics register on the document, and plain keys under `registry`.

$RegistryViews = [Collections.Generic.List[hashtable]]::new()

function Register-RegistryKey([string] $Path, [scriptblock] $Get, [scriptblock] $Set, [scriptblock] $Children) {
    $RegistryViews.Add(@{ Path = $Path; Get = $Get; Set = $Set; Children = $Children })
}

# Nothing, unless the path is in the registry.
function ConvertTo-KeyPath([string] $Path) {
    if ($Path -match '^(HKLM:|(Microsoft\.PowerShell\.Core\\)?Registry::(HKEY_LOCAL_MACHINE|HKLM))(?<rest>.*)') {
        "HKLM:\$($Matches.rest.Replace('/', '\').Trim('\'))"
    }
}

function Get-KeyView([string] $Key) {
    foreach ($view in $RegistryViews) {
        if ($Key -like $view.Path) { $view }
    }
}

# A copy, or nothing if there is no such key. Several topics may each contribute values to one key.
function Get-KeyValues([string] $Key) {
    $values = $null
    $layers = @($Machine.registry[$Key.ToLowerInvariant()].values; foreach ($view in Get-KeyView $Key) { & $view.Get $Key })
    foreach ($layer in $layers) {
        if ($null -eq $layer) { continue }
        $values ??= [ordered]@{}
        foreach ($entry in $layer.GetEnumerator()) { $values[$entry.Key] = $entry.Value }
    }
    $values
}

function Get-SubKeyName([string] $Key) {
    $prefix = "$Key\"
    $names = @(
        foreach ($view in Get-KeyView $Key) { if ($view.Children) { & $view.Children $Key } }
        foreach ($path in $Machine.registry.Keys) {
            if ($path.StartsWith($prefix, 'OrdinalIgnoreCase')) { $path.Substring($prefix.Length).Split('\')[0] }
        }
    )
    $names | Select-Object -Unique
}

function New-StoredKey([string] $Key, [switch] $Volatile) {
    $Machine.registry[$Key.ToLowerInvariant()] ??= @{ volatile = [bool] $Volatile; values = [ordered]@{} }
}

# A value of $null removes it.
function Set-KeyValue([string] $Key, [string] $Name, $Value, [string] $Command) {
    $views = @(Get-KeyView $Key).Where({ $_.Set })
    foreach ($view in $views) { $null = & $view.Set $Name $Value $Key }
    if (-not $views) {
        New-StoredKey $Key
        $values = $Machine.registry[$Key.ToLowerInvariant()].values
        foreach ($known in @($values.Keys) -eq $Name) { $values.Remove($known) }
        if ($null -ne $Value) { $values[$Name] = $Value }
    }
    Save-ItemChange $Key $Command
}

function Get-KeyObject([string] $Key) {
    $object = [pscustomobject]@{
        Name = $Key -replace '^HKLM:', 'HKEY_LOCAL_MACHINE'
        PSPath = $Key -replace '^HKLM:', 'Microsoft.PowerShell.Core\Registry::HKEY_LOCAL_MACHINE'
        PSChildName = $Key.Split('\')[-1]
        Property = [string[]] (Get-KeyValues $Key).Keys
    }
    $object.PSObject.Methods.Add([psscriptmethod]::new('GetValue', { param($Name, $Default) (Get-KeyValues (ConvertTo-KeyPath $this.PSPath))[$Name] ?? $Default }))
    $object
}

function Assert-Key($Cmdlet, [string] $Key) {
    if ($null -ne (Get-KeyValues $Key)) { return $true }
    Write-MissingKey $Cmdlet $Key
}

function Write-MissingKey($Cmdlet, [string] $Key) {
    Write-WindowsError $Cmdlet "Cannot find path '$Key' because it does not exist." ObjectNotFound 'PathNotFound'
}

function global:Get-ItemProperty {
    [CmdletBinding()]
    param([Parameter(Position = 0)] [string] $Path, [Parameter(ValueFromPipelineByPropertyName)] [Alias('PSPath')] [string] $LiteralPath, [Parameter(Position = 1)] [string[]] $Name)
    process {
        $key = ConvertTo-KeyPath "$Path$LiteralPath"
        if (-not $key) { return Microsoft.PowerShell.Management\Get-ItemProperty @PSBoundParameters }
        $values = Get-KeyValues $key
        if ($null -eq $values) { return Write-MissingKey $PSCmdlet $key }
        foreach ($wanted in $Name) {
            if (-not $values.Contains($wanted)) { return Write-WindowsError $PSCmdlet "Property $wanted does not exist at path $key." InvalidArgument }
        }
        foreach ($other in @($values.Keys)) { if ($Name -and $other -notin $Name) { $values.Remove($other) } }
        # A key without values gives nothing, not an empty object.
        if ($values.Count) { [pscustomobject] ($values + @{ PSChildName = $key.Split('\')[-1] }) }
    }
}

function global:Get-ItemPropertyValue {
    [CmdletBinding()]
    param([Parameter(Position = 0)] [string] $Path, [string] $LiteralPath, [Parameter(Mandatory, Position = 1)] [string] $Name)
    $key = ConvertTo-KeyPath "$Path$LiteralPath"
    if (-not (Assert-Key $PSCmdlet $key)) { return }
    # This one cannot be silenced.
    (Get-KeyValues $key)[$Name] ?? $(throw "Property $Name does not exist at path $key.")
}

function global:Set-ItemProperty {
    [CmdletBinding()]
    param(
        [Parameter(Position = 0)] [string] $Path, [string] $LiteralPath, [Parameter(Mandatory, Position = 1)] [string] $Name,
        [Parameter(Mandatory, Position = 2)] [AllowEmptyString()] $Value, [Microsoft.Win32.RegistryValueKind] $Type, [switch] $Force
    )
    $key = ConvertTo-KeyPath "$Path$LiteralPath"
    if (Assert-Key $PSCmdlet $key) { Set-KeyValue $key $Name ($Type -eq 'DWord' ? [int] $Value : $Value) 'Set-ItemProperty' }
}

function global:New-ItemProperty {
    [CmdletBinding()]
    param(
        [Parameter(Position = 0)] [string] $Path, [string] $LiteralPath, [Parameter(Mandatory, Position = 1)] [string] $Name,
        $Value, [Microsoft.Win32.RegistryValueKind] $PropertyType, [switch] $Force
    )
    $key = ConvertTo-KeyPath "$Path$LiteralPath"
    if (-not (Assert-Key $PSCmdlet $key)) { return }
    if (-not $Force -and (Get-KeyValues $key).Contains($Name)) { return Write-WindowsError $PSCmdlet 'The property already exists.' ResourceExists }
    Set-KeyValue $key $Name ($PropertyType -eq 'DWord' ? [int] $Value : $Value) 'New-ItemProperty'
    [pscustomobject]@{ $Name = $Value }
}

function global:Remove-ItemProperty {
    [CmdletBinding()]
    param([Parameter(Position = 0)] [string] $Path, [string] $LiteralPath, [Parameter(Mandatory, Position = 1)] [string] $Name, [switch] $Force)
    $key = ConvertTo-KeyPath "$Path$LiteralPath"
    if (-not (Assert-Key $PSCmdlet $key)) { return }
    if (-not (Get-KeyValues $key).Contains($Name)) { return Write-WindowsError $PSCmdlet "Property $Name does not exist at path $key." InvalidArgument }
    Set-KeyValue $key $Name $null 'Remove-ItemProperty'
}

Register-BootHook {
    foreach ($key in @($Machine.registry.Keys)) {
        if ($Machine.registry[$key].volatile) { $Machine.registry.Remove($key) }
    }
}
