"""Zero-inflated Poisson and negative binomial regression, by EM and then Newton's method."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, special

from statbook.core.checks import Array, as_numbers, check_labels, check_option
from statbook.core.coefficients import Coefficients
from statbook.core.errors import ConvergenceError, SeparationError, listing
from statbook.core.families import POISSON, Family, negative_binomial_family
from statbook.core.linalg import orthonormal_basis, weighted_gram
from statbook.core.links import LOG
from statbook.core.newton import Maximum, Restrain, Slopes, maximise
from statbook.core.report import Report, format_number
from statbook.counts.count_density import tally
from statbook.counts.negative_binomial import TOLERANCE, Counts, held_on_boundary
from statbook.formula.design import Design, build_design
from statbook.formula.variables import RowValues
from statbook.generalized.irls import irls
from statbook.generalized.problem import checked_problem
from statbook.results.model import Data, LikelihoodModel, Predictor, Scale

_MOST_EM_STEPS = 30
_SLOW = 1e-3  # a rise in the log-likelihood, per row, at which EM hands over
_STILL = 1e-2  # the most that a last step at a real peak moves any linear predictor


def em_step(model: "Mixture", gamma: Array, beta: Array) -> tuple[Array, Array]:
    """One round of EM. For a negative binomial count part, β ends with 1/shape."""
    Z, counts = model.Z, model.counts

    # E step: each zero's probability of being structural.
    pi = special.expit(gamma @ Z.T)
    f = np.exp(counts.log_p(beta))  # at a zero, this is f(0)
    w = np.where(counts.y == 0, pi / (pi + (1 - pi) * f), 0)

    # M step: improve a logistic regression of w, and a count regression with weights 1 − w.
    zero_part = partial(_logistic_likelihood, Z, w)
    count_part = model.weighted_counts(1 - w).likelihood
    gamma = maximise(zero_part, gamma, most_steps=1).point
    beta = maximise(count_part, beta, most_steps=1, restrain=model.restrain).point
    return gamma, beta


def _logistic_likelihood(Z: Array, w: Array, gamma: Array, which: Array) -> Slopes:
    log_odds = gamma @ Z.T
    pi = special.expit(log_odds)
    loglik = np.sum(w * log_odds - _softplus(log_odds), axis=-1)
    return Slopes(loglik, (w - pi) @ Z, weighted_gram(Z, pi * (1 - pi)))


def _softplus(x: Array) -> Array:
    """log(1 + eˣ), or −log(1 − p) for log odds x. It is several times quicker than `logaddexp`."""
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))))


@dataclass(frozen=True, eq=False)
class Mixture:
    """One data set. A point is a single row: γ for the columns of `Z`, then the count part's."""

    Z: Array
    counts: Counts
    has_tau: bool

    @property
    def restrain(self) -> Restrain | None:
        return self.counts.restrain if self.has_tau else None

    def split(self, point: Array) -> tuple[Array, Array]:
        return point[:, : self.Z.shape[1]], point[:, self.Z.shape[1] :]

    def weighted_counts(self, weights: Array) -> Counts:
        return replace(self.counts, problem=replace(self.counts.problem, prior=weights))

    def loglik_and_posterior(self, gamma: Array, log_f: Array) -> tuple[Array, Array]:
        """Σ log{π·[y = 0] + (1 − π)f(y)}, less −Σ log y!; and the E step's w, from logarithms."""
        log_odds, is_zero = gamma @ self.Z.T, self.counts.y == 0
        rows = log_f + is_zero * _softplus(log_odds - log_f) - _softplus(log_odds)
        return rows.sum(axis=-1), is_zero * special.expit(log_odds - log_f)

    def likelihood(self, point: Array, which: Array) -> Slopes:
        """The information is that of the M step's two fits, less the cost of the hidden labels."""
        gamma, beta = self.split(point)
        rows = self.counts.row_slopes(beta)
        loglik, w = self.loglik_and_posterior(gamma, rows.log_p)
        zero_part = _logistic_likelihood(self.Z, w, gamma, which)
        count_part = self.weighted_counts(1 - w).add_up(rows)
        as_if_known = linalg.block_diag(zero_part.information[0], count_part.information[0])

        # How far a zero's score would swing if it were known to be structural, and not a count.
        zeros = np.flatnonzero(w[0])
        swing = [self.Z[zeros], -rows.eta[0, zeros, None] * self.counts.problem.X[zeros]]
        swing += [] if rows.tau is None else [-rows.tau[0, zeros, None]]
        missing = weighted_gram(np.hstack(swing), (w * (1 - w))[:, zeros])
        slopes = Slopes(
            loglik, np.hstack([zero_part.score, count_part.score]), as_if_known - missing
        )
        return held_on_boundary(slopes, point[:, -1]) if self.has_tau else slopes

    def climb(self, gamma: Array, beta: Array) -> tuple[Maximum, list[tuple[Array, Array]]]:
        """Run EM while it makes good progress, then Newton's method. Returns EM's path as well."""
        path: list[tuple[Array, Array]] = []
        while True:
            loglik = self.loglik_and_posterior(gamma, self.counts.log_p(beta))[0]
            is_slow = bool(path) and not loglik - path[-1][1] > _SLOW * len(self.Z)
            path.append((np.hstack([gamma, beta]), loglik))
            if is_slow or len(path) > _MOST_EM_STEPS:
                break
            gamma, beta = em_step(self, gamma, beta)
        top = maximise(self.likelihood, path[-1][0], restrain=self.restrain, tolerance=TOLERANCE)
        return top, path


