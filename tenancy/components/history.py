"""What a stack's state says is deployed, read through the engine."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pulumi

from tenancy.model.manifest import Manifest, Record
from tenancy.model.plan import MetastorePlan

RECORD_OUTPUT = "record"


@dataclass(frozen=True)
class History:
    resources: tuple[dict[str, Any], ...] = ()

    @classmethod
    def of(cls, stack: str) -> "History":
        """Unlike a stack reference this survives a stack that does not exist, and a run that crashed before its
        exports; and it shows each component as it is, whatever became of the others in a failed update."""
        name = f"{pulumi.get_organization()}/{pulumi.get_project()}/{stack}"
        try:
            state = pulumi.runtime.invoke("pulumi:pulumi:readStackResourceOutputs", {"stackName": name}).value
        except Exception as error:
            if stack == pulumi.get_stack() or "unknown stack" not in str(error):
                raise
            return cls()
        return cls(tuple((state or {}).get("outputs", {}).values()))

    def outputs_of(self, type_name: str) -> Iterator[dict[str, Any]]:
        """`type_name` is the last part of a type token, such as `Grants`."""
        return (r.get("outputs", {}) for r in self.resources if r["type"].rpartition(":")[2] == type_name)

    @cached_property
    def manifest(self) -> Manifest:
        stored = (r.get("outputs", {}).get(RECORD_OUTPUT) for r in self.resources if r["type"].startswith("tenancy:"))
        return {record.label: record for record in map(Record.model_validate, filter(None, stored))}

    @cached_property
    def table_columns(self) -> dict[str, dict[str, str]]:
        tables = self.outputs_of("ProtectedTable")
        return {table["full_name"]: dict(table["columns"]) for table in tables if not table["existing"]}

    @cached_property
    def grants(self) -> dict[tuple[str, str], dict[str, Any]]:
        """The outputs of each `Grants`, by securable type and name."""
        return {
            (kind, grants[kind]): grants
            for grants in self.outputs_of("Grants")
            for kind in ("catalog", "schema", "table")
            if grants.get(kind)
        }

    def metastore_id(self, plan: MetastorePlan) -> str | None:
        """Asked of the account stack's history."""
        created = (found["metastoreId"] for found in self.outputs_of("Metastore") if found["name"] == plan.name)
        return plan.existing_id or next(created, None)

    def key_arn(self, alias: str) -> str:
        return next(str(found["arn"]) for found in self.outputs_of("Key") if found["name"] == alias)
