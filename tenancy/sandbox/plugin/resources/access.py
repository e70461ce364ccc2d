"""What a principal may do outside Unity Catalog: enter a workspace, use its features, act as another principal."""

from collections.abc import Iterator
from typing import ClassVar

from tenancy.sandbox.plugin.errors import ApiError, NotFound, ProviderError
from tenancy.sandbox.plugin.fields import KEY, OUTPUT, Field, Fields, Values, as_set
from tenancy.sandbox.plugin.resource import Level, Resource
from tenancy.sandbox.plugin.resources.identity import ENTITLEMENTS, held_entitlements, scim_entitlements, scim_patch


class MwsPermissionAssignment(Resource):
    level = Level.ACCOUNT
    fields: ClassVar[Fields] = {
        "workspace_id": KEY,
        "principal_id": KEY,
        "permissions": Field(list, required=True, same=as_set()),
    }

    def create(self) -> None:
        self.api.call("PUT", self.path, self.pick("permissions"))
        self.id = f"{self['workspace_id']}|{self['principal_id']}"

    def read(self) -> Values:
        workspace_id, principal_id = self.id_parts("workspace_id|principal_id", "|")
        for assignment in self.api.get(self.collection(workspace_id)).get("permission_assignments", []):
            if str(assignment["principal"]["principal_id"]) == principal_id:
                return {**assignment, "workspace_id": workspace_id, "principal_id": principal_id}
        raise NotFound(f"principal {principal_id} is not assigned to workspace {workspace_id}")

    def delete(self) -> None:
        self.api.call("DELETE", self.path)

    def collection(self, workspace_id: int | str) -> str:
        return f"{self.api.account}/workspaces/{workspace_id}/permissionassignments"

    @property
    def path(self) -> str:
        return f"{self.collection(self.number('workspace_id'))}/principals/{self.number('principal_id')}"


class Entitlements(Resource):
    level = Level.WORKSPACE
    # The prefix of the resource's ID, the argument, and the SCIM collection.
    principals: ClassVar[dict[str, tuple[str, str]]] = {
        "group": ("group_id", "Groups"),
        "user": ("user_id", "Users"),
        "spn": ("service_principal_id", "ServicePrincipals"),
    }
    exactly_one_of = tuple(argument for argument, _ in principals.values())
    fields: ClassVar[Fields] = {**dict.fromkeys(exactly_one_of, Field(replaces=True)), **ENTITLEMENTS}

    @classmethod
    def problems(cls, inputs: Values) -> Iterator[tuple[str, str]]:
        yield from super().problems(inputs)
        if "workspace_consume" in inputs and inputs.keys() & {"workspace_access", "databricks_sql_access"}:
            yield "workspace_consume", "conflicts with workspace_access and databricks_sql_access"

    def create(self) -> None:
        self.update()
        self.id = "/".join(self.principal())

    def read(self) -> Values:
        prefix, principal_id = self.principal()
        held = held_entitlements(self.api.get(self.path, attributes="entitlements"))
        return dict.fromkeys(ENTITLEMENTS, False) | held | {self.principals[prefix][0]: principal_id}

    def update(self) -> None:
        self.patch("replace")

    def delete(self) -> None:
        if self.pick(*ENTITLEMENTS):
            self.patch("remove")

    def principal(self) -> list[str]:
        if not self.id:
            return next([prefix, self[name]] for prefix, (name, _) in self.principals.items() if name in self.values)
        parts = self.id_parts("kind/id", "/")
        if parts[0] not in self.principals:
            raise ProviderError(f"the ID must start with one of {', '.join(self.principals)}, not {self.id!r}")
        return parts

    @property
    def path(self) -> str:
        prefix, principal_id = self.principal()
        return f"{self.api.scim}/{self.principals[prefix][1]}/{principal_id}"

    def patch(self, operation: str) -> None:
        self.api.call("PATCH", self.path, scim_patch(operation, "entitlements", scim_entitlements(self.values)))


class AccessControlRuleSet(Resource):
    """Authoritative: deleting it leaves the object with no rules."""

    level = Level.DUAL
    auto_named = "name"
    fields: ClassVar[Fields] = {
        "name": KEY,
        "grant_rules": Field(
            list,
            same=as_set(lambda rule: (rule["role"], frozenset(rule.get("principals", [])))),
            block={"role": Field(required=True), "principals": Field(list)},
        ),
        "etag": OUTPUT,
    }

    def create(self) -> None:
        self.update()
        self.id = self["name"]

    def read(self) -> Values:
        return {"name": self.id, "grant_rules": self.live(self.id).get("grant_rules", []), "etag": ""}

    def read_after_write(self) -> Values:
        return {"grant_rules": self["grant_rules"] or [], "etag": ""}

    def update(self) -> None:
        self.replace(self["grant_rules"] or [])

    def delete(self) -> None:
        self.replace([])

    @property
    def path(self) -> str:
        account = f"/{self.api.account_id}" if self.at_account_level else ""
        return f"/api/2.0/preview/accounts{account}/access-control/rule-sets"

    def live(self, name: str) -> Values:
        return dict(self.api.get(self.path, name=name, etag=""))

    def replace(self, rules: list[Values]) -> None:
        def put() -> None:
            rule_set = {"name": self["name"], "etag": self.live(self["name"]).get("etag", ""), "grant_rules": rules}
            self.api.call("PUT", self.path, {"name": self["name"], "rule_set": rule_set})

        try:
            put()
        except ApiError as error:
            if error.status != 409:
                raise
            put()
