"""Work that is declared once and that each tenant gets for itself. Its resources are those tenants' children."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, ClassVar, TypedDict, Unpack

from tenancy.components.component import ByEnvironment, Purgeable
from tenancy.components.environment import Environment
from tenancy.components.tenant import Tenant
from tenancy.model.declaration import call_site
from tenancy.model.fields import as_tuple
from tenancy.model.program import Declared
from tenancy.model.workloads import JobSpec, PipelineSpec, PipelineTask, WorkloadSpec

File = str | PathLike[str]
Tenants = ByEnvironment[Tenant | str | Iterable[Tenant | str]]


class WorkloadOptions(TypedDict, total=False):
    tenants: Tenants
    """By default, every tenant that has a catalog or a schema of its own."""
    environments: str | Iterable[str]


class _Workload:
    spec: ClassVar[type[WorkloadSpec]]

    def __init__(self, name: str, env: Environment, options: Mapping[str, Any]) -> None:
        self.name = name
        named = {key: _by_name(options[key]) for key in options.keys() & {"tenants", "purging", "tasks"}}
        if isinstance(chosen := named.get("tenants"), Mapping):
            # An environment that the mapping leaves out gets none, and not the default, which is all.
            named["tenants"] = dict.fromkeys(env.project.environments, ()) | dict(chosen)
        where = f"{call_site()}, {type(self).__name__}({name!r})"
        env.declare(Declared(self.spec, where, {"name": name, **options, **named}))


class PipelineOptions(WorkloadOptions, total=False):
    sources: ByEnvironment[File | Iterable[File]]
    """Its SQL and Python files. Required."""
    layer: ByEnvironment[str]
    """Where a table goes whose name has no schema. By default, the layer that readers read."""
    status: Purgeable
    purging: Tenants
    """Tenants that may lose the pipeline, with its tables, in the next update."""


class Pipeline(_Workload):
    """A serverless Lakeflow pipeline for each tenant. To run it on a schedule, make it a task of a `Job`."""

    spec = PipelineSpec

    def __init__(self, name: str, env: Environment, **options: Unpack[PipelineOptions]) -> None:
        super().__init__(name, env, options)


class JobOptions(WorkloadOptions, total=False):
    tasks: ByEnvironment[File | Pipeline | Iterable[File | Pipeline]]
    """SQL files, Python files and pipelines, which run one after another. Required."""
    schedule: ByEnvironment[str]
    """A Quartz cron expression, in UTC. Without one it runs only when it is started."""


class Job(_Workload):
    """A job for each tenant, which runs in that tenant's workspace as its service principal."""

    spec = JobSpec

    def __init__(self, name: str, env: Environment, **options: Unpack[JobOptions]) -> None:
        super().__init__(name, env, options)


def _by_name(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, Mapping):
        return {environment: _by_name(item) for environment, item in value.items()}
    return [
        PipelineTask(item.name) if isinstance(item, Pipeline) else item.name if isinstance(item, Tenant) else item
        for item in as_tuple(value)
    ]
