"""The lasso: least squares, with a charge for the absolute values of the slopes.

If we knew which slopes are not zero, and their signs s, they would solve the linear equations
Zᵀ(y − Zb) = (λ/2)s. So guess, solve, and mend the guess. Each change lowers the objective, so no
guess comes twice, and the answer is exact.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, Seed
from statbook.core.errors import ConvergenceError
from statbook.core.families import GAUSSIAN
from statbook.core.linalg import inverse_root, matvec, vecmat
from statbook.core.progress import progress
from statbook.formula.variables import RowValues
from statbook.results.model import Data
from statbook.selection.folds import spelt
from statbook.selection.path import GRID_SIZE, Fits, Path, ScaledData, reweighted_fits, scaled_data
from statbook.selection.tuning import Rule, ShrunkenModel, path_design, shrunken_model

_DEPENDENT = 1e-12
_ROUNDING, _SLACK = 1e-13, 1 + 1e-10
_LOOK_AHEAD = 16
_MANY, _FEW = 20, 24  # the replications and columns for which moving in step pays
_MOST_GUESSES, _BLOCK = 12, 500


def lasso_slopes(active: "ActiveSet", Zy: Array, threshold: float, rounding: Array) -> Array:
    """Minimise RSS + λ Σ|bⱼ|, given Zᵀy, the threshold λ/2, and a guess at the columns in use."""
    for _ in range(100 + 50 * len(Zy)):
        # Each column in use must pull on the residuals with exactly the threshold.
        b = active.solve(Zy[active.columns] - threshold * active.signs)
        if (b * active.signs < 0).any():  # a slope would change sign, so it stops at zero
            active.move_until_one_leaves(b - active.slopes)
            continue
        active.slopes[:] = b

        # No other column may pull harder. If some do, the strongest comes in.
        pull = Zy - b @ active.products  # Zᵀe
        strength = np.abs(pull) - rounding
        strength[active.columns] = 0
        j = strength.argmax()
        if strength[j] <= threshold * _SLACK:
            return b
        active.enter(j, np.sign(pull[j]))
    raise ConvergenceError("The lasso did not settle. Use a larger penalty.")


class ActiveSet:
    """The `columns` of Z that are in use, with their `signs`, `slopes` and rows of ZᵀZ.

    `root @ root.T` inverts their block of ZᵀZ. Mending it as columns come and go is far quicker
    than solving afresh.
    """

    def __init__(self, Z: Array, start: Array | None = None) -> None:
        n, p = Z.shape
        self.Z, self.gram = Z, Z.T @ Z if n > p else None
        squares = np.einsum("ij,ij->j", Z, Z) if self.gram is None else self.gram.diagonal()
        self.lengths, self.room = np.sqrt(squares), min(n, p)
        self._columns = np.zeros(self.room, dtype=np.intp)
        self._signs, self._slopes = np.zeros((2, self.room))
        self._products, self._root = np.zeros((self.room, p)), np.zeros((self.room, self.room))
        self._resize(0)
        if start is not None and start.any():
            self._begin_at(start)

    def solve(self, right: Array) -> Array:
        """The b with ZᵀZb = `right`, among the columns in use."""
        return self.root @ (right @ self.root)

    def enter(self, j: np.intp, sign: float, slope: float = 0) -> None:
        """Bring column j into use."""
        row, overlap = self._rows_of_gram(j), self.products[:, j] @ self.root
        recipe, left_over = self.root @ overlap, row[j] - overlap @ overlap
        if left_over < _DEPENDENT * row[j] or len(self.columns) == self.room:
            # The columns in use can imitate this one, so trade them for it at no cost in fit.
            distance = self.move_until_one_leaves(-sign * recipe)
            return self.enter(j, sign, slope + sign * distance)
        self._resize(len(self.columns) + 1)
        length = left_over**0.5
        self.root[:-1, -1], self.root[-1], self.root[-1, -1] = recipe / -length, 0, 1 / length
        self.columns[-1], self.signs[-1], self.slopes[-1], self.products[-1] = j, sign, slope, row

    def move_until_one_leaves(self, direction: Array) -> float:
        """Move the slopes until one is zero, drop its column, and say how far they went."""
        falling = np.flatnonzero(direction * self.signs < 0)
        if len(falling) == 0:
            raise ConvergenceError("The columns are too nearly dependent for so small a penalty.")
        distances = -self.slopes[falling] / direction[falling]
        i, distance = falling[distances.argmin()], float(distances.min())
        self.slopes += distance * direction
        # Reflect the root until row i is zero but for its last entry. Both can then be cut off.
        mirror = self.root[i].copy()
        mirror[-1] += np.copysign(np.sqrt(mirror @ mirror), mirror[-1])
        self.root -= np.outer(self.root @ mirror, 2 * mirror / (mirror @ mirror))
        for values in (self.columns, self.signs, self.slopes, self.products, self.root):
            values[i] = values[-1]
        self._resize(len(self.columns) - 1)
        return distance

    def _begin_at(self, start: Array) -> None:
        columns = np.flatnonzero(start)
        rows = self._rows_of_gram(columns)
        root = inverse_root(rows[:, columns])
        if not np.isnan(root[0, 0]):  # a start only saves time, so we can do without it
            self._resize(len(columns))
            self.columns[:], self.products[:], self.root[:] = columns, rows, root
            self.slopes[:], self.signs[:] = start[columns], np.sign(start[columns])

    def _rows_of_gram(self, j: np.intp | Array) -> Array:
        return self.Z[:, j].T @ self.Z if self.gram is None else self.gram[j]

    def _resize(self, k: int) -> None:
        self.columns, self.signs, self.slopes = self._columns[:k], self._signs[:k], self._slopes[:k]
        self.products, self.root = self._products[:k], self._root[:k, :k]


def lasso_path(
    X: ArrayLike,
    y: ArrayLike,
    penalty: ArrayLike | None = None,
    *,
    family: str = "gaussian",
    offset: ArrayLike | None = None,
    standardize: bool = True,
) -> Path:
    """Minimise deviance/(2n) + λ Σ |sⱼbⱼ| for each λ. The intercept is not penalised.

    For a linear model that is RSS + 2nλ Σ |sⱼbⱼ|. This λ is glmnet's, and scikit-learn's alpha.
    The arguments are those of `ridge_path`. By default the penalties fall from the least that
    zeroes every slope to 0.0001 of that, or to 0.01 of it unless n > p.

    With dependent columns the fitted values are unique but the slopes may not be. The answer
    then uses independent columns only: one of two copies gets the whole slope.

    References
    ----------
    Tibshirani (1996), *Journal of the Royal Statistical Society B* 58, 267–288.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.lasso_path([[-1], [1]], [0, 6], [4, 2, 1]).slopes.round(3).ravel()
    array([0., 1., 2.])
    """
    data = scaled_data(X, y, family, offset, standardize)
    grid = _default_penalties(data) if penalty is None else data.penalties(penalty)

    def fit(Z: Array, y: Array, offset: Array, grid: Array) -> Fits:
        if data.family is GAUSSIAN:
            intercept = (y - offset).mean(keepdims=True)
            slopes = _follow_path(ActiveSet(Z), y - offset - intercept, len(y) * grid)
        else:
            intercept, slopes = reweighted_fits(Z, y, offset, data.family, grid, "Lasso", _solver)
        return intercept, slopes, np.count_nonzero(slopes, axis=-1)

    *shape, n = data.y.shape
    is_many_small = np.prod(shape) >= _MANY and data.Z.shape[-1] <= min(_FEW, n - 1)
    known = _paths_in_step(data, grid) if is_many_small and data.family is GAUSSIAN else None
    return data.path("Lasso", grid, *data.fit_each(fit, data.Z, grid, known))


@spelt("group", not_as="groups")
def lasso(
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
    """Minimise deviance/(2n) + λ Σ |sⱼbⱼ|, as `lasso_path` does.

    The arguments are those of `ridge`. Some slopes come out as exactly zero.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.lasso("volume ~ .", sb.datasets.load("trees"), penalty=8).coef.round(2).tolist()
    [-2.61, 2.47, 0.0]
    """
    design, event = path_design(formula, data, family, event, offset=offset, group=group)
    method = partial(lasso_path, family=family, standardize=standardize)
    return shrunken_model(method, design, event, penalty, folds, rule, rng)


def _default_penalties(data: ScaledData) -> Array:
    n, p = data.Z.shape[-2:]
    residuals = data.y - data.null_means()
    largest = np.nanmax(np.abs(vecmat(residuals, data.Z))) / n
    if largest == 0 or not np.ptp(residuals, axis=-1).any():
        raise ValueError("No predictor is correlated with the response, so every slope is zero.")
    return largest * np.logspace(0, -4 if n > p else -2, GRID_SIZE)


def _solver(Z: Array, start: Array) -> Callable[[Array, float], Array]:
    active = ActiveSet(Z, start)

    def solve(y: Array, threshold: float) -> Array:
        in_use = lasso_slopes(active, y @ Z, threshold, _ROUNDING * active.lengths * (y @ y) ** 0.5)
        slopes = np.zeros(Z.shape[1])
        slopes[active.columns] = in_use
        return slopes

    return solve


def _follow_path(active: ActiveSet, y: Array, thresholds: Array) -> Array:
    """A row of slopes for each of the falling thresholds. Each answer is the next one's guess."""
    Zy, rounding = y @ active.Z, _ROUNDING * active.lengths * (y @ y) ** 0.5
    path, done = np.zeros((len(thresholds), len(Zy))), 0
    while done < len(thresholds):
        size_before = len(active.columns)
        rows = lasso_slopes(active, Zy, float(thresholds[done]), rounding)[None]
        if len(active.columns) == size_before:
            # The guess may hold for a while yet, and the slopes are then straight lines in λ.
            ahead = thresholds[done : done + _LOOK_AHEAD, None]
            rows = rows + (ahead[0] - ahead) * active.solve(active.signs)
            enters = np.abs(Zy - rows @ active.products) - rounding > ahead * _SLACK
            is_wrong = enters.any(axis=1) | (rows * active.signs < 0).any(axis=1)
            rows = rows[: max(1, is_wrong.argmax())] if is_wrong.any() else rows
        path[done : done + len(rows), active.columns] = rows
        done += len(rows)
    return path


