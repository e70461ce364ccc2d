"""Every other command, on a small and a large estate."""

from functools import partial

from benchmarks.estates import declare, laboratory, tenancy
from benchmarks.timing import median

SIZES = ((3, 20), (60, 3_000))
COMMANDS = (
    "check",
    "tenants",
    "who-can t1_prod -s prod",
    "why t1 t2 -s prod",
    "lint .",
    "up prod",
    "bundle-vars",
    "audit -s prod --html report.html",
    "prove -s prod",
)


def timings(tenants, roster):
    with laboratory() as lab:
        declare(lab.folder, tenants, cells=True, roster=roster)
        tenancy(lab, "up", "prod")
        return [median(partial(tenancy, lab, *command.split())) for command in COMMANDS]


def main():
    print("seconds with", " and with ".join(f"{tenants} tenants and a roster of {rows:,}" for tenants, rows in SIZES))
    for command, *times in zip(COMMANDS, *(timings(*size) for size in SIZES), strict=True):
        print(f"  tenancy {command}: {', '.join(f'{time:.1f}' for time in times)}")
