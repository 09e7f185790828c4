"""Negative binomial regression with the shape estimated: on arrays, and through a formula.

The search is in τ = 1/shape, so that the Poisson model, τ = 0, is a point that it can reach.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.blocks import fit_in_blocks
from statbook.core.checks import Array
from statbook.core.coefficients import Coefficients
from statbook.core.errors import ConvergenceError
from statbook.core.families import POISSON, negative_binomial_family
from statbook.core.joint_test import JointTest
from statbook.core.linalg import inverse_root, matvec, orthonormal_basis, vecmat, weighted_gram
from statbook.core.newton import Slopes, maximise
from statbook.core.report import dropped_note, format_number, format_p
from statbook.counts.count_density import (
    log_ratio,
    log_ratio_slopes,
    rising_sum,
    rising_sum_slopes,
    tally,
)
from statbook.formula.design import build_design
from statbook.formula.variables import RowValues
from statbook.generalized.glm import GeneralizedLinearModel
from statbook.generalized.irls import irls
from statbook.generalized.problem import Problem
from statbook.results.nesting import in_nested_order

TOLERANCE = 1e-12  # for Newton's method; the derivatives in τ carry some rounding error


def log_probability(counts: "Counts", eta: Array, tau: Array) -> Array:
    """Each row's log P(Y = y) + log y!, for the mean μ = exp(η) and the shape r = 1/τ."""
    y, mu = counts.y, np.exp(eta)
    # log{Γ(y + r)/Γ(r)} − y log r, worked out once for each distinct count.
    gammas = counts.for_each_row(rising_sum(counts.values, tau))
    # r log(1 − q) = −log(1 + τμ)/τ, where q = μ/(μ + r). At τ = 0 it is the Poisson's −μ.
    r_term = -mu * log_ratio(tau * mu)
    # y log q + y log r = y{log μ + log(1 − q)}.
    y_term = y * (eta + tau * r_term)
    return np.asarray(gammas + y_term + r_term)


class RowSlopes(NamedTuple):
    """Each row's log-probability, and its first and second derivatives in η and τ."""

    log_p: Array
    eta: Array
    eta_eta: Array
    tau: Array | None = None
    eta_tau: Array | None = None
    tau_tau: Array | None = None


