"""The commands on a declaration, with no engine and no credentials."""

import os
import re
import subprocess
import sys

import pytest

from tests.lab import write_program, write_project

TENANTS = """
    acme = Tenant("acme", env, readers="ann@acme.example")
    globex = Tenant("globex", env, readers="gil@globex.example")
"""
LEAK = """
    import pulumi_databricks
    if env.name == "prod":
        pulumi_databricks.Grant("leak", catalog="globex_prod", principal="ann@acme.example",
                                privileges=["USE_CATALOG", "USE_SCHEMA", "SELECT"])
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "infra"
    write_project(folder)
    write_program(folder, TENANTS)
    monkeypatch.chdir(folder)
    for name in [name for name in os.environ if name.startswith(("DATABRICKS_", "TENANCY_"))]:
        monkeypatch.delenv(name)
    return folder


def commit(folder):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "--message", "Start"]):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def changes(result):
    return {(c["change"], c["object"], *c["principals"]) for c in result.json["comparison"]["changes"]}


def test_help_imports_nothing_heavy():
    code = "import sys, tenancy.cli; tenancy.cli.app.help_print([]); print(*sys.modules)"
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"check", "audit", "prove", "who-can", "why"} <= set(shown)
    assert not {"pulumi", "boto3", "databricks", "sqlglot", "pydantic", "jinja2"} & set(shown)


def test_check_judges_every_environment_and_writes_the_evidence(tenancy, project):
    files = {"--html": "r.html", "--markdown": "r.md", "--junit": "r.xml", "--csv": "r.csv"}
    result = tenancy("check", *(f"{option}=new/{name}" for option, name in files.items()))
    assert result.code == 0
    assert result.out.startswith("Isolated. 2 tenants in dev, prod: no findings.\n")
    assert all("declaration only" in (project / "new" / name).read_text() for name in files.values())


def test_a_leak_in_one_stack_fails_with_its_route(tenancy, project):
    write_program(project, TENANTS, LEAK)
    result = tenancy("check")
    assert result.code == 1
    assert "Route: ann@acme.example → SELECT, USE CATALOG, USE SCHEMA on catalog globex_prod" in result.out
    assert tenancy("check", "-s", "dev").code == 0

    why = tenancy("why", "acme", "globex", "--json")
    assert (why.code, why.json["answer"]) == (1, "yes")
    assert {p["environment"]: p["answer"] for p in why.json["passages"]} == {"dev": "no", "prod": "yes"}


def test_json_is_the_same_in_every_process_whatever_the_program_prints(project):
    write_program(
        project, TENANTS, 'print("hello")', 'Tenant("b", env, readers=["ann@acme.example", "gil@globex.example"])'
    )

    def run(seed):
        command = [sys.executable, "-c", "from tenancy.cli import main; main()", "check", "--json"]
        done = subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, text=True)
        assert (done.returncode, done.stdout[0]) == (1, "{")
        return re.sub('"time": .*', "", done.stdout)

    assert run("1") == run("2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("check -s prd", "Did you mean 'prod'?"),
        ("check --bogus", "Unknown option"),
        ("check --base nowhere", "neither a folder nor a git revision"),
        ("check --base ..", "has no Pulumi.yaml"),
        ("check --html .", "Is a directory"),
        ("check --html a --csv a", "the same file"),
        ("audit --all-pairs", "Add --prove."),
        ("audit --estate missing.yaml", "cannot be read"),
        ("audit --estate Pulumi.yaml", "'runtime' is not a known key"),
        ("audit --estate Pulumi.yaml --prove", "Leave out --stack and --prove."),
        ("prove --csv a.csv", "tenancy audit --prove --csv"),
        ("who-can acme_prd", "Did you mean 'acme_prod'"),
        ("who-can acme_prod -s dev", "it is in prod, and not in dev"),
        ("why an@acme.example acme_prod", "Did you mean 'ann@acme.example'"),
        ("why acme globx", "Did you mean 'globex'?"),
        ("why dev prd", "Did you mean 'prod'?"),
        ("why acme acme", "on both sides"),
        ("who-can \x1b[2J", r"\x1b[2J"),
    ],
)
def test_bad_input_exits_with_2_and_says_what_to_change(tenancy, arguments, message):
    result = tenancy(*arguments.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert "Traceback" not in result.err


def test_a_failed_run_leaves_no_earlier_verdict_behind(tenancy, project):
    assert tenancy("check", "--html", "r.html").code == 0
    write_program(project, "1 / 0")
    result = tenancy("check", "--html", "r.html", "--json")
    assert (result.code, result.json["verdict"]) == (2, None)
    assert "ZeroDivisionError" in result.json["error"]
    assert not (project / "r.html").exists()


@pytest.mark.parametrize("fault", [KeyError("boom"), SystemExit(1), SystemExit(0)])
def test_a_crash_is_neither_a_violation_nor_a_pass(tenancy, monkeypatch, fault):
    def crash(*arguments, **options):
        raise fault

    monkeypatch.setattr("tenancy.cli.project.read_program", crash)
    result = tenancy("check", "--json")
    assert (result.code, result.json["verdict"]) == (3, "unverified")


def test_base_says_who_gains_and_loses_since_a_commit(tenancy, project):
    (project / "staff.py").write_text('READER = "ann@acme.example"')
    write_program(project, 'Tenant("acme", env, readers=READER)', before="from staff import READER")
    commit(project.parent)
    assert tenancy("check", "--json").json["commit"]["dirty"] is False

    (project / "staff.py").write_text('READER = "robert@acme.example"')
    result = tenancy("check", "--base", "HEAD", "--json", "--markdown", "comment.md")
    assert (result.code, result.json["commit"]["dirty"]) == (0, True)
    assert changes(result) == {
        (change, f"schema acme_{stack}.gold", who)
        for change, who in (("loses", "ann@acme.example"), ("gains", "robert@acme.example"))
        for stack in ("dev", "prod")
    }
    assert "| `robert@acme.example` | gains read | schema `acme_dev.gold`," in (project / "comment.md").read_text()
    assert subprocess.run(["git", "diff", "--cached", "--quiet"]).returncode == 0


def test_base_sees_a_hand_written_grant_in_a_new_stack(tenancy, project, tmp_path):
    write_project(tmp_path / "old", ["dev"])
    write_program(tmp_path / "old", TENANTS)
    write_program(project, TENANTS, LEAK)
    found = changes(tenancy("check", "--base", "../old", "--json"))
    assert ("gains", "schema acme_prod.gold", "ann@acme.example") in found
    assert any(change[1] == "catalog globex_prod" and "ann@acme.example" in change for change in found)
    assert [change for change in found if change[0] == "loses" or "_dev" in change[1]] == []


def test_a_broken_base_does_not_block_its_repair(tenancy, tmp_path):
    write_project(tmp_path / "old")
    write_program(tmp_path / "old", "1 / 0")
    result = tenancy("check", "--base", "../old")
    assert result.code == 0
    assert "Not known: that version cannot be read" in result.out
    assert "ZeroDivisionError" in result.out


def test_who_can_lists_each_principal_with_its_route(tenancy):
    result = tenancy("who-can", "ACME_prod.gold", "--json")
    assert [(access["principal"], access["access"], access["route"][1]) for access in result.json["access"]] == [
        ("service_principal:tenant_acme_prod_workloads", "write", "group tenant_acme_prod_writers"),
        ("ann@acme.example", "read", "group tenant_acme_prod_readers"),
    ]
    assert tenancy("who-can", "external_location:acme_prod", "--json").json["object"]["kind"] == "external_location"


@pytest.mark.parametrize(
    ("question", "opening", "reason"),
    [
        ("Ann@acme.example acme_prod.gold", "Yes. ann@acme.example can reach", "group tenant_acme_prod_readers"),
        ("ann@acme.example globex_prod", "No. ann@acme.example cannot read", "lacks SELECT on catalog globex_prod"),
        ("tenant_acme_dev_writers acme_prod", "No. group tenant_acme_dev_writers", "can enter no workspace"),
        ("acme globex -s prod", "No. acme cannot reach globex in prod.", "grants: acme has no privilege"),
        ("globex acme -s prod", "Yes, as declared.", "gil@globex.example may read: Support"),
        ("dev prod", "No. dev cannot reach prod.", "no workspace of dev is bound"),
    ],
)
def test_why_gives_the_route_or_the_barriers(tenancy, project, question, opening, reason):
    write_program(project, TENANTS, 'Crossing("gil@globex.example", to=acme, reason="Support")')
    result = tenancy("why", *question.split())
    assert result.code == 0
    assert result.out.startswith(opening)
    assert reason in result.out
