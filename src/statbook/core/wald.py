"""Intervals, and Wald's way to get one and a test from an estimate and its standard error.

The reference distribution is Student's t; infinite degrees of freedom give the normal.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import (
    Array,
    check_labels,
    check_option,
    check_probability,
    labels_of,
    match_labels,
)

Alternative = Literal["two-sided", "less", "greater"]
ALTERNATIVES = get_args(Alternative)

FUZZ = 1 + 1e-12
"""A factor that lets a probability of 0.1 equal 1 − 0.9, which rounding makes slightly less."""


class Interval(NamedTuple):
    """The two ends of an interval, or of many."""

    low: Array
    high: Array

    def covers(self, value: ArrayLike | Mapping[Any, float]) -> Array:
        """Whether each interval contains `value`. Labelled values are matched to labelled ends."""
        check_labels(low=self.low, high=self.high)
        truth = match_labels("value", value, labels_of(self.low))
        return np.less_equal(self.low, truth) & np.less_equal(truth, self.high)

    def __repr__(self) -> str:
        if np.ndim(self.low) == 0:
            return f"Interval(low={self.low:.6g}, high={self.high:.6g})"
        return f"Interval(low={self.low!r}, high={self.high!r})"


def tail_of(level: float, alternative: Alternative = "two-sided") -> float:
    """The chance of a miss that each finite end of an interval is allowed."""
    check_probability("level", level)
    check_option("alternative", alternative, ALTERNATIVES)
    return (1 - level) / 2 if alternative == "two-sided" else 1 - level


def critical_value(
    level: float, df: ArrayLike = np.inf, alternative: Alternative = "two-sided"
) -> Array:
    """How many standard errors an interval reaches from its estimate."""
    return -special.stdtrit(df, tail_of(level, alternative))


def wald_interval(
    estimate: Array,
    se: Array,
    level: float,
    df: ArrayLike = np.inf,
    alternative: Alternative = "two-sided",
) -> Interval:
    """estimate ± t · se. A one-sided interval runs to infinity on the alternative's side."""
    margin = critical_value(level, df, alternative) * se
    return Interval(
        low=estimate - (np.inf if alternative == "less" else margin),
        high=estimate + (np.inf if alternative == "greater" else margin),
    )


def wald_statistic(distance: Array, se: Array) -> Array:
    """distance / se, and NaN where a standard error of zero leaves nothing to test."""
    return distance / np.where(se > 0, se, np.nan)


def tail_probability(
    statistic: ArrayLike, df: ArrayLike = np.inf, alternative: Alternative = "two-sided"
) -> Array:
    """The p-value of a t statistic."""
    check_option("alternative", alternative, ALTERNATIVES)
    if alternative == "two-sided":
        return 2 * special.stdtr(df, -np.abs(statistic))
    return special.stdtr(df, statistic if alternative == "less" else np.negative(statistic))


def keep_side(low: Array, high: Array, alternative: Alternative) -> Interval:
    """Both ends, or one end and infinity on the alternative's side."""
    return Interval(
        np.full_like(low, -np.inf)[()] if alternative == "less" else low,
        np.full_like(high, np.inf)[()] if alternative == "greater" else high,
    )


@dataclass(frozen=True, repr=False, eq=False)
class ConfidenceSet:
    """The values that a test did not reject, as separate intervals in order. There may be none.

    It unpacks as `low, high`, its outermost ends, which say nothing of any gap between them.
    In a batch each piece holds arrays. A set with fewer pieces than the rest has NaN for its last
    ones, and a replication that failed has NaN for all.

    Examples
    --------
    >>> import numpy as np
    >>> from statbook.core.wald import ConfidenceSet, Interval
    >>> rays = ConfidenceSet((Interval(-np.inf, -4), Interval(1, np.inf)), 0.95)
    >>> rays
    95% confidence set: -inf to -4 and 1 to inf
    >>> print(rays.covers([0, 2]), rays.is_bounded)
    [False  True] False
    """

    pieces: tuple[Interval, ...]
    level: float

    @property
    def low(self) -> Array:
        """The least value in the set, or NaN if there is none."""
        return np.fmin.reduce([piece.low for piece in self.pieces], dtype=float, initial=np.nan)

    @property
    def high(self) -> Array:
        """The greatest value in the set, or NaN if there is none."""
        return np.fmax.reduce([piece.high for piece in self.pieces], dtype=float, initial=np.nan)

    @property
    def is_empty(self) -> bool:
        return not self.pieces

    @property
    def is_bounded(self) -> Array:
        return np.isfinite(self.low) & np.isfinite(self.high) | self.is_empty

    def covers(self, value: ArrayLike) -> Array:
        """Whether each value lies in one of the pieces."""
        inside = np.zeros(np.shape(value), dtype=bool)
        for piece in self.pieces:
            inside = inside | piece.covers(value)
        return inside[()]

    def describe(self) -> str:
        """The pieces in words, or for a batch a count of the sets."""
        if np.ndim(self.low):
            return f"{np.size(self.low):,} sets, {np.sum(self.is_bounded):,} bounded"
        if np.array_equal(self.pieces, [(-np.inf, np.inf)]):
            return "the whole line"
        return " and ".join(f"{low:.4g} to {high:.4g}" for low, high in self.pieces) or "empty"

    def __iter__(self) -> Iterator[Array]:
        return iter((self.low, self.high))

    def __repr__(self) -> str:
        return f"{100 * self.level:g}% confidence set: {self.describe()}"
