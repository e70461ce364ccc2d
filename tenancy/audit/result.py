"""What an audit concludes."""

from dataclasses import dataclass

from tenancy.isolation.drift import Difference
from tenancy.isolation.estate import Estate
from tenancy.isolation.findings import Analysis, Verdict
from tenancy.isolation.ownership import Ownership


@dataclass(frozen=True)
class Audit:
    account_id: str
    environments: tuple[str, ...]
    """Those that were audited."""
    caller: str
    """The principal as which the account was read. Empty if it could enter no workspace."""
    from_sandbox: bool
    """The account host is on loopback, so this says nothing about a real account. Reports must say so."""
    estate: Estate
    """As it was read. Its gaps are among the analysis's findings."""
    ownership: Ownership
    analysis: Analysis
    failing_differences: tuple[Difference, ...] = ()
    """From the declaration: those that widen access or remove a protection."""
    other_differences: tuple[Difference, ...] = ()
    """From the declaration: those that only warn."""

    @property
    def differences(self) -> tuple[Difference, ...]:
        return self.failing_differences + self.other_differences

    @property
    def verdict(self) -> Verdict:
        return "violation" if self.failing_differences else self.analysis.verdict
