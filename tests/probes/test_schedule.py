from datetime import date
from itertools import product

import pytest

from tenancy import DynamicView, Mask, OwnMetastore
from tenancy.audit.probes import prove
from tenancy.audit.probes.subjects import Survey
from tenancy.model.problems import Refused
from tenancy.model.tables import Table
from tests.model.declaring import catalogs, crossing, project_plan, row_pool, schema_pool, shared, tenant
from tests.probes.scheduling import attempts, outputs_of, surveyed

STRATEGIES = ("metastore", "catalog", "schema", "rows")


def estate(each):
    own = [tenant("eu", isolation=OwnMetastore("eu-west-1")), tenant("uk", isolation=OwnMetastore("eu-west-2"))]
    places = {"c": None, "s": "teams", "r": "pool"}
    many = [tenant(f"{letter}{n}", pool) for letter, pool in places.items() for n in range(each)]
    return [schema_pool("teams"), row_pool("pool"), *own, *many]


def tried(scheduled):
    return {(each.prober.party.name, each.action, each.target.party.name) for each in scheduled}


def test_every_tenant_probes_and_is_probed_and_all_strategies_meet():
    scheduled = attempts(*estate(20))
    assert len({each.prober for each in scheduled}) == 66
    assert len({each.target for each in scheduled if each.target.application_id}) == 66
    assert {(each.prober.party.kind, each.target.party.kind) for each in scheduled} >= {*product(STRATEGIES, repeat=2)}


def test_the_number_of_probes_grows_linearly():
    few, more, most = (len(attempts(*estate(each), others=["dev"])) for each in (20, 40, 80))
    assert most - more == 2 * (more - few)


def test_all_pairs():
    scheduled = attempts(*map(tenant, "abcde"), others=["dev"], all_pairs=True)
    assert len({(each.prober, each.target) for each in scheduled}) == 5 * 4 + 2 * 5 * 5


def test_other_environments_meet_this_one_and_not_each_other():
    scheduled = attempts(tenant("a"), others=["dev", "test"])
    directions = {(each.prober.party.environment, each.target.party.environment) for each in scheduled}
    assert directions == {("prod", "dev"), ("dev", "prod"), ("prod", "test"), ("test", "prod")}


def test_attempts_come_from_both_workspaces():
    scheduled = attempts(tenant("a"), tenant("b", workspace="dedicated"))
    assert {(each.action, each.workspace.name) for each in scheduled if each.prober.party.name == "a"} == {
        *product(["read", "write"], ["example-prod-workspace", "example-b-prod-workspace"])
    }


def test_a_shared_catalog_may_be_read_from_its_own_environment_only():
    lines = tenant("a"), shared("ref"), catalogs("dwh")
    assert tried(attempts(*lines)) == {("a", "write", "ref"), ("a", "read", "dwh"), ("a", "write", "dwh")}
    assert ("a", "read", "ref") in tried(attempts(*lines, others=["dev"]))


@pytest.mark.parametrize(
    ("declared", "still_tried"),
    [({}, {"write"}), ({"access": "write"}, set()), ({"expires": date(2020, 1, 1)}, {"read", "write"})],
)
def test_a_crossing_is_not_tried_while_it_lasts(declared, still_tried):
    scheduled = tried(attempts(*map(tenant, "abc"), crossing(tenants=("a",), to="b", **declared)))
    assert {action for prober, action, target in scheduled if (prober, target) == ("a", "b")} == still_tried
    reads = [(prober, target) for prober, action, target in scheduled if action == "read"]
    assert {prober for prober, _ in reads} == {target for _, target in reads} == set("abc")


def test_only_synthetic_keys_enter_a_pools_own_tables():
    scheduled = attempts(*estate(3), all_pairs=True)
    keys = {each.canary.key for each in scheduled if each.canary.table == "pool_prod.gold.orders"}
    assert keys == {"'tenancy_canary_1'", "'tenancy_canary_2'"}


def test_what_is_left_out_is_named_and_untouched():
    view = DynamicView("v", source="silver.t", masks={"tenant_id": Mask("hash")})
    lines = [
        row_pool("closed", probe=False),
        row_pool("open", [Table("silver.t", columns={"tenant_id": "STRING"})], views=[view]),
        tenant("shy", probe={"prod": False}, readers="group:analysts"),
        tenant("late", status="suspended"),
    ]
    assert {each.name: each.reason.partition(",")[0] for each in surveyed(*lines).not_probed} == {
        "closed": "its tables opted out of canary rows",
        "open_prod.gold.v": "a view that does not show the key",
        "shy": "opted out",
        "late": "suspended",
        "analysts": "a synced group",
    }
    tables = {each.canary.table for each in attempts(*lines, all_pairs=True)}
    assert tables == {"closed_prod.gold.canary", "open_prod.gold.canary", "open_prod.silver.t"}


def test_a_tenant_that_is_declared_but_not_deployed_is_left_out():
    deployed, declared = (project_plan(*map(tenant, names)).stacks["prod"] for names in ("a", "ab"))
    (left_out,) = Survey(declared, outputs_of(deployed), "canary").environment().not_probed
    assert (left_out.name, left_out.reason) == ("b", "not deployed")


@pytest.mark.parametrize("stack", ["prod", "account", "nowhere"])
def test_only_a_deployed_environment_can_be_proved(stack):
    with pytest.raises(Refused, match="not a deployed environment"):
        prove(project_plan(tenant("a")).stacks, {"account": {"tenants": {}}}, stack)
