"""Workspace SCIM, as far as it tells a caller who it is and holds entitlements."""

from operator import attrgetter

from .. import directory
from ..access import with_groups
from ..errors import InvalidParameterValue, NotFound, Unsupported
from ..routing import Call, Json, workspace_api
from ..state import Principal
from .scim_protocol import Patch, describe, principal_type, reference

_ENTITLEMENTS = {
    "allow-cluster-create",
    "allow-instance-pool-create",
    "databricks-sql-access",
    "workspace-access",
    "workspace-consume",
}


@workspace_api("GET", "/preview/scim/v2/Me")
def get_me(call: Call) -> Json:
    caller = call.caller
    groups = [
        reference(group) for group in sorted(with_groups(call.principal) - {call.principal}, key=attrgetter("name"))
    ]
    if caller.is_workspace_admin:
        groups.append({"value": caller.workspace.admins.id, "display": "admins"})
    entitlements = _entitlements(call, call.principal)
    return describe(call, call.principal, userName=call.principal.name, groups=groups, entitlements=entitlements)


@workspace_api("GET", "/preview/scim/v2/{collection}/{principal_id}")
def get_principal(call: Call, collection: str, principal_id: str) -> Json:
    principal = _find(call, collection, principal_id)
    return describe(call, principal, entitlements=_entitlements(call, principal))


@workspace_api("PATCH", "/preview/scim/v2/{collection}/{principal_id}")
def patch_entitlements(call: Call, collection: str, principal_id: str, body: Patch) -> None:
    principal = _find(call, collection, principal_id)
    entitlements = call.caller.workspace.entitlements
    held = entitlements.get(principal, set())
    for edit in body.edits():
        if edit.attribute != "entitlements":
            raise Unsupported(f"patching {edit.attribute} through a workspace")
        held = edit.applied_to(held)
    if unknown := held - _ENTITLEMENTS:
        raise InvalidParameterValue(f"Unknown entitlement: {', '.join(sorted(unknown))}.")
    entitlements[principal] = held


def _find(call: Call, collection: str, principal_id: str) -> Principal:
    call.caller.require_workspace_admin()
    principal = directory.get(call.account, principal_id, principal_type(collection))
    if not call.caller.acting_as(principal).is_assigned:
        raise NotFound(f"{type(principal).__name__} with id {principal_id} not found in this workspace.")
    return principal


def _entitlements(call: Call, principal: Principal) -> list[Json]:
    return [{"value": value} for value in sorted(call.caller.workspace.entitlements.get(principal, ()))]
