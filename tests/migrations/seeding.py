"""A stack's catalogs and schemas, put straight into a sandbox with no engine, and files to migrate them with."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

from tenancy.clients import databricks
from tenancy.clients.warehouse import Warehouse
from tenancy.model.outputs import stack_outputs
from tenancy.operations.migrations.files import read_migrations
from tenancy.operations.migrations.rollout import Rollout
from tenancy.operations.migrations.targets import series_of
from tenancy.sandbox.control import Control
from tenancy.sandbox.launcher.environment import without_credentials
from tests.lab import forget_clients
from tests.model.declaring import SETTINGS, project_plan

ACCOUNT_ID, METASTORE_ID = SETTINGS["databricksAccountId"], SETTINGS["metastoreId"]


def stack_of(*lines, stack="prod"):
    plan = project_plan(*lines, stack=stack)
    assert plan.problems == ()
    return plan.stacks[stack]


def write(project, files):
    """`files` has each one's text or bytes, by its path under `migrations/`."""
    for path, content in files.items():
        file = project / "migrations" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())


def rollout_of(project, stack, outputs, **options):
    return Rollout(stack, outputs, read_migrations(project, series_of([stack])), **options)


class Seeded:
    """One workspace, in which the deployer is in the admin group of `prod`."""

    admin_group = "environment_prod_admins"

    def __init__(self, credentials):
        self.control, self.deployer = Control(credentials["host"]), credentials["client_id"]
        self.control.seed_metastore(METASTORE_ID, "us-east-1")
        self.control.set_quotas(catalogs=10_000)
        self.url = self.control.seed_workspace(1001, "us-east-1", METASTORE_ID)
        account, workspace = databricks.account(ACCOUNT_ID), databricks.workspace(ACCOUNT_ID, self.url)
        members = [{"value": workspace.get("/api/2.0/preview/scim/v2/Me")["id"]}]
        account.request("POST", "/scim/v2/Groups", {"displayName": self.admin_group, "members": members})
        settings = {"name": "main", "cluster_size": "2X-Small", "max_num_clusters": 1}
        self.warehouse = Warehouse(workspace, workspace.request("POST", "/api/2.0/sql/warehouses", settings)["id"])
        self.unity_catalog = workspace.under(databricks.UNITY_CATALOG)

    @classmethod
    @contextmanager
    def start(cls):
        """The server has a process of its own, so that it does not share the interpreter's lock with its clients."""
        environment = without_credentials(os.environ) | {"AWS_EC2_METADATA_DISABLED": "true"}
        with mock.patch.dict(os.environ, environment | {"DATABRICKS_CONFIG_FILE": os.devnull}, clear=True):
            command = [sys.executable, "-m", "tenancy.sandbox.databricks", "--account-id", ACCOUNT_ID]
            # Nothing here has storage, so AWS is never called.
            command += ["--aws-endpoint", "http://127.0.0.1:0"]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
                try:
                    credentials = json.loads(server.stdout.readline())
                    os.environ |= {f"DATABRICKS_{key.upper()}": value for key, value in credentials.items()}
                    forget_clients()
                    yield cls(credentials)
                finally:
                    server.kill()
                    forget_clients()

    def deploy(self, stack):
        """Returns the stack's outputs."""
        for component in stack.components:
            if component.catalog:
                self.create("catalogs", component.catalog.name)
            for schema in component.schemas:
                self.create("schemas", schema.full_name)
        return self.outputs(stack)

    def outputs(self, stack):
        workspace = {"workspace_url": self.url, "warehouse_id": self.warehouse.id}
        principals = {each.service_principal.name: "" for each in stack.components if each.service_principal}
        return stack_outputs(stack, {each.home: workspace for each in stack.components}, principals)

    def create(self, collection, full_name):
        catalog, _, name = full_name.rpartition(".")
        body = {"name": name} | ({"catalog_name": catalog} if catalog else {})
        self.unity_catalog.request("POST", f"/{collection}", body)
        self.unity_catalog.request("PATCH", f"/{collection}/{full_name}", {"owner": self.admin_group})
        if not catalog:
            grant = {"principal": self.admin_group, "add": ["ALL_PRIVILEGES", "MANAGE"]}
            self.unity_catalog.request("PATCH", f"/permissions/catalog/{name}", {"changes": [grant]})

    def sql(self, statement):
        return self.warehouse.execute(statement)
