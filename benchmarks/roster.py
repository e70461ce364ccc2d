"""One more row in a roster of 10,000, against one more in a roster of 10."""

import statistics

from benchmarks.estates import declare, laboratory
from benchmarks.timing import RUNS, at_most, seconds


def adding_a_row(size):
    with laboratory() as lab:
        declare(lab.folder, roster=size)
        print(f"first deploy of a roster of {size:,}: {seconds(lab.up):.1f} s", flush=True)
        times = []
        for rows in range(size + 1, size + 1 + RUNS):
            declare(lab.folder, roster=rows)
            times.append(seconds(lab.up))
        lab.admin(f"INSERT INTO pool_prod.gold.t VALUES ('key{size}'), ('key0')")
        assert lab.sql(f"reader@key{size}.example", "SELECT * FROM pool_prod.gold.t") == [[f"key{size}"]]
        return statistics.median(times)


def main():
    at_most("a row more in a roster of 10,000", adding_a_row(10_000), adding_a_row(10), 1.5)
