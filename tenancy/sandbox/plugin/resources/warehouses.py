"""SQL warehouses, and who may use them."""

from collections.abc import Iterator
from typing import ClassVar

from tenancy.sandbox.plugin.errors import ApiError, NotFound, ProviderError
from tenancy.sandbox.plugin.fields import COMPUTED, OUTPUT, TEXT, Field, Fields, Values, as_set
from tenancy.sandbox.plugin.resource import Level, Resource
from tenancy.sandbox.plugin.rest import wait_until

WAREHOUSES = "/api/2.0/sql/warehouses"
SIZES = ("2X-Small", "X-Small", "Small", "Medium", "Large", "X-Large", "2X-Large", "3X-Large", "4X-Large", "5X-Large")
TAG: Fields = {"key": Field(required=True), "value": Field(required=True)}


class SqlEndpoint(Resource):
    level = Level.WORKSPACE
    auto_named = "name"
    sent: ClassVar[Fields] = {
        "name": Field(required=True),
        "cluster_size": Field(required=True, choices=SIZES),
        "auto_stop_mins": Field(int, default=120),
        "min_num_clusters": Field(int, sticky=True),
        "max_num_clusters": Field(int, default=1),
        "enable_photon": Field(bool, default=True),
        "enable_serverless_compute": Field(bool, computed=True),
        "warehouse_type": Field(sticky=True, choices=("PRO", "CLASSIC")),
        "spot_instance_policy": Field(default="COST_OPTIMIZED"),
        "instance_profile_arn": TEXT,
        "channel": Field(
            dict, sticky=True, block={"name": Field(default="CHANNEL_NAME_CURRENT"), "dbsql_version": TEXT}
        ),
        "tags": Field(dict, sticky=True, block={"custom_tags": Field(list, block=TAG)}),
    }
    fields: ClassVar[Fields] = {
        **sent,
        "no_wait": Field(bool, default=False),
        "data_source_id": COMPUTED,
        "sql_endpoint_id": COMPUTED,
        "creator_name": OUTPUT,
        "jdbc_url": OUTPUT,
        "state": OUTPUT,
        "num_clusters": Field(int, output=True),
        "num_active_sessions": Field(int, output=True),
        "odbc_params": Field(
            dict, output=True, block={"hostname": TEXT, "path": TEXT, "port": Field(int), "protocol": TEXT}
        ),
    }

    def create(self) -> None:
        self.id = self.api.call("POST", WAREHOUSES, self.body())["id"]
        if not self["no_wait"]:
            try:
                wait_until(self.is_running, "the warehouse to start", 30 * 60)
            except ProviderError:
                self.delete()
                self.id = ""
                raise

    def read(self) -> Values:
        warehouse = self.api.get(f"{WAREHOUSES}/{self.id}")
        try:
            sources = self.api.get("/api/2.0/preview/sql/data_sources")
        except ApiError:  # The real provider does without, too.
            sources = []
        source_id = next((source["id"] for source in sources if source["warehouse_id"] == self.id), "")
        return {**warehouse, "sql_endpoint_id": self.id, "data_source_id": source_id}

    def update(self) -> None:
        self.api.call("POST", f"{WAREHOUSES}/{self.id}/edit", self.body())

    def delete(self) -> None:
        self.api.call("DELETE", f"{WAREHOUSES}/{self.id}")

    def body(self) -> Values:
        return self.pick(*self.sent, even_if_empty=("enable_serverless_compute", "enable_photon", "auto_stop_mins"))

    def is_running(self) -> bool:
        state = self.api.get(f"{WAREHOUSES}/{self.id}")["state"]
        if state in ("STOPPED", "DELETED"):
            raise ProviderError(f"the warehouse did not start: it is {state}")
        return bool(state == "RUNNING")


def _login(entry: Values) -> str:
    return str(entry.get("user_name") or entry.get("service_principal_name") or "").lower()


def _entry(login: str, level: str) -> Values:
    return {"user_name" if "@" in login else "service_principal_name": login, "permission_level": level}


class Permissions(Resource):
    """Authoritative for a warehouse's access control list, except that admins and the caller stay in control."""

    level = Level.WORKSPACE
    entry: ClassVar[Fields] = {
        "group_name": TEXT,
        "user_name": TEXT,
        "service_principal_name": TEXT,
        "permission_level": Field(
            required=True, choices=("CAN_MANAGE", "CAN_MONITOR", "CAN_USE", "CAN_VIEW", "IS_OWNER")
        ),
    }
    fields: ClassVar[Fields] = {
        "sql_endpoint_id": Field(required=True, replaces=True),
        "access_controls": Field(
            list,
            required=True,
            block=entry,
            same=as_set(lambda entry: (entry.get("group_name") or "", _login(entry), entry["permission_level"])),
        ),
        "object_type": COMPUTED,
    }

    def create(self) -> None:
        self.update()
        self.id = f"/sql/warehouses/{self.warehouse_id}"

    def read(self) -> Values:
        caller = self.caller().lower()
        hidden = None if caller in map(_login, self["access_controls"] or []) else caller
        entries = [entry for entry in self.live() if entry.get("group_name") != "admins" and _login(entry) != hidden]
        if not entries:
            raise NotFound("the warehouse has no permissions")
        return {"sql_endpoint_id": self.warehouse_id, "access_controls": entries, "object_type": "warehouses"}

    def update(self) -> None:
        caller = self.caller()
        for entry in self["access_controls"]:
            if entry.get("group_name") == "admins":
                raise ProviderError("the permissions of the admins group cannot be changed: leave it out")
            if _login(entry) == caller.lower() and entry["permission_level"] not in ("CAN_MANAGE", "IS_OWNER"):
                raise ProviderError(f"the caller, {caller}, must keep CAN_MANAGE or IS_OWNER")
        self.replace(self["access_controls"], caller, owner=caller)

    def delete(self) -> None:
        admins = [entry for entry in self.live() if entry.get("group_name") == "admins"]
        caller = self.caller()
        if creator := self.api.get(f"{WAREHOUSES}/{self.warehouse_id}").get("creator_name"):
            self.replace(admins, caller, owner=creator)

    @property
    def warehouse_id(self) -> str:
        return self.id.rpartition("/")[2] or str(self["sql_endpoint_id"])

    @property
    def path(self) -> str:
        return f"/api/2.0/permissions/sql/warehouses/{self.warehouse_id}"

    def caller(self) -> str:
        return str(self.api.get(f"{self.api.scim}/Me", excludedAttributes="entitlements")["userName"])

    def live(self) -> Iterator[Values]:
        """The direct permissions, one entry each."""
        for holder in self.api.get(self.path).get("access_control_list", []):
            for permission in holder.get("all_permissions", []):
                if not permission.get("inherited"):
                    yield {name: value for name, value in (holder | permission).items() if name in self.entry}

    def replace(self, entries: list[Values], caller: str, owner: str) -> None:
        if caller.lower() not in map(_login, entries):
            entries = [*entries, _entry(caller, "CAN_MANAGE")]
        if all(entry["permission_level"] != "IS_OWNER" for entry in entries):
            entries = [*entries, _entry(owner, "IS_OWNER")]
        self.api.call("PUT", self.path, {"access_control_list": entries})
