"""Statements that have a twin in the REST API: schemas, DROP, owners, comments and grants."""

from .. import securables
from ..errors import NotFound
from ..privileges import GRANTABLE
from ..state import (
    Catalog,
    ExternalLocation,
    Function,
    Schema,
    Securable,
    StorageCredential,
    Table,
    Volume,
)
from .results import Result
from .session import Session, find_column, is_view, require_type
from .syntax import Reader

_IN_CATALOGS: dict[str, type[Securable]] = {
    "CATALOG": Catalog,
    "SCHEMA": Schema,
    "DATABASE": Schema,
    "TABLE": Table,
    "VIEW": Table,
    "FUNCTION": Function,
    "VOLUME": Volume,
}
_BESIDE_CATALOGS: dict[str, type[Securable]] = {
    "EXTERNAL LOCATION": ExternalLocation,
    "STORAGE CREDENTIAL": StorageCredential,
}


def create_schema(reader: Reader, session: Session) -> Result:
    if_not_exists = reader.accept("IF NOT EXISTS")
    name = reader.name()
    catalog = session.catalog_for(name)
    schema = Schema(name=name[-1], parent=catalog, owner=session.caller.principal)
    while clause := reader.accept("COMMENT", "MANAGED LOCATION", "WITH DBPROPERTIES", "WITH PROPERTIES"):
        if clause == "COMMENT":
            schema.comment = reader.string()
        elif clause == "MANAGED LOCATION":
            schema.storage_root = reader.string()
        else:
            schema.properties = reader.properties()
    reader.finish()
    session.caller.require("CREATE_SCHEMA", catalog)
    if not (if_not_exists and schema.name.lower() in catalog.named(Schema)):
        securables.create(session.caller, schema)
    return Result()


def drop(reader: Reader, session: Session) -> Result:
    noun = _read_noun(reader)
    if_exists = reader.accept("IF EXISTS")
    name = reader.name()
    is_container = _IN_CATALOGS[noun] in (Catalog, Schema)
    cascade = is_container and reader.accept("CASCADE", "RESTRICT") == "CASCADE"
    reader.finish()
    try:
        securable = session.find(_IN_CATALOGS[noun], name)
    except NotFound:
        if if_exists:
            return Result()
        raise
    if isinstance(securable, Table):
        require_type(securable, view=noun == "VIEW")
    securables.drop(session.caller, securable, force=cascade)
    return Result()


def alter_owner(reader: Reader, session: Session) -> Result:
    securable = session.find(_IN_CATALOGS[_read_noun(reader)], reader.name())
    reader.refuse("SET TAGS", "UNSET TAGS", "SET DBPROPERTIES", "RENAME TO")
    reader.expect("OWNER TO", "SET OWNER TO")
    set_owner(reader, session, securable)
    return Result()


def set_owner(reader: Reader, session: Session, securable: Securable) -> None:
    owner = reader.identifier()
    reader.finish()
    securables.set_owner(session.caller, securable, owner)


def comment_on(reader: Reader, session: Session) -> Result:
    noun = reader.expect("CATALOG", "SCHEMA", "DATABASE", "TABLE", "VIEW", "VOLUME", "COLUMN")
    name = reader.name()
    reader.expect("IS")
    comment = None if reader.accept("NULL") else reader.string()
    reader.finish()
    if noun == "COLUMN":
        table = session.find(Table, name[:-1] or name)
        require_editable(session, table)
        find_column(table, name[-1]).comment = comment
    else:
        securable = session.find(_IN_CATALOGS[noun], name)
        require_editable(session, securable)
        securable.comment = comment
    return Result()


def require_editable(session: Session, securable: Securable) -> None:
    """Comments and properties: MODIFY is enough for a table's."""
    caller = session.caller
    if isinstance(securable, Table) and not is_view(securable) and not caller.holds("MANAGE", securable):
        caller.require("MODIFY", securable)
    else:
        caller.require_alter(securable)


def grant(reader: Reader, session: Session) -> Result:
    securables.grant(session.caller, *_read_grant(reader, session, "TO"))
    return Result()


def revoke(reader: Reader, session: Session) -> Result:
    securables.revoke(session.caller, *_read_grant(reader, session, "FROM"))
    return Result()


def show_grants(reader: Reader, session: Session) -> Result:
    """Those on the object itself, and those that it inherits."""
    principal = None if reader.at("ON") else reader.identifier()
    reader.expect("ON")
    securable = _read_securable(reader, session)
    reader.finish()
    caller = session.caller
    direct = securables.read_grants(caller, securable, principal)  # refuses whoever may not see the object
    wanted = securables.find_principal(caller.account, principal) if principal else None
    sees_all = caller.can_manage(securable)
    rows: list[list[str | None]] = [
        [grantee.name, privilege.replace("_", " "), holder.kind.name, holder.full_name]
        for holder in securable.lineage
        for grantee, privileges in (direct if holder is securable else holder.grants).items()
        if not grantee.deleted and wanted in (None, grantee) and (sees_all or grantee in caller.identities)
        for privilege in sorted(privileges & GRANTABLE[securable.kind])
    ]
    return Result([(name, "string") for name in ("Principal", "ActionType", "ObjectType", "ObjectKey")], rows)


def _read_noun(reader: Reader) -> str:
    reader.refuse("POLICY", "SHARE", "RECIPIENT", "CONNECTION", "MATERIALIZED VIEW", "STREAMING", *_BESIDE_CATALOGS)
    return reader.expect(*_IN_CATALOGS)


def _read_grant(reader: Reader, session: Session, preposition: str) -> tuple[Securable, str, list[str]]:
    def privilege() -> str:
        words = [reader.identifier()]
        while not reader.at(",", "ON"):
            words.append(reader.identifier())
        return " ".join(words)

    privileges = reader.separated(privilege)
    reader.expect("ON")
    securable = _read_securable(reader, session)
    reader.expect(preposition)
    principal = reader.identifier()
    reader.finish()
    return securable, principal, privileges


def _read_securable(reader: Reader, session: Session) -> Securable:
    if reader.accept("METASTORE"):
        return session.caller.metastore
    if noun := reader.accept(*_BESIDE_CATALOGS):
        return securables.find(session.caller, _BESIDE_CATALOGS[noun], reader.identifier())
    return session.find(_IN_CATALOGS[reader.accept(*_IN_CATALOGS) or "TABLE"], reader.name())
