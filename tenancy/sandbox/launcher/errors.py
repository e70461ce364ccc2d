"""The launcher's failures. Each message names the cause and, where there is one, the fix."""


class SandboxError(Exception):
    """The sandbox cannot do what was asked."""


class StatementRefused(SandboxError):
    """The workspace refused a SQL statement, or the principal who sent it."""
