"""The keys that are each one parameter of Microsoft's templates, and go into the parameter file as they are."""

from shared.spec import values
from shared.spec.shapes import Key

_TEXT = values.matching(r".{1,2048}", "a text of up to 2,048 characters")
_ACCOUNT_TYPES = (
    *(f"Premium_{kind}" for kind in ("LRS", "ZRS")),
    *(f"Standard_{kind}" for kind in ("LRS", "ZRS", "GRS", "GZRS", "RAGRS", "RAGZRS")),
)


def _switch(path: str, what: str, default: str = "true") -> tuple[str, Key]:
    return f"security.{path}", Key(values.YES_OR_NO, f"Whether {what}. The default is {default}.")


PROTECTIONS = {
    "driftControlEnforced": _switch("drift_control", "security settings that drift are put back"),
    "credentialGuardEnforced": _switch("credential_guard", "Credential Guard is on"),
    "smbSigningEnforced": _switch("smb_signing", "SMB traffic is signed"),
    "bitlockerBootVolume": _switch("bitlocker_boot_volume", "the boot volume is encrypted"),
    "bitlockerDataVolumes": _switch("bitlocker_data_volumes", "the data volumes are encrypted"),
    "wdacEnforced": _switch("wdac", "Application Control is enforced"),
}
"""The templates turn each of these on, unless they are told not to."""

LABELS = {
    "securityLevel": ("security.level", {"recommended": "Recommended", "customized": "Customized"}),
    "networkingType": (
        "extensions.rackready.networking_type",
        {
            "switched": "switchedMultiServerDeployment",
            "switchless": "switchlessMultiServerDeployment",
            "single_server": "singleServerDeployment",
        },
    ),
    "networkingPattern": (
        "extensions.rackready.networking_pattern",
        {
            "hyper_converged": "hyperConverged",
            "converged_management_compute": "convergedManagementCompute",
            "converged_compute_storage": "convergedComputeStorage",
            "custom": "custom",
        },
    ),
}
"""Most templates take these, and none acts on them. Each has its key, and the templates' word for each of ours."""

KEYS: dict[str, tuple[str, Key]] = PROTECTIONS | {
    **{
        name: (path, Key(values.choice(words), "A label that the templates take and do not act on."))
        for name, (path, words) in LABELS.items()
    },
    "smbClusterEncryption": _switch("smb_cluster_encryption", "SMB traffic between nodes is encrypted", "false"),
    "streamingDataClient": _switch("telemetry.streaming_data", "metrics are sent to Microsoft"),
    "episodicDataUpload": _switch("telemetry.episodic_data_upload", "diagnostic logs are sent to Microsoft"),
    "euLocation": _switch("telemetry.eu_location", "that data stays in the European Union", "false"),
    "softDeleteRetentionDays": (
        "cluster.key_vault.soft_delete_retention_days",
        Key(values.whole_number(7, 90), "For how long a deleted secret can be recovered. The default is 30."),
    ),
    "logsRetentionInDays": (
        "cluster.diagnostics.logs_retention_days",
        Key(values.whole_number(0, 365), "For how long the vault's audit log is kept, or 0. The default is 30."),
    ),
    "storageAccountType": (
        "cluster.diagnostics.storage_account_type",
        Key(values.choice({kind: kind for kind in _ACCOUNT_TYPES}), "Of this account and of the witness's."),
    ),
    "sbePublisher": ("hardware.sbe.publisher", Key(_TEXT, "The package's publisher.")),
    "sbeFamily": ("hardware.sbe.family", Key(_TEXT, "The package's family of servers.")),
    "sbeVersion": ("hardware.sbe.version", Key(_TEXT, "The package's version.")),
    "sbeManifestSource": ("hardware.sbe.manifest_source", Key(_TEXT, "Where the package's manifest comes from.")),
    "sbeManifestCreationDate": ("hardware.sbe.manifest_creation_date", Key(_TEXT, "The date in that manifest.")),
    "partnerProperties": (
        "hardware.sbe.partner_properties",
        Key.sections(
            "Settings that the OEM's package asks for.",
            name=Key(_TEXT, "Its name.", required=True),
            value=Key(_TEXT, "Its value."),
        ),
    ),
}
"""By the name of the parameter."""
