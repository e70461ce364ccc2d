"""Instance profiles. Whoever has one among its workspace SCIM `roles` may put it on a cluster."""

from collections import defaultdict
from dataclasses import dataclass, field

from pydantic import Field

from ..errors import AlreadyExists, NotFound, PermissionDenied, Unsupported
from ..routing import Body, Call, Json, workspace_api
from ..state import Principal, Workspace


@dataclass
class InstanceProfile:
    description: Json
    users: set[Principal] = field(default_factory=set)


class InstanceProfiles(defaultdict[Workspace, dict[str, InstanceProfile]]):
    def __init__(self) -> None:
        super().__init__(dict)


class ProfileArn(Body):
    instance_profile_arn: str = Field(pattern=r"^arn:aws:iam::[0-9]{12}:instance-profile/[\w+=,.@/-]+$")


class NewProfile(ProfileArn):
    iam_role_arn: str | None = None
    skip_validation: bool = False


@workspace_api("POST", "/instance-profiles/add")
def add_profile(call: Call, body: NewProfile) -> None:
    call.caller.require_workspace_admin()
    if not body.skip_validation:
        raise Unsupported("validating an instance profile (pass skip_validation)")
    if body.instance_profile_arn in _profiles(call):
        raise AlreadyExists(f"Instance profile {body.instance_profile_arn} has been added already.")
    _profiles(call)[body.instance_profile_arn] = InstanceProfile(body.given(without=("skip_validation",)))


@workspace_api("GET", "/instance-profiles/list")
def list_profiles(call: Call) -> Json:
    return {"instance_profiles": [each.description for each in _profiles(call).values() if _may_use(call, each)]}


@workspace_api("POST", "/instance-profiles/remove")
def remove_profile(call: Call, body: ProfileArn) -> None:
    call.caller.require_workspace_admin()
    _find(call, body.instance_profile_arn)
    del _profiles(call)[body.instance_profile_arn]


def require_usable(call: Call, arn: str) -> None:
    if not _may_use(call, _find(call, arn)):
        raise PermissionDenied(f"{call.principal.name} may not use the instance profile {arn}.")


def held_by(call: Call, principal: Principal) -> set[str]:
    return {arn for arn, profile in _profiles(call).items() if principal in profile.users}


def give(call: Call, principal: Principal, arns: set[str]) -> None:
    """Leave the principal exactly these."""
    given = [_find(call, arn) for arn in arns]
    for profile in _profiles(call).values():
        profile.users.discard(principal)
    for profile in given:
        profile.users.add(principal)


def _profiles(call: Call) -> dict[str, InstanceProfile]:
    return call.backend.store(InstanceProfiles)[call.caller.workspace]


def _find(call: Call, arn: str) -> InstanceProfile:
    if arn not in _profiles(call):
        raise NotFound(f"Instance profile {arn} has not been added to this workspace.")
    return _profiles(call)[arn]


def _may_use(call: Call, profile: InstanceProfile) -> bool:
    return call.caller.is_workspace_admin or not profile.users.isdisjoint(call.caller.identities)
