"""`tenancy lint`: is the catalog a parameter everywhere?"""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tenancy.cli.deployed import BAD_INPUT, FINDINGS, environments_in, exit_code_of
from tenancy.model.problems import Problem, Refused
from tenancy.operations.lint import Linter, Result
from tenancy.operations.lint.files import SUFFIXES


def command(
    *paths: Path,
    catalogs: Annotated[Sequence[str], Parameter(name="--catalog", negative=(), show_default=False)] = (),
    project: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
) -> int:
    """Find hard-coded catalog names, and code that guesses its environment, in Python, SQL, notebooks and YAML.

    Parameters
    ----------
    paths
        Files and folders. By default, the current folder.
    catalogs
        A further catalog name to look for. Repeat it for more.
    project
        The folder of the project whose catalogs to look for. By default the current one, if it is a project.
    as_json
        Print JSON.
    """

    def act() -> int:
        if illegal := [name for name in catalogs if not name.replace("-", "_").isidentifier() or not name.isascii()]:
            fix = "Give --catalog once for each name, of letters, digits, underscores and hyphens."
            raise Refused(Problem("--catalog", f"{name!r} is not a catalog's name", fix) for name in illegal)
        declared, environments = _declared(project) if project or _is_project(Path()) else ([], [])
        result = Linter([*declared, *catalogs], environments).check(paths or [Path()])
        if not (result.checked or result.pulumi_files or result.unreadable):
            where = ", ".join(map(str, paths)) or "."
            raise Refused([Problem(where, "there is nothing to check", f"Name {', '.join(SUFFIXES)} files.")])
        _show(result, as_json)
        return BAD_INPUT if result.unreadable else FINDINGS if result.findings else 0

    return exit_code_of(act)


def _is_project(folder: Path) -> bool:
    if not (folder / "Pulumi.yaml").exists():
        return False
    from tenancy.model.settings import read_stack_files

    return bool(read_stack_files(folder))


def _declared(project: Path | None) -> tuple[list[str], list[str]]:
    """The catalogs of every environment, and the environments."""
    from tenancy.components.offline import read_program

    folder = project or Path.cwd()
    environments = environments_in(folder)
    stacks = read_program(folder, environments[0]).plan.stacks.values()
    return [plan.catalog.name for stack in stacks for plan in stack.components if plan.catalog], environments


def _show(result: Result, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(result), indent=2))
        return
    for finding in result.findings:
        print(finding)
    for path, reason in result.unreadable.items():
        print(f"error: {path} was not checked. {reason}", file=sys.stderr)
    counts = {
        "Findings": len(result.findings),
        "Files checked": result.checked,
        "Pulumi files skipped": result.pulumi_files,
        "Files of other types skipped": len(result.unsupported),
    }
    shown = [f"{label}: {count:,}." for label, count in counts.items() if count or label == "Findings"]
    print(" ".join(shown), file=sys.stderr)
