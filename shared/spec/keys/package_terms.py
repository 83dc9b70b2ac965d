"""The keys about the SBE package, and about the version of Azure Local that the package must suit."""

from shared.spec.keys import values
from shared.spec.keys.shapes import Key

_SOLUTION = values.matching(
    r"(?i:latest(-preview)?)|\d{1,9}(\.\d{1,9}){3}", "a version such as 12.2610.1004.50, or latest"
)

KEYS: dict[str, tuple[str, Key]] = {
    "solution_version": (
        "deployment.solution_version",
        Key(_SOLUTION, "The version of Azure Local that will be deployed. The package must be made for it."),
    ),
    "os_version": (
        "provisioning.os_version",
        Key(_SOLUTION, "The version that the nodes were installed with. It stands in for deployment.solution_version."),
    ),
    "version": ("hardware.sbe.version", Key(values.matching(r".{1,64}", "a version"), "The package's version.")),
    "sha256": (
        "hardware.sbe.package_sha256",
        Key(values.matching(r"[0-9A-Fa-f]{64}", "64 hex digits"), "The SHA-256 of the package's zip."),
    ),
    "is_required": (
        "hardware.sbe.requirement",
        Key(values.choice({"required": True, "not_applicable": False}), "Whether the site needs a package."),
    ),
}
"""The path and the key that fill each field of `PackageTerms`."""
