"""A fitted curve, or fitted means, drawn over the data."""

from collections.abc import Mapping
from itertools import cycle, product
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statbook.core.checks import Array, check_probability
from statbook.core.wald import wald_interval
from statbook.effects.contrasts import require_fit
from statbook.effects.margins import average_predictions, checked_choices
from statbook.effects.population import Predictors, Setting
from statbook.figures.canvas import new_figure, plain
from statbook.figures.style import DATA, ESTIMATE, GUIDE, INK, MISS, RIVAL, TRUTH
from statbook.results.model import Fit
from statbook.results.ratio_model import RatioModel

_POINTS_ON_CURVE = 100
_MOST_CURVES = 10
_LOOKS = [(ESTIMATE, "o"), (MISS, "s"), (RIVAL, "^"), (TRUTH, "D"), (INK, "v")]


def effect_plot(
    fit: Fit,
    variable: str,
    *,
    by: str | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Figure:
    """Draw the fitted mean against one predictor, with intervals, over the data.

    The means are those of `marginal_means`: other numeric columns are at their averages, and the
    levels of other factors count equally. The points are the raw data, which are not adjusted for
    those columns, so they need not centre on the curve. A curve covers only its own group's range.
    A fit without standard errors gets no intervals. A Cox model shows hazard ratios. An ordinal or
    multinomial fit has a curve for each category; for `by`, pass one as `fit.category(...)`.

    Parameters
    ----------
    variable : str
        The column to put along the bottom: numeric for a curve, or a factor for means.
    by : str, optional
        A column whose levels each get a curve, up to ten. If it is numeric, its quartiles do.
    at : dict, optional
        A value at which to hold another column, or the list of values for `by` or `variable`.
    level : float
        Of the intervals for the mean, which hold at each point separately.
    ax : Axes, optional
        Where to draw. By default, on a new figure.

    References
    ----------
    Fox (2003), *Journal of Statistical Software* 8(15), 1–27.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.ols("heart ~ body * sex", sb.datasets.load("cats"))
    >>> figure = sb.effect_plot(fit, "body", by="sex")
    >>> [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    ['female', 'male']
    """
    require_fit(fit)
    check_probability("level", level)
    predictors = Predictors(fit)
    is_factor, choices = predictors.is_factor(variable), checked_choices(predictors, at)
    if by == variable:
        raise ValueError(f"by must be a different column from {variable!r}.")
    positions = choices.pop(variable, predictors.levels(variable) if is_factor else None)
    groups = _groups(predictors, by, choices.pop(by or "", None))
    if several := [name for name, values in choices.items() if len(values) > 1]:
        raise ValueError(f"at can hold {several[0]!r} at one value. For several, make it the by.")
    held = {name: values[0] for name, values in choices.items()}
    people = predictors.balanced(without=[variable, *held, *groups[0][0]])

    outcomes = fit.outcomes("response")
    if len(outcomes) > (1 if by else _MOST_CURVES):
        raise ValueError(
            f"A curve for each category leaves no room for by=, and the limit is {_MOST_CURVES} "
            "curves. Draw one category, with fit.category(...) in place of the fit."
        )

    x, y = predictors.columns[variable], _points(fit) if len(outcomes) == 1 else None
    curves = []
    for outcome, (group, rows) in product(outcomes.values(), groups):
        along = positions or _across(x[rows] if by and predictors.is_factor(by) else x)
        settings = [held | group | {variable: value} for value in along]
        means = average_predictions(outcome, people, settings, "response")
        curves.append((rows, along, _with_intervals(outcome, *means, level)))

    ax = ax or new_figure((5.8, 3.6)).add_subplot()
    width, marks = 0.6 / len(curves), []
    for k, ((rows, along, estimates), look) in enumerate(zip(curves, cycle(_LOOKS))):
        if is_factor:
            shift = (k - (len(curves) - 1) / 2) * width
            codes = pd.Index(along).get_indexer(x[rows])
            jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(codes)) * width
            seen = np.where(codes < 0, np.nan, codes + shift + jitter)
            _draw_means(ax, np.arange(len(along)) + shift, estimates, *look)
            ax.set_xticks(range(len(along)), [plain(_short(value)) for value in along])
        else:
            seen = x[rows].to_numpy(dtype=float)
            _draw_curve(ax, along, estimates, look[0], "-" if k < len(_LOOKS) else "--")
        marks.append(ax.lines[-1])
        if len(outcomes) == 1 or not (k or is_factor):  # the categories share their rows
            _draw_data(ax, seen, None if y is None else y[rows], look if by else (DATA, "o"))
    _label(ax, fit, variable, level)
    if by or len(outcomes) > 1:
        names = [_short(group[by]) for group, _ in groups] if by else list(outcomes)
        legend = ax.legend(marks, [" "] * len(marks), loc="upper left", bbox_to_anchor=(1, 1))
        legend.set_title(plain(by or fit.design.response))
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(plain(name))  # given at first, a leading _ would hide it
    return ax.figure  # type: ignore[return-value]


