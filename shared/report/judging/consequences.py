"""What approving a plan does, in order of weight. Every format words it from here."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from itertools import chain

from shared.grouping import grouped
from shared.guards.machine import GUARD
from shared.items import Action, Item
from shared.loop.waves import failures_allowed
from shared.options.window import Window
from shared.report.judging.disruption import has_work, is_drained, is_restarted, needs_restart, refused_drains, work_of
from shared.report.judging.findings import is_obstacle
from shared.report.model import NodeReport, Report
from shared.report.text import all_of, count, few, name_list, series
from shared.run.record import Outcome
from shared.steps import local_admin, network, sbe

_MOST_NAMED = 4
_THE_WIPE = "THE WIPE"


class Effect(StrEnum):
    """The weightiest comes first."""

    DRAIN_REFUSED = "Drain refused"
    DESTROYS = "Destroys data"
    READDRESSES = "Changes addresses"
    RESTARTS = "Restarts"
    DISRUPTS = "Interrupts traffic"
    ACCESS = "Changes who can sign in"
    HOOKS = "Runs your scripts"
    CLUSTER = "Cluster in service"
    AT_ONCE = "Runs at once"
    WAITS = "Waits for the window"
    LEFT_OUT = "Left out"
    WAVES = "Order"
    DURATION = "Time"


@dataclass(frozen=True)
class Consequence:
    effect: Effect
    nodes: tuple[str, ...]
    """All that it concerns. The sentences may say "all 3 nodes", or name fewer, but never for a wipe."""
    brief: str
    """One sentence that can stand alone."""
    detail: str = ""

    @property
    def text(self) -> str:
        return f"{self.brief} {self.detail}".strip()


def consequences(plan: Report) -> tuple[Consequence, ...]:
    """It is empty for a plan that has no work, and for the report of a run that has ended."""
    if plan.outcome is not Outcome.PLANNED or not any(map(has_work, plan.nodes)):
        return ()
    refused = refused_drains(plan)
    harms = _refusal(plan, refused), _wipes(plan), _addresses(plan), _restarts(plan, refused), _cuts(plan, refused)
    course = _cluster(plan, refused), _window(plan, refused), _left_out(plan), _waves(plan), _duration(plan, refused)
    return tuple(chain(*harms, _access(plan), _hooks(plan), *course))


def wiped_nodes(plan: Report) -> tuple[str, ...]:
    return tuple(name for found in _wipes(plan) for name in found.nodes)


def whom(report: Report, names: Collection[str]) -> str:
    """Nodes for a sentence. A run that `--node` limits has not all of the site's, so they are named."""
    is_whole_site = len(names) == len(report.nodes) > 1 and not report.options.nodes
    return all_of(len(names), "node").lower() if is_whole_site else few(names)


def is_ahead_of_window(node: NodeReport, item: Item) -> bool:
    return item.key in (node.ahead_of_window or ())


def _refusal(plan: Report, refused: Mapping[str, tuple[str, ...]]) -> Iterator[Consequence]:
    if refused:
        causes = _some(cause for causes in refused.values() for cause in causes)
        yield Consequence(
            Effect.DRAIN_REFUSED,
            tuple(refused),
            f"The drain of {whom(plan, refused)} will be refused, because {causes}.",
            "What needs a drain is then not done, and the rollout halts at the first such member. "
            "The approval still covers that work, should the cluster be able to spare a member by then.",
        )


def _wipes(plan: Report) -> Iterator[Consequence]:
    if not (wipes := _changes(plan, lambda item: item.destructive)):
        return
    names = _names(node for node, _ in wipes)
    kinds = Counter(next(kind for kind in ("pool", "virtual disk", "") if it.id.startswith(kind)) for _, it in wipes)
    lost = series(count(number, kind or "disk") for kind, number in kinds.items())
    early = _names(node for node, item in wipes if is_ahead_of_window(node, item))
    when = f", {'' if early == names else f'on {name_list(early)} '}without waiting for the window" if early else ""
    detail = f"It erases {lost}, which cannot be undone."
    if withheld := _names(node for node, item in wipes if item.action is Action.SKIPPED):
        detail += f" On {name_list(withheld)} the wipe is withheld for now, but the approval covers it."
    yield Consequence(Effect.DESTROYS, names, f"DESTROYS DATA on {name_list(names)}{when}.", detail)


