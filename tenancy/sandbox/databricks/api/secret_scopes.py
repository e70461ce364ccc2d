"""Secret scopes and their access control lists. They hold no secrets."""

from collections import defaultdict
from typing import Literal

from pydantic import Field

from ..errors import AlreadyExists, NotFound, PermissionDenied
from ..routing import Body, Call, Json, workspace_api
from ..state import Principal, Workspace
from . import permissions

Permission = Literal["READ", "WRITE", "MANAGE"]


class Scopes(defaultdict[Workspace, dict[str, dict[Principal, Permission]]]):
    def __init__(self) -> None:
        super().__init__(dict)


class ScopeName(Body):
    scope: str = Field(pattern=r"^[\w.-]{1,128}$")


class NewScope(ScopeName):
    initial_manage_principal: Literal["users"] | None = None


class AclItem(ScopeName):
    principal: str
    permission: Permission


@workspace_api("POST", "/secrets/scopes/create")
def create_scope(call: Call, body: NewScope) -> None:
    if body.scope in _scopes(call):
        raise AlreadyExists(f"Scope {body.scope} already exists!")
    manager = call.caller.workspace.users if body.initial_manage_principal else call.principal
    _scopes(call)[body.scope] = {manager: "MANAGE"}


@workspace_api("GET", "/secrets/scopes/list")
def list_scopes(call: Call) -> Json:
    return {"scopes": [{"name": name, "backend_type": "DATABRICKS"} for name in _scopes(call)]}


@workspace_api("POST", "/secrets/scopes/delete")
def delete_scope(call: Call, body: ScopeName) -> None:
    _managed(call, body.scope)
    del _scopes(call)[body.scope]


@workspace_api("POST", "/secrets/acls/put")
def put_acl(call: Call, body: AclItem) -> None:
    _managed(call, body.scope)[permissions.find_in_workspace(call.caller, body.principal)] = body.permission


@workspace_api("GET", "/secrets/acls/list")
def list_acls(call: Call) -> Json:
    items = [
        {"principal": permissions.local_name(call.caller.workspace, principal), "permission": permission}
        for principal, permission in _managed(call, call.required("scope")).items()
        if not principal.deleted
    ]
    return {"items": items}


def _scopes(call: Call) -> dict[str, dict[Principal, Permission]]:
    return call.backend.store(Scopes)[call.caller.workspace]


def _managed(call: Call, scope: str) -> dict[Principal, Permission]:
    acl, caller = _scopes(call).get(scope), call.caller
    if acl is None:
        raise NotFound(f"Scope {scope} does not exist!")
    if not caller.is_workspace_admin and all(acl.get(identity) != "MANAGE" for identity in caller.identities):
        raise PermissionDenied(f"{call.principal.name} lacks MANAGE on the secret scope {scope}.")
    return acl
