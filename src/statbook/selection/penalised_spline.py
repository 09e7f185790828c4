"""A regression spline with many knots, whose knot coefficients are shrunk towards zero."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special
from scipy.interpolate import PPoly

from statbook.core.checks import Array, check_option
from statbook.formula.transforms import (
    checked_knots,
    quantile_knots,
    truncated_powers,
    whole_number,
)
from statbook.selection.smoother import Smoother, SplineFit, choose_penalty, read_scatter

_ROUNDING = 1e-13
_MOST_KNOTS = 1000


def penalised_fit(bends: "Bends", lam: float) -> tuple[Array, float, Array]:
    """Solve (XᵀX + λΩ) b = Xᵀy, and return b, the df and the RSS."""
    d, V, a = bends.d, bends.V, bends.a
    # Least squares would give each independent bend its full size. The penalty keeps a share.
    kept = d**2 / (d**2 + lam)
    gamma = (kept * a / d) @ V.T

    # The polynomial goes free: it is the least-squares fit to whatever the bends leave.
    beta = bends.polynomial_for_y - gamma @ bends.polynomial_for_hinges
    df = beta.shape[-1] + kept.sum()
    rss = bends.least_rss + a**2 @ (1 - kept) ** 2
    return np.concatenate([beta, gamma], axis=-1), float(df), rss


class Bends(NamedTuple):
    """The hinge columns, less their fits by the polynomial, taken apart as U diag(d) Vᵀ.

    `a` is Uᵀy. None of this depends on λ, so it is found once for a whole search.
    """

    d: Array
    V: Array
    a: Array
    polynomial_for_y: Array
    polynomial_for_hinges: Array
    least_rss: Array


def independent_bends(X: Array, y: Array, free: int) -> Bends:
    """The first `free` columns of X are the polynomial, and the rest are the hinges."""
    Q, R = linalg.qr(X, mode="economic", check_finite=False)
    U, d, Vt = np.linalg.svd(R[free:, free:], full_matrices=False)
    is_real = d > _ROUNDING * np.linalg.norm(R[:, free:])
    if not is_real.any():
        raise ValueError("The knots are so near the ends that they add nothing to a polynomial.")
    U, d, V = U[:, is_real], d[is_real], Vt[is_real].T
    on_polynomial, on_hinges = np.split(y @ Q, [free], axis=-1)
    a, inverse = on_hinges @ U, np.linalg.inv(R[:free, :free]).T
    residuals = y - np.concatenate([on_polynomial, a @ U.T], axis=-1) @ Q.T
    polynomials = on_polynomial @ inverse, R[:free, free:].T @ inverse
    return Bends(d, V, a, *polynomials, np.vecdot(residuals, residuals))


def penalised_spline(
    x: Any,
    y: Any,
    /,
    *,
    knots: int | ArrayLike = 20,
    degree: int = 1,
    penalty: float | None = None,
    df: float | None = None,
    weights: Any = None,
) -> SplineFit:
    """Fit a polynomial plus Σ γₖ(x − κₖ)₊ᵈ, minimising the weighted RSS + λ Σ γₖ².

    Parameters
    ----------
    x, y : (n,) and (..., n), or a formula and a data frame
        Leading axes of y are replications, which share one λ.
    knots : int or array
        How many to put at quantiles of the distinct x values, or where to put them. At most 1,000.
    degree : {1, 2, 3}
        The degree d. Beyond the data the end polynomials carry on.
    penalty, df : float, optional
        λ, with x in its own units; or the effective degrees of freedom, which are d + 1 when λ is
        infinite. With neither, λ minimises GCV, which assumes independent errors.
    weights : array, or with a formula a column name, optional
        Inverse variances. A row of weight zero is ignored.

    Notes
    -----
    There is one predictor, and there are no standard errors. If the data cannot determine every
    γₖ, λ = 0 gives the least-squares fit with the smallest Σ γₖ².

    References
    ----------
    Ruppert, Wand and Carroll (2003), *Semiparametric Regression*.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> x = np.arange(9)
    >>> sb.penalised_spline(x, abs(x - 4), knots=[4], penalty=0).curve([-1, 10]).round(6)
    array([5., 6.])
    """
    if isinstance(x, str):
        from statbook.selection.spline_model import spline_model

        options = {"knots": knots, "degree": degree, "penalty": penalty, "df": df}
        return spline_model(penalised_spline, x, y, weights, **options)
    degree = whole_number("degree", degree, 1)
    check_option("degree", degree, (1, 2, 3))
    scatter, free = read_scatter(x, y, weights, least=degree + 2), degree + 1
    ends = scatter.distinct[[0, -1]]
    is_count = np.ndim(knots) == 0
    count = whole_number("The number of knots", knots if is_count else np.size(knots), 1)
    if count > _MOST_KNOTS:
        raise ValueError(
            f"{count} knots are too many: the limit is {_MOST_KNOTS}. For a knot at every x, use "
            "smoothing_spline."
        )
    knots = checked_knots(quantile_knots(scatter.distinct, count) if is_count else knots, ends)

    # Work with x on [0, 1], where powers neither overflow nor drown in a distant origin.
    width, root = np.ptp(ends), np.sqrt(scatter.totals)
    basis = truncated_powers(
        (scatter.distinct - ends[0]) / width, (knots - ends[0]) / width, degree
    )
    X = np.column_stack([root, root[:, None] * basis])
    bends, unit = independent_bends(X, scatter.means * root, free), width ** (2 * degree)

    fit = lru_cache(1)(lambda penalty: penalised_fit(bends, penalty / unit))
    active = (1e-4 * bends.d[-1] ** 2 * unit, 1e4 * bends.d[0] ** 2 * unit)
    smoother = Smoother(
        df_at=lambda penalty: fit(penalty)[1],
        rss_at=lambda penalty: fit(penalty)[2] + scatter.within,
        df_range=(free, free + len(bends.d)),
        active=active,
        bracket=lambda _: active,
    )
    penalty = choose_penalty(smoother, scatter, penalty, df)
    b, df, rss = fit(penalty)
    pieces = _pieces(b, knots, ends, degree)
    return SplineFit("Penalised spline", scatter, knots, penalty, df, rss + scatter.within, pieces)


def _pieces(coef: Array, knots: Array, ends: Array, degree: int) -> PPoly:
    """Expand every term about the start of every piece, by the binomial theorem."""
    width, starts = np.ptp(ends), np.append(ends[0], knots)
    origins = np.append(np.full(degree + 1, ends[0]), knots)
    exponents = np.minimum(np.arange(len(origins)), degree)
    past = (starts[:, None] - origins) / width
    orders = np.arange(degree, -1, -1)[:, None, None]
    terms = special.binom(exponents, orders) * past ** np.maximum(exponents - orders, 0)
    expansion = np.tensordot(terms * (past >= 0) / width**orders, coef, axes=(-1, -1))
    return PPoly.construct_fast(expansion, np.append(starts, ends[1]))