def _addresses(plan: Report) -> Iterator[Consequence]:
    if moves := _changes(plan, network.sets_address):
        names = _names(node for node, _ in moves)
        each = (f"{node.name} gets {item.desired.partition(',')[0]}" for node, item in moves)
        detail = f"{_some(each)}. A node that this cuts off undoes it."
        yield Consequence(Effect.READDRESSES, names, f"Sets the management address of {whom(plan, names)}.", detail)


def _restarts(plan: Report, refused: Collection[str]) -> Iterator[Consequence]:
    if due := [node for node in plan.nodes if is_restarted(plan, node) and node.name not in refused]:
        most = plan.expected.restarts if plan.expected else 1
        often = "once or twice" if most == 2 else f"up to {most} times"
        times = f", {often}{' each' if len(due) > 1 else ''}" if most > 1 else ""
        yield Consequence(Effect.RESTARTS, _names(due), f"Restarts {whom(plan, _names(due))}{times}.", _pace(plan, due))
    elif plan.options.no_restart and (due := [node for node in plan.nodes if needs_restart(node)]):
        detail = "Until then, the run's changes are not all in effect."
        detail += " Drain a member before you restart it." if any(node.cluster_member for node in due) else ""
        brief = f"The restart of {whom(plan, _names(due))} is left to you (--no-restart)."
        yield Consequence(Effect.RESTARTS, _names(due), brief, detail)
    elif not refused:
        yield Consequence(Effect.RESTARTS, (), "No node is restarted.")


def _pace(plan: Report, restarted: Sequence[NodeReport]) -> str:
    if len(restarted) == 1:
        return ""
    if any(node.cluster_member for node in restarted):
        return "Members restart one at a time."
    size = plan.options.batch_size
    return f"They restart {size} at a time." if size and size < len(restarted) else "They can all be down together."


def _cuts(plan: Report, refused: Collection[str]) -> Iterator[Consequence]:
    if cuts := [(node, item) for node, item in _changes(plan, lambda it: it.disruptive) if node.name not in refused]:
        names, steps = _names(node for node, _ in cuts), series(item.step for _, item in cuts)
        yield Consequence(Effect.DISRUPTS, names, f"Interrupts the network of {whom(plan, names)}, for {steps}.")


def _access(plan: Report) -> Iterator[Consequence]:
    if changes := _changes(plan, local_admin.in_words):
        names, acts = _names(node for node, _ in changes), _some(local_admin.in_words(item) for _, item in changes)
        yield Consequence(Effect.ACCESS, names, f"On {whom(plan, names)}, it {acts}.")


def _hooks(plan: Report) -> Iterator[Consequence]:
    if plan.hooks:
        names, hooks = _names(filter(has_work, plan.nodes)), series(f"the {hook} hook" for hook in plan.hooks)
        yield Consequence(Effect.HOOKS, names, f"Runs {hooks} on {whom(plan, names)}, with full rights.")


def _cluster(plan: Report, refused: Collection[str]) -> Iterator[Consequence]:
    if not plan.stands.has_cluster:
        return
    members = [node for node in plan.nodes if node.cluster_member]
    drained = _names(node for node in members if is_drained(plan, node) and node.name not in refused)
    detail = [f"Members in this run: {few(_names(members))}."] if _names(members) != drained else []
    if paused := _names(node for node in members if node.left_paused):
        detail.append(f"An earlier run left {few(paused)} paused. This one finishes and resumes it first.")
    if drained:
        fate = f"{whom(plan, drained)} {'is drained first' if len(drained) == 1 else 'are drained one at a time'}"
        detail.append(
            "A member is drained only while the others are Up and the volumes are healthy, and is resumed afterwards. "
            "The next waits for storage repair, and a member that fails halts the rollout."
        )
    elif refused:
        fate = "no member is restarted or interrupted unless it is drained"
    elif any(map(has_work, members)):
        fate = "its members are changed one at a time, with no need of a drain"
    else:
        fate = "no member of it is changed"
    yield Consequence(Effect.CLUSTER, _names(members), f"The cluster is in service, and {fate}.", " ".join(detail))


