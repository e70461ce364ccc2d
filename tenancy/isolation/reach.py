"""Databricks' own rules of access: nested groups, workspaces, bindings and inherited grants. It knows no tenants."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from tenancy.isolation.estate import ACCOUNT_USERS, Estate, Ref, Securable, Workspace, is_group
from tenancy.isolation.findings import Route
from tenancy.isolation.privileges import ALL_PRIVILEGES, to_read

_TO_ENTER = {"catalog": "USE_CATALOG", "schema": "USE_SCHEMA"}


def spoken(principal: str) -> str:
    """A principal as routes and messages name it."""
    kind, colon, name = principal.partition(":")
    return f"{kind.replace('_', ' ')} {name}" if colon else principal


class Reach:
    """Indexes a finished estate. Answers are cached, so the estate must not change afterwards."""

    def __init__(self, estate: Estate) -> None:
        self.estate = estate
        self._actors: dict[str, tuple[str, ...]] = {}
        self._identities: dict[str, dict[str, str]] = {}

    def actors(self, principal: str) -> tuple[str, ...]:
        """Everyone who has what is granted to the principal.

        A group whose members are unknown, or that has none yet, stands for whoever is put in it.
        """
        if not is_group(principal):
            return (principal,)
        if principal not in self._actors:
            self._actors[principal] = self._expand(principal)
        return self._actors[principal]

    def identities(self, actor: str) -> Mapping[str, str]:
        """The actor and all its groups, each with the member through which it is the actor's."""
        if actor not in self._identities:
            found = {actor: actor} if actor.startswith("recipient:") else {actor: actor, ACCOUNT_USERS: actor}
            queue = list(found)
            for member in queue:
                for group in self._groups_of.get(member, ()):
                    if group not in found:
                        found[group] = member
                        queue.append(group)
            self._identities[actor] = found
        return self._identities[actor]

    def path(self, actor: str, grantee: str) -> Route:
        """The shortest chain of memberships from the actor to one of its identities."""
        identities, chain = self.identities(actor), [grantee]
        while chain[-1] != actor:
            chain.append(identities[chain[-1]])
        return tuple(map(self.label, reversed(chain)))

    def label(self, principal: str) -> str:
        known = self.estate.principals.get(principal)
        is_application = known and known.display_name and ":" not in principal and "@" not in principal
        return (
            f"service principal {known.display_name} ({principal})" if known and is_application else spoken(principal)
        )

    def is_active(self, principal: str) -> bool:
        known = self.estate.principals.get(principal)
        return known is None or known.active

    def is_empty_group(self, principal: str) -> bool:
        known = self.estate.principals.get(principal)
        return known is not None and known.members is not None and not known.members

    def children(self, ref: Ref) -> list[Securable]:
        return self._children.get(ref, [])

    def lineage(self, ref: Ref) -> Iterator[Securable]:
        return (self.estate.securables[outer] for outer in ref.lineage if outer in self.estate.securables)

    def holds(self, actor: str, privilege: str, ref: Ref) -> bool:
        """By a grant on the securable or around it, or as its owner. Owning what is around it gives nothing."""
        identities, wanted = self.identities(actor), (privilege, ALL_PRIVILEGES)
        return any(
            (securable.ref == ref and securable.owner in identities)
            or any(not securable.grants[name].isdisjoint(wanted) for name in identities if name in securable.grants)
            for securable in self.lineage(ref)
        )

    def sees(self, workspace: Workspace, ref: Ref, to_write: bool = False) -> bool:
        if workspace.metastore != ref.metastore:
            return False
        bound = self.estate.securables.get(ref.lineage[0])
        if bound is None or not bound.isolated:
            return True
        return workspace.id in bound.bindings and not (to_write and bound.bindings[workspace.id] == "read_only")

    def entered_by(self, actor: str) -> list[Workspace]:
        entered = {ws.id: ws for name in self.identities(actor) for ws in self._workspaces_of.get(name, ())}
        return list(entered.values())

    def workspaces(self, actor: str, ref: Ref, to_write: bool = False) -> list[Workspace]:
        """Those that the actor can enter and from which the securable can be used."""
        return [workspace for workspace in self.entered_by(actor) if self.sees(workspace, ref, to_write)]

    def barrier(self, actor: str, ref: Ref, to_write: bool = False) -> str | None:
        """What keeps the actor from using a privilege on the securable: a binding, or a missing USE privilege."""
        if not self.workspaces(actor, ref, to_write):
            usable = "written" if to_write else "used"
            return f"{spoken(actor)} can enter no workspace from which {ref.lineage[0]} can be {usable}"
        return self._missing_use(actor, ref)

    def barrier_to_managing(self, actor: str, ref: Ref) -> str | None:
        """Whoever manages a catalog, location or credential can also bind it, so nothing stands in the way."""
        return self.barrier(actor, ref.lineage[-2]) if len(ref.lineage) > 1 else None

    def barrier_to_reading(self, actor: str, ref: Ref) -> str | None:
        return self.barrier(actor, ref) or self._missing(actor, to_read(ref.kind), ref)

    def missing_rights(self, owner: str, ref: Ref) -> str | None:
        """What a view's owner lacks to read its source. Bindings are not known to apply to a view's sources."""
        return self._missing_use(owner, ref) or self._missing(owner, to_read(ref.kind), ref)

    def _missing_use(self, actor: str, ref: Ref) -> str | None:
        gates = (outer for outer in ref.lineage if outer.kind in _TO_ENTER)
        return next(filter(None, (self._missing(actor, _TO_ENTER[gate.kind], gate) for gate in gates)), None)

    def _missing(self, actor: str, privilege: str, ref: Ref) -> str | None:
        if self.holds(actor, privilege, ref):
            return None
        return f"{spoken(actor)} lacks {privilege.replace('_', ' ')} on {ref}"

    def _expand(self, group: str) -> tuple[str, ...]:
        principals = self.estate.principals
        seen, queue, actors = {group}, [group], []
        for name in queue:
            if members := name in principals and principals[name].members:
                queue += members - seen
                seen |= members
            else:
                actors.append(name)
        if ACCOUNT_USERS in seen:
            everyone = {name for name, known in principals.items() if not known.members} - {ACCOUNT_USERS}
            return (ACCOUNT_USERS, *sorted(name for name in everyone if not name.startswith("recipient:")))
        return tuple(sorted(actors)) or (group,)

    @cached_property
    def _groups_of(self) -> Mapping[str, list[str]]:
        groups = defaultdict(list)
        for name, principal in self.estate.principals.items():
            for member in principal.members or ():
                groups[member].append(name)
        return groups

    @cached_property
    def _workspaces_of(self) -> Mapping[str, list[Workspace]]:
        workspaces = defaultdict(list)
        for workspace in self.estate.workspaces.values():
            for principal in workspace.users | workspace.admins:
                workspaces[principal].append(workspace)
        return workspaces

    @cached_property
    def _children(self) -> Mapping[Ref, list[Securable]]:
        children = defaultdict(list)
        for ref, securable in self.estate.securables.items():
            if len(lineage := ref.lineage) > 1:
                children[lineage[-2]].append(securable)
        return children
