"""What the two splines share: the points, the choice of λ, and the result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import exp, log
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize
from scipy.interpolate import PPoly

from statbook.core.checks import Array, as_numbers, as_weights, check_labels
from statbook.core.report import Report, Reported, batch_report

_GRID_STEP = 2  # in log λ


def gcv(df: float, rss: Array, nobs: int) -> Array:
    """(RSS/n) / (1 − df/n)², or NaN if there is a degree of freedom for every row."""
    spare = nobs - df
    return nobs * rss / (spare**2 if spare > 1e-9 * nobs else np.nan)


@dataclass(frozen=True, eq=False)
class Scatter:
    """The rows as given, and a weighted mean at each distinct x that has any weight.

    Any curve's RSS is `within` plus its weighted sum of squares about those means.
    """

    x: Array
    y: Array
    nobs: int
    distinct: Array
    totals: Array
    means: Array
    within: Array


def read_scatter(x: Any, y: Any, weights: Any, *, least: int) -> Scatter:
    """Check the points, of which at least `least` must have distinct x, and pool the ties."""
    check_labels(x=x, y=y, weights=weights)
    x, y = as_numbers("x", x, min_axes=1).copy(), as_numbers("y", y, min_axes=1).copy()
    weights = np.ones(x.shape) if weights is None else as_weights(weights)
    if not x.shape == weights.shape == y.shape[-1:]:
        raise ValueError(
            "x and weights must each be one row as long as the last axis of y, but their shapes "
            f"are {x.shape} and {weights.shape}, and y's is {y.shape}."
        )

    order = np.argsort(x)
    order = order[weights[order] > 0]
    is_new = np.diff(x[order], prepend=-np.inf) > 0
    starts = np.flatnonzero(is_new)
    if len(starts) < least:
        raise ValueError(f"This spline needs {least} distinct x values, not {len(starts)}.")
    weights, ordered = weights[order], y.take(order, axis=-1)
    if len(starts) == len(order):  # no ties to pool
        return Scatter(x, y, len(order), x[order], weights, ordered, np.zeros(y.shape[:-1]))
    totals = np.add.reduceat(weights, starts)
    means = np.add.reduceat(ordered * weights, starts, axis=-1) / totals
    within = (ordered - means[..., np.cumsum(is_new) - 1]) ** 2 @ weights
    return Scatter(x, y, len(order), x[order[starts]], totals, means, within)


@dataclass(frozen=True)
class Smoother:
    """How a fit depends on λ.

    df falls across `df_range` as λ goes from 0 to ∞, nearly all the way while λ is in `active`.
    `bracket(df)` guesses two values of λ either side of the one with that df.
    """

    df_at: Callable[[float], float]
    rss_at: Callable[[float], Array]
    df_range: tuple[int, int]
    active: tuple[float, float]
    bracket: Callable[[float], tuple[float, float]]


def choose_penalty(
    smoother: Smoother, scatter: Scatter, penalty: float | None, df: float | None
) -> float:
    """The λ that was given, or that has the given df, or else that minimises GCV."""
    if penalty is not None:
        if df is not None:
            raise ValueError("Give penalty or df, not both: each fixes the other.")
        if not (isinstance(penalty, Real) and float(penalty) >= 0):
            raise ValueError(f"penalty must be one number, zero or more, not {penalty!r}.")
        return float(penalty)
    if df is not None:
        return _penalty_with(df, smoother)
    if scatter.y.ndim > 1:
        raise ValueError("GCV chooses for one response at a time. Give penalty or df for a batch.")
    return _least_gcv(smoother, scatter.nobs)


def _penalty_with(df: float, smoother: Smoother) -> float:
    fewest, most = smoother.df_range
    if not (isinstance(df, Real) and fewest <= df <= most):
        raise ValueError(f"df must lie between {fewest} and {most} here, not {df!r}.")
    if df in smoother.df_range:
        return np.inf if df == fewest else 0.0

    low, high = map(log, smoother.bracket(df))
    for stride in range(2, 20):
        if _excess(low, df, smoother) <= 0:
            low, high = low - stride, low
        elif _excess(high, df, smoother) > 0:
            low, high = high, high + stride
        else:
            # SciPy holds on to the function after it returns, so the arrays go in as arguments.
            return exp(optimize.brentq(_excess, low, high, (df, smoother), xtol=1e-9))
    return np.inf if _excess(high, df, smoother) > 0 else 0.0  # df is within rounding of an end


def _excess(log_penalty: float, df: float, smoother: Smoother) -> float:
    """How far the degrees of freedom are above `df`: nearly a straight line, so quick to solve."""
    fewest = smoother.df_range[0]
    ratio = max(smoother.df_at(exp(log_penalty)) - fewest, 1e-300) / (df - fewest)
    return round(log(ratio), 11)  # an exact zero spares the search a last, confirming fit


def _least_gcv(smoother: Smoother, nobs: int) -> float:
    @cache
    def score(log_penalty: float) -> float:
        penalty = exp(log_penalty)
        value = float(gcv(smoother.df_at(penalty), smoother.rss_at(penalty), nobs))
        return value if value >= 0 else np.inf  # NaN, for a curve through every point

    # GCV can have several dips, so look everywhere before closing in. Ties go to the smoothest.
    low, high = map(log, smoother.active)
    best = min(np.arange(high, low, -_GRID_STEP).tolist(), key=score)
    bounds = (best - _GRID_STEP, best + _GRID_STEP)
    # The optimiser's point is only a candidate, so a search that fails can do no harm.
    closer = optimize.minimize_scalar(score, bounds=bounds, options={"xatol": 1e-4}).x
    return exp(min([np.inf, best, closer], key=score))


@dataclass(frozen=True, repr=False, eq=False)
class SplineFit(Reported):
    """The result of `smoothing_spline` or `penalised_spline`.

    Attributes
    ----------
    penalty, df : float
        λ, and the effective degrees of freedom: the trace of the matrix that turns y into ŷ.
    rss : (...)
        The weighted residual sum of squares. Leading axes of y are replications.
    knots : (K,)
    """

    title: str
    scatter: Scatter
    knots: Array
    penalty: float
    df: float
    rss: Array
    pieces: PPoly

    @property
    def nobs(self) -> int:
        return self.scatter.nobs

    @property
    def dropped(self) -> int:
        return 0

    @property
    def gcv(self) -> Array:
        """(RSS/n) / (1 − df/n)², or NaN if the curve has a degree of freedom for every row."""
        return gcv(self.df, self.rss, self.nobs)

    @property
    def fitted(self) -> Array:
        """The curve at each complete row, in the order given."""
        return self.curve(self.scatter.x)

    @property
    def residuals(self) -> Array:
        return np.asarray(self.scatter.y - self.fitted)

    def curve(self, x: ArrayLike, *, derivative: int = 0) -> Array:
        """The curve or a derivative at any x. At a knot, a jump takes its right-hand value."""
        x = as_numbers("x", x)
        values = self.pieces(x, nu=derivative)
        return np.moveaxis(values, range(x.ndim), range(-x.ndim, 0))[()]

    def predict(self, data: Any = None, **options: Any) -> Any:
        """For a spline fitted through a formula, as for any other model. Otherwise use `curve`."""
        raise ValueError("This spline was fitted to arrays, so use .curve(x).")

    def _report(self) -> Report:
        if np.ndim(self.rss):
            return batch_report(self.title, np.isnan(self.rss))
        rss, score = float(self.rss), float(self.gcv)
        columns = {"penalty": self.penalty, "df": self.df, "rss": rss, "gcv": score}
        return Report(self.title, ["fit"], columns, [f"n = {self.nobs}, {len(self.knots)} knots"])
