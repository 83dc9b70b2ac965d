"""The email and the card that ask for an approval. They say enough to decide, and the weightiest comes first."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from shared.grouping import grouped
from shared.plan.secret_uses import asks_for_secret
from shared.report.formats import mail
from shared.report.formats.mail import Card, Notice, as_html, inert
from shared.report.judging.consequences import Effect, consequences, wiped_nodes
from shared.report.judging.disruption import work_of
from shared.report.judging.verdict import Tone, limits
from shared.report.model import Report
from shared.report.text import LONGEST_LINE, count, cut, few, labelled, moment, printable
from shared.report.wording.tables import in_step_order, node_names
from shared.report.wording.view import View

_HARMS = (Effect.DRAIN_REFUSED, Effect.DESTROYS, Effect.READDRESSES, Effect.RESTARTS, Effect.DISRUPTS)
_GRANTS = (Effect.ACCESS, Effect.HOOKS)
_NAME_WIPED_NODES = (Effect.DESTROYS, Effect.AT_ONCE)
_LONGEST_CONSEQUENCE = 600
_LONGEST_ON_A_CARD = 2000
_MOST_OF_A_STEP = 3
_LONGEST_VALUE = 60

# Mail clients drop style sheets, and Outlook pads only table cells.
_TEXT = "font-family:'Segoe UI',Arial,sans-serif;font-size:14px;line-height:1.45;max-width:720px;word-wrap:break-word"
_COLOURS = {Tone.BAD: ";color:#ad1d1d", Tone.WARNING: ";color:#835200"}
_BUTTON = (
    '<table role="presentation" style="margin-top:16px"><tr><td style="background:#1b4fa8;padding:10px 18px">'
    '<a href="{}" style="color:#fff;font-weight:bold">Open the plan to approve or reject it</a></td></tr></table>'
)


@dataclass(frozen=True)
class _Part:
    title: str
    lines: list[str]
    tone: Tone = Tone.PLAIN

    def as_html(self) -> str:
        style = f"margin:16px 0 4px;font-size:15px{_COLOURS.get(self.tone, '')}"
        items = "".join(f"<li>{as_html(line)}</li>" for line in self.lines)
        return f'<h3 style="{style}">{as_html(self.title)}</h3><ul style="margin:0;padding-left:20px">{items}</ul>'

    def as_markdown(self) -> str:
        lines = (f"\N{BULLET} {inert(_fit_for_a_card(line))}" for line in self.lines)
        return "\n\n".join((f"**{inert(self.title)}**", *lines))


def _fit_for_a_card(line: str) -> str:
    """A card has a size limit, which the email has not."""
    is_whole = len(line) <= _LONGEST_ON_A_CARD
    return line if is_whole else f"{cut(line, _LONGEST_ON_A_CARD)} The email and the link below have the rest."


def approval_notice(plan: Report, expires_at: datetime, to: tuple[str, ...], api_url: str) -> Notice:
    shown, digest, link = View(plan), plan.plan_digest or "", f"{api_url}/runs/{plan.run_id}/answer"
    scope = f"{plan.site} ({limited})" if (limited := limits(plan.options)) else plan.site
    opening = cut(labelled(plan.label, f"The plan for {scope} waits for an answer until {moment(expires_at)}."))
    parts = [part for part in _parts(plan, shown) if part.lines]
    record = _Part("Record", [cut(f"{name}: {value}") for name, value in shown.record])
    command = html.escape(f"rackready approve {plan.run_id} --digest {digest} --url {api_url}")
    ways = f"{_BUTTON.format(html.escape(link))}<p>Or approve from the command line: <code>{command}</code></p>"
    body = "".join((f"<p>{as_html(opening)}</p>", *(part.as_html() for part in parts), ways, record.as_html()))
    card = (inert(opening), *(part.as_markdown() for part in (*parts, record)), f"[The whole plan]({link})")
    wiped = few(wiped_nodes(plan))
    topic = f"plan for {plan.site}{wiped and f', which WIPES {wiped}'}"
    return Notice(
        to=to,
        subject=mail.subject(plan.label, f"rackready: {topic}"),
        html=f'<div style="{_TEXT}">{body}</div>',
        card=Card(
            run_id=plan.run_id,
            plan_digest=digest,
            subject=inert(mail.subject(plan.label, f"Approve the {topic}?")),
            text="\n\n".join(card),
            command_html=ways,
        ),
    )


def _parts(plan: Report, shown: View) -> Iterator[_Part]:
    found, sections = consequences(plan), {section.key: section for section in shown.sections}

    def said(*effects: Effect) -> list[str]:
        return [
            printable(each.text) if each.effect in _NAME_WIPED_NODES else cut(each.text, _LONGEST_CONSEQUENCE)
            for each in found
            if each.effect in effects
        ]

    def tables(*keys: str) -> Iterator[_Part]:
        for table in filter(None, map(sections.get, keys)):
            yield _Part(mail.table_title(table), list(mail.table_lines(table)), table.tone)

    tone = Tone.BAD if said(Effect.DRAIN_REFUSED, Effect.DESTROYS) else Tone.PLAIN
    yield _Part("What approving does", said(*_HARMS, *_GRANTS), tone)
    yield from tables("wipes", "secrets")
    yield _Part("What it leaves out", said(Effect.LEFT_OUT), Tone.WARNING)
    yield from tables("attention", "blocked")
    if findings := sections.get("findings"):
        yield _Part(f"Findings that will remain ({len(findings.rows)})", [*mail.table_lines(findings)], findings.tone)
    yield from tables("accepted")
    no_cluster = [] if plan.stands.has_cluster else ["No node that was read is in a cluster that is in service."]
    course = (effect for effect in Effect if effect not in (*_HARMS, *_GRANTS, Effect.LEFT_OUT))
    yield _Part("The cluster, and the time", no_cluster + said(*course))
    yield from tables("differences")
    yield _Part("Notes", [cut(alert) for alert in shown.alerts[: mail.MOST_ROWS]])
    yield _Part("Changes, by step", list(_steps(plan)))


def _steps(plan: Report) -> Iterator[str]:
    """Each step has a line, so that no step with many small changes can crowd out another."""
    work = ((node, item) for node in plan.nodes for item in work_of(node) if not asks_for_secret(item))
    steps = grouped((item.step, (node, item)) for node, item in in_step_order(plan, work))
    for step, changes in steps.items():
        harmful_first = sorted(changes, key=lambda pair: not (pair[1].destructive or pair[1].disruptive))
        wanted = grouped((item.id, item.desired) for _, item in harmful_first)
        named = [_named(name, set(values)) for name, values in wanted.items()]
        rest = f"; and {count(len(named) - _MOST_OF_A_STEP, 'other')}" if len(named) > _MOST_OF_A_STEP else ""
        names = {node.name for node, _ in changes}
        nodes = cut(node_names(plan, [node for node in plan.nodes if node.name in names]), LONGEST_LINE // 4)
        yield cut(f"{step} on {nodes}: {'; '.join(named[:_MOST_OF_A_STEP])}") + rest


def _named(name: str, wanted: set[str]) -> str:
    """The value is given if it is short, is the same on every node, and says more than the name."""
    value, *others = wanted
    return name if others or value == name or len(value) > _LONGEST_VALUE else f"{name} ({value})"
