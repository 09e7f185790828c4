"""The difference between two groups at one quantile."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, Seed, check_option, check_probability, replication_shape
from statbook.formula.samples import read_samples
from statbook.inference.bootstrap import Bootstrap, acceleration, find_failures
from statbook.inference.resampling import check_resamples, check_results_fit
from statbook.inference.t_tests import MeanTest
from statbook.robust.quantile import quantile_fit


def compare_quantiles(
    x: ArrayLike | str,
    y: Any,
    *,
    quantile: float = 0.5,
    method: Literal["bootstrap", "regression"] = "bootstrap",
    resamples: int = 9999,
    rng: Seed = None,
    levels: Sequence[object] | None = None,
) -> Bootstrap | MeanTest:
    """Estimate a quantile of x minus the same quantile of y, for two independent samples.

    Either result has `estimate`, `se` and `confidence_interval`. Both intervals are approximate:
    they need a continuous response, and several values beyond the quantile in each group.

    Parameters
    ----------
    x, y : arrays (..., n), or a formula and a data frame
        Leading axes are replications.
    quantile : float
        Strictly between 0 and 1. The default is the median.
    method : {"bootstrap", "regression"}
        Resample within each group; or take the slope of `quantile_regression` on an indicator of
        the first group. Regression fits a data value in each group where the bootstrap's sample
        quantiles interpolate, so the two estimates can differ a little.
    resamples, rng
        Used by the bootstrap only, and limited as for `bootstrap`.
    levels : two group labels, optional
        With a formula, estimate the first minus the second.

    References
    ----------
    Efron (1979), *Annals of Statistics* 7, 1–26. Koenker (2005), *Quantile Regression*.

    Examples
    --------
    >>> import statbook as sb
    >>> print(sb.compare_quantiles([1, 6, 7, 9, 20], [2, 3, 4, 5, 12], rng=1).estimate)
    3.0
    """
    check_probability("quantile", quantile)
    check_option("method", method, ("bootstrap", "regression"))
    check_resamples(resamples)
    samples = read_samples(x, y, levels)
    if samples.y is None:
        raise ValueError("compare_quantiles needs two groups. For one, use sample_quantile.")
    if min(sample.shape[-1] for sample in samples.arrays) < 2:
        raise ValueError("A comparison of quantiles needs at least two values in each group.")
    if method == "regression":
        estimate, se, df = _regress(samples.x, samples.y, quantile)
        title = f"Difference at the {quantile:g} quantile, by regression"
        return MeanTest(estimate, se, df, 0, "two-sided", title, samples.label, samples.dropped)

    difference = partial(_difference, quantile)
    rng, groups = np.random.default_rng(rng), [np.sort(sample) for sample in samples.arrays]
    estimate = difference(groups[0], groups[1], -1)[()]
    check_results_fit(resamples, estimate)
    first, second = (resampled_quantiles(group, quantile, resamples, rng) for group in groups)
    theta_star = first - second
    failed, label = find_failures(estimate, theta_star), samples.label
    jackknife = partial(acceleration, difference, groups, paired=False)
    return Bootstrap(estimate, theta_star, failed, "Bootstrap", label, samples.dropped, jackknife)


def _difference(quantile: float, x: Array, y: Array, axis: int) -> Array:
    return np.asarray(np.quantile(x, quantile, axis=axis) - np.quantile(y, quantile, axis=axis))


def resampled_quantiles(
    ordered: Array, quantile: float, resamples: int, rng: np.random.Generator
) -> Array:
    """The sample quantile of each bootstrap resample, without drawing the whole of any.

    A resample picks places ⌊nU⌋ in the sorted data, for n uniform numbers U. Its quantile needs
    only the j-th smallest U, which is Beta(j, n + 1 − j), and the next.
    """
    n = ordered.shape[-1]
    skipped, fraction = divmod((n - 1) * quantile, 1)
    lower = rng.beta(skipped + 1, n - skipped, resamples)
    upper = 1 - (1 - lower) * rng.random(resamples) ** (1 / (n - skipped - 1))
    below = ordered.take((n * lower).astype(np.intp), axis=-1, mode="clip")
    above = ordered.take((n * upper).astype(np.intp), axis=-1, mode="clip")
    return np.asarray(below + fraction * (above - below))


def _regress(x: Array, y: Array, quantile: float) -> tuple[Array, Array, Any]:
    shape = replication_shape(x=x.shape[:-1], y=y.shape[:-1])
    response = np.concatenate([np.broadcast_to(s, (*shape, s.shape[-1])) for s in (x, y)], axis=-1)
    is_first = np.arange(response.shape[-1]) < x.shape[-1]
    X = np.column_stack([np.ones(len(is_first)), is_first])
    fit = quantile_fit(X, response, quantile=quantile)
    if not shape and np.isnan(fit.se[1]):
        raise ValueError(
            f"A group has too few distinct values near its {quantile:g} quantile to give a "
            "standard error."
        )
    return fit.coef[..., 1][()], fit.se[..., 1][()], fit.df
