"""Whether a switch, in its own spelling, announces the name and the port that the master file gives."""

import re

from shared.facts.lldp import Neighbour

_SERIAL_NUMBER = re.compile(r"\(\w+\)$")
_ADDRESS = re.compile(r"[\d.]+")
_MAC = re.compile(r"(?i)([0-9a-f]{2}[:.-]?){5}[0-9a-f]{2}")
# A prefix, the numbers of the unit, module and port, and the logical unit that Junos adds.
_PORT = re.compile(r"(.*?)[ _-]?(\d{1,6}(?:[/:]\d{1,6})*)(?:\.0)?")
_ANY_SPEED = re.compile(r"|p|port|swp|e|et|eth|ether|ethernet")
_ONE_SPEED = re.compile(r"[\w-]*(gig|ge|ethernet)[a-z]*|fa|gi|te|ten|tw|twe|tf|fo|fi|hu|xe|xg|mg")
# A bare number that is higher is an index in the switch's tables, and is not on its front.
_MOST_PORTS = 256


def is_same_switch(one: str, other: str) -> bool:
    """Case, punctuation, leading zeros, a domain on one side and a serial number in brackets make no difference."""
    first, second = _labels(one), _labels(other)
    return bool(one and other) and first[: len(second)] == second[: len(first)]


def is_called(neighbour: Neighbour, switch: str) -> bool:
    return is_same_switch(switch, neighbour.name) or is_same_switch(switch, neighbour.chassis)


def _labels(name: str) -> list[str]:
    name = _SERIAL_NUMBER.sub("", name).casefold().strip(". ")
    if _MAC.fullmatch(name):
        return [re.sub(r"\W", "", name)]
    return [_plain(label) for label in ([name] if _ADDRESS.fullmatch(name) else name.split("."))]


def _plain(text: str) -> str:
    """Punctuation is kept between two numbers, since rack 1, switch 11 is not rack 11, switch 1."""
    words = re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"[\W_]+", "-", text.casefold()))
    return re.sub(r"(?<!\d)-|-(?!\d)", "", words)


def port_name(neighbour: Neighbour) -> str:
    """Some switches put a MAC, an index or an alias in the port's ID, and the port's name in its description."""
    return next(filter(_names_a_port, (neighbour.port, neighbour.description)), neighbour.port)


def is_on_port(neighbour: Neighbour, port: str) -> bool | None:
    """None if the two spellings cannot be compared."""
    names = (port_name(neighbour), neighbour.port, "" if _names_a_port(neighbour.port) else neighbour.description)
    if any(name and _plain(name) == _plain(port) for name in names):
        return True
    return _is_same_port(port, port_name(neighbour))


def _parts(name: str) -> tuple[str, tuple[int, ...]] | None:
    parts = _PORT.fullmatch(name.casefold().strip())
    if not parts or _MAC.fullmatch(name):
        return None
    numbers = tuple(map(int, re.split("[/:]", parts[2])))
    return None if not parts[1] and numbers[0] > _MOST_PORTS else (parts[1], numbers)


def _names_a_port(name: str) -> bool:
    parts = _parts(name)
    return parts is not None and bool(_ANY_SPEED.fullmatch(parts[0]) or _ONE_SPEED.fullmatch(parts[0]))


def _is_same_port(one: str, other: str) -> bool | None:
    if not ((first := _parts(one)) and (second := _parts(other))):
        return None
    if _plain(first[0]) != _plain(second[0]) and not (_names_a_port(one) and _names_a_port(other)):
        return None
    short, long = sorted((first[1], second[1]), key=len)
    if len(short) == len(long):
        # One switch can have both Gi1/0/1 and Te1/0/1. A speed in figures and one in words cannot be compared.
        speeds = {prefix[0] for prefix, _ in (first, second) if not _ANY_SPEED.fullmatch(prefix)}
        return short == long and (len(speeds) < 2 or (None if any(map(str.isdigit, speeds)) else False))
    # People leave out the only unit or module that a switch has. A further number can also be a breakout's lane.
    return (long[-len(short) :] == short and max(long[: -len(short)]) <= 1) or None
