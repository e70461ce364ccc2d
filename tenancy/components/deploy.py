"""From a finished declaration to resources: plan, refuse whatever is wrong, and only then build."""

from dataclasses import replace
from functools import partial, reduce
from operator import getitem

import pulumi

from tenancy.components import preflight
from tenancy.components.environment import Environment, Outputs
from tenancy.components.gate import RunRefused
from tenancy.components.history import History
from tenancy.components.judging import contested_grants, stand_in_outputs
from tenancy.isolation.handwritten import declared_estate, judge
from tenancy.isolation.handwritten.resource import HandWritten, Identify
from tenancy.model import manifest
from tenancy.model.plan import ProjectPlan, StackPlan
from tenancy.model.planning import plan_project
from tenancy.model.problems import MOST_PROBLEMS_SHOWN, Problem, Refused
from tenancy.model.settings import ACCOUNT_STACK


def deploy(env: Environment) -> Outputs:
    env.require_valid_settings()
    history = History.of_this_stack()
    settings, credential_problems = preflight.identify_deployer(env.project, history)
    plan = plan_project(replace(env.project, stacks={**env.project.stacks, env.name: settings}), env.program)
    stack = plan.stacks[env.name]
    account = History.of(ACCOUNT_STACK) if manifest.needs_account(stack) else History()

    problems = [*credential_problems, *plan.problems, *_refused_changes(plan, stack, history, account)]
    if not credential_problems:
        problems += preflight.account_problems(stack, history, account)
    if problems:
        raise Refused(problems)
    _announce(stack, history)
    stand_ins = stand_in_outputs(stack)
    env.gate.stand_ins |= {id(output): reduce(getitem, path, stand_ins) for path, output in env.outputs_in_use.items()}

    from tenancy.components.resources.stack import build

    with env.gate.building():
        outputs = build(env, stack, history, account)
    env.gate.open_if(partial(_require_isolation, plan, stack, preflight.identifier(settings.databricks_account_id)))
    return outputs | {"deployers": list(settings.deployers), "aws_deployers": list(settings.aws_deployers)}


def _require_isolation(plan: ProjectPlan, stack: StackPlan, identify: Identify, written: list[HandWritten]) -> None:
    analysis = judge(plan, stack.stack, *declared_estate(plan, stack.stack, written, identify, final=False))
    if blocking := [finding for finding in analysis.findings if finding.severity != "warning"]:
        shown = "\n".join(f"  - {finding}" for finding in blocking[:MOST_PROBLEMS_SHOWN])
        raise pulumi.RunError(f"Refused, because isolation would not hold. {len(blocking):,} to fix:\n{shown}")
    if contested := list(contested_grants(stack, written)):
        raise RunRefused(contested)


def _refused_changes(plan: ProjectPlan, stack: StackPlan, history: History, account: History) -> list[Problem]:
    problems = [
        *manifest.refused_changes(stack, history.manifest, plan.invalid),
        *manifest.refused_column_changes(stack, history.table_columns),
        *manifest.missing_from_account(stack, account.manifest),
    ]
    if stack.stack == ACCOUNT_STACK and history.manifest:
        environments = {name: History.of(name).manifest for name in plan.stacks if name != ACCOUNT_STACK}
        problems += manifest.still_used(stack, history.manifest, environments)
    return problems


def _announce(stack: StackPlan, history: History) -> None:
    """Says what the engine's own preview cannot show."""
    for plan in stack.components:
        added, removed = manifest.roster_difference(plan, history.manifest.get(plan.label))
        if added or removed:
            pulumi.info(f"{plan.label}: the roster adds {len(added):,} and removes {len(removed):,} tenants.")
    for crossing in stack.crossings:
        if crossing.expired:
            who = ", ".join(crossing.members)
            pulumi.warn(f"The crossing of {who} to {crossing.to} ended on {crossing.expires}, and grants nothing.")
    for revocation in preflight.undeclared_grants(stack, history):
        pulumi.warn(revocation)
