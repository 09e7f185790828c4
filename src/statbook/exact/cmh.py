"""The Cochran–Mantel–Haenszel test, and the odds ratio common to several 2 × 2 tables."""

from dataclasses import dataclass
from functools import reduce
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, check_option
from statbook.core.joint_test import JointTest
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.wald import ALTERNATIVES, Alternative, Interval, tail_probability, wald_interval
from statbook.exact.exact_distribution import ExactDistribution
from statbook.exact.tables import Tables, read_tables
from statbook.formula.variables import RowValues

_MOST_VALUES = 10_000
_VAST = 680  # the product of two numbers between exp(±340) is within a float's range


def excess_and_variance(tables: Array) -> tuple[Array, Array]:
    """Σ(a − E a) and Σ Var a, over tables [[a, b], [c, d]] whose margins are given."""
    a, b, c, d = cells(tables)
    n = np.maximum(a + b + c + d, 2)  # smaller strata add zero either way
    excess = (a * d - b * c) / n  # which is a − (a + b)(a + c)/n
    variance = (a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1))
    return excess.sum(axis=-1), variance.sum(axis=-1)


def mantel_haenszel(tables: Array) -> tuple[Array, Array]:
    """Σ(ad/n) / Σ(bc/n), and the standard error of its logarithm."""
    a, b, c, d = cells(tables)
    n = np.maximum(a + b + c + d, 1)
    top, bottom = a * d / n, b * c / n
    top_sum, bottom_sum = top.sum(axis=-1, keepdims=True), bottom.sum(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = top / top_sum + bottom / bottom_sum
        variance = np.vecdot(shares, ((a + d) / top_sum + (b + c) / bottom_sum) / n) / 2
        return (top_sum / bottom_sum)[..., 0][()], np.sqrt(variance)


def cells(tables: Array) -> tuple[Array, Array, Array, Array]:
    """The counts of [[a, b], [c, d]]."""
    return tables[..., 0, 0], tables[..., 0, 1], tables[..., 1, 0], tables[..., 1, 1]


def are_informative(tables: Array) -> Array:
    """Which tables have no empty row or column. The margins of any other fix all its cells."""
    a, b, c, d = cells(tables)
    return np.asarray((a + b) * (c + d) * (a + c) * (b + d) > 0)


@dataclass(frozen=True, repr=False, eq=False)
class CMH(Reported):
    """The result of `cmh`. Leading axes are replications.

    Attributes
    ----------
    estimate
        The common odds ratio: Mantel and Haenszel's, or if exact as in `exact_logistic`.
    statistic
        Chi-square on 1 df; or for the exact test, the sum of the first cells.
    failed
        Which replications have an empty row or column in every table, and so NaN results.
    """

    estimate: Array
    statistic: Array
    p_value: Array
    failed: Array
    source: Tables
    alternative: Alternative
    distribution: ExactDistribution | None = None

    @property
    def df(self) -> int | None:
        """None for the exact test."""
        return 1 if self.distribution is None else None

    @property
    def tables(self) -> Array:
        return self.source.counts

    @property
    def dropped(self) -> int:
        return self.source.dropped

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """Exact limits, or Wald's on the log scale with the Robins–Breslow–Greenland variance.

        The latter need an estimate that is neither 0 nor infinite, and in a batch are NaN if not.
        """
        if self.distribution is not None:
            return Interval(*np.exp(self.distribution.interval(level, self.alternative)))
        if self._is_unbounded:
            raise ValueError(
                f"The odds ratio is {self.estimate:g}. For limits, use exact=True; or if the "
                "counts are too large for that, firth_logistic() with the strata as a factor."
            )
        ratio, se = mantel_haenszel(self.tables)
        with np.errstate(divide="ignore", invalid="ignore"):
            return Interval(
                *np.exp(wald_interval(np.log(ratio), se, level, np.inf, self.alternative))
            )

    def homogeneity(self) -> JointTest:
        """Test that the strata share one odds ratio. This needs large counts in every stratum."""
        return breslow_day(self.tables, mantel_haenszel(self.tables)[0])

    @property
    def _is_unbounded(self) -> bool:
        return self.tables.ndim == 3 and not 0 < self.estimate < np.inf

    def _report(self) -> Report:
        kind = "chi-square" if self.distribution is None else "exact"
        title = f"Cochran–Mantel–Haenszel test ({kind}, {self.alternative})"
        if self.tables.ndim > 3:
            return batch_report(title, self.failed)
        columns = {"estimate": self.estimate, "statistic": self.statistic, "p_value": self.p_value}
        if not self._is_unbounded:
            columns["ci_low"], columns["ci_high"] = self.confidence_interval()
        about = "exact=True gives an interval" if self._is_unbounded else "the interval is 95%"
        used = f"{are_informative(self.tables).sum()} of {len(self.tables)} strata are informative"
        notes = [f"{used}; {about}", *self.source.meaning, *dropped_note(self.dropped)]
        if self.distribution is not None and self.distribution.is_at_edge:
            notes.append(
                "The statistic is as extreme as it can be; the estimate is median-unbiased"
            )
        return Report(title, ["odds ratio"], columns, notes)


def cmh(
    tables: ArrayLike | str,
    data: object = None,
    *,
    strata: RowValues | None = None,
    weights: RowValues | None = None,
    exact: bool = False,
    correction: bool = False,
    alternative: Alternative = "two-sided",
) -> CMH:
    """Test that two yes/no variables are independent within every stratum.

    For tables [[a, b], [c, d]], the statistic is {Σ(a − E a)}² / Σ Var a, with the hypergeometric
    mean and variance. Associations in opposite directions cancel: see `CMH.homogeneity`.

    Parameters
    ----------
    tables : (..., strata, 2, 2) counts, or the formula "y ~ x"
        The odds ratio is ad/(bc). With a formula, x gives the rows and y the columns, in a
        factor's own order or else sorted. A stratum with an empty row or column adds nothing.
    strata, weights : column name, expression or array
        With a formula: each row's stratum, and optionally the number of units that it stands for.
    exact : bool
        Use the distribution of Σa given the margins, as `exact_logistic` would. It takes one stack
        of tables, whose Σa has at most 10,000 possible values.
    correction : bool
        Take ½ from |Σ(a − E a)| if that is at least ½, as R does by default. Not used if exact.
    alternative
        "greater" means an odds ratio above 1.

    References
    ----------
    Mantel and Haenszel (1959), *Journal of the National Cancer Institute* 22, 719–748.

    Examples
    --------
    >>> import statbook as sb
    >>> test = sb.cmh([[[30, 10], [10, 30]], [[10, 30], [30, 10]]])
    >>> float(test.p_value), round(float(test.homogeneity().statistic))
    (1.0, 40)
    """
    check_option("alternative", alternative, ALTERNATIVES)
    source = read_tables(tables, data, paired=False, strata=strata, weights=weights)
    failed: Any = ~are_informative(source.counts).any(axis=-1)
    if failed.ndim == 0 and failed:
        raise ValueError(
            "Every stratum has an empty row or column, so there is nothing to compare."
        )
    if exact:
        if failed.ndim:
            raise ValueError("The exact test takes one stack of tables, not a batch of them.")
        law = sum_of_first_cells(source.counts)
        results = np.array([np.exp(law.estimate), law.observed, law.p_value(0, alternative)])
        return CMH(results[0], results[1], results[2], failed, source, alternative, law)

    excess, variance = excess_and_variance(source.counts)
    if correction:
        excess = excess - np.sign(excess) * (np.abs(excess) > 0.5 - 1e-12) / 2
    z = excess / np.sqrt(np.where(failed, np.nan, variance))
    p_value = tail_probability(z, alternative=alternative)
    return CMH(mantel_haenszel(source.counts)[0], z**2, p_value, failed, source, alternative)


def sum_of_first_cells(tables: Array) -> ExactDistribution:
    """The distribution of Σa given all the margins: a convolution of hypergeometrics."""
    a, b, c, d = cells(tables)
    down, up = np.minimum(a, d), np.minimum(b, c)  # how far each a can move
    if (size := int(np.sum(down + up)) + 1) > _MOST_VALUES:
        raise ValueError(
            f"The exact statistic has {size:,} possible values, and the limit is {_MOST_VALUES:,}. "
            "Use exact=False."
        )
    # Every table that any stratum could have been, in one long list.
    counts = (down + up).astype(np.intp) + 1
    ends = counts.cumsum()
    move = np.arange(ends[-1]) - np.repeat(ends - counts + down, counts)
    w, x, y, z = cells(np.repeat(tables, counts, axis=0) + move[:, None, None] * [[1, -1], [-1, 1]])
    # Each chance is a simple multiple of the one before, and a stratum's scale does not matter.
    ways = np.log((x + 1) * (y + 1) / np.maximum(w * z, 1)).cumsum()
    ways -= np.repeat(np.maximum.reduceat(ways, ends - counts), counts)
    parts = (ways[end - count : end] for end, count in zip(ends, counts, strict=True) if count > 1)
    log_count = reduce(_convolve_logs, parts)
    return ExactDistribution(np.sum(a - down) + np.arange(size), log_count, int(down.sum()))


def _convolve_logs(first: Array, second: Array) -> Array:
    """The logs of the convolution of two sequences, from their logs, with no underflow."""
    total = np.full(len(first) + len(second) - 1, -np.inf)
    for (i, a, a_scale), (j, b, b_scale) in product(_stretches(first), _stretches(second)):
        window = total[i + j : i + j + len(a) + len(b) - 1]
        np.logaddexp(window, np.log(np.convolve(a, b)) + (a_scale + b_scale), out=window)
    return total


def _stretches(logs: Array) -> list[tuple[int, Array, float]]:
    """Cut where values change by a vast factor. Gives each start, scaled values, and log scale."""
    scale = _VAST * np.rint(logs / _VAST)
    values = np.exp(logs - scale)
    edges = [0, *((scale[1:] != scale[:-1]).nonzero()[0] + 1).tolist(), len(logs)]
    return [(start, values[start:stop], scale[start]) for start, stop in pairwise(edges)]


def breslow_day(tables: Array, odds_ratio: Array) -> JointTest:
    """Compare each a with the count that would give its table the common odds ratio."""
    (a, b, c, d), counts = cells(tables), are_informative(tables)
    ratio, df = np.expand_dims(odds_ratio, -1), counts.sum(axis=-1) - 1
    with np.errstate(all="ignore"):
        # The excess e solves (a − e)(d − e) = ψ(b + e)(c + e). This form is safe at ψ = 1.
        gap, slope = a * d - ratio * b * c, a + d + ratio * (b + c)
        excess = np.where(counts, 2 * gap / (slope + np.sqrt(slope**2 - 4 * (1 - ratio) * gap)), 0)
        precision = 1 / (a - excess) + 1 / (b + excess) + 1 / (c + excess) + 1 / (d - excess)
        precision = np.where(counts, precision, np.inf)
        squares = np.sum(excess**2 * precision, axis=-1, where=counts)
        statistic = squares - excess.sum(axis=-1) ** 2 / np.sum(1 / precision, axis=-1)
    is_defined = (df > 0) & (odds_ratio > 0) & (odds_ratio < np.inf)
    if is_defined.ndim == 0 and not is_defined:
        raise ValueError(
            "The homogeneity test needs two strata with no empty row or column, and a common odds "
            "ratio that is neither zero nor infinite."
        )
    statistic = np.where(is_defined, np.maximum(statistic, 0), np.nan)[()]
    title = "Breslow–Day test of equal odds ratios, with Tarone's correction"
    return JointTest(title, statistic, df)
