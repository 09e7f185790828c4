"""Pearson's, Spearman's and Kendall's coefficients, each with its test and its interval.

Leading axes are replications, and nothing here forms all n(n − 1)/2 pairs.
"""

from dataclasses import dataclass
from functools import cache
from math import factorial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_option
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.squares import centred, length
from statbook.core.wald import ALTERNATIVES, Alternative, Interval, tail_probability, wald_interval
from statbook.formula.samples import as_pairs

Method = Literal["pearson", "spearman", "kendall"]
_FEWEST_FOR_Z = {"pearson": 4, "spearman": 4, "kendall": 5}
_LARGEST_EXACT = {"pearson": 0, "spearman": 9, "kendall": 49}
_ROUNDING = 10 * np.finfo(float).eps
_TIE_TOLERANCE = 1e-12
_SHORT_BLOCK = 32


def standard_scores(x: Array) -> Array:
    """(x − x̄)/s, or NaN if x varies only by rounding error."""
    mean, deviations = centred(x)
    s = length(deviations) / np.sqrt(x.shape[-1] - 1)
    return deviations / np.where(s > _ROUNDING * abs(mean), s, np.nan)[..., None]


def pearson_r(x: Array, y: Array) -> Array:
    """The average product of the standard scores."""
    n = x.shape[-1]
    r = np.vecdot(standard_scores(x), standard_scores(y)) / (n - 1)
    is_line = 1 - abs(r) < _ROUNDING  # an exact line must give exactly 1 or −1
    return np.where(is_line, np.sign(r), r)[()]


class Association(NamedTuple):
    """A coefficient, a statistic that is about t on `df` under independence, and any ties."""

    estimate: Array
    statistic: Array
    df: float
    has_ties: Array


def pearson(x: Array, y: Array) -> Association:
    """r, and t = r √((n − 2) / (1 − r²))."""
    r, df = pearson_r(x, y), x.shape[-1] - 2
    return Association(r, r * np.sqrt(df / (1 - r**2)), df, np.zeros(r.shape, dtype=bool))


def spearman(x: Array, y: Array) -> Association:
    """Pearson's coefficient of the midranks."""
    of_x, of_y = rank(x), rank(y)
    has_ties = (of_x.equal.max(axis=-1) > 1) | (of_y.equal.max(axis=-1) > 1)
    return pearson(of_x.midranks, of_y.midranks)._replace(has_ties=has_ties)


def kendall(x: Array, y: Array) -> Association:
    """τ-b = S / √(pairs untied in x · pairs untied in y), for S = concordant − discordant."""
    n, of_x, of_y = x.shape[-1], rank(x), rank(y)
    # Once the rows are in order of x and then y, the discordant pairs are the inversions of y.
    rows = np.sort(of_x.below.astype(np.int64) * n + of_y.below, axis=-1)
    discordant = count_inversions(rows % n)

    pairs = n * (n - 1) / 2
    (tied_x, triples_x), (tied_y, triples_y) = _ties(of_x.equal), _ties(of_y.equal)
    tied_both = _ties(runs(np.diff(rows, axis=-1) > 0)[1])[0] if np.any(tied_x * tied_y) else 0
    score = pairs - tied_x - tied_y + tied_both - 2 * discordant

    # The variance of S over all pairings, from the pairs and triples that are not wholly tied.
    triples, untied = pairs * (n - 2) / 3, (pairs - tied_x) * (pairs - tied_y)
    variance = untied / pairs + 2 / 3 * (triples - triples_x) * (triples - triples_y) / triples
    return Association(
        score / np.sqrt(untied), score / np.sqrt(variance), np.inf, tied_x + tied_y > 0
    )


_COEFFICIENTS = {"pearson": pearson, "spearman": spearman, "kendall": kendall}


