"""The keys that only the deployment's parameter file needs. No run acts on them, so none can make a file invalid."""

from shared.spec.keys import network_keys, values
from shared.spec.keys.shapes import WORDS, Key, ListOf, MapOf, Value
from shared.spec.model import OutboundPath, VolumeMode
from shared.spec.spelling import bare

_ACCOUNT = values.matching(r"[a-z0-9]{3,24}", "a storage account's name: 3 to 24 small letters and digits")
_VAULT = values.matching(
    r"(?!.*--)[A-Za-z][A-Za-z0-9-]{1,22}[A-Za-z0-9]", "a vault's name: 3 to 24 letters, digits and single inner hyphens"
)
_TEXT = values.matching(r".{1,2048}", "a text of up to 2,048 characters")
_ACCOUNT_TYPES = (
    *(f"Premium_{kind}" for kind in ("LRS", "ZRS")),
    *(f"Standard_{kind}" for kind in ("LRS", "ZRS", "GRS", "GZRS", "RAGRS", "RAGZRS")),
)
_WITNESS = values.choice({"cloud": True, "none": False, "no_witness": False})


def _has_cloud_witness(text: str) -> object:
    if bare(text) == "fileshare":
        raise ValueError("is for disconnected sites; Microsoft's templates take cloud or none")
    return _WITNESS.convert(text)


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

DIRECT_KEYS: dict[str, tuple[str, Key]] = PROTECTIONS | {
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
"""Each of these is one parameter, under whose name it stands here, and goes into the parameter file as it is."""

_SITE_KEYS = {
    "cloud": ("scenario.cloud", Key(values.NAME, "Parameter files are written for the public cloud only.")),
    "is_disconnected": (
        "scenario.connectivity",
        Key(values.choice({"connected": False, "disconnected": True}), "Only a connected site gets a parameter file."),
    ),
    "outbound_path": (
        "scenario.outbound_path",
        Key(values.one_of(OutboundPath), "How the nodes reach Azure."),
    ),
    "arc_gateway": (
        "networking.outbound.arc_gateway.name",
        Key(values.NAME, "The nodes' Arc gateway."),
    ),
    "tags": ("tags", Key(MapOf(values.matching(r".{1,256}", "a tag of up to 256 characters")), "The site's tags.")),
    "location": ("azure.location", Key(values.NAME, "The cluster's region. By default, the resource group's.")),
    "tenant_id": ("azure.tenant_id", Key(values.GUID, "By default, the subscription's.")),
    "deployer": (
        "extensions.rackready.deployer",
        Key(values.GUID, "The object ID of the user or service principal that will deploy, whose roles are checked."),
    ),
    "resource_provider_id": (
        "azure.hci_resource_provider_object_id",
        Key(values.GUID, "The object ID that the Microsoft.AzureStackHCI Resource Provider has in the tenant."),
    ),
    "vaults": (
        "key_vaults",
        network_keys.each_named(
            "Where the vaults that hold the passwords are.",
            resource_group=Key(values.RESOURCE_GROUP, "Its resource group, which should not be the machines'."),
            subscription_id=Key(values.SUBSCRIPTION, "By default, azure.subscription_id."),
        ),
    ),
    "cluster_vault": ("cluster.key_vault.name", Key(_VAULT, "The vault in which the cluster keeps its secrets.")),
    "create_vault": (
        "cluster.key_vault.create_new",
        Key(values.YES_OR_NO, "Whether the deployment creates it. By default, unless it is one of key_vaults."),
    ),
    "diagnostics_account": ("cluster.diagnostics.storage_account", Key(_ACCOUNT, "Keeps that vault's audit log.")),
    "cloud_witness": (
        "cluster.witness.type",
        Key(Value(_has_cloud_witness), "By default, cloud for 2 to 4 nodes."),
    ),
    "witness_account": ("cluster.witness.storage_account", Key(_ACCOUNT, "The cloud witness's storage account.")),
    "custom_location": ("azure.custom_location", Key(values.NAME, "The name of the cluster's custom location.")),
    "naming_prefix": (
        "cluster.naming_prefix",
        Key(values.matching(r"[A-Za-z0-9-]{1,8}", "1 to 8 letters, digits and hyphens"), "Begins objects' names."),
    ),
    "ou_path": (
        "identity.active_directory.ou_path",
        Key(
            values.matching(r"(?=.{1,2048}$)[Oo][Uu]=.+, *[Dd][Cc]=.+", "a path such as OU=lab,DC=example,DC=com"),
            "The organisational unit that was prepared for the cluster.",
        ),
    ),
    "user_password": (
        "identity.active_directory.lcm_user.password",
        Key(values.SECRET_REFERENCE, "The deployment user's secret, as keyvault://<vault>/<secret>."),
    ),
    "dns_zone": ("identity.local_identity.dns_zone", Key(values.DOMAIN, "The DNS zone that holds the nodes' names.")),
    "uses_dns_forwarder": (
        "identity.local_identity.dns_server_config",
        Key(
            values.choice({"use_dns_server": False, "use_forwarder": True}),
            "Whether the site's DNS servers hold the zone, or the cluster does and forwards other names.",
        ),
    ),
    "dns_forwarders": (
        "identity.local_identity.dns_forwarders",
        Key(ListOf(values.ADDRESS, WORDS), "The DNS servers that the cluster forwards to."),
    ),
    "volumes": (
        "storage.configuration_mode",
        Key(
            values.choice({mode.name.lower(): mode for mode in VolumeMode}),
            "Which volumes the deployment creates. With keep_storage, pools and data disks are never wiped.",
        ),
    ),
}

KEYS = _SITE_KEYS | network_keys.KEYS | DIRECT_KEYS
"""The path and the key of all that fills `TemplateSettings`."""
