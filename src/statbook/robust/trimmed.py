"""Least trimmed squares and least median of squares: fits that ignore up to half of the rows.

Neither criterion is a single bowl, so both are searched from many candidates. Each is an exact fit
through p of the points, called an elemental fit.
"""

from dataclasses import dataclass
from itertools import chain, combinations
from math import comb
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, Seed, checked_arrays
from statbook.core.linalg import matvec, vecmat, weighted_gram
from statbook.core.progress import progress
from statbook.core.report import Report, Reported, format_number
from statbook.formula.design import Design, build_design
from statbook.linear.least_squares import least_squares
from statbook.results.model import Data, Fit
from statbook.robust.simplex import independent_rows

_SUBSAMPLE = 1000
_MOST_STARTS = 2_000_000


def concentrate(X: Array, y: Array, h: int, b: Array) -> tuple[Array, Array]:
    """Refit each candidate, a row of b, to the h points that it fits best."""
    e = y - matvec(X, b)
    nearest = np.argpartition(np.abs(e), h - 1)[:, :h]
    kept = np.zeros(e.shape)
    np.put_along_axis(kept, nearest, 1, axis=-1)  # weight 1 for those, 0 for the rest
    e *= kept
    criterion = np.vecdot(e, e)  # before the step

    gram = weighted_gram(X, kept)  # XᵀX, over the kept points
    gram += 1e-13 * (gram + 1) * np.eye(X.shape[1])  # in case it is singular
    change = np.linalg.solve(gram, vecmat(e, X)[..., None])[..., 0]
    return b + change, criterion


