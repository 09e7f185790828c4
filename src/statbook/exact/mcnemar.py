"""McNemar's test for paired yes/no outcomes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import Array, check_option
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.wald import ALTERNATIVES, Alternative, Interval, critical_value, tail_probability
from statbook.exact.tables import Tables, read_tables
from statbook.formula.variables import RowValues


@dataclass(frozen=True, repr=False, eq=False)
class McNemar(Reported):
    """The result of `mcnemar`. Leading axes are replications.

    Attributes
    ----------
    estimate
        The odds ratio within a pair, b/c. It is 0 or infinite if all the changes go one way.
    statistic
        Chi-square on 1 df; or for the exact test, b.
    failed
        Which tables have no discordant pair. Their estimate is NaN, and their p-value 1.
    """

    estimate: Array
    statistic: Array
    p_value: Array
    failed: Array
    source: Tables
    exact: bool
    correction: bool
    alternative: Alternative

    @property
    def df(self) -> int | None:
        """None for the exact test."""
        return None if self.exact else 1

    @property
    def table(self) -> Array:
        return self.source.counts

    @property
    def dropped(self) -> int:
        return self.source.dropped

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """The odds ratios not rejected: Wilson's or Clopper and Pearson's limits, as odds."""
        z = critical_value(level, alternative=self.alternative)

        def lowest(b: Array, c: Array) -> Array:
            if self.exact:
                share = special.betaincinv(b, c + 1, special.ndtr(-z))
                return np.where(b > 0, share / (1 - share), 0)
            n, b = b + c, np.maximum(b - self.correction / 2, 0)
            # The score test solves b − ψ(n − b) = z√(nψ), a quadratic in √ψ.
            root = 2 * b / (z * np.sqrt(n) + np.sqrt(z**2 * n + 4 * b * (n - b)))
            return np.where(b > 0, root**2, 0)

        b, c = self.table[..., 0, 1], self.table[..., 1, 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            low = np.where(self.alternative == "less", 0, lowest(b, c))
            high = np.where(self.alternative == "greater", np.inf, 1 / lowest(c, b))
        return Interval(low[()], high[()])

    def _report(self) -> Report:
        kind = "exact" if self.exact else "corrected" if self.correction else "chi-square"
        title = f"McNemar's test ({kind}, {self.alternative})"
        if self.table.ndim > 2:
            return batch_report(title, self.failed)
        low, high = self.confidence_interval()
        columns = {"estimate": self.estimate, "statistic": self.statistic, "p_value": self.p_value}
        (_, b), (c, _) = self.table
        split = f"{self.table.sum():.0f} pairs, the discordant split {b:.0f} to {c:.0f}"
        notes = [f"{split}; the interval is 95%", *self.source.meaning, *dropped_note(self.dropped)]
        return Report(title, ["odds ratio"], {**columns, "ci_low": low, "ci_high": high}, notes)


def mcnemar(
    table: ArrayLike | str,
    data: object = None,
    *,
    weights: RowValues | None = None,
    exact: bool = False,
    correction: bool = False,
    alternative: Alternative = "two-sided",
) -> McNemar:
    """Test whether the two members of independent pairs have the same chance of a yes.

    If b pairs go from no to yes and c from yes to no, the statistic is (b − c)²/(b + c).

    Parameters
    ----------
    table : (..., 2, 2) counts, or the formula "second ~ first"
        Rows are the first member's no and yes, and columns the second's. With a formula, `data` has
        a row per pair, and yes is the later level, in a factor's own order or else sorted.
    weights : column name, expression or array, optional
        The number of pairs that each row of `data` stands for.
    exact : bool
        Refer b to the binomial distribution. Prefer this when there are few discordant pairs.
    correction : bool
        Take 1 from |b − c|, as R does by default. The exact test ignores it.
    alternative
        "greater" means that the second member says yes more often.

    References
    ----------
    McNemar (1947), *Psychometrika* 12, 153–157.

    Examples
    --------
    >>> import statbook as sb
    >>> test = sb.mcnemar([[50, 15], [5, 30]])
    >>> float(test.estimate), float(test.statistic)
    (3.0, 5.0)
    """
    check_option("alternative", alternative, ALTERNATIVES)
    source = read_tables(table, data, paired=True, weights=weights)
    b, c = source.counts[..., 0, 1], source.counts[..., 1, 0]
    failed = b + c == 0
    if failed.ndim == 0 and failed:
        raise ValueError("No pair is discordant, so the data say nothing about the odds ratio.")

    def chance_of_at_least(b: Array, c: Array) -> Array:
        if exact:
            return np.where(b > 0, special.betainc(b, c + 1, 0.5), 1)
        return tail_probability((b - c - correction) / np.sqrt(b + c), alternative="greater")

    with np.errstate(divide="ignore", invalid="ignore"):
        estimate = b / c
        statistic = b[()] if exact else np.maximum(np.abs(b - c) - correction, 0) ** 2 / (b + c)
        tails = {"greater": chance_of_at_least(b, c), "less": chance_of_at_least(c, b)}
    tails["two-sided"] = np.minimum(2 * np.minimum(tails["greater"], tails["less"]), 1)
    p_value = np.where(failed, 1, tails[alternative])[()]
    return McNemar(estimate, statistic, p_value, failed, source, exact, correction, alternative)
