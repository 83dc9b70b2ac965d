"""The digest that an approval names."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from shared.loop.waves import failures_allowed
from shared.options import RunOptions
from shared.report.model import NodeReport
from shared.spec.model import PORT_HINTS, SiteSpec


def plan_digest(site: SiteSpec, options: RunOptions, nodes: Sequence[NodeReport]) -> str:
    """Covers what decides the nodes' fate, and nothing that varies from run to run. Wording is left out."""
    # The time zone decides nothing unless it is to be set, and then an item names it. Findings are not approved.
    idle: dict[str, Any] = {
        "ignored_keys": True,
        "package_terms": True,
        "replaced_machines": True,
        "template_settings": True,
        "nodes": {"__all__": {"time_zone": True, "deployment": True, **PORT_HINTS}},
    }
    content = {
        "spec": site.model_dump(mode="json", exclude_defaults=True, exclude=idle),
        "options": options.digest_terms() | ({"strict": True} if _findings_can_halt(options, nodes) else {}),
        "package": options.sbe_sha256,
        "nodes": {
            node.name: {
                "items": [
                    item.model_dump(mode="json", exclude={"reason"}, exclude_defaults=True)
                    for item in node.items
                    if item.is_planned
                ],
                "restarts": [restart.model_dump() for restart in node.restart_required],
            }
            for node in nodes
        },
    }
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _findings_can_halt(options: RunOptions, nodes: Sequence[NodeReport]) -> bool:
    """Only in a rollout does `strict` decide which nodes are changed. Elsewhere it decides the answer alone."""
    is_rollout = failures_allowed(options) is not None or any(node.cluster_member for node in nodes)
    return options.strict and is_rollout and len(nodes) > 1
