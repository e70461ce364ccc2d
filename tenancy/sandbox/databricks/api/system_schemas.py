"""Enabling `system.access`, for everyone on the metastore."""

from .. import securables, system_tables
from ..access import is_account_admin
from ..errors import PermissionDenied, Unsupported
from ..routing import Call, Json, unity_catalog
from ..state import Metastore

_SCHEMAS = "/metastores/{metastore_id}/systemschemas"


@unity_catalog("GET", _SCHEMAS)
def list_system_schemas(call: Call, metastore_id: str) -> Json:
    is_enabled = system_tables.find_schema(_administered(call, metastore_id, "access"), "access")
    return {"schemas": [{"schema": "access", "state": "ENABLE_COMPLETED" if is_enabled else "AVAILABLE"}]}


@unity_catalog("PUT", _SCHEMAS + "/{name}")
def enable_system_schema(call: Call, metastore_id: str, name: str) -> None:
    system_tables.enable(_administered(call, metastore_id, name))


@unity_catalog("DELETE", _SCHEMAS + "/{name}")
def disable_system_schema(call: Call, metastore_id: str, name: str) -> None:
    if schema := system_tables.find_schema(_administered(call, metastore_id, name), name):
        securables.detach(call.account, schema)


def _administered(call: Call, metastore_id: str, schema: str) -> Metastore:
    if schema != "access":
        raise Unsupported(f"enabling or disabling the system schema {schema}")
    if not (is_account_admin(call.principal) or call.caller.is_metastore_admin):
        raise PermissionDenied("Only an account admin or a metastore admin can manage system schemas.")
    return securables.find(call.caller, Metastore, metastore_id)
