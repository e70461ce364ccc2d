"""Views shared from one of the account's metastores to another, where they are a catalog of the share's name.

`pulumi_databricks.Share` needs its workspace at preview, and the provider has no name until there is a recipient.
"""

from contextlib import suppress

from databricks.sdk.errors import NotFound

from tenancy.clients import databricks
from tenancy.clients.databricks import UNITY_CATALOG, Api, Json
from tenancy.clients.polling import NotYet, poll
from tenancy.providers.base import Inputs, Props, Provider

_PROVIDER_APPEARS_SECONDS = 120


class ShareInputs(Inputs):
    account_id: str
    name: str
    owner: str
    views: list[str]
    recipient: str
    recipient_owner: str
    source_url: str
    target_url: str
    target_id: str
    is_connected: bool
    """Declared true: the recipient alone has the share, and its catalog is there and isolated."""

    @property
    def source(self) -> Api:
        return databricks.workspace(self.account_id, self.source_url).under(UNITY_CATALOG)

    @property
    def target(self) -> Api:
        return databricks.workspace(self.account_id, self.target_url).under(UNITY_CATALOG)

    def share(self) -> Json | None:
        return self.source.find(f"/shares/{self.name}", include_shared_data=True)

    def recipients(self) -> set[str]:
        granted = self.source.pages(f"/shares/{self.name}/permissions", "privilege_assignments")
        return {assignment["principal"] for assignment in granted}


class DeltaShareProvider(Provider[ShareInputs]):
    inputs = ShareInputs
    identity = ("name",)

    def apply(self, wanted: ShareInputs, before: ShareInputs | None) -> None:
        _share(wanted)
        _grant(wanted)
        _mount(wanted)

    def observe(self, wanted: ShareInputs, id_: str) -> Props | None:
        if (share := wanted.share()) is None:
            return None
        is_isolated = (wanted.target.find(f"/catalogs/{wanted.name}") or {}).get("isolation_mode") == "ISOLATED"
        return {
            "owner": share["owner"],
            "views": sorted(shared["name"] for shared in share.get("objects", ())),
            "is_connected": is_isolated and wanted.recipients() == {wanted.recipient},
        }

    def remove(self, deployed: ShareInputs, id_: str) -> None:
        with suppress(NotFound):
            deployed.source.request("DELETE", f"/shares/{deployed.name}")
        with suppress(NotFound):
            deployed.target.request("DELETE", f"/catalogs/{deployed.name}", force=True)
        # A metastore can be a recipient only once, so environments share the recipient, and the last one removes it.
        with suppress(NotFound):
            recipient = f"/recipients/{deployed.recipient}"
            if not list(deployed.source.pages(f"{recipient}/share-permissions", "permissions_out")):
                deployed.source.request("DELETE", recipient)


def _share(wanted: ShareInputs) -> None:
    share = wanted.share() or wanted.source.request("POST", "/shares", {"name": wanted.name})
    if share["owner"] != wanted.owner:
        wanted.source.request("PATCH", f"/shares/{wanted.name}", {"owner": wanted.owner})
    live = {shared["name"]: shared["data_object_type"] for shared in share.get("objects", ())}
    changes = [("REMOVE", name, kind) for name, kind in live.items() if name not in wanted.views]
    changes += [("ADD", name, "VIEW") for name in wanted.views if name not in live]
    if updates := [
        {"action": do, "data_object": {"name": name, "data_object_type": kind}} for do, name, kind in changes
    ]:
        wanted.source.request("PATCH", f"/shares/{wanted.name}", {"updates": updates})


def _grant(wanted: ShareInputs) -> None:
    if not wanted.source.find(f"/recipients/{wanted.recipient}"):
        recipient = {"name": wanted.recipient, "owner": wanted.recipient_owner, "authentication_type": "DATABRICKS"}
        recipient["data_recipient_global_metastore_id"] = _global_id(wanted.target)
        wanted.source.request("POST", "/recipients", recipient)
    changes = [{"principal": name, "remove": ["SELECT"]} for name in wanted.recipients() - {wanted.recipient}]
    changes.append({"principal": wanted.recipient, "add": ["SELECT"]})
    wanted.source.request("PATCH", f"/shares/{wanted.name}/permissions", {"changes": changes})


def _mount(wanted: ShareInputs) -> None:
    def provider() -> str:
        found = wanted.target.pages(
            "/providers", "providers", data_provider_global_metastore_id=_global_id(wanted.source)
        )
        if (first := next(found, None)) is None:
            raise NotYet(f"The central metastore lists no provider for {wanted.name}. The deployer must be its admin.")
        return str(first["name"])

    if not wanted.target.find(f"/catalogs/{wanted.name}"):
        origin = {"provider_name": poll(_PROVIDER_APPEARS_SECONDS)(provider), "share_name": wanted.name}
        wanted.target.request("POST", "/catalogs", {"name": wanted.name, **origin})
    # Bound before it is isolated, so that a run that is killed between the two can still see it.
    binding = {"workspace_id": int(wanted.target_id), "binding_type": "BINDING_TYPE_READ_WRITE"}
    wanted.target.request("PATCH", f"/bindings/catalog/{wanted.name}", {"add": [binding]})
    wanted.target.request("PATCH", f"/catalogs/{wanted.name}", {"isolation_mode": "ISOLATED", "owner": wanted.owner})


def _global_id(unity_catalog: Api) -> str:
    return str(unity_catalog.get("/metastore_summary")["global_metastore_id"])
