"""Unity Catalog's securables: catalogs, schemas, volumes, storage credentials and external locations."""

from typing import Any, ClassVar

from tenancy.sandbox.plugin.errors import ProviderError
from tenancy.sandbox.plugin.fields import (
    COMPUTED,
    FLAG,
    MAP,
    OUTPUT,
    TEXT,
    Field,
    Fields,
    Values,
    ignoring_case,
    ignoring_trailing_slash,
)
from tenancy.sandbox.plugin.resource import Level
from tenancy.sandbox.plugin.resources.owned import Owned
from tenancy.sandbox.plugin.rest import UNITY_CATALOG

NAME = Field(required=True, same=ignoring_case)
FIXED_NAME = Field(required=True, replaces=True, same=ignoring_case)
STORAGE_ROOT = Field(replaces=True, same=ignoring_trailing_slash)
OPTIMIZATION = Field(computed=True, choices=("DISABLE", "ENABLE", "INHERIT"))
AUDIT_TRAIL: Fields = {
    "created_at": Field(int, output=True),
    "created_by": OUTPUT,
    "updated_at": Field(int, output=True),
    "updated_by": OUTPUT,
}


class Securable(Owned):
    """Created by a POST, then given its owner and isolation mode by a PATCH, then bound to the calling workspace."""

    level = Level.WORKSPACE
    auto_named = "name"
    securable_type: ClassVar[str]
    posted: ClassVar[tuple[str, ...]]
    patched: ClassVar[tuple[str, ...]]
    cleared_by_patch: ClassVar[tuple[str, ...]] = ("comment",)
    """Any other value stays on the server when the program drops it."""

    def create(self) -> None:
        self.require_metastore(self["metastore_id"])
        created = self.post()
        self.id = created.get("full_name") or created["name"]
        if self.pick("owner", "isolation_mode", "enable_predictive_optimization"):
            self.write(self.body("owner", *self.patched))
            self.bind_calling_workspace()

    def read(self) -> Values:
        return self.send("GET", self.id)

    def update(self) -> None:
        self.require_metastore(self["metastore_id"])
        if self.securable_type in ("catalog", "schema") and self.changed <= {"force_destroy"}:
            return
        if self.write_owner_first(self.update_body()):
            self.bind_calling_workspace()

    def delete(self) -> None:
        self.require_metastore(self["metastore_id"])
        self.rebind_before_delete()
        self.send("DELETE", self.id, force=self["force_destroy"])

    def post(self) -> Values:
        return self.send("POST", body=self.body(*self.posted))

    def write(self, body: Values) -> None:
        self.send("PATCH", self.id, body)

    def body(self, *names: str) -> Values:
        return self.pick(*names)

    def update_body(self) -> Values:
        cleared = {name: self.fields[name].kind() for name in self.changed.intersection(self.cleared_by_patch)}
        return cleared | self.body(*self.patched) | ({"force": True} if self["force_update"] else {})

    def send(self, method: str, name: str = "", body: Values | None = None, **query: Any) -> Values:
        path = f"{UNITY_CATALOG}/{self.securable_type.replace('_', '-')}s/{name}"
        return dict(self.api.call(method, path.rstrip("/"), body, **query))

    @property
    def is_isolated(self) -> bool:
        return self["isolation_mode"] in ("ISOLATED", "ISOLATION_MODE_ISOLATED") and not self.at_account_level

    def bind_calling_workspace(self) -> None:
        if self.is_isolated:
            workspace_id = self.current_assignment()["workspace_id"]
            binding = {"workspace_id": workspace_id, "binding_type": "BINDING_TYPE_READ_WRITE"}
            self.api.call("PATCH", f"{UNITY_CATALOG}/bindings/{self.securable_type}/{self.id}", {"add": [binding]})

    def rebind_before_delete(self) -> None:
        self.bind_calling_workspace()


class Catalog(Securable):
    securable_type = "catalog"
    fields: ClassVar[Fields] = {
        "name": NAME,  # A new name neither replaces the catalog nor renames it.
        "storage_root": STORAGE_ROOT,
        "comment": TEXT,
        "properties": MAP,
        "owner": COMPUTED,
        "isolation_mode": COMPUTED,
        "enable_predictive_optimization": OPTIMIZATION,
        "metastore_id": COMPUTED,
        "force_destroy": Field(bool, default=False),
        "catalog_type": OUTPUT,
        "full_name": OUTPUT,
        "securable_type": OUTPUT,
        "storage_location": OUTPUT,
        **AUDIT_TRAIL,
    }
    posted = ("name", "storage_root", "comment", "properties")
    patched = ("comment", "properties", "isolation_mode", "enable_predictive_optimization")

    def post(self) -> Values:
        catalog = super().post()
        try:
            self.api.call("DELETE", f"{UNITY_CATALOG}/schemas/{catalog['name']}.default")
        except ProviderError as error:
            raise ProviderError(f"cannot remove the new catalog's default schema: {error}") from None
        return catalog

    def rebind_before_delete(self) -> None:
        if self.is_isolated:
            assignment = {"assign_workspaces": [self.current_assignment()["workspace_id"]]}
            self.api.call("PATCH", f"{UNITY_CATALOG}/workspace-bindings/catalogs/{self.id}", assignment)


