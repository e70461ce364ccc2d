"""`tenancy check`: the gate's verdict, with no credentials and no engine."""

from tenancy.cli.base import compare
from tenancy.cli.options import NO_EVIDENCE, AsJson, Evidence, Stack
from tenancy.cli.outcome import judging
from tenancy.cli.project import Project
from tenancy.model.settings import ACCOUNT_STACK
from tenancy.report.model import Report
from tenancy.report.provenance import Commit


@judging
def command(
    *, stack: Stack = None, base: str | None = None, as_json: AsJson = False, evidence: Evidence = NO_EVIDENCE
) -> int:
    """Judge the declaration, with no credentials.

    Exits with 0 (isolated), 1 (violation), 2 (bad input) or 3 (could not verify).

    Parameters
    ----------
    stack
        The stack to judge. By default, every environment.
    base
        A git revision or a folder that holds an earlier version. Adds who gains and loses access since.
    """

    def judge() -> Report:
        project = Project.here()
        commit = Commit.of(project.folder)
        stacks = [stack] if stack == ACCOUNT_STACK else project.chosen(stack)
        examinations = tuple(map(project.declared, stacks))
        comparison = None if base is None else compare(project, base, stack)
        return Report(project.provenance(commit), examinations, comparison=comparison)

    return evidence.publish(judge, print_json=as_json)
