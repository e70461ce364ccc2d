"""How the Unity Catalog API describes each type of securable."""

import re

from ..routing import Json
from ..state import (
    Catalog,
    Column,
    ExternalLocation,
    Function,
    Policy,
    Schema,
    SearchIndex,
    Securable,
    StorageCredential,
    Stored,
    Table,
    Volume,
)
from ..validation import UNITY_CATALOG_ROLE

_TYPE_NAMES = {
    "BIGINT": "LONG",
    "INTEGER": "INT",
    "SMALLINT": "SHORT",
    "TINYINT": "BYTE",
    "VARCHAR": "STRING",
    "VOID": "NULL",
}


def describe_type(type_text: str) -> Json:
    word = re.split(r"\W", type_text, maxsplit=1)[0].upper()
    described: Json = {"type_text": type_text, "type_name": _TYPE_NAMES.get(word, word)}
    if digits := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", type_text, re.IGNORECASE):
        described |= {"type_precision": int(digits[1]), "type_scale": int(digits[2])}
    return described


def outline(securable: Securable) -> Json:
    """What BROWSE reveals."""
    return {
        "name": securable.name,
        "full_name": securable.full_name,
        **{f"{container.kind}_name": container.name for container in securable.lineage[:-1]},
        "metastore_id": securable.metastore.id,
        "owner": securable.owner.name,
        "comment": securable.comment,
        "created_at": securable.created_at,
        "created_by": securable.created_by,
        "browse_only": True,
    }


def describe(securable: Securable) -> Json:
    return outline(securable) | {"browse_only": False} | _details(securable)


def _details(securable: Securable) -> Json:
    match securable:
        case StorageCredential():
            return _credential(securable)
        case ExternalLocation():
            return _location(securable)
        case Catalog():
            mode = "ISOLATED" if securable.isolated else "OPEN"
            return _container(securable) | {"securable_type": "CATALOG", "isolation_mode": mode}
        case Schema():
            return _container(securable) | {"schema_id": securable.id}
        case Volume():
            return {
                "volume_id": securable.id,
                "volume_type": "EXTERNAL" if securable.storage_root else "MANAGED",
                "storage_location": securable.storage_root or _managed_path(securable),
            }
        case Table():
            return _table(securable)
        case Function():
            return _function(securable)
    raise TypeError(f"{securable} has no description")


def _isolation_mode(securable: Securable) -> str:
    return "ISOLATION_MODE_ISOLATED" if securable.isolated else "ISOLATION_MODE_OPEN"


def _credential(credential: StorageCredential) -> Json:
    return {
        "id": credential.id,
        "isolation_mode": _isolation_mode(credential),
        "read_only": credential.read_only,
        "aws_iam_role": {
            "role_arn": credential.role_arn,
            "external_id": credential.external_id,
            "unity_catalog_iam_arn": UNITY_CATALOG_ROLE,
        },
    }


def _location(location: ExternalLocation) -> Json:
    file_events = location.settings.get("enable_file_events", True)
    return {
        "url": location.url,
        "credential_name": location.credential.name,
        "credential_id": location.credential.id,
        "isolation_mode": _isolation_mode(location),
        "read_only": location.read_only,
        "effective_enable_file_events": file_events,
        **location.settings,
    }


def _container(container: Catalog | Schema) -> Json:
    return {
        "catalog_type": "MANAGED_CATALOG",
        "properties": container.properties or None,
        "storage_root": container.storage_root,
        "storage_location": _managed_path(container) if container.storage_root else None,
    }


def _managed_path(securable: Securable) -> str | None:
    """The generated folder that holds its data. The lowest level that sets a root wins."""
    roots = [each for each in securable.lineage if isinstance(each, Stored) and each.storage_root]
    holder = roots[-1] if roots else securable.metastore
    if holder.storage_root is None:
        return None
    path = f"{holder.storage_root.rstrip('/')}/__unitystorage/{holder.kind}s/{holder.id}"
    return path if holder is securable else f"{path}/{securable.kind}s/{securable.id}"


def _table(table: Table) -> Json:
    described: Json = {
        "table_id": table.id,
        "table_type": table.table_type,
        "properties": table.properties or None,
        "columns": [_column(position, column) for position, column in enumerate(table.columns)],
        "row_filter": _policy(table.row_filter, "input"),
    }
    if isinstance(table, SearchIndex):
        return described | {"data_source_format": "VECTOR_INDEX_FORMAT"}
    if table.view_definition is None:
        return described | {"data_source_format": "DELTA", "storage_location": _managed_path(table)}
    dependencies = [{"table": {"table_full_name": name}} for name in table.view_dependencies]
    dependencies += [{"function": {"function_full_name": name}} for name in table.view_functions]
    return described | {"view_definition": table.view_definition, "view_dependencies": {"dependencies": dependencies}}


def _column(position: int, column: Column) -> Json:
    return describe_type(column.type_text) | {
        "name": column.name,
        "position": position,
        "nullable": column.nullable,
        "comment": column.comment,
        "mask": _policy(column.mask, "using"),
    }


def _policy(policy: Policy | None, prefix: str) -> Json | None:
    if policy is None:
        return None
    return {
        "function_name": policy.function_name,
        f"{prefix}_column_names": [argument.column for argument in policy.arguments if argument.column],
        f"{prefix}_arguments": [{"column": each.column, "constant": each.constant} for each in policy.arguments],
    }


def _function(function: Function) -> Json:
    parameters = [
        describe_type(parameter.type_text) | {"name": parameter.name, "position": position, "parameter_type": "PARAM"}
        for position, parameter in enumerate(function.parameters)
    ]
    return {
        "function_id": function.id,
        "specific_name": function.name,
        "input_params": {"parameters": parameters} if parameters else None,
        "data_type": describe_type(function.return_type)["type_name"],
        "full_data_type": function.return_type,
        "routine_body": "SQL",
        "routine_definition": function.body,
        "is_deterministic": function.deterministic,
        "parameter_style": "S",
        "security_type": "DEFINER",
    }
