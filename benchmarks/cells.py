"""Catalog tenants in cells, against the same tenants in one stack."""

import statistics

from benchmarks.estates import declare, laboratory, tenancy
from benchmarks.timing import RUNS, faster, seconds


def roll_out(lab):
    return seconds(lambda: tenancy(lab, "up", "prod"))


def onboarding(lab, beside, cells):
    times = []
    for newcomers in range(1, RUNS + 1):
        declare(lab.folder, beside, cells=cells, newcomers=newcomers)
        times.append(roll_out(lab))
    return statistics.median(times)


def estate(tenants, cells):
    """The seconds of a first deploy and of one more tenant. The audit shows that the result is as declared."""
    with laboratory() as lab:
        declare(lab.folder, tenants, cells=cells)
        first = roll_out(lab)
        one_more = onboarding(lab, tenants, cells)
        tenancy(lab, "audit", "-s", "prod")
        print(f"{tenants} tenants, cells={cells}: first deploy {first:.0f} s, one more {one_more:.1f} s", flush=True)
        return first, one_more


def main():
    in_cells, in_one_stack = estate(200, cells=True), estate(200, cells=False)
    faster("first deploy of 200 tenants", in_cells[0], in_one_stack[0], 5)
    faster("onboarding beside 200", in_cells[1], in_one_stack[1], 3)
