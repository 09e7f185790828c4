"""Bayesian linear regression with a conjugate prior, on arrays and through a formula."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import (
    Array,
    Seed,
    as_numbers,
    check_labels,
    checked_arrays,
    labels_of,
    match_labels,
)
from statbook.core.errors import suggestion
from statbook.core.linalg import matvec, solve
from statbook.core.report import Report, Reported, batch_report, format_number
from statbook.core.squares import length, sum_of_squares
from statbook.core.wald import Interval, wald_interval
from statbook.formula.design import Design, build_design
from statbook.linear.least_squares import EXACT
from statbook.results.model import Data, Fit


def linear_posterior(
    X: Array, y: Array, m: Array, tau: Array, sigma: float
) -> tuple[Array, Array, Array]:
    """The centre A⁻¹(Xᵀy + Λm) for A = XᵀX + Λ, a root of A⁻¹, and the misfit."""
    # Each prior acts as one more row of data. Together they add Λ to XᵀX, and Λm to Xᵀy.
    root_Lambda = np.diag(sigma / tau)
    X = _append(X, root_Lambda)
    y = _append(y, root_Lambda @ m)
    centre, root = solve(X, y)  # least squares, with root @ root.T = A⁻¹
    residuals = y - matvec(X, centre)
    return centre, root, np.vecdot(residuals, residuals)


def _append(data: Array, rows: Array) -> Array:
    """Add the same rows to every replication of the data."""
    replications = data.shape[: -rows.ndim]
    return np.concatenate([data, np.broadcast_to(rows, replications + rows.shape)], -rows.ndim)


@dataclass(frozen=True, repr=False, eq=False)
class NormalPosterior(Reported):
    """The result of `conjugate_regression`. Leading axes are replications.

    The coefficients are multivariate t on `df` degrees of freedom (normal, if σ is known), with
    centre `coef` and scale matrix sigma² · root @ root.T. And σ² is df · sigma² / χ²(df).
    """

    coef: Array
    root: Array
    sigma: Array
    df: float
    _evidence: Array | None

    @property
    def scale(self) -> Array:
        """The scale of each coefficient's t distribution, the counterpart of a standard error."""
        return self.sigma[..., None] * length(self.root)

    @property
    def sd(self) -> Array:
        """Each coefficient's posterior standard deviation, which is infinite unless df > 2."""
        return self.scale * (1 / np.sqrt(1 - 2 / self.df) if self.df > 2 else np.inf)

    @property
    def failed(self) -> Array:
        """Replications whose posterior is improper. Their scales are NaN."""
        return np.isnan(self.sigma + self.coef[..., 0])

    @property
    def log_marginal_likelihood(self) -> Array:
        """log p(y), which exists only for a proper prior."""
        if self._evidence is None:
            raise ValueError(
                "A flat prior has an arbitrary height, so there is no marginal likelihood. Give "
                "sigma, and a finite prior SD for every coefficient."
            )
        return self._evidence

    def credible_interval(self, level: float = 0.95) -> Interval:
        """The central interval that holds each coefficient with probability `level`."""
        return wald_interval(self.coef, self.scale, level, self.df)

    def probability_below(self, value: ArrayLike = 0) -> Array:
        """The posterior probability that each coefficient is less than `value`."""
        return special.stdtr(self.df, (as_numbers("value", value) - self.coef) / self.scale)

    def sample(self, draws: int, *, rng: Seed = None) -> tuple[Array, Array]:
        """Independent draws of the coefficients (..., draws, p) and of σ (..., draws)."""
        rng, shape = np.random.default_rng(rng), (*self.coef.shape[:-1], draws)
        z = rng.normal(size=(*shape, self.coef.shape[-1]))
        spread = np.ones(shape) if self.df == np.inf else rng.chisquare(self.df, shape) / self.df
        sigma = self.sigma[..., None] / np.sqrt(spread)
        return self.coef[..., None, :] + sigma[..., None] * (z @ self.root.mT), sigma

    def columns(self, level: float = 0.95) -> dict[str, Array]:
        """What a table of the coefficients shows."""
        return {"coef": self.coef, "sd": self.sd, **self.credible_interval(level)._asdict()}

    def _report(self) -> Report:
        if self.coef.ndim > 1:
            return batch_report("Bayesian regression", self.failed)
        rows = [f"column {j}" for j in range(len(self.coef))]
        return Report("Bayesian regression", rows, self.columns(), ["Credible intervals are 95%"])


