"""The bootstrap, with percentile and BCa intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import Array, Seed, check_option, labels_of
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.squares import length
from statbook.core.wald import Interval, tail_of
from statbook.formula.samples import read_samples
from statbook.inference.resampling import (
    Statistic,
    blocks,
    check_resamples,
    check_results_fit,
    evaluate,
)

_ROUNDING = 16 * np.finfo(float).eps
_LARGEST_JACKKNIFE = 100_000


def resample(
    statistic: Statistic,
    samples: Sequence[Array],
    resamples: int,
    rng: np.random.Generator,
    paired: bool,
) -> Array:
    """θ̂*: the statistic in each resample of n values, drawn with replacement from the n."""
    theta_star = []
    for block in blocks(resamples, sum(x.size for x in samples)):
        drawn: list[Array] = []
        for x in samples:
            if not (paired and drawn):  # the second of a pair reuses the first's picks
                n = x.shape[-1]
                picks = rng.integers(n, size=(len(block), n)).astype(np.intp, copy=False)
            drawn.append(x.take(picks, axis=-1))
        theta_star.append(evaluate(statistic, *drawn))
    return np.concatenate(theta_star, axis=-1)


def bca_shares(theta_star: Array, theta: Array, a: Array, q: Array) -> Array:
    """The shares at which BCa cuts θ̂*, in place of q = α/2 and 1 − α/2."""
    gap, tie = theta_star - theta[..., None], _rounding_error(theta_star)[..., None]
    below = (np.mean(gap < -tie, axis=-1) + np.mean(gap <= tie, axis=-1)) / 2
    w = special.ndtri(below)[..., None]
    w[np.isinf(w)] = np.nan  # every resample fell on one side of the estimate
    z = special.ndtri(q)
    divisor = np.maximum(1 - a[..., None] * (w + z), _ROUNDING)  # it must stay positive
    return special.ndtr(w + (w + z) / divisor)


def percentiles(theta_star: Array, q: Array) -> Array:
    """The q quantiles of each row, leaving out NaN. Unlike NumPy's, q may differ between rows."""
    ordered = np.sort(theta_star)  # any NaN goes last
    place = np.nan_to_num(q) * (_count(ordered)[..., None] - 1)
    below = np.take_along_axis(ordered, np.floor(place).astype(np.intp), axis=-1)
    above = np.take_along_axis(ordered, np.ceil(place).astype(np.intp), axis=-1)
    return np.where(np.isnan(q), np.nan, below + place % 1 * (above - below))


@dataclass(frozen=True, repr=False, eq=False)
class Bootstrap(Reported):
    """The result of `bootstrap`, `compare_quantiles` and `parametric_bootstrap`.

    Attributes
    ----------
    estimate, distribution
        The statistic, and its value in each resample along the last axis. From
        `parametric_bootstrap` they are a series of named statistics, and a table with a row for
        each resample.
    failed
        Which replications had a statistic that never varied, or was not always finite. From
        `parametric_bootstrap`, which refits failed: their rows are NaN, and the summaries use the
        rest. If many failed, do not trust them.
    """

    estimate: Any
    distribution: Any
    failed: Array
    title: str = "Bootstrap"
    label: str = "statistic"
    dropped: int = 0
    _jackknife: Callable[[], Array] | None = None

    @property
    def se(self) -> Any:
        """The standard deviation of the resampled estimates."""
        values = self._usable
        deviations = np.where(np.isnan(values), 0, values - _mean(values)[..., None])
        df = _count(values) - 1
        return self._named(length(deviations) / np.sqrt(np.where(df > 0, df, np.nan)))

    @property
    def bias(self) -> Any:
        """The mean of the resampled estimates, less the estimate."""
        return _mean(self._usable) - self.estimate

    def confidence_interval(
        self, level: float = 0.95, *, method: Literal["percentile", "bca"] = "percentile"
    ) -> Interval:
        """Two quantiles of the resampled estimates: equal tails, or as corrected by BCa."""
        check_option("method", method, ("percentile", "bca"))
        tail, values = tail_of(level), self._usable
        q = np.array([tail, 1 - tail])
        if method == "bca":
            q = bca_shares(values, np.asarray(self.estimate), self._acceleration, q)
        if q.ndim == 1 and np.isnan(q).any():
            raise ValueError(
                "BCa needs resamples on both sides of the estimate, and a statistic that is "
                "finite with any one value left out. Use method='percentile'."
            )
        low, high = np.moveaxis(percentiles(values, q), -1, 0)
        return Interval(self._named(low), self._named(high))

    @cached_property
    def _acceleration(self) -> Array:
        """Only BCa needs the jackknife, which is slow for large samples, so it waits till now."""
        if self._jackknife is None:
            raise ValueError("BCa needs resampled data, not refits. Use method='percentile'.")
        return self._jackknife()

    @property
    def _usable(self) -> Array:
        """The resampled estimates along the last axis, with NaN for every failure."""
        if labels_of(self.estimate):
            return np.asarray(self.distribution).T
        if not self.failed.any():  # a simulation's worth is too large to copy for nothing
            return self.distribution
        return np.where(self.failed[..., None], np.nan, self.distribution)

    def _named(self, values: Array) -> Any:
        """As a series, if the estimate is one."""
        if labels_of(self.estimate):
            return type(self.estimate)(values, self.estimate.index)
        return values

    def _report(self) -> Report:
        if names := labels_of(self.estimate):
            note = f"{self.failed.sum():,} failed; 95% percentile intervals"
            note = f"{len(self.distribution):,} resamples, {note}"
        elif np.ndim(self.estimate):
            return batch_report(self.title, self.failed)
        else:
            names, note = [self.label], "the interval is the 95% percentile interval"
            note = f"{len(self.distribution):,} resamples; {note}"
        low, high = self.confidence_interval()
        columns = {"estimate": self.estimate, "se": self.se, "ci_low": low, "ci_high": high}
        notes = [note, *dropped_note(self.dropped)]
        return Report(self.title, [str(name) for name in names], columns, notes)


