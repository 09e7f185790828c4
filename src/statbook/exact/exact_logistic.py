"""Exact conditional inference for one coefficient of a logistic regression.

The outcomes that share their sufficient statistics are counted without being listed.
Rows join one covariate pattern at a time. Partial outcomes with the same partial sums have the same
futures, so they are merged; those that can no longer reach the observed sums are never formed
(Hirji, Mehta and Patel, 1987, *Journal of the American Statistical Association* 82, 1110–1117).
Where all of them agree on the other sums, as at the end of a stratum, the count starts afresh.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np
import pandas as pd

from statbook.core.checks import Array, as_numbers, check_option
from statbook.core.errors import suggestion
from statbook.core.linalg import orthonormal_basis
from statbook.core.progress import progress
from statbook.core.report import Report, Reported, dropped_note
from statbook.core.wald import ALTERNATIVES, Alternative, Interval
from statbook.exact.exact_distribution import ExactDistribution
from statbook.formula.design import Design
from statbook.formula.variables import RowValues
from statbook.generalized.response import binomial_design, event_note

_FINEST_GRID = 100_000


def count_outcomes(x: Array, Z: Array, y: Array, trials: Array, limit: int) -> tuple[Array, Array]:
    """Each value of Σxy among outcomes with the observed Zᵀy, and the log of how many give it.

    The logs share an arbitrary constant. All the arrays hold 64-bit integers. `limit` caps the
    number of partial sums formed.
    """
    # In descending order with coarse columns first, each column is soon finished with.
    Z = Z[:, np.argsort(np.ptp(Z, axis=0), kind="stable")]
    patterns, which = np.unique(np.column_stack([Z, x]), axis=0, return_inverse=True)
    patterns, sizes = patterns[::-1], np.bincount(which.ravel(), trials).astype(np.int64)[::-1]
    totals = patterns[:, :-1] * sizes[:, None]
    least, most = (part.sum(0) - part.cumsum(0) for part in (totals.clip(max=0), totals.clip(0)))

    # A column for each state: what Zᵀy still lacks, and last, minus the Σxy so far.
    states, log_count, work = np.append(y @ Z, 0)[:, None], np.zeros(1), 0
    earlier, log_earlier = np.zeros(1, dtype=np.int64), np.zeros(1)  # from the finished rows

    def spend(sums: int) -> None:
        nonlocal work
        if (work := work + sums) > limit:
            raise ValueError(
                f"The exact distribution needs more than {limit:,} partial sums. Group or round "
                "the predictors, use firth_logistic(), or raise limit= and wait."
            )

    steps = list(zip(patterns, sizes, strict=True))
    for i, (pattern, size) in enumerate(progress(steps, "Counting outcomes")):
        fewest, choices = _possible_events(states[:-1], pattern[:-1], size, least[i], most[i])
        spend(int(choices.sum()) * len(states))
        parent = np.repeat(np.arange(len(choices)), choices.astype(np.intp))
        events = np.arange(len(parent)) + (fewest + choices - choices.cumsum())[parent]
        states = states.take(parent, axis=1) - pattern[:, None] * events
        states, log_count = _merged(states, log_count[parent] + _log_choose(size, events))
        if (states[:-1] == states[:-1, :1]).all():
            # Later rows cannot tell these states apart, so what they add to Σxy is independent.
            spend(2 * len(earlier) * len(log_count))
            sums, logs = earlier - states[-1, :, None], log_earlier + log_count[:, None]
            (earlier,), log_earlier = _merged(sums.reshape(1, -1), logs.ravel())
            states, log_count = np.append(states[:-1, 0], 0)[:, None], np.zeros(1)
    return earlier, log_earlier


def _log_choose(size: int, events: Array) -> Array:
    """The log of the number of ways to place each count of events, less a constant."""
    # Each from the one before, since log factorials of a billion trials would keep few digits.
    k = np.arange(least := events.min(), events.max())
    logs = np.append(0, np.log((size - k) / (k + 1)).cumsum())
    return np.asarray(logs[(events - least).astype(np.intp)])


def _possible_events(
    lacking: Array, pattern: Array, size: int, least: Array, most: Array
) -> tuple[Array, Array]:
    """For each state, the fewest events that this pattern may have, and how many choices there are.

    What is still lacking afterwards must be between the least and most that later rows can supply.
    """
    used = pattern != 0
    step = pattern[used, None]
    ends = [(lacking[used] - bound[used, None]) / step for bound in (least, most)]
    low = np.ceil(np.minimum(*ends).max(axis=0, initial=0)).astype(np.int64)
    high = np.floor(np.maximum(*ends).min(axis=0, initial=size)).astype(np.int64)
    return low, np.maximum(high - low + 1, 0)


def _merged(states: Array, log_count: Array) -> tuple[Array, Array]:
    varies = np.ptp(states, axis=1) > 0
    varies[-1] = True
    order = np.lexsort(keys := states[varies])
    is_new = np.diff(keys.take(order, axis=1), axis=1).any(axis=0)
    starts, logs = np.flatnonzero(np.append(True, is_new)), log_count[order]
    largest = np.maximum.reduceat(logs, starts)
    shares = np.exp(logs - largest.repeat(np.diff(starts, append=len(logs))))
    return states.take(order[starts], axis=1), largest + np.log(np.add.reduceat(shares, starts))


def on_grid(name: str, values: Array, origin: float) -> tuple[Array, float]:
    """Write values as origin + step × integers, so that sums equal on paper are equal."""
    reach = np.abs(values - origin).max()
    if reach == 0:
        return np.zeros(len(values), dtype=np.int64), 1.0
    shares, steps = (values - origin) / reach, 1
    rounding = 8 * np.finfo(float).eps * np.abs(values).max() / reach
    while (is_off := np.abs(shares - np.rint(shares * steps) / steps) > rounding).any():
        finer = lcm(steps, Fraction(shares[is_off][0]).limit_denominator(_FINEST_GRID).denominator)
        if not steps < finer <= _FINEST_GRID:
            raise ValueError(
                f"Exact inference needs evenly spaced values, but those of {name} lie on no grid "
                f"of up to {_FINEST_GRID:,} steps. Round or group them, or use firth_logistic()."
            )
        steps = finer
    return np.rint(shares * steps).astype(np.int64), float(reach / steps)


@dataclass(frozen=True, repr=False, eq=False)
class ExactLogistic(Reported):
    """The result of `exact_logistic`. Its estimate and limits are log odds ratios.

    `distribution` has the `support` of the statistic, and its `probability(coef)`.
    """

    design: Design
    term: str
    distribution: ExactDistribution
    null: float
    alternative: Alternative
    event: object

    @property
    def statistic(self) -> float:
        """The term's sufficient statistic, Σxy."""
        return self.distribution.observed

    @property
    def estimate(self) -> float:
        """The conditional maximum likelihood estimate, or if infinite the median-unbiased one."""
        return self.distribution.estimate

    @property
    def estimate_kind(self) -> str:
        return "median_unbiased" if self.distribution.is_at_edge else "conditional_mle"

    @property
    def p_value(self) -> float:
        """If two-sided, the total probability of the values no more likely than the observed."""
        return self.distribution.p_value(self.null, self.alternative)

    @property
    def p_value_doubled(self) -> float:
        """Twice the smaller tail: the two-sided p-value that always agrees with the interval."""
        tails = (self.distribution.p_value(self.null, side) for side in ("less", "greater"))
        return min(2 * min(tails), 1.0)

    @property
    def dropped(self) -> int:
        return self.design.dropped

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """The coefficients that the one-sided tests do not reject. A limit may be infinite."""
        return self.distribution.interval(level, self.alternative)

    def _report(self) -> Report:
        low, high = self.confidence_interval()
        columns = {"estimate": self.estimate, "statistic": self.statistic, "p_value": self.p_value}
        kind = "Median-unbiased" if self.distribution.is_at_edge else "Conditional ML"
        notes = [
            f"{kind} log odds ratio; null {self.null:g}, {self.alternative}; the interval is 95%",
            *event_note(self.design, self.event),
            *dropped_note(self.dropped),
        ]
        title = f"Exact logistic regression: {self.design.formula}"
        return Report(title, [self.term], {**columns, "ci_low": low, "ci_high": high}, notes)


