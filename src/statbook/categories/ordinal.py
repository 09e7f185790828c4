"""Proportional odds regression, for a response whose categories have an order."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from statbook.categories.model import CategoryModel, climb
from statbook.categories.parallel import ProportionalOddsCheck, check_proportional_odds
from statbook.categories.response import Sample, read_sample
from statbook.core.checks import Array
from statbook.core.errors import SeparationError
from statbook.core.linalg import weighted_gram
from statbook.core.newton import Slopes
from statbook.formula.variables import RowValues
from statbook.generalized.separation import separating_direction
from statbook.results.model import Data, Fit


def ordinal_slopes(A: Array, B: Array, y: Array, w: Array, point: Array) -> Slopes:
    """ℓ = Σ w log{F(b) − F(a)}, its score and its information, at point = (θ, β).

    A row's category lies between the edges a = θ_below − xβ and b = θ_above − xβ.
    Both are linear in the point, and `A` and `B` hold their gradients.
    """
    a = np.where(y > 0, A @ point, -np.inf)  # the lowest category has no floor
    b = np.where(y < y.max(), B @ point, np.inf)  # and the highest has no ceiling
    log_p, by_a, by_b = between(a, b)  # by_a = −f(a)/p, and by_b = f(b)/p

    scores = by_a[:, None] * A + by_b[:, None] * B
    information = (
        weighted_gram(scores, w)
        + weighted_gram(A, w * by_a * np.tanh(a / 2))  # since f′ = −f tanh(·/2)
        + weighted_gram(B, w * by_b * np.tanh(b / 2))
    )
    return Slopes(w @ log_p, w @ scores, information)


@np.errstate(over="ignore", invalid="ignore")  # cut-points that cross give NaN
def between(a: Array, b: Array) -> tuple[Array, Array, Array]:
    """log{F(b) − F(a)} for the logistic F, and its derivatives in a and in b.

    That difference equals F(b) F(−a) (1 − eᵃ⁻ᵇ), which loses no digits in the tails.
    """
    log_p = special.log_expit(b) + special.log_expit(-a) + np.log(-np.expm1(a - b))
    narrowness = 1 / np.expm1(b - a)
    return log_p, -special.expit(a) - narrowness, special.expit(-b) + narrowness


def _edge_gradients(X: Array, y: Array) -> tuple[Array, Array]:
    """A and B: a 1 for the edge's cut-point, and then minus the columns, less the intercept."""
    cuts = np.arange(y.max())
    A, B = (np.vstack([cuts[:, None] == edge, -X.T[1:]]).T for edge in (y - 1, y))
    return A, B


@dataclass(frozen=True, repr=False, eq=False)
class OrdinalModel(CategoryModel):
    """The result of `ordinal`.

    Attributes
    ----------
    coef, se, statistic, p_value : Series
        The cut-points θ, under names such as "low|medium", and then the slopes β. The tests are
        Wald's, with the observed information.
    """

    @property
    def terms(self) -> list[str]:
        return [*(f"{a}|{b}" for a, b in pairwise(self.levels)), *self.design.terms[1:]]

    @property
    def slopes(self) -> pd.Series:
        """β alone. exp(β) multiplies the odds of being above any cut-point."""
        return self.coef.iloc[len(self.levels) - 1 :]

    @property
    def cutpoints(self) -> pd.Series:
        """θ alone: the log odds of being below each cut-point when every column is zero."""
        return self.coef.iloc[: len(self.levels) - 1]

    @property
    def coefficient_note(self) -> str:
        return "Slopes are log odds ratios for a higher category; a name with | is a cut-point"

    def check_proportional_odds(self) -> ProportionalOddsCheck:
        """Fit a logistic regression at each cut-point, and test whether their slopes agree.

        This is the Wald test of Brant (1990), *Biometrics* 46, 1171–1178, for each term and for
        all together. It is a large-sample test, so read the `slopes` too. It matches R's
        `car::poTest` unless the separate curves cross, where Brant's covariance is impossible and
        this takes the largest that is possible.
        """
        return check_proportional_odds(self.sample)

    def _between_cuts(self, X: Array) -> tuple[Array, Array, Array]:
        theta, beta = np.split(self.estimate, [len(self.levels) - 1])
        edges = np.concatenate([[-np.inf], theta, [np.inf]])[:, None] - X[:, 1:] @ beta
        return between(edges[:-1], edges[1:])

    def _log_p(self, X: Array) -> Array:
        return self._between_cuts(X)[0]

    def _gradient(self, X: Array, shares: Array) -> Array:
        _, by_a, by_b = self._between_cuts(X)
        by_cut = (shares * by_b)[:-1] + (shares * by_a)[1:]  # one's ceiling is the next one's floor
        return np.hstack([by_cut.T, -by_cut.sum(axis=0)[:, None] * X[:, 1:]])

    def _logits(self) -> dict[str, Fit]:
        levels = self.levels
        return {f"above {a}": self.category(*levels[k:]) for k, a in enumerate(levels[:-1], 1)}

    @property
    def _title(self) -> str:
        return "Ordinal regression (proportional odds)"


