"""`tenancy bundle-vars`: the stacks' outputs as Databricks Asset Bundle targets."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tenancy.cli.deployed import deployed_outputs, exit_code_of

_STANDARD_OUTPUT = Path("-")


def command(
    *,
    stacks: Annotated[Sequence[str], Parameter(name=["--stack", "-s"], negative=(), show_default=False)] = (),
    catalog: str | None = None,
    tenants: Annotated[Sequence[str], Parameter(name="--tenant", negative=(), show_default=False)] = (),
    all_tenants: Annotated[bool, Parameter(negative=())] = False,
    output: Annotated[Path, Parameter(name=["--output", "-o"], allow_leading_hyphen=True)] = Path(
        "tenancy.targets.yml"
    ),
) -> int:
    """Write Databricks Asset Bundle targets and variables, as a file for databricks.yml to include.

    Parameters
    ----------
    stacks
        An environment to write a target for. Repeat it for more. By default, all that are deployed.
    catalog
        Which EnvironmentCatalogs becomes the variable `catalog`, if there are several.
    tenants
        Also write a target for this tenant in each environment. Repeat it for more.
    all_tenants
        Do so for every active tenant.
    output
        The file to write, or - to print it.
    """
    from tenancy.operations import bundles

    def act() -> int:
        deployed = deployed_outputs(stacks)
        targets = bundles.targets(
            deployed, catalog, {*tenants, *(bundles.active_tenants(deployed) if all_tenants else ())}
        )
        if output == _STANDARD_OUTPUT:
            print(bundles.as_yaml(targets), end="")
        else:
            bundles.write(targets, output)
            print(f"Wrote {len(targets):,} target{'s' * (len(targets) != 1)} to {output}.")
        return 0

    return exit_code_of(act)
