"""The recipient's side of sharing between metastores: who shares with this one, and catalogs made from their shares."""

from .. import securables
from ..errors import NotFound, PermissionDenied
from ..routing import Call, Json, unity_catalog
from ..state import Metastore, Principal, Schema, SharedCatalog, Table, Workspace
from .sharing import Recipient, Share, in_metastore


@unity_catalog("GET", "/providers")
def list_providers(call: Call) -> Json:
    """Databricks names a provider after its global metastore ID."""
    wanted = call.query("data_provider_global_metastore_id")
    visible = _providers(call) if call.caller.holds("USE_PROVIDER", call.caller.metastore) else {}
    names, token = call.page(name for name in visible if wanted in (None, name))
    providers = [{"name": name, "data_provider_global_metastore_id": name} for name in names]
    return {"providers": providers, "next_page_token": token}


def mount(call: Call, name: str, provider_name: str, share_name: str) -> SharedCatalog:
    backend, here = call.backend, call.caller.metastore
    call.caller.require("USE_PROVIDER", here)
    if (provider := _providers(call).get(provider_name)) is None:
        raise NotFound(f"Provider '{provider_name}' does not exist.", error_code="PROVIDER_DOES_NOT_EXIST")

    def share() -> Share:
        found = in_metastore(backend, provider, Share).get(share_name)
        if found is None or all(recipient.metastore is not here for recipient in found.recipients):
            raise PermissionDenied(f"Share '{share_name}' is not shared with this metastore.")
        return found

    def resolve(wanted: str) -> tuple[Principal, Workspace, Table]:
        current = share()
        for shared in current.objects:
            if isinstance(shared, Table) and shared.full_name.partition(".")[2] == wanted:
                return current.owner, current.workspace, shared
        raise NotFound(f"Share '{share_name}' has no {wanted}.", error_class="TABLE_OR_VIEW_NOT_FOUND")

    schemas = {shared.lineage[1].name for shared in share().objects}
    catalog = securables.create(
        call.caller, SharedCatalog(name=name, parent=here, owner=call.principal, resolve=resolve)
    )
    for schema in schemas:
        securables.attach(Schema(name=schema, parent=catalog, owner=securables.SYSTEM_USER))
    return catalog


def _providers(call: Call) -> dict[str, Metastore]:
    return {
        other.global_id: other
        for other in call.account.metastores.values()
        for recipient in in_metastore(call.backend, other, Recipient).values()
        if recipient.metastore is call.caller.metastore
    }
