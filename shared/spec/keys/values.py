"""Each kind of value: the spellings that it is accepted in, and the one that it is given."""

import re
from collections.abc import Mapping
from dataclasses import replace
from enum import StrEnum
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, IPv6Network, ip_interface
from urllib.parse import SplitResult, urlsplit

from shared.spec.keys.shapes import Value
from shared.spec.model import ArcMachine, SecretReference
from shared.spec.spelling import bare, near_miss

_GUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
_GROUP = r"[\w().-]{0,89}[\w()-]"
_ARC_NAME = r"[A-Za-z0-9_-](?:[A-Za-z0-9_.-]{0,52}[A-Za-z0-9_-])?"
_SECRET = r"keyvault://([A-Za-z][A-Za-z0-9-]{1,22}[A-Za-z0-9])/([A-Za-z0-9-]{1,127})"
_HOST = r"[a-z0-9_](?:[a-z0-9_-]{0,62})(?:\.[a-z0-9_][a-z0-9_-]{0,62})*\.?"
_ROLES = ("management", "unused", "storage", "compute", "provisioning")


def matching(pattern: str, rule: str, *, secret: bool = False) -> Value:
    compiled = re.compile(pattern)

    def convert(text: str) -> str:
        if not compiled.fullmatch(text):
            raise ValueError(f"is not {rule}")
        return text

    return Value(convert, {"type": ["string", "number"], "pattern": f"^(?:{pattern})$"}, secret)


def choice(meanings: Mapping[str, object], *types: str) -> Value:
    """One of these words, in any case and with any separator. Editors offer them as they are written here."""
    by_letters = {bare(word): meaning for word, meaning in meanings.items()}

    def convert(text: str) -> object:
        if (letters := re.sub(r"[ _-]", "", text.lower())) in by_letters and text[0].isalnum():
            return by_letters[letters]
        guess = near_miss(text, meanings, generous=True)
        raise ValueError(f"is not one of {', '.join(meanings)}" + (f"; did you mean {guess}?" if guess else ""))

    any_case = "|".join(re.sub("[a-z]", lambda c: f"[{c[0]}{c[0].upper()}]", word) for word in meanings)
    spellings = {"type": ["string", *types], "pattern": f"^(?:{any_case.replace('_', '[ _-]?')})$"}
    return Value(convert, {"anyOf": [{"enum": list(meanings)}, spellings]})


def one_of(words: type[StrEnum], **others: StrEnum) -> Value:
    return choice({word.value: word for word in words} | others)


def whole_number(lowest: int, highest: int) -> Value:
    def convert(text: str) -> int:
        if not (found := re.fullmatch(r"\+?([0-9]{1,9})(?:\.0)?", text)) or not lowest <= int(found[1]) <= highest:
            raise ValueError(f"is not a whole number from {lowest} to {highest}")
        return int(found[1])

    return Value(convert, {"type": ["integer", "string"], "minimum": lowest, "maximum": highest})


def _octets(count: int, rule: str) -> Value:
    def convert(text: str) -> str:
        groups = re.split(r"[:. \u2010-\u2015-]", text.upper().removeprefix("0X"))
        if len(groups) == count and all(groups):
            groups = [group.zfill(2) for group in groups]
        digits = "".join(groups)
        if len(set(map(len, groups))) > 1 or not re.fullmatch(f"[0-9A-F]{{{2 * count}}}", digits):
            raise ValueError(f"is not {rule}")
        return bytes.fromhex(digits).hex(":").upper()

    return Value(convert)


def _site_name(text: str) -> object:
    """A site's reports are in a folder of its name, beside the fleet page."""
    if text.lower() in ("index.html", "index.json"):
        raise ValueError("is the name of the fleet page; give the cluster another")
    return _NAME_OF_A_SITE.convert(text)


def _address(text: str) -> str:
    try:
        address = IPv4Address(text)
    except ValueError:
        if re.fullmatch(r"[0-9.]+", text) and re.search(r"\b0[0-9]", text):
            raise ValueError("has a leading zero, which some programs read as octal; leave it out") from None
        raise ValueError("is not an IPv4 address") from None
    if address.is_unspecified or address.is_multicast or address.is_reserved:
        raise ValueError("is not an address that a machine can have")
    return str(address)


