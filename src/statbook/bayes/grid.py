"""Bayes' theorem for one parameter, by arithmetic on a grid."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import (
    Array,
    as_numbers,
    check_labels,
    check_probability,
    replication_shape,
)
from statbook.core.report import Report, Reported, format_number
from statbook.core.squares import length
from statbook.core.wald import Interval, tail_of


def bayes_rule(log_likelihood: Array, log_prior: Array, widths: Array) -> tuple[Array, Array]:
    """The posterior density p(θ | y) at each point of a grid, and log p(y)."""
    log_product = log_likelihood + log_prior
    # A likelihood of many rows is too small for a float, so divide by the peak first.
    log_peak = log_product.max(axis=-1)
    product = np.exp(log_product - log_peak[..., None])
    area = product @ widths  # each point stands for a strip of this width
    return product / area[..., None], log_peak + np.log(area)


class Posterior(Reported):
    """What the posteriors of a single parameter share. Leading axes are replications."""

    mean: Array
    sd: Array
    log_marginal_likelihood: Array

    @abstractmethod
    def quantile(self, q: float) -> Array:
        """The value with posterior probability q below it."""

    def credible_interval(self, level: float = 0.95) -> Interval:
        """The interval that leaves equal posterior probability on either side."""
        tail = tail_of(level)
        return Interval(self.quantile(tail), self.quantile(1 - tail))

    def _report(self) -> Report:
        if np.ndim(self.mean):
            return Report(f"Posterior: {np.size(self.mean):,} replications")
        columns = {"mean": self.mean, "sd": self.sd, **self.credible_interval()._asdict()}
        evidence = format_number(float(self.log_marginal_likelihood))
        note = f"log marginal likelihood {evidence}; the credible interval is 95%"
        return Report("Posterior", ["θ"], columns, [note])


@dataclass(frozen=True, repr=False, eq=False)
class GridPosterior(Posterior):
    """The result of `grid_posterior`: the `density` (..., points) at each point of `grid`."""

    grid: Array
    density: Array
    mean: Array
    sd: Array
    log_marginal_likelihood: Array

    @property
    def mode(self) -> Array:
        return self.grid[np.argmax(self.density, axis=-1)]

    def quantile(self, q: float) -> Array:
        check_probability("q", q)
        widths = np.diff(self.grid)
        masses = (self.density[..., 1:] + self.density[..., :-1]) / 2 * widths
        before = np.cumsum(masses, axis=-1) - masses
        # The share of each cell that lies below the quantile.
        shares = np.clip(q - before, 0, masses) / np.where(masses > 0, masses, 1)
        return self.grid[0] + np.where(before + masses < q, 1, shares) @ widths


def grid_posterior(
    grid: ArrayLike, log_likelihood: ArrayLike, log_prior: ArrayLike = 0
) -> GridPosterior:
    """Find p(θ | y) = p(y | θ) p(θ) / p(y), with the integral p(y) by the trapezium rule.

    The grid is the prior's whole range: the prior is scaled to have area one on it. The answer is
    only as fine as the grid, and a posterior that mostly falls on one point is refused.

    Parameters
    ----------
    grid : (points,)
        Increasing values of the parameter.
    log_likelihood, log_prior : (..., points)
        Their values on the grid; −inf is allowed. The default prior is uniform. Keep the
        likelihood's constants if you want the marginal likelihood.

    References
    ----------
    Gelman and others (2013), *Bayesian Data Analysis*.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy import stats
    >>> import statbook as sb
    >>> theta = np.linspace(0, 1, 1001)
    >>> posterior = sb.grid_posterior(theta, stats.binom.logpmf(7, 10, theta))
    >>> print(posterior.mean.round(3), np.exp(posterior.log_marginal_likelihood).round(3))
    0.667 0.091
    """
    check_labels(grid=grid, log_likelihood=log_likelihood, log_prior=log_prior)
    grid = as_numbers("grid", grid, min_axes=1)
    if grid.ndim > 1 or len(grid) < 3 or (np.diff(grid) <= 0).any():
        raise ValueError("grid must be one row of three or more increasing values.")
    likelihood = _on(grid, "log_likelihood", log_likelihood)
    prior = _on(grid, "log_prior", log_prior)
    replication_shape(log_likelihood=likelihood.shape[:-1], log_prior=prior.shape[:-1])
    if not np.any((likelihood > -np.inf) & (prior > -np.inf), axis=-1).all():
        raise ValueError("Likelihood times prior is zero all along the grid.")
    widths = np.convolve(np.diff(grid), [0.5, 0.5])  # the trapezium rule
    _, log_prior_area = bayes_rule(np.zeros(len(grid)), prior, widths)
    density, log_area = bayes_rule(likelihood, prior, widths)
    mass = density * widths
    if mass.max() > 0.5:
        raise ValueError("Most of the posterior is on one grid point. Use a finer grid near it.")
    mean = mass @ grid
    sd = length(np.sqrt(mass) * (grid - mean[..., None]))
    return GridPosterior(grid, density, mean, sd, log_area - log_prior_area)


def _on(grid: Array, name: str, values: ArrayLike) -> Array:
    if callable(values):
        raise ValueError(f"{name} must be the function's values on the grid, not the function.")
    array = np.asarray(values, dtype=float)
    if array.shape[-1:] not in {(), grid.shape}:
        raise ValueError(f"{name} needs {len(grid)} values, but has shape {array.shape}.")
    if not (array < np.inf).all():
        raise ValueError(f"{name} is NaN or +inf on the grid. Keep the grid inside its range.")
    return array + np.zeros(len(grid))