def ordinal(
    formula: str,
    data: Data,
    *,
    levels: Sequence[Any] | None = None,
    weights: RowValues | None = None,
) -> OrdinalModel:
    """Fit logit P(Y ≤ j) = θⱼ − xβ: a cut-point for each split, and one set of slopes for them all.

    The signs are those of R's `polr`, so a positive slope favours the higher categories. The
    cut-points take the place of the intercept. With two categories this is logistic regression.

    Parameters
    ----------
    formula, data
        As for `ols`. The response is numbers, an ordered Categorical, or any labels with `levels`.
        It may have up to 100 categories, and none may be empty.
    levels : list, optional
        The categories from lowest to highest.
    weights : column name, expression or array, optional
        How many individuals each row stands for, in whole numbers. BIC counts individuals.

    Raises
    ------
    SeparationError
        If some terms put the rows in order of category, apart from ties. A term that splits them
        at only some of the cut-points may leave a finite estimate, since the slope is shared.

    References
    ----------
    McCullagh (1980), *Journal of the Royal Statistical Society B* 42, 109–142.

    Examples
    --------
    >>> import statbook as sb
    >>> order = ["low", "medium", "high"]
    >>> fit = sb.ordinal("satisfaction ~ influence", sb.datasets.load("tenants"), levels=order)
    >>> fit.predict({"influence": ["low", "high"]}).round(2)
    probability   low  medium  high
    0            0.45    0.27  0.28
    1            0.19    0.24  0.57
    """
    sample = read_sample(formula, data, levels, weights, needs_order=True)
    if sample.design.terms[:1] != ["Intercept"]:
        raise ValueError(
            "The cut-points are this model's intercepts. Leave out the '0 +' or '- 1'."
        )
    y, w, basis = sample.y, sample.w, sample.basis()
    below = np.cumsum(np.bincount(y, w))[:-1] / w.sum()
    start = np.append(special.logit(below), np.zeros(len(basis) - 1))  # the best fit with no slopes
    slopes = partial(ordinal_slopes, *_edge_gradients(sample.X @ basis, y), y, w)
    top = climb(slopes, start, partial(_refuse_separation, sample))

    # Back to the data's own columns. The basis centred them, and the cut-points take that up.
    back, cuts = np.eye(len(start)), len(below)
    back[cuts:, cuts:], back[:cuts, cuts:] = basis[1:, 1:], -basis[0, 1:]
    return OrdinalModel(sample, back @ top.point[0], back @ top.root[0], float(top.loglik[0]))


def _refuse_separation(sample: Sample) -> None:
    """The estimate is infinite if some direction lifts no row's floor, and lowers no ceiling."""
    y, terms = sample.y, sample.design.terms[1:]
    A, B = _edge_gradients(sample.X, y)
    outwards = np.vstack([-A[y > 0], B[y < y.max()]])
    if (direction := separating_direction(outwards, np.ones(len(outwards)))) is not None:
        raise SeparationError(
            [terms[j] for j in np.flatnonzero(direction[y.max() :])],
            f"the rows can be put in order of {sample.design.response}, apart from ties",
            "Merge sparse levels, or leave out the term.",
        )
