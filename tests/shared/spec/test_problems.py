"""Each mistake is named once, with its line and key, and secrets are never repeated."""

import traceback

import pytest

from shared.spec.loading.tree import MAX_BYTES
from shared.spec.problems import SpecError
from shared.spec.reader import read_site
from tests.support.sites import REMOVE, master_text

PORTS = "nodes.n01.network_adapters"
AT = "nodes[0].network_adapters"
PASSWORD = "Lantern-Quay-77"


def problems(data):
    with pytest.raises(SpecError) as caught:
        read_site(data)
    return caught.value.problems


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


MISTAKES = [
    ({"nodes.n01.name": "a-name-that-is-too-long"}, "nodes[0].name", "1 to 15"),
    ({"nodes.n01.name": "12345"}, "nodes[0].name", "not all digits"),
    ({"nodes.n01.name": "n01-"}, "nodes[0].name", "inner hyphens"),
    ({"nodes.n01.name": ["n01"]}, "nodes[0].name", "expected one value"),
    ({"nodes.n02.name": "N01"}, "nodes[1].name", "duplicate name N01"),
    ({"nodes.n02.arc_machine_name": "N01"}, "nodes[1].arc_machine_name", "duplicate Arc machine"),
    ({"nodes.n02.serial_number": "serial01"}, "nodes[1].serial_number", "n01 has it"),
    ({"nodes.n01.arc_machine_name": "a", "nodes.n01.arc_resource_name": "b"}, "nodes[0].arc_resource_name", "differs"),
    ({"nodes.n01.arc_machine_name": "../n02"}, "nodes[0].arc_machine_name", "Arc machine's name"),
    ({"nodes": []}, "nodes", "is missing"),
    ({"cluster": REMOVE}, "cluster.name", "is missing"),
    ({"cluster": "lab"}, "cluster", "expected a section"),
    ({"cluster.name": "../lab"}, "cluster.name", "cluster name"),
    ({"azure.subscription_id": "my-subscription"}, "azure.subscription_id", "GUID"),
    ({"azure.resource_group": "rg/other"}, "azure.resource_group", "resource group"),
    ({"identity.local_admin.password": "keyvault://example.com#/x"}, "identity.local_admin.password", "letters"),
    ({"identity.local_admin.password": REMOVE}, "identity.local_admin.password", "is missing"),
    ({"identity.local_admin.username": "LAB\\admin"}, "identity.local_admin.username", "local user name"),
    ({f"{PORTS}.mgmt2.mac_address": "00-00-5e-00-53-11"}, f"{AT}[1].mac_address", "n01 port mgmt1 has it"),
    ({f"{PORTS}.mgmt2.mac_address": "00:00:5E:00:53"}, f"{AT}[1].mac_address", "12 hex digits"),
    ({f"{PORTS}.mgmt2.mac_address": REMOVE}, f"{AT}[1].mac_address", "is missing"),
    ({f"{PORTS}.mgmt2.name": "MGMT1"}, f"{AT}[1].name", "duplicate port name"),
    ({f"{PORTS}.mgmt2.ip_assignment": "dhcp"}, f"{AT}[1].ip_assignment", "two management ports"),
    ({f"{PORTS}.mgmt1.ip_assignment": "none"}, AT, "no management port"),
    ({f"{PORTS}.mgmt1.ip_assignment": "statik"}, f"{AT}[0].ip_assignment", "did you mean static?"),
    ({f"{PORTS}.mgmt1.roles": ["managment"]}, f"{AT}[0].roles[0]", "did you mean management?"),
    ({f"{PORTS}.mgmt1.roles": ["management", "unused"]}, f"{AT}[0].roles", "cannot be unused"),
    ({f"{PORTS}.spare.roles": ["(n/a)"]}, f"{AT}[4].roles[0]", "not a role"),
    ({f"{PORTS}.mgmt1.ip_address": REMOVE}, f"{AT}[0].ip_address", "is missing"),
    ({f"{PORTS}.mgmt1.ip_address": "192.0.3.11"}, f"{AT}[0].ip_address", "outside the subnet 192.0.2.0/24"),
    ({f"{PORTS}.mgmt1.ip_address": "192.0.2.255"}, f"{AT}[0].ip_address", "broadcast"),
    ({f"{PORTS}.mgmt1.ip_address": "192.0.2.1"}, f"{AT}[0].ip_address", "gateway's address"),
    ({f"{PORTS}.mgmt1.ip_address": "192.0.2.011"}, f"{AT}[0].ip_address", "leading zero"),
    ({f"{PORTS}.mgmt1.ip_address": "192.0.2.12"}, "nodes[1].network_adapters[0].ip_address", "duplicate address"),
    ({f"{PORTS}.mgmt1.ip_address": "192.0.2.200/25"}, f"{AT}[0].ip_address", "gateway 192.0.2.1 is outside"),
    ({f"{PORTS}.mgmt1.gateway": "192.0.3.1"}, f"{AT}[0].gateway", "outside the subnet"),
    (
        {f"{PORTS}.mgmt1.ip_address": "192.0.2.11/24", f"{PORTS}.mgmt1.prefix_length": 25},
        f"{AT}[0].prefix_length",
        "differs",
    ),
    ({"nodes.n01.management.ip_address": "192.0.2.99"}, "nodes[0].management.ip_address", "differs"),
    (
        {"nodes.n01.management.ip_address": "192.0.2.11", f"{PORTS}.mgmt1.ip_assignment": "none"},
        "nodes[0].management.mac_address",
        "is missing",
    ),
    ({"networking.management.gateway": "192.0.3.1"}, "networking.management.gateway", "outside the subnet"),
    ({"networking.management.gateway": REMOVE}, "networking.management.gateway", "is missing"),
    ({"networking.management.subnet": REMOVE}, "networking.management.subnet", "is missing"),
    ({"networking.management.subnet": "192.0.2.0"}, "networking.management.subnet", "prefix length"),
    ({"networking.management.subnet": "192.0.2.7/24"}, "networking.management.subnet", "did you mean 192.0.2.0/24"),
    ({"networking.management.dns_servers": []}, "networking.management.dns_servers", "is missing"),
    ({"networking.management.dns_servers": ["192.0.2.4"] * 2}, "networking.management.dns_servers[1]", "duplicate"),
    ({"networking.management": "192.0.2.0/24"}, "networking.management", "expected a section"),
    ({"networking.ntp_servers": ["ntp://time"]}, "networking.ntp_servers[0]", "host name"),
    ({"networking.outbound.proxy.url": "proxy:3128"}, "networking.outbound.proxy.url", "http://host:port"),
    ({"hardware.sbe.node_pull_url": "https://files.example.com/?sig=1"}, "hardware.sbe.node_pull_url", "query"),
    ({"hardware.sbe.node_pull_url": "https://a:b@files.example.com"}, "hardware.sbe.node_pull_url", "credentials"),
    ({"hardware.sbe.bundle_path": "D:\new"}, "hardware.sbe.bundle_path", "single quotes"),
    ({"nodes.n01.serial_number": "\u201cSERIAL01\u201d"}, "nodes[0].serial_number", "typographic"),
    ({"os_configuration.clear_storage": "maybe"}, "os_configuration.clear_storage", "not one of true"),
    ({"os_configuration.clear_storage": "-1"}, "os_configuration.clear_storage", "not one of true"),
    ({"os_configuration.clear_storge": True}, "os_configuration.clear_storge", "did you mean clear_storage?"),
    ({"os_configuration.clearStorage": True}, "os_configuration.clearStorage", "did you mean clear_storage?"),
    ({"os_configration.clear_storage": True}, "os_configration", "did you mean os_configuration?"),
    ({"nodes.n01.management.ip_assignment": "dhcp"}, "nodes[0].management.ip_assignment", "networking.management"),
    ({"clear_storage": True}, "clear_storage", "did you mean os_configuration.clear_storage?"),
    (
        {"networking.management.dns_servers": REMOVE, "networking.management.dns_server": "192.0.2.4"},
        "networking.management.dns_server",
        "did you mean dns_servers?",
    ),
    ({"networking.ntp_servers": REMOVE, "networking.ntp": "time"}, "networking.ntp", "did you mean ntp_servers?"),
    (
        {"networking.ntp_servers": REMOVE, "networking.management.ntp_servers": "time"},
        "networking.management.ntp_servers",
        "did you mean networking.ntp_servers?",
    ),
    ({"nodes.n02.san.hbas.0.ports.0.wwpn": "1000000000000011"}, "nodes[1].san.hbas[0].ports[0].wwpn", "n01 has it"),
    ({"nodes.n01.san.hbas.0.ports.0.wwpn": "1.0E+15"}, "nodes[0].san.hbas[0].ports[0].wwpn", "16 hex digits"),
    ({"storage.san.performance_history_lun_id": 0}, "storage.san.performance_history_lun_id", "duplicate LUN"),
    ({"storage.san.infra_volume_lun_id": "0x0A"}, "storage.san.infra_volume_lun_id", "decimal"),
    ({"scenario.storage_architecture": "iscsi"}, "storage.san.type", "change one"),
    ({"scenario": REMOVE}, "scenario.storage_architecture", "describes a SAN"),
    ({"_metadata.schema_version": "4.0.0", "nodes": REMOVE}, "_metadata.schema_version", "-> nodes[].name"),
    ({"_metadata": REMOVE, "nodes": REMOVE, "compute.cluster_nodes": []}, "compute", "schema 4"),
    ({"_metadata.schema_version": 6}, "_metadata.schema_version", "schema 5 only"),
]


