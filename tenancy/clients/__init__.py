"""Clients for AWS and Databricks. None is made at import, and all take credentials from the standard chains."""


class CloudError(Exception):
    """A failure whose message already names the cause and the fix."""


# The Databricks SDK's own errors are OSErrors, and it reports missing credentials as a ValueError.
CLOUD_ERRORS = (CloudError, OSError, ValueError)
