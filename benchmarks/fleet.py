"""Forty two-node sites, from one sheet to the fleet page.

One store of really simulated nodes is read at several points of its life. The forty then answer from those recordings.
"""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from typer.testing import CliRunner

from api.timers.drift import tend_schedules
from benchmarks.recorded import RecordedMachine
from cli.embedded.host import EmbeddedHost
from cli.files.sites import SiteFile, load_sites
from cli.main import app
from sandbox.environment import Sandbox
from sandbox.lab import parse_lab
from shared.clients.records.schedules import Schedules
from shared.fleet.model import Fleet
from shared.options.requested import ON_BY_DEFAULT
from shared.run.record import Stage
from shared.schedule.schedules import SiteSchedules
from shared.spec.model import NodeSpec
from tests.support.rig import OPERATOR, Rig, rig

_EXAMPLE = Path(__file__).parents[1] / "examples/fleet"
_STORES, _TEMPLATE = range(1, 41), 199
_PLAIN_COMMAND = dict.fromkeys(ON_BY_DEFAULT, True)
_WITH_DRIVERS = {
    "ports": {port: {"driver": {"provider": "Fabrikam", "version": "24.4.1.0"}} for port in ("uplink", "smb")}
}

# How the stores stand. The others are ready to be deployed.
_IN_SERVICE, _FRESH = range(1, 25), (38, 39)
_DRIFTS, _OVERDUE, _OFFLINE, _UNPLUGGED = 7, 12, 19, 31
_LAB = {
    "timing": {"arm_speedup": 1000},
    "nodes": {f"s{_OFFLINE:03}-n2": {"arc": {"status": "Disconnected"}}},
    "settings": {
        "calls_per_second": 5000,
        "call_deadline_seconds": 3600,
        "script_timeout_seconds": 600,
        "lock_lease_seconds": 3600,
        "approval_timeout_seconds": 72 * 3600,
        "approvers": ["change-board@example.com"],
    },
}

type _Replies = dict[str, tuple[str, ...]]
"""Each node's reply, by the state that the store was in."""


@dataclass(frozen=True)
class Rollout:
    seconds: dict[str, float]
    fleet: Fleet
    page: str


def measure() -> dict[str, str]:
    done = roll_out()
    counts = ", ".join(f"{number} {words}" for _, words, number in done.fleet.tally())
    return {part: f"{seconds:.1f} s" for part, seconds in done.seconds.items()} | {
        "the stored page": f"{len(done.page.encode()) / 1000:.0f} KB; {counts}"
    }


