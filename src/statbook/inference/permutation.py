"""Fisher's permutation test, and the interval that comes from inverting it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import comb
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import Array, Seed, check_option
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.wald import FUZZ, Alternative, Interval, keep_side, tail_of
from statbook.formula.samples import Samples, read_samples
from statbook.inference.inversion import invert_test
from statbook.inference.resampling import (
    Statistic,
    blocks,
    check_resamples,
    check_results_fit,
    evaluate,
)
from statbook.inference.t_tests import check_hypotheses

_ROUNDING = 4 * np.finfo(float).eps
_TIE = 1e-11  # statistics this close, beside their range, tie however the data were computed
_NO_VARIATION = 1e-13  # a sum of squares this small, beside the raw one, is only rounding


def randomisation_test(
    statistic: Callable[[Array, Array], Array],
    y: Array,
    allocations: Iterable[Array],
    alternative: Alternative,
    rounding: Array,
) -> tuple[Array, Array]:
    """The statistic under each allocation, real one first, and the share at least as extreme."""
    t = np.concatenate([statistic(y, block) for block in allocations], axis=-1)
    observed = t[..., :1]
    # Rounding must not break a tie.
    largest = np.where(np.isfinite(t), np.abs(t), 0).max(axis=-1, keepdims=True)
    tie = rounding * largest
    less = np.mean(t <= observed + tie, axis=-1)
    greater = np.mean(t >= observed - tie, axis=-1)
    if alternative == "two-sided":
        return t, np.minimum(1, 2 * np.minimum(less, greater))
    return t, less if alternative == "less" else greater


# In the statistics, `y` is (..., units), `chosen` is (assignments, units), and the result is
# (..., assignments).


def mean_difference(y: Array, chosen: Array, paired: bool) -> Array:
    """The treated mean minus the control mean, or the mean of the signed differences."""
    units, treated = chosen.shape[-1], int(chosen[0].sum())
    inside = y @ chosen.T
    outside = y.sum(axis=-1, keepdims=True) - inside
    return (inside - outside) / units if paired else inside / treated - outside / (units - treated)


def studentised_difference(y: Array, chosen: Array, paired: bool) -> Array:
    """The mean difference over its standard error: Welch's t, or the paired t."""
    # t has no units, and dividing by a power of two keeps the squares in range without rounding.
    y = np.ldexp(y, -np.frexp(np.abs(y).max(axis=-1, keepdims=True))[1])
    difference = mean_difference(y, chosen, paired)
    units, treated = chosen.shape[-1], int(chosen[0].sum())
    if paired:
        squares = np.sum(y**2, axis=-1, keepdims=True)
        variance = _variance_of_mean(units * difference, squares, units)
    else:
        variance = _variance_of_mean(y @ chosen.T, y**2 @ chosen.T, treated)
        variance += _variance_of_mean(y @ ~chosen.T, y**2 @ ~chosen.T, units - treated)
    with np.errstate(divide="ignore", invalid="ignore"):  # constant groups are infinitely far apart
        return np.where(difference == 0, 0, difference / np.sqrt(variance))


def any_statistic(statistic: Statistic, y: Array, chosen: Array, paired: bool) -> Array:
    """A caller's own statistic, which needs each rearranged sample written out."""
    if paired:
        return evaluate(statistic, y[..., None, :] * np.where(chosen, 1, -1))
    groups = (np.nonzero(group)[1].reshape(len(chosen), -1) for group in (chosen, ~chosen))
    return evaluate(statistic, *(y[..., members] for members in groups))


def _variance_of_mean(total: Array, squares: Array, n: int) -> Array:
    centred = squares - total**2 / n
    return np.where(centred > _NO_VARIATION * squares, centred, 0) / (n * (n - 1))


_STATISTICS = {"mean": mean_difference, "studentised": studentised_difference}


@dataclass(frozen=True)
class Assignments:
    """Every assignment if there are at most `resamples`; else the real one and that many more.

    An assignment is a row of booleans. With two groups, True marks a treated unit, and the real
    assignment treats the first `treated`. With pairs (`treated` equals `units`), True keeps the
    sign of a difference. The real assignment comes first, and `seed` makes every pass alike.
    """

    units: int
    treated: int
    resamples: int
    seed: int

    @property
    def is_paired(self) -> bool:
        return self.treated == self.units

    @property
    def real(self) -> Array:
        return np.arange(self.units) < self.treated

    @cached_property
    def possible(self) -> float:
        if self.is_paired:
            return 2.0**self.units if self.units < 1000 else np.inf
        return float(np.rint(special.comb(self.units, self.treated)))

    @property
    def is_complete(self) -> bool:
        return self.possible <= self.resamples

    def __len__(self) -> int:
        return int(self.possible) if self.is_complete else self.resamples + 1

    def in_blocks(self, replications: int = 1) -> Iterator[Array]:
        """The assignments, a few rows at a time so that memory stays small."""
        rng = np.random.default_rng(self.seed)
        if not self.is_complete:
            yield self.real[None]
        count = len(self) if self.is_complete else self.resamples
        for numbers in blocks(count, self.units * replications):
            yield self._numbered(numbers) if self.is_complete else self._drawn(len(numbers), rng)

    def _drawn(self, count: int, rng: np.random.Generator) -> Array:
        tickets = rng.random((count, self.units))
        if self.is_paired:
            return tickets < 0.5
        return tickets < np.partition(tickets, self.treated)[:, self.treated, None]

    def _numbered(self, numbers: Array) -> Array:
        if self.is_paired:
            return (numbers[:, None] >> np.arange(self.units)) & 1 == 0
        controls = self.units - self.treated
        if controls < self.treated:  # choosing the smaller group needs the smaller table
            return ~_subsets(numbers, self.units, controls)[:, ::-1]
        return _subsets(numbers, self.units, self.treated)


