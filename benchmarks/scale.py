"""Plan and apply on 1,000 nodes, as one site and as 250, beside 100. Each size gets a process of its own."""

import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

from benchmarks.memory import peak_megabytes, present_megabytes
from benchmarks.recorded import Recording, record, site_text
from cli.embedded.host import EmbeddedHost
from sandbox.environment import Sandbox
from sandbox.lab import parse_lab
from shared.run.record import Stage
from shared.spec.reader import read_site
from tests.support.rig import OPERATOR, Rig

# Nothing waits on a clock, so that the time is the app's own.
_LAB = {
    "timing": {"arm_speedup": 1000},
    "settings": {"calls_per_second": 5000, "call_deadline_seconds": 3600, "script_timeout_seconds": 600},
}


@dataclass(frozen=True)
class _Cost:
    """All but the payload are per node."""

    seconds: float
    megabytes: float
    events: float
    largest_payload: int
    largest_status: int


def measure() -> dict[str, str]:
    recording, figures = record(), {}
    for shape, sizes in (("one site", ((1, 100), (1, 1000))), ("sites of four", ((25, 4), (250, 4)))):
        small, large = (_in_own_process(recording, *size) for size in sizes)
        figures[f"100 nodes as {shape}"] = _describe(small, small)
        figures[f"1,000 nodes as {shape}"] = _describe(large, small)
    return figures


def _describe(cost: _Cost, base: _Cost) -> str:
    return (
        f"a node takes {cost.seconds * 1000:.0f} ms ({cost.seconds / base.seconds:.2f}x), "
        f"{cost.megabytes:.2f} MB ({cost.megabytes / base.megabytes:.2f}x) and "
        f"{cost.events:.0f} events ({cost.events / base.events:.2f}x); "
        f"largest payload {cost.largest_payload:,} bytes, largest custom status {cost.largest_status:,} bytes"
    )


def _in_own_process(recording: Recording, sites: int, size: int) -> _Cost:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(cost_of, recording, 1, 1).result()  # The SDKs load on first use, which is no node's cost.
        return pool.submit(cost_of, recording, sites, size).result()


def cost_of(recording: Recording, sites: int, size: int) -> _Cost:
    texts = [site_text(f"site{site}", range(site * size, (site + 1) * size)) for site in range(sites)]
    with (
        Sandbox([read_site(text) for text in texts], parse_lab(_LAB), machine_factory=recording.machine) as sandbox,
        EmbeddedHost(sandbox.settings, sandbox.credential, OPERATOR) as host,
    ):
        labs = [Rig(text, sandbox, host) for text in texts]
        megabytes, started = present_megabytes(), time.monotonic()
        runs = [(lab, lab.start()) for lab in labs]
        for lab, run_id in runs:
            while host.clients.records.require_run(run_id).stage is Stage.PLAN:
                time.sleep(0.25)
            lab.answer(host.clients.records.require_run(run_id))
        for lab, run_id in runs:
            lab.durable_client().wait_for_orchestration_completion(run_id, timeout=3600)
            if host.clients.records.require_run(run_id).exit_code != 0:
                raise RuntimeError(f"not ready: {lab.report(run_id).nodes[0]}")
        seconds, megabytes = time.monotonic() - started, peak_megabytes() - megabytes

        events = [event for history in labs[0].histories().values() for event in history]
        statuses = (instance.custom_status or "" for instance in host.engine.backend._instances.values())
        nodes = sites * size
        largest = max(event.ByteSize() for event in events)  # With its envelope.
        return _Cost(seconds / nodes, megabytes / nodes, len(events) / nodes, largest, max(map(len, statuses)))
