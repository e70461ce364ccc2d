"""The launcher and `tenancy sandbox`, through real processes and the real engine."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

from tenancy.sandbox.launcher import Sandbox, SandboxError, StatementRefused, engine
from tenancy.sandbox.launcher import sandbox as sandbox_module

TENANCY = [sys.executable, "-c", "from tenancy.cli import main; main()"]
REAL_ACCOUNT = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"
REAL_METASTORE = "bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb"

PLACEHOLDERS = """\
config:
  tenancy:databricksAccountId: REPLACE_ME  # from the account console
  tenancy:awsAccountId: REPLACE_ME
  tenancy:region: us-east-1
  tenancy:bucketPrefix: REPLACE_ME
  tenancy:metastoreId: REPLACE_ME
"""
REAL_VALUES = f"""\
secretsprovider: awskms://alias/real
config:
  tenancy:databricksAccountId: {REAL_ACCOUNT}
  tenancy:awsAccountId: 012345678901
  tenancy:region: eu-west-1
  tenancy:bucketPrefix: example
  tenancy:metastoreId: {REAL_METASTORE}
  tenancy:workspaceId: "4242"
  tenancy:quotas: {{metastoresPerRegion: 2, groups: 1, buckets: 5}}
  other:password: {{secure: AAAA}}
"""
PROGRAM = """\
import os, sys
import pulumi, pulumi_databricks as databricks
from pulumi import dynamic

class Interpreter(dynamic.ResourceProvider):
    def create(self, props):
        return dynamic.CreateResult(sys.prefix, {})

class Probe(dynamic.Resource):
    pass

