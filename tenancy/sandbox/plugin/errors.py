"""Failures that the engine shows to the user as they are."""

from typing import Any


class ProviderError(Exception):
    """An operation cannot be carried out."""


class ApiError(ProviderError):
    """The server refused a request."""

    def __init__(self, status: int, body: dict[str, Any]) -> None:
        # SCIM, OAuth and the other APIs each have their own name for the message.
        super().__init__(body.get("message") or body.get("detail") or body.get("error_description") or f"HTTP {status}")
        self.status = status


class NotFound(ApiError):
    """The object does not exist. To a read or a delete, this means that the resource is gone."""

    def __init__(self, body: dict[str, Any] | str) -> None:
        super().__init__(404, {"message": body} if isinstance(body, str) else body)
