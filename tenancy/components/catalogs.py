"""Components that belong to an environment, and to no tenant."""

from collections.abc import Iterable
from typing import Unpack

import pulumi

from tenancy.components.component import ByEnvironment, DataOptions, Options, Purgeable, StorageNames
from tenancy.components.environment import Environment
from tenancy.model import names
from tenancy.model.people import People
from tenancy.model.specs import EnvironmentCatalogsSpec, SharedCatalogSpec, TenantStorageSpec


class TenantStorageOptions(Options, total=False):
    status: Purgeable


class TenantStorage(StorageNames):
    """A private bucket and its IAM role, behind an isolated storage credential and external location.

    Every other component makes its own. Use this one for storage that you put to work with your own resources.
    """

    spec = TenantStorageSpec

    def __init__(
        self,
        name: str,
        env: Environment,
        *,
        opts: pulumi.ResourceOptions | None = None,
        **options: Unpack[TenantStorageOptions],
    ) -> None:
        super().__init__(name, env, options, opts)


class SharedCatalogOptions(DataOptions, total=False):
    writers: ByEnvironment[People]
    layers: ByEnvironment[Iterable[str]]
    status: Purgeable


class SharedCatalog(StorageNames):
    """Reference data that every tenant on the environment's metastore reads, and only `writers` change."""

    spec = SharedCatalogSpec

    def __init__(
        self,
        name: str,
        env: Environment,
        *,
        opts: pulumi.ResourceOptions | None = None,
        **options: Unpack[SharedCatalogOptions],
    ) -> None:
        super().__init__(name, env, options, opts)
        self.catalog = self._physical_name
        self.writers_group = names.group("catalog", name, env.name, "writers")


class EnvironmentCatalogsOptions(SharedCatalogOptions, total=False):
    readers: ByEnvironment[People]
    """They read the last layer."""


class EnvironmentCatalogs(StorageNames):
    """`<name>_<environment>` with bronze, silver and gold, which only that environment's workspace can reach."""

    spec = EnvironmentCatalogsSpec

    def __init__(
        self,
        name: str,
        env: Environment,
        *,
        opts: pulumi.ResourceOptions | None = None,
        **options: Unpack[EnvironmentCatalogsOptions],
    ) -> None:
        super().__init__(name, env, options, opts)
        self.catalog = self._physical_name
        self.readers_group = names.group("catalog", name, env.name, "readers")
        self.writers_group = names.group("catalog", name, env.name, "writers")
