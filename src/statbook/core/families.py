"""Response families: how the variance depends on the mean, and what counts as a poor fit.

Throughout, a binomial response is a proportion, and Var(Y) = φ V(μ) / weight.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, SupportsIndex

import numpy as np
from scipy import special

from statbook.core import densities
from statbook.core.checks import Array, check_option
from statbook.core.links import IDENTITY, INVERSE, INVERSE_SQUARED, LOG, LOGIT, Link, as_link

_POSITIVE = (0, np.inf)


@dataclass(frozen=True, repr=False)
class Family:
    """A variance function, with the link in use.

    Attributes
    ----------
    variance, unit_deviance : functions of arrays
        V(μ), and d(y, μ) = 2 ∫ (y − t) / V(t) dt from μ to y.
    bounds : (low, high)
        The mean lies strictly between these.
    loglik : function of (y, μ, weights, trials), or None for a quasi family
        The log-likelihood, constants included. `weights` leaves out the trials.
    is_discrete : bool
        Whether the response is a count. The dispersion φ is then 1; otherwise it is estimated.
    canonical : Link or None
        The link whose dμ/dη is V(μ) exactly, which saves computing it.
    cdf : function of (y, μ, dispersion, trials), or None for a quasi family
        P(Y ≤ y) for one observation. Here a binomial y counts successes, and `dispersion` is the
        row's own, φ/weight, which a family for counts has no use for.
    """

    name: str
    link: Link
    variance: Callable[[Array], Array]
    unit_deviance: Callable[[Array, Array], Array]
    bounds: tuple[float, float] = (-np.inf, np.inf)
    loglik: Callable[[Array, Array, Array, Array], Array] | None = None
    is_discrete: bool = False
    canonical: Link | None = None
    cdf: Callable[[Array, Array, Array, Array], Array] | None = None

    def __repr__(self) -> str:
        return f"Family({self.name!r}, link={self.link.name!r})"

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A built-in family is pickled and copied by name, as its link is."""
        named = FAMILIES.get(self.name)
        if named and replace(named, link=self.link) == self:
            return as_family, (self.name, None if self is named else self.link)
        return super().__reduce_ex__(protocol)

    @property
    def is_proportion(self) -> bool:
        return self.bounds == (0, 1)

    @property
    def weights_are_counts(self) -> bool:
        """Whether a row of weight w stands for w individuals, and not for one precise one."""
        return self.is_discrete or self.name in ("quasibinomial", "quasipoisson")

    @property
    def can_overstep(self) -> bool:
        """Whether the link can give a mean that the family cannot have."""
        return self.link.bounds[0] < self.bounds[0] or self.link.bounds[1] > self.bounds[1]

    @property
    def safe_link(self) -> Link:
        """A link whose means are exactly those that the family can have."""
        return LOGIT if self.is_proportion else LOG if self.bounds[0] == 0 else IDENTITY

    def allows(self, mu: Array) -> Array:
        """Whether every mean along the last axis is possible."""
        return np.asarray(((mu > self.bounds[0]) & (mu < self.bounds[1])).all(axis=-1))

    def mean_estimates(self, eta: Array, se: Array, low: Array, high: Array) -> dict[str, Array]:
        """Carry a linear predictor, its standard error and its limits to the scale of the mean."""
        with np.errstate(all="ignore"):
            mu, slope = self.link.mean(eta), self.link.slope(eta)
            below, above = (
                self.link.mean(np.where(slope > 0, *ends)) for ends in ((low, high), (high, low))
            )
        # A limit that passes the pole of an inverse link has run out to the edge.
        below = np.where(below <= mu, np.maximum(below, self.bounds[0]), self.bounds[0])
        above = np.where(above >= mu, np.minimum(above, self.bounds[1]), self.bounds[1])
        below, above = np.where(np.isnan(se), np.nan, (below, above))
        columns = {"estimate": mu, "se": se * np.abs(slope), "low": below, "high": above}
        is_possible = self.allows(mu[..., None])
        return {name: np.where(is_possible, values, np.nan) for name, values in columns.items()}

    def link_derivative(self, eta: Array, mu: Array) -> Array:
        """g′(μ), which for the canonical link is 1/V(μ)."""
        return 1 / (self.variance(mu) if self.link is self.canonical else self.link.slope(eta))

    def working(self, y: Array, eta: Array, mu: Array) -> tuple[Array, Array]:
        """Each row's weight (dμ/dη)²/V(μ), and its score (y − μ)(dμ/dη)/V(μ), at unit weight."""
        if self.link is self.canonical:
            return self.variance(mu), y - mu
        slope = self.link.slope(eta)
        ratio = slope / self.variance(mu)
        return slope * ratio, (y - mu) * ratio


def _y_log_ratio(y: Array, mu: Array) -> Array:
    """y log(y/μ), which is 0 at y = 0."""
    return y * np.log(np.maximum(y, 1e-150) / mu)


def _binomial_deviance(y: Array, mu: Array) -> Array:
    if ((y == 0) | (y == 1)).all():  # one logarithm then does the work of two
        return -2 * np.log(np.abs(1 - y - mu))
    return 2 * (_y_log_ratio(y, mu) + _y_log_ratio(1 - y, 1 - mu))


def _negative_binomial_variance(shape: float, mu: Array) -> Array:
    return mu + mu**2 / shape


