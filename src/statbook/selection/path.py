"""A path of fits, from the simplest to the most flexible: what ridge, the lasso and PCR share.

A penalised logistic or Poisson fit is a series of penalised least-squares fits, so each method
needs to supply only those.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_option, checked_arrays
from statbook.core.errors import ConvergenceError
from statbook.core.families import FAMILIES, GAUSSIAN, Family
from statbook.core.linalg import vecmat
from statbook.core.progress import progress
from statbook.core.report import Report, Reported, batch_report, format_number
from statbook.generalized.problem import response_and_prior
from statbook.selection.scaling import Scaling, column_names, scaled_columns

PATH_FAMILIES = ("gaussian", "binomial", "poisson")
GRID_SIZE = 100

Solver = Callable[[Array, Array], Callable[[Array, float], Array]]
"""Takes Z and a start, and returns a function of y and c that minimises RSS/2 + c · charge(b)."""

Fits = tuple[Array, Array, Array]
"""An intercept, slopes and df for each setting."""

_MOST_STEPS = 200
# A change of t in a linear predictor changes its weight by a factor of at most eᵗ. So weights stay
# usable while t is small, and a step must go downhill if they are then wrong by less than twofold.
_STALE = 0.02
_SAFE = 0.5


@dataclass(frozen=True, repr=False, eq=False)
class Path(Reported):
    """One fit for each of L settings. Leading axes are replications.

    Attributes
    ----------
    grid : (L,)
        The penalties, or the numbers of components, in the order given.
    intercept, slopes : (..., L) and (..., L, p)
        In the units of the original columns.
    df : (..., L)
        Without the intercept: the trace of the hat matrix for ridge, the number of nonzero slopes
        for the lasso, and the number of components for PCR.
    """

    method: str
    grid: Array
    intercept: Array
    slopes: Array
    df: Array
    family: Family
    scaling: Scaling
    has_offset: bool

    @property
    def failed(self) -> Array:
        """Which replications had no finite answer. Their results are NaN."""
        return np.asarray(np.isnan(self.intercept).any(axis=-1))

    @property
    def scaled_slopes(self) -> Array:
        """The slopes of the columns as they were fitted: per SD, if they were standardised."""
        return self.slopes * self.scaling.scale[..., None, :]

    def predict(self, X: ArrayLike, *, offset: ArrayLike | None = None) -> Array:
        """The mean response at each setting and each row of `X`, with shape (..., L, rows)."""
        rows = self.scaling.matched(X)
        eta = self.intercept[..., None] + self.slopes @ rows.mT
        if offset is not None:
            shift = checked_arrays(X, may_be_wide=True, offset=offset)[1]["offset"]
            eta = eta + shift[..., None, :]
        elif self.has_offset:
            raise ValueError("The fit has an offset, so give offset= for these rows too.")
        return self.family.link.mean(eta)

    def loss(self, X: ArrayLike, y: ArrayLike, *, offset: ArrayLike | None = None) -> Array:
        """Each row's deviance at each setting. For a linear model that is its squared error."""
        y = checked_arrays(X, may_be_wide=True, y=y, offset=offset)[1]["y"]
        return self.family.unit_deviance(y[..., None, :], self.predict(X, offset=offset))

    def _report(self) -> Report:
        title = f"{self.method} path"
        if self.intercept.ndim > 1:
            return batch_report(title, self.failed)
        shown = np.unique(np.linspace(0, len(self.grid) - 1, 8).round().astype(int))
        rows = [format_number(setting) for setting in self.grid[shown]]
        note = f"{len(shown)} of {len(self.grid)} settings shown"
        return Report(title, rows, {"df": self.df[shown]}, [note])


def charge(method: str, b: Array) -> float:
    """What the penalty multiplies: Σ bⱼ²/2 for ridge, Σ |bⱼ| for the lasso, and nothing for PCR."""
    return float({"Ridge": b @ b / 2, "Lasso": np.abs(b).sum(), "PCR": 0}[method])


@dataclass(frozen=True, eq=False)
class ScaledData:
    """Standardised columns Z, with `y` and `offset` spread over every replication."""

    Z: Array
    scaling: Scaling
    y: Array
    offset: Array
    family: Family
    has_offset: bool

    def null_means(self) -> Array:
        """The fitted means when every slope is zero."""
        intercept = _null_intercept(self.y, self.offset, self.family)
        return self.family.link.mean(intercept + self.offset)

    def linear_parts(self) -> tuple[Array, Array]:
        """For a linear model: the intercept, as a column, and Zᵀy for the centred response."""
        y = self.y - self.offset
        intercept = y.mean(axis=-1, keepdims=True)
        return intercept, vecmat(y - intercept, self.Z)

    def penalties(self, penalty: ArrayLike) -> Array:
        grid = as_grid("penalty", penalty)
        if self.family is not GAUSSIAN and grid.min() == 0:
            raise ValueError(f"A {self.family.name} penalty must be positive. For none, use glm().")
        return grid

    def fit_each(
        self, fit: Callable[..., Fits], Z: Array, grid: Array, known: Fits | None = None
    ) -> Fits:
        """`fit(Z, y, offset, grid)` for each replication that is not `known`. A failure is NaN."""
        shape = self.y.shape[:-1]
        order = np.argsort(-grid)  # from the largest penalty, each fit starts near its answer
        Z = np.broadcast_to(Z, (*shape, *Z.shape[-2:]))
        intercept, slopes, df = known or (
            np.full((*shape, len(grid), *tail), np.nan) for tail in [(), Z.shape[-1:], ()]
        )
        unsolved = np.argwhere(np.isnan(intercept).any(axis=-1))
        for r in progress(list(map(tuple, unsolved)), "Fitting paths"):
            try:
                found = fit(Z[r], self.y[r], self.offset[r], grid[order])
                intercept[r][order], slopes[r][order], df[r][order] = found
            except ConvergenceError:
                if not shape:
                    raise
        return intercept, slopes, df

    def path(self, method: str, grid: Array, intercept: Array, slopes: Array, df: Array) -> Path:
        """Package fits that were made on the standardised columns."""
        intercept, slopes = self.scaling.restore(intercept, slopes)
        df = np.where(np.isnan(intercept), np.nan, df)
        return Path(method, grid, intercept, slopes, df, self.family, self.scaling, self.has_offset)


