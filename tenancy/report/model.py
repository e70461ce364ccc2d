"""Everything that one command concluded, merged across stacks and put in a fixed order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from tenancy.isolation.holdings import Holdings
from tenancy.isolation.reach import spoken
from tenancy.isolation.review import access_review
from tenancy.report.diagram import Diagram, diagram
from tenancy.report.matrix import Matrix, environment_matrix, tenant_matrix, tenants_of
from tenancy.report.text import count, some

if TYPE_CHECKING:
    from tenancy.audit import Audit
    from tenancy.audit.probes import Probe, Proof
    from tenancy.isolation.drift import Difference
    from tenancy.isolation.estate import Estate
    from tenancy.isolation.explain import Access
    from tenancy.isolation.findings import Analysis, Exemption, Finding, Trusted, Verdict
    from tenancy.isolation.ownership import Crossing, Ownership
    from tenancy.isolation.review import AccessChange
    from tenancy.report.provenance import Provenance

T = TypeVar("T")

HEADLINES = {"isolated": "Isolated", "violation": "Violation", "unverified": "Could not verify"}
OUTCOMES = ("leaked", "inconclusive", "denied")
_WORST_FIRST = ("violation", "unverified", "warning", "isolated")
_PROBES_NOT_COVERED = "Probes are observations on canaries: they try a few routes, as service principals only."


@dataclass(frozen=True)
class Examination:
    """One analysis, of a declaration or of an account, and the environments that it was made for."""

    environments: tuple[str, ...]
    estate: Estate
    ownership: Ownership
    analysis: Analysis
    failing_differences: tuple[Difference, ...] = ()
    other_differences: tuple[Difference, ...] = ()

    @classmethod
    def of(cls, audit: Audit) -> Examination:
        differences = audit.failing_differences, audit.other_differences
        return cls(audit.environments, audit.estate, audit.ownership, audit.analysis, *differences)


@dataclass(frozen=True)
class Comparison:
    """With an earlier version of the declaration."""

    base: str
    changes: tuple[AccessChange, ...] = ()
    problem: str | None = None
    """Why the earlier version could not be read."""


@dataclass(frozen=True)
class Report:
    provenance: Provenance
    examinations: tuple[Examination, ...] = ()
    proofs: tuple[Proof, ...] = ()
    comparison: Comparison | None = None
    left_out: tuple[str, ...] = ()
    """What this run in particular did not cover."""

    @property
    def verdict(self) -> Verdict:
        verdicts: list[Verdict] = [examined.analysis.verdict for examined in self.examinations]
        verdicts += [proof.verdict for proof in self.proofs]
        return "violation" if self.failing_differences else min(verdicts, key=_WORST_FIRST.index, default="unverified")

    @property
    def headline(self) -> str:
        return HEADLINES[self.verdict]

    @property
    def summary(self) -> str:
        severities, outcomes = [f.severity for f in self.findings], [probe.outcome for probe in self.probes]
        tallies = {
            "violation": severities.count("violation"),
            "unverified item": severities.count("unverified"),
            "warning": severities.count("warning"),
            "failing difference": len(self.failing_differences),
            "other difference": len(self.other_differences),
            "leaked probe": outcomes.count("leaked"),
            "inconclusive probe": outcomes.count("inconclusive"),
            "leftover": sum(len(proof.leftovers) for proof in self.proofs),
        }
        parts = [count(number, noun) for noun, number in tallies.items() if number]
        if self.examinations and not parts:
            parts.append("no findings")
        if self.proofs:
            parts.append(f"{outcomes.count('denied'):,} of {count(len(outcomes), 'forbidden attempt')} denied")
        subject = f"{count(len(self.tenants), 'tenant')} in " if self.examinations else "Probed "
        return f"{subject}{', '.join(self.environments)}: {', '.join(parts)}."

    @cached_property
    def environments(self) -> tuple[str, ...]:
        examined = (name for examined in self.examinations for name in examined.environments)
        return tuple(dict.fromkeys([*examined, *(proof.stack for proof in self.proofs)]))

    @cached_property
    def tenants(self) -> list[str]:
        return sorted({name for it, environment in self._each() for name in tenants_of(it.ownership, environment)})

    @cached_property
    def findings(self) -> list[Finding]:
        found = _distinct(finding for examined in self.examinations for finding in examined.analysis.findings)
        return sorted(found, key=lambda finding: (_WORST_FIRST.index(finding.severity), bool(finding.barrier)))

    @cached_property
    def failing_differences(self) -> list[Difference]:
        return _distinct(difference for it in self.examinations for difference in it.failing_differences)

    @cached_property
    def other_differences(self) -> list[Difference]:
        return _distinct(difference for it in self.examinations for difference in it.other_differences)

    @cached_property
    def crossings(self) -> list[Crossing]:
        ours = (c for it, name in self._each() for c in it.analysis.crossings if c.to.environment == name)
        return sorted(ours, key=lambda crossing: (str(crossing.to), crossing.members, crossing.access))

    @cached_property
    def exemptions(self) -> list[Exemption]:
        return _distinct(e for it, name in self._each() for e in it.analysis.exemptions if e.environment == name)

    @cached_property
    def trusted(self) -> list[Trusted]:
        ours = {t for it, name in self._each() for t in it.analysis.trusted if t.trust.environment in (None, name)}
        return sorted(
            ours,
            key=lambda t: (t.trust.role, t.trust.environment or "", t.trust.principal, sorted(t.trust.parties or ())),
        )

    @cached_property
    def probes(self) -> list[Probe]:
        """Those that need attention first."""
        probes = (probe for proof in self.proofs for probe in proof.probes)
        return sorted(probes, key=lambda p: (OUTCOMES.index(p.outcome), str(p)))

    @cached_property
    def assumptions(self) -> list[str]:
        return _distinct(assumption for it in self.examinations for assumption in it.analysis.assumptions)

    @cached_property
    def not_covered(self) -> list[str]:
        each = [examined.analysis.not_covered for examined in self.examinations]
        by_all = [limit for first in each[:1] for limit in first if all(limit in others for others in each)]
        return [*self.left_out, *by_all, *[_PROBES_NOT_COVERED] * bool(self.proofs)]

    @cached_property
    def tenant_matrices(self) -> list[Matrix]:
        return [tenant_matrix(it.estate, it.ownership, it.analysis, name) for it, name in self._each()]

    @cached_property
    def environment_matrix(self) -> Matrix:
        return environment_matrix([(it.analysis, name) for it, name in self._each()])

    @cached_property
    def diagrams(self) -> list[Diagram]:
        violated = {finding.subject for finding in self.findings if finding.severity == "violation"}
        return [diagram(it.estate, it.ownership, name, violated) for it, name in self._each()]

    def access(self) -> Iterator[tuple[str, Access]]:
        """The access review, with each row's environment."""
        for examined in self.examinations:
            holdings = Holdings(examined.estate, examined.ownership)
            for access in access_review(examined.estate, examined.ownership):
                stake = holdings.stake(access.object)
                concerned = {head.environment for head in stake.heads} if stake else set()
                yield from ((name, access) for name in examined.environments if name in concerned)

    @cached_property
    def display_names(self) -> dict[str, str]:
        """Of the service principals that are known by an application ID."""
        principals = (principal for it in self.examinations for principal in it.estate.principals.values())
        return {p.name: p.display_name for p in principals if p.display_name and not {":", "@"} & set(p.name)}

    def people(self, principals: Iterable[str], most: int = 20) -> str:
        """Anyone can reuse a display name, so the start of the ID stays beside it."""
        known = self.display_names
        named = [f"{known[name]} ({name[:8]})" if name in known else spoken(name) for name in principals]
        return some(named, most) or "nobody"

    def _each(self) -> Iterator[tuple[Examination, str]]:
        return ((examined, name) for examined in self.examinations for name in examined.environments)


def _distinct(items: Iterable[T]) -> list[T]:
    return sorted(set(items), key=repr)