def conjugate_regression(
    X: ArrayLike,
    y: ArrayLike,
    *,
    prior_mean: ArrayLike = 0,
    prior_sd: ArrayLike = np.inf,
    sigma: float | None = None,
    sigma_df: float = np.inf,
) -> NormalPosterior:
    """Update independent normal priors on β with y = Xβ + ε, for errors ε from N(0, σ²).

    A prior N(m, τ²) acts as one more row of data, so the posterior centre is least squares with
    those rows added: (XᵀX + Λ)⁻¹(Xᵀy + Λm), where Λ is diagonal with entries (sigma / τ)².

    Parameters
    ----------
    X, y : (..., n, p) and (..., n)
        Leading axes are replications. With proper priors n may be less than p, or zero.
    prior_mean, prior_sd : scalar or (p,)
        In the coefficients' own units. An infinite SD, the default, is a flat prior. A
        series or a dictionary is matched by name with the columns of a data frame X.
    sigma, sigma_df : float
        A prior guess at σ, and how many observations it is worth: σ² is distributed as
        sigma_df · sigma² / χ²(sigma_df). By default the guess is certain. If it is not, the prior
        SDs are prior_sd · σ / sigma, as conjugacy requires. With no guess, every prior must be
        flat, that for log σ included, and the intervals are those of least squares.

    References
    ----------
    Gelman and others (2013), *Bayesian Data Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> posterior = sb.conjugate_regression([[1], [1], [1]], [3, 4, 5], prior_sd=1, sigma=1)
    >>> print(posterior.coef, posterior.sd)
    [3.] [0.5]
    """
    terms = labels_of(X)
    X, rows, _ = checked_arrays(X, y=y, may_be_wide=True, may_be_empty=True)
    y, (n, p) = rows["y"], X.shape[-2:]
    m, tau = _checked_prior(prior_mean, prior_sd, terms, p)
    flat = int(np.sum(tau == np.inf))
    guess, worth = _guess(sigma, sigma_df, are_all_flat=flat == p)
    if n < flat + (worth == 0):
        raise ValueError(f"{n} row(s) are too few for flat priors: the posterior is improper.")

    total = sum_of_squares("The response", y)
    coef, root, misfit = linear_posterior(X, y, m, tau, guess)
    if worth == 0:
        exact = misfit <= EXACT * total
        if exact.ndim == 0 and exact:
            raise ValueError("The fit is exact, so the posterior of σ is improper. Give sigma.")
        misfit = np.where(exact, np.nan, misfit)
    df, is_known = worth + n - flat, worth == np.inf
    variance = np.full_like(misfit, guess**2) if is_known else (worth * guess**2 + misfit) / df
    if flat:
        return NormalPosterior(coef, root, np.sqrt(variance), df, None)

    if is_known:
        log_fit = -n / 2 * np.log(guess**2) - misfit / (2 * guess**2)
    else:
        log_fit = _log_area(df, variance) - _log_area(worth, guess**2)
    # The share of the prior's volume that the data leave standing: the price of flexibility.
    log_volume = np.linalg.slogdet(root).logabsdet + np.log(guess / tau).sum()
    evidence = log_fit + log_volume - n / 2 * np.log(2 * np.pi)
    return NormalPosterior(coef, root, np.sqrt(variance), df, evidence)


def _log_area(df: float, variance: Array | float) -> Array:
    """The log of the constant that normalises a scaled inverse chi-square density."""
    return special.gammaln(df / 2) - df / 2 * np.log(df * variance / 2)


def _checked_prior(
    prior_mean: ArrayLike, prior_sd: ArrayLike, terms: list[Any] | None, p: int
) -> tuple[Array, Array]:
    prior_mean = match_labels("prior_mean", prior_mean, terms)
    prior_sd = match_labels("prior_sd", prior_sd, terms)
    check_labels(prior_mean=prior_mean, prior_sd=prior_sd)  # in case X had none to match
    mean, sd = as_numbers("prior_mean", prior_mean), np.asarray(prior_sd, dtype=float)
    if not {mean.shape, sd.shape} <= {(), (p,)}:
        raise ValueError(f"prior_mean and prior_sd each need one value, or {p}: one per column.")
    if not (sd > 0).all():
        raise ValueError("A prior SD must be positive. Use np.inf for a flat prior.")
    if np.any((sd == np.inf) & (mean != 0)):
        raise ValueError("A prior mean has no effect without a finite prior SD.")
    return np.full(p, mean), np.full(p, sd)


