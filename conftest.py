"""Settings shared by the notebooks, the doctests and the tests."""

import gc
import os

import matplotlib
import pytest
from hypothesis import settings

from statbook.explorer.modes import CHECK, MODE_VARIABLE

# Kernels inherit these: every explorer tries its controls, and the workers share the cores.
os.environ |= {MODE_VARIABLE: CHECK, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
os.environ.pop("MPLBACKEND", None)
matplotlib.use("agg")
# Figures make many small objects. By default, looking through them takes a sixth of the time.
gc.set_threshold(50_000)

settings.register_profile("book", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("book")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def _without_skip(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipping is not allowed: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _without_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _without_skip((yield), collector.config)
