from datetime import date
from uuid import UUID

import pytest

from tenancy import DynamicView, Group, Mask, OwnMetastore, RowFilter, Storage, Table
from tests.model.declaring import (
    ORDERS,
    catalogs,
    crossing,
    members,
    planned,
    problems,
    project_plan,
    row_pool,
    schema_pool,
    shared,
    tenant,
)

ANN, GIL = "ann@acme.example", "gil@globex.example"
SSN = {"ssn": "STRING", "age": "INT"}


def schemas(component):
    return [schema.full_name.partition(".")[2] for schema in component.schemas]


def test_only_the_test_environment_has_fixtures_and_ci():
    assert schemas(planned(catalogs("dwh"))["dwh"]) == ["bronze", "silver", "gold"]
    in_test = planned(catalogs("dwh"), catalogs("sales"), stack="test")["dwh"]
    assert schemas(in_test) == ["fixtures", "ci", "bronze", "silver", "gold"]
    assert [volume.full_name for volume in in_test.volumes] == ["dwh_test.ci.reports"]


def test_arguments_by_environment():
    acme = tenant("acme", workspace={"prod": "dedicated"}, readers={"dev": ANN}, environments=["dev", "prod"])
    assert planned(acme)["acme"].workspace
    assert not planned(acme, stack="dev")["acme"].workspace
    assert members(planned(acme, stack="dev")["acme"])["readers"] == {ANN}
    assert members(planned(acme)["acme"])["readers"] == set()
    assert "acme" not in planned(acme, stack="test")


def test_a_roster_by_environment_may_be_empty():
    assert planned(row_pool("p", roster={"dev": [], "prod": []}))["p"].pool.roster == ()


def test_a_generator_serves_every_environment():
    lines = tenant("acme", readers=(person for person in [ANN])), row_pool("p", roster=((k, GIL) for k in "a"))
    for stack in ("dev", "prod"):
        plan = planned(*lines, stack=stack)
        assert members(plan["acme"])["readers"] == {ANN}
        assert [entry.key for entry in plan["p"].pool.roster] == ["a"]


def test_a_shared_catalog_is_granted_once_whatever_the_number_of_tenants():
    own = tenant("own", isolation=OwnMetastore("eu-central-1"))
    plan = planned(shared("ref"), tenant("a"), tenant("b", workspace="dedicated"), own, row_pool("p"))["ref"]
    assert set(plan.catalog.grants) == {
        "environment_prod_admins",
        "catalog_ref_prod_access",
        "catalog_ref_prod_writers",
    }
    assert members(plan)["access"] == {
        *(f"group:tenant_{name}_prod_{role}" for name in "ab" for role in ("readers", "writers")),
        "group:pool_p_prod_access",
    }
    assert plan.catalog.read_only_workspaces == ("example-b-prod-workspace",)


def test_nothing_but_use_catalog_is_granted_on_a_pool():
    plan = planned(schema_pool("s"), row_pool("r"), tenant("a", pool="s"), tenant("b", pool="r"))
    for pool in "sr":
        assert set(plan[pool].catalog.grants.values()) == {("USE_CATALOG",)}
    assert {schema.grants.get("pool_r_prod_access") for schema in plan["r"].schemas} == {("USE_SCHEMA",), None}


def test_membership_of_a_row_pool():
    uuid = UUID(int=7)
    lines = tenant("a", pool="p"), tenant("b", pool="p", key=uuid)
    pool = planned(row_pool("p", roster={"c": GIL}), *lines)["p"]
    assert members(pool)["a"] == {"group:tenant_a_prod_readers"}
    assert {(row.key, row.member) for row in pool.pool.mapping_rows} >= {
        (str(uuid), "group:tenant_b_prod_readers"),
        ("c", GIL),
    }
    by_group = planned(row_pool("p", roster={"c": GIL}, membership="groups"))["p"]
    assert (members(by_group)["c"], by_group.pool.mapping_table) == ({GIL}, None)
    assert "a" not in members(planned(row_pool("p", membership="mapping"), lines[0])["p"])


