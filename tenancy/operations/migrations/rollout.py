"""A stack's migrations: read every target, refuse or go ahead, and apply in waves."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Event
from typing import Any, TypeVar

from tenancy.clients import CLOUD_ERRORS, databricks
from tenancy.clients.warehouse import StatementFailed
from tenancy.model.plan import StackPlan
from tenancy.model.problems import Problem, Refused, suggest
from tenancy.operations.migrations.applying import Applying, Halted
from tenancy.operations.migrations.connection import Connection
from tenancy.operations.migrations.files import Migration, Migrations
from tenancy.operations.migrations.guard import Guard
from tenancy.operations.migrations.ledger import Ledger, Overtaken, Unreadable
from tenancy.operations.migrations.standing import Standing, standing_of
from tenancy.operations.migrations.targets import TENANTS, Target, Workspace, targets_of

PARALLEL = 16
MOST_TARGETS_NAMED = 3

T = TypeVar("T")
R = TypeVar("R")


class Rollout:
    def __init__(
        self,
        stack: StackPlan,
        outputs: Mapping[str, Any],
        migrations: Migrations,
        *,
        canaries: Collection[str] = (),
        parallel: int = PARALLEL,
    ) -> None:
        """Raises `Refused`. `outputs` are empty for a stack that is not deployed."""
        self.run = secrets.token_hex(4)
        self.stopping = Event()
        """Once it is set, each target finishes the statement that it is at, and gives its lease back."""
        self._stack, self._migrations, self._canaries, self._parallel = stack, migrations, canaries, parallel
        self._admins = [*stack.components[0].groups[0].members, *outputs.get("deployers", ())]
        self._catalogs = {component.catalog.name for component in stack.components if component.catalog}
        self._connections: dict[Workspace, Connection | Exception] = {}
        self._ledgers: dict[str, Ledger] = {}
        targets = targets_of(stack, outputs)
        _require_known(canaries, [each.name for each in targets if each.series == TENANTS], "--canary")
        self.targets = sorted(filter(self._takes_part, targets), key=self.wave)

    def wave(self, target: Target) -> int:
        """What others read goes first, then the synthetic tenants, the chosen canaries, and the rest."""
        if target.component.kind in ("SharedCatalog", "SchemaPool"):
            return 0
        return 1 if target.component.synthetic else 2 if target.name in self._canaries else 3

    def is_canary(self, target: Target) -> bool:
        return self.wave(target) in (1, 2)

    def survey(self) -> list[Standing]:
        """Changes nothing. Raises `Refused` with every reason why the files may not run."""
        standings = self._read_all(self.targets)
        concerned: dict[Problem, list[str]] = defaultdict(list)
        for standing in standings:
            for problem in dict.fromkeys(self._problems(standing)):
                concerned[problem].append(standing.target.name)
        problems = [replace(each, what=f"{each.what} (in {_some(names)})") for each, names in concerned.items()]
        if problems := [*self._migrations.problems, *problems]:
            raise Refused(problems)
        return standings

    def apply(self, on_progress: Callable[[Standing], None] = lambda standing: None) -> list[Standing]:
        """`on_progress` hears of each target once, from any thread. Raises `Refused`."""
        surveyed = self.survey()
        results: list[Standing] = []
        unwell: list[str] = []

        def advance(standing: Standing) -> Standing:
            if standing.state == "pending" and standing.target.series == TENANTS and unwell:
                standing = replace(standing, state="held back", detail=f"A canary is not current: {_some(unwell)}.")
            elif standing.state in ("pending", "current") and not self.stopping.is_set():
                standing = self._advance(standing)
            on_progress(standing)
            return standing

        for wave in sorted(set(map(self.wave, self.targets))):
            results += self._each(advance, [each for each in surveyed if self.wave(each.target) == wave])
            canaries = [each for each in results if self.is_canary(each.target)]
            unwell[:] = [each.target.name for each in canaries if each.state not in ("current", "held back")]
        return results

    def unlock(self, run: str) -> list[Standing]:
        """Frees a dead run's leases. If it is alive after all, it starts no further statement. Raises `Refused`."""
        standings = self._read_all(self.targets)
        holders = {name: lease.run for name, ledger in self._ledgers.items() if (lease := ledger.lease)}
        held = [each.target for each in standings if holders.get(each.target.name) == run]
        unreachable = [each for each in standings if each.state == "unreachable"]
        if not held and not unreachable:
            fix = suggest(run, set(holders.values())) if holders else "Nothing is locked."
            raise Refused([Problem(f"run {run}", "it holds no lease", fix)])
        freed = self._each(lambda target: self._change(target, lambda ledger: ledger.break_lease(self.run)), held)
        return [*freed, *unreachable]

    def resolve(self, names: Collection[str], *, ran: bool) -> list[Standing]:
        """Records what became of the statement that each target is in doubt about. Raises `Refused`."""
        _require_known(names, [target.name for target in self.targets], "target")
        standings = self._read_all([target for target in self.targets if target.name in names])
        if certain := [each for each in standings if each.state not in ("in doubt", "unreachable")]:
            raise Refused(
                Problem(each.target.name, f"it is {each.state}, not in doubt", each.detail or "Leave it out.")
                for each in certain
            )

        def settle(ledger: Ledger) -> None:
            ledger.write(ledger.history.settled(ran=ran), self.run, leased=False)

        return self._each(lambda s: self._change(s.target, settle) if s.state == "in doubt" else s, standings)

    def _series(self, target: Target) -> tuple[Migration, ...]:
        return self._migrations.series.get(target.series, ())

    def _takes_part(self, target: Target) -> bool:
        series = self._series(target)
        return bool(series) and (not target.component.synthetic or Guard(target, self._catalogs).can_rehearse(series))

    def _problems(self, standing: Standing) -> Iterator[Problem]:
        target, series = standing.target, self._series(standing.target)
        if ledger := self._ledgers.get(target.name):
            # A file that could not be read whole has no checksum to compare.
            contradictions = ledger.history.contradictions(target.series, series)
            yield from (each for each in contradictions if each.where not in self._migrations.flawed_paths)
        if standing.pending:
            yield from Guard(target, self._catalogs).problems(series, standing.pending)

    def _read_all(self, targets: list[Target]) -> list[Standing]:
        # Each workspace is tried once, so that one that is down costs one timeout, however many targets it has.
        workspaces = list({target.workspace for target in targets if target.workspace})
        self._connections = dict(zip(workspaces, self._each(self._connect, workspaces), strict=True))
        return self._each(self._read, targets)

    def _connect(self, workspace: Workspace) -> Connection | Exception:
        try:
            return Connection(workspace, self._stack.admin_group, self._admins)
        except CLOUD_ERRORS as error:
            return error

    def _connection(self, target: Target) -> Connection:
        assert target.workspace
        if isinstance(connection := self._connections[target.workspace], Exception):
            raise connection
        return connection

    def _read(self, target: Target) -> Standing:
        if target.workspace is None:
            return Standing(target, "not deployed", 0, self._series(target), "Run `pulumi up` first.")
        self._ledgers.pop(target.name, None)
        try:
            self._ledgers[target.name] = Ledger(self._connection(target), target.history_schemas)
        except Unreadable as error:
            return Standing(target, "failed", detail=str(error))
        except CLOUD_ERRORS as error:
            return Standing(target, "unreachable", detail=databricks.reason(error))
        return self._standing(target)

    def _standing(self, target: Target) -> Standing:
        return standing_of(target, self._ledgers[target.name], self._series(target), self._stack.stack)

    def _advance(self, before: Standing) -> Standing:
        target, ledger = before.target, self._ledgers[before.target.name]
        if not before.pending and not ledger.is_displaced:
            return before
        applying = Applying(target, self._connection(target), ledger, self.run, self.stopping)
        after = self._change(target, lambda _: applying.apply(before.pending))
        return replace(after, applied=tuple(each for each in before.pending if each.version <= ledger.history.version))

    def _change(self, target: Target, change: Callable[[Ledger], None]) -> Standing:
        """Whatever goes wrong becomes this target's standing, and reaches no other."""
        try:
            change(self._ledgers[target.name])
        except Overtaken:
            after = self._read(target)
            return replace(after, detail=f"Another run has written to it. {after.detail}".strip())
        except Halted as halted:
            after = self._standing(target)
            if after.state == "in doubt":
                return replace(after, detail=f"{halted}\n{after.detail}")
            return replace(after, state="failed", detail=str(halted))
        except StatementFailed as failure:
            return replace(self._standing(target), state="failed", detail=f"Its history: {failure.reason}")
        except CLOUD_ERRORS as error:
            detail = f"{databricks.reason(error)}\n`tenancy migrate status` says how to go on."
            return replace(self._standing(target), state="unreachable", detail=detail)
        return self._standing(target)

    def _each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        with ThreadPoolExecutor(self._parallel) as pool:
            return list(pool.map(work, items))


def _require_known(names: Iterable[str], known: Collection[str], where: str) -> None:
    if unknown := [name for name in names if name not in known]:
        raise Refused(Problem(where, f"{name!r} is not among those migrated", suggest(name, known)) for name in unknown)


def _some(names: list[str]) -> str:
    more = len(names) - MOST_TARGETS_NAMED
    return ", ".join(names[:MOST_TARGETS_NAMED]) + (f" and {more} more" if more > 0 else "")
