"""P-values adjusted for the number of tests."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_option, labelled_like


def holm(p: Array) -> Array:
    """For sorted p-values: multiply the k-th by the number still in play, m − k + 1."""
    m = p.shape[-1]
    k = np.arange(1, m + 1)
    # A test can pass only if all those with smaller p-values have passed.
    return np.maximum.accumulate(p * (m - k + 1), axis=-1)


def benjamini_hochberg(p: Array) -> Array:
    """For sorted p-values: multiply the k-th by m / k."""
    m = p.shape[-1]
    k = np.arange(1, m + 1)
    # A test passes if any with a larger p-value passes, so work down from the largest.
    return np.flip(np.minimum.accumulate(np.flip(p * m / k, -1), axis=-1), -1)


def _bonferroni(p: Array) -> Array:
    return np.asarray(p * p.shape[-1])


_METHODS = {"holm": holm, "bh": benjamini_hochberg, "bonferroni": _bonferroni}


def adjust_p(p: ArrayLike, method: Literal["holm", "bh", "bonferroni"] = "holm") -> Any:
    """Raise a family of p-values, so that each can be compared with the usual level α.

    Parameters
    ----------
    p : (..., m)
        Every test that was made, and not only the promising ones. Leading axes are replications.
        A series keeps its labels.
    method : {"holm", "bh", "bonferroni"}
        Holm's and Bonferroni's keep the chance of any false rejection at or below α, however the
        tests are related, and Holm's rejects all that Bonferroni's does. Benjamini and Hochberg's
        keeps the expected share of false rejections, among all rejections, at or below α if the
        tests are independent, and under some kinds of positive dependence.

    References
    ----------
    Holm (1979), *Scandinavian Journal of Statistics* 6, 65–70. Benjamini and Hochberg (1995),
    *Journal of the Royal Statistical Society, Series B* 57, 289–300.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.adjust_p([0.04, 0.01, 0.03], method="holm").round(2)
    array([0.06, 0.03, 0.06])
    >>> sb.adjust_p([0.04, 0.01, 0.03], method="bh").round(2)
    array([0.04, 0.03, 0.04])
    """
    check_option("method", method, _METHODS)
    if hasattr(p, "columns"):
        raise ValueError(
            "p is a table, which does not say what the family of tests is. Give one column, or "
            "p.stack() for all its entries."
        )
    values = as_numbers("p", p, min_axes=1)
    if (is_bad := (values < 0) | (values > 1)).any():
        raise ValueError(f"A p-value lies between 0 and 1, but p has {values[is_bad][0]:g}.")
    order, adjusted = np.argsort(values, axis=-1), np.empty_like(values)
    in_order = _METHODS[method](np.take_along_axis(values, order, -1))
    np.put_along_axis(adjusted, order, in_order.clip(max=1), -1)
    return labelled_like(p, adjusted)
