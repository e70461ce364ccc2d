"""Programs that some tests need beside Python."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]


def tool(name):
    """Its path. Without it a test is skipped, except in CI, where that would go unnoticed."""
    path = shutil.which(name) or shutil.which(name, path=REPOSITORY / ".tools" / name / "bin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is neither on PATH nor in .tools/{name}/bin")
    return path
