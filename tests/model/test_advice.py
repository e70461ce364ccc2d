import json
import subprocess
import sys

import pytest

from tenancy.model.advice import advise


@pytest.mark.parametrize(
    ("leak_cost", "tenants", "shared_data", "needs", "choice"),
    [
        ("regulatory", 2, False, [], "metastore"),
        ("regulatory", 2, True, [], "dedicated"),
        ("high", 80, False, [], "catalog"),
        ("high", 80, True, [], "schema"),
        ("high", 500, False, [], "schema"),
        ("recoverable", 20, False, [], "catalog"),
        ("recoverable", 5000, False, [], "rows"),
        ("recoverable", 600, False, ["time_travel"], "schema"),
    ],
)
def test_the_decision_tree(leak_cost, tenants, shared_data, needs, choice):
    assert advise(leak_cost, tenants, shared_data, needs).choice == choice


def test_a_costly_leak_is_never_answered_with_a_row_filter():
    advice = advise("high", 9000, shared_data=False)
    assert advice.choice == "catalog"
    assert "groups" in {row.quota for row in advice.headroom if row.exceeded}


def run(*arguments, typed=""):
    command = [sys.executable, "-c", "from tenancy.cli import main; main()", "advise", *arguments]
    return subprocess.run(command, input=typed, capture_output=True, text=True)


def test_asking_gives_what_the_flags_give():
    asked, flagged = run("--json", typed="high\n80\nn\n"), run("--json", "--leak-cost", "high", "--tenants", "80")
    assert json.loads(asked.stdout) == json.loads(flagged.stdout)
    assert json.loads(asked.stdout)["code"] == 'Tenant("acme", env)'
    assert {"quota": "catalogs", "needed": 240, "limit": 1000} in json.loads(asked.stdout)["headroom"]


def test_with_no_one_to_ask_it_names_the_flags():
    result = run()
    assert result.returncode == 2
    assert "Give --leak-cost and --tenants" in result.stderr
