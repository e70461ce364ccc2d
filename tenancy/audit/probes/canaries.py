"""Planting canaries as the deployer, and removing them.

A canary table is named for its run and for the time at which that run expires. Rows in a pool's own tables have
nothing but a key, so runs share them: each run's canary table is its claim on them, and the last one out deletes them.
"""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from databricks.sdk.errors import NotFound

from tenancy.audit.probes.proof import Leftover
from tenancy.audit.probes.replies import Reply, ask_as_deployer, describe
from tenancy.audit.probes.subjects import CANARY_COLUMN, Canary, CanaryTable
from tenancy.clients import CLOUD_ERRORS, databricks
from tenancy.clients.databricks import UNITY_CATALOG, Api
from tenancy.model import names, sql

_TABLE_NAME = re.compile(r"tenancy_canary_(\d{10})_[0-9a-f]{8}")


def new_table_name(expires: datetime) -> str:
    return f"tenancy_canary_{expires.timestamp():.0f}_{secrets.token_hex(4)}"


class Planting:
    """One canary table, and the rows that go with it. One thread uses it at a time."""

    def __init__(self, table: CanaryTable, canaries: Iterable[Canary]) -> None:
        self.table = table
        self.failures: dict[str, str] = {}
        """Why a table has no canaries, by its name."""
        self._rows: dict[str, list[Canary]] = defaultdict(list)
        for canary in canaries:
            if not canary.view_of:
                self._rows[canary.table].append(canary)
        self._pool_tables = [name for name in self._rows if name != table.full_name]
        self._begun = self._created = False
        self._out_of_reach: set[str] = set()

    def plant(self) -> None:
        self._begun = True
        if failure := self._create_table():
            self.failures = dict.fromkeys(self._rows, failure)
            return
        self._created = True
        self._insert(self.table.full_name)
        self.plant_pool_rows()

    def plant_pool_rows(self) -> None:
        self._out_of_reach.clear()
        for name in self._pool_tables:
            if self._insert(name) and not self._ask_for_rows("SELECT count(*)", name).found_rows:
                self._out_of_reach.add(name)

    def remove(self) -> Iterator[Leftover]:
        if not self._begun:
            return
        try:
            # Dropped before looking for others, so that of two runs that end together at least one sees none.
            self._drop(self.table.full_name)
            shared_with_another_run = self._sweep()
        except CLOUD_ERRORS as error:
            rows = ", and the canary rows of its pool" if self._pool_tables else ""
            yield Leftover(f"table {self.table.full_name}{rows}", describe(error))
            return
        if self._created and not shared_with_another_run:
            yield from self._delete_pool_rows()

    def _create_table(self) -> str | None:
        name, column, plan = sql.full_name(self.table.full_name), sql.identifier(CANARY_COLUMN), self.table.row_pool
        statements = [f"CREATE TABLE IF NOT EXISTS {name} ({column} STRING)"]
        if plan and plan.pool and plan.catalog:
            row_filter = sql.full_name(names.canary_filter(plan.catalog.name))
            definition = f"({column} {plan.pool.key_type}) WITH ROW FILTER {row_filter} ON ({column})"
            statements = [
                f"CREATE TABLE IF NOT EXISTS {name} {definition}",
                f"GRANT SELECT ON TABLE {name} TO {sql.identifier(self.table.access_group)}",
            ]
        replies = (ask_as_deployer(self.table.workspace, statement) for statement in statements)
        return next((reply.text for reply in replies if reply.kind != "answered"), None)

    def _insert(self, name: str) -> bool:
        rows = self._rows[name]
        reply = ask_as_deployer(self.table.workspace, rows[0].insert(*(row.key for row in rows)))
        if reply.kind != "answered":
            self.failures[name] = reply.text
        return reply.kind == "answered"

    def _delete_pool_rows(self) -> Iterator[Leftover]:
        for name in self._pool_tables:
            reply = self._ask_for_rows("DELETE", name)
            if reply.kind not in ("answered", "not found"):
                yield Leftover(f"canary rows in {name}", reply.text)
            elif name in self._out_of_reach:
                # A filter binds the deployer too. Unless it is exempt, DELETE finds nothing and reports success.
                yield Leftover(f"canary rows in {name}", "the deployer could not see them after it wrote them")

    def _ask_for_rows(self, verb: str, name: str) -> Reply:
        """A row that has anything beside its key is not a canary, whatever the key."""
        assert self.table.row_pool
        rows = self._rows[name]
        (columns,) = (table.columns for table in self.table.row_pool.tables if table.full_name == name)
        tests = [f"{sql.identifier(rows[0].column)} IN ({', '.join(row.key for row in rows)})"]
        tests += [f"{sql.identifier(other)} IS NULL" for other, _ in columns if other.lower() != rows[0].column.lower()]
        return ask_as_deployer(self.table.workspace, f"{verb} FROM {sql.full_name(name)} WHERE {' AND '.join(tests)}")

    def _sweep(self) -> bool:
        """Drops the tables of runs that have expired, and tells whether another's is still there."""
        catalog, schema, _ = self.table.full_name.split(".")
        listed = self._catalog.pages("/tables", "tables", catalog_name=catalog, schema_name=schema, omit_columns=True)
        expiries = {table["full_name"]: int(m[1]) for table in listed if (m := _TABLE_NAME.fullmatch(table["name"]))}
        expired = [name for name, expiry in expiries.items() if expiry < datetime.now(UTC).timestamp()]
        for name in expired:
            self._drop(name)
        return len(expired) < len(expiries)

    def _drop(self, full_name: str) -> None:
        # By REST, which works when the warehouse does not.
        with suppress(NotFound):
            self._catalog.request("DELETE", f"/tables/{full_name}")

    @property
    def _catalog(self) -> Api:
        return databricks.workspace(self.table.workspace.account_id, self.table.workspace.url).under(UNITY_CATALOG)
