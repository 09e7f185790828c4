"""Choosing the predictors of a linear model one at a time, and the result of any such search.

The first column is always kept, and every search is Gram–Schmidt. To add a predictor, project it
out of the others and the response. To drop one, do the same with the rows of a root of (XᵀX)⁻¹,
and the RSS rises where it fell.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from numbers import Integral
from typing import Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from statbook.core.checks import Array, check_option
from statbook.core.linalg import matvec
from statbook.core.report import Report, dropped_note
from statbook.formula.design import Design, build_design
from statbook.formula.variables import RowValues
from statbook.linear.least_squares import LeastSquares, least_squares
from statbook.results.model import Data, Fit, Predictor
from statbook.selection.criteria import selection_criteria

Criterion = Literal["bic", "aic", "aicc", "cp", "adj_r2"]
_SPENT = 1e-20  # the share of its squared length below which a column adds nothing new
_EXACT = 1e-24  # an RSS below this share of the TSS is rounding error


def forward_order(X: Array, y: Array, max_size: int) -> list[int]:
    """Start from column 0, and keep adding the column that lowers the RSS most."""
    chosen, columns, e = [0], X.T, y
    least = _SPENT * np.vecdot(columns, columns)
    while len(chosen) <= max_size:
        # Keep only what the newest predictor leaves unexplained, of y and of every column.
        newest = columns[chosen[-1]]
        e, columns = project_out(e[None], newest)[0], project_out(columns, newest)

        # What is left of a column, x, would now lower the RSS by (xᵀe)²/xᵀx.
        squares = np.vecdot(columns, columns)
        waiting = np.flatnonzero(squares > least)
        if not len(waiting):
            break
        gains = (columns @ e)[waiting] ** 2 / squares[waiting]
        chosen.append(int(waiting[gains.argmax()]))
    return chosen


def project_out(vectors: Array, pivot: Array) -> Array:
    """What is left of each row of `vectors` once its part along `pivot` is taken away."""
    shares = matvec(vectors, pivot / np.vecdot(pivot, pivot)[..., None])
    return np.asarray(vectors - np.einsum("...i,...j->...ij", shares, pivot))


def backward_order(R: Array) -> list[int]:
    """Keep dropping the column that raises the RSS least. Returns them last first, after 0."""
    vectors, left, dropped = dropping_vectors(R), list(range(R.shape[1] - 2)), []
    while left:
        remaining = vectors[left]
        costs = (remaining @ vectors[-1]) ** 2 / np.vecdot(remaining, remaining)
        worst = left.pop(costs.argmin())
        vectors = project_out(vectors, vectors[worst])
        dropped.append(worst + 1)
    return [0, *dropped[::-1]]


def dropping_vectors(R: Array) -> Array:
    """Rows vⱼ of R⁻¹, then u = Qᵀy. The slope bⱼ is vⱼᵀu, and dropping it costs bⱼ² / vⱼᵀvⱼ."""
    p = R.shape[1] - 1
    return np.vstack([np.linalg.inv(R[1:p, 1:p]), R[1:p, p]])


def triangle(X: Array, y: Array, weights: Array | None) -> Array:
    """R from the QR factors of [X y]. Any subset has the same RSS in its few rows as in all n."""
    n, p = X.shape[-2:]
    columns = np.empty((*np.broadcast_shapes(X.shape[:-2], y.shape[:-1]), p + 1, n))
    columns[..., :p, :], columns[..., p, :] = X.mT, y
    if (X[..., 0] == 1).all():  # centring changes no RSS, and saves the digits of a large mean
        varies = (columns != columns[..., :1]).any(axis=-1)
        columns -= (varies * (columns @ np.full(n, 1 / n)))[..., None]
    if weights is not None:
        columns = columns * np.sqrt(weights)[..., None, :]
    return np.asarray(np.linalg.qr(columns.mT, mode="r"))


class Subsets(NamedTuple):
    """For each subset, which columns of X it includes, and its residual sum of squares."""

    included: Array
    rss: Array


def nested_subsets(R: Array, order: list[int]) -> Subsets:
    """The models that take the first one, two, three... columns in `order`."""
    rank = np.full(R.shape[1] - 1, len(order))
    rank[order] = np.arange(len(order))
    # In a fresh triangle, the last column holds what each predictor in turn explains.
    parts = np.asarray(np.linalg.qr(R[:, [*order, -1]], mode="r"))[:0:-1, -1] ** 2
    return Subsets(rank <= np.arange(len(order))[:, None], parts.cumsum()[::-1])


@dataclass(frozen=True, repr=False, eq=False)
class SubsetSelection(Fit):
    """The model found at each size, and the one that the criterion prefers.

    Its coefficients and predictions are those of the chosen model. It has no standard errors or
    p-values, since the usual ones ignore the search.
    """

    design: Design
    method: str
    criterion: Criterion
    _included: Array
    _scores: dict[str, Array]

    _MODEL_COLUMNS = ("size", "criterion")

    @property
    def size(self) -> int:
        """The number of predictors chosen, not counting the intercept."""
        scores = self._scores[self.criterion]
        return int(scores.argmax() if self.criterion == "adj_r2" else scores.argmin())

    @property
    def predictors(self) -> list[str]:
        """The names of the chosen columns."""
        return self._names(self.size)

    @property
    def included(self) -> pd.DataFrame:
        """True where the model of each size has a predictor."""
        table = pd.DataFrame(self._included[:, 1:], columns=self.design.terms[1:], copy=True)
        return table.rename_axis("size")

    @property
    def terms(self) -> list[str]:
        return ["Intercept", *self.predictors]

    @cached_property
    def solution(self) -> LeastSquares:
        """The least-squares fit of the chosen model."""
        design, kept = self.design, self._included[self.size]
        y, X = design.y - design.extras.get("offset", 0), design.X[:, kept]
        return least_squares(X, y, weights=design.extras.get("weights"))

    def size_table(self) -> pd.DataFrame:
        """A row per size, from 0: predictors, rss, and the columns of `selection_criteria`."""
        names = [self._names(size) for size in range(len(self._included))]
        sizes = pd.RangeIndex(len(names), name="size")
        return pd.DataFrame({"predictors": np.fromiter(names, object), **self._scores}, sizes)

    def predictor(
        self, data: Data | None = None, *, offset: RowValues | None = None, random: bool = True
    ) -> Predictor:
        """New rows need every variable of the full model, though only the chosen ones count."""
        rows = self._rows(data, offset=offset)
        X = rows.X[:, self._included[self.size]]
        return Predictor(X @ self.solution.coef + rows.extras.get("offset", 0), X, rows.index)

    @property
    def _title(self) -> str:
        return f"{self.method.capitalize()} search"

    @property
    def _why_no_errors(self) -> str:
        return (
            "These predictors were chosen for fitting these rows well, so the usual standard "
            "errors would be too small. For tests and intervals, fit them to fresh rows with ols."
        )

    def _names(self, size: int) -> list[str]:
        return list(compress(self.design.terms, self._included[size].tolist()))[1:]

    def _report(self) -> Report:
        shown = [name for name in ("rss", *get_args(Criterion)[::-1]) if name in self._scores]
        chosen = ", ".join(self.predictors) or "the intercept alone"
        notes = [f"n = {self.nobs}; {self.criterion} chooses {chosen}", *dropped_note(self.dropped)]
        sizes = [f"size {size}" for size in range(len(self._included))]
        title = f"{self._title}: {self.design.formula}"
        return Report(title, sizes, {name: self._scores[name] for name in shown}, notes)


def stepwise(
    formula: str,
    data: Data,
    *,
    direction: Literal["forward", "backward"] = "forward",
    criterion: Criterion = "bic",
    max_size: int | None = None,
    weights: RowValues | None = None,
    offset: RowValues | None = None,
) -> SubsetSelection:
    """Add, or drop, the one column that does best for the RSS, again and again.

    The whole path is walked and `criterion` picks its best point, whereas R's `step` stops at the
    first move that does not help. Either can miss the best subset. Forward search allows more
    predictors than rows, given a `max_size`. The other arguments are those of `best_subset`.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.stepwise("heat ~ .", sb.datasets.load("cement"), max_size=2).predictors
    ['x1', 'x4']
    """
    check_option("direction", direction, ("forward", "backward"))
    design = build_design(formula, data, weights=weights, offset=offset)

    def search(R: Array, most: int) -> Subsets:
        if direction == "forward":
            return nested_subsets(R, forward_order(R[:, :-1], R[:, -1], most))
        return nested_subsets(R, backward_order(R)[: most + 1])

    return select(design, search, direction, criterion, max_size)


def select(
    design: Design,
    search: Callable[[Array, int], Subsets],
    method: str,
    criterion: Criterion,
    max_size: int | None,
) -> SubsetSelection:
    """Check the design, run `search` on its `triangle`, and score the model of each size."""
    check_option("criterion", criterion, get_args(Criterion))
    n, p = design.nobs, len(design.terms)
    most = _largest_size(design, method, max_size)
    y, weights = design.y - design.extras.get("offset", 0), design.extras.get("weights")
    if np.ptp(y if weights is None else y[weights > 0]) == 0:
        raise ValueError(f"The response {design.response} is constant, leaving nothing to explain.")
    R, variance = triangle(design.X, y, weights), None
    if n > p:
        with design.naming_columns():
            full_rss = least_squares(R[:, :-1], R[:, -1]).rss
        if full_rss > _EXACT * np.sum(R[1:, -1] ** 2):
            variance = full_rss / (n - p)
    if criterion == "cp" and variance is None:
        raise ValueError(
            "Cp needs the full model's residual variance, but that model fits exactly."
        )

    included, rss = search(R, most)
    rss[rss < _EXACT * rss[0]] = 0
    scores = {
        "rss": rss,
        **selection_criteria(rss, np.arange(len(rss)) + 1, n, tss=rss[0], variance=variance),
    }
    if weights is not None:  # the constant that weights put in the likelihood
        for name in ("aic", "aicc", "bic"):
            scores[name] = scores[name] - np.log(weights[weights > 0]).sum()
    return SubsetSelection(design, method, criterion, included, scores)


def _largest_size(design: Design, method: str, max_size: int | None) -> int:
    n, predictors = design.nobs, len(design.terms) - 1
    if design.terms[0] != "Intercept" or predictors == 0:
        raise ValueError(f"{design.formula!r} needs an intercept, and predictors to choose among.")
    if max_size is not None and not (isinstance(max_size, Integral) and max_size >= 1):
        raise ValueError(f"max_size must be a whole number, at least 1, not {max_size!r}.")
    most = min(predictors, max_size or predictors)
    if n < 2 + (most if method == "forward" else predictors):
        raise ValueError(
            f"{n} rows are too few for a model with {predictors} predictors. Use stepwise, going "
            "forward, with a max_size well below the number of rows."
        )
    return most
