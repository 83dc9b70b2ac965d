"""Writes what a run heard into a master file as `switch_port`, and leaves every other byte of the file as it is."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from cli.errors import BadInput
from cli.options import Where
from cli.runs.latest import open_run
from cli.terminal.console import say, show
from shared.facts.cables import CableState
from shared.report.model import Report
from shared.report.text import count, printable
from shared.spec.model import SwitchPort

_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_MAC = re.compile(r"([0-9A-F]{2}:){5}[0-9A-F]{2}")


def stored_report(name: str, where: Where) -> Report:
    """A run that waits at its gate has only a plan."""
    with open_run(where, name) as (api, run_id):
        return api.report_if_written(run_id, "report") or api.report(run_id, "plan")


def places_heard(report: Report) -> dict[str, SwitchPort]:
    """By the digits of each port's MAC. A wrong cable would put its mistake into the file, so it is left out."""
    places, wrong = {}, []
    for cable in (cable for node in report.nodes for cable in node.cabling):
        if cable.state is CableState.WRONG:
            wrong.append(cable.note)
        elif cable.heard and cable.heard.port and not _MAC.fullmatch(cable.heard.port):
            places[_digits(cable.mac)] = cable.heard
    for note in dict.fromkeys(wrong):
        say(printable(f"Left out: {note}"), "yellow")
    if not places:
        raise BadInput(f"Run {report.run_id} heard no switch port by LLDP. `rackready doctor --probe` may say why.")
    return places


def fill_in(path: Path, places: dict[str, SwitchPort]) -> None:
    try:
        data = path.read_bytes()
        encoding = _UTF_16.get(data[:2], "utf-8")
        text, added = with_switch_ports(data.decode(encoding, "surrogateescape"), places)
        if added:
            path.write_bytes(text.encode(encoding, "surrogateescape"))
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except (UnicodeError, yaml.YAMLError, RecursionError):
        raise BadInput(f"{path} cannot be read as YAML. `rackready validate {path}` says why.") from None
    if added:
        show(f"Gave {count(added, 'port')} in {path} the switch_port that was heard. Check them against the design.")
    else:
        show(f"{path} is unchanged: it has no port that was heard and lacks a switch_port.")


def with_switch_ports(text: str, places: dict[str, SwitchPort]) -> tuple[str, int]:
    """Returns the text, and how many ports it has added to."""
    # Only positions and ASCII keys matter here, and a comment can be in any code page.
    plain = re.sub(r"[^\t\r\n -~]", "x", text.replace("\ufeff", "\n", text.startswith("\ufeff")))
    newline, additions = "\r\n" if "\r\n" in text else "\n", dict[int, str]()
    for port in _entries(yaml.compose(plain, yaml.SafeLoader), "nodes", "network_adapters"):
        keys = {key.value: (key, value) for key, value in port.value if isinstance(key, yaml.ScalarNode)}
        key, mac = keys.get("mac_address", (None, None))
        if key and mac and "switch_port" not in keys and (place := places.get(_digits(str(mac.value)))):
            # The entry goes in before `mac_address`, which is the one place that is sure to be right in every layout.
            separator = ", " if port.flow_style else newline + " " * key.start_mark.column
            additions[key.start_mark.index] = f"switch_port: {_as_yaml(place)}{separator}"
    for at in sorted(additions, reverse=True):
        text = text[:at] + additions[at] + text[at:]
    return text, len(additions)


def _entries(parent: yaml.Node | None, *path: str) -> Iterator[yaml.MappingNode]:
    if isinstance(parent, yaml.MappingNode) and not path:
        yield parent
    elif isinstance(parent, yaml.MappingNode):
        for key, value in parent.value:
            for entry in value.value if key.value == path[0] and isinstance(value, yaml.SequenceNode) else ():
                yield from _entries(entry, *path[1:])


def _as_yaml(place: SwitchPort) -> str:
    """Quoted, so that whatever a switch calls itself stays text."""
    quoted = (yaml.safe_dump(text, default_style='"', width=10_000).strip() for text in (place.switch, place.port))
    return "{{ switch: {}, port: {} }}".format(*quoted)


def _digits(mac: str) -> str:
    return re.sub(r"[\W_]", "", mac).upper()
