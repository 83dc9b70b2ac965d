"""The parameter file. It holds what is particular to the site, and leaves the rest to the template's defaults."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from shared.parameters import choices, cluster, identity, intents, iscsi, network, storage
from shared.parameters.templates import Template, template_for
from shared.parameters.worksheet import Parameters, VaultReference, Worksheet
from shared.report.text import count
from shared.spec.model import ArcMachine, NodeSpec, SiteSpec
from shared.spec.problems import SpecError, SpecProblem

if TYPE_CHECKING:
    from shared.report.formats.render import Rendered
    from shared.report.model import Report

_SCHEMA = "https://schema.management.azure.com/schemas/2019-04-01/deploymentParameters.json#"
_PORT_KEYS = ("adapter", "networkAdapterName")
_PARTS = (
    cluster.cluster,
    choices.region,
    cluster.vault,
    cluster.witness,
    cluster.racks,
    cluster.layout,
    identity.local_admin,
    identity.directory,
    network.management,
    intents.intents,
    storage.storage,
    choices.direct,
    choices.package,
    choices.left_out,
)


@dataclass(frozen=True)
class ParameterFile:
    template: Template
    scenario: str
    """The kind of site, in words, which explains the choice of template."""
    beside: ArcMachine
    document: dict[str, Any]
    notes: tuple[str, ...]

    @property
    def advice(self) -> tuple[str, ...]:
        """What the person who runs Microsoft's deployment must know first."""
        group, witness = self.beside.resource_group, self.document["parameters"]["clusterWitnessStorageAccountName"]
        return (
            "Whoever runs it must be able to assign roles, and needs Azure Stack HCI Administrator and Reader on the "
            f"subscription. On {group}, they need Key Vault Data Access Administrator, Key Vault Secrets Officer, "
            "Key Vault Contributor and Storage Account Contributor. On the passwords' vault, they need "
            "Microsoft.KeyVault/vaults/deploy/action.",
            f"Already in Validate, it writes the storage account {witness['value']} in {group}, even for a cluster "
            "with no witness. An account of that name in the group gets the template's settings, and one elsewhere "
            "makes it fail.",
            "Never validate again after a failed deployment. Resume the deployment instead.",
        )

    def command(self, saved_as: str) -> str:
        """The cluster goes into its machines' resource group."""
        where = ("--subscription", self.beside.subscription_id, "--resource-group", self.beside.resource_group)
        what = ("--template-uri", self.template.uri, "--parameters", saved_as)
        return shlex.join(("az", "deployment", "group", "create", *where, *what))

    def render(self) -> "Rendered":
        # `validate` uses this module, and must not wait for the libraries of the report's formats.
        from shared.report.formats.render import Rendered

        return Rendered(json.dumps(self.document, indent=2).encode() + b"\n", "application/json")


def parameter_file(site: SiteSpec, report: "Report | None" = None, provider_id: str | None = None) -> ParameterFile:
    """Raises SpecError with all that is missing. If no resource provider ID is given, `az` asks for it."""
    sheet = Worksheet(site, report)
    template, values = _work_out(sheet, provider_id)
    if sheet.problems:
        raise SpecError(sheet.problems)
    parameters = {name: _parameter(value) for name, value in values.items() if value is not None}
    if "arcNodeResourceIds" in parameters and any(node.arc.name.lower() != node.name.lower() for node in site.nodes):
        # Nothing else in the file says which machine is which node, and `init` will not guess.
        parameters["arcNodeResourceIds"]["metadata"] = {"nodes": [node.name for node in site.nodes]}
    return ParameterFile(
        template=template,
        scenario=_scenario(sheet),
        beside=sheet.first.arc,
        document={"$schema": _SCHEMA, "contentVersion": "1.0.0.0", "parameters": parameters},
        notes=tuple(dict.fromkeys(sheet.notes)),
    )


def file_problems(site: SiteSpec) -> tuple[SpecProblem, ...]:
    """Why the master file would give no parameter file, even with all that the nodes and the caller supply."""
    sheet = Worksheet(site, report=None, is_file_alone=True)
    _work_out(sheet, provider_id=None)
    return tuple(sheet.problems)


def _work_out(sheet: Worksheet, provider_id: str | None) -> tuple[Template, Parameters]:
    values: Parameters = {
        "deploymentMode": "Validate",
        "hciResourceProviderObjectID": provider_id or sheet.settings.resource_provider_id,
    }
    for part in _PARTS:
        values |= part(sheet)
    template = template_for(sheet)
    if template.takes_only_standard_lrs and values.get("storageAccountType") not in (None, "Standard_LRS"):
        sheet.refuse("cluster.diagnostics.storage_account_type", f"must be Standard_LRS for the template {template}")
    if template is Template.DOMAIN_ISCSI:
        values = iscsi.with_iscsi(sheet, values)
    elif sheet.on_iscsi:
        sheet.notes.append("Without a domain, no template takes storage.san.iscsi. Connect the targets first.")
    return template, _with_names_on_the_nodes(sheet, values)


def _parameter(value: object) -> dict[str, Any]:
    if isinstance(value, VaultReference):
        return {"reference": {"keyVault": {"id": value.vault_id}, "secretName": value.secret}}
    return {"value": value}


def _scenario(sheet: Worksheet) -> str:
    nodes = len(sheet.site.nodes)
    words = (
        "Active Directory" if sheet.in_domain else "local identity",
        "iSCSI SAN" if sheet.on_iscsi else "SAN" if sheet.on_san else "S2D",
        "" if nodes == 1 else "switchless" if sheet.switchless else "switched",
        count(nodes, "node") + (" in two racks" if sheet.rack_aware else ""),
    )
    return ", ".join(filter(None, words))


def _with_names_on_the_nodes(sheet: Worksheet, values: Parameters) -> Parameters:
    """The deployment finds ports by name, so ports that a run has left unrenamed go by the names that they have."""
    if sheet.report is None or sheet.report.options.rename_adapters:
        return values
    nodes = sheet.site.nodes
    renamed = {name: _renamed(sheet, nodes, value) for name, value in values.items() if name != "nodes"}
    if "nodes" in values:  # Each node has iSCSI ports of its own.
        renamed["nodes"] = [_renamed(sheet, [node], own) for node, own in zip(nodes, values["nodes"], strict=True)]
    return values | renamed


def _renamed(sheet: Worksheet, nodes: Sequence[NodeSpec], value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {inner: _renamed(sheet, nodes, each, inner) for inner, each in value.items()}
    if isinstance(value, list):
        return [_renamed(sheet, nodes, each, key) for each in value]
    return _name_on(sheet, nodes, value) if key in _PORT_KEYS and value else value


def _name_on(sheet: Worksheet, nodes: Sequence[NodeSpec], name: str) -> str:
    found = {node.name: sheet.observed(node).port_names.get(name.casefold(), name) for node in nodes}
    real = found[nodes[0].name]
    if any(other.casefold() != real.casefold() for other in found.values()):
        names = ", ".join(f"{each} on {node}" for node, each in found.items())
        advice = "The deployment takes one name for all. Apply without --no-rename-adapters."
        sheet.refuse(f"nodes[].network_adapters[{name}]", f"is {names}. {advice}")
    elif real != name:
        sheet.notes.append(f"The run left the ports' names alone, so {name} is written as {real}.")
    return real
