"""Whether Azure and a machine can talk. `core/reach.ps1` applies the same rules to what a script connects to."""

import re
from ipaddress import IPv4Address, IPv4Interface
from urllib.parse import urlsplit

from sandbox.windows.fresh import Document


def live_ports(document: Document) -> list[Document]:
    return [port for port in document["ports"].values() if port["enabled"] and port["link"] and port["address"]]


def reaches_azure(document: Document) -> bool:
    site = document["site"]
    ports = live_ports(document)
    proxy = urlsplit(site["proxy"] or "").hostname
    resolves = any(server not in site["silent"] for port in ports for server in port["dns"])
    proxy_is_an_address = bool(proxy and re.fullmatch(r"[\d.]+", proxy))
    return (
        any(_is_way_out(port, site) for port in ports)
        and (resolves or proxy_is_an_address)
        and proxy not in site["silent"]
    )


def _is_way_out(port: Document, site: Document) -> bool:
    gateway = port["gateway"]
    return bool(
        port["routes"]
        and gateway in site["routers"]
        and gateway not in site["silent"]
        and IPv4Address(gateway) in IPv4Interface(port["address"]).network
    )
