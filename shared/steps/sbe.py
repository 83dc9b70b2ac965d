"""Sbe: the package's three files are in C:\\SBE, each with the right SHA-256."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from pydantic import JsonValue

from shared.facts.cluster import MEMBERSHIP, is_member, left_to_the_cluster, way_in
from shared.facts.logon import known_addresses
from shared.facts.node import Node
from shared.facts.sbe_folder import SBE_FOLDER
from shared.facts.secret_use import SecretUse
from shared.guards.way_out import proxy_argument, selects
from shared.items import Action, Item, Operation
from shared.sbe.package import PackageFile
from shared.spec.model import Delivery
from shared.steps import drivers
from shared.steps.remote_management import REMOTE_MANAGEMENT
from shared.steps.step import Step

NAME = "Sbe"
LOGON_AT = "logon at"


def missing_files(node: Node) -> tuple[PackageFile, ...]:
    """What a delivery has to bring."""
    return tuple(file for file in node.package.files if not node.fact(SBE_FOLDER).holds(file)) if node.package else ()


def compare(node: Node) -> Iterator[Item]:
    if _is_wanted(node):
        return _files(node)
    reason = "A deployed cluster has no more need of it. To deliver it all the same, use --step Sbe."
    return (left_to_the_cluster(item, reason) for item in _files(node))


def _is_wanted(node: Node) -> bool:
    """A deployment consumes the package, so a member gets it only when asked by name, or for a driver."""
    return not is_member(node) or (bool(node.options.steps) and selects(node, NAME)) or drivers.has_work(node)


def _files(node: Node) -> Iterator[Item]:
    if node.package is None:
        yield _no_package(node)
        return
    missing = missing_files(node)
    action, reason = _route(node)
    operation = _delivery(node, missing) if action is Action.CHANGE else None
    if missing and action is Action.CHANGE:
        yield from _logons_to_approve(node, operation)
    for file in node.package.files:
        current = node.fact(SBE_FOLDER).hash_of(file) or "absent"
        item = Item(step=NAME, id=file.name, action=Action.OK, current=current, desired=file.sha256)
        if file in missing:
            item = item.model_copy(update={"action": action, "reason": reason, "operation": operation})
        yield item


def _logons_to_approve(node: Node, operation: Operation | None) -> Iterator[Item]:
    """Each address has its own item, so an address that the plan did not name counts as drift and gets no logon."""
    for use in _unapproved_logons(node):
        yield Item(
            step=NAME,
            id=f"{LOGON_AT} {use.address}",
            action=Action.CHANGE,
            current="not approved",
            desired=f"WinRM logs on to {use.address} with {use.secret}",
            reason="The copy needs it. An apply asks for that approval, which also holds for later runs.",
            operation=operation,
        )


def _unapproved_logons(node: Node) -> list[SecretUse]:
    return [use for use in node.unapproved_uses if use.purpose == "logon"]


def _no_package(node: Node) -> Item:
    sbe = node.spec.sbe
    found = f"No package was found at {sbe.path}, or none was stored" if sbe.path else "No package was given"
    return Item(
        step=NAME,
        id="package",
        action=Action.INFO if node.delivery is Delivery.SKIP else Action.BLOCKED,
        current="no package",
        reason=f"{found} for this run. Name one with hardware.sbe.bundle_path or --sbe; over HTTP, with sbe_sha256.",
    )


def _route(node: Node) -> tuple[Action, str]:
    sbe = node.spec.sbe
    if node.delivery is Delivery.SKIP:
        advice = "" if is_member(node) or way_in(node) else " Copy the file to C:\\SBE before you deploy."
        return Action.INFO, f"Its delivery is skip.{advice}"
    if node.delivery is Delivery.WINRM_COPY:
        if node.spec.local_admin is None and not (node.options.winrm_username and node.options.winrm_password):
            return Action.BLOCKED, "winrm_copy has no account to connect with. Set identity.local_admin."
        if _shuts_out_local_accounts(node):
            return Action.BLOCKED, (
                "A deployed cluster gives local accounts no rights over WinRM. "
                "Use node_pull, or name a domain account with --winrm-username and --winrm-password."
            )
        if node.spec.remoting.https and "HTTPS" not in (node.fact(REMOTE_MANAGEMENT).listeners or ()):
            return Action.BLOCKED, "The file wants WinRM over HTTPS. Give the node an HTTPS listener, or use node_pull."
        if (known := known_addresses(node)) and not any(map(node.allows_winrm_at, known)):
            return Action.BLOCKED, (
                f"winrm_copy may not connect to {', '.join(known)}. Add the range to RACKREADY_ALLOWED_WINRM_RANGES."
            )
        if node.is_unattended and (logons := _unapproved_logons(node)):
            return Action.BLOCKED, (
                f"No plan has been approved that logs on to {logons[0].address} with {logons[0].secret}. "
                "A schedule's approval does not count: run apply."
            )
        return Action.CHANGE, "It will be copied to C:\\SBE over WinRM."
    if sbe.node_pull_url or node.package_is_downloadable:
        return Action.CHANGE, "The node will download it to C:\\SBE."
    return Action.BLOCKED, (
        "node_pull has nowhere to pull from. Use a storage account (--storage-account or --url), "
        "set hardware.sbe.node_pull_url, or set hardware.sbe.delivery to winrm_copy or skip."
    )


def _shuts_out_local_accounts(node: Node) -> bool:
    has_another_way = node.options.winrm_username or node.options.transport.traits.logs_on_to_winrm
    return is_member(node) and not has_another_way and not node.fact(REMOTE_MANAGEMENT).token_filter_policy


def _delivery(node: Node, missing: Sequence[PackageFile]) -> Operation:
    sbe = node.spec.sbe
    if node.delivery is Delivery.WINRM_COPY:
        return Operation(function="Install-SbeFiles", arguments={"Files": [file.model_dump() for file in missing]})
    # Without a URL of its own a file's link is a secret, which travels sealed beside the request.
    files: list[JsonValue] = [
        {**file.model_dump(), "url": _url_of(file, sbe.node_pull_url) if sbe.node_pull_url else None}
        for file in missing
    ]
    return Operation(function="Receive-SbeFiles", arguments={"Files": files, "Proxy": proxy_argument(node.spec.proxy)})


def _url_of(file: PackageFile, node_pull_url: str) -> str:
    """The URL is that of the folder with the three files, or of the zip in it."""
    folder = node_pull_url.rpartition("/")[0] if node_pull_url.lower().endswith(".zip") else node_pull_url.rstrip("/")
    return f"{folder}/{quote(file.name)}"


STEP = Step(name=NAME, facts=(MEMBERSHIP, REMOTE_MANAGEMENT, *drivers.STEP.facts), compare=compare)