def roll_out() -> Rollout:
    replies, seconds = _record(), dict[str, float]()

    @contextlib.contextmanager
    def timing(part: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        seconds[part] = time.monotonic() - started

    with TemporaryDirectory() as folder:
        with timing("init and validate"):
            files = dict(zip(_STORES, _site_files(Path(folder), _STORES), strict=True))
        specs = [file.spec for file in files.values()]
        with (
            Sandbox(specs, parse_lab(_LAB), machine_factory=partial(_machine, replies)) as sandbox,
            EmbeddedHost(sandbox.settings, sandbox.credential, OPERATOR) as host,
        ):
            labs = {store: Rig(file.text, sandbox, host) for store, file in files.items()}
            with timing("forty runs at once"):
                modes = {store: "apply" if store in _FRESH else "verify" for store in labs}
                runs = [lab.start(modes[store], **_PLAIN_COMMAND) for store, lab in labs.items()]
                _wait_for(host, *runs)
            _require_every_row(host)
            with timing("schedule add, on 24 files"):
                paths = (files[store].path for store in _IN_SERVICE)
                _command("schedule", "add", *paths, "--name", "nightly", "--cron", "0 3 * * *", host=host)
            _let_things_go_wrong(labs[_DRIFTS], replies["drifted"][0])
            with timing("sites"):
                _command("sites", host=host)
            fleet = Fleet.model_validate_json(_stored(host, "json"))
            _require_as_arranged(fleet)
            return Rollout(seconds, fleet, _stored(host, "html"))


def _marks(store: int) -> tuple[str, ...]:
    """What tells a store from the others: its name, and how its nodes' names, serials, MACs and addresses begin."""
    return f"store-{store:03}", f"s{store:03}-n", f"00SN{store:03}", f"02:00:00:{store:02X}:", f"198.18.{store}."


def _site_files(folder: Path, stores: range) -> list[SiteFile]:
    lines = (_EXAMPLE / "nodes.csv").read_text().splitlines()[:1]
    for site, node, serial, mac, net in map(_marks, stores):
        of_site = f"{site},rg-{site},{net}0/24,{net}1,{net}30,{net}37"
        lines += (f"{of_site},{node}{n},{serial}{n},{net}1{n},{mac}0{n}:01,{mac}0{n}:02," for n in (1, 2))
    (folder / "nodes.csv").write_text("\n".join(lines))
    _command("init", folder, "--base", _EXAMPLE / "base.yml", "--sheet", folder / "nodes.csv")
    _command("validate", *(paths := sorted(folder.glob("*.yml"))))
    return load_sites(paths)


def _command(*words: object, host: EmbeddedHost | None = None) -> None:
    place = {"RACKREADY_URL": host.url, "RACKREADY_TOKEN": host.token} if host else {}
    result = CliRunner().invoke(app, list(map(str, words)), env=place, catch_exceptions=False)
    if result.exit_code:
        raise RuntimeError(result.output)


def _record() -> _Replies:
    with TemporaryDirectory() as folder:
        (file,) = _site_files(Path(folder), range(_TEMPLATE, _TEMPLATE + 1))
    names = [node.name for node in file.spec.nodes]
    with rig(file.text) as lab:
        lab.options, records = _PLAIN_COMMAND, lab.host.clients.records

        def read(*changes: dict[str, Any]) -> tuple[str, ...]:
            for name, change in zip(names, changes, strict=False):
                lab.machine(name).merge(change)
            run_id = lab.run("verify").run_id
            readings = (records.stage(run_id, name, Stage.PLAN).state.assessment.reading_id for name in names)
            return tuple(records.reading(run_id, nonce).reply.model_dump_json() for nonce in readings)

        replies = {"fresh": read(_WITH_DRIVERS, _WITH_DRIVERS)}
        lab.apply()
        return replies | {
            "unplugged": read({"ports": {"smb": {"link": False}}}),
            "ready": read({"ports": {"smb": {"link": True}}}),
            "in service": read({"deployed": True}, {"deployed": True}),
            "drifted": read({"users": {"store-admin": {"enabled": False}}}),
        }


def _machine(replies: _Replies, _folder: Path, spec: NodeSpec, *_: object, **__: object) -> RecordedMachine:
    store, place = int(spec.name[1:4]), int(spec.name[-1]) - 1
    states = dict.fromkeys(_IN_SERVICE, "in service") | dict.fromkeys(_FRESH, "fresh") | {_UNPLUGGED: "unplugged"}
    marks = dict(zip(_marks(_TEMPLATE), _marks(store), strict=True))
    marks |= {recorded.upper(): own.upper() for recorded, own in marks.items()}
    reply = replies[states.get(store, "ready")][place]
    machine = RecordedMachine(spec, marks, reply, reply)
    machine.document["deployed"] = store in _IN_SERVICE
    return machine


def _wait_for(host: EmbeddedHost, *run_ids: str) -> None:
    for run_id in run_ids:
        while (run := host.clients.records.require_run(run_id)).stage is not Stage.DONE:
            if run.stage is Stage.GATE and run_id in _stored(host, "json"):
                break
            time.sleep(0.25)


def _let_things_go_wrong(lab: Rig, drifted: str) -> None:
    """One store drifts, and its schedule finds that. Another's schedule misses its turn."""
    schedules, now = Schedules(lab.host.clients.store), datetime.now(UTC)

    def fall_due(stored: SiteSchedules) -> SiteSchedules:
        due = stored.schedules["nightly"].model_copy(update={"next_due": now - timedelta(hours=5)})
        return stored.model_copy(update={"schedules": {"nightly": due}})

    lab.machine(f"s{_DRIFTS:03}-n1").reply = drifted
    site = schedules.update(_marks(_DRIFTS)[0], fall_due).site
    while (state := schedules.of(site)).turn or state.due(now):
        tend_schedules(lab.host.clients, lab.durable_client(), datetime.now(UTC))
        time.sleep(0.25)
    schedules.update(_marks(_OVERDUE)[0], fall_due)


def _stored(host: EmbeddedHost, extension: str) -> str:
    stored = host.clients.store.get(f"reports/index.{extension}")
    return stored.data.decode() if stored else ""


def _require_every_row(host: EmbeddedHost) -> None:
    """So far only the runs themselves have written the page."""
    sites = Fleet.model_validate_json(_stored(host, "json")).sites
    if sum(site.run_id is not None for site in sites) != len(_STORES) - len(_FRESH) or len(sites) != len(_STORES):
        raise RuntimeError(f"runs that ended together lost a row: {sites}")


def _require_as_arranged(fleet: Fleet) -> None:
    wanted = dict.fromkeys(_STORES, ("ready",)) | dict.fromkeys(_FRESH, ("no verdict yet", "waiting"))
    wanted |= dict.fromkeys((_OFFLINE, _UNPLUGGED), ("not ready",))
    wanted |= {_DRIFTS: ("not ready", "drift"), _OVERDUE: ("ready", "overdue")}
    for site in fleet.sites:
        if (site.verdict, *(alert.kind for alert in site.alerts)) != wanted[int(site.site[-3:])]:
            raise RuntimeError(f"the page does not show what was arranged: {site}")
