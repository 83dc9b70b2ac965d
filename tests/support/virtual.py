"""The rig on a virtual clock: the real routes, orchestrators, activities and scripts, at the pace of a deployed app.

Nothing moves until a test waits. Then each script runs in no time, and the clock jumps to the next timer, taking the
machines' clocks along. So an hour's wait costs only its polls, and a busy computer causes no timeout.

What depends on the real engine (history, replay, threads, a second host) needs `folder_rig`, and what depends on
records in Blob storage needs `rig`.
"""

from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from azure.functions.timer import TimerRequest

from cli.embedded.functions import triggered_by
from cli.embedded.web import Web
from sandbox.lab import Lab, settings_from
from sandbox.pace import time_settings
from shared.clients import Clients
from shared.contract import Role
from shared.options.window import Window
from shared.run.record import Stage
from tests.support.rig import Rig, move_records, rig
from tests.support.virtual_engine import VirtualEngine

REAL_PACE = settings_from({}).model_dump(include=set(time_settings(Lab())))
# A machine that is down boots at the next jump, and never in between.
_TIMING = {"restart_seconds": 3600, "delete_seconds": 0, "arm_speedup": 1000}
_MOST_JUMPS = 1000


class VirtualHost:
    """Takes the place of `EmbeddedHost`. Records go to a folder."""

    def __init__(self, settings, credential, user):
        self.clients = Clients(settings.model_copy(update={"platform_authentication": True}), credential)
        self.engine, self._user = VirtualEngine(self.clients), user

    def __enter__(self):
        engine = self.engine

        class EnginesDatetime(datetime):
            @classmethod
            def now(cls, tz=None):
                return engine.now.astimezone(tz)

        with ExitStack() as stack:
            # These activities compare the time that an orchestrator noted with their own.
            stack.enter_context(patch("activities.runs.datetime", EnginesDatetime))
            if self.clients.settings.blob_endpoint:
                move_records(self.clients, Path(stack.enter_context(TemporaryDirectory())))
            web = Web(engine.invoke, 0, None, stack)
            self._stack = stack.pop_all()
        self.url, self.token_for = web.url, web.token_for
        self.token = self.token_for(self._user, set(Role) - {Role.RELAY})
        return self

    def __exit__(self, *_):
        self._stack.close()

    def fire_timers(self):
        for function in triggered_by("timer"):
            self.engine.invoke(function, TimerRequest())


class VirtualRig(Rig):
    @property
    def now(self):
        return self.host.engine.now

    def durable_client(self):
        return self.host.engine

    def until(self, run_id, condition):
        """The condition is asked whenever the app and the machines have come to rest."""
        for _ in range(_MOST_JUMPS):
            due = self.host.engine.work()
            self.sandbox.settle()
            status = self.host.clients.records.status(run_id)
            if condition(status) or status.stage is Stage.DONE:
                return status
            assert due, f"nothing will ever wake the run: {status}"
            self._jump_to(due)
        raise AssertionError(f"the run goes on and on: {status}")

    def _jump_to(self, moment):
        for machine in self.sandbox.machines.values():
            machine.pass_time((moment - self.now).total_seconds())
        self.host.engine.now = moment
        self.sandbox.settle()


@contextmanager
def virtual_rig(*site, settings=None, **lab):
    """Takes what `rig` takes."""
    settings = REAL_PACE | (settings or {})
    with rig(*site, host_type=VirtualHost, rig_type=VirtualRig, timing=_TIMING, settings=settings, **lab) as built:
        yield built


def replace_window(monkeypatch, opening):
    """Only the run's own look-ups see it. A plan looks the window up too, to say when it opens."""
    monkeypatch.setattr("activities.nodes.Window", type("FakeWindow", (Window,), {"opening": opening}))