@dataclass(frozen=True, eq=False)
class Counts:
    """A batch of count regressions, with the `tally` of their responses.

    A *point* has a row for each: β and then τ, or for a Poisson regression β alone.
    """

    problem: Problem
    values: Array
    places: Array

    @property
    def y(self) -> Array:
        return self.problem.y

    @property
    def constant(self) -> Array:
        """−Σ log y!, which every log-likelihood here leaves out."""
        return np.asarray(-self.for_each_row(special.gammaln(self.values + 1)).sum(axis=-1))

    def take(self, which: Array) -> "Counts":
        if len(which) == len(self.y):
            return self
        return Counts(self.problem.take(which), self.values[which], self.places[which])

    def for_each_row(self, by_value: Array) -> Array:
        """Spread results for the distinct counts over the rows that have them."""
        return by_value.take(self._flat_places)

    @cached_property
    def _flat_places(self) -> Array:
        return self.places + self.values.shape[1] * np.arange(len(self.values))[:, None]

    def has_tau(self, point: Array) -> bool:
        return bool(point.shape[1] > self.problem.X.shape[-1])

    def eta(self, point: Array) -> Array:
        return self.problem.linear_predictor(point[:, : self.problem.X.shape[-1]])

    def log_p(self, point: Array) -> Array:
        """Each row's log P(Y = y) + log y!."""
        eta = self.eta(point)
        if self.has_tau(point):
            return log_probability(self, eta, point[:, -1:])
        return np.asarray(self.y * eta - np.exp(eta))

    def row_slopes(self, point: Array) -> RowSlopes:
        y, mu, tau = self.y, np.exp(self.eta(point)), point[:, -1:]
        if not self.has_tau(point):
            return RowSlopes(self.log_p(point), y - mu, -mu)
        shrink, (h1, h2) = 1 / (1 + tau * mu), log_ratio_slopes(tau * mu)
        weight, score, square = mu * shrink, (y - mu) * shrink, mu * mu
        first, second = map(self.for_each_row, rising_sum_slopes(self.values, tau))
        return RowSlopes(
            log_p=self.log_p(point),
            eta=score,
            eta_eta=-weight * (1 + tau * score),
            tau=first - y * weight - square * h1,
            eta_tau=-weight * score,
            tau_tau=second + y * weight**2 - square * mu * h2,
        )

    def add_up(self, rows: RowSlopes) -> Slopes:
        """The log-likelihood, score and observed information, with the problem's weights."""
        X, weigh, total = self.problem.X, self.problem.weigh, self.problem.total
        score, information = vecmat(weigh(rows.eta), X), -weighted_gram(X, weigh(rows.eta_eta))
        if rows.tau is not None and rows.eta_tau is not None and rows.tau_tau is not None:
            score = np.column_stack([score, total(rows.tau)])
            edge = -np.column_stack([vecmat(weigh(rows.eta_tau), X), total(rows.tau_tau)])
            information = np.block([[information, edge[:, :-1, None]], [edge[:, None]]])
        return Slopes(total(rows.log_p), score, information)

    def likelihood(self, point: Array, which: Array) -> Slopes:
        own = self.take(which)
        slopes = own.add_up(own.row_slopes(point))
        return held_on_boundary(slopes, point[:, -1]) if self.has_tau(point) else slopes

    def restrain(self, point: Array, step: Array, which: Array) -> Array:
        """Bring τ, the last of any point, down to 0 by stages, so as not to leap over a peak."""
        tau = point[:, -1]
        is_negligible = tau * self.values[which].max(axis=-1) <= 0.1  # even to the largest count
        room = np.where(is_negligible, tau, 0.75 * tau)
        is_long = step[:, -1] < -room
        step = step * np.where(is_long & (tau > 0), room / -step[:, -1], 1)[:, None]
        step[is_long, -1] = -room[is_long]  # exactly, so that τ can land on 0
        return step


def held_on_boundary(slopes: Slopes, tau: Array) -> Slopes:
    """Where τ is 0 and the score would push it lower, leave only the other parameters free."""
    is_held = (tau == 0) & (slopes.score[:, -1] <= 0)
    slopes.score[is_held, -1] = 0
    slopes.information[is_held, -1, :] = slopes.information[is_held, :, -1] = 0
    slopes.information[is_held, -1, -1] = 1
    return slopes


@np.errstate(all="ignore")  # a shape may be infinite, and a failed fit is NaN
def _fit_block(problem: Problem, poisson_coef: Array) -> tuple[Array, ...]:
    """The fields of a `NegativeBinomialFit`, in order."""
    basis = orthonormal_basis(problem.X)
    counts = Counts(problem.in_basis(basis), *tally(problem.y))
    beta = np.linalg.solve(basis, poisson_coef[..., None])[..., 0]
    poisson_loglik = counts.log_p(beta).sum(axis=-1)

    # A peak on the boundary can hide a higher one inside, so the search never starts from zero.
    y, mu = counts.y, np.exp(counts.eta(beta))
    by_moments = np.sum((y - mu) ** 2 - y, axis=-1) / np.sum(mu**2, axis=-1)
    start = np.column_stack([beta, np.maximum(by_moments, 0.5)])
    top = maximise(counts.likelihood, start, restrain=counts.restrain, tolerance=TOLERANCE)

    is_poisson = (top.point[:, -1] == 0) | (top.loglik <= poisson_loglik)
    beta = np.where(is_poisson[:, None], beta, top.point[:, :-1])
    tau = np.where(is_poisson, 0, top.point[:, -1])
    gain = np.where(is_poisson, 0, top.loglik - poisson_loglik)

    mu = np.exp(counts.eta(beta))
    root = basis @ inverse_root(weighted_gram(counts.problem.X, mu / (1 + tau[:, None] * mu)))
    se = np.linalg.norm(root, axis=-1)
    shape_se = np.where(is_poisson, np.nan, np.linalg.norm(top.root[:, -1], axis=-1) / tau**2)
    loglik = poisson_loglik + gain + counts.constant
    fields = matvec(basis, beta), se, mu, 1 / tau, shape_se, loglik, 2 * gain
    failed = top.failed | np.isnan(se).any(axis=-1)
    for values in fields:
        values[failed] = np.nan
    return *fields, failed


