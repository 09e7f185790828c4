"""The chi-square test of independence in a two-way table."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from statbook.core.checks import Array, Seed, labelled_like
from statbook.core.joint_test import JointTest
from statbook.core.report import format_number
from statbook.exact.tables import as_counts

_RANDOM_TABLES = 9_999
_MOST_RANDOM_CELLS = 400
_TOTAL = re.compile(r"(?i)\b(all|total|sum)\b")


def pearson_statistic(observed: Array) -> tuple[Array, Array]:
    """X² = Σ (O − E)² / E, and the counts E that independence would lead us to expect."""
    row_totals = observed.sum(axis=-1, keepdims=True)
    column_totals = observed.sum(axis=-2, keepdims=True)
    n = observed.sum(axis=(-2, -1), keepdims=True)
    expected = row_totals * column_totals / n
    return np.sum((observed - expected) ** 2 / expected, axis=(-2, -1)), expected


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class IndependenceTest(JointTest):
    """The result of `independence_test`. Its tables have the labels of the one that was tested.

    Attributes
    ----------
    expected
        The counts that independence implies.
    residuals, standardised
        (O − E)/√E, whose squares add up to X²; and O − E over its own standard error, which under
        independence is roughly standard normal.
    deviance
        The likelihood-ratio statistic G² = 2 Σ O log(O/E), on the same `df`.
    simulated_p
        If it was asked for, the p-value from random tables, which is then `p_value` too.
    """

    expected: Any
    residuals: Any
    standardised: Any
    deviance: Any
    simulated_p: float | None = None

    @property
    def p_value(self) -> Any:
        return super().p_value if self.simulated_p is None else self.simulated_p


def independence_test(
    table: ArrayLike, *, simulate: bool = False, rng: Seed = None
) -> IndependenceTest:
    """Test whether the row in which a case falls tells us nothing about its column.

    Pearson's X² is referred to chi-square on (rows − 1)(columns − 1) degrees of freedom, with no
    continuity correction. That is an approximation, which needs expected counts that are not small.

    Parameters
    ----------
    table : (..., rows, columns) counts
        Such as ``pd.crosstab(a, b)``, with no totals. Each case must be counted once, and be
        independent of the others. Leading axes are replications.
    simulate : bool
        Compare X² with that of 9,999 random tables that have the same totals, drawn with `rng`.
        This suits small counts. It takes one table, of up to 400 cells.

    References
    ----------
    Agresti (2013), *Categorical Data Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.independence_test([[30, 20], [20, 30]])
    Pearson's test of independence
    n = 100; the smallest expected count is 25
    chi-square = 4 on 1 df, p = 0.0455
    """
    observed = _checked(table)
    rows, columns = observed.shape[-2:]
    with np.errstate(all="ignore"):  # in a batch, a table with an empty row gets NaN
        statistic, expected = pearson_statistic(observed)
        residuals = (observed - expected) / np.sqrt(expected)
        share = observed / observed.sum(axis=(-2, -1), keepdims=True)
        spread = (1 - share.sum(-1, keepdims=True)) * (1 - share.sum(-2, keepdims=True))
        standardised = residuals / np.sqrt(spread)
        deviance = 2 * special.xlogy(observed, observed / expected).sum(axis=(-2, -1))
    simulated_p = _simulated_p(observed, statistic, rng) if simulate else None
    smallest = format_number(expected.min())
    notes = [f"n = {observed.sum():.0f}; the smallest expected count is {smallest}"]
    if simulate:
        notes.append(f"The p-value is from {_RANDOM_TABLES:,} random tables with the same totals")
    elif expected.min() < 5:
        notes.append("With counts so small, check the p-value by simulate=True")
    return IndependenceTest(
        "Pearson's test of independence",
        statistic,
        (rows - 1) * (columns - 1),
        notes,
        expected=labelled_like(table, expected),
        residuals=labelled_like(table, residuals),
        standardised=labelled_like(table, standardised),
        deviance=deviance,
        simulated_p=simulated_p,
    )


def _simulated_p(observed: Array, statistic: Array, rng: Seed) -> float:
    if observed.ndim > 2 or observed.size > _MOST_RANDOM_CELLS:
        raise ValueError(
            f"simulate=True takes one table of up to {_MOST_RANDOM_CELLS:,} cells, not the shape "
            f"{observed.shape}."
        )
    totals = observed.sum(axis=1), observed.sum(axis=0)
    tables = stats.random_table.rvs(
        *totals, size=_RANDOM_TABLES, random_state=np.random.default_rng(rng)
    )
    as_large = pearson_statistic(tables.astype(float))[0] >= statistic * (1 - 1e-12)
    return float((1 + as_large.sum()) / (1 + _RANDOM_TABLES))


def _checked(table: Any) -> Array:
    observed = as_counts("A table", table)
    if observed.ndim < 2 or min(observed.shape[-2:]) < 2:
        raise ValueError(
            f"A table needs at least two rows and two columns, not the shape {observed.shape}. "
            "pd.crosstab(a, b) counts one from two columns of data."
        )
    if observed.ndim == 2:
        labelled = pd.DataFrame(observed, *getattr(table, "axes", ()))
        sides = {"row": labelled, "column": labelled.T}
        has_margins = all(map(_ends_in_its_sum, sides.values()))
        for side, lines in sides.items():
            if len(empty := lines.index[lines.sum(axis=1) == 0]):
                raise ValueError(f"The {side} {empty.tolist()[0]!r} has no cases. Leave it out.")
            last = lines.index.tolist()[-1]
            if has_margins or (_ends_in_its_sum(lines) and _TOTAL.search(str(last))):
                raise ValueError(
                    f"The last {side}, {last!r}, is the total of the others. Leave out the totals, "
                    "as pd.crosstab does without margins=True."
                )
    return observed


def _ends_in_its_sum(lines: pd.DataFrame) -> bool:
    return len(lines) > 2 and bool((lines.iloc[:-1].sum() == lines.iloc[-1]).all())
