"""What CREATE TABLE, VIEW and FUNCTION share: the name, OR REPLACE and IF NOT EXISTS."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from .. import securables
from ..state import Schema, Securable
from .conditions import failure
from .session import Session
from .syntax import Reader

S = TypeVar("S", bound=Securable)


@dataclass(frozen=True)
class Creation(Generic[S]):
    schema: Schema
    name: str
    replaced: S | None
    is_needless: bool  # IF NOT EXISTS, and it exists

    def commit(self, session: Session, new: S) -> None:
        """Add the new object. One that it replaces is dropped, and its owner and grants with it."""
        if self.replaced:
            securables.drop(session.caller, self.replaced)
        securables.create(session.caller, new)


def read_creation(reader: Reader, session: Session, securable_type: type[S], *, or_replace: bool) -> Creation[S]:
    if_not_exists = bool(reader.accept("IF NOT EXISTS"))
    if or_replace and if_not_exists:
        raise failure("PARSE_SYNTAX_ERROR", "Syntax error: OR REPLACE and IF NOT EXISTS exclude each other.")
    name = reader.name()
    schema = session.schema_for(name)
    session.caller.require(f"CREATE_{securable_type.kind.name}", schema)
    existing = schema.named(securable_type).get(name[-1].lower())
    if existing and or_replace:
        session.caller.require_alter(existing)
    return Creation(schema, name[-1].lower(), existing if or_replace else None, if_not_exists and existing is not None)
