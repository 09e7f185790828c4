"""Reading a model through its predictions, averaged over a population that the user states."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from statbook.core.checks import Array, check_option
from statbook.core.links import IDENTITY
from statbook.core.progress import progress
from statbook.effects.contrasts import Contrasts, require_uncertainty
from statbook.effects.population import Population, Predictors, Setting
from statbook.formula.parsing import column_in
from statbook.formula.variables import RowValues, names_in
from statbook.results.model import SCALES, Data, Fit, Predictor, Scale
from statbook.results.ratio_model import RatioModel

_ROWS_AT_ONCE = 50_000
_MOST_SETTINGS = 100_000


def marginal_means(
    fit: Fit,
    factor: str | Sequence[str] = (),
    *,
    at: Mapping[str, Any] | None = None,
    population: Data | None = None,
    weights: RowValues | None = None,
    scale: Scale | None = None,
) -> Contrasts:
    """The mean response if everybody had each level a in turn: Σ wᵢ μ̂(a, xᵢ) / Σ wᵢ.

    Parameters
    ----------
    fit
        Any fit that has standard errors. A mixed model's random effects are set to zero, so the
        answer is for a typical group. An ordinal or multinomial fit gives the probability of every
        category; for one alone, pass `fit.category(...)`.
    factor : column name, or several
        There is a mean for each level, or each combination. `.pairwise()` compares them.
    at : dict, optional
        Values to give other columns. A list of values makes a row of the result for each, up to
        100,000 rows in all.
    population : DataFrame, optional
        The rows xᵢ to average over; the fitted data gives *predictive margins*. By default every
        combination of the other factors counts equally, and numeric columns are at their means.
        So is an offset, unless `at` sets a column that it uses. In those means a row counts as
        often as it has trials, or frequency weight.
    weights : column name, expression or array, optional
        How many people each row of `population` stands for, or their share.
    scale : {"response", "link"}, optional
        Whether the means are averaged, or the linear predictor. By default it is the means; but a
        Cox or conditional logistic fit has none, and gives the logs of its ratios. A transformed
        response, such as ``log(y)``, is never transformed back.

    Notes
    -----
    Standard errors come from the delta method and treat the population as known. Intervals are
    symmetric, so one for a probability near 0 or 1 can pass those limits.

    References
    ----------
    Searle, Speed and Milliken (1980), *The American Statistician* 34, 216–221.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.ols("weight ~ group", sb.datasets.load("plant_growth"))
    >>> sb.marginal_means(fit, "group").estimate.round(2).tolist()
    [5.03, 4.66, 5.53]
    """
    require_uncertainty(fit)
    scale = _chosen_scale(fit, scale)
    predictors = Predictors(fit)
    factors = [factor] if isinstance(factor, str) else list(factor)
    choices = {name: predictors.levels(name) for name in factors if name not in (at or {})}
    choices |= checked_choices(predictors, at)
    if population is None and weights is None:
        people = predictors.balanced(without=choices)
    else:
        people = predictors.given(population, weights, without=choices)
    settings = _combinations(choices)

    def means(outcome: Fit) -> Array:
        return np.column_stack(average_predictions(outcome, people, settings, scale))

    labels = [_label(setting, bare=factors) or "overall" for setting in settings]
    return _for_each_outcome(f"Marginal means of {fit.design.response}", fit, labels, means, scale)


def average_effect(
    fit: Fit,
    variable: str,
    *,
    at: Mapping[str, Any] | None = None,
    population: Data | None = None,
    weights: RowValues | None = None,
    scale: Scale | None = None,
) -> Contrasts:
    """Average a variable's modelled effect over a population: Σ wᵢ[μ̂(a, xᵢ) − μ̂(a₀, xᵢ)] / Σ wᵢ.

    For a factor each level a is compared with the first, a₀. For a numeric column the effect is
    the slope ∂μ̂/∂x, which a model that jumps in x does not have. It is a causal effect only if the
    study makes it one.

    Parameters
    ----------
    variable : str
        The column whose effect is wanted.
    population, weights : optional
        By default, the fitted rows, each counted once for every individual that it stands for by
        its trials or frequency weight. To *post-stratify*, give a row for each stratum and its
        size in the target population.
    fit, at, scale
        As for `marginal_means`, whose notes apply here too.

    References
    ----------
    Gelman, Hill and Vehtari (2020), *Regression and Other Stories*.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"y": [0, 2, 1, 3, 0, 2, 5, 7], "t": list("ccttcctt"), "s": list("aaaabbbb")}
    >>> fit = sb.ols("y ~ t * s", data)
    >>> census = {"s": ["a", "b"], "people": [800, 200]}
    >>> print(sb.average_effect(fit, "t", population=census, weights="people").estimate.round(2))
    1.8
    """
    require_uncertainty(fit)
    scale = _chosen_scale(fit, scale)
    predictors = Predictors(fit)
    choices = checked_choices(predictors, at)
    is_factor = predictors.is_factor(variable)
    if is_factor and variable in choices:
        raise ValueError(f"The levels of {variable!r} are being compared, so at cannot fix it.")
    people = predictors.given(population, weights, without=[*choices, *[variable] * is_factor])
    settings = _combinations(choices)

    if is_factor:
        reference, *others = levels = predictors.levels(variable)
        names = [f"{level} - {reference}" for level in others]
        crossed = [setting | {variable: level} for setting in settings for level in levels]

        def effects(outcome: Fit) -> Array:
            means = np.column_stack(average_predictions(outcome, people, crossed, scale))
            means = means.reshape(len(settings), len(levels), -1)
            return (means[:, 1:] - means[:, :1]).reshape(-1, means.shape[-1])
    else:
        _require_no_steps(fit, predictors, variable)
        names, steps = [f"slope in {variable}"], predictors.shrinking_steps(variable)

        def effects(outcome: Fit) -> Array:
            batches = _batches(people, settings)
            return np.concatenate(
                [_average_slopes(outcome, people, some, variable, steps, scale) for some in batches]
            )

    places = [f" at {_label(setting)}" if setting else "" for setting in settings]
    labels = [name + place for place in places for name in names]
    title = f"Average effect of {variable} on {fit.design.response}"
    return _for_each_outcome(title, fit, labels, effects, scale)


def _for_each_outcome(
    title: str, fit: Fit, labels: list[str], estimate: Callable[[Fit], Array], scale: Scale
) -> Contrasts:
    """`estimate` gives a row for each label: the value, and then its gradient."""
    outcomes = fit.outcomes(scale)
    rows = np.concatenate([estimate(outcome) for outcome in outcomes.values()])
    labels = [f"{name}: {label}" if name else label for name in outcomes for label in labels]
    values, gradient, note = rows[:, 0], rows[:, 1:], fit.scale_sentence(scale)
    return Contrasts(title, fit, labels, values, gradient, scale, note, _outcomes=len(outcomes))


def _chosen_scale(fit: Fit, scale: Scale | None) -> Scale:
    check_option("scale", scale, (*SCALES, None))
    # A difference of hazard ratios depends on their reference, and one of their logs does not.
    return scale or ("link" if isinstance(fit, RatioModel) else "response")


def average_predictions(
    fit: Fit, people: Population, settings: list[Setting], scale: Scale
) -> tuple[Array, Array]:
    """The population's average prediction under each setting, and its gradient in b."""
    link = fit.family.link if scale == "response" else IDENTITY
    values, gradients = [], []
    for some in _batches(people, settings):
        at = _predictor(fit, people, people.under(some), scale)
        values.append(people.average(link.mean(at.eta)))
        gradients.append(people.average(link.slope(at.eta)[:, None] * at.gradient))
    return np.concatenate(values), np.concatenate(gradients)