@dataclass(frozen=True, repr=False, eq=False)
class NegativeBinomialFit(Coefficients):
    """The result of `negative_binomial_fit`. Leading axes of every field are replications.

    Attributes
    ----------
    coef, se : (..., p)
        The standard errors are from the expected information, in which β and the shape are
        uncorrelated.
    shape, shape_se : (...)
        The r of Var(Y) = μ + μ²/r, and its standard error from the observed information of all the
        parameters. On the boundary they are infinite and NaN.
    loglik, overdispersion_statistic : (...)
        The log-likelihood, and twice its excess over that of the Poisson fit.
    """

    coef: Array
    se: Array
    fitted: Array
    shape: Array
    shape_se: Array
    loglik: Array
    overdispersion_statistic: Array
    failed: Array

    df = np.inf
    _title = "Negative binomial regression"

    @property
    def on_boundary(self) -> Array:
        """Whether no overdispersion was found, so that the fit is the Poisson one."""
        return np.isinf(self.shape)

    @property
    def overdispersion_p_value(self) -> Array:
        """The likelihood-ratio test of the Poisson model: on a boundary, half the tail of χ²₁."""
        statistic = self.overdispersion_statistic
        return np.where(statistic == 0, 1, special.chdtrc(1, statistic) / 2)[()]

    def shape_note(self) -> str:
        """The shape of a single fit, in words."""
        if self.on_boundary:
            return "No overdispersion: the shape is on its boundary, so this is the Poisson fit"
        return (
            f"shape = {format_number(float(self.shape))} "
            f"(se {format_number(float(self.shape_se))}); "
            f"p-value against the Poisson model {format_p(float(self.overdispersion_p_value))}"
        )

    def _notes(self) -> list[str]:
        return [self.shape_note()]


def negative_binomial_fit(
    X: ArrayLike, y: ArrayLike, *, offset: ArrayLike | None = None
) -> NegativeBinomialFit:
    """Fit log μ = offset + Xβ to counts with variance μ + μ²/r, by maximum likelihood in β and r.

    Newton's method works on β and τ = 1/r together, from the Poisson fit and a positive τ. If it
    finds nothing better than the Poisson fit, that is the answer, with an infinite shape.

    Parameters
    ----------
    X, y, offset
        As for `irls`. Leading axes are replications.

    Returns
    -------
    NegativeBinomialFit
        A single fit that fails raises, as `irls` does. In a batch it is NaN, and flagged in
        `failed`. In a small sample the shape tends to be too large and the standard errors too
        small, and the likelihood can have several peaks, of which this finds one.

    References
    ----------
    Lawless (1987), *Canadian Journal of Statistics* 15, 209–225.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> fits = sb.negative_binomial_fit(np.ones((6, 1)), [[0, 1, 1, 2, 7, 13], [3, 4, 4, 4, 4, 5]])
    >>> np.exp(fits.coef[:, 0]).round(3), fits.on_boundary
    (array([4., 4.]), array([False,  True]))
    """
    poisson = irls(X, y, family=POISSON, offset=offset)
    problem, (n, p) = poisson.problem, poisson.problem.X.shape[-2:]

    def fit(which: Array) -> tuple[Array, ...]:
        return _fit_block(problem.take(which), poisson.coef.reshape(-1, p)[which])

    result = NegativeBinomialFit(*fit_in_blocks(fit, np.shape(poisson.failed), n))
    if np.ndim(result.failed) == 0 and result.failed:
        raise ConvergenceError("The search for the shape did not converge. Try fewer terms.")
    return result