def _race(X: Array, y: Array, h: int, coefs: Array) -> Array:
    """Concentrate until nothing improves, dropping repeats and laggards. Best first."""
    X, previous = np.asfortranarray(X), np.array([])  # products down columns are then quicker
    for turn in range(1000):
        blocks = progress(_in_blocks(coefs, len(y)), "Searching")
        results = [concentrate(X, y, h, block) for block in blocks]
        coefs, losses = map(np.concatenate, zip(*results, strict=True))
        order = np.argsort(losses)
        order = order[np.diff(losses[order], prepend=-np.inf) > 1e-12 * losses[order]]
        order = order[: max(10, len(order) // 3)] if turn else order
        coefs, losses = coefs[order], losses[order]
        if len(losses) == len(previous) and (losses >= previous * (1 - 1e-12)).all():
            break
        previous = losses
    return coefs


@dataclass(frozen=True, repr=False, eq=False)
class TrimmedFit(Reported):
    """A fit judged by its `h` smallest residuals, whose rows are marked in `kept`."""

    method: str
    coef: Array
    residuals: Array
    h: int
    objective: float

    @property
    def kept(self) -> Array:
        return np.argsort(np.argsort(np.abs(self.residuals), kind="stable")) < self.h

    def _report(self) -> Report:
        rows = [f"column {j}" for j in range(len(self.coef))]
        note = f"h = {self.h}, objective = {format_number(self.objective)}"
        return Report(self.method, rows, {"coef": self.coef}, [note])


def least_trimmed_squares(
    X: ArrayLike, y: ArrayLike, *, h: int | None = None, starts: int | None = None, rng: Seed = 0
) -> TrimmedFit:
    """Search for the b that minimises the sum of the h smallest (yᵢ − xᵢᵀb)².

    `X` is (n, p) and `y` is (n,): a search is not batched. See `lts` for the options.

    References
    ----------
    Rousseeuw and Van Driessen (2006), *Data Mining and Knowledge Discovery* 12, 29–45.

    Examples
    --------
    >>> import statbook as sb
    >>> X = [[1, 0], [1, 1], [1, 2], [1, 3], [1, 40]]
    >>> sb.least_trimmed_squares(X, [1, 3, 5, 7, 0]).coef.round(2)
    array([1., 2.])
    """
    X, y, h = _checked(X, y, h, starts)
    n, T, rng = len(y), _standardising_matrix(X), np.random.default_rng(rng)
    Z = X @ T
    coefs = _elemental_fits(Z, y, starts or max(500, min(6000, 500_000 // n)), rng)
    if n > 2 * _SUBSAMPLE:  # a subsample is enough to weed out the hopeless starts
        rows = rng.choice(n, _SUBSAMPLE, replace=False)
        coefs = _race(Z[rows], y[rows], max(h * _SUBSAMPLE // n, 1), coefs)
    coef = T @ _race(Z, y, h, coefs)[0]
    residuals = y - X @ coef
    objective = float(np.sort(residuals**2)[:h].sum())
    return TrimmedFit("Least trimmed squares", coef, residuals, h, objective)


def least_median_squares(
    X: ArrayLike, y: ArrayLike, *, h: int | None = None, starts: int | None = None, rng: Seed = 0
) -> TrimmedFit:
    """Search for the b that minimises the h-th smallest (yᵢ − xᵢᵀb)².

    `X` is (n, p) and `y` is (n,): a search is not batched. See `lms` for the options.

    References
    ----------
    Rousseeuw (1984), *Journal of the American Statistical Association* 79, 871–880.

    Examples
    --------
    >>> import statbook as sb
    >>> X = [[1, 0], [1, 1], [1, 2], [1, 3], [1, 40]]
    >>> sb.least_median_squares(X, [1, 3, 5, 7, 0]).coef.round(2)
    array([1., 2.])
    """
    X, y, h = _checked(X, y, h, starts)
    (n, p), T, constant = X.shape, _standardising_matrix(X), _constant_column(X)
    Z = X @ T
    starts = starts or (comb(n, p) if n * comb(n, p) <= 30_000_000 else 3000)
    best, narrowest = np.zeros(p), np.inf
    candidates = _elemental_fits(Z, y, starts, np.random.default_rng(rng))
    for coefs in progress(_in_blocks(candidates, n), "Searching"):
        residuals = y - coefs @ Z.T
        if constant is None:
            width = np.partition(np.abs(residuals), h - 1)[:, h - 1]
        else:  # slide each fit to the middle of the narrowest band that holds h points
            residuals.sort()
            widths = residuals[:, h - 1 :] - residuals[:, : n - h + 1]
            lowest = np.arange(len(coefs)), widths.argmin(axis=-1)
            width = widths[lowest]
            coefs[:, constant] += (residuals[lowest] + width / 2) / Z[0, constant]
        if width.min() < narrowest:
            best, narrowest = T @ coefs[width.argmin()], width.min()
    residuals = y - X @ best
    objective = float(np.sort(residuals**2)[h - 1])
    return TrimmedFit("Least median of squares", best, residuals, h, objective)


def _checked(
    X: ArrayLike, y: ArrayLike, h: int | None, starts: int | None
) -> tuple[Array, Array, int]:
    X, given, _ = checked_arrays(X, y=y)
    y = given["y"]
    if X.ndim > 2 or y.ndim > 1:
        raise ValueError("A search takes one data set: X must be (n, p) and y must be (n,).")
    least_squares(X, y)  # refuses dependent columns
    n, p = X.shape
    if n == p:
        raise ValueError(f"{p} coefficient(s) need at least {p + 1} rows, but there are {n}.")
    h = (n + p + 1) // 2 if h is None else h
    if not (isinstance(h, Integral) and p < h <= n):
        raise ValueError(f"h must be a whole number of rows from {p + 1} to {n}, not {h!r}.")
    if starts is not None and not (isinstance(starts, Integral) and starts > 0):
        raise ValueError(f"starts must be a positive whole number, not {starts!r}.")
    if starts is not None and starts > _MOST_STARTS:
        raise ValueError(
            f"starts can be at most {_MOST_STARTS:,}. To search further, fit again with another "
            "rng, and keep the fit with the lower objective."
        )
    return X, y, int(h)


def _constant_column(X: Array) -> int | None:
    """The position of the intercept, if there is one."""
    found = np.flatnonzero((X[0] == X).all(axis=0))
    return int(found[0]) if len(found) else None


def _standardising_matrix(X: Array) -> Array:
    """T such that XT has columns of typical size 1, whatever their units and their outliers."""
    T = np.eye(X.shape[1])
    if (constant := _constant_column(X)) is not None:
        T[constant] -= np.median(X, axis=0) / X[0, constant]
        T[constant, constant] = 1
    return T / [np.median(column[column > 0]) for column in np.abs(X @ T).T]


def _elemental_fits(X: Array, y: Array, starts: int, rng: np.random.Generator) -> Array:
    """The fits through every set of p rows, or through `starts` random sets if there are more."""
    n, p = X.shape
    if is_exhaustive := comb(n, p) <= starts:
        sets = np.fromiter(chain.from_iterable(combinations(range(n), p)), np.intp).reshape(-1, p)
    else:
        sets = rng.integers(n, size=(starts, p)).astype(np.intp)
    coefs = [_exact_fits(X, y, block) for block in _in_blocks(sets, p * p)]

    # With factors most random sets miss some level, so build more, one independent row at a time.
    if sum(map(len, coefs)) < (1 if is_exhaustive else starts / 2):
        Q = np.linalg.qr(X)[0]
        for _ in range(0, min(starts, 500), size := 1 + 10**6 // X.size):
            rows = independent_rows(Q, rng.random((min(size, 500), n)) ** 4 + 1e-6)
            coefs.append(np.linalg.solve(X[rows], y[rows, None])[..., 0])
    return np.concatenate(coefs)


def _exact_fits(X: Array, y: Array, sets: Array) -> Array:
    sets = sets[np.abs(np.linalg.det(X[sets])) > 1e-12]
    return np.linalg.solve(X[sets], y[sets, None])[..., 0]


def _in_blocks(candidates: Array, width: int) -> list[Array]:
    """Split the candidates, so that `width` numbers for each of a block take little memory."""
    size = 1 + 100_000 // width
    return [candidates[i : i + size] for i in range(0, len(candidates), size)]


@dataclass(frozen=True, repr=False, eq=False)
class TrimmedModel(Fit):
    """The result of `lts` or `lms`. There is no usable formula for its standard errors."""

    design: Design
    solution: TrimmedFit

    _MODEL_COLUMNS = ("h", "objective")

    @property
    def h(self) -> int:
        return self.solution.h

    @property
    def objective(self) -> float:
        """The smallest value of the criterion that the search found."""
        return self.solution.objective

    @property
    def kept(self) -> pd.Series:
        """Whether each row is among the h with the smallest residuals."""
        return pd.Series(self.solution.kept, self.design.index, name="kept")

    def _row_columns(self) -> dict[str, Any]:
        return super()._row_columns() | {"kept": self.solution.kept}

    @property
    def _why_no_errors(self) -> str:
        return (
            f"{self._title} has no standard errors. For tests and intervals, use "
            "robust_regression(..., loss='bisquare', start=fit.coef)."
        )

    @property
    def _title(self) -> str:
        return self.solution.method

    def _notes(self) -> list[str]:
        return [
            f"n = {self.nobs}, h = {self.h}, objective = {format_number(self.objective)}",
            "For standard errors, start a bisquare robust_regression() from this fit",
        ]


def lts(
    formula: str,
    data: Data,
    *,
    h: int | None = None,
    starts: int | None = None,
    rng: Seed = 0,
) -> TrimmedModel:
    """Least trimmed squares: minimise the sum of the h smallest squared residuals.

    Each start is an exact fit through p rows, which is then refitted again and again to the h rows
    nearest to it. The search can miss the true minimum, and there is no reweighting step.

    Parameters
    ----------
    h : int, optional
        By default ⌊(n + p + 1)/2⌋, which gives the highest breakdown point.
    starts : int, optional
        From 6,000 for a small sample down to 500 for a large one. If there are no more sets of p
        rows than this, all are tried. At most 2 million.
    rng : Generator or seed
        Chooses the starts. It is fixed by default, so that a fit can be repeated.

    References
    ----------
    Rousseeuw and Van Driessen (2006), *Data Mining and Knowledge Discovery* 12, 29–45.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.lts("y ~ x", {"x": [0, 1, 2, 3, 40], "y": [1, 3, 5, 7, 0]}).kept.tolist()
    [True, True, True, True, False]
    """
    design = build_design(formula, data)
    with design.naming_columns():
        fit = least_trimmed_squares(design.X, design.y, h=h, starts=starts, rng=rng)
    return TrimmedModel(design, fit)


def lms(
    formula: str,
    data: Data,
    *,
    h: int | None = None,
    starts: int | None = None,
    rng: Seed = 0,
) -> TrimmedModel:
    """Least median of squares: minimise the h-th smallest squared residual.

    Each candidate is an exact fit through p rows, with its intercept then moved to the best place.
    For a straight line, trying every pair finds the true minimum. With more predictors, or with
    random starts, the search can miss it.

    Parameters
    ----------
    h, rng
        As for `lts`. For a straight line the default h is just above the middle rank.
    starts : int, optional
        By default every set of p rows, if n times their number is at most 30 million; otherwise
        3,000 at random. At most 2 million.

    References
    ----------
    Rousseeuw (1984), *Journal of the American Statistical Association* 79, 871–880.

    Examples
    --------
    >>> import statbook as sb
    >>> print(sb.lms("y ~ x", {"x": [0, 1, 2, 3, 40], "y": [1, 3, 5, 7, 0]}).coef["x"].round(2))
    2.0
    """
    design = build_design(formula, data)
    with design.naming_columns():
        fit = least_median_squares(design.X, design.y, h=h, starts=starts, rng=rng)
    return TrimmedModel(design, fit)