def _paths_in_step(data: ScaledData, grid: Array) -> Fits:
    """Many small linear models at once, which is over ten times quicker than one by one.

    Any that are left unsolved hold NaN.
    """
    shape, p, order = data.y.shape[:-1], data.Z.shape[-1], np.argsort(-grid)
    intercept, Zy = data.linear_parts()
    gram = data.Z.mT @ data.Z
    length_of_y = np.linalg.norm(data.y - data.offset - intercept, axis=-1)
    rounding = _ROUNDING * np.sqrt(gram.diagonal(0, -2, -1)) * length_of_y[..., None]
    # With independent columns the answer is unique, so the route to it makes no difference.
    variances = np.linalg.eigvalsh(gram)
    unique = np.flatnonzero(np.broadcast_to(variances[..., 0] > 1e-8 * variances[..., -1], shape))
    gram = np.broadcast_to(gram, (*shape, p, p)).reshape(-1, p, p)
    Zy, rounding = Zy.reshape(-1, p), rounding.reshape(-1, p)

    slopes, thresholds = np.full((len(Zy), len(grid), p), np.nan), data.y.shape[-1] * grid[order]
    for first in progress(range(0, len(unique), _BLOCK), "Blocks of paths"):
        block = unique[first : first + _BLOCK]
        slopes[block[:, None], order] = _guess_signs(
            gram[block], Zy[block], thresholds, rounding[block]
        )
    slopes = slopes.reshape(*shape, len(grid), p)
    return np.where(np.isnan(slopes[..., 0]), np.nan, intercept), slopes, (slopes != 0).sum(axis=-1)


