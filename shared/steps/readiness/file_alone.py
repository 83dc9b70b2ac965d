"""The findings that the master file decides by itself, so that they can be told before any node is read."""

from collections.abc import Iterator

from shared.facts.hardware import PORT_ABILITIES, PortAbilities
from shared.facts.node import Node
from shared.facts.ports import LINKS, PORTS, Links, Port, Ports, cidr_of
from shared.grouping import grouped
from shared.scripts.protocol import FactReply
from shared.spec.model import AddressMode, NodeSpec, PortSpec, SiteSpec
from shared.steps.readiness import CHECKS
from shared.steps.readiness.intents import LEASED

# The pool, the topology and the cluster's name are left out, because the parameter file refuses those itself.
_CODES = (
    *("port-name", "no-link", "first-adapter", "subnets-overlap", "public-dns", "reserved-address"),
    *("deployment-user", "vault-open-to-nodes", "local-identity-dhcp", "address-source", "rdma-technology"),
)


def findings_in_file(site: SiteSpec) -> dict[str, list[str]]:
    """Maps each finding, in words, to the nodes that would have it even if they matched the file."""
    return grouped((text, spec.name) for spec in site.nodes for text in _findings(_as_the_file_has_it(spec, site)))


def _findings(node: Node) -> Iterator[str]:
    # Where the file gives only a node's management address, the intents go by the names that Windows has.
    lists_ports = not all(port.is_unnamed for port in node.spec.ports)
    for check in (CHECKS[code] for code in _CODES if lists_ports or code != "port-name"):
        for item in (check.item(node, found) for found in check.findings(node)):
            yield f"{item.id} ({item.code}): {item.current}, wanted {item.desired}. {item.reason}"


def _as_the_file_has_it(spec: NodeSpec, site: SiteSpec) -> Node:
    ports = tuple(_port(port, spec) for port in spec.ports)
    facts = {
        PORTS.name: Ports(physical=ports),
        LINKS.name: Links(up=tuple(port.mac for port in ports)),
        PORT_ABILITIES.name: PortAbilities(ports={}),
    }
    replies = {name: FactReply(value=fact.payload()) for name, fact in facts.items()}
    return Node(spec=spec, template_settings=site.template_settings, facts=replies)


def _port(port: PortSpec, node: NodeSpec) -> Port:
    """The file does not say where a preconfigured port's address comes from, so it is taken to suit the deployment."""
    expects_lease = node.deployment.use_dhcp or node.management.mode in LEASED
    is_leased = expects_lease if port.mode is AddressMode.PRECONFIGURED else port.mode in LEASED
    return Port(
        mac=port.mac or "",
        name=port.name,
        enabled=not port.is_unused,
        dhcp=is_leased,
        addresses=(cidr_of(port),) if port.address else (),
        gateways=(port.gateway,) if port.gateway else (),
    )
