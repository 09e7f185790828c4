"""Quantile regression: one fit, or thousands at once.

At the median it is least absolute deviations. The minimum itself is found in `simplex.py`.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import Array, check_option, check_probability, checked_arrays
from statbook.core.coefficients import CoefficientsWithCovariance
from statbook.core.linalg import matvec, solve_by_qr
from statbook.core.report import Report, format_number
from statbook.formula.design import Design, build_design
from statbook.formula.variables import RowValues
from statbook.linear.least_squares import least_squares
from statbook.results.model import Data, Model
from statbook.robust.simplex import best_basis_by_pooling, fit_through, independent_rows

Ties = Literal["check", "ignore"]
_TOO_FEW = "No standard errors: too few distinct responses lie near this quantile."
_ROUNDING = 1e-13
_MOST_TIES = 0.7  # found by simulation, in units of √(nτ(1 − τ))


def check_loss(e: Array, tau: float) -> Array:
    """What is minimised: τ for each unit that a point is above the fit, and 1 − τ if below."""
    return np.vecdot(e, tau - (e < 0))


def quantile_covariance(X: Array, density: Array, tau: float) -> Array:
    """τ(1 − τ) (XᵀFX)⁻¹ XᵀX (XᵀFX)⁻¹, with F the response's density at each fitted value."""
    # The extra axis makes this a batch, in which a singular XᵀFX gives NaN and no error.
    root = solve_by_qr((X * np.sqrt(density)[..., None])[None], density)[1][0]
    half = X @ root @ root.mT
    return tau * (1 - tau) * (half.mT @ half)


@dataclass(frozen=True, repr=False, eq=False)
class QuantileFit(CoefficientsWithCovariance):
    """The result of `quantile_fit`. Leading axes are replications.

    Attributes
    ----------
    coef, se : (..., p)
        `se` takes two more fits, which are made when it is first needed. It is NaN where the
        response `is_too_tied`.
    residuals : (..., n)
    objective : (...)
        The minimised check loss.
    """

    X: Array
    y: Array
    quantile: float
    coef: Array
    ties: Ties
    weights: Array | float = 1.0  # by which the rows of X and y have already been multiplied

    @property
    def df(self) -> int:
        return int(self.X.shape[-2] - self.X.shape[-1])

    @property
    def failed(self) -> Array:
        """Which replications had linearly dependent columns. Their results are NaN."""
        return np.isnan(self.coef[..., 0])

    @property
    def residuals(self) -> Array:
        return self.y - matvec(self.X, self.coef)

    @property
    def objective(self) -> Array:
        return check_loss(self.residuals, self.quantile)

    @cached_property
    def cov(self) -> Array:
        """The large-sample covariance. It is NaN where the response is too tied to have one."""
        low, high = self._neighbours
        # A share 2h of the responses lies between those two fits: density is share over gap.
        gap = high - low
        is_open = gap > 1e-12 * np.max(np.abs(low) + np.abs(high), axis=-1, keepdims=True)
        density = 2 * self._bandwidth / np.where(is_open, gap, np.inf)
        cov = quantile_covariance(self.X, density, self.quantile)
        if self.ties == "ignore":
            return cov
        return np.where(self.is_too_tied[..., None, None], np.nan, cov)

    @cached_property
    def is_too_tied(self) -> Array:
        """Whether the responses near the fit come in lumps, which have no density.

        The count of points below the true quantile varies by √(nτ(1 − τ)) from sample to sample.
        If a lump is not small beside that, the fit either sticks on it or jumps to the next.
        """
        (n, p), tau = self.X.shape[-2:], self.quantile
        y, low, high = (values / self.weights for values in (self.y, *self._neighbours))
        fitted = matvec(self.X, self.coef) / self.weights
        size = np.abs(y) + matvec(np.abs(self.X), np.abs(self.coef)) / self.weights
        rounding = _ROUNDING * np.median(size, axis=-1, keepdims=True)
        is_near = (y >= np.minimum(low, high) - rounding) & (y <= np.maximum(low, high) + rounding)

        # A lump may lie level, or along one of the fits, each of which has p points on it anyway.
        near = np.where(is_near, y, np.nan)
        pairs = [_tied_pairs(near - fit, rounding) - p * (p - 1) / 2 for fit in (low, fitted, high)]
        most = np.max([_tied_pairs(near, rounding), *pairs], axis=0)
        companions = 2 * most / np.maximum(is_near.sum(axis=-1), 1)  # of the average point
        return np.asarray(companions > _MOST_TIES * np.sqrt(n * tau * (1 - tau)))

    @cached_property
    def _neighbours(self) -> list[Array]:
        """The fitted values at quantiles τ − h and τ + h."""
        quantiles = self.quantile - self._bandwidth, self.quantile + self._bandwidth
        return [matvec(self.X, quantile_fit(self.X, self.y, quantile=q).coef) for q in quantiles]

    @property
    def _bandwidth(self) -> float:
        """h, by Hall and Sheather's rule, halved until τ ± h lies between 0 and 1."""
        z = special.ndtri(self.quantile)
        shape = 1.5 * np.exp(-(z**2)) / (2 * np.pi) / (2 * z**2 + 1)
        h = float((special.ndtri(0.975) ** 2 * shape / self.X.shape[-2]) ** (1 / 3))
        while h >= min(self.quantile, 1 - self.quantile):
            h /= 2
        return h

    @property
    def _title(self) -> str:
        return f"Quantile regression at {self.quantile:g}"

    def _notes(self) -> list[str]:
        return [_TOO_FEW] if np.isnan(self.se).any() else []


