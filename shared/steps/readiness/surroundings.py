"""What Microsoft's validation asks of the network around a node: its proxy, DNS servers, gateway and clock."""

from collections.abc import Iterator

from shared.facts.host import TIME_SOURCE
from shared.facts.node import Node
from shared.facts.ports import PORTS, management_adapter
from shared.facts.surroundings import AZURE_NAME, PROBES, PROXIES, Proxies, dns_records
from shared.facts.vlan import wanted_vlan
from shared.items import Severity
from shared.steps.readiness.node_check import NEW_TIME_SERVERS, OURS, Finding, NodeCheck, on_port

GATEWAY_PROXY = "localhost:40343"
_OWN_PROXY = (GATEWAY_PROXY, "127.0.0.1:40343")
"""With an Arc gateway, the Arc agent's own proxy stands between the node and the site's proxy."""
_KERBEROS_TOLERANCE_SECONDS = 300


def _server(setting: str, scheme: str = "https") -> str:
    """Takes `host:port` out of a URL, or out of a list such as `http=...;https=...`."""
    entries = (entry.strip().rpartition("=") for entry in setting.casefold().split(";"))
    url = next((url for only_for, _, url in entries if only_for in ("", scheme)), "")
    return url.rpartition("://")[2].rstrip("/").removesuffix(":80") or "none"


def _for_https(proxies: Proxies) -> dict[str, str]:
    settings = {"WinHTTP": proxies.winhttp, "WinINET": proxies.wininet, "HTTPS_PROXY": proxies.https_proxy}
    return {name: _server(value) for name, value in settings.items()}


def site_proxy(node: Node) -> str:
    proxies = node.fact(PROXIES)
    return _server(proxies.upstream) if (server := _server(proxies.winhttp)) in _OWN_PROXY else server


@NodeCheck(
    "proxy-mismatch",
    "Test-ProxySettingsConsistency",
    fix="Give WinHTTP, WinINET, HTTP_PROXY, HTTPS_PROXY, the Arc agent and the file the same proxy.",
)
def proxy(node: Node) -> Iterator[Finding]:
    """The node's proxy settings differ from one another, or from the proxy in the file."""
    proxies = node.fact(PROXIES)
    settings = {"WinHTTP": proxies.winhttp, "WinINET": proxies.wininet, "HTTP_PROXY": proxies.http_proxy}
    plain = {name: _server(value, "http") for name, value in settings.items()}
    # Each tool may or may not go through the agent, so beyond Windows' own settings only the site's proxy is compared.
    onward = {"Windows": site_proxy(node)}
    if proxies.agent is not None:
        onward["the Arc agent"] = _server(proxies.upstream if _server(proxies.agent) in _OWN_PROXY else proxies.agent)
    if node.spec.proxy:
        onward["the file"] = _server(node.spec.proxy.url)
    # With an Arc gateway, validation holds Windows' settings to the gateway's proxy, and not to one another.
    for servers in (onward,) if proxies.arc_gateway else (_for_https(proxies), plain, onward):
        if len(set(servers.values())) > 1:
            current = ", ".join(f"{name} {server}" for name, server in servers.items())
            yield Finding("proxy", current, "one proxy")
            return


@NodeCheck(
    "gateway-proxy",
    "Test-ArcGatewayProxyConfig",
    fix=f"Set the HTTPS proxy of WinHTTP, WinINET and HTTPS_PROXY to http://{GATEWAY_PROXY}.",
)
def gateway_proxy(node: Node) -> Iterator[Finding]:
    """The node uses an Arc gateway, and one of Windows' HTTPS proxies is not the Arc agent's own."""
    proxies = node.fact(PROXIES)
    others = [f"{name} {server}" for name, server in _for_https(proxies).items() if server != GATEWAY_PROXY]
    if proxies.arc_gateway and others:
        yield Finding("proxy for the Arc gateway", ", ".join(others), GATEWAY_PROXY)


@NodeCheck(
    "proxy-bypass",
    "Test-ProxyByPassListRecommendations",
    fix="Take it out, and list the hosts by name. In NO_PROXY, write a domain as .example.com and a subnet as CIDR.",
)
def bypass_lists(node: Node) -> Iterator[Finding]:
    """A proxy bypass list of the node holds `<local>` or an empty entry, or NO_PROXY holds a `*`."""
    for name, entries in node.fact(PROXIES).bad_bypass.items():
        held = " and ".join(entry or "an empty entry" for entry in entries)
        yield Finding(f"bypass list of {name}", f"holds {held}", "no such entry")