@dataclass(frozen=True, repr=False, eq=False)
class Part(Coefficients):
    """The coefficients of one of the two regressions, with their rows of the covariance's root."""

    design: Design
    estimate: Array
    root: Array

    df = np.inf

    @property
    def coef(self) -> pd.Series:
        return pd.Series(self.estimate, self.design.terms, copy=True)

    @property
    def se(self) -> pd.Series:
        return pd.Series(np.linalg.norm(self.root, axis=-1), self.design.terms)

    def term_table(self, level: float = 0.95) -> pd.DataFrame:
        """A row per coefficient: coef, se, statistic, p_value, ci_low, ci_high."""
        return pd.DataFrame(self._term_columns(level))

    def _report(self) -> Report:
        return Report(self.design.formula, self.design.terms, self._term_columns())


@dataclass(frozen=True, repr=False, eq=False)
class ZeroInflatedModel(LikelihoodModel):
    """The result of `zero_inflated`.

    `predict` estimates the overall mean (1 − π)μ, with intervals by the delta method for its log.
    Its further columns are `count_mean` (μ), `structural` (π) and `any_zero`, the chance of a zero
    of either kind. `all_coef` and `cov` cover both parts.

    Attributes
    ----------
    coef, se, statistic, p_value : Series
        For the log of the count part's mean. The tests are Wald's.
    zero : Part
        The same, for the log odds of a structural zero.
    shape, shape_se : float
        Infinite and NaN for the Poisson family, and for a negative binomial shape `on_boundary`.
    posterior : Series
        The probability that each row is a structural zero, given its response.
    history : DataFrame
        A row for the start and for each step: its `method`, the parameters reached, and `loglik`.
    """

    design: Design
    count: Part
    zero: Part
    has_shape: bool
    shape: float
    shape_se: float
    loglik: float
    posterior: pd.Series
    history: pd.DataFrame

    df = np.inf
    _MODEL_COLUMNS = ("loglik", "aic", "bic", "shape", "shape_se")

    @property
    def family(self) -> Family:
        """The count part's, under a name that `zero_inflated` takes to mean the same model."""
        own = POISSON if self.shape == np.inf else negative_binomial_family(self.shape)
        return replace(own, name=f"zero_inflated_{self._distribution}")

    @property
    def designs(self) -> list[Design]:
        return [self.design, self.zero.design]

    @property
    def coef(self) -> pd.Series:
        return self.count.coef

    @property
    def all_coef(self) -> pd.Series:
        return pd.Series(np.append(self.count.estimate, self.zero.estimate), _terms(*self.designs))

    @property
    def cov_root(self) -> Array:
        return np.vstack([self.count.root, self.zero.root])

    @property
    def parameters(self) -> int:
        return len(self.cov_root) + self.has_shape

    @property
    def on_boundary(self) -> bool:
        """Whether a negative binomial count part turned out to be Poisson."""
        return self.has_shape and self.shape == np.inf

    def predictor(
        self, data: Data | None = None, *, offset: RowValues | None = None, random: bool = True
    ) -> Predictor:
        """The log of the overall mean, log μ + log(1 − π), with its gradient in both parts."""
        count, Z = super().predictor(data, offset=offset), self._zero_columns(data)
        log_odds = Z @ self.zero.estimate
        gradient = np.hstack([count.gradient, -special.expit(log_odds)[:, None] * Z])
        return Predictor(count.eta - _softplus(log_odds), gradient, count.index)

    def scale_note(self, scale: Scale, *, random: bool = False) -> str:
        return "overall mean" if scale == "response" else "log of the overall mean"

    @property
    def coefficient_note(self) -> str:
        return "Log of the count part's mean; for (zero) terms, log odds of a structural zero"

    def cdf(self, y: ArrayLike) -> Array:
        """P(Y ≤ y) under each row's fitted distribution."""
        check_labels(**{"the fitted rows": self.posterior, "y": y})
        y, (mu, pi) = as_numbers("y", y), self._both_parts(None, None)
        return np.asarray(pi * (y >= 0) + (1 - pi) * self._count_cdf(y, mu))

    def _further_predictions(self, data: Data | None, offset: RowValues | None) -> dict[str, Array]:
        mu, pi = self._both_parts(data, offset)
        any_zero = pi + (1 - pi) * self._count_cdf(np.zeros(1), mu)
        return {"count_mean": mu, "structural": pi, "any_zero": any_zero}

    def _both_parts(self, data: Data | None, offset: RowValues | None) -> tuple[Array, Array]:
        """Each row's μ and π."""
        log_mu = super().predictor(data, offset=offset).eta
        return np.exp(log_mu), special.expit(self._zero_columns(data) @ self.zero.estimate)

    def _zero_columns(self, data: Data | None) -> Array:
        return (self.zero.design if data is None else self.zero.design.at(data)).X

    def _count_cdf(self, y: Array, mu: Array) -> Array:
        cdf = self.family.cdf
        assert cdf is not None  # only a quasi family lacks one
        return cdf(y, mu, np.ones(1), np.ones(1))

    @property
    def _distribution(self) -> str:
        return "negative_binomial" if self.has_shape else "poisson"

    @property
    def _title(self) -> str:
        return f"Zero-inflated regression ({self._distribution})"

    def _row_columns(self) -> dict[str, Any]:
        return {**super()._row_columns(), "posterior": self.posterior.to_numpy()}

    def _notes(self) -> list[str]:
        notes = [
            f"n = {self.nobs}, log-likelihood = {self.loglik:.2f}; Wald intervals are 95%",
            "Terms marked (zero) are for the log odds of a structural zero",
        ]
        if self.on_boundary:
            notes.append("The shape is on its boundary, so the count part is Poisson")
        elif self.has_shape:
            notes.append(f"shape = {format_number(self.shape)} (se {format_number(self.shape_se)})")
        return notes

    def _report(self) -> Report:
        table = pd.concat([self.term_table(), self.zero.term_table()])
        columns = {name: table[name].to_numpy() for name in table.columns}
        return replace(super()._report(), rows=_terms(*self.designs), columns=columns)


