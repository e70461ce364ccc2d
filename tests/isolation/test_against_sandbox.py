"""The analysis against what the sandbox really lets each principal read, on seeded random estates.

TENANCY_ESTATES sets their number, and `pytest -s` shows the figures. `differential.trial.Trial(seed)` rebuilds one.
"""

import os
from collections import Counter

from tests.isolation.differential.mutants import MUTANTS, mutation
from tests.isolation.differential.trial import Comparison, Trial

ESTATES = int(os.environ.get("TENANCY_ESTATES", 20))
# Some mutants show only in a rare estate.
ENOUGH_FOR_EVERY_MUTANT = 1000


def test_the_analysis_agrees_with_the_sandbox_and_a_broken_one_does_not():
    figures, disagreeing_seeds, survivors = Counter(), [], set(MUTANTS)
    mutations = {name: mutation(name) for name in MUTANTS}
    for seed in range(ESTATES):
        trial = Trial(seed)
        comparison = Comparison(trial)
        figures.update(trial.figures + comparison.figures)
        if comparison.disagreements:
            disagreeing_seeds.append(seed)
            print(f"seed {seed}", *trial.changes, *comparison.disagreements[:3], sep="\n  ", flush=True)
            continue
        for name in sorted(survivors):
            with mutations[name]:
                if Comparison(trial).disagreements:
                    survivors.remove(name)
                    print(f"seed {seed} killed the mutant {name!r}", flush=True)
    print(f"{ESTATES} estates", *(f"{name}: {number}" for name, number in sorted(figures.items())), sep="\n")
    print(f"{len(survivors)} of {len(MUTANTS)} mutants survived: {sorted(survivors)}")

    assert disagreeing_seeds == []
    assert len(survivors) <= (0 if ESTATES >= ENOUGH_FOR_EVERY_MUTANT else len(MUTANTS) * 2 // 3)
    assert min(figures["leaks"], figures["key sets compared"], figures["unchanged estates"]) > 0
    assert figures["estates not fully read"] < ESTATES / 5
