"""API requests per tenant, and a rollout under Databricks' published rate limits."""

from collections import Counter

from benchmarks.estates import declare, laboratory, tenancy
from benchmarks.timing import seconds
from tenancy.sandbox.databricks.rate_limits import LIMITS, limit_on

SMALL, LARGE, PROJECTED = 25, 50, 200


def deploy(tenants, rate_limits=False):
    """The requests that were answered, by the limit that applies to them, and the seconds that it took."""
    with laboratory() as lab:
        declare(lab.folder, tenants, cells=True)
        lab.control.set_faults(rate_limits=rate_limits)
        took = seconds(lambda: tenancy(lab, "up", "prod"))
        answered = (request for request in lab.control.requests() if request.status != 429)
        counts = Counter(limit_on(request.method, request.path) or "other" for request in answered)
        lab.control.set_faults()
        assert "no findings." in tenancy(lab, "audit", "-s", "prod")
        return counts, took


def main():
    (small, _), (large, _) = deploy(SMALL), deploy(LARGE)
    print(f"Databricks requests: {small.total():,} for {SMALL} tenants, {large.total():,} for {LARGE}")
    for limit in sorted(large):
        each = (large[limit] - small[limit]) / (LARGE - SMALL)
        requests, period = LIMITS.get(limit, (0, 0))
        floor = f", at least {PROJECTED * each * period / requests:.0f} s for {PROJECTED}" if requests else ""
        print(f"  {limit}: {each:.1f} per tenant{floor}")
    print(f"{LARGE} tenants under the limits: {deploy(LARGE, rate_limits=True)[1]:.0f} s, and the audit finds nothing")
