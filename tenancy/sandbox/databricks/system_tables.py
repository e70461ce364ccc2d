"""The audit and usage tables, with some of their real columns. They fill from when `access` is first enabled."""

from datetime import UTC, datetime
from typing import Any

from . import securables
from .access import Caller
from .errors import PermissionDenied
from .state import Catalog, Column, Metastore, Schema, SystemTable, Table, new_uuid

_COLUMNS = {
    ("access", "audit"): {
        "account_id": "string",
        "workspace_id": "string",
        "event_time": "timestamp",
        "event_date": "date",
        "user_identity": "struct<email:string,subject_name:string>",
        "service_name": "string",
        "action_name": "string",
        "request_params": "map<string,string>",
        "response": "struct<status_code:int,error_message:string,result:string>",
        "audit_level": "string",
        "event_id": "string",
    },
    ("billing", "usage"): {
        "account_id": "string",
        "workspace_id": "string",
        "record_id": "string",
        "sku_name": "string",
        "usage_date": "date",
        "custom_tags": "map<string,string>",
        "usage_unit": "string",
        "usage_quantity": "decimal(38,18)",
        "usage_metadata": "struct<warehouse_id:string>",
        "billing_origin_product": "string",
    },
}


def find_schema(metastore: Metastore, name: str) -> Schema | None:
    catalog = metastore.named(Catalog).get("system")
    return catalog.named(Schema).get(name) if catalog else None


def enable(metastore: Metastore) -> None:
    owner = securables.SYSTEM_USER
    if (catalog := metastore.named(Catalog).get("system")) is None:
        catalog = metastore.named(Catalog)["system"] = Catalog(name="system", parent=metastore, owner=owner)
    for (schema_name, table_name), types in _COLUMNS.items():
        if not find_schema(metastore, schema_name):
            schema = securables.attach(Schema(name=schema_name, parent=catalog, owner=owner))
            columns = [Column(name, type_text) for name, type_text in types.items()]
            securables.attach(SystemTable(name=table_name, parent=schema, owner=owner, columns=columns))


def require_select_and_audit(caller: Caller, table: Table) -> None:
    def record(status_code: int, error_message: str | None) -> None:
        event = {
            "event_id": new_uuid(),
            "event_time": datetime.now(UTC).isoformat(),
            "event_date": _today(),
            "user_identity": (caller.principal.name, None),
            "service_name": "unityCatalog",
            "action_name": "getTable",
            "request_params": {"full_name_arg": table.full_name},
            "response": (status_code, error_message, None),
            "audit_level": "ACCOUNT_LEVEL",
        }
        _append(caller, "access", "audit", event)

    try:
        caller.require("SELECT", table)
    except PermissionDenied as refusal:
        record(403, refusal.message)
        raise
    record(200, None)


def bill_statement(caller: Caller, warehouse_id: str, tags: dict[str, str]) -> None:
    """Every statement costs one DBU."""
    usage = {
        "record_id": new_uuid(),
        "sku_name": "ENTERPRISE_SERVERLESS_SQL_COMPUTE",
        "usage_date": _today(),
        "custom_tags": tags,
        "usage_unit": "DBU",
        "usage_quantity": 1,
        "usage_metadata": (warehouse_id,),
        "billing_origin_product": "SQL",
    }
    _append(caller, "billing", "usage", usage)


def _append(caller: Caller, schema_name: str, table_name: str, row: dict[str, Any]) -> None:
    metastore = caller.workspace.metastore
    if metastore and (schema := find_schema(metastore, schema_name)):
        origin = {"account_id": caller.account.id, "workspace_id": str(caller.workspace.id)}
        schema.named(SystemTable)[table_name].rows.append(origin | row)


def _today() -> str:
    return datetime.now(UTC).date().isoformat()
