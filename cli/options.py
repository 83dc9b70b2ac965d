"""The arguments and options that several commands take."""

import math
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from inspect import Parameter, Signature
from pathlib import Path
from typing import Annotated, Any, get_origin

from typer import Argument, Option

from cli.errors import BadInput
from shared.options.declaration import Topic
from shared.options.requested import RequestedOptions

_WHERE, _OUTPUT = "Where it runs", "Output"
_DECLARED = RequestedOptions.declarations()
_DURATION = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)([smh]?)")
_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600}


def deadline_after(timeout: str | None) -> float:
    """The reading of `time.monotonic` at which `--timeout` is over."""
    if timeout is None:
        return math.inf
    if not (parts := _DURATION.fullmatch(timeout.strip())):
        raise BadInput("--timeout: give seconds, or a time such as 90s, 30m or 2h.")
    return time.monotonic() + float(parts[1]) * _SECONDS[parts[2]]


def flag_of(name: str) -> str:
    return _DECLARED[name].flag or f"--{name.replace('_', '-')}"


def _option(flag: str, panel: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    return Option(flag, help=help, metavar=metavar, rich_help_panel=panel, show_default=False, **more)


def _run_parameters(topic: Topic) -> Iterator[Parameter]:
    """Typer parses only switches, numbers, choices and paths. `RequestedOptions` checks the values afterwards."""
    for name, option in _DECLARED.items():
        if option.topic is not topic:
            continue
        field, flag, help = RequestedOptions.model_fields[name], flag_of(name), option.description
        kind: Any = field.annotation
        default = field.default
        if get_origin(kind) in (tuple, dict):
            kind, default, help = list[str] | None, None, f"{help} Repeatable."
        elif default is True:
            flag += f"/--no-{flag.removeprefix('--')}"
        elif default is None:
            kind = {"N": int, "FILE": Path}.get(option.metavar or "", str) | None
        annotation = Annotated[kind, _option(flag, topic, help, option.metavar)]
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


MasterFile = Annotated[Path, Argument(metavar="FILE", help="The site's infrastructure.yml.")]
MasterFiles = Annotated[list[Path], Argument(metavar="FILE...", help="One infrastructure.yml for each site.")]
RunId = Annotated[str, Argument(metavar="RUN", help="A run's ID, `latest` or `latest:SITE`.")]
Comment = Annotated[str, Option(help="For the report.")]

AsJson = Annotated[bool, _option("--json", _OUTPUT, "Only JSON on standard output; the rest on standard error.")]
ReportDir = Annotated[Path | None, _option("--report-dir", _OUTPUT, "Save plan and report in every format.", "DIR")]
SaveScripts = Annotated[
    Path | None, _option("--save-scripts", _OUTPUT, "Save the PowerShell and requests that the plan can run.", "DIR")
]
SavedPlans = Annotated[
    list[str] | None,
    _option("--plan", Topic.WHAT, "Start from this run of `plan`, or the `latest`. One for each file.", "RUN"),
]
FailOnChanges = Annotated[bool, _option("--fail-on-changes", _OUTPUT, _DECLARED["fail_on_changes"].description)]

Nodes = Annotated[list[str] | None, _option("--node", Topic.WHAT, "Only the named nodes. Repeatable.", "NAME")]
SbePath = Annotated[
    Path | None, _option("--sbe", Topic.WHAT, "The SBE folder or bundle, instead of the file's.", "PATH")
]
Handoff = Annotated[
    Path | None, _option("--handoff", Topic.HOW, "Take Arc machine names from this *.ztp-handoff.json.", "FILE")
]
LabState = Annotated[
    Path | None, _option("--lab-state", _WHERE, "Keep the sandbox's machines and records in this folder.", "DIR")
]


@dataclass(frozen=True, kw_only=True)
class Remote:
    url: Annotated[str | None, _option("--url", _WHERE, "A deployed app, or `serve`. Or RACKREADY_URL.", "URL")] = None
    scope: Annotated[
        str | None, _option("--scope", _WHERE, "The app's Entra scope, api://<client ID>. Or RACKREADY_SCOPE.", "URI")
    ] = None


@dataclass(frozen=True, kw_only=True)
class Local:
    storage_account: Annotated[
        str | None, _option("--storage-account", _WHERE, "Run here; keep records in this account.", "NAME")
    ] = None
    records: Annotated[Path | None, _option("--records", _WHERE, "Run here; keep records in this folder.", "DIR")] = (
        None
    )
    sandbox: Annotated[bool, _option("--sandbox", _WHERE, "Run here, against simulated Azure and nodes.")] = False
    lab: Annotated[Path | None, _option("--lab", _WHERE, "How the sandbox differs from fresh nodes.", "FILE")] = None
    lab_state: LabState = None

    @property
    def is_simulated(self) -> bool:
        return bool(self.sandbox or self.lab or self.lab_state)


@dataclass(frozen=True, kw_only=True)
class Where(Local, Remote):
    pass


@dataclass(frozen=True, kw_only=True)
class ScheduleStore(Remote):
    lab_state: LabState = None


@dataclass(frozen=True, kw_only=True)
class Output:
    as_json: AsJson = False
    report_dir: ReportDir = None


class RunFlags(dict[str, Any]):
    """What was typed for each of a run's options, by the option's name, and the paths in `sbe` and `handoff`."""

    __signature__ = Signature(
        [
            *_run_parameters(Topic.WHAT),
            Parameter("sbe", Parameter.KEYWORD_ONLY, default=None, annotation=SbePath),
            Parameter("handoff", Parameter.KEYWORD_ONLY, default=None, annotation=Handoff),
            *_run_parameters(Topic.HOW),
            *_run_parameters(Topic.ROLLOUT),
        ]
    )
