"""ABAC policies and the tags that they match. Both are stored, and neither has any effect on a query."""

from collections import defaultdict
from typing import Literal

from pydantic import Field

from .. import securables
from ..errors import AlreadyExists, InvalidParameterValue, NotFound, PermissionDenied, Unsupported
from ..routing import Body, Call, Json, unity_catalog
from ..state import Function, Securable, Table, new_uuid
from .grants import find_by_type

_POLICIES = "/policies/{securable_type}/{name}"
_TAGS = "/entity-tag-assignments/{entity_type}/{entity_name}/tags"


class Policies(defaultdict[Securable, dict[str, Json]]):
    def __init__(self) -> None:
        super().__init__(dict)


class Tags(defaultdict[tuple[Securable, str | None], dict[str, str | None]]):
    """By securable and, for a column's tags, the column's name."""

    def __init__(self) -> None:
        super().__init__(dict)


class Argument(Body):
    alias: str | None = None
    constant: str | None = None


class RowFilter(Body):
    function_name: str
    using: list[Argument] = Field(default_factory=list)


class ColumnMask(RowFilter):
    on_column: str


class MatchColumn(Body):
    condition: str
    alias: str | None = None


class NewPolicy(Body):
    name: str
    on_securable_type: Literal["CATALOG", "SCHEMA", "TABLE"]
    on_securable_fullname: str
    for_securable_type: Literal["TABLE"]
    policy_type: Literal["POLICY_TYPE_ROW_FILTER", "POLICY_TYPE_COLUMN_MASK"]
    to_principals: list[str] = Field(min_length=1)
    except_principals: list[str] = Field(default_factory=list)
    when_condition: str | None = None
    match_columns: list[MatchColumn] = Field(default_factory=list, max_length=3)
    row_filter: RowFilter | None = None
    column_mask: ColumnMask | None = None


class NewTag(Body):
    entity_type: str
    entity_name: str
    tag_key: str
    tag_value: str | None = None


@unity_catalog("POST", "/policies")
def create_policy(call: Call, body: NewPolicy) -> Json:
    securable = find_by_type(call, body.on_securable_type, body.on_securable_fullname)
    call.caller.require_alter(securable)
    options = body.row_filter if body.policy_type == "POLICY_TYPE_ROW_FILTER" else body.column_mask
    if options is None or (body.row_filter and body.column_mask):
        raise InvalidParameterValue("A policy needs either row_filter or column_mask, as its policy_type says.")
    call.caller.require("EXECUTE", securables.find(call.caller, Function, options.function_name))
    for principal in (*body.to_principals, *body.except_principals):
        securables.find_principal(call.account, principal)
    policy = body.given() | {"id": new_uuid(), "created_by": call.principal.name}
    if call.backend.store(Policies)[securable].setdefault(body.name, policy) is not policy:
        raise AlreadyExists(f"Policy '{body.name}' already exists on {securable}.")
    return policy


@unity_catalog("GET", _POLICIES)
def list_policies(call: Call, securable_type: str, name: str) -> Json:
    securable = find_by_type(call, securable_type, name)
    call.caller.require_binding(securable)
    if not call.caller.can_manage(securable):
        raise PermissionDenied(f"User does not have MANAGE on {securable}.")
    holders = securable.lineage if call.flag("include_inherited") else [securable]
    by_id = {policy["id"]: policy for holder in holders for policy in call.backend.store(Policies)[holder].values()}
    ids, token = call.page(by_id, call.number("max_results") or 0)
    return {"policies": [by_id[each] for each in ids], "next_page_token": token}


@unity_catalog("DELETE", _POLICIES + "/{policy}")
def delete_policy(call: Call, securable_type: str, name: str, policy: str) -> None:
    securable = find_by_type(call, securable_type, name)
    call.caller.require_alter(securable)
    if call.backend.store(Policies)[securable].pop(policy, None) is None:
        raise NotFound(f"Policy '{policy}' does not exist on {securable}.")


@unity_catalog("POST", "/entity-tag-assignments")
def create_tag(call: Call, body: NewTag) -> Json:
    tags = _tags(call, body.entity_type, body.entity_name, to_change=True)
    if body.tag_key in tags:
        raise AlreadyExists(f"{body.entity_name} already has the tag {body.tag_key}.")
    tags[body.tag_key] = body.tag_value
    return body.given()


@unity_catalog("GET", _TAGS)
def list_tags(call: Call, entity_type: str, entity_name: str) -> Json:
    tags = _tags(call, entity_type, entity_name)
    keys, token = call.page(tags, call.number("max_results") or 0)
    entity = {"entity_type": entity_type, "entity_name": entity_name}
    assignments = [entity | {"tag_key": key, "tag_value": tags[key]} for key in keys]
    return {"tag_assignments": assignments, "next_page_token": token}


@unity_catalog("DELETE", _TAGS + "/{key}")
def delete_tag(call: Call, entity_type: str, entity_name: str, key: str) -> None:
    tags = _tags(call, entity_type, entity_name, to_change=True)
    if key not in tags:
        raise NotFound(f"{entity_name} does not have the tag {key}.")
    del tags[key]


def _tags(call: Call, entity_type: str, name: str, *, to_change: bool = False) -> dict[str, str | None]:
    securable: Securable
    column = None
    if entity_type == "columns":
        table_name, _, column = name.lower().rpartition(".")
        securable = table = securables.find(call.caller, Table, table_name)
        call.caller.require_visible(table)
        if column not in (each.name.lower() for each in table.columns):
            raise NotFound(f"Column '{name}' does not exist.")
    elif entity_type in ("catalogs", "schemas", "tables", "volumes"):
        securable = find_by_type(call, entity_type.removesuffix("s"), name)
        call.caller.require_visible(securable)
    else:
        raise Unsupported(f"tags on {entity_type}")
    if to_change:
        call.caller.require("APPLY_TAG", securable)
    return call.backend.store(Tags)[securable, column]
