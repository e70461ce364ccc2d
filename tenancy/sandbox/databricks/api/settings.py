"""Workspace settings: the default namespace, and the switches for legacy access and the DBFS root."""

from dataclasses import dataclass, field
from typing import Any

from ..errors import Conflict, InvalidParameterValue, Unsupported
from ..routing import Body, Call, Json, workspace_api
from ..state import Workspace, new_uuid

_DEFAULT_NAMESPACE = "default_namespace_ws"
# For each type of setting: the field that holds its value, and that value until it is set.
_TYPES: dict[str, tuple[str, Any]] = {
    _DEFAULT_NAMESPACE: ("namespace", "hive_metastore"),
    "disable_legacy_access": ("disable_legacy_access", False),
    "disable_legacy_dbfs": ("disable_legacy_dbfs", False),
}
_SETTING = "/settings/types/{setting_type}/names/default"


@dataclass
class Setting:
    value: Any
    etag: str = field(default_factory=new_uuid)


class Settings(dict[tuple[Workspace, str], Setting]):
    pass


class Update(Body):
    setting: Json
    field_mask: str
    allow_missing: bool = False


@workspace_api("GET", _SETTING)
def get_setting(call: Call, setting_type: str) -> Json:
    setting = _find(call, setting_type)
    value = call.caller.workspace.default_catalog if setting_type == _DEFAULT_NAMESPACE else setting.value
    return {"setting_name": "default", "etag": setting.etag, _TYPES[setting_type][0]: {"value": value}}


@workspace_api("PATCH", _SETTING)
def update_setting(call: Call, setting_type: str, body: Update) -> Json:
    setting = _find(call, setting_type)
    name, default = _TYPES[setting_type]
    wrapper = body.setting.get(name)
    value = wrapper.get("value", default) if isinstance(wrapper, dict) else None
    if type(value) is not type(default):
        raise InvalidParameterValue(f"setting.{name}.value must be a {type(default).__name__}.")
    _write(call, setting_type, setting, value, body.setting.get("etag"))
    return get_setting(call, setting_type)


@workspace_api("DELETE", _SETTING)
def delete_setting(call: Call, setting_type: str) -> Json:
    setting = _find(call, setting_type)
    _write(call, setting_type, setting, _TYPES[setting_type][1], call.query("etag"))
    return {"etag": setting.etag}


def _find(call: Call, setting_type: str) -> Setting:
    if setting_type not in _TYPES:
        raise Unsupported(f"the setting {setting_type}")
    key = (call.caller.workspace, setting_type)
    return call.backend.store(Settings).setdefault(key, Setting(_TYPES[setting_type][1]))


def _write(call: Call, setting_type: str, setting: Setting, value: Any, etag: str | None) -> None:
    call.caller.require_workspace_admin()
    if etag and etag != setting.etag:
        raise Conflict("The setting has changed since its etag was read.")
    setting.value, setting.etag = value, new_uuid()
    if setting_type == _DEFAULT_NAMESPACE:
        call.caller.workspace.default_catalog = value
