"""Settings shared by the notebooks, the doctests and the tests."""

import os

import matplotlib
import pytest
from hypothesis import settings

from statbook.explorer.modes import CHECK, MODE_VARIABLE

# Kernels inherit these: every explorer tries its controls, and two workers share two cores.
os.environ |= {MODE_VARIABLE: CHECK, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
os.environ.pop("MPLBACKEND", None)
matplotlib.use("agg")

settings.register_profile("book", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("book")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipping is not allowed: {report.longrepr}"
    return report
