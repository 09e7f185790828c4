"""Who is still at risk at each event.

With the rows sorted from the longest time to the shortest, a risk set is every row up to some
point. One sort and one running sum then give the totals of all the risk sets, in n log n time.
Replications are laid end to end, each with strata of its own.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from statbook.core.checks import Array

_ROUNDING = 1e-9
_LAST_DIGIT = 4 * np.finfo(float).eps
_FEW_STRATA = 50


@dataclass(frozen=True, eq=False)
class RiskSets:
    """Rows sorted by stratum and then backwards in time. Positions refer to that order.

    Values for the rows have shape (replications, n), and those for the events are one long list.
    A *run* is a stretch of rows that are in the same risk sets: either events that tie, or the
    censored rows between two event times.

    Attributes
    ----------
    order, time, stratum
        Each sorted row's place in the data, its time and its stratum.
    event : (replications, n)
        1 for an event, and 0 for a censored time.
    runs
        The position at which each run starts, and then the number of rows.
    efron
        Whether the k-th of d tied events, from 0, finds k/d of those d gone from its risk set.
    """

    order: Array
    time: Array
    stratum: Array
    event: Array
    runs: Array
    efron: bool

    def take(self, which: Array) -> "RiskSets":
        """Some of the replications."""
        starts_run = np.zeros(self.event.size, dtype=bool)
        starts_run[self.runs[:-1]] = True
        order, time, stratum, starts_run = (
            values.reshape(self.event.shape)[which].ravel()
            for values in (self.order, self.time, self.stratum, starts_run)
        )
        runs = np.flatnonzero(np.append(starts_run, True))
        return RiskSets(order, time, stratum, self.event[which], runs, self.efron)

    def totals(self, risk: Array) -> Array:
        """For each event, the sum of `risk` over its risk set."""
        whole, tied = self._sums(risk.ravel())
        totals = self._for_each_event(whole)
        return totals if self._gone is None else totals - self._gone * self._for_each_event(tied)

    def means(self, X: Array, risk: Array, totals: Array) -> tuple[Array, Array]:
        """For each event time, the mean x̄ of X over its risk set, weighted by `risk`.

        By Efron's rule, tied events have means of their own, which lie along a line. Then x̄ is
        their average, and the second result is a vector s for which ssᵀ is their sum of squares
        about it. Otherwise s is empty. Both have shape (replications, times, p).
        """
        whole, tied = self._sums(_end_to_end(X) * risk.ravel())
        first_total = totals.take(self._first_ties)
        x_bar = whole / first_total
        if self._gone is None:
            return self.by_time(x_bar), np.zeros((len(X), 0, X.shape[-1]))
        # The k-th tied event's mean is the first one's, plus its distance times this direction.
        direction = x_bar * self._over_ties(risk.take(self.events)) - tied
        direction /= first_total
        distances = self._gone * self._for_each_event(first_total) / totals
        average = self._over_ties(distances) / self.ties
        squares = self._over_ties((distances - self._for_each_event(average)) ** 2)
        x_bar += average * direction
        return self.by_time(x_bar), self.by_time(np.sqrt(squares) * direction)

    def while_at_risk(self, values: Array) -> Array:
        """For each row, the sum of `values` over the events at which it was at risk."""
        jumps = np.zeros(len(self.runs) - 1)
        jumps[self._event_runs] = self._over_ties(values)
        sums = running_sum(jumps[::-1], len(jumps) - self._strata[::-1])[::-1]
        if self._gone is not None:
            sums[self._event_runs] -= self._over_ties(self._gone * values)
        by_row = sums if len(sums) == self.event.size else sums.repeat(np.diff(self.runs))
        return by_row.reshape(self.event.shape)

    def add_up(self, values: Array) -> Array:
        """For each replication, the sum of `values` over its events."""
        return np.bincount(self._owners, values, minlength=len(self.event)).astype(float)

    def by_time(self, values: Array) -> Array:
        """From (..., event times) to (replications, times, ...). Zeros pad the shorter lists."""
        if values.shape[-1] < self._slots.size:
            zeros = np.zeros((*values.shape[:-1], 1))
            values = np.concatenate([values, zeros], axis=-1).take(self._slots.ravel(), axis=-1)
        return values.T.reshape(*self._slots.shape, *values.shape[:-1])

    def comparisons(self, X: Array) -> tuple[Array, Array]:
        """Differences between rows of X that stand for all the comparisons in the risk sets.

        Each row is taken from the latest event at which it was at risk, other than its own. The
        likelihood depends on X only through these. It rises for ever in a direction that makes them
        all at least zero, and exactly zero where the second result is 0: between tied events.
        """
        is_last = np.zeros(self.event.size, dtype=bool)
        is_last[self.last] = True
        rival = np.append(self.last, -1)[np.cumsum(is_last)]
        is_compared = (rival >= 0) & (self.stratum[rival] == self.stratum)
        columns = _end_to_end(X)
        differences = (columns.take(rival, axis=-1) - columns) * is_compared
        return differences.T.reshape(X.shape), 1 - self.event + is_last.reshape(self.event.shape)

    @cached_property
    def events(self) -> Array:
        """The positions of the rows that had the event."""
        return np.flatnonzero(self.event == 1)

    @cached_property
    def ties(self) -> Array:
        """The number of events at each event time."""
        return np.asarray(np.diff(self.runs)[self._event_runs])

    @cached_property
    def last(self) -> Array:
        """The position of the last row in each event time's risk set."""
        return np.asarray(self.runs[self._event_runs + 1] - 1)

    def _sums(self, values: Array) -> tuple[Array, Array]:
        """For each event time, the sums over its whole risk set and over its tied events."""
        is_row_by_row = len(self.runs) > self.event.size
        by_run = values if is_row_by_row else np.add.reduceat(values, self.runs[:-1], axis=-1)
        whole = running_sum(by_run, self._strata).take(self._event_runs, axis=-1)
        return whole, whole[..., :0] if self._gone is None else by_run.take(self._event_runs, -1)

    def _over_ties(self, values: Array) -> Array:
        """For each event time, the sum of `values` over its events."""
        return np.add.reduceat(values, self._first_ties) if self._has_ties else values

    def _for_each_event(self, values: Array) -> Array:
        """Repeat each event time's value for each of its events."""
        return values.repeat(self.ties) if self._has_ties else values

    @property
    def _has_ties(self) -> bool:
        return len(self.ties) < len(self.events)

    @cached_property
    def _event_runs(self) -> Array:
        return np.flatnonzero(self.event.take(self.runs[:-1]) == 1)

    @cached_property
    def _first_ties(self) -> Array:
        """The place among the events of the first one at each time."""
        return np.asarray(self.ties.cumsum() - self.ties)

    @cached_property
    def _strata(self) -> Array:
        """The edges of the strata in the list of runs."""
        return run_edges(self.stratum[self.runs[:-1]])

    @cached_property
    def _gone(self) -> Array | None:
        if not (self.efron and self._has_ties):
            return None
        k = np.arange(len(self.events)) - self._for_each_event(self._first_ties)
        return np.asarray(k / self._for_each_event(self.ties))

    @cached_property
    def _owners(self) -> Array:
        """The replication that each event belongs to."""
        return self.events // self.event.shape[1]

    @cached_property
    def _slots(self) -> Array:
        """The numbers of each replication's event times, and then −1."""
        counts = np.bincount(self._owners[self._first_ties], minlength=len(self.event))[:, None]
        columns = np.arange(counts.max())
        return np.where(columns < counts, counts.cumsum(axis=0) - counts + columns, -1)


