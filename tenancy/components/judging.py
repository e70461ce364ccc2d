"""What the gate and `tenancy check` share, so that they give the same verdict."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from tenancy.isolation.handwritten.resource import HandWritten, NotKnownYet, workspace_stand_in
from tenancy.model.fields import PLACEHOLDER
from tenancy.model.outputs import stack_outputs
from tenancy.model.people import service_principal_member
from tenancy.model.plan import ComponentPlan, Grants, StackPlan
from tenancy.model.problems import Problem
from tenancy.model.settings import ACCOUNT_STACK


def stand_in_outputs(stack: StackPlan) -> dict[str, Any]:
    """The stack's outputs, with each ID that is yet to be issued spelled as the planned estate spells the thing."""
    if stack.stack == ACCOUNT_STACK:
        return {}
    workspaces, principals = {}, {}
    for plan in (part for component in stack.components for part in component.with_parts):
        if workspace := plan.workspace:
            given = None if workspace.existing_id == PLACEHOLDER else workspace.existing_id
            id_ = given or workspace_stand_in(workspace.name)
            workspaces[workspace.name] = {"workspace_id": id_, "warehouse_id": workspace.name}
        if principal := plan.service_principal:
            principals[principal.name] = service_principal_member(principal.name)
    return stack_outputs(stack, workspaces, principals)


def contested_grants(stack: StackPlan, written: Iterable[HandWritten]) -> Iterator[Problem]:
    """`Grants` owns its whole securable, so two of them would undo each other on every update."""
    parts = (part for plan in stack.components for part in plan.with_parts)
    ours = {(kind, name) for plan in parts for kind, name, grants in securables_of(plan) if grants}
    for resource in (resource for resource in written if resource.kind == "Grants"):
        with suppress(NotKnownYet):
            if resource.inputs.text("metastore"):
                what = "it would revoke every environment's privileges on the metastore"
                yield Problem(resource.label, what, "Use a singular Grant for each principal.")
            for kind in ("catalog", "schema", "table"):
                if (kind, name := resource.inputs.text(kind).lower()) in ours:
                    what = f"it would replace the grants that a component keeps on {kind} {name}"
                    yield Problem(resource.label, what, "Use readers=, writers= or a Crossing instead.")


def securables_of(plan: ComponentPlan) -> Iterator[tuple[str, str, Grants]]:
    """Each with its type, as the permissions API names it, and its planned grants."""
    if plan.catalog:
        yield "catalog", plan.catalog.name, plan.catalog.grants
    yield from (("schema", schema.full_name, schema.grants) for schema in plan.schemas)
    yield from (("table", table.full_name, table.grants) for table in plan.tables)
    yield from (("table", view.full_name, view.grants) for view in plan.views)
