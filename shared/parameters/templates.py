"""Microsoft's templates, under quickstarts/microsoft.azurestackhci in Azure/azure-quickstart-templates.

Its folders for switchless storage and for custom storage addresses are samples of what `create-cluster` takes too.
"""

from enum import StrEnum

from shared.parameters.worksheet import Worksheet

_REPOSITORY = "https://raw.githubusercontent.com/Azure/azure-quickstart-templates"


class Template(StrEnum):
    DOMAIN = "create-cluster"
    DOMAIN_SAN = "create-cluster-san"
    DOMAIN_ISCSI = "create-cluster-san-iscsi"
    DOMAIN_RACKS = "create-cluster-rac-enabled"
    LOCAL = "create-adless-cluster-external-dns"
    LOCAL_SAN = "create-cluster-adless-san"
    LOCAL_RACKS = "create-rack-aware-adless-cluster-external-dns"

    @property
    def uri(self) -> str:
        return f"{_REPOSITORY}/{_COMMITS[self]}/quickstarts/microsoft.azurestackhci/{self}/azuredeploy.json"

    @property
    def takes_only_standard_lrs(self) -> bool:
        """Where the copies of a template disagree, Resource Manager is left to judge."""
        return self in (Template.DOMAIN_SAN, Template.LOCAL_RACKS)


# Resource Manager refuses a parameter that is not declared, and Microsoft has renamed and removed some before.
_COMMITS = {
    Template.DOMAIN: "b56eb9051390299afe2d913bf2d10861fef279fd",
    Template.DOMAIN_SAN: "b173cdd6ed3a114723f499e9386335645ea4bdc4",
    Template.DOMAIN_ISCSI: "a3ae31e5e0e20ae8b32efdc21e2c160104281f2e",
    Template.DOMAIN_RACKS: "a3ae31e5e0e20ae8b32efdc21e2c160104281f2e",
    Template.LOCAL: "cc32ad30471f0400700713731dcf6bd365a4fbbc",
    Template.LOCAL_SAN: "a6cd0e8ff4a6267b738e27269e230f39762763ff",
    Template.LOCAL_RACKS: "1550b6fff4baefeab95ba21435405ee3a2b374da",
}


def template_for(sheet: Worksheet) -> Template:
    if sheet.on_iscsi and sheet.in_domain:
        return Template.DOMAIN_ISCSI
    if sheet.on_san:
        return Template.DOMAIN_SAN if sheet.in_domain else Template.LOCAL_SAN
    if sheet.rack_aware:
        return Template.DOMAIN_RACKS if sheet.in_domain else Template.LOCAL_RACKS
    return Template.DOMAIN if sheet.in_domain else Template.LOCAL
