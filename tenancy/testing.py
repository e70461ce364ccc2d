"""Assertions about a deployed stack, for your own test suite. They only read.

from tenancy.testing import assert_pools_are_filtered

def test_every_shared_table_is_filtered():
    assert_pools_are_filtered("prod")
"""

from collections.abc import Sequence
from pathlib import Path

from tenancy.audit import Audit, audit_stack
from tenancy.components.offline import read_program
from tenancy.isolation.rules import Rule
from tenancy.isolation.survey import Survey

_ABOUT_FILTERS = {
    rule.id for rule in (Rule.POOL_UNFILTERED, Rule.FILTER_LEAKS, Rule.FILTER_UNPROVEN, Rule.NOT_VERIFIED)
}


def audit(stack: str, project: str | Path = ".") -> Audit:
    """Reads the account once. Give the result to any number of assertions, in place of the stack's name."""
    program = read_program(Path(project), stack, deployed=True)
    return audit_stack(program.plan, stack, program.written)


def assert_pools_are_filtered(stack: str | Audit, project: str | Path = ".") -> list[str]:
    """Every table of every row pool, declared or not, has a filter that shows each tenant only its own rows.

    Returns the tables' names. It also fails if something could not be read, or if there is no such table.
    """
    __tracebackhide__ = True
    result = stack if isinstance(stack, Audit) else audit(stack, project)
    flaws = [finding for finding in result.analysis.findings if finding.rule in _ABOUT_FILTERS]
    _fail_on(flaws, "Not every table in a row pool could be shown to be filtered")
    protections = Survey(result.estate, result.ownership).pools.protections
    tables = [ref.name for ref, each in protections.items() if each.pool.environment in result.environments]
    if not tables:
        raise AssertionError("No row pool has a table, so nothing was checked.")
    return tables


def assert_isolated(stack: str | Audit, project: str | Path = ".") -> None:
    """The whole audit passes. Warnings do not fail it."""
    __tracebackhide__ = True
    result = stack if isinstance(stack, Audit) else audit(stack, project)
    failing = [finding for finding in result.analysis.findings if finding.severity != "warning"]
    _fail_on([*failing, *result.failing_differences], f"The audit's verdict is {result.verdict!r}")


def _fail_on(reasons: Sequence[object], heading: str) -> None:
    __tracebackhide__ = True
    if reasons:
        raise AssertionError("\n  - ".join([f"{heading}:", *map(str, reasons)]))
