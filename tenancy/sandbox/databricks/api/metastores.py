"""Metastores and their assignment to workspaces."""

from .. import securables
from ..errors import InvalidState, NotFound
from ..provisioning import add_metastore, assign_metastore, get_metastore, get_workspace
from ..routing import Body, Call, Json, account_api, unity_catalog
from ..state import Metastore, Workspace, descendants
from ..storage import normalise_url

_DEFAULT_SETTINGS = {"delta_sharing_scope": "INTERNAL", "external_access_enabled": False}


class NewMetastore(Body):
    name: str
    region: str
    storage_root: str | None = None
    external_access_enabled: bool | None = None


class MetastoreChange(Body):
    owner: str | None = None
    external_access_enabled: bool | None = None
    delta_sharing_scope: str | None = None
    delta_sharing_organization_name: str | None = None
    delta_sharing_recipient_token_lifetime_in_seconds: int | None = None
    privilege_model_version: str | None = None


class Assignment(Body):
    workspace_id: int | None = None
    metastore_id: str | None = None
    default_catalog_name: str | None = None


class CreateRequest(Body):
    metastore_info: NewMetastore


class UpdateRequest(Body):
    metastore_info: MetastoreChange


class AssignRequest(Body):
    metastore_assignment: Assignment | None = None


@account_api("POST", "/metastores")
def create_metastore(call: Call, body: CreateRequest) -> Json:
    new = body.metastore_info
    metastore = Metastore(
        name=new.name,
        region=new.region,
        storage_root=normalise_url(new.storage_root) if new.storage_root else None,
        settings=new.given(without=("name", "region", "storage_root")),
        owner=call.principal,
        created_by=call.principal.name,
    )
    add_metastore(call.account, metastore)
    return {"metastore_info": _describe(metastore)}


@account_api("GET", "/metastores")
def list_metastores(call: Call) -> Json:
    return {"metastores": [_describe(metastore) for metastore in call.account.metastores.values()]}


@account_api("GET", "/metastores/{metastore_id}")
def read_metastore(call: Call, metastore_id: str) -> Json:
    return {"metastore_info": _describe(get_metastore(call.account, metastore_id))}


@account_api("PUT", "/metastores/{metastore_id}")
def update_metastore(call: Call, metastore_id: str, body: UpdateRequest) -> Json:
    metastore, change = get_metastore(call.account, metastore_id), body.metastore_info
    if change.owner:
        metastore.owner = securables.find_principal(call.account, change.owner)
    metastore.settings |= change.given(without=("owner",))
    return {"metastore_info": _describe(metastore)}


@account_api("DELETE", "/metastores/{metastore_id}")
def delete_metastore(call: Call, metastore_id: str) -> None:
    metastore = get_metastore(call.account, metastore_id)
    workspaces = _workspaces_of(call, metastore)
    if not call.flag("force") and (workspaces or any(descendants(metastore))):
        raise InvalidState(f"{metastore} is not empty, or is assigned to a workspace.")
    for workspace in workspaces:
        workspace.metastore = None
    securables.detach(call.account, metastore)
    del call.account.metastores[metastore.id]


@account_api("GET", "/metastores/{metastore_id}/workspaces")
def list_assignments(call: Call, metastore_id: str) -> Json:
    return {"workspace_ids": [each.id for each in _workspaces_of(call, get_metastore(call.account, metastore_id))]}


@account_api("POST", "/workspaces/{workspace_id}/metastores/{metastore_id}")
@account_api("PUT", "/workspaces/{workspace_id}/metastores/{metastore_id}")
def assign(call: Call, workspace_id: str, metastore_id: str, body: AssignRequest) -> None:
    workspace = get_workspace(call.account, workspace_id)
    assign_metastore(call.account, workspace, get_metastore(call.account, metastore_id))
    if body.metastore_assignment and body.metastore_assignment.default_catalog_name:
        workspace.default_catalog = body.metastore_assignment.default_catalog_name


@account_api("GET", "/workspaces/{workspace_id}/metastore")
def get_assignment(call: Call, workspace_id: str) -> Json:
    return {"metastore_assignment": _describe_assignment(get_workspace(call.account, workspace_id))}


@account_api("DELETE", "/workspaces/{workspace_id}/metastores/{metastore_id}")
def unassign(call: Call, workspace_id: str, metastore_id: str) -> None:
    workspace = get_workspace(call.account, workspace_id)
    if workspace.metastore is not get_metastore(call.account, metastore_id):
        raise NotFound(f"Metastore '{metastore_id}' is not assigned to workspace {workspace_id}.")
    workspace.metastore = None


@unity_catalog("GET", "/current-metastore-assignment")
def get_current_assignment(call: Call) -> Json:
    return _describe_assignment(call.caller.workspace)


@unity_catalog("GET", "/metastore_summary")
def get_summary(call: Call) -> Json:
    return _describe(call.caller.metastore)


def _workspaces_of(call: Call, metastore: Metastore) -> list[Workspace]:
    return [workspace for workspace in call.account.workspaces.values() if workspace.metastore is metastore]


def _describe_assignment(workspace: Workspace) -> Json:
    if workspace.metastore is None:
        raise NotFound(f"No metastore assigned for workspace {workspace.id}.", error_code="METASTORE_DOES_NOT_EXIST")
    return {
        "workspace_id": workspace.id,
        "metastore_id": workspace.metastore.id,
        "default_catalog_name": workspace.default_catalog,
    }


def _describe(metastore: Metastore) -> Json:
    return {
        "metastore_id": metastore.id,
        "global_metastore_id": metastore.global_id,
        "name": metastore.name,
        "owner": metastore.owner.name,
        "cloud": "aws",
        "region": metastore.region,
        "storage_root": metastore.storage_root,
        "privilege_model_version": "1.0",
        "created_at": metastore.created_at,
        "created_by": metastore.created_by,
        **_DEFAULT_SETTINGS,
        **metastore.settings,
    }
