"""What the ports heard from their switches."""

from sandbox.capture.draft import Draft
from sandbox.windows.fresh import Document
from sandbox.windows.switch import Announcement
from shared.facts.lldp import LLDP, Neighbour


def lldp(draft: Draft) -> None:
    if not (found := draft.fact(LLDP)):
        return
    if found.problem:
        draft.gaps.append(f"Listening to LLDP went wrong: {found.problem}")
    # Without this key, a port would hear the switch port that the file gives it.
    for port in draft.machine.get("ports", {}).values():
        heard = [_announced(draft, each) for each in found.neighbours(port["mac"])]
        port["lldp"] = {"complete": True, **heard[0]} if heard else {"silent": True}
        if heard[1:]:
            port["lldp"]["others"] = heard[1:]


def _announced(draft: Draft, heard: Neighbour) -> Document:
    if heard.is_cut:
        draft.gaps.append(f"The LLDP frame of {heard.name or heard.chassis} was cut, so its VLANs are left out.")
    announcement = Announcement(
        switch=heard.name,
        chassis=heard.chassis,
        port=heard.port,
        description=heard.description,
        host=heard.is_host,
        native_vlan=heard.native_vlan,
        vlans=[] if heard.is_cut else list(heard.vlans),
        aggregated=heard.is_aggregated,
        max_frame=heard.max_frame,
        pfc=None if heard.pfc is None else list(heard.pfc),
        ets=heard.ets,
    )
    return announcement.model_dump(mode="json", exclude_defaults=True)
