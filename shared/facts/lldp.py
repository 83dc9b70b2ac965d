"""What the node's ports hear from the other ends of their cables, by LLDP (IEEE 802.1AB)."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import ip_address
from typing import Annotated

from pydantic import JsonValue, StringConstraints

from shared.facts.node import Fact, Target
from shared.model import Model

type Hex = Annotated[str, StringConstraints(pattern="^([0-9A-Fa-f]{2})*$")]

_END, _CHASSIS, _PORT, _TIME_TO_LIVE, _DESCRIPTION, _NAME, _CAPABILITIES, _ORGANISATIONAL = 0, 1, 2, 3, 4, 5, 7, 127
_NATIVE_VLAN, _VLAN, _AGGREGATION, _ETS, _ETS_RECOMMENDED, _PFC = (f"0080c2{n:02x}" for n in (1, 3, 7, 9, 10, 11))
_OLD_AGGREGATION, _MAX_FRAME = "00120f03", "00120f04"
_BRIDGE_OR_ROUTER = 0b10100
_SHARES_BANDWIDTH = 2
_VLANS_ALWAYS_LISTED = 8
_LONGEST_TEXT = 80


@dataclass(frozen=True)
class Neighbour:
    """A value that is None or empty was not announced. The texts are printable, and are one short line each."""

    name: str = ""
    chassis: str = ""
    port: str = ""
    description: str = ""
    is_host: bool = False
    """It says that it neither bridges nor routes."""
    native_vlan: int | None = None
    vlans: tuple[int, ...] = ()
    is_cut: bool = False
    is_aggregated: bool = False
    max_frame: int | None = None
    pfc: tuple[int, ...] | None = None
    """The priorities that are paused and not dropped."""
    ets: dict[int, int] | None = field(default=None, hash=False)
    """By priority, its traffic class's percentage of the bandwidth. A class that is served strictly has none."""

    def lacks_vlan(self, vlan: int) -> bool:
        """A switch need list only ten VLANs, and some may stop at eight, so a list of eight or more proves nothing."""
        is_whole = 0 < len(self.vlans) < _VLANS_ALWAYS_LISTED and not self.is_cut
        return is_whole and vlan not in (*self.vlans, self.native_vlan)


@lru_cache(maxsize=8192)
def decode(data: bytes) -> Neighbour | None:
    """Takes whatever bytes follow a frame's EtherType. Gives None if they say nothing, or that the sender leaves."""
    fields, is_cut = _fields(data)

    def value(kind: int | str, at_least: int = 0) -> bytes:
        return next((each for each in fields.get(kind, ()) if len(each) >= at_least), b"")

    def number(found: bytes) -> int:
        return int.from_bytes(found[:2])

    if not fields or value(_TIME_TO_LIVE) == b"\0\0":
        return None
    enabled, pfc = number(value(_CAPABILITIES, 4)[2:]), value(_PFC, 2)
    return Neighbour(
        name=_text(value(_NAME)),
        chassis=_identifier(value(_CHASSIS, 2), mac=4, address=5),
        port=_identifier(value(_PORT, 2), mac=3, address=4),
        description=_text(value(_DESCRIPTION)),
        is_host=bool(enabled) and not enabled & _BRIDGE_OR_ROUTER,
        native_vlan=number(value(_NATIVE_VLAN, 2)) or None,
        vlans=tuple(dict.fromkeys(number(each) for each in fields.get(_VLAN, ()) if len(each) >= 2)),
        is_cut=is_cut,
        is_aggregated=any(value(kind, 1)[:1] and value(kind, 1)[0] & 2 for kind in (_AGGREGATION, _OLD_AGGREGATION)),
        max_frame=number(value(_MAX_FRAME, 2)) or None,
        pfc=tuple(priority for priority in range(8) if pfc[1] >> priority & 1) if pfc else None,
        ets=_shares(ets) if (ets := value(_ETS, 21) or value(_ETS_RECOMMENDED, 21)) else None,
    )


def _fields(data: bytes) -> tuple[dict[int | str, list[bytes]], bool]:
    """The values by their type, or by their organisation and subtype in hex, and whether the last one was cut."""
    fields: dict[int | str, list[bytes]] = defaultdict(list)
    at = 0
    while at + 2 <= len(data):
        kind, length = divmod(int.from_bytes(data[at : at + 2]), 512)
        value, at = data[at + 2 : at + 2 + length], at + 2 + length
        if kind == _END or len(value) < length:
            return fields, kind != _END
        if kind == _ORGANISATIONAL:
            fields[value[:4].hex()].append(value[4:])
        else:
            fields[kind].append(value)
    return fields, False


def _identifier(value: bytes, mac: int, address: int) -> str:
    """The first byte gives the form of the rest. An address starts with its family."""
    if len(value) == 7 and value[0] == mac:
        return value[1:].hex(":").upper()
    if len(value) in (6, 18) and value[0] == address:
        return str(ip_address(value[2:]))
    return _text(value[1:])


def _text(value: bytes) -> str:
    words = " ".join(value.rstrip(b"\0").decode(errors="replace").split())[:_LONGEST_TEXT].strip()
    return "".join(char if char.isprintable() else "\N{REPLACEMENT CHARACTER}" for char in words)


def _shares(ets: bytes) -> dict[int, int]:
    classes, percentages, algorithms = [int(digit, 16) for digit in ets[1:5].hex()], ets[5:13], ets[13:21]
    return {
        priority: percentages[group]
        for priority, group in enumerate(classes)
        if group < len(algorithms) and algorithms[group] == _SHARES_BANDWIDTH
    }


class Lldp(Model):
    heard: dict[str, tuple[Hex, ...]] | None = None
    """By a port's MAC, the fields of each neighbour's last frame. None if the node did not listen."""
    problem: str | None = None

    def neighbours(self, mac: str) -> tuple[Neighbour, ...]:
        frames = map(bytes.fromhex, (self.heard or {}).get(mac, ()))
        return tuple(dict.fromkeys(filter(None, map(decode, frames))))


def _questions(target: Target) -> dict[str, JsonValue]:
    options = target.options
    return {"BeforeDeployment": not options.no_lldp, "OnMembers": options.lldp_on_members and not options.no_lldp}


def _renewed(planned: Lldp, later: Lldp) -> Lldp:
    """Silence does not show that a fault has been mended, so a silent port keeps what the plan heard."""
    return later.model_copy(update={"heard": planned.heard | (later.heard or {})}) if planned.heard else later


LLDP = Fact("Lldp", Lldp, _questions, steady=False, once=True, renewed=_renewed, head_start="Start-LldpCapture")
