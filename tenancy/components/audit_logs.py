"""Who did what, and what it cost."""

from collections.abc import Iterable, Mapping
from typing import TypedDict, Unpack

import pulumi

from tenancy.components.component import Component, Purgeable
from tenancy.components.environment import Environment
from tenancy.model import names
from tenancy.model.specs import AuditLogsSpec


class AuditLogsOptions(TypedDict, total=False):
    deliver: bool
    """With False there is no bucket, and no need for the account stack."""
    reader_roles: str | Iterable[str]
    """IAM roles that the bucket's policy lets read the logs."""
    environments: str | Iterable[str]
    tags: Mapping[str, str]
    status: Purgeable


class AuditLogs(Component):
    """Delivers the account's audit logs to a bucket, and gives each tenant views of its own events and usage."""

    spec = AuditLogsSpec

    def __init__(
        self,
        name: str,
        env: Environment,
        *,
        opts: pulumi.ResourceOptions | None = None,
        **options: Unpack[AuditLogsOptions],
    ) -> None:
        super().__init__(name, env, options, opts)
        self.bucket = names.bucket_in(env.project, env.name, name, shared=True)
