"""AI Search indexes over tables. Unity Catalog lists each as a table, with grants of its own. None holds any rows."""

from typing import Literal

from .. import securables
from ..errors import AlreadyExists, InvalidParameterValue, NotFound
from ..routing import Body, Call, Json, workspace_api
from ..state import Schema, SearchIndex, Table, Workspace


class Endpoints(set[tuple[Workspace, str]]):
    pass


class NewEndpoint(Body):
    name: str
    endpoint_type: Literal["STANDARD"]


class DeltaSync(Body):
    source_table: str
    pipeline_type: Literal["TRIGGERED", "CONTINUOUS"] = "TRIGGERED"


class NewIndex(Body):
    name: str
    endpoint_name: str
    primary_key: str
    index_type: Literal["DELTA_SYNC"]
    delta_sync_index_spec: DeltaSync


@workspace_api("POST", "/vector-search/endpoints")
def create_endpoint(call: Call, body: NewEndpoint) -> Json:
    call.caller.require_entitlement("workspace-access")
    endpoints = call.backend.store(Endpoints)
    if (call.caller.workspace, body.name) in endpoints:
        raise AlreadyExists(f"Endpoint {body.name} already exists.")
    endpoints.add((call.caller.workspace, body.name))
    return body.given() | {"creator": call.principal.name, "endpoint_status": {"state": "ONLINE"}}


@workspace_api("POST", "/vector-search/indexes")
def create_index(call: Call, body: NewIndex) -> Json:
    if (call.caller.workspace, body.endpoint_name) not in call.backend.store(Endpoints):
        raise NotFound(f"Endpoint {body.endpoint_name} does not exist.")
    source = securables.find(call.caller, Table, body.delta_sync_index_spec.source_table)
    call.caller.require("SELECT", source)
    if source.row_filter or any(column.mask for column in source.columns):
        raise InvalidParameterValue(f"{source} has a row filter or column mask, and cannot be indexed.")
    schema_name, _, name = body.name.rpartition(".")
    schema = securables.find(call.caller, Schema, schema_name)
    index = SearchIndex(name=name, parent=schema, owner=call.principal, settings=body.given(without=("name",)))
    return _describe(securables.create(call.caller, index))


@workspace_api("GET", "/vector-search/indexes/{name}")
def get_index(call: Call, name: str) -> Json:
    return _describe(_find(call, name))


@workspace_api("DELETE", "/vector-search/indexes/{name}")
def delete_index(call: Call, name: str) -> None:
    securables.drop(call.caller, _find(call, name))


def _find(call: Call, name: str) -> SearchIndex:
    index = securables.find(call.caller, Table, name)
    call.caller.require_visible(index)
    if not isinstance(index, SearchIndex):
        raise NotFound(f"{index} is not an index.")
    return index


def _describe(index: SearchIndex) -> Json:
    return index.settings | {"name": index.full_name, "creator": index.created_by}
