"""Centring and scaling columns, in a form that can be reused on new rows and undone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_option
from statbook.core.errors import listing

_ROUNDING = 8 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Scaling:
    """A `centre` and a `scale` for each column. Leading axes are replications.

    `names` are the columns' labels, if they came in a data frame.
    """

    centre: Array
    scale: Array
    names: list[Any] | None

    def apply(self, X: ArrayLike) -> Array:
        """(X − centre) / scale, for the rows that it was learnt from or for new ones."""
        return (self.matched(X) - self.centre[..., None, :]) / self.scale[..., None, :]

    def matched(self, X: Any) -> Array:
        """New rows as numbers. Columns are matched by name if both old and new have names."""
        names = column_names(X)
        if self.names and names and names != self.names:
            if set(names) != set(self.names) or len(set(names)) < len(self.names):
                raise ValueError(
                    f"X has the columns {listing(names, 6)}, but the fit has "
                    f"{listing(self.names, 6)}. Give those, or use .to_numpy() to pair the columns "
                    "by position."
                )
            X = X[self.names]
        numbers = as_numbers("X", X, min_axes=2)
        if numbers.shape[-1] != (p := self.centre.shape[-1]):
            raise ValueError(f"X has {numbers.shape[-1]} columns, but the fit has {p}.")
        return numbers

    def restore(self, intercept: Array, slopes: Array) -> tuple[Array, Array]:
        """Fits to the scaled columns, in the original units. `slopes` has a row for each fit."""
        slopes = slopes / self.scale[..., None, :]
        return intercept - np.vecdot(slopes, self.centre[..., None, :]), slopes


def standardized(X: ArrayLike, *, scale: bool = True, ddof: int = 1) -> tuple[Array, Scaling]:
    """Give each column mean 0 and standard deviation 1: zᵢⱼ = (xᵢⱼ − x̄ⱼ) / sⱼ.

    Parameters
    ----------
    X : (..., n, p)
        A column that is constant, to within rounding, becomes zeros and keeps a scale of 1.
    scale : bool
        If false, only centre.
    ddof : {0, 1}
        The variance has divisor n − ddof. R's `scale` uses 1, and glmnet uses 0.

    Returns
    -------
    Z, Scaling
        The new columns, and the rule that made them, to apply to rows that were held out.

    Examples
    --------
    >>> import statbook as sb
    >>> Z, scaling = sb.standardized([[1, 10], [2, 30], [3, 50]])
    >>> Z[0], scaling.apply([[5, 40]])
    (array([-1., -1.]), array([[3. , 0.5]]))
    """
    check_option("scale", scale, (True, False))
    check_option("ddof", ddof, (0, 1))
    return scaled_columns(as_numbers("X", X, min_axes=2), column_names(X), scale, ddof)


def scaled_columns(
    X: Array, names: list[Any] | None, scale: bool, ddof: int
) -> tuple[Array, Scaling]:
    """`standardized`, for numbers that have been checked."""
    Z, centre = _centred(X)
    sd = np.sqrt(np.einsum("...ij,...ij->...j", Z, Z) / (Z.shape[-2] - ddof))
    varies = sd > _ROUNDING * np.abs(centre)
    divisor = np.where(varies & bool(scale), sd, 1.0)
    if scale or not varies.all():
        Z *= (varies / divisor)[..., None, :]
    return Z, Scaling(centre, divisor, names)


def _centred(X: Array) -> tuple[Array, Array]:
    n, p = X.shape[-2:]
    if n < 2 or p < 1:
        raise ValueError(f"X needs at least 2 rows and 1 column, but has shape {X.shape}.")
    ones = np.ones(n)
    centre = ones @ X / n
    deviations = X - centre[..., None, :]
    # If a mean may dwarf its column's spread, its rounding error matters: centre what is left.
    if (np.abs(centre) > 1000 * np.abs(deviations[..., 0, :])).any():
        shift = ones @ deviations / n
        deviations -= shift[..., None, :]
        centre += shift
    return deviations, centre


def column_names(X: Any) -> list[Any] | None:
    return list(X.columns) if hasattr(X, "columns") else None
