"""Gives a name, address or ID the same stand-in wherever it appears. Stand-ins are numbered, and reveal nothing."""

import re
from collections import defaultdict
from ipaddress import IPv4Address, ip_interface

from cli.support.wording import words_of

_MAC = re.compile(r"(?i)[0-9a-f]{2}([:-][0-9a-f]{2}){5}")
_WWPN = re.compile(r"(?i)[0-9a-f]{2}(:[0-9a-f]{2}){7}")
_UNUSED_RANGE = IPv4Address("240.0.0.0")


class StandIns:
    def __init__(self) -> None:
        self._numbers: dict[str, dict[object, int]] = defaultdict(dict)
        self.by_words: dict[tuple[str, ...], str] = {}
        """The stand-ins given out so far, keyed by the lower-case words that each replaces."""
        self.public: set[str] = set()
        """The words that need none, since the zip shows them anyway, such as versions."""

    def give(self, text: str, kind: str) -> str:
        words = words_of(text.lower())
        if words not in self.by_words:
            self.by_words[words] = self.by_shape(text) or f"{kind}-{self._number(kind, words)}"
        return self.by_words[words]

    def by_shape(self, text: str) -> str | None:
        """Returns the stand-in for an address of any kind, which is known by its shape."""
        for kind, shape in (("mac", _MAC), ("wwpn", _WWPN)):
            if shape.fullmatch(text):
                return f"{kind}-{self._number(kind, text.upper().replace('-', ':'))}"
        try:
            interface = ip_interface(text)
        except ValueError:
            return None
        length = f"/{interface.network.prefixlen}" if "/" in text else ""
        if interface.version == 6:
            return f"ipv6-{self._number('ipv6', int(interface.ip))}{length}"
        if interface.ip.is_unspecified or interface.ip.is_loopback or interface.ip.is_link_local:
            return f"{interface.ip}{length}"
        # Neighbours stay neighbours, so that a gateway still fits its subnet.
        network, host = divmod(int(interface.ip), 256)
        return f"{_UNUSED_RANGE + self._number('ipv4', network) * 256 + host}{length}"

    def _number(self, kind: str, what: object) -> int:
        numbers = self._numbers[kind]
        return numbers.setdefault(what, len(numbers) + 1)
