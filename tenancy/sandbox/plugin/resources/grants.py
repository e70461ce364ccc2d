"""Who may use a securable, and from which workspaces."""

from typing import ClassVar

from tenancy.sandbox.plugin.errors import NotFound
from tenancy.sandbox.plugin.fields import KEY, Field, Fields, Values, as_set
from tenancy.sandbox.plugin.resource import Level, Resource
from tenancy.sandbox.plugin.rest import UNITY_CATALOG, wait_until

Privileges = dict[str, set[str]]  # by principal

# The argument that names the securable, and the type under which the API knows it.
SECURABLE_TYPES = {
    "catalog": "catalog",
    "credential": "credential",
    "external_location": "external_location",
    "foreign_connection": "connection",
    "function": "function",
    "metastore": "metastore",
    "model": "function",
    "schema": "schema",
    "storage_credential": "storage_credential",
    "table": "table",
    "volume": "volume",
}
SECURABLES: Fields = dict.fromkeys(SECURABLE_TYPES, Field(replaces=True))


def api_spelling(privilege: str) -> str:
    return privilege.upper().replace(" ", "_")


def _identity(grant: Values) -> tuple[str, frozenset[str]]:
    return grant["principal"].lower(), frozenset(map(api_spelling, grant["privileges"]))


PRIVILEGES = Field(list, required=True, same=as_set(api_spelling))


class Grants(Resource):
    """Authoritative for every principal on one securable."""

    level = Level.WORKSPACE
    belongs_to_workspace = False
    exactly_one_of = tuple(SECURABLE_TYPES)
    fields: ClassVar[Fields] = {
        **SECURABLES,
        "grants": Field(
            list,
            required=True,
            same=as_set(_identity),
            block={"principal": Field(required=True), "privileges": PRIVILEGES},
        ),
    }

    def create(self) -> None:
        self.update()
        self.id = "/".join(self.securable())

    def read(self) -> Values:
        argument, name = self.securable()
        live = self.live()
        if not live:
            raise NotFound("the securable has no grants")
        return {argument: name, "grants": [{"principal": who, "privileges": sorted(live[who])} for who in sorted(live)]}

    def update(self) -> None:
        self.converge({grant["principal"]: set(map(api_spelling, grant["privileges"])) for grant in self.declared()})

    def delete(self) -> None:
        self.converge({})

    def declared(self) -> list[Values]:
        return list(self["grants"])

    def securable(self) -> list[str]:
        if self.id:
            return self.id_parts("type/name", "/")
        return next([argument, self[argument]] for argument in SECURABLE_TYPES if argument in self.values)

    @property
    def path(self) -> str:
        argument, name = self.securable()
        return f"{UNITY_CATALOG}/permissions/{SECURABLE_TYPES.get(argument, argument)}/{name}"

    def live(self) -> Privileges:
        assignments = self.api.get(self.path).get("privilege_assignments", [])
        return {assignment["principal"]: set(assignment["privileges"]) for assignment in assignments}

    def converge(self, wanted: Privileges) -> None:
        self.require_metastore(self["metastore"])
        if difference := _difference(self.live(), wanted):
            self.api.call("PATCH", self.path, {"changes": difference})
            # Principals are compared case-sensitively, so one that the server respells never converges.
            wait_until(lambda: not _difference(self.live(), wanted), f"the grants to become {wanted}", 60)


class Grant(Grants):
    """Authoritative for one principal on one securable."""

    fields: ClassVar[Fields] = {**SECURABLES, "principal": KEY, "privileges": PRIVILEGES}

    def create(self) -> None:
        super().create()
        self.id += f"/{self['principal']}"

    def read(self) -> Values:
        found = super().read()
        return found | dict(found["grants"][0])

    def declared(self) -> list[Values]:
        return [self.values]

    def securable(self) -> list[str]:
        return self.id_parts("type/name/principal", "/")[:2] if self.id else super().securable()

    def live(self) -> Privileges:
        principal = self.id_parts("type/name/principal", "/")[2] if self.id else self["principal"]
        return {who: privileges for who, privileges in super().live().items() if who == principal}


def _difference(live: Privileges, wanted: Privileges) -> list[Values]:
    difference = []
    for principal in sorted(live.keys() | wanted.keys()):
        has, should_have = live.get(principal, set()), wanted.get(principal, set())
        if has != should_have:
            change: Values = {"principal": principal, "add": sorted(should_have - has)}
            change["remove"] = sorted(has - should_have)
            difference.append({key: value for key, value in change.items() if value})
    return difference


class WorkspaceBinding(Resource):
    level = Level.WORKSPACE
    exactly_one_of = ("securable_name", "catalog_name")
    fields: ClassVar[Fields] = {
        "workspace_id": KEY,
        "securable_name": Field(computed=True),
        "catalog_name": Field(),
        "securable_type": Field(
            default="catalog", choices=("catalog", "credential", "external_location", "storage_credential")
        ),
        "binding_type": Field(
            default="BINDING_TYPE_READ_WRITE", choices=("BINDING_TYPE_READ_WRITE", "BINDING_TYPE_READ_ONLY")
        ),
    }

    def create(self) -> None:
        self.change("add")
        self.id = f"{self['workspace_id']}|{self['securable_type']}|{self.name}"

    def read(self) -> Values:
        workspace_id, securable_type, name = self.id_parts("workspace_id|securable_type|securable_name", "|")
        for binding in self.api.get(f"{UNITY_CATALOG}/bindings/{securable_type}/{name}").get("bindings", []):
            if str(binding["workspace_id"]) == workspace_id:
                return {**binding, "securable_type": securable_type, "securable_name": name}
        raise NotFound(f"{name} is not bound to workspace {workspace_id}")

    def delete(self) -> None:
        self.change("remove")

    @property
    def name(self) -> str:
        return str(self["securable_name"] or self["catalog_name"])

    def change(self, operation: str) -> None:
        binding = {"workspace_id": self.number("workspace_id"), "binding_type": self["binding_type"]}
        self.api.call("PATCH", f"{UNITY_CATALOG}/bindings/{self['securable_type']}/{self.name}", {operation: [binding]})
