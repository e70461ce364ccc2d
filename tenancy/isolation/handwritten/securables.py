"""What hand-written resources do in Unity Catalog."""

from typing import TypeVar

from tenancy.isolation.estate import Credential, Kind, Location, Ref, Securable, Share, Table
from tenancy.isolation.handwritten.resource import Edit, Effect, Inputs

S = TypeVar("S", bound=Securable)

_GRANTED_ON: dict[str, Kind] = {
    "catalog": "catalog",
    "schema": "schema",
    "table": "table",
    "volume": "volume",
    "function": "function",
    "model": "function",
    "external_location": "external_location",
    "storage_credential": "storage_credential",
    "credential": "storage_credential",
    "share": "share",
}


def _create(edit: Edit, inputs: Inputs, kind: Kind, form: type[S]) -> S:
    before = edit.securable(kind, inputs.full_name(), inputs)
    owner = edit.named(inputs.text("owner")) if inputs.text("owner") else edit.creator
    created = edit.estate.add(form(before.ref, owner, before.grants))
    created.url = inputs.first("url", "storage_root", "storage_location") or None
    if inputs.text("isolation_mode").endswith("ISOLATED"):
        created.isolated, created.bindings = True, {edit.home(inputs).id: "read_write"}
    return created


def _plain(kind: Kind) -> Effect:
    def add(edit: Edit, inputs: Inputs) -> None:
        _create(edit, inputs, kind, Securable)

    return add


def _credential(edit: Edit, inputs: Inputs) -> None:
    role_arn = inputs.text("aws_iam_role", "role_arn") or None
    _create(edit, inputs, "storage_credential", Credential).role_arn = role_arn


def _location(edit: Edit, inputs: Inputs) -> None:
    credential = inputs.text("credential_name").lower()
    _create(edit, inputs, "external_location", Location).credential = credential


def _table(edit: Edit, inputs: Inputs) -> None:
    columns = {column.text("name"): column.first("type", "type_text").lower() for column in inputs.blocks("columns")}
    definition = inputs.text("view_definition")
    table = _create(edit, inputs, "table", Table)
    table.columns = columns
    if definition:
        table.form, table.definition = "view", definition


def _search_index(edit: Edit, inputs: Inputs) -> None:
    source = inputs.text("delta_sync_index_spec", "source_table")
    dependencies = (_table_named(edit, source, inputs).ref,) if source else ()
    index = _create(edit, inputs, "table", Table)
    index.form, index.dependencies = "search_index", dependencies


def _table_named(edit: Edit, name: str, inputs: Inputs) -> Table:
    found = edit.securable("table", name, inputs)
    return found if isinstance(found, Table) else edit.estate.add(Table(found.ref))


def _granted_on(edit: Edit, kind: Kind, name: str, inputs: Inputs) -> Securable:
    return _table_named(edit, name, inputs) if kind == "table" else edit.securable(kind, name, inputs)


def _share(edit: Edit, inputs: Inputs) -> None:
    kinds: dict[str, Kind] = {"SCHEMA": "schema", "VOLUME": "volume", "MODEL": "function", "FUNCTION": "function"}
    objects = tuple(
        _granted_on(edit, kinds.get(shared.text("data_object_type").upper(), "table"), shared.text("name"), inputs).ref
        for shared in inputs.blocks("objects")
    )
    _create(edit, inputs, "share", Share).objects = objects


def _binding(edit: Edit, inputs: Inputs) -> None:
    kind = _GRANTED_ON.get(inputs.text("securable_type").replace("-", "_"), "catalog")
    securable = edit.securable(kind, inputs.first("securable_name", "catalog_name"), inputs)
    workspace = edit.workspace(inputs.text("workspace_id"))
    securable.bindings[workspace.id] = "read_only" if "READ_ONLY" in inputs.text("binding_type") else "read_write"


def _target(edit: Edit, inputs: Inputs) -> Securable | None:
    for argument, kind in _GRANTED_ON.items():
        if name := inputs.text(argument):
            return _granted_on(edit, kind, name, inputs)
    if metastore := inputs.text("metastore"):
        known = metastore if metastore in edit.estate.metastore_names else edit.home(inputs).metastore or metastore
        return edit.estate.securables.get(Ref(known, "metastore", known))
    return None


def _give(edit: Edit, securable: Securable, grant: Inputs) -> None:
    name = grant.text("principal")
    principal = f"recipient:{name.lower()}" if securable.ref.kind == "share" else edit.named(name)
    privileges = [privilege.upper().replace(" ", "_") for privilege in grant.texts("privileges")]
    securable.grant(edit.estate.principal(principal).name, privileges)


def _grant(edit: Edit, inputs: Inputs) -> None:
    if securable := _target(edit, inputs):
        _give(edit, securable, inputs)


def _grants(edit: Edit, inputs: Inputs) -> None:
    if securable := _target(edit, inputs):
        for grant in inputs.blocks("grants"):
            _give(edit, securable, grant)


EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(["StorageCredential", "Credential"], _credential),
    "ExternalLocation": _location,
    "Catalog": _plain("catalog"),
    "Schema": _plain("schema"),
    "Volume": _plain("volume"),
    **dict.fromkeys(["SqlTable", "Table"], _table),
    **dict.fromkeys(["VectorSearchIndex", "AiSearchIndex"], _search_index),
    "Share": _share,
    **dict.fromkeys(["WorkspaceBinding", "CatalogWorkspaceBinding"], _binding),
    "Grant": _grant,
    "Grants": _grants,
}
