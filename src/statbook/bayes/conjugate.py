"""Posteriors for a probability and a rate that stay in the prior's family."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.bayes.grid import Posterior
from statbook.core.checks import (
    Array,
    as_numbers,
    check_labels,
    check_probability,
    replication_shape,
)


@dataclass(frozen=True, repr=False, eq=False)
class ConjugatePosterior(Posterior):
    """A posterior whose two `parameters` can be the `prior` for the next data."""

    parameters: tuple[Array, Array]
    mean: Array
    sd: Array
    log_marginal_likelihood: Array


class BetaPosterior(ConjugatePosterior):
    """The result of `beta_binomial`."""

    @cached_property
    def distribution(self) -> Any:
        """SciPy's distribution, for its density and random draws."""
        from scipy import stats  # slow to load, and the summaries do not need it

        return stats.beta(*self.parameters)

    def quantile(self, q: float) -> Array:
        check_probability("q", q)
        # A quantile takes a search, and a simulation's counts repeat, so search once for each pair.
        a, b = self.parameters
        pairs, which = np.unique(a + 1j * b, return_inverse=True)
        return special.betaincinv(pairs.real, pairs.imag, q)[which.reshape(a.shape)]


class GammaPosterior(ConjugatePosterior):
    """The result of `gamma_poisson`."""

    @cached_property
    def distribution(self) -> Any:
        """SciPy's distribution, for its density and random draws."""
        from scipy import stats

        return stats.gamma(self.parameters[0], scale=1 / self.parameters[1])

    def quantile(self, q: float) -> Array:
        check_probability("q", q)
        shape, rate = self.parameters
        shapes, which = np.unique(shape, return_inverse=True)
        return special.gammaincinv(shapes, q)[which.reshape(shape.shape)] / rate


def beta_binomial(
    successes: ArrayLike, trials: ArrayLike, *, prior: tuple[ArrayLike, ArrayLike] = (1, 1)
) -> BetaPosterior:
    """Update a Beta(a, b) prior to Beta(a + y, b + n − y), after y successes in n trials.

    The marginal likelihood is C(n, y) B(a + y, b + n − y) / B(a, b). Arrays are separate problems.

    Parameters
    ----------
    successes, trials : whole numbers or arrays
        y and n.
    prior : (a, b)
        Both positive. The default is uniform.

    References
    ----------
    Gelman and others (2013), *Bayesian Data Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> print(sb.beta_binomial(7, 10).credible_interval().low.round(3))
    0.39
    """
    a, b = _prior(prior, successes=successes, trials=trials)
    y, n = _counts("successes", successes), _counts("trials", trials)
    zeros = np.zeros(replication_shape(successes=y.shape, trials=n.shape, a=a.shape, b=b.shape))
    if np.any(y > n):
        raise ValueError("There cannot be more successes than trials.")
    log_ways = -np.log(n + 1) - special.betaln(y + 1, n - y + 1)
    a_after, b_after = a + y + zeros, b + n - y + zeros
    evidence = log_ways + special.betaln(a_after, b_after) - special.betaln(a, b)
    total = a_after + b_after
    mean = a_after / total
    sd = np.sqrt(mean * (b_after / total) / (total + 1))
    return BetaPosterior((a_after, b_after), mean, sd, evidence)


def gamma_poisson(
    count: ArrayLike, exposure: ArrayLike = 1, *, prior: tuple[ArrayLike, ArrayLike]
) -> GammaPosterior:
    """Update a gamma prior of shape a and rate b to (a + y, b + t), after y events in exposure t.

    The marginal likelihood is negative binomial. Arrays are separate problems.

    Parameters
    ----------
    count, exposure : numbers or arrays
        The whole number y, and the positive t.
    prior : (a, b)
        Both positive. The prior mean is a/b.

    References
    ----------
    Gelman and others (2013), *Bayesian Data Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> print(sb.gamma_poisson(9, 4, prior=(1, 1)).mean)
    2.0
    """
    a, b = _prior(prior, count=count, exposure=exposure)
    y, t = _counts("count", count), as_numbers("exposure", exposure)
    replication_shape(count=y.shape, exposure=t.shape, a=a.shape, b=b.shape)
    if np.any(t <= 0):
        raise ValueError("exposure must be positive.")
    shape, rate = a + y, b + t
    log_ways = -np.log(shape) - special.betaln(a, y + 1)
    evidence = log_ways - a * np.log1p(t / b) - y * np.log1p(b / t)
    return GammaPosterior((shape, rate), shape / rate, np.sqrt(shape) / rate, evidence)


def _counts(name: str, values: ArrayLike) -> Array:
    counts = as_numbers(name, values)[()]
    if np.any((counts < 0) | (counts != np.floor(counts))):
        raise ValueError(f"{name} must be a whole number, from 0 up.")
    return counts


def _prior(prior: Any, **data: ArrayLike) -> tuple[Array, Array]:
    """The two parameters, with any labels checked against those of the data."""
    if not isinstance(prior, tuple | list | np.ndarray) or len(prior) != 2:
        raise ValueError(f"prior must be a pair (a, b), not {prior!r}.")
    check_labels(**data, a=prior[0], b=prior[1])
    a, b = as_numbers("prior", prior[0])[()], as_numbers("prior", prior[1])[()]
    if np.any(a <= 0) or np.any(b <= 0):
        raise ValueError("Both parameters of the prior must be positive, or it is improper.")
    return a, b
