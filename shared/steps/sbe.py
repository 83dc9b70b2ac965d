"""Sbe: the package's three files are in C:\\SBE, each with the right SHA-256."""

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from pydantic import JsonValue

from shared.model import Model
from shared.plan.items import Action, Item, Operation
from shared.sbe.package import PackageFile
from shared.spec.model import Delivery
from shared.steps.addresses import known_addresses
from shared.steps.ports import PORTS
from shared.steps.step import Fact, Node, Step, Target
from shared.steps.way_out import proxy_argument

NAME = "Sbe"


class FileOnNode(Model):
    name: str
    sha256: str


class SbeFolder(Model):
    files: tuple[FileOnNode, ...]
    """Those of the package's files that are there."""

    def hash_of(self, file: PackageFile) -> str | None:
        return next((found.sha256 for found in self.files if found.name == file.name), None)

    def holds(self, file: PackageFile) -> bool:
        return self.hash_of(file) == file.sha256


def _file_names(target: Target) -> dict[str, JsonValue]:
    return {"Names": [file.name for file in target.package.files] if target.package else []}


SBE_FOLDER = Fact("SbeFolder", SbeFolder, _file_names)


def missing_files(node: Node) -> tuple[PackageFile, ...]:
    """What a delivery has to bring."""
    return tuple(file for file in node.package.files if not node.fact(SBE_FOLDER).holds(file)) if node.package else ()


def compare(node: Node) -> Iterator[Item]:
    if node.package is None:
        yield _no_package(node)
        return
    missing = missing_files(node)
    action, reason = _route(node)
    operation = _delivery(node, missing) if action is Action.CHANGE else None
    for file in node.package.files:
        current = node.fact(SBE_FOLDER).hash_of(file) or "absent"
        item = Item(step=NAME, id=file.name, action=Action.OK, current=current, desired=file.sha256)
        if file in missing:
            item = item.model_copy(update={"action": action, "reason": reason, "operation": operation})
        yield item


def _no_package(node: Node) -> Item:
    sbe = node.spec.sbe
    found = f"No package was found at {sbe.path}, or none was stored" if sbe.path else "No package was given"
    return Item(
        step=NAME,
        id="package",
        action=Action.INFO if sbe.delivery is Delivery.SKIP else Action.BLOCKED,
        current="no package",
        reason=f"{found} for this run. Name one with hardware.sbe.bundle_path or --sbe; over HTTP, with sbe_sha256.",
    )


def _route(node: Node) -> tuple[Action, str]:
    sbe = node.spec.sbe
    if sbe.delivery is Delivery.SKIP:
        return Action.INFO, "hardware.sbe.delivery is skip. Copy the file to C:\\SBE before you deploy."
    if sbe.delivery is Delivery.WINRM_COPY:
        if node.spec.local_admin is None and not (node.options.winrm_username and node.options.winrm_password):
            return Action.BLOCKED, "winrm_copy has no account to connect with. Set identity.local_admin."
        if (known := known_addresses(node)) and not any(map(node.allows_winrm_at, known)):
            return Action.BLOCKED, (
                f"winrm_copy may not connect to {', '.join(known)}. Add the range to RACKREADY_ALLOWED_WINRM_RANGES."
            )
        return Action.CHANGE, "It will be copied to C:\\SBE over WinRM."
    if sbe.node_pull_url or node.package_is_downloadable:
        return Action.CHANGE, "The node will download it to C:\\SBE."
    return Action.BLOCKED, (
        "node_pull has nowhere to pull from. Use a storage account (--storage-account or --url), "
        "set hardware.sbe.node_pull_url, or set hardware.sbe.delivery to winrm_copy or skip."
    )


def _delivery(node: Node, missing: Sequence[PackageFile]) -> Operation:
    sbe = node.spec.sbe
    if sbe.delivery is Delivery.WINRM_COPY:
        return Operation(function="Install-SbeFiles", arguments={"Files": [file.model_dump() for file in missing]})
    # Without a URL of its own a file's link is a secret, which the script finds among the protected parameters.
    files: list[JsonValue] = [
        {**file.model_dump(), "url": _url_of(file, sbe.node_pull_url) if sbe.node_pull_url else None}
        for file in missing
    ]
    return Operation(function="Receive-SbeFiles", arguments={"Files": files, "Proxy": proxy_argument(node.spec.proxy)})


def _url_of(file: PackageFile, node_pull_url: str) -> str:
    """The URL is that of the folder with the three files, or of the zip in it."""
    folder = node_pull_url.rpartition("/")[0] if node_pull_url.lower().endswith(".zip") else node_pull_url.rstrip("/")
    return f"{folder}/{quote(file.name)}"


STEP = Step(name=NAME, facts=(SBE_FOLDER, PORTS), compare=compare)
