"""What one call found on a node. It is stored, and history holds only its nonce."""

from datetime import datetime

from shared.facts.node import Node, Target
from shared.facts.restarts import Restart
from shared.facts.secret_use import SecretUse, SignInNote
from shared.items import Item
from shared.model import Model
from shared.scripts.protocol import Reply


class Reading(Model):
    reply: Reply
    received_at: datetime
    password_problem: str | None = None
    unapproved_uses: tuple[SecretUse, ...] = ()
    """The uses of secrets that were unapproved at the time, so that the items stay the same after an approval."""
    sign_in: SignInNote = SignInNote()
    overruled_by: str | None = None
    """For a schedule's run: an apply of a different spec that a person has approved since the schedule."""
    items: tuple[Item, ...] = ()
    restart_required: tuple[Restart, ...] = ()

    def of(self, target: Target) -> Node:
        return Node(
            **vars(target),
            facts=self.reply.facts,
            password_problem=self.password_problem,
            unapproved_uses=self.unapproved_uses,
            sign_in=self.sign_in,
        )

    def uptime_at(self, moment: datetime) -> float:
        """The node's uptime at that moment. It is low by the reply's time in transit, so a limit is never late."""
        return self.reply.uptime + (moment - self.received_at).total_seconds()
