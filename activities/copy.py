"""One stretch of copying a package to a node over WinRM."""

import time
from functools import partial

from shared.activity import Copy, CopyProgress
from shared.clients import Clients
from shared.clients.winrm.copy import copy_files
from shared.clients.winrm.link import Link, NodeError
from shared.clients.winrm.shell import Denied, Forbidden, WinRmFailure
from shared.facts.node import Node
from shared.loop.phases import Cancelled, Copied, CopyFailed, NotSent
from shared.run.record import NodeProgress
from shared.steps.sbe import missing_files

STRETCH_SECONDS = 5 * 60


def copy_package(clients: Clients, copy: Copy) -> CopyProgress:
    deadline = time.monotonic() + STRETCH_SECONDS
    node = clients.records.reading(copy.run_id, copy.basis).of(clients.target(copy.run_id, copy.node))
    if node.package is None:
        raise LookupError("the package is missing from the record store")
    if interruption := _interruption(clients, copy, node):
        return interruption

    files, link, copied = missing_files(node), Link(clients, node), None
    total = sum(file.size for file in files)
    try:
        for pieces, copied in enumerate(copy_files(link, files, partial(clients.packages.open_file, node.package))):
            _show(clients, copy, node, f"the package's copy ({copied // 2**20} of {-(-total // 2**20)} MB)")
            if interruption := _interruption(clients, copy, node):
                return interruption
            if pieces and copied < total and time.monotonic() >= deadline:
                return CopyProgress(result=CopyFailed("The copy is not complete"), copied=copied, may_go_on=True)
    except WinRmFailure as failure:
        problem = f"The package could not be copied: {failure}"
        if isinstance(failure, Denied):  # Another try could lock the account.
            is_shut_out = node.options.transport.traits.logs_on_to_winrm
            result = NotSent(problem, shut_out=True) if is_shut_out else CopyFailed(problem, may_retry=False)
            return CopyProgress(result=result, copied=copied)
        is_lasting = isinstance(failure, Forbidden) or (isinstance(failure, NodeError) and copied is None)
        return CopyProgress(result=CopyFailed(problem), copied=copied, may_go_on=not is_lasting)
    return CopyProgress(result=Copied(), copied=total)


def _interruption(clients: Clients, copy: Copy, node: Node) -> CopyProgress | None:
    if clients.records.is_cancelled(copy.run_id):
        return CopyProgress(result=Cancelled())
    if not clients.locks.holds(copy.run_id, node.spec.arc):
        return CopyProgress(result=NotSent("The copy stopped, because another run has taken the node", shut_out=True))
    return None


def _show(clients: Clients, copy: Copy, node: Node, waiting_for: str) -> None:
    progress = NodeProgress(
        name=node.spec.name, stage=copy.stage, pass_number=copy.pass_number, waiting_for=waiting_for, since=copy.since
    )
    clients.records.set_progress(copy.run_id, progress)
