"""Whatever is planted wherever, in whatever spelling, none of it comes out of the redaction."""

import base64
import json
import random
import re
from ipaddress import IPv4Address
from urllib.parse import quote

import pytest

from cli.support.allowed import FILES, Each, Kind
from cli.support.redaction import redacted
from shared.facts.cluster import Sign
from shared.settings import Settings

OUR_LINE = "$tpm = Get-Tpm"
FRAMES = (
    *("{}", "{}", "name of {}", "Waits for the Sbe step to deliver the package. {}", "({}),", "x{}x", "{}.", "'{}'"),
    *("http://{}:3128", "http={0};https={0}", "CORP\\{}", "DC={},DC=local", "{}@example.com", "Dell {}", "{},0x9"),
    *("PCI\\VEN_8086&{}", "C:\\Users\\{}\\a.txt", "keyvault://{}/a", "1.2.{}", "0x80070005 {}", "a\n{}\tb"),
    OUR_LINE + " # {}",
)


class Planter:
    """Makes documents with a secret in every place that the list knows, and in places that it does not."""

    def __init__(self, seed):
        self.random, self.planted = random.Random(seed), set()

    def text(self):
        spellings = self.random.choice((self._name, self._address, self._id))()
        spelling = self.random.choice(spellings)
        self.planted |= {spellings[0], spelling}
        return self.random.choice(FRAMES).format(spelling)

    def document(self, rule):
        if callable(rule):
            return self.document(rule(self.random.choice(({"source": OUR_LINE}, "1", None))))
        if isinstance(rule, Each):
            return {self.text(): self.document(rule.value) for _ in range(2)}
        if isinstance(rule, dict):
            unlisted = {self.text(): self.text(), "added_later": [{"name": self.text()}], "phone": self._number()}
            return {key: self.document(inner) for key, inner in rule.items()} | unlisted
        wrong_type = self.text() if rule is Kind.NUMBER else self._number()
        return [self.text(), self.text(), {self.text(): self.text()}, wrong_type]

    def _number(self):
        number = self.random.randrange(10**10, 10**11)
        self.planted.add(str(number))
        return number

    def _name(self):
        name = "".join(self.random.choices("qxzjkvw", k=9))
        encoded = base64.b64encode(name.encode()).decode()
        spaced = (" ".join(name), f"{name[:5]}-{name[5:]}", f"{name[:5]}\u200b{name[5:]}")
        return name, name.upper(), name.title(), name[:7], f"{name}\u00e9", name.encode().hex(), encoded, *spaced

    def _address(self):
        octets = [self.random.randrange(130, 168), *(self.random.randrange(101, 239) for _ in range(3))]
        address = IPv4Address(bytes(octets))
        joined = (mark.join(map(str, octets)) for mark in (".", "-", "_", " ", "%2E", "[.]"))
        reverse = ".".join(map(str, reversed(octets))) + ".in-addr.arpa"
        return *joined, reverse, str(int(address)), hex(int(address)), f"::ffff:{address}", f"{address}/24"

    def _id(self):
        digits = f"{self.random.getrandbits(128):032x}"
        pairs = re.findall("..", digits[:12])
        guid = "-".join((digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]))
        macs = (":".join(pairs), "-".join(pairs).upper(), ".".join(re.findall("....", digits[:12])))
        return digits, guid, quote("{" + guid + "}"), *macs, f"2001:db8::{digits[:4]}:{digits[4:8]}"


@pytest.mark.parametrize("seed", range(5))
def test_nothing_that_is_planted_is_found(seed):
    planter = Planter(seed)
    files = planter.document(FILES)
    # The site's own addresses, by which one is told from a version.
    files["specs.json"]["ntp_servers"] = sorted(text for text in planter.planted if re.fullmatch(r"[\d.]+", text))

    before, after = (json.dumps(each, ensure_ascii=False).lower() for each in (files, redacted(files)))

    assert len(re.findall("[qxzjkvw]{4}", before)) > 1000
    assert [text for text in planter.planted if text.lower() in after] == []
    assert not re.search("[qxzjkvw]{4}", after)


def said(text, **spec):
    return redacted({"errors.json": [{"message": text}], "specs.json": [spec]})["errors.json"][0]["message"]


@pytest.mark.parametrize(
    ("text", "spec", "expected"),
    [
        ("name of Slot 3 Port 2", {"ports": [{"name": "SLOT 3 PORT 2"}]}, "name of name-1"),
        ("gate.acme.local:3128", {"proxy": {"url": "http://gate.acme.local:3128"}}, "[...]"),
        ("RACK7, rack7.acme.local", {"name": "rack7"}, "name-1, [...]"),
        ("static 10.1.2.7/24, gateway 10.1.2.1", {}, "static 240.0.1.7/24, gateway 240.0.1.1"),
        ("00:AB:5E:00:53:11, 00-ab-5e-00-53-11, Port-00AB5E005311", {}, "mac-1, mac-1, [...]"),
        ("0.0.0.0/0 169.254.1.2 2001:db8::7", {}, "0.0.0.0/0 169.254.1.2 ipv6-1"),
        ("Zwolle storage account", {}, "[...]"),
        (
            "Zwolle could not be read: Zugriff verweigert (0x80070005)",
            {},
            "[...] could not be read: [...] (0x80070005)",
        ),
    ],
)
def test_what_is_left_of_free_text(text, spec, expected):
    assert said(text, **spec) == expected


@pytest.mark.parametrize("sign", Sign)
def test_a_nodes_sign_stays(sign):
    files = {"plan-facts.json": [{"facts": {"Membership": {"member": False, "sign": sign.value}}}]}
    assert redacted(files) == files


def test_every_setting_that_is_a_switch_or_a_number_stays():
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    files = {"settings.json": {"app": {name: each for name, each in defaults.items() if isinstance(each, int | float)}}}
    assert redacted(files) == files


def test_a_file_field_or_fact_that_nobody_listed_is_only_counted():
    facts = {"Tomorrow": {"member": True}, "Membership": {"member": True, "cluster": "Zwolle", "nodes": 4}}

    assert redacted({"zwolle.json": {}, "plan-facts.json": [{"facts": facts}]}) == {
        "plan-facts.json": [{"facts": {"Membership": {"member": True, "(left out)": 2}, "(left out)": 1}}]
    }


@pytest.mark.parametrize(
    ("error_id", "source", "stays"),
    [
        ("HRESULT 0x80070005,Set-NetIPAddress", OUR_LINE, True),
        ("Windows System Error 87,New-NetIPAddress", OUR_LINE, True),
        ("PathNotFound,Microsoft.PowerShell.Commands.GetItemCommand", OUR_LINE, True),
        ("System.IO.IOException", OUR_LINE, True),
        ("Thrown", OUR_LINE, True),
        ("No route to gate.acme.local", OUR_LINE, False),
        ("Gate.Acme.Local", OUR_LINE, False),
        ("Zwolle", "Write-Error -ErrorId Zwolle", False),
    ],
)
def test_an_errors_id_and_line_stay_only_for_our_own_scripts(error_id, source, stays):
    (error,) = redacted({"errors.json": [{"error_id": error_id, "source": source, "line": 7}]})["errors.json"]

    assert (error.get("error_id") == error_id, "source" in error) == (stays, source == OUR_LINE)
    assert error["line"] == 7


def test_a_label_keeps_no_address_that_is_made_of_our_own_numbers():
    kept = json.dumps(redacted({"hindsight.json": {"test": "Hardware_10.244.0.1"}}))

    assert "Hardware_" in kept
    assert not re.search(r"\d", kept)
