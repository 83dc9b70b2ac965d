"""All that a redacted zip may hold. A file, field or fact that is not listed here is left out."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from pydantic import JsonValue

from cli.support.wording import is_our_script_line
from shared.clients.records.runs import RUN_ID
from shared.settings import Settings


class Kind(Enum):
    NUMBER = auto()
    """A number or a boolean, which is kept."""
    TERM = auto()
    """One of a closed set, such as an action or a finding's code. It stays if we know the word."""
    NAME = auto()
    """Anything that a site chooses, addresses too. All of it gives way to a stand-in."""
    ID = auto()
    """An identifier that a machine or Azure makes up. It gives way to a stand-in."""
    PRODUCT = auto()
    """A product's name. It gives way to a stand-in, which follows the maker's name if we know the maker."""
    LABEL = auto()
    """Microsoft's name for a test or a step. Only the words that our own source has stay."""
    PROSE = auto()
    """Free text. Only our own phrases and the stand-ins are left of it."""


@dataclass(frozen=True)
class Each:
    """A map whose keys are values themselves."""

    key: "Rule"
    value: "Rule"


type Fields = Mapping[str, Rule]
type Rule = Kind | re.Pattern[str] | Each | Fields | Callable[[JsonValue], Rule]
"""A text that fits a pattern stays. A function picks the rule for a value. A list's rule is that of its entries."""


def fields(rule: Rule, names: str) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), rule)


NUMBER, TERM, NAME, ID, PRODUCT, PROSE = Kind.NUMBER, Kind.TERM, Kind.NAME, Kind.ID, Kind.PRODUCT, Kind.PROSE

LIBRARIES = (
    *("azure-core", "azure-functions", "azure-functions-durable", "azure-identity", "azure-keyvault-secrets"),
    *("azure-mgmt-hybridcompute", "azure-storage-blob", "durabletask", "pydantic", "pypsrp"),
)

_TIME = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]{8,15}(Z|\+00:00))?")
_VERSION = re.compile(r"\d{1,5}(\.\d{1,5}){1,3}((a|b|rc|\.dev)\d{1,3})?")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_CALL = re.compile(r"rackready-\d{10}-[0-9a-f]{12}")
_SMALL_NUMBER = re.compile(r"\d{1,4}")
_PCI_ID = re.compile(r"(?i)PCI\\(&?(VEN|DEV|SUBSYS|REV|CC|DT)_[0-9A-F]{2,8})+")
_ERROR_ID = re.compile(
    r"(HRESULT 0x[0-9a-fA-F]{8}|(Windows System Error|MI RESULT|StorageWMI) \d{1,6}|(System\.[\w.]+|[A-Z]\w+))"
    r"(,((Microsoft|System)\.[\w.]+|[A-Z]\w+(-[A-Z]\w+)+))?",
    re.ASCII,
)

_PERSON: Fields = {**fields(NAME, "name addresses"), "object_id": ID}
_DECISION: Fields = {"answer": TERM, "at": _TIME, "plan_digest": ID, **fields(_PERSON, "by relayed_by")}
_STANDING_APPROVAL: Fields = {"schedule": NAME, "digest": ID, "by": _PERSON, **fields(_TIME, "at expires_at")}
_OPTIONS: Fields = {
    **fields(NUMBER, "no_restart clear_storage rename_adapters set_vlan set_time_zone strict environment_checker"),
    **fields(NUMBER, "no_lldp lldp_on_members"),
    **fields(NUMBER, "fail_on_changes sbe_first no_sbe_first winrm_https batch_size max_failures"),
    **fields(TERM, "steps transport sbe_delivery"),
    **fields(NAME, "nodes winrm_username winrm_password window"),
    **fields(Each(NAME, NAME), "arc_machines node_addresses"),
    "expected_digest": ID,
    "sbe_sha256": _SHA256,
}

