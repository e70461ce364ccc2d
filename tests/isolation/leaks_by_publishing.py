"""Flows to central analytics that no current agreement covers."""

from tenancy.isolation.estate import Ref, Securable
from tenancy.model import specs
from tenancy.model.publications import Publication
from tests.isolation.estates import ACME_READERS, ANN, HAL, ORDERS, READ, declare, tenant
from tests.isolation.planting import declared, leak

ANALYSTS, CENTRAL_WORKSPACE = "group:catalog_central_prod_readers", "ex-central-prod-workspace"
ACME_PUBLISHERS, COPY = "group:tenant_acme_prod_publishers", "central_prod.acme__published.orders"


def publishing(expires="2031-01-01", readers="analyst@platform.example"):
    sales = [Publication("orders", columns="tenant_id", agreement="DSA-1", expires=expires)]
    return (
        declare(specs.CentralAnalyticsSpec, "central", readers=readers),
        tenant("acme", readers=ANN, publishes=sales),
        tenant("hooli", isolation=specs.InPool("selfserve"), readers=HAL, publishes=sales),
        tenant("medbank", isolation=specs.OwnMetastore("eu-central-1"), publishes=sales),
    )


declared("agreed_flows", "", *publishing(), blocked=("acme", "hooli"))
declared("expired_agreements_build_nothing", "", *publishing(expires="2029-12-31"))
declared("tenant_among_the_analysts", "cross-tenant foreign-workspace", *publishing(readers=ANN))


@leak("unagreed-flow", *publishing())
def copy_without_an_agreement(world):
    world.table("central_prod.globex__published.orders")


@leak("unagreed-flow", *publishing())
def column_beyond_the_agreement(world):
    world.get(COPY).columns["card"] = "string"


@leak("crossing-expired", *publishing(expires="2029-12-31"))
def copy_that_outlasts_its_agreement(world):
    world.table(COPY)


@leak("outsider", *publishing())
def publisher_reads_the_table_itself(world):
    world.grant("acme_prod", ACME_PUBLISHERS, *READ)


@leak("unagreed-flow", *publishing())
def publisher_reads_the_pools_table_itself(world):
    world.grant(ORDERS, "group:tenant_hooli_prod_publishers", "SELECT")


@leak("indirect-read", *publishing())
def analysts_read_the_view_and_so_skip_the_checks(world):
    world.grant("central_prod.acme__agreed", ANALYSTS, "USE_SCHEMA", "SELECT")


@leak("cross-tenant", *publishing())
def tenant_reads_what_another_published(world):
    world.grant("central_prod.hooli__published", ACME_READERS, "USE_SCHEMA", "SELECT")


@leak("foreign-binding", *publishing())
def catalog_bound_to_central_without_an_agreement(world):
    world.get("globex_prod").bindings[CENTRAL_WORKSPACE] = "read_only"


@leak("unagreed-flow", *publishing())
def share_holds_more_than_the_views(world):
    whole = world.estate.add(Securable(Ref("tenant_medbank", "table", "medbank_prod.gold.patients")))
    world.estate.securables[Ref("tenant_medbank", "share", "medbank_prod__shared")].objects += (whole.ref,)
