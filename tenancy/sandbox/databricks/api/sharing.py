"""Shares and recipients. Nothing is ever served to a recipient."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, TypeVar, cast

from pydantic import Field

from .. import securables
from ..errors import AlreadyExists, InvalidParameterValue, NotFound, PermissionDenied
from ..routing import Body, Call, Json, unity_catalog
from ..state import Metastore, Principal, Schema, Securable, Table, now_ms


@dataclass(eq=False)
class Owned:
    name: str
    owner: Principal
    created_at: int = field(default_factory=now_ms)


class Recipient(Owned):
    pass


@dataclass(eq=False)
class Share(Owned):
    objects: dict[Securable, str] = field(default_factory=dict)  # with the type that each was shared as
    recipients: set[Recipient] = field(default_factory=set)


T = TypeVar("T", bound=Owned)


class Sharing(defaultdict[tuple[Metastore, type[Owned]], dict[str, Owned]]):
    def __init__(self) -> None:
        super().__init__(dict)


class NewShare(Body):
    name: str = Field(pattern=r"^[^. /]{1,255}$")


class NewRecipient(NewShare):
    authentication_type: Literal["TOKEN"]


class DataObject(Body):
    name: str
    data_object_type: Literal["TABLE", "VIEW", "SCHEMA"] = "TABLE"


class ObjectUpdate(Body):
    action: Literal["ADD", "REMOVE"]
    data_object: DataObject


class ShareUpdate(Body):
    updates: list[ObjectUpdate] = Field(default_factory=list)


class RecipientChange(Body):
    principal: str
    add: list[Literal["SELECT"]] = Field(default_factory=list)
    remove: list[Literal["SELECT"]] = Field(default_factory=list)


class RecipientChanges(Body):
    changes: list[RecipientChange] = Field(default_factory=list)


@unity_catalog("POST", "/shares")
def create_share(call: Call, body: NewShare) -> Json:
    return _create(call, Share(body.name.lower(), call.principal))


@unity_catalog("POST", "/recipients")
def create_recipient(call: Call, body: NewRecipient) -> Json:
    return _create(call, Recipient(body.name.lower(), call.principal))


@unity_catalog("GET", "/shares")
def list_shares(call: Call) -> Json:
    return _list(call, Share)


@unity_catalog("GET", "/recipients")
def list_recipients(call: Call) -> Json:
    return _list(call, Recipient)


@unity_catalog("GET", "/shares/{name}")
def get_share(call: Call, name: str) -> Json:
    share = _find(call, Share, name)
    objects = [{"name": each.full_name, "data_object_type": kind} for each, kind in share.objects.items()]
    return _describe(share) | {"objects": objects if call.flag("include_shared_data") else None}


@unity_catalog("PATCH", "/shares/{name}")
def update_share(call: Call, name: str, body: ShareUpdate) -> Json:
    share = _find(call, Share, name, to_change=True)
    objects = dict(share.objects)
    for update in body.updates:
        kind = update.data_object.data_object_type
        securable = securables.find(call.caller, Schema if kind == "SCHEMA" else Table, update.data_object.name)
        if update.action == "REMOVE":
            objects.pop(securable, None)
            continue
        call.caller.acting_as(share.owner).require("SELECT", securable)
        if isinstance(securable, Table) and (securable.row_filter or any(each.mask for each in securable.columns)):
            raise InvalidParameterValue(f"{securable} has a row filter or column mask, and cannot be shared.")
        objects[securable] = kind
    share.objects = objects
    return _describe(share)


@unity_catalog("GET", "/shares/{name}/permissions")
def get_share_permissions(call: Call, name: str) -> Json:
    names, token = call.page(recipient.name for recipient in _find(call, Share, name).recipients)
    assignments = [{"principal": recipient, "privileges": ["SELECT"]} for recipient in names]
    return {"privilege_assignments": assignments, "next_page_token": token}


@unity_catalog("PATCH", "/shares/{name}/permissions")
def update_share_permissions(call: Call, name: str, body: RecipientChanges) -> Json:
    share = _find(call, Share, name, to_change=True)
    added = {_find(call, Recipient, each.principal, to_change=True) for each in body.changes if each.add}
    removed = {each.principal.lower() for each in body.changes if each.remove}
    share.recipients = {recipient for recipient in share.recipients if recipient.name not in removed} | added
    return get_share_permissions(call, name)


@unity_catalog("DELETE", "/shares/{name}")
def delete_share(call: Call, name: str) -> None:
    del _all(call, Share)[_find(call, Share, name, to_change=True).name]


@unity_catalog("DELETE", "/recipients/{name}")
def delete_recipient(call: Call, name: str) -> None:
    recipient = _find(call, Recipient, name, to_change=True)
    del _all(call, Recipient)[recipient.name]
    for share in _all(call, Share).values():
        share.recipients.discard(recipient)


def _all(call: Call, kind: type[T]) -> dict[str, T]:
    return cast("dict[str, T]", call.backend.store(Sharing)[call.caller.metastore, kind])


def _create(call: Call, new: Owned) -> Json:
    noun = type(new).__name__
    call.caller.require(f"CREATE_{noun.upper()}", call.caller.metastore)
    if _all(call, type(new)).setdefault(new.name, new) is not new:
        raise AlreadyExists(f"{noun} '{new.name}' already exists", error_code=f"{noun.upper()}_ALREADY_EXISTS")
    return _describe(new)


def _can_see(call: Call, owned: Owned) -> bool:
    caller = call.caller
    return owned.owner in caller.identities or caller.holds(f"USE_{type(owned).__name__.upper()}", caller.metastore)


def _find(call: Call, kind: type[T], name: str, *, to_change: bool = False) -> T:
    found, noun = _all(call, kind).get(name.lower()), kind.__name__
    if found is None:
        raise NotFound(f"{noun} '{name}' does not exist.", error_code=f"{noun.upper()}_DOES_NOT_EXIST")
    if not (found.owner in call.caller.identities if to_change else _can_see(call, found)):
        raise PermissionDenied(f"User is not an owner of {noun} '{name}'.")
    return found


def _list(call: Call, kind: type[Owned]) -> Json:
    every = _all(call, kind)
    names, token = call.page(every)
    shown = [_describe(every[name]) for name in names if _can_see(call, every[name])]
    return {f"{kind.__name__.lower()}s": shown, "next_page_token": token}


def _describe(owned: Owned) -> Json:
    return {"name": owned.name, "owner": owned.owner.name, "created_at": owned.created_at}