@pytest.mark.parametrize(("today", "readers"), [(date(2030, 1, 1), {ANN, GIL}), (date(2030, 1, 2), {GIL})])
def test_a_crossing_lasts_through_its_last_day(today, readers):
    for listed in ([GIL], [GIL, ANN]):
        lines = tenant("acme", readers=ANN), tenant("globex", readers=listed)
        globex = planned(*lines, crossing(ANN, to="globex", expires="2030-01-01"), today=today)["globex"]
        assert members(globex)["readers"] == readers
        assert ANN not in globex.tenant.members


def test_crossings_do_not_chain():
    lines = tenant("a", readers=ANN), tenant("b", readers=GIL), tenant("c")
    plan = planned(*lines, crossing(tenants=("a",), to="b"), crossing(tenants=("b",), to="c"))
    assert members(plan["c"])["readers"] == {GIL, "service_principal:tenant_b_prod_workloads"}


def test_a_tenant_that_crosses_leaves_its_visitors_behind():
    lines = tenant("a", readers=ANN), tenant("b", readers=[GIL, ANN]), tenant("c")
    plan = planned(*lines, crossing(tenants=("b",), to="c"), crossing(ANN, to="b"))
    assert ANN not in members(plan["c"])["readers"]


def test_a_suspended_tenant_admits_no_one():
    plan = planned(tenant("a", readers=ANN, status="suspended"), crossing(GIL, to="a"))["a"]
    assert members(plan) == {"readers": set(), "writers": set()}
    assert not plan.service_principal.active


