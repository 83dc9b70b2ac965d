"""Opens what `record.py` has recorded, and puts it into a rig as a deployment would find it."""

import base64
import gzip
import json
from contextlib import contextmanager

import pytest
from azure.durable_functions.worker import DurableFunctionsWorker
from durabletask.internal import orchestrator_service_pb2 as engine
from durabletask.testing.in_memory_backend import OrchestrationInstance
from google.protobuf.json_format import ParseDict

from cli.embedded.functions import triggered_by
from shared.clients import Clients
from tests.support.rig import folder_rig
from tests.upgrades.record import FOLDER


def recordings(pattern):
    return pytest.mark.parametrize("path", sorted(FOLDER.glob(pattern)), ids=lambda path: path.name)


def load(path):
    recording = json.loads(gzip.decompress(path.read_bytes()))
    for events in recording["histories"].values():
        events[:] = [ParseDict(event, engine.HistoryEvent()) for event in events]
    return recording


def start_of(events):
    return next(event.executionStarted for event in events if event.HasField("executionStarted"))


def replay(instance_id, events):
    """The actions that the Functions worker answers with, given the last event as news."""
    [function] = [function for function in triggered_by("orchestration") if function.name == start_of(events).name]
    request = engine.OrchestratorRequest(instanceId=instance_id, pastEvents=events[:-1], newEvents=events[-1:])
    answer = DurableFunctionsWorker().execute_orchestration_request(
        function.handler.orchestrator_function, base64.b64encode(request.SerializeToString())
    )
    return engine.OrchestratorResponse.FromString(base64.b64decode(answer)).actions


@contextmanager
def restored(recording, state, with_engine=True, rig=folder_rig):
    """Without the engine's histories, it is a run whose command has died."""
    for name, data in recording.get("machines", {}).items():
        (state / name).parent.mkdir(parents=True, exist_ok=True)
        (state / name).write_bytes(base64.b64decode(data))
    with rig(recording["master_file"], state) as lab:
        for key, text in recording["records"].items():
            lab.host.clients.store.put(key, text.encode())
        blobs = Clients(lab.sandbox.settings, lab.sandbox.credential).store
        for key, data in recording.get("packages", {}).items():
            blobs.put(key, base64.b64decode(data))
        for instance_id, events in recording["histories"].items() if with_engine else ():
            if not events[-1].HasField("executionCompleted"):
                start = start_of(events)
                lab.host.engine.backend._instances[instance_id] = OrchestrationInstance(
                    instance_id,
                    start.name,
                    engine.ORCHESTRATION_STATUS_RUNNING,
                    version=start.version.value,
                    history=events,
                )
        yield lab
