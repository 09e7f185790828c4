"""Logistic regression within matched sets, whose intercepts are conditioned away."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from statbook.core.checks import Array
from statbook.core.errors import AliasedColumnsError, ConvergenceError, SeparationError, listing
from statbook.core.linalg import orthonormal_basis
from statbook.core.newton import Slopes
from statbook.core.report import format_number
from statbook.formula.variables import RowValues
from statbook.generalized.response import binomial_design, event_note
from statbook.generalized.separation import separating_direction
from statbook.results.ratio_model import RatioModel, maximise_from_zero, predictors

_LONGEST_RECURSION = 20_000_000


def conditional_likelihood(beta: Array, X: Array, y: Array) -> Slopes:
    """For sets of one size with one case each. X is (members, sets, k); y marks the cases."""
    log_chance = special.log_softmax(X @ beta, axis=0)  # log{exp(xᵀβ) / its total in the set}
    chance = np.exp(log_chance)
    loglik = np.sum(y * log_chance)

    # Each member's x, less the x that the model expects of its set's case.
    x_bar = np.sum(chance[..., None] * X, axis=0)
    gaps = (X - x_bar).reshape(-1, len(beta))
    score = y.ravel() @ gaps
    information = (gaps.T * chance.ravel()) @ gaps
    return Slopes(loglik, score, information)


@dataclass(frozen=True, eq=False)
class Sets:
    """Matched sets of one size. `rows` and `y` are (size, sets), and `X` is (size, sets, p).

    A set that is mostly cases has `is_swapped`: its controls play the cases, with X negated. That
    gives the same likelihood from a shorter recursion.

    A set with m cases contributes exp(Σ η over its cases) / Σ exp(Σ η over a subset), for all the
    subsets of m members. Those are never listed: a recursion adds one member at a time.
    """

    rows: Array
    X: Array
    y: Array
    is_swapped: Array

    def likelihood(self, beta: Array) -> Slopes:
        if self._cases.max() == 1:
            return conditional_likelihood(beta, self.X, self.y)
        log_total, mean, information = self._several_cases(self.X @ beta)
        observed = self.y.ravel() @ self.X.reshape(-1, len(beta))
        return Slopes(observed @ beta - log_total, observed - mean, information)

    def chances(self, coef: Array) -> Array:
        """Each member's chance of being a case, found by undoing the recursion."""
        shares = [share for share, _ in self._recursion(self.X @ coef)]
        left = 1.0 * (np.arange(self._cases.max() + 1)[:, None] == self._cases)
        chances = np.empty(self.y.shape)
        for j, share in reversed(list(enumerate(shares))):
            taken = left[1 : len(share) + 1] * share
            left[1 : len(share) + 1] -= taken
            left[: len(share)] += taken
            chances[j] = taken.sum(axis=0)
        return np.where(self.is_swapped, 1 - chances, chances)

    def differences(self) -> Array:
        """The predictors of each case, less those of each control in its set."""
        owner, case = np.nonzero(self.y.T)
        pair, control = np.nonzero(self.y.T[owner] == 0)
        return np.asarray(self.X[case[pair], owner[pair]] - self.X[control, owner[pair]])

    @property
    def _cases(self) -> Array:
        return np.asarray(self.y.sum(axis=0), dtype=np.intp)

    def _several_cases(self, eta: Array) -> tuple[float, Array, Array]:
        """Carry the mean and covariance of Σx over subsets of each size k, as mixtures."""
        _, count, p = self.X.shape
        mean = np.zeros((self._cases.max() + 1, p, count))
        cov = np.zeros((len(mean), p, p, count))
        own = (self._cases, ..., np.arange(count))
        for x, (share, log_total) in zip(self.X, self._recursion(eta), strict=True):  # noqa: B007
            k = len(share)
            gap = mean[:k] + x.T - mean[1 : k + 1]
            move = share[:, None] * gap
            cov[1 : k + 1] += share[:, None, None] * (cov[:k] - cov[1 : k + 1])
            cov[1 : k + 1] += move[:, None] * (gap - move)[:, :, None]
            mean[1 : k + 1] += move
        return float(log_total[own].sum()), mean[own].sum(axis=0), cov[own].sum(axis=0)

    def _recursion(self, eta: Array) -> Iterator[tuple[Array, Array]]:
        """B(k, j) = B(k, j − 1) + exp(ηⱼ) B(k − 1, j − 1), for subsets of k of the first j members.

        Yields the share of B(k, j) that holds member j, for k from 1; and log B, for k from 0.
        """
        log_total = np.full((self._cases.max() + 1, eta.shape[1]), -np.inf)
        log_total[0] = 0
        for j, member in enumerate(eta):
            k = min(j + 1, len(log_total) - 1)
            holding = log_total[:k] + member
            log_total[1 : k + 1] = np.logaddexp(log_total[1 : k + 1], holding)
            yield np.exp(holding - log_total[1 : k + 1]), log_total


def informative_sets(X: Array, y: Array, strata: Array) -> list[Sets]:
    """The sets with both a case and a control, with X measured from each set's first member."""
    sizes, cases = np.bincount(strata), np.bincount(strata, y)
    order, starts = np.argsort(strata, kind="stable"), sizes.cumsum() - sizes
    is_mixed = (cases > 0) & (cases < sizes)
    if (work := sizes * np.minimum(cases, sizes - cases)).max() > _LONGEST_RECURSION:
        raise ValueError(
            f"A set has {sizes[work.argmax()]:,} rows and {cases[work.argmax()]:,.0f} cases, which "
            "is too large to condition on. Sets so large need no conditioning: use glm(), with "
            "the sets as a factor."
        )
    groups = []
    for size in np.unique(sizes[is_mixed]):
        chosen = is_mixed & (sizes == size)
        rows = order[starts[chosen] + np.arange(size)[:, None]]
        is_swapped = cases[chosen] > size / 2
        within = (X[rows] - X[rows[0]]) * np.where(is_swapped, -1, 1)[:, None]
        groups.append(Sets(rows, within, np.where(is_swapped, 1 - y[rows], y[rows]), is_swapped))
    return groups


