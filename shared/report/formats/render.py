"""A report as bytes, in each format, and the files that a run leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from shared.report.formats.events import event_log
from shared.report.formats.junit import junit
from shared.report.formats.markdown import markdown
from shared.report.formats.page import page
from shared.report.model import Report

type Kind = Literal["plan", "report"]

HTML = "text/html; charset=utf-8"
_EVENT_LOG = "events.jsonl"
_PLAIN_TEXT = "text/plain; charset=utf-8"


class Format(StrEnum):
    JSON = "json"
    HTML = "html"
    MARKDOWN = "markdown"
    JUNIT = "junit"


@dataclass(frozen=True)
class Rendered:
    data: bytes
    content_type: str


def _as_json(report: Report) -> str:
    return report.model_dump_json(indent=2, ensure_ascii=True) + "\n"


# Each format's writer, content type and file extension.
_WRITERS: dict[Format, tuple[Callable[[Report], str], str, str]] = {
    Format.JSON: (_as_json, "application/json", "json"),
    Format.HTML: (page, HTML, "html"),
    Format.MARKDOWN: (markdown, "text/markdown; charset=utf-8", "md"),
    Format.JUNIT: (junit, "application/xml", "xml"),
}


def render(report: Report, format: Format) -> Rendered:
    write, content_type, _ = _WRITERS[format]
    return Rendered(write(report).encode(), content_type)


def content_types(kind: Kind) -> dict[str, str]:
    """Each stored file's type, which browsers show rather than save. A report adds the event log."""
    types = {f"{kind}.{extension}": content_type for _, content_type, extension in _WRITERS.values()}
    return types | {f"{kind}.md": _PLAIN_TEXT} | ({_EVENT_LOG: _PLAIN_TEXT} if kind == "report" else {})


def file_names(kind: Kind) -> list[str]:
    """Lists the names that `files` uses, without rendering anything."""
    return list(content_types(kind))


def files(report: Report, kind: Kind) -> dict[str, Rendered]:
    writers = {f"{kind}.{extension}": write for write, _, extension in _WRITERS.values()} | {_EVENT_LOG: event_log}
    return {name: Rendered(writers[name](report).encode(), media) for name, media in content_types(kind).items()}