def _window(plan: Report, refused: Collection[str]) -> Iterator[Consequence]:
    if not plan.options.window:
        return
    busy = [node for node in plan.nodes if has_work(node)]
    if any(node.ahead_of_window is None for node in busy):  # An earlier release made the plan.
        brief = f"Restarts, and passes that interrupt traffic, wait for {_opening(plan.options.window, plan)}."
        yield Consequence(Effect.WAITS, _names(busy), brief, "Any other pass runs at once, even one that wipes.")
        return
    early: dict[str, list[str]] = {}
    late: dict[str, list[str]] = {}
    for node in busy:
        if node.left_paused:  # A member never waits for the window while it is drained.
            early[node.name] = ["the end of the pause"]
        for item in (item for item in work_of(node) if item.step != GUARD):
            (early if is_ahead_of_window(node, item) else late).setdefault(node.name, []).append(_subject(item))
        if is_restarted(plan, node) and node.name not in refused:
            late.setdefault(node.name, []).append("the restart")
    brief = f"On approval, whatever the time: {_by_node(plan, early)}." if early else "Nothing runs outside the window."
    yield Consequence(Effect.AT_ONCE, tuple(early), brief)
    if late:
        brief = f"{'Part of the work' if early else 'All work'} waits for {_opening(plan.options.window, plan)}."
        yield Consequence(Effect.WAITS, tuple(late), brief, f"What waits: {_by_node(plan, late)}.")


def _subject(item: Item) -> str:
    if item.destructive:
        return _THE_WIPE
    if local_admin.sets_password(item):
        return "the password"
    return "the package's delivery" if item.step == sbe.NAME else item.step


def _by_node(plan: Report, subjects: dict[str, list[str]]) -> str:
    alike = grouped((series(each), name) for name, each in subjects.items())
    return "; ".join(
        f"{what} on {name_list(names) if _THE_WIPE in what else whom(plan, names)}" for what, names in alike.items()
    )


def _opening(text: str, plan: Report) -> str:
    """The approval may come much later than the plan, so the rule is given with the date."""
    window = Window.parse(text)
    opens, closes = window.opening(plan.written_at)

    def local(time: datetime) -> str:
        return f"{time.astimezone(window.zone):%a %Y-%m-%d %H:%M %Z}"

    if opens > plan.written_at:
        return f"the window ({text}), which next opens on {local(opens)}"
    return f"the window ({text}) only if that has closed, and it is open until {local(closes)}"


def _left_out(plan: Report) -> Iterator[Consequence]:
    busy = whom(plan, _names(filter(has_work, plan.nodes)))
    if unread := _names(node for node in plan.nodes if node.error and not has_work(node)):
        brief = f"Nothing is done on {few(unread)}, which could not be read."
        yield Consequence(Effect.LEFT_OUT, unread, brief, f"The work on {busy} goes ahead all the same.")
    if stuck := _names(node for node in plan.nodes if any(map(is_obstacle, node.items))):
        brief = f"What is Blocked on {whom(plan, stuck)} stays as it is."
        yield Consequence(Effect.LEFT_OUT, stuck, brief, f"The other work on {busy} goes ahead all the same.")


def _waves(plan: Report) -> Iterator[Consequence]:
    names = _names(node for node in plan.nodes if has_work(node) and not node.cluster_member)
    if (size := plan.options.batch_size) and size < len(names):
        allowed = failures_allowed(plan.options)
        halt = f"once more than {count(allowed, 'node')} failed" if allowed else "after a wave in which a node fails"
        yield Consequence(Effect.WAVES, names, f"Nodes are changed {size} at a time.", f"The rollout halts {halt}.")


def _duration(plan: Report, refused: Collection[str]) -> Iterator[Consequence]:
    if plan.expected and not refused:
        minutes = plan.expected.minutes
        time = f"{minutes} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours"
        waits = {"the window": plan.options.window, "storage repair": any(is_drained(plan, it) for it in plan.nodes)}
        uncounted = series(wait for wait, holds in waits.items() if holds)
        plus = uncounted and f", plus any wait for {uncounted}"
        yield Consequence(Effect.DURATION, (), f"Expect about {time}{plus}.")


def _changes(plan: Report, belongs: Callable[[Item], object]) -> list[tuple[NodeReport, Item]]:
    return [(node, item) for node in plan.nodes for item in work_of(node) if belongs(item)]


def _names(nodes: Iterable[NodeReport]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node.name for node in nodes))


def _some(phrases: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(phrases))
    more = len(distinct) - _MOST_NAMED
    return series([*distinct[:_MOST_NAMED], f"{more} more"] if more > 1 else distinct)