def port_to_mend(node: Node, server: str) -> str | None:
    """No change takes away a DNS server that the file names, but one can mend the way to it."""
    ports, management = node.fact(PORTS), management_adapter(node)
    is_connected = management is not None and bool({*management.gateways} - {*node.fact(PROBES).silent_gateways})
    if server in node.spec.management.dns_servers and is_connected:
        return None
    return next((each.mac for each in ports.adapters if server in each.dns_servers), None)


@NodeCheck(
    "dns-answer",
    "DNS-External, DNS-ActiveDirectory, Test-Dns",
    fix="Every DNS server of every port must answer. Mend the server or the way to it, or take it off the port.",
    cure=on_port("Network", "Dns", "UnusedAdapters"),
)
def name_resolution(node: Node) -> Iterator[Finding]:
    """A DNS server of a port with a link cannot resolve the domain or, where there is no proxy, Azure's name."""
    for server, names in node.fact(PROBES).unresolved.items():
        asked = (name for name in names if name not in dns_records(node))
        if unknown := [name for name in asked if name != AZURE_NAME or site_proxy(node) == "none"]:
            current = f"no address for {' or '.join(unknown)}"
            yield Finding(f"answer of DNS server {server}", current, "an address", port_to_mend(node, server))


@NodeCheck(
    "dns-record",
    "the Environment Checker",
    fix="Add an A record for each node and for the cluster, on every DNS server.",
    cure=on_port("Network", "Dns"),
)
def local_identity_records(node: Node) -> Iterator[Finding]:
    """With local identity and no forwarder, a management DNS server has no address for the node or the cluster."""
    management, unresolved = management_adapter(node), node.fact(PROBES).unresolved
    for server in management.dns_servers if management else ():
        if missing := [name for name in unresolved.get(server, ()) if name in dns_records(node)]:
            current = f"no address for {' or '.join(missing)}"
            yield Finding(f"records on DNS server {server}", current, "an A record", port_to_mend(node, server))


@NodeCheck(
    "gateway-silent",
    "InfraIP-IPReadiness",
    fix="Validation pings the gateway from the pool's addresses. Let it answer.",
    cure=on_port("Network"),
)
def gateway(node: Node) -> Iterator[Finding]:
    """The default gateway does not answer a ping. With an Arc gateway, this is not checked."""
    adapter = management_adapter(node)
    if adapter is None or node.fact(PROXIES).arc_gateway:
        return
    for address in adapter.gateways:
        if address in node.fact(PROBES).silent_gateways:
            stays = address == node.spec.management.gateway and adapter.vlan_id == (wanted_vlan(node, adapter) or 0)
            mac = None if stays else adapter.mac
            yield Finding(f"ping of gateway {address}", "no answer", "an answer", mac)


@NodeCheck(
    "pool-in-use",
    "InfraIpPoolReadiness",
    fix="Free the address, and keep the pool out of any DHCP scope; or move the pool.",
    cure=on_port("Network", "UnusedAdapters"),
)
def pool_addresses(node: Node) -> Iterator[Finding]:
    """Something already answers at an address of the infrastructure pool."""
    ports = node.fact(PORTS)
    for address in node.fact(PROBES).in_use:
        if address != node.spec.management.address:
            yield Finding(f"pool address {address}", "in use", "free", ports.holder_of(address))


@NodeCheck(
    "time-server-silent",
    "Test-NtpServer",
    fix="Check that the node's time server answers on UDP 123.",
    cure=NEW_TIME_SERVERS,
)
def time_server(node: Node) -> Iterator[Finding]:
    """The time server that the node follows does not answer."""
    if node.fact(PROBES).time_server_silent:
        yield Finding("answer of the time server", f"none from {_followed(node)}", "the time")


def _followed(node: Node) -> str:
    return (node.fact(TIME_SOURCE).source or "").partition(",")[0]


@NodeCheck(
    "listed-time-server-silent",
    OURS,
    fix="Check that it answers on UDP 123, or correct networking.ntp_servers. Validation fails if none answers.",
    severity=Severity.WARNING,
)
def listed_time_servers(node: Node) -> Iterator[Finding]:
    """A time server that the file names does not answer the node."""
    for server in node.fact(PROBES).silent_time_servers:
        if server.casefold() != _followed(node).casefold():
            yield Finding(f"answer of time server {server}", "none", "the time")


@NodeCheck(
    "clock-skew",
    OURS,
    fix="Run w32tm /resync, or set the clock by hand if it is too far off for that.",
    cure=NEW_TIME_SERVERS,
)
def clock(node: Node) -> Iterator[Finding]:
    """The node's clock is more than five minutes away from its time server's."""
    if abs(offset := node.fact(PROBES).clock_offset) > _KERBEROS_TOLERANCE_SECONDS:
        current = f"{abs(offset) // 60} minutes {'behind' if offset > 0 else 'ahead'}"
        yield Finding("clock", current, "within 5 minutes of the time server")