@dataclass(frozen=True, repr=False, eq=False)
class Correlation(Reported):
    """The result of `correlation`. In a batch, the numbers have one entry per replication.

    Attributes
    ----------
    statistic, df
        A t statistic and its degrees of freedom, which are infinite for a z statistic.
    exact
        Whether the p-value counts all n! pairings, in place of using `statistic`.
    """

    estimate: Array
    statistic: Array
    df: float
    exact: Array
    nobs: int
    method: Method
    null: float
    alternative: Alternative
    label: str
    dropped: int

    @property
    def p_value(self) -> Array:
        approximate = tail_probability(self.statistic, self.df, self.alternative)
        if not np.any(self.exact):
            return approximate
        less, greater = exact_tails(self.method, self.estimate, self.nobs)
        tails = {"less": less, "greater": greater, "two-sided": 2 * np.minimum(less, greater)}
        return np.where(self.exact, np.minimum(tails[self.alternative], 1), approximate)[()]

    @property
    def failed(self) -> Array:
        """Which replications had a constant variable. Their results are NaN."""
        return np.isnan(self.estimate)

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """tanh(artanh(estimate) ± z · se), on Fisher's scale: one-sided if the test is."""
        se = _fisher_se(self.method, self.estimate, self.nobs)
        with np.errstate(divide="ignore"):
            centre = np.clip(np.arctanh(self.estimate), -100, 100)  # ±1 must not give ∞ − ∞
        low, high = wald_interval(centre, se, level, alternative=self.alternative)
        return Interval(np.tanh(low), np.tanh(high))

    def _report(self) -> Report:
        title = f"{self.method.title()}'s correlation"
        if np.ndim(self.estimate):
            return batch_report(title, self.failed)
        columns = {name: getattr(self, name) for name in ("estimate", "statistic", "p_value")}
        test = "z test" if np.isinf(self.df) else f"t test on {self.df} df"
        note = (
            f"n = {self.nobs}, {'exact test' if self.exact else test}, "
            f"null value {self.null:g}, alternative {self.alternative}"
        )
        if self.nobs >= _FEWEST_FOR_Z[self.method]:
            columns["ci_low"], columns["ci_high"] = self.confidence_interval()
            note += "; the interval is 95%"
        return Report(title, [self.label], columns, [note, *dropped_note(self.dropped)])


def correlation(
    x: ArrayLike | str,
    y: Any,
    *,
    method: Method = "pearson",
    null: float = 0,
    alternative: Alternative = "two-sided",
    exact: bool = True,
) -> Correlation:
    """Estimate and test a correlation, such as Pearson's r = Sxy / √(Sxx Syy).

    Parameters
    ----------
    x, y : arrays (..., n), or a formula ``"y ~ x"`` and a data frame
        Independent pairs. Leading axes are replications.
    method : {"pearson", "spearman", "kendall"}
        Spearman's is r of the midranks. Both are tested by t = r √((n − 2) / (1 − r²)).
        Kendall's is τ-b, found by sorting and tested by a z statistic that allows for ties.
    null : float
        Any value but zero is tested on Fisher's scale, artanh(r), as the interval is built.
    alternative : {"two-sided", "less", "greater"}
        Where the true value lies, relative to `null`, if the null hypothesis is false.
    exact : bool
        Test a rank coefficient against all n! pairings if nothing is tied and n is at most 9
        (Spearman) or 49 (Kendall). False always uses the t or z approximation.

    Notes
    -----
    The tests of zero are tests of independence. The intervals take the variance of artanh(r) as
    1/(n − 3), (1 + r²/2)/(n − 3) for Spearman, and 0.437/(n − 4) for Kendall. These are
    approximations for bivariate normal data or, with ranks, increasing functions of such data.
    With heavy tails, bootstrap the pairs. An estimate of ±1 gets an interval of no width.

    References
    ----------
    Kendall (1938), *Biometrika* 30, 81–93. Bonett and Wright (2000), *Psychometrika* 65, 23–28.

    Examples
    --------
    >>> import statbook as sb
    >>> test = sb.correlation([1, 2, 3, 4, 5], [2, 1, 4, 3, 5], method="kendall")
    >>> print(f"tau = {test.estimate:.1f}, p = {test.p_value:.3f}")
    tau = 0.6, p = 0.233
    """
    check_option("method", method, _COEFFICIENTS)
    check_option("alternative", alternative, ALTERNATIVES)
    if as_numbers("null", null).ndim or not -1 < null < 1:
        raise ValueError(f"null must be one number strictly between −1 and 1, not {null!r}.")

    pairs = as_pairs(x, y)
    n, label = pairs.x.shape[-1], f"{pairs.y_name}, {pairs.x_name}"

    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit, or a constant sample
        estimate, statistic, df, has_ties = _COEFFICIENTS[method](pairs.x, pairs.y)
        if null != 0:
            distance = np.arctanh(estimate) - np.arctanh(null)
            statistic, df = distance / _fisher_se(method, estimate, n), np.inf
    if np.ndim(estimate) == 0 and np.isnan(estimate):
        raise ValueError(
            f"{pairs.x_name} or {pairs.y_name} is constant, so there is no correlation."
        )
    is_counted = ~has_ties & bool(exact and null == 0 and n <= _LARGEST_EXACT[method])
    return Correlation(
        estimate, statistic, df, is_counted, n, method, null, alternative, label, pairs.dropped
    )


def _fisher_se(method: Method, estimate: Array, n: int) -> Array:
    if n < (fewest := _FEWEST_FOR_Z[method]):
        raise ValueError(f"Fisher's z needs at least {fewest} pairs, but there are {n}.")
    if method == "kendall":
        return np.sqrt(0.437 / np.float64(n - 4))
    return np.sqrt((1 + (estimate**2 / 2 if method == "spearman" else 0)) / (n - 3))


