"""How well a score tells two classes apart, at every threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import Array, as_numbers, check_labels
from statbook.core.report import Report, Reported, dropped_note
from statbook.core.wald import Interval, wald_interval
from statbook.formula.design import Design
from statbook.generalized.response import binomial_design, event_note


def area_under_curve(events: Array, others: Array) -> float:
    """From how many events and other cases have each score, starting with the highest score."""
    events_above = np.cumsum(events) - events
    # Each other case is outscored by the events above it. A tie counts as a half.
    pairs_in_order = np.sum(others * (events_above + events / 2))
    return float(pairs_in_order / (events.sum() * others.sum()))


@dataclass(frozen=True, repr=False, eq=False)
class Roc(Reported):
    """The result of `roc`. A case is flagged if its score is at or above the threshold.

    Attributes
    ----------
    threshold
        Infinity, which flags nothing, and then each distinct score from the highest down.
    events, others
        How many cases of each class have exactly that score.
    """

    design: Design
    event: object
    threshold: Array
    events: Array
    others: Array

    @property
    def sensitivity(self) -> Array:
        """At each threshold, the share of the events that are flagged."""
        return np.asarray(np.cumsum(self.events) / self.events.sum())

    @property
    def specificity(self) -> Array:
        """At each threshold, the share of the other cases that are not flagged."""
        return np.asarray(1 - np.cumsum(self.others) / self.others.sum())

    @cached_property
    def auc(self) -> float:
        """The chance that a random event outscores a random other case, a tie counting half."""
        return area_under_curve(self.events, self.others)

    estimate = property(lambda self: self.auc, doc="The same as `auc`.")

    @property
    def se(self) -> float:
        """DeLong's standard error of `auc`, for independent cases and a score fixed in advance."""
        m, n = self.events.sum(), self.others.sum()
        if min(m, n) < 2:
            return np.nan
        # For a case with each score, the share of its pairs with the other class that are in order
        of_event = self.specificity + self.others / (2 * n)
        of_other = self.sensitivity - self.events / (2 * m)
        from_events = self.events @ (of_event - self.auc) ** 2 / (m * (m - 1))
        from_others = self.others @ (of_other - self.auc) ** 2 / (n * (n - 1))
        return float(np.sqrt(from_events + from_others))

    @property
    def dropped(self) -> int:
        return self.design.dropped

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """For `auc`, built on its log odds. It is NaN if the sample shows no uncertainty."""
        se = self.se / (self.auc * (1 - self.auc)) if self.se > 0 else np.nan
        return Interval(*special.expit(wald_interval(special.logit(self.auc), np.array(se), level)))

    def table(self) -> pd.DataFrame:
        """A row for each point of the curve: threshold, sensitivity and specificity."""
        names = ("threshold", "sensitivity", "specificity")
        return pd.DataFrame({name: getattr(self, name) for name in names})

    def _report(self) -> Report:
        low, high = self.confidence_interval()
        columns: dict[str, Any] = {
            "estimate": self.auc,
            "se": self.se,
            "ci_low": low,
            "ci_high": high,
        }
        sizes = f"{self.events.sum():.0f} events and {self.others.sum():.0f} others"
        notes = [f"{sizes}; the interval is 95%", *event_note(self.design, self.event)]
        return Report("ROC curve", ["AUC"], columns, [*notes, *dropped_note(self.dropped)])


def roc(y: ArrayLike | str, score: Any, *, event: object = None) -> Roc:
    """Find the sensitivity and specificity at every threshold, and the area under their curve.

    A higher score is always taken to point to the event, so one that points the other way has an
    area below 0.5. A model's own fitted rows flatter it: score cases that it has not seen.

    Parameters
    ----------
    y, score : (n,), or the formula "y ~ score" and a data frame
        Yes/no outcomes, and a number for each, such as a predicted probability.
    event : optional
        The level of `y` that is the event. By default it is the later one, as for `glm`.

    References
    ----------
    Hanley and McNeil (1982), *Radiology* 143, 29–36. DeLong, DeLong and Clarke-Pearson (1988),
    *Biometrics* 44, 837–845.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.roc([0, 0, 1, 1], [0.1, 0.4, 0.4, 0.8]).auc
    0.875
    """
    formula, data = (y, score) if isinstance(y, str) else ("y ~ score", _as_columns(y, score))
    design, _, event = binomial_design(formula, data, event)
    if design.terms[:1] != ["Intercept"] or len(design.terms) != 2:
        raise ValueError(f"Write 'y ~ score', with one numeric score, not {formula!r}.")
    if design.y.all() or not design.y.any():
        raise ValueError(f"{design.response} never varies, and the curve needs both outcomes.")
    negated, place = np.unique(-design.X[:, 1], return_inverse=True)
    events, others = (np.bincount(place + 1, weights) for weights in (design.y, 1 - design.y))
    return Roc(design, event, np.append(np.inf, -negated), events, others)


def _as_columns(y: Any, score: Any) -> pd.DataFrame:
    if np.ndim(y) != 1 or np.shape(score) != np.shape(y):
        hint = " Of a prediction's table, give the column 'estimate'." * hasattr(score, "columns")
        raise ValueError(
            f"y and score need one value for each case, but have shapes {np.shape(y)} and "
            f"{np.shape(score)}.{hint}"
        )
    check_labels(y=y, score=score)
    if pd.isna(outcomes := pd.Series(y)).any():
        raise ValueError("y has missing values. Remove those cases, or use a formula.")
    return pd.DataFrame({"y": outcomes.array, "score": as_numbers("score", score)})
