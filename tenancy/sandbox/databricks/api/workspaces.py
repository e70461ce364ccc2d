"""Workspaces, and the assignment of principals to them."""

from typing import Literal

from pydantic import Field

from .. import directory
from ..errors import BadRequest, InvalidParameterValue, NotFound
from ..provisioning import add_workspace, get_workspace, remove_workspace
from ..routing import Body, Call, Json, account_api
from ..state import Principal, Workspace, now_ms
from .permissions import NAME_FIELDS

_ASSIGNMENTS = "/workspaces/{workspace_id}/permissionassignments"


class WorkspaceChange(Body):
    credentials_id: str | None = None
    storage_configuration_id: str | None = None
    network_id: str | None = None
    network_connectivity_config_id: str | None = None
    private_access_settings_id: str | None = None
    managed_services_customer_managed_key_id: str | None = None
    storage_customer_managed_key_id: str | None = None
    custom_tags: dict[str, str] | None = None
    expected_workspace_status: Literal["RUNNING"] | None = None


class NewWorkspace(WorkspaceChange):
    workspace_name: str = Field(min_length=1, max_length=100)
    aws_region: str
    compute_mode: Literal["SERVERLESS", "HYBRID"] = "HYBRID"
    pricing_tier: str = "ENTERPRISE"
    deployment_name: str | None = None  # replaced by the port


class Assignment(Body):
    permissions: list[Literal["USER", "ADMIN"]] = Field(default_factory=list)


@account_api("POST", "/workspaces")
def create_workspace(call: Call, body: NewWorkspace) -> Json:
    serverless = body.compute_mode == "SERVERLESS"
    configurations = (body.credentials_id, body.storage_configuration_id)
    if any(configurations) if serverless else not all(configurations):
        raise InvalidParameterValue(
            "A classic workspace needs credentials_id and storage_configuration_id, and a serverless one takes neither."
        )
    details = body.given(without=("workspace_name", "aws_region", "compute_mode", "deployment_name"))
    workspace = Workspace(name=body.workspace_name, region=body.aws_region, serverless=serverless, details=details)
    workspace.details["creation_time"] = now_ms()
    add_workspace(call.backend, workspace, call.principal)
    return _describe(call, workspace)


@account_api("GET", "/workspaces")
def list_workspaces(call: Call) -> list[Json]:
    return [_describe(call, workspace) for workspace in call.account.workspaces.values()]


@account_api("GET", "/workspaces/{workspace_id}")
def read_workspace(call: Call, workspace_id: str) -> Json:
    return _describe(call, get_workspace(call.account, workspace_id))


@account_api("PATCH", "/workspaces/{workspace_id}")
def update_workspace(call: Call, workspace_id: str, body: WorkspaceChange) -> Json:
    workspace = get_workspace(call.account, workspace_id)
    given, mask = body.given(), call.query("update_mask")
    fields = mask.split(",") if mask else list(given)
    if fixed := set(fields) - WorkspaceChange.model_fields.keys():
        raise InvalidParameterValue(f"These fields of a workspace cannot be updated: {', '.join(sorted(fixed))}.")
    workspace.details |= {field: given.get(field) for field in fields}
    return _describe(call, workspace)


@account_api("DELETE", "/workspaces/{workspace_id}")
def delete_workspace(call: Call, workspace_id: str) -> Json:
    workspace = get_workspace(call.account, workspace_id)
    remove_workspace(call.account, workspace)
    return _describe(call, workspace) | {"workspace_status": "CANCELLING"}


@account_api("GET", _ASSIGNMENTS)
def list_assignments(call: Call, workspace_id: str) -> Json:
    assignments = _federated(call, workspace_id).assignments
    return {"permission_assignments": [_describe_assignment(*entry) for entry in assignments.items()]}


@account_api("PUT", _ASSIGNMENTS + "/principals/{principal_id}")
def assign(call: Call, workspace_id: str, principal_id: str, body: Assignment) -> Json:
    workspace, principal = _federated(call, workspace_id), directory.get(call.account, principal_id)
    if call.backend.faults.take("rejected_assignments"):
        raise _not_federated()
    permissions: set[str] = set(body.permissions)
    if permissions:
        workspace.assignments[principal] = permissions
    else:
        workspace.unassign(principal)
    return _describe_assignment(principal, permissions)


@account_api("DELETE", _ASSIGNMENTS + "/principals/{principal_id}")
def unassign(call: Call, workspace_id: str, principal_id: str) -> None:
    workspace, principal = _federated(call, workspace_id), directory.get(call.account, principal_id)
    if principal not in workspace.assignments:
        raise NotFound(f"Principal {principal_id} is not assigned to workspace {workspace_id}.")
    workspace.unassign(principal)


def _federated(call: Call, workspace_id: str) -> Workspace:
    """A workspace takes account identities only once it has a metastore."""
    workspace = get_workspace(call.account, workspace_id)
    if workspace.metastore is None:
        raise _not_federated()
    return workspace


def _not_federated() -> BadRequest:
    return BadRequest("Permission assignment APIs are not available for this workspace.")


def _describe(call: Call, workspace: Workspace) -> Json:
    return {
        "account_id": call.account.id,
        "workspace_id": workspace.id,
        "workspace_name": workspace.name,
        "deployment_name": workspace.deployment_name,
        "cloud": "aws",
        "aws_region": workspace.region,
        "compute_mode": "SERVERLESS" if workspace.serverless else "HYBRID",
        "workspace_status": "RUNNING",
        "workspace_status_message": "Workspace is running.",
        **workspace.details,
    }


def _describe_assignment(principal: Principal, permissions: set[str]) -> Json:
    return {
        "principal": {
            "principal_id": int(principal.id),
            "display_name": principal.display_name,
            NAME_FIELDS[type(principal)]: principal.name,
        },
        "permissions": sorted(permissions),
    }
