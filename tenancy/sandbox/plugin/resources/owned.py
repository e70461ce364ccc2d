"""The order in which the provider changes an object that has an owner."""

from abc import abstractmethod

from tenancy.sandbox.plugin.errors import ApiError, ProviderError
from tenancy.sandbox.plugin.fields import Values
from tenancy.sandbox.plugin.resource import Resource


class Owned(Resource):
    belongs_to_workspace = False

    @abstractmethod
    def write(self, body: Values) -> None:
        """Send one update request."""

    def write_owner_first(self, body: Values) -> bool:
        """Hand the object over and only then send `body`, as its former owner. Returns whether `body` was sent."""
        if "owner" in self.changed:
            self.write(self.pick("owner"))
        if not self.changed - {"owner"}:
            return False
        try:
            self.write(body)
        except ApiError as error:
            if "owner" in self.changed:
                try:
                    self.write({"owner": self.old.get("owner")})
                except ApiError as failure:
                    raise ProviderError(f"{error}. The owner stays {self['owner']}: {failure}") from None
            raise
        return True