@dataclass(frozen=True, repr=False, eq=False)
class NegativeBinomialModel(GeneralizedLinearModel):
    """The result of `negative_binomial`: the GLM at the estimated shape.

    As in R, deviances, profile intervals and `analysis_of_deviance` hold that shape fixed, and
    AIC and BIC count it as a parameter. `compare` lets each model have its own.
    """

    joint: NegativeBinomialFit = field(kw_only=True)

    _title = "Negative binomial regression"

    @property
    def shape(self) -> float:
        """The r of Var(Y) = μ + μ²/r, which R calls theta. It is infinite on the boundary."""
        return float(self.joint.shape)

    @property
    def shape_se(self) -> float:
        """From the observed information of all the parameters. NaN on the boundary."""
        return float(self.joint.shape_se)

    @property
    def on_boundary(self) -> bool:
        """Whether no overdispersion was found, so that the fit is the Poisson one."""
        return bool(self.joint.on_boundary)

    @property
    def overdispersion_statistic(self) -> float:
        """The likelihood-ratio statistic against the Poisson model."""
        return float(self.joint.overdispersion_statistic)

    @property
    def overdispersion_p_value(self) -> float:
        """Half the χ²₁ tail of that statistic, since the Poisson model is on a boundary."""
        return float(self.joint.overdispersion_p_value)

    @property
    def loglik(self) -> float:
        return float(self.joint.loglik)

    def model_table(self) -> pd.DataFrame:
        """A GLM's one row, followed by the shape and its standard error."""
        return super().model_table().assign(shape=self.shape, shape_se=self.shape_se)

    def compare(self, other: "NegativeBinomialModel") -> JointTest:
        """The likelihood-ratio test between two nested fits, in either order."""
        if not isinstance(other, NegativeBinomialModel):
            raise ValueError(
                "Both fits must come from negative_binomial(). For the test against the Poisson "
                "model, see overdispersion_p_value."
            )
        smaller, larger = in_nested_order(self, other)
        notes = [
            f"{fit.design.formula}: log-likelihood = {fit.loglik:.2f}, "
            f"shape = {format_number(fit.shape)}"
            for fit in (smaller, larger)
        ]
        statistic = max(2 * (larger.loglik - smaller.loglik), 0)
        df, notes = smaller.df_residual - larger.df_residual, notes + dropped_note(self.dropped)
        return JointTest("Likelihood-ratio test", statistic, df, notes)

    @property
    def parameters(self) -> int:
        return len(self.design.terms) + 1

    def _notes(self) -> list[str]:
        summary = f"n = {self.nobs}, log-likelihood = {self.loglik:.2f}; Wald intervals are 95%"
        return [summary, self.joint.shape_note()]


def negative_binomial(
    formula: str, data: pd.DataFrame | dict[str, Any], *, offset: RowValues | None = None
) -> NegativeBinomialModel:
    """Fit log μ = offset + Xβ to counts with variance μ + μ²/r, estimating the shape r as well.

    If the counts vary no more than Poisson counts would, the result is the Poisson fit, with an
    infinite `shape` and `on_boundary` true. For a known shape, another link or weights, give `glm`
    a `negative_binomial_family`. `negative_binomial_fit` has the method and its limits.

    Parameters
    ----------
    formula, data, offset
        As for `glm`.

    References
    ----------
    Lawless (1987), *Canadian Journal of Statistics* 15, 209–225.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.negative_binomial("days ~ ethnicity", sb.datasets.load("quine"))
    >>> print(round(fit.shape, 2), fit.se.round(3).tolist())
    1.16 [0.115, 0.16]
    """
    design = build_design(formula, data, offset=offset)
    shift = design.extras.get("offset")
    with design.naming_columns():
        joint = negative_binomial_fit(design.X, design.y, offset=shift)
    family = POISSON if joint.on_boundary else negative_binomial_family(float(joint.shape))
    solution = irls(design.X, design.y, family=family, offset=shift, start=joint.coef)
    return NegativeBinomialModel(design, solution, joint=joint)
