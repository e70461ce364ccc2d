"""Collects the changes that the `leaks_*` modules plant in a clean estate. Each one's name says what it does."""

import pytest

ACME_ROLE, GLOBEX_ROLE = (f"arn:aws:iam::111122223333:role/ex-{name}-prod" for name in ("acme", "globex"))
GLOBEX_WORKLOADS = "service_principal:tenant_globex_prod_workloads"
POOL_ACCESS = "group:pool_selfserve_prod_access"
PLANTED = []


def leak(rules, *declarations, opens=None, blocked=None):
    """Expects exactly these rules, and that the pair `opens` is now a yes or the pair `blocked` still a no."""

    def register(plant):
        PLANTED.append(pytest.param(set(rules.split()), declarations, plant, opens, blocked, id=plant.__name__))

    return register


def declared(name, rules, *declarations, **pairs):
    def plant(world):
        pass

    plant.__name__ = name
    leak(rules, *declarations, **pairs)(plant)
