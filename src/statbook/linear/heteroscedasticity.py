"""Error variances that depend on predictors: a test for them, and weights estimated from them."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import (
    Array,
    as_numbers,
    check_labels,
    check_option,
    checked_arrays,
    row_labels,
)
from statbook.core.joint_test import JointTest
from statbook.core.linalg import matvec
from statbook.core.squares import sum_of_squares
from statbook.formula.columns import as_frame
from statbook.formula.design import Design
from statbook.formula.variables import RowValues, read_rows
from statbook.linear.least_squares import LeastSquares, least_squares, weighted_least_squares
from statbook.linear.ols import LinearModel, ols
from statbook.linear.sandwich import linear_model
from statbook.results.model import Data, FormulaResult, LeastSquaresModel


def breusch_pagan(
    fit: LeastSquaresModel | ArrayLike,
    *,
    variance: str | ArrayLike | None = None,
    studentise: bool = True,
) -> JointTest:
    """Regress the squared residuals on q predictors, and refer nR² to chi-square on q df.

    The p-value is a large-sample one, and assumes independent errors and a correct mean.

    Parameters
    ----------
    fit : a linear model, or (..., n) residuals
        The residuals of a weighted fit are multiplied by √w, so its weights are what is tested.
        R's bptest (lmtest 0.9-40) does not rescale them, and its studentised statistic changes
        when all the weights are multiplied by a constant. This one does not.
    variance : formula, or (..., n, 1 + q) numbers
        What the variance may depend on, such as "~ x + I(x**2)" or "~ fitted". By default, the
        model's own predictors. With residuals, give a matrix that has a column of ones.
    studentise : bool
        True is Koenker's form. False is the original, half the explained sum of squares of
        e²/mean(e²), which is valid only for errors with the kurtosis of the normal.

    References
    ----------
    Breusch and Pagan (1979), *Econometrica* 47, 1287-1294.
    Koenker (1981), *Journal of Econometrics* 17, 107-112.

    Examples
    --------
    >>> import statbook as sb
    >>> round(sb.breusch_pagan(sb.ols("dist ~ speed", sb.datasets.load("cars"))).p_value, 3)
    0.073
    """
    check_option("studentise", studentise, (True, False))
    if not isinstance(fit, FormulaResult):
        check_labels(variance=row_labels(variance), residuals=fit)
        if variance is None or isinstance(variance, str):
            raise ValueError("With an array of residuals, variance must be a matrix of predictors.")
        Z = as_numbers("variance", variance, min_axes=2)
        if not (np.ptp(Z, axis=-2) == 0).any(axis=-1).all():
            raise ValueError("variance needs a column of ones.")
        return _regress_squares(as_numbers("residuals", fit, min_axes=1), Z, studentise)

    linear = linear_model(fit, "breusch_pagan")
    if linear.rss == 0:
        raise ValueError("The fit is exact, so there is no variance to test.")
    design = variance_design(linear, variance)  # type: ignore[arg-type]
    residuals, Z = np.sqrt(linear.working_weights) * linear.working_residuals, design.X
    if not (rows := linear.working_weights > 0).all():
        residuals, Z = residuals[rows], Z[rows]
    with design.naming_columns():
        return _regress_squares(residuals, Z, studentise)


def _regress_squares(residuals: Array, Z: Array, studentise: bool) -> JointTest:
    n, columns = Z.shape[-2:]
    if not 1 < columns < n:
        raise ValueError(f"The variance needs from 1 to {n - 2} predictors, not {columns - 1}.")
    total = sum_of_squares("A residual", residuals)[..., None]
    excess = residuals**2 * (n / np.where(total > 0, total, 1)) - (total > 0)  # e²/mean(e²) − 1
    tss = np.vecdot(excess, excess)
    is_flat = tss <= 1e-20 * n
    if residuals.ndim == 1 and is_flat:
        raise ValueError("The residuals are all the same size, so there is no variance to test.")
    explained = excess - least_squares(Z, excess).residuals
    variance = np.where(is_flat, np.nan, tss / n if studentise else 2)
    statistic = np.vecdot(explained, explained) / variance
    form = "Koenker's form" if studentise else "for normal errors"
    return JointTest(f"Breusch–Pagan test of constant variance, {form}", statistic, columns - 1)


def fit_log_variance(residuals: Array, Z: Array) -> LeastSquares:
    """Regress log e² on Z. Leading axes are replications."""
    squares = residuals**2
    # A residual that is zero but for rounding would have a huge, meaningless logarithm.
    is_usable = squares > 1e-20 * squares.mean(axis=-1, keepdims=True)
    logs = np.log(np.where(is_usable, squares, 1))
    return least_squares(Z, logs, weights=None if is_usable.all() else is_usable)


def feasible_least_squares(X: ArrayLike, y: ArrayLike, Z: ArrayLike) -> LeastSquares:
    """The steps of `feasible_wls` on arrays, with log Var(εᵢ) = zᵢᵀγ.

    Parameters
    ----------
    X, y : (..., n, p) and (..., n)
        As for `least_squares`. Leading axes are replications.
    Z : (..., n, q)
        The predictors of the variance, with a column of ones.

    References
    ----------
    Harvey (1976), *Econometrica* 44, 461-465.

    Examples
    --------
    >>> import statbook as sb
    >>> X = [[1, 1], [1, 2], [1, 3], [1, 4], [1, 5]]
    >>> sb.feasible_least_squares(X, [[1, 2, 4, 3, 9], [2, 1, 5, 0, 7]], X).coef.shape
    (2, 2)
    """
    check_labels(X=X, y=y, Z=row_labels(Z))
    X, given, _ = checked_arrays(X, y=y)
    y = given["y"]
    first, Z = weighted_least_squares(X, y), as_numbers("Z", Z, min_axes=2)
    if first.rss.ndim == 0 and first.rss == 0:
        raise ValueError("The fit is exact, so there is no variance to model.")
    weights = _weights(matvec(Z, fit_log_variance(first.residuals, Z).coef))
    # With no weights at all, a replication that has already failed is flagged by the last fit.
    return weighted_least_squares(
        X, y, np.where((first.rss > 0)[..., None] & (weights > 0), weights, 0)
    )


def _weights(log_variances: Array) -> Array:
    """The inverse variances, scaled to have geometric mean 1."""
    return np.exp(log_variances.mean(axis=-1, keepdims=True) - log_variances)


@dataclass(frozen=True, repr=False, eq=False)
class FeasibleModel(LinearModel):
    """The result of `feasible_wls`: a weighted linear model that knows the weights of new rows.

    The weights have geometric mean 1, so `sigma` is the error SD of a typical row.

    Attributes
    ----------
    unweighted : LinearModel
        The first fit, whose residuals were modelled.
    """

    unweighted: LinearModel
    variance_design: Design
    log_variance: LeastSquares

    LOGLIK_IS_MAXIMISED = False

    @property
    def variance_coef(self) -> pd.Series:
        """γ in log Var(εᵢ) = zᵢᵀγ, with the intercept matched to `sigma`."""
        coef = pd.Series(self.log_variance.coef, self.variance_design.terms, copy=True)
        coef["Intercept"] += 2 * np.log(self.sigma) - np.mean(self.variance_design.X @ coef)
        return coef

    @property
    def parameters(self) -> int:
        """The coefficients, and γ."""
        return len(self.terms) + len(self.variance_design.terms)

    def _noise(
        self, data: Data | None, offset: RowValues | None, weights: RowValues | None, random: bool
    ) -> Array | float:
        """By default the variance model gives the weights of new rows."""
        if data is None or weights is not None:
            return super()._noise(data, offset, weights, random)
        fitted = self.unweighted.predictor(data, offset=offset).eta
        Z = self.variance_design.at(with_fitted(as_frame(data), fitted)).X
        return np.exp(Z @ self.variance_coef.to_numpy())

    @property
    def _title(self) -> str:
        return "Feasible weighted least squares"

    def _notes(self) -> list[str]:
        slopes = ", ".join(f"{b:.3g} on {term}" for term, b in self.variance_coef[1:].items())
        return [*super()._notes(), f"Weights are estimated: the log variance has slope {slopes}"]


def feasible_wls(
    formula: str,
    data: Data,
    *,
    variance: str | None = None,
    offset: RowValues | None = None,
) -> FeasibleModel:
    """Fit by OLS, regress log eᵢ² on zᵢ to get γ, and refit with weights exp(−zᵢᵀγ).

    The standard errors treat the weights as known. They run a little small in small samples, and
    are wrong if the variance model is; `with_sandwich` guards against that. The steps do not
    maximise the likelihood, so `aic` and `bic`, which count γ, are only upper bounds.

    Parameters
    ----------
    formula, data, offset
        As for `ols`. Rows that miss a value in either formula are left out.
    variance : formula, optional
        The predictors z. "~ log(x)" makes the variance a power of x, and "~ log(fitted)" a power
        of the mean. By default, the model's own predictors.

    References
    ----------
    Harvey (1976), *Econometrica* 44, 461-465.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.feasible_wls("dist ~ speed", sb.datasets.load("cars"), variance="~ log(speed)")
    >>> print(fit.coef["speed"].round(2), fit.variance_coef["log(speed)"].round(2))
    3.62 1.05
    """
    first = ols(formula, data, offset=offset)
    if variance is not None:
        frame = with_fitted(first.design.data, np.zeros(len(first.design.data)))
        rows = read_rows(formula, frame, also=[variance_terms(variance)], offset=offset)
        if rows.dropped > first.dropped:
            # Missing weights drop the rows that lack a predictor of the variance, and count them.
            ones = np.where(rows.is_complete, 1.0, np.nan)
            first = ols(formula, data, offset=offset, weights=ones)
    design = variance_design(first, variance)
    if first.rss == 0:
        raise ValueError("The fit is exact, so there is no variance to model.")
    if len(design.terms) < 2:
        raise ValueError("The variance needs at least one predictor.")
    with design.naming_columns():
        log_variance = fit_log_variance(first.working_residuals, design.X)

    weights = _weights(design.X @ log_variance.coef)
    weighted = replace(first.design, extras={**first.design.extras, "weights": weights})
    y = weighted.y - weighted.extras.get("offset", 0)
    with weighted.naming_columns():
        solution = least_squares(weighted.X, y, weights=weights)
    return FeasibleModel(weighted, solution, first, design, log_variance)


def variance_design(fit: LinearModel, variance: str | None) -> Design:
    """Code a formula such as "~ log(x)" or "~ fitted". None means the model's own predictors.

    The design always has an intercept.
    """
    design = fit.design
    if variance is None and "Intercept" in design.terms:
        return design
    terms = design.formula.partition("~")[2] if variance is None else variance_terms(variance)
    return design.with_terms(f"{terms} + 1", fitted=fit.fitted)


def variance_terms(variance: str) -> str:
    """What follows the tilde."""
    if not (isinstance(variance, str) and variance.lstrip().startswith("~")):
        raise ValueError(f"variance must be a formula such as '~ x', not {variance!r:.40}.")
    return variance.partition("~")[2]


def with_fitted(data: pd.DataFrame, fitted: np.ndarray) -> pd.DataFrame:
    """Let a formula name the fitted values, unless a column already has that name."""
    return data if "fitted" in data else data.assign(fitted=fitted)
