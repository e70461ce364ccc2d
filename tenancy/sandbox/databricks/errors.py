"""Databricks' errors, each with the status and code of the REST API and the error class that SQL reports."""


class DatabricksError(Exception):
    """A refusal. REST sends `error_code` and `message`; a statement reports `str(error)`, "[ERROR_CLASS] message"."""

    status = 500
    error_code = "INTERNAL_ERROR"
    error_class: str | None = None

    def __init__(self, message: str, *, error_code: str | None = None, error_class: str | None = None) -> None:
        self.message = message
        self.error_code = error_code or self.error_code
        self.error_class = error_class or self.error_class or self.error_code
        super().__init__(f"[{self.error_class}] {message}")


class BadRequest(DatabricksError):
    status = 400
    error_code = "BAD_REQUEST"


class InvalidParameterValue(BadRequest):
    error_code = "INVALID_PARAMETER_VALUE"


class InvalidState(BadRequest):
    error_code = "INVALID_STATE"


class AlreadyExists(BadRequest):
    """Unity Catalog answers a duplicate with 400; the other services use `Conflict`."""

    error_code = "RESOURCE_ALREADY_EXISTS"


class QuotaExceeded(BadRequest):
    error_code = "QUOTA_EXCEEDED"


class Unauthenticated(DatabricksError):
    status = 401
    error_code = "UNAUTHENTICATED"


class PermissionDenied(DatabricksError):
    status = 403
    error_code = "PERMISSION_DENIED"
    error_class = "INSUFFICIENT_PERMISSIONS"


class NotFound(DatabricksError):
    status = 404
    error_code = "RESOURCE_DOES_NOT_EXIST"


class Conflict(DatabricksError):
    status = 409
    error_code = "RESOURCE_CONFLICT"


class Unsupported(DatabricksError):
    """Databricks may well do this, but the sandbox does not, and will not pretend to."""

    status = 501
    error_code = "NOT_IMPLEMENTED"

    def __init__(self, what: str) -> None:
        super().__init__(f"The sandbox does not implement {what}.")
