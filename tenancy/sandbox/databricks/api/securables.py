"""What the Unity Catalog API does alike for every type of securable: get, list, update and delete."""

from functools import partial
from typing import Literal

from .. import securables
from ..routing import Body, Call, Json, unity_catalog
from ..state import Catalog, ExternalLocation, Function, Schema, Securable, StorageCredential, Table, Volume
from .shapes import describe, outline

_COLLECTIONS: dict[str, type[Securable]] = {
    "storage-credentials": StorageCredential,
    "external-locations": ExternalLocation,
    "catalogs": Catalog,
    "schemas": Schema,
    "volumes": Volume,
    "tables": Table,
    "functions": Function,
}


class OwnerChange(Body):
    owner: str | None = None


class Change(OwnerChange):
    new_name: str | None = None
    comment: str | None = None


class StorageChange(Change):
    isolation_mode: Literal["ISOLATION_MODE_OPEN", "ISOLATION_MODE_ISOLATED"] | None = None


def check_change(call: Call, securable: Securable, change: OwnerChange) -> None:
    """Raise unless the caller may make all of a change, judged by the rights that it has before any of it."""
    call.caller.require_manage(securable)
    if change.given(without=("owner",)):
        call.caller.require_alter(securable)
    if change.owner:
        securables.check_transfer(call.caller, securable, change.owner)


def apply_change(call: Call, securable: Securable, change: OwnerChange) -> None:
    """Apply the fields that types have in common, or none of them."""
    check_change(call, securable, change)
    given = change.given()
    if "new_name" in given:
        securables.rename(call.caller, securable, given["new_name"])
    if change.owner:
        securables.set_owner(call.caller, securable, change.owner)
    if "isolation_mode" in given:
        securable.isolated = given["isolation_mode"].endswith("ISOLATED")
    securable.comment = given.get("comment", securable.comment)
    securable.properties = given.get("properties", securable.properties)


def _get(securable_type: type[Securable], call: Call, name: str) -> Json:
    securable = securables.find(call.caller, securable_type, name)
    return describe(securable) if _require_readable(call, securable) else outline(securable)


def _list(securable_type: type[Securable], call: Call) -> Json:
    """The page is cut before what the caller cannot see is left out, so an empty one may still carry a token."""
    children = _parent(call, securable_type).named(securable_type)
    names, token = call.page(children)
    shown = [entry for name in names if (entry := _list_entry(call, children[name]))]
    return {f"{securable_type.kind}s": shown, "next_page_token": token}


def _delete(securable_type: type[Securable], call: Call, name: str) -> None:
    securables.drop(call.caller, securables.find(call.caller, securable_type, name), force=call.flag("force"))


for _collection, _type in _COLLECTIONS.items():
    unity_catalog("GET", f"/{_collection}")(partial(_list, _type))
    unity_catalog("GET", f"/{_collection}/{{name}}")(partial(_get, _type))
    unity_catalog("DELETE", f"/{_collection}/{{name}}")(partial(_delete, _type))


def _require_readable(call: Call, securable: Securable) -> bool:
    """True if the caller sees all of it, and False if it may only browse it."""
    caller = call.caller
    caller.require_binding(securable)
    if call.flag("include_browse") and not caller.can_see(securable) and caller.can_browse(securable):
        return False
    caller.require_visible(securable)
    return True


def _parent(call: Call, securable_type: type[Securable]) -> Securable:
    parent: Securable
    if securable_type is Schema:
        parent = securables.find(call.caller, Catalog, call.required("catalog_name"))
    elif securable_type in (Table, Function, Volume):
        parent = securables.find(call.caller, Schema, f"{call.required('catalog_name')}.{call.required('schema_name')}")
    else:
        return call.caller.metastore
    _require_readable(call, parent)
    return parent


def _list_entry(call: Call, securable: Securable) -> Json | None:
    caller = call.caller
    if not caller.binding(securable) and not (call.flag("include_unbound") and caller.can_manage(securable)):
        return None
    if not caller.can_see(securable):
        return outline(securable) if call.flag("include_browse") and caller.can_browse(securable) else None
    omitted = {"view_dependencies"} | {field for field in ("columns", "properties") if call.flag(f"omit_{field}")}
    return {field: value for field, value in describe(securable).items() if field not in omitted}
