import pytest

from tenancy.audit.probes import Control, Leftover, Proof
from tenancy.audit.probes.judging import judge
from tenancy.audit.probes.replies import Reply, failed_statement
from tests.model.declaring import row_pool, tenant
from tests.probes.scheduling import attempts

PASSED, FAILED = Control(True, "it is there"), Control(False, "it is not there")
REFUSED = failed_statement("[INSUFFICIENT_PERMISSIONS] User does not have SELECT on Table 't'. SQLSTATE: 42501")
MISSING = failed_statement("[TABLE_OR_VIEW_NOT_FOUND] The table or view `t` cannot be found. SQLSTATE: 42P01")
SCHEDULED = attempts(tenant("a"), tenant("b", workspace="dedicated"), row_pool("p"), tenant("c", "p"), all_pairs=True)


def judged(reply, control=PASSED, target="b", at_home=True, metastore_of=lambda workspace: "one"):
    reads = (each for each in SCHEDULED if (each.prober.party.name, each.action) == ("a", "read"))
    (attempt,) = (r for r in reads if r.target.party.name == target and (r.workspace == r.prober.workspace) == at_home)
    return judge(attempt, reply, control, metastore_of)


@pytest.mark.parametrize(
    ("message", "outcome"),
    [
        ("PERMISSION_DENIED: Catalog 'b_prod' is not accessible in current workspace", "denied"),
        ("[INSUFFICIENT_PERMISSIONS] Insufficient privileges:\nUser does not have USE CATALOG", "denied"),
        ("[PARSE_SYNTAX_ERROR] Syntax error at or near 'PERMISSION_DENIED'", "inconclusive"),
        ("[TABLE_OR_VIEW_NOT_FOUND] The table or view cannot be found", "inconclusive"),
        ("The warehouse is stopped", "inconclusive"),
        ("CANCELED", "inconclusive"),
    ],
)
def test_only_a_permission_error_is_a_denial(message, outcome):
    assert judged(failed_statement(message)).outcome == outcome


def test_without_its_control_a_refusal_means_nothing_but_a_leak_is_a_leak():
    assert judged(REFUSED, FAILED).outcome == "inconclusive"
    assert judged(Reply("answered", "1"), FAILED).outcome == "leaked"


def test_an_empty_answer_is_a_denial_only_behind_a_row_filter():
    assert judged(Reply("answered", "0"), target="c").outcome == "denied"
    assert judged(Reply("answered", "0"), FAILED, target="c").outcome == "inconclusive"
    assert judged(Reply("answered", "0")).outcome == "leaked"


def test_not_found_is_the_barrier_only_between_metastores_that_are_known_to_differ():
    assert judged(MISSING, metastore_of=lambda workspace: workspace.name).outcome == "denied"
    assert judged(MISSING, metastore_of=lambda workspace: workspace.name, at_home=False).outcome == "inconclusive"
    assert judged(MISSING, metastore_of=lambda w: None if "-b-" in w.name else "one").outcome == "inconclusive"


def test_only_a_foreign_workspace_may_turn_a_prober_away():
    assert judged(Reply("turned away", "403"), at_home=False).outcome == "denied"
    assert judged(Reply("turned away", "403")).outcome == "inconclusive"


def test_an_error_that_quotes_a_row_is_not_kept():
    probe = judged(failed_statement("[CAST_INVALID_INPUT] The value '4111 1111' cannot be cast"))
    assert probe.detail == "it failed, but not for lack of permission: CAST_INVALID_INPUT"


def test_verdicts():
    denied, unknown, leaked = judged(REFUSED), judged(MISSING), judged(Reply("answered", "1"))

    def verdict(*probes, leftovers=()):
        return Proof("prod", False, True, probes, leftovers=leftovers).verdict

    assert (verdict(denied), verdict(denied, unknown, leaked)) == ("isolated", "violation")
    assert {verdict(), verdict(denied, unknown), verdict(denied, leftovers=(Leftover("a", "b"),))} == {"unverified"}
