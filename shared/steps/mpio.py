"""Multipath I/O: the feature, then the array's claim, policy and timers, or for iSCSI its service and claim."""

from collections.abc import Iterator
from functools import partial

from pydantic import Field

from shared.facts.node import Fact, Node, Target
from shared.facts.system import RESTARTS
from shared.items import Action, Item, Operation
from shared.model import Model
from shared.spec.arrays import array_name, find_array, known_arrays
from shared.spec.model import SanSpec, SanType
from shared.steps.step import Step, setting

NAME = "Mpio"
_POLICY = "RR"
_setting = partial(setting, NAME)


class Mpio(Model):
    feature: str
    """The feature's state as DISM reports it: Enabled, EnablePending, Disabled and so on."""
    iscsi_service: str
    """The status and start type of the iSCSI service."""
    # The rest cannot be read until the feature is Enabled.
    hardware_ids: tuple[str, ...] = ()
    policy: str = ""
    timers: dict[str, str] = Field(default_factory=dict)
    claims_iscsi: bool = False


MPIO = Fact("Mpio", Mpio)


def has_san(target: Target) -> bool:
    return target.spec.san is not None


def is_in_effect(node: Node) -> bool:
    """The step is Ok and its restart is done, so each LUN shows once, with all its paths."""
    return all(item.is_settled for item in compare(node)) and NAME not in node.fact(RESTARTS).system


def compare(node: Node) -> Iterator[Item]:
    mpio, san = node.fact(MPIO), node.spec.san or SanSpec()
    current = "waiting for a restart" if _feature_is_pending(node) else mpio.feature
    yield _setting("feature", current, "Enabled", Operation(function="Enable-MpioFeature"), restarts=True)

    if san.type is SanType.ISCSI:
        service = Operation(function="Enable-NodeService", arguments={"Name": "MSiSCSI"})
        yield _setting("iSCSI service", mpio.iscsi_service, "Running, Automatic", service)
        claim = "automatic" if mpio.claims_iscsi else "off"
        settings = [_setting("iSCSI claim", claim, "automatic", Operation(function="Enable-IscsiClaim"))]
    else:
        settings = list(_array_settings(mpio, san))

    for item in settings:
        if mpio.feature == "Enabled" or item.action is Action.BLOCKED:
            yield item
        else:
            yield item.withheld(Action.SKIPPED, "Waits for the feature's restart.").model_copy(update={"current": ""})


def _array_settings(mpio: Mpio, san: SanSpec) -> Iterator[Item]:
    policy = Operation(function="Set-MpioPolicy", arguments={"Policy": _POLICY})
    yield _setting("policy", mpio.policy, _POLICY, policy)

    array = find_array(san)
    if array is None:
        yield Item(
            step=NAME,
            id="hardware ID",
            action=Action.BLOCKED,
            current=array_name(san) or "the file names no array",
            desired="a known array",
            reason="Set storage.san.array.msdsm.vendor_id and product_id to the IDs in the array's host guide, or "
            f"storage.san.array.vendor and model to one of: {', '.join(known.name for known in known_arrays())}.",
        )
        return

    claim = Operation(function="Add-MpioHardware", arguments={"Vendor": array.vendor_id, "Product": array.product_id})
    current = array.hardware_id if array.hardware_id in mpio.hardware_ids else "not listed"
    yield _setting("hardware ID", current, array.hardware_id, claim, restarts=True)
    for name, value in array.timers.items():
        timer = Operation(function="Set-MpioTimer", arguments={"Name": name, "Value": str(value)})
        yield _setting(name, mpio.timers.get(name, ""), str(value), timer, restarts=True)


def _feature_is_pending(node: Node) -> bool:
    mpio = node.fact_if_known(MPIO)
    return mpio is not None and mpio.feature == "EnablePending"


STEP = Step(
    name=NAME, facts=(MPIO, RESTARTS), compare=compare, applies=has_san, needs_restart_first=_feature_is_pending
)