class Schema(Securable):
    securable_type = "schema"
    fields: ClassVar[Fields] = {
        "name": FIXED_NAME,
        "catalog_name": FIXED_NAME,
        "storage_root": STORAGE_ROOT,
        "comment": TEXT,
        "properties": MAP,
        "owner": COMPUTED,
        "enable_predictive_optimization": OPTIMIZATION,
        "metastore_id": COMPUTED,
        "force_destroy": Field(bool, default=False),
        "schema_id": OUTPUT,
    }
    posted = ("name", "catalog_name", "storage_root", "comment", "properties")
    patched = ("comment", "properties", "enable_predictive_optimization")


class Volume(Securable):
    securable_type = "volume"
    fields: ClassVar[Fields] = {
        "name": NAME,
        "catalog_name": FIXED_NAME,
        "schema_name": FIXED_NAME,
        "volume_type": Field(required=True, replaces=True, choices=("MANAGED", "EXTERNAL")),
        "storage_location": Field(replaces=True, sticky=True, same=ignoring_trailing_slash),
        "comment": TEXT,
        "owner": COMPUTED,
        "volume_path": OUTPUT,
    }
    posted = ("name", "catalog_name", "schema_name", "volume_type", "storage_location", "comment")
    patched = ("comment",)

    @property
    def full_name(self) -> str:
        """Pulumi keeps a resource's ID through an update, so after a rename only the state has the name."""
        catalog, schema, name = self.id_parts("catalog.schema.volume", ".")
        return f"{catalog}.{schema}.{self.old.get('name') or self['name'] or name}"

    def send(self, method: str, name: str = "", body: Values | None = None, **query: Any) -> Values:
        volume = super().send(method, name and self.full_name, body, **query)
        if body and "new_name" in body:
            self.old["name"] = volume["name"]
        return volume

    def read(self) -> Values:
        volume = super().read()
        return volume | {"volume_path": "/Volumes/" + volume["full_name"].replace(".", "/")}

    def update_body(self) -> Values:
        return super().update_body() | ({"new_name": self["name"]} if "name" in self.changed else {})


class StorageCredential(Securable):
    level = Level.DUAL
    securable_type = "storage_credential"
    fields: ClassVar[Fields] = {
        "name": Field(required=True, replaces=True),
        "aws_iam_role": Field(
            dict,
            required=True,
            block={"role_arn": Field(required=True), "external_id": COMPUTED, "unity_catalog_iam_arn": COMPUTED},
        ),
        "comment": TEXT,
        "read_only": FLAG,
        "skip_validation": FLAG,
        "owner": COMPUTED,
        "isolation_mode": COMPUTED,
        "metastore_id": COMPUTED,
        "force_destroy": FLAG,
        "force_update": FLAG,
        "storage_credential_id": OUTPUT,
    }
    posted = ("name", "comment", "read_only", "skip_validation")
    patched = ("comment", "read_only", "skip_validation", "isolation_mode")
    cleared_by_patch = ("read_only",)

    def body(self, *names: str) -> Values:
        return self.pick(*names) | {"aws_iam_role": {"role_arn": self["aws_iam_role"]["role_arn"]}}

    def read(self) -> Values:
        credential = super().read()
        return credential | {"storage_credential_id": credential.get("id")}

    def send(self, method: str, name: str = "", body: Values | None = None, **query: Any) -> Values:
        if not self.at_account_level:
            return super().send(method, name, body, **query)
        if not self["metastore_id"]:
            raise ProviderError('on the account host it needs a metastore_id, or api="workspace"')
        path = f"{self.api.account}/metastores/{self['metastore_id']}/storage-credentials/{name}".rstrip("/")
        if body:
            body = {"credential_info": {key: body[key] for key in body.keys() - {"skip_validation", "force"}}}
        answer = self.api.call("PUT" if method == "PATCH" else method, path, body, **query)
        return dict(answer.get("credential_info", {}))


class ExternalLocation(Securable):
    securable_type = "external_location"
    fields: ClassVar[Fields] = {
        "name": FIXED_NAME,
        "url": Field(required=True, same=ignoring_trailing_slash),
        "credential_name": Field(required=True),
        "comment": TEXT,
        "read_only": FLAG,
        "fallback": FLAG,
        "enable_file_events": FLAG,
        "encryption_details": Field(
            dict, block={"sse_encryption_details": Field(dict, block={"algorithm": TEXT, "aws_kms_key_arn": TEXT})}
        ),
        "skip_validation": FLAG,
        "owner": COMPUTED,
        "isolation_mode": COMPUTED,
        "metastore_id": COMPUTED,
        "force_destroy": FLAG,
        "force_update": FLAG,
        "credential_id": OUTPUT,
        "effective_enable_file_events": Field(bool, output=True),
        **AUDIT_TRAIL,
    }
    cleared_by_patch = ("read_only", "fallback", "enable_file_events")
    posted = ("url", "credential_name", "comment", "encryption_details", "skip_validation", *cleared_by_patch)
    patched = (*posted, "isolation_mode")

    def post(self) -> Values:
        return self.send("POST", body=self.pick("name", *self.posted, even_if_empty=self.cleared_by_patch))
