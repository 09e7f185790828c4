"""Lengths, distances and angles. A vector lies along the last axis, and leading axes broadcast."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_labels, replication_shape
from statbook.core.squares import is_out_of_range, length


def norm(x: ArrayLike, *, p: float = 2) -> Array:
    """The length ‖x‖ₚ = (Σ|xᵢ|ᵖ)^(1/p), whose limit as p → ∞ is max|xᵢ|.

    Parameters
    ----------
    x : (..., n)
    p : float
        At least 1, or `np.inf`. No p is large enough to make the powers overflow.

    References
    ----------
    Boyd and Vandenberghe (2004), *Convex Optimization*.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> print(sb.norm([3, 4], p=1), sb.norm([3, 4]), sb.norm([3, 4], p=np.inf))
    7.0 5.0 4.0
    """
    return _length(_as_vectors("x", x), p)


def distance(x: ArrayLike, y: ArrayLike, *, p: float = 2) -> Array:
    """The distance ‖x − y‖ₚ: Manhattan for p = 1, Euclidean for 2 and Chebyshev for ∞.

    One point against the rows of a matrix gives a distance for each row. For every pair of many
    rows use `scipy.spatial.distance.cdist`, which does not store all the differences.

    Parameters
    ----------
    x, y : (..., n)
        Vectors along the last axis. Leading axes broadcast.
    p : float
        At least 1, or `np.inf`.

    References
    ----------
    Boyd and Vandenberghe (2004), *Convex Optimization*.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.distance([[4, 5], [1, 3]], [1, 1], p=1)
    array([7., 2.])
    """
    x, y = _as_pair(x, y)
    return _length(x - y, p)


def angle(x: ArrayLike, y: ArrayLike) -> Array:
    """The angle θ in radians, from 0 to π, for which xᵀy = ‖x‖‖y‖ cos θ.

    A zero vector has no direction. Alone it is an error, and in a batch its angle is NaN.

    Parameters
    ----------
    x, y : (..., n)
        Vectors along the last axis. Leading axes broadcast.

    References
    ----------
    Boyd and Vandenberghe (2004), *Convex Optimization*.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> print(np.degrees(sb.angle([1, 0], [1, 1])).round())
    45.0
    """
    x, y = _as_pair(x, y)
    size, v = _checked_length("x", x), y / _checked_length("y", y)[..., None]
    cosine = np.vecdot(x, v) / size
    theta = np.asarray(np.arccos(np.clip(cosine, -1, 1)))
    if np.any(is_flat := abs(cosine) > 0.99):
        # Here the cosine barely changes, so use the ratio of the diagonals of a rhombus instead.
        u, v = (side[is_flat] for side in np.broadcast_arrays(x, v))
        u = u / length(u)[:, None]
        theta[is_flat] = 2 * np.arctan2(length(u - v), length(u + v))
    return theta[()]


def _length(x: Array, p: float) -> Array:
    if not (isinstance(p, Real) and p >= 1):
        raise ValueError(
            f"p must be a number from 1 to np.inf, not {p!r}. Below 1 the triangle inequality "
            "fails, so the formula is not a norm."
        )
    if p == 2:
        return length(x)
    if p == np.inf:
        return np.abs(x).max(axis=-1)
    with np.errstate(over="ignore"):
        total = np.einsum("...i->...", np.abs(x) ** p)  # quicker than sum() on short vectors
    if not is_out_of_range(total, x):
        return total ** (1 / p)
    largest = np.abs(x).max(axis=-1)  # dividing by it keeps the powers from overflowing
    return largest * np.linalg.norm(x / np.where(largest > 0, largest, 1)[..., None], p, axis=-1)


def _checked_length(name: str, x: Array) -> Array:
    size = length(x)
    if x.ndim == 1 and size == 0:
        raise ValueError(f"{name} is the zero vector, which has no direction.")
    return np.where(size > 0, size, np.nan)


def _as_vectors(name: str, values: ArrayLike) -> Array:
    vectors = as_numbers(name, values, min_axes=1)
    if vectors.shape[-1] == 0:
        raise ValueError(f"{name} has no entries.")
    return vectors


def _as_pair(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    check_labels(x=x, y=y)
    x, y = _as_vectors("x", x), _as_vectors("y", y)
    if x.shape[-1] != y.shape[-1]:
        raise ValueError(f"x has {x.shape[-1]} entries, but y has {y.shape[-1]}.")
    replication_shape(x=x.shape[:-1], y=y.shape[:-1])
    return x, y
