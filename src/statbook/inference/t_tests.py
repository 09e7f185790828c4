"""Tests of a mean or of a difference in means: Student's, Welch's, the z test and Neyman's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_option, labels_of
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.squares import length, sum_of_squares
from statbook.core.wald import ALTERNATIVES, Alternative, Interval, tail_probability, wald_interval
from statbook.formula.samples import Samples, read_samples

_ROUNDING = 10 * np.finfo(float).eps


def one_mean(x: Array) -> tuple[Array, Array, Any]:
    """The estimate x̄, its standard error s/√n, and n − 1 degrees of freedom."""
    n = x.shape[-1]
    mean, squares = _mean_and_squares(x)
    return mean, np.sqrt(squares / (n - 1) / n), n - 1


def welch_difference(y1: Array, y2: Array) -> tuple[Array, Array, Any]:
    """The estimate ȳ₁ − ȳ₂, its standard error √(v₁ + v₂), and Satterthwaite's ν."""
    n1, n2 = y1.shape[-1], y2.shape[-1]
    mean1, squares1 = _mean_and_squares(y1)
    mean2, squares2 = _mean_and_squares(y2)
    v1 = squares1 / (n1 - 1) / n1
    v2 = squares2 / (n2 - 1) / n2
    v = v1 + v2
    nu = 1 / ((v1 / v) ** 2 / (n1 - 1) + (v2 / v) ** 2 / (n2 - 1))
    return mean1 - mean2, np.sqrt(v), nu


def pooled_difference(y1: Array, y2: Array) -> tuple[Array, Array, Any]:
    """The same estimate, with one variance for both samples, on n₁ + n₂ − 2 degrees of freedom."""
    n1, n2 = y1.shape[-1], y2.shape[-1]
    mean1, squares1 = _mean_and_squares(y1)
    mean2, squares2 = _mean_and_squares(y2)
    variance = (squares1 + squares2) / (n1 + n2 - 2)
    return mean1 - mean2, np.sqrt(variance * (1 / n1 + 1 / n2)), n1 + n2 - 2


def _mean_and_squares(x: Array) -> tuple[Array, Array]:
    mean = x.mean(axis=-1)
    return mean, sum_of_squares("A sample", x - mean[..., None])


@dataclass(frozen=True, repr=False, eq=False)
class MeanTest(Reported):
    """The result of `t_test`, or of `z_test` or `neyman_effect`, whose `df` is infinite.

    In a batch, the numbers have one entry per replication.
    """

    estimate: Array
    se: Array
    df: Any
    null: float
    alternative: Alternative
    method: str
    label: str
    dropped: int = 0

    @property
    def statistic(self) -> Array:
        """How many standard errors the estimate lies from the null value."""
        return (self.estimate - self.null) / self.se

    @property
    def p_value(self) -> Array:
        return tail_probability(self.statistic, self.df, self.alternative)

    @property
    def failed(self) -> Array:
        """Which replications had no variation. Their tests and intervals are NaN."""
        return np.isnan(self.se)

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """The null values that the test would not reject: one-sided if the test is."""
        return wald_interval(self.estimate, self.se, level, self.df, self.alternative)

    def _report(self) -> Report:
        if np.ndim(self.estimate):
            return batch_report(self.method, self.failed)
        low, high = self.confidence_interval()
        names = ("estimate", "se", "statistic", "df", "p_value")
        columns = {name: getattr(self, name) for name in names} | {"ci_low": low, "ci_high": high}
        note = f"null value {self.null:g}, alternative {self.alternative}; the interval is 95%"
        return Report(self.method, [self.label], columns, [note, *dropped_note(self.dropped)])


