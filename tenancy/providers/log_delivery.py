"""Delivery of the account's audit logs, with the credentials and storage configuration that it needs."""

from databricks.sdk.errors import BadRequest

from tenancy.clients import databricks
from tenancy.clients.databricks import Api, Json
from tenancy.clients.polling import NotYet, poll
from tenancy.providers.base import Inputs, Props, Provider


class DeliveryInputs(Inputs):
    account_id: str
    bucket: str
    """Also the name of all three configurations."""
    role_arn: str
    enabled: bool
    timeout_seconds: int

    @property
    def account(self) -> Api:
        return databricks.account(self.account_id)

    def named(self, path: str, name_field: str) -> Json | None:
        return next((each for each in self.account.get(path).get("items", ()) if each[name_field] == self.bucket), None)

    def credentials(self) -> Json | None:
        return self.named("/credentials", "credentials_name")

    def storage(self) -> Json | None:
        return self.named("/storage-configurations", "storage_configuration_name")

    def deliveries(self) -> list[Json]:
        """The enabled ones. One can never be deleted, only disabled."""
        enabled = self.account.items("/log-delivery", "log_delivery_configurations", status="ENABLED")
        return [each for each in enabled if each.get("config_name") == self.bucket]


class LogDeliveryProvider(Provider[DeliveryInputs]):
    """Unlike `MwsCredentials` it outlasts the time in which a new IAM role cannot be assumed."""

    inputs = DeliveryInputs
    identity = ("bucket",)

    def apply(self, wanted: DeliveryInputs, before: DeliveryInputs | None) -> None:
        def attempt() -> None:
            try:
                _enable(wanted)
            except BadRequest as error:
                raise NotYet(
                    f"After {wanted.timeout_seconds} s Databricks still refuses to deliver logs to {wanted.bucket}: "
                    f"{databricks.reason(error)} If the account delivers its audit logs already, pass deliver=False."
                ) from None

        if not wanted.deliveries():
            poll(wanted.timeout_seconds)(attempt)

    def observe(self, wanted: DeliveryInputs, id_: str) -> Props:
        return {"enabled": bool(wanted.deliveries())}

    def remove(self, deployed: DeliveryInputs, id_: str) -> None:
        account = deployed.account
        for delivery in deployed.deliveries():
            account.request("PATCH", f"/log-delivery/{delivery['config_id']}", {"status": "DISABLED"})
        if credentials := deployed.credentials():
            account.request("DELETE", f"/credentials/{credentials['credentials_id']}")
        if storage := deployed.storage():
            account.request("DELETE", f"/storage-configurations/{storage['storage_configuration_id']}")


def _enable(wanted: DeliveryInputs) -> None:
    account, name = wanted.account, wanted.bucket
    role = {"credentials_name": name, "aws_credentials": {"sts_role": {"role_arn": wanted.role_arn}}}
    credentials = wanted.credentials() or account.request("POST", "/credentials", role)
    bucket = {"storage_configuration_name": name, "root_bucket_info": {"bucket_name": wanted.bucket}}
    storage = wanted.storage() or account.request("POST", "/storage-configurations", bucket)
    delivery = {
        "config_name": name,
        "log_type": "AUDIT_LOGS",
        "output_format": "JSON",
        "credentials_id": credentials["credentials_id"],
        "storage_configuration_id": storage["storage_configuration_id"],
    }
    account.request("POST", "/log-delivery", {"log_delivery_configuration": delivery})
