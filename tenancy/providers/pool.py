"""A row pool's data: the rows of its mapping table, and the rows that a purged tenant leaves behind."""

from collections.abc import Iterator

from tenancy.clients import CloudError
from tenancy.clients.databricks import Json
from tenancy.model import names, sql
from tenancy.model.packing import pack, unpack
from tenancy.model.planning.rules import key_literal
from tenancy.providers.base import Props, Provider
from tenancy.providers.sql import SqlInputs

Mapped = tuple[str, str, bool, bool]

_ROWS_PER_STATEMENT = 5_000
_COLUMNS = ("tenant_key", "principal", "is_group", "active")


class MappingInputs(SqlInputs):
    key_type: str
    rows: list[Mapped] | str

    @property
    def declared(self) -> set[Mapped]:
        return set(map(tuple, unpack(self.rows)))


class MappingRowsProvider(Provider[MappingInputs]):
    """Authoritative, and applies only the difference: removals first, so that a person who moves never sees both."""

    inputs = MappingInputs
    identity = ("full_name",)

    def apply(self, wanted: MappingInputs, before: MappingInputs | None) -> None:
        declared, live = wanted.declared, _live_rows(wanted)
        delete_rows(wanted, live - declared)
        values = ", ".join(f"s.{column}" for column in _COLUMNS)
        _merge(wanted, declared - live, f"NOT MATCHED THEN INSERT ({', '.join(_COLUMNS)}) VALUES ({values})")

    def observe(self, wanted: MappingInputs, id_: str) -> Props | None:
        if not wanted.unity_catalog.find(f"/tables/{wanted.full_name}"):
            return None
        return {"rows": pack(sorted(_live_rows(wanted)))}


def delete_rows(table: MappingInputs, rows: set[Mapped]) -> None:
    _merge(table, rows, "MATCHED THEN DELETE")


def _merge(table: MappingInputs, rows: set[Mapped], action: str) -> None:
    same_row = " AND ".join(f"t.{column} = s.{column}" for column in _COLUMNS)
    for source in _sources(sorted(rows), table.key_type):
        table.execute(f"MERGE INTO {table.quoted} AS t USING ({source}) AS s ON {same_row} WHEN {action}")


def _live_rows(inputs: MappingInputs) -> set[Mapped]:
    # The filter passes no row that has a NULL, so such rows are neither drift nor a leak.
    whole = " AND ".join(f"{column} IS NOT NULL" for column in _COLUMNS)
    rows = inputs.execute(f"SELECT {', '.join(_COLUMNS)} FROM {inputs.quoted} WHERE {whole}")
    return {(str(key), str(name), is_group == "true", active == "true") for key, name, is_group, active in rows}


def _sources(rows: list[Mapped], key_type: str) -> Iterator[str]:
    for start in range(0, len(rows), _ROWS_PER_STATEMENT):
        values = ", ".join(_values(row, key_type) for row in rows[start : start + _ROWS_PER_STATEMENT])
        yield f"SELECT * FROM VALUES {values} AS v({', '.join(_COLUMNS)})"


def _values(row: Mapped, key_type: str) -> str:
    key, principal, is_group, active = row
    others: list[sql.Value] = [principal, is_group, active]
    return f"({key_literal(key, key_type)}, {', '.join(map(sql.literal, others))})"


class PoolRowsInputs(SqlInputs):
    """`full_name` is the pool's catalog."""

    name: str
    key_column: str
    key_type: str
    maintenance_group: str
    keys: list[str] | str
    purging: list[str] | str


class PoolRowsProvider(Provider[PoolRowsInputs]):
    """The rows of some tenants. Those of a key are deleted when it goes while it is purging, and never otherwise."""

    inputs = PoolRowsInputs
    identity = ("full_name", "name")

    def apply(self, wanted: PoolRowsInputs, before: PoolRowsInputs | None) -> None:
        if before:
            _purge(wanted, set(unpack(before.purging)) - set(unpack(wanted.keys)))

    def remove(self, deployed: PoolRowsInputs, id_: str) -> None:
        _purge(deployed, set(unpack(deployed.purging)))


def _purge(pool: PoolRowsInputs, keys: set[str]) -> None:
    if not keys or not pool.unity_catalog.find(f"/catalogs/{pool.full_name}"):
        return
    # A filter binds the deployer too. Unless it is exempt, DELETE finds nothing and reports success.
    exemption = sql.is_member(pool.maintenance_group)
    if pool.execute(f"SELECT {exemption}") != [["true"]]:
        raise CloudError(
            f"The deployer is not in {pool.maintenance_group}, so it cannot see the rows to purge. "
            "Run `pulumi up --refresh`; a new membership can take some minutes to apply."
        )
    tables = list(_keyed_tables(pool))
    for table in tables:
        if row_filter := table.get("row_filter"):
            body = pool.unity_catalog.get(f"/functions/{row_filter['function_name']}")["routine_definition"]
            if not body.strip().startswith(f"{exemption} OR "):
                raise CloudError(
                    f"The filter of {table['full_name']} does not exempt {pool.maintenance_group}, so it could hide "
                    "rows from the purge. Run `pulumi up --refresh`, or drop the table if it is not declared."
                )
    theirs = f"{sql.identifier(pool.key_column)} IN ({', '.join(key_literal(k, pool.key_type) for k in sorted(keys))})"
    for table in tables:
        name = sql.full_name(table["full_name"])
        pool.execute(f"DELETE FROM {name} WHERE {theirs}")
        if pool.execute(f"SELECT count(*) FROM {name} WHERE {theirs}") != [["0"]]:
            raise CloudError(f"{table['full_name']} has rows of a purged tenant again. Stop its loader and run again.")


def _keyed_tables(pool: PoolRowsInputs) -> Iterator[Json]:
    """Every table of the pool that has the key, declared or not."""
    catalog = pool.unity_catalog
    for schema in catalog.pages("/schemas", "schemas", catalog_name=pool.full_name):
        if schema["name"] in (names.GOVERNANCE_SCHEMA, "information_schema"):
            continue
        for listed in catalog.pages("/tables", "tables", catalog_name=pool.full_name, schema_name=schema["name"]):
            table = catalog.get(f"/tables/{listed['full_name']}")
            types = {column["name"].lower(): column["type_text"] for column in table.get("columns", ())}
            if table["table_type"] == "VIEW" or pool.key_column.lower() not in types:
                continue
            if sql.data_type(types[pool.key_column.lower()]) != pool.key_type:
                raise CloudError(
                    f"The {pool.key_column} of {table['full_name']} is not {pool.key_type.upper()}, so a purge could "
                    "match another tenant's rows. Correct or drop that table."
                )
            yield table