def _guess_signs(gram: Array, Zy: Array, thresholds: Array, rounding: Array) -> Array:
    """As `lasso_slopes`, but every fault in a guess is mended at once. That can go in circles."""
    count, p = Zy.shape
    paths = np.full((count, len(thresholds), p), np.nan)
    rows, signs = np.arange(count), np.zeros((count, p))
    for k, threshold in enumerate(thresholds):
        unsettled = rows
        for _ in range(_MOST_GUESSES):
            own, aim, guess = gram[unsettled], Zy[unsettled], signs[unsettled]
            in_use = guess != 0  # the other slopes get the equation b = 0
            left = np.where(in_use[:, None] & in_use[:, :, None], own, np.eye(p))
            right = np.where(in_use, aim - threshold * guess, 0)
            b = np.linalg.solve(left, right[..., None])[..., 0]
            pull = aim - matvec(own, b)
            enters = ~in_use & (np.abs(pull) - rounding[unsettled] > threshold * _SLACK)
            mended = np.where(enters, np.sign(pull), guess * (b * guess > 0))
            paths[unsettled, k], signs[unsettled] = b, mended
            unsettled = unsettled[(mended != guess).any(axis=1)]
            if not len(unsettled):
                break
        paths[unsettled, k] = np.nan
        rows = rows[~np.isnan(paths[rows, k, 0])]
    return paths
