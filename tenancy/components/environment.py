"""The `with` block in which a program declares its tenants."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property, reduce
from operator import getitem
from pathlib import Path
from traceback import format_exception
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self

import pulumi
from pulumi.runtime.config import CONFIG, get_config_env
from pulumi.runtime.settings import get_stack
from pydantic import ValidationError

from tenancy.components.gate import Gate, RunRefused
from tenancy.memory import collect_rarely
from tenancy.model import names
from tenancy.model.declaration import call_site
from tenancy.model.problems import Problem, Refused, problems_in
from tenancy.model.program import Declared, Program
from tenancy.model.settings import (
    ACCOUNT_STACK,
    NAMESPACE,
    Project,
    load_project,
    read_stack_files,
    stack_files_folder,
    unconfigured_project,
)

if TYPE_CHECKING:
    from tenancy.components.component import Component

Outputs = dict[str, Any]


def _deploy(env: "Environment") -> Outputs:
    # Imported here: a program that is only being checked never pays for the SDKs.
    collect_rarely()
    from tenancy.components.deploy import deploy

    return deploy(env)


finish: ContextVar[Callable[["Environment"], Outputs]] = ContextVar("finish", default=_deploy)
"""What happens to a finished declaration. Tools that only read a program put their own step here."""

_current: ContextVar["Environment | None"] = ContextVar("current", default=None)


class Environment:
    """One stack. Nothing is created until the block ends and all of it has been judged."""

    def __init__(self, project: Project, problems: tuple[Problem, ...] = ()) -> None:
        self.project, self.problems = project, problems
        self.name, self.settings = project.stack, project.settings
        self.asked_for_cell = False
        """Until the program asks, it does the same in every stack."""
        self.admin_group = names.admin_group(self.name)
        self.program = Program()
        self.components: dict[str, Component] = {}
        self.outputs_in_use: dict[tuple[str, ...], pulumi.Output[str]] = {}

    @classmethod
    def from_stack(cls) -> Self:
        """Takes its settings from the selected stack's `tenancy:` configuration."""
        project, stack = pulumi.get_project(), get_stack()
        config = {**get_config_env(), **CONFIG.get()}
        own = {key.removeprefix(NAMESPACE): _parsed(config[key]) for key in config if key.startswith(NAMESPACE)}
        try:
            return cls(load_project(project, stack, {**read_stack_files(stack_files_folder(Path())), stack: own}))
        except Refused as refusal:
            # The program runs on, so that its mistakes are reported together with these.
            return cls(unconfigured_project(project, stack), refusal.problems)

    @staticmethod
    def current() -> "Environment":
        if (env := _current.get()) is None:
            fix = "Indent it into the `with Environment.from_stack() as env:` block."
            raise RunRefused([Problem(call_site(), "it is outside the environment's block", fix)])
        return env

    def __enter__(self) -> Self:
        self.gate = Gate()
        self._outputs: asyncio.Future[Outputs] = asyncio.get_event_loop().create_future()
        self._entered = _current.set(self)
        # While one export is unresolved the engine keeps the stack's old outputs, so a refused run loses none.
        pulumi.export("tenants", self.gate.opened)
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        _current.reset(self._entered)
        if isinstance(error, ValidationError) and traceback:
            where = f"{Path(traceback.tb_frame.f_code.co_filename).name}:{traceback.tb_lineno}, {error.title}"
            raise self._fail(RunRefused(problems_in(error, where, ()))) from None
        if error:
            self._fail(error)
            return
        try:
            outputs = finish.get()(self)
        except Refused as refusal:
            raise self._fail(RunRefused(refusal.problems)) from None
        except BaseException as failure:
            self._fail(failure)
            raise
        self._outputs.set_result(outputs)
        for name, value in outputs.items():
            pulumi.export(name, value)

    def declare(self, declared: Declared, component: "Component | None" = None) -> None:
        Environment.current()
        self.program.declared.append(declared)
        if component is not None and declared.is_in_stack(self.project):
            self.components[component.name] = component

    def require_valid_settings(self) -> None:
        if self.problems:
            raise Refused([*self.problems, *self.program.specs_in(self.name).problems])

    def is_home(self, component: "Component") -> bool:
        """Whether the component's resources are in this stack. Put resources that build on them under this test."""
        self.asked_for_cell = True
        return component.declared.is_in_stack(self.project)

    @property
    def cell(self) -> str | None:
        self.asked_for_cell = True
        return self.project.cell

    @property
    def is_base(self) -> bool:
        """True in one stack of each environment: put resources that belong to no tenant under this test."""
        return not self.is_account and self.cell is None

    @property
    def is_account(self) -> bool:
        self.asked_for_cell = True
        return self.name == ACCOUNT_STACK

    @cached_property
    def provider(self) -> pulumi.ProviderResource:
        """The account-level provider. Resources of a workspace also need `provider_config={"workspace_id": ...}`."""
        import pulumi_databricks

        return pulumi_databricks.Provider("account", account_id=self.settings.databricks_account_id)

    @property
    def workspace_id(self) -> pulumi.Output[str]:
        return self.output("workspace_id")

    @property
    def warehouse_id(self) -> pulumi.Output[str]:
        return self.output("warehouse_id")

    def output(self, *path: str) -> pulumi.Output[str]:
        """One of the stack's outputs, for use inside the block."""
        if self.is_account or (path[0] == "tenants" and path[1] not in self.components):
            fix = "Put what uses it under `if env.is_home(tenant):`, or `if env.is_base:`."
            raise RunRefused([Problem(call_site(), f"stack {pulumi.get_stack()} has no {'.'.join(path)}", fix)])
        if path not in self.outputs_in_use:
            # In a box, so that `from_input` does not wait for every output in order to hand over one.
            boxed: pulumi.Output[Any] = pulumi.Output.from_input(self._boxed_outputs())
            self.outputs_in_use[path] = boxed.apply(lambda unbox: reduce(getitem, path, unbox()))
        return self.outputs_in_use[path]

    async def _boxed_outputs(self) -> Callable[[], Any]:
        outputs = await self._outputs
        return lambda: outputs

    def _fail(self, error: BaseException) -> BaseException:
        # Pulumi reports what the held resources fail with. As text, a traceback keeps pointing at the user's line.
        shown = error if isinstance(error, pulumi.RunError) else pulumi.RunError("".join(format_exception(error)))
        self.gate.refuse(shown)
        self._outputs.set_exception(shown)
        return error


def _parsed(value: str) -> Any:
    """The engine hands a structured setting over as JSON."""
    with suppress(ValueError):
        if value.startswith(("[", "{")):
            return json.loads(value)
    return value
