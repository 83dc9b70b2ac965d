"""The decoder, on frames that are written out here byte by byte, and on noise."""

import random

import pytest

from sandbox.windows.switch import Announcement, frame
from shared.facts.lldp import Neighbour, decode

HEALTHY = Announcement(switch="tor-a", port="Eth1/1", vlans=[1, 711], max_frame=9216, pfc=[3], ets={0: 50, 3: 50})


def field(kind, value):
    value = bytes.fromhex(value) if isinstance(value, str) else value
    return (kind << 9 | len(value)).to_bytes(2) + value


def test_each_field_that_microsoft_asks_of_a_switch_is_read():
    fields = [
        *(field(1, "04 00005e005301"), field(2, b"\x05Ethernet1/7"), field(3, "0078")),
        *(field(4, b"to n01\0"), field(5, b"tor-a.example.com"), field(7, "0014 0004")),
        *(field(127, "0080c2 01 0007"), field(127, "0080c2 03 02c7 01 41"), field(127, "0080c2 03 02c8 00")),
        *(field(127, "0080c2 07 03 00000064"), field(127, "00120f 04 2400"), field(127, "0080c2 0b 08 28")),
        field(127, "0080c2 09 00 00010f02 3032000000000000 0202000000000000"),
        *(field(0, ""), field(5, b"after the end")),
    ]

    assert decode(b"".join(fields)) == Neighbour(
        name="tor-a.example.com",
        chassis="00:00:5E:00:53:01",
        port="Ethernet1/7",
        description="to n01",
        native_vlan=7,
        vlans=(711, 712),
        is_aggregated=True,
        max_frame=9216,
        pfc=(3, 5),
        ets={0: 48, 1: 48, 2: 48, 3: 50, 4: 48, 6: 48},
    )


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (field(1, "05 01 c0000201"), Neighbour(chassis="192.0.2.1")),
        (field(7, "0094 0080"), Neighbour(is_host=True)),
        (field(127, "00120f 03 03 00000001"), Neighbour(is_aggregated=True)),
        (field(127, "0080c2 07 01 00000000"), Neighbour()),
        (field(127, "0080c2 0b 08 00"), Neighbour(pfc=())),
        (field(5, b"a\r\n\x1b[31m\xff" + "\u202e".encode()), Neighbour(name="a \ufffd[31m\ufffd\ufffd")),
        (field(5, b"x" * 500), Neighbour(name="x" * 80)),
        (field(5, b"tor-a") + field(3, "0000"), None),
        (b"", None),
    ],
)
def test_other_forms(data, expected):
    assert decode(data) == expected


@pytest.mark.parametrize(
    ("vlans", "cut", "lacks"),
    [([1, 711], 0, True), ([], 0, False), (range(1, 8), 0, True), (range(1, 9), 0, False), ([1, 711], 5, False)],
)
def test_only_a_whole_list_shows_that_a_vlan_is_missing(vlans, cut, lacks):
    data = frame(Announcement(switch="tor-a", vlans=vlans))[14:]

    assert decode(data[: len(data) - cut]).lacks_vlan(712) is lacks


def test_no_bytes_make_it_fail_and_no_text_comes_through_raw():
    chance, whole = random.Random(29), frame(HEALTHY)[14:]
    subtypes = [bytes.fromhex(f"{oui}{number:02x}") for oui in ("0080c2", "00120f") for number in range(13)]

    def altered():
        data = bytearray(whole)
        for _ in range(chance.randint(1, 6)):
            data[chance.randrange(len(data))] = chance.randrange(256)
        return bytes(data)

    def odd_field():
        kind = chance.choice([1, 2, 3, 4, 5, 7, 127, 127, 127])
        start = chance.choice(subtypes) if kind == 127 else bytes([chance.randrange(8)])
        return field(kind, (start + chance.randbytes(30))[: chance.randrange(30)])

    samples = [whole[:length] for length in range(len(whole))] + [b"\xff" * 9216, b"\x02\0" * 4608]
    for _ in range(2000):
        samples += [chance.randbytes(chance.randrange(300)), altered(), b"".join(odd_field() for _ in range(6))]

    heard = list(filter(None, map(decode, samples)))
    assert len(heard) > len(samples) / 2
    texts = [text for each in heard for text in (each.name, each.chassis, each.port, each.description)]
    assert all(text.isprintable() and len(text) <= 80 for text in texts)
