"""Whether statements may run in one target: inside its own schemas, and clear of what the declaration owns."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from tenancy.model.names import MIGRATION_HISTORY
from tenancy.model.plan import TablePlan
from tenancy.model.problems import Problem, suggest
from tenancy.operations.migrations.files import Migration
from tenancy.operations.migrations.references import NAME_FIX, Name
from tenancy.operations.migrations.statements import Statement
from tenancy.operations.migrations.targets import Target
from tenancy.operations.migrations.tokens import Mistake

_IN_PROGRAM = "Change its declaration in the program, and run `pulumi up`."


class Guard:
    def __init__(self, target: Target, catalogs: Collection[str]) -> None:
        """`catalogs` are the names of all that the stack has."""
        self._target, self._catalogs = target, catalogs
        self._tables = {table.full_name.lower(): table for table in target.component.tables}
        self._views = {view.full_name.lower(): view for view in target.component.views}

    def problems(self, series: Sequence[Migration], pending: Iterable[Migration]) -> Iterator[Problem]:
        """What has been applied is not judged again: the declaration may since have taken over its tables."""
        first_spelling: dict[str, Name] = {}
        for name in (name for each in series for statement in each.statements for name in _objects(statement)):
            first_spelling.setdefault(self._target.resolve(name), name)
        for migration in pending:
            for statement in migration.statements:
                mistakes = [*self._strays(statement)] or [
                    *self._clashes(statement, first_spelling),
                    *self._trespasses(statement),
                    *self._blind_reads(statement),
                ]
                yield from (mistake.at(f"{migration.path}:{mistake.line}") for mistake in mistakes)

    def can_rehearse(self, series: Sequence[Migration]) -> bool:
        """Whether a synthetic tenant, which has only what migrations give it, can run the whole series."""
        made = set()
        for statement in (statement for migration in series for statement in migration.statements):
            if product := statement.subject if statement.action == "create" else statement.new_name:
                made.add(self._target.resolve(product))
            needed = [] if statement.opening.endswith("IF EXISTS") else map(self._target.resolve, _objects(statement))
            if any(_schema_of(name) in self._target.schemas and name not in made for name in needed):
                return False
        return not any(self.problems(series, series))

    def _strays(self, statement: Statement) -> Iterator[Mistake]:
        target = self._target
        for name in statement.qualified_names:
            if name.parts[0].name in self._catalogs:
                yield Mistake(name.line, f"{name} spells out a catalog's name", NAME_FIX)
        for name in _objects(statement):
            schema = _schema_of(target.resolve(name))
            if unknown := [p for p in name.parts if p.kind == "parameter" and p.name not in target.parameters]:
                yield Mistake(name.line, f"{unknown[0].text} has no value", suggest(unknown[0].name, target.parameters))
            elif schema in target.schemas:
                continue
            elif schema not in target.shared_schemas:
                yield Mistake(name.line, f"{name} is outside the target's own layers", NAME_FIX)
            elif name not in statement.others:
                yield Mistake(name.line, f"{name} is shared, and only to be read", "Change it in its own migrations.")

    def _clashes(self, statement: Statement, first_spelling: dict[str, Name]) -> Iterator[Mistake]:
        """Without this, `CREATE OR REPLACE` in one layer would overwrite its own source in another."""
        tenant = self._target.component.tenant
        if not (tenant and tenant.pool and len(self._target.schemas) == 1):
            return
        for name in _objects(statement):
            first = first_spelling[self._target.resolve(name)]
            if first.parts[1].name != name.parts[1].name:
                what = f"{name} and {first} are one object where all layers share a schema"
                yield Mistake(name.line, what, "Give them different names, or give the SchemaPool layers=.")

    def _trespasses(self, statement: Statement) -> Iterator[Mistake]:
        for name in filter(None, [statement.subject, statement.new_name]):
            full_name = self._target.resolve(name)
            table = None if statement.is_about_function else self._tables.get(full_name)
            is_view = not statement.is_about_function and full_name in self._views
            if name.parts[2].name.startswith(MIGRATION_HISTORY):
                yield Mistake(
                    name.line, f"names that start with {MIGRATION_HISTORY} hold the history", "Choose another name."
                )
            elif statement.action in ("append", "rewrite", "annotate"):
                continue
            elif table and table.existing:
                if statement.action != "alter" or statement.new_name or _touches_protection(statement, table):
                    what = f"the declaration protects {name}, and this could take its filter or masks away"
                    yield Mistake(name.line, what, "Leave the table, and the columns that they use, in place.")
            elif table or is_view:
                yield Mistake(name.line, f"{name} is declared, so the declaration owns its definition", _IN_PROGRAM)
            elif self._target.component.pool:
                what = f"{name} is not declared, so it would be in a row pool without the pool's filter"
                yield Mistake(name.line, what, "Declare it in the RowPool's tables= or views=.")

    def _blind_reads(self, statement: Statement) -> Iterator[Mistake]:
        """Filters and masks bind the admins too. Only a row pool exempts anyone, which is checked when it runs."""
        if self._target.component.pool or not statement.reads_rows:
            return
        for name in [*statement.others, *([statement.subject] if statement.action == "rewrite" else [])]:
            full_name = self._target.resolve(name)
            table = self._tables.get(full_name)
            if full_name in self._views or (table and (table.row_filter or table.masks)):
                what = f"{name} is filtered or masked, so this would miss rows or copy masked values"
                yield Mistake(name.line, what, "Run it as an identity that sees the table in the clear.")


def _objects(statement: Statement) -> list[Name]:
    return [statement.subject, *filter(None, [statement.new_name]), *statement.others]


def _schema_of(full_name: str) -> str:
    return full_name.rpartition(".")[0]


def _touches_protection(statement: Statement, table: TablePlan) -> bool:
    mentioned = {token.name for token in statement.tokens[statement.subject.end :] if token.is_name}
    return statement.says("ROW FILTER") or any(column.lower() in mentioned for column, _ in table.columns)