@dataclass(frozen=True, repr=False, eq=False)
class ConditionalLogistic(RatioModel):
    """The result of `conditional_logistic`. Coefficients are log odds ratios, with Wald's tests.

    `predict` gives each row's odds over those of the `reference`, were the two in one set. BIC
    counts cases, as in R.
    """

    groups: list[Sets]
    event: object

    _title = "Conditional logistic regression"
    _RATIO = "odds ratio within a set"
    _MODEL_COLUMNS = ("sets", "loglik", "loglik_null", "lr_statistic", "score_statistic", "aic")

    @property
    def likelihood(self) -> str:
        return "conditional likelihood"

    @property
    def sets(self) -> int:
        """The number of sets that have both a case and a control."""
        return sum(group.rows.shape[1] for group in self.groups)

    @cached_property
    def fitted(self) -> pd.Series:
        """Each row's chance of being a case, given the number of cases in its set."""
        chances = self.design.y.copy()
        for group in self.groups:
            chances[group.rows] = group.chances(self.coef.to_numpy())
        return pd.Series(chances, self.design.index, name="fitted")

    @property
    def _sample_size(self) -> int:
        return int(self.design.y.sum())

    def _notes(self) -> list[str]:
        return [
            f"n = {self.nobs}; {self.sets} of {len(self.design.levels['strata'])} sets have a case "
            f"and a control; log-likelihood {format_number(self.loglik)}; Wald intervals are 95%",
            *event_note(self.design, self.event),
        ]


def conditional_logistic(
    formula: str, data: pd.DataFrame | dict[str, Any], *, strata: RowValues, event: object = None
) -> ConditionalLogistic:
    """Fit logit P(y = 1) = α(set) + xᵀβ, given the number of cases in each set.

    A pair contributes expit{(x_case − x_control)ᵀβ} to the likelihood. Sets may have any numbers of
    cases and controls, and the likelihood is the exact one: a set of n with m cases costs about
    n·min(m, n − m)·p² operations a step. n·min(m, n − m) may be up to 20,000,000, as for 6,000
    rows of which half are cases. A set with only cases or only controls adds nothing.

    Parameters
    ----------
    formula, data, event
        As for a binomial `glm`, with a row per subject. A variable that was matched on can enter
        only through its interactions.
    strata : column name, expression or array
        The matched set of each row.

    Raises
    ------
    SeparationError
        If some combination of the terms never ranks a control above a case of the same set.

    Examples
    --------
    Only the case is exposed in three pairs, and only the control in one:

    >>> import numpy as np
    >>> import statbook as sb
    >>> data = {"case": [1, 0] * 4, "x": [1, 0] * 3 + [0, 1], "pair": list("aabbccdd")}
    >>> fit = sb.conditional_logistic("case ~ x", data, strata="pair")
    >>> round(float(np.exp(fit.coef["x"])), 6)
    3.0
    """
    if strata is None:
        raise ValueError("Give strata=, the column that says which set each row belongs to.")
    design, _, event = binomial_design(formula, data, event, strata=strata)
    X, terms = predictors(design)
    if not terms:
        raise ValueError("Conditioning removes the intercept, so the formula needs a predictor.")
    groups = informative_sets(X, design.y, design.extras["strata"])
    if not groups:
        raise ValueError("No set has both a case and a control, so there is nothing to compare.")

    within = np.vstack([group.X.reshape(-1, len(terms)) for group in groups])
    if len(within) - (count := sum(group.rows.shape[1] for group in groups)) < len(terms):
        raise ValueError(
            f"{len(terms)} coefficient(s) cannot be estimated from {len(within)} rows in {count} "
            "set(s) with a case and a control, since each set uses up a row."
        )
    basis = _checked_basis(within, terms)
    rotated = [replace(group, X=group.X @ basis) for group in groups]

    def evaluate(points: Array, which: Array) -> Slopes:
        by_size = [group.likelihood(points[0]) for group in rotated]
        return Slopes(*(np.sum(parts, axis=0)[None] for parts in zip(*by_size, strict=True)))

    top = maximise_from_zero(evaluate, (within @ basis)[None])
    if top.is_flat[0]:
        _refuse_separation(groups, terms)
    if top.failed[0]:
        raise ConvergenceError("The fit did not converge. Try fewer terms.")
    return ConditionalLogistic(design, top, basis, groups, event)


def _checked_basis(within: Array, terms: list[str]) -> Array:
    if constant := list(compress(terms, np.count_nonzero(within, axis=0) == 0)):
        raise ValueError(
            f"{listing(constant)} never varies within a set that has a case and a control, so its "
            "effect is absorbed by the matching. Leave it out, or keep only its interactions."
        )
    try:
        return orthonormal_basis(within)
    except AliasedColumnsError as error:
        raise AliasedColumnsError([terms[int(j)] for j in error.columns]) from None


def _refuse_separation(groups: list[Sets], terms: list[str]) -> None:
    differences = np.vstack([group.differences() for group in groups])
    direction = separating_direction(differences, np.ones(len(differences)))
    if direction is not None:
        raise SeparationError(
            list(compress(terms, direction != 0)),
            "within every set, the cases are on the same side of the controls or level with them",
            "Leave the term out. Or, for one yes/no predictor, use cmh(exact=True); and for "
            "predictors with few values, exact_logistic() with the sets as a factor.",
        )
