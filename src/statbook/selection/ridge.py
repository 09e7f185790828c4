"""Ridge regression: least squares, with a charge for the squares of the slopes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, Seed
from statbook.core.families import GAUSSIAN, Family
from statbook.formula.variables import RowValues
from statbook.results.model import Data
from statbook.selection.folds import spelt
from statbook.selection.path import (
    GRID_SIZE,
    Fits,
    Path,
    ScaledData,
    reweighted_fits,
    scaled_data,
    weighted_columns,
)
from statbook.selection.principal_components import principal_axes
from statbook.selection.tuning import Rule, ShrunkenModel, path_design, shrunken_model


def ridge_slopes(d: Array, V: Array, Zy: Array, lam: Array) -> tuple[Array, Array]:
    """Solve (ZᵀZ + λI) b = Zᵀy for each λ. Returns a row of slopes for each, and its df."""
    # ZᵀZ = V diag(d²) Vᵀ, so along the columns of V the equations come apart into divisions.
    d2, along_axes = d[..., None, :] ** 2, Zy[..., None, :] @ V
    divisor = np.where(d2 > 0, d2 + lam[:, None], np.inf)  # an axis with no spread gets no slope
    b = (along_axes / divisor) @ V.mT
    return b, (d2 / divisor).sum(axis=-1)


def ridge_path(
    X: ArrayLike,
    y: ArrayLike,
    penalty: ArrayLike | None = None,
    *,
    family: str = "gaussian",
    offset: ArrayLike | None = None,
    standardize: bool = True,
) -> Path:
    """Minimise deviance/(2n) + (λ/2) Σ (sⱼbⱼ)² for each λ. The intercept is not penalised.

    For a linear model that is RSS + nλ Σ (sⱼbⱼ)². It is the objective that glmnet states, but
    glmnet also rescales a gaussian response: give it λ times the SD of y (divisor n).

    Parameters
    ----------
    X : (..., n, p)
        The predictors, without a column of ones. They may be dependent, and p may exceed n.
    y : (..., n)
        Numbers, 0 and 1, or counts. Leading axes are replications, which share the penalties.
    penalty : number or list, optional
        By default 100, falling from one that leaves almost no slope to one that barely shrinks.
        A linear model accepts 0, which gives the shortest least-squares slopes.
    family : {"gaussian", "binomial", "poisson"}
        Each has its canonical link. Rows cannot be weighted, or grouped into trials.
    offset : (..., n), optional
        A term of the linear predictor with coefficient 1.
    standardize : bool
        Whether sⱼ is the SD of column j, with divisor n, or else 1.

    References
    ----------
    Friedman, Hastie and Tibshirani (2010), *Journal of Statistical Software* 33(1), 1–22.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.ridge_path([[-1], [1]], [0, 6], [2, 1, 0]).slopes.round(3).ravel()
    array([1. , 1.5, 3. ])
    """
    data = scaled_data(X, y, family, offset, standardize)
    d, V = principal_axes(data.Z)
    grid = _default_penalties(data, d) if penalty is None else data.penalties(penalty)
    if data.family is GAUSSIAN:
        intercept, Zy = data.linear_parts()
        slopes, df = ridge_slopes(d, V, Zy, data.y.shape[-1] * grid)
    else:
        # Rotating the slopes leaves the penalty alone, and there are fewer than n axes to fit.
        fit = partial(_generalized_ridge, data.family)
        intercept, along_axes, df = data.fit_each(fit, data.Z @ V, grid)
        slopes = along_axes @ V.mT
    return data.path("Ridge", grid, intercept, slopes, df)


@spelt("group", not_as="groups")
def ridge(
    formula: str,
    data: Data,
    *,
    penalty: ArrayLike | None = None,
    family: str = "gaussian",
    offset: RowValues | None = None,
    standardize: bool = True,
    event: object = None,
    folds: int = 10,
    group: RowValues | None = None,
    rule: Rule = "best",
    rng: Seed = 0,
) -> ShrunkenModel:
    """Minimise deviance/(2n) + (λ/2) Σ (sⱼbⱼ)², as `ridge_path` does.

    Parameters
    ----------
    formula, data, offset, event
        As for `glm`, with an intercept. Dummy columns are scaled and penalised like any others,
        so the fit depends on which level of a factor is the reference.
    penalty : number or list, optional
        One λ to use, or several to choose among by cross-validation. By default a grid of 100.
    family, standardize
        As for `ridge_path`.
    folds, group, rng
        For cross-validation. Rows with the same `group` label are held out together. Each fold
        learns its own scaling, and its own version of terms such as `poly(x, 3)`. The seed is
        fixed by default, as in `cross_validate`, so that the same call gives the same fit.
    rule : {"best", "one_se"}
        Take the least error, or the simplest fit within one standard error of it.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.ridge("y ~ x", {"x": [-1, 1], "y": [0, 6]}, penalty=1).coef.round(3).tolist()
    [3.0, 1.5]
    """
    design, event = path_design(formula, data, family, event, offset=offset, group=group)
    method = partial(ridge_path, family=family, standardize=standardize)
    return shrunken_model(method, design, event, penalty, folds, rule, rng)


def _generalized_ridge(family: Family, Z: Array, y: Array, offset: Array, grid: Array) -> Fits:
    identity = np.eye(Z.shape[1])

    def solver(columns: Array, _: Array) -> Callable[[Array, float], Array]:
        gram = columns.T @ columns
        return lambda z, penalty: np.linalg.solve(gram + penalty * identity, z @ columns)

    intercepts, slopes = reweighted_fits(Z, y, offset, family, grid, "Ridge", solver)
    df = []
    for penalty, intercept, b in zip(grid, intercepts, slopes, strict=True):
        mu = family.link.mean(intercept + Z @ b + offset)
        columns, _ = weighted_columns(Z, family.variance(mu))
        gram = columns.T @ columns
        df.append(np.linalg.solve(gram + penalty * identity, gram).trace())
    return intercepts, slopes, np.array(df)


def _default_penalties(data: ScaledData, d: Array) -> Array:
    variances = d**2 / data.y.shape[-1]
    if not variances.any():
        raise ValueError("Every predictor is constant, so there is nothing to penalise.")
    # An axis is shrunk by half when λ equals its weighted variance, so span those generously.
    ends = 100 * variances.max(), max(variances[variances > 0].min(), 1e-8 * variances.max()) / 100
    return np.nanmean(data.family.variance(data.null_means())) * np.geomspace(*ends, GRID_SIZE)