def t_test(
    x: ArrayLike | str,
    y: Any = None,
    *,
    null: float = 0,
    paired: bool = False,
    equal_variance: bool = False,
    alternative: Alternative = "two-sided",
    levels: Sequence[object] | None = None,
) -> MeanTest:
    """Test a mean, or a difference of two means, with t = (estimate − null) / se.

    Parameters
    ----------
    x, y : arrays (..., n), or a formula and a data frame
        One sample or two; the estimate is mean(x) − mean(y). Leading axes are replications.
        The formula is ``"y ~ 1"``, ``"y ~ group"``, or ``"after - before ~ 1"`` for pairs.
    null : float
        The value to test against.
    paired : bool
        Test the mean of the differences x − y.
    equal_variance : bool
        Pool the two variances. The default is Welch's test, which does not.
    alternative : {"two-sided", "less", "greater"}
        Where the true value lies, relative to `null`, if the null hypothesis is false.
    levels : two group labels, optional
        With a formula, estimate the first minus the second. The default is the factor's order.

    References
    ----------
    Student (1908), *Biometrika* 6, 1–25. Welch (1947), *Biometrika* 34, 28–35.

    Examples
    --------
    >>> import statbook as sb
    >>> test = sb.t_test([5.1, 4.9, 5.6, 5.8, 6.0], null=5)
    >>> print(f"t = {test.statistic:.2f} on {test.df} df, p = {test.p_value:.3f}")
    t = 2.30 on 4 df, p = 0.083
    """
    check_hypotheses(null, alternative)
    samples = _read_means(x, y, levels, paired)
    method, estimate, se, df = _compare_means(samples.arrays, paired, equal_variance)
    return MeanTest(estimate, se, df, null, alternative, method, samples.label, samples.dropped)


def z_test(
    x: ArrayLike | str,
    y: Any = None,
    *,
    sd: float | tuple[float, float],
    null: float = 0,
    paired: bool = False,
    alternative: Alternative = "two-sided",
    levels: Sequence[object] | None = None,
) -> MeanTest:
    """Test a mean, or a difference of two means, with z = (estimate − null) / se.

    The standard error is σ/√n, or √(σ₁²/n₁ + σ₂²/n₂), and z is referred to the standard normal.
    That is exact for independent normal data. If σ was estimated from them, use `t_test`.

    Parameters
    ----------
    sd : float, or two floats
        The known standard deviation of one observation, or of one difference if `paired`.
        Two independent samples may each have their own.
    x, y, null, paired, alternative, levels
        As for `t_test`.

    References
    ----------
    Neyman and Pearson (1933), *Philosophical Transactions of the Royal Society A* 231, 289–337.

    Examples
    --------
    >>> import statbook as sb
    >>> test = sb.z_test([5.1, 4.9, 5.6, 5.8, 6.0], sd=0.5, null=5)
    >>> print(f"z = {test.statistic:.2f}, p = {test.p_value:.3f}")
    z = 2.15, p = 0.032
    """
    check_hypotheses(null, alternative)
    if isinstance(x, str) and labels_of(sd):
        raise ValueError("Give sd as (first, second), in the order of levels, not as a series.")
    sigmas = as_numbers("sd", sd)
    if np.any(sigmas <= 0):
        raise ValueError(f"sd must be positive, not {sd!r}.")
    samples = _read_means(x, y, levels, paired)
    groups = [np.subtract(*samples.arrays)] if paired else samples.arrays
    if sigmas.shape not in {(), (len(groups),)}:
        raise ValueError("sd must be one number, or one for each of two independent samples.")

    first, *second = (group.mean(axis=-1) for group in groups)
    estimate = first - sum(second)
    sizes = [group.shape[-1] for group in groups]
    se = np.full_like(estimate, length(sigmas / np.sqrt(sizes)))[()]
    method = f"{'Paired' if paired else 'Two-sample' if second else 'One-sample'} z test"
    return MeanTest(estimate, se, np.inf, null, alternative, method, samples.label, samples.dropped)


