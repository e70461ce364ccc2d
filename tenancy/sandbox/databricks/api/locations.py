"""Creating, updating and validating storage credentials and external locations."""

from pydantic import Field

from .. import securables, storage
from ..errors import InvalidParameterValue, InvalidState, PermissionDenied
from ..routing import Body, Call, Json, unity_catalog
from ..state import ExternalLocation, StorageCredential
from ..validation import validate
from .securables import StorageChange, apply_change, check_change
from .shapes import describe


class IamRole(Body):
    role_arn: str = Field(pattern=r"^arn:aws:iam::[0-9]{12}:role/[\w+=,.@/-]+$")


class NewCredential(Body):
    name: str
    aws_iam_role: IamRole
    comment: str | None = None
    read_only: bool = False
    skip_validation: bool = False  # there is nothing to skip: its role needs the external ID, and so comes later


class CredentialChange(StorageChange):
    aws_iam_role: IamRole | None = None
    read_only: bool | None = None
    skip_validation: bool | None = None
    force: bool | None = None


class LocationSettings(Body):
    """Stored and reported, to no other effect."""

    enable_file_events: bool | None = None
    file_event_queue: Json | None = None
    encryption_details: Json | None = None
    fallback: bool | None = None

    @property
    def settings(self) -> Json:
        return {field: value for field, value in self.given().items() if field in LocationSettings.model_fields}


class NewLocation(LocationSettings):
    name: str
    url: str
    credential_name: str
    comment: str | None = None
    read_only: bool = False
    skip_validation: bool = False


class LocationChange(StorageChange, LocationSettings):
    url: str | None = None
    credential_name: str | None = None
    read_only: bool | None = None
    skip_validation: bool | None = None
    force: bool | None = None


class Validation(Body):
    storage_credential_name: str
    external_location_name: str | None = None
    url: str | None = None
    read_only: bool = False


@unity_catalog("POST", "/storage-credentials")
def create_credential(call: Call, body: NewCredential) -> Json:
    credential = StorageCredential(
        name=body.name,
        parent=call.caller.metastore,
        owner=call.principal,
        comment=body.comment,
        role_arn=body.aws_iam_role.role_arn,
        read_only=body.read_only,
    )
    return describe(securables.create(call.caller, credential))


@unity_catalog("PATCH", "/storage-credentials/{name}")
def update_credential(call: Call, name: str, body: CredentialChange) -> Json:
    credential = securables.find(call.caller, StorageCredential, name)
    check_change(call, credential, body)
    role_arn = body.aws_iam_role.role_arn if body.aws_iam_role else credential.role_arn
    if role_arn != credential.role_arn and credential.locations and not body.force:
        raise InvalidState(f"{credential} has dependent external locations. Use force to update it anyway.")
    apply_change(call, credential, body)
    credential.role_arn = role_arn
    credential.read_only = credential.read_only if body.read_only is None else body.read_only
    return describe(credential)


@unity_catalog("POST", "/validate-storage-credentials")
async def validate_credential(call: Call, body: Validation) -> Json:
    caller = call.caller
    credential = securables.find(caller, StorageCredential, body.storage_credential_name)
    caller.require_binding(credential)
    if not (caller.is_metastore_admin or caller.owns(credential)):
        caller.require("CREATE_EXTERNAL_LOCATION", caller.metastore)
        caller.require("CREATE_EXTERNAL_LOCATION", credential)
    if body.url:
        url = storage.normalise_url(body.url)
        named = caller.metastore.named(ExternalLocation).get((body.external_location_name or "").lower())
        storage.require_free(caller.metastore, url, ignoring=named)
    elif body.external_location_name:
        url = securables.find(caller, ExternalLocation, body.external_location_name).url
    else:
        raise InvalidParameterValue("At least one of external_location_name and url is required.")
    problems = await validate(call.backend, credential, url, read_only=body.read_only)
    results = [
        {"operation": operation, "result": "FAIL" if problem else "PASS", "message": problem}
        for operation, problem in problems.items()
    ]
    return {"isDir": True, "results": results}


@unity_catalog("POST", "/external-locations")
async def create_location(call: Call, body: NewLocation) -> Json:
    location = ExternalLocation(
        name=body.name,
        parent=call.caller.metastore,
        owner=call.principal,
        comment=body.comment,
        url=storage.normalise_url(body.url),
        credential=securables.find(call.caller, StorageCredential, body.credential_name),
        read_only=body.read_only,
        settings=body.settings,
    )
    securables.check_create(call.caller, location)
    if not body.skip_validation:
        await _require_access(call, location.credential, location.url, read_only=location.read_only)
    return describe(securables.create(call.caller, location))


@unity_catalog("PATCH", "/external-locations/{name}")
async def update_location(call: Call, name: str, body: LocationChange) -> Json:
    caller = call.caller
    location = securables.find(caller, ExternalLocation, name)
    check_change(call, location, body)
    url = storage.normalise_url(body.url or location.url)
    read_only = location.read_only if body.read_only is None else body.read_only
    credential = location.credential
    if body.credential_name and body.credential_name.lower() != credential.name:
        credential = securables.find(caller, StorageCredential, body.credential_name)
    if (url, credential) != (location.url, location.credential):
        caller.require("CREATE_EXTERNAL_LOCATION", credential)
        if url != location.url and location.dependents and not body.force:
            raise InvalidState(f"{location} has dependent objects. Use force to change its URL anyway.")
        if not body.skip_validation:
            await _require_access(call, credential, url, read_only=read_only)
        securables.find(caller, ExternalLocation, name)  # it may have gone during the wait
        storage.require_free(caller.metastore, url, ignoring=location)
    apply_change(call, location, body)
    storage.unregister(location)
    location.url, location.credential, location.read_only = url, credential, read_only
    location.settings |= body.settings
    storage.register(location)
    return describe(location)


async def _require_access(call: Call, credential: StorageCredential, url: str, *, read_only: bool) -> None:
    for operation, problem in (await validate(call.backend, credential, url, read_only=read_only)).items():
        if problem:
            raise PermissionDenied(f"AWS IAM role does not have {operation} permissions on url {url}. {problem}")
