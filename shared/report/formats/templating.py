"""Loading a page's template. Whatever it is given is shown as text."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from shared.report.formats.wrapping import wrapped
from shared.report.text import printable

if TYPE_CHECKING:
    from jinja2 import Environment


@cache
def templates(*folders: Path) -> "Environment":
    """A template in one of the folders can include the report's styles."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # It stays out of a cold start.

    environment = Environment(
        loader=FileSystemLoader([*folders, Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["wrapped"] = wrapped
    return environment
