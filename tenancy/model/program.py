"""Everything that a program declared, before it is narrowed to one environment."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from os import PathLike
from typing import Any

from tenancy.model.declaration import mistakes_in
from tenancy.model.fields import as_tuple
from tenancy.model.problems import Problem, Refused, suggest
from tenancy.model.roster import MOST_ROWS, RosterEntry, read_roster
from tenancy.model.settings import ACCOUNT_STACK, Project
from tenancy.model.specs import CrossingSpec, RowPoolSpec, Spec, TenantSpec, key_type_of
from tenancy.model.workloads import WorkloadSpec

USUAL_ENVIRONMENTS = frozenset({"dev", "test", "prod"})
# These are mappings in their own right.
NEVER_BY_ENVIRONMENT = frozenset({"tags", "roster"})


@dataclass(frozen=True)
class Declared:
    """One line of the program. Most arguments may be a mapping by environment."""

    spec: type[Spec] | type[CrossingSpec] | type[WorkloadSpec]
    where: str
    arguments: Mapping[str, Any]

    def __post_init__(self) -> None:
        # Arguments are read once for each environment, which would leave a generator empty after the first.
        object.__setattr__(self, "arguments", _rereadable(self.arguments))

    def exists_in(self, environment: str) -> bool:
        environments = self.arguments.get("environments")
        return environments is None or environment in as_tuple(environments)

    def is_in_stack(self, project: Project) -> bool:
        in_cell = self.arguments_in(project.stack).get("cell") == project.cell
        return in_cell and project.stack != ACCOUNT_STACK and self.exists_in(project.stack)

    def arguments_in(self, environment: str) -> dict[str, Any]:
        arguments = {key: value for key, value in self.arguments.items() if key != "environments"}
        for key, by_environment in self.by_environment():
            del arguments[key]
            if environment in by_environment:
                arguments[key] = by_environment[environment]
        return arguments

    def by_environment(self) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for key, value in self.arguments.items():
            if isinstance(value, Mapping) and (key not in NEVER_BY_ENVIRONMENT or _is_roster_per_stack(key, value)):
                yield key, value


def _rereadable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _rereadable(item) for key, item in value.items()}
    # One past the limit, so that an endless roster is refused as too long.
    return list(islice(value, MOST_ROWS + 1)) if isinstance(value, Iterator) else value


def _is_roster_per_stack(key: str, value: Mapping[Any, Any]) -> bool:
    """A roster may itself map keys to members; one for each environment has files or rows as its values."""

    def is_roster(item: object) -> bool:
        rows = isinstance(item, list | tuple) and any(isinstance(row, list | tuple) for row in item)
        return rows or isinstance(item, Mapping | PathLike) or (isinstance(item, str) and item.lower().endswith(".csv"))

    return key == "roster" and (
        any(map(is_roster, value.values())) or (bool(value) and value.keys() <= USUAL_ENVIRONMENTS)
    )


@dataclass(frozen=True)
class EnvironmentSpecs:
    components: tuple[Spec, ...]
    crossings: tuple[CrossingSpec, ...]
    problems: tuple[Problem, ...]
    invalid: frozenset[str]
    """Names that are declared but could not be validated: they are not missing, only wrong."""
    workloads: tuple[WorkloadSpec, ...]
    tenant_names: frozenset[str]
    """Of every environment."""


@dataclass
class Program:
    declared: list[Declared] = field(default_factory=list)
    _rosters: dict[tuple[int, str, str], tuple[RosterEntry, ...] | Refused] = field(default_factory=dict)

    def specs_in(self, environment: str) -> EnvironmentSpecs:
        valid, problems, invalid = [], [], set()
        for declared in self.declared:
            if not declared.exists_in(environment):
                continue
            arguments = declared.arguments_in(environment)
            mistakes = self._read_roster(arguments) if declared.spec is RowPoolSpec else []
            spec = declared.spec(where=declared.where, **arguments)
            if mistakes := [*mistakes, *mistakes_in(spec)]:
                problems += mistakes
                invalid.add(str(arguments.get("name")))
            else:
                valid.append(spec)
        return EnvironmentSpecs(
            tuple(spec for spec in valid if isinstance(spec, Spec)),
            tuple(spec for spec in valid if isinstance(spec, CrossingSpec)),
            tuple(problems),
            frozenset(invalid),
            tuple(spec for spec in valid if isinstance(spec, WorkloadSpec)),
            frozenset(str(each.arguments["name"]) for each in self.declared if each.spec is TenantSpec),
        )

    def unknown_environments(self, environments: list[str]) -> Iterator[Problem]:
        known = USUAL_ENVIRONMENTS.union(environments)
        for declared in self.declared:
            named = [*declared.by_environment(), ("environments", declared.arguments.get("environments") or ())]
            if isinstance(declared.arguments.get("environments"), Mapping):
                yield Problem(f"{declared.where}, environments", "it is a mapping", "Write a list: ['dev', 'prod'].")
                continue
            for key, value in named:
                for name in value if isinstance(value, Mapping) else as_tuple(value):
                    if not isinstance(name, str) or name not in known:
                        what = f"{name!r} is not an environment"
                        yield Problem(f"{declared.where}, {key}", what, suggest(str(name), known))

    def _read_roster(self, arguments: dict[str, Any]) -> list[Problem]:
        if (source := arguments.pop("roster", None)) is None:
            return []
        key_column = str(arguments.get("key_column", "tenant_id"))
        key_type = key_type_of(as_tuple(arguments.get("tables", ())), key_column)
        if (read := (id(source), key_column, key_type)) not in self._rosters:
            try:
                self._rosters[read] = read_roster(source, key_column, key_type)
            except Refused as refusal:
                self._rosters[read] = refusal
        if isinstance(roster := self._rosters[read], Refused):
            return list(roster.problems)
        arguments["roster"] = roster
        return []
