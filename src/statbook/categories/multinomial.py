"""Baseline-category logits, for a response whose categories need have no order."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from statbook.categories.model import CategoryModel, Chance, climb
from statbook.categories.response import Sample, read_sample
from statbook.core.checks import Array, check_option
from statbook.core.errors import ConvergenceError, SeparationError, listing
from statbook.core.linalg import weighted_gram
from statbook.core.newton import Slopes
from statbook.formula.variables import RowValues
from statbook.generalized.separation import separating_direction
from statbook.results.model import Data, Fit

_MOST_COEFFICIENTS = 2000
_LARGEST_SEARCH = 20_000_000
_RARE, _MOST_RARE, _MANY_CATEGORIES = 3, 5, 20


def multinomial_slopes(X: Array, Y: Array, w: Array, point: Array) -> Slopes:
    """ℓ = Σ w log p(own category), its score and its information, at point = (β₂, β₃, ...).

    `Y` has a row for each category, baseline first, which marks the cases that are in it.
    """
    log_p = log_probabilities(X, point)
    p = np.exp(log_p[1:])
    score = (w * (Y[1:] - p)) @ X  # for each category, Xᵀ(observed − expected)

    # Block (j, k) is XᵀWX, where W holds the covariance of the two categories' marks.
    blocks = np.empty((len(p), X.shape[1], len(p), X.shape[1]))
    for j in range(len(p)):
        blocks[j, :, j] = weighted_gram(X, w * p[j] * (1 - p[j]))
    for j, k in combinations(range(len(p)), 2):
        blocks[j, :, k] = blocks[k, :, j] = -weighted_gram(X, w * p[j] * p[k])
    return Slopes(np.sum((Y * log_p) @ w), score.ravel(), blocks.reshape(len(point), -1))


def log_probabilities(X: Array, point: Array) -> Array:
    """log pₖ = ηₖ − log Σ exp(η), where ηₖ = xβₖ, and the baseline's η is 0."""
    eta = point.reshape(-1, X.shape[1]) @ X.T
    return np.asarray(special.log_softmax(np.vstack([np.zeros(len(X)), eta]), axis=0))


@dataclass(frozen=True, repr=False, eq=False)
class MultinomialModel(CategoryModel):
    """The result of `multinomial`. The first of its `levels` is the baseline.

    Attributes
    ----------
    coef, se, statistic, p_value : Series
        One equation after another, under names such as "age (Labour)". The tests are Wald's.
    """

    @property
    def equations(self) -> Sequence[str]:
        return [f" ({level})" for level in self.levels[1:]]

    @property
    def terms(self) -> list[str]:
        return [term + suffix for suffix in self.equations for term in self.design.terms]

    @property
    def coef_by_category(self) -> pd.DataFrame:
        """`coef` with a row for each category but the baseline, as R prints it."""
        rows = self.estimate.reshape(len(self.equations), -1)
        return pd.DataFrame(rows, self.levels[1:], self.design.terms, copy=True)

    @property
    def coefficient_note(self) -> str:
        return f"Log odds of the category in brackets against {self.levels[0]}"

    def _log_p(self, X: Array) -> Array:
        return log_probabilities(X, self.estimate)

    def _gradient(self, X: Array, shares: Array) -> Array:
        return np.hstack([share[:, None] * X for share in shares[1:]])

    def _logits(self) -> dict[str, Fit]:
        (baseline, *others), marks = self.levels, np.eye(len(self.levels), dtype=bool)
        return {
            f"{level} vs {baseline}": Chance(self, marks[k], marks[0])
            for k, level in enumerate(others, 1)
        }

    @property
    def _title(self) -> str:
        return f"Multinomial regression (baseline {self.levels[0]})"


