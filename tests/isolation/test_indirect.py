"""Routes that a direct read does not show: through a view or a function, or past a filter that is not proven."""

from tenancy.isolation.explain import direct_select
from tenancy.model.tables import DynamicView, Table
from tests.isolation.estates import ANN, GUS, PAT, World, crossing, row_pool


def test_a_filter_admits_through_a_view_someone_who_cannot_read_its_table():
    orders = Table("silver.orders", columns={"tenant_id": "STRING"})
    world = World(row_pool(tables=[orders], views=[DynamicView("recent", source="silver.orders")]))
    assert world.analyse().between("selfserve/piper", "selfserve/soylent").answer == "no"
    world.map_member("soylent", PAT)
    analysis = world.analyse()
    assert analysis.between("selfserve/piper", "selfserve/soylent").answer == "yes"
    assert [finding.barrier for finding in analysis.findings] == [None]


def test_a_function_reads_only_what_its_owner_can():
    world = World()
    world.table("acme_prod.gold.t")
    function = world.function("acme_prod.gold.f", "(SELECT max(x) FROM acme_prod.gold.t)")
    view = world.view("acme_prod.gold.v", "SELECT acme_prod.gold.f()")
    assert direct_select(world.estate, world.ownership, ANN, view.ref).allowed
    function.owner = GUS
    barrier = direct_select(world.estate, world.ownership, ANN, view.ref).barrier
    assert barrier == f"the function reads with its owner's rights, and {GUS} lacks USE CATALOG on catalog acme_prod"


def test_a_crossing_is_not_called_the_only_route_while_a_filter_is_unproven():
    world = World(crossing(ANN, "hooli"))
    assert world.analyse().between("acme", "hooli").answer == "declared"
    world.row_filter.body = "length(p1_tenant_id) > 4"
    passage = world.analyse().between("acme", "hooli", "prod")
    assert (passage.answer, [each.members for each in passage.crossings]) == ("unknown", [(ANN,)])
