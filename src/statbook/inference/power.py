"""Planning a study: the power of t and z tests, and the sample size that reaches a given power."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from statbook.core.checks import (
    Array,
    as_numbers,
    check_labels,
    check_option,
    check_probability,
    replication_shape,
)
from statbook.core.wald import Alternative, critical_value
from statbook.inference.inversion import first_true

Layout = Literal["two-sample", "one-sample", "paired"]
_GROUPS = {"two-sample": 2, "one-sample": 1, "paired": 1}
_SMALLEST_EFFECT = 1e-7  # in SDs; below it, one more observation changes the power by only rounding


def power(
    effect: ArrayLike,
    n: ArrayLike,
    *,
    sd: float = 1,
    alpha: float = 0.05,
    design: Layout = "two-sample",
    alternative: Alternative = "two-sided",
    known_sd: bool = False,
) -> Array:
    """The probability that a t or z test rejects, given independent normal data.

    The statistic is noncentral t, or normal if `known_sd`, with shift effect / se. The standard
    error is sd·√(2/n) for two samples and sd/√n otherwise. A two-sided test counts both tails,
    as R's ``power.t.test(strict = TRUE)`` does. Two samples are taken to have equal sizes and
    variances, and the pooled test; Welch's test then has very slightly less power.

    Parameters
    ----------
    effect : array
        The true mean, or difference of means, minus its null value. It broadcasts with `n`.
    n : array
        The number of observations in *each* group, or the number of pairs.
    sd : float
        The standard deviation of one observation, or of one pair's difference.
    alpha : float
        The significance level.
    design : {"two-sample", "one-sample", "paired"}
        Which test will be run.
    alternative : {"two-sided", "less", "greater"}
        The side on which the test will reject.
    known_sd : bool
        Whether the test will be given `sd` (a z test) or must estimate it (a t test).

    References
    ----------
    Cohen (1988), *Statistical Power Analysis for the Behavioral Sciences*, 2nd edition.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.power(0.5, [10, 64]).round(3)
    array([0.185, 0.801])
    """
    _check_plan(sd, alpha, design)
    check_labels(effect=effect, n=n)
    effect, n = as_numbers("effect", effect)[()], as_numbers("n", n)[()]
    replication_shape(effect=effect.shape, n=n.shape)
    if np.any(n < (fewest := 1 if known_sd else 2)):
        raise ValueError(f"n must be at least {fewest}, not {n.min():g}.")
    return _chance_of_rejecting(effect / sd, n, alpha, _GROUPS[design], alternative, known_sd)


def _chance_of_rejecting(
    effect: Any, n: Any, alpha: float, groups: int, alternative: Alternative, known_sd: bool
) -> Array:
    """The power against an effect that is measured in standard deviations."""
    shift = (-effect if alternative == "less" else effect) * np.sqrt(n / groups)
    df = np.inf if known_sd else groups * (n - 1)
    critical = critical_value(1 - alpha, df, alternative)
    if known_sd:
        far_tail = special.ndtr(-shift - critical) if alternative == "two-sided" else 0
        return special.ndtr(shift - critical) + far_tail
    cap = 9 + 9 * abs(critical)  # past this, the power rounds to 0 or 1
    shift = np.clip(shift, -cap, cap)
    if alternative == "two-sided":
        # t² is noncentral F, which covers both tails. The power is at least α, though SciPy can
        # give less at no effect.
        chance = np.maximum(stats.ncf.sf(critical**2, 1, df, shift**2), alpha)
    else:
        chance = stats.nct.sf(critical, df, shift)
    # SciPy gives NaN in some places where the probability rounds to 0 or 1.
    return np.where(np.isnan(chance), shift > critical, chance)[()]


def sample_size(
    effect: float,
    *,
    power: float = 0.8,
    sd: float = 1,
    alpha: float = 0.05,
    design: Layout = "two-sample",
    alternative: Alternative = "two-sided",
    known_sd: bool = False,
) -> int:
    """The smallest whole number per group (or of pairs) that gives at least this power.

    For a two-sided test of two samples it is near 2 (z₁₋α/₂ + z_power)² sd² / effect². The
    assumptions and reference are those of `statbook.power`.

    Parameters
    ----------
    effect : float
        The true mean, or difference of means, minus its null value.
    power : float
        The chance of rejecting that is wanted. It must exceed `alpha`.
    sd, alpha, design, alternative, known_sd
        As for `statbook.power`.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.sample_size(0.5), sb.sample_size(0.5, known_sd=True)
    (64, 63)
    """
    _check_plan(sd, alpha, design)
    check_probability("power", power)
    if as_numbers("effect", effect).ndim:
        raise ValueError("effect must be a single number.")
    if power <= alpha:
        raise ValueError(f"power must exceed alpha, {alpha:g}, which is the power with no effect.")
    if effect == 0 or alternative == ("greater" if effect < 0 else "less"):
        raise ValueError(f"An effect of {effect:g} is not part of the {alternative!r} alternative.")
    if abs(effect / sd) < _SMALLEST_EFFECT:
        raise ValueError(f"An effect of {effect:g} is too small beside sd = {sd:g} to detect.")

    def is_enough(n: int) -> bool:
        groups = _GROUPS[design]
        reached = _chance_of_rejecting(effect / sd, float(n), alpha, groups, alternative, known_sd)
        return bool(reached >= power)

    low = high = 1 if known_sd else 2
    while not is_enough(high):  # power rises with n
        low, high = high + 1, 2 * high
    return first_true(is_enough, low, high)


def _check_plan(sd: float, alpha: float, design: Layout) -> None:
    check_probability("alpha", alpha)
    check_option("design", design, _GROUPS)
    if as_numbers("sd", sd).ndim or sd <= 0:
        raise ValueError(f"sd must be one positive number, not {sd!r}.")
