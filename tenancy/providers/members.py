"""Who is in which account group. Revoking is an update here, because Pulumi deletes last, and not after an error."""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from re import fullmatch

from tenancy.clients import CloudError
from tenancy.clients.directory import Directory
from tenancy.model.packing import pack, unpack
from tenancy.model.people import group_member, split_member
from tenancy.providers.base import Inputs, Props, Provider
from tenancy.providers.pool import MappingInputs, delete_rows


class MembersInputs(Inputs):
    account_id: str
    groups: dict[str, list[str] | str]
    """Packed members by group name."""

    def members_of(self, group: str) -> set[str]:
        return set(unpack(self.groups.get(group, [])))


class GroupMembersInputs(MembersInputs):
    name: str
    ids: dict[str, str]
    """SCIM IDs of the groups and service principals that this stack creates, by member."""
    create_people: bool
    others: dict[str, str]
    """By group, a pattern for the names of members that another stack puts in."""

    def present(self, directory: Directory, group: str, declared: Container[str | None]) -> dict[str, str]:
        """The group's live members by ID, without those that are another stack's business."""
        members, pattern = directory.members(self.id_of(group)), self.others.get(group)
        return {
            id_: name for id_, name in members.items() if id_ in declared or not (pattern and fullmatch(pattern, name))
        }

    def id_of(self, group: str) -> str:
        return self.ids[group_member(group)]

    def everyone(self) -> set[str]:
        return {member for group in self.groups for member in self.members_of(group)}


class GroupMembersProvider(Provider[GroupMembersInputs]):
    """Authoritative: whoever is not declared is removed. People are never deleted, since other stacks name them."""

    inputs = GroupMembersInputs
    identity = ("name",)

    def apply(self, wanted: GroupMembersInputs, before: GroupMembersInputs | None) -> None:
        directory = Directory(wanted.account_id)
        ids = _resolve(directory, wanted.everyone(), wanted.ids)
        live = {}
        for group in wanted.groups:
            declared = {ids.get(member) for member in wanted.members_of(group)}
            live[group] = wanted.present(directory, group, declared).keys()
            directory.remove_members(wanted.id_of(group), [id_ for id_ in live[group] if id_ not in declared])

        unknown = sorted(wanted.everyone() - ids.keys())
        people = [member for member in unknown if wanted.create_people and split_member(member)[0] == "user"]
        ids |= directory.create_users(people)
        if missing := [member for member in unknown if member not in ids]:
            raise CloudError(f"Not in the account: {', '.join(missing[:10])}. Let the identity provider sync them.")
        for group, present in live.items():
            directory.add_members(wanted.id_of(group), {ids[member] for member in wanted.members_of(group)} - present)

    def observe(self, wanted: GroupMembersInputs, id_: str) -> Props:
        directory = Directory(wanted.account_id)
        ids = _resolve(directory, wanted.everyone(), wanted.ids)
        member_by_id, groups = {id_: member for member, id_ in ids.items()}, {}
        for group in wanted.groups:
            live = wanted.present(directory, group, {ids.get(member) for member in wanted.members_of(group)})
            groups[group] = pack(sorted(member_by_id.get(id_, f"{name} ({id_})") for id_, name in live.items()))
        return {"groups": groups}


class RevocationsInputs(MembersInputs):
    mappings: str
    """A digest of the pools' mapping rows, so that a change in them is a change here."""
    leavers: dict[str, list[str] | str]
    leaving_rows: list[MappingInputs]


class RevocationsProvider(Provider[RevocationsInputs]):
    """Takes out of every group and mapping table whoever is no longer declared there, before anything else.

    All else waits for it, so no unrelated failure keeps a leaver in, and a person who moves is never in two tenants.
    """

    inputs = RevocationsInputs
    identity = ("account_id",)
    # Empty again on the next run, which must change nothing.
    advisory = ("leavers", "leaving_rows")

    def apply(self, wanted: RevocationsInputs, before: RevocationsInputs | None) -> None:
        if leavers := {group: unpack(members) for group, members in wanted.leavers.items()}:
            self._leave_groups(wanted, leavers)
        for table in wanted.leaving_rows:
            if table.unity_catalog.find(f"/tables/{table.full_name}"):
                delete_rows(table, table.declared)

    def _leave_groups(self, wanted: RevocationsInputs, leavers: Mapping[str, list[str]]) -> None:
        directory = Directory(wanted.account_id)
        ids = _resolve(directory, set().union(*leavers.values()), {})
        for group, group_id in directory.ids("group", leavers).items():
            leaving = {ids[member] for member in leavers[group] if member in ids}
            directory.remove_members(group_id, leaving & directory.members(group_id).keys())


def _resolve(directory: Directory, members: Iterable[str], known: Mapping[str, str]) -> dict[str, str]:
    """SCIM IDs of the members that exist."""
    ids = dict(known)
    by_kind: dict[str, dict[str, str]] = defaultdict(dict)
    for member in members:
        if member not in known:
            kind, name = split_member(member)
            by_kind[kind][name] = member
    for asked, by_name in by_kind.items():
        ids |= {by_name[name]: id_ for name, id_ in directory.ids(asked, by_name).items()}
    return ids
