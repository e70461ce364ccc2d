"""What publishing plans, in which stack, and what it refuses."""

import pytest

from tenancy.model.cells import Split
from tenancy.model.program import Declared
from tenancy.model.publications import Publication
from tenancy.model.specs import CentralAnalyticsSpec, OwnMetastore
from tenancy.model.tables import Mask, Table
from tests.model.declaring import ORDERS, planned, problems, project_plan, refusals, row_pool, tenant

CENTRAL = Declared(CentralAnalyticsSpec, "Central", {"name": "central"})
MASKED = Table("orders", columns={"total": "INT"}, masks={"total": Mask("null")})


def sales(table="orders", **terms):
    return [Publication(table, **{"columns": ["total"], "agreement": "DSA-1", "expires": "2099-12-31", **terms})]


def test_the_view_shows_one_tenants_agreed_columns_until_the_last_day():
    views, _ = planned(CENTRAL, row_pool("pool"), tenant("hooli", "pool", publishes=sales()))["hooli"].parts
    assert [view.query for view in views.views] == [
        "SELECT `total` FROM `pool_prod`.`gold`.`orders` "
        "WHERE current_date() <= DATE '2099-12-31' AND `tenant_id` = 'hooli'"
    ]


def test_a_tenant_that_publishes_nothing_or_is_suspended_has_nothing_more():
    assert planned(CENTRAL, tenant("acme"))["acme"] == planned(tenant("acme"))["acme"]
    suspended = planned(CENTRAL, tenant("acme", status="suspended", publishes=sales()))["acme"]
    assert suspended == planned(tenant("acme", status="suspended"))["acme"]


def test_a_publisher_in_a_cell_joins_central_analytics_from_there():
    def split(*more):
        return Split(project_plan(CENTRAL, tenant("globex", cell="b"), *more).stacks["prod"])

    publishing = split(tenant("acme", cell="b", publishes=sales()))
    assert publishing.part(None).components == split().part(None).components
    joins = {group.name: group.members for group in publishing.part("b").components[0].joins}
    assert joins["catalog_central_prod_access"] == ("group:tenant_acme_prod_publishers",)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"publishes": sales(columns="*")}, "['*'] is not a list of distinct columns"),
        ({"publishes": sales(expires=None)}, "expires: None is not accepted"),
        ({"publishes": sales(columns="totl"), "tables": [ORDERS]}, "Did you mean 'total'?"),
        ({"publishes": sales("platinum.orders")}, "there is no layer 'platinum'"),
        ({"publishes": sales(checks="card IS NULL")}, "'orders' has no column 'card'"),
        ({"publishes": sales(checks="true; DROP TABLE x")}, "is not one SQL expression"),
        ({"publishes": sales() + sales("raw.orders")}, "would both be copied to 'orders'"),
        ({"publishes": sales(), "tables": [MASKED], "isolation": OwnMetastore("eu-west-1")}, "Delta Sharing cannot"),
        ({"publishes": sales("events"), "pool": "pool"}, "'events' is not one of the pool's tables"),
    ],
)
def test_mistakes(arguments, message):
    assert message in problems(CENTRAL, row_pool("pool"), tenant("acme", **arguments))


def test_publishing_needs_a_central_analytics_and_a_table():
    assert "prod has no active CentralAnalytics" in problems(tenant("acme", publishes=sales()))
    publishing = [CENTRAL, tenant("acme", publishes=sales())]
    assert "the table acme_prod.gold.orders cannot exist yet" in refusals([CENTRAL], publishing)
    assert refusals([CENTRAL, tenant("acme")], publishing) == ""