def risk_sets(time: Array, event: Array, strata: Array | None, *, efron: bool) -> RiskSets:
    """Sort each replication's rows. Someone censored at an event's time was still at risk of it."""
    order = time.argsort()
    moment = is_new_time(np.take_along_axis(time, order, -1)).cumsum(axis=-1)
    happened, n = np.take_along_axis(event, order, -1), time.shape[-1]
    stratum = np.zeros_like(order) if strata is None else strata[order]
    # One number to sort by: the stratum, then backwards in time, then censored rows first.
    within = np.argsort(2.0 * n * stratum - 2 * moment + happened, kind="stable")
    first_rows = n * np.arange(len(time))[:, None]
    order, stratum, moment, happened = (
        values.take(within + first_rows).ravel()
        for values in (order + first_rows, stratum + first_rows, moment, happened)
    )
    runs = run_edges(stratum, moment * happened)
    if len(runs) > len(order) / 4 and (happened[runs[:-1]].sum() == happened.sum()):
        runs = np.arange(len(order) + 1)  # with no ties, short runs are not worth adding up
    events = happened.reshape(time.shape).astype(float)
    return RiskSets(order, time.take(order), stratum, events, runs, efron)


def is_new_time(rising: Array) -> Array:
    """Which sorted times differ from the one before. 0.3 and 0.1 + 0.2 do not."""
    is_new, later = np.empty(rising.shape, dtype=bool), rising[..., 1:]
    noise = _ROUNDING * np.minimum(later, rising[..., -1:] - rising[..., :1])
    is_new[..., 0], is_new[..., 1:] = True, later * (1 - _LAST_DIGIT) - rising[..., :-1] > noise
    return is_new