def _guess(sigma: float | None, sigma_df: float, *, are_all_flat: bool) -> tuple[float, float]:
    if sigma is None:
        if not are_all_flat or sigma_df != np.inf:
            raise ValueError("A prior SD and sigma_df need sigma, a guess at the errors' SD.")
        return 1, 0
    if not (isinstance(sigma, Real) and 0 < sigma < np.inf and sigma_df > 0):
        raise ValueError(f"sigma and sigma_df must be positive, not {sigma!r} and {sigma_df!r}.")
    return sigma, sigma_df


@dataclass(frozen=True, repr=False, eq=False)
class BayesianModel(Fit):
    """The result of `bayesian_regression`: a `NormalPosterior` with names."""

    design: Design
    posterior: NormalPosterior

    _MODEL_COLUMNS = ("sigma", "df")
    _INTERVALS = ("credible", "prediction")

    @property
    def solution(self) -> NormalPosterior:
        return self.posterior

    @property
    def sd(self) -> pd.Series:
        return self._by_term(self.posterior.sd)

    @property
    def sigma(self) -> float:
        """The updated guess at σ."""
        return float(self.posterior.sigma)

    @property
    def df(self) -> float:
        """How many observations that guess is now worth: infinity, if σ is known."""
        return self.posterior.df

    @property
    def log_marginal_likelihood(self) -> float:
        """log p(y). It compares only models of the same response on the same rows."""
        return float(self.posterior.log_marginal_likelihood)

    @property
    def cov_root(self) -> Array:
        """A root of the posterior's scale matrix, which is its covariance if σ is known."""
        return self.sigma * self.posterior.root

    def uncertainty(self, gradient: Array) -> tuple[Array, float]:
        """The scale and df of the posterior t distribution of each row's combination of β."""
        return length(gradient @ self.cov_root), self.df

    def credible_interval(self, level: float = 0.95) -> Interval:
        """The central interval that holds each coefficient with probability `level`."""
        low, high = self.posterior.credible_interval(level)
        return Interval(self._by_term(low), self._by_term(high))

    def probability_below(self, value: ArrayLike | Mapping[str, float] = 0) -> pd.Series:
        """The posterior probability that each coefficient is less than `value`."""
        limits = match_labels("value", value, self.terms)
        return self._by_term(self.posterior.probability_below(limits))

    def _noise(self, data: Data | None, offset: Any, weights: Any, random: bool) -> Array | float:
        if weights is not None:
            raise ValueError("This model gives every row the same variance. Leave out weights.")
        return self.sigma**2

    def _term_columns(self, level: float = 0.95) -> dict[str, Array]:
        return self.posterior.columns(level)

    @property
    def _title(self) -> str:
        return "Bayesian regression"

    def _notes(self) -> list[str]:
        worth = "(known)" if self.df == np.inf else f"on {self.df:g} df"
        sigma = f"sigma = {format_number(self.sigma)} {worth}"
        return [f"n = {self.nobs}, {sigma}; credible intervals are 95%"]


def bayesian_regression(
    formula: str,
    data: Data,
    *,
    prior: Mapping[str, tuple[float, float]] | None = None,
    sigma: float | None = None,
    sigma_df: float = np.inf,
) -> BayesianModel:
    """Find p(β, σ | y) for y = Xβ + ε, with independent normal errors and a conjugate prior.

    Parameters
    ----------
    formula, data
        As for `ols`.
    prior : mapping from term to (mean, SD), optional
        Independent normal priors. A term that is not listed has a flat one.
    sigma, sigma_df : float
        A guess at σ and the observations that it is worth, as in `conjugate_regression`.

    References
    ----------
    Gelman and others (2013), *Bayesian Data Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> cars = sb.datasets.load("cars")
    >>> fit = sb.bayesian_regression("dist ~ speed", cars, prior={"speed": (3, 0.5)}, sigma=15)
    >>> print(fit.coef["speed"].round(2), fit.sd["speed"].round(2))
    3.56 0.31
    """
    design, prior = build_design(formula, data), {} if prior is None else prior
    if not isinstance(prior, Mapping) or any(np.shape(pair) != (2,) for pair in prior.values()):
        raise ValueError("prior must map each term to (mean, SD), as in {'x': (0, 1)}.")
    for term in prior:
        if term not in design.terms:
            raise ValueError(f"The model has no term {term!r}. {suggestion(term, design.terms)}")
    mean, sd = zip(*(prior.get(term, (0, np.inf)) for term in design.terms), strict=True)
    with design.naming_columns():
        posterior = conjugate_regression(
            design.X, design.y, prior_mean=mean, prior_sd=sd, sigma=sigma, sigma_df=sigma_df
        )
    return BayesianModel(design, posterior)
