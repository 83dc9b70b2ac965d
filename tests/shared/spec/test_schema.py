"""The editors' schema and the manual follow the keys that the reader reads."""

import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft7Validator

from shared.spec.keys.run_keys import MASTER_FILE
from shared.spec.keys.schema import LENIENT_KEYS, master_file_schema
from shared.spec.keys.shapes import ListOf, SectionOf
from tests.support.sites import REMOVE, master_document

PROJECT = Path(__file__).parents[3]
VALIDATOR = Draft7Validator(master_file_schema())


def keys_of(shape):
    shape = shape.item if isinstance(shape, ListOf) else shape
    for name, key in shape.keys.items() if isinstance(shape, SectionOf) else ():
        yield name
        yield from keys_of(key.shape)


def test_it_is_a_schema():
    Draft7Validator.check_schema(master_file_schema())


def test_it_accepts_what_the_reader_does():
    loose = {
        "scenario.storage_architecture": "SAN",
        "networking.ntp_servers": "time.example.com",
        "os_configuration.clear_storage": True,
        "hardware": None,
        "another_phase": {"a": 1},
    }
    VALIDATOR.validate(master_document(san=True, changes=loose))
    VALIDATOR.validate(yaml.safe_load((PROJECT / "examples/infrastructure.yml").read_text(encoding="utf-8")))


@pytest.mark.parametrize(
    "changes",
    [
        {"azure.resource_group": REMOVE},
        {"nodes.n01.name": "a-name-that-is-too-long"},
        {"nodes.n01.network_adapters.mgmt1.ip_assignment": "statik"},
        {"identity.local_admin.password": "typed in"},
    ],
    ids=str,
)
def test_it_marks_mistakes(changes):
    assert not VALIDATOR.is_valid(master_document(changes=changes))


def test_the_manual_names_every_key():
    manual = (PROJECT / "docs/master-file.md").read_text(encoding="utf-8")
    assert [key for key in keys_of(MASTER_FILE) if key not in manual] == []


def test_the_manual_and_the_schema_name_every_key_of_the_deployment():
    manual = "".join(
        (PROJECT / f"docs/{page}.md").read_text(encoding="utf-8") for page in ("master-file", "deployment-keys")
    )
    names = {name for path, key in LENIENT_KEYS for name in (*path.split("."), *keys_of(key.shape))}
    schema = json.dumps(master_file_schema())

    assert [name for name in names if name not in manual or f'"{name}"' not in schema] == []
