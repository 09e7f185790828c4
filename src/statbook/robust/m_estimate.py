"""Huber and bisquare regression, by reweighted least squares: one fit, or thousands at once.

A loss ρ enters a fit only through its derivative ψ: as the weight ψ(u)/u of a scaled residual u,
and in the standard errors as the slope ψ′(u). Its threshold is c here, and the option `k`, as in R.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_labels, check_option, checked_arrays
from statbook.core.coefficients import CoefficientsWithCovariance
from statbook.core.errors import listing
from statbook.core.linalg import matvec, solve
from statbook.core.report import format_number
from statbook.formula.design import Design, build_design
from statbook.linear.least_squares import least_squares
from statbook.results.model import Data, Model

LossName = Literal["huber", "bisquare"]
OfResidual = Callable[[Array, float], Array]
_ROUNDING = 1.2e-15


def reweighted_step(X: Array, e: Array, weight: OfResidual, c: float) -> tuple[Array, Array]:
    """Weight the rows by their residuals e, and find the change in b."""
    s = robust_scale(e)
    w = weight(e / s[..., None], c)
    XtW = X.mT * w[..., None, :]
    ridge = 1e-14 * np.eye(X.shape[-1])  # in case a column's rows all have weight 0
    change = np.linalg.solve(XtW @ X + ridge, XtW @ e[..., None])  # (XᵀWX)⁻¹XᵀWe
    return change[..., 0], s


def robust_scale(e: Array) -> Array:
    """median |e| / 0.6745: an estimate of σ that outliers cannot inflate."""
    sizes, n = np.sort(np.abs(e)), e.shape[-1]  # on a batch, much quicker than np.median
    median = (sizes[..., (n - 1) // 2] + sizes[..., n // 2]) / 2
    return median / 0.6745


def huber_weight(u: Array, c: float) -> Array:
    """min(1, c/|u|)."""
    return c / np.maximum(np.abs(u), c)


def bisquare_weight(u: Array, c: float) -> Array:
    """(1 − u²/c²)² up to |u| = c, and 0 beyond."""
    return (1 - np.minimum(np.abs(u) / c, 1) ** 2) ** 2


def _huber_slope(u: Array, c: float) -> Array:
    return (np.abs(u) <= c).astype(float)


def _bisquare_slope(u: Array, c: float) -> Array:
    square = np.minimum(np.abs(u) / c, 1) ** 2
    return (1 - square) * (1 - 5 * square)


class Loss(NamedTuple):
    weight: OfResidual
    slope: OfResidual
    k: float  # the threshold that gives 95% efficiency when the errors are normal


LOSSES = {
    "huber": Loss(huber_weight, _huber_slope, 1.345),
    "bisquare": Loss(bisquare_weight, _bisquare_slope, 4.685),
}


@dataclass(frozen=True, repr=False, eq=False)
class MEstimate(CoefficientsWithCovariance):
    """The result of `m_estimate`. Leading axes of every array are replications.

    Attributes
    ----------
    coef, se : (..., p)
    residuals, weights : (..., n)
        y − Xb, and the weight between 0 and 1 that each row ended with.
    scale : (...)
        median |e| / 0.6745, which estimates σ when the errors are normal.
    """

    coef: Array
    cov: Array
    residuals: Array
    weights: Array
    scale: Array
    df: int
    loss: str
    k: float

    @property
    def failed(self) -> Array:
        """Which replications had dependent columns or never settled. Their results are NaN."""
        return np.isnan(self.scale)

    @property
    def _title(self) -> str:
        return f"M-estimate, {self.loss} loss"


def m_estimate(
    X: ArrayLike,
    y: ArrayLike,
    *,
    loss: LossName = "huber",
    k: float | None = None,
    start: ArrayLike | None = None,
) -> MEstimate:
    """Solve Σ ψ(eᵢ/s) xᵢ = 0 for b, where eᵢ = yᵢ − xᵢᵀb and s = median |eᵢ| / 0.6745.

    `X` is (n, p) or (..., n, p), and `y` is (n,) or (..., n). See `robust_regression` for the
    options, the standard errors and their limits.

    References
    ----------
    Huber (1981), *Robust Statistics*.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> sb.m_estimate(np.ones((6, 1)), [1, 2, 3, 4, 5, 100]).weights.round(2)
    array([1.  , 1.  , 1.  , 1.  , 1.  , 0.03])
    """
    check_option("loss", loss, LOSSES)
    k = LOSSES[loss].k if k is None else k
    if not (isinstance(k, Real) and 0 < k < np.inf):
        raise ValueError(f"k must be a positive number, not {k!r}.")
    check_labels(**{"the columns of X": X, "start": start})
    X, given, _ = checked_arrays(X, y=y)
    y = given["y"]
    plain = least_squares(X, y)
    n, p = X.shape[-2:]
    if n == p:
        raise ValueError(f"{p} coefficient(s) and a scale need at least {p + 1} rows.")

    # Work with orthonormal columns Z, so that the normal equations lose no digits to X.
    Z = X @ plain.root
    coef = plain.coef if start is None else _checked_start(start, plain.coef.shape)
    if start is None:  # Huber's fit starts the bisquare, and sheds a wild point's rounding error
        first_k = k if loss == "huber" else LOSSES["huber"].k
        coef = coef + matvec(plain.root, _settle(Z, y, plain.residuals, LOSSES["huber"], first_k))
    coef = coef + matvec(plain.root, _settle(Z, y, y - matvec(X, coef), LOSSES[loss], k))
    if coef.ndim == 1 and np.isnan(coef).any():
        raise ValueError(
            "The M-estimate does not settle on a positive scale. That happens when half of the "
            "points lie exactly on one fit, or k is too small. Try quantile_regression()."
        )

    residuals = y - matvec(X, coef)
    scale = robust_scale(residuals)
    u = residuals / scale[..., None]
    weights = LOSSES[loss].weight(u, k)
    cov = plain.root @ _covariance(Z, residuals, weights, LOSSES[loss].slope(u, k)) @ plain.root.mT
    return MEstimate(coef, cov, residuals, weights, scale, n - p, loss, float(k))


def _covariance(Z: Array, residuals: Array, weights: Array, slopes: Array) -> Array:
    """s² mean(ψ²) / mean(ψ′)² · (ZᵀZ)⁻¹, with Huber's small-sample correction.

    Rows of weight zero are left out: a rejected leverage point must not seem to add precision.
    """
    kept, p = weights != 0, Z.shape[-1]
    n = kept.sum(axis=-1)
    n = np.where((n > p) & (slopes.sum(axis=-1) > 0), n, np.nan)
    mean_slope = slopes.sum(axis=-1) / n
    correction = 1 + p / (n - 1) * (np.vecdot(slopes, slopes) / n / mean_slope**2 - 1)
    variance = (
        np.sum((weights * residuals) ** 2, axis=-1) / (n - p) * (correction / mean_slope) ** 2
    )
    if kept.all():
        return variance[..., None, None] * np.eye(p)
    # The extra axis makes this a batch, in which a column with no rows left gives NaN.
    root = solve((Z * kept[..., None])[None], residuals)[1][0]
    return variance[..., None, None] * (root @ root.mT)


@np.errstate(all="ignore")  # a scale of zero gives NaN
def _settle(Z: Array, y: Array, residuals: Array, loss: Loss, k: float) -> Array:
    """How far `reweighted_step`, repeated, moves the coefficients of Z. NaN if it never stops."""
    batch, (n, p) = residuals.shape[:-1], Z.shape[-2:]
    noise = np.broadcast_to(_ROUNDING * robust_scale(y), batch).ravel() + 1e-150
    residuals = residuals.reshape(-1, n)
    if Z.ndim > 2:
        Z = np.broadcast_to(Z, (*batch, n, p)).reshape(-1, n, p)
    moved, active = np.zeros((len(residuals), p)), np.arange(len(residuals))
    for _ in range(5000):
        change, scale = reweighted_step(Z, residuals, loss.weight, k)
        change[~(scale > noise[active])] = np.nan
        moved[active] += change
        residuals = residuals - matvec(Z, change)
        if not (moving := np.vecdot(change, change) > (1e-9 * scale) ** 2).all():
            active, residuals = active[moving], residuals[moving]
            Z = Z[moving] if Z.ndim > 2 else Z
            if not len(active):
                break
    moved[active] = np.nan
    return moved.reshape(*batch, p)


def _checked_start(start: ArrayLike, shape: tuple[int, ...]) -> Array:
    start = as_numbers("start", start, min_axes=1)
    if start.shape not in (shape, shape[-1:]):
        raise ValueError(f"start needs {shape[-1]} coefficients, but has shape {start.shape}.")
    return np.broadcast_to(start, shape)


@dataclass(frozen=True, repr=False, eq=False)
class MModel(Model):
    """The result of `robust_regression`."""

    design: Design
    solution: MEstimate

    _MODEL_COLUMNS = ("df", "scale")

    @property
    def df(self) -> int:
        return self.solution.df

    @property
    def scale(self) -> float:
        """median |e| / 0.6745, which estimates σ when the errors are normal."""
        return float(self.solution.scale)

    @property
    def weights(self) -> pd.Series:
        """The weight, between 0 and 1, that each row ended with."""
        return pd.Series(self.solution.weights, self.design.index, name="weight", copy=True)

    def _row_columns(self) -> dict[str, Any]:
        return super()._row_columns() | {"weight": self.solution.weights}

    @property
    def _title(self) -> str:
        return self.solution._title

    def _notes(self) -> list[str]:
        scale = format_number(self.scale)
        return [f"n = {self.nobs}, scale = {scale}, k = {self.solution.k:g}; intervals are 95%"]


def robust_regression(
    formula: str,
    data: Data,
    *,
    loss: LossName = "huber",
    k: float | None = None,
    start: ArrayLike | None = None,
) -> MModel:
    """Minimise Σ ρ(eᵢ/s), with the scale s = median |eᵢ| / 0.6745 updated at each step.

    Parameters
    ----------
    loss : {"huber", "bisquare"}
        Huber's ρ(u) is u²/2 up to |u| = k and a straight line beyond. The bisquare is flat
        beyond k, so a far point has no say at all.
    k : float, optional
        By default 1.345 or 4.685, for 95% efficiency when the errors are normal.
    start : array or Series, optional
        First coefficients. The bisquare can have several minima, and finds one near its start:
        by default the Huber fit. Give ``lts(...).coef`` if there may be outliers in x.

    Notes
    -----
    The standard errors are those of R's ``summary(MASS::rlm(...))``, except that rows of weight
    zero are left out of them. They are approximate, and assume independent errors that all have
    one distribution.

    References
    ----------
    Huber (1981), *Robust Statistics*.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.robust_regression("dist ~ speed", sb.datasets.load("cars"))
    >>> print(fit.coef["speed"].round(2), fit.weights.min().round(2))
    3.77 0.39
    """
    design = build_design(formula, data)
    if isinstance(start, pd.Series):
        if set(start.index) != set(design.terms):
            raise ValueError(f"start must name the terms {listing(design.terms)}.")
        start = start[design.terms]
    with design.naming_columns():
        return MModel(design, m_estimate(design.X, design.y, loss=loss, k=k, start=start))
