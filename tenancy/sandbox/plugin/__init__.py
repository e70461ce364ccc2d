"""A stand-in for `pulumi-resource-databricks` that makes the real provider's REST calls, to loopback only."""