def _negative_binomial_deviance(shape: float, y: Array, mu: Array) -> Array:
    return 2 * (_y_log_ratio(y, mu) - (y + shape) * np.log1p((y - mu) / (mu + shape)))


GAUSSIAN = Family(
    "gaussian",
    IDENTITY,
    variance=np.ones_like,
    unit_deviance=lambda y, mu: (y - mu) ** 2,
    loglik=densities.gaussian,
    cdf=densities.gaussian_cdf,
    canonical=IDENTITY,
)
BINOMIAL = Family(
    "binomial",
    LOGIT,
    variance=lambda mu: (1 - mu) * mu,
    unit_deviance=_binomial_deviance,
    bounds=(0, 1),
    loglik=densities.binomial,
    cdf=densities.binomial_cdf,
    is_discrete=True,
    canonical=LOGIT,
)
POISSON = Family(
    "poisson",
    LOG,
    variance=np.positive,
    unit_deviance=lambda y, mu: 2 * (_y_log_ratio(y, mu) - (y - mu)),
    bounds=_POSITIVE,
    loglik=densities.poisson,
    cdf=densities.poisson_cdf,
    is_discrete=True,
    canonical=LOG,
)
GAMMA = Family(
    "gamma",
    INVERSE,
    variance=np.square,
    unit_deviance=lambda y, mu: 2 * ((y - mu) / mu - np.log(y / mu)),
    bounds=_POSITIVE,
    loglik=densities.gamma,
    cdf=densities.gamma_cdf,
)
INVERSE_GAUSSIAN = Family(
    "inverse_gaussian",
    INVERSE_SQUARED,
    variance=lambda mu: mu**2 * mu,
    unit_deviance=lambda y, mu: (y - mu) ** 2 / (y * mu**2),
    bounds=_POSITIVE,
    loglik=densities.inverse_gaussian,
    cdf=densities.inverse_gaussian_cdf,
)
QUASIBINOMIAL = replace(BINOMIAL, name="quasibinomial", loglik=None, cdf=None, is_discrete=False)
QUASIPOISSON = replace(POISSON, name="quasipoisson", loglik=None, cdf=None, is_discrete=False)

_NAMED = (GAUSSIAN, BINOMIAL, POISSON, GAMMA, INVERSE_GAUSSIAN, QUASIBINOMIAL, QUASIPOISSON)
FAMILIES = {family.name: family for family in _NAMED}


def as_family(family: str | Family, link: str | Link | None = None) -> Family:
    """The family with this name, with `link` in place of its usual one if given."""
    if not isinstance(family, Family):
        check_option("family", family, tuple(FAMILIES))
        family = FAMILIES[family]
    return family if link is None else replace(family, link=as_link(link))


def negative_binomial_family(shape: float, *, link: str | Link = "log") -> Family:
    """Counts with variance μ + μ²/shape, for a shape that is known.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> sb.negative_binomial_family(2).variance(np.array([1.0, 4.0]))
    array([ 1.5, 12. ])
    """
    if not 0 < shape < np.inf:
        raise ValueError(f"shape must be positive and finite, not {shape!r}.")
    return Family(
        "negative_binomial",
        as_link(link),
        variance=partial(_negative_binomial_variance, shape),
        unit_deviance=partial(_negative_binomial_deviance, shape),
        bounds=_POSITIVE,
        loglik=partial(densities.negative_binomial, shape=shape),
        cdf=partial(densities.negative_binomial_cdf, shape=shape),
        is_discrete=True,
    )


def quasi_family(variance: Callable[[Array], Array], *, link: str | Link = "identity") -> Family:
    """A model for the mean and the variance alone: Var(Y) = φ · variance(μ).

    If the variance vanishes at 0, means are kept positive; if at 1 too, they are proportions.
    The deviance is found by quadrature. Where its integral diverges, as for y = 0 with V = μ², it
    holds an arbitrary constant, and only differences between fits mean anything.

    References
    ----------
    Wedderburn (1974), *Biometrika* 61, 439–447.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> family = sb.quasi_family(lambda mu: mu**1.5, link="log")
    >>> family.unit_deviance(np.array([4.0]), np.array([1.0])).round(6)
    array([4.])
    """
    if not callable(variance):
        raise ValueError(f"variance must be a function such as lambda mu: mu**2, not {variance!r}.")

    def variance_at(mu: Array) -> Array:
        return variance(mu) * np.ones_like(mu)

    with np.errstate(all="ignore"):
        at_zero, at_half, at_one = variance_at(np.array([0, 0.5, 1]))
    if not at_half > 0:
        raise ValueError(f"A variance must be positive, but variance(0.5) is {at_half}.")
    # Integrating on a scale that has no edges keeps the integrand smooth.
    scale = IDENTITY if 0 < at_zero < np.inf else LOG if at_one > 0 else LOGIT
    nodes, weights = special.roots_legendre(48)

    def unit_deviance(y: Array, mu: Array) -> Array:
        nudged = y + 1e-15 * (y == scale.bounds[0]) - 1e-15 * (y == scale.bounds[1])
        start = scale.predictor(mu)
        width = scale.predictor(nudged) - start
        total = np.zeros_like(width)
        for node, weight in zip((nodes + 1) / 2, weights, strict=True):
            t = scale.mean(point := start + node * width)
            total += weight * (y - t) * scale.slope(point) / variance_at(t)
        return total * width

    return Family("quasi", as_link(link), variance_at, unit_deviance, scale.bounds)
