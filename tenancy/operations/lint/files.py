"""Which files are checked, and reading them."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

SUFFIXES = (".py", ".sql", ".ipynb", ".yml", ".yaml")
MOST_BYTES = 10_000_000

_NOT_THE_USERS = frozenset({"__pycache__", "node_modules", "site-packages"})
_PULUMI_FILE = re.compile(r"Pulumi(\..+)?\.ya?ml")
_PULUMI_IMPORT = re.compile(r"\n(?:(?:import|from) pulumi(?:_\w+)?\b|from tenancy import\b|import tenancy\n)")


class Unreadable(Exception):
    """The file could not be checked, which is never a pass."""


def is_supported(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def walk(paths: Iterable[Path], unlistable: Callable[[str, str], None]) -> Iterator[Path]:
    """Each path once, with a folder replaced by the supported files in it, except hidden and installed ones."""

    def files_in(top: Path) -> Iterator[Path]:
        for folder, folders, files in os.walk(
            top, onerror=lambda error: unlistable(error.filename, str(error.strerror))
        ):
            is_virtual_environment = "pyvenv.cfg" in files
            kept = (name for name in folders if not name.startswith(".") and name not in _NOT_THE_USERS)
            folders[:] = [] if is_virtual_environment else sorted(kept)
            yield from (Path(folder, name) for name in sorted(files) if name.lower().endswith(SUFFIXES))

    return iter(dict.fromkeys(file for path in paths for file in (files_in(path) if path.is_dir() else [path])))


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise Unreadable(f"It is larger than {MOST_BYTES // 1_000_000} MB. Clear its outputs, or leave it out.")
        if not path.is_file():
            raise Unreadable("It is not a regular file.")
        # All that the rules look for is ASCII, so a comment in an older encoding does no harm.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise Unreadable(f"{error.strerror}.") from None
    if "\0" in text:
        raise Unreadable("It is binary, or UTF-16. Save it as UTF-8.")
    return text.replace("\N{NO-BREAK SPACE}", " ")  # They come with code that is pasted from a web page.


def is_pulumi_program(path: Path, text: str) -> bool:
    if path.suffix.lower() == ".py":
        return _PULUMI_IMPORT.search(f"\n{text}") is not None
    return _PULUMI_FILE.fullmatch(path.name) is not None
