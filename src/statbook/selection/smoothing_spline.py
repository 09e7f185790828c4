"""The cubic smoothing spline, from its Euler–Lagrange conditions, in linear time."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import PPoly
from scipy.linalg import lapack

from statbook.core.checks import Array
from statbook.selection.smoother import Smoother, SplineFit, choose_penalty, read_scatter

_NUDGE = 1e-30


class Factors(NamedTuple):
    """The equations at one λ, factored, and the degrees of freedom there."""

    lu: Array
    swaps: Array
    bend: float
    df: float


class Conditions:
    """The equations for m, m′, m″ and m‴ just right of each knot.

    m is cubic between knots; m, m′ and m″ are continuous; λm‴ jumps by w(y − m) at each knot; and
    m″ = m‴ = 0 outside. That is a system with five diagonals. Unlike the usual equations for m″
    alone it never divides by a gap, so x values that nearly tie cost no accuracy.
    """

    def __init__(self, gaps: Array, weights: Array, y: Array) -> None:
        # LAPACK's layout: unknown j of knot i, in the equation d rows below, is band[i, j, 4 + d].
        band = self.band = np.zeros((len(weights), 4, 7), dtype=complex)
        this, following = band[:-1], band[1:]
        this[:, :3, 6], following[:, :3, 2] = -1, 1  # Taylor's formula carries m, m′ and m″ across
        this[:, 1, 5] = this[:, 3, 5] = -gaps
        self.taylor = -np.array([gaps**3 / 6, gaps**2 / 2, gaps]).T
        band[:, 0, 5] = weights * (1 + _NUDGE * 1j)
        band[0, 2, 2] = band[-1, 2, 4] = band[-1, 3, 4] = 1  # straight beyond the ends
        self.right = np.zeros((4 * len(weights), len(y)), order="F")
        self.right[1::4] = (weights * y).T

    def factor(self, penalty: float) -> Factors:
        # The unknowns hold m″ and m‴ divided by `bend`, which keeps λ = 0 and λ = ∞ both finite.
        bend = 1 / (1 + penalty)
        stiffness = penalty * bend if penalty < np.inf else 1.0
        band, taylor = self.band.copy(), bend * self.taylor
        band[:-1, 3, 3:5], band[:-1, 2, 4:6] = taylor[:, :2], taylor[:, 1:]
        band[:-1, 3, 6], band[:, 3, 2] = -stiffness, stiffness  # the jump in m‴
        lu, swaps, info = lapack.zgbtrf(band.reshape(-1, 7).T, 2, 2, overwrite_ab=True)
        if info:
            raise ValueError(
                "Some x values are too close together to interpolate. Raise the penalty."
            )
        # The trace of (W + λK)⁻¹W is the slope of log det(tW + λK) at t = 1. The imaginary nudge to
        # the weights reads that slope off the pivots, with no subtraction to lose digits in.
        df = (lu[4].imag / lu[4].real).sum() / _NUDGE
        return Factors(lu, swaps, bend, float(df))

    def solve(self, factors: Factors) -> Array:
        """The four derivatives, with shape (knots, 4, series)."""
        solution, _ = lapack.dgbtrs(factors.lu.real, 2, 2, self.right, factors.swaps)
        states: Array = solution.reshape(len(self.band), 4, -1)
        states[:, 2:] *= factors.bend
        return states


def smoothing_spline(
    x: Any, y: Any, /, *, penalty: float | None = None, df: float | None = None, weights: Any = None
) -> SplineFit:
    """Find the curve m that minimises Σ wᵢ{yᵢ − m(xᵢ)}² + λ ∫ m″(x)² dx.

    It is a cubic spline with a knot at each distinct x, and is straight beyond the data.

    Parameters
    ----------
    x, y : (n,) and (..., n), or a formula and a data frame
        Leading axes of y are replications, which share one λ.
    penalty, df : float, optional
        λ, with x in its own units; or the effective degrees of freedom, from 2 (a line) to the
        number of distinct x. With neither, λ minimises GCV, which assumes independent errors.
    weights : array, or with a formula a column name, optional
        Inverse variances. A row of weight zero is ignored.

    Notes
    -----
    There is one predictor, and there are no standard errors. For either, use `ns()` in `ols`.

    References
    ----------
    Green and Silverman (1994), *Nonparametric Regression and Generalized Linear Models*.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.smoothing_spline("dist ~ speed", sb.datasets.load("cars"), df=4)
    >>> fit.predict({"speed": [4, 7]}).round(2)
       estimate
    0      4.45
    1     12.83
    """
    if isinstance(x, str):
        from statbook.selection.spline_model import spline_model

        return spline_model(smoothing_spline, x, y, weights, penalty=penalty, df=df)
    scatter = read_scatter(x, y, weights, least=3)
    knots, count = scatter.distinct, len(scatter.distinct)
    # Work where the mean gap and the mean weight are 1, whatever the units.
    gap, weight = np.ptp(knots) / (count - 1), scatter.totals.mean()
    gaps, shares, unit = np.diff(knots) / gap, scatter.totals / weight, weight * gap**3
    means = scatter.means.reshape(-1, count)
    centre = means.mean(axis=-1, keepdims=True)
    centred = means - centre
    conditions = Conditions(gaps, shares, centred)
    factors_at = lru_cache(2)(lambda penalty: conditions.factor(penalty / unit))

    def fit(penalty: float) -> tuple[float, Array, Array]:
        states = conditions.solve(factors := factors_at(penalty))
        between = (centred - states[:, 0].T) ** 2 @ scatter.totals
        return factors.df, scatter.within + between.reshape(scatter.within.shape), states

    def bracket(df: float) -> tuple[float, float]:
        # For evenly spread x, df is close to 1 + count / (√8 λ^¼).
        guess = unit * (count / (df - 1)) ** 4 / 64
        return guess / 2, guess * 2

    smoother = Smoother(
        df_at=lambda penalty: factors_at(penalty).df,
        rss_at=lambda penalty: fit(penalty)[1],
        df_range=(2, count),
        active=(1e-4 * unit, float(count) ** 4 * unit),
        bracket=bracket,
    )
    penalty = choose_penalty(smoother, scatter, penalty, df)
    df, rss, states = fit(penalty)
    states[:, 0] += centre[:, 0]
    pieces = _pieces(knots, gap, states.reshape(count, 4, *scatter.y.shape[:-1]))
    return SplineFit("Smoothing spline", scatter, knots, penalty, df, rss, pieces)


def _pieces(knots: Array, gap: float, states: Array) -> PPoly:
    """The cubics that start at each knot, with a straight piece added at each end."""
    coef = np.zeros((4, len(knots) + 1, *states.shape[2:]))
    rising = coef[::-1]  # PPoly wants the highest power first
    for k, factorial in enumerate([1, 1, 2, 6]):
        rising[k, 1:] = states[:, k] / (gap**k * factorial)
    rising[0, 0], rising[1, 0] = states[0, 0] - states[0, 1], rising[1, 1]
    rising[2:, -1] = 0
    return PPoly.construct_fast(coef, np.concatenate([knots[:1] - gap, knots, knots[-1:] + gap]))
