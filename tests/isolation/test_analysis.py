"""Clean plans have no findings, and an analysis says what it should about pairs, routes and trust."""

import random
import subprocess
import sys
from datetime import date

import pytest

from tenancy.isolation.analysis import analyse
from tenancy.isolation.estate import ACCOUNT_USERS, Gap, Workspace
from tenancy.isolation.planned import LiveIds, live_ids, planned
from tenancy.isolation.references import NotUnderstood, references
from tenancy.model import specs
from tenancy.model.fields import PLACEHOLDER
from tenancy.model.people import Group
from tenancy.model.tables import DynamicView, Mask, RowFilter, Table
from tests.isolation.estates import (
    ACME_READERS,
    ADMIN,
    ANN,
    ENGINEER,
    METASTORE,
    READ,
    SETTINGS,
    World,
    crossing,
    declare,
    plan_of,
    row_pool,
    tenant,
    usual,
)

ROLE = "arn:aws:iam::{}:role/{}".format


def random_program(rng):
    def some(name):
        return rng.sample([f"a@{name}.example", f"b@{name}.example", Group(f"{name} staff")], rng.randrange(4))

    def status():
        return rng.choice(["active"] * 4 + ["suspended", "purging"])

    def storage():
        return specs.Storage(
            kms_key=rng.random() < 0.5,
            ingest_roles=[ROLE("444455556666", "ingest"), ROLE("111122223333", "etl")][: rng.randrange(3)],
            layout=rng.choice(["bucket_per_environment", "bucket_per_tenant"]),
            deploy_role=rng.choice([None, ROLE("777788889999", "deploy")]),
        )

    def contents(key, source):
        columns = {"tenant_id": key, "region": "STRING", "card": "STRING"}
        lookup = "EXISTS (SELECT 1 FROM lookups.geo.regions AS r WHERE r.name = orders.region)"
        only = rng.choice([None, RowFilter("region = 'EU'", clear_for=Group("auditors")), RowFilter(lookup)])
        masks = {"card": Mask(rng.choice(["hash", "redact", "last_four"]), clear_for="cfo@platform.example")}
        return {
            "tables": [Table("orders", columns=columns, masks=masks, filter=only), Table(source, columns=columns)],
            "views": [DynamicView("recent", source=source, masks=masks, filter=RowFilter("region <> 'US'"))],
        }

    membership, key = rng.choice([None, "groups", "mapping"]), rng.choice(["STRING", "BIGINT"])
    roster = [(str(100 + number), some(f"r{number}"), status()) for number in range(rng.randrange(1, 4))]
    program = [
        declare(specs.EnvironmentCatalogsSpec, "dwh", writers=[ENGINEER, ADMIN], readers=some("dwh")),
        declare(specs.SharedCatalogSpec, "shared", writers=ENGINEER, storage=storage()),
        declare(specs.SchemaPoolSpec, "teams", writers=ENGINEER, layers=rng.choice([None, ["silver", "gold"]])),
        declare(specs.TenantStorageSpec, "exports", storage=storage()),
        row_pool(roster=roster, membership=membership, loaders=ENGINEER, **contents(key, "silver.raw")),
        tenant("own", isolation=specs.OwnMetastore("eu-west-1", admins=[*some("own"), ADMIN]), status=status()),
    ]
    names = [f"t{number}" for number in range(6)]
    for number, name in enumerate(names):
        arguments = rng.choice(
            [
                {"writers": some(name), "storage": storage(), **contents("STRING", "silver.raw")},
                {"writers": some(name), "workspace": {"prod": "dedicated"}},
                {"writers": some(name), "isolation": specs.InPool("teams")},
                {"isolation": specs.InPool("selfserve"), "key": number},
            ]
        )
        program.append(tenant(name, readers=some(name), status={"dev": status(), "prod": status()}, **arguments))
    for _ in range(rng.randrange(5)):
        who = rng.choice([*names, "a@t0.example", "group:t1 staff", "a@r0.example", ENGINEER, "guest@else.example"])
        target = rng.choice(
            [{"to": rng.choice(names)}, {"to": "dwh", "access": "write"}, {"to": "selfserve", "key": 100}]
        )
        if who in names and "key" in target:
            continue  # A whole tenant cannot cross to one on a roster.
        program.append(crossing(who, expires=rng.choice([None, date(2029, 1, 1), date(2031, 1, 1)]), **target))
    return program


