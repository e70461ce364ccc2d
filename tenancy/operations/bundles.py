"""Databricks Asset Bundle targets and variables, from the stacks' outputs."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tenancy.model import names
from tenancy.model.problems import Problem, Refused, suggest
from tenancy.operations.catalogs import Outputs, environment_catalog, is_shared

_SIGNATURE = "Written by `tenancy bundle-vars`"
_HEADER = f"# {_SIGNATURE}, which overwrites it. List it under `include:` in databricks.yml.\n"

_DESCRIPTIONS = {
    "catalog": "The catalog that this target works in",
    "warehouse_id": "The SQL warehouse of this target's workspace",
    "service_principal": "The application ID that this target runs as",
    "tenant": "The tenant's ID",
    "tenant_key": "The tenant's key in its row pool's tables",
    "schema": "The schema that a schema pool's tenant publishes in",
}
_CATALOG_PREFIX = "catalog_"


@dataclass(frozen=True)
class Target:
    name: str
    host: str
    variables: Mapping[str, str]


def targets(deployed: Mapping[str, Outputs], catalog: str | None = None, tenants: Collection[str] = ()) -> list[Target]:
    """One for each environment, and one for each of `tenants` in each environment where it is active."""
    if unknown := sorted(set(tenants) - (active := active_tenants(deployed))):
        raise Refused(Problem("--tenant", f"no active tenant is {name!r}", suggest(name, active)) for name in unknown)
    found = []
    for environment, outputs in sorted(deployed.items()):
        found.append(_environment_target(environment, outputs, catalog))
        found += [_tenant_target(environment, outputs, name) for name in sorted(_active(outputs) & set(tenants))]
    if problems := list(_references(found)):
        raise Refused(problems)
    return found


def active_tenants(deployed: Mapping[str, Outputs]) -> set[str]:
    """Any other tenant's service principal is disabled, so nothing could run as it."""
    return {name for outputs in deployed.values() for name in _active(outputs)}


def as_yaml(targets: list[Target]) -> str:
    used = sorted({"catalog", *(name for target in targets for name in target.variables)})
    document = {
        "variables": {name: _definition(name, targets) for name in used},
        "targets": {_Text(target.name): _settings(target) for target in targets},
    }
    return _HEADER + yaml.dump(document, Dumper=_Dumper, sort_keys=False, width=2**30)


def write(targets: list[Target], path: Path) -> None:
    try:
        if path.is_file() and (before := path.read_bytes()) and _SIGNATURE.encode() not in before:
            raise Refused([Problem(str(path), "it is not a file that this command wrote", "Give another --output.")])
        path.write_text(as_yaml(targets), encoding="utf-8", newline="\n")
    except OSError as error:
        raise Refused(
            [Problem(str(path), f"it cannot be written: {error.strerror}", "Give another --output.")]
        ) from None


def _active(outputs: Outputs) -> set[str]:
    return {name for name, tenant in outputs["tenants"].items() if tenant["status"] == "active"}


def _environment_target(environment: str, outputs: Outputs, catalog: str | None) -> Target:
    own = environment_catalog(environment, outputs, catalog) or {}
    variables = {
        "catalog": own.get("catalog"),
        "service_principal": own.get("service_principal"),
        **{_CATALOG_PREFIX + name: each["catalog"] for name, each in outputs["catalogs"].items()},
    }
    return _target(environment, outputs, variables)


def _tenant_target(environment: str, outputs: Outputs, name: str) -> Target:
    tenant = outputs["tenants"][name]
    # A catalog cannot be seen from another metastore.
    neighbours = {} if tenant["isolation"] == "metastore" else outputs["catalogs"]
    variables = {
        "catalog": tenant["catalog"],
        "service_principal": tenant["service_principal"],
        "tenant": name,
        "tenant_key": tenant.get("key"),
        "schema": tenant["schemas"][-1] if tenant["isolation"] == "schema" else None,
        **{_CATALOG_PREFIX + shared: each["catalog"] for shared, each in neighbours.items() if is_shared(each)},
    }
    return _target(names.catalog(name, environment), tenant, variables)


def _target(name: str, workspace: Outputs, variables: Mapping[str, str | None]) -> Target:
    variables = {**variables, "warehouse_id": workspace["warehouse_id"]}
    return Target(name, workspace["workspace_url"], {k: v for k, v in sorted(variables.items()) if v is not None})


def _references(targets: list[Target]) -> Iterator[Problem]:
    for target in targets:
        for name, value in target.variables.items():
            if "${" in value:
                what = f"a bundle would read its {name} {value!r} as a reference, and has no way to escape one"
                yield Problem(f"target {target.name}", what, "Leave this tenant out, and pass the value another way.")


def _definition(name: str, targets: list[Target]) -> dict[str, str]:
    description = _DESCRIPTIONS.get(name) or f"The catalog declared as {name.removeprefix(_CATALOG_PREFIX)}"
    # A bundle refuses a target in which any variable has no value. For `catalog`, that is the right outcome.
    is_optional = name != "catalog" and any(name not in target.variables for target in targets)
    return {"description": description, **({"default": _Text("")} if is_optional else {})}


def _settings(target: Target) -> dict[str, Any]:
    variables = {name: _Text(value) for name, value in target.variables.items()}
    principal = target.variables.get("service_principal")
    return {
        "workspace": {"host": _Text(target.host)},
        **({"run_as": {"service_principal_name": _Text(principal)}} if principal else {}),
        "variables": variables,
    }


class _Text(str):
    """Always quoted. PyYAML would leave an ID such as 12e34 bare, which other parsers read as a number."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(_Text, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"'))
