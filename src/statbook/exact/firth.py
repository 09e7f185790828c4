"""Firth's logistic regression: on arrays, and through a formula with profile inference."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.blocks import fit_in_blocks
from statbook.core.checks import Array
from statbook.core.coefficients import Coefficients
from statbook.core.errors import ConvergenceError
from statbook.core.families import BINOMIAL, Family
from statbook.core.linalg import inverse_root, matvec, orthonormal_basis, vecmat, weighted_gram
from statbook.core.newton import Slopes, maximise
from statbook.core.profile import profile_limits
from statbook.core.progress import progress
from statbook.core.wald import Interval
from statbook.formula.design import Design
from statbook.formula.variables import RowValues
from statbook.generalized.problem import Problem, checked_problem
from statbook.generalized.response import binomial_design, event_note
from statbook.results.model import Model

_PLAIN_STEPS, _MOST_STEPS = 6, 200


def penalised_likelihood(beta: Array, X: Array, y: Array, m: Array) -> Slopes:
    """ℓ* = ℓ + ½ log det(XᵀWX) and its score, for y successes in m trials a row."""
    eta = matvec(X, beta)
    p, W, log_of_1_less_p = _logistic(eta, m)
    root = inverse_root(weighted_gram(X, W))  # triangular, and root @ root.T = (XᵀWX)⁻¹

    loglik = np.sum(y * eta + m * log_of_1_less_p, axis=-1)
    penalty = -np.log(np.linalg.diagonal(root)).sum(axis=-1)

    h = W * _squared_lengths(X @ root)  # the leverages
    score = vecmat(y - m * p + h * (0.5 - p), X)
    # The information that we would have if each row really had h more trials.
    information = weighted_gram(X, W + h * p * (1 - p))
    return Slopes(loglik + penalty, score, information)


def _logistic(eta: Array, m: Array) -> tuple[Array, Array, Array]:
    """p, mp(1 − p) and log(1 − p), in forms that keep their digits when p is close to 1."""
    tail = np.exp(-np.abs(eta))
    p = np.exp(np.minimum(eta, 0)) / (1 + tail)
    return p, m * tail / (1 + tail) ** 2, -np.maximum(eta, 0) - np.log1p(tail)


def _squared_lengths(rows: Array) -> Array:
    return np.asarray(np.einsum("...j,...j->...", rows, rows))


def _true_information(beta: Array, X: Array, m: Array, free: int) -> Array:
    """Minus the second derivatives of ℓ* in the first `free` coefficients, leverages moving too."""
    p, W, _ = _logistic(matvec(X, beta), m)
    rotated = X @ inverse_root(weighted_gram(X, W))
    h = W * _squared_lengths(rotated)
    tilted = rotated * (W * (1 - 2 * p))[..., None]
    slopes = np.stack([(tilted * X[..., j, None]).mT @ rotated for j in range(free)], axis=1)
    slopes = slopes.reshape(len(beta), free, -1)  # of XᵀWX, in each coefficient
    return weighted_gram(X[..., :free], W - h * (0.5 - 3 * p * (1 - p))) + slopes @ slopes.mT / 2


def _climb(
    problem: Problem, start: Array, free: int, tolerance: float = 1e-16, *, in_full: bool = False
) -> tuple[Array, Array]:
    """Maximise ℓ* over the first `free` coefficients. Returns all of them, and ℓ*; or NaN.

    Steps that treat the leverages as fixed are cheap but can crawl, so after a few of them any
    replication that has not arrived goes on with its curvature worked out `in_full`.
    """

    def evaluate(point: Array, which: Array) -> Slopes:
        own = problem if len(which) == len(start) else problem.take(which)
        beta, m = np.hstack([point, start[which, free:]]), own.weigh(np.ones(own.y.shape[-1]))
        loglik, score, information = penalised_likelihood(beta, own.X, own.weigh(own.y), m)
        information = information[:, :free, :free]
        if in_full:
            true = _true_information(beta, own.X, m, free)
            information = np.where(np.isnan(inverse_root(true)), information, true)
        return Slopes(loglik, score[:, :free], information)

    if free == 0:
        return start, evaluate(start[:, :0], np.arange(len(start))).loglik
    steps = _MOST_STEPS if in_full else _PLAIN_STEPS
    top = maximise(evaluate, start[:, :free], tolerance=tolerance, most_steps=steps)
    beta, loglik, rest = np.hstack([top.point, start[:, free:]]), top.loglik, top.failed
    if in_full:
        beta[rest] = loglik[rest] = np.nan
    elif rest.any():
        slow = problem.take(rest)
        beta[rest], loglik[rest] = _climb(slow, beta[rest], free, tolerance, in_full=True)
    return beta, loglik


def _is_sharp(problem: Problem, beta: Array) -> bool:
    """Whether the data pin down every row's η so well that no second peak need be looked for.

    ℓ* is concave wherever each η has a variance below 2, and this leaves a wide margin.
    """
    _, W, _ = _logistic(matvec(problem.X, beta), problem.weigh(np.ones(len(problem.X))))
    variances = _squared_lengths(problem.X @ inverse_root(weighted_gram(problem.X, W)))
    return bool(variances.max() < 0.25)


@dataclass(frozen=True, repr=False, eq=False)
class FirthFit(Coefficients):
    """The result of `firth_fit`. Leading axes are replications, and tests and limits are Wald's."""

    coef: Array
    se: Array
    cov: Array
    fitted: Array
    failed: Array

    df = np.inf
    _title = "Firth's logistic regression"


