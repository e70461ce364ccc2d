"""Adding metastores and workspaces to the account, and what joining the two brings with it."""

import re

from . import securables
from .backend import Backend
from .errors import Conflict, InvalidParameterValue, NotFound, QuotaExceeded
from .state import Account, Binding, Catalog, Metastore, Principal, Schema, Workspace

_WORKSPACE_ADMIN_PRIVILEGES = {
    "CREATE_CATALOG",
    "CREATE_CLEAN_ROOM",
    "CREATE_CONNECTION",
    "CREATE_EXTERNAL_LOCATION",
    "CREATE_PROVIDER",
    "CREATE_RECIPIENT",
    "CREATE_SERVICE_CREDENTIAL",
    "CREATE_SHARE",
    "CREATE_STORAGE_CREDENTIAL",
}
_DEFAULT_SCHEMA_PRIVILEGES = {
    "USE_SCHEMA",
    "CREATE_FUNCTION",
    "CREATE_MATERIALIZED_VIEW",
    "CREATE_MODEL",
    "CREATE_TABLE",
    "CREATE_VOLUME",
}


def get_metastore(account: Account, metastore_id: str) -> Metastore:
    if metastore_id not in account.metastores:
        raise NotFound(f"Metastore '{metastore_id}' does not exist.", error_code="METASTORE_DOES_NOT_EXIST")
    return account.metastores[metastore_id]


def get_workspace(account: Account, workspace_id: int | str) -> Workspace:
    workspace = account.workspaces.get(int(workspace_id)) if str(workspace_id).isdecimal() else None
    if workspace is None:
        raise NotFound(f"Workspace {workspace_id} does not exist.")
    return workspace


def add_metastore(account: Account, metastore: Metastore) -> None:
    others = account.metastores.values()
    limit = account.quotas.metastores_per_region
    if sum(other.region == metastore.region for other in others) >= limit:
        raise QuotaExceeded(f"This account has reached the limit of {limit} metastore(s) in region {metastore.region}.")
    if any(other.id == metastore.id or other.name == metastore.name for other in others):
        raise Conflict(f"Metastore '{metastore.name}' already exists.", error_code="METASTORE_ALREADY_EXISTS")
    metastore.grants[account.account_users] = {"USE_MARKETPLACE_ASSETS"}
    account.metastores[metastore.id] = metastore


def add_workspace(backend: Backend, workspace: Workspace, creator: Principal) -> None:
    account = backend.account
    if any(other.id == workspace.id or other.name == workspace.name for other in account.workspaces.values()):
        raise Conflict(f"Workspace '{workspace.name}' already exists.", error_code="RESOURCE_ALREADY_EXISTS")
    if len(account.workspaces) >= account.quotas.workspaces:
        raise QuotaExceeded(f"This account has reached the limit of {account.quotas.workspaces} workspaces.")
    workspace.deployment_name = str(backend.open_port(workspace))
    workspace.assignments[creator] = {"ADMIN"}
    account.workspaces[workspace.id] = workspace


def remove_workspace(account: Account, workspace: Workspace) -> None:
    """Its workspace catalog stays in the metastore, for the metastore admin to remove."""
    del account.workspaces[workspace.id]
    for group in (workspace.admins, workspace.users):
        group.deleted = True
        account.principals_by_name.pop(group.name.lower(), None)
    if workspace.metastore:
        for siblings in workspace.metastore.children.values():
            for securable in siblings.values():
                securable.bindings.pop(workspace.id, None)


def assign_metastore(account: Account, workspace: Workspace, metastore: Metastore) -> None:
    if workspace.region != metastore.region:
        raise InvalidParameterValue(
            f"Workspace {workspace.id} is in {workspace.region}, and metastore {metastore.id} in {metastore.region}."
        )
    workspace.metastore = metastore
    is_first_time = workspace.admins.name.lower() not in account.principals_by_name
    if is_first_time:
        _enable_defaults(account, workspace, metastore)


def _enable_defaults(account: Account, workspace: Workspace, metastore: Metastore) -> None:
    """What a workspace gets when Databricks enables it for Unity Catalog automatically."""
    name = re.sub(r"\W", "_", workspace.name.lower())
    if name in metastore.named(Catalog):
        name += f"_{workspace.id}"
    workspace.admins.name = f"_workspace_admins_databricks_{account.id}_workspace_{workspace.id}"
    workspace.users.name = f"_workspace_users_{name}_{workspace.id}"
    for group in (workspace.admins, workspace.users):
        account.principals_by_name[group.name.lower()] = group  # they can hold grants, but SCIM does not list them

    metastore.grants[workspace.admins] = set(_WORKSPACE_ADMIN_PRIVILEGES)
    catalog = securables.attach(Catalog(name=name, parent=metastore, owner=workspace.admins, isolated=True))
    catalog.bindings[workspace.id] = Binding.READ_WRITE
    catalog.grants[workspace.users] = {"USE_CATALOG"}
    catalog.named(Schema)["default"].grants[workspace.users] = set(_DEFAULT_SCHEMA_PRIVILEGES)
    workspace.default_catalog = name
