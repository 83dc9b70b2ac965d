from sandbox.environment import Sandbox
from shared.facts.lldp import decode
from shared.scripts.assembly import definitions
from shared.spec.model import SiteSpec, TemplateSettings
from tests.support.cabling import cabled_spec


def test_a_healthy_switch_port_is_as_the_file_needs_it():
    settings = TemplateSettings(
        intents={"storage": {"rdma": "RoCEv2", "qos": {"smb_priority": 4, "smb_bandwidth_percent": 60}}},
        nodes={"n01": {"network_adapters": {"stor1": {"vlan_id": 8}}}},
    )
    with Sandbox([SiteSpec(name="lab", nodes=(cabled_spec(),), template_settings=settings)]) as sandbox:
        script = f"{definitions(['Read-LldpFact'])}\n(Read-LldpFact $true $false).heard['00:00:5E:00:53:13']"
        heard = decode(bytes.fromhex(sandbox.machines["n01"].run("listen", script, {}).output))

    assert (heard.name, heard.vlans, heard.pfc, heard.ets[4]) == ("tor-a", (1, 8), (4,), 60)
