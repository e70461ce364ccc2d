"""Medians, and one line of output for each comparison."""

import statistics
import time
from collections.abc import Callable

RUNS = 3


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median(work: Callable[[], object], runs: int = RUNS) -> float:
    return statistics.median(seconds(work) for _ in range(runs))


def faster(name: str, ours: float, baseline: float, target: float) -> None:
    _report(name, ours, baseline, f"{baseline / ours:.1f}x faster", f"{target:g}x", baseline / ours >= target)


def at_most(name: str, ours: float, baseline: float, target: float) -> None:
    _report(name, ours, baseline, f"{ours / baseline:.2f}x the time", f"{target:g}x", ours / baseline <= target)


def _report(name: str, ours: float, baseline: float, ratio: str, target: str, met: bool) -> None:
    outcome = "met" if met else "MISSED"
    print(f"{name}: {ours:.2f} s against {baseline:.2f} s, {ratio} (target {target}: {outcome})", flush=True)
