"""Each chapter's table of equivalent calls: statsmodels' and SciPy's run, and agree with ours."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.manuscript.contents import chapter_number
from tests.equivalents.comparisons import COMPARISONS, Comparison
from tests.equivalents.names import names_in

pytest.importorskip("statsmodels")

HEADING = "| Job | statbook | R | statsmodels or SciPy |\n"
PATHS = {chapter_number(path.stem): path for path in Book(Path(__file__).parents[2]).notebooks()}
CHAPTERS = sorted(filter(None, PATHS))

# What is compared of a fit, a test or an interval, from either library.
PARTS = [
    *[("coef", "se"), ("params", "bse")],
    *[("statistic", "p_value"), ("statistic", "pvalue")],
    ("low", "high"),
]


def rows_of(chapter):
    """Each row's job, our cell and their cell."""
    [text] = [c.source for c in read_notebook(PATHS[chapter]).cells if HEADING in c.source]
    for line in text.partition(HEADING)[2].partition("\n\n")[0].splitlines()[1:]:
        _, job, ours, _, theirs, _ = (cell.strip() for cell in re.split(r"(?<!\\)\|", line))
        yield job, ours.replace(r"\|", "|"), theirs.replace(r"\|", "|")


def value_of(expression, cell, names):
    pieces = [re.sub(r"^(\w+) = (.*)", r"(\1 := \2)", code) for code in re.findall("`(.+?)`", cell)]
    return eval(expression.format(*pieces), names)


def numbers_in(result):
    """Groups of numbers, each on a scale of its own."""
    for parts in PARTS:
        if all(hasattr(result, part) for part in parts) and not hasattr(result, "columns"):
            groups = [np.ravel(getattr(result, part)).astype(float) for part in parts]
            if parts == ("low", "high"):
                return [np.concatenate(groups)]
            # Each library has its own order for a formula's terms.
            return [group[np.argsort(groups[0])] for group in groups]
    return [np.ravel(result).astype(float)]


def check(comparison, cells, names):
    theirs = value_of(comparison.theirs, cells[1], names[1])
    if comparison.ours is None:
        return
    ours, theirs = numbers_in(value_of(comparison.ours, cells[0], names[0])), numbers_in(theirs)
    if len(ours) != len(theirs):  # a test's two numbers may come as a plain pair
        ours, theirs = (np.concatenate(groups)[:, None] for groups in (ours, theirs))
    for mine, other in zip(ours, theirs, strict=True):
        assert mine.size and mine == pytest.approx(other, abs=comparison.within * abs(mine).max())


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_the_calls_run_and_agree(chapter, subtests):
    rows, special = list(rows_of(chapter)), COMPARISONS.get(chapter, {})
    assert rows and set(special) <= {job for job, *_ in rows}
    names = [names_in(chapter, is_ours=is_ours) for is_ours in (True, False)]
    for job, *cells in rows:
        comparison = special.get(job, Comparison())
        if comparison.theirs and not re.match("$|[Nn]one", cells[1]):
            with subtests.test(job):
                check(comparison, cells, names)
    plt.close("all")
