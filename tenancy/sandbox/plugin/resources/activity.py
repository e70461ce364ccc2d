"""System schemas and budget policies."""

from typing import ClassVar

from tenancy.sandbox.plugin.errors import NotFound
from tenancy.sandbox.plugin.fields import COMPUTED, KEY, OUTPUT, TEXT, Field, Fields, Values
from tenancy.sandbox.plugin.resource import Level, Resource
from tenancy.sandbox.plugin.rest import UNITY_CATALOG


class SystemSchema(Resource):
    level = Level.WORKSPACE
    fields: ClassVar[Fields] = {"schema": KEY, "state": OUTPUT}

    def create(self) -> None:
        metastore_id = self.current_assignment()["metastore_id"]
        self.api.call("PUT", f"{self.collection(metastore_id)}/{self['schema']}", {})
        self.id = f"{metastore_id}|{self['schema']}"

    def read(self) -> Values:
        metastore_id, name = self.id_parts("metastore_id|schema", "|")
        for schema in self.api.get(self.collection(metastore_id))["schemas"]:
            if schema["schema"] == name and schema["state"] != "AVAILABLE":
                return dict(schema)
        raise NotFound(f"the system schema {name} is not enabled")

    def delete(self) -> None:
        metastore_id, name = self.id_parts("metastore_id|schema", "|")
        self.api.call("DELETE", f"{self.collection(metastore_id)}/{name}")

    def collection(self, metastore_id: str) -> str:
        return f"{UNITY_CATALOG}/metastores/{metastore_id}/systemschemas"


class BudgetPolicy(Resource):
    level = Level.ACCOUNT
    fields: ClassVar[Fields] = {
        "policy_name": TEXT,
        "custom_tags": Field(list, block={"key": Field(required=True), "value": TEXT}),
        "policy_id": COMPUTED,
    }

    def create(self) -> None:
        self.id = self.api.call("POST", self.collection, {"policy": self.body})["policy_id"]

    def read(self) -> Values:
        return dict(self.api.get(f"{self.collection}/{self.id}"))

    def update(self) -> None:
        self.api.call("PATCH", f"{self.collection}/{self.id}", self.body)

    def delete(self) -> None:
        self.api.call("DELETE", f"{self.collection}/{self.id}")

    @property
    def body(self) -> Values:
        return self.pick("policy_name", "custom_tags")

    @property
    def collection(self) -> str:
        return f"/api/2.1/accounts/{self.api.account_id}/budget-policies"
