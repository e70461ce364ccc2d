"""Holds back every resource of the program, hand-written ones too, until the `with` block has been judged.

Raising at the end of the program is not enough: under `--skip-preview` the engine has acted by then.
"""

import asyncio

import pulumi


class Gate:
    def __init__(self) -> None:
        self._verdict: asyncio.Future[list[pulumi.Resource]] = asyncio.get_event_loop().create_future()
        self.opened: pulumi.Output[list[pulumi.Resource]] = pulumi.Output.from_input(self._verdict)
        pulumi.runtime.register_stack_transformation(self._hold)

    def open(self) -> None:
        self._verdict.set_result([])

    def refuse(self, error: BaseException) -> None:
        if not self._verdict.done():
            self._verdict.set_exception(error)

    def _hold(self, args: pulumi.ResourceTransformationArgs) -> pulumi.ResourceTransformationResult | None:
        # Providers and references change nothing, and the program may need them in order to finish.
        if self._verdict.done() or args.type_.startswith(("pulumi:providers:", "pulumi:pulumi:")):
            return None
        held = pulumi.ResourceOptions.merge(args.opts, pulumi.ResourceOptions(depends_on=self.opened))
        return pulumi.ResourceTransformationResult(args.props, held)
