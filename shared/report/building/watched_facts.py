"""The particulars of a node whose change is worth telling. What moves by itself, like free space, is left out."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import JsonValue, ValidationError

from shared.facts.cluster import CLUSTER_HEALTH, MEMBERSHIP, ClusterHealth
from shared.facts.disks import STORAGE, Storage
from shared.facts.hardware import HARDWARE, Hardware
from shared.facts.host import FIRMWARE, TRUSTED_HOSTS, WINDOWS, Firmware, TrustedHosts, Windows
from shared.facts.node import Fact
from shared.facts.ports import LINKS, PORTS, Links, Ports
from shared.facts.surroundings import PROXIES, Proxies
from shared.facts.system import SYSTEM, System
from shared.steps.local_admin import ACCOUNTS, Accounts
from shared.steps.mpio import MPIO, Mpio
from shared.steps.remote_management import REMOTE_MANAGEMENT, RemoteManagement
from shared.steps.san_verify import SAN, San
from shared.steps.time import TIME, Time

_ADDRESSING = ("Network", "UnusedAdapters")


class Particular(NamedTuple):
    what: str
    value: str | int | bool | tuple[str, ...] | None
    """None if the node was not asked."""
    steps: tuple[str, ...] = ()
    """Those that can set it."""


def particulars(facts: Mapping[str, JsonValue]) -> dict[str, dict[str, Particular]]:
    """Gives them by fact, and leaves out each fact that was not read."""
    membership = facts.get(MEMBERSHIP.name)
    hides_disks = not isinstance(membership, dict) or membership.get("member")
    found = {}
    for fact, describe in _DESCRIBED:
        if facts.get(fact.name) is not None and not (fact is STORAGE and hides_disks):
            with suppress(ValidationError):
                found[fact.name] = {each.what: each for each in describe(fact.model.model_validate(facts[fact.name]))}
    return found


def administrator(name: str) -> str:
    return f"Administrator {name}"


def _accounts(accounts: Accounts) -> Iterator[Particular]:
    yield from (Particular(administrator(name), "member") for name in accounts.other_admins)
    if own := accounts.account:
        rights = "" if own.is_admin else ", not an administrator"
        yield Particular("The file's local account", own.state + rights, ("LocalAdmin",))


def _system(system: System) -> Iterator[Particular]:
    yield Particular("Computer name", system.name, ("Hostname",))
    yield Particular("Serial number", system.serial_number)
    yield Particular("Model", f"{system.manufacturer} {system.model}")
    yield Particular("OS build", system.os_build)


def _windows(windows: Windows) -> Iterator[Particular]:
    yield Particular("OS revision", windows.revision)
    yield Particular("Domain", windows.domain or "")
    yield Particular("Hyper-V", windows.hyper_v)


def _hardware(hardware: Hardware) -> Iterator[Particular]:
    yield Particular("BIOS firmware", hardware.bios)
    yield Particular("Cores", hardware.cores)
    yield Particular("Memory", f"{hardware.memory_gb} GB")


def _firmware(firmware: Firmware) -> Iterator[Particular]:
    yield Particular("Secure Boot", firmware.secure_boot)
    yield Particular("TPM", firmware.tpm)
    yield Particular("Virtualisation", firmware.virtualisation)


def _cluster(health: ClusterHealth) -> Iterator[Particular]:
    yield Particular("State in the cluster", health.state or "")
    yield Particular("Data disks in the pool", health.setup.data_disks if health.setup else None)


def _ports(ports: Ports) -> Iterator[Particular]:
    for port in ports.physical:
        yield Particular(f"Name of port {port.mac}", port.name, ("AdapterNames",))
        yield Particular(f"Driver of port {port.mac}", f"{port.driver.provider} {port.driver.version}", ("Drivers",))
    named = [(f"port {port.mac}", port) for port in ports.physical] + [(each.name, each) for each in ports.virtual]
    for name, adapter in named:
        yield Particular(f"Address of {name}", adapter.addressing, _ADDRESSING)
        yield Particular(f"DNS servers of {name}", ", ".join(adapter.dns_servers), ("Dns", *_ADDRESSING))
        yield Particular(f"VLAN of {name}", None if adapter.vlan_error else adapter.vlan_id or "", _ADDRESSING)


def _links(links: Links) -> Iterator[Particular]:
    return (Particular(f"Link of port {mac}", "up", ("UnusedAdapters",)) for mac in links.up)


def _storage(storage: Storage) -> Iterator[Particular]:
    yield from (Particular(f"Disk {disk.id}", f"{disk.model}, {disk.size_gb} GB") for disk in storage.disks)
    yield from (Particular(f"Pool {pool.id}", pool.name, ("ClearStorage",)) for pool in storage.pools)


def _san(san: San) -> Iterator[Particular]:
    yield Particular("WWPNs", san.wwpns)
    yield from (Particular(f"LUN {lun.id}", f"{lun.model}, {lun.size_gb} GB") for lun in san.luns)


def _mpio(mpio: Mpio) -> Iterator[Particular]:
    yield Particular("MPIO", mpio.feature, ("Mpio",))
    yield Particular("MPIO policy", mpio.policy, ("Mpio",))
    yield Particular("MPIO hardware IDs", mpio.hardware_ids, ("Mpio",))


def _time(time: Time) -> Iterator[Particular]:
    yield Particular("Time servers", time.peers, ("Time",))
    yield Particular("Time zone", time.zone, ("Time",))


def _remote_management(remote: RemoteManagement) -> Iterator[Particular]:
    steps = ("RemoteManagement",)
    yield Particular("WinRM service", remote.winrm_start_type, steps)
    yield Particular("WinRM listeners", remote.listeners, steps)
    yield Particular("Remote Desktop", remote.rdp_allowed, steps)
    yield from (Particular(f"Firewall rule {rule.name}", rule.enabled, steps) for rule in remote.rules)


def _trusted_hosts(trusted: TrustedHosts) -> Iterator[Particular]:
    yield Particular("WinRM's trusted hosts", trusted.hosts)


def _proxies(proxies: Proxies) -> Iterator[Particular]:
    yield Particular("WinHTTP proxy", proxies.winhttp)
    yield Particular("WinINET proxy", proxies.wininet)
    yield Particular("HTTPS_PROXY", proxies.https_proxy)
    yield Particular("Arc agent's proxy", proxies.upstream or proxies.agent)


_DESCRIBED: tuple[tuple[Fact[Any], Callable[[Any], Iterable[Particular]]], ...] = (
    (ACCOUNTS, _accounts),
    (SYSTEM, _system),
    (WINDOWS, _windows),
    (HARDWARE, _hardware),
    (FIRMWARE, _firmware),
    (CLUSTER_HEALTH, _cluster),
    (PORTS, _ports),
    (LINKS, _links),
    (STORAGE, _storage),
    (SAN, _san),
    (MPIO, _mpio),
    (TIME, _time),
    (REMOTE_MANAGEMENT, _remote_management),
    (TRUSTED_HOSTS, _trusted_hosts),
    (PROXIES, _proxies),
)
