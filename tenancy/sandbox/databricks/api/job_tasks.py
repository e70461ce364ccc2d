"""What a job may consist of."""

from graphlib import CycleError, TopologicalSorter
from typing import Literal

from pydantic import Field

from ..errors import InvalidParameterValue
from ..routing import Body, Json


class File(Body):
    path: str
    source: Literal["WORKSPACE"] = "WORKSPACE"


class SqlTask(Body):
    warehouse_id: str
    file: File
    parameters: dict[str, str] | None = None


class TaskKey(Body):
    task_key: str = Field(pattern=r"^[\w-]{1,100}$")


class Task(TaskKey):
    depends_on: list[TaskKey] | None = None
    sql_task: SqlTask | None = None
    spark_python_task: Json | None = None
    pipeline_task: Json | None = None
    environment_key: str | None = None

    @property
    def awaited(self) -> set[str]:
        return {each.task_key for each in self.depends_on or ()}


class Schedule(Body):
    quartz_cron_expression: str
    timezone_id: str
    pause_status: Literal["PAUSED", "UNPAUSED"] = "UNPAUSED"


def in_order(tasks: list[Task]) -> list[Task]:
    """Each task after those that it depends on."""
    by_key = {task.task_key: task for task in tasks}
    if len(by_key) < len(tasks) or any(task.awaited - by_key.keys() for task in tasks):
        raise InvalidParameterValue("Each task needs a key of its own, and can depend only on tasks of its job.")
    try:
        return [by_key[key] for key in TopologicalSorter({t.task_key: t.awaited for t in tasks}).static_order()]
    except CycleError:
        raise InvalidParameterValue("The job's tasks depend on one another in a cycle.") from None
