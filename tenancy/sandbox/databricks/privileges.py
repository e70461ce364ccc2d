"""Which privileges exist on which securable type (privilege model 1.0)."""

from .errors import InvalidParameterValue
from .state import Kind

_ANY = {"ALL_PRIVILEGES", "MANAGE"}
_TABLE = _ANY | {"APPLY_TAG", "SELECT", "MODIFY", "REFRESH"}
_FUNCTION = _ANY | {"APPLY_TAG", "EXECUTE", "CREATE_MODEL_VERSION"}
_VOLUME = _ANY | {"APPLY_TAG", "READ_VOLUME", "WRITE_VOLUME"}
_SCHEMA = (_TABLE | _FUNCTION | _VOLUME) | {
    "USE_SCHEMA",
    "EXTERNAL_USE_SCHEMA",
    "CREATE_TABLE",
    "CREATE_FUNCTION",
    "CREATE_VOLUME",
    "CREATE_MODEL",
    "CREATE_MATERIALIZED_VIEW",
}
_FILES = _ANY | {"READ_FILES", "WRITE_FILES", "CREATE_EXTERNAL_TABLE"}

GRANTABLE: dict[Kind, set[str]] = {
    Kind.METASTORE: {
        "CREATE_CATALOG",
        "CREATE_CLEAN_ROOM",
        "CREATE_CONNECTION",
        "CREATE_EXTERNAL_LOCATION",
        "CREATE_PROVIDER",
        "CREATE_RECIPIENT",
        "CREATE_SERVICE_CREDENTIAL",
        "CREATE_SHARE",
        "CREATE_STORAGE_CREDENTIAL",
        "MANAGE_ALLOWLIST",
        "SET_SHARE_PERMISSION",
        "USE_MARKETPLACE_ASSETS",
        "USE_PROVIDER",
        "USE_RECIPIENT",
        "USE_SHARE",
    },
    Kind.STORAGE_CREDENTIAL: _FILES | {"CREATE_EXTERNAL_LOCATION"},
    Kind.EXTERNAL_LOCATION: _FILES
    | {"BROWSE", "CREATE_EXTERNAL_VOLUME", "CREATE_MANAGED_STORAGE", "EXTERNAL_USE_LOCATION"},
    Kind.CATALOG: _SCHEMA | {"USE_CATALOG", "CREATE_SCHEMA", "BROWSE"},
    Kind.SCHEMA: _SCHEMA,
    Kind.TABLE: _TABLE,
    Kind.FUNCTION: _FUNCTION,
    Kind.VOLUME: _VOLUME,
}

OUTSIDE_ALL_PRIVILEGES = {"MANAGE", "EXTERNAL_USE_SCHEMA", "EXTERNAL_USE_LOCATION"}
TO_ENTER = {Kind.CATALOG: "USE_CATALOG", Kind.SCHEMA: "USE_SCHEMA"}


def writes(privilege: str) -> bool:
    return privilege.startswith(("CREATE_", "WRITE_")) or privilege in {"MODIFY", "APPLY_TAG", "REFRESH"}


def canonical(privilege: str, kind: Kind) -> str:
    """The API's spelling of a privilege, which must exist on this type of securable."""
    spelling = privilege.upper().replace(" ", "_")
    if spelling not in GRANTABLE[kind]:
        raise InvalidParameterValue(
            f"Privilege {privilege} is not applicable to this entity [{kind.name}].",
            error_class="PRIVILEGE_NOT_APPLICABLE_TO_ENTITY",
        )
    return spelling
