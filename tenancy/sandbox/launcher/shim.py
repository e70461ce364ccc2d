"""What `pulumi` and `tenancy` are on the sandbox's PATH: bring the shadow up to date, then become the real program."""

import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from tenancy.sandbox.launcher.environment import CONFIG_DIR_VARIABLE
from tenancy.sandbox.launcher.errors import SandboxError
from tenancy.sandbox.launcher.files import Layout, Record
from tenancy.sandbox.launcher.project import Project
from tenancy.sandbox.launcher.shadow import Shadow

_CWD_OPTIONS = ("-C", "--cwd")
_PATH_OPTIONS = (
    "--config-file",
    "--event-log",
    "--file",
    "--import-file",
    "--out",
    "--plan",
    "--policy-pack",
    "--policy-pack-config",
    "--profiling",
    "--save-plan",
)
_SHORT_PATH_OPTIONS = {"import": ("-f", "-o")}  # Elsewhere these letters are switches.
_NEEDS_NO_PROJECT = {"pulumi": ("new", "version"), "tenancy": ("sandbox",)}
_TENANCY = "from tenancy.cli import main; raise SystemExit(main())"


def main(root: str, program: str, *given: str) -> NoReturn:
    layout = Layout(Path(root))
    record = Record.load(layout)
    arguments = list(given)
    os.environ.pop(CONFIG_DIR_VARIABLE, None)
    folder = Path.cwd().joinpath(*(value for _, _, value in _options(arguments, _CWD_OPTIONS)))
    needs_project = folder.is_dir() and not (arguments and arguments[0] in _NEEDS_NO_PROJECT[program])
    if needs_project and (project := Project.containing(folder)):
        shadow = Shadow(layout, record, project)
        shadow.sync(leave_uncreated=arguments if "init" in arguments else ())
        os.environ[CONFIG_DIR_VARIABLE] = str(shadow.folder)
        if program == "pulumi":
            arguments = _seen_from(shadow, arguments, folder)
            os.chdir(shadow.folder)
    command = [record.engine] if program == "pulumi" else [sys.executable, "-P", "-c", _TENANCY]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would pass that on.
    os.execv(command[0], [*command, *arguments])


def _seen_from(shadow: Shadow, arguments: list[str], folder: Path) -> list[str]:
    """The arguments, with each path meaning in the shadow what it meant in `folder`."""
    rewritten = list(arguments)
    for index, prefix, _ in _options(arguments, _CWD_OPTIONS):
        rewritten[index] = f"{prefix}{shadow.folder}"
    shadowed = {path: shadow.stack_file(stack) for stack, path in shadow.project.stack_files().items()}
    short_options = [option for word in arguments for option in _SHORT_PATH_OPTIONS.get(word, ())]
    for index, prefix, value in _options(arguments, (*_PATH_OPTIONS, *short_options)):
        path = folder / value
        rewritten[index] = f"{prefix}{shadowed.get(path.resolve(), path)}"
    if arguments[:2] == ["stack", "graph"] and arguments[2:] and not arguments[2].startswith("-"):
        rewritten[2] = str(folder / arguments[2])
    return rewritten


def _options(arguments: list[str], names: tuple[str, ...]) -> Iterator[tuple[int, str, str]]:
    """For each use of these options: the index of the word with its value, what precedes it there, and the value."""
    words = arguments[: arguments.index("--")] if "--" in arguments else arguments
    for index, word in enumerate(words):
        if word in names:
            if index + 1 < len(words):
                yield index + 1, "", words[index + 1]
            continue
        prefixes = [f"{name}=" for name in names] + [name for name in names if len(name) == 2]
        if prefix := next(filter(word.startswith, prefixes), None):
            yield index, prefix, word.removeprefix(prefix)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except SandboxError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
