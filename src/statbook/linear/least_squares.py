"""Least squares on arrays: one fit, or thousands at once."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, checked_arrays
from statbook.core.coefficients import Coefficients
from statbook.core.linalg import cholesky_root, matvec, solve_by_qr, times_inverse, vecmat
from statbook.core.report import format_number
from statbook.core.squares import sum_of_squares

EXACT = (4 * np.finfo(float).eps) ** 2
"""A residual sum of squares below this share of Σy² is only rounding error."""


def ordinary_least_squares(X: Array, y: Array, n: Array) -> "LeastSquares":
    """b = (XᵀX)⁻¹Xᵀy for n rows, with its residuals, s_e and standard errors."""
    root = cholesky_root(X)  # root @ root.T is (XᵀX)⁻¹
    if root is None:  # nearly dependent columns need a slower, steadier route
        b, root = solve_by_qr(X, y)
    else:
        b = times_inverse(root, vecmat(y, X))  # (XᵀX)⁻¹ times Xᵀy
        b += times_inverse(root, vecmat(y - matvec(X, b), X))  # zero, but for rounding

    e = y - matvec(X, b)
    rss = residual_sum_of_squares(e, y)
    df = n - X.shape[-1]
    s_e = np.sqrt(rss / np.where(df > 0, df, np.nan))
    diagonal = sum_of_squares("A predictor", root)  # of (XᵀX)⁻¹
    se = s_e[..., None] * np.sqrt(diagonal)
    return LeastSquares(b, se, e, rss, s_e, df, root)


@dataclass(frozen=True, repr=False, eq=False)
class LeastSquares(Coefficients):
    """The result of `least_squares`. Leading axes of every field are replications.

    Attributes
    ----------
    coef, se : (..., p)
        The coefficients and their standard errors.
    residuals : (..., n)
        y − Xb, not multiplied by any weights.
    rss, sigma, df : (...)
        The weighted residual sum of squares, √(rss / df), and n − p.
    root : (..., p, p)
        A matrix with root @ root.T = (XᵀWX)⁻¹.
    """

    coef: Array
    se: Array
    residuals: Array
    rss: Array
    sigma: Array
    df: Array
    root: Array

    @property
    def failed(self) -> Array:
        """Which replications had linearly dependent columns. Their results are NaN."""
        return np.isnan(self.rss)

    @property
    def cov(self) -> Array:
        """The estimated covariance of the coefficients, σ̂²(XᵀWX)⁻¹."""
        return self.sigma[..., None, None] ** 2 * (self.root @ self.root.mT)

    def predict(self, X: ArrayLike) -> Array:
        """The fitted mean at each row of `X`, for each replication."""
        X = as_numbers("X", X, min_axes=2)
        if X.shape[-1] != self.coef.shape[-1]:
            raise ValueError(f"X has {X.shape[-1]} columns, but the fit has {self.coef.shape[-1]}.")
        return matvec(X, self.coef)

    @property
    def _title(self) -> str:
        return "Least squares"

    def _notes(self) -> list[str]:
        return [f"sigma = {format_number(float(self.sigma))} on {self.df} df"]


def least_squares(X: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None) -> LeastSquares:
    """Find the b that minimises Σ wᵢ(yᵢ − xᵢᵀb)², namely b = (XᵀWX)⁻¹XᵀWy.

    Parameters
    ----------
    X : (n, p) or (..., n, p)
        The design matrix. Include a column of ones for an intercept.
    y : (n,) or (..., n)
        The response. Leading axes are replications, so a simulation is one call.
    weights : (n,) or (..., n), optional
        Inverse variances: row i has error variance σ²/wᵢ. A row of weight zero is ignored.

    Returns
    -------
    LeastSquares
        With n = p the fit passes through every point, and `sigma` and `se` are NaN.

    References
    ----------
    Björck (1996), *Numerical Methods for Least Squares Problems*.

    Examples
    --------
    >>> import statbook as sb
    >>> X = [[1, 0], [1, 1], [1, 2], [1, 3]]
    >>> sb.least_squares(X, [1, 3, 4, 8]).coef.round(2)
    array([0.7, 2.2])
    >>> sb.least_squares(X, [[1, 3, 4, 8], [2, 2, 1, 0]]).se.shape
    (2, 2)
    """
    X, rows, _ = checked_arrays(X, y=y, weights=weights)
    return weighted_least_squares(X, rows["y"], rows.get("weights"))


def weighted_least_squares(X: Array, y: Array, weights: Array | None = None) -> LeastSquares:
    """Ordinary least squares on each row times √w. The arrays must have been checked."""
    fit = ordinary_least_squares(*whitened(X, y, weights), rows_that_count(y, weights))
    return fit if weights is None else replace(fit, residuals=y - matvec(X, fit.coef))


def whitened(X: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
    """Each row times √w, which makes a weighted problem an ordinary one."""
    if weights is None:
        return X, y
    scale = np.sqrt(weights)
    return X * scale[..., None], y * scale


def rows_that_count(y: Array, weights: Array | None) -> Array:
    """The number of rows, less any of weight zero."""
    return np.asarray(y.shape[-1] if weights is None else np.count_nonzero(weights, axis=-1))


def residual_sum_of_squares(e: Array, y: Array, exact: float = EXACT) -> Array:
    """Σe², or 0 if the fit is exact. What that leaves is rounding, and no evidence of anything."""
    total, rss = sum_of_squares("The response", y), np.vecdot(e, e)
    return rss * (rss > exact * total)
