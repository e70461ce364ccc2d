"""Path rules: how URLs are normalised, which external location covers one, and what may not overlap."""

import re

from .access import Caller
from .errors import InvalidParameterValue, NotFound, PermissionDenied
from .state import ExternalLocation, Metastore, Stored, Volume

_S3_URL = re.compile(r"s3a?://(?P<bucket>[a-z0-9][a-z0-9.-]{1,61}[a-z0-9])(?P<path>/.*)?")


def normalise_url(url: str) -> str:
    """A bare bucket gains a trailing slash, and a path loses it."""
    match = _S3_URL.fullmatch(url)
    if not match:
        raise InvalidParameterValue(f"'{url}' is not a valid S3 URL.")
    folders = [folder for folder in (match["path"] or "").split("/") if folder]
    return f"s3://{match['bucket']}/{'/'.join(folders)}"


def split_url(url: str) -> tuple[str, str]:
    """The bucket and key prefix of a normalised URL."""
    bucket, _, prefix = url.removeprefix("s3://").partition("/")
    return bucket, prefix


def contains(outer: str, inner: str) -> bool:
    return f"{inner}/".startswith(f"{outer.rstrip('/')}/")


def overlap(one: str, other: str) -> bool:
    return contains(one, other) or contains(other, one)


def locations_near(metastore: Metastore, url: str) -> set[ExternalLocation]:
    return metastore.locations_by_bucket[split_url(url)[0]]


def require_free(metastore: Metastore, url: str, *, ignoring: ExternalLocation | None = None) -> None:
    """Refuse a URL for a location if another location, or the metastore's root, overlaps it."""
    taken = {other.url: str(other) for other in locations_near(metastore, url) if other is not ignoring}
    if metastore.storage_root:
        taken[metastore.storage_root] = "the metastore's root storage"
    for other_url, holder in taken.items():
        if overlap(url, other_url):
            raise _overlaps(url, holder)


def register(location: ExternalLocation) -> None:
    locations_near(location.metastore, location.url).add(location)
    location.credential.locations.add(location)


def unregister(location: ExternalLocation) -> None:
    locations_near(location.metastore, location.url).discard(location)
    location.credential.locations.discard(location)


def claim_root(caller: Caller, stored: Stored, url: str) -> None:
    """Give a new catalog, schema or external volume its path, inside a location that the caller may use for it."""
    url = normalise_url(url)
    location = next((each for each in locations_near(stored.metastore, url) if contains(each.url, url)), None)
    if location is None:
        raise NotFound(f"External Location '{url}' does not exist.", error_code="EXTERNAL_LOCATION_DOES_NOT_EXIST")
    external = isinstance(stored, Volume)
    caller.require("CREATE_EXTERNAL_VOLUME" if external else "CREATE_MANAGED_STORAGE", location)
    if not external and (location.read_only or location.credential.read_only):
        raise PermissionDenied(f"{location} is read-only and cannot hold managed storage.")
    # Catalogs and schemas may share a root, since each gets a generated folder in it.
    for other in location.dependents:
        if (external or isinstance(other, Volume)) and other.storage_root and overlap(url, other.storage_root):
            raise _overlaps(url, str(other))
    stored.storage_root, stored.location = url, location
    location.dependents.add(stored)


def _overlaps(url: str, holder: str) -> InvalidParameterValue:
    return InvalidParameterValue(
        f"Input path url '{url}' overlaps with {holder}.", error_class="INVALID_PARAMETER_VALUE.LOCATION_OVERLAP"
    )
