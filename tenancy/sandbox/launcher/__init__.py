"""Start a sandbox, and give commands an environment in which Pulumi, AWS and Databricks all mean that sandbox."""

from tenancy.sandbox.launcher.errors import SandboxError, StatementRefused
from tenancy.sandbox.launcher.sandbox import Sandbox

__all__ = ["Sandbox", "SandboxError", "StatementRefused"]