@pytest.mark.parametrize("seed", range(60))
def test_a_legal_program_has_no_findings(seed):
    settings = {**SETTINGS, "admins": [ADMIN], "breakGlassRoles": [ROLE("111122223333", "glass")][: seed % 2]}
    analysis = analyse(*planned(plan_of(random_program(random.Random(seed)), settings=settings)))
    assert not analysis.findings, "\n".join(map(str, analysis.findings))


def test_placeholders_and_unknown_deployers_are_no_findings():
    settings = dict.fromkeys(["databricksAccountId", "awsAccountId", "bucketPrefix", "metastoreId"], PLACEHOLDER)
    analysis = analyse(*planned(plan_of(usual(), settings={**settings, "region": "us-east-1"})))
    assert (analysis.verdict, analysis.findings) == ("isolated", ())
    assert (
        f"No tenant administers, or holds a privilege on, the existing metastore {METASTORE}." in analysis.assumptions
    )
    assert any("group wayne_staff" in assumption for assumption in analysis.assumptions)


def test_every_pair_of_a_clean_estate_is_a_no_with_barriers():
    analysis = World().analyse()
    names = analysis.tenants["prod"]
    passages = [analysis.between(a, b) for a in names for b in names if a != b]
    assert {"acme", "medbank", "initech", "hooli", "selfserve/piper"} <= set(names)
    assert all(passage.answer == "no" and passage.barriers for passage in passages)
    assert analysis.between("acme", "wayne", "prod").barriers == (
        "binding: catalog wayne_prod is bound to no workspace that acme can enter",
        "grants: acme has no privilege on catalog wayne_prod",
        "storage: the bucket policy of wayne in prod admits no role of acme",
    )
    assert analysis.between("acme", "medbank", "prod").barriers[0].startswith("metastore:")
    assert analysis.between("hooli", "selfserve/piper", "prod").barriers[0].startswith("row filter:")
    assert analysis.between("dev", "prod").answer == "no"
    with pytest.raises(KeyError, match="'acne' is not a tenant"):
        analysis.between("acne", "globex")


def test_a_finding_has_the_route_the_pair_and_the_barrier():
    world = World()
    world.grant("globex_prod", ACME_READERS, "SELECT")
    analysis = world.analyse()
    (finding,) = analysis.findings
    assert finding.route == (ANN, "group tenant_acme_prod_readers", "SELECT on catalog globex_prod")
    assert (finding.source, finding.target, finding.environment) == ("acme", "globex", "prod")
    assert finding.barrier == f"{ANN} lacks USE CATALOG on catalog globex_prod"
    assert analysis.verdict == "violation"
    assert finding.barrier in analysis.between("acme", "globex").barriers


def test_a_leak_opens_one_direction_in_one_environment():
    world = World()
    world.grant("globex_prod", ACME_READERS, *READ)
    analysis = world.analyse()
    answers = [analysis.between(*pair).answer for pair in [("acme", "globex", "prod"), ("acme", "globex", "dev")]]
    assert [*answers, analysis.between("globex", "acme").answer] == ["yes", "no", "no"]


def test_a_crossing_is_declared_until_it_expires():
    current = World(tenant("globex", readers=ANN), crossing(ANN, "globex")).analyse()
    assert (current.findings, current.between("acme", "globex").answer) == ((), "declared")
    assert current.between("globex", "acme").answer == "no"
    expired = World(tenant("globex", readers=ANN), crossing(ANN, "globex", expires=date(2029, 1, 1))).analyse()
    assert (expired.findings, expired.between("acme", "globex").answer) == ((), "no")


