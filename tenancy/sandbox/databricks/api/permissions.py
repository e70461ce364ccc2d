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
_LEVELS = {
    "warehouses": ("CAN_VIEW", "CAN_USE", "CAN_MONITOR", "CAN_MANAGE", "IS_OWNER"),
    "jobs": ("CAN_VIEW", "CAN_MANAGE_RUN", "CAN_MANAGE", "IS_OWNER"),
    "pipelines": ("CAN_VIEW", "CAN_RUN", "CAN_MANAGE", "IS_OWNER"),
    "clusters": ("CAN_ATTACH_TO", "CAN_RESTART", "CAN_MANAGE"),
    "cluster-policies": ("CAN_USE",),
    "directories": ("CAN_READ", "CAN_RUN", "CAN_EDIT", "CAN_MANAGE"),
}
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

    def shows(self, caller: Caller) -> bool:
        return self.allows(caller, _LEVELS[self.object_type][0])

    def require(self, caller: Caller, level: str) -> None:
        if not self.allows(caller, level):
            raise PermissionDenied(f"{caller.principal.name} lacks {level} on /{self.object_type}/{self.object_id}.")


class Acls(dict[tuple[Workspace, str, str], Acl]):
    pass


class Named(Body):
    user_name: str | None = None
    group_name: str | None = None
    service_principal_name: str | None = None

    def find(self, caller: Caller) -> Principal:
        names = [(kind, name) for kind, name_field in NAME_FIELDS.items() if (name := getattr(self, name_field))]
        if len(names) != 1:
            raise InvalidParameterValue(f"Each entry needs exactly one of {', '.join(NAME_FIELDS.values())}.")
        [(kind, name)] = names
        return find_in_workspace(caller, name, kind)


class Entry(Named):
    permission_level: str


class Entries(Body):
    access_control_list: list[Entry] = Field(default_factory=list)


def register(call: Call, object_type: str, object_id: str) -> Acl:
    """The list of a new object, on which its creator has the highest level."""
    acl = Acl(object_type, object_id, {call.principal: _LEVELS[object_type][-1]})
    call.backend.store(Acls)[call.caller.workspace, object_type, object_id] = acl
    return acl


def unregister(call: Call, acl: Acl) -> None:
    del call.backend.store(Acls)[call.caller.workspace, acl.object_type, acl.object_id]


def find_in_workspace(caller: Caller, name: str, kind: type[Principal] = Principal) -> Principal:
    if name == "admins":
        raise InvalidParameterValue("It is not possible to modify the permissions of the admins group.")
    principal = caller.workspace.users if name == "users" else caller.account.principals_by_name.get(name.lower())
    is_here = principal is caller.workspace.users or (principal and caller.acting_as(principal).is_assigned)
    if not is_here or not isinstance(principal, kind):
        raise NotFound(f"Principal: {name} does not exist in this workspace.")
    return principal


def local_name(workspace: Workspace, principal: Principal) -> str:
    """Unity Catalog knows the two built-in groups by longer names."""
    return "admins" if principal is workspace.admins else "users" if principal is workspace.users else principal.name


@workspace_api("GET", _OBJECT)
def get_permissions(call: Call, object_type: str, object_id: str) -> Json:
    return _describe(call, _find(call, object_type, object_id))


@workspace_api("PUT", _OBJECT)
@workspace_api("PATCH", _OBJECT)
def set_permissions(call: Call, object_type: str, object_id: str, body: Entries) -> Json:
    acl = _find(call, object_type, object_id)
    given = {entry.find(call.caller): entry.permission_level for entry in body.access_control_list}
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
    if "CAN_MANAGE" in _LEVELS[object_type]:
        acl.require(call.caller, "CAN_MANAGE")
    else:
        call.caller.require_workspace_admin()
    return acl


def _describe(call: Call, acl: Acl) -> Json:
    entries: list[Json] = [
        {
            NAME_FIELDS[type(principal)]: local_name(call.caller.workspace, principal),
            "all_permissions": [{"permission_level": level, "inherited": False}],
        }
        for principal, level in acl.levels.items()
        if not principal.deleted
    ]
    is_warehouse = acl.object_type == "warehouses"
    root = f"/sql/{acl.object_type}/" if is_warehouse else f"/{acl.object_type}/"
    inherited = {"permission_level": "CAN_MANAGE", "inherited": True, "inherited_from_object": [root]}
    entries.append({"group_name": "admins", "all_permissions": [inherited]})
    object_type = acl.object_type if is_warehouse else acl.object_type.replace("ies", "y").removesuffix("s")
    return {"object_id": root + acl.object_id, "object_type": object_type, "access_control_list": entries}