@pytest.mark.parametrize(("changes", "path", "says"), MISTAKES, ids=[f"{path} {says}" for _, path, says in MISTAKES])
def test_one_mistake_is_one_problem(changes, path, says):
    (problem,) = problems(master_text(2, san=True, changes=changes))
    assert problem.path == path
    assert says in problem.message
    assert problem.line


def test_all_problems_come_at_once_in_the_files_order():
    text = master_text(changes={"nodes.n02.name": "n_2", f"{PORTS}.mgmt1.ip_address": "192.0.3.11", "cluster.nmae": 1})
    text += "identity: {}\n"
    expected = [line_of(text, part) for part in ("nmae", "192.0.3.11", "n_2", "identity: {}")]
    assert [problem.line for problem in problems(text)] == expected


@pytest.mark.parametrize(
    ("added", "says"),
    [
        ("hardware: {sbe: {delivery: skip, delivery: node_pull}}", "duplicate key"),
        ("os_configuration: {clear_storage:true}", "space after the colon"),
        ("hardware: {sbe: {bundle_path: one, two}}", "a value has no key"),
        ('hardware: {sbe: {bundle_path: "D:\\sbe"}}', "single quotes"),
        ("os_configuration: {clear_storage: !env WIPE}", "tag"),
        ("os_configuration: {clear_storage: {{ wipe }} }", "placeholder"),
        ("os_configuration: {<<: wipe}", "merges sections only"),
        ("\tos_configuration: {}", "spaces"),
        ("\xa0\xa0bmc: {}", "no-break spaces"),
        ("```", "Markdown fence"),
        ("--- {nodes: []}", "second document"),
        ("note: a\x00b", "control character"),
        ("loop: &loop [*loop]", "no anchor"),
    ],
)
def test_text_that_yaml_would_misread_or_refuse(added, says):
    text = master_text()
    (problem,) = problems(f"{text}{added}\n")
    assert says in problem.message
    assert problem.line == text.count("\n") + 1


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"", "empty"),
        (b"# nothing yet\n---\n", "empty"),
        (b"- n01\n", "keys with values"),
        (b'// site\n{"nodes": []}', "comments start with #"),
        (b'// site\n{\n  "nodes": []\n}', "comments start with #"),
        (b"PK\x03\x04\x14\x00", "not text"),
        ("a: 1".encode("utf-16-le"), "save as UTF-8"),
        (b"cluster:\n\xa0\xa0name: lab\n", "indentation is not UTF-8"),
        (b"#" * (MAX_BYTES + 1), "4 MB"),
        ("#" + "\xe9" * (MAX_BYTES // 2), "4 MB"),
        ("a: " + "[" * 100_000, "64 levels"),
        ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(70)), "64 levels"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "aliases expand"),
        ("nodes: [" + "{name: n}, " * 1001 + "]", "limit of 1,000"),
        ("p: &p [" + "{name: p}, " * 250 + "]\nnodes: [" + "{network_adapters: *p}, " * 500 + "]", "reading stopped"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_files_that_cannot_be_used(data, says):
    assert any(says in problem.message for problem in problems(data))


def test_the_limits_themselves_are_allowed():
    text = master_text(1) + "deep: " + "[" * 63 + "]" * 63 + "\n"
    assert read_site(text.ljust(MAX_BYTES, "#")).name == "lab"


@pytest.mark.parametrize(
    "written",
    [
        *(
            f"password: {form}"
            for form in ("%s", "*%s", "&%s", "!%s", "@%s", '"%s', "%s: x", "[%s]", "{%s, %s}", "|%s")
        ),
        "password: keyvault://%s",
        "password:%s",
        "passwrod: %s",
        "password: x\n    password: %s",
    ],
)
def test_a_literal_password_is_never_repeated(written):
    text = master_text().replace("password: keyvault://kv-lab/local-admin", written.replace("%s", PASSWORD))
    with pytest.raises(SpecError) as caught:
        read_site(text)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value)) + repr(caught.value)