def run_edges(*keys: Array) -> Array:
    """Where each run of equal keys starts, and then where the last one stops."""
    is_edge = np.ones(len(keys[0]) + 1, dtype=bool)
    is_edge[1:-1] = np.any([key[1:] != key[:-1] for key in keys], axis=0)
    return np.flatnonzero(is_edge)


def running_sum(values: Array, edges: Array) -> Array:
    """A cumulative sum along the last axis that starts afresh at the edge of each stratum.

    Subtracting from one long sum would lose a stratum of small values in the rounding error of
    the strata before it.
    """
    sizes = np.diff(edges)
    if (sizes == sizes[0]).all():
        return values.reshape(-1, sizes[0]).cumsum(axis=-1).reshape(values.shape)
    if len(sizes) <= _FEW_STRATA:
        parts = [values[..., start:stop].cumsum(axis=-1) for start, stop in pairwise(edges)]
    elif len(sizes) * sizes.max() > 4 * edges[-1]:  # too uneven to make one rectangle
        middle = edges[half := len(sizes) // 2]
        parts = [
            running_sum(values[..., :middle], edges[: half + 1]),
            running_sum(values[..., middle:], edges[half:] - middle),
        ]
    else:  # a row for each stratum, run on past its end to the length of the longest
        columns = np.arange(sizes.max())
        sums = values.take(edges[:-1, None] + columns, axis=-1, mode="clip").cumsum(axis=-1)
        return sums.reshape(*values.shape[:-1], -1).compress((columns < sizes[:, None]).ravel(), -1)
    return np.concatenate(parts, axis=-1)


def _end_to_end(X: Array) -> Array:
    """From (replications, n, p) to p long rows, along which sums are quickest."""
    return X.reshape(-1, X.shape[-1]).T


def count_at_risk(
    time: Array, event: Array, group: Array | None = None, strata: Array | None = None
) -> tuple[Array, Array, Array]:
    """The event times, how many are at risk at each (groups, times), and how many have the event.

    A count needs only sorted values, which are far cheaper than the order of the rows.
    """
    span = np.inf
    if strata is not None:  # the times become a clock of ranks, with a span for each stratum
        order, rank = np.argsort(time), np.empty(len(time))
        rank[order] = np.cumsum(is_new_time(time[order]))
        span = rank.max() + 1
        time = strata * span + rank
    rising = np.sort(time)
    starts = rising[is_new_time(rising)] if strata is None else rising[run_edges(rising)[:-1]]
    event_times = np.sort(time.compress(event))
    d = np.diff(event_times.searchsorted(starts), append=len(event_times))
    starts, d = starts[d > 0], d[d > 0]

    stops = span if strata is None else (starts // span + 1) * span
    samples = [rising]
    if group is not None:
        samples = [np.sort(time.compress(group == level)) for level in range(group.max() + 1)]
    at_risk = np.array([own.searchsorted(stops) - own.searchsorted(starts) for own in samples])
    return starts, at_risk, d
