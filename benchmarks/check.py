"""`tenancy check` on 500 catalog tenants and 10,000 pooled ones, against a preview and against a tenth of them."""

import os
import subprocess

from benchmarks.estates import declare, laboratory, tenancy
from benchmarks.timing import at_most, faster, median, seconds


def peak_megabytes(lab):
    check = subprocess.Popen(["tenancy", "check"], cwd=lab.folder, env=lab.sandbox.env, stdout=subprocess.DEVNULL)
    return os.wait4(check.pid, 0)[2].ru_maxrss / 1024


def main():
    with laboratory() as lab:
        declare(lab.folder, 50, roster=1_000)
        a_tenth = median(lambda: tenancy(lab, "check"))
        declare(lab.folder, 500, roster=10_000)
        whole = median(lambda: tenancy(lab, "check"))
        print(f"check, peak memory: {peak_megabytes(lab):.0f} MB (target 500)")
        at_most("check, ten times the tenants", whole, a_tenth, 12)
        faster("check against a preview", whole, seconds(lambda: lab.pulumi("preview")), 10)
