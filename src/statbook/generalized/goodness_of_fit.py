"""Tests of a binomial fit, which set observed against expected events, group by group.

Pearson's groups are the covariate patterns. Hosmer and Lemeshow's are bands of fitted risk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_labels, replication_shape
from statbook.core.joint_test import JointTest, upper_tail
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.generalized.glm import GeneralizedLinearModel
from statbook.generalized.response import event_note

_PEARSON = "Pearson's test of fit"
_MOST_ROWS_SHOWN = 12
_TIED = 1e-12


def group_residuals(observed: Array, expected: Array, size: Array) -> Array:
    """Each group's Pearson residual, (O − E)/√(E(1 − E/n)). Their squares add up to the test."""
    variance = expected * (1 - expected / np.maximum(size, 1))
    with np.errstate(all="ignore"):  # an event that was given no chance is infinitely odd
        return np.where(observed == expected, 0, (observed - expected) / np.sqrt(variance))


@dataclass(frozen=True, repr=False, eq=False)
class FitTable(Reported):
    """The result of `pearson_test` and `hosmer_lemeshow`. Leading axes are replications.

    Attributes
    ----------
    size, observed, expected : (..., groups)
        Each group's trials, its events, and the sum of its fitted probabilities.
    df : (...)
        The degrees of freedom of the chi-square reference.
    """

    title: str
    labels: pd.Index
    size: Array
    observed: Array
    expected: Array
    df: Array
    dropped: int = 0
    meaning: Sequence[str] = ()

    @property
    def residuals(self) -> Array:
        """(O − E)/√(E(1 − E/n)). A group with no trials gets 0."""
        return group_residuals(self.observed, self.expected, self.size)

    @property
    def statistic(self) -> Array:
        """The sum of the squared residuals."""
        return np.where(self.df > 0, np.sum(self.residuals**2, axis=-1), np.nan)[()]

    @property
    def p_value(self) -> Array:
        return np.asarray(upper_tail(self.statistic, self.df))[()]

    @property
    def failed(self) -> Array:
        """Which replications had no fitted probabilities, or too few groups for a test."""
        return np.isnan(self.statistic)

    def table(self) -> pd.DataFrame:
        """A row per group: size, observed, expected, residual."""
        if self.size.ndim > 1:
            raise ValueError("A batch has no one table. Use its size, observed and expected.")
        counts = {name: getattr(self, name).astype(np.int64) for name in ("size", "observed")}
        columns = {**counts, "expected": self.expected, "residual": self.residuals}
        return pd.DataFrame(columns, self.labels)

    def _report(self) -> Report:
        if self.size.ndim > 1:
            return batch_report(self.title, self.failed)
        notes = [JointTest(self.title, float(self.statistic), self.df).result]
        if thin := np.sum(np.minimum(self.expected, self.size - self.expected) < 5):
            notes.append(f"Groups that expect under 5 of an outcome: {thin} of {len(self.size)}")
        notes += [*self.meaning, *dropped_note(self.dropped)]
        if len(self.size) > _MOST_ROWS_SHOWN:
            return Report(self.title, notes=notes)
        columns = {str(name): column.to_numpy() for name, column in self.table().items()}
        return Report(self.title, [str(label) for label in self.labels], columns, notes)


class Outcomes(NamedTuple):
    """Events out of trials, with the probability that a model gives them. All of one shape."""

    events: Array
    trials: Array
    probability: Array

    def pooled(self, group: Array, count: int) -> tuple[Array, Array, Array]:
        """The trials, events and expected events in each of `count` groups, numbered from 0."""
        shape = self.events.shape[:-1]
        first = count * np.arange(np.prod(shape, dtype=int)).reshape(*shape, 1)
        bins = (group + first).ravel()
        size, observed, expected = (
            np.bincount(bins, values.ravel(), first.size * count).reshape(*shape, count)
            for values in (self.trials, self.events, self.trials * self.probability)
        )
        return size, observed, expected


