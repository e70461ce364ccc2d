"""Who can be a member of a group.

A plan spells each member as one string: an e-mail address, an application ID, `group:NAME`, or
`service_principal:NAME` for a service principal that the plan itself creates.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import PlainValidator

from tenancy.model.fields import UUID_PATTERN, as_tuple
from tenancy.model.problems import Invalid

MemberKind = Literal["user", "application", "group", "service_principal"]

_EMAIL = re.compile(r"[\w.!#$%&'*+/=?^`{}~-]+@[\w-]+(\.[\w-]+)+")
_APPLICATION_ID = re.compile(UUID_PATTERN)
_BUILT_IN_GROUPS = {
    "admins": "belongs to one workspace, and Unity Catalog accepts only account groups",
    "users": "belongs to one workspace, and Unity Catalog accepts only account groups",
    "account users": "contains every tenant",
}


@dataclass(frozen=True)
class Group:
    """An account group that exists already, such as one that an identity provider syncs."""

    name: str


People = str | Group | Iterable[str | Group]


def group_member(name: str) -> str:
    return f"group:{name}"


def service_principal_member(name: str) -> str:
    return f"service_principal:{name}"


def split_member(member: str) -> tuple[MemberKind, str]:
    prefix, _, name = member.partition(":")
    if prefix == "group":
        return "group", name
    if prefix == "service_principal":
        return "service_principal", name
    return ("user" if "@" in member else "application"), member


def parse_member(value: object) -> str:
    if isinstance(value, Group) and isinstance(value.name, str):
        value = group_member(value.name)
    text = value.strip() if isinstance(value, str) else ""
    if text.lower().startswith("group:"):
        name = text.partition(":")[2].strip()
        if reason := _BUILT_IN_GROUPS.get(name.lower()):
            raise Invalid(f"the group {name!r} {reason}", "Name an account group of your own.")
        if not name or not name.isprintable():
            raise Invalid(f"{name!r} is not a group's name", "Use the name that the account console shows.")
        return group_member(name)
    # Databricks stores user names in lower case, and row filters compare them exactly.
    if _EMAIL.fullmatch(text) or _APPLICATION_ID.fullmatch(text.lower()):
        return text.lower()
    raise Invalid(
        f"{value!r} is not an e-mail address, an application ID or a group",
        "Write 'ann@example.com', or Group('analysts') for a group ('group:analysts' in a file).",
    )


def parse_members(value: object) -> tuple[str, ...]:
    members, mistakes = set(), []
    for item in as_tuple(value):
        try:
            members.add(parse_member(item))
        except Invalid as mistake:
            mistakes.append(mistake)
    if mistakes:
        raise Invalid("; ".join(mistake.what for mistake in mistakes), mistakes[0].fix)
    return tuple(sorted(members))


Members = Annotated[tuple[str, ...], PlainValidator(parse_members)]
