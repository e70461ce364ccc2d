"""Applies every rule to an estate."""

from collections.abc import Collection, Iterator

from tenancy.isolation import coverage
from tenancy.isolation.agreements import agreement_findings
from tenancy.isolation.arms import Exempt
from tenancy.isolation.delegation import delegated_exposures
from tenancy.isolation.estate import Estate
from tenancy.isolation.findings import Analysis, Exemption, Trusted
from tenancy.isolation.grants import filter_exposures, grant_exposures
from tenancy.isolation.indirect import Indirections
from tenancy.isolation.leaks import Leaks
from tenancy.isolation.ownership import Ownership
from tenancy.isolation.passages import LazyPassages
from tenancy.isolation.securables import securable_findings
from tenancy.isolation.storage import Storage
from tenancy.isolation.survey import Survey
from tenancy.isolation.workspaces import workspace_exposures, workspace_findings

_ORDER = {"violation": 0, "unverified": 1, "warning": 2}


def analyse(estate: Estate, ownership: Ownership, deployed: Collection[str] | None = None) -> Analysis:
    """In a live estate, whatever the `deployed` environments declare must have been found. By default that is all."""
    survey = Survey(estate, ownership)
    indirections, storage = Indirections(survey), Storage(survey)
    exposures = [
        *grant_exposures(survey),
        *filter_exposures(survey, indirections.shown_by()),
        *indirections.exposures(),
        *workspace_exposures(survey),
        *storage.exposures(),
    ]
    leaks = Leaks(survey, [*exposures, *delegated_exposures(survey, exposures)])
    flaws = [
        *securable_findings(survey),
        *survey.pools.findings(),
        *indirections.findings(),
        *agreement_findings(survey),
        *workspace_findings(survey),
        *storage.findings(),
        *coverage.unverified(survey, deployed),
    ]
    # A flaw, such as a missing filter, comes before the leaks that it causes.
    findings = sorted(dict.fromkeys([*flaws, *leaks.findings()]), key=lambda f: (_ORDER[f.severity], bool(f.barrier)))
    tenants: dict[str, list[str]] = {environment.name: [] for environment in ownership.of_kind("environment")}
    for tenant in ownership.of_kind("tenant"):
        tenants[tenant.environment].append(tenant.name)
    return Analysis(
        findings=tuple(findings),
        tenants={environment: tuple(names) for environment, names in tenants.items()},
        crossings=tuple(ownership.crossings),
        exemptions=tuple(dict.fromkeys(_exemptions(survey))),
        trusted=tuple(Trusted(trust, _members(survey, trust.principal)) for trust in survey.standings.trusts),
        assumptions=tuple(coverage.assumptions(survey)),
        passages=LazyPassages(survey, leaks.exposures, flaws),
    )


def _exemptions(survey: Survey) -> Iterator[Exemption]:
    for protection in survey.pools.protections.values():
        by_filter = (survey.pools.viewers(protection, arm) for arm in protection.arms if isinstance(arm, Exempt))
        for principal in (*protection.exempt, *(group for groups in by_filter for group in groups)):
            yield Exemption(protection.pool.name, protection.pool.environment, principal, _members(survey, principal))


def _members(survey: Survey, principal: str) -> tuple[str, ...]:
    return tuple(actor for actor in survey.reach.actors(principal) if not survey.reach.is_empty_group(actor))
