"""The commands that need no project, against importing only the libraries that any such command would."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.timing import at_most, median

TENANCY = str(Path(sys.executable).with_name("tenancy"))


def main():
    def timed(*command):
        return median(partial(subprocess.run, command, check=True, capture_output=True), runs=15)

    baseline = timed(sys.executable, "-c", "import pydantic, cyclopts")
    at_most("tenancy --help", timed(TENANCY, "--help"), baseline, 2)
    at_most("tenancy advise", timed(TENANCY, "advise", "--leak-cost", "high", "--tenants", "80"), baseline, 2)