def firth_fit(X: ArrayLike, y: ArrayLike, *, trials: ArrayLike | None = None) -> FirthFit:
    """Maximise ℓ(β) + ½ log det(XᵀWX) for a logistic model, on arrays shaped as for `irls`.

    The score is Xᵀ{y − mp + h(½ − p)}, for m trials and leverages h, as if each row had gained h/2
    successes and h/2 failures. Standard errors come from (XᵀWX)⁻¹ at the estimate. The function
    need not be concave; this finds the peak that is reached by climbing from zero. A single fit
    that fails raises. In a batch it is NaN, and flagged in `failed`.

    References
    ----------
    Firth (1993), *Biometrika* 80, 27–38.

    Examples
    --------
    No successes in four trials are treated as half a success in five:

    >>> import statbook as sb
    >>> sb.firth_fit([[1]], [0], trials=4).fitted.round(6)
    array([0.1])
    """
    problem, shape = checked_problem(X, y, BINOMIAL, trials=trials)
    n, k = problem.X.shape[-2:]

    def fit(which: Array) -> tuple[Array, ...]:
        own = problem.take(which)
        m = own.weigh(np.ones(n))
        # A change of basis moves the penalty by a constant. Rows with no trials must not hide
        # a single fit's aliased columns.
        basis = orthonormal_basis(own.X if shape else own.X * np.sqrt(m)[:, None])
        own = own.in_basis(basis)
        beta, loglik = _climb(own, np.zeros((len(which), k)), free=k)
        p, W, _ = _logistic(matvec(own.X, beta), m)
        root = basis @ inverse_root(weighted_gram(own.X, W))
        se = np.linalg.norm(root, axis=-1)
        return matvec(basis, beta), se, root @ root.mT, p, np.isnan(loglik)

    result = FirthFit(*fit_in_blocks(fit, shape, n))
    if not shape and result.failed:
        raise ConvergenceError("The penalised fit did not converge. Try fewer terms.")
    return result


