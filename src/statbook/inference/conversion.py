"""From a published Wald interval to its p-value, and back."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import Array, as_numbers, check_labels, replication_shape
from statbook.core.wald import (
    Alternative,
    Interval,
    critical_value,
    tail_probability,
    wald_interval,
)


def p_from_interval(
    low: ArrayLike,
    high: ArrayLike,
    *,
    level: float = 0.95,
    null: float | None = None,
    ratio: bool = False,
    df: float = np.inf,
    alternative: Alternative = "two-sided",
) -> Array:
    """The p-value behind a two-sided interval of the form estimate ± z · se.

    The estimate is the midpoint, se = (high − low) / 2z, and the statistic is
    (estimate − null) / se.

    Parameters
    ----------
    low, high : numbers or arrays
        The ends of the interval.
    level : float
        The level at which it was built.
    null : float, optional
        The value tested: 0 by default, or 1 for a ratio.
    ratio : bool
        The interval is for a ratio, and was built on the log scale.
    df : float
        The degrees of freedom of a t interval. The default is a normal one.
    alternative : {"two-sided", "less", "greater"}
        Where the true value lies, relative to `null`, if the null hypothesis is false.

    References
    ----------
    Altman and Bland (2011), *BMJ* 343, d2304.

    Examples
    --------
    >>> import statbook as sb
    >>> print(sb.p_from_interval(1.11, 3.60, ratio=True).round(3))
    0.021
    """
    check_labels(low=low, high=high, null=null)
    low, high = _on_scale("low", low, ratio), _on_scale("high", high, ratio)
    replication_shape(low=low.shape, high=high.shape)
    if np.any(low >= high):
        raise ValueError("low must be less than high.")
    se = (high - low) / (2 * critical_value(level, _checked_df(df)))
    return tail_probability(((low + high) / 2 - _null_on_scale(null, ratio)) / se, df, alternative)


def interval_from_p(
    estimate: ArrayLike,
    p_value: ArrayLike,
    *,
    level: float = 0.95,
    null: float | None = None,
    ratio: bool = False,
    df: float = np.inf,
) -> Interval:
    """The Wald interval behind an estimate and its two-sided p-value.

    With z = Φ⁻¹(1 − p/2), the standard error is the distance from `null` to the estimate, over z.

    Parameters
    ----------
    estimate, p_value : numbers or arrays
        As published. The p-value must lie strictly between 0 and 1.
    level : float
        The level of the interval that is wanted.
    null, ratio, df
        As for `p_from_interval`.

    References
    ----------
    Altman and Bland (2011), *BMJ* 343, d2090.

    Examples
    --------
    >>> import statbook as sb
    >>> low, high = sb.interval_from_p(2.0, 0.0455)
    >>> print(low.round(2), high.round(2))
    0.04 3.96
    """
    check_labels(estimate=estimate, p_value=p_value, null=null)
    estimate, p_value = _on_scale("estimate", estimate, ratio), as_numbers("p_value", p_value)
    replication_shape(estimate=estimate.shape, p_value=p_value.shape)
    distance = np.abs(estimate - _null_on_scale(null, ratio))
    if np.any((p_value <= 0) | (p_value >= 1)):
        raise ValueError("p_value must lie strictly between 0 and 1 to imply a standard error.")
    if np.any(distance == 0):
        raise ValueError("An estimate equal to the null value implies no standard error.")
    se = distance / -special.stdtrit(_checked_df(df), p_value / 2)
    interval = wald_interval(estimate, se, level, df)
    return Interval(*np.exp(interval)) if ratio else interval


def _on_scale(name: str, values: ArrayLike, ratio: bool) -> Array:
    values = as_numbers(name, values)
    if ratio and np.any(values <= 0):
        raise ValueError(f"{name} must be positive for a ratio.")
    return np.log(values) if ratio else values


def _null_on_scale(null: float | None, ratio: bool) -> Array | float:
    return 0.0 if null is None else _on_scale("null", null, ratio)


def _checked_df(df: float) -> float:
    if not df > 0:
        raise ValueError(f"df must be positive, not {df}.")
    return df
