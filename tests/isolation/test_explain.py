"""Who can reach a securable, why, with which keys, and what a change gives and takes."""

from tenancy.isolation.estate import Share
from tenancy.isolation.explain import direct_select, who_can, why
from tenancy.isolation.review import AccessChange, access_changes, access_review
from tests.isolation.estates import (
    ACME_READERS,
    ACME_WRITERS,
    ADMIN,
    ANN,
    GUS,
    HAL,
    ORDERS,
    PAT,
    READ,
    STRANGER,
    SUE,
    VIC,
    World,
    row_pool,
    tenant,
)

DEPLOYER, WORKLOADS = "deployer@platform.example", "service_principal:tenant_acme_prod_workloads"


def select(world, principal, name):
    return direct_select(world.estate, world.ownership, principal, world.ref(name))


def reachers(world, name):
    return {access.principal: access for access in who_can(world.estate, world.ownership, world.ref(name))}


def test_who_can_lists_each_principal_once_with_its_most_access():
    world = World()
    world.table("acme_prod.gold.t")
    world.table("acme_prod.raw.t")
    world.grant("acme_prod.gold.t", GUS, "SELECT")
    levels = {principal: access.access for principal, access in reachers(world, "acme_prod.gold.t").items()}
    assert levels == {ADMIN: "manage", DEPLOYER: "manage", WORKLOADS: "write", ANN: "read"}
    assert ANN not in reachers(world, "acme_prod.raw.t")
    assert reachers(world, "acme_prod")[ANN].tenant == "acme"


def test_who_can_follows_views_shares_and_delegation():
    world = World()
    table = world.table("acme_prod.gold.t")
    world.view("globex_prod.gold.v", "SELECT * FROM acme_prod.gold.t")
    world.estate.add(Share(world.ref("out", "share"), grants={"recipient:partner": {"SELECT"}}, objects=(table.ref,)))
    world.estate.principal(WORKLOADS).users = frozenset([STRANGER])
    world.estate.principal(ACME_READERS).managers = frozenset([HAL])
    found = reachers(world, "acme_prod.gold.t")
    assert found[GUS].route[-2:] == ("table globex_prod.gold.v", "reads table acme_prod.gold.t")
    assert found["recipient:partner"].route == ("recipient partner", "SELECT on share out", "table acme_prod.gold.t")
    assert found[STRANGER].route[:3] == (STRANGER, "may run as", "service principal tenant_acme_prod_workloads")
    assert found[HAL].route == (HAL, "manages", "group tenant_acme_prod_readers", "SELECT on schema acme_prod.gold")


def test_why_gives_the_route_or_what_is_missing():
    world = World()
    explain = lambda principal, name: why(world.estate, world.ownership, principal, world.ref(name))  # noqa: E731
    assert explain(ANN, "acme_prod.gold").allowed
    assert explain(ANN, "acme_prod.gold").routes[0].route[:2] == (ANN, "group tenant_acme_prod_readers")
    assert explain(ANN, "wayne_prod.gold").barriers == (
        f"{ANN} can enter no workspace from which catalog wayne_prod can be used",
        f"{ANN} lacks SELECT on schema wayne_prod.gold",
    )
    world.grant("globex_prod", ANN, "USE_CATALOG", "SELECT")
    assert explain(ANN, "globex_prod.gold").barriers == (f"{ANN} lacks USE SCHEMA on schema globex_prod.gold",)


def test_select_needs_every_link():
    world = World()
    world.table("wayne_prod.gold.t")
    steps = [
        ("can enter no workspace", lambda: world.dedicated_workspace.users.add(ANN)),
        ("lacks USE CATALOG", lambda: world.grant("wayne_prod", ANN, "USE_CATALOG")),
        ("lacks USE SCHEMA", lambda: world.grant("wayne_prod", ANN, "USE_SCHEMA")),
        ("lacks SELECT", lambda: setattr(world.get("wayne_prod.gold.t"), "owner", ANN)),
    ]
    for barrier, lift in steps:
        assert barrier in select(world, ANN, "wayne_prod.gold.t").barrier
        lift()
    selection = select(world, ANN, "wayne_prod.gold.t")
    assert (selection.allowed, selection.workspaces, selection.with_warehouse) == (
        True,
        ("ex-wayne-prod-workspace",),
        (),
    )
    world.estate.principal(ANN).active = False
    assert select(world, ANN, "wayne_prod.gold.t").barrier == f"{ANN} is deactivated"


def test_owning_or_managing_a_catalog_is_not_select():
    world = World()
    world.table("globex_prod.gold.t")
    world.get("globex_prod").owner = ANN
    world.grant("globex_prod", ANN, "MANAGE", "USE_SCHEMA")
    assert select(world, ANN, "globex_prod.gold.t").barrier == f"{ANN} lacks SELECT on table globex_prod.gold.t"


def test_a_view_reads_with_its_owners_rights():
    world = World()
    world.view("acme_prod.gold.v", "SELECT * FROM globex_prod.gold.t", owner=ACME_WRITERS)
    assert "its owner's rights" in select(world, ANN, "acme_prod.gold.v").barrier
    world.grant("globex_prod", ACME_WRITERS, *READ)
    assert select(world, ANN, "acme_prod.gold.v").with_warehouse == ("ex-prod-workspace",)


def test_keys_in_a_pool():
    world = World()
    world.view("shared_prod.reference.orders", f"SELECT * FROM {ORDERS}")
    assert {who: select(world, who, ORDERS).keys for who in (HAL, PAT, ADMIN, DEPLOYER)} == {
        HAL: {"hooli"},
        PAT: {"piper"},
        ADMIN: set(),
        DEPLOYER: None,
    }
    assert not select(world, VIC, ORDERS).allowed
    assert select(world, PAT, "shared_prod.reference.orders").keys == {"piper"}
    assert select(world, ANN, "shared_prod.reference.orders").keys == set()


def test_the_review_has_a_row_for_each_grant_of_a_principal():
    world = World()
    rows = [row for row in access_review(world.estate, world.ownership) if row.principal == PAT]
    assert {(row.tenant, row.object.name, row.access, row.keys) for row in rows if "prod" in row.object.name} == {
        ("selfserve/piper", "shared_prod", "read", None),
        ("selfserve/piper", ORDERS, "read", frozenset({"piper"})),
    }


def test_access_changes_say_who_gains_and_loses():
    before = World()
    after = World(tenant("acme", readers=STRANGER), row_pool(roster=[("piper", [PAT, SUE]), ("soylent", [])]))
    changes = access_changes((before.estate, before.ownership), (after.estate, after.ownership))
    assert [change for change in changes if "prod" in change.object] == [
        AccessChange("gains", "catalog shared_prod", "read", (STRANGER,)),
        AccessChange("gains", "schema acme_prod.gold", "read", (STRANGER,)),
        AccessChange("gains", f"table {ORDERS} (key 'piper')", "read", (SUE,)),
        AccessChange("loses", "catalog shared_prod", "read", (ANN,)),
        AccessChange("loses", "schema acme_prod.gold", "read", (ANN,)),
        AccessChange("loses", f"table {ORDERS} (key 'soylent')", "read", (SUE,)),
    ]