def pearson_test(
    fit: GeneralizedLinearModel | ArrayLike,
    probability: ArrayLike | None = None,
    *,
    trials: ArrayLike | None = None,
    coefficients: int | None = None,
) -> FitTable:
    """Refer X² = Σ (yⱼ − mⱼμⱼ)²/{mⱼμⱼ(1 − μⱼ)} to chi-square on J − p df.

    The sum is over the J covariate patterns, and p coefficients were fitted. The reference holds
    when every pattern expects several events and several non-events; many rows are not enough.

    Parameters
    ----------
    fit : a binomial fit from `glm`, or (..., J) counts of events
        A fit's rows are pooled where they share a row of the design matrix and an offset, so it
        does not matter how the data were laid out. Each pattern takes the label of its first row.
        A fit in which most patterns hold a single trial is refused: use `hosmer_lemeshow`.
    probability, trials : (..., J)
        With counts: each pattern's fitted probability and its trials. Nothing is pooled or
        refused for being sparse, so that a simulation can show what goes wrong.
    coefficients : int
        With counts: how many coefficients were fitted to them, the intercept included.

    References
    ----------
    Hosmer and Lemeshow (1989), *Applied Logistic Regression*.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"x": [1, 2, 3, 3], "y": [2, 5, 5, 4], "m": [10, 10, 5, 5]}
    >>> test = sb.pearson_test(sb.glm("y ~ x", data, family="binomial", trials="m"))
    >>> print(test.observed, test.df, test.statistic.round(2))
    [2. 5. 9.] 1 0.2
    """
    if isinstance(fit, GeneralizedLinearModel):
        given = {"probability": probability, "trials": trials, "coefficients": coefficients}
        return _over_patterns(fit, _outcomes_of_fit(fit, **given))

    events, size, risk = _outcomes_of_arrays(fit, probability, trials)
    if not isinstance(coefficients, Integral) or coefficients < 0:
        raise ValueError(
            "coefficients must say how many were fitted to these counts, as a whole number from "
            f"0 up, not {coefficients!r}."
        )
    df = np.count_nonzero(size, axis=-1) - coefficients
    _require_spare_patterns(int(np.max(df)), coefficients)
    return FitTable(_PEARSON, pd.RangeIndex(size.shape[-1]), size, events, size * risk, df)


def _over_patterns(fit: GeneralizedLinearModel, outcomes: Outcomes) -> FitTable:
    design, rows = fit.design, outcomes.trials > 0
    offset = design.extras.get("offset", np.zeros(len(rows)))
    columns = pd.DataFrame(design.X).assign(offset=offset)[rows]
    pattern = columns.groupby(list(columns), sort=False).ngroup().to_numpy(np.intp)
    count, coefficients = int(pattern.max()) + 1, len(design.terms)
    _require_spare_patterns(count - coefficients, coefficients)
    size, observed, expected = Outcomes(*(part[rows] for part in outcomes)).pooled(pattern, count)
    if (single := np.sum(size == 1)) > count / 2:
        raise ValueError(
            f"{single} of the {count} covariate patterns hold a single trial, so X² is not "
            "chi-square. Use hosmer_lemeshow(), or compare the fit with a larger model."
        )
    # Patterns are numbered as they appear, so the running maximum steps up at each first row.
    first = np.searchsorted(np.maximum.accumulate(pattern), np.arange(count))
    title, df = f"{_PEARSON}: {design.formula}", np.asarray(count - coefficients)[()]
    labels, meaning = design.index[np.flatnonzero(rows)[first]], event_note(design, fit.event)
    return FitTable(title, labels, size, observed, expected, df, fit.dropped, meaning)


def _require_spare_patterns(df: int, coefficients: int) -> None:
    if df < 1:
        raise ValueError(
            f"With {coefficients} coefficient(s) for {coefficients + df} covariate pattern(s) the "
            "model is saturated, so there is no lack of fit to test."
        )


