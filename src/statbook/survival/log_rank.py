"""The log-rank test of whether groups share a survival curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, check_option
from statbook.core.errors import listing
from statbook.core.joint_test import upper_tail
from statbook.core.report import Report, Reported, dropped_note, format_number, state_p
from statbook.core.wald import ALTERNATIVES, Alternative, tail_probability
from statbook.survival.outcomes import read_outcomes
from statbook.survival.risk_sets import count_at_risk

_MOST_GROUPS = 500


def log_rank_sums(at_risk: Array, d: Array) -> tuple[Array, Array]:
    """E and V. `at_risk` has a row for each group, and a column for each time, with d events."""
    n = at_risk.sum(axis=0)
    s = at_risk / n  # each group's share of each risk set
    E = s @ d
    # On its diagonal, V adds up d·s(1 − s)(n − d)/(n − 1). The rest is for pairs of groups.
    spread = s * d * (n - d) / np.maximum(n - 1, 1)
    V = np.diag(spread.sum(axis=1)) - spread @ s.T
    return E, V


@dataclass(frozen=True, repr=False, eq=False)
class LogRank(Reported):
    """The result of `log_rank`.

    Attributes
    ----------
    observed, expected : (groups,)
        Events in each of `levels`, and the number expected if all had one hazard.
    cov : (groups, groups)
        The covariance of observed − expected under that hypothesis.
    statistic, df
        Chi-square, on the rank of `cov`: usually one less than the number of groups.
    """

    levels: Sequence[object]
    observed: Array
    expected: Array
    cov: Array
    statistic: float
    df: int
    alternative: Alternative
    nobs: int
    dropped: int
    meaning: Sequence[str]

    @property
    def p_value(self) -> float:
        if self.alternative == "two-sided":
            return float(upper_tail(self.statistic, self.df))
        z = (self.observed[0] - self.expected[0]) / np.sqrt(self.cov[0, 0])
        return float(tail_probability(z, alternative=self.alternative))

    def _report(self) -> Report:
        note = (
            f"n = {self.nobs}, chi-square = {format_number(self.statistic)} on {self.df} df, "
            f"{state_p(self.p_value)} ({self.alternative})"
        )
        columns = {"observed": self.observed, "expected": self.expected}
        rows = [str(level) for level in self.levels]
        return Report(
            "Log-rank test", rows, columns, [note, *self.meaning, *dropped_note(self.dropped)]
        )


def log_rank(
    time: ArrayLike | str,
    data: object = None,
    *,
    event: ArrayLike | str | None = None,
    group: ArrayLike | None = None,
    strata: ArrayLike | str | None = None,
    alternative: Alternative = "two-sided",
) -> LogRank:
    """Refer (O − E)ᵀV⁻(O − E) to chi-square, for the groups' observed and expected events.

    If d of the n at risk have the event, a group with a share s of the risk set expects ds of
    them, with the hypergeometric variance s(1 − s)d(n − d)/(n − 1). These are summed over event
    times and strata. The test is approximate, and weak against hazards that cross.

    Parameters
    ----------
    time : (n,) or a formula such as ``"weeks ~ treatment"``
        With arrays, give the labels as `group`. There may be up to 500 groups, and if more than
        20, they must average two rows or more. Memory grows with groups × event times.
    event : (n,), column name or expression
        1, True or (in a column) "yes" where the time ended in the event, and 0, False or "no"
        where it was censored. For other codes give a condition, such as ``"status == 'dead'"``.
    strata : labels or a column name, optional
        Groups are compared only within a stratum.
    alternative : {"two-sided", "greater", "less"}
        For two groups: "greater" says that the first has the greater hazard.

    References
    ----------
    Cox and Oakes (1984), *Analysis of Survival Data*.

    Examples
    --------
    >>> import statbook as sb
    >>> test = sb.log_rank([1, 2, 3, 4], event=[1, 1, 1, 0], group=["a", "a", "b", "b"])
    >>> print(test.observed, test.expected.round(2), round(test.statistic, 2))
    [2 1] [0.83 2.17] 2.88
    """
    check_option("alternative", alternative, ALTERNATIVES)
    sample = read_outcomes(time, data, event, group, strata)
    count, source = len(sample.levels), repr(time) if isinstance(time, str) else "group"
    if sample.group is None or count < 2:
        raise ValueError(f"{source} must give two or more groups, not [{listing(sample.levels)}].")
    if count > _MOST_GROUPS or count > max(20, len(sample.time) / 2):
        raise ValueError(
            f"{source} gives {count:,} groups in {len(sample.time):,} rows, as an identifier or a "
            f"measurement would. The limit is {_MOST_GROUPS} groups, or past 20 one for every two "
            "rows. Merge some, or use cox() for a measurement."
        )
    if count > 2 and alternative != "two-sided":
        raise ValueError(f"A one-sided test needs two groups, but there are {count}.")
    if not sample.event.any():
        raise ValueError("There are no events, so there is nothing to compare.")

    _, at_risk, d = count_at_risk(sample.time, sample.event, sample.group, sample.strata)
    observed = np.bincount(sample.group.compress(sample.event), minlength=count)
    expected, cov = log_rank_sums(at_risk, d)

    variances, axes = np.linalg.eigh(cov)
    is_informative = variances > 1e-11 * d.sum()
    if not (df := int(is_informative.sum())):
        raise ValueError(
            "No event time has two groups at risk and someone who survives it, so the groups "
            "cannot be compared."
        )
    statistic = np.sum(((observed - expected) @ axes)[is_informative] ** 2 / variances[-df:])
    rows = len(sample.time), sample.dropped, sample.meaning
    return LogRank(sample.levels, observed, expected, cov, float(statistic), df, alternative, *rows)