class Ranking(NamedTuple):
    """For each value, how many lie below it, and how many equal it (itself included)."""

    below: Array
    equal: Array

    @property
    def midranks(self) -> Array:
        """Ranks from 1 to n, with tied values sharing the mean of theirs."""
        return self.below + (self.equal + 1) / 2


def rank(values: Array) -> Ranking:
    """Rank along the last axis. Values equal on paper, like 0.1 + 0.2 and 0.3, tie."""
    order = np.argsort(values, axis=-1)
    ordered = np.take_along_axis(values, order, axis=-1)
    scale = np.minimum(np.abs(ordered[..., 1:]), ordered[..., -1:] - ordered[..., :1])
    is_step = np.diff(ordered, axis=-1) > _TIE_TOLERANCE * scale

    below, equal = np.empty_like(order), np.ones_like(order)
    if is_step.all():  # nothing ties
        np.put_along_axis(below, order, np.arange(order.shape[-1]), axis=-1)
    else:
        starts, lengths = runs(is_step)
        np.put_along_axis(below, order, starts, axis=-1)
        np.put_along_axis(equal, order, lengths, axis=-1)
    return Ranking(below, equal)


def runs(is_step: Array) -> tuple[Array, Array]:
    """Where each sorted value's run of ties starts, and its length, given where values step up."""
    is_first = np.ones((*is_step.shape[:-1], is_step.shape[-1] + 1), dtype=bool)
    is_first[..., 1:] = is_step
    starts = np.flatnonzero(is_first)
    lengths = np.diff(starts, append=is_first.size)
    return (
        np.repeat(starts % is_first.shape[-1], lengths).reshape(is_first.shape),
        np.repeat(lengths, lengths).reshape(is_first.shape),
    )


def count_inversions(ranks: Array) -> Array:
    """How many pairs i < j have ranks[i] > ranks[j], for whole numbers from 0 to n − 1.

    Within a short block every pair is compared. Sorted blocks are then merged two at a time. An
    entry of the right block moves left by one place for each larger entry of the left block, so
    the distance moved counts the inversions between the two.
    """
    *leading, n = ranks.shape
    size = 2 ** (n - 1).bit_length()
    keys = np.full((*leading, size), 2 * n, dtype=np.int32)  # large padding inverts nothing
    keys[..., :n] = 2 * ranks

    width, place = min(size, _SHORT_BLOCK), np.arange(size, dtype=float)
    blocks = keys.reshape(-1, width).T.copy()
    larger = np.zeros(blocks.shape, dtype=np.uint8)
    for gap in range(1, width):
        larger[gap:] += blocks[:-gap] > blocks[gap:]
    inversions = larger.sum(axis=0, dtype=float).reshape(*leading, size // width).sum(axis=-1)
    keys.reshape(-1, width).sort()
    while width < size:
        keys.reshape(-1, 2, width)[:, 1] |= 1  # the spare bit marks the right block; ties stay put
        keys.reshape(-1, 2 * width).sort()
        before = size * (size - 1 + width) / 4  # the sum of the right blocks' places
        inversions += before - (keys & 1) @ place
        keys &= ~1
        width *= 2
    return inversions


def _ties(equal: Array) -> tuple[Array, Array]:
    """How many pairs, and how many triples, of values are equal."""
    others = equal - 1.0
    return others.sum(axis=-1) / 2, np.vecdot(others, others - 1) / 6


def exact_tails(method: str, estimate: Array, n: int) -> tuple[Array, Array]:
    """P(coefficient ≤ estimate) and P(coefficient ≥ estimate) over all n! untied pairings."""
    mass = inversion_distribution(n) if method == "kendall" else squared_distance_distribution(n)
    # Both counts are symmetric, and fall linearly to zero as the coefficient rises from −1 to 1.
    cumulative, most = np.cumsum(mass), len(mass) - 1
    count = np.rint((1 - np.nan_to_num(estimate)) / 2 * most).astype(np.intp)
    return cumulative[most - count], cumulative[count]


@cache
def inversion_distribution(n: int) -> Array:
    """The probability of 0, 1, 2, ... inversions in a random order of n things."""
    mass = np.ones(1)
    for k in range(2, n + 1):  # the kth thing adds 0 to k − 1 inversions, each as likely
        mass = np.convolve(mass, np.full(k, 1 / k))
    return mass


@cache
def squared_distance_distribution(n: int) -> Array:
    """The probability that Σ(rankᵢ − i)² is 0, 1, 2, ... in a random order of n things."""
    # ways[used] counts, by their sum so far, the ways to fill the first places with a set of ranks.
    ways = np.zeros((1 << n, (n**3 - n) // 3 + 1))
    ways[0, 0] = 1
    for used in range(1 << n):
        for free in (k for k in range(n) if not used >> k & 1):
            ways[used | 1 << free] += np.roll(ways[used], (free - used.bit_count()) ** 2)
    return ways[-1] / factorial(n)
