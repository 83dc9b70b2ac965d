"""The secrets that a call needs. They are made here, sent as a protected parameter, and never returned."""

from shared.activity import Call
from shared.clients import Clients
from shared.clients.vault import SecretUnavailable, VaultOutage, VaultOutOfReach
from shared.plan.password import weakness
from shared.report.model import Work
from shared.scripts.protocol import Secrets
from shared.spec.model import Delivery, SecretReference
from shared.steps import local_admin
from shared.steps.order import steps_for
from shared.steps.step import Target


def secrets_for(clients: Clients, target: Target, call: Call) -> tuple[Secrets, str | None]:
    """Also says why there is no password, if one is wanted and the vault has none fit to use."""
    password = problem = None
    if target.spec.local_admin and not call.page and local_admin.STEP in steps_for(target):
        password, problem = _password(clients, target.spec.local_admin.password, call)

    links = {}
    pulls_from_us = target.spec.sbe.delivery is Delivery.NODE_PULL and not target.spec.sbe.node_pull_url
    if call.activity is Work.DELIVER and target.package and pulls_from_us:
        links = clients.packages.download_links(target.package)
    return Secrets(password=password, package_urls=links), problem


def _password(clients: Clients, secret: SecretReference, call: Call) -> tuple[str | None, str | None]:
    try:
        password = clients.vault.read(secret)
    except SecretUnavailable as unavailable:
        return None, str(unavailable)
    except VaultOutage as outage:
        if call.out_of_service or (isinstance(outage, VaultOutOfReach) and not call.had_password):
            return None, str(outage)
        raise
    if fault := weakness(password):
        return None, f"The secret {secret} {fault}: store a stronger one"
    return password, None
