"""Everything that a run needs outside the nodes, checked without running anything on one."""

import uuid
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from azure.core.exceptions import AzureError

from cli.files.packages import open_package
from cli.onboarding.arc_checks import check_arc
from cli.onboarding.diagnosis import Diagnosis, failed, passed, skipped, warning
from shared.clients import Clients
from shared.clients.arc.clusters import ask_for_cluster, ask_for_progress
from shared.clients.records.packages import lacks_data_role
from shared.clients.store.blob import BlobStore
from shared.clients.vault import SecretUnavailable, VaultOutage
from shared.facts.site import DeploymentProgress
from shared.guards.site import READ_CLUSTERS, READ_DEPLOYMENTS, Registered, Unanswered, clusters_of
from shared.sbe.package import NoPackage, PackageError
from shared.spec.model import Delivery, NodeSpec, SiteSpec
from shared.steps.local_admin import weakness


def examine(site: SiteSpec, package: Path | None, clients: Clients) -> Iterator[Diagnosis]:
    node = site.nodes[0]  # The account and the package are the same for all.
    yield (sign_in := _check_sign_in(clients))
    signed_in = sign_in.fix is None
    if signed_in:
        yield from check_arc(site.nodes, clients)
        yield _check_cluster(site, clients)
        yield _check_deployment(site, clients)
        yield _check_secret(node, clients)
    else:
        yield from (
            skipped(check, "Needs the sign-in")
            for check in ("Permissions", "Arc machines", "Cluster", "Deployment", "Secret")
        )
    if signed_in or not clients.settings.blob_endpoint:
        yield _check_storage(clients, links=node.sbe.delivery is Delivery.NODE_PULL and not node.sbe.node_pull_url)
    else:
        yield skipped("Storage", "Needs the sign-in")
    yield _check_package(node, package, clients)


def _check_sign_in(clients: Clients) -> Diagnosis:
    try:
        clients.credential.get_token(f"{clients.settings.arm_endpoint.rstrip('/')}/.default")
    except AzureError as error:
        return failed("Sign-in", _first_line(error), "Install the Azure CLI if need be, and run `az login`")
    return passed("Sign-in", "You have a token for Azure Resource Manager")


def _check_cluster(site: SiteSpec, clients: Clients) -> Diagnosis:
    match ask_for_cluster(clients, clusters_of(site)):
        case Registered(cluster):
            return passed(
                "Cluster", f"Azure has the cluster {site.name} in {cluster.resource_group}, so no pool is wiped"
            )
        case Unanswered(cause=cause) as answer:
            unanswered = failed if site.nodes[0].clear_storage else warning
            detail = f"Azure could not be asked for the cluster {site.name} ({cause}), so no pool can be wiped"
            return unanswered("Cluster", detail, _cure(answer, READ_CLUSTERS))
    return passed("Cluster", f"Azure has no cluster {site.name}")


def _check_deployment(site: SiteSpec, clients: Clients) -> Diagnosis:
    match ask_for_progress(clients, clusters_of(site)):
        case Unanswered(cause=cause) as answer:
            detail = f"Azure could not be asked for a deployment under way ({cause}), so only the nodes can show one"
            return warning("Deployment", detail, _cure(answer, READ_DEPLOYMENTS))
        case DeploymentProgress.VALIDATING | DeploymentProgress.DEPLOYING as progress:
            return failed("Deployment", f"Azure is {progress} {site.name}, so no node is changed", "Let it end first")
    return passed("Deployment", f"Azure is neither validating nor deploying {site.name}")


def _cure(answer: Unanswered, action: str) -> str:
    role = f"Assign a role with {action} on {answer.cluster.resource_group}, such as Reader"
    return role if answer.lacks_role else "See to that cause, and try again"


def _check_secret(node: NodeSpec, clients: Clients) -> Diagnosis:
    if node.local_admin is None:
        return skipped("Secret", "The file has no identity.local_admin")
    secret = node.local_admin.password
    try:
        flaw = weakness(clients.vault.read(secret))
    except SecretUnavailable as error:
        detail, _, advice = str(error).partition(": ")
        return failed("Secret", detail, advice[:1].upper() + advice[1:])
    except VaultOutage as error:
        return failed("Secret", _first_line(error), "Check the vault's name, and that this computer can reach it")
    if flaw:
        fix = "Store a password of 14 characters to 190 bytes, with both cases, a digit and a special character"
        return failed("Secret", f"The password in {secret} {flaw}", fix)
    return passed("Secret", f"{secret} can be read, and is strong enough")


def _check_storage(clients: Clients, *, links: bool) -> Diagnosis:
    settings, key = clients.settings, f"records/doctor-{uuid.uuid4().hex}"
    place = settings.blob_endpoint or settings.records_folder
    try:
        store = clients.store
        store.put(key, b"{}")
        try:
            store.get(key)
            if links and isinstance(store, BlobStore):
                store.link(key, timedelta(minutes=1))
        finally:
            store.delete(key)
    except AzureError as error:
        role = "Have Storage Blob Data Contributor assigned to you on the account"
        fix = role if lacks_data_role(error) else "Check the account's name and firewall"
        return failed("Storage", f"{place} cannot be used: {_first_line(error)}", fix)
    except OSError as error:
        return failed("Storage", f"{place} cannot be written: {error.strerror}", "Name another folder with --records")
    return passed("Storage", f"Records can be kept in {place}")


def _check_package(node: NodeSpec, path: Path | None, clients: Clients) -> Diagnosis:
    sbe, where = node.sbe, "Set hardware.sbe.bundle_path, or give --sbe"
    absent = warning if sbe.delivery is Delivery.SKIP else failed
    if path is None:
        if sbe.delivery is Delivery.SKIP:
            return skipped("Package", "The file names no SBE package")
        return failed("Package", f"Delivery is {sbe.delivery}, but the file names no package", where)
    try:
        with open_package(path) as local:
            package = local.package
    except NoPackage as error:
        return absent("Package", str(error), where)
    except PackageError as error:
        return failed("Package", str(error), "Download the package from the OEM again")
    if sbe.delivery is Delivery.NODE_PULL and not (sbe.node_pull_url or clients.settings.blob_endpoint):
        fix = "Give --storage-account, set hardware.sbe.node_pull_url, or deliver with winrm_copy"
        return failed("Package", f"With node_pull, nodes have nowhere to download {package.name} from", fix)
    return passed("Package", f"{package.name} has the hash that its manifest gives")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
