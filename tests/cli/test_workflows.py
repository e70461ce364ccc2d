import json
import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tenancy.cli import init
from tests.report.tools import REPOSITORY, tool

WORKFLOWS = REPOSITORY / ".github/workflows"
JOBS = yaml.safe_load((WORKFLOWS / "tenancy.yml").read_text())["jobs"]
(STACK_JOB,) = yaml.safe_load((WORKFLOWS / "tenancy-stack.yml").read_text())["jobs"].values()


def script(job, name):
    return next(step["run"] for step in job["steps"] if step.get("name") == name)


def run_step(text, folder, fakes, **env):
    """Runs a step as GitHub would, with shell scripts in place of the programs that it calls."""
    for path, body in fakes.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(f"#!/bin/sh\n{body}\n")
        (folder / path).chmod(0o755)
    env["PATH"] = f"{folder}{os.pathsep}{os.defpath}"
    return subprocess.run(["bash", "-eo", "pipefail", "-c", text], cwd=folder, env=env).returncode


def test_init_writes_the_workflows_that_this_repository_runs(tmp_path):
    assert init.command(tmp_path) == 0

    def contents(folder: Path):
        return {path.name: path.read_text() for path in folder.glob("tenancy*.yml")}

    assert contents(tmp_path / ".github/workflows") == contents(WORKFLOWS)
    assert contents(WORKFLOWS).keys() == {"tenancy.yml", "tenancy-stack.yml"}


def test_actionlint_accepts_them_and_would_notice_a_wrong_input(tmp_path):
    init.command(tmp_path)
    (tmp_path / ".git").mkdir()

    def problems():
        linted = subprocess.run([tool("actionlint"), "-format", "{{json .}}"], cwd=tmp_path, capture_output=True)
        return [problem["message"] for problem in json.loads(linted.stdout)]

    assert problems() == []
    workflow = tmp_path / ".github/workflows/tenancy.yml"
    workflow.write_text(workflow.read_text().replace("task: nightly", "tsak: nightly"))
    assert any('"tsak" is not defined' in problem for problem in problems())


def test_no_script_interpolates_anything_and_no_secret_is_stored():
    scripts = [step["run"] for job in (*JOBS.values(), STACK_JOB) for step in job.get("steps", ()) if "run" in step]
    assert scripts
    assert [text for text in scripts if "${{" in text] == []
    assert [path.name for path in WORKFLOWS.glob("tenancy*.yml") if "secrets" in path.read_text()] == []


def test_a_pull_requests_code_meets_credentials_only_inside_an_environment():
    assert JOBS["check"]["permissions"] == {"contents": "read"}
    assert JOBS["comment"]["permissions"] == {"pull-requests": "write"}
    assert [step["uses"].partition("@")[0] for step in JOBS["comment"]["steps"] if "uses" in step] == [
        "actions/download-artifact"
    ]
    assert JOBS["preview"]["with"]["environment"] == "${{ matrix.stack }}-preview"
    assert STACK_JOB["environment"] == "${{ inputs.environment }}"


def test_stacks_deploy_in_order_and_are_then_proved():
    order = [*init.ENVIRONMENTS, "prove"]
    assert [JOBS[job]["needs"] for job in order[1:]] == order[:-1]


@pytest.mark.parametrize(
    ("earlier_comment", "call"), [("", "issues/7/comments"), ("42", "--method PATCH issues/comments/42")]
)
def test_the_comment_is_posted_once_and_then_updated(tmp_path, earlier_comment, call):
    (tmp_path / "check.md").write_text("$(exit 1)\n")
    gh = f'if [ "$2" = --paginate ]; then echo {earlier_comment}; else echo "$@" > calls; fi'
    text = script(JOBS["comment"], "Say who gains and loses access")
    assert run_step(text, tmp_path, {"gh": gh}, ISSUES="issues", NUMBER="7", MARK="<!-- mark -->") == 0
    assert (tmp_path / "calls").read_text() == f"api --silent {call} --field body=@comment.md\n"
    assert (tmp_path / "comment.md").read_text() == "<!-- mark -->\n$(exit 1)\n"


@pytest.mark.parametrize("task", ["prove", "nightly"])
def test_the_audit_step_fails_with_the_audit_and_probes_only_after_a_merge(tmp_path, task):
    fakes = {".venv/bin/tenancy": 'echo "$@"; exit 3'}
    assert run_step(script(STACK_JOB, "Audit"), tmp_path, fakes, STACK="prod", TASK=task) == 3
    arguments = (tmp_path / "evidence/report.json").read_text().split()
    assert arguments[:3] == ["audit", "--stack", "prod"]
    assert ("--prove" in arguments) == (task == "prove")


@pytest.mark.parametrize(("drifting", "code"), [("prod", 1), ("none", 0)])
def test_drift_in_one_stack_fails_the_night_and_the_rest_are_still_looked_at(tmp_path, drifting, code):
    (tmp_path / "evidence").mkdir()
    fakes = {".venv/bin/tenancy": "", "jq": "echo account prod prod.b", "pulumi": f'test "$3" != {drifting}'}
    assert run_step(script(STACK_JOB, "Look for drift"), tmp_path, fakes, STACK="prod") == code
    kept = sorted(path.name for path in (tmp_path / "evidence").iterdir())
    assert kept == ["drift-account.txt", "drift-prod.b.txt", "drift-prod.txt"]
