"""Which stacks an environment has, and which of them have changed since they were last deployed."""

import hashlib
from collections.abc import Mapping, Sequence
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
    plan: ProjectPlan, environment: str, own_resources: Mapping[str, Sequence[str] | None], existing: Sequence[str]
) -> list[Step]:
    """`own_resources` describes what the program makes by hand in each stack. An emptied cell runs too, to delete."""

    def step(name: str, stage: Stage, part: StackPlan, *more: object) -> Step:
        own = own_resources.get(name, ())
        return Step(name, stage, None if own is None else _fingerprint(part, own, more))

    split, account = Split(plan.stacks[environment]), plan.stacks[ACCOUNT_STACK]
    declared = cells_of(split.whole)
    found = {stack.partition(".")[2] for stack in existing if stack.startswith(f"{environment}.")}
    steps = [step(environment, "base", split.part(None), declared)]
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