_NETWORK: Fields = {**fields(NAME, "name adapter subnet"), "vlan_id": NUMBER}
_SPEC: Fields = {
    **fields(NAME, "name ntp_servers time_zone ports_without_dhcp"),
    **fields(NUMBER, "management_vlan_id clear_storage keep_storage"),
    "serial_number": ID,
    "architecture": TERM,
    "accepted": {"code": TERM},
    "arc": {"subscription_id": ID, **fields(NAME, "resource_group name")},
    "ports": {
        **fields(NAME, "name mac address gateway dns_servers"),
        **fields(TERM, "roles mode"),
        **fields(NUMBER, "prefix_length is_access is_unnamed"),
        "slot": NAME,
        "switch_port": fields(NAME, "switch port"),
    },
    "intents": {**fields(NAME, "name adapters"), "traffic": TERM},
    "proxy": fields(NAME, "url bypass"),
    "local_admin": {**fields(NAME, "username allowed_administrators"), "password": fields(NAME, "vault name")},
    "sbe": {"delivery": TERM},
    "san": {
        **fields(PRODUCT, "vendor model"),
        **fields(lambda lun: _SMALL_NUMBER if str(lun).isdecimal() else ID, "infra_lun performance_history_lun"),
        "type": TERM,
        "msdsm": fields(PRODUCT, "vendor_id product_id"),
        "wwpns": ID,
    },
    "deployment": {
        **fields(NAME, "cluster_name subnet pool_start pool_end intents_without_rdma domain user"),
        **fields(NUMBER, "node_count use_dhcp storage_auto_ip"),
        **fields(TERM, "identity topology connectivity"),
        **fields(_NETWORK, "storage_networks cluster_networks"),
        "faults": {"key": TERM},
    },
}

