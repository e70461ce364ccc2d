import pytest

from tenancy.model.tables import Table
from tests.model.declaring import planned, problems, project_plan, row_pool, schema_pool, tenant
from tests.probes.scheduling import outputs_of

ONE, TWO = "tenancy_canary_1", "tenancy_canary_2"


def keyed_by(key_type):
    return [Table("t", columns={"tenant_id": key_type})]


@pytest.mark.parametrize(
    ("arguments", "by_group", "mapped"),
    [
        ({}, [ONE, TWO], []),
        ({"membership": "mapping"}, [], [ONE, TWO]),
        ({"roster": {}}, [ONE], [TWO]),
        ({"roster": {}, "membership": "groups"}, [ONE, TWO], []),
        ({"tables": keyed_by("INT")}, ["2147483646", "2147483645"], []),
    ],
)
def test_they_enter_by_the_mechanisms_that_the_pool_uses(arguments, by_group, mapped):
    pool = planned(row_pool("p", **arguments))["p"]
    assert [group.name.partition("__")[2] for group in pool.groups if group.removable] == by_group
    assert [row.key for row in pool.pool.mapping_rows] == mapped


def test_no_real_tenant_can_take_their_names_or_keys():
    assert "not a legal name" in problems(tenant("p__canary_1"))
    assert "reserved" in problems(row_pool("p"), tenant("a", "p", key=ONE.upper()))
    assert "reserved" in problems(row_pool("p", keyed_by("TINYINT"), roster={126: "ann@acme.example"}))


def test_they_stay_out_of_the_tenants_output():
    outputs = outputs_of(project_plan(schema_pool("p"), tenant("a", "p")).stacks["prod"])
    assert (list(outputs["tenants"]), list(outputs["synthetic_tenants"])) == (["a"], ["p__canary_1", "p__canary_2"])


def test_they_purge_with_their_pool():
    plan = planned(schema_pool("p", status="purging"))["p__canary_1"]
    assert (plan.purging, plan.service_principal.active, plan.groups[0].members) == (True, False, ())
