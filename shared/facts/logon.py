"""Where WinRM may find a node, and how it logs on."""

from shared.facts.node import Node, Target
from shared.facts.ports import PORTS, management_adapter
from shared.facts.secret_use import SecretUse
from shared.spec.model import SecretReference


def known_addresses(target: Target) -> list[str]:
    """Lists the node's addresses, the likeliest first: those read from it, the run's option, then the file's."""
    name = target.spec.name.lower()
    # The file does not know the address of a port on DHCP.
    adapter = management_adapter(target) if isinstance(target, Node) and target.fact_if_known(PORTS) else None
    seen = adapter.ips if adapter else []
    given = (str(address) for node, address in target.options.node_addresses.items() if node.lower() == name)
    return list(dict.fromkeys(filter(None, (*seen, *given, target.spec.management.address))))


def uses_https(target: Target) -> bool:
    return target.options.winrm_https or target.spec.remoting.https is not None


def logon_secret(target: Target) -> SecretReference | None:
    if uri := target.options.winrm_password:
        vault, name = uri.split("/")[2:]
        return SecretReference(vault=vault, name=name)
    return target.spec.local_admin.password if target.spec.local_admin else None


def logon_uses(target: Target) -> list[SecretUse]:
    """Lists one use of the logon secret for each address that WinRM may try."""
    if (secret := logon_secret(target)) is None:
        return []
    return [SecretUse.of("logon", secret, target.spec.arc, address) for address in known_addresses(target)]