_ADAPTER: Fields = {
    **fields(NAME, "mac name addresses gateways dns_servers"),
    **fields(NUMBER, "enabled has_ip dhcp dns_is_static vlan_id can_tag"),
    **fields(_PCI_ID, "hardware_ids compatible_ids"),
    "description": PRODUCT,
    "driver": {"provider": PRODUCT, "version": _VERSION},
}
_DISK: Fields = {
    **fields(ID, "id pool"),
    **fields(NUMBER, "size_gb partitions boot number paths"),
    **fields(TERM, "bus style cannot_pool health"),
    "name": NAME,
    "model": PRODUCT,
}
_PROCESS: Fields = {"name": TERM, "id": NUMBER}
_FACTS: Fields = {
    "System": {
        **fields(NAME, "name pending_name"),
        **fields(PRODUCT, "manufacturer model"),
        "serial_number": ID,
        "os_build": NUMBER,
    },
    "Macs": {"addresses": NAME},
    "Restarts": {**fields(TERM, "system services"), "processes": _PROCESS},
    "Membership": {"member": NUMBER, "sign": TERM},
    "ClusterHealth": {
        "state": TERM,
        "drained_by_us": NUMBER,
        **fields(PROSE, "storage_problems setup_error"),
        "peers": Each(NAME, TERM),
        "setup": {
            "intents": {**fields(NAME, "name adapters"), **fields(TERM, "traffic status")},
            **fields(NUMBER, "has_witness data_disks"),
            "disk_kinds": {**fields(TERM, "media bus"), **fields(NUMBER, "size_gb number")},
            "pools": ID,
        },
    },
    "Ports": {**fields(_ADAPTER, "physical virtual bmc"), "undo_pending": NUMBER},
    "Links": {"up": NAME},
    "Lldp": {"problem": PROSE},
    "PortAbilities": {"ports": Each(NAME, {"mbps": NUMBER, **fields(TERM, "rdma lacks rdma_technologies")})},
    "DriverDetails": {
        "ports": {
            **fields(_VERSION, "pending_version unforced_version removed_version"),
            "mac": NAME,
            "inf": re.compile(r"oem\d{1,4}\.inf"),
            "date": _TIME,
            "matched_id": _PCI_ID,
        }
    },
    "SbeFolder": {"files": {"name": NAME, "sha256": _SHA256}, "others": NAME},
    "Storage": {"disks": _DISK, "pools": {"id": ID, "name": NAME, "absent_disks": NUMBER, "virtual_disks": _DISK}},
    "San": {"wwpns": ID, "luns": _DISK},
    "Mpio": {
        **fields(TERM, "feature policy"),
        "iscsi_service": PROSE,
        "hardware_ids": PRODUCT,
        "timers": Each(TERM, lambda value: _SMALL_NUMBER if str(value).isdecimal() else TERM),
        "claims_iscsi": NUMBER,
    },
    "Hardware": {
        **fields(NUMBER, "cores memory_gb ecc"),
        "bios": _VERSION,
        "tpm_faults": PROSE,
        "mounted": NAME,
        "media": Each(PRODUCT, TERM),
    },
    "FreeSpace": {"gigabytes": NUMBER},
    "Firmware": fields(NUMBER, "secure_boot tpm virtualisation"),
    "Windows": {**fields(NUMBER, "revision hyper_v"), "domain": NAME, "administrators_error": PROSE},
    "TrustedHosts": {"hosts": NAME},
    "TimeSource": {"source": NAME},
    "Time": {
        **fields(NAME, "peers zone followed_domain"),
        **fields(NUMBER, "set_by_policy stopped knows_wanted_zone"),
        **fields(TERM, "type start_type"),
    },
    "Proxies": {
        **fields(NAME, "winhttp wininet http_proxy https_proxy agent upstream"),
        "arc_gateway": NUMBER,
        "bad_bypass": fields(re.compile(r"<local>|\*|"), "WinHTTP WinINET NO_PROXY"),
    },
    "Probes": {
        **fields(NAME, "silent_gateways in_use silent_time_servers"),
        **fields(NUMBER, "time_server_silent clock_offset"),
        "unresolved": Each(NAME, NAME),
    },
    "Endpoints": {
        **fields(NAME, "region oem gateway"),
        "none_answered": NUMBER,
        "error": PROSE,
        "faults": {"obstacle": TERM, "detail": PROSE, "proxy": NAME, "codes": ID},
    },
    "Directory": {
        **fields(NUMBER, "silent_ports is_protected_user lacks_unit inherits_policy"),
        **fields(NUMBER, "has_rights_through_group is_denied_computers reads_by_wider_entry"),
        "rights_lacking": TERM,
        "sign_in": fields(TERM, "result detail"),
    },
    "RemoteManagement": {
        **fields(TERM, "winrm_status winrm_start_type listeners"),
        **fields(NUMBER, "token_filter_policy rdp_allowed rdp_set_by_policy"),
        "rules": {**fields(TERM, "name purpose"), "enabled": NUMBER},
    },
    "Accounts": {
        **fields(NAME, "other_admins added_admins"),
        "account": {**fields(NUMBER, "rid is_admin"), **fields(TERM, "state password")},
    },
    "EnvironmentChecker": {
        "validators": {
            **fields(NUMBER, "results failed critical"),
            "name": TERM,
            "failures": {"name": ID, "severity": TERM},
        }
    },
}

_CALL_RECORD: Fields = {
    **fields(_CALL, "id run_command"),
    **fields(ID, "request_id correlation_id"),
    "activity": TERM,
    "issued_at": _TIME,
    "script_sha256": _SHA256,
}


def _error(error: JsonValue) -> Rule:
    """A line of our own scripts gives nobody away, and neither does the ID that Windows gave its failure."""
    rule = {**fields(PROSE, "subject message"), "line": NUMBER, "node": NAME, "call": _CALL_RECORD}
    source = error.get("source") if isinstance(error, dict) else None
    if isinstance(source, str) and is_our_script_line(source):
        return rule | {"source": re.compile(re.escape(source)), "error_id": _ERROR_ID}
    return rule


