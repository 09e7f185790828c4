"""Summaries of a simulation study. Each says how far it might be off, and what it left out.

The first axis counts replications, and any further axes are summarised separately. A NaN marks a
replication that failed, as it does in the result of every kernel.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import (
    Array,
    as_numbers,
    check_labels,
    check_probability,
    labels_of,
    match_labels,
)
from statbook.core.report import Report, Reported
from statbook.core.squares import length, sum_of_squares
from statbook.core.wald import FUZZ, Interval, tail_of, wald_interval


@dataclass(frozen=True, repr=False, eq=False)
class Simulated(Reported):
    """An average over the replications that worked, with its Monte Carlo standard error.

    `failed` flags each replication that did not work, and `used` counts those that did.
    """

    name: str
    estimate: Array
    se: Array
    failed: Array
    used: Array

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """Where the answer of an endless simulation is likely to lie."""
        return wald_interval(self.estimate, self.se, level, self.used - 1)

    def _report(self) -> Report:
        return _table(self)


@dataclass(frozen=True, repr=False, eq=False)
class SimulatedRate(Simulated):
    """The share of working replications in which something happened."""

    count: Array

    @property
    def bounds(self) -> Interval:
        """The share of all replications, if no failure counted and if every failure did."""
        total = len(self.failed)
        return Interval(self.count / total, (self.count + total - self.used) / total)

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """Clopper and Pearson's interval, which keeps a width at a rate of 0 or 1."""
        tail, yes, no = tail_of(level), self.count, self.used - self.count
        low = np.where(yes > 0, special.betaincinv(yes, no + 1, tail), 0)
        high = np.where(no > 0, special.betaincinv(yes + 1, no, 1 - tail), 1)
        return Interval(low[()], high[()])


@dataclass(frozen=True, repr=False, eq=False)
class EstimatorError(Reported):
    """The result of `estimator_error`."""

    bias: Simulated
    variance: Simulated
    mse: Simulated

    @property
    def failed(self) -> Array:
        return self.bias.failed

    def _report(self) -> Report:
        return _table(self.bias, self.variance, self.mse)


def estimator_error(estimates: ArrayLike, truth: ArrayLike) -> EstimatorError:
    """The bias E(θ̂) − θ, variance and mean squared error E(θ̂ − θ)² of a simulated estimator.

    Each is an average over R replications, so its Monte Carlo standard error is the standard
    deviation of the terms over √R. That assumes independent replications and, for the variance
    and the MSE, a finite fourth moment. It does not assume that the estimates are normal.

    Parameters
    ----------
    estimates : (R, ...)
        NaN marks a failure. Failures are counted and left out, so the summaries describe the
        estimator *given that it worked*.
    truth : number or array that broadcasts to the estimates
        A series or a dictionary is matched by name with labelled estimates.

    References
    ----------
    Morris, White and Crowther (2019), *Statistics in Medicine* 38, 2074–2102.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> error = sb.estimator_error([9, 11, np.nan, 13], truth=10)
    >>> print(error.bias.estimate, error.variance.estimate, error.failed.sum())
    1.0 4.0 1
    """
    estimates, truth = _matched(estimates=estimates, truth=truth)
    estimates = _as_results("estimates", estimates)
    if np.isinf(estimates).any():
        raise ValueError("Some estimates are infinite. If those fits failed, set them to NaN.")
    failed = np.isnan(estimates)
    used = _count_working(failed)
    truth = _as_truth(truth, estimates.shape)
    errors = estimates - truth
    bias = _average("bias", errors, failed, used)  # which centres the errors
    sum_of_squares("estimates", errors.T)  # the variance must be a number that a float can hold
    variance = _average("variance", errors**2 * (used / (used - 1)), failed, used)
    mse = _average("mse", (estimates - truth) ** 2, failed, used)
    return EstimatorError(bias, variance, mse)


def coverage_rate(interval: tuple[ArrayLike, ArrayLike], truth: ArrayLike) -> SimulatedRate:
    """The share c of intervals with low ≤ θ ≤ high. Its standard error is √(c(1 − c)/R).

    Parameters
    ----------
    interval : (low, high), each (R, ...)
        An end may be infinite. An empty interval, written with low > high, is a miss. An
        interval with a NaN end is a failure, and is left out: see `bounds` on the result.
    truth : number or array that broadcasts to the ends
        A series or a dictionary is matched by name with labelled ends.

    References
    ----------
    Morris, White and Crowther (2019), *Statistics in Medicine* 38, 2074–2102.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> rate = sb.coverage_rate(([0, 2, 0, np.nan, 0], [3, 4, 2, np.nan, np.inf]), truth=1)
    >>> print(rate.estimate, rate.bounds)
    0.75 Interval(low=0.6, high=0.8)
    """
    if not isinstance(interval, tuple | list) or len(interval) != 2:
        raise ValueError("interval must be a pair (low, high), as confidence_interval() returns.")
    low, high, truth = _matched(low=interval[0], high=interval[1], truth=truth)
    low, high = _as_results("low", low), _as_results("high", high)
    if low.shape != high.shape:
        raise ValueError(f"low has shape {low.shape}, but high has shape {high.shape}.")
    covers = Interval(low, high).covers(_as_truth(truth, low.shape))
    return _rate("coverage", covers, np.isnan(low) | np.isnan(high))


