"""The Hodges–Lehmann estimate of a shift or a centre, with its distribution-free interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import ceil, comb, prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import Array, check_option
from statbook.core.progress import progress
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.wald import ALTERNATIVES, FUZZ, Alternative, Interval, keep_side, tail_of
from statbook.formula.samples import read_samples
from statbook.inference.inversion import first_true

Distribution = Callable[[int], float]
"""P(count ≤ k), as a function of k."""

_MOST_SIGNS = 1000
_MOST_STEPS = 3e7  # m²n, for groups of m ≤ n: about 300 in each
_FEW = 2**15  # sums that are quicker to write out than to narrow down
_PROBES = 2**12
_ROUNDING = 4 * np.finfo(float).eps


def ranked_sums(a: Array, b: Array, first: Array, ranks: Sequence[int]) -> Array:
    """The sums aᵢ + bⱼ, over j ≥ first[i], that have the given ranks (from 0). `b` is sorted."""
    last = np.full(len(a), len(b))
    if _count(first, last) <= _FEW:
        sums = (a[:, None] + b)[np.arange(len(b)) >= first[:, None]]
        return np.sort(sums)[list(ranks)]
    found = {rank: _select(a, b, first, last, rank) for rank in set(ranks)}
    return np.array([found[rank] for rank in ranks])


@dataclass(frozen=True, repr=False, eq=False)
class HodgesLehmann(Reported):
    """The result of `hodges_lehmann`. In a batch, the numbers have one entry per replication."""

    alternative: Alternative
    label: str
    dropped: int
    _x: Array
    _y: Array | None

    @property
    def pairs(self) -> int:
        """How many differences, or Walsh averages, the estimate is the median of."""
        m = self._x.shape[-1]
        return int(m * (m + 1) // 2 if self._y is None else m * self._y.shape[-1])

    @cached_property
    def estimate(self) -> Array:
        return self._ranked((self.pairs - 1) // 2, self.pairs // 2).mean(axis=-1)

    @property
    def failed(self) -> Array:
        """All False: every sample has an interval, though perhaps an unbounded one."""
        return np.zeros(np.shape(self.estimate), dtype=bool)[()]

    def rank(self, level: float = 0.95) -> int:
        """The k for which the interval runs from the k-th smallest pair to the k-th largest."""
        tail = tail_of(level, self.alternative)
        return first_true(lambda k: self._cdf(k) >= tail / FUZZ, 0, self.pairs)

    def coverage(self, level: float = 0.95) -> float:
        """The interval's coverage for continuous data. With ties it is at least this."""
        ends = 2 if self.alternative == "two-sided" else 1
        return 1 - ends * self._cdf(self.rank(level) - 1)

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """The shifts that Wilcoxon's test would not reject: all of them, in a tiny sample."""
        if (k := self.rank(level)) == 0:
            return Interval(self.estimate - np.inf, self.estimate + np.inf)
        ends = self._ranked(k - 1, self.pairs - k)
        return keep_side(ends[..., 0][()], ends[..., 1][()], self.alternative)

    @property
    def _cdf(self) -> Distribution:
        m = self._x.shape[-1]
        return signed_rank_cdf(m) if self._y is None else rank_sum_cdf(m, self._y.shape[-1])

    def _ranked(self, *ranks: int) -> Array:
        # The rows run downwards, so that the searches along the columns run upwards and are quick.
        m = self._x.shape[-1]
        if self._y is None:
            a, b, first = self._x[..., ::-1] / 2, self._x / 2, np.arange(m)[::-1]
        else:
            a, b, first = self._x[..., ::-1], -self._y[..., ::-1], np.zeros(m, dtype=np.intp)
        shape = np.broadcast_shapes(a.shape[:-1], b.shape[:-1])
        a, b = (np.broadcast_to(part, (*shape, part.shape[-1])) for part in (a, b))
        samples = progress(np.ndindex(shape), "Ranking pairs", total=prod(shape))
        sums = [ranked_sums(a[i], b[i], first, ranks) for i in samples]
        return np.reshape(sums, (*shape, len(ranks)))

    def _report(self) -> Report:
        title = "Hodges–Lehmann estimate"
        if np.ndim(self.estimate):
            return batch_report(title, self.failed)
        low, high = self.confidence_interval()
        kind = "Walsh averages" if self._y is None else "differences"
        note = f"median of {self.pairs:,} {kind}; the 95% interval covers {self.coverage():.1%}"
        columns = {"estimate": self.estimate, "ci_low": low, "ci_high": high}
        return Report(title, [self.label], columns, [note, *dropped_note(self.dropped)])