def _average_slopes(
    fit: Fit, people: Population, settings: list[Setting], variable: str, steps: Array, scale: Scale
) -> Array:
    """A row per setting: the average slope, then its gradient. The step shrinks till it settles."""
    frame, previous = people.under(settings), np.full(len(settings), np.nan)
    here = _predictor(fit, people, frame, scale)
    link = fit.family.link if scale == "response" else IDENTITY
    for step in steps:
        x = frame[variable].to_numpy(dtype=float)
        try:
            above, below = (
                _predictor(fit, people, frame.assign(**{variable: x + change}), scale)
                for change in (step, -step)
            )
        except ValueError:  # the step left the range of a function such as log
            continue
        slopes = link.slope(here.eta) * _rise(fit, below, above) / (2 * step)
        average = people.average(slopes)
        if np.all(np.abs(average - previous) <= 1e-5 * people.average(np.abs(slopes))):
            upper, lower = (link.slope(at.eta)[:, None] * at.gradient for at in (above, below))
            return np.column_stack([average, people.average(upper - lower) / (2 * step)])
        previous = average
    raise _no_slope(variable, "jumps, or rises without limit, at some of the rows")


def _rise(fit: Fit, below: Predictor, above: Predictor) -> Array:
    """The change in η. The columns are differenced first, so a large intercept costs no digits."""
    through_columns = (above.gradient - below.gradient) @ fit.all_coef.to_numpy()
    the_rest = above.eta - below.eta - through_columns  # such as an offset's change
    sizes = np.abs(above.eta) + np.abs(above.gradient) @ np.abs(fit.all_coef.to_numpy())
    return through_columns + the_rest * (np.abs(the_rest) > 1e-14 * sizes)


