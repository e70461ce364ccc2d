"""A data set that a tenant has agreed to give to central analytics."""

from dataclasses import KW_ONLY
from datetime import date
from typing import Annotated

from pydantic import AfterValidator, Field

from tenancy.model.declaration import declaration
from tenancy.model.fields import Many
from tenancy.model.problems import Invalid
from tenancy.model.tables import Column, ObjectName


def _check_listed(columns: tuple[str, ...]) -> tuple[str, ...]:
    if not columns or "*" in columns or len({column.lower() for column in columns}) < len(columns):
        raise Invalid(f"{list(columns)} is not a list of distinct columns", "Name each agreed column once.")
    return columns


@declaration
class Publication:
    """These columns of one table, and nothing else, flow. A name without a layer means the layer that readers read."""

    table: ObjectName
    _: KW_ONLY
    columns: Annotated[Many[Column], AfterValidator(_check_listed)]
    agreement: Annotated[str, Field(pattern=r"\S")]
    """The reference of the signed agreement, which every report lists."""
    expires: date
    """Its last day."""
    checks: Many[str] = ()
    """SQL conditions over the columns. While a row fails one, the copy stays as it was."""
