"""From a finished declaration to resources: plan, refuse whatever is wrong, and only then build."""

from dataclasses import replace

import pulumi

from tenancy.components import preflight
from tenancy.components.environment import Environment, Outputs
from tenancy.components.history import History
from tenancy.model import manifest
from tenancy.model.plan import ProjectPlan, StackPlan
from tenancy.model.planning import plan_project
from tenancy.model.problems import Problem, Refused
from tenancy.model.settings import ACCOUNT_STACK


def deploy(env: Environment) -> Outputs:
    if env.problems:
        raise Refused([*env.problems, *env.program.specs_in(env.name).problems])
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
    env.gate.open()

    from tenancy.components.resources.stack import build

    return build(env, stack, history, account)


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