def _require_no_steps(fit: Fit, predictors: Predictors, variable: str) -> None:
    """Refuse a column such as I(x > 2), whose effect a slope of zero would leave out."""
    sources = [source for design in fit.designs for source in design.spec.formula.symbols]
    if variable not in names_in(source for source in sources if column_in(source) is None):
        return  # it enters only as itself, or in products
    frame = predictors.given(None, None, without=()).frame
    x, steps = frame[variable].to_numpy(dtype=float), predictors.shrinking_steps(variable)
    nudged = x + np.where(x < x.max(), steps[0], -steps[0]) / np.pi  # so as to stay in range
    for design in fit.designs:
        X, nearby, lowest = (
            design.at(frame.assign(**{variable: v})).X for v in (x, nudged, x.min())
        )
        # A step moves only the few rows that are on its edge, and those by its whole height.
        height, moved = np.abs(X - lowest).max(axis=0), np.abs(X - nearby)
        is_step = (height > 0) & ((moved == 0) | (moved > 0.4 * height)).all(axis=0)
        if is_step.any():
            raise _no_slope(variable, f"jumps with {design.terms[is_step.argmax()]}")


def _no_slope(variable: str, reason: str) -> ValueError:
    return ValueError(
        f"{variable!r} has no slope to average, since the prediction {reason}. Compare two of "
        f"its values: marginal_means(fit, at={{{variable!r}: [high, low]}}).pairwise()."
    )


def _predictor(fit: Fit, people: Population, frame: pd.DataFrame, scale: Scale) -> Predictor:
    offset = None if people.offset is None else np.full(len(frame), people.offset)
    at = fit.predictor(frame, offset=offset, random=False)
    with np.errstate(all="ignore"):
        if scale == "response" and not fit.family.allows(fit.family.link.mean(at.eta)):
            raise ValueError(
                f"At some of these values the model gives a mean that the {fit.family.name} "
                "family cannot have. Keep nearer to the data, or use scale='link'."
            )
    return at


def _batches(people: Population, settings: list[Setting]) -> Iterator[list[Setting]]:
    together = max(1, _ROWS_AT_ONCE // len(people.shares))
    for start in progress(range(0, len(settings), together), "Averaging"):
        yield settings[start : start + together]


def checked_choices(predictors: Predictors, at: Mapping[str, Any] | None) -> dict[str, list[Any]]:
    choices = {
        name: list(values) if np.ndim(values) else [values] for name, values in (at or {}).items()
    }
    for name, values in choices.items():
        predictors.require(name)
        if not values or pd.isna(values).any():
            raise ValueError(f"at needs one or more values for {name!r}, with none missing.")
        if predictors.is_factor(name):
            for value in values:
                check_option(f"A level of {name}", value, predictors.levels(name))
    return choices


def _combinations(choices: Mapping[str, list[Any]]) -> list[Setting]:
    if (count := prod(map(len, choices.values()))) > _MOST_SETTINGS:
        raise ValueError(
            f"There are {count:,} combinations of values, and the limit is {_MOST_SETTINGS:,}. "
            "Ask for fewer, or for a part at a time."
        )
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _label(setting: Mapping[str, Any], bare: Sequence[str] = ()) -> str:
    texts = {name: f"{v:.10g}" if isinstance(v, float) else str(v) for name, v in setting.items()}
    return ", ".join(text if name in bare else f"{name}={text}" for name, text in texts.items())
