"""Judges every exposure, and turns those that someone must not have into findings."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from tenancy.isolation.estate import ACCOUNT_USERS
from tenancy.isolation.exposure import Exposure, is_common
from tenancy.isolation.findings import Finding
from tenancy.isolation.ownership import Party
from tenancy.isolation.privileges import Level
from tenancy.isolation.rules import Rule
from tenancy.isolation.survey import Survey

# One wrong grant to a large group must cost, and read as, one finding. `Analysis.between` is not bound by these.
MOST_OFFENDERS = 50
MOST_SOURCES = 5
MOST_PARTIES_TRIED = 200

_VERBS = {Level.BROWSE: "a way into", Level.READ: "read access to", Level.WRITE: "write access to"}


class _Offender(NamedTuple):
    actor: str
    party: Party
    rule: Rule


class Leaks:
    def __init__(self, survey: Survey, exposures: Iterable[Exposure]) -> None:
        self._survey = survey
        self.exposures: list[Exposure] = []
        """Those that at least one actor should not have."""
        self._findings: dict[object, tuple[tuple[bool, int], Finding]] = {}
        judged: dict[object, list[_Offender]] = {}
        for exposure in exposures:
            alike = exposure.grantee, exposure.stake, exposure.level, exposure.rule, exposure.own_rule
            if alike not in judged:
                judged[alike] = list(self._offenders(exposure))
            if judged[alike]:
                self.exposures.append(exposure)
                self._report(exposure, judged[alike])

    def findings(self) -> list[Finding]:
        return [finding for _, finding in self._findings.values()]

    def _offenders(self, exposure: Exposure) -> Iterator[_Offender]:
        survey, certain = self._survey, 0
        for actor in survey.reach.actors(exposure.grantee):
            if actor != ACCOUNT_USERS and survey.standings.of(actor).is_trusted_with(exposure.stake):
                continue
            for offender in self._offences(exposure, actor):
                yield offender
                # One that may turn out harmless must not hide a worse offence against the next party.
                if not self._matters_only_if_open(exposure, offender):
                    certain += 1
                    break
            if certain >= MOST_OFFENDERS or (certain and actor == ACCOUNT_USERS):
                return

    def _offences(self, exposure: Exposure, actor: str) -> Iterator[_Offender]:
        for party in exposure.stake.parties:
            if rule := exposure.offence(self._survey, actor, party):
                yield _Offender(actor, party, rule)

    def _matters_only_if_open(self, exposure: Exposure, offender: _Offender) -> bool:
        """As a rule a blocked route is a finding too. These are what a sound estate leaves behind."""
        actor, party, rule = offender
        if rule is Rule.SUSPENDED_ACCESS or (is_common(party) and exposure.grantee == ACCOUNT_USERS != actor):
            return True
        return not self._survey.reach.is_active(actor) and not self._survey.standings.of(actor).tenants

    def _report(self, exposure: Exposure, offenders: list[_Offender]) -> None:
        by_source: dict[tuple[Rule, str], Finding] = {}
        for offender in offenders:
            if offender.rule is Rule.SUSPENDED_ACCESS and self._survey.reach.is_empty_group(offender.actor):
                continue
            if self._matters_only_if_open(exposure, offender) and self._blocked(exposure, offender):
                continue
            finding = self._finding(exposure, self._least_blocked(exposure, offender))
            source = offender.rule, finding.source or offender.actor
            if source not in by_source or (by_source[source].barrier and not finding.barrier):
                by_source[source] = finding
        if len(by_source) > MOST_SOURCES:
            ranked = sorted(by_source.items(), key=lambda item: item[1].barrier is None)
            worst = {(rule, ""): finding for (rule, _), finding in ranked}
            by_source = {key: replace(f, message=f"{f.message}, and so have others") for key, f in worst.items()}
        for (rule, who), finding in by_source.items():
            rank = finding.barrier is None, int(exposure.level)
            cause = rule, who, self._cause(exposure, rule, finding)
            if cause not in self._findings or rank > self._findings[cause][0]:
                self._findings[cause] = rank, finding

    def _cause(self, exposure: Exposure, rule: Rule, finding: Finding) -> object:
        """Equal for findings that one change repairs: a wrong member has every grant of its group."""
        grantee, target = exposure.grantee, (finding.target, finding.environment)
        if rule is Rule.TENANT_ADMIN or grantee in self._survey.standings.trusted_principals:
            return grantee
        is_own_group = any(grantee in party.groups for party in islice(exposure.stake.parties, 1))
        if rule in (Rule.TWO_TENANTS, Rule.CROSSING_EXPIRED, Rule.SUSPENDED_ACCESS) or (
            is_own_group and rule in (Rule.CROSS_TENANT, Rule.OUTSIDER, Rule.CROSS_ENVIRONMENT)
        ):
            return target
        return (exposure.subject, grantee) if rule is Rule.ACTS_AS else (exposure.subject, grantee, target)

    def _blocked(self, exposure: Exposure, offender: _Offender) -> str | None:
        return exposure.blocked(self._survey, offender.actor, offender.party)

    def _least_blocked(self, exposure: Exposure, offender: _Offender) -> _Offender:
        """In a schema pool, a route that is blocked for one tenant's schema may be open for the next."""
        if exposure.level is Level.BROWSE or offender.party.key is not None or not self._blocked(exposure, offender):
            return offender
        others = islice(self._offences(exposure, offender.actor), MOST_PARTIES_TRIED)
        alike = (other for other in others if other.rule is offender.rule and other.party.kind == "tenant")
        return next((other for other in alike if not self._blocked(exposure, other)), offender)

    def _finding(self, exposure: Exposure, offender: _Offender) -> Finding:
        actor, party, rule = offender
        standing = self._survey.standings.of(actor)
        others = [name for name in standing.tenants if name != party.name]
        source = next(iter(others or standing.tenants), None)
        route = (*self._survey.reach.path(actor, exposure.grantee), *exposure.steps)
        crosses = standing.environment if rule is Rule.CROSS_ENVIRONMENT else None
        who = route[0] + (f" of {crosses}" if crosses else f" of tenant {source}" if source else "")
        what = party if party.kind != "environment" else exposure.subject
        message = f"{who} has {_VERBS.get(exposure.level, 'control over')} {what}"
        barrier = self._blocked(exposure, offender)
        return rule.finding(
            exposure.subject, message, party, route, barrier=barrier, source=source, source_environment=crosses
        )
