"""`check --base`: who gains and loses access since an earlier version of the program.

That version runs in a process of its own, so that its modules and this one's never mix.
"""

import os
import pickle
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from tenancy.cli.project import Project
from tenancy.components.offline import stacks_in
from tenancy.isolation.estate import Estate
from tenancy.isolation.ownership import Ownership
from tenancy.isolation.review import AccessChange, access_changes
from tenancy.model.problems import Problem, Refused
from tenancy.model.settings import ACCOUNT_STACK
from tenancy.report.model import Comparison

Version = dict[str, tuple[Estate, Ownership]]
"""By stack."""

_SANDBOX_SETTINGS = "TENANCY_CONFIG_DIR"


def compare(project: Project, base: str, stack: str | None) -> Comparison:
    with TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        folder = Path(base).resolve() if base and Path(base).is_dir() else _checked_out(project.folder, base, scratch)
        if not folder.is_relative_to(scratch) and not (folder / "Pulumi.yaml").is_file():
            raise Refused([Problem(f"--base {base}", "the folder has no Pulumi.yaml", "Name the project's folder.")])
        before = _read_apart(folder, stack, scratch)
        # A sandbox has settings for this version only, and they would show up as changes.
        after = (
            _read_apart(project.folder, stack, scratch) if _SANDBOX_SETTINGS in os.environ else _read(project, stack)
        )
    # A change that repairs a broken base must be able to pass.
    if isinstance(before, str):
        return Comparison(base, problem=f"that version cannot be read ({before})")
    if isinstance(after, str):
        return Comparison(base, problem=f"this version cannot be read outside the sandbox ({after})")
    return Comparison(base, tuple(_changes(before, after, [stack] if stack else before.keys() | after.keys())))


def _changes(before: Version, after: Version, stacks: Iterable[str]) -> list[AccessChange]:
    """Every stack's estate has all the components, but only its own hand-written resources."""

    def of(version: Version, stack: str) -> tuple[Estate, Ownership]:
        return version.get(stack) or next(iter(version.values()), (Estate(), Ownership()))

    merged: dict[AccessChange, set[str]] = defaultdict(set)
    for stack in stacks:
        for change in access_changes(of(before, stack), of(after, stack)):
            if stack in (after if change.change == "gains" else before):
                merged[replace(change, principals=())].update(change.principals)
    return sorted(replace(change, principals=tuple(sorted(who))) for change, who in merged.items())


def _checked_out(folder: Path, revision: str, scratch: Path) -> Path:
    """The whole repository, since a program may import from beside its folder. The user's index is not touched."""

    def git(*arguments: str, cwd: Path = folder) -> str:
        env = os.environ | {"GIT_INDEX_FILE": str(scratch / "index")}
        done = subprocess.run(["git", *arguments], cwd=cwd, env=env, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    try:
        root = Path(git("rev-parse", "--show-toplevel"))
        git("read-tree", git("rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"), cwd=root)
        git("checkout-index", "--all", f"--prefix={scratch / 'tree'}/", cwd=root)
    except (OSError, subprocess.CalledProcessError):
        what, fix = "it is neither a folder nor a git revision", "Check its spelling; a shallow clone must fetch it."
        raise Refused([Problem(f"--base {revision}", what, fix)]) from None
    return scratch / "tree" / folder.resolve().relative_to(root)


def _read(project: Project, stack: str | None) -> Version:
    known = stacks_in(project.folder)
    stacks = [stack] if stack in known else [name for name in known if name != ACCOUNT_STACK]
    return {program.stack: (program.estate, program.ownership) for program in map(project.program, stacks)}


def _read_apart(folder: Path, stack: str | None, scratch: Path) -> Version | str:
    """Or else why it cannot be read."""
    answer = scratch / "version.pickle"
    env = {name: value for name, value in os.environ.items() if name != _SANDBOX_SETTINGS}
    command = [sys.executable, "-B", "-P", "-m", __name__, str(folder), stack or "", str(answer)]
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode or not answer.exists():
        return done.stderr.strip().rpartition("\n")[2] or "its program ended early"
    version: Version = pickle.loads(answer.read_bytes())
    answer.unlink()
    return version


def _answer(folder: str, stack: str, answer: str) -> None:
    try:
        Path(answer).write_bytes(pickle.dumps(_read(Project(Path(folder)), stack)))
    except Refused as refusal:
        sys.exit(" ".join(f"{refusal.problems[0].where}: {refusal.problems[0].what}".split()))


if __name__ == "__main__":
    _answer(*sys.argv[1:])
