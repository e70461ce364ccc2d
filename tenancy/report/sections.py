"""The parts of a report that are plain tables, worded once for both HTML and Markdown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tenancy.report.model import OUTCOMES, Report
from tenancy.report.text import some

if TYPE_CHECKING:
    from tenancy.audit.probes import Probe


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    columns: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    if_empty: str = "None."
    urgent: bool = False
    """It is never folded away."""

    @property
    def anchor(self) -> str:
        return self.title.lower().replace(" ", "-")


def scope(report: Report) -> dict[str, str]:
    provenance = report.provenance
    facts = {
        "Environments": ", ".join(report.environments),
        "Databricks account": provenance.account,
        "Read as": provenance.caller and report.people(provenance.caller.split(", ")),
        "Time": f"{provenance.time:%Y-%m-%d %H:%M:%S} UTC",
        "Commit": str(provenance.commit or "none: not in a git repository"),
        "Made by": f"tenancy {provenance.command}, version {provenance.tool_version}",
    }
    return {name: value for name, value in facts.items() if value}


def changes(report: Report) -> Iterator[Section]:
    if not (comparison := report.comparison):
        return
    alike = defaultdict(list)
    for change in comparison.changes:
        alike[change.change, change.principals, change.access].append(change.object)
    yield Section(
        "Who gains and loses access",
        f"Compared with {comparison.base}.",
        ("Who", "Change", "To"),
        [
            (report.people(who), f"{change} {access}", some(objects))
            for (change, who, access), objects in sorted(alike.items())
        ],
        f"Not known: {comparison.problem}" if comparison.problem else "Nobody gains or loses access.",
    )


def differences(report: Report) -> Iterator[Section]:
    if report.provenance.command == "audit" and not report.provenance.described:
        yield Section(
            "Differences from the declaration",
            "A difference fails the audit if it widens access or removes a protection.",
            ("Effect", "Difference"),
            [("fails", str(difference)) for difference in report.failing_differences]
            + [("warns", str(difference)) for difference in report.other_differences],
        )


def intended_access(report: Report) -> Iterator[Section]:
    if not report.examinations:
        return
    yield Section(
        "Declared crossings",
        "Access across a boundary that is intended, and so is not a finding.",
        ("Who", "Access", "To", "Reason", "Until"),
        [
            (
                report.people(c.members),
                c.access,
                str(c.to),
                c.reason,
                f"{c.expires or 'no end'}{' (expired)' * c.expired}",
            )
            for c in report.crossings
        ],
    )
    yield Section(
        "Exemptions from row filters",
        "They see every row of a pool, in order to load and purge it.",
        ("Pool", "Principal", "Extends to"),
        [
            (f"{e.pool} in {e.environment}", report.people([e.principal]), report.people(e.members))
            for e in report.exemptions
        ],
    )
    yield Section(
        "Trusted admins",
        "They can reach tenants' data. The verdict holds for everyone else.",
        ("Role", "Principal", "Over", "Extends to"),
        [
            (
                t.trust.role,
                report.people([t.trust.principal]),
                _over(t.trust.parties, t.trust.environment),
                report.people(t.members),
            )
            for t in report.trusted
        ],
    )


def probes(report: Report) -> Iterator[Section]:
    if not report.proofs:
        return
    by_direction = defaultdict(list)
    for probe in report.probes:
        by_direction[probe.prober.environment, probe.target.environment].append(probe)
    yield Section(
        "Probes",
        "Forbidden reads and writes of canaries, each made as a tenant's own service principal. "
        "A refusal counts only if its control succeeded. The JSON and JUnit reports list every attempt.",
        ("From", "To", "Tried as", *(outcome.capitalize() for outcome in OUTCOMES)),
        [
            (*direction, some(sorted({probe.prober.name for probe in tried}), 30), *_tallies(tried))
            for direction, tried in sorted(by_direction.items())
        ],
        "Nothing could be tried.",
    )
    if failed := [probe for probe in report.probes if probe.outcome != "denied"]:
        rows = [(probe.outcome, str(probe), probe.detail, probe.control.detail) for probe in failed]
        yield Section("Probes not denied", "", ("Outcome", "Attempt", "What happened", "Control"), rows, urgent=True)
    if leftovers := sorted((it.what, it.why) for proof in report.proofs for it in proof.leftovers):
        yield Section("Left behind", "Remove these by hand.", ("What", "Why"), leftovers, urgent=True)
    yield not_probed(report)


def not_probed(report: Report) -> Section:
    alike: dict[tuple[str, str], set[str]] = defaultdict(set)
    for proof in report.proofs:
        for skipped in proof.not_probed:
            alike[skipped.environment, skipped.reason].add(skipped.name)
        for allowed in proof.expected:
            reason = f"a crossing lets it {allowed.action} {allowed.target}: {allowed.reason}"
            alike[allowed.prober.environment, reason].add(allowed.prober.name)
    rows = [(some(sorted(who), 20), where, why) for (where, why), who in sorted(alike.items())]
    return Section("Not probed", "There is no observation for these.", ("Who", "In", "Why"), rows)


def _tallies(tried: list[Probe]) -> Iterator[str]:
    return (f"{sum(probe.outcome == outcome for probe in tried):,}" for outcome in OUTCOMES)


def _over(parties: frozenset[str] | None, environment: str | None) -> str:
    return f"{'everything' if parties is None else some(sorted(parties), 4)} in {environment or 'every environment'}"