def test_a_crossing_settles_an_overlap_between_synced_groups():
    world = World(crossing(ANN, "wayne"))
    world.go_live()
    world.join("group:wayne_staff", ANN)
    assert world.rules() == set()


def test_a_gap_is_never_isolated():
    world = World()
    world.estate.gaps.append(Gap("page 2 of the grants", "timed out"))
    analysis = world.analyse()
    assert analysis.verdict == "unverified"
    assert analysis.between("acme", "globex").answer == analysis.between("dev", "prod").answer == "unknown"


def test_only_deployed_environments_must_be_found():
    world = World()
    world.go_live()
    del world.estate.securables[world.ref("acme_dev")]
    assert analyse(world.estate, world.ownership, deployed=["prod"]).verdict == "isolated"
    assert analyse(world.estate, world.ownership, deployed=["dev"]).verdict == "unverified"


def test_trust_and_exemptions_are_listed():
    analysis = World().analyse()
    trusted = {(t.trust.principal, t.trust.environment): t for t in analysis.trusted}
    assert trusted["group:environment_prod_admins", "prod"].members == (ADMIN, "deployer@platform.example")
    assert trusted["group:metastore_medbank_admins", "prod"].trust.parties == {"medbank"}
    assert [(e.environment, e.principal) for e in analysis.exemptions] == [
        ("dev", "group:pool_selfserve_dev_maintenance"),
        ("prod", "group:pool_selfserve_prod_maintenance"),
    ]


@pytest.mark.parametrize("everyone", [ACCOUNT_USERS, "group:pool_selfserve_prod_access"])
def test_a_wide_grant_is_one_finding_and_still_answers_for_every_pair(everyone):
    world = World(row_pool(roster=[(f"k{number}", f"u{number}@pool.example") for number in range(300)]))
    world.grant("acme_prod", everyone, *READ)
    analysis = world.analyse()
    assert len(analysis.findings) == 1
    assert {analysis.between(f"selfserve/k{number}", "acme").answer for number in range(300)} == {"yes"}


def test_a_plan_takes_the_ids_of_a_live_estate():
    ids = LiveIds({"tenant_acme_prod_workloads": "app-1"}, {"ex-prod-workspace": "7"}, {METASTORE: "m-1"})
    estate, ownership = planned(plan_of(usual()), ids)
    assert estate.principals["group:tenant_acme_prod_writers"].members == {"app-1"}
    assert estate.securables["m-1", "catalog", "acme_prod"].bindings == {"7": "read_write"}
    assert analyse(estate, ownership).findings == ()
    assert live_ids(estate).service_principals == ids.service_principals
    estate.workspaces["8"] = Workspace("8", "ex-prod-workspace", "m-1")
    assert "ex-prod-workspace" not in live_ids(estate).workspaces


def test_sqlglot_is_not_imported_without_sql():
    script = (
        "import sys; from tests.isolation.estates import *;"
        "assert analyse(*planned(plan_of([tenant('acme'), tenant('globex')]))).verdict == 'isolated';"
        "assert 'sqlglot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("text", "tables", "function"),
    [
        ("SELECT * FROM `A`.b.c JOIN d.e USING (id)", {"a.b.c", "d.e"}, "using"),
        ("WITH c AS (SELECT * FROM a.b.c) SELECT a.b.f(x) FROM c", {"a.b.c"}, "a.b.f"),
        ("SELECT * FROM a.b.rows_of(1)", set(), "a.b.rows_of"),
        ("`a`.b.upper(x)", set(), "a.b.upper"),
        ("SELECT (SELECT max(x) FROM a.b.c) FROM range(3)", {"a.b.c"}, "max"),
    ],
)
def test_references(text, tables, function):
    assert references(text).tables == tables
    assert function in references(text).functions


@pytest.mark.parametrize("source", ["read_files('s3://b/x')", "delta.`s3://b/x`", "IDENTIFIER('a.b.c')", "(("])
def test_a_source_that_is_not_named_is_not_understood(source):
    with pytest.raises(NotUnderstood):
        references(f"SELECT * FROM {source}")