def exact_logistic(
    formula: str,
    data: pd.DataFrame | dict[str, Any],
    *,
    term: str | None = None,
    trials: RowValues | None = None,
    event: object = None,
    null: float = 0,
    alternative: Alternative = "two-sided",
    limit: int = 20_000_000,
) -> ExactLogistic:
    """Test and estimate one coefficient, given the sufficient statistics of all the others.

    With c(t) the number of outcomes that have Σxy = t and the observed Zᵀy for the other columns Z,
    P(T = t) = c(t) exp(βt) / Σ c(u) exp(βu). No large-sample approximation is used, and separated
    data are welcome. Error rates are at most those stated, and often well below.

    Parameters
    ----------
    formula, data, trials, event
        As for a binomial `glm`. Each predictor must lie on an even grid of at most 100,000 steps.
    term : str, optional
        The column of the design to study. It is needed if there are several besides the intercept.
    null, alternative
        The log odds ratio under the null hypothesis, and the side on which to look.
    limit : int
        The most partial sums to form before giving up. The default is reached in about a second.
        It serves about 60 rows with five yes/no predictors, 100 with four, 500 with three, or
        5,000 with two.

    References
    ----------
    Mehta and Patel (1995), *Statistics in Medicine* 14, 2143–2160.

    Examples
    --------
    Of the six ways to place two events among four rows, the observed one has the largest Σxy:

    >>> import statbook as sb
    >>> data = {"x": [-2, -1, 1, 2], "y": [0, 0, 1, 1]}
    >>> round(sb.exact_logistic("y ~ x", data, alternative="greater").p_value, 4)
    0.1667
    """
    check_option("alternative", alternative, ALTERNATIVES)
    if as_numbers("null", null).ndim:
        raise ValueError("null must be one number.")
    design, sizes, event = binomial_design(formula, data, event, trials=trials)
    j = _column_of(term, design)
    X, y, sizes = (values[sizes > 0] for values in (design.X, design.y, sizes))
    y, sizes = np.rint(y).astype(np.int64), np.rint(sizes).astype(np.int64)
    if not len(X):
        raise ValueError("No row has any trials.")

    # Once the number of events is fixed, a column's origin makes no difference.
    has_total = "Intercept" in design.terms and design.terms[j] != "Intercept"
    origins: Array = X.min(axis=0) * (has_total & (np.ptp(X, axis=0) > 0))
    columns, steps = zip(*map(on_grid, design.terms, X.T, origins), strict=True)
    grid = np.column_stack(columns)
    with design.naming_columns():
        orthonormal_basis(grid.astype(float))  # this raises if columns are aliased

    sums, log_count = count_outcomes(grid[:, j], np.delete(grid, j, axis=1), y, sizes, limit)
    if len(sums) == 1:
        raise ValueError(
            f"The other terms' sufficient statistics fix that of {design.terms[j]}, so nothing is "
            "left to test. Check that both outcomes occur; group finely measured predictors, or "
            "use firth_logistic()."
        )
    support = origins[j] * y.sum() + steps[j] * sums
    distribution = ExactDistribution(support, log_count, int(sums.searchsorted(y @ grid[:, j])))
    return ExactLogistic(design, design.terms[j], distribution, float(null), alternative, event)


def _column_of(term: str | None, design: Design) -> int:
    """The position of a column, which a factor of two levels may give by its bare name."""
    names = design.terms
    if term in names:
        return names.index(term)
    if term is None:
        matches = [name for name in names if name != "Intercept"] or names
    else:
        matches = [name for name in names if name.partition("[")[0] == term and ":" not in name]
    if len(matches) != 1:
        raise ValueError(f"term must name one column of the design. {suggestion(term, names)}")
    return names.index(matches[0])