def hodges_lehmann(
    x: ArrayLike | str,
    y: Any = None,
    *,
    paired: bool = False,
    alternative: Alternative = "two-sided",
    levels: Sequence[object] | None = None,
) -> HodgesLehmann:
    """The median of all differences xᵢ − yⱼ; for one sample, of all (xᵢ + xⱼ)/2 with i ≤ j.

    The interval assumes that the two distributions differ only by a shift, or that the one is
    symmetric. Its ranks come from the no-ties distribution of Wilcoxon's statistic. That is exact
    for one sample of up to 1,000, or groups of m ≤ n with m²n up to 3 × 10⁷, and is an Edgeworth
    approximation beyond. Memory grows with the number of values, not of pairs.

    Parameters
    ----------
    x, y : arrays (..., n), or a formula and a data frame
        One sample or two. Leading axes are replications.
    paired : bool
        Treat the differences x − y as one sample.
    alternative : {"two-sided", "less", "greater"}
        "less" gives only an upper limit, and "greater" only a lower one.
    levels : two group labels, optional
        With a formula, estimate the first minus the second.

    References
    ----------
    Hodges and Lehmann (1963), *Annals of Mathematical Statistics* 34, 598–611.

    Examples
    --------
    >>> import statbook as sb
    >>> print(sb.hodges_lehmann([1, 6, 7], [4, 5, 12]).estimate)
    -3.0
    """
    check_option("alternative", alternative, ALTERNATIVES)
    samples = read_samples(x, y, levels, paired=paired)
    first, second = samples.x, samples.y
    if paired and second is not None:
        first, second = first - second, None
    second = None if second is None else np.sort(second)
    return HodgesLehmann(alternative, samples.label, samples.dropped, np.sort(first), second)


def _select(a: Array, b: Array, first: Array, last: Array, rank: int) -> float:
    """Quickselect on a table with sorted rows. Row i has candidates first[i] ≤ j < last[i]."""
    rng = np.random.default_rng(0)  # the probes affect only the speed
    while (count := _count(first, last)) > _FEW:
        # Aim a little to the central side of the target, so that the larger part is discarded.
        share = rank / count
        margin = (2 * np.sqrt(share * (1 - share) * _PROBES) + 1) * (1 if share < 0.5 else -1)
        probes = _candidates(a, b, first, last, np.sort(rng.integers(count, size=_PROBES)))
        pivot = np.sort(probes)[int(share * _PROBES + margin)]

        # Sums within rounding of the pivot tie with it, so each pass discards at least the pivot.
        wanted, slack = pivot - a, _ROUNDING * (abs(pivot) + np.abs(a))
        tie_starts = np.clip(np.searchsorted(b, wanted - slack, "left"), first, last)
        if rank < _count(first, tie_starts):
            last = tie_starts
            continue
        tie_ends = np.clip(np.searchsorted(b, wanted + slack, "right"), first, last)
        rank -= _count(first, tie_ends)
        if rank < 0:
            return float(pivot)
        first = tie_ends
    return float(np.partition(_candidates(a, b, first, last, np.arange(count)), rank)[rank])


def _candidates(a: Array, b: Array, first: Array, last: Array, places: Array) -> Array:
    """The sums at some places in the list of candidates, read row by row."""
    row_ends = np.cumsum(last - first, dtype=np.int64)
    row = np.searchsorted(row_ends, places, "right")
    column = last[row] - (row_ends[row] - places)
    return a[row] + b[column.astype(np.intp)]


def _count(first: Array, last: Array) -> int:
    return int(np.sum(last - first, dtype=np.int64))


@lru_cache(maxsize=32)
def signed_rank_cdf(n: int) -> Distribution:
    """For the number of Walsh averages below the centre of a symmetric distribution."""
    top = n * (n + 1) // 2
    if n > _MOST_SIGNS:
        ranks = np.arange(1.0, n + 1)
        return _edgeworth(top, np.sum(ranks**2) / 4, -np.sum(ranks**4) / 8)
    # The count is a sum of the ranks 1 to n, each included on the toss of a coin.
    ways = np.zeros(top // 2 + 1)
    ways[0] = 1
    for rank in range(1, n + 1):
        reach = ways[: rank * (rank + 1) // 2 + 1]
        reach[rank:] += reach[:-rank].copy()
    return _symmetric(top, np.cumsum(ways) / 2.0**n)


@lru_cache(maxsize=32)
def rank_sum_cdf(m: int, n: int) -> Distribution:
    """For the number of pairs with xᵢ < yⱼ, when both samples come from one distribution."""
    m, n = sorted((m, n))
    if m * m * n > _MOST_STEPS:
        variance = m * n * (m + n + 1) / 12
        return _edgeworth(m * n, variance, -variance * (m * m + n * n + m * n + m + n) / 10)
    # The counts are the coefficients of Π (1 − qⁿ⁺ⁱ)/(1 − qⁱ). Its subtractions would ruin floats.
    total, length = comb(m + n, m), m * n // 2 + 1
    ways = np.zeros(length + m, dtype=np.int64 if total < 2**62 else object)
    ways[0] = 1
    for i in range(1, m + 1):
        rows = ceil(min(length, i * n + 1) / i)
        reach = ways[: rows * i]
        reach[n + i :] -= reach[: -(n + i)].copy()
        reach[:] = reach.reshape(-1, i).cumsum(axis=0).ravel()  # dividing by 1 − qⁱ
    return _symmetric(m * n, (np.cumsum(ways[:length]) / total).astype(float))


def _symmetric(top: int, lower_half: Array) -> Distribution:
    def cdf(k: int) -> float:
        if k >= len(lower_half):
            return 1 - cdf(top - k - 1)
        return float(lower_half[k]) if k >= 0 else 0

    return cdf


def _edgeworth(top: int, variance: float, fourth_cumulant: float) -> Distribution:
    """The normal approximation, corrected for continuity and for the short tails."""

    def cdf(k: int) -> float:
        z = (k + 0.5 - top / 2) / np.sqrt(variance)
        density = np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        correction = density * fourth_cumulant / variance**2 * (z**3 - 3 * z) / 24
        return float(np.clip(special.ndtr(z) - correction, 0, 1)) if k >= 0 else 0

    return cdf
