"""What the day-to-day commands share: the project's environments, their outputs, and failing without a traceback."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tenancy.clients import CloudError
from tenancy.model.problems import Problem, Refused, suggest

FINDINGS, BAD_INPUT, UNREACHABLE = 1, 2, 3


def exit_code_of(action: Callable[[], int]) -> int:
    try:
        return action()
    except Refused as refusal:
        print(refusal, file=sys.stderr)
        return BAD_INPUT
    except CloudError as error:
        print(f"error: {error}", file=sys.stderr)
        return UNREACHABLE


def environments_in(folder: Path, chosen: Sequence[str] = ()) -> list[str]:
    """The chosen ones, checked, or else all."""
    from tenancy.model.settings import ACCOUNT_STACK, read_stack_files, stack_file, stack_files_folder

    known = sorted(read_stack_files(stack_files_folder(folder)).keys() - {ACCOUNT_STACK})
    if not known:
        fix = "Use a project's folder; `tenancy init DIR` makes one."
        raise Refused([Problem(str(folder), f"it has no {stack_file('<stack>')} with tenancy settings", fix)])
    if unknown := [name for name in chosen if name not in known]:
        raise Refused(
            Problem(stack_file(name), "there is no such environment", suggest(name, known)) for name in unknown
        )
    return sorted(set(chosen)) or known


def deployed_outputs(chosen: Sequence[str] = ()) -> dict[str, dict[str, Any]]:
    """Those of the chosen environments, which must be deployed, or else of all that are."""
    from tenancy.components.offline import stack_outputs

    environments = environments_in(Path.cwd(), chosen)
    try:
        with ThreadPoolExecutor() as pool:
            read = list(pool.map(lambda stack: stack_outputs(Path.cwd(), stack), environments))
    except Refused as refusal:
        raise CloudError(str(refusal.problems[0])) from None
    deployed = {name: found for name, found in zip(environments, read, strict=True) if found and "catalogs" in found}
    missing = [name for name in environments if name not in deployed]
    if missing and (chosen or not deployed):
        raise Refused(Problem(f"stack {name}", "it is not deployed", f"Run `pulumi up -s {name}`.") for name in missing)
    for name in missing:
        print(f"warning: stack {name} is not deployed, and is left out.", file=sys.stderr)
    return deployed
