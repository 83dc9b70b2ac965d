"""What Microsoft's Environment Checker says of a node."""

from pydantic import JsonValue

from shared.facts.node import Fact, Target
from shared.items import Severity
from shared.model import Model
from shared.spec.model import Architecture, NodeSpec


class Failure(Model):
    name: str
    target: str
    severity: Severity
    detail: str
    remedy: str


class Validator(Model):
    name: str
    error: str | None = None
    results: int
    failed: int
    critical: int
    failures: tuple[Failure, ...]
    """Only the first few failures, with the critical ones first."""


class Checker(Model):
    validators: tuple[Validator, ...]
    """The validators that are installed on the node."""


def inapplicable_tests(spec: NodeSpec) -> dict[str, str]:
    """Run alone, the checker takes a node for a one-node cluster on blank local disks, which the site may not be.

    Gives each test that the deployment will not run in that way, by a part of its name, with the reason.
    """
    tests = {"IsNotPartofDomain": "a deployment does not run this test"}
    if spec.deployment.node_count != 1:
        tests["PhysicalDisk_AllFlash"] = "only a cluster of one node needs one type of flash"
    if spec.architecture is Architecture.SAN:
        tests["PhysicalDisk"] = "its storage is on a SAN"
    if spec.keep_storage:
        tests |= dict.fromkeys(("PhysicalDisk", "StoragePool"), "its storage pool is to be kept")
    return tests


def _site(target: Target) -> dict[str, JsonValue]:
    return {"Region": target.template_settings.region or "", "Inapplicable": [*inapplicable_tests(target.spec)]}


ENVIRONMENT_CHECKER = Fact("EnvironmentChecker", Checker, _site, steady=False)
