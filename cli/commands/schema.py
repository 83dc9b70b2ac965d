"""`rackready schema`."""

from typing import Annotated

from typer import Option

from cli.terminal.console import show_json
from shared.report.model import Report
from shared.spec.keys.schema import master_file_schema


def schema(
    report: Annotated[bool, Option("--report", help="Describe the JSON report instead of the master file.")] = False,
) -> None:
    if report:
        dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        show_json(dialect | Report.model_json_schema(mode="serialization"))
    else:
        show_json(master_file_schema())
