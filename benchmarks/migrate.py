"""`tenancy migrate` on 200 catalog tenants at 100 ms per statement, against one tenant after another.

Each round applies one new migration to every tenant, and is timed from reading the files to the last record.
Run it from the repository's root: python -m benchmarks.migrate
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tenancy.operations.migrations.rollout import PARALLEL
from tests.migrations.seeding import Seeded, rollout_of, stack_of, write
from tests.model.declaring import tenant

TENANTS = 200
STATEMENT_SECONDS = 0.1
ROUNDS = 3
TARGET_RATIO = 8


def main() -> None:
    stack = stack_of(*(tenant(f"t{number}") for number in range(TENANTS)))
    seconds: dict[int, list[float]] = {1: [], PARALLEL: []}
    with TemporaryDirectory() as folder, Seeded.start() as sandbox:
        project, outputs = Path(folder), sandbox.deploy(stack)

        def migrate(version: int, parallel: int) -> float:
            statement = f"CREATE TABLE ${{catalog}}.${{gold}}.t{version} (id BIGINT, note STRING)"
            write(project, {f"tenants/{version}_table.sql": statement})
            start = time.perf_counter()
            standings = rollout_of(project, stack, outputs, parallel=parallel).apply()
            assert [(each.state, each.version) for each in standings] == [("current", version)] * TENANTS
            return time.perf_counter() - start

        migrate(1, PARALLEL)  # So that every timed round finds a history.
        sandbox.control.set_faults(statement_latency_seconds=STATEMENT_SECONDS)
        for version, parallel in enumerate([*seconds] * ROUNDS, start=2):
            sandbox.control.requests(reset=True)
            seconds[parallel].append(migrate(version, parallel))
        requests = sandbox.control.requests()

    serial, parallel_seconds = map(median, seconds.values())
    statements = sum(request.path.endswith("/statements") for request in requests)
    print(f"{TENANTS} tenants, {STATEMENT_SECONDS * 1000:.0f} ms per statement, median of {ROUNDS}, in the sandbox")
    print(f"one after another: {serial:.1f} s")
    print(f"{PARALLEL} at a time: {parallel_seconds:.1f} s")
    print(f"ratio: {serial / parallel_seconds:.1f} (target {TARGET_RATIO})")
    print(f"per tenant: {len(requests) / TENANTS:.1f} requests, of which {statements / TENANTS:.1f} statements")


if __name__ == "__main__":
    main()
