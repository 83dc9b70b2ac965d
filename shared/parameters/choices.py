"""The site's choices: where in Azure the cluster is, its security and telemetry, and the OEM's package."""

import re

from shared.parameters.worksheet import Parameters, Worksheet
from shared.spec.keys import template_keys
from shared.spec.model import Architecture

_REGIONS = (
    *("australiaeast", "canadacentral", "centralindia", "eastus"),
    *("japaneast", "southcentralus", "southeastasia", "westeurope"),
)
"""The public regions for which Microsoft lists Azure Local's endpoints. It adds to them, so another is only doubted."""
_OTHER_CLOUDS = ("usgov", "usdod", "usnat", "ussec", "china")
_PACKAGE_NAME = re.compile(r"SBE_([^_]+)_(.+)_([^_]+)", re.IGNORECASE)
_PACKAGE = ("sbePublisher", "sbeFamily", "sbeVersion")


def region(sheet: Worksheet) -> Parameters:
    settings = sheet.settings
    if settings.is_disconnected:
        sheet.refuse("scenario.connectivity", "is disconnected, and Microsoft's templates are for connected sites")
    if (settings.cloud or "public").lower() != "public":
        sheet.refuse("scenario.cloud", "is not public, and other clouds have templates of their own")
    regions = ", ".join(_REGIONS)
    if settings.region is None:
        sheet.notes.append(f"The file has no azure.location, so the resource group's region must be one of {regions}.")
    elif settings.region.startswith(_OTHER_CLOUDS):
        message = f"{settings.location} is in a government's cloud, and those have templates of their own"
        sheet.refuse("azure.location", message)
    elif settings.region not in _REGIONS:
        sheet.notes.append(f"azure.location is {settings.location}, which is not one of Azure Local's: {regions}.")
    return {"location": settings.location}


def direct(sheet: Worksheet) -> Parameters:
    given = sheet.settings.direct
    if weakened := [path for name, (path, _) in template_keys.PROTECTIONS.items() if given.get(name) is False]:
        sheet.notes.append(f"The file turns off {', '.join(weakened)}, against Microsoft's recommended settings.")
    # A property is a pair even where its value is empty.
    pairs = [each for each in given.get("partnerProperties", ()) if "name" in each]
    properties = [{"name": each["name"], "value": each.get("value", "")} for each in pairs]
    # The template for iSCSI has no labels, and Resource Manager refuses a parameter that is not declared.
    undeclared = template_keys.LABELS if sheet.on_iscsi and sheet.in_domain else ()
    return given | dict.fromkeys(undeclared) | {"partnerProperties": properties or None}


def package(sheet: Worksheet) -> Parameters:
    """The package that a run delivered fills in what the file leaves open."""
    given, used = sheet.settings.direct, sheet.report.package if sheet.report else None
    found: Parameters = {}
    if used and (named := _PACKAGE_NAME.fullmatch(used.name)):
        found = dict(zip(_PACKAGE, (named[1], named[2], used.version or named[3]), strict=True))
    for name, actual in found.items():
        if str(given.get(name, actual)).casefold() != actual.casefold():
            sheet.refuse(template_keys.DIRECT_KEYS[name][0], f"is {given[name]}, but the run's package has {actual}")
    lacking = [template_keys.DIRECT_KEYS[name][0] for name in _PACKAGE if name not in given and not found]
    if lacking and (used or sheet.first.sbe.path or len(lacking) < len(_PACKAGE)):
        keys = ", ".join(lacking)
        sheet.notes.append(f"No SBE package is named. Give {keys}, or the --report of a run that had one.")
    return found


def left_out(sheet: Worksheet) -> Parameters:
    """Adds no parameter. It names what the file describes and the deployment will not bring about."""
    is_hybrid = sheet.first.architecture is Architecture.HYBRID
    keys = (
        *sheet.settings.left_out,
        *(["storage.san"] if is_hybrid else []),
        *(["networking.cluster_networks"] if sheet.deployment.cluster_networks and not sheet.on_san else []),
        *(["networking.storage.networks"] if sheet.deployment.storage_networks and sheet.on_san else []),
    )
    if keys:
        sheet.notes.append(f"This template has no parameter for {', '.join(keys)}. The deployment leaves that to you.")
    return {}
