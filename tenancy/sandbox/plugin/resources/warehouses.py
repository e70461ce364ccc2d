"""SQL warehouses."""

from typing import ClassVar

from tenancy.sandbox.plugin.errors import ApiError, ProviderError
from tenancy.sandbox.plugin.fields import COMPUTED, OUTPUT, TEXT, Field, Fields, Values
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
