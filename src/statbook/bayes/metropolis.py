"""The random-walk Metropolis algorithm, and how far to trust the draws of Markov chains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from statbook.core.checks import (
    Array,
    Seed,
    as_numbers,
    check_probability,
    labels_of,
    match_labels,
)
from statbook.core.progress import progress
from statbook.core.report import Report, Reported
from statbook.core.squares import centred, sum_of_squares
from statbook.core.wald import Interval, tail_of

_FEWEST_DRAWS = 8
_GREATEST_RHAT = 1.01
_FEWEST_EFFECTIVE = 400
_MOST_NUMBERS = 10**8


def random_walk(
    log_f: Callable[[Array], Array], theta: Array, jumps: Array, log_u: Array
) -> tuple[Array, Array]:
    """Where each chain (a row of theta) is after each jump, and whether it moved."""
    path, moved = np.empty_like(jumps), np.empty(log_u.shape, dtype=bool)
    here = log_f(theta)
    for s in progress(range(len(jumps)), "Sampling"):
        proposal = theta + jumps[s]
        there = log_f(proposal)
        # A uniform u is below f(θ′)/f(θ) with probability min{1, f(θ′)/f(θ)}.
        moves = log_u[s] < there - here
        theta = np.where(moves[:, None], proposal, theta)
        here = np.where(moves, there, here)
        path[s], moved[s] = theta, moves
    return path, moved


@dataclass(frozen=True, repr=False, eq=False)
class Chains(Reported):
    """The result of `metropolis`. Each summary has one value per parameter.

    Attributes
    ----------
    draws : (parameters, chains, draws)
        The positions after the warm-up, so that ``a, b = run.draws`` unpacks two parameters.
    acceptance : (chains,)
        The share of proposals accepted after the warm-up.
    """

    draws: Array
    acceptance: Array
    names: Sequence[str]

    @property
    def mean(self) -> Array:
        return self.draws.mean(axis=(1, 2))

    @property
    def sd(self) -> Array:
        return self.draws.std(axis=(1, 2), ddof=1)

    @property
    def rhat(self) -> Array:
        return split_rhat(self.draws)

    @property
    def effective_size(self) -> Array:
        return effective_sample_size(self.draws)

    @property
    def mc_error(self) -> Array:
        """The Monte Carlo standard error of `mean`."""
        return monte_carlo_error(self.draws)

    def credible_interval(self, level: float = 0.95) -> Interval:
        """The central interval that holds a share `level` of the draws."""
        tail = tail_of(level)
        return Interval(*np.quantile(self.draws, [tail, 1 - tail], axis=(1, 2)))

    def _report(self) -> Report:
        rhat, size = self.rhat, self.effective_size
        columns = {"mean": self.mean, "sd": self.sd, **self.credible_interval()._asdict()}
        columns |= {"mc_error": self.mc_error, "effective_size": size.round(), "rhat": rhat}
        _, chains, draws = self.draws.shape
        accepted = f"{self.acceptance.mean():.0%} of proposals accepted"
        notes = [f"{chains} chain(s) of {draws:,} draws, {accepted}; credible intervals are 95%"]
        if not np.all((rhat < _GREATEST_RHAT) & (size >= _FEWEST_EFFECTIVE)):
            notes.append(
                f"Not yet reliable: aim for rhat below {_GREATEST_RHAT} and an effective size of "
                f"{_FEWEST_EFFECTIVE}. Change the step, or take more draws"
            )
        return Report("Metropolis draws", self.names, columns, notes)


def metropolis(
    log_density: Callable[[Array], ArrayLike],
    start: ArrayLike,
    *,
    step: ArrayLike,
    draws: int = 2000,
    warmup: int = 500,
    names: Sequence[str] | None = None,
    rng: Seed = None,
) -> Chains:
    """Propose θ′ = θ + a normal jump, and move there with probability min{1, f(θ′)/f(θ)}.

    The step is not tuned for you. A random walk suits a handful of continuous parameters, and
    seldom crosses between well-separated modes. An f with infinite area is not detected.

    Parameters
    ----------
    log_density : function
        Takes positions (chains, parameters) and returns log f at each, (chains,), up to a
        constant. It returns −inf for a position that is impossible.
    start : (chains, parameters)
        Spread these more widely than you expect the target to be.
    step : scalar, (parameters,) or (parameters, parameters)
        The jump's standard deviations, or a matrix L for jumps with covariance LLᵀ.
    draws, warmup : int
        Steps per chain to keep, and to discard before them. Steps × chains × parameters may be up
        to 10⁸.
    names : list of str, optional
        What the table calls each parameter.
    rng : Generator or int, optional
        The source of the random draws, or a seed.

    References
    ----------
    Metropolis and others (1953), *Journal of Chemical Physics* 21, 1087–1092.

    Examples
    --------
    >>> import statbook as sb
    >>> starts = [[0], [2], [4], [6]]
    >>> run = sb.metropolis(lambda x: -((x[:, 0] - 3) ** 2) / 2, starts, step=2.4, rng=1)
    >>> print(run.draws.shape, run.mean.round(1), run.sd.round(1))
    (1, 4, 2000) [3.] [1.]
    """
    labels = labels_of(start) or (None if names is None else list(names))
    if names is not None and list(names) != labels and set(names) == set(labels or ()):
        raise ValueError("names and the columns of start differ in order. Use start[names].")
    position = as_numbers("start", start).copy()
    if position.ndim != 2 or position.size == 0:
        raise ValueError(f"start must have shape (chains, parameters), not {position.shape}.")
    chains, p = position.shape
    for name, count, least in [("draws", draws, _FEWEST_DRAWS), ("warmup", warmup, 0)]:
        if not isinstance(count, Integral) or count < least:
            raise ValueError(f"{name} must be a whole number from {least} up, not {count!r}.")
    if (size := (int(warmup) + int(draws)) * position.size) > _MOST_NUMBERS:
        raise ValueError(
            f"The chains would hold {size:,} numbers, and the limit is {_MOST_NUMBERS:,}. Take "
            "fewer draws, and go on from draws[..., -1].T in another call if more are needed."
        )
    names = [f"parameter {j}" for j in range(p)] if names is None else names
    if isinstance(names, str) or len(names) != p:
        raise ValueError(f"names must list {p} name(s), one for each column of start.")
    log_f = partial(_heights, log_density)
    if (is_impossible := np.isinf(log_f(position))).any():
        raise ValueError(f"The density is zero at the start {position[is_impossible][0]}.")

    rng = np.random.default_rng(rng)
    jumps = rng.normal(size=(warmup + draws, chains, p)) @ _root(step, labels, p).T
    log_u = -rng.exponential(size=(warmup + draws, chains))  # the log of a uniform draw
    path, moved = random_walk(log_f, position, jumps, log_u)
    return Chains(path[warmup:].T.copy(), moved[warmup:].mean(axis=0), list(names))


def _heights(log_density: Callable[[Array], ArrayLike], positions: Array) -> Array:
    heights = np.array(log_density(positions), dtype=float)
    if heights.shape != positions.shape[:1]:
        raise ValueError(
            f"log_density must return one value per chain, with shape {positions.shape[:1]}, but "
            f"returned shape {heights.shape}."
        )
    if not heights.max() < np.inf:
        raise ValueError(
            f"log_density is NaN or +inf at {positions[~(heights < np.inf)][0]}. Return -np.inf "
            "where a position is impossible."
        )
    return heights


def _root(step: ArrayLike, labels: list[str] | None, p: int) -> Array:
    """The matrix that turns standard normal draws into jumps."""
    if hasattr(step, "columns"):  # it is the rows of a matrix that belong to the parameters
        step = np.transpose(match_labels("step", np.transpose(step), labels))
    step = as_numbers("step", match_labels("step", step, labels))
    if step.shape in {(), (p,)} and (step > 0).all():
        return step * np.eye(p)
    if step.shape == (p, p) and np.linalg.slogdet(step).sign != 0:
        return step
    raise ValueError(
        f"step must be a positive number, {p} of them, or an invertible {p}×{p} matrix."
    )


def split_rhat(draws: ArrayLike) -> Array:
    """Compare the variance of all the draws with the variance within half-chains.

    It is √(((m − 1)/m · W + B) / W), for halves of length m whose average variance is W and whose
    means have variance B. It tends to 1 as chains mix, but cannot see a region that every chain
    has missed. The draws are not replaced by ranks.

    Parameters
    ----------
    draws : (..., chains, draws), or (draws,) for one chain
        At least 8 a chain. Each chain is cut in half, so that a drift shows as a disagreement.
        The target must have a finite variance. Draws that never vary give NaN.

    References
    ----------
    Gelman and others (2013), *Bayesian Data Analysis*.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> noise = np.random.default_rng(0).normal(size=(2, 5000))
    >>> print(sb.split_rhat(noise).round(2), sb.split_rhat(noise + [[0], [3]]).round(1))
    1.0 2.0
    """
    halves = _halves(draws)  # a row for each half of each chain
    m = halves.shape[-1]
    means, variances = _mean_and_variance(halves)
    W = variances.mean(axis=-1)
    _, B = _mean_and_variance(means)
    with np.errstate(divide="ignore", invalid="ignore"):  # W is 0 if the chains are stuck
        return np.sqrt(((m - 1) / m * W + B) / W)


def effective_sample_size(draws: ArrayLike) -> Array:
    """S / (1 + 2 Σ ρₖ): how many independent draws would fix the mean as well as these S.

    The autocorrelations ρₖ allow for differences between chains. Their sum stops when a pair of
    neighbours turns negative, and the pairs are made to decrease. The answer is at most S log₁₀ S.

    Parameters
    ----------
    draws
        As for `split_rhat`.

    References
    ----------
    Geyer (1992), *Statistical Science* 7, 473–483.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> repeats = np.random.default_rng(0).normal(size=(4, 2500)).repeat(10, axis=-1)
    >>> print((sb.effective_sample_size(repeats) / repeats.size).round(1))
    0.1
    """
    halves = _halves(draws)
    count, m = halves.shape[-2:]
    means, deviations = centred(halves)
    W = sum_of_squares("draws", deviations).mean(axis=-1, keepdims=True) / (m - 1)
    overall = (m - 1) / m * W + _mean_and_variance(means)[1][..., None]
    # Every lag at once, by Fourier transform. The padding keeps a chain from wrapping round.
    padded = fft.next_fast_len(2 * m, real=True)
    power = np.mean(np.abs(fft.rfft(deviations, padded)) ** 2, axis=-2)
    covariance = fft.irfft(power, padded)[..., : m - m % 2] / m
    correlation = 1 - (W - covariance) / np.where(overall > 0, overall, np.nan)
    correlation[..., 0] = 1

    pairs = np.minimum.accumulate(correlation[..., ::2] + correlation[..., 1::2], axis=-1)
    inflation = 2 * np.maximum(pairs, 0).sum(axis=-1) - 1
    return count * m / np.maximum(inflation, 1 / np.log10(count * m))


def monte_carlo_error(draws: ArrayLike, *, quantile: float | None = None) -> Array:
    """The standard error of the draws' mean, sd / √(effective sample size), or of a quantile.

    For the quantile q, find the standard error e of the share of draws below it, and take half the
    distance between the quantiles q ± e. If q ± e passes 0 or 1 there are too few draws: NaN.

    Parameters
    ----------
    draws
        As for `split_rhat`.
    quantile : float, optional
        q, strictly between 0 and 1. Leave it out for the mean.

    References
    ----------
    Vehtari and others (2021), *Bayesian Analysis* 16, 667–718.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> noise = np.random.default_rng(0).normal(size=(4, 2500))
    >>> print(sb.monte_carlo_error(noise).round(3))
    0.01
    """
    chains = _chains(draws)
    pooled = chains.reshape(*chains.shape[:-2], -1)
    if quantile is None:
        size = effective_sample_size(chains)
        return pooled.std(axis=-1, ddof=1) / np.sqrt(size)
    check_probability("quantile", quantile)
    ordered, last = np.sort(pooled, axis=-1), pooled.shape[-1] - 1
    is_below = chains <= ordered[..., int(quantile * last), None, None]
    error = np.sqrt(quantile * (1 - quantile) / effective_sample_size(is_below))
    is_inside = error < min(quantile, 1 - quantile)
    shares = quantile + np.where(is_inside, error, 0)[..., None] * [-1, 1]
    ends = np.take_along_axis(ordered, np.rint(shares * last).astype(np.intp), axis=-1)
    return np.where(is_inside, (ends[..., 1] - ends[..., 0]) / 2, np.nan)[()]


def _chains(draws: ArrayLike) -> Array:
    if hasattr(draws, "columns"):  # its rows would be read as chains
        raise ValueError(
            "draws is a table, and a chain runs along the last axis. Pass one column, or "
            "table.to_numpy().T if each column is a chain."
        )
    chains = np.atleast_2d(as_numbers("draws", draws, min_axes=1))
    if chains.shape[-1] < _FEWEST_DRAWS or chains.size == 0:
        raise ValueError(
            f"draws must have shape (..., chains, draws), with at least {_FEWEST_DRAWS} draws in a "
            f"chain, not {chains.shape}."
        )
    return chains


def _halves(draws: ArrayLike) -> Array:
    """Each chain cut in two, without its middle draw if it has one."""
    chains = _chains(draws)
    m, is_odd = divmod(chains.shape[-1], 2)
    even = np.delete(chains, m, axis=-1) if is_odd else chains
    return even.reshape(*chains.shape[:-2], -1, m)


def _mean_and_variance(x: Array) -> tuple[Array, Array]:
    mean, deviations = centred(x)
    return mean, sum_of_squares("draws", deviations) / (x.shape[-1] - 1)
