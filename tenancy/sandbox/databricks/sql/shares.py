"""Reading a table or view through a catalog that was made from a share."""

from dataclasses import replace

from ..access import Caller
from ..state import Catalog, Schema, SharedCatalog, Table
from .session import Session
from .syntax import Name


def shared_table(session: Session, name: Name) -> tuple[Session, Table] | None:
    """The provider's table with the session of the share's owner, which serves it. None outside such a catalog."""
    catalog = session.caller.metastore.named(Catalog).get(name[0].lower()) if len(name) == 3 else None
    if not isinstance(catalog, SharedCatalog):
        return None
    session.caller.require("SELECT", session.find(Schema, name[:2]))
    owner, workspace, table = catalog.resolve(".".join(name[1:]).lower())
    provider = Caller(session.caller.account, owner, workspace)
    provider.require("SELECT", table)
    return replace(session, caller=provider), table
