"""Make the `tenancy:` settings of stack files true in the sandbox."""

import json
import re
import uuid
import zlib
from collections.abc import Iterable
from typing import Any

from tenancy.sandbox.control import Control, ControlError
from tenancy.sandbox.launcher.errors import SandboxError
from tenancy.sandbox.launcher.files import Layout, Record, write
from tenancy.sandbox.launcher.project import Document

PLACEHOLDER = "REPLACE_ME"
MOTO_ACCOUNT_ID = "123456789012"
DEFAULT_REGION = "us-east-1"

DATABRICKS_ACCOUNT = "tenancy:databricksAccountId"
AWS_ACCOUNT = "tenancy:awsAccountId"
REGION = "tenancy:region"
BUCKET_PREFIX = "tenancy:bucketPrefix"
METASTORE = "tenancy:metastoreId"
WORKSPACE = "tenancy:workspaceId"
QUOTAS = "tenancy:quotas"

# A malformed value is left alone, so that the program refuses it here as it would anywhere.
_UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FORMS = {DATABRICKS_ACCOUNT: _UUID, AWS_ACCOUNT: r"[0-9]{12}", METASTORE: _UUID, WORKSPACE: r"[0-9]+"}

_SERVER_QUOTAS = {
    "metastoresPerRegion": "metastores_per_region",
    "workspaces": "workspaces",
    "groups": "groups",
    "principals": "users_and_service_principals",
    "catalogs": "catalogs",
    "schemasPerCatalog": "schemas_per_catalog",
    "storageCredentials": "storage_credentials",
}


class Settings:
    """What the sandbox has seeded, and which real accounts it stands for. Hold the layout's lock while using it."""

    def __init__(self, layout: Layout, record: Record) -> None:
        self._path = layout.seeds
        self._host = record.host
        self._own_accounts = {DATABRICKS_ACCOUNT: record.account_id, AWS_ACCOUNT: MOTO_ACCOUNT_ID}
        self._seeds: dict[str, Any] = {"accounts": [], "metastores": {}, "workspaces": []}
        if self._path.exists():
            self._seeds = json.loads(self._path.read_text())

    def adopt(self, configs: Iterable[Document]) -> None:
        """Stand in for the real accounts, metastores, workspaces and quotas that these stacks name."""
        configs = list(configs)
        self._raise_quotas(configs)
        for config in configs:
            self._seeds["accounts"] += filter(None, (_real(config, key) for key in self._own_accounts))
            if metastore_id := _real(config, METASTORE):
                self._seed_metastore(metastore_id, _region(config))
        for config in configs:
            if workspace_id := _real(config, WORKSPACE):
                self._seed_workspace(workspace_id, config)
        self._save()

    def fill(self, stack: str, config: Document) -> Document:
        """The stack's settings as its program should see them."""
        filled = dict(config)
        for key, value in {**self._own_accounts, REGION: DEFAULT_REGION, BUCKET_PREFIX: "sandbox"}.items():
            stands_in = key in self._own_accounts and config.get(key) in self._seeds["accounts"]
            if stands_in or config.get(key) == PLACEHOLDER:
                filled[key] = value
        if config.get(METASTORE) == PLACEHOLDER:
            filled[METASTORE] = self._regional_metastore(_region(config))
        if config.get(WORKSPACE) == PLACEHOLDER:
            filled[WORKSPACE] = str(10**15 + zlib.crc32(stack.encode()))
            self._seed_workspace(filled[WORKSPACE], config)
        return filled

    def _regional_metastore(self, region: str) -> str:
        for metastore_id, its_region in self._seeds["metastores"].items():
            if its_region == region:
                return str(metastore_id)
        metastore_id = str(uuid.uuid5(uuid.NAMESPACE_OID, region))
        self._seed_metastore(metastore_id, region)
        return metastore_id

    def _seed_metastore(self, metastore_id: str, region: str) -> None:
        if metastore_id not in self._seeds["metastores"]:
            try:
                Control(self._host).seed_metastore(metastore_id, region)
            except ControlError as error:
                raise SandboxError(f"No metastore can be made for {METASTORE} in {region}: {error}") from None
            self._seeds["metastores"][metastore_id] = region
            self._save()

    def _seed_workspace(self, workspace_id: str, config: Document) -> None:
        if workspace_id in self._seeds["workspaces"]:
            return
        region, metastore_id = _region(config), _real(config, METASTORE)
        if config.get(METASTORE) == PLACEHOLDER:
            metastore_id = self._regional_metastore(region)
        try:
            Control(self._host).seed_workspace(workspace_id, region, metastore_id)
        except ControlError as error:
            raise SandboxError(f"No workspace can be made for {WORKSPACE} {workspace_id}: {error}") from None
        self._seeds["workspaces"].append(workspace_id)
        self._save()

    def _raise_quotas(self, configs: list[Document]) -> None:
        stated = [
            (_SERVER_QUOTAS[name], int(limit))
            for config in configs
            if isinstance(config.get(QUOTAS), dict)
            for name, limit in config[QUOTAS].items()
            if name in _SERVER_QUOTAS and str(limit).isdecimal()
        ]
        if stated:
            from tenancy.sandbox.databricks.state import Quotas

            # Sorted, so that the highest statement of each quota wins.
            raised = {quota: limit for quota, limit in sorted(stated) if limit > getattr(Quotas(), quota)}
            Control(self._host).set_quotas(**raised)

    def _save(self) -> None:
        write(self._path, json.dumps(self._seeds))


def _real(config: Document, key: str) -> str | None:
    value = config.get(key)
    return str(value) if isinstance(value, str) and re.fullmatch(_FORMS[key], value) else None


def _region(config: Document) -> str:
    region = config.get(REGION)
    return str(region) if isinstance(region, str) and region not in ("", PLACEHOLDER) else DEFAULT_REGION
