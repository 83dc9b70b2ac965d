"""What the reader does not take in is named, or refused."""

import pytest

from shared.options import RunOptions
from shared.report.building.digest import plan_digest
from shared.spec.problems import SpecError
from shared.spec.reader import read_site
from tests.support.sites import master_text

REMOTING = {"transport": "arc", "trusted_hosts": "exact", "unset": None}


def site_with(**os_configuration):
    return read_site(master_text(changes={"os_configuration": os_configuration}))


def test_keys_that_no_step_acts_on_are_named_without_their_values():
    site = site_with(clear_storage=True, remoting=REMOTING, domain_join=True, join_password={"hunter2": 1})

    assert set(site.ignored_keys) == {
        "os_configuration.remoting.trusted_hosts",
        "os_configuration.domain_join",
        "os_configuration.join_password",
    }
    (note,) = site.notes
    assert all(key in note for key in site.ignored_keys)


def test_a_key_with_a_space_or_a_dot_is_named_too():
    site = site_with(**{"domain join": True, "remoting.https_only": True, "password:hunter2": True})

    assert set(site.ignored_keys) == {"os_configuration.domain join", "os_configuration.remoting.https_only"}


def test_keys_that_ask_nothing_of_us_are_not_named():
    assert site_with(clear_storage=False, remoting={}, domain_join=None, **{"x-owner": "me"}).notes == ()


def test_a_large_section_does_not_crowd_out_another():
    site = site_with(baseline={f"key{n}": n for n in range(500)}, domain_join=True)

    assert site.notes == ("rackready does not act on os_configuration.baseline, os_configuration.domain_join",)


def test_ignored_keys_leave_the_digest_as_it_was():
    assert plan_digest(site_with(remoting=REMOTING), RunOptions(), []) == plan_digest(site_with(), RunOptions(), [])


SERVERS = [f"ntp{n}.example.com" for n in range(257)]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"networking.ntp_servers": SERVERS}, "ntp_servers: 257 entries are more than the limit of 256"),
        ({"networking.ntp_servers": " ".join(SERVERS)}, "ntp_servers: 257 entries are more than the limit of 256"),
        ({"networking.intents": [{"name": name} for name in SERVERS]}, "intents: 257 entries"),
        ({"networking.outbound.proxy": {"url": "http://proxy:80", "bypass": "x" * 40_000}}, "32 KB; shorten proxy"),
    ],
)
def test_what_every_node_gets_a_copy_of_has_a_limit(changes, words):
    with pytest.raises(SpecError, match=words):
        read_site(master_text(changes=changes))


def test_a_list_may_reach_its_limit():
    site = read_site(master_text(changes={"networking.ntp_servers": SERVERS[:256]}))

    assert site.nodes[0].ntp_servers == tuple(SERVERS[:256])
