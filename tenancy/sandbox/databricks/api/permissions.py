"""Access control lists of workspace objects. A service registers one for each object that it creates."""

from dataclasses import dataclass, field

from pydantic import Field

from ..access import Caller
from ..errors import InvalidParameterValue, NotFound, PermissionDenied, Unsupported
from ..routing import Body, Call, Json, workspace_api
from ..state import Group, Principal, ServicePrincipal, User, Workspace

NAME_FIELDS: dict[type[Principal], str] = {
    User: "user_name",
    Group: "group_name",
    ServicePrincipal: "service_principal_name",
}

# Each level includes those before it.
_LEVELS = {"warehouses": ("CAN_VIEW", "CAN_USE", "CAN_MONITOR", "CAN_MANAGE", "IS_OWNER")}
_OBJECT = "/permissions/{object_type:path}/{object_id}"


@dataclass
class Acl:
    object_type: str
    object_id: str
    levels: dict[Principal, str] = field(default_factory=dict)

    def allows(self, caller: Caller, level: str) -> bool:
        order = _LEVELS[self.object_type]
        sufficient = order[order.index(level) :]
        return caller.is_workspace_admin or any(self.levels.get(each) in sufficient for each in caller.identities)

    def require(self, caller: Caller, level: str) -> None:
        if not self.allows(caller, level):
            raise PermissionDenied(f"{caller.principal.name} lacks {level} on /{self.object_type}/{self.object_id}.")


class Acls(dict[tuple[Workspace, str, str], Acl]):
    pass


class Entry(Body):
    permission_level: str
    user_name: str | None = None
    group_name: str | None = None
    service_principal_name: str | None = None


class Entries(Body):
    access_control_list: list[Entry] = Field(default_factory=list)


def register(call: Call, object_type: str, object_id: str) -> Acl:
    """The list of a new object, which its creator owns."""
    acl = Acl(object_type, object_id, {call.principal: "IS_OWNER"})
    call.backend.store(Acls)[call.caller.workspace, object_type, object_id] = acl
    return acl


def unregister(call: Call, acl: Acl) -> None:
    del call.backend.store(Acls)[call.caller.workspace, acl.object_type, acl.object_id]


@workspace_api("GET", _OBJECT)
def get_permissions(call: Call, object_type: str, object_id: str) -> Json:
    return _describe(call, _find(call, object_type, object_id))


@workspace_api("PUT", _OBJECT)
@workspace_api("PATCH", _OBJECT)
def set_permissions(call: Call, object_type: str, object_id: str, body: Entries) -> Json:
    acl = _find(call, object_type, object_id)
    given = {_principal(call.caller, entry): entry.permission_level for entry in body.access_control_list}
    if unknown := set(given.values()).difference(_LEVELS[acl.object_type]):
        raise InvalidParameterValue(f"{', '.join(sorted(unknown))} is not a permission level of {acl.object_type}.")
    # An object keeps its owner until it is given another.
    owner = {principal: level for principal, level in acl.levels.items() if level == "IS_OWNER"}
    others = {principal: level for principal, level in acl.levels.items() if principal not in owner}
    kept = others if call.request.method == "PATCH" else {}
    acl.levels = kept | given | ({} if "IS_OWNER" in given.values() else owner)
    return _describe(call, acl)


def _find(call: Call, object_type: str, object_id: str) -> Acl:
    object_type = object_type.removeprefix("sql/")
    if object_type not in _LEVELS:
        raise Unsupported(f"{call.request.method} {call.request.url.path}")
    acl = call.backend.store(Acls).get((call.caller.workspace, object_type, object_id))
    if acl is None:
        raise NotFound(f"/{object_type}/{object_id} does not exist.")
    acl.require(call.caller, "CAN_MANAGE")
    return acl


def _principal(caller: Caller, entry: Entry) -> Principal:
    names = entry.given(without=("permission_level",))
    if len(names) != 1:
        raise InvalidParameterValue(f"Each entry needs exactly one of {', '.join(NAME_FIELDS.values())}.")
    if entry.group_name == "admins":
        raise InvalidParameterValue("It is not possible to modify the permissions of the admins group.")
    if entry.group_name == "users":
        return caller.workspace.users
    [(name_field, name)] = names.items()
    principal = caller.account.principals_by_name.get(name.lower())
    if not principal or NAME_FIELDS[type(principal)] != name_field or not caller.acting_as(principal).is_assigned:
        raise NotFound(f"Principal: {name} does not exist in this workspace.")
    return principal


def _describe(call: Call, acl: Acl) -> Json:
    users = call.caller.workspace.users
    entries: list[Json] = [
        {
            NAME_FIELDS[type(principal)]: "users" if principal is users else principal.name,
            "all_permissions": [{"permission_level": level, "inherited": False}],
        }
        for principal, level in acl.levels.items()
        if not principal.deleted
    ]
    root = f"/sql/{acl.object_type}/"
    inherited = {"permission_level": "CAN_MANAGE", "inherited": True, "inherited_from_object": [root]}
    entries.append({"group_name": "admins", "all_permissions": [inherited]})
    return {"object_id": root + acl.object_id, "object_type": acl.object_type, "access_control_list": entries}