def quantile_fit(
    X: ArrayLike, y: ArrayLike, *, quantile: float = 0.5, ties: Ties = "check"
) -> QuantileFit:
    """Find a b that minimises Σ eᵢ(τ − I(eᵢ < 0)), where eᵢ = yᵢ − xᵢᵀb and τ is `quantile`.

    `X` is (n, p) or (..., n, p), and `y` is (n,) or (..., n). See `quantile_regression` for `ties`,
    the standard errors and their limits.

    References
    ----------
    Koenker (2005), *Quantile Regression*.

    Examples
    --------
    >>> import statbook as sb
    >>> X = [[1, 0], [1, 1], [1, 2], [1, 3], [1, 4]]
    >>> sb.quantile_fit(X, [1, 3, 50, 7, 9]).coef.round(2)
    array([1., 2.])
    """
    check_probability("quantile", quantile)
    check_option("ties", ties, ("check", "ignore"))
    X, given, _ = checked_arrays(X, y=y)
    y = given["y"]
    start = least_squares(X, y)
    usable, (n, p) = ~start.failed, X.shape[-2:]
    coef = np.full((*usable.shape, p), np.nan)
    if usable.any():
        # With orthonormal columns, no choice below depends on the units of X.
        columns, Z = (_each(usable, matrix, n, p) for matrix in (X, X @ start.root))
        responses, residuals = _each(usable, y, n), start.residuals[usable]
        # Start from points near the least-squares fit, once that is moved to the right height.
        away = np.abs(residuals - np.sort(residuals)[:, int(quantile * n), None])
        nearness = 1 / (away + away.sum(axis=-1, keepdims=True) / (100 * n) + 1e-150)
        basis = best_basis_by_pooling(Z, responses, quantile, independent_rows(Z, nearness))
        coef[usable] = fit_through(columns, responses, basis)
    return QuantileFit(
        X.copy(), y.copy(), quantile, coef + 0.0, ties
    )  # adding zero turns −0 into 0


def _each(usable: Array, values: Array, *own: int) -> Array:
    """The usable replications, along one first axis."""
    return np.broadcast_to(values, (*usable.shape, *own))[usable] if usable.ndim else values[None]


def _tied_pairs(values: Array, rounding: Array) -> Array:
    """How many pairs along the last axis are equal. NaN equals nothing."""
    is_repeat = np.diff(np.sort(values), prepend=np.nan) <= rounding
    place = np.arange(values.shape[-1], dtype=float)
    first_of_its_kind = np.maximum.accumulate(np.where(is_repeat, 0, place), axis=-1)
    return np.asarray(np.sum(place - first_of_its_kind, axis=-1))


