"""Confidence sets from tests: keep every value that is not rejected."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_probability
from statbook.core.progress import progress
from statbook.core.wald import FUZZ, ConfidenceSet, Interval

_BEYOND = 2.0 ** np.arange(-4, 21)  # where to look outside the grid, in lengths of the grid
_HALVINGS = 36


def invert_test(
    p_value: Callable[[float], Any],
    grid: ArrayLike,
    *,
    level: float = 0.95,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> ConfidenceSet:
    """The set {θ : p(θ) > 1 − level}, which may be empty, unbounded or in several pieces.

    Each change of verdict between neighbouring trial values is located by Brent's method, or by
    bisection where the p-value moves in steps. A piece or a gap that fits between two of them can
    be missed, so the grid should be finer than any that matters. Before a set is called empty, the
    peak beside the largest p-value is searched.

    Parameters
    ----------
    p_value : function
        The p-value for one null value. A random test must reuse its draws on every call.
    grid : array
        Trial values. More are added outside it, ever further apart, to a million times its length.
        A piece that reaches the last of these is taken to be unbounded.
    level : float
        The confidence level.
    bounds : two numbers
        The values that θ can take, such as (0, 1) for a proportion. Finite bounds are tried too.

    References
    ----------
    Neyman (1937), *Philosophical Transactions of the Royal Society A* 236, 333–380.

    Examples
    --------
    >>> from scipy.stats import norm
    >>> import statbook as sb
    >>> sb.invert_test(lambda mean: 2 * norm.sf(abs(5 - mean)), range(11))
    95% confidence set: 3.04 to 6.96
    >>> sb.invert_test(lambda root: 2 * norm.sf(abs(5 - root**2)), range(-5, 6))
    95% confidence set: -2.638 to -1.744 and 1.744 to 2.638
    """
    check_probability("level", level)
    alpha = (1 - level) * FUZZ

    def checked(value: float) -> float:
        given = p_value(value)
        if given is None or hasattr(given, "p_value") or hasattr(given, "pvalue"):
            raise ValueError(
                f"p_value must return the p-value itself, but returned {type(given).__name__}."
            )
        if not (isinstance(given, float) or np.ndim(given) == 0) or not 0 <= given <= FUZZ:
            raise ValueError(
                f"p_value must give one probability, but gave {given} at {value:g}. If θ cannot "
                "take that value, set bounds."
            )
        return float(given)

    trials = _trial_values(grid, bounds)
    p = np.array([checked(value) for value in progress(trials, "Testing values")])
    if p.max() == 0:
        raise ValueError(
            "The p-value is 0 at every value tried. Either the grid is far from the estimate, "
            "or the model fits at no value."
        )
    if p.max() <= alpha:
        trials, p = _around_peak(checked, trials, p, alpha)

    kept = p > alpha
    ends = [bounds[0]] if kept[0] else []
    for i in progress(np.flatnonzero(kept[:-1] != kept[1:]), "Locating the ends"):
        ends.append(_end_between(checked, trials[i : i + 2], p[i : i + 2], alpha))
    ends += [bounds[1]] if kept[-1] else []
    pairs = np.array(ends, dtype=float).reshape(-1, 2)
    return ConfidenceSet(tuple(Interval(*pair) for pair in pairs), level)


def _trial_values(grid: ArrayLike, bounds: tuple[float, float]) -> Array:
    values = np.unique(as_numbers("grid", grid))
    if len(values) < 2:
        raise ValueError("grid needs at least two different values.")
    if not bounds[0] <= values[0] < values[-1] <= bounds[1]:
        raise ValueError(f"grid runs from {values[0]:g} to {values[-1]:g}, outside {bounds}.")
    reach = np.ptp(values) * _BEYOND
    values = np.concatenate([values, values[0] - reach, values[-1] + reach, bounds])
    return np.unique(np.clip(values[np.isfinite(values)], *bounds))


def _end_between(p_value: Callable[[float], float], pair: Array, p: Array, alpha: float) -> float:
    """The last value kept between a pair of trials, of which one is kept and one rejected."""
    from scipy.optimize import brentq  # slow to load

    tried = dict(zip(pair, p, strict=True))

    def excess(value: float) -> float:
        if value not in tried:
            tried[value] = p_value(value)
        # A repeated p-value betrays steps, on which interpolation wastes time. Given only signs,
        # Brent's method bisects. A zero would stop it, though the end may be further along a step.
        has_steps = len(set(tried.values())) < len(tried)
        if has_steps or tried[value] == alpha:
            return 1 if tried[value] > alpha else -1
        return tried[value] - alpha

    root = brentq(excess, *pair, xtol=(pair[1] - pair[0]) / 2**_HALVINGS, maxiter=_HALVINGS**2)
    return min((value for value in tried if tried[value] > alpha), key=lambda v: abs(v - root))


def _around_peak(
    p_value: Callable[[float], float], trials: Array, p: Array, alpha: float
) -> tuple[Array, Array]:
    """Zoom in on the largest p-value, in case a very short piece hides beside it."""
    for _ in range(_HALVINGS // 2):
        best = int(p.argmax())
        trials = np.linspace(trials[max(best - 1, 0)], trials[min(best + 1, len(p) - 1)], 9)
        p = np.array([p_value(value) for value in trials])
        if p.max() > alpha:
            break
    return trials, p


def first_true(holds: Callable[[int], bool], low: int, high: int) -> int:
    """The first whole number from `low` for which a condition starts to hold, or else `high`.

    The standard library's `bisect` cannot count past 2³¹ on a 32-bit platform.
    """
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(middle) else (middle + 1, high)
    return low
