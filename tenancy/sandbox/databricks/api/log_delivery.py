"""Log delivery, with its credentials and storage configurations. They are stored, and no log is delivered."""

from dataclasses import dataclass, field
from typing import Literal

from starlette.responses import JSONResponse

from ..errors import InvalidParameterValue, NotFound, QuotaExceeded
from ..routing import Body, Call, Json, account_api
from ..state import new_uuid

MOST_ENABLED = 2


@dataclass
class Configurations:
    credentials: dict[str, Json] = field(default_factory=dict)
    storage: dict[str, Json] = field(default_factory=dict)
    deliveries: dict[str, Json] = field(default_factory=dict)

    def enabled(self) -> list[Json]:
        return [delivery for delivery in self.deliveries.values() if delivery["status"] == "ENABLED"]


class NewCredentials(Body):
    credentials_name: str
    aws_credentials: dict[Literal["sts_role"], dict[Literal["role_arn"], str]]


class NewStorage(Body):
    storage_configuration_name: str
    root_bucket_info: dict[Literal["bucket_name"], str]


class Delivery(Body):
    config_name: str | None = None
    log_type: Literal["AUDIT_LOGS"]
    output_format: Literal["JSON"]
    credentials_id: str
    storage_configuration_id: str


class NewDelivery(Body):
    log_delivery_configuration: Delivery


class Disabling(Body):
    status: Literal["DISABLED"]


@account_api("POST", "/credentials")
def create_credentials(call: Call, body: NewCredentials) -> Json:
    return _add(_all(call).credentials, "credentials_id", body.given())


@account_api("GET", "/credentials")
def list_credentials(call: Call) -> JSONResponse:
    return JSONResponse(list(_all(call).credentials.values()))


@account_api("DELETE", "/credentials/{id_}")
def delete_credentials(call: Call, id_: str) -> None:
    _remove(call, _all(call).credentials, id_)


@account_api("POST", "/storage-configurations")
def create_storage(call: Call, body: NewStorage) -> Json:
    return _add(_all(call).storage, "storage_configuration_id", body.given())


@account_api("GET", "/storage-configurations")
def list_storage(call: Call) -> JSONResponse:
    return JSONResponse(list(_all(call).storage.values()))


@account_api("DELETE", "/storage-configurations/{id_}")
def delete_storage(call: Call, id_: str) -> None:
    _remove(call, _all(call).storage, id_)


@account_api("POST", "/log-delivery")
def create_delivery(call: Call, body: NewDelivery) -> Json:
    every, delivery = _all(call), body.log_delivery_configuration
    _find(every.credentials, delivery.credentials_id)
    _find(every.storage, delivery.storage_configuration_id)
    if len(every.enabled()) >= MOST_ENABLED:
        raise QuotaExceeded(f"An account can have {MOST_ENABLED} enabled deliveries of audit logs.")
    return {"log_delivery_configuration": _add(every.deliveries, "config_id", delivery.given() | {"status": "ENABLED"})}


@account_api("GET", "/log-delivery")
def list_deliveries(call: Call) -> Json:
    listed = [each for each in _all(call).deliveries.values() if call.query("status") in (None, each["status"])]
    return {"log_delivery_configurations": listed}


@account_api("PATCH", "/log-delivery/{id_}")
def disable_delivery(call: Call, id_: str, body: Disabling) -> None:
    _find(_all(call).deliveries, id_)["status"] = body.status


def _all(call: Call) -> Configurations:
    return call.backend.store(Configurations)


def _add(configurations: dict[str, Json], id_field: str, described: Json) -> Json:
    id_ = new_uuid()
    return configurations.setdefault(id_, described | {id_field: id_})


def _find(configurations: dict[str, Json], id_: str) -> Json:
    if id_ not in configurations:
        raise NotFound(f"Configuration {id_} does not exist.")
    return configurations[id_]


def _remove(call: Call, configurations: dict[str, Json], id_: str) -> None:
    _find(configurations, id_)
    if any(id_ in delivery.values() for delivery in _all(call).enabled()):
        raise InvalidParameterValue(f"Configuration {id_} is used by an enabled log delivery.")
    del configurations[id_]
