"""The account's workspaces: who is assigned to each, and the way into those that are audited."""

from dataclasses import dataclass

from tenancy.audit.principals import Principals, named_in
from tenancy.audit.reading import Reading
from tenancy.audit.workspace_contents import WorkspaceContents
from tenancy.clients import CloudError, databricks
from tenancy.clients.databricks import UNITY_CATALOG, Api, Json
from tenancy.clients.warehouse import Warehouse
from tenancy.isolation.estate import Estate, Securable, Workspace
from tenancy.isolation.reach import Reach


@dataclass(frozen=True)
class Entrance:
    """A workspace that the caller has entered."""

    workspace: Workspace
    api: Api
    is_admin: bool

    @property
    def unity_catalog(self) -> Api:
        return self.api.under(UNITY_CATALOG)

    def warehouse(self) -> Warehouse:
        """The one that answers soonest."""
        listed = list(self.api.items("/api/2.0/sql/warehouses", "warehouses"))
        if not listed:
            raise CloudError(f"workspace {self.workspace.name} has no SQL warehouse that the caller may use")
        best = max(listed, key=lambda each: (each["state"] == "RUNNING", each.get("enable_serverless_compute", False)))
        return Warehouse(self.api, best["id"])


class Workspaces:
    def __init__(self, reading: Reading, account: Api, account_id: str) -> None:
        self._reading, self._account, self._account_id = reading, account, account_id
        self._urls: dict[str, str] = {}
        self._entrances: dict[str, Entrance] = {}
        self.metastores: dict[str, Json] = {}
        """By ID, as the account describes them."""
        self.caller = ""

    def read_assignments(self) -> None:
        self._reading.start("the account's workspaces and metastores", self._list)

    def enter(self, metastores: set[str], principals: Principals) -> None:
        """Any workspace on a tenant's metastore can hold a view, a job or a secret that leads to its data."""
        # A copy, since reading a workspace can add principals.
        reach = Reach(Estate(principals=dict(self._reading.estate.principals)))
        for workspace in self._reading.estate.workspaces.values():
            if workspace.metastore in metastores:
                self._reading.start(f"workspace {workspace.name}", self._enter, workspace, reach, principals)

    def entrance_to(self, securable: Securable) -> Entrance | None:
        """An isolated securable shows nothing, even to a metastore admin, from where it is not bound."""
        usable = [
            entrance
            for workspace_id, entrance in sorted(self._entrances.items())
            if entrance.workspace.metastore == securable.ref.metastore
            if not securable.isolated or workspace_id in securable.bindings
        ]
        return max(
            usable,
            key=lambda each: (each.is_admin, securable.bindings.get(each.workspace.id) == "read_write"),
            default=None,
        )

    def _list(self) -> None:
        estate = self._reading.estate
        for listed in self._account.items("/workspaces", "items"):
            workspace_id = str(listed["workspace_id"])
            estate.workspaces[workspace_id] = Workspace(workspace_id, listed["workspace_name"], None)
            self._urls[workspace_id] = databricks.workspace_url(listed.get("deployment_name", ""))
        for metastore in self._account.items("/metastores", "metastores"):
            metastore_id = metastore["metastore_id"]
            self.metastores[metastore_id], estate.metastore_names[metastore_id] = metastore, metastore["name"]
            for assigned in self._account.items(f"/metastores/{metastore_id}/workspaces", "workspace_ids"):
                workspace = estate.workspaces[str(assigned)]
                workspace.metastore = metastore_id
                self._reading.start(f"who is assigned to workspace {workspace.name}", self._assignments, workspace)

    def _assignments(self, workspace: Workspace) -> None:
        path = f"/workspaces/{workspace.id}/permissionassignments"
        for assignment in self._account.items(path, "permission_assignments"):
            held = workspace.admins if "ADMIN" in assignment["permissions"] else workspace.users
            held.add(named_in(assignment["principal"]))

    def _enter(self, workspace: Workspace, reach: Reach, principals: Principals) -> None:
        api = databricks.workspace(self._account_id, self._urls[workspace.id])
        self.caller = api.get("/api/2.0/preview/scim/v2/Me")["userName"].lower()
        is_admin = not workspace.admins.isdisjoint(reach.identities(self.caller))
        self._entrances[workspace.id] = Entrance(workspace, api, is_admin)
        if not is_admin:
            raise CloudError(f"{self.caller} is not an admin of it, so its lists leave out what others own")
        WorkspaceContents(self._reading, workspace, api, principals).read()
