"""The account stack, then the base stack, then the cells side by side. A failed cell does not stop the others."""

import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from tenancy.model.manifest import ACCOUNT_GOES_LAST, BASE_GOES_FIRST
from tenancy.model.problems import Refused
from tenancy.operations.rollout.engine import Engine
from tenancy.operations.rollout.steps import Step

Outcome = Literal["running", "done", "unchanged", "failed", "waiting"]
# Without a terminal Pulumi lists every resource, and marks those that change in the margin.
_UNCHANGED_RESOURCE = re.compile(r"^ {4}[\w-]+:[\w/]+:\w+ .*\n", re.MULTILINE)


@dataclass(frozen=True)
class Result:
    stack: str
    outcome: Outcome
    summary: str = ""
    output: str = ""
    seconds: float = 0


@dataclass(frozen=True)
class Rollout:
    engine: Engine
    preview: bool
    parallel: int
    refresh: bool = False
    secrets_provider: str | None = None
    report: Callable[[Result], None] = lambda result: None

    def run(self, steps: Sequence[Step]) -> list[Result]:
        results: dict[str, Result] = {}
        for stage in ("account", "base", "cell"):
            failed = [result.stack for result in results.values() if result.outcome == "failed"]
            with ThreadPoolExecutor(self.parallel) as pool:
                ran = pool.map(self._step, [s for s in steps if s.stage == stage], [failed] * len(steps))
                results |= {result.stack: result for result in ran}
        # The account stack creates first and deletes last, so what it had to keep may be free now.
        for step in steps:
            if step.stage == "account" and results[step.stack].outcome == "waiting" and not self.preview:
                results[step.stack] = self._step(step, [])
        return list(results.values())

    def _step(self, step: Step, failed: list[str]) -> Result:
        if not step.changed:
            result = Result(step.stack, "unchanged")
        elif failed:
            result = Result(step.stack, "waiting", f"for {failed[0]}, which failed")
        else:
            self.report(Result(step.stack, "running"))
            try:
                result = self._operate(step)
            except Refused as refusal:
                result = Result(step.stack, "failed", output=str(refusal))
        self.report(result)
        return result

    def _operate(self, step: Step) -> Result:
        started = time.monotonic()
        self.engine.create(step.stack, self.secrets_provider)
        # The gate holds everything back until it has judged, so an update needs no preview to be safe.
        operation = ["preview"] if self.preview else ["up", "--yes", "--skip-preview", f"--message={step.message}"]
        options = ["--suppress-outputs", "--suppress-progress", *(["--refresh"] if self.refresh else [])]
        ran = self.engine.run(*operation, "--stack", step.stack, *options)
        output, seconds = _UNCHANGED_RESOURCE.sub("", ran.stdout) + ran.stderr, time.monotonic() - started
        if not ran.returncode:
            counts = output.rpartition("Resources:")[2].partition("Duration")[0]
            return Result(step.stack, "done", ", ".join(re.findall(r"\d+ [a-z ]+", counts)), output, seconds)
        fixes = re.findall(r"Fix: (.*)", output)
        if fixes and all(ACCOUNT_GOES_LAST in fix for fix in fixes):
            return Result(
                step.stack, "waiting", "for environments that still use what it would delete", output, seconds
            )
        if self.preview and fixes and all(BASE_GOES_FIRST in fix for fix in fixes):
            return Result(step.stack, "waiting", "until its base stack is deployed", output, seconds)
        return Result(step.stack, "failed", output=output, seconds=seconds)