def _subsets(numbers: Array, units: int, size: int) -> Array:
    """The subsets at the given places in the dictionary order of all subsets of one size."""
    # Counted from the end of that order, a subset's place is C(a, size) + C(b, size − 1) + ...,
    # where a, b, ... are how many units come after each of its members.
    ways = [np.arange(units)]  # ways[k][a] is C(a, k + 1), by Pascal's rule
    while len(ways) < size:
        ways.append(ways[-1].cumsum() - ways[-1])
    place, chosen = comb(units, size) - 1 - numbers, np.zeros((len(numbers), units), dtype=bool)
    for counts in reversed(ways):
        after = counts.searchsorted(place, "right") - 1
        chosen[np.arange(len(numbers)), units - 1 - after] = True
        place = place - counts[after]
    return chosen


@dataclass(frozen=True, repr=False, eq=False)
class PermutationTest(Reported):
    """The result of `permutation_test`. `estimate` is the difference in means."""

    estimate: Array
    null: float
    alternative: Alternative
    _samples: Samples
    _values: Array
    _assignments: Assignments
    _rule: Callable[..., Array]

    @property
    def exact(self) -> bool:
        """Whether every possible assignment was tried."""
        return self._assignments.is_complete

    @property
    def dropped(self) -> int:
        """The number of rows left out for a missing value."""
        return self._samples.dropped

    @cached_property
    def _rounding(self) -> Array:
        sizes = (np.abs(sample).max(axis=-1, keepdims=True) for sample in self._samples.arrays)
        return np.asarray(_ROUNDING * (sum(sizes) + abs(self.null)))

    @cached_property
    def _untreated(self) -> Array:
        """The outcomes with the null effect taken out, which no assignment would have changed."""
        values = self._values - self.null * self._assignments.real
        if self._rule in _STATISTICS.values() and not self._assignments.is_paired:
            values = values - np.median(values, axis=-1, keepdims=True)  # keeps the sums accurate
        return np.where(np.abs(values) <= self._rounding, 0, values)

    @cached_property
    def _outcome(self) -> tuple[Array, Array]:
        y, assignments = self._untreated, self._assignments
        size = np.abs(y).max(axis=-1, keepdims=True)
        rounding = np.maximum(_TIE, self._rounding / np.where(size > 0, size, 1))
        copies = 1 if self._rule in _STATISTICS.values() else np.size(self.estimate)
        rule = partial(self._rule, paired=assignments.is_paired)
        allocations = assignments.in_blocks(copies)
        return randomisation_test(rule, y, allocations, self.alternative, rounding)

    @property
    def distribution(self) -> Array:
        """The statistic under each assignment, along the last axis. The real one is first."""
        return self._outcome[0]

    @property
    def statistic(self) -> Array:
        return self.distribution[..., 0][()]

    @property
    def failed(self) -> Array:
        """Which replications had a statistic of NaN under some assignment."""
        return np.asarray(np.isnan(self.distribution).any(axis=-1))[()]

    @property
    def p_value(self) -> Array:
        """The share of assignments at least as extreme; if two-sided, twice the smaller share."""
        return np.where(self.failed, np.nan, self._outcome[1])[()]

    def p_value_at(self, null: float) -> Array:
        """The p-value for another constant effect, from the same assignments."""
        check_hypotheses(null, self.alternative)
        return replace(self, null=null).p_value

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """The constant effects that the test would not reject. It may be unbounded."""
        tail = tail_of(level, self.alternative)
        if self._rule is not mean_difference:
            return self._searched_interval(level)
        # An assignment ties with the real one at just one effect, so the p-value steps there.
        real, crossings = self._assignments.real, []
        for chosen in self._assignments.in_blocks():
            moved = real.astype(float) - chosen
            swaps = np.count_nonzero(moved > 0, axis=-1)
            crossings.append((self._values @ moved.T)[..., swaps > 0] / swaps[swaps > 0])
        steps = np.concatenate(crossings, axis=-1)
        steps.sort()
        always_tied = len(self._assignments) - steps.shape[-1]
        rank = int(tail * len(self._assignments) * FUZZ) - always_tied
        if rank < 0:
            return Interval(self.estimate - np.inf, self.estimate + np.inf)
        return keep_side(steps[..., rank][()], steps[..., -1 - rank][()], self.alternative)

    def _searched_interval(self, level: float) -> Interval:
        if np.ndim(self.estimate):
            raise ValueError("A batch has intervals only for statistic='mean'.")
        scale = (self._values.std() or 1) / np.sqrt(len(self._values))
        grid = self.estimate + scale * np.sinh(np.linspace(-4, 4, 33))
        found = invert_test(self.p_value_at, grid, level=level)
        if len(found.pieces) != 1:
            raise ValueError(
                f"The effects not rejected form no single interval ({found}). "
                "Use invert_test(test.p_value_at, grid) to study them."
            )
        return found.pieces[0]

    def _report(self) -> Report:
        if np.ndim(self.estimate):
            return batch_report("Permutation test", self.failed)
        count = len(self._assignments)
        tried = f"all {count:,}" if self.exact else f"{count - 1:,} random"
        columns = {name: getattr(self, name) for name in ("estimate", "statistic", "p_value")}
        note = f"null value {self.null:g}, alternative {self.alternative}; {tried} assignments"
        notes = [note, *dropped_note(self.dropped)]
        return Report("Permutation test", [self._samples.label], columns, notes)


