"""The commands that work from a deployed stack's outputs: `ci-schema` and `bundle-vars`."""

import json
import shlex
import signal
import subprocess
import sys
from contextlib import chdir
from datetime import timedelta

import pytest
import yaml
from cyclopts import App

from tenancy.clients import CloudError
from tenancy.operations.ci_schemas import CiCatalog
from tenancy.operations.supervision import Supervisor
from tests.lab import Lab
from tests.operations.pages import examples

LAYERS = {"bronze", "silver", "gold", "fixtures", "ci", "information_schema"}
WRITERS = "catalog_dwh_test_writers"
CI_SCHEMA = [sys.executable, "-P", "-c", "import cyclopts, tenancy.cli.ci_schema as c; cyclopts.run(c.command)"]


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab.start(tmp_path_factory.mktemp("ci"), stacks=("dev", "test")) as lab, chdir(lab.folder):
        lab.ci = lab.account.request("POST", "/scim/v2/ServicePrincipals", {"displayName": "ci"})
        lab.declare(f"EnvironmentCatalogs('dwh', env, writers='{lab.ci['applicationId']}')", "Tenant('acme', env)")
        lab.up(stack="test")
        lab.test_url = lab.url(stack="test")
        yield lab


@pytest.fixture
def catalog(lab):
    yield CiCatalog.connect(lab.account_id, lab.outputs("test"), None)
    lab.control.set_faults()
    for name in extra_schemas(lab):
        lab.admin(f"DROP SCHEMA dwh_test.{name} CASCADE", url=lab.test_url)


def extra_schemas(lab):
    listed = lab.unity_catalog(lab.test_url).pages("/schemas", "schemas", catalog_name="dwh_test")
    return {schema["name"] for schema in listed} - LAYERS


def tenancy(line):
    app = App(result_action="return_value")
    app.command("tenancy.cli.ci_schema:command", name="ci-schema")
    app.command("tenancy.cli.bundle_vars:command", name="bundle-vars")
    return app(shlex.split(line)[1:])


def fail_drops(lab):
    lab.control.set_faults(failures=[{"method": "DELETE", "path": "/schemas/", "status": 500, "count": 1}])


def test_the_documented_examples(lab, capfd):
    run, sweep = examples("ci-schemas.md", "sh")
    assert tenancy(run) == 0
    assert capfd.readouterr().out == examples("ci-schemas.md", "text")[0]
    assert extra_schemas(lab) == set()
    assert tenancy(sweep) == 0
    assert capfd.readouterr().out == "dwh_test has no CI schema older than 6 hours.\n"


def test_a_mere_writer_is_terminated_and_still_drops_its_tables(lab):
    secret = lab.account.request("POST", f"/servicePrincipals/{lab.ci['id']}/credentials/secrets", {})["secret"]
    as_ci = lab.sandbox.env | {"DATABRICKS_CLIENT_ID": lab.ci["applicationId"], "DATABRICKS_CLIENT_SECRET": secret}
    script = 'trap "exit 9" TERM; echo "$TENANCY_CI_SCHEMA"; for i in $(seq 600); do sleep 0.05; done'
    command = [*CI_SCHEMA, "--run-id", "PR-7", "--", "sh", "-c", script]
    with subprocess.Popen(command, env=as_ci, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "dwh_test.run_pr_7\n"
        lab.sql("ci", "CREATE TABLE dwh_test.run_pr_7.t AS SELECT 1 AS x", lab.test_url)
        run.terminate()
        assert run.wait(timeout=30) == 9
    assert extra_schemas(lab) == set()


def test_a_command_that_cannot_start(lab):
    assert tenancy("tenancy ci-schema --run-id 1 -- ./no-such-command") == 127
    assert extra_schemas(lab) == set()


def test_a_failed_drop_keeps_the_exit_code_and_is_swept_later(lab, catalog, capfd):
    fail_drops(lab)
    assert tenancy("tenancy ci-schema --run-id 1 -- sh -c 'exit 5'") == 5
    assert "warning: Cannot drop dwh_test.run_1" in capfd.readouterr().err
    assert catalog.sweep(timedelta(hours=1)) == []
    fail_drops(lab)
    assert [swept.failure[:26] for swept in catalog.sweep(timedelta(0))] == ["Cannot drop dwh_test.run_1"]

    lab.admin("CREATE SCHEMA dwh_test.run_by_hand", url=lab.test_url)
    with catalog.schema("run_2", pytest.fail):
        catalog.unity_catalog.request("PATCH", "/schemas/dwh_test.run_2", {"new_name": "run_2_kept"})
    assert tenancy("tenancy ci-schema --sweep --older-than-hours 0 --json") == 0
    assert [swept["schema"] for swept in json.loads(capfd.readouterr().out)] == ["dwh_test.run_1"]
    assert extra_schemas(lab) == {"run_by_hand", "run_2_kept"}


def test_two_runs_with_one_id_have_a_schema_each(lab, catalog):
    with catalog.schema("run_1", pytest.fail):
        with catalog.schema("run_1", pytest.fail) as second:
            assert second.name != "run_1"
            assert extra_schemas(lab) == {"run_1", second.name}
        assert extra_schemas(lab) == {"run_1"}


def test_a_run_that_was_swept_spares_the_next_with_its_name(lab, catalog):
    successor = catalog.schema("run_1", pytest.fail)
    with catalog.schema("run_1", pytest.fail):
        catalog.sweep(timedelta(0))
        successor.__enter__()
    assert extra_schemas(lab) == {"run_1"}
    successor.__exit__(None, None, None)


def test_a_refusal_names_the_grant(lab, catalog):
    lab.control.set_faults(failures=[{"method": "POST", "path": "/schemas", "status": 403, "count": 1}])
    with pytest.raises(CloudError, match=f"{WRITERS}, which needs"), catalog.schema("run_1", pytest.fail):
        pass


def test_signals_around_the_command(tmp_path):
    with Supervisor() as supervisor:
        assert supervisor.run(["sh", "-c", "kill -KILL $$"], {}) == 137
    with Supervisor() as supervisor:
        signal.raise_signal(signal.SIGTERM)
        assert supervisor.run(["touch", str(tmp_path / "ran")], {}) == 143
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--run-id 1.gold -- true", "cannot be part of a schema's name"),
        ("--run-id 1", "either a run ID and a command"),
        ("--sweep --run-id 1 -- true", "either a run ID and a command"),
        ("--sweep --older-than-hours=-1", "not an age"),
        ("--sweep --catalog acme", "'acme' is no EnvironmentCatalogs of test"),
    ],
)
def test_bad_input(lab, capsys, arguments, message):
    assert tenancy(f"tenancy ci-schema {arguments}") == 2
    assert message in capsys.readouterr().err


def test_outputs_that_cannot_be_read(lab, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert tenancy("tenancy ci-schema --sweep") == 3
    assert "not on PATH" in capsys.readouterr().err


def test_the_documented_bundle(lab, capsys):
    assert tenancy(examples("catalog-parameter.md", "sh")[0]) == 0
    assert "stack dev is not deployed" in capsys.readouterr().err
    targets = yaml.safe_load((lab.folder / "tenancy.targets.yml").read_text())["targets"]
    assert {name: target["variables"]["catalog"] for name, target in targets.items()} == {
        "test": "dwh_test",
        "acme_test": "acme_test",
    }
    assert targets["test"]["workspace"] == {"host": lab.test_url}
    assert targets["acme_test"]["run_as"] == {"service_principal_name": lab.workloads("acme", "test")}
