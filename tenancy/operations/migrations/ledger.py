"""Where a target's history and lease are kept: in the body of a function, `tenancy_migrations_<revision>`.

A table would not do, because a tenant's writers hold MODIFY, which covers its rows and its properties. They cannot
replace or drop a function that the admin group owns, and cannot hand one of their own to that group.

Every write is a compare-and-swap, as a commit to Delta's log is: it creates the next revision, and Unity Catalog lets
only one function have that name. A revision counts once the admin group owns it; older ones are then dropped. So of
two runs one takes the lease, and a run that has lost its lease cannot record the intent that each statement needs.
"""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import sqlglot
from databricks.sdk.errors import NotFound
from pydantic import Field

from tenancy.clients.databricks import Json
from tenancy.model import sql
from tenancy.model.names import MIGRATION_HISTORY
from tenancy.operations.migrations.connection import Connection
from tenancy.operations.migrations.history import FORMAT, History, Stored, now

_ENTRY_NAME = re.compile(rf"{MIGRATION_HISTORY}([1-9][0-9]*)")


class Overtaken(Exception):
    """Someone else has written to the ledger since it was read."""


class Unreadable(Exception):
    pass


class Entry(Stored):
    format: int = FORMAT
    history: History
    run: str = Field(pattern=r"^[\w-]+$")
    leased: bool
    at: datetime
    nonce: str
    """Tells our function from one that someone else made in the same instant, or in anticipation."""


@dataclass(frozen=True)
class Lease:
    run: str
    renewed_at: datetime | None


class Ledger:
    """Reads itself when it is made. One thread uses it at a time."""

    def __init__(self, connection: Connection, schemas: tuple[str, ...]) -> None:
        self._connection, self._home = connection, schemas[0]
        at_home = self._list(self._home)
        self._functions = next(filter(self._latest, chain([at_home], map(self._list, schemas[1:]))), at_home)
        self._revision = self._latest(self._functions)
        self._entry = _parse(self._functions[self._revision]) if self._revision else None
        self._claim = at_home.get(self._revision + 1)
        self.is_displaced = self._functions is not at_home

    @property
    def history(self) -> History:
        return self._entry.history if self._entry else History()

    @property
    def lease(self) -> Lease | None:
        """A next revision that does not count yet is a lease too: its writer may be about to finish it."""
        if self._claim:
            try:
                claimed = _parse(self._claim)
            except Unreadable:
                return Lease(self._claim["owner"], None)
            return Lease(claimed.run, claimed.at)
        return Lease(self._entry.run, self._entry.at) if self._entry and self._entry.leased else None

    def write(self, history: History, run: str, *, leased: bool) -> None:
        """Raises `Overtaken`."""
        entry = Entry(history=history, run=run, leased=leased, at=now(), nonce=secrets.token_hex(8))
        revision, text = self._revision + 1, entry.model_dump_json()
        name = f"{self._home}.{MIGRATION_HISTORY}{revision}"
        self._connection.execute(
            f"CREATE FUNCTION IF NOT EXISTS {sql.full_name(name)}() RETURNS STRING RETURN {sql.literal(text)}"
        )
        functions = self._list(self._home)
        if revision not in functions or _text(functions[revision]) != text:
            raise Overtaken
        if self._latest(functions) != (0 if self.is_displaced else self._revision):
            # The name was free only because that revision has come and gone.
            self._drop(name)
            raise Overtaken
        try:
            committed = self._connection.give_to_admins(f"/functions/{name}")
        except NotFound:
            raise Overtaken from None
        if _text(committed) != text:
            raise Overtaken
        superseded = [each for each in (*self._functions.values(), *functions.values()) if self._counts(each)]
        self._functions, self._revision, self._entry, self.is_displaced = {revision: committed}, revision, entry, False
        for full_name in {each["full_name"] for each in superseded} - {name}:
            self._drop(full_name)

    def break_lease(self, run: str) -> None:
        """Raises `Overtaken` if its holder turns out to be alive."""
        if self._claim:
            self._drop(self._claim["full_name"])
            self._claim = None
        self.write(self.history, run, leased=False)

    def _list(self, schema: str) -> dict[int, Json]:
        catalog, _, name = schema.partition(".")
        listed = self._connection.unity_catalog.pages("/functions", "functions", catalog_name=catalog, schema_name=name)
        return {int(named[1]): each for each in listed if (named := _ENTRY_NAME.fullmatch(each["name"]))}

    def _counts(self, function: Json) -> bool:
        return bool(function["owner"] == self._connection.admin_group)

    def _latest(self, functions: dict[int, Json]) -> int:
        return max((revision for revision, function in functions.items() if self._counts(function)), default=0)

    def _drop(self, full_name: str) -> None:
        with suppress(NotFound):
            self._connection.unity_catalog.request("DELETE", f"/functions/{full_name}")


def _text(function: Json) -> str:
    """The string that it returns."""
    try:
        tokens = sqlglot.tokenize(function.get("routine_definition") or "", read="databricks")
    except sqlglot.TokenError:
        return ""
    return tokens[0].text if len(tokens) == 1 else ""


def _parse(function: Json) -> Entry:
    try:
        stored = json.loads(_text(function))
        if stored["format"] == FORMAT:
            return Entry.model_validate(stored)
    except (ValueError, TypeError, KeyError, RecursionError):
        raise Unreadable(f"{function['full_name']} does not hold a history. Restore its body.") from None
    raise Unreadable(f"{function['full_name']} has format {stored['format']}, not {FORMAT}. Upgrade tenancy.")