_ITEM: Fields = {
    **fields(TERM, "step action code severity"),
    "accepted_because": PROSE,
    **fields(PROSE, "id current desired reason caused_by"),
    **fields(NUMBER, "restarts disruptive destructive"),
    "port": NAME,
}
_RESTART: Fields = {"system": NAME, "service": TERM, "process": _PROCESS}
_NODE: Fields = {
    **fields(NUMBER, "ready passes restarts drifted never_touched cluster_member left_paused after_hook_is_missing"),
    "accepted": {"code": TERM, "reason": PROSE, "only": PROSE},
    "restart_unconfirmed": NUMBER,
    "joining": TERM,
    **fields(ID, "arc_id serial_number"),
    **fields(_ITEM, "planned items"),
    "name": NAME,
    "os_build": NUMBER,
    **fields(PROSE, "error ahead_of_window"),
    "restart_required": _RESTART,
    "changes": {**fields(TERM, "step result"), **fields(PROSE, "id error")},
    "hooks": {**fields(TERM, "hook result"), "error": PROSE},
    "timeline": {"activity": TERM, **fields(_TIME, "started ended"), "problem": PROSE},
    "calls": {**_CALL_RECORD, "errors": _error},
    "cabling": {**fields(NAME, "port mac slot"), **fields(fields(NAME, "switch port"), "heard wanted"), "state": TERM},
}
_RUN: Fields = {
    **fields(RUN_ID, "run_id held_by saved_plan"),
    **fields(TERM, "mode outcome lifecycle can_deploy"),
    **fields(PROSE, "error notes"),
    "doubts": fields(PROSE, "subject detail next_step"),
    "site": NAME,
    "exit_code": NUMBER,
    "plan_digest": ID,
    "options": _OPTIONS,
    "requested_by": _PERSON,
    "requested_at": _TIME,
}
_REPORT: Fields = {
    **_RUN,
    "format_version": NUMBER,
    "rackready_version": _VERSION,
    "written_at": _TIME,
    "not_checked": PROSE,
    "hooks": Each(TERM, ID),
    "package": {"name": PRODUCT, "sha256": _SHA256, "version": _VERSION, "warnings": PROSE},
    "decision": _DECISION,
    "cancellation": {"by": _PERSON, "at": _TIME},
    "standing_approval": _STANDING_APPROVAL,
    "restart_required": _RESTART,
    "expected": fields(NUMBER, "minutes restarts"),
    "template": TERM,
    "joins": {"way": TERM, **fields(NAME, "nodes run_on run_as")},
    "nodes": _NODE,
}
_STATUS: Fields = {
    **_RUN,
    **fields(_TIME, "expires_at finished_at"),
    "stage": TERM,
    "cancel_requested": NUMBER,
    "stalled": PROSE,
    "mandate": {"approval": _STANDING_APPROVAL},
    "nodes": {
        **fields(NUMBER, "pass_number paused"),
        **fields(PROSE, "waiting_for error"),
        **fields(_TIME, "since held_until"),
        "name": NAME,
        "stage": TERM,
    },
}
_SETTINGS: Fields = {
    **dict.fromkeys(Settings.model_fields, re.compile(r"\(set\)")),
    **fields(NUMBER, "verify_vault_challenge platform_authentication allow_self_approval allow_hooks history_days"),
    **fields(NUMBER, "calls_per_second poll_seconds winrm_poll_seconds usual_call_seconds call_deadline_seconds"),
    **fields(NUMBER, "script_timeout_seconds hook_timeout_seconds restart_timeout_seconds repair_timeout_seconds"),
    **fields(NUMBER, "approval_timeout_seconds facts_keep_seconds restart_settle_seconds lock_lease_seconds"),
    "secrets_need_approval": NUMBER,
    "arc_api_version": re.compile(r"\d{4}-\d\d-\d\d(-preview)?"),
}

FILES: Fields = {
    "versions.json": {
        **fields(_VERSION, "app command python windows"),
        **fields(NUMBER, "os_builds redacted"),
        "system": re.compile("Windows|Linux|Darwin"),
        "libraries": dict.fromkeys(LIBRARIES, _VERSION),
    },
    "status.json": _STATUS,
    **fields(_REPORT, "plan.json report.json"),
    **fields({"node": NAME, "facts": _FACTS}, "plan-facts.json report-facts.json"),
    "settings.json": {"app": _SETTINGS, "run": _OPTIONS},
    "specs.json": _SPEC,
    "errors.json": _error,
    "hindsight.json": {
        **fields(TERM, "stage codes foresight"),
        **fields(Kind.LABEL, "step test"),
        **fields(PROSE, "message remedy"),
        "target": NAME,
        "at": _TIME,
    },
    "events.jsonl": {**_RUN, **_DECISION, "event": TERM, "node": NAME, "seconds": NUMBER, "problem": PROSE},
}