def permutation_test(
    x: ArrayLike | str,
    y: Any = None,
    *,
    statistic: Literal["mean", "studentised"] | Statistic = "mean",
    null: float = 0,
    paired: bool = False,
    alternative: Alternative = "two-sided",
    resamples: int = 9999,
    rng: Seed = None,
    levels: Sequence[object] | None = None,
) -> PermutationTest:
    """Test that the treatment adds exactly `null` to every unit, by reassigning the units.

    The one-sided p-value is the share of assignments whose statistic is at least as extreme as
    the real one's. The real one counts, as do those that differ from it only by rounding.

    Parameters
    ----------
    x, y : arrays (..., n), or a formula and a data frame
        Two groups have their labels shuffled. One sample, or the differences if `paired`, has
        its signs flipped. Leading axes are replications, which share their assignments.
    statistic : {"mean", "studentised"} or function
        The difference in means; that over its standard error, which in large samples also tests
        the average effect; or ``f(x, y, axis)``, which for one sample or pairs is ``f(d, axis)``.
    null : float
        The constant effect to test.
    paired, alternative
        As for `t_test`.
    resamples : int
        How many assignments to draw. If there are no more than this, each is tried once. The
        assignments tried, times the replications, may be up to 10⁸.
    rng : Generator or int, optional
        The source of the random assignments, or a seed.
    levels : two group labels, optional
        With a formula, compare the first with the second.

    References
    ----------
    Fisher (1935), *The Design of Experiments*. Phipson and Smyth (2010), *Statistical
    Applications in Genetics and Molecular Biology* 9, article 39.

    Examples
    --------
    >>> import statbook as sb
    >>> test = sb.permutation_test([7, 9, 12], [1, 4, 8], alternative="greater")
    >>> print(test.exact, len(test.distribution), test.p_value)
    True 20 0.1
    """
    check_hypotheses(null, alternative)
    check_resamples(resamples)
    if not callable(statistic):
        check_option("statistic", statistic, _STATISTICS)
    samples = read_samples(x, y, levels, paired=paired)
    if statistic == "studentised" and min(s.shape[-1] for s in samples.arrays) < 2:
        raise ValueError("A studentised statistic needs at least two values in each sample.")

    values, estimate = _units(samples, paired)
    seed = int(np.random.default_rng(rng).integers(2**63))
    assignments = Assignments(values.shape[-1], samples.x.shape[-1], resamples, seed)
    check_results_fit(min(resamples, assignments.possible), estimate)
    rule = partial(any_statistic, statistic) if callable(statistic) else _STATISTICS[statistic]
    test = PermutationTest(estimate, null, alternative, samples, values, assignments, rule)
    if callable(statistic) and values.ndim == 1 and test.failed:
        raise ValueError("statistic is NaN under some assignments, so they cannot be ranked.")
    return test


def _units(samples: Samples, paired: bool) -> tuple[Array, Array]:
    """One value for each unit that was randomised, and the difference in means."""
    x, y = samples.x, samples.y
    if y is None or paired:
        differences = x.copy() if y is None else x - y
        return differences, differences.mean(axis=-1)
    estimate = x.mean(axis=-1) - y.mean(axis=-1)
    groups = [np.broadcast_to(s, (*np.shape(estimate), s.shape[-1])) for s in (x, y)]
    return np.concatenate(groups, axis=-1), estimate
