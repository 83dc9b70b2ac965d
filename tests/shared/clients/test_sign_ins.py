"""Over all nodes and runs, one version of the deployment user's password fails once at most."""

from datetime import UTC, datetime

import pytest

from shared.clients.records.sign_ins import Offer, SignIns, Trial, Turn
from shared.clients.store.folder import FolderStore
from shared.facts.secret_use import SignIn
from shared.scripts.sealing import NodeKey
from tests.support.sites import node_spec

ONE, OTHER = NodeKey(modulus="one", exponent="AQAB"), NodeKey(modulus="other", exponent="AQAB")
TRIAL, RETRY = Trial(id="a"), Trial(id="a", round=5)
WORKED, REFUSED = SignIn(result="worked"), SignIn(result="refused", detail="52e")


@pytest.fixture
def ledger(tmp_path):
    return SignIns(FolderStore(tmp_path))


def gets(ledger, key, nonce="call", trial=TRIAL):
    turn = ledger.claim(trial, Turn(key=key, nonce=nonce, since=datetime.now(UTC))).turn
    return turn is not None and turn.key == key


def test_no_other_node_gets_the_password_until_the_first_has_said_that_it_worked(ledger):
    assert [gets(ledger, ONE, "lost"), gets(ledger, OTHER), gets(ledger, ONE, "again")] == [True, False, True]

    ledger.settle(Offer(trial=TRIAL, key=ONE), "again", None)
    assert not gets(ledger, OTHER), "the call whose reply was lost may have failed"

    ledger.settle(Offer(trial=TRIAL, key=ONE), "third", WORKED)
    assert gets(ledger, OTHER)


def test_a_call_that_made_no_sign_in_gives_its_turn_back(ledger):
    gets(ledger, ONE)
    ledger.settle(Offer(trial=TRIAL, key=ONE), "call", None)

    assert gets(ledger, OTHER)


@pytest.mark.parametrize("failure", [REFUSED, SignIn(result="unanswered")])
def test_a_failure_stands_until_a_run_is_allowed_one_more_try(ledger, failure):
    gets(ledger, ONE)
    ledger.settle(Offer(trial=TRIAL, key=ONE), "call", failure)
    ledger.settle(Offer(trial=TRIAL, key=ONE), "late", WORKED)
    assert (gets(ledger, ONE), gets(ledger, OTHER), ledger.state(TRIAL).failure) == (False, False, failure)
    assert gets(ledger, ONE, trial=Trial(id="another version"))

    assert gets(ledger, OTHER, trial=RETRY)
    ledger.settle(Offer(trial=TRIAL, key=ONE), "late", failure)
    assert ledger.state(TRIAL).failure is None
    ledger.settle(Offer(trial=RETRY, key=OTHER), "call", failure)
    assert not gets(ledger, OTHER, trial=RETRY)


def test_a_key_is_not_used_for_a_file_that_describes_another_machine(ledger):
    ledger.keep_key(node_spec(), ONE)

    assert (ledger.key_of(node_spec()), ledger.key_of(node_spec(serial_number="OTHER"))) == (ONE, None)