@dataclass(frozen=True, repr=False, eq=False)
class FirthLogistic(Model):
    """The result of `firth_logistic`.

    Near separation the penalised likelihood is far from quadratic, so `statistic`, `p_value` and
    `confidence_interval` come from its profile and not from `se`. The intervals of `predict` are
    Wald's. The penalty depends on the design, so no two models' likelihoods can be compared.
    """

    design: Design
    solution: FirthFit
    event: object

    df = np.inf
    _title = "Firth's logistic regression"
    _MODEL_COLUMNS = ("penalised_loglik",)

    @property
    def family(self) -> Family:
        return BINOMIAL

    @property
    def penalised_loglik(self) -> float:
        """ℓ + ½ log det(XᵀWX), with each trial counted as a row of its own."""
        problem, eta = self._problem, self.design.X @ self.solution.coef
        weights = problem.weigh(special.expit(eta) * special.expit(-eta))
        triangle = np.linalg.qr(self.design.X * np.sqrt(weights)[:, None], mode="r")
        loglik = problem.total(problem.y[0] * eta - np.logaddexp(0, eta))
        return float(loglik + np.log(np.abs(np.diag(triangle))).sum())

    @cached_property
    def statistic(self) -> pd.Series:
        """The signed root of the penalised likelihood-ratio statistic for a coefficient of zero."""
        columns = progress(range(len(self.design.terms)), "Profiling")
        rises = np.array([self._profile(j)(0) for j in columns])
        return self._by_term(np.sign(self.solution.coef) * np.sqrt(rises.clip(min=0)))

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """For each coefficient, the values that the penalised likelihood-ratio test accepts."""
        estimates = list(zip(self.solution.coef, self.solution.se, strict=True))
        pairs = enumerate(progress(estimates, "Profiling"))
        limits = [profile_limits(self._profile(j), coef, se, level) for j, (coef, se) in pairs]
        low, high = np.transpose(limits)
        return Interval(self._by_term(low), self._by_term(high))

    @cached_property
    def _problem(self) -> Problem:
        trials = self.design.extras.get("trials")
        return checked_problem(self.design.X, self.design.y, BINOMIAL, trials=trials)[0]

    def _profile(self, j: int) -> Callable[[float], float]:
        """Twice the fall in penalised log-likelihood when coefficient j is held at a value.

        The penalty stays that of the full model.
        """
        order = np.roll(np.arange(len(self.design.terms)), -j - 1)
        # Orthonormal columns, of which only the last involves coefficient j.
        triangle = np.asarray(np.linalg.qr(self.design.X[:, order], mode="r"))
        problem = self._problem.in_basis(np.linalg.inv(triangle)[np.argsort(order)])
        top, top_loglik = _climb(problem, (triangle @ self.solution.coef[order])[None], free=0)
        path, is_sharp = {float(self.solution.coef[j]): top}, _is_sharp(problem, top)
        root = triangle @ self.cov_root[order]
        drift = root @ root[-1] / (root[-1] @ root[-1])  # how the others follow the last

        def refit(starts: Array, last: float) -> tuple[Array, float]:
            starts[:, -1] = last
            copies = problem.take(np.zeros(len(starts), dtype=np.intp))
            # Only the height is wanted, and its error is about the tolerance itself.
            ends, logliks = _climb(copies, starts, free=len(order) - 1, tolerance=1e-11)
            best = np.nan_to_num(logliks, nan=-np.inf).argmax()
            return ends[[best]], logliks[best]

        def rise(value: float) -> float:
            known = path[min(path, key=lambda visited: abs(visited - value))]
            last, end = triangle[-1, -1] * value, None
            if is_sharp:
                end, loglik = refit(known + drift * (last - known[0, -1]), last)
            if end is None or not _is_sharp(problem, end):
                # The profile may have several ridges, so start both from nearby and from afresh.
                scaled = known * last / (known[0, -1] or np.inf)
                end, loglik = refit(np.vstack([scaled, known, 0 * known]), last)
            if np.isnan(loglik):
                raise ConvergenceError(f"The profile of {self.design.terms[j]} did not converge.")
            path[value] = end
            return float(2 * (top_loglik[0] - loglik))

        return rise

    def _notes(self) -> list[str]:
        about = (
            f"n = {self.nobs}; tests and 95% intervals are from the penalised profile likelihood"
        )
        return [about, *event_note(self.design, self.event)]


def firth_logistic(
    formula: str,
    data: pd.DataFrame | dict[str, Any],
    *,
    trials: RowValues | None = None,
    event: object = None,
) -> FirthLogistic:
    """Fit a logistic regression by maximising ℓ(β) + ½ log det(XᵀWX).

    The estimates are finite even for separated data, and lack the leading term of the maximum
    likelihood estimate's bias. Tests and intervals are approximate. The arguments are as for a
    binomial `glm`; `firth_fit` does the work, and states its limits. Estimates, tests and intervals
    are those of R's logistf, but `se` comes from (XᵀWX)⁻¹ and is larger than logistf's.

    References
    ----------
    Firth (1993), *Biometrika* 80, 27–38.
    Heinze and Schemper (2002), *Statistics in Medicine* 21, 2409–2419.

    Examples
    --------
    In a 2 × 2 table the penalty adds ½ to each cell, which here gives (3.5/0.5)/(1.5/1.5):

    >>> import numpy as np
    >>> import statbook as sb
    >>> fit = sb.firth_logistic("y ~ x", {"x": [0, 0, 1, 1, 1], "y": [0, 1, 1, 1, 1]})
    >>> round(float(np.exp(fit.coef["x"])), 4)
    7.0
    """
    design, _, event = binomial_design(formula, data, event, trials=trials)
    with design.naming_columns():
        solution = firth_fit(design.X, design.y, trials=design.extras.get("trials"))
    return FirthLogistic(design, solution, event)
