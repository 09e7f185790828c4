"""Regression with AR(1) errors, by Cochrane and Orcutt's iteration."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, checked_arrays
from statbook.core.coefficients import CoefficientsWithCovariance
from statbook.core.errors import ConvergenceError
from statbook.core.linalg import matvec, solve
from statbook.core.report import format_number
from statbook.formula.design import Design, build_design
from statbook.formula.time_order import TimeOrder, time_order
from statbook.formula.variables import RowValues
from statbook.linear.least_squares import weighted_least_squares
from statbook.linear.ols import varying_response
from statbook.results.model import Data, Model


def cochrane_orcutt_step(
    X: Array, y: Array, X_before: Array, y_before: Array, b: Array
) -> tuple[Array, Array]:
    """Estimate ρ from the residuals at b, then fit b again with that much memory taken out."""
    e, e_before = y - matvec(X, b), y_before - matvec(X_before, b)
    rho = np.vecdot(e, e_before) / np.vecdot(e_before, e_before)
    new_X = X - rho[..., None, None] * X_before
    new_y = y - rho[..., None] * y_before
    b, _ = solve(new_X, new_y)  # least squares
    return rho, b


@dataclass(frozen=True, repr=False, eq=False)
class AR1LeastSquares(CoefficientsWithCovariance):
    """The result of `ar1_least_squares`. Leading axes of every array are replications.

    Attributes
    ----------
    coef, se : (..., p)
    rho, sigma : (...)
        The correlation of successive errors, and the standard deviation of the innovations.
    innovations : (..., pairs)
        eₜ − ρ̂eₜ₋₁, for each row that follows another.
    """

    coef: Array
    cov: Array
    rho: Array
    sigma: Array
    innovations: Array
    df: int

    @property
    def failed(self) -> Array:
        """Which replications had dependent columns, or no |ρ̂| below 1. Their results are NaN."""
        return np.isnan(self.rho)

    @property
    def _title(self) -> str:
        return "Cochrane–Orcutt"

    def _notes(self) -> list[str]:
        return [f"rho = {format_number(float(self.rho))}"]


def ar1_least_squares(
    X: ArrayLike, y: ArrayLike, *, follows: ArrayLike | None = None
) -> AR1LeastSquares:
    """Regress yₜ − ρyₜ₋₁ on xₜ − ρxₜ₋₁, estimating ρ from the residuals, until both settle.

    Parameters
    ----------
    X : (n, p) or (..., n, p)
    y : (n,) or (..., n)
        In time order. See `cochrane_orcutt` for the limits of the method.
    follows : (n − 1,) booleans, optional
        For each row but the first, whether it is one step after the last. By default all are.

    References
    ----------
    Cochrane and Orcutt (1949), *Journal of the American Statistical Association* 44, 32–61.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> fit = sb.ar1_least_squares(np.ones((5, 1)), [26, 18, 14, 12, 11])
    >>> print(fit.coef.round(3), fit.rho.round(3))
    [10.] 0.5
    """
    X, given, _ = checked_arrays(X, y=y)
    y = given["y"]
    plain, (n, p) = weighted_least_squares(X, y), X.shape[-2:]
    if follows is not None and np.shape(follows) != (n - 1,):
        raise ValueError(f"follows needs {n - 1} values, but has shape {np.shape(follows)}.")
    before = np.arange(n - 1) if follows is None else np.flatnonzero(follows)
    if len(before) < p + 2:
        raise ValueError(
            f"{p} coefficient(s), ρ and σ need at least {p + 2} pairs of successive rows, "
            f"but there are {len(before)}."
        )
    if plain.coef.ndim == 1 and plain.rss == 0:
        raise ValueError("The fit is exact, so there are no errors to model.")

    # The search starts from least squares: in its basis, with its residuals as the response.
    usable, rho = plain.rss > 0, np.full(np.shape(plain.rss), np.nan)
    columns = np.empty((*rho.shape, p + 1, n))
    columns[..., :p, :], columns[..., p, :] = plain.root.mT @ X.mT, plain.residuals
    pairs = np.concatenate([columns.take(rows, axis=-1) for rows in (before + 1, before)], axis=-2)
    # Only sums of products matter, and a small triangular factor has the same ones as the data.
    rho[usable] = _settled_rho(np.asarray(np.linalg.qr(pairs[usable].mT, mode="r")), p)

    is_lost = ~(np.abs(rho) < 1 - 1e-6)
    if rho.ndim == 0 and is_lost:
        raise ConvergenceError(
            "The estimate of ρ does not settle between −1 and 1, so the errors do not look "
            "stationary. Look for a missing trend, or model the changes in the response."
        )
    memory = np.where(is_lost, 0, rho)[..., None]
    new_X = X.mT.take(before + 1, axis=-1) - memory[..., None] * X.mT.take(before, axis=-1)
    new_y = y.take(before + 1, axis=-1) - memory * y.take(before, axis=-1)
    fit = weighted_least_squares(new_X.mT, new_y)
    blank = np.where(is_lost | fit.failed, np.nan, 1)
    coef, innovations = fit.coef * blank[..., None], fit.residuals * blank[..., None]
    cov = fit.cov * blank[..., None, None]
    return AR1LeastSquares(coef, cov, rho * blank, fit.sigma * blank, innovations, len(before) - p)


@np.errstate(divide="ignore", invalid="ignore")
def _settled_rho(pairs: Array, p: int) -> Array:
    """Step until ρ stops moving. The columns are X, y, and then X and y a step before."""
    rho, active = np.full(len(pairs), np.inf), np.arange(len(pairs))
    b = np.zeros((len(pairs), p))
    for _ in range(10_000):
        X, y, X_before, y_before = (
            pairs[..., :p],
            pairs[..., p],
            pairs[..., p + 1 : -1],
            pairs[..., -1],
        )
        new_rho, b = cochrane_orcutt_step(X, y, X_before, y_before, b)
        is_moving = (np.abs(new_rho - rho[active]) > 1e-11) & np.isfinite(new_rho)
        rho[active] = new_rho
        active, pairs, b = active[is_moving], pairs[is_moving], b[is_moving]
        if len(active) == 0:
            break
    rho[active] = np.nan
    return rho


@dataclass(frozen=True, repr=False, eq=False)
class AR1Model(Model):
    """The result of `cochrane_orcutt`. `predict` estimates the mean, and forecasts no error.

    Attributes
    ----------
    fitted, residuals : Series
        Xb and y − Xb. The residuals are still correlated; check the model on the `innovations`.
    rho, sigma : float
        The correlation of successive errors, and the standard deviation of the innovations.
    nobs : int
        The number of rows that follow another: n − 1, if the series has no gaps.
    """

    design: Design
    solution: AR1LeastSquares
    series: TimeOrder

    _MODEL_COLUMNS = ("df", "rho", "sigma")

    @property
    def nobs(self) -> int:
        return len(self.solution.innovations)

    @property
    def rho(self) -> float:
        return float(self.solution.rho)

    @property
    def sigma(self) -> float:
        return float(self.solution.sigma)

    @property
    def df(self) -> int:
        return self.solution.df

    @property
    def innovations(self) -> pd.Series:
        """eₜ − ρ̂eₜ₋₁, or NaN for a row that follows no other."""
        values = np.full(len(self.design.y), np.nan)
        values[self.series.pairs()[1]] = self.solution.innovations
        return pd.Series(values, self.design.index, name="innovation")

    def _row_columns(self) -> dict[str, Array]:
        return {**super()._row_columns(), "innovation": self.innovations.to_numpy()}

    @property
    def _why_no_prediction_interval(self) -> str:
        return "The next reading depends on the last error, which predict() does not use."

    @property
    def _title(self) -> str:
        return "Cochrane–Orcutt"

    def _notes(self) -> list[str]:
        summary = (
            f"{self.nobs} pairs of successive rows, rho = {format_number(self.rho)}, "
            f"sigma = {format_number(self.sigma)} on {self.df} df; intervals are 95%"
        )
        if self.series.gaps:
            return [summary, f"No pair spans the {self.series.gaps} gap(s) in the series"]
        return [summary]


def cochrane_orcutt(formula: str, data: Data, *, order: RowValues | None = None) -> AR1Model:
    """Fit yₜ = xₜᵀβ + εₜ, where εₜ = ρεₜ₋₁ + νₜ and the νₜ are independent.

    Starting from least squares, it alternates ρ̂ = Σ eₜeₜ₋₁ / Σ eₜ₋₁² with a regression of
    yₜ − ρ̂yₜ₋₁ on xₜ − ρ̂xₜ₋₁. The coefficients, intercept included, are on the original scale.

    The standard errors treat ρ̂ as known. It is biased downwards, so they run small when the series
    is short or ρ is near 1. The predictors must be unrelated to the errors at all times.
    Dropping the first row can make a trend less precise than by least squares.

    Parameters
    ----------
    formula, data
        As for `ols`.
    order : column name, expression or array, optional
        The time of each row, if the data are not in order or skip some times. An incomplete row
        leaves a gap. The first row, and the first after each gap, serve only as predecessors.

    References
    ----------
    Cochrane and Orcutt (1949), *Journal of the American Statistical Association* 44, 32–61.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.cochrane_orcutt("level ~ year", sb.datasets.load("lake_huron"))
    >>> print(fit.coef["year"].round(4), fit.se["year"].round(4), round(fit.rho, 2))
    -0.0183 0.0125 0.79
    """
    design = build_design(formula, data, order=order)
    series = time_order(design, order)
    X, y = design.X[series.rows], varying_response(design)[series.rows]
    with design.naming_columns():
        return AR1Model(design, ar1_least_squares(X, y, follows=series.follows), series)
