"""What an analysis concludes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from tenancy.isolation.ownership import Crossing, Trust

Severity = Literal["violation", "warning", "unverified"]
Verdict = Literal["isolated", "violation", "unverified"]
Route = tuple[str, ...]
"""Steps from a principal to data, such as ("ann@acme.example", "group analysts", "SELECT on catalog globex_prod")."""

NOT_COVERED = (
    "What trusted admins, and people with a crossing, do with the access that they have.",
    "Data that was copied, exported or cached before the analysis, and rows that a loader wrote under the wrong key.",
    "Whether a column mask hides enough, and filters or views that hide rows inside one tenant.",
    "Notebooks, dashboards, apps, model serving, connections and service credentials.",
    "AWS beyond role and bucket policies: administrators of the account, key policies, access points and networks.",
    "The minutes for which Databricks and IAM go on honouring access that was revoked.",
)


@dataclass(frozen=True)
class Finding:
    rule: str
    """An ID from `tenancy.isolation.rules.RULES`."""
    severity: Severity
    message: str
    fix: str
    subject: str
    """The object concerned, such as "catalog globex_prod"."""
    route: Route = ()
    barrier: str | None = None
    """What still blocks the route, if anything does."""
    source: str | None = None
    """The tenant from which the route starts."""
    target: str | None = None
    """The tenant, pool or catalog at which it ends."""
    source_environment: str | None = None
    """Set where the route starts in another environment."""
    environment: str | None = None
    """The target's."""

    def __str__(self) -> str:
        lines = [f"{self.rule}: {self.message}"]
        lines += [f"Route: {' → '.join(self.route)}"] if self.route else []
        lines += [f"Still blocked: {self.barrier}"] if self.barrier else []
        return "\n    ".join([*lines, f"Fix: {self.fix}"])


@dataclass(frozen=True)
class Passage:
    """Whether one tenant reaches another's data, or one environment another's."""

    source: str
    target: str
    answer: Literal["yes", "declared", "no", "unknown"]
    """It is "declared" if only crossings lead there, and "unknown" if what is unverified could hide a route."""
    routes: tuple[Route, ...] = ()
    """Those that no crossing covers."""
    crossings: tuple[Crossing, ...] = ()
    barriers: tuple[str, ...] = ()
    """Empty when the answer is "yes"."""


@dataclass(frozen=True)
class Trusted:
    trust: Trust
    members: tuple[str, ...]
    """Everyone to whom it extends."""


@dataclass(frozen=True)
class Exemption:
    """A principal to which a pool's row filter shows every row."""

    pool: str
    environment: str
    principal: str
    members: tuple[str, ...]


class Passages(Protocol):
    def of_tenants(self, source: str, target: str, environment: str | None) -> Passage: ...

    def of_environments(self, source: str, target: str) -> Passage: ...


@dataclass(frozen=True)
class Analysis:
    findings: tuple[Finding, ...]
    """Violations, then what is unverified, then warnings."""
    tenants: Mapping[str, tuple[str, ...]]
    """The names of each environment's tenants."""
    crossings: tuple[Crossing, ...]
    exemptions: tuple[Exemption, ...]
    trusted: tuple[Trusted, ...]
    assumptions: tuple[str, ...]
    passages: Passages = field(repr=False, compare=False)
    not_covered: tuple[str, ...] = NOT_COVERED

    @property
    def environments(self) -> tuple[str, ...]:
        return tuple(self.tenants)

    @property
    def verdict(self) -> Verdict:
        severities = {finding.severity for finding in self.findings}
        return "violation" if "violation" in severities else "unverified" if "unverified" in severities else "isolated"

    def between(self, source: str, target: str, environment: str | None = None) -> Passage:
        """Can `source` reach the data of `target`? Worked out on demand, for two tenants or two environments.

        `environment` narrows the question to the target tenant's data there. Two names that are both tenants and
        environments are taken as environments, unless it is given. Raises `KeyError` for an unknown name.
        """
        if environment is None and source in self.tenants and target in self.tenants:
            return self.passages.of_environments(source, target)
        return self.passages.of_tenants(source, target, environment)
