"""`tenancy tenants`: who is declared, and how much room is left."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from tenancy.cli.deployed import environments_in, exit_code_of

if TYPE_CHECKING:
    from tenancy.operations.inventory import Inventory, ListedTenant


def command(
    *,
    stacks: Annotated[Sequence[str], Parameter(name=["--stack", "-s"], negative=(), show_default=False)] = (),
    roster: Annotated[bool, Parameter(negative=())] = False,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
) -> int:
    """List every declared tenant, and the headroom under each quota. It needs no credentials.

    Parameters
    ----------
    stacks
        An environment whose tenants to list. Repeat it for more. By default, all. Quotas always count every stack.
    roster
        List the tenants of rosters one by one, instead of counting them.
    as_json
        Print JSON, with each quota's use in every place, not only the fullest.
    """
    from tenancy.components.offline import read_program
    from tenancy.operations.inventory import take_inventory

    def act() -> int:
        folder = Path.cwd()
        inventory = take_inventory({name: read_program(folder, name).plan for name in environments_in(folder, stacks)})
        listed = [tenant for tenant in inventory.tenants if roster or not tenant.on_roster]
        print(_as_json(inventory, listed) if as_json else _as_text(inventory, listed, summarise=not roster))
        return 0

    return exit_code_of(act)


def _as_json(inventory: "Inventory", listed: list["ListedTenant"]) -> str:
    document = {
        "tenants": [asdict(tenant) for tenant in listed],
        "rosters": [asdict(summary) for summary in inventory.rosters],
        "quotas": [asdict(headroom) | {"left": headroom.left} for headroom in inventory.quotas],
    }
    return json.dumps(document, indent=2)


def _as_text(inventory: "Inventory", listed: list["ListedTenant"], summarise: bool) -> str:
    tenants = [(t.environment, t.tenant, t.strategy, t.pool or "-", t.status, t.cell or "-") for t in listed]
    for each in inventory.rosters if summarise else ():
        tenants.append(
            (each.environment, f"({each.tenants:,} on the roster)", "rows", each.pool, each.status, each.cell or "-")
        )
    tenants.sort(key=lambda row: row[0])
    quotas = [
        (each.quota.replace("_", " "), each.place, f"{each.used:,}", f"{each.limit:,}", f"{each.left:,}")
        for each in inventory.tightest_quotas()
    ]
    tables = [
        _table(("Environment", "Tenant", "Strategy", "Pool", "Status", "Cell"), tenants, "<<<<<<"),
        _table(("Quota", "Fullest in", "Used", "Limit", "Left"), quotas, "<<>>>"),
    ]
    return "\n\n".join(tables)


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]], alignments: str) -> str:
    """Plain text: one line per row whatever the terminal's width, so that it can be searched."""
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    layout = "  ".join(f"{{:{alignment}{width}}}" for alignment, width in zip(alignments, widths, strict=True))
    return "\n".join(layout.format(*row).rstrip() for row in (heading, *rows))
