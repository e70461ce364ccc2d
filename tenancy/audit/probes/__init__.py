"""`tenancy prove`: signs in as each tenant, and tries what it must not be able to do."""

from tenancy.audit.probes.proof import Control, ExpectedAccess, Leftover, NotProbed, Party, Probe, Proof
from tenancy.audit.probes.run import prove
from tenancy.audit.probes.trial import Progress

__all__ = ["Control", "ExpectedAccess", "Leftover", "NotProbed", "Party", "Probe", "Progress", "Proof", "prove"]