def hosmer_lemeshow(
    fit: GeneralizedLinearModel | ArrayLike,
    probability: ArrayLike | None = None,
    *,
    trials: ArrayLike | None = None,
    groups: int = 10,
    held_out: bool = False,
) -> FitTable:
    """Refer C = Σ (O − E)²/{E(1 − E/n)}, over G groups of fitted risk, to chi-square on G − 2 df.

    The reference is an approximation, found by simulation, for a logistic model with many more
    covariate patterns than groups. The test has little power in small samples, finds harmless
    misfit in huge ones, and cannot see misfit that cancels within groups. Read its table too.

    Parameters
    ----------
    fit : a binomial fit from `glm`, or (..., n) events
        A row with several trials, or with a whole-number weight, counts as that many people.
    probability, trials : (..., n)
        With events: each row's fitted probability, and its trials if more than one. In a batch,
        a replication whose probabilities are all NaN is flagged in `failed`.
    groups : int
        The probabilities are cut at their k/groups quantiles (R's type 7), and a value on a cut
        goes below it. Equal probabilities stay together. If that empties a group, G is smaller.
    held_out : bool
        With events: whether they played no part in the fit. The test then has G df, and treats
        the probabilities as fixed forecasts.

    References
    ----------
    Hosmer and Lemeshow (1980), *Communications in Statistics: Theory and Methods* 9, 1043–1069.

    Examples
    --------
    >>> import statbook as sb
    >>> test = sb.hosmer_lemeshow([2, 5, 6], [0.2, 0.5, 0.8], trials=10, groups=3, held_out=True)
    >>> print(test.expected, test.statistic.round(2), test.df)
    [2. 5. 8.] 2.5 3
    """
    title, dropped, spent = "Hosmer–Lemeshow test", 0, 0 if held_out else 2
    meaning: list[str] = []
    if not isinstance(groups, Integral) or groups <= spent:
        raise ValueError(f"groups must be a whole number above {spent}, not {groups!r}.")
    if isinstance(fit, GeneralizedLinearModel):
        given = {"probability": probability, "trials": trials, "held_out": held_out or None}
        outcomes = _outcomes_of_fit(fit, **given)
        title, dropped = f"{title}: {fit.design.formula}", fit.dropped
        meaning = event_note(fit.design, fit.event)
    else:
        outcomes = _outcomes_of_arrays(fit, probability, trials)
    if (fewest := outcomes.trials.sum(axis=-1).min()) < groups:
        raise ValueError(f"{fewest:.0f} trial(s) cannot fill {groups} groups. Ask for fewer.")

    table = outcomes.pooled(risk_groups(outcomes.probability, outcomes.trials, groups), groups)
    is_filled = table[0] > 0
    if isinstance(fit, GeneralizedLinearModel):
        _require_spare_risks(_distinct(outcomes), len(fit.design.terms), is_filled.sum())
    df = is_filled.sum(axis=-1) - spent
    if is_filled.ndim == 1 and df < 1:
        could_split = _distinct(outcomes) > spent
        raise ValueError(
            f"Tied probabilities leave only {df + spent} group(s), and the test needs 3."
            + (" Ask for more groups." if could_split else "")
        )
    size, observed, expected = (part[is_filled] if part.ndim == 1 else part for part in table)
    labels = pd.RangeIndex(1, size.shape[-1] + 1, name="group")
    return FitTable(title, labels, size, observed, expected, df, dropped, meaning)


