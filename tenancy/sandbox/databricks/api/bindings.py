"""Workspace bindings, through the current API and the older one for catalogs."""

from pydantic import Field

from ..errors import InvalidParameterValue, PermissionDenied
from ..provisioning import get_workspace
from ..routing import Body, Call, Json, unity_catalog
from ..state import Binding, Catalog, Kind, Securable
from .grants import find_by_type

_BINDINGS = "/bindings/{securable_type}/{name}"
_CATALOG_BINDINGS = "/workspace-bindings/catalogs/{name}"


class WorkspaceBinding(Body):
    workspace_id: int
    binding_type: Binding = Binding.READ_WRITE


class Changes(Body):
    add: list[WorkspaceBinding] = Field(default_factory=list)
    remove: list[WorkspaceBinding] = Field(default_factory=list)


class CatalogChanges(Body):
    assign_workspaces: list[int] = Field(default_factory=list)
    unassign_workspaces: list[int] = Field(default_factory=list)


@unity_catalog("GET", _BINDINGS)
def get_bindings(call: Call, securable_type: str, name: str) -> Json:
    return _page(call, _find(call, securable_type, name))


@unity_catalog("PATCH", _BINDINGS)
def update_bindings(call: Call, securable_type: str, name: str, body: Changes) -> Json:
    securable = _find(call, securable_type, name)
    added = {each.workspace_id: each.binding_type for each in body.add}
    _rebind(call, securable, added, [each.workspace_id for each in body.remove])
    return _page(call, securable)


@unity_catalog("GET", _CATALOG_BINDINGS)
def get_catalog_bindings(call: Call, name: str) -> Json:
    return {"workspaces": list(_find(call, Kind.CATALOG, name).bindings)}


@unity_catalog("PATCH", _CATALOG_BINDINGS)
def update_catalog_bindings(call: Call, name: str, body: CatalogChanges) -> Json:
    catalog = _find(call, Kind.CATALOG, name)
    _rebind(call, catalog, dict.fromkeys(body.assign_workspaces, Binding.READ_WRITE), body.unassign_workspaces)
    return {"workspaces": list(catalog.bindings)}


def _find(call: Call, securable_type: str, name: str) -> Securable:
    """This works from any workspace of the metastore, or an isolated securable could never get its first binding."""
    securable = find_by_type(call, securable_type, name)
    if securable.parent is not securable.metastore:
        raise InvalidParameterValue(f"A {securable.kind} cannot be bound to workspaces.")
    if not call.caller.can_manage(securable):
        raise PermissionDenied(f"User does not have MANAGE on {securable}.")
    return securable


def _rebind(call: Call, securable: Securable, added: dict[int, Binding], removed: list[int]) -> None:
    if Binding.READ_ONLY in added.values() and not isinstance(securable, Catalog):
        raise InvalidParameterValue("Only a catalog can be bound read-only.")
    for workspace_id in added:
        if get_workspace(call.account, workspace_id).metastore is not securable.metastore:
            raise InvalidParameterValue(f"Workspace {workspace_id} is not assigned to the metastore of {securable}.")
    for workspace_id in removed:
        securable.bindings.pop(workspace_id, None)
    securable.bindings |= added


def _page(call: Call, securable: Securable) -> Json:
    ids, token = call.page(map(str, securable.bindings))
    bindings = [{"workspace_id": int(each), "binding_type": securable.bindings[int(each)]} for each in ids]
    return {"bindings": bindings, "next_page_token": token}
