"""The `migrations/` folder: one numbered series of SQL files for each kind of target."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tenancy.model.problems import Problem, Refused, suggest
from tenancy.operations.migrations.statements import Statement, understand
from tenancy.operations.migrations.tokens import Mistake, checksum, split

FOLDER = "migrations"
LARGEST_FILE_BYTES = 256 * 1024
LARGEST_TOTAL_BYTES = 4 * 1024 * 1024

_FILE_NAME = re.compile(r"v?([0-9]{1,18})(?:[-_ ].*)?\.sql", re.IGNORECASE)
_MEANT_AS_MIGRATION = re.compile(r"v?[0-9].*[^~]|.*\.sql", re.IGNORECASE)


@dataclass(frozen=True)
class Migration:
    version: int
    path: str
    """From the project's folder."""
    statements: tuple[Statement, ...]

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @cached_property
    def checksum(self) -> str:
        """Comments, layout and line endings do not count."""
        return checksum(statement.checksum for statement in self.statements)

    def where(self, statement: Statement) -> str:
        return f"{self.path}:{statement.line}"


@dataclass(frozen=True)
class Migrations:
    series: Mapping[str, tuple[Migration, ...]]
    """In order, by folder under `migrations/`. Statements that are not understood are left out."""
    problems: tuple[Problem, ...]

    @cached_property
    def flawed_paths(self) -> frozenset[str]:
        return frozenset(re.sub(r":\d+$", "", problem.where) for problem in self.problems)


def read_migrations(project: Path, known_series: Collection[str]) -> Migrations:
    """Raises `Refused` only if the folder is too large or cannot be read. Other problems are collected."""
    problems: list[Problem] = []
    found: dict[str, list[Migration]] = defaultdict(list)
    try:
        for file in _files(project / FOLDER):
            path, series = file.relative_to(project).as_posix(), file.parent.relative_to(project / FOLDER).as_posix()
            if series not in known_series:
                problems.append(Problem(path, "its folder is for no declared target", suggest(series, known_series)))
            elif not (named := _FILE_NAME.fullmatch(file.name)):
                problems.append(Problem(path, "its name is not a version and .sql", "Name it like 0001_orders.sql."))
            else:
                found[series].append(Migration(int(named[1]), path, _read_statements(file, path, problems)))
    except OSError as error:
        raise Refused(
            [Problem(str(error.filename), f"it cannot be read ({error.strerror})", "Correct that.")]
        ) from None
    ordered = {series: tuple(sorted(each, key=lambda m: m.version)) for series, each in found.items()}
    problems += (problem for each in ordered.values() for problem in _numbering_problems(each))
    return Migrations(ordered, tuple(problems))


def _files(folder: Path) -> list[Path]:
    files = sorted(_walk(folder))
    if (total := sum(file.stat().st_size for file in files)) > LARGEST_TOTAL_BYTES:
        what = f"its files have {total:,} bytes, and the limit is {LARGEST_TOTAL_BYTES:,}"
        raise Refused([Problem(FOLDER, what, "Load bulk data with a job.")])
    return files


def _walk(folder: Path) -> Iterator[Path]:
    """Unlike `rglob`, it passes over no folder that is a link or cannot be read."""
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from _walk(path)
        elif _MEANT_AS_MIGRATION.fullmatch(path.name):
            yield path


def _read_statements(file: Path, path: str, problems: list[Problem]) -> tuple[Statement, ...]:
    if (size := file.stat().st_size) > LARGEST_FILE_BYTES:
        what = f"it has {size:,} bytes, and the limit is {LARGEST_FILE_BYTES:,}"
        problems.append(Problem(path, what, "Split it, or load bulk data with a job."))
        return ()
    statements, mistakes = [], []
    try:
        for tokens in split(file.read_text(encoding="utf-8-sig")):
            try:
                statements.append(understand(tokens))
            except Mistake as mistake:
                mistakes.append(mistake)
    except Mistake as mistake:
        mistakes.append(mistake)
    except UnicodeDecodeError as error:
        mistakes.append(Mistake(error.object.count(b"\n", 0, error.start) + 1, "it is not UTF-8", "Save it as UTF-8."))
    if not statements and not mistakes:
        problems.append(Problem(path, "it has no statement", "Write one, or remove the file."))
    problems += (mistake.at(f"{path}:{mistake.line}") for mistake in mistakes)
    return tuple(statements)


def _numbering_problems(series: tuple[Migration, ...]) -> Iterator[Problem]:
    previous = None
    for migration in series:
        expected = previous.version + 1 if previous else 1
        if previous and migration.version == previous.version:
            what = f"version {migration.version} is also that of {previous.name}"
            yield Problem(migration.path, what, "Give the one that is not yet applied the next free number.")
        elif migration.version != expected:
            what = f"its version is {migration.version}, but version {expected} comes next"
            yield Problem(migration.path, what, "Restore the missing file, or number from 1 without gaps.")
        previous = migration
