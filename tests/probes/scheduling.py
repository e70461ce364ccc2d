"""Schedules made from declarations, with made-up stack outputs."""

from tenancy.audit.probes.schedule import schedule
from tenancy.audit.probes.subjects import Survey
from tenancy.model.outputs import stack_outputs
from tests.model.declaring import project_plan


def outputs_of(stack):
    homes = {plan.home for plan in stack.components}
    workspaces = {home: {"workspace_url": f"http://127.0.0.1/{home}", "warehouse_id": home} for home in homes}
    principals = [plan.service_principal.name for plan in stack.components if plan.service_principal]
    return stack_outputs(stack, workspaces, {name: name for name in principals})


def surveyed(*lines, stack="prod"):
    plan = project_plan(*lines, stack=stack)
    assert plan.problems == ()
    return Survey(plan.stacks[stack], outputs_of(plan.stacks[stack]), "canary").environment()


def attempts(*lines, others=(), all_pairs=False):
    return schedule(surveyed(*lines), [surveyed(*lines, stack=other) for other in others], all_pairs)
