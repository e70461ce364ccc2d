"""Every rule catches the leaks that are planted for it, and no other rule fires."""

from pathlib import Path

import pytest

from tenancy.isolation.findings import NOT_COVERED
from tenancy.isolation.rules import RULES
from tests.isolation import leaks_by_data, leaks_by_platform, leaks_by_principals, leaks_by_publishing  # noqa: F401
from tests.isolation.estates import (
    World,
)
from tests.isolation.planting import PLANTED


@pytest.mark.parametrize(("rules", "declarations", "plant", "opens", "blocked"), PLANTED)
def test_planted(rules, declarations, plant, opens, blocked):
    world = World(*declarations)
    plant(world)
    analysis = world.analyse()
    assert {finding.rule for finding in analysis.findings} == rules, "\n".join(map(str, analysis.findings))
    if opens:
        assert analysis.between(*opens).answer == "yes"
    if blocked:
        assert analysis.between(*blocked).answer == "no"
        assert analysis.between(*blocked).barriers


def test_every_rule_has_a_planted_leak():
    assert set().union(*(case.values[0] for case in PLANTED)) == set(RULES)


def test_the_docs_list_every_rule_as_the_code_does():
    lines = (Path(__file__).parents[2] / "docs" / "rules.md").read_text().splitlines()
    rows = [f"| `{rule.id}` | {rule.severity} | {rule.title} | {rule.fix} |" for rule in RULES.values()]
    start = lines.index("| Rule | Severity | Found when | Fix |") + 2
    assert lines[start : start + len(rows) + 1] == [*rows, ""]
    assert lines[-len(NOT_COVERED) :] == [f"- {limit}" for limit in NOT_COVERED]
