"""Drivers: each port has the OEM's driver from the package, unless it already has a newer one."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from pydantic import JsonValue

from shared.facts.node import Fact, Node, Target
from shared.facts.ports import PORTS, Port, find_port
from shared.facts.sbe_folder import SBE_FOLDER
from shared.facts.system import SYSTEM
from shared.guards.way_out import proxy_argument
from shared.items import Action, Item, Operation
from shared.model import Model
from shared.sbe.matching import Device, best_driver, should_replace, version_key, windows_prefers
from shared.sbe.package import Driver, Package
from shared.spec.model import Delivery
from shared.steps.step import Step

NAME = "Drivers"
AWAITS_RESTART = "The driver is installed, and starts with the restart that is due."


class DriverDetail(Model):
    """What Windows ranks a port's driver by."""

    mac: str
    inf: str = ""
    date: datetime.date | None = None
    matched_id: str | None = None
    pending_version: str | None = None
    """A version that we installed since the last boot, and that starts with the next one."""
    unforced_version: str | None = None
    """A version that Windows would not take by itself, and that cannot be forced while the node refuses Add-Type."""
    removed_version: str | None = None
    """A version that the node removed again, because it lost its way out."""


class DriverDetails(Model):
    ports: tuple[DriverDetail, ...] = ()


def _wanted(target: Target) -> dict[str, JsonValue]:
    return {"Wanted": bool(target.package and target.package.drivers)}


DRIVER_DETAILS = Fact("DriverDetails", DriverDetails, _wanted)


@dataclass(frozen=True)
class _Match:
    name: str
    """The file's name for the port, or else its MAC. Windows' name is not used, because it can change."""
    mac: str
    device: Device
    driver: Driver | None
    awaits_restart: bool
    obstacle: str | None = None

    @property
    def is_replaced(self) -> bool:
        if self.driver is None or self.awaits_restart or self.obstacle:
            return False
        return should_replace(self.device, self.driver)

    @property
    def has_driver(self) -> bool:
        return self.driver is not None and version_key(self.device.version) == version_key(self.driver.version)


def compare(node: Node) -> Iterator[Item]:
    package = node.package
    if package is None:
        yield _info("package", "no package", "Without an SBE package, the ports keep the drivers that they have.")
        return
    for number, warning in enumerate(package.warnings, 1):
        yield _info(f"warning {number}", "unreadable INF", warning)
    is_on_node = node.fact(SBE_FOLDER).holds(package.archive)
    if not is_on_node and node.delivery is Delivery.SKIP:
        reason = f"Drivers come from {package.archive.name}, which is not in C:\\SBE, and its delivery is skip."
        yield _info("package", "not on the node", reason)
        return

    matches = _plan(node, package)
    operation = _installation(node, package, matches) if is_on_node else None
    for match in matches:
        yield _item(match, operation)


def has_work(node: Node) -> bool:
    """A port is to get a driver from the package."""
    return node.package is not None and any(match.is_replaced for match in _plan(node, node.package))


def _plan(node: Node, package: Package) -> list[_Match]:
    drivers = [driver for driver in package.drivers if driver.runs_on(node.fact(SYSTEM).os_build)]
    return _without_side_effects(list(_matches(node, drivers)), drivers)


def _info(item_id: str, current: str, reason: str) -> Item:
    return Item(step=NAME, id=item_id, action=Action.INFO, current=current, reason=reason)


def _matches(node: Node, drivers: Sequence[Driver]) -> Iterator[_Match]:
    """Ports that the file does not list are here too, because pnputil cannot be told to leave one out."""
    names = {port.mac: spec.name for spec in node.spec.ports if (port := find_port(node, spec))}
    details = {detail.mac: detail for detail in node.fact(DRIVER_DETAILS).ports}
    for port in node.fact(PORTS).physical:
        detail = details.get(port.mac) or DriverDetail(mac=port.mac)
        device = _device(port, detail)
        driver = best_driver(device, drivers)
        if driver or port.mac in names:
            awaits_restart = driver is not None and detail.pending_version == driver.version
            match = _Match(names.get(port.mac, port.mac), port.mac, device, driver, awaits_restart)
            yield replace(match, obstacle=_earlier_failure(detail, driver)) if driver and match.is_replaced else match