def with_table(*tables, **arguments):
    return [tenant("a", tables=tables, **arguments)]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([tenant("Acme")], "single underscores: 'acme'"),
        ([tenant("a-b"), tenant("a_b")], "'a-b' is not a legal name"),
        ([tenant("a__b")], "not a legal name"),
        ([tenant("a", readers=Group("admins"))], "Unity Catalog accepts only account groups"),
        ([tenant("a", readers=Group("account users"))], "contains every tenant"),
        ([tenant("a", readers="analysts")], "Group('analysts')"),
        ([tenant("a"), tenant("b", readers=Group("tenant_a_prod_readers"))], "one of this stack's own groups"),
        ([tenant("a", status="paused")], "'paused' is not accepted"),
        ([tenant("a", layers=["raw", "landing"])], "'landing' is reserved"),
        ([tenant("a", layers={"raw", "gold"})], "a set has no order"),
        ([tenant("a", environments={"prod": True})], "it is a mapping"),
        ([tenant("a", readers=Group(None))], "is not an e-mail address"),
        ([tenant("a", pool="p", key=["x", "y"]), row_pool("p")], "cannot be a tenant key"),
        ([tenant("a", tags={"tenant": "b"})], "is reserved"),
        ([tenant("a", storage=Storage(kms=True))], "Did you mean 'kms_key'?"),
        ([tenant("a", storage=Storage(ingest_roles="arn:aws:iam::111122223333:role/*"))], "no wildcard"),
        ([tenant("a", workspace=123)], "would serve both Tenant('a') in dev and"),
        ([tenant("a", environments=["prd"])], "Did you mean 'prod'?"),
        ([tenant("a", isolation=OwnMetastore("us-east-1"))], "own catalog, workspace, key and AWS account"),
        ([tenant(f"t{n}", workspace="dedicated") for n in range(3)], "need 12 in the account, and the limit is 10"),
        ([tenant(f"t{n}") for n in range(334)], "quotas.iamRoles"),
        ([tenant("a", pool="p"), row_pool("p", environments="dev")], "does not exist in prod"),
        ([tenant("a", pool="p", workspace="dedicated"), schema_pool("p")], "uses the pool's workspace"),
        ([tenant("reference", pool="p"), schema_pool("p")], "keeps the schema name"),
        ([tenant("a", pool="p"), schema_pool("p", status="purging")], "its pool 'p' is purging"),
        ([tenant("a", pool="p", writers=ANN), row_pool("p")], "no tenant may write"),
        ([tenant("a", pool="p"), row_pool("p"), crossing(ANN, to="a", access="write")], "no tenant may write"),
        ([tenant("a", pool="p"), row_pool("p", roster={"A": ANN})], "but for case"),
        ([tenant("a", pool="p", key="A-1"), row_pool("p", membership="groups")], "part of a group's name"),
        ([tenant("a", pool="p"), row_pool("p", [Table("t", columns={"tenant_id": "INT"})])], "is not a INT"),
        ([row_pool("p", [ORDERS, Table("t", columns={"tenant_id": "INT"})])], "the pool's key is STRING"),
        ([row_pool("p", [Table("t", columns={"tenant_id": "DOUBLE"})])], "cannot be DOUBLE"),
        ([row_pool("p", [Table("t", columns={"tenantid": "STRING"})])], "has no column 'tenant_id'"),
        ([row_pool("p", [Table("t", columns=ORDERS.columns, masks={"tenant_id": Mask("null")})])], "is masked"),
        ([row_pool("p", [Table("t", columns=ORDERS.columns, filter=RowFilter("true) OR (true"))])], "not one SQL"),
        ([tenant("a", pool="p", needs="time_travel"), row_pool("p")], "a catalog (the default) or a schema"),
        ([row_pool("p", [Table("t", columns=ORDERS.columns, needs=["ai_search"])])], "AI Search"),
        (with_table(Table("t", columns=SSN, masks={"ssn": Mask("hash")}), needs=["clone"]), "clones cannot be used"),
        (with_table(Table("t", columns=SSN, masks={"age": Mask("hash")})), "needs text"),
        (with_table(Table("t", columns=SSN, masks={"sn": Mask("hash")})), "Did you mean 'ssn'?"),
        (with_table(Table("t", columns=SSN, masks={"ssn": Mask("blur")})), "'blur' is not accepted"),
        (with_table(Table("t", columns={"a": "STRING); DROP TABLE x"})), "not a Databricks type"),
        (with_table(Table("platinum.t", columns=SSN)), "there is no layer 'platinum'"),
        (with_table(Table("t", columns=SSN), views=[DynamicView("v", source="t")]), "would hide nothing"),
        (
            with_table(
                Table("v", existing=True, filter=RowFilter("true")),
                views=[DynamicView("v", source="silver.t", columns=SSN)],
            ),
            "cannot go on a view",
        ),
        ([tenant("acme"), crossing(ANN, to="acm")], "Did you mean 'acme'?"),
        ([tenant("acme"), crossing(ANN, to="acme", reason=" ")], "reason"),
    ],
)
def test_bad_input_names_its_cause(lines, expected):
    assert expected in problems(*lines)


def test_features_that_need_no_filter_are_allowed_beside_a_dynamic_view():
    view = DynamicView("people", source="silver.people", masks={"ssn": Mask("redact")})
    plan = planned(*with_table(Table("silver.people", columns=SSN), views=view, needs=["time_travel"]))["a"]
    assert (plan.functions, plan.tables[0].row_filter) == ((), None)


def test_a_raised_quota_is_honoured():
    assert problems(tenant("a", isolation=OwnMetastore("us-east-1")), quotas={"metastoresPerRegion": 2}) == ""


def test_the_account_stack_holds_only_what_spans_environments():
    plan = project_plan(tenant("a"), tenant("b", storage=Storage(layout="bucket_per_tenant")), metastoreId=None)
    account, b = plan.stacks["account"].components
    assert [metastore.name for metastore in account.metastores] == ["region_us_east_1"]
    assert [folder.prefix for folder in b.bucket.folders] == ["dev/", "prod/", "test/"]