def scaled_data(
    X: ArrayLike, y: ArrayLike, family: str, offset: ArrayLike | None, standardize: bool
) -> ScaledData:
    """Check a path's arguments. Standard deviations have divisor n, as in glmnet."""
    check_option("family", family, PATH_FAMILIES)
    check_option("standardize", standardize, (True, False))
    numbers, rows, shape = checked_arrays(X, may_be_wide=True, y=y, offset=offset)
    Z, scaling = scaled_columns(numbers, column_names(X), standardize, ddof=0)
    y, chosen = rows["y"], FAMILIES[family]
    if chosen.is_proportion and len(other := y[(y != 0) & (y != 1)]):
        raise ValueError(f"A binomial response must be 0 or 1, but one value is {other[0]:g}.")
    response_and_prior(chosen, y)  # refuses values that the family cannot have
    y, shift = (np.broadcast_to(v, (*shape, Z.shape[-2])) for v in (y, rows.get("offset", 0.0)))
    return ScaledData(Z, scaling, y, shift, chosen, offset is not None)


def as_grid(name: str, values: ArrayLike) -> Array:
    """Read one setting, or a list of them."""
    grid = np.array(as_numbers(name, values), ndmin=1)
    if grid.ndim > 1 or len(grid) == 0:
        raise ValueError(f"{name} must be a number or a list of them, but has shape {grid.shape}.")
    if (grid < 0).any():
        raise ValueError(f"{name} cannot be negative, but one value is {grid.min():g}.")
    return grid


def reweighted_fits(
    Z: Array, y: Array, offset: Array, family: Family, grid: Array, method: str, solver: Solver
) -> tuple[Array, Array]:
    """The intercept and slopes that minimise deviance/2n + c · charge(b), for each c in turn."""
    n, least_weight = len(y), 1e-12 * y.mean()
    Z = np.asfortranarray(Z)  # weighting is quickest down whole columns

    def objective(eta: Array, slopes: Array, penalty: float) -> float:
        with np.errstate(all="ignore"):  # a step that overflows is halved
            misfit = family.unit_deviance(y, family.link.mean(eta)).sum() / (2 * n)
        return float(misfit + penalty * charge(method, slopes))

    intercept, slopes = _null_intercept(y, offset, family).item(), np.zeros(Z.shape[1])
    eta, drift = intercept + offset, np.inf  # how far η has moved since the weights were found
    intercepts, path = np.empty(len(grid)), np.empty((len(grid), len(slopes)))
    for row, penalty in enumerate(grid.tolist()):
        for count in range(_MOST_STEPS):
            mu = family.link.mean(eta)
            if drift > _STALE or count > 5:
                weights, drift = np.maximum(family.variance(mu), least_weight), 0.0
                columns, centre = weighted_columns(Z, weights)
                solve = solver(columns, slopes)
                total, spread = weights.sum(), np.sqrt(n * weights)
            # Fit the working response, with the intercept taken out.
            residuals = y - mu
            step = solve(columns @ slopes + residuals / spread, penalty) - slopes
            shift = residuals.sum() / total - centre @ step
            change = shift + Z @ step
            move = np.abs(change).max()
            while _SAFE < move < np.inf and not (
                objective(eta + change, slopes + step, penalty) <= objective(eta, slopes, penalty)
            ):
                shift, step, change, move = shift / 2, step / 2, change / 2, move / 2
            intercept, slopes, eta = intercept + shift, slopes + step, eta + change
            drift += move
            if move * drift < 1e-11:  # about the size of the next step
                break
        else:
            raise ConvergenceError(f"No convergence at the penalty {penalty:g}. Try a larger one.")
        intercepts[row], path[row] = intercept, slopes
    return intercepts, path


def weighted_columns(Z: Array, weights: Array) -> tuple[Array, Array]:
    """√(w/n) times the columns less their weighted means, which leaves the intercept out."""
    centre = weights @ Z / weights.sum()
    columns = Z - centre
    columns *= np.sqrt(weights / len(Z))[:, None]
    return columns, centre


def _null_intercept(y: Array, offset: Array, family: Family) -> Array:
    """The intercept, as a column, when every slope is zero. NaN where it would be infinite."""
    mean = y.mean(axis=-1, keepdims=True)
    mean = np.where(family.allows(mean)[..., None], mean, np.nan)
    if np.isnan(mean).all():
        raise ConvergenceError(f"Every response is {y.flat[0]:g}, so the intercept is infinite.")
    # The fitted means must add up to the responses. These two intercepts bracket that.
    low = family.link.predictor(mean) - offset.max(axis=-1, keepdims=True)
    high = family.link.predictor(mean) - offset.min(axis=-1, keepdims=True)
    for _ in range(55 if (high > low).any() else 0):
        middle = (low + high) / 2
        too_high = family.link.mean(middle + offset).mean(axis=-1, keepdims=True) > mean
        low, high = np.where(too_high, low, middle), np.where(too_high, middle, high)
    return low
