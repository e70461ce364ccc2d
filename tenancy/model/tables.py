"""Tables and views as users declare them, with their row filters and column masks."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY, field
from typing import Annotated, Literal

from pydantic import AfterValidator, PlainValidator, model_validator

from tenancy.model import sql
from tenancy.model.declaration import declaration
from tenancy.model.fields import Many, as_tuple, matching
from tenancy.model.people import People, parse_members
from tenancy.model.problems import Invalid
from tenancy.model.vocabulary import Need

OWN_GROUPS = ("readers", "writers")


def _check_column(name: str) -> str:
    if not 0 < len(name) <= 255 or not name.isprintable() or "${" in name:
        raise Invalid(f"{name!r} cannot name a column", "Use 1 to 255 printable characters, without '${'.")
    return name


def _check_distinct(columns: Mapping[str, str]) -> Mapping[str, str]:
    if repeated := [name for name, count in Counter(map(str.lower, columns)).items() if count > 1]:
        raise Invalid(f"two columns are both named {repeated[0]!r} but for case", "Rename one of them.")
    return columns


def _parse_audience(value: object) -> tuple[str, ...]:
    named = as_tuple(value)
    return (*(own for own in OWN_GROUPS if own in named), *parse_members([n for n in named if n not in OWN_GROUPS]))


_check_object_name = matching(
    r"([a-z0-9_]+\.)?[a-z0-9_-]{1,255}",
    "a legal name for a table or view",
    "Write 'orders' or 'silver.orders', in lower-case letters, digits and underscores.",
)

Column = Annotated[str, AfterValidator(_check_column)]
Columns = Annotated[Mapping[Column, Annotated[str, AfterValidator(sql.data_type)]], AfterValidator(_check_distinct)]
ObjectName = Annotated[str, AfterValidator(_check_object_name)]
Audience = Annotated[People, PlainValidator(_parse_audience)]


@declaration
class Mask:
    """Hides a column's values: in a built-in way, or with `sql`, an expression over the table's columns.

    `clear_for` names who sees the real values: people, groups, or the owner's own "readers" or "writers".
    """

    kind: Literal["redact", "null", "last_four", "hash"] | None = None
    _: KW_ONLY
    sql: str | None = None
    clear_for: Audience = ()

    @model_validator(mode="after")
    def _one_way(self) -> "Mask":
        if (self.kind is None) == (self.sql is None):
            raise Invalid("a mask needs a kind or sql, and not both", "Write Mask('redact') or Mask(sql='...').")
        return self


@declaration
class RowFilter:
    """Shows only the rows for which `sql` is true. Those in `clear_for` see all of their tenant's rows."""

    sql: str
    _: KW_ONLY
    clear_for: Audience = ()


@declaration
class Table:
    """A table, created together with its filter and masks. A name without a layer means the layer that readers read.

    With `existing=True` something else creates the table, and `columns` gives only the types of the columns that the
    filter and masks use (STRING if left out). `tenant_column` holds each row's tenant key, as a second barrier.
    """

    name: ObjectName
    _: KW_ONLY
    columns: Columns = field(default_factory=dict)
    masks: Mapping[Column, Mask] = field(default_factory=dict)
    filter: RowFilter | None = None
    tenant_column: Column | None = None
    existing: bool = False
    needs: Many[Need] = ()

    @model_validator(mode="after")
    def _has_a_purpose(self) -> "Table":
        if not self.existing and not self.columns:
            raise Invalid(f"{self.name!r} has no columns", "Give columns=, or existing=True if a pipeline makes it.")
        if self.existing and not (self.masks or self.filter or self.tenant_column):
            raise Invalid(f"nothing is declared for the existing table {self.name!r}", "Give masks= or filter=.")
        return self


@declaration
class DynamicView:
    """A view that hides rows and values of `source` by who asks. The table itself keeps time travel and clones."""

    name: ObjectName
    _: KW_ONLY
    source: ObjectName
    columns: Columns = field(default_factory=dict)
    masks: Mapping[Column, Mask] = field(default_factory=dict)
    filter: RowFilter | None = None


def is_text(data_type: str) -> bool:
    return re.match(r"string|varchar|char", data_type) is not None
