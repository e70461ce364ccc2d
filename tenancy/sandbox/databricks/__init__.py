"""A local stand-in for a Databricks account that knows who is calling and enforces what they may do."""
