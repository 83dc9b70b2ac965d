"""The two XML files of a package. The OEM's discovery manifest says what each of its packages must hash to."""

import re
from typing import IO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from shared.sbe.package import Package, PackageError

MAX_XML_BYTES = 16 * 2**20
_MAX_ELEMENTS = 200_000


def find_entry(manifest: IO[bytes], manifest_name: str, package_name: str) -> Package:
    """The package as the manifest describes it, which is without its files and its drivers."""
    updates = read_xml(manifest, manifest_name).findall(".//{*}ApplicableUpdate")
    named = [update for update in updates if _info(update, "UpdateName").casefold() == package_name.casefold()]
    if not named:
        raise PackageError(
            f"{manifest_name} has no entry for {package_name}. Use the manifest that came with the package, "
            "and keep the zip's name as the OEM gave it."
        )
    hashes = {_info(update, "PackageHash").lower() for update in named}
    if len(hashes) > 1:
        raise PackageError(f"{manifest_name} gives {len(hashes)} different hashes for {package_name}.")
    if not re.fullmatch(r"[0-9a-f]{64}", sha256 := hashes.pop()):
        raise PackageError(f"The PackageHash of {package_name} in {manifest_name} is missing or is not a SHA-256.")
    update = named[0]
    models = ((model.text or "").strip() for model in update.iterfind("{*}UpdateInfo/{*}SupportedModels/*"))
    required = update.iterfind(".//{*}RequiredPackages/{*}Package[@Type='Solution']")
    return Package(
        sha256=sha256,
        name=package_name,
        version=_info(update, "Version") or update.get("Version") or package_name.rpartition("_")[2],
        supported_models=tuple(filter(None, models)),
        solutions=tuple(filter(None, (each.get("Version", "").strip() for each in required))),
        files=(),
    )


def read_xml(stream: IO[bytes], name: str) -> Element:
    data = stream.read(MAX_XML_BYTES + 1)
    if len(data) > MAX_XML_BYTES or data.count(b"<") > 2 * _MAX_ELEMENTS:
        raise PackageError(
            f"{name} is too large: the limits are {MAX_XML_BYTES // 2**20} MB and {_MAX_ELEMENTS:,} elements."
        )
    parser = DefusedXMLParser(target=TreeBuilder(), forbid_dtd=True)
    try:
        parser.feed(data)
        root: Element = parser.close()
    except DefusedXmlException:
        raise PackageError(
            f"{name} declares a DTD or entities, as an XML bomb does and no SBE file needs to."
        ) from None
    except (ParseError, ValueError, LookupError) as error:  # The last two are for an encoding that is unknown.
        raise PackageError(f"{name} is not well-formed XML: {error}.") from None
    return root


def _info(update: Element, field: str) -> str:
    return update.findtext(f"{{*}}UpdateInfo/{{*}}{field}", "").strip()