def risk_groups(probability: Array, trials: Array, groups: int) -> Array:
    """Each row's group, numbered from 0 in order of risk."""
    # No value lies between an interpolated quantile and the value below it, so that one will do.
    ranks = (trials.sum(axis=-1, keepdims=True) - 1) * np.arange(1, groups) // groups
    if (trials == 1).all():
        cuts = np.take_along_axis(np.sort(probability), ranks.astype(np.intp), axis=-1)
    else:
        order = np.argsort(probability)
        so_far = np.take_along_axis(trials, order, axis=-1).cumsum(axis=-1)
        rows = np.sum(so_far[..., None, :] <= ranks[..., None], axis=-1)
        cuts = np.take_along_axis(probability, np.take_along_axis(order, rows, axis=-1), axis=-1)
    group = np.zeros(probability.shape, dtype=np.min_scalar_type(groups))
    for cut in np.moveaxis(cuts * (1 + _TIED), -1, 0):
        group += probability > cut[..., None]
    return group


def _distinct(outcomes: Outcomes) -> int:
    """How many different risks there are."""
    ordered = np.sort(outcomes.probability[outcomes.trials > 0])
    return 1 + int(np.sum(ordered[1:] > ordered[:-1] * (1 + _TIED)))


def _require_spare_risks(distinct: int, coefficients: int, groups: int) -> None:
    if distinct <= coefficients:
        raise ValueError(
            f"The model has {coefficients} coefficient(s) for {distinct} distinct risk(s), so "
            "groups of equal risk cannot show any lack of fit."
        )
    if distinct == groups and coefficients > 2:
        raise ValueError(
            f"Each of the {groups} distinct risks makes a group of its own, so all {coefficients} "
            "coefficients cost a degree of freedom, and G − 2 is too many. Use pearson_test()."
        )


def _outcomes_of_fit(fit: GeneralizedLinearModel, **array_options: Any) -> Outcomes:
    """The rows of a binomial fit, a row of weight w counting as w copies."""
    for name, value in array_options.items():
        if value is not None:
            raise ValueError(f"{name} goes with an array of events. A fit brings its own.")
    if fit.family.name != "binomial":
        raise ValueError(f"This test is for the binomial family, not for {fit.family.name}.")
    weights = _as_counts("weights, as copies of a row,", fit.design.extras.get("weights", 1))
    return Outcomes(weights * np.rint(fit.design.y), fit.prior_weights, fit.solution.fitted)


def _outcomes_of_arrays(
    events: ArrayLike, probability: ArrayLike | None, trials: ArrayLike | None
) -> Outcomes:
    """Check the arrays. A replication whose fit failed, and so is all NaN, may pass in a batch."""
    if probability is None:
        raise ValueError("Give a binomial fit straight from glm(), or events and probabilities.")
    check_labels(events=events, probability=probability, trials=trials)
    events = _as_counts("events", as_numbers("events", events, min_axes=1))
    trials = _as_counts("trials", 1 if trials is None else trials)
    risk = np.asanyarray(probability)
    is_batch = risk.ndim > 1 and risk.dtype.kind == "f"
    has_failed = np.isnan(risk).all(axis=-1) if is_batch else np.False_
    known = as_numbers("probability", risk[~has_failed] if has_failed.any() else risk, min_axes=1)
    risk = risk if has_failed.any() else known
    if ((known < 0) | (known > 1)).any():
        raise ValueError("probability must lie between 0 and 1. Is it on the scale of the link?")

    n = events.shape[-1]
    if n == 0 or risk.shape[-1] != n or trials.shape[-1:] not in ((), (n,)):
        raise ValueError(
            "events, probability and trials need the same rows, and at least one, but have shapes "
            f"{events.shape}, {risk.shape} and {trials.shape}."
        )
    replication_shape(
        events=events.shape[:-1], probability=risk.shape[:-1], trials=trials.shape[:-1]
    )
    if (events > trials).any():
        raise ValueError("events cannot exceed trials, which is 1 a row unless you give it.")
    return Outcomes(*np.broadcast_arrays(events, trials, risk))


def _as_counts(name: str, values: ArrayLike) -> Array:
    numbers = as_numbers(name, values)
    counts: Array = np.rint(numbers)
    if (counts < 0).any() or (np.abs(numbers - counts) > 1e-7).any():
        raise ValueError(f"{name} must be whole numbers, and not negative.")
    return counts
