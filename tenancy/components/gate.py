"""Holds back every resource of the program, hand-written ones too, until all of it has been judged.

Raising at the end of the program is not enough: under `--skip-preview` the engine has acted by then.
"""

import asyncio
import gc
import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pulumi
from pulumi.runtime.settings import get_root_resource

from tenancy.components.tracing import Tracer, Written
from tenancy.isolation.handwritten.resource import HandWritten
from tenancy.model.declaration import call_site
from tenancy.model.problems import Problem, Refused

Judge = Callable[[list[HandWritten]], None]
"""Raises unless the program is safe with these resources in it."""

# Long enough for constants and most look-ups. What depends on a held resource never resolves, and is judged later.
_PATIENCE_SECONDS = 0.5
# Resources that become known together are judged together.
_BATCH_SECONDS = 0.05


class RunRefused(pulumi.RunError):
    """Pulumi shows a RunError without a traceback."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.refusal = Refused(problems)
        super().__init__(str(self.refusal))


class Gate:
    def __init__(self) -> None:
        self.stand_ins: dict[int, Any] = {}
        """What the environment's own outputs mean to the analysis, by the `id` of each output."""
        self.tracer = Tracer(self.stand_ins)
        self._verdict: asyncio.Future[list[pulumi.Resource]] = asyncio.get_event_loop().create_future()
        self.opened: pulumi.Output[list[pulumi.Resource]] = pulumi.Output.from_input(self._verdict)
        self._first: pulumi.Resource | None = None
        self._turn: pulumi.Output[list[pulumi.Resource]] = pulumi.Output.from_input(self._after_the_first())
        self._judge: Judge = lambda written: None
        self._next_judgement: asyncio.Future[None] | None = None
        self._judged: set[Written] = set()
        self._building = False

        root = get_root_resource()
        assert root, "Pulumi makes the stack before it runs a program"
        earlier = [resource for resource in _ungated_resources() if resource is not root]
        # A resource copies its parent's transformations when it is made, so earlier parents need it too.
        for resource in (root, *earlier):
            resource._transformations = [*resource._transformations, self._hold]
        if escaped := [resource for resource in earlier if _databricks_kind(resource.pulumi_resource_type)]:
            # Nothing has been sent yet: each is waiting for the URN of the stack, which now never comes.
            vars(root)["urn"] = self.opened
            fix = "Move it into the `with` block, where it can be checked for leaks."
            problems = (Problem(r.pulumi_resource_name, "it is declared before the block", fix) for r in escaped)
            raise self.refuse(RunRefused(problems))

    def open_if(self, judge: Judge) -> None:
        """Judges once the program has run to its end, so that resources after the block count as well."""
        self._judge = judge
        self._opening = asyncio.ensure_future(self._open())

    def put_first(self, resource: pulumi.Resource) -> None:
        """All else waits for it, since after any failure the engine starts nothing more. State records no edge."""
        self._first = resource

    def refuse(self, error: BaseException) -> BaseException:
        if not self._verdict.done():
            self._verdict.set_exception(error)
        return error

    @contextmanager
    def building(self) -> Iterator[None]:
        """Resources made inside come from the plan, which is judged as a whole. They wait through their component."""
        self._building = True
        try:
            yield
        finally:
            self._building = False

    async def _open(self) -> None:
        try:
            if pending := [future for written in self.tracer.written for future in self.tracer.unresolved(written)]:
                await asyncio.wait(pending, timeout=_PATIENCE_SECONDS)
            self._judge_now()
        except Exception as error:
            self.refuse(error)
        if not self._verdict.done():
            self._verdict.set_result([])

    def _hold(self, args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        # Providers, references and look-ups change nothing, and the program may need them in order to finish.
        if args.type_.startswith(("pulumi:providers:", "pulumi:pulumi:")) or args.opts.id is not None:
            return None
        is_custom = isinstance(args.resource, pulumi.CustomResource)
        if self._building and is_custom and not self._first:
            return None
        release, props = self.opened if self._building and not is_custom else self._turn, args.props
        if not self._building and (kind := _databricks_kind(args.type_)):
            props = {name: _shareable(value) for name, value in props.items()}
            self.tracer.written.append(written := Written(args.resource, kind, args.name, call_site(), props))
            release = pulumi.Output.from_input(self._release(written))
        held = pulumi.ResourceOptions.merge(args.opts, pulumi.ResourceOptions(depends_on=release))
        return pulumi.ResourceTransformationResult(props, held)

    async def _after_the_first(self) -> list[pulumi.Resource]:
        await self._verdict
        if self._first:
            await self._first.urn.future()
        return []

    async def _release(self, written: Written) -> list[pulumi.Resource]:
        """What was not wholly known to the verdict is judged just before it is sent."""
        await self._after_the_first()
        while pending := self.tracer.unresolved(written):
            await asyncio.wait(pending)
        if written not in self._judged:
            self._next_judgement = self._next_judgement or asyncio.ensure_future(self._judge_soon())
            await self._next_judgement
        return []

    async def _judge_soon(self) -> None:
        await asyncio.sleep(_BATCH_SECONDS)
        self._next_judgement = None
        self._judge_now()

    def _judge_now(self) -> None:
        complete = [written for written in self.tracer.written if not self.tracer.unresolved(written)]
        self._judge(self.tracer.plain())
        self._judged.update(complete)


def _databricks_kind(type_token: str) -> str | None:
    return type_token.rpartition(":")[2] if type_token.startswith("databricks:") else None


def _shareable(value: Any) -> Any:
    """A coroutine can be awaited only once, and both the gate and the resource need its result."""
    return pulumi.Output.from_input(value) if inspect.iscoroutine(value) else value


def _ungated_resources() -> Iterator[pulumi.Resource]:
    """Those of this run that no gate has seen. Pulumi keeps no list of resources, but the garbage collector does."""
    loop = asyncio.get_event_loop()
    for found in gc.get_objects():
        if pulumi.Resource in type(found).__mro__ and "_type" in vars(found) and "urn" in vars(found):
            gated = any(isinstance(getattr(each, "__self__", None), Gate) for each in found._transformations)
            if not gated and asyncio.ensure_future(found.urn._is_known).get_loop() is loop:
                yield found