def _terms(count: Design, zero: Design) -> list[str]:
    return [*count.terms, *(f"{term} (zero)" for term in zero.terms)]


def zero_inflated(
    formula: str,
    data: pd.DataFrame | dict[str, Any],
    *,
    zero: str = "~ 1",
    family: str | Family = "poisson",
    offset: RowValues | None = None,
) -> ZeroInflatedModel:
    """Fit P(y) = π·[y = 0] + (1 − π)f(y; μ), with log μ = offset + Xβ and logit π = Zγ.

    EM starts the climb, each M step being one Newton step of each weighted fit. When it slows,
    Newton's method on the whole likelihood finishes. Standard errors come from the observed
    information of all the parameters. The likelihood can have several peaks, and this finds one.

    Parameters
    ----------
    formula, data, offset
        The count part, as for `glm`. A row that misses a value for either part is left out of both.
    zero : str
        The terms for the log odds of a structural zero, such as "~ age". By default, a constant.
    family : {"poisson", "negative_binomial"}, or the `family` of another such fit
        The distribution f. A negative binomial's shape is estimated, and may be `on_boundary`.

    Raises
    ------
    ConvergenceError
        If there are no excess zeros, or the chance of a structural zero goes to 0 or 1 in some
        rows. Then γ is infinite and has no standard error.
    SeparationError
        If a term picks out rows with only zeros, or a term of `zero` picks out rows with none.

    References
    ----------
    Lambert (1992), *Technometrics* 34, 1–14.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.zero_inflated("y ~ 1", {"y": [0, 0, 0, 0, 1, 2, 2, 3, 3, 4]})
    >>> fit.predict({"row": [1]})[["estimate", "any_zero"]].round(3)
    overall mean  estimate  any_zero
    0                  1.5       0.4
    """
    has_shape = _has_shape(family)
    design, zero_design = _designs(formula, zero, data, offset)
    problem = checked_problem(design.X, design.y, POISSON, offset=design.extras.get("offset"))[0]
    if design.y.all():
        raise ValueError(f"{design.response} has no zeros, so there is nothing to inflate.")
    beta = _first_fit(design, design.y, "poisson", problem.offset)
    gamma = _first_fit(zero_design, design.y == 0, "binomial", None)

    # In these bases the columns are uncorrelated, and their units cannot affect convergence.
    count_basis, zero_basis = orthonormal_basis(design.X), orthonormal_basis(zero_design.X)
    counts = Counts(problem.in_basis(count_basis), *tally(problem.y))
    model = Mixture(zero_design.X @ zero_basis, counts, has_shape)
    q, p = len(gamma), len(beta)
    gamma, beta = np.linalg.solve(zero_basis, gamma), np.linalg.solve(count_basis, beta)
    with np.errstate(all="ignore"):  # a shape may be infinite, and a chance may underflow
        top, em_path = model.climb(gamma[None], np.append(beta, np.ones(int(has_shape)))[None])
        _require_finite_peak(model, top, zero_design, zero_basis)
        points, logliks = map(np.concatenate, zip(*em_path, *top.path, strict=True))
        shapes = 1 / points[:, -1] if has_shape else np.full(len(points), np.inf)
        w = model.loglik_and_posterior(top.point[:, :q], counts.log_p(top.point[:, q:]))[1]

    gammas, betas = points[:, :q] @ zero_basis.T, points[:, q : q + p] @ count_basis.T
    history = pd.DataFrame(
        np.column_stack([betas, gammas, shapes, logliks + counts.constant]),
        columns=[*_terms(design, zero_design), "shape", "loglik"],
    )
    methods = ["start"] + ["EM"] * (len(em_path) - 1) + ["Newton"] * len(top.path)
    history.insert(0, "method", methods, allow_duplicates=True)

    root, shape = top.root[0], float(shapes[-1])
    return ZeroInflatedModel(
        design,
        count=Part(design, betas[-1], count_basis @ root[q : q + p]),
        zero=Part(zero_design, gammas[-1], zero_basis @ root[:q]),
        has_shape=has_shape,
        shape=shape,
        shape_se=float(np.linalg.norm(root[-1])) * shape**2 if shape < np.inf else np.nan,
        loglik=float(logliks[-1] + counts.constant[0]),
        posterior=pd.Series(w[0], design.index, name="posterior"),
        history=history,
    )


