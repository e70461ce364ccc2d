"""What all providers share. Each says only how to bring an object in line, how to read it, and how to remove it."""

import sys
from typing import Any, ClassVar, Generic, TypeVar

from pulumi.dynamic import ConfigureRequest, CreateResult, DiffResult, ReadResult, ResourceProvider, UpdateResult
from pydantic import BaseModel, ConfigDict

from tenancy.memory import collect_rarely

Props = dict[str, Any]


class Inputs(BaseModel):
    model_config = ConfigDict(frozen=True)


I = TypeVar("I", bound=Inputs)  # noqa: E741


class Provider(ResourceProvider, Generic[I]):
    """Has no attributes, so its pickled form is a reference to the class: state holds no code and no secret."""

    serialize_as_secret_always = False

    inputs: type[I]
    identity: ClassVar[tuple[str, ...]]
    """The inputs that name the object. A change to one replaces it."""
    advisory: ClassVar[tuple[str, ...]] = ()
    """The inputs that only inform an update, and never cause one."""

    def apply(self, wanted: I, before: I | None) -> Props | None:
        """Creates or repairs the object, and may be run twice. Returns further outputs, and `id` to set the ID."""
        raise NotImplementedError

    def observe(self, wanted: I, id_: str) -> Props | None:
        """The live value of the inputs that can drift, or None if the object is gone."""
        return {}

    def remove(self, deployed: I, id_: str) -> None:
        pass

    def configure(self, req: ConfigureRequest) -> None:
        # Only Pulumi's provider process calls this. It shows users the whole traceback of a failure; they need its end.
        sys.tracebacklimit = 0
        collect_rarely()

    def diff(self, _id: str, _olds: Props, _news: Props) -> DiffResult:
        compared = (key for key in self.inputs.model_fields if key not in self.advisory)
        changed = [key for key in compared if _olds.get(key) != _news.get(key)]
        return DiffResult(changes=bool(changed), replaces=[key for key in changed if key in self.identity])

    def create(self, props: Props) -> CreateResult:
        outputs = self.apply(self.inputs.model_validate(props), None) or {}
        id_ = outputs.pop("id", None) or "|".join(props[key] for key in self.identity)
        return CreateResult(id_, props | outputs)

    def update(self, _id: str, _olds: Props, _news: Props) -> UpdateResult:
        outputs = self.apply(self.inputs.model_validate(_news), self.inputs.model_validate(_olds)) or {}
        return UpdateResult(_news | {key: value for key, value in outputs.items() if key != "id"})

    def read(self, id_: str, props: Props) -> ReadResult:
        observed = self.observe(self.inputs.model_validate(props), id_)
        if observed is None:
            return ReadResult("", {})
        live = props | observed
        # Returning inputs too makes the next preview name exactly what drifted.
        return ReadResult(id_, live, {key: live[key] for key in self.inputs.model_fields if key in live})

    def delete(self, _id: str, _props: Props) -> None:
        self.remove(self.inputs.model_validate(_props), _id)
