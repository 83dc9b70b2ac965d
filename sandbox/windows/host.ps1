# Serves jobs for shells.py, a line of JSON each way. Each job gets a fresh runspace with the stand-ins loaded.
using namespace System.Management.Automation

$ErrorActionPreference = 'Stop'
$env:PATH = ''
[cultureinfo]::DefaultThreadCurrentCulture = 'en-US'
# PowerShell prepares two syslog events for each cmdlet, which takes a tenth of a job's time. No setting stops that.
[psobject].Assembly.GetType('System.Management.Automation.MshLog')?.GetMethod('SetDummyLog', [Reflection.BindingFlags] 'NonPublic, Static')?.Invoke($null, $ShellId)

# Parsed once: a script block keeps its compiled code from one runspace to the next.
function Get-Block([string] $Text, [string] $Path) {
    $problems = $null
    $tree = [Language.Parser]::ParseInput($Text, $Path, [ref] $null, [ref] $problems)
    if ($problems) { throw [ParseException]::new($problems) }
    $tree.GetScriptBlock()
}

function Get-StandIn {
    foreach ($folder in 'core', 'cmdlets') {
        foreach ($path in [IO.Directory]::GetFiles("$PSScriptRoot/$folder", '*.ps1') | Sort-Object) {
            Get-Block ([IO.File]::ReadAllText($path)) $path
        }
    }
}

# An orderly exit would wait for running scripts. An unfinished line tells shells.py that this kill was the host's own.
function Stop-Host([string] $Why) {
    try {
        $answers.Write($Why)
        $answers.Flush()
    }
    finally { [Diagnostics.Process]::GetCurrentProcess().Kill() }
}

function Invoke-Job($Job, $NextLine) {
    $script:standIns ??= Get-StandIn
    if ($scripts.Count -gt 64) { $scripts.Clear() }
    if (-not $scripts.ContainsKey($Job.script)) { $scripts[$Job.script] = Get-Block $Job.script }
    $shell = [powershell]::Create($sessionState)
    $powerCut, $variables = [Threading.ManualResetEvent]::new($false), [Environment]::GetEnvironmentVariables()
    $timeUp = [Threading.CancellationTokenSource]::new()
    $errorStream = [IO.StringWriter]::new()
    $errorStream.NewLine = "`r`n"
    [Console]::SetError($errorStream)
    try {
        $null = $shell.AddCommand("$PSScriptRoot/job.ps1", $false).AddArgument(@{
                job = $Job; stand_ins = $standIns; script = $scripts[$Job.script]; power_cut = $powerCut; time_up = $timeUp
            }).AddCommand('Out-String').AddParameter('Stream').AddParameter('Width', 4096)
        $output = [PSDataCollection[psobject]]::new()
        $noInput = [PSDataCollection[psobject]]::new()
        $noInput.Complete()
        $running = $shell.BeginInvoke($noInput, $output)
        switch ([Threading.WaitHandle]::WaitAny(@($running.AsyncWaitHandle, $powerCut, ([IAsyncResult] $NextLine).AsyncWaitHandle, $timeUp.Token.WaitHandle))) {
            1 {
                $shell = $null  # Disposing of it would wait for the script.
                foreach ($name in [Environment]::GetEnvironmentVariables().Keys) {
                    [Environment]::SetEnvironmentVariable($name, $variables[$name] ?? [NullString]::Value)
                }
                return @{ power_cut = $true }
            }
            # Input while a job runs can only be its end: the parent is gone.
            2 { Stop-Host "My input ended during a job: $($NextLine.Status) $($NextLine.Exception.Message)" }
            3 {
                $shell = $null
                return @{ time_up = $true }
            }
        }
        $failure = $shell.InvocationStateInfo.Reason
        $errors = @($shell.Streams.Error) + @(if ($failure) { $failure.ErrorRecord ?? $failure })
        @{
            exit_code = $failure ? 1 : [int] $shell.Runspace.SessionStateProxy.GetVariable('LASTEXITCODE')
            output    = -join $output.ForEach({ "$_`r`n" })
            error     = "$errorStream" + ($errors.ForEach({ "$_`r`n$($_.ScriptStackTrace)" }) -join "`r`n")
        }
    }
    finally { if ($shell) { $shell.Dispose() } }
}

$sessionState = [Runspaces.InitialSessionState]::CreateDefault()
# Building these tables anew is half the cost of a runspace.
$sessionState.Formats.Clear()
$sessionState.Types.Clear()
$sessionState.Types.Add([Runspaces.SessionStateTypeEntry]::new([Runspaces.TypeTable]::LoadDefaultTypeFiles()))
$scripts = [Collections.Generic.Dictionary[string, scriptblock]]::new()
$requests = [IO.StreamReader]::new([Console]::OpenStandardInput())
$answers = [IO.StreamWriter]::new([Console]::OpenStandardOutput())
$nextLine = $requests.ReadLineAsync()
while ($line = $nextLine.GetAwaiter().GetResult()) {
    $nextLine = $requests.ReadLineAsync()
    try { $answer = Invoke-Job (ConvertFrom-Json $line -AsHashtable) $nextLine }
    catch { $answer = @{ exit_code = 1; error = "$_" } }
    $answers.WriteLine((ConvertTo-Json $answer -Compress -EscapeHandling EscapeNonAscii))
    $answers.Flush()
}
Stop-Host 'My input ended.'
