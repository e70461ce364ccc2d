"""`tenancy advise`: which boundary fits."""

import json
import sys
from dataclasses import asdict
from typing import Annotated, get_args

from cyclopts import Parameter
from cyclopts.validators import Number

from tenancy.model.advice import Advice, LeakCost, advise
from tenancy.model.vocabulary import NEEDS, Need

Count = Annotated[int, Parameter(validator=Number(gte=1))]


def command(
    *,
    leak_cost: LeakCost | None = None,
    tenants: Count | None = None,
    shared_data: bool | None = None,
    needs: Annotated[list[Need] | None, Parameter(consume_multiple=True, negative=())] = None,
    environments: Count = 3,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
) -> int:
    """Recommend a tenant boundary. Without --leak-cost and --tenants, it asks.

    Parameters
    ----------
    leak_cost
        What it costs if one tenant sees another's data.
    tenants
        How many tenants you expect.
    shared_data
        Reference data must be in the same catalog as each tenant's own.
    needs
        Features that tenants' tables need.
    environments
        In how many environments each tenant exists.
    as_json
        Print JSON.
    """
    if leak_cost is None or tenants is None:
        try:
            leak_cost, tenants, shared_data, needs = _ask(leak_cost, tenants, shared_data, needs)
        except EOFError:
            print("\nerror: there is no one to ask. Give --leak-cost and --tenants.", file=sys.stderr)
            return 2
    advice = advise(leak_cost, tenants, bool(shared_data), needs or (), environments)
    details = {"costs": advice.strategy.costs, "code": "\n".join(advice.strategy.lines)}
    print(json.dumps(asdict(advice) | details, indent=2) if as_json else _as_text(advice))
    return 0


def _ask(
    leak_cost: LeakCost | None, tenants: int | None, shared_data: bool | None, needs: list[Need] | None
) -> tuple[LeakCost, int, bool, list[Need]]:
    from rich.console import Console
    from rich.prompt import Confirm, IntPrompt, Prompt

    console = Console(stderr=True)
    costs: dict[str, LeakCost] = {cost: cost for cost in get_args(LeakCost)}
    question = "What does it cost if one tenant sees another's data?"
    leak_cost = leak_cost or costs[Prompt.ask(question, choices=list(costs), case_sensitive=False, console=console)]
    while tenants is None or tenants < 1:
        tenants = IntPrompt.ask("How many tenants do you expect?", console=console)
    if shared_data is None:
        question = "Must reference data be in the same catalog as each tenant's own?"
        shared_data = Confirm.ask(question, default=False, console=console)
    # Features only ever rule out row filters, which are not on offer when a leak is costly.
    if needs is None and leak_cost == "recoverable":
        needs = [n for n in NEEDS if Confirm.ask(f"Do tenants need {NEEDS[n]}?", default=False, console=console)]
    return leak_cost, tenants, shared_data, needs or []


def _as_text(advice: Advice) -> str:
    quotas = [
        f"{row.quota.replace('_', ' '):<22}{row.needed:>8,} of {row.limit:<7,}"
        + ("over the limit" if row.exceeded else f"{row.limit - row.needed:,} left")
        for row in advice.headroom
    ]
    sections = {
        advice.strategy.title: advice.reasons,
        "Costs": advice.strategy.costs,
        "Published quotas (all but groups can be raised; each person is a further principal)": quotas,
        "Paste into the `with` block": advice.strategy.lines,
    }
    return "\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items())