@dataclass(frozen=True, repr=False, eq=False)
class QuantileModel(Model):
    """The result of `quantile_regression`. `objective` is the minimised check loss."""

    design: Design
    solution: QuantileFit

    _MODEL_COLUMNS = ("df", "quantile", "objective")

    @property
    def df(self) -> int:
        return self.solution.df

    @property
    def quantile(self) -> float:
        return self.solution.quantile

    @property
    def objective(self) -> float:
        return float(self.solution.objective)

    @property
    def has_standard_errors(self) -> bool:
        """False if the response is too tied near this quantile, which makes `se` NaN."""
        return not np.isnan(self.solution.cov).any()

    @property
    def _why_no_errors(self) -> str:
        why, values = f"{_TOO_FEW}\n", np.unique(self.design.y[self.frequencies > 0])
        if len(values) == 1:
            return f"{why}The response is constant."
        if self.solution.ties == "ignore" or not self.solution.is_too_tied:
            return f"{why}Use more rows or fewer terms, or compare means with ols()."
        response = self.design.formula.partition("~")[0].strip()
        # The cut nearest to the quantile that leaves some rows on each side.
        below = np.searchsorted(np.sort(self.design.y), values[:-1], side="right")
        cut = values[np.abs(below / len(self.design.y) - self.quantile).argmin()]
        return (
            f"{why}Ties make the usual tests far too bold. For a test, compare means with ols(),\n"
            f"or give glm() the response I({response} > {cut:.12g}) and "
            "family='binomial'."
        )

    @property
    def _title(self) -> str:
        return self.solution._title

    def _notes(self) -> list[str]:
        note = f"n = {self.nobs}, loss = {format_number(self.objective)}"
        if self.has_standard_errors:
            return [f"{note}; intervals are 95%"]
        return [note, *self._why_no_errors.splitlines()]

    def _report(self) -> Report:
        report = super()._report()
        return report if self.has_standard_errors else replace(report, columns={"coef": self.coef})


def quantile_regression(
    formula: str,
    data: Data,
    *,
    quantile: float = 0.5,
    weights: RowValues | None = None,
    ties: Ties = "check",
) -> QuantileModel:
    """Fit a conditional quantile τ as xᵀβ, by minimising Σ wᵢeᵢ(τ − I(eᵢ < 0)).

    Parameters
    ----------
    quantile : float
        τ. The default gives least absolute deviations (LAD), which fits the median.
    weights : column name, expression or array, optional
        Multipliers of each row's loss, best inversely proportional to its spread. For the
        standard errors they are not counts of repeated rows.
    ties : {"check", "ignore"}
        If many responses near the fit are equal, as on a five-point scale, the standard errors do
        not hold. By default there are then none, and the printed fit says what to do instead.
        "ignore" gives them anyway, as R does: a 5% test may then reject 40% of true nulls.

    Notes
    -----
    The minimum is exact, but several fits may reach it, as any number between the middle two is
    a median of an even sample. One that passes through p of the points is returned.

    The standard errors are those of R's ``summary(rq(...), se = "nid")``, and let the spread vary
    with x. They need a large sample: intervals cover too seldom with few points beyond the
    quantile.

    References
    ----------
    Koenker (2005), *Quantile Regression*.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.quantile_regression("dist ~ speed", sb.datasets.load("cars"))
    >>> print(fit.coef["speed"].round(2), round(fit.objective, 1))
    3.4 281.9
    """
    design = build_design(formula, data, weights=weights)
    w = design.extras.get("weights", np.ones(len(design.y)))
    X, y = (design.X * w[:, None])[w > 0], (design.y * w)[w > 0]
    with design.naming_columns():
        solution = quantile_fit(X, y, quantile=quantile, ties=ties)
    return QuantileModel(design, replace(solution, weights=w[w > 0]))
