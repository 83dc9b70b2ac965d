"""One line of a plan: how one thing on one node compares with the master file."""

from enum import StrEnum

from pydantic import Field, JsonValue

from shared.model import Model


class Action(StrEnum):
    OK = "Ok"
    CHANGE = "Change"
    BLOCKED = "Blocked"
    INFO = "Info"
    SKIPPED = "Skipped"


class Severity(StrEnum):
    """Microsoft's rating of a finding. Only a critical one stops its validation."""

    CRITICAL = "critical"
    WARNING = "warning"
    INFORMATIONAL = "informational"


class Operation(Model):
    """A PowerShell function to run on the node. Its arguments travel as data, and are splatted."""

    function: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)


class Item(Model):
    step: str
    id: str
    """Unique within the step. An approval names the ID and `desired`, so neither may change from pass to pass."""
    action: Action
    current: str = ""
    desired: str = ""
    reason: str = ""
    """For a Blocked item, what to do about it."""
    restarts: bool = False
    """The change can ask for a system restart."""
    disruptive: bool = False
    """The change interrupts traffic."""
    destructive: bool = False
    """The change destroys data."""
    port: str | None = None
    """The MAC of the port that the item is about."""
    code: str | None = Field(
        default=None,
        exclude_if=lambda code: code is None,
        description="The kind of a Readiness finding, as validation.md lists it. Other items have none.",
    )
    severity: Severity | None = Field(
        default=None,
        exclude_if=lambda severity: severity is None,
        description="The severity of a Readiness finding. A finding that has none is critical.",
    )
    accepted_because: str | None = Field(
        default=None,
        exclude_if=lambda reason: reason is None,
        description="The master file's reason for accepting this finding.",
    )
    caused_by: tuple[str, ...] = Field(
        default=(),
        exclude_if=lambda causes: not causes,
        description="The IDs of the node's other items that explain this finding, if the run has them.",
    )
    operation: Operation | None = Field(default=None, exclude=True)
    """How to make a Change. Never stored: it is worked out afresh from the facts that it is sent against."""
    withheld_operation: Operation | None = Field(default=None, exclude=True)
    """The operation of a withheld item, kept to show what it will run later. It is never sent."""

    def withheld(self, action: Action, reason: str) -> "Item":
        """The same item, but not to be changed now."""
        operations = {"operation": None, "withheld_operation": self.operation or self.withheld_operation}
        return self.model_copy(update={"action": action, "reason": reason, **operations})

    @property
    def key(self) -> tuple[str, str]:
        """The step and the ID, by which an item is known from one read of its node to the next."""
        return self.step, self.id

    @property
    def is_planned(self) -> bool:
        """Whether the item will be changed, now or once an earlier step is done."""
        return self.action in (Action.CHANGE, Action.SKIPPED)

    @property
    def is_settled(self) -> bool:
        return self.action in (Action.OK, Action.INFO)

    @property
    def is_critical(self) -> bool:
        """Whether this is a finding that Microsoft's validation refuses. It holds back none of the node's changes."""
        return self.severity is Severity.CRITICAL

    @property
    def is_warning(self) -> bool:
        """Whether this is a finding that Microsoft's validation lets pass."""
        return self.severity not in (None, Severity.CRITICAL)
