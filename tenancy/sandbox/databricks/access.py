"""The privilege model: what one principal, calling through one workspace, may see and do."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from .errors import NotFound, PermissionDenied
from .privileges import GRANTABLE, OUTSIDE_ALL_PRIVILEGES, TO_ENTER, writes
from .state import Account, Binding, Group, Metastore, Principal, Schema, Securable, Workspace

INFORMATION_SCHEMA = "information_schema"


def with_groups(principal: Principal) -> set[Principal]:
    """A principal and every group that it is in, however deeply."""
    found = {principal}
    unvisited = [principal]
    while unvisited:
        new = unvisited.pop().groups - found
        found |= new
        unvisited.extend(new)
    return found


def is_account_admin(principal: Principal) -> bool:
    return any("account_admin" in identity.roles for identity in with_groups(principal))


def is_information_schema(securable: Securable) -> bool:
    return isinstance(securable, Schema) and securable.name == INFORMATION_SCHEMA


@dataclass(frozen=True)
class Caller:
    """Memberships are resolved once, so make a new caller for each request."""

    account: Account
    principal: Principal
    workspace: Workspace

    def acting_as(self, owner: Principal) -> Caller:
        """The definer's rights, with which a view or a function runs."""
        return replace(self, principal=owner)

    @cached_property
    def identities(self) -> frozenset[Principal]:
        """Every principal whose grants and ownership count as the caller's."""
        if self.principal.deleted:
            return frozenset()
        found = with_groups(self.principal) | {self.account.account_users}
        roles = {role for identity in found for role in self.workspace.assignments.get(identity, ())}
        if roles:
            found.add(self.workspace.users)
        if "ADMIN" in roles:
            found.add(self.workspace.admins)
        return frozenset(found)

    @cached_property
    def group_names(self) -> frozenset[str]:
        """The names for which `is_account_group_member` is true."""
        groups = self.identities - {self.workspace.admins, self.workspace.users}
        return frozenset(group.name for group in groups if isinstance(group, Group))

    @property
    def is_assigned(self) -> bool:
        return self.workspace.users in self.identities

    @property
    def is_workspace_admin(self) -> bool:
        return self.workspace.admins in self.identities

    def is_entitled(self, entitlement: str) -> bool:
        entitlements = self.workspace.entitlements
        return self.is_workspace_admin or any(entitlement in entitlements.get(each, ()) for each in self.identities)

    @property
    def metastore(self) -> Metastore:
        if self.workspace.metastore is None:
            raise NotFound("No metastore assigned for the current workspace.", error_code="METASTORE_DOES_NOT_EXIST")
        return self.workspace.metastore

    @property
    def is_metastore_admin(self) -> bool:
        return self.owns(self.metastore)

    def owns(self, securable: Securable) -> bool:
        return securable.owner in self.identities

    def binding(self, securable: Securable) -> Binding | None:
        """How the caller's workspace reaches a securable, if it does."""
        top = securable.lineage[0]
        return top.bindings.get(self.workspace.id) if top.isolated else Binding.READ_WRITE

    def granted(self, securable: Securable) -> set[str]:
        """Privileges granted on the securable or inherited from its catalog and schema."""
        return {
            privilege
            for holder in securable.lineage
            for identity in self.identities
            for privilege in holder.grants.get(identity, ())
        }

    def holds(self, privilege: str, securable: Securable) -> bool:
        """One privilege alone, whatever the bindings and USE privileges. Ownership is not inherited."""
        if self.owns(securable) or (privilege == "USE_SCHEMA" and is_information_schema(securable)):
            return True
        granted = self.granted(securable)
        return privilege in granted or ("ALL_PRIVILEGES" in granted and privilege not in OUTSIDE_ALL_PRIVILEGES)

    def can_enter(self, containers: list[Securable]) -> bool:
        return all(self.holds(TO_ENTER[each.kind], each) for each in containers if each.kind in TO_ENTER)

    def can_manage(self, securable: Securable) -> bool:
        """Whether the caller may grant on it, transfer it and drop it, bindings aside."""
        lineage = securable.lineage
        return (
            self.is_metastore_admin
            or any(self.owns(holder) and self.can_enter(lineage[:depth]) for depth, holder in enumerate(lineage))
            or (self.holds("MANAGE", securable) and self.can_enter(lineage))
        )

    def can_see(self, securable: Securable) -> bool:
        """Whether the caller may read its full metadata, bindings aside."""
        if self.can_manage(securable):
            return True
        if securable.kind in TO_ENTER:
            return self.can_enter(securable.lineage)
        relevant = self.granted(securable) & GRANTABLE[securable.kind] - {"BROWSE"}
        return bool(relevant) and self.can_enter(securable.lineage)

    def can_browse(self, securable: Securable) -> bool:
        """Whether the caller may learn its name and comment, which takes no USE privilege."""
        return self.holds("BROWSE", securable.lineage[0])

    def require_workspace_admin(self) -> None:
        if not self.is_workspace_admin:
            raise PermissionDenied("Only workspace admins can do this.")

    def require_entitlement(self, entitlement: str) -> None:
        if not self.is_entitled(entitlement):
            raise PermissionDenied(f"This API is disabled for users without the {entitlement} entitlement.")

    def require_binding(self, securable: Securable, *, write: bool = False) -> None:
        binding = self.binding(securable)
        top = securable.lineage[0]
        if binding is None:
            raise PermissionDenied(f"{top} is not accessible in current workspace")
        if write and binding is Binding.READ_ONLY:
            raise PermissionDenied(f"{top} is read-only in current workspace")

    def require(self, privilege: str, securable: Securable) -> None:
        """All that using a privilege takes: a binding, the USE privileges, and the privilege itself."""
        self.require_binding(securable, write=writes(privilege))
        needed = [(TO_ENTER[each.kind], each) for each in securable.lineage if each.kind in TO_ENTER]
        needed.append((privilege, securable))
        if privilege == "MODIFY":
            needed.append(("SELECT", securable))
        for each, holder in needed:
            if not self.holds(each, holder):
                raise _lacks(each, holder)

    def require_manage(self, securable: Securable) -> None:
        # A read-only binding guards a catalog's contents, not its own settings.
        self.require_binding(securable, write=len(securable.lineage) > 1)
        if not self.can_manage(securable):
            raise _lacks("MANAGE", securable)

    def require_alter(self, securable: Securable) -> None:
        """Changing anything but the owner, for which being an admin or owning a parent is not enough."""
        self.require_manage(securable)
        if not self.holds("MANAGE", securable):
            raise _lacks("MANAGE", securable)

    def require_visible(self, securable: Securable) -> None:
        self.require_binding(securable)
        if self.can_see(securable):
            return
        for container in securable.lineage:
            if not self.can_enter([container]):
                raise _lacks(TO_ENTER[container.kind], container)
        raise PermissionDenied(f"User does not have any privileges on {securable}.")


def _lacks(privilege: str, securable: Securable) -> PermissionDenied:
    return PermissionDenied(f"User does not have {privilege.replace('_', ' ')} on {securable}.")
