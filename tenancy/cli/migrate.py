"""`tenancy migrate`: apply versioned SQL files to every tenant, pool and catalog."""

import json
import signal
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cyclopts import App, Parameter
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from tenancy.cli.deployed import BAD_INPUT, FINDINGS, UNREACHABLE
from tenancy.cli.options import AsJson
from tenancy.cli.project import Project
from tenancy.clients import CloudError
from tenancy.clients.databricks import CONNECTIONS_PER_HOST
from tenancy.components.offline import stack_outputs
from tenancy.model.problems import Problem, Refused
from tenancy.operations.migrations.files import FOLDER, read_migrations
from tenancy.operations.migrations.rollout import PARALLEL, Rollout
from tenancy.operations.migrations.standing import Standing, State
from tenancy.operations.migrations.targets import series_of
from tenancy.report.text import visible

app = App(name="migrate", help="Apply versioned SQL files to every tenant, pool and catalog.")

Canaries = Annotated[tuple[str, ...], Parameter(name="--canary", negative="")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Options:
    stack: Annotated[str, Parameter(alias="-s")]
    """The environment's stack."""
    as_json: AsJson = False
    parallel: int = PARALLEL
    """How many targets to work on at once."""


@app.command
def plan(*, options: Options, canaries: Canaries = ()) -> int:
    """Check the files, and show what `apply` would run and in which order.

    Parameters
    ----------
    canaries
        A tenant to migrate before the others. Repeat it for several.
    """
    return _run(options, Rollout.survey, fine=("current", "pending", "not deployed"), canaries=canaries)


@app.command
def apply(*, options: Options, canaries: Canaries = ()) -> int:
    """Run what is pending, on the canaries first.

    Parameters
    ----------
    canaries
        A tenant to migrate before the others, which are held back if it fails. Repeat it for several.
    """
    return _run(options, _apply_with_progress, fine=("current",), canaries=canaries)


@app.command
def status(*, options: Options) -> int:
    """Show each target's version. Exits with 1 unless all are current."""
    return _run(options, Rollout.survey, fine=("current",))


@app.command
def unlock(run: str, /, *, options: Options) -> int:
    """Take the leases away from a run that is dead.

    Parameters
    ----------
    run
        Its ID, as `status` shows it.
    """
    return _run(options, lambda rollout: rollout.unlock(run), fine=("current", "pending", "in doubt"))


@app.command
def resolve(*targets: str, ran: Annotated[bool, Parameter(negative="--not-ran")], options: Options) -> int:
    """Say whether the statement that a target is in doubt about took effect.

    Parameters
    ----------
    targets
        Their names, as `status` shows them.
    ran
        With --ran, `apply` goes on after the statement. With --not-ran, it runs it.
    """
    if not targets:
        problem = Problem("resolve", "no target is named", "Name those that are in doubt.")
        return _give_up(options, Refused([problem]), BAD_INPUT)
    return _run(options, lambda rollout: rollout.resolve(targets, ran=ran), fine=("current", "pending"))


def _run(
    options: Options, act: Callable[[Rollout], list[Standing]], fine: tuple[State, ...], canaries: Collection[str] = ()
) -> int:
    try:
        rollout = _rollout(options, canaries)
        standings = act(rollout) if rollout else []
    except Refused as refusal:
        return _give_up(options, refusal, BAD_INPUT)
    except CloudError as error:
        return _give_up(options, error, UNREACHABLE)
    described = [_describe(each, rollout.is_canary(each.target)) for each in standings] if rollout else []
    print(
        json.dumps({"stack": options.stack, "targets": described}, indent=2) if options.as_json else _table(described)
    )
    unwell = {standing.state for standing in standings}.difference(fine)
    if "unreachable" in unwell and unwell <= {"unreachable", "held back"}:
        return UNREACHABLE
    return FINDINGS if unwell else 0


def _rollout(options: Options, canaries: Collection[str]) -> Rollout | None:
    """None for a project that has no migrations."""
    if not 1 <= options.parallel <= CONNECTIONS_PER_HOST:
        raise Refused([Problem("--parallel", f"it is {options.parallel}", f"Use 1 to {CONNECTIONS_PER_HOST}.")])
    project = Project.here()
    (stack,) = project.chosen(options.stack)
    if not (project.folder / FOLDER).exists():
        return None
    stacks = project.program(stack).plan.stacks
    migrations = read_migrations(project.folder, series_of(stacks.values()))
    try:
        outputs = stack_outputs(project.folder, stack) or {}
    except Refused as refusal:
        raise CloudError(str(refusal.problems[0])) from None
    return Rollout(stacks[stack], outputs, migrations, canaries=canaries, parallel=options.parallel)


def _apply_with_progress(rollout: Rollout) -> list[Standing]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task("Migrating", total=len(rollout.targets))

    def advance(standing: Standing) -> None:
        bar.advance(task)
        if not console.is_terminal and standing.state != "held back" and (standing.applied or standing.pending):
            console.out(f"{standing.target.name}: {standing.state}", highlight=False)

    console.out(f"Run {rollout.run}", highlight=False)
    with bar, _stopping_on_signal(rollout):
        return rollout.apply(advance)


@contextmanager
def _stopping_on_signal(rollout: Rollout) -> Iterator[None]:
    """The first signal lets running statements finish and be recorded. The second kills."""
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def stop(*_: object) -> None:
        rollout.stopping.set()
        for number in before:
            signal.signal(number, signal.SIG_DFL)
        print("Stopping after the statements that are running. Interrupt again to leave them.", file=sys.stderr)

    for number in before:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _give_up(options: Options, error: Refused | CloudError, exit_code: int) -> int:
    if options.as_json:
        problems = [asdict(problem) for problem in error.problems] if isinstance(error, Refused) else []
        print(json.dumps({"stack": options.stack, "error": str(error), "problems": problems}, indent=2))
    print("\n".join(map(visible, str(error).splitlines())), file=sys.stderr)
    return exit_code


def _describe(standing: Standing, is_canary: bool) -> dict[str, Any]:
    return {
        "target": standing.target.name,
        "canary": is_canary,
        "state": standing.state,
        "version": standing.version,
        "applied": [migration.name for migration in standing.applied],
        "pending": [migration.name for migration in standing.pending],
        "detail": standing.detail,
    }


def _table(targets: list[dict[str, Any]]) -> str:
    if not targets:
        return f"Nothing to migrate: {FOLDER}/ has no files for this stack."
    labels = [target["target"] + " (canary)" * target["canary"] for target in targets]
    width, lines = max(map(len, labels)), []
    for label, target in zip(labels, targets, strict=True):
        version = "?" if target["version"] is None else target["version"]
        files = [f"{key}: {', '.join(target[key])}" for key in ("applied", "pending") if target[key]]
        lines.append(f"{label:<{width}}  {target['state']:<12}  version {version}  {'; '.join(files)}".rstrip())
        lines += [f"    {visible(line)}" for line in target["detail"].splitlines()]
    counts = Counter(target["state"] for target in targets)
    return "\n".join([*lines, "", ", ".join(f"{count} {state}" for state, count in counts.items())])
