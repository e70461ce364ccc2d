"""`tenancy ci-schema`: a schema for the length of one command."""

import json
import os
import sys
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tenancy.cli.deployed import UNREACHABLE, deployed_outputs, exit_code_of
from tenancy.model.problems import Problem, Refused

if TYPE_CHECKING:
    from tenancy.operations.catalogs import Outputs
    from tenancy.operations.ci_schemas import CiCatalog

# As a shell reports them.
_NOT_EXECUTABLE, _NOT_FOUND = 126, 127
_MOST_HOURS = 1_000_000


def command(
    *command: str,
    run_id: str | None = None,
    catalog: str | None = None,
    sweep: Annotated[bool, Parameter(negative=())] = False,
    older_than_hours: float = 24,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
) -> int:
    """Give a command its own schema in the test environment: tenancy ci-schema --run-id 42 -- pytest.

    Parameters
    ----------
    command
        The command and its arguments, after `--`. It finds the schema in TENANCY_CI_SCHEMA. Its exit code becomes
        this one's.
    run_id
        The CI run's ID, which names the schema.
    catalog
        Which EnvironmentCatalogs to use, if there are several.
    sweep
        Run no command, and drop the schemas that killed runs left behind.
    older_than_hours
        The age from which --sweep takes a schema for leaked.
    as_json
        Print what --sweep dropped as JSON.
    """

    def act() -> int:
        if sweep and not (command or run_id):
            return _sweep(catalog, older_than_hours, as_json)
        if command and run_id is not None and not sweep:
            return _run(catalog, run_id, command)
        fix = "Write `tenancy ci-schema --run-id N -- COMMAND`, or `tenancy ci-schema --sweep`."
        raise Refused([Problem("ci-schema", "it takes either a run ID and a command, or --sweep", fix)])

    return exit_code_of(act)


def _run(chosen: str | None, run_id: str, command: Sequence[str]) -> int:
    from tenancy.operations.ci_schemas import schema_name
    from tenancy.operations.supervision import Supervisor

    name = schema_name(run_id)
    catalog, outputs = _connect(chosen)
    with Supervisor() as supervisor, catalog.schema(name, warn=lambda text: _say(f"warning: {text}")) as schema:
        _say(f"Created {schema.full_name} for this run.")
        variables = {
            "TENANCY_CI_SCHEMA": schema.full_name,
            "TENANCY_CI_CATALOG": schema.catalog,
            "TENANCY_CI_SCHEMA_NAME": schema.name,
            "TENANCY_CI_WORKSPACE_URL": outputs["workspace_url"],
            "TENANCY_CI_WAREHOUSE_ID": outputs["warehouse_id"],
        }
        try:
            return supervisor.run(command, variables)
        except OSError as error:
            _say(f"error: cannot run {command[0]!r}: {error.strerror}.")
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_EXECUTABLE


def _sweep(chosen: str | None, hours: float, as_json: bool) -> int:
    if not 0 <= hours <= _MOST_HOURS:
        raise Refused([Problem("--older-than-hours", f"{hours:g} is not an age", "Give more than your longest run.")])
    catalog, _ = _connect(chosen)
    swept = catalog.sweep(timedelta(hours=hours))
    lines = [each.failure or f"Dropped {each.schema}, created {each.created}." for each in swept]
    text = "\n".join(lines) or f"{catalog.name} has no CI schema older than {hours:g} hours."
    print(json.dumps([asdict(each) for each in swept], indent=2) if as_json else text)
    return UNREACHABLE if any(each.failure for each in swept) else 0


def _connect(chosen: str | None) -> tuple["CiCatalog", "Outputs"]:
    from tenancy.model.planning.catalogs import TEST_ENVIRONMENT
    from tenancy.model.settings import read_stack_files, stack_files_folder
    from tenancy.operations.ci_schemas import CiCatalog

    outputs = deployed_outputs([TEST_ENVIRONMENT])[TEST_ENVIRONMENT]
    settings = read_stack_files(stack_files_folder(Path.cwd()))[TEST_ENVIRONMENT]
    account_id = settings.get("databricksAccountId") or os.environ.get("DATABRICKS_ACCOUNT_ID", "")
    return CiCatalog.connect(account_id, outputs, chosen), outputs


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
