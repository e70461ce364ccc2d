"""What a run of probes observed. It holds names and outcomes, and never a secret or a value from a table."""

from dataclasses import dataclass
from typing import Literal

Action = Literal["read", "write"]
Outcome = Literal["denied", "leaked", "inconclusive"]
Verdict = Literal["isolated", "violation", "unverified"]


@dataclass(frozen=True, order=True)
class Party:
    """A tenant in one environment or, as a target only, one of the environment's own catalogs."""

    environment: str
    name: str
    kind: Literal["metastore", "catalog", "schema", "rows", "internal", "shared"]
    """A tenant's strategy; `internal` for `EnvironmentCatalogs`, and `shared` for a `SharedCatalog`."""
    synthetic: bool = False

    def __str__(self) -> str:
        return f"{self.name} in {self.environment}"


@dataclass(frozen=True)
class Control:
    """What must succeed for a refusal to mean anything."""

    passed: bool
    detail: str


@dataclass(frozen=True)
class Probe:
    """One forbidden attempt, by the prober's service principal, on a canary that is the target's."""

    prober: Party
    target: Party
    action: Action
    table: str
    workspace: str
    """The name of the workspace that it was sent to: the prober's own, or the target's."""
    outcome: Outcome
    detail: str
    """The barrier that stopped it, what got through, or why that is not known."""
    control: Control

    def __str__(self) -> str:
        return f"{self.prober} → {self.action} {self.table} of {self.target}, from {self.workspace}"


@dataclass(frozen=True, order=True)
class NotProbed:
    environment: str
    name: str
    reason: str


@dataclass(frozen=True, order=True)
class ExpectedAccess:
    """Left untried, because a `Crossing` declares it."""

    prober: Party
    target: Party
    action: Action
    reason: str


@dataclass(frozen=True, order=True)
class Leftover:
    """A secret or a canary that may still be there."""

    what: str
    why: str


@dataclass(frozen=True)
class Proof:
    stack: str
    all_pairs: bool
    loopback: bool
    """The account was on this machine, so this describes a sandbox and no real account."""
    probes: tuple[Probe, ...]
    not_probed: tuple[NotProbed, ...] = ()
    expected: tuple[ExpectedAccess, ...] = ()
    leftovers: tuple[Leftover, ...] = ()

    def with_outcome(self, outcome: Outcome) -> tuple[Probe, ...]:
        return tuple(probe for probe in self.probes if probe.outcome == outcome)

    @property
    def verdict(self) -> Verdict:
        """A run that tried nothing, or could not clean up after itself, is not a pass."""
        if self.with_outcome("leaked"):
            return "violation"
        return "unverified" if self.with_outcome("inconclusive") or self.leftovers or not self.probes else "isolated"
