"""Adds a program's own `pulumi_databricks` resources to the planned estate, so that the same rules judge them."""

from collections.abc import Iterable
from dataclasses import replace

from tenancy.isolation.analysis import analyse
from tenancy.isolation.estate import Estate, Gap
from tenancy.isolation.findings import Analysis
from tenancy.isolation.handwritten import identities, securables, workspaces
from tenancy.isolation.handwritten.resource import Edit, HandWritten, Identify, NotKnownYet
from tenancy.isolation.ownership import Ownership
from tenancy.isolation.planned import planned
from tenancy.model.plan import ProjectPlan

# In an order in which each finds what it refers to. Any other type gives no one access to a tenant's data that the
# analysis covers.
EFFECTS = {**identities.EFFECTS, **workspaces.EFFECTS, **securables.EFFECTS}
_ORDER = {kind: position for position, kind in enumerate(EFFECTS)}


def declared_estate(
    plan: ProjectPlan, stack: str, written: Iterable[HandWritten], identify: Identify, *, final: bool
) -> tuple[Estate, Ownership]:
    """A resource whose values are not known yet is left for later or, if this is `final`, becomes a gap."""
    estate, ownership = planned(plan)
    edit = Edit(estate, ownership, stack, identify)
    for resource in sorted((r for r in written if r.kind in EFFECTS), key=lambda r: _ORDER[r.kind]):
        try:
            EFFECTS[resource.kind](edit, resource.inputs)
        except NotKnownYet as unknown:
            if final:
                estate.gaps.append(Gap(resource.label, str(unknown)))
    return estate, ownership


def judge(plan: ProjectPlan, stack: str, estate: Estate, ownership: Ownership) -> Analysis:
    """The analysis without what is wrong in other environments' own declarations, which must not block this one."""
    analysis = analyse(estate, ownership)
    elsewhere = {f for f in analysis.findings if f.environment and stack not in (f.environment, f.source_environment)}
    if elsewhere:
        elsewhere &= set(analyse(*planned(plan)).findings)
    return replace(analysis, findings=tuple(finding for finding in analysis.findings if finding not in elsewhere))
