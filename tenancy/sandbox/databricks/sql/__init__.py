"""Databricks SQL on DuckDB, with Unity Catalog's privileges, row filters and column masks enforced."""

from .engine import Engine
from .results import Result

__all__ = ["Engine", "Result"]
