"""Ways to break the analysis, each by one edit of one function's source. The comparison must notice every one."""

import inspect
import textwrap
from unittest import mock

from tenancy.isolation.explain import Explainer
from tenancy.isolation.exposure import Exposure
from tenancy.isolation.indirect import Indirections
from tenancy.isolation.passages import LazyPassages
from tenancy.isolation.pools import Pools
from tenancy.isolation.reach import Reach

MUTANTS = {
    "groups do not nest": (Reach.identities, "queue.append(group)", "pass"),
    "nobody is in account users": (Reach.identities, ", ACCOUNT_USERS: actor", ""),
    "grants are not inherited": (Reach.holds, "self.lineage(ref)", "list(self.lineage(ref))[-1:]"),
    "an owner holds nothing": (Reach.holds, "securable.ref == ref and", "False and"),
    "ownership is inherited": (Reach.holds, "securable.ref == ref and", ""),
    "ALL PRIVILEGES gives nothing": (Reach.holds, "(privilege, ALL_PRIVILEGES)", "(privilege,)"),
    "USE SCHEMA is not needed": (Reach._missing_use, "outer.kind in _TO_ENTER", "outer.kind == 'catalog'"),
    "bindings stop nobody": (Reach.sees, "not bound.isolated", "True"),
    "an open catalog keeps its bindings": (Reach.sees, "not bound.isolated", "False"),
    "a read-only binding stops reads": (Reach.sees, "to_write and ", ""),
    "deactivated principals read": (Reach.is_active, "known.active", "True"),
    "SQL needs no entitlement": (Explainer._runs_sql, "entitled and ", ""),
    "a view's owner needs no rights": (Indirections._owner_lacks, "missing and ", "None and "),
    "views pass nothing on": (Indirections._passed_on, "stake is None", "True"),
    "no view shows a pool's rows": (Indirections.shown_by, "not (source.copy or source.barrier)", "False"),
    "inactive mapping rows count": (Pools._admitted, " or not arm.applies(row)", ""),
    "a dropped filter goes unseen": (Pools._judge, 'flaw=Rule.POOL_UNFILTERED, why="has', 'why="has'),
    "every filter body is safe": (Pools._judge_function, "if verdict.problem:", "if False:"),
    "an expired crossing still counts": (Exposure._general_offence, "not c.expired and ", ""),
    "service principals may change environment": (
        Exposure._general_offence,
        "standing.environment not in",
        "None not in",
    ),
    "unverified means no": (LazyPassages.of_tenants, "self._unverified or ", ""),
}


def mutation(name):
    """A patch, inside which the analysis is broken."""
    function, old, new = MUTANTS[name]
    source, defined = textwrap.dedent(inspect.getsource(function)), {}
    assert old in source, f"{function.__qualname__} has changed, and the mutant {name!r} must follow"
    exec(source.replace(old, new), function.__globals__, defined)
    return mock.patch(f"{function.__module__}.{function.__qualname__}", defined[function.__name__])
