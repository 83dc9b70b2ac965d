import pytest

from shared.parameters.file import parameter_file
from shared.report.building.observed import observe
from shared.report.model import Observed
from shared.spec.problems import SpecError
from shared.spec.reader import read_site
from tests.shared.parameters.sites import deployable
from tests.support import reports
from tests.support.bench import node_from
from tests.support.ports import ports_fact

SITE = read_site(deployable())


def parameters(rename_adapters, *names):
    report = reports.report(reports.found("n01"), reports.found("n02"), options={"rename_adapters": rename_adapters})
    nodes = [
        node.model_copy(update={"observed": Observed(port_names={"stor1": name})})
        for node, name in zip(report.nodes, names, strict=True)
    ]
    values = parameter_file(SITE, report.model_copy(update={"nodes": nodes})).document["parameters"]
    return values["intentList"]["value"][1]["adapter"], values["storageNetworkList"]["value"][0]["networkAdapterName"]


def test_a_run_notes_the_names_that_are_not_the_files():
    node = node_from(Ports=ports_fact(stor1={"name": "SLOT 3 Port 1"}, mgmt1={"name": "MGMT1"}))

    assert observe(node).port_names == {"stor1": "SLOT 3 Port 1"}


def test_ports_that_were_left_unrenamed_go_by_the_names_that_they_have():
    assert parameters(False, "Port3", "Port3") == (["Port3", "prov1"], "Port3")


def test_ports_that_are_yet_to_be_renamed_go_by_the_files():
    assert parameters(True, "Port3", "Port3") == (["stor1", "prov1"], "stor1")


def test_the_deployment_takes_one_name_for_all_nodes():
    with pytest.raises(SpecError, match="Port3 on n01, Port4 on n02"):
        parameters(False, "Port3", "Port4")
