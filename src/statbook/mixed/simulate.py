"""The parametric bootstrap, and its two steps: simulate from a fitted model, and fit it again."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, Seed, as_numbers, check_labels
from statbook.core.errors import ConvergenceError
from statbook.core.families import GAUSSIAN, Family
from statbook.core.progress import progress as counted
from statbook.formula.design import Design
from statbook.generalized.glm import GeneralizedLinearModel
from statbook.generalized.irls import irls
from statbook.inference.bootstrap import Bootstrap
from statbook.linear.least_squares import least_squares
from statbook.linear.ols import LinearModel
from statbook.mixed.model import MixedModel

Fitted = LinearModel | GeneralizedLinearModel | MixedModel


def parametric_bootstrap(
    fit: Fitted,
    *,
    statistic: Callable[[Any], Any] | None = None,
    resamples: int = 999,
    rng: Seed = None,
    progress: bool = True,
) -> Bootstrap:
    """Find how a statistic varies over data drawn from the fitted model.

    It allows for small samples, but not for a wrong model. For a test, which must simulate under
    the null hypothesis, use `compare_mixed`.

    Parameters
    ----------
    fit : result of `ols`, `glm`, `lmm` or `glmm`
    statistic : function, optional
        Takes a fit, and gives a number, an array, a dictionary or a series. By default it gives
        the coefficients, and a mixed model's standard deviations and correlations.
    progress : bool
        Show a bar if the work takes more than two seconds.

    References
    ----------
    Davison and Hinkley (1997), *Bootstrap Methods and their Application*.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.ols("dist ~ speed", sb.datasets.load("cars"))
    >>> print(sb.parametric_bootstrap(fit, rng=1, progress=False).se["speed"].round(1))
    0.4
    """
    measure = _parameters if statistic is None else statistic
    if not callable(measure):
        raise ValueError(f"statistic must be a function of a fit, not {statistic!r}.")
    responses = simulated_responses(fit, resamples, rng, progress)
    estimate = pd.Series(measure(fit), dtype=float)
    values, failed = np.full((resamples, len(estimate)), np.nan), np.ones(resamples, dtype=bool)
    for k, y in enumerate(responses):
        if (again := try_refit(fit, y)) is not None:
            values[k], failed[k] = pd.Series(measure(again), dtype=float), False
    require_some_success(failed)
    distribution = pd.DataFrame(values, columns=estimate.index)
    return Bootstrap(estimate, distribution, failed, "Parametric bootstrap")


def simulate(fit: Fitted, replications: int = 1, *, rng: Seed = None) -> Array:
    """Draw responses at the fitted rows, as if the estimates were the true parameters.

    Offsets, trials and weights are kept. A mixed model gets new random effects each time. A row of
    weight w is the average of w observations, so a weighted count need not be whole. A row of
    weight zero keeps its observed value.

    Parameters
    ----------
    fit : result of `ols`, `glm`, `lmm` or `glmm`
        A quasi family has no distribution to draw from, and is refused.

    Returns
    -------
    array (replications, n)
        A binomial response counts successes.

    References
    ----------
    Gelman, Hill and Vehtari (2020), *Regression and Other Stories*.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"cases": [2, 28], "years": [1, 9]}
    >>> fit = sb.glm("cases ~ 1", data, family="poisson", offset="log(years)")
    >>> sb.simulate(fit, 10_000, rng=1).mean(axis=0).round()
    array([ 3., 27.])
    """
    family = family_of(fit)
    check_count("replications", replications)
    rng, design = np.random.default_rng(rng), fit.design
    if isinstance(fit, MixedModel):
        v = rng.normal(size=(replications, fit.random.structure.size))
        effects = fit.solution.sigma * (fit.random.structure.loadings(fit.solution.theta) @ v.T).T
        mean = family.link.mean(fit.fixed_predictor + effects)
    else:
        mean = np.tile(fit.fitted.to_numpy(), (replications, 1))
    dispersion = fit.dispersion if isinstance(fit, GeneralizedLinearModel) else fit.sigma**2
    weights = design.extras.get("weights", np.ones(len(design.y)))
    copies = np.where(weights > 0, weights, 1)
    drawn = _draw(rng, family, mean, dispersion, copies, design.extras.get("trials", np.ones(1)))
    return np.where(weights > 0, drawn, design.y)


def refit(fit: Fitted, y: ArrayLike) -> Fitted:
    """Fit the same model, with the same options, to another response on the same rows.

    The formula is not read again, so this is the quick way to fit the rows of `simulate`.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.ols("y ~ x", {"x": [0, 1, 2], "y": [1, 3, 4]})
    >>> print(sb.refit(fit, [2, 6, 8]).coef["x"].round(2))
    3.0
    """
    family_of(fit)
    check_labels(**{"the fit": pd.Series(fit.design.y, fit.design.index), "y": y})
    y = as_numbers("y", y)
    if y.shape != fit.design.y.shape:
        raise ValueError(f"y needs one value for each of the {len(fit.design.y)} fitted rows.")
    design = replace(fit.design, y=y.copy())
    if isinstance(fit, LinearModel):
        shifted, weights = y - design.extras.get("offset", 0), design.extras.get("weights")
        return LinearModel(design, least_squares(design.X, shifted, weights=weights))
    if isinstance(fit, GeneralizedLinearModel):
        return _refit_glm(fit, design)
    return replace(fit, design=design).fitted_again()


def simulated_responses(fit: Fitted, resamples: int, rng: Seed, progress: bool) -> Iterator[Array]:
    """One response at a time, so that memory does not grow with their number."""
    check_count("resamples", resamples)
    simulate(fit, rng=0)  # a fit that cannot be simulated is refused before the bar appears
    rng = np.random.default_rng(rng)
    rounds = counted(range(resamples), "Refitting") if progress else range(resamples)
    return (simulate(fit, rng=rng)[0] for _ in rounds)


def try_refit(fit: Fitted, y: Array) -> Fitted | None:
    """None if this response has no finite estimate, as when it is separated."""
    with suppress(ValueError):
        return refit(fit, y)
    return None


def require_some_success(failed: Array) -> None:
    if failed.all():
        raise ConvergenceError("The model could not be fitted to any of the simulated responses.")


def _parameters(fit: Fitted) -> pd.Series:
    if not isinstance(fit, MixedModel):
        return fit.coef
    values = dict(fit.coef.items()) | {f"SD {k}": sd for k, sd in fit.random_sd.items()}
    values |= {f"correlation {k}": r for k, r in fit.random_correlation.items()}
    return pd.Series(values if fit.family.is_discrete else values | {"sigma": fit.sigma})


def family_of(fit: object) -> Family:
    """The distribution of the response, given any random effects."""
    is_plain = type(fit) in {LinearModel, GeneralizedLinearModel}
    if not (is_plain or isinstance(fit, MixedModel)):
        raise ValueError(f"Give a result of ols, glm, lmm or glmm, not a {type(fit).__name__}.")
    family: Family = getattr(fit, "family", GAUSSIAN)
    if family.loglik is None:
        raise ValueError(
            f"The {family.name} family gives a mean and a variance, but no distribution or "
            "likelihood. Use a full family, or bootstrap() the rows."
        )
    return family


def check_count(name: str, value: object) -> None:
    if not (isinstance(value, Integral) and int(value) >= 1):
        raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}.")


def _draw(
    rng: np.random.Generator, family: Family, mean: Array, dispersion: float, w: Array, m: Array
) -> Array:
    """Averages of w observations with this mean, each of m trials if they are binomial."""
    if dispersion == 0:
        return mean
    match family.name:
        case "gaussian":
            return rng.normal(mean, np.sqrt(dispersion / w))
        case "gamma":
            return rng.gamma(w / dispersion, mean * dispersion / w)
        case "inverse_gaussian":
            return rng.wald(mean, w / dispersion)
        case "poisson":
            return rng.poisson(w * mean) / w
        case "negative_binomial":
            shape = 1 / (family.variance(np.ones(1)) - 1)  # V(1) = 1 + 1/shape
            return rng.negative_binomial(w * shape, shape / (shape + mean)) / w
        case "binomial":
            if not np.allclose(w, np.rint(w)):
                raise ValueError("Binomial outcomes can be simulated only if weights are whole.")
            return rng.binomial(np.rint(w * m).astype(int), mean) / w
    raise ValueError(f"There is no rule for simulating from the {family.name} family.")


def _refit_glm(fit: GeneralizedLinearModel, design: Design) -> GeneralizedLinearModel:
    family = fit.family
    rows: dict[str, Any] = dict(design.extras)
    if not (family.is_discrete and "weights" in rows):
        return replace(fit, design=design, solution=irls(design.X, design.y, family=family, **rows))
    # Simulated averages need not be whole. The quasi family solves the same equations for them.
    quasi_family = replace(family, is_discrete=False, loglik=None)
    quasi = irls(design.X, design.y, family=quasi_family, **rows)
    se = np.linalg.norm(quasi.root, axis=-1)
    known = replace(quasi, family=family, se=se, dispersion=np.array(1.0), df=np.array(np.inf))
    return replace(fit, design=design, solution=known)
