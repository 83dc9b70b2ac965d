"""All the keys together, as the JSON Schema that editors use."""

from shared.spec.keys import deployment_keys, package_terms, template_keys
from shared.spec.keys.run_keys import MASTER_FILE
from shared.spec.keys.shapes import Key, ListOf, Schema, SectionOf

LENIENT_KEYS = (*template_keys.KEYS.values(), *deployment_keys.KEYS.values(), *package_terms.KEYS.values())
"""The path and the key of everything that no run acts on, and that so never makes a file invalid."""


def master_file_schema() -> Schema:
    """For editors. What involves several keys, such as duplicates and subnets, is checked only by the reader."""
    schema = MASTER_FILE.schema()
    time_zone = {"description": "A Windows time zone, such as Eastern Standard Time."}
    schema["properties"]["site"] = {"description": "Where the nodes stand.", "properties": {"time_zone": time_zone}}
    for path, key in LENIENT_KEYS:
        section = schema
        for name in path.split("."):
            section = _property(section, name)
        _describe(section, key)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "rackready master file",
        "description": "The keys of infrastructure.yml, schema 5, that rackready reads. Others are allowed.",
    } | schema


def _property(section: Schema, name: str) -> Schema:
    form = section.get("anyOf", [section])[0]
    found: Schema = form.get("items", form).setdefault("properties", {}).setdefault(name, {})
    return found


def _describe(section: Schema, key: Key) -> None:
    """Adds only descriptions, since no value of these keys makes a file invalid."""
    section.setdefault("description", key.description)
    shape = key.shape
    if isinstance(shape, ListOf):
        shape, section = shape.item, section.get("anyOf", [section])[0].setdefault("items", {})
    if isinstance(shape, SectionOf):
        for name, inner in shape.keys.items():
            _describe(_property(section, name), inner)
