"""Copying a large package over WinRM: its throughput, and the memory that the app needs for it."""

import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib.resources import files
from multiprocessing import get_context
from pathlib import Path

from benchmarks.memory import peak_megabytes, present_megabytes
from cli.files.packages import open_package
from sandbox.azure.identity import StaticCredential
from sandbox.environment import Sandbox
from sandbox.packages import build_package
from shared.clients import Clients
from shared.clients.winrm.copy import copy_files
from shared.clients.winrm.link import Link
from shared.facts.node import Target
from shared.sbe.package import Package
from shared.settings import Settings
from shared.spec.model import NodeSpec
from shared.spec.reader import read_site

MEGABYTES = 1024


def measure() -> dict[str, str]:
    site = read_site((files("sandbox") / "demo/infrastructure.yml").read_bytes())
    spec = site.nodes[0]
    with Sandbox([site.model_copy(update={"nodes": (spec,)})]) as sandbox:
        _open_to_winrm(sandbox, spec)
        with (
            tempfile.TemporaryDirectory() as scratch,
            open_package(build_package(Path(scratch), firmware_megabytes=MEGABYTES)) as local,
        ):
            package = Clients(sandbox.settings, sandbox.credential).packages.upload(local.package, local.sources)
        # A process of its own, so that its peak memory and its CPU time are the app's alone.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(_copy, sandbox.settings, spec, package).result()


def _open_to_winrm(sandbox: Sandbox, spec: NodeSpec) -> None:
    assert spec.local_admin
    secret, port = spec.local_admin.password, spec.management
    password = sandbox.secrets[f"{secret.vault}/{secret.name}".lower()]
    ready = {
        "winrm": {"running": True, "listener": True, "token_filter_policy": True},
        "users": {spec.local_admin.username: {"admin": True, "password": password}},
        "ports": {port.name: {"address": f"{port.address}/{port.prefix_length}"}},
    }
    sandbox.winrm.nodes[spec.name].machine.merge(ready)


def _copy(settings: Settings, spec: NodeSpec, package: Package) -> dict[str, str]:
    clients = Clients(settings, StaticCredential())
    link, open_file = Link(clients, Target(spec=spec)), partial(clients.packages.open_file, package)
    before, started, cpu = present_megabytes(), time.perf_counter(), time.process_time()
    megabytes = max(copy_files(link, package.files, open_file)) / 2**20
    seconds = time.perf_counter() - started
    return {
        "Package": f"{megabytes:.0f} MB, from Azurite to a simulated node on loopback, encrypted and hashed there",
        "Copy": f"{seconds:.0f} s, {megabytes / seconds:.1f} MB/s",
        "The app's CPU time": f"{time.process_time() - cpu:.0f} s",
        "Extra memory": f"{peak_megabytes() - before:.0f} MB (target: under 200 MB)",
    }
