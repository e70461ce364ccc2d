"""A local stand-in for Databricks and AWS, and the launcher that points Pulumi at it."""
