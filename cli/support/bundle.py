"""The files of a support zip."""

import json
import platform
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from io import BytesIO
from typing import Any

from pydantic import JsonValue

from cli.support.allowed import LIBRARIES
from cli.support.redaction import redacted
from cli.support.secrets import without_secrets
from shared.report.formats.events import event_log
from shared.report.model import Report
from shared.run.hindsight import Hindsight
from shared.run.record import RunStatus
from shared.version import VERSION

_IN_THEIR_OWN_FILES: dict[str, Any] = {"settings": True, "nodes": {"__all__": {"spec", "facts"}}}


@dataclass(frozen=True)
class RunFiles:
    """A run that goes on has no report, one that stopped early has no plan, and a folder has only those."""

    plan: Report | None
    report: Report | None
    status: RunStatus | None = None
    hindsight: Hindsight | None = None

    @property
    def last(self) -> Report | None:
        return self.report or self.plan


def zipped(run_files: RunFiles, redact: bool) -> bytes:
    files = {"versions.json": _versions(run_files.last) | {"redacted": redact}} | dict(_files(run_files))
    files = {name: without_secrets(value) for name, value in files.items()}
    with zipfile.ZipFile(stream := BytesIO(), "w") as archive:
        for name, value in (redacted(files) if redact else files).items():
            values, indent = (value, None) if name.endswith(".jsonl") and isinstance(value, list) else ([value], 2)
            text = "".join(json.dumps(each, indent=indent) + "\n" for each in values)
            # An entry's date would be local time, and so tell where it was made.
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _files(run_files: RunFiles) -> Iterator[tuple[str, Any]]:
    if run_files.status:
        yield "status.json", run_files.status.model_dump(mode="json")
    for kind, report in (("plan", run_files.plan), ("report", run_files.report)):
        if report:
            yield f"{kind}.json", report.model_dump(mode="json", exclude=_IN_THEIR_OWN_FILES)
            yield f"{kind}-facts.json", [{"node": node.name, "facts": node.facts} for node in report.nodes]
    if last := run_files.last:
        yield "settings.json", {"app": last.settings, "run": last.options.payload()}
        yield "specs.json", [node.spec for node in last.nodes]
        yield "errors.json", list(_errors(last))
    if run_files.hindsight and run_files.hindsight.failures:
        yield "hindsight.json", run_files.hindsight.model_dump(mode="json")["failures"]
    if run_files.report:
        yield "events.jsonl", [json.loads(line) for line in event_log(run_files.report).splitlines()]


def _errors(report: Report) -> Iterator[dict[str, Any]]:
    if report.error:
        yield {"subject": "The run", "message": report.error}
    for node in report.nodes:
        for call in node.calls:
            about = {"node": node.name, "call": call.model_dump(mode="json", exclude={"errors"})}
            yield from (error.model_dump(mode="json") | about for error in call.errors)
        if node.error:
            yield {"subject": "The node", "message": node.error, "node": node.name}


def _versions(report: Report | None) -> dict[str, JsonValue]:
    return {
        "app": report.rackready_version if report else None,
        "command": VERSION,
        "python": platform.python_version(),
        "system": platform.system(),
        "windows": platform.win32_ver()[1],
        "libraries": {name: version(name) for name in LIBRARIES},
        "os_builds": [*sorted({node.os_build for node in report.nodes if node.os_build})] if report else [],
    }
