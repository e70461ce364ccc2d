"""Which stacks an environment has, and which of them have changed since they were last deployed."""

import hashlib
from collections.abc import Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from importlib.metadata import version
from typing import Literal

from tenancy.model.cells import Split, cells_of, stack_name
from tenancy.model.plan import ProjectPlan, StackPlan
from tenancy.model.settings import ACCOUNT_STACK
from tenancy.operations.rollout.engine import Engine

Stage = Literal["account", "base", "cell"]
# An update's record is in whole seconds, and its last checkpoint may follow it by a moment.
_CLOCK_SLACK = timedelta(seconds=2)


@dataclass(frozen=True)
class Step:
    stack: str
    stage: Stage
    fingerprint: str | None
    """Of everything that decides what an update does. None if that cannot be told without running it."""
    changed: bool = True

    @property
    def message(self) -> str:
        """The update carries its fingerprint in its message, where reading it back costs no state."""
        return f"tenancy up {self.fingerprint or ''}".strip()


def plan_steps(
    plan: ProjectPlan, environment: str, only_components: Container[str], existing: Sequence[str]
) -> list[Step]:
    """A hand-written resource can depend on anything, so only stacks in `only_components` can ever be skipped."""

    def step(name: str, stage: Stage, part: StackPlan, *more: object) -> Step:
        is_emptied = stage == "cell" and len(part.components) == 1 and environment in only_components
        return Step(name, stage, _fingerprint(part, more) if name in only_components or is_emptied else None)

    split, account = Split(plan.stacks[environment]), plan.stacks[ACCOUNT_STACK]
    declared = cells_of(split.whole)
    found = {stack.partition(".")[2] for stack in existing if stack.startswith(f"{environment}.")}
    steps = [step(environment, "base", split.part(None), declared)]
    # A cell that has become empty runs too, to delete what it held.
    steps += [step(stack_name(environment, c), "cell", split.part(c)) for c in sorted(found.union(declared))]
    if len(account.components) > 1 or account.components[0].metastores or ACCOUNT_STACK in existing:
        steps.insert(0, step(ACCOUNT_STACK, "account", account))
    return steps


def _fingerprint(part: StackPlan, *more: object) -> str:
    # A line number changes whenever a tenant is added above, and a crossing shows in its target's members.
    components = [replace(plan, where="") for plan in part.components]
    described = repr((version("tenancy"), part.project, part.settings, components, more))
    return hashlib.sha256(described.encode()).hexdigest()[:24]


def mark_unchanged(engine: Engine, steps: Sequence[Step]) -> list[Step]:
    """A stack is unchanged only if the very last thing done to it was a successful update of this declaration."""

    def is_current(step: Step) -> bool:
        listed = engine.stacks.get(step.stack, {})
        if not step.fingerprint or listed.get("updateInProgress") or not listed.get("lastUpdate"):
            return False
        last = engine.last_update(step.stack)
        if not last or (last["kind"], last["result"], last["message"]) != ("update", "succeeded", step.message):
            return False
        # A killed update, or `pulumi state`, changes the state and leaves no record.
        return datetime.fromisoformat(listed["lastUpdate"]) <= datetime.fromisoformat(last["endTime"]) + _CLOCK_SLACK

    engine.stacks  # noqa: B018 - listed once, before the threads ask
    with ThreadPoolExecutor(8) as pool:
        return [
            replace(step, changed=not current) for step, current in zip(steps, pool.map(is_current, steps), strict=True)
        ]
