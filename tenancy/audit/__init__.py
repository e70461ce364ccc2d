"""Read a live account, and judge it by the same rules as a plan. An audit only reads.

    audit_stack(plan: ProjectPlan, stack: str, written=()) -> Audit
    audit_described(ownership: Ownership, account_id: str, aws_roles=()) -> Audit

Whatever cannot be read makes the verdict "unverified". `Refused` means a mistake in the declaration, and `CloudError`
that there are no Databricks credentials.
"""

from tenancy.audit.result import Audit
from tenancy.audit.run import audit_described, audit_stack

__all__ = ["Audit", "audit_described", "audit_stack"]
