"""The Kaplan–Meier estimate of a survival curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_option, check_probability
from statbook.core.report import Report, Reported, dropped_note, format_number
from statbook.core.wald import Interval, wald_interval
from statbook.survival.outcomes import read_outcomes
from statbook.survival.risk_sets import count_at_risk

Scale = Literal["log-log", "log", "plain"]
_ROUNDING = 1e-9
_MOST_ROWS_SHOWN = 20


def product_limit(n: Array, d: Array) -> tuple[Array, Array]:
    """Ŝ and Greenwood's standard error, for event times with d events among n at risk."""
    survival = np.cumprod(1 - d / n)
    survivors = np.where(d < n, n - d, np.nan)  # with none, the log of Ŝ has no variance
    variance_of_log = np.cumsum(d / (n * survivors))
    return survival, survival * np.sqrt(variance_of_log)


@dataclass(frozen=True, repr=False, eq=False)
class SurvivalCurve(Reported):
    """The result of `kaplan_meier`. Its arrays have an entry for each distinct event time.

    Attributes
    ----------
    time, at_risk, events
        The time, how many were followed at least that long, and how many then had the event.
    estimate, se
        The probability of surviving beyond that time, and Greenwood's standard error, which is
        NaN once the estimate is zero.
    end : float
        The longest follow-up.
    """

    time: Array
    at_risk: Array
    events: Array
    estimate: Array
    se: Array
    end: float
    nobs: int
    dropped: int
    meaning: Sequence[str]

    def at(self, times: ArrayLike) -> Array:
        """The curve at any times. Past the longest follow-up it is NaN, unless it has reached 0."""
        times = as_numbers("times", times)
        height = np.append(1.0, self.estimate)[np.searchsorted(self.time, times, side="right")]
        return np.where((times > self.end) & (height > 0), np.nan, height)[()]

    def confidence_interval(self, level: float = 0.95, *, scale: Scale = "log-log") -> Interval:
        """Pointwise Wald limits, built for log(−log S), log S (R's default) or S itself."""
        check_option("scale", scale, ("log-log", "log", "plain"))
        survival = np.where(self.estimate > 0, self.estimate, np.nan)
        log, log_se = np.log(survival), self.se / survival
        if scale == "log-log":
            high, low = np.exp(-np.exp(wald_interval(np.log(-log), log_se / -log, level)))
        elif scale == "log":
            low, high = np.exp(wald_interval(log, log_se, level))
        else:
            low, high = wald_interval(survival, self.se, level)
        return Interval(np.maximum(low, 0), np.minimum(high, 1))

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    def quantile(self, q: float) -> float:
        """When a share q have had the event, or NaN if the curve does not fall that far."""
        return self._crossing(self.estimate, q)

    def quantile_interval(
        self, q: float = 0.5, level: float = 0.95, *, scale: Scale = "log-log"
    ) -> Interval:
        """Where the pointwise limits first fall to 1 − q. NaN is an end that is left open."""
        limits = self.confidence_interval(level, scale=scale)
        return Interval(*np.array([self._crossing(limit, q) for limit in limits]))

    def _crossing(self, curve: Array, q: float) -> float:
        check_probability("q", q)
        if not len(below := np.flatnonzero(curve < 1 - q + _ROUNDING)):
            return np.nan
        start, stop = np.append(self.time, self.end)[below[0] : below[0] + 2]
        # A level stretch at just that height gives its middle, as an even sample's median does.
        return float((start + stop) / 2 if curve[below[0]] > 1 - q - _ROUNDING else start)

    def _report(self) -> Report:
        low, high = self.confidence_interval()
        columns = {"at_risk": self.at_risk, "events": self.events, "estimate": self.estimate}
        columns |= {"se": self.se, "ci_low": low, "ci_high": high}
        shown = slice(_MOST_ROWS_SHOWN)
        median = "not reached" if np.isnan(self.median) else format_number(self.median)
        notes = [f"n = {self.nobs}, {self.events.sum()} events, median {median}; intervals are 95%"]
        if len(self.time) > _MOST_ROWS_SHOWN:
            notes.append(f"The first {_MOST_ROWS_SHOWN} of {len(self.time)} event times")
        rows = [f"time {time:g}" for time in self.time[shown]]
        columns = {name: values[shown] for name, values in columns.items()}
        notes += [*self.meaning, *dropped_note(self.dropped)]
        return Report("Kaplan–Meier estimate", rows, columns, notes)


def kaplan_meier(
    time: ArrayLike | str, data: object = None, *, event: ArrayLike | str | None = None
) -> SurvivalCurve:
    """Estimate S(t) = P(T > t) by Π (1 − dⱼ/nⱼ), over the event times up to t.

    At the j-th event time nⱼ are at risk and dⱼ have the event. Greenwood's variance is
    S(t)² Σ dⱼ/{nⱼ(nⱼ − dⱼ)}. Censoring must be on the right and independent of the event, and
    everyone must be followed from time zero.

    Parameters
    ----------
    time : (n,) or a formula such as ``"weeks ~ 1"``
        One sample. For a curve per group, call it on each group's rows.
    event : (n,), column name or expression
        1, True or (in a column) "yes" where the time ended in the event, and 0, False or "no"
        where it was censored. For other codes give a condition, such as ``"status == 'dead'"``.

    References
    ----------
    Kaplan and Meier (1958), *Journal of the American Statistical Association* 53, 457–481.

    Examples
    --------
    >>> import statbook as sb
    >>> curve = sb.kaplan_meier([1, 2, 3, 4, 5], event=[1, 0, 1, 1, 0])
    >>> print(curve.estimate.round(3), curve.median)
    [0.8   0.533 0.267] 4.0
    """
    sample = read_outcomes(time, data, event)
    if sample.group is not None:
        raise ValueError(
            "kaplan_meier gives one curve, so write 'time ~ 1'. For a curve per group, call it on "
            "each part of data.groupby(...)."
        )
    times, (n,), d = count_at_risk(sample.time, sample.event)
    estimate, se = product_limit(n, d)
    about = float(sample.time.max()), len(sample.time), sample.dropped, sample.meaning
    return SurvivalCurve(times, n, d, estimate, se, *about)
