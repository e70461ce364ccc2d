import json

import pytest

from tenancy.cli.tenants import command
from tests.lab import write_program, write_project


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_project(tmp_path, quotas={"workspaces": 4})
    (tmp_path / "roster.csv").write_text(
        "key,members,status\na,a@a.example,\nb,b@b.example,\nc,c@c.example,suspended\n"
    )
    write_program(
        tmp_path,
        "teams = SchemaPool('teams', env)",
        "RowPool('small', env, roster='roster.csv', tables=[Table('t', columns={'tenant_id': 'STRING'})])",
        "Tenant('initech', env, isolation=teams, status={'dev': 'suspended'})",
        "if env.name == 'prod': Tenant('acme', env, workspace='dedicated', cell='b', environments='prod')",
    )


def test_tenants_are_listed_and_rosters_counted(capsys):
    assert command() == 0
    tenants, quotas = (
        [" ".join(line.split()) for line in t.splitlines()] for t in capsys.readouterr().out.split("\n\n")
    )
    assert tenants[1:] == [
        "dev initech schema teams suspended -",
        "dev (2 on the roster) rows small active -",
        "dev (1 on the roster) rows small suspended -",
        "prod acme catalog - active b",
        "prod initech schema teams active -",
        "prod (2 on the roster) rows small active -",
        "prod (1 on the roster) rows small suspended -",
    ]
    assert "workspaces the account 3 4 1" in quotas
    assert [line for line in quotas if line.startswith("schemas")] == [
        "schemas per catalog catalog teams_prod 5 10,000 9,995"
    ]


def test_one_environment_with_its_roster_as_json(capsys):
    assert command(stacks=["prod"], roster=True, as_json=True) == 0
    listed = json.loads(capsys.readouterr().out)
    assert [(each["tenant"], each["on_roster"]) for each in listed["tenants"]] == [
        ("acme", False),
        ("initech", False),
        ("a", True),
        ("b", True),
        ("c", True),
    ]
    assert {"quota": "workspaces", "place": "the account", "used": 3, "limit": 4, "left": 1} in listed["quotas"]


def test_an_unknown_environment_is_bad_input(capsys):
    assert command(stacks=["prd"]) == 2
    assert "Did you mean 'prod'?" in capsys.readouterr().err
