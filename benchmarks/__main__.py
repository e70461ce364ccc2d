"""python -m benchmarks [NAME...]"""

import sys
from importlib import import_module

NAMES = ("startup", "storage", "roster", "check", "cells", "growth", "limits", "audit", "migrate", "commands")

if unknown := set(sys.argv[1:]).difference(NAMES):
    sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from: {', '.join(NAMES)}.")
for name in sys.argv[1:] or NAMES:
    import_module(f"benchmarks.{name}").main()