config = pulumi.Config("tenancy")
account_id = config.require("databricksAccountId")
workspace = databricks.MwsWorkspaces.get("home", f"{account_id}/{config.require('workspaceId')}")
here = {"provider_config": {"workspace_id": workspace.workspace_id}}
databricks.SqlEndpoint("warehouse", name="sql", cluster_size="2X-Small", **here)
databricks.User("ann", user_name="ann@example.com")
pulumi.export("workspace_url", workspace.workspace_url)
pulumi.export("seen", [os.getcwd(), sys.prefix, Probe(Interpreter(), "python", {}).id])
pulumi.export("config_dir", os.environ["TENANCY_CONFIG_DIR"])
"""


def write_project(folder, name="platform"):
    folder.mkdir(exist_ok=True)
    (folder / "Pulumi.yaml").write_text(f"name: {name}\nruntime: {{name: python, options: {{virtualenv: .venv}}}}\n")
    (folder / "Pulumi.dev.yaml").write_text(PLACEHOLDERS)
    (folder / "Pulumi.test.yaml").write_text(PLACEHOLDERS)
    (folder / "Pulumi.prod.yaml").write_text(REAL_VALUES)
    (folder / "__main__.py").write_text(PROGRAM)
    return folder


def run(command, cwd, env=None):
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=120)


def pulumi(sandbox, cwd, *arguments):
    result = run(["pulumi", *arguments], cwd, sandbox.env)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def config(sandbox, cwd, stack):
    settings = json.loads(pulumi(sandbox, cwd, "config", "--json", "--show-secrets", "--stack", stack))
    return {key.removeprefix("tenancy:"): entry.get("objectValue", entry["value"]) for key, entry in settings.items()}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("Pulumi.*")}


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def sandbox(project):
    with Sandbox.start(project) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def deployed(sandbox, project):
    before = contents(project)
    output = pulumi(sandbox, project, "up", "--yes", "--skip-preview", "--stack", "prod")
    assert "warning" not in output
    assert contents(project) == before
    return json.loads(pulumi(sandbox, project, "stack", "output", "--json", "--stack", "prod"))


@pytest.fixture
def copy(project, tmp_path):
    return Path(shutil.copytree(project, tmp_path / "copy"))


@pytest.fixture
def outside(monkeypatch):
    monkeypatch.delenv("TENANCY_SANDBOX", raising=False)


class TestSettings:
    def test_placeholders_are_filled_and_a_region_has_one_metastore(self, sandbox, project):
        dev = config(sandbox, project, "dev")
        assert dev == config(sandbox, project, "test")
        assert len(dev.pop("metastoreId")) == 36
        assert dev == {
            "databricksAccountId": sandbox.env["DATABRICKS_ACCOUNT_ID"],
            "awsAccountId": "123456789012",
            "region": "us-east-1",
            "bucketPrefix": "sandbox",
        }

    def test_real_values_are_made_to_work_and_real_secrets_are_dropped(self, sandbox, project):
        assert config(sandbox, project, "prod") == {
            "databricksAccountId": sandbox.env["DATABRICKS_ACCOUNT_ID"],
            "awsAccountId": "123456789012",
            "region": "eu-west-1",
            "bucketPrefix": "example",
            "metastoreId": REAL_METASTORE,
            "workspaceId": "4242",
            "quotas": {"metastoresPerRegion": 2, "groups": 1, "buckets": 5},
        }
        sandbox.control.seed_metastore("cccccccc-cccc-cccc-cccc-cccccccccccc", "eu-west-1")  # within the raised quota

    def test_later_edits_pass_through_and_config_set_wins_in_the_shadow_only(self, sandbox, copy):
        pulumi(sandbox, copy, "config", "set", "--secret", "--stack", "dev", "tenancy:bucketPrefix", "mine")
        pulumi(sandbox, copy, "config", "rm", "--stack", "dev", "tenancy:metastoreId")
        assert (copy / "Pulumi.dev.yaml").read_text() == PLACEHOLDERS
        edited = PLACEHOLDERS.replace("awsAccountId: REPLACE_ME", 'awsAccountId: "089999999999"')
        (copy / "Pulumi.dev.yaml").write_text(edited.replace("Prefix: REPLACE_ME", "Prefix: theirs"))
        dev = config(sandbox, copy, "dev")
        assert (dev["awsAccountId"], dev["bucketPrefix"], "metastoreId" in dev) == ("089999999999", "mine", False)

    def test_a_broken_stack_file_is_bad_input(self, sandbox, copy):
        (copy / "Pulumi.dev.yaml").write_text("config: [")
        result = run(["pulumi", "stack", "ls"], copy, sandbox.env)
        assert result.returncode == 2
        assert result.stderr.startswith(f"error: {copy}/Pulumi.dev.yaml is not valid YAML")


class TestShims:
    def test_stacks_follow_the_files_of_any_project(self, sandbox, tmp_path):
        other = write_project(tmp_path / "other", name="other")
        pulumi(sandbox, other, "stack", "rm", "--yes", "test")
        (other / "Pulumi.new.yaml").write_text(PLACEHOLDERS)
        pulumi(sandbox, other, "stack", "init", "new")
        stacks = json.loads(pulumi(sandbox, tmp_path, "-C", "other", "stack", "ls", "--json"))
        assert {stack["name"]: stack["current"] for stack in stacks} == {"dev": False, "new": True, "prod": False}
        assert (other / "Pulumi.test.yaml").read_text() == (other / "Pulumi.new.yaml").read_text() == PLACEHOLDERS

    def test_relative_paths_mean_the_callers_folder(self, sandbox, copy):
        (copy / "sub").mkdir()
        pulumi(sandbox, copy, "--cwd=sub", "stack", "export", "--stack", "dev", "--file", "state.json")
        assert json.loads((copy / "sub/state.json").read_text())["version"] == 3
        pulumi(sandbox, copy, "config", "set", "--stack", "dev", "--config-file", "Pulumi.dev.yaml", "a:b", "c")
        assert (copy / "Pulumi.dev.yaml").read_text() == PLACEHOLDERS

    def test_the_program_runs_in_the_real_folder_on_this_python(self, project, deployed):
        assert deployed["seen"] == [str(project), sys.prefix, sys.prefix]
        shadow = yaml.safe_load(Path(deployed["config_dir"], "Pulumi.dev.yaml").read_text())
        assert shadow["config"]["tenancy:bucketPrefix"] == "sandbox"

    def test_a_copy_of_the_project_shares_its_stacks(self, sandbox, deployed, copy):
        plan = json.loads(pulumi(sandbox, copy, "preview", "--refresh", "--json", "--stack", "prod"))
        changed = {step["urn"].rpartition("::")[2] for step in plan["steps"] if step["op"] in ("create", "update")}
        assert changed == {"python"}  # A provider defined in __main__.py is pickled with that file's path.


class TestSql:
    def test_rows_come_back_through_pending_polls(self, sandbox, deployed):
        deployer = sandbox.env["DATABRICKS_CLIENT_ID"]
        sandbox.control.set_faults(pending_polls=2)
        rows = sandbox.sql(deployer, deployed["workspace_url"], "SELECT current_user(), 1, NULL")
        sandbox.control.set_faults()
        assert rows == [[deployer, "1", None]]

    def test_a_refusal_carries_its_message(self, sandbox, deployed):
        with pytest.raises(StatementRefused, match="nowhere"):
            sandbox.sql(sandbox.env["DATABRICKS_CLIENT_ID"], deployed["workspace_url"], "SELECT * FROM nowhere.s.t")

    @pytest.mark.parametrize(
        ("principal", "workspace", "code", "output"),
        [
            (None, "prod", 0, "a\tNULL\n"),
            (None, "4242", 0, "a\tNULL\n"),
            ("ann@example.com", "4242", 1, "refused: "),
            ("nobody@example.com", "4242", 2, "nobody@example.com"),
            (None, "dev", 2, "Stack 'dev' gives no workspace_url"),
            (None, "404", 2, "no workspace with the ID 404"),
            (None, "http://", 2, "talks only to http://127.0.0.1"),
        ],
    )
    def test_the_command(self, sandbox, project, deployed, principal, workspace, code, output):
        options = ["--as", principal or sandbox.env["DATABRICKS_CLIENT_ID"], "--workspace", workspace]
        result = run(["tenancy", "sandbox", "sql", *options, "SELECT 'a', NULL"], project, sandbox.env)
        assert result.returncode == code
        assert output in (result.stderr if code else result.stdout)


class TestRun:
    def test_it_hides_real_credentials_keeps_the_exit_code_and_cleans_up(self, project):
        real = {"AWS_PROFILE": "real", "DATABRICKS_TOKEN": "real", "PULUMI_ACCESS_TOKEN": "real", "KEPT": "yes"}
        script = "import json, os, sys; print(json.dumps(dict(os.environ))); sys.exit(7)"
        result = run([*TENANCY, "sandbox", "run", "--", "python", "-c", script, "--help"], project, os.environ | real)
        seen = json.loads(result.stdout)
        assert (result.returncode, seen.keys() & real.keys()) == (7, {"KEPT"})
        assert seen["AWS_ENDPOINT_URL"].startswith("http://127.0.0.1:")
        assert not Path(seen["TENANCY_SANDBOX"]).exists()

    @pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
    def test_a_signal_leaves_no_server_behind(self, project, number):
        command = [*TENANCY, "sandbox", "run", "--", "sh", "-c", 'echo "$TENANCY_SANDBOX"; exec cat']
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=project, text=True, start_new_session=True, **pipes) as process:
            sandbox = Sandbox(Path(process.stdout.readline().strip()))
            assert sandbox.is_running
            process.send_signal(number)
            code = process.wait(10)
        eventually(lambda: not sandbox.is_running)
        assert (code, sandbox.root.exists()) == ((-9, True) if number == signal.SIGKILL else (128 + number, False))
        sandbox.stop()

    @pytest.mark.parametrize(
        ("command", "message"), [([], "no command to run"), (["nonesuch"], "Cannot run 'nonesuch'")]
    )
    def test_a_bad_command_is_bad_input(self, project, command, message):
        result = run([*TENANCY, "sandbox", "run", "--", *command], project)
        assert (result.returncode, message in result.stderr) == (2, True)


def test_start_env_and_stop(copy, outside):
    def sandbox_command(name):
        return run([*TENANCY, "sandbox", name], copy, os.environ | {"AWS_PROFILE": "real"})

    assert sandbox_command("start").returncode == 0
    try:
        assert (copy / ".sandbox/.gitignore").read_text() == "*\n"
        assert "running for this project already" in sandbox_command("start").stderr
        script = sandbox_command("env").stdout + 'echo "${AWS_PROFILE-gone} $TENANCY_SANDBOX"; pulumi stack select dev'
        entered = run(["sh", "-ec", script], copy, os.environ | {"AWS_PROFILE": "real"})
        profile, root = entered.stdout.split()
        assert (entered.returncode, profile) == (0, "gone")
    finally:
        assert sandbox_command("stop").stdout == "The sandbox is stopped.\n"
    assert not Path(root).exists()
    assert not (copy / ".sandbox").exists()
    assert (
        sandbox_command("env").stderr == "error: No sandbox is running here. Start one with `tenancy sandbox start`.\n"
    )


@pytest.mark.parametrize(("module", "fix"), [("moto", r"its \[sandbox\] extra"), ("pip", "-m ensurepip")])
def test_a_missing_package_names_its_fix(monkeypatch, module, fix):
    monkeypatch.setattr(sandbox_module, "find_spec", lambda name: name != module)
    with pytest.raises(SandboxError, match=fix):
        Sandbox.start()


def test_the_engine_is_installed_once_from_conda_forge_and_a_failure_is_not_kept(monkeypatch, tmp_path):
    micromamba = tmp_path / "micromamba"
    micromamba.write_text("#!/bin/sh\necho 'no network' >&2; exit 1\n")
    micromamba.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(engine, "_cache", lambda: tmp_path / "cache")
    with pytest.raises(SandboxError, match="Could not install the Pulumi engine: no network"):
        engine.find_engine()

    micromamba.write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/calls; /bin/mkdir {tmp_path}/cache/pulumi\n')
    assert engine.find_engine() == engine.find_engine() == tmp_path / "cache/pulumi/bin/pulumi"
    (call,) = (tmp_path / "calls").read_text().splitlines()
    assert "--override-channels --channel conda-forge" in call
