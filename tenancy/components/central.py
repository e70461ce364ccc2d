"""The one place where data of several tenants may come together."""

from typing import Unpack

import pulumi

from tenancy.components.catalogs import EnvironmentCatalogsOptions
from tenancy.components.component import ByEnvironment, StorageNames
from tenancy.components.environment import Environment
from tenancy.model import names
from tenancy.model.specs import CentralAnalyticsSpec


class CentralAnalyticsOptions(EnvironmentCatalogsOptions, total=False):
    schedule: ByEnvironment[str]
    """When the copies are renewed: a Quartz cron expression, in UTC. By default, at 03:00 every day."""


class CentralAnalytics(StorageNames):
    """A workspace and catalog that get a copy of what each tenant `publishes`, for `readers` and `writers` to read."""

    spec = CentralAnalyticsSpec

    def __init__(
        self,
        name: str,
        env: Environment,
        *,
        opts: pulumi.ResourceOptions | None = None,
        **options: Unpack[CentralAnalyticsOptions],
    ) -> None:
        super().__init__(name, env, options, opts)
        self.catalog = self._physical_name
        self.readers_group = names.group("catalog", name, env.name, "readers")
        self.writers_group = names.group("catalog", name, env.name, "writers")
