"""Jobs and pipelines as users declare them: once, for many tenants."""

from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PlainValidator

from tenancy.model.declaration import declaration
from tenancy.model.fields import Id, Many, Schedule, matching
from tenancy.model.plan_services import SourceFile
from tenancy.model.problems import Invalid

_check_file_name = matching(
    r"[\w-]{1,90}\.(sql|py)", "the name of a SQL or Python file", "Name it like 'load_orders.sql' or 'score.py'."
)


@dataclass(frozen=True)
class PipelineTask:
    name: str


def _read_file(path: object) -> SourceFile:
    if not isinstance(path, str | PathLike):
        raise Invalid(f"{path!r} is not a file's path", "Give one such as 'etl/silver.sql'.")
    try:
        return SourceFile(_check_file_name(Path(path).name), Path(path).read_text(encoding="utf-8"))
    except (OSError, UnicodeError) as error:
        fix = "Give the path of a UTF-8 file, from the project's folder."
        raise Invalid(f"{str(path)!r} cannot be read ({type(error).__name__})", fix) from None


def _read_task(task: object) -> SourceFile | PipelineTask:
    return task if isinstance(task, PipelineTask) else _read_file(task)


def _refuse_identity(identity: object) -> None:
    what = f"it cannot run as {identity!r}: one identity would carry its access from tenant to tenant"
    raise Invalid(what, "Remove run_as. Each tenant's copy runs as that tenant's service principal, never as a person.")


@declaration
class WorkloadSpec:
    _: KW_ONLY
    name: Id
    where: str
    tenants: Many[str] | None = None
    run_as: Annotated[None, PlainValidator(_refuse_identity)] = None


@declaration
class JobSpec(WorkloadSpec):
    _: KW_ONLY
    tasks: Annotated[Many[Annotated[SourceFile | PipelineTask, PlainValidator(_read_task)]], Field(min_length=1)]
    schedule: Schedule | None = None


@declaration
class PipelineSpec(WorkloadSpec):
    _: KW_ONLY
    sources: Annotated[Many[Annotated[SourceFile, PlainValidator(_read_file)]], Field(min_length=1)]
    layer: Id | None = None
    status: Literal["active", "purging"] = "active"
    purging: Many[str] = ()
