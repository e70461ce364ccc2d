"""Creating and updating catalogs, schemas and volumes. Tables and functions are created by SQL."""

from typing import Literal

from pydantic import Field

from .. import securables
from ..errors import InvalidParameterValue
from ..routing import Body, Call, Json, unity_catalog
from ..state import Catalog, Function, Schema, Securable, Table, Volume
from . import providers
from .securables import Change, OwnerChange, apply_change
from .shapes import describe


class NewContainer(Body):
    name: str
    comment: str | None = None
    properties: dict[str, str] = Field(default_factory=dict)
    storage_root: str | None = None


class NewCatalog(NewContainer):
    provider_name: str | None = None
    share_name: str | None = None


class NewSchema(NewContainer):
    catalog_name: str


class NewVolume(Body):
    name: str
    catalog_name: str
    schema_name: str
    volume_type: Literal["MANAGED", "EXTERNAL"]
    storage_location: str | None = None
    comment: str | None = None


class SchemaChange(Change):
    properties: dict[str, str] | None = None


class CatalogChange(SchemaChange):
    isolation_mode: Literal["OPEN", "ISOLATED"] | None = None


@unity_catalog("POST", "/catalogs")
def create_catalog(call: Call, body: NewCatalog) -> Json:
    if body.provider_name or body.share_name:
        return describe(providers.mount(call, body.name, body.provider_name or "", body.share_name or ""))
    catalog = Catalog(parent=call.caller.metastore, owner=call.principal, **body.given())
    return describe(securables.create(call.caller, catalog))


@unity_catalog("POST", "/schemas")
def create_schema(call: Call, body: NewSchema) -> Json:
    catalog = securables.find(call.caller, Catalog, body.catalog_name)
    schema = Schema(parent=catalog, owner=call.principal, **body.given(without=("catalog_name",)))
    return describe(securables.create(call.caller, schema))


@unity_catalog("POST", "/volumes")
def create_volume(call: Call, body: NewVolume) -> Json:
    if (body.volume_type == "EXTERNAL") != bool(body.storage_location):
        raise InvalidParameterValue("An external volume needs a storage_location, and a managed one takes none.")
    volume = Volume(
        name=body.name,
        parent=securables.find(call.caller, Schema, f"{body.catalog_name}.{body.schema_name}"),
        owner=call.principal,
        comment=body.comment,
        storage_root=body.storage_location or None,
    )
    return describe(securables.create(call.caller, volume))


@unity_catalog("PATCH", "/catalogs/{name}")
def update_catalog(call: Call, name: str, body: CatalogChange) -> Json:
    return _update(call, Catalog, name, body)


@unity_catalog("PATCH", "/schemas/{name}")
def update_schema(call: Call, name: str, body: SchemaChange) -> Json:
    return _update(call, Schema, name, body)


@unity_catalog("PATCH", "/volumes/{name}")
def update_volume(call: Call, name: str, body: Change) -> Json:
    return _update(call, Volume, name, body)


@unity_catalog("PATCH", "/tables/{name}")
def update_table(call: Call, name: str, body: OwnerChange) -> Json:
    return _update(call, Table, name, body)


@unity_catalog("PATCH", "/functions/{name}")
def update_function(call: Call, name: str, body: OwnerChange) -> Json:
    return _update(call, Function, name, body)


@unity_catalog("GET", "/tables/{name}/exists")
def table_exists(call: Call, name: str) -> Json:
    schema_name, _, table_name = name.lower().rpartition(".")
    schema = securables.find(call.caller, Schema, schema_name)
    call.caller.require_visible(schema)
    return {"table_exists": table_name in schema.named(Table)}


def _update(call: Call, securable_type: type[Securable], name: str, change: OwnerChange) -> Json:
    securable = securables.find(call.caller, securable_type, name)
    apply_change(call, securable, change)
    return describe(securable)
