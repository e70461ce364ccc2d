"""A schema for each CI run in the test environment, marked so that nothing else is ever dropped."""

import re
import secrets
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from databricks.sdk.errors import NotFound, PermissionDenied
from databricks.sdk.errors.base import DatabricksError

from tenancy.clients import CloudError, databricks
from tenancy.clients.databricks import Api, Json
from tenancy.model.planning.catalogs import TEST_ENVIRONMENT
from tenancy.model.problems import Problem, Refused
from tenancy.operations.catalogs import Outputs, environment_catalog

# The mark repeats the name, so a schema that someone renamed in order to keep it is no longer ours.
NAME_PROPERTY = "tenancy.ci_schema"
CLAIM_PROPERTY = "tenancy.ci_claim"

_PARALLEL_DROPS = 8


@dataclass(frozen=True)
class RunSchema:
    catalog: str
    name: str
    claim: str
    """Random, so that two runs with one ID can tell whose the schema is."""

    @property
    def full_name(self) -> str:
        return f"{self.catalog}.{self.name}"


@dataclass(frozen=True)
class Swept:
    schema: str
    created: str
    failure: str | None


def schema_name(run_id: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", run_id):
        fix = "Use up to 100 letters, digits, hyphens and underscores."
        raise Refused([Problem("--run-id", f"{run_id!r} cannot be part of a schema's name", fix)])
    return f"run_{run_id.lower().replace('-', '_')}"


@dataclass(frozen=True)
class CiCatalog:
    """Works through the Unity Catalog API, so it never waits for a warehouse to start."""

    unity_catalog: Api
    name: str
    writers_group: str

    @classmethod
    def connect(cls, account_id: str, test_outputs: Outputs, chosen: str | None) -> "CiCatalog":
        if (catalog := environment_catalog(TEST_ENVIRONMENT, test_outputs, chosen)) is None:
            fix = f'Declare EnvironmentCatalogs("dwh", env), and run `pulumi up -s {TEST_ENVIRONMENT}`.'
            raise Refused([Problem(f"stack {TEST_ENVIRONMENT}", "it has no catalog for CI schemas", fix)])
        with _explained("sign in to Databricks"):
            workspace = databricks.workspace(account_id, test_outputs["workspace_url"])
        return cls(workspace.under(databricks.UNITY_CATALOG), catalog["catalog"], catalog["groups"]["writers"])

    @contextmanager
    def schema(self, name: str, warn: Callable[[str], None]) -> Iterator[RunSchema]:
        """A new schema for the length of the block. A failed drop goes to `warn`, and hides no other outcome."""
        claim = secrets.token_hex(16)
        schema = RunSchema(self.name, name, claim)
        if not self._create(schema):
            # The jobs of one matrix share a run ID, and so does a second attempt.
            schema = RunSchema(self.name, f"{name}_{claim[:12]}", claim)
            if not self._create(schema):
                raise CloudError(f"Both {self.name}.{name} and {schema.full_name} are taken. Run it again.")
        try:
            yield schema
        finally:
            if failure := self._try_to_drop(schema):
                warn(f"{failure}\n`tenancy ci-schema --sweep` will remove it.")

    def sweep(self, older_than: timedelta) -> list[Swept]:
        with _explained(f"list the schemas of {self.name}"):
            listed = list(self.unity_catalog.pages("/schemas", "schemas", catalog_name=self.name))
        now = datetime.now(UTC)
        leaked = {
            RunSchema(self.name, described["name"], claim): created
            for described in listed
            if (claim := _claim_on(described))
            and now - (created := datetime.fromtimestamp(described["created_at"] / 1000, UTC)) >= older_than
        }
        with ThreadPoolExecutor(_PARALLEL_DROPS) as pool:
            failures = pool.map(self._try_to_drop, leaked)
        return [
            Swept(schema.full_name, created.isoformat(timespec="seconds"), failure)
            for (schema, created), failure in zip(leaked.items(), failures, strict=True)
        ]

    def _create(self, schema: RunSchema) -> bool:
        """False if the name is someone else's. Creating is the lock: of two runs, only one can succeed."""
        body = {
            "catalog_name": schema.catalog,
            "name": schema.name,
            "comment": "For one CI run. `tenancy ci-schema` drops it with all that it holds.",
            "properties": {NAME_PROPERTY: schema.name, CLAIM_PROPERTY: schema.claim},
        }
        with _explained(f"create {schema.full_name}"):
            try:
                self.unity_catalog.request("POST", "/schemas", body)
            except PermissionDenied as denial:
                raise CloudError(
                    f"Cannot create {schema.full_name}: {databricks.reason(denial)}\nRun this as a member of "
                    f"{self.writers_group}, which needs USE CATALOG and CREATE SCHEMA on {self.name}."
                ) from None
            except DatabricksError as error:
                if not str(error.error_code).endswith("ALREADY_EXISTS"):
                    raise
                # The SDK repeats a request whose answer was lost, so the schema in the way may be our own.
                with suppress(PermissionDenied):
                    return self._is_still_ours(schema)
                return False
        return True

    def _try_to_drop(self, schema: RunSchema) -> str | None:
        """Returns the reason if it failed."""
        try:
            with _explained(f"drop {schema.full_name}"), suppress(NotFound):
                # A sweep may have taken it, and another run the name.
                if self._is_still_ours(schema):
                    self.unity_catalog.request("DELETE", f"/schemas/{schema.full_name}", force=True)
        except CloudError as failure:
            return str(failure)
        return None

    def _is_still_ours(self, schema: RunSchema) -> bool:
        described = self.unity_catalog.find(f"/schemas/{schema.full_name}")
        return described is not None and _claim_on(described) == schema.claim


def _claim_on(described: Json) -> str | None:
    properties: dict[str, str] = described.get("properties") or {}
    is_marked = described["name"].startswith("run_") and properties.get(NAME_PROPERTY) == described["name"]
    return properties.get(CLAIM_PROPERTY) if is_marked else None


@contextmanager
def _explained(action: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:  # The SDK's errors are OSErrors, except for failures to sign in.
        raise CloudError(f"Cannot {action}: {databricks.reason(error)}") from None
