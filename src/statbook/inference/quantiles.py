"""Distribution-free intervals for a quantile, from order statistics."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import Array, check_option, check_probability
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.wald import ALTERNATIVES, FUZZ, Alternative, Interval, keep_side, tail_of
from statbook.formula.samples import read_samples


def interval_ranks(n: int, q: float, tail: float) -> tuple[int, int]:
    """The innermost ranks l and u that each miss the q quantile with chance `tail` or less."""
    ranks, allowed = range(1, n + 1), tail * FUZZ
    # The l-th smallest value is too high with chance B(l − 1), which grows with l.
    lower = bisect_right(ranks, allowed, key=lambda rank: binomial_cdf(rank - 1, n, q))
    # Counted from the top, the q quantile is the 1 − q quantile.
    from_top = bisect_right(ranks, allowed, key=lambda rank: binomial_cdf(rank - 1, n, 1 - q))
    return lower, n + 1 - from_top


def binomial_cdf(k: int, n: int, q: float) -> float:
    """B(k): the chance that at most k of n values lie at or below the q quantile."""
    if not 0 <= k < n:
        return float(k >= n)
    return float(special.betainc(n - k, k + 1, 1 - q))


@dataclass(frozen=True, repr=False, eq=False)
class SampleQuantile(Reported):
    """The result of `sample_quantile`. `ordered` holds the sorted sample."""

    ordered: Array
    quantile: float
    alternative: Alternative
    label: str
    dropped: int

    @property
    def nobs(self) -> int:
        return int(self.ordered.shape[-1])

    @property
    def estimate(self) -> Array:
        """The value at rank 1 + (n − 1)q, which is the default of NumPy and of R."""
        return self._at_rank(1 + (self.nobs - 1) * self.quantile)

    @property
    def failed(self) -> Array:
        """All False: every sample has an interval, though perhaps an unbounded one."""
        return np.zeros(self.ordered.shape[:-1], dtype=bool)[()]

    def ranks(self, level: float = 0.95) -> tuple[int, int]:
        """The ranks of the exact interval's ends, from 1. Ranks 0 and n + 1 are infinite ends."""
        lower, upper = interval_ranks(self.nobs, self.quantile, tail_of(level, self.alternative))
        return (
            0 if self.alternative == "less" else lower,
            self.nobs + 1 if self.alternative == "greater" else upper,
        )

    def coverage(self, level: float = 0.95) -> float:
        """The exact interval's coverage for continuous data. With ties it is at least this."""
        (lower, upper), n, q = self.ranks(level), self.nobs, self.quantile
        return binomial_cdf(upper - 1, n, q) - binomial_cdf(lower - 1, n, q)

    def confidence_interval(self, level: float = 0.95, *, interpolate: bool = False) -> Interval:
        """Two order statistics; or points just inside them, whose coverage is nearer `level`."""
        n, q, tail = self.nobs, self.quantile, tail_of(level, self.alternative)
        low, high = self.ranks(level)
        up = _step_inwards(low, n, q, tail) if interpolate else 0
        down = _step_inwards(n + 1 - high, n, 1 - q, tail) if interpolate else 0
        return keep_side(self._at_rank(low + up), self._at_rank(high - down), self.alternative)

    def _at_rank(self, rank: float) -> Array:
        if not 1 <= rank <= self.nobs:
            return np.full(self.ordered.shape[:-1], -np.inf if rank < 1 else np.inf)[()]
        below, above = self.ordered[..., int(rank) - 1], self.ordered[..., int(np.ceil(rank)) - 1]
        return below + rank % 1 * (above - below)

    def _report(self) -> Report:
        title = f"The {self.quantile:g} quantile"
        if self.ordered.ndim > 1:
            return batch_report(title, self.failed)
        (low, high), ranks = self.confidence_interval(), self.ranks()
        note = (
            f"the 95% interval has ranks {ranks[0]} and {ranks[1]} of {self.nobs}, "
            f"and coverage {self.coverage():.1%}"
        )
        columns = {"estimate": self.estimate, "ci_low": low, "ci_high": high}
        return Report(title, [self.label], columns, [note, *dropped_note(self.dropped)])


def sample_quantile(
    x: ArrayLike | str,
    data: Any = None,
    *,
    quantile: float = 0.5,
    alternative: Alternative = "two-sided",
) -> SampleQuantile:
    """Estimate a quantile, with an interval that assumes only independent draws of one kind.

    The count K of values at or below the true q quantile is Binomial(n, q), so the l-th and u-th
    smallest values enclose it with probability P(l ≤ K < u). Each end takes the innermost rank
    that misses with probability at most α/2. If no rank does, the end is infinite, and
    interpolation leaves it so.

    Parameters
    ----------
    x, data : an array (..., n), or ``"y ~ 1"`` and a data frame
        Leading axes are replications.
    quantile : float
        q, strictly between 0 and 1. The default is the median.
    alternative : {"two-sided", "less", "greater"}
        "less" gives only an upper limit, and "greater" only a lower one.

    References
    ----------
    Meeker, Hahn and Escobar (2017), *Statistical Intervals*. The interpolation is Nyblom's (1992)
    extension of Hettmansperger and Sheather (1986), *Statistics and Probability Letters* 4, 75–79.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> median = sb.sample_quantile(np.arange(1, 21) ** 2)
    >>> print(median.ranks(), median.confidence_interval(), f"{median.coverage():.3f}")
    (6, 15) Interval(low=36, high=225) 0.959
    """
    check_probability("quantile", quantile)
    check_option("alternative", alternative, ALTERNATIVES)
    is_one_sample = x.partition("~")[2].strip() == "1" if isinstance(x, str) else data is None
    if not is_one_sample:
        raise ValueError(
            "sample_quantile takes one sample (an array, or 'y ~ 1'), and its level as quantile=. "
            "For two groups, use compare_quantiles."
        )
    samples = read_samples(x, data, levels=None)
    return SampleQuantile(np.sort(samples.x), quantile, alternative, samples.label, samples.dropped)


def _step_inwards(rank: int, n: int, q: float, tail: float) -> float:
    """Nyblom's fraction of the way to the next rank at which a lower end misses at about `tail`."""
    if not 1 <= rank < n:
        return 0
    spare = (n - rank) * q * max(0, tail - binomial_cdf(rank - 1, n, q))
    excess = rank * (1 - q) * (binomial_cdf(rank, n, q) - tail)
    return spare / (spare + excess)
