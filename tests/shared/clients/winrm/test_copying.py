"""Copying a package: in pieces, from where it stopped, and never trusting what it finds."""

import hashlib
import io
import random
import re

import pytest

from shared.clients.winrm.copy import copy_files
from shared.clients.winrm.link import Link, NodeError
from shared.clients.winrm.shell import Dropped, Unreachable
from shared.sbe.package import PackageFile
from tests.shared.clients.winrm.support import site

PIECE = 400_000
CONTENTS = {"it's [a].zip": random.Random(0).randbytes(2 * PIECE + 1), "empty.xml": b""}
ZIP = next(iter(CONTENTS))
FILES = [
    PackageFile(name=name, size=len(data), sha256=hashlib.sha256(data).hexdigest()) for name, data in CONTENTS.items()
]


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr("shared.clients.winrm.copy.PIECE_BYTES", PIECE)


def copy(lab):
    return list(copy_files(Link(lab.clients, lab.target), FILES, lambda name: io.BytesIO(CONTENTS[name])))


def staging(lab):
    (folder := lab.machine.drive / "Program Files/rackready/sbe").mkdir(parents=True, exist_ok=True)
    return folder


def staged(lab):
    return {path.name: path.read_bytes() for path in staging(lab).iterdir()}


def test_a_copy_resumes_after_a_break_within_the_nodes_envelope_size():
    with site({"winrm_envelope_kb": 150}) as lab:
        lab.node.mishaps = [None, "dropped"]
        with pytest.raises(Dropped, match="connection to WinRM at"):
            copy(lab)
        assert copy(lab) == [PIECE, 2 * PIECE, 2 * PIECE + 1]
        assert staged(lab) == CONTENTS


def test_wrong_bytes_are_found_and_copied_again():
    with site() as lab:
        (staging(lab) / ZIP).write_bytes(bytes(2 * PIECE))
        (staging(lab) / "empty.xml").write_bytes(b"too long")
        (staging(lab) / "another package.zip").write_bytes(b"left over")
        for name in reversed(CONTENTS):
            with pytest.raises(Dropped, match=f"{re.escape(name)} did not match its SHA-256"):
                copy(lab)
        assert copy(lab)[0] == 0
        assert staged(lab) == CONTENTS


@pytest.mark.parametrize(
    ("machine", "error", "says"),
    [({"free_gb": 1}, NodeError, "Not enough free space"), ({"serial_number": "X"}, Unreachable, "another machine")],
)
def test_nothing_is_written_where_it_should_not_be(machine, error, says):
    with site(machine) as lab:
        with pytest.raises(error, match=says):
            copy(lab)
        assert staged(lab) == {}
