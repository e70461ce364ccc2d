"""Exposures through another principal: using a service principal, managing a group, editing a job that runs as one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tenancy.isolation.estate import Estate, is_group
from tenancy.isolation.exposure import Exposure, is_common
from tenancy.isolation.findings import Route
from tenancy.isolation.privileges import Level
from tenancy.isolation.reach import spoken
from tenancy.isolation.rules import Rule
from tenancy.isolation.survey import Survey

_EDITS_CODE = frozenset({"CAN_MANAGE", "IS_OWNER"})


@dataclass(frozen=True)
class Delegation:
    """`holder` can get what `principal` has, up to `level`."""

    holder: str
    principal: str
    steps: Route
    level: Level = Level.MANAGE


def delegations(estate: Estate) -> Iterator[Delegation]:
    for name, principal in estate.principals.items():
        if principal.active and (principal.managers or principal.users):
            yield from (Delegation(holder, name, ("manages",)) for holder in sorted(principal.managers))
            yield from (Delegation(holder, name, ("may run as",)) for holder in sorted(principal.users))
    for workspace in estate.workspaces.values():
        for workload in workspace.objects:
            if workload.run_as:
                for holder, levels in workload.permissions.items():
                    held = f"{', '.join(sorted(levels))} on {workload.kind} {workload.name}, which runs as"
                    # Even a viewer sees the output of each run.
                    yield Delegation(
                        holder, workload.run_as, (held,), Level.MANAGE if levels & _EDITS_CODE else Level.READ
                    )


def chains(survey: Survey, first: Iterable[Delegation]) -> Iterator[Delegation]:
    """The given delegations, and all that follow from them where one principal acts as the next."""
    reach = survey.reach
    by_holder = defaultdict(list)
    for delegation in delegations(survey.estate):
        by_holder[delegation.holder].append(delegation)
    queue = list(first)
    seen = {(delegation.holder, delegation.principal, delegation.level) for delegation in queue}
    for delegation in queue:
        yield delegation
        for identity in reach.identities(delegation.principal) if delegation.level is Level.MANAGE else ():
            for onward in by_holder.get(identity, ()):
                if (link := (delegation.holder, onward.principal, onward.level)) not in seen:
                    seen.add(link)
                    steps = (*delegation.steps, *reach.path(delegation.principal, identity), *onward.steps)
                    queue.append(Delegation(delegation.holder, onward.principal, steps, onward.level))


def delegated_exposures(survey: Survey, exposures: Iterable[Exposure]) -> Iterator[Exposure]:
    reach, standings = survey.reach, survey.standings
    # Whoever creates a group or service principal manages it, so most holders are the deployer.
    doubtful = [
        delegation
        for delegation in delegations(survey.estate)
        if not all(standings.of(actor).is_trusted_everywhere for actor in reach.actors(delegation.holder))
    ]
    if not doubtful:
        return
    by_grantee = defaultdict(list)
    for exposure in exposures:
        harmless = Level.READ if all(map(is_common, exposure.stake.heads)) else Level.BROWSE
        if exposure.level > harmless:
            by_grantee[exposure.grantee].append(exposure)
    own_groups = {name for tenant in survey.ownership.of_kind("tenant") for name in (*tenant.groups, *tenant.members)}
    for delegation in chains(survey, doubtful):
        principal, subject = delegation.principal, spoken(delegation.principal)
        for identity in reach.identities(principal):
            for exposure in by_grantee.get(identity, ()):
                level = min(exposure.level, delegation.level)
                steps = (*delegation.steps, *reach.path(principal, identity), *exposure.steps)
                own_rule = exposure.own_rule if level is exposure.level else None
                yield Exposure(delegation.holder, exposure.stake, level, subject, steps, None, Rule.ACTS_AS, own_rule)
        if (
            is_group(principal)
            and principal not in own_groups
            and len(tenants := standings.tenants_among(principal)) > 1
        ):
            # An access group leads to no tenant's data, but its manager decides who else gets in.
            home = standings.of(next(iter(tenants.values()))).homes[0]
            environment = survey.ownership.parties["", survey.ownership.groups.get(principal, home.environment)]
            stake, steps = survey.holdings.alone(environment), (*delegation.steps, subject)
            yield Exposure(delegation.holder, stake, Level.MANAGE, subject, steps, rule=Rule.TENANT_ADMIN)
