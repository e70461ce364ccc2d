"""Finds code that decides its own catalog, where it should be given one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tenancy.operations.lint.catalog_names import CatalogNames
from tenancy.operations.lint.files import Unreadable, is_pulumi_program, is_supported, read_text, walk
from tenancy.operations.lint.guesses import Guesses
from tenancy.operations.lint.passages import Passage, passages_in

Rule = Literal["hard-coded-catalog", "guessed-environment"]

COMMON_ENVIRONMENTS = ("dev", "development", "test", "qa", "uat", "staging", "prd", "prod", "production")


@dataclass(frozen=True, order=True)
class Finding:
    path: str
    cell: int | None
    """In an .ipynb file, where `line` counts from the top of the cell."""
    line: int
    rule: Rule
    message: str

    def __str__(self) -> str:
        cell = f"cell {self.cell}:" if self.cell else ""
        return f"{self.path}:{cell}{self.line}: {self.rule}: {self.message}"


@dataclass
class Result:
    findings: list[Finding] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    """The reason, by path."""
    checked: int = 0
    pulumi_files: int = 0
    """They declare the catalogs, so they may name them."""
    unsupported: list[str] = field(default_factory=list)
    """Files of other types that were asked for by name."""


class Linter:
    def __init__(self, catalogs: Iterable[str] = (), environments: Iterable[str] = ()) -> None:
        known_environments = sorted({*COMMON_ENVIRONMENTS, *environments})
        self._names = CatalogNames(catalogs, known_environments)
        self._guesses = Guesses(known_environments)

    def check(self, paths: Iterable[Path]) -> Result:
        result = Result()
        for path in walk(paths, unlistable=result.unreadable.__setitem__):
            try:
                self._check_file(path, result)
            except Unreadable as reason:
                result.unreadable[str(path)] = str(reason)
        return result

    def _check_file(self, path: Path, result: Result) -> None:
        if not is_supported(path) and path.exists():
            result.unsupported.append(str(path))
        elif is_pulumi_program(path, text := read_text(path)):
            result.pulumi_files += 1
        else:
            result.findings += self._findings(str(path), passages_in(text, path.suffix.lower()))
            result.checked += 1

    def _findings(self, path: str, passages: list[Passage]) -> list[Finding]:
        findings = {
            Finding(path, passage.cell, passage.line_of(offset), rule, message)
            for passage, offset, rule, message in self._hits(passages)
            if passage.line_of(offset) not in passage.ignored_lines
        }
        return sorted(findings)

    def _hits(self, passages: list[Passage]) -> Iterator[tuple[Passage, int, Rule, str]]:
        for passage in passages:
            for offset, name in self._names.find(passage):
                yield passage, offset, "hard-coded-catalog", f"{name} is written out. Take the catalog as a parameter."
        for passage, offset, clue in self._guesses.find(passages):
            yield passage, offset, "guessed-environment", f"this goes by {clue}. Take the catalog as a parameter."
