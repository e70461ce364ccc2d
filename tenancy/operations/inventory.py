"""Every declared tenant, and how much room the quotas leave for more."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from tenancy.model.fields import Status
from tenancy.model.plan import ProjectPlan, StackPlan, Strategy
from tenancy.model.planning.limits import usage
from tenancy.model.settings import Project


@dataclass(frozen=True)
class ListedTenant:
    environment: str
    tenant: str
    """Its ID or, on a roster, its key."""
    strategy: Strategy
    status: Status
    cell: str | None
    pool: str | None
    on_roster: bool = False


@dataclass(frozen=True)
class RosterSummary:
    environment: str
    pool: str
    status: Status
    cell: str | None
    tenants: int


@dataclass(frozen=True, order=True)
class Headroom:
    quota: str
    place: str
    used: int
    limit: int

    @property
    def left(self) -> int:
        return self.limit - self.used


@dataclass(frozen=True)
class Inventory:
    tenants: list[ListedTenant]
    rosters: list[RosterSummary]
    quotas: list[Headroom]

    def tightest_quotas(self) -> list[Headroom]:
        """For each quota, the place that has the least room."""
        roomiest_first = sorted(self.quotas, key=lambda headroom: -headroom.left)
        return sorted({headroom.quota: headroom for headroom in roomiest_first}.values())


def take_inventory(plans: Mapping[str, ProjectPlan]) -> Inventory:
    """`plans` has the project as each environment's own run of the program sees it, since a program may branch."""
    own = {environment: plan.stacks[environment] for environment, plan in plans.items()}
    tenants = [tenant for stack in own.values() for tenant in _tenants(stack)]
    quotas = {row for name, plan in plans.items() for row in _headroom(own[name], {**plan.stacks, **own})}
    return Inventory(tenants, _summarised(tenants), sorted(quotas))


def _tenants(stack: StackPlan) -> Iterator[ListedTenant]:
    for plan in sorted(stack.components, key=lambda plan: (plan.tenant is None, plan.name)):
        cell = plan.cell
        if plan.tenant and not plan.synthetic:
            yield ListedTenant(stack.stack, plan.name, plan.tenant.strategy, plan.status, cell, plan.tenant.pool)
        for entry in (plan.pool and plan.pool.roster) or ():
            status = "purging" if plan.purging else entry.status
            yield ListedTenant(stack.stack, entry.key, "rows", status, cell, plan.name, on_roster=True)


def _summarised(tenants: Iterable[ListedTenant]) -> list[RosterSummary]:
    counts = Counter((t.environment, t.pool, t.status, t.cell) for t in tenants if t.on_roster and t.pool)
    return [RosterSummary(*group, tenants=count) for group, count in counts.items()]


def _headroom(stack: StackPlan, stacks: Mapping[str, StackPlan]) -> Iterator[Headroom]:
    project = Project(stack.project, stack.stack, {name: each.settings for name, each in stacks.items()})
    for quota, place, used in usage(project, stacks):
        yield Headroom(quota, place, used, getattr(stack.settings.quotas, quota))
