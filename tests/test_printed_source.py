"""The library functions that chapters print: short enough to read, and the ones that really run."""

import ast
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

import nbformat
import numpy as np
import pytest

import statbook as sb
from tests.contract.registry import BY_NAME, CALLS, CLEAN

MOST_LINES = 30


def printed_in(path):
    cells = nbformat.read(path, as_version=4).cells
    tree = ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))
    names = {"sb": sb}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("statbook"):
            module = import_module(node.module)
            names |= {
                alias.asname or alias.name: getattr(module, alias.name) for alias in node.names
            }
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    shown = [call for call in calls if ast.unparse(call.func) == "sb.show_source"]
    return [eval(ast.unparse(argument), names) for call in shown for argument in call.args]


CHAPTERS = sorted(Path(__file__).parents[1].glob("book/[0-9]-*/[0-9][0-9]-*.ipynb"))
PRINTED = {path.stem: printed_in(path) for path in CHAPTERS}
EACH = pytest.mark.parametrize(
    "function",
    [pytest.param(f, id=f"{name[:2]}-{f.__name__}") for name, fs in PRINTED.items() for f in fs],
)


@cache
def code_that_runs():
    """Every function that is entered while the public calls make and print their results."""
    entered = set()
    sys.setprofile(lambda frame, event, argument: entered.add(frame.f_code))
    try:
        for call in CALLS:
            repr(call(CLEAN))
        BY_NAME["bootstrap"].clean.confidence_interval(method="bca")
        sb.conditional_logistic("case ~ induced", sb.datasets.load("infertility"), strata="set")
        sb.adjust_p([0.1, 0.2], method="holm"), sb.adjust_p([0.1, 0.2], method="bh")
        sb.independence_test([[1, 2], [3, 4]])
        gappy = CLEAN.assign(dose=CLEAN.dose.mask(CLEAN.index < 5))
        repr(sb.multiple_imputation(sb.ols, "height ~ dose", gappy, imputations=2, rng=0))
        repr(sb.influence(BY_NAME["ols"].clean))
        repr(sb.hosmer_lemeshow(BY_NAME["glm-binomial"].clean, groups=4))
        repr(sb.grid_posterior(np.linspace(0.1, 0.9, 9), np.zeros(9)))
        repr(sb.metropolis(lambda x: -np.sum(x**2, axis=-1), np.eye(4, 1), step=1, rng=0))
        repr(sb.sandwich_least_squares(CLEAN[["dose"]], CLEAN["height"]))
    finally:
        sys.setprofile(None)
    return entered


def test_many_chapters_print_their_method():
    assert sum(map(bool, PRINTED.values())) >= 15


@EACH
def test_a_printed_function_is_short(function):
    assert len(repr(sb.show_source(function)).splitlines()) <= MOST_LINES


@EACH
def test_a_printed_function_is_one_that_the_library_runs(function):
    assert getattr(function, "__wrapped__", function).__code__ in code_that_runs()