def rejection_rate(p_values: ArrayLike, *, alpha: float = 0.05) -> SimulatedRate:
    """The share r of tests with p ≤ α: the size if the null is true, and otherwise the power.

    Its standard error is √(r(1 − r)/R). A NaN is a failure, and is left out.

    Parameters
    ----------
    p_values : (R, ...)
        One for each replication, along the first axis.
    alpha : float
        The significance level.

    References
    ----------
    Morris, White and Crowther (2019), *Statistics in Medicine* 38, 2074–2102.

    Examples
    --------
    >>> import statbook as sb
    >>> print(sb.rejection_rate([0.01, 0.05, 0.2, 0.7]).estimate)
    0.5
    """
    check_probability("alpha", alpha)
    p_values = _as_results("p_values", *_matched(p_values=p_values))
    if (p_values < 0).any() or (p_values > 1).any():
        raise ValueError("p_values must lie between 0 and 1.")
    # An exact test's p-value can equal alpha on paper and exceed it by rounding.
    return _rate("rejection rate", p_values <= alpha * FUZZ, np.isnan(p_values))


def _average(name: str, terms: Array, failed: Array, used: Array) -> Simulated:
    """The mean of the terms that worked. It leaves `terms` as deviations from that mean."""
    terms[failed] = 0
    mean = terms.sum(axis=0) / used
    terms -= mean
    terms[failed] = 0
    return Simulated(name, mean, length(terms.T).T / np.sqrt((used - 1.0) * used), failed, used)


def _rate(name: str, happened: Array, failed: Array) -> SimulatedRate:
    used, count = _count_working(failed), happened.sum(axis=0)
    rate = count / used
    return SimulatedRate(name, rate, np.sqrt(rate * (1 - rate) / used), failed, used, count)


def _count_working(failed: Array) -> Array:
    used = len(failed) - failed.sum(axis=0)
    if np.any(used < 2):
        raise ValueError(
            f"A summary needs two replications that worked, but has {used.min()} of "
            f"{len(failed)}. Replications run along the first axis."
        )
    return used


def _as_results(name: str, values: ArrayLike) -> Array:
    """Like `as_numbers`, but NaN and infinity have meanings here."""
    array = np.asarray(values)
    if array.dtype.kind == "b":
        raise ValueError(f"{name} must hold numbers, not True and False.")
    if array.dtype.kind == "f" and array.ndim and not np.ma.is_masked(values):
        return array.astype(float, copy=False)
    return as_numbers(name, values, min_axes=1)


def _matched(**arguments: Any) -> Iterator[Any]:
    """Each argument in the order of the first one's labels. It may be a list of series."""
    check_labels(**{name: table for name, table in arguments.items() if hasattr(table, "columns")})
    first = next(iter(arguments.values()))
    rows = first if isinstance(first, list | tuple) else [first]
    labels = next(filter(None, map(labels_of, rows)), None)
    for name, values in arguments.items():
        if labels and isinstance(values, list | tuple):
            yield [match_labels(name, row, labels) for row in values]
        else:
            yield match_labels(name, values, labels)


def _as_truth(truth: ArrayLike, shape: tuple[int, ...]) -> Array:
    truth = as_numbers("truth", truth)
    try:
        return np.broadcast_to(truth, shape)
    except ValueError:
        raise ValueError(f"truth has shape {truth.shape}, but the results have {shape}.") from None


def _table(*summaries: Simulated) -> Report:
    failed = summaries[0].failed
    places = [f" {list(index)}" if index else "" for index in np.ndindex(failed.shape[1:])]
    rows = [summary.name + place for summary in summaries for place in places]
    columns = {
        "estimate": np.array([summary.estimate for summary in summaries]),
        "monte_carlo_se": np.array([summary.se for summary in summaries]),
        "failed": np.array([failed.sum(axis=0)] * len(summaries)),
    }
    notes = ["Failures are left out, and may not be like the rest."] if failed.any() else []
    return Report(f"Simulation of {len(failed):,} replications", rows, columns, notes)