def _port_address(text: str) -> tuple[str, int | None]:
    address, slash, _ = text.partition("/")
    return _address(address), _interface(text).network.prefixlen if slash else None


def _interface(text: str) -> IPv4Interface:
    try:
        if "/" in text and (interface := IPv4Interface(text)).network.prefixlen:
            return interface
    except ValueError:
        pass
    raise ValueError("is not an IPv4 address with a prefix length, such as 192.0.2.0/24")


def _subnet(text: str) -> IPv4Network:
    interface = _interface(text)
    if interface.ip != interface.network.network_address:
        raise ValueError(f"is an address within a subnet; did you mean {interface.network}?")
    return interface.network


def _source(text: str) -> IPv4Network | IPv6Network:
    try:
        interface = ip_interface(text)
    except ValueError:
        raise ValueError("is not an address or a network, such as 198.51.100.0/24") from None
    if interface.ip.is_unspecified:
        raise ValueError("does not name a source; to allow any, set allow_any_source: true")
    # The lowest IPv6 addresses are the loopback address, and IPv4 addresses in another form.
    if interface.ip.is_multicast or "%" in text or (interface.version == 6 and int(interface.ip) < 2**48):
        raise ValueError("is not an address that a connection comes from; give the plain address, with no zone")
    if interface.ip != interface.network.network_address:
        raise ValueError(f"is an address within a network; did you mean {interface.network} or {interface.ip}?")
    return interface.network


def _time_server(text: str) -> str:
    host = re.sub(r",0x[0-9a-f]+$", "", text.lower())
    if re.fullmatch(r"[0-9.]+", host):
        return _address(host)
    if len(host) > 253 or not re.fullmatch(_HOST, host):
        raise ValueError("is not a host name or an IPv4 address")
    return host


def _domain(text: str) -> str:
    if len(text) > 253 or not re.fullmatch(_HOST, text.lower()):
        raise ValueError("is not a domain's name, such as corp.example.com")
    return text


def _keeps_storage(text: str) -> bool:
    """The other modes are the deployment's business, so only a slip in this one is refused."""
    is_kept = bare(text) == bare("keep_storage")
    if not is_kept and ("keep" in text.lower() or near_miss(text, ["keep_storage"], generous=True)):
        raise ValueError("is not a mode; did you mean keep_storage?")
    return is_kept


def _role(text: str) -> str:
    role = text.lower()
    if guess := "management" if role == "mgmt" else role not in _ROLES and near_miss(role, _ROLES, generous=True):
        raise ValueError(f"is not a role; did you mean {guess}?")
    if not re.fullmatch(r"[a-z0-9_-]+(:[a-z0-9_-]+)?", role):
        raise ValueError(f"is not a role, such as {', '.join(_ROLES)}")
    return role


def _lun(text: str) -> str:
    if number := re.fullmatch(r"([0-9]{1,5})(?:\.0)?", text):
        return str(int(number[1]))
    if len(text) < 8 and not re.fullmatch(r"(?!0[xX])[A-Za-z][\w-]*", text):
        raise ValueError("is neither a LUN number in decimal nor a disk's unique ID")
    return text


def _secret_reference(text: str) -> SecretReference:
    if found := re.fullmatch(_SECRET, text, re.IGNORECASE | re.ASCII):
        return SecretReference(vault=found[1], name=found[2])
    if text.lower().startswith("keyvault:"):
        raise ValueError("is not keyvault://<vault>/<secret>, with names of letters, digits and hyphens and no version")
    raise ValueError("must be keyvault://<vault>/<secret>; put the password in Key Vault, never in this file")


def _web_address(text: str) -> SplitResult:
    if "@" in text:
        raise ValueError("must not hold credentials: everyone who can read the Arc machine would see them")
    if "?" in text or "#" in text:
        raise ValueError("must not have a query or a fragment: everyone who can read the Arc machine would see a token")
    try:
        url = urlsplit(text)
        if url.scheme in {"http", "https"} and re.fullmatch(_HOST, url.hostname or "") and url.port != 0:
            return url
    except ValueError:
        pass
    raise ValueError("is not a URL of the form http://host:port or https://host/path")


