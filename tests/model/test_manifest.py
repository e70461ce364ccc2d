import pytest

from tenancy import Storage, Table
from tenancy.model.manifest import refused_column_changes
from tests.model.declaring import ORDERS, project_plan, refusals, row_pool, schema_pool, tenant

REFUNDS = Table("refunds", columns=ORDERS.columns)


def roster(count, **arguments):
    return [row_pool("p", roster={f"t{n}": f"u{n}@x.example" for n in range(count)}, **arguments)]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([tenant("a")], [], "no longer declared"),
        ([tenant("a", status="suspended")], [], "no longer declared"),
        ([tenant("a")], [tenant("b")], "Tenant('a') in prod"),
        ([tenant("a")], [tenant("a", environments="dev")], "no longer declared"),
        ([tenant("a"), schema_pool("p")], [tenant("a", pool="p"), schema_pool("p")], "its isolation would change"),
        ([tenant("a")], [tenant("a", workspace="dedicated")], "its workspace would change"),
        ([tenant("a")], [tenant("a", storage=Storage(layout="bucket_per_tenant"))], "its storage root would change"),
        ([tenant("a")], [tenant("a", storage=Storage(deploy_role="arn:aws:iam::999999999999:role/x"))], "storage root"),
        ([tenant("a", storage=Storage(kms_key=True))], [tenant("a")], "the key example-a-prod would be deleted"),
        ([tenant("a")], [tenant("a", layers=["raw", "gold"])], "the schema a_prod.silver would be deleted"),
        ([row_pool("p", [ORDERS, REFUNDS])], [row_pool("p")], "the table p_prod.gold.refunds would be deleted"),
        ([row_pool("p"), tenant("a", pool="p")], [row_pool("p"), tenant("a", pool="p", key="b")], "its key would"),
        (
            [row_pool("p"), tenant("a", pool="p", status="purging")],
            [row_pool("p"), tenant("b", pool="p", key="a")],
            "still belong to Tenant('a')",
        ),
        ([], [tenant("a", tables=Table("t", existing=True, tenant_column="k"))], "cannot exist yet"),
        ([], roster(0), "pass confirm_removals=0"),
        (roster(1), roster(0), "it is empty"),
        (roster(4), roster(1), "would remove 3 of 4"),
        (roster(300), roster(289), "pass confirm_removals=11"),
        (roster(300), roster(289, confirm_removals=12), "pass confirm_removals=11"),
        (roster(300), [row_pool("p")], "would remove 300 of 300"),
    ],
)
def test_refused(before, after, expected):
    assert expected in refusals(before, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([tenant("a", status="purging")], []),
        ([tenant("a", status="purging")], [tenant("a")]),
        ([tenant("a")], [tenant("a", storage=Storage(kms_key=True), layers=["raw", "bronze", "silver", "gold", "x"])]),
        ([tenant("a", purging=["silver"])], [tenant("a", layers=["raw", "bronze", "gold"])]),
        ([row_pool("p", [ORDERS, REFUNDS], purging="refunds")], [row_pool("p")]),
        ([tenant("a")], [tenant("a", readers="not an address")]),
        (roster(300), roster(290)),
        (roster(300), roster(289, confirm_removals=11)),
        (roster(0), roster(0, confirm_removals=5)),
    ],
)
def test_allowed(before, after):
    assert refusals(before, after) == ""


def test_a_new_bucket_prefix_is_refused():
    assert "storage root would change" in refusals([row_pool("p")], [row_pool("p")], bucketPrefix="other")


@pytest.mark.parametrize(
    ("deployed", "refused"),
    [({"TENANT_ID": "string"}, 0), ({"total": "bigint"}, 1), ({"total": "int", "note": "string"}, 1)],
)
def test_columns_are_only_added(deployed, refused):
    stack = project_plan(row_pool("p")).stacks["prod"]
    assert len(list(refused_column_changes(stack, {"p_prod.gold.orders": deployed}))) == refused
