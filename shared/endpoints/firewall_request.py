"""What to ask of the team that runs a site's firewall or proxy, as text for a ticket or as a table."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit

from shared.endpoints.catalogue import GATEWAY, ListedEndpoint, Need, asks_for_gateway, catalogue, endpoints_in
from shared.spec.model import SiteSpec, TemplateSettings

_NEEDED = {
    Need.ALWAYS: "always",
    Need.DEPLOYMENT: "during deployment",
    Need.AFTERWARDS: "after deployment",
    Need.OPTIONAL: "optional",
}


class CannotRequest(ValueError):
    """The file does not say enough. Half a request would cost a second round with the firewall team."""


class FirewallRule(NamedTuple):
    destination: str
    port: str
    transport: str
    protocol: str
    exempt_from_inspection: str
    needed: str
    purpose: str


@dataclass(frozen=True)
class FirewallRequest:
    site: str
    region: str
    sources: dict[str, str]
    """By address, range or subnet, whose it is."""
    proxy: str | None
    rules: list[FirewallRule]
    notes: list[str]


def firewall_request(site: SiteSpec, oem: str | None) -> FirewallRequest:
    """Without an `oem`, every OEM's few endpoints are listed, each with its name."""
    spec, settings, lists = site.nodes[0], site.template_settings, catalogue()
    if settings.is_disconnected:
        raise CannotRequest("scenario.connectivity is disconnected, so the site needs none of Microsoft's endpoints.")
    if (region := settings.region) is None or region not in lists.regions:
        cause = f"There is no list of endpoints for {region}" if region else "The endpoints depend on the region"
        raise CannotRequest(f"{cause}. Set azure.location to one of {', '.join(lists.regions)}.")
    listed, has_gateway = endpoints_in([region, oem or ""], spec, settings), asks_for_gateway(settings)
    needed = [each for each in listed if not (each.gateway_carries if has_gateway else GATEWAY in each.host)]
    rules = [_rule(each, _NEEDED[each.need]) for each in needed]
    for maker in () if oem else lists.oems:
        own = (each for each in endpoints_in([maker], spec, settings) if str(each) not in map(str, needed))
        rules += [_rule(each, f"only for {maker} servers") for each in own]
    proxy = urlsplit(spec.proxy.url).netloc if spec.proxy else None
    notes = list(_notes(settings, region, oem, proxy))
    return FirewallRequest(site.name, region, _sources(site), proxy, rules, notes)


def _rule(endpoint: ListedEndpoint, needed: str) -> FirewallRule:
    return FirewallRule(
        destination=endpoint.host.replace(GATEWAY, "*"),
        port=str(endpoint.port),
        transport="UDP" if endpoint.scheme == "ntp" else "TCP",
        protocol=endpoint.scheme.upper(),
        exempt_from_inspection="yes" if endpoint.scheme == "https" else "no TLS",
        needed=needed,
        purpose=endpoint.purpose,
    )


def _sources(site: SiteSpec) -> dict[str, str]:
    """Where the file does not give an address, the whole management subnet must be let out."""
    deployment, sources = site.nodes[0].deployment, dict[str, list[str]]()
    pool = deployment.pool_start and deployment.pool_end and f"{deployment.pool_start}-{deployment.pool_end}"
    holders = (*((node.name, node.management.address) for node in site.nodes), ("the infrastructure pool", pool))
    for holder, address in holders:
        if not (source := address or deployment.subnet):
            raise CannotRequest(f"The file has no address for {holder}. Give it, or networking.management.subnet.")
        sources.setdefault(source, []).append(holder)
    return {source: ", ".join(names) for source, names in sources.items()}


def _notes(settings: TemplateSettings, region: str, oem: str | None, proxy: str | None) -> Iterator[str]:
    lists = catalogue()
    yield "Exempt every HTTPS destination from TLS inspection, which Azure Local does not support."
    yield "Arc's names must resolve to public addresses. An Arc private link scope is not supported."
    if proxy:
        yield f"HTTP and HTTPS go through the proxy {proxy}, which must allow them without a logon."
    if asks_for_gateway(settings):
        yield "The Arc gateway carries the other endpoints. For its own host, see `az arcgateway list`."
    dates = [f"{region} of {lists.regions[region]}", *([f"{oem} of {lists.oems[oem]}"] if oem else [])]
    yield f"From Microsoft's list for {' and for '.join(dates)}: {lists.source}"


def as_text(request: FirewallRequest) -> str:
    sources = _columns(list(request.sources.items()))
    headers = ("Destination", "Port", "Protocol", "Exempt from inspection", "Needed", "For")
    rules = _columns(
        [headers, *((rule.destination, f"{rule.transport} {rule.port}", *rule[3:]) for rule in request.rules)]
    )
    title = f"Outbound access for the Azure Local cluster {request.site} in {request.region}"
    return "\n".join([title, "", "Please allow from:", *sources, "", "To:", *rules, "", *request.notes])


def _columns(rows: list[tuple[str, ...]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def as_csv(request: FirewallRequest) -> str:
    """Each row stands alone, so that it can be sorted, filtered or imported."""
    table = csv.writer(text := io.StringIO())
    table.writerow(("sources", *FirewallRule._fields, "proxy"))
    for rule in request.rules:
        proxy = request.proxy if request.proxy and rule.transport == "TCP" else ""
        table.writerow(map(_as_cell, (" ".join(request.sources), *rule, proxy)))
    return text.getvalue()


def _as_cell(text: str) -> str:
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