def _proxy_url(text: str) -> str:
    url = _web_address(text)
    if url.path.strip("/"):
        raise ValueError("has a path; give the proxy itself, as http://host:port, not a configuration script")
    return f"{url.scheme}://{url.netloc}"


def _arc_resource(text: str) -> ArcMachine:
    shape = rf"/subscriptions/({_GUID})/resourceGroups/({_GROUP})/providers/Microsoft\.HybridCompute/machines/"
    if not (found := re.fullmatch(f"{shape}({_ARC_NAME})/?", text, re.IGNORECASE)):
        raise ValueError("is not the resource ID of an Arc machine (/subscriptions/.../machines/<name>)")
    return ArcMachine(subscription_id=found[1].lower(), resource_group=found[2], name=found[3])


TEXT = Value(str)
NAME = matching(r".{1,128}", "a name of up to 128 characters")
YES_OR_NO = choice(
    dict.fromkeys(("true", "yes", "on", "y", "1"), True) | dict.fromkeys(("false", "no", "off", "n", "0"), False),
    "boolean",
    "integer",
)
NODE_NAME = matching(
    r"(?![0-9]+$)[A-Za-z0-9](?:[A-Za-z0-9-]{0,13}[A-Za-z0-9])?",
    "a computer name: 1 to 15 letters, digits and inner hyphens, not all digits",
)
_NAME_OF_A_SITE = matching(
    r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?",
    "a cluster name: 1 to 63 letters and digits, with hyphens, underscores or dots between them",
)
SITE_NAME = replace(_NAME_OF_A_SITE, convert=_site_name)
GUID = matching(_GUID, "a GUID")
SUBSCRIPTION = matching(_GUID, "a subscription ID, which is a GUID")
RESOURCE_GROUP = matching(_GROUP, "a resource group's name: up to 90 letters, digits and _ - ( ) . with no dot last")
ARC_NAME = matching(_ARC_NAME, "an Arc machine's name: up to 54 letters, digits, hyphens, underscores and inner dots")
ARC_RESOURCE = Value(_arc_resource)
_USER_NAME = r'(?!.*\.$)[^"/\\\[\]:;|=,+*?<>@]{1,20}'
USER_NAME = matching(
    _USER_NAME,
    'a local user name: up to 20 characters, none of " / \\ [ ] : ; | = , + * ? < > @, and no dot last',
    secret=True,
)
OTHER_USER_NAME = matching(
    _USER_NAME, "a local user's name, with no computer before it. Domain accounts need no listing, since they all stay"
)
SECRET_REFERENCE = Value(_secret_reference, {"type": "string", "pattern": f"^{_SECRET}$"}, secret=True)
MAC = _octets(6, "a MAC address: 12 hex digits, such as 00:00:5E:00:53:01")
WWPN = _octets(8, "a WWPN: 16 hex digits, such as 10:00:00:00:00:00:00:01")
ADDRESS = Value(_address, {"type": "string", "format": "ipv4"})
PORT_ADDRESS = Value(_port_address, {"type": "string"})
SUBNET = Value(_subnet, {"type": "string"})
SUBNET_TEXT = Value(lambda text: str(_subnet(text)))
SOURCE = Value(_source, {"type": "string"})
VLAN = whole_number(0, 4094)
TIME_SERVER = Value(_time_server, {"type": "string"})
DOMAIN = Value(_domain, {"type": "string"})
KEEPS_STORAGE = Value(_keeps_storage, {"type": "string", "examples": ["express", "infra_only", "keep_storage"]})
ROLE = Value(_role, {"type": "string", "examples": list(_ROLES)})
LUN = Value(_lun)
PROXY_URL = Value(_proxy_url, {"type": "string", "format": "uri"}, secret=True)
DOWNLOAD_URL = Value(lambda text: _web_address(text).geturl(), {"type": "string", "format": "uri"}, secret=True)
