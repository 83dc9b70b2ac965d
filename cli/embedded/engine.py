"""Microsoft's durabletask engine, in memory, running the app's orchestrators and activities."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, cast

import grpc
from azure.durable_functions.internal.serialization import DEFAULT_FUNCTIONS_DATA_CONVERTER
from durabletask.internal.orchestrator_service_pb2_grpc import add_TaskHubSidecarServiceServicer_to_server
from durabletask.task import Activity
from durabletask.testing.in_memory_backend import InMemoryOrchestrationBackend, OrchestrationInstance
from durabletask.worker import ConcurrencyOptions, TaskHubGrpcWorker

from cli.embedded.functions import Function, Invoker, triggered_by
from shared.clients import Clients

_WORKER_THREADS = 24
_A_YEAR = min(365 * 24 * 3600, threading.TIMEOUT_MAX)


class _Backend(InMemoryOrchestrationBackend):
    def _wait_for_state(
        self, instance_id: str, predicate: Callable[[OrchestrationInstance], bool], timeout: float | None
    ) -> OrchestrationInstance | None:
        # The original takes "no timeout" for 30 seconds, so a parent never hears from a child that runs for longer.
        return super()._wait_for_state(instance_id, predicate, min(timeout or _A_YEAR, _A_YEAR))


class _DirectChannel:
    """Lets the worker call the backend itself. Going through gRPC took a fifth of a run's processor time."""

    def __init__(self, backend: _Backend) -> None:
        self._backend = backend

    def unary_unary(self, path: str, **_: object) -> Callable[..., Any]:
        return lambda request, **_: getattr(self._backend, path.rpartition("/")[2])(request, None)

    def unary_stream(self, path: str, **_: object) -> Callable[..., Any]:
        return lambda request: _Stream(getattr(self._backend, path.rpartition("/")[2]), request)


class _Stream:
    """The worker reads it and cancels it, and the backend takes it for the call's context."""

    def __init__(self, method: Callable[..., Iterator[Any]], request: object) -> None:
        self._items, self._is_cancelled = method(request, self), False

    def __iter__(self) -> Iterator[Any]:
        return self._items

    def cancel(self) -> None:
        self._is_cancelled = True

    def is_active(self) -> bool:
        return not self._is_cancelled


class Engine:
    def __init__(self, clients: Clients, stack: ExitStack) -> None:
        self.backend = _Backend(max_history_size=1_000_000)
        # The backend's own server would listen on every interface.
        server = grpc.server(ThreadPoolExecutor(10), options=[("grpc.so_reuseport", 0)])
        add_TaskHubSidecarServiceServicer_to_server(self.backend, server)  # type: ignore[no-untyped-call]
        self.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        stack.callback(lambda: server.stop(grace=0.5).wait())

        binding = json.dumps({"taskHubName": "rackready", "rpcBaseUrl": f"http://{self.address}"})
        self.invoke = Invoker(clients, binding)
        worker = self._worker()
        worker.start()  # type: ignore[no-untyped-call]
        stack.callback(worker.stop)
        stack.callback(self.backend.stop)

    def _worker(self) -> TaskHubGrpcWorker:
        worker = TaskHubGrpcWorker(
            channel=cast(grpc.Channel, _DirectChannel(self.backend)),
            data_converter=DEFAULT_FUNCTIONS_DATA_CONVERTER,
            concurrency_options=ConcurrencyOptions(maximum_thread_pool_workers=_WORKER_THREADS),
            logger=logging.getLogger("rackready.engine"),
            emit_trace_spans=False,
        )
        for function in triggered_by("orchestration"):
            worker.add_orchestrator(function.handler.orchestrator_function)  # type: ignore[attr-defined]
        for function in triggered_by("activity"):
            worker.add_activity(self._activity(function))
        return worker

    def _activity(self, function: Function) -> Activity[Any, Any]:
        def run(_context: object, payload: Any) -> Any:
            return self.invoke(function, payload)

        run.__name__ = function.trigger.get("activity") or function.name
        return run