def _has_shape(family: str | Family) -> bool:
    """Whether `family` asks for a negative binomial count part. One of known shape is refused."""
    if isinstance(family, Family) and family.link is LOG and family.name != "negative_binomial":
        family = family.name.removeprefix("zero_inflated_")
    check_option("family", family, ("poisson", "negative_binomial"))
    return family == "negative_binomial"


def _designs(
    formula: str, zero: str, data: object, offset: RowValues | None
) -> tuple[Design, Design]:
    """Both designs, on the rows that are complete for both."""
    if not (isinstance(zero, str) and zero.lstrip().startswith("~")):
        raise ValueError(f"zero must be a formula with no response, such as '~ x', not {zero!r}.")
    design = build_design(formula, data, also=[zero], offset=offset)
    return design, design.with_terms(zero)


def _first_fit(design: Design, y: Array, family: str, offset: Array | None) -> Array:
    """Starting coefficients. Whatever separates this plain GLM separates the mixture too."""
    try:
        with design.naming_columns():
            return irls(design.X, y, family=family, offset=offset).coef
    except SeparationError as error:
        if family == "poisson":
            raise
        evidence = "some rows can be told to be zero, or not zero, without error"
        remedy = "Simplify zero=, or merge sparse levels."
        raise SeparationError(error.columns, evidence, remedy) from None


def _require_finite_peak(model: Mixture, top: Maximum, design: Design, basis: Array) -> None:
    """An infinite estimate shows as a last step that gains nothing, yet still moves predictions."""
    columns = np.hstack([model.Z, model.counts.problem.X])
    movement = np.abs(columns) @ np.abs(top.last_step[0, : columns.shape[1]])
    if not top.failed[0] and movement.max() < _STILL:
        return
    (gamma,) = model.split(top.point)[0]
    log_odds = model.Z @ gamma
    if special.expit(log_odds).max() < 1e-6:
        raise ConvergenceError(
            f"{design.response} has no excess zeros: the likelihood is highest with no structural "
            "zeros at all. Use glm() or negative_binomial()."
        )
    if np.abs(log_odds).max() > 15:
        sizes = np.abs(basis @ gamma) * np.ptp(design.X, axis=0)
        terms = [term for term, size in zip(design.terms, sizes, strict=True) if size > 10]
        raise ConvergenceError(
            "The chance of a structural zero goes to 0 or 1 in some rows, so the estimate is "
            f"infinite. Simplify zero=, looking first at {listing(terms or design.terms)}; or if "
            "no excess zeros are then left, use a model without inflation."
        )
    raise ConvergenceError(
        "The fit found no single peak: these data may not tell structural zeros from small counts. "
        "Try fewer terms, or a model without inflation."
    )
