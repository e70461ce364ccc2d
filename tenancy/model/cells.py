"""Cells: an environment's tenants spread over stacks, because an update slows down with the square of its stack's size.

The plan is always made, and judged, for the whole environment. A stack then builds its own part of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from tenancy.model import names
from tenancy.model.people import group_member
from tenancy.model.plan import ComponentPlan, GroupPlan, StackPlan


def stack_name(environment: str, cell: str | None) -> str:
    return f"{environment}.{cell}" if cell else environment


def cells_of(environment: StackPlan) -> list[str]:
    return sorted({plan.cell for plan in environment.components if plan.cell})


class Split:
    """An environment's plan, stack by stack. The base stack's part does not depend on who is in the cells."""

    def __init__(self, environment: StackPlan) -> None:
        self.whole = environment
        self._by_cell: dict[str | None, list[ComponentPlan]] = defaultdict(list)
        shared = defaultdict(list)
        for catalog in (plan.catalog for plan in environment.components if plan.catalog):
            for workspace in catalog.read_only_workspaces:
                shared[workspace].append(catalog.name)
        for plan in environment.components:
            if plan.workspace and plan.home in shared:
                plan = replace(plan, read_only_catalogs=tuple(shared[plan.home]))
            if plan.catalog and plan.catalog.read_only_workspaces:
                plan = replace(plan, catalog=replace(plan.catalog, read_only_workspaces=()))
            self._by_cell[plan.cell].append(plan)
        self._cell_of = {group_member(g.name): p.cell for p in environment.components if p.cell for g in p.groups}

    def part(self, cell: str | None) -> StackPlan:
        if cell is None:
            return replace(self.whole, components=tuple(map(self._without_cells, self._by_cell[None])))
        tenants, environment = self._by_cell[cell], self.whole.components[0]
        root = ComponentPlan(
            "Cell",
            cell,
            environment.where,
            "purging" if all(plan.purging for plan in tenants) else "active",
            home=environment.home,
            cell=cell,
            joins=tuple(self._joins(cell)),
        )
        return replace(self.whole, components=(root, *tenants))

    def _without_cells(self, plan: ComponentPlan) -> ComponentPlan:
        if not self._cell_of or plan.kind not in ("Environment", "SharedCatalog", "SchemaPool", "CentralAnalytics"):
            return plan
        groups = (
            replace(
                group,
                members=tuple(member for member in group.members if member not in self._cell_of),
                others=names.tenant_groups_pattern(self.whole.stack),
            )
            if group.name.endswith("_access")
            else group
            for group in plan.groups
        )
        return replace(plan, groups=tuple(groups))

    def _joins(self, cell: str) -> Iterator[GroupPlan]:
        for group in (group for plan in self._by_cell[None] for group in plan.groups):
            if ours := tuple(member for member in group.members if self._cell_of.get(member) == cell):
                yield GroupPlan(group.name, ours, others=".*")


def leavers(environment: StackPlan, deployed: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """Who is in each `deployed` group and no longer declared in it, in whichever cell the group now is."""
    declared = {group.name: set(group.members) for plan in environment.components for group in plan.groups}
    leaving = {name: sorted(set(members) - declared.get(name, set())) for name, members in deployed.items()}
    return {name: members for name, members in leaving.items() if members}
