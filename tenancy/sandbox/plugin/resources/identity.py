"""Groups, users and service principals, through SCIM."""

import threading
from collections.abc import Iterator
from typing import Any, ClassVar

from tenancy.sandbox.plugin.errors import ApiError, NotFound
from tenancy.sandbox.plugin.fields import COMPUTED, FLAG, KEY, Field, Fields, Values, ignoring_case
from tenancy.sandbox.plugin.resource import Level, Resource
from tenancy.sandbox.plugin.wire import camel_case, snake_case

ENTITLEMENTS: Fields = dict.fromkeys(
    (
        "allow_cluster_create",
        "allow_instance_pool_create",
        "databricks_sql_access",
        "workspace_access",
        "workspace_consume",
    ),
    Field(bool, default=False),
)


def scim_entitlements(values: Values) -> list[Values]:
    """The real provider spells "none" as one empty entry."""
    return [{"value": name.replace("_", "-")} for name in ENTITLEMENTS if values.get(name)] or [{}]


def held_entitlements(principal: Values) -> Values:
    return {entry.get("value", "").replace("-", "_"): True for entry in principal.get("entitlements", [])}


def scim_patch(op: str, path: str, value: Any = None) -> Values:
    operation = {"op": op, "path": path} | ({} if value is None else {"value": value})
    return {"schemas": ["urn:ietf:params:scim:api:messages:2.0:PatchOp"], "Operations": [operation]}


class Principal(Resource):
    level = Level.DUAL
    key: ClassVar[str]
    """The field that is unique in the account, by which `force` adopts and rule sets name the principal."""
    attributes: ClassVar[str]
    kept_by_update: ClassVar[str]
    """A PUT replaces the whole object, so these are read first and sent back."""

    def create(self) -> None:
        try:
            self.id = self.api.call("POST", self.collection, self.body())["id"]
        except ApiError as error:
            if not (self["force"] and error.status == 409):
                raise
            found = self.api.get(self.collection, filter=f'{camel_case(self.key)} eq "{self[self.key]}"')
            if not found.get("Resources"):
                raise
            self.id = found["Resources"][0]["id"]
            self.update()

    def read(self) -> Values:
        principal = self.api.get(self.path, attributes=self.attributes)
        values = {snake_case(name): value for name, value in principal.items()} | held_entitlements(principal)
        kind = type(self).__name__
        name = values.get(self.key) or self[self.key]
        return values | {
            "acl_principal_id": f"{kind[0].lower()}{kind[1:]}s/{name}",
            "home": f"/Users/{name}",
            "repos": f"/Repos/{name}",
        }

    def update(self) -> None:
        live = self.api.get(self.path, attributes=self.kept_by_update)
        kept = {name: live[name] for name in ("groups", "roles", "members") if live.get(name)}
        self.api.call("PUT", self.path, self.body() | kept)

    def delete(self) -> None:
        self.api.call("DELETE", self.path)

    @property
    def collection(self) -> str:
        return f"{self.api.scim}/{type(self).__name__}s"

    @property
    def path(self) -> str:
        return f"{self.collection}/{self.id}"

    def body(self) -> Values:
        values = self.pick(self.key, "display_name", "external_id", even_if_empty=("active",))
        return {camel_case(name): value for name, value in values.items()} | {
            "schemas": [f"urn:ietf:params:scim:schemas:core:2.0:{type(self).__name__}"],
            "entitlements": scim_entitlements(self.values),
        }


class Group(Principal):
    auto_named = key = "display_name"
    attributes = "displayName,externalId,entitlements"
    kept_by_update = "displayName,entitlements,groups,members,externalId"
    fields: ClassVar[Fields] = {
        "display_name": Field(required=True),
        "external_id": Field(replaces=True, sticky=True),
        "force": FLAG,
        "acl_principal_id": COMPUTED,
        "url": COMPUTED,
        **ENTITLEMENTS,
    }

    @classmethod
    def problems(cls, inputs: Values) -> Iterator[tuple[str, str]]:
        yield from super().problems(inputs)
        if inputs.get("display_name") in ("users", "admins"):
            yield "display_name", f"cannot be {inputs['display_name']!r}, which is a built-in group"

    def read(self) -> Values:
        page = f"users/groups/{self.id}/information" if self.at_account_level else f"#setting/accounts/groups/{self.id}"
        return super().read() | {"url": f"{self.api.url}/{page}"}


class Login(Principal):
    """A principal that can sign in. Unless told otherwise, deleting one from the account only deactivates it."""

    attributes = "userName,displayName,active,externalId,entitlements"
    kept_by_update = "groups,roles"
    fields: ClassVar[Fields] = {
        "display_name": COMPUTED,
        "external_id": Field(sticky=True),
        "active": Field(bool, default=True),
        "force": FLAG,
        "disable_as_user_deletion": FLAG,
        "acl_principal_id": COMPUTED,
        "home": COMPUTED,
        "repos": COMPUTED,
        **ENTITLEMENTS,
    }

    def delete(self) -> None:
        if self.values.get("disable_as_user_deletion", self.at_account_level):
            self.api.call("PATCH", self.path, scim_patch("replace", "active", [{"value": "false"}]))
        else:
            super().delete()


class User(Login):
    key = "user_name"
    fields: ClassVar[Fields] = {"user_name": Field(required=True, replaces=True, same=ignoring_case), **Login.fields}


class ServicePrincipal(Login):
    key = "application_id"
    attributes = f"{Login.attributes},applicationId"
    fields: ClassVar[Fields] = {"application_id": Field(computed=True, replaces=True), **Login.fields}

    @classmethod
    def problems(cls, inputs: Values) -> Iterator[tuple[str, str]]:
        yield from super().problems(inputs)
        if not inputs.keys() & {"application_id", "display_name"}:
            yield "", "needs a display_name or an application_id"


class GroupMember(Resource):
    level = Level.DUAL
    fields: ClassVar[Fields] = {"group_id": KEY, "member_id": KEY}

    def create(self) -> None:
        group_id, member_id = self["group_id"], self["member_id"]
        with self.lock(group_id):
            self.api.call("PATCH", self.path(group_id), scim_patch("add", "members", [{"value": member_id}]))
            self.provider.group_members.get(group_id, set()).add(member_id)
        self.id = f"{group_id}|{member_id}"

    def read(self) -> Values:
        group_id, member_id = self.id_parts("group_id|member_id", "|")
        known = self.provider.group_members
        with self.lock(group_id):
            if group_id not in known:
                members = self.api.get(self.path(group_id), attributes="members").get("members", [])
                known[group_id] = {member["value"] for member in members}
            if member_id not in known[group_id]:
                raise NotFound(f"group {group_id} has no member {member_id}")
        return {"group_id": group_id, "member_id": member_id}

    def delete(self) -> None:
        group_id, member_id = self["group_id"], self["member_id"]
        with self.lock(group_id):
            self.api.call("PATCH", self.path(group_id), scim_patch("remove", f'members[value eq "{member_id}"]'))
            self.provider.group_members.get(group_id, set()).discard(member_id)

    def path(self, group_id: str) -> str:
        return f"{self.api.scim}/Groups/{group_id}"

    def lock(self, group_id: str) -> threading.Lock:
        return self.provider.group_locks.setdefault(group_id, threading.Lock())