def bootstrap(
    x: ArrayLike | str,
    y: Any = None,
    *,
    statistic: Statistic,
    paired: bool = False,
    resamples: int = 9999,
    rng: Seed = None,
    levels: Sequence[object] | None = None,
) -> Bootstrap:
    """Recompute a statistic on samples drawn, with replacement, from the data.

    The percentile interval takes the α/2 and 1 − α/2 quantiles of the results. BCa moves a share
    Φ(z) to Φ(w + (w + z)/(1 − a(w + z))), where Φ(w) is the share of results below the
    estimate (ties count half) and a is the `acceleration`. Both need independent observations,
    and can cover poorly in small samples or for extremes such as the maximum.

    Parameters
    ----------
    x, y : arrays (..., n), or a formula and a data frame
        One sample, or two that are resampled separately. Leading axes are replications, which
        share their random draws.
    statistic : function
        ``f(x, axis)``, such as `np.median`, or ``f(x, y, axis)``. It gives one number a sample.
    paired : bool
        Resample the pairs (x, y) together.
    resamples : int
        How many to draw. This number times the replications may be up to 10⁸.
    rng : Generator or int, optional
        The source of the random draws, or a seed.
    levels : two group labels, optional
        With a formula, the groups that `statistic` gets as x and as y.

    Notes
    -----
    BCa leaves out each value in turn, so its time grows as n². It takes samples of up to 100,000.

    References
    ----------
    Efron (1979), *Annals of Statistics* 7, 1–26. Efron (1987), *JASA* 82, 171–185.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> hours = [3, 5, 7, 18, 43, 85, 91, 98, 100, 130, 230, 487]
    >>> mean = sb.bootstrap(hours, statistic=np.mean, rng=1)
    >>> print(f"{mean.estimate:.0f}, with standard error near {mean.se.round(-1):.0f}")
    108, with standard error near 40
    """
    check_resamples(resamples)
    if not callable(statistic):
        raise ValueError(f"statistic must be a function such as np.median, not {statistic!r}.")
    samples = read_samples(x, y, levels, paired=paired)
    if min(sample.shape[-1] for sample in samples.arrays) < 2:
        raise ValueError("The bootstrap needs at least two values in each sample.")
    data = [sample.copy() for sample in samples.arrays]  # BCa may need them later
    estimate = evaluate(statistic, *data)[()]
    check_results_fit(resamples, estimate)
    theta_star = resample(statistic, data, resamples, np.random.default_rng(rng), paired)
    jackknife = partial(acceleration, statistic, data, paired)
    label = samples.label if len(data) == 1 else "statistic"
    failed = find_failures(estimate, theta_star)
    return Bootstrap(estimate, theta_star, failed, "Bootstrap", label, samples.dropped, jackknife)


def find_failures(theta: Array, theta_star: Array) -> Array:
    """Which replications' statistic never varied or was not finite. One alone is an error."""
    with np.errstate(invalid="ignore"):
        varies = np.ptp(theta_star, axis=-1) > _rounding_error(theta_star)
    failed = ~(varies & np.isfinite(theta))
    if failed.ndim == 0 and failed:
        is_finite = np.isfinite(theta) and np.isfinite(theta_star).all()
        fault = "the same in every resample" if is_finite else "not finite in every resample"
        raise ValueError(f"The statistic is {fault}, so the bootstrap cannot give its error.")
    return failed


def acceleration(statistic: Statistic, data: Sequence[Array], paired: bool) -> Array:
    """BCa's a = Σd³ / 6(Σd²)^(3/2), where d is each value's pull on the estimate.

    The pull is measured by leaving the value out, so this costs one evaluation for each value.
    """
    if (largest := max(sample.shape[-1] for sample in data)) > _LARGEST_JACKKNIFE:
        raise ValueError(
            f"BCa leaves out each value in turn, which is limited to {_LARGEST_JACKKNIFE:,} "
            f"values, not {largest:,}. Use method='percentile': its error shrinks as samples grow."
        )
    pulls = []
    for group in [range(len(data))] if paired else [[k] for k in range(len(data))]:
        n, parts = data[group[0]].shape[-1], []
        for left_out in blocks(n, sum(sample.size for sample in data)):
            is_before = np.arange(n - 1) < left_out[:, None]
            reduced = (
                np.where(is_before, s[..., :-1], s[..., 1:]) if k in group else s
                for k, s in enumerate(sample[..., None, :] for sample in data)
            )
            parts.append(evaluate(statistic, *reduced))
        without = np.concatenate(parts, axis=-1)
        pull = without.mean(axis=-1, keepdims=True) - without
        pulls.append(np.where(np.abs(pull) <= _ROUNDING * np.abs(without), 0, pull) * (n - 1) / n)
    d = np.concatenate(pulls, axis=-1)
    size = length(d)
    d /= np.where(size > 0, size, 1)[..., None]  # now Σd² is 1
    return np.asarray(np.vecdot(d, d * d) / 6)


def _rounding_error(theta_star: Array) -> Array:
    return np.asarray(_ROUNDING * np.abs(theta_star).max(axis=-1))


def _count(values: Array) -> Array:
    return np.asarray(np.sum(~np.isnan(values), axis=-1))


def _mean(values: Array) -> Array:
    """As `np.nanmean`, but with no warning for a row that is all NaN."""
    count = _count(values)
    return np.nansum(values, axis=-1) / np.where(count > 0, count, np.nan)
