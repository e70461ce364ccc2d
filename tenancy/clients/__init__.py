"""Clients for AWS and Databricks. None is made at import, and all take credentials from the standard chains."""


class CloudError(Exception):
    """A failure whose message already names the cause and the fix."""
