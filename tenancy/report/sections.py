"""The parts of a report that are plain tables, worded once for both HTML and Markdown."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tenancy.isolation.reach import spoken
from tenancy.report.model import Comparison, Report
from tenancy.report.text import some


@dataclass(frozen=True)
class Section:
    title: str
    about: str
    columns: tuple[str, ...]
    rows: Sequence[tuple[str, ...]]
    if_empty: str = "None."

    @property
    def anchor(self) -> str:
        return self.title.lower().replace(" ", "-")


def scope(report: Report) -> dict[str, str]:
    provenance = report.provenance
    facts = {
        "Environments": ", ".join(report.environments),
        "Databricks account": provenance.account,
        "Read as": provenance.caller,
        "Time": f"{provenance.time:%Y-%m-%d %H:%M:%S} UTC",
        "Commit": str(provenance.commit or "none: not in a git repository"),
        "Made by": f"tenancy {provenance.command}, version {provenance.tool_version}",
    }
    return {name: value for name, value in facts.items() if value}


def changes(comparison: Comparison) -> Section:
    alike = defaultdict(list)
    for change in comparison.changes:
        alike[change.change, change.principals, change.access].append(change.object)
    return Section(
        "Who gains and loses access",
        f"Compared with {comparison.base}.",
        ("Who", "Change", "To"),
        [
            (people(who), f"{change} {access}", some(objects))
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
            (people(c.members), c.access, str(c.to), c.reason, f"{c.expires or 'no end'}{' (expired)' * c.expired}")
            for c in report.crossings
        ],
    )
    yield Section(
        "Exemptions from row filters",
        "They see every row of a pool, in order to load and purge it.",
        ("Pool", "Principal", "Extends to"),
        [(f"{e.pool} in {e.environment}", spoken(e.principal), people(e.members)) for e in report.exemptions],
    )
    yield Section(
        "Trusted admins",
        "They can reach tenants' data. The verdict holds for everyone else.",
        ("Role", "Principal", "Over", "Extends to"),
        [
            (t.trust.role, spoken(t.trust.principal), _over(t.trust.parties, t.trust.environment), people(t.members))
            for t in report.trusted
        ],
    )


def probes(report: Report) -> Iterator[Section]:
    if not report.proofs:
        return
    yield Section(
        "Probes",
        "Forbidden attempts on canaries, each made as a tenant's own service principal. "
        "A refusal counts only if its control succeeded.",
        ("Outcome", "As", "Tried to", "Of", "From workspace", "What happened", "Control"),
        [
            (p.outcome, str(p.prober), f"{p.action} {p.table}", str(p.target), p.workspace, p.detail, p.control.detail)
            for p in report.probes
        ],
        "Nothing could be tried.",
    )
    yield not_probed(report)
    if leftovers := sorted(leftover for proof in report.proofs for leftover in proof.leftovers):
        rows = [(leftover.what, leftover.why) for leftover in leftovers]
        yield Section("Left behind", "The probes could not remove these. Remove them by hand.", ("What", "Why"), rows)


def not_probed(report: Report) -> Section:
    alike = defaultdict(set)
    for proof in report.proofs:
        for skipped in proof.not_probed:
            alike[skipped.environment, skipped.reason].add(skipped.name)
        for allowed in proof.expected:
            reason = f"a crossing lets it {allowed.action} {allowed.target}: {allowed.reason}"
            alike[allowed.prober.environment, reason].add(allowed.prober.name)
    return Section(
        "Not probed",
        "Identities, and pairs, for which there is no observation.",
        ("Who", "Environment", "Why"),
        [(some(sorted(names), 30), *where_and_why) for where_and_why, names in sorted(alike.items())],
    )


def people(principals: tuple[str, ...]) -> str:
    return some([spoken(principal) for principal in principals], 20) or "nobody"


def _over(parties: frozenset[str] | None, environment: str | None) -> str:
    return f"{'everything' if parties is None else some(sorted(parties), 4)} in {environment or 'every environment'}"