def _groups(
    predictors: Predictors, by: str | None, values: list[Any] | None
) -> list[tuple[Setting, Array]]:
    """Each curve's setting, and the rows to draw with it: for a numeric `by`, the nearest ones."""
    if by is None:
        return [({}, np.ones(predictors.size, dtype=bool))]
    is_factor, column = predictors.is_factor(by), predictors.columns[by]
    if values is None and is_factor:
        values = predictors.levels(by)
    elif values is None:
        few = column.nunique() <= 3
        values = np.unique(column if few else column.quantile([0.25, 0.5, 0.75])).tolist()
    if len(values) > _MOST_CURVES:
        raise ValueError(
            f"{by!r} would need {len(values)} curves, and the limit is {_MOST_CURVES}. "
            f"Choose some with at={{{by!r}: [...]}}."
        )
    if not is_factor:
        column = np.take(values, np.abs(column.to_numpy()[:, None] - values).argmin(axis=1))
    return [({by: value}, np.asarray(column == value)) for value in values]


def _across(x: pd.Series) -> list[float]:
    return np.linspace(x.min(), x.max(), _POINTS_ON_CURVE).tolist()


def _points(fit: Fit) -> Array | None:
    """The response in the rows that count; or None, if the fit gives ratios and not its mean."""
    if isinstance(fit, RatioModel):
        return None
    return fit.row_table()["response"].to_numpy()[fit.frequencies > 0]


def _with_intervals(fit: Fit, mean: Array, gradient: Array, level: float) -> dict[str, Array]:
    """The interval is built on the link's scale, so that it keeps to the mean's range."""
    if not (fit.has_standard_errors or fit.is_bayesian):
        return {"estimate": mean, "low": mean, "high": mean}
    link = fit.family.link
    eta, (se, df) = link.predictor(mean), fit.uncertainty(gradient)
    se = se / np.abs(link.slope(eta))
    return fit.family.mean_estimates(eta, se, *wald_interval(eta, se, level, df))


def _draw_curve(ax: Axes, x: list[float], means: dict[str, Array], colour: str, line: str) -> None:
    ax.plot(x, means["estimate"], line, color=colour, linewidth=2, zorder=3)
    ax.fill_between(x, means["low"], means["high"], color=colour, alpha=0.18, linewidth=0)


def _draw_means(ax: Axes, x: Array, means: dict[str, Array], colour: str, marker: str) -> None:
    ax.plot(x, means["estimate"], marker, color=colour, markersize=7, zorder=3)
    ax.vlines(x, means["low"], means["high"], color=colour, linewidth=2, zorder=3)


def _draw_data(ax: Axes, x: Array, y: Array | None, look: tuple[str, str]) -> None:
    colour, marker = look
    fading = float(np.clip(8 / np.sqrt(max(len(x), 1)), 0.1, 0.45))
    if y is None:  # only where the rows lie, along the bottom
        ax.plot(
            x, 0 * x + 0.02, "|", color=colour, alpha=fading, transform=ax.get_xaxis_transform()
        )
    else:
        ax.plot(x, y, marker, color=colour, alpha=fading, markersize=4, markeredgewidth=0)


def _label(ax: Axes, fit: Fit, variable: str, level: float) -> None:
    note, response = fit.scale_note("response", random=False), fit.design.response
    if isinstance(fit, RatioModel):
        response = fit.family.name.capitalize()
        ax.axhline(1, color=GUIDE, zorder=0)
        low, high = ax.dataLim.intervaly
        if high > 10 * low:
            ax.set_yscale("log")
            ax.yaxis.set_major_formatter("{x:g}")
    elif (event := getattr(fit, "event", None)) is not None:
        response = f"Chance that {response} is {event}"
    elif len(fit.outcomes("response")) > 1:
        response, note = note.capitalize(), ""
    elif "trials" in fit.design.extras:
        response = f"{response}, as a share of the trials"
    ax.set(xlabel=plain(variable), ylabel=plain(response))
    kind = "credible" if fit.is_bayesian else "confidence"
    has_intervals = fit.has_standard_errors or fit.is_bayesian
    lines = [f"Fitted, with {100 * level:g}% {kind} intervals" if has_intervals else "Fitted", note]
    title = "\n".join(
        line[0].upper() + line[1:] for line in lines if line not in ("", "response scale")
    )
    ax.set_title(plain(title), loc="left", fontsize=10, fontweight="normal", color=DATA, wrap=True)
    names = [label.get_text() for label in ax.get_xticklabels()]
    if len(names) * max(map(len, names), default=0) > 50:
        plt.setp(ax.get_xticklabels(), rotation=35, ha="right", rotation_mode="anchor")


def _short(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
