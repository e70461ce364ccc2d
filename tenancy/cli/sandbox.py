"""`tenancy sandbox`: run against a local stand-in for Databricks and AWS."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from tenancy.sandbox.launcher import SandboxError, StatementRefused, background
from tenancy.sandbox.launcher.foreground import run_in_sandbox

app = App(name="sandbox", help="Run against a local stand-in for Databricks and AWS.")


@app.command
def run(*command: str) -> None:
    """Run a command in a throwaway sandbox: tenancy sandbox run -- pulumi up -s dev.

    Parameters
    ----------
    command
        The command and its arguments, after `--`. Its exit code becomes this one's.
    """
    with _reported():
        if not command:
            raise SandboxError("There is no command to run. Try: tenancy sandbox run -- pulumi preview -s dev")
        sys.exit(run_in_sandbox(command, Path.cwd()))


@app.command
def start() -> None:
    """Start a sandbox for this project, and leave it running."""
    with _reported():
        sandbox = background.start(Path.cwd())
    print(f'The sandbox is running at {sandbox.host}. To enter it:\n\n    eval "$(tenancy sandbox env)"\n')


@app.command
def env() -> None:
    """Print the shell commands that enter the running sandbox: eval "$(tenancy sandbox env)"."""
    with _reported():
        sandbox = background.current(Path.cwd())
    for name in sorted(os.environ.keys() - sandbox.env.keys()):
        print(f"unset {shlex.quote(name)}")
    for name, value in sorted(sandbox.variables.items()):
        print(f"export {name}={shlex.quote(value)}")


@app.command
def stop() -> None:
    """Stop this project's sandbox, and delete everything in it."""
    print("The sandbox is stopped." if background.stop(Path.cwd()) else "No sandbox was started here.")


@app.command
def sql(statement: str, /, *, principal: Annotated[str, Parameter(name="--as")], workspace: str) -> None:
    """Run a SQL statement as someone, and print its rows with tabs between values. A refusal exits with 1.

    Parameters
    ----------
    statement
        One SQL statement.
    principal
        A user's e-mail address, or a service principal's application ID or display name.
    workspace
        A workspace's URL or ID, or the name of a stack that exports `workspace_url`.
    """
    with _reported():
        sandbox = background.current(Path.cwd())
        rows = sandbox.sql(principal, sandbox.workspace_url(workspace), statement)
    for row in rows:
        print("\t".join("NULL" if value is None else value for value in row))


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except StatementRefused as refusal:
        print(f"refused: {refusal}", file=sys.stderr)
        sys.exit(1)
    except SandboxError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
