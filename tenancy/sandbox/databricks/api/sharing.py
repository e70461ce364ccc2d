"""Shares and recipients. Only another of the account's metastores is ever served."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, TypeVar, cast

from pydantic import Field

from .. import securables
from ..backend import Backend
from ..errors import AlreadyExists, InvalidParameterValue, NotFound, PermissionDenied
from ..routing import Body, Call, Json, unity_catalog
from ..state import Metastore, Principal, Schema, Securable, Table, Workspace, now_ms


@dataclass(eq=False)
class Owned:
    name: str
    owner: Principal
    created_at: int = field(default_factory=now_ms)


@dataclass(eq=False)
class Recipient(Owned):
    metastore: Metastore | None = None  # None for one that holds a token


@dataclass(eq=False, kw_only=True)
class Share(Owned):
    workspace: Workspace  # in which it was made
    objects: dict[Securable, str] = field(default_factory=dict)  # with the type that each was shared as
    recipients: set[Recipient] = field(default_factory=set)


T = TypeVar("T", bound=Owned)


class Sharing(defaultdict[tuple[Metastore, type[Owned]], dict[str, Owned]]):
    def __init__(self) -> None:
        super().__init__(dict)


class NewShare(Body):
    name: str = Field(pattern=r"^[^. /]{1,255}$")


class NewRecipient(NewShare):
    authentication_type: Literal["TOKEN", "DATABRICKS"]
    data_recipient_global_metastore_id: str | None = None
    owner: str | None = None


class DataObject(Body):
    name: str
    data_object_type: Literal["TABLE", "VIEW", "SCHEMA"] = "TABLE"


class ObjectUpdate(Body):
    action: Literal["ADD", "REMOVE"]
    data_object: DataObject


class ShareUpdate(Body):
    owner: str | None = None
    updates: list[ObjectUpdate] = Field(default_factory=list)


class RecipientChange(Body):
    principal: str
    add: list[Literal["SELECT"]] = Field(default_factory=list)
    remove: list[Literal["SELECT"]] = Field(default_factory=list)


class RecipientChanges(Body):
    changes: list[RecipientChange] = Field(default_factory=list)


@unity_catalog("POST", "/shares")
def create_share(call: Call, body: NewShare) -> Json:
    return _create(call, Share(body.name.lower(), call.principal, workspace=call.caller.workspace))


@unity_catalog("POST", "/recipients")
def create_recipient(call: Call, body: NewRecipient) -> Json:
    owner = securables.find_principal(call.account, body.owner) if body.owner else call.principal
    recipient = Recipient(body.name.lower(), owner)
    if body.authentication_type == "DATABRICKS":
        by_global_id = {metastore.global_id: metastore for metastore in call.account.metastores.values()}
        recipient.metastore = by_global_id.get(body.data_recipient_global_metastore_id or "")
        if recipient.metastore in (None, call.caller.metastore):
            raise InvalidParameterValue(
                "data_recipient_global_metastore_id must name another of the account's metastores."
            )
        if any(other.metastore is recipient.metastore for other in _all(call, Recipient).values()):
            raise AlreadyExists("There is already a recipient with the same sharing identifier.")
    return _create(call, recipient)


@unity_catalog("GET", "/recipients/{name}")
def get_recipient(call: Call, name: str) -> Json:
    return _describe(_find(call, Recipient, name))


@unity_catalog("GET", "/recipients/{name}/share-permissions")
def get_recipients_shares(call: Call, name: str) -> Json:
    recipient = _find(call, Recipient, name)
    names, token = call.page(share.name for share in _all(call, Share).values() if recipient in share.recipients)
    return {"permissions_out": [{"share_name": share} for share in names], "next_page_token": token}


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
    share.owner = securables.find_principal(call.account, body.owner) if body.owner else share.owner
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


def in_metastore(backend: Backend, metastore: Metastore, kind: type[T]) -> dict[str, T]:
    return cast("dict[str, T]", backend.store(Sharing)[metastore, kind])


def _all(call: Call, kind: type[T]) -> dict[str, T]:
    return in_metastore(call.backend, call.caller.metastore, kind)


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
