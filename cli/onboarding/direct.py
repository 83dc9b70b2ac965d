"""Calls over Arc that belong to no run. The command waits for each itself, and keeps no record."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from threading import Event
from uuid import uuid4

from cli.terminal.console import say
from shared.clients import Clients
from shared.clients.transport import Command
from shared.facts.node import Node, Target
from shared.loop.answers import Done, Pending, Refused, Unknown
from shared.loop.pace import Pace
from shared.report.text import count
from shared.scripts.assembly import page_script
from shared.scripts.framing import DamagedOutput, Page, find_page, join_pages, without_pages
from shared.scripts.nonce import new_nonce
from shared.scripts.protocol import PageQuery, Request, Secrets, as_parameter

# With this many calls at once, the polls stay well within ARM's allowance.
_NODES_AT_ONCE = 50


class NoReply(Exception):
    """The call gave no reply that can be used. The message says why."""


@dataclass(frozen=True)
class DirectReply:
    node: Node
    printed: Done
    """What the call itself printed, which is the start of the reply."""
    pages: Sequence[Page]
    """One for each call."""
    took: timedelta


class DirectCalls:
    def __init__(self, clients: Clients) -> None:
        self._arc, self._settings, self._leaving = clients.arc, clients.settings, Event()
        self.page_size = clients.arc.page_size

    def on_each[T](self, targets: Sequence[Target], work: Callable[[Target], T]) -> list[T]:
        """Calls the nodes side by side. After Ctrl-C, each call's Run Command is deleted before the command ends."""
        pool = ThreadPoolExecutor(_NODES_AT_ONCE)
        try:
            return list(pool.map(work, targets))
        finally:
            self._leaving.set()
            pool.shutdown(cancel_futures=True)

    def ask(self, target: Target, script: str, request: Request, secrets: str = "") -> DirectReply:
        started = time.monotonic()
        printed, first = self._call(target, script, request, secrets)
        pages, took = [first], timedelta(seconds=time.monotonic() - started)
        for number in range(2 + first.extra, first.count + 1):
            query = PageQuery(reply=request.nonce, number=number)
            more = Request(nonce=fresh_nonce(), page_size=self.page_size, page=query)
            pages.append(self._call(target, page_script(), more)[1])
        try:
            return DirectReply(Node(**vars(target), facts=join_pages(pages).facts), printed, pages, took)
        except DamagedOutput as damage:
            raise NoReply(f"No reply: {damage}") from None

    def _call(self, target: Target, script: str, request: Request, secrets: str = "") -> tuple[Done, Page]:
        command = Command(request.nonce, script, as_parameter(request), secrets or as_parameter(Secrets()))
        interval, deadline = self._settings.poll_seconds, time.monotonic() + self._settings.call_deadline_seconds
        result: Pending | Done | Unknown | Refused
        try:
            result, delays = self._arc.start(target, command), Pace.STARTS.delays(interval)
            while isinstance(result, Unknown):
                self._wait(result, delays, deadline)
                result = self._arc.start(target, command)
            if isinstance(result, Refused):
                raise NoReply(result.reason)
            delays = Pace.POLLS.delays(interval)
            while not isinstance(result, Done):
                self._wait(result, delays, deadline)
                result = self._arc.poll(target, command.nonce)
        finally:
            self._arc.discard(target, command.nonce)
        try:
            return result, find_page(result.output, command.nonce, result.error)
        except DamagedOutput as damage:
            raise NoReply(f"No reply: {damage} ({' '.join(without_pages(result.error).split())})") from None

    def _wait(self, last: Pending | Unknown | Refused, delays: Iterator[float], deadline: float) -> None:
        if isinstance(last, Refused) and last.lasting:
            raise NoReply(last.reason)
        left = deadline - time.monotonic()
        delay = max(next(delays), last.retry_after if isinstance(last, Unknown) else 0)
        if left <= 0 or self._leaving.wait(min(delay, left)):
            said = "the script had not ended" if isinstance(last, Pending) else last.reason
            raise NoReply(f"No result came in time ({said})")


def announce_calls(nodes: int) -> None:
    say(f"Calling {count(nodes, 'node')}. A call over Arc takes about five minutes.")


def fresh_nonce() -> str:
    return new_nonce(datetime.now(UTC), uuid4().hex)