def _earlier_failure(detail: DriverDetail, driver: Driver) -> str | None:
    if detail.removed_version == driver.version:
        return (
            f"The node lost its way out after {driver.inf} was installed, and removed it again. Use another package. "
            r"To try this one again, delete C:\Program Files\rackready\removed-drivers on the node."
        )
    if detail.unforced_version == driver.version:
        return (
            f"Windows ranks the present driver above {driver.inf}, and the node refuses Add-Type, which "
            "forcing a driver needs. Install that INF on the port by hand."
        )
    return None


def _device(port: Port, detail: DriverDetail) -> Device:
    # Windows ships some vendors' drivers under their own name, but renames every added INF to oem<n>.inf.
    shipped_with_windows = bool(detail.inf) and not detail.inf.lower().startswith("oem")
    return Device(
        ids=tuple(each.upper() for each in (*port.hardware_ids, *port.compatible_ids)),
        provider=port.driver.provider,
        version=port.driver.version,
        inbox=port.driver.is_inbox or shipped_with_windows,
        date=detail.date,
        matched_id=detail.matched_id.upper() if detail.matched_id else None,
    )


def _without_side_effects(matches: list[_Match], drivers: Sequence[Driver]) -> list[_Match]:
    """Holds back an INF that Windows would also put on a port whose driver is to stay."""
    for kept in (match for match in matches if not match.is_replaced and not match.awaits_restart):
        for driver in drivers:
            if version_key(driver.version) == version_key(kept.device.version):
                continue
            held = [match for match in matches if match.is_replaced and match.driver and match.driver.inf == driver.inf]
            if held and windows_prefers(kept.device, driver):
                obstacle = (
                    f"Installing {driver.inf} would also take {kept.name} from {kept.device.version} to "
                    f"{driver.version}, because Windows ranks drivers by ID and date before version. "
                    "Use a newer package, or install this port's driver by hand."
                )
                matches = [replace(match, obstacle=obstacle) if match in held else match for match in matches]
                # The ports just held back must now be spared in their turn.
                return _without_side_effects(matches, drivers)
    return matches


def _installation(node: Node, package: Package, matches: Sequence[_Match]) -> Operation:
    ports_by_inf: dict[str, list[JsonValue]] = {}
    for match in matches:
        if match.is_replaced and match.driver:
            # A driver is forced on every device with an ID, so only when all of those have it or are to.
            twins = [other for other in matches if match.device.ids[0] in other.device.ids]
            may_force = all(twin.driver == match.driver and (twin.is_replaced or twin.has_driver) for twin in twins)
            ports_by_inf.setdefault(match.driver.inf, []).append(
                {
                    "mac": match.mac,
                    "provider": match.driver.provider,
                    "version": match.driver.version,
                    "force_id": match.device.ids[0] if may_force else None,
                }
            )
    management = find_port(node, node.spec.management)
    return Operation(
        function="Install-OemDrivers",
        arguments={
            "Archive": package.archive.model_dump(),
            "Drivers": [{"inf": inf, "ports": ports} for inf, ports in sorted(ports_by_inf.items())],
            "WayOut": {
                "mac": management.mac if management else "",
                "address": node.spec.management.address,
                "proxy": proxy_argument(node.spec.proxy),
            },
        },
    )


def _item(match: _Match, operation: Operation | None) -> Item:
    """There is no operation until the package is on the node."""
    device, driver = match.device, match.driver
    current = f"{device.provider} {device.version}{' (inbox)' if device.inbox else ''}".strip()
    item = partial(Item, step=NAME, id=match.name, port=match.mac, current=current)
    if driver is None:
        return item(action=Action.INFO, reason=f"The package has no driver for {next(iter(device.ids), 'this port')}.")
    item = partial(item, desired=f"{driver.provider} {driver.version}".strip())
    if match.obstacle:
        return item(action=Action.BLOCKED, reason=match.obstacle)
    if match.awaits_restart:
        return item(action=Action.SKIPPED, reason=AWAITS_RESTART)
    if match.is_replaced:
        item = partial(item, restarts=True, disruptive=True)
        if operation is None:
            return item(action=Action.SKIPPED, reason="Waits for the Sbe step to deliver the package.")
        return item(action=Action.CHANGE, reason=f"From {driver.inf}.", operation=operation)
    if version_key(device.version) > version_key(driver.version):
        return item(action=Action.OK, reason="The port's driver is newer than the package's, and is left.")
    return item(action=Action.OK)


STEP = Step(name=NAME, facts=(SYSTEM, PORTS, SBE_FOLDER, DRIVER_DETAILS), compare=compare)
