"""Workspace settings: one value each, guarded by an etag."""

from collections.abc import Callable
from typing import Any, ClassVar

from tenancy.sandbox.plugin.errors import ApiError
from tenancy.sandbox.plugin.fields import COMPUTED, TEXT, Field, Fields, Values
from tenancy.sandbox.plugin.resource import Level, Resource


def _holding(argument: str, value: Field) -> Fields:
    return {argument: Field(dict, required=True, block={"value": value}), "etag": COMPUTED, "setting_name": COMPUTED}


class Setting(Resource):
    level = Level.WORKSPACE
    setting_type: ClassVar[str]
    setting_name: ClassVar[str]
    argument: ClassVar[str]

    def create(self) -> None:
        self.update()
        self.id = "global"

    def read(self) -> Values:
        return dict(self.api.get(self.path, etag=self["etag"]))

    def update(self) -> None:
        def patch(etag: str | None) -> Any:
            setting = {self.argument: self[self.argument], "setting_name": self.setting_name}
            body = {"allow_missing": True, "field_mask": f"{self.argument}.value"}
            return self.api.call("PATCH", self.path, body | {"setting": setting | ({"etag": etag} if etag else {})})

        self.values["etag"] = self.with_current_etag(patch).get("etag")

    def delete(self) -> None:
        self.with_current_etag(lambda etag: self.api.call("DELETE", self.path, etag=etag))

    @property
    def path(self) -> str:
        return f"/api/2.0/settings/types/{self.setting_type}/names/default"

    def with_current_etag(self, request: Callable[[str | None], Any]) -> Any:
        """A request that is refused for its stale etag is made once more, with the current one."""
        try:
            return request(self["etag"])
        except ApiError as error:
            if error.status != 409:
                raise
            return request(self.api.get(self.path)["etag"])


class DefaultNamespaceSetting(Setting):
    setting_type, setting_name, argument = "default_namespace_ws", "default", "namespace"
    fields = _holding(argument, TEXT)


class DisableLegacyAccessSetting(Setting):
    setting_type = setting_name = argument = "disable_legacy_access"
    fields = _holding(argument, Field(bool, required=True))


class DisableLegacyDbfsSetting(Setting):
    setting_type = setting_name = argument = "disable_legacy_dbfs"
    fields = _holding(argument, Field(bool, required=True))
