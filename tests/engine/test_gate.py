"""The gate under the real engine: a leak is never created, with or without a preview."""

import pytest

from tenancy.clients.databricks import grants_on
from tenancy.clients.directory import Directory
from tests.lab import Lab

ANN, GIL = "ann@acme.example", "gil@globex.example"
IMPORTS = "import pulumi\nimport pulumi_databricks as d"
TENANTS = f"""
    acme = Tenant('acme', env, readers='{ANN}', layers=['gold'])
    globex = Tenant('globex', env, readers='{GIL}', layers=['gold'])
    here = {{'workspace_id': env.workspace_id}}
    after_globex = pulumi.ResourceOptions(provider=env.provider, depends_on=globex)
"""
GLOBEX_ORDERS = "SELECT * FROM globex_prod.gold.orders"


def grant(principal):
    privileges = ["USE_CATALOG", "USE_SCHEMA", "SELECT"]
    return (
        f"d.Grant('leak', catalog=globex.catalog, principal={principal}, privileges={privileges},"
        " provider_config=here, opts=after_globex)"
    )


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab.start(tmp_path_factory.mktemp("gate"), stacks=["prod"]) as lab:
        yield lab


def test_a_leak_through_outputs_creates_nothing_at_all(lab):
    lab.declare(
        TENANTS,
        "analysts = d.Group('analysts', display_name='analysts')",
        f"d.GroupMember('m', group_id=analysts.id, member_id=d.User('ann', user_name='{ANN}').id)",
        after=grant("analysts.display_name"),
        before=IMPORTS,
    )
    route = f"{ANN} → group analysts → SELECT"
    assert route in lab.pulumi("preview", fails=True)
    assert route in lab.refused()
    assert lab.aws("s3").list_buckets()["Buckets"] == []


def test_a_resource_before_the_block_is_refused_and_never_sent(lab):
    lab.declare(TENANTS, before=f"{IMPORTS}\nd.Group('early', display_name='early')")
    assert "early: it is declared before the block" in lab.refused()


def test_a_value_known_only_midway_stops_its_own_resource(lab):
    lab.declare(
        TENANTS,
        "d.Schema('own', catalog_name=globex.catalog, name='own', provider_config=here, opts=after_globex)",
        grant("acme.service_principal.apply(str.lower)"),
        before=IMPORTS,
    )
    message = lab.up(fails=True)
    assert "tenant_acme_prod_workloads" in message
    assert "isolation would not hold" in message
    assert not [r for r in lab.resources() if r["urn"].endswith("::leak")]


def test_a_crossing_grants_and_its_expiry_revokes(lab):
    own = "own = d.Schema('own', catalog_name=globex.catalog, name='own', provider_config=here, opts=after_globex)"
    own += """
readers = [{'principal': globex.readers_group, 'privileges': ['USE_SCHEMA']}]
d.Grants('own', schema=own.id, grants=readers, provider_config=here)
d.Group('by_hand', display_name='by_hand')
Tenant('initech', env, readers=Group('by_hand'), layers=['gold'])
"""
    own += grant("globex.service_principal").replace("'leak'", "'harmless'")
    lab.declare(TENANTS, own, f"Crossing('{ANN}', to=globex, reason='migration', expires='2999-01-01')", before=IMPORTS)
    lab.up()
    audit = lab.run("tenancy", "audit", "-s", "prod")
    assert audit.returncode == 0, audit.stdout + audit.stderr
    lab.admin("CREATE TABLE globex_prod.gold.orders AS SELECT 1 AS id")
    assert lab.sql(ANN, GLOBEX_ORDERS) == [["1"]]
    lab.declare(TENANTS, own, f"Crossing('{ANN}', to=globex, reason='migration', expires='2020-01-01')", before=IMPORTS)
    assert "ended on 2020-01-01" in lab.up()
    assert lab.denial(ANN, GLOBEX_ORDERS)


def test_real_ids_and_resources_inside_apply_are_judged(lab):
    tenants = TENANTS + "    Tenant('initech', env, layers=['gold'])"
    directory = Directory(lab.account_id)
    (group,) = directory.ids("group", ["tenant_globex_prod_readers"]).values()
    (ann,) = directory.ids("user", [ANN]).values()
    lab.declare(tenants, f"d.GroupMember('m', group_id='{group}', member_id='{ann}')", before=IMPORTS)
    assert f"{ANN} → group tenant_globex_prod_readers" in lab.refused()
    lab.declare(tenants, f"env.warehouse_id.apply(lambda _: {grant(repr(ANN))})", before=IMPORTS)
    assert "isolation would not hold" in lab.up(fails=True)
    assert ANN not in grants_on(lab.unity_catalog(), "catalog", "globex_prod")
