"""Scores that charge a model for its size."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers
from statbook.core.criteria import information_criteria
from statbook.linear.ols import LinearModel
from statbook.results.model import LikelihoodModel
from statbook.results.nesting import on_one_footing


def selection_criteria(
    rss: ArrayLike,
    k: ArrayLike,
    n: int,
    *,
    tss: ArrayLike | None = None,
    variance: ArrayLike | None = None,
) -> dict[str, Array]:
    """Score least-squares fits of `k` coefficients, intercept included, to the same `n` rows.

    The likelihood is normal, with its constants, and has m = k + 1 parameters, as in R's `AIC`.
    Arguments broadcast. Lower is better, except for the two kinds of R².

    Returns
    -------
    dict
        `mean_square` = RSS/(n − k), `aic` = −2ℓ + 2m, `aicc` = AIC + 2m(m + 1)/(n − m − 1), which
        is infinite unless n > m + 1, and `bic` = −2ℓ + m log n. Given `tss`, also `r2` and
        `adj_r2`. Given the full model's `variance`, also `cp` = RSS/variance − n + 2k.

    References
    ----------
    Mallows (1973), *Technometrics* 15, 661-675. Hurvich and Tsai (1989), *Biometrika* 76, 297-307.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.selection_criteria([57.9, 48.0], [3, 4], 13, variance=5.983)["cp"].round(1)
    array([2.7, 3. ])
    """
    # A failed replication arrives as NaN, and stays so.
    rss, k = np.asarray(rss, dtype=float), as_numbers("k", k)
    if np.count_nonzero(rss < 0):
        raise ValueError("rss cannot be negative.")
    if np.count_nonzero((k < 0) | (k >= n)):
        raise ValueError(f"k must be from 0 to n − 1 = {n - 1}, leaving a residual df.")
    scores = {"mean_square": rss / (n - k)}
    if tss is not None:
        unexplained = rss / _positive("tss", tss)
        scores = {"r2": 1 - unexplained, "adj_r2": 1 - unexplained * (n - 1) / (n - k), **scores}
    if variance is not None:
        scores["cp"] = rss / _positive("variance", variance) - n + 2 * k
    with np.errstate(divide="ignore"):
        loglik = -n / 2 * np.log(2 * np.pi * np.e / n * rss)
    return scores | information_criteria(loglik, k + 1, n)


def compare_models(*fits: LikelihoodModel) -> pd.DataFrame:
    """A row of criteria for each fit, of which the lowest is best. The models need not be nested.

    They must describe the same response on the same rows, by the same kind of likelihood. So
    Poisson, negative binomial, zero-inflated and mixed models of one count can share a table. Mixed
    models are refitted by maximum likelihood, unless all are REML fits with one set of fixed
    effects.

    Returns
    -------
    DataFrame
        `k`, the number of coefficients; `aic`, `aicc` and `bic`; `loglik`; and the `parameters`
        that they charge for. AICc is only a heuristic outside the linear model. If all the fits
        are from `ols` it has every column of `selection_criteria`, with Cp scaled by the fit that
        has most coefficients (the one of least RSS, if several do).

    Examples
    --------
    >>> import statbook as sb
    >>> cars = sb.datasets.load("cars")
    >>> fits = [sb.ols(f"dist ~ poly(speed, {degree})", cars) for degree in (1, 2)]
    >>> sb.compare_models(*fits)["aic"].round(1).tolist()
    [419.2, 418.8]
    """
    if len(fits) < 2:
        raise ValueError("compare_models takes two or more fits, as in compare_models(one, other).")
    models = on_one_footing(fits)
    k = np.array([len(fit.all_coef) for fit in models])
    columns: dict[str, ArrayLike] = {"k": k}
    if len(linear := [fit for fit in models if isinstance(fit, LinearModel)]) == len(models):
        largest = min(linear, key=lambda fit: (fit.df, fit.rss))
        rss = [fit.rss for fit in linear]
        # One TSS for all, or a model with no intercept would be measured on an easier scale.
        tss = min(fit.tss for fit in linear) or None
        columns["rss"] = rss
        columns |= selection_criteria(
            rss, k, largest.nobs, tss=tss, variance=largest.sigma**2 or None
        )
    columns |= {name: [fit.criteria[name] for fit in models] for name in ("aic", "aicc", "bic")}
    columns |= {name: [getattr(fit, name) for fit in models] for name in ("loglik", "parameters")}
    return pd.DataFrame(columns, _row_names(models))


def _row_names(fits: Sequence[LikelihoodModel]) -> list[str]:
    """Formulas; with the kind of model if those differ, and a number if two are still alike."""
    names = [fit.design.formula for fit in fits]
    if len({fit._title for fit in fits}) > 1:
        names = [f"{fit._title}: {fit.design.formula}" for fit in fits]
    return [f"{name} ({i})" if names.count(name) > 1 else name for i, name in enumerate(names, 1)]


def _positive(name: str, values: ArrayLike) -> Array:
    numbers = np.asarray(values, dtype=float)
    if (numbers <= 0).any():
        raise ValueError(f"{name} must be positive.")
    return numbers
