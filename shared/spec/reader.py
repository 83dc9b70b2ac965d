"""Reads a master file into a spec, or says everything that is wrong with it."""

from typing import Any

from pydantic_core import to_json

from shared.spec.key_checks import check_misplaced_keys, ignored_keys
from shared.spec.keys.run_keys import MASTER_FILE
from shared.spec.loading.older_files import require_current_schema, with_real_names
from shared.spec.loading.parsing import parse
from shared.spec.model import NodeSpec, SiteSpec
from shared.spec.problems import Place, SpecError, SpecProblem, UniqueValues
from shared.spec.sections.deployment import read_deployment, read_package_terms, read_template_settings
from shared.spec.sections.nodes import CodeObjection, check_acceptances, read_common, read_node
from shared.spec.sections.ports import check_site_network, with_uses_of_ports

_MOST_IN_COMMON = 32 * 1024
"""Bytes. Each node's spec has a copy, so a small file could otherwise become gigabytes."""


def read_site(data: bytes | str, objection_to_accepting: CodeObjection = lambda code: None) -> SiteSpec:
    problems: list[SpecProblem] = []
    root = parse(data, problems)
    require_current_schema(root)
    root, contradictions = with_real_names(root)
    file = MASTER_FILE.entry(root, Place(root.line, "", problems))
    check_misplaced_keys(root, file)
    check_acceptances(file, objection_to_accepting)
    check_site_network(file.section("networking", "management"))
    common, claims = read_common(root, file, problems), UniqueValues()
    settings = read_template_settings(root, contradictions, problems)
    deployment = read_deployment(root, file, settings, problems)
    nodes = [read_node(node, file, common, claims) for node in file.each("nodes")]
    terms = read_package_terms(root, file, problems)
    problems += _check_size(common)
    if problems:
        raise SpecError(problems)
    specs = [
        with_uses_of_ports(NodeSpec.model_validate(fields | {"deployment": deployment}), node, settings)
        for fields, node in zip(nodes, file.each("nodes"), strict=True)
    ]
    name = file.section("cluster")["name"]
    unused = {"ignored_keys": ignored_keys(root), "template_settings": settings, "package_terms": terms}
    return SiteSpec.model_validate({"name": name, "nodes": specs} | unused)


def _check_size(common: dict[str, Any]) -> list[SpecProblem]:
    sizes = {name: len(to_json(value)) for name, value in common.items()}
    if sum(sizes.values()) <= _MOST_IN_COMMON:
        return []
    largest = max(sizes, key=sizes.__getitem__)
    return [SpecProblem(None, "", f"what all nodes share is over the limit of 32 KB; shorten {largest}")]