def multinomial(
    formula: str,
    data: Data,
    *,
    baseline: Any = None,
    levels: Sequence[Any] | None = None,
    weights: RowValues | None = None,
) -> MultinomialModel:
    """Fit log{P(Y = k) / P(Y = baseline)} = xβₖ, with an equation for each other category k.

    The choice of baseline changes the coefficients, but no probability and no test of a whole
    term. With two categories this is logistic regression. There may be up to 2,000 coefficients.

    Parameters
    ----------
    formula, data
        As for `ols`. The response is labels or numbers, in up to 100 categories, none empty.
    baseline : optional
        The category that the others are compared with. By default it is the first.
    levels : list, optional
        The categories. By default they are in sorted order, or in a Categorical's own.
    weights : column name, expression or array, optional
        How many individuals each row stands for, in whole numbers. BIC counts individuals.

    Raises
    ------
    SeparationError
        If some terms rule a category out in some rows, as a level in which nobody chose it does.

    References
    ----------
    Agresti (2013), *Categorical Data Analysis*, third edition, chapter 8.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.multinomial("vote ~ europe", sb.datasets.load("british_voters"), baseline="Labour")
    >>> fit.predict({"europe": [1, 11]}).round(2)
    probability  Labour  Conservative  Liberal Democrat
    0              0.67          0.06              0.27
    1              0.28          0.56              0.16
    """
    sample = read_sample(formula, data, levels, weights, needs_order=False)
    if baseline is not None:
        check_option("baseline", baseline, sample.levels)
        order = np.argsort([level != baseline for level in sample.levels], kind="stable")
        in_order = [sample.levels[k] for k in order]
        sample = replace(sample, levels=in_order, codes=np.argsort(order)[sample.codes])
    equations, basis = len(sample.levels) - 1, sample.basis()
    if (size := equations * len(basis)) > _MOST_COEFFICIENTS:
        raise ValueError(
            f"This model has {size:,} coefficients, and the limit is {_MOST_COEFFICIENTS:,}. "
            "Merge some categories, or use fewer terms."
        )
    _refuse_measurement(sample)
    Y = np.arange(equations + 1)[:, None] == sample.y
    slopes = partial(multinomial_slopes, (basis.T @ sample.X.T).T, Y, sample.w)
    top = climb(slopes, np.zeros(size), partial(_refuse_separation, sample))
    back = np.kron(np.eye(equations), basis)  # to the data's own columns, in every equation
    return MultinomialModel(sample, back @ top.point[0], back @ top.root[0], float(top.loglik[0]))


def _refuse_measurement(sample: Sample) -> None:
    """Each value of a measurement is a rare category, and an extreme one has no finite estimate."""
    rare = np.flatnonzero(np.bincount(sample.y, sample.w) <= _RARE)
    is_numeric = all(isinstance(level, Real) for level in sample.levels)
    if not (is_numeric and (len(rare) > _MOST_RARE or len(sample.levels) > _MANY_CATEGORIES)):
        return
    for k in rare:  # asked first, since with so many equations the fit is slow to fail
        if separating_direction(sample.X, np.where(sample.y == k, 1, -1)) is not None:
            raise ValueError(
                f"{sample.design.response} looks like a measurement: it has {len(sample.levels)} "
                "different values, and some are too rare to fit as categories. Use ols() or "
                "quantile_regression(), or merge the values into a few categories."
            )


def _refuse_separation(sample: Sample) -> None:
    """The estimate is infinite if along some direction no row's category loses to any other."""
    X, y, count = sample.X, sample.y, len(sample.levels)
    for k, level in enumerate(sample.levels):  # usually one category splits off from all the rest
        if (direction := separating_direction(X, np.where(y == k, 1, -1))) is not None:
            sides = {"always": X @ direction, "never": -X @ direction}
            how = " or ".join(word for word, move in sides.items() if move.max() > 1e-6)
            evidence = f"they pick out rows where {sample.design.response} is {how} {level!r}"
            raise _separation(sample, direction != 0, evidence)
    if X.size * (count - 1) ** 2 > _LARGEST_SEARCH:
        raise ConvergenceError(
            "The likelihood is nearly flat, so groups of categories may be separated, and these "
            "data are too large to find out which. Fit a sample of the rows, or merge categories."
        )
    row, rival = np.nonzero(y[:, None] != np.arange(count))
    marks = np.eye(count)[:, 1:]
    leads = ((marks[y[row]] - marks[rival])[:, :, None] * X[row, None, :]).reshape(len(row), -1)
    if (direction := separating_direction(leads, np.ones(len(row)))) is not None:
        gain = leads @ direction
        lost = [sample.levels[k] for k in np.unique(rival[gain > 1e-6 * gain.max()])]
        involved = np.count_nonzero(direction.reshape(count - 1, -1), axis=0)
        raise _separation(sample, involved, f"each of {listing(lost)} is ruled out in some rows")


def _separation(sample: Sample, involved: Array, evidence: str) -> SeparationError:
    terms = [sample.design.terms[j] for j in np.flatnonzero(involved)]
    remedy = "Merge sparse categories or levels, or leave out the term."
    return SeparationError([t for t in terms if t != "Intercept"] or terms, evidence, remedy)
