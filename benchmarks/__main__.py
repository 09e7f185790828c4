"""Time the library and the book, and print the tables of docs/speed.md.

The tables are `headline`, `estimators` and `book`; with no name, all three are made. To time less,
name a module of `jobs/`, or one of `product`, `frames`, `sliders`, `page` and `search`.
"""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

# Set before NumPy loads. R and the Jupyter kernel inherit it.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}

import numpy as np

from benchmarks import headline
from benchmarks.jobs import FOLDERS, estimators_of
from benchmarks.tables import estimator_table, target_table, with_table
from benchmarks.timing import Reading, measure

PAGE = Path(__file__).parents[1] / "docs" / "speed.md"
TABLES = ["headline", "estimators", "book"]
# These have their own clocks: each offers `readings()`.
OF_THE_BOOK = ["product", "frames", "sliders", "page", "search"]


def headline_readings():
    for name, target, job in headline.jobs(np.random.default_rng(0)):
        print(f"Timing {name}", file=sys.stderr)
        times = measure(job)
        if times.peers:
            yield Reading(name, times.ours, times.fastest, times.peers[times.fastest], target)


def estimator_rows(folders):
    for folder in folders:
        for estimator in estimators_of(folder):
            print(f"Timing {estimator.name}", file=sys.stderr)
            jobs = (estimator.job(np.random.default_rng(0), n) for n in estimator.sizes)
            yield estimator, *map(measure, jobs)


def book_readings(modules):
    for module in modules:
        print(f"Timing {module}", file=sys.stderr)
        yield from import_module(f"benchmarks.{module}").readings()


def table_of(name):
    if name == "headline":
        return target_table(headline_readings())
    if name == "estimators" or name in FOLDERS:
        return estimator_table(estimator_rows(FOLDERS if name == "estimators" else [name]))
    return target_table(book_readings(OF_THE_BOOK if name == "book" else [name]))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", default=TABLES, metavar="NAME")
    parser.add_argument("--write", action="store_true", help="also put each table in the page")
    arguments = parser.parse_args()
    allowed = TABLES if arguments.write else [*TABLES, *FOLDERS, *OF_THE_BOOK]
    if not set(arguments.names) <= set(allowed):
        parser.error(f"choose from {', '.join(allowed)}")
    # Until it has freed one large array, glibc's allocator hands memory back after every call, and
    # a job's time would depend on what ran before it.
    np.empty(4_000_000)
    for name in arguments.names:
        table = table_of(name)
        print(table, end="\n\n", flush=True)
        if arguments.write:
            PAGE.write_text(with_table(PAGE.read_text("utf-8"), name, table), "utf-8")


main()