def neyman_effect(
    x: ArrayLike | str,
    y: Any,
    *,
    null: float = 0,
    alternative: Alternative = "two-sided",
    levels: Sequence[object] | None = None,
) -> MeanTest:
    """Estimate the average treatment effect by ȳ₁ − ȳ₀, with variance s₁²/n₁ + s₀²/n₀.

    Over random assignments the estimate is unbiased. The variance is on average too large, unless
    every unit has the same effect. Tests and intervals use the normal curve and need large groups;
    `t_test` has the same standard error and a wider interval, which is safer in small ones.

    Parameters
    ----------
    x, y : arrays (..., n), or a formula and a data frame
        The treated outcomes and the control outcomes. Leading axes are replications.
    null, alternative
        As for `t_test`.
    levels : two group labels, optional
        With a formula, the treated group and then the control group.

    References
    ----------
    Neyman (1923), translated in *Statistical Science* 5 (1990), 465–472.

    Examples
    --------
    >>> import statbook as sb
    >>> effect = sb.neyman_effect([7, 9, 14], [1, 4, 7])
    >>> print(f"{effect.estimate:.1f} with standard error {effect.se:.2f}")
    6.0 with standard error 2.71
    """
    check_hypotheses(null, alternative)
    samples = read_samples(x, y, levels)
    if samples.y is None:
        raise ValueError("An effect needs two groups: the treated and the controls.")
    _, estimate, se, _ = _compare_means(samples.arrays, paired=False, equal_variance=False)
    method = "Neyman's average effect"
    return MeanTest(estimate, se, np.inf, null, alternative, method, samples.label, samples.dropped)


def check_hypotheses(null: float, alternative: Alternative) -> None:
    """Require one null value and a known direction."""
    check_option("alternative", alternative, ALTERNATIVES)
    if as_numbers("null", null).ndim:
        raise ValueError("null must be a single number.")


def _read_means(x: Any, y: Any, levels: Sequence[object] | None, paired: bool) -> Samples:
    """One sample or two, from arrays or a formula, labelled for a test of their means."""
    samples = read_samples(x, y, levels, paired=paired)
    is_unnamed = samples.y is None and not isinstance(x, str)
    return Samples(samples.x, None, "mean", 0) if is_unnamed else samples


@np.errstate(invalid="ignore")  # constant samples are dealt with at the end
def _compare_means(
    samples: Sequence[Array], paired: bool, equal_variance: bool
) -> tuple[str, Array, Array, Any]:
    """The name of the t test that applies, and its estimate, standard error and df."""
    _check_variance_is_estimable(samples, paired, equal_variance)
    if len(samples) == 1:
        method, (estimate, se, df) = "One-sample t test", one_mean(*samples)
    elif paired:
        method, (estimate, se, df) = "Paired t test", one_mean(samples[0] - samples[1])
    elif equal_variance:
        method, (estimate, se, df) = "Pooled t test", pooled_difference(*samples)
    else:
        method, (estimate, se, df) = "Welch's t test", welch_difference(*samples)

    # Values that are equal on paper can differ by rounding, which is not variation.
    is_constant = se <= _ROUNDING * sum(abs(sample[..., 0]) for sample in samples)
    if se.ndim:
        se[is_constant] = np.nan
    elif is_constant:
        subject = "differences" if paired else "data"
        raise ValueError(f"The {subject} are constant, so there is no standard error.")
    return method, estimate, se, df


def _check_variance_is_estimable(
    samples: Sequence[Array], paired: bool, equal_variance: bool
) -> None:
    sizes = [sample.shape[-1] for sample in samples]
    if equal_variance and len(sizes) == 1:
        raise ValueError("equal_variance describes two samples, but there is one.")
    if paired and equal_variance:
        raise ValueError("A paired test has one variance, that of the differences, to estimate.")
    if min(sizes) < (1 if equal_variance and sum(sizes) > 2 else 2):
        raise ValueError(f"Too few values to estimate a variance: the sample sizes are {sizes}.")
