"""`examples/migrations`, deployed by the engine and migrated by the command. The tests run in order."""

import io
import json
import shutil
from contextlib import chdir, redirect_stdout
from functools import cache
from pathlib import Path

import pytest

from tenancy.audit import audit_stack
from tenancy.cli.migrate import app
from tenancy.components.offline import read_program
from tests.lab import Lab
from tests.migrations.seeding import rollout_of, write

EXAMPLE = Path(__file__).parents[2] / "examples" / "migrations"
ADMINS = "environment_test_admins"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab.start(tmp_path_factory.mktemp("migrate"), stacks=["test"]) as lab, pytest.MonkeyPatch.context() as patch:
        shutil.copy(EXAMPLE / "__main__.py", lab.folder)
        lab.up(stack="test")
        lab.deployed = lab.outputs("test")
        lab.plan = cache(lambda: read_program(lab.folder, "test", deployed=True).plan)
        lab.ask = lambda who, statement: lab.sql(who, statement, lab.url(stack="test"))
        # What the sandbox's `tenancy` shim sets, so that the command can run in this process.
        (settings,) = lab.sandbox.root.rglob("Pulumi.test.yaml")
        patch.setenv("TENANCY_CONFIG_DIR", str(settings.parent))
        yield lab


def migrate(lab, *arguments):
    with chdir(lab.folder), redirect_stdout(io.StringIO()) as printed:
        code = app([*arguments, "-s", "test"], result_action="return_value")
    return code, printed.getvalue()


def test_a_project_without_migrations_passes(lab):
    assert migrate(lab, "apply") == (0, "Nothing to migrate: migrations/ has no files for this stack.\n")


def test_the_example_is_planned_and_applied(lab):
    shutil.copytree(EXAMPLE / "migrations", lab.folder / "migrations")
    lab.ask(lab.deployer, "INSERT INTO selfserve_test.gold.orders VALUES ('hooli', 5, NULL)")
    code, plan = migrate(lab, "plan", "--canary", "initech")
    assert code == 0
    assert "initech (canary)          pending       version 0  pending: 0001_invoices.sql, 0002_revenue.sql" in plan
    assert migrate(lab, "status")[0] == 1

    code, printed = migrate(lab, "apply", "--json")
    assert [(each["target"], each["state"], each["version"]) for each in json.loads(printed)["targets"]] == [
        ("shared", "current", 1),
        ("teams__canary_1", "current", 2),
        ("teams__canary_2", "current", 2),
        ("dwh/fixtures", "current", 1),
        ("selfserve", "current", 1),
        ("acme", "current", 2),
        ("initech", "current", 2),
    ]
    assert code == 0

    lab.ask(lab.workloads("acme", "test"), "INSERT INTO acme_test.silver.invoices VALUES (1, 10, 'USD')")
    assert float(lab.ask("ann@acme.example", "SELECT * FROM acme_test.gold.revenue")[0][0]) == 9
    assert lab.ask("ian@initech.example", "SELECT * FROM teams_test.initech.revenue") == [[None]]
    assert lab.ask(lab.workloads("hooli", "test"), "SELECT currency FROM selfserve_test.gold.orders") == [["EUR"]]
    assert lab.ask(lab.deployer, "SELECT count(*) FROM dwh_test.fixtures.customers") == [["2"]]
    unity_catalog = lab.unity_catalog(lab.url(stack="test"))
    for name in ("acme_test.silver.invoices", "teams_test.initech.revenue", "shared_test.reference.rates"):
        assert unity_catalog.get(f"/tables/{name}")["owner"] == ADMINS


def test_the_audit_stays_clean(lab):
    audit = audit_stack(lab.plan(), "test")
    assert (audit.verdict, audit.analysis.findings, audit.failing_differences) == ("isolated", (), ())
    assert [str(each) for each in audit.differences if "governance.tenancy_migrations_" not in each.subject] == []


def test_a_tenant_can_neither_change_its_history_nor_plant_a_view_on_the_admins(lab):
    writer, url, history = lab.workloads("acme", "test"), lab.url(stack="test"), "acme_test.gold.tenancy_migrations_"
    ((recorded,),) = lab.ask(writer, f"SELECT {history}5()")
    assert [each["name"] for each in json.loads(recorded)["history"]["applied"]] == [
        "0001_invoices.sql",
        "0002_revenue.sql",
    ]
    assert "MANAGE" in lab.denial(writer, f"DROP FUNCTION {history}5", url)
    assert "MANAGE" in lab.denial(writer, f"CREATE OR REPLACE FUNCTION {history}5() RETURNS STRING RETURN ''", url)
    lab.ask(writer, f"""CREATE FUNCTION {history}99() RETURN '{recorded.replace('"checksum":"', '"checksum":"0')}'""")
    assert "metastore admin" in lab.denial(writer, f"ALTER FUNCTION {history}99 OWNER TO {ADMINS}", url)
    lab.ask(writer, "CREATE VIEW acme_test.gold.planted AS SELECT 1 AS n")

    view = "CREATE VIEW IF NOT EXISTS ${catalog}.${gold}.planted AS SELECT 2 AS n"
    write(lab.folder, {"tenants/0003_view.sql": view})
    assert migrate(lab, "apply")[0] == 0
    assert lab.unity_catalog(url).get("/tables/acme_test.gold.planted")["owner"] == writer


def test_a_schema_that_is_dropped_takes_its_history_along(lab):
    lab.ask(lab.deployer, "DROP SCHEMA teams_test.initech CASCADE")
    lab.ask(lab.deployer, "CREATE SCHEMA teams_test.initech")
    standings = rollout_of(lab.folder, lab.plan().stacks["test"], lab.deployed).apply()
    assert {each.target.name: len(each.applied) for each in standings if each.applied} == {"initech": 3}


def test_a_pool_is_not_migrated_by_someone_whom_its_filter_binds(lab):
    account, group = lab.account, "pool_selfserve_test_maintenance"
    (found,) = account.resources("/scim/v2/Groups", filter=f'displayName eq "{group}"')
    account.request("PUT", f"/scim/v2/Groups/{found['id']}", {"displayName": group, "members": []})
    write(lab.folder, {"pools/selfserve/0002_x.sql": "UPDATE ${catalog}.${gold}.orders SET total = 0"})
    code, printed = migrate(lab, "apply")
    assert (code, f"You are not in {group}" in printed) == (1, True)


def test_exit_codes_for_no_answer_and_bad_input(lab, capsys):
    lab.control.set_faults(failures=[{"path": "/Me"}])
    assert migrate(lab, "status")[0] == 3
    write(lab.folder, {"tenants/0004_x.sql": "\nUSE CATALOG acme_test"})
    code, printed = migrate(lab, "apply", "--json")
    assert (code, json.loads(printed)["problems"][0]["where"]) == (2, "migrations/tenants/0004_x.sql:2")
    assert "Nothing was changed. 1 problem to fix" in capsys.readouterr().err
    assert migrate(lab, "resolve", "--not-ran")[0] == migrate(lab, "plan", "--parallel", "0")[0] == 2
