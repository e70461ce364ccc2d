"""The account's identities: creating, changing and deleting users, groups and service principals."""

from dataclasses import dataclass, field

from .access import with_groups
from .errors import Conflict, InvalidParameterValue, NotFound, QuotaExceeded
from .state import Account, Group, Principal, ServicePrincipal, User

_DUPLICATES: dict[type[Principal], str] = {
    User: "User with email {} already exists in this account",
    Group: "Group with name {} already exists.",
    ServicePrincipal: "Service principal with application ID {} already exists.",
}


@dataclass(kw_only=True)
class Draft:
    """What a principal is to become. It is checked as a whole, so that a refused change leaves nothing behind."""

    name: str
    display_name: str = ""
    external_id: str | None = None
    active: bool = True
    roles: set[str] = field(default_factory=set)
    members: set[str] = field(default_factory=set)  # IDs

    @classmethod
    def of(cls, principal: Principal) -> "Draft":
        return cls(
            name=principal.name,
            display_name=principal.display_name,
            external_id=principal.external_id,
            active=principal.active,
            roles=set(principal.roles),
            members=set(principal.members) if isinstance(principal, Group) else set(),
        )


def get(account: Account, principal_id: str, principal_type: type[Principal] = Principal) -> Principal:
    principal = account.principals.get(principal_id)
    if principal is None or not isinstance(principal, principal_type):
        raise NotFound(f"{principal_type.__name__} with id {principal_id} not found.")
    return principal


def save(account: Account, principal: Principal, draft: Draft) -> None:
    """Make a principal, new or existing, match a draft."""
    is_new = principal.id not in account.principals
    _check_name(account, principal, draft.name)
    if is_new:
        _check_headroom(account, principal)
    if isinstance(principal, Group):
        joining = [get(account, member_id) for member_id in sorted(draft.members - principal.members.keys())]
        _check_joining(account, principal, joining)
        for member_id in principal.members.keys() - draft.members:
            principal.remove(principal.members[member_id])
        for member in joining:
            principal.add(member)
    elif draft.members:
        raise InvalidParameterValue("Only a group has members.")
    if not is_new:
        del account.principals_by_name[principal.name.lower()]
    principal.name, principal.display_name, principal.external_id = draft.name, draft.display_name, draft.external_id
    principal.active, principal.roles = draft.active, draft.roles
    account.add_principal(principal)


def delete(account: Account, principal: Principal) -> None:
    """Grants to it lapse, and a new principal of the same name does not inherit them."""
    principal.deleted = True
    for group in list(principal.groups):
        group.remove(principal)
    if isinstance(principal, Group):
        for member in list(principal.members.values()):
            principal.remove(member)
    for workspace in account.workspaces.values():
        workspace.unassign(principal)
    del account.principals[principal.id]
    del account.principals_by_type[type(principal)][principal.id]
    del account.principals_by_name[principal.name.lower()]


def _check_name(account: Account, principal: Principal, name: str) -> None:
    if not name or name.lower() in ("admins", "users"):
        raise InvalidParameterValue(f"'{name}' is empty or reserved, and cannot name a {type(principal).__name__}.")
    if not isinstance(principal, Group) and name != principal.name:
        raise InvalidParameterValue(f"The name of {principal.name} cannot be changed.")
    if account.principals_by_name.get(name.lower(), principal) is not principal:
        raise Conflict(_DUPLICATES[type(principal)].format(name))


def _check_headroom(account: Account, principal: Principal) -> None:
    groups = len(account.principals_by_type[Group])
    if isinstance(principal, Group):
        what, count, limit = "groups", groups, account.quotas.groups
    else:
        what, count = "users and service principals", len(account.principals) - groups
        limit = account.quotas.users_and_service_principals
    if count >= limit:
        raise QuotaExceeded(f"The account has reached its limit of {limit} {what}.")


def _check_joining(account: Account, group: Group, joining: list[Principal]) -> None:
    quotas = account.quotas
    enclosing = with_groups(group)
    for member in joining:
        if member in enclosing:
            raise InvalidParameterValue(f"Adding {member.name} to {group.name} would make a cycle.")
        if len(member.groups) >= quotas.direct_memberships:
            raise QuotaExceeded(f"{member.name} has reached its limit of {quotas.direct_memberships} groups.")
        if isinstance(member, Group) and _layers_above(group) + _layers_below(member) > quotas.group_nesting:
            raise QuotaExceeded(f"Groups cannot be nested more than {quotas.group_nesting} deep.")


def _layers_above(group: Group) -> int:
    return 1 + max(map(_layers_above, group.groups), default=0)


def _layers_below(group: Group) -> int:
    return 1 + max((_layers_below(member) for member in group.members.values() if isinstance(member, Group)), default=0)
