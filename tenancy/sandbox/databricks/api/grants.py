"""Grants, direct and effective."""

from pydantic import Field

from .. import securables
from ..errors import InvalidParameterValue, Unsupported
from ..routing import Body, Call, Json, unity_catalog
from ..state import Kind, Principal, Securable

SMALLEST_PAGE = 150

_PERMISSIONS = "/permissions/{securable_type}/{name}"


class Change(Body):
    principal: str
    add: list[str] = Field(default_factory=list)
    remove: list[str] = Field(default_factory=list)


class Changes(Body):
    changes: list[Change] = Field(default_factory=list)
    omit_permissions_in_response: bool = False


def find_by_type(call: Call, securable_type: str, name: str) -> Securable:
    try:
        kind = Kind(securable_type.lower())
    except ValueError:
        raise Unsupported(f"the securable type {securable_type}") from None
    return securables.find(call.caller, securables.TYPES[kind], name)


@unity_catalog("GET", _PERMISSIONS)
def get_grants(call: Call, securable_type: str, name: str) -> Json:
    grants = securables.read_grants(call.caller, find_by_type(call, securable_type, name), call.query("principal"))
    return _page(call, {principal: sorted(held) for principal, held in grants.items()})


@unity_catalog("PATCH", _PERMISSIONS)
def update_grants(call: Call, securable_type: str, name: str, body: Changes) -> Json:
    securable = find_by_type(call, securable_type, name)
    changes = [securables.Change(change.principal, change.add, change.remove) for change in body.changes]
    securables.change_grants(call.caller, securable, changes)
    if body.omit_permissions_in_response:
        return {}
    return _page(call, {principal: sorted(held) for principal, held in securable.grants.items()})


@unity_catalog("GET", "/effective-permissions/{securable_type}/{name}")
def get_effective_grants(call: Call, securable_type: str, name: str) -> Json:
    securable = find_by_type(call, securable_type, name)

    def describe(privilege: str, holder: Securable) -> Json:
        source = {"inherited_from_type": holder.kind.name, "inherited_from_name": holder.full_name}
        return {"privilege": privilege} | ({} if holder is securable else source)

    grants = securables.read_effective_grants(call.caller, securable, call.query("principal"))
    return _page(call, {principal: [describe(*each) for each in held] for principal, held in grants.items()})


def _page(call: Call, privileges: dict[Principal, list[str]] | dict[Principal, list[Json]]) -> Json:
    if 0 < (call.number("max_results") or 0) < SMALLEST_PAGE:
        raise InvalidParameterValue(f"max_results must be 0 or at least {SMALLEST_PAGE}.")
    by_name = {principal.name: held for principal, held in privileges.items()}
    names, token = call.page(by_name)
    assignments = [{"principal": name, "privileges": by_name[name]} for name in names]
    return {"privilege_assignments": assignments, "next_page_token": token}
