import os
import sys
from typing import NamedTuple

import pytest

from cli import connection, identity
from cli.main import main
from tests.support.sites import master_text


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def _nothing_of_the_users(monkeypatch):
    for name in list(os.environ):
        if name.startswith("RACKREADY_") and name != "RACKREADY_TOOLS":
            monkeypatch.delenv(name)
    for module in (identity, connection):
        monkeypatch.setattr(module, "user_credential", lambda: pytest.fail("asked for the user's credential"))


@pytest.fixture
def rackready(monkeypatch, capsys):
    """Runs a command in this process, with no terminal."""
    # At the pace that a person would like, the looks at a run and at its nodes cost more than the run itself.
    monkeypatch.setattr("cli.runs.watch._TICK_SECONDS", 0.8)
    monkeypatch.setattr("sandbox.pace._POLL_SECONDS", 0.3)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["rackready", *map(str, arguments)])
        with pytest.raises(SystemExit) as leaving:
            main()
        return Result(leaving.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def master(tmp_path):
    def write(name="lab", nodes=1, **changes):
        path = tmp_path / f"{name}.yml"
        path.write_text(
            master_text(nodes, changes={"cluster.name": name, "azure.resource_group": f"rg-{name}"} | changes)
        )
        return path

    return write
