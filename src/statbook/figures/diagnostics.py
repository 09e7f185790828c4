"""The plots to look at after a fit. Which ones are drawn depends on the kind of model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special, stats

from statbook.core.checks import Array, Seed
from statbook.effects.contrasts import require_fit
from statbook.figures.canvas import new_figure, plain
from statbook.figures.style import DATA, ESTIMATE, GUIDE, MISS
from statbook.linear.influence import influence
from statbook.linear.normality import normal_scores
from statbook.results.model import Fit, LeastSquaresModel
from statbook.survival.cox import CoxModel

Panel = Callable[[Axes], Any]

_CORNERS = np.array([[1, 1], [-1, 1], [1, -1], [-1, -1]])
_MOST_COPIES = 10_000
_MOST_TERMS = 7


def diagnostic_plots(fit: Fit, *, labels: int = 2, rng: Seed = 0) -> Figure:
    """Plot the checks that suit a fit, and return the figure.

    - A continuous response: residuals against fitted values and normal scores, and their size
      against fitted values. These check the mean, the shape of the errors and their spread.
    - A yes/no response: the average residual in bins of fitted probability. About 95% of the bins
      should lie inside the band.
    - A response in categories: those binned residuals, for each category against the rest.
    - Counts: how often each count was seen, beside how often the model expects it.
    - A linear or generalized linear fit adds leverage, to show whether one row steers it.
    - A mixed model adds each random effect's normal plot. Its residuals are within groups.
    - A Cox model: each term's scaled Schoenfeld residuals against time, which stay level if its
      hazard ratio does (past seven terms, those that drift most); and the martingale residuals.

    Where the model gives the response a distribution other than the normal, the residuals are
    *quantile residuals*: Φ⁻¹ of each response's place in its own fitted distribution, spread at
    random over the step if that is discrete. They look normal if the model is right.

    Parameters
    ----------
    labels : int
        How many rows, or groups, to name in each panel: those that stand out most.
    rng : Generator or int, optional
        For the quantile residuals of a discrete response.

    References
    ----------
    Cook and Weisberg (1982), *Residuals and Influence in Regression*. Dunn and Smyth (1996),
    *Journal of Computational and Graphical Statistics* 5, 236–244.

    Examples
    --------
    >>> import statbook as sb
    >>> figure = sb.diagnostic_plots(sb.ols("dist ~ speed", sb.datasets.load("cars")))
    >>> [ax.get_title("left") for ax in figure.axes]
    ['Mean', 'Shape', 'Spread', 'Influence']
    """
    require_fit(fit)
    if not (isinstance(labels, int) and labels >= 0):
        raise ValueError(f"labels must be a count of rows, not {labels!r}.")
    fit = getattr(fit, "original", fit)  # a sandwich changes no residual
    is_cox = isinstance(fit, CoxModel)
    panels = _cox_panels(fit, labels) if is_cox else _regression_panels(fit, labels, rng)
    columns = min(len(panels), 2)
    rows = ceil(len(panels) / columns)
    figure = new_figure((7.4, 2.6 * rows) if columns > 1 else (5.8, 3.4))
    for position, draw in enumerate(panels, start=1):
        draw(figure.add_subplot(rows, columns, position))
    return figure


@dataclass(frozen=True, eq=False)
class Residuals:
    """Residuals on a scale of about 1, with their rows' fitted values and names."""

    kind: str
    values: Array
    fitted: Array
    names: Array


def _regression_panels(fit: Fit, labels: int, rng: Seed) -> list[Panel]:
    if len(outcomes := fit.outcomes("response")) > 1:
        return [partial(_binned, fit=one, title=plain(name)) for name, one in outcomes.items()]
    family = fit.family
    has_quantiles = hasattr(fit, "cdf") and family.loglik and family.name != "gaussian"
    r = quantile_residuals(fit, rng) if has_quantiles else _scaled_residuals(fit)
    mean, spread = partial(_mean, r=r, labels=labels), partial(_spread, r=r, labels=labels)
    shape = partial(_normal_plot, values=r.values, names=r.names, labels=labels, kind=r.kind)
    panels: list[Panel]
    if family.is_proportion:
        panels = [partial(_binned, fit=fit), *([shape, mean] if has_quantiles else [])]
    elif family.is_discrete and has_quantiles:
        panels = [mean, shape, partial(_frequencies, fit=fit)]
    else:
        panels = [mean, shape, spread]
    if isinstance(fit, LeastSquaresModel):
        panels.append(partial(_influence, fit=fit, labels=labels))
    for grouping, effects in getattr(fit, "random_effects", {}).items():
        panels += [
            partial(
                _normal_plot,
                values=column.to_numpy(),
                names=column.index.to_numpy(),
                labels=labels,
                kind="Predicted effect",
                title=f"{term} of each {grouping}",
            )
            for term, column in effects.items()
        ]
    return panels


def quantile_residuals(fit: Any, rng: Seed) -> Residuals:
    """Φ⁻¹(u), for u uniform between P(Y < y) and P(Y ≤ y). A frequency weight repeats its row."""
    y, counted = fit.design.y, np.cumsum(_copies(fit))
    size = min(max(round(counted[-1]), fit.nobs), max(len(y), _MOST_COPIES))
    rows = np.searchsorted(counted, (np.arange(size) + 0.5) * counted[-1] / size)
    u = np.asarray(fit.cdf(y))[rows]
    if fit.family.is_discrete:
        u = u - np.random.default_rng(rng).random(size) * (u - np.asarray(fit.cdf(y - 1))[rows])
    values = special.ndtri(u.clip(1e-15, 1 - 1e-15))  # so that an impossible row is still drawn
    names = fit.design.index.to_numpy()[rows]
    return Residuals("Quantile residual", values, fit.fitted.to_numpy()[rows], names)


def _copies(fit: Fit) -> Array:
    return fit.frequencies / np.maximum(fit.design.extras.get("trials", 1), 1)


def _scaled_residuals(fit: Fit) -> Residuals:
    """Pearson's residuals over their SD. A row that has none is left out."""
    rows, fitted = fit.frequencies > 0, np.asarray(fit.fitted)
    if isinstance(fit, LeastSquaresModel):
        kind, values = "Standardised residual", influence(fit).standardised.to_numpy()
    else:
        values = _pearson_residuals(fit)[rows]
        # A robust fit leaves its outliers large, and they must not set the scale.
        scale = getattr(fit, "sigma", 0) or stats.median_abs_deviation(values, scale="normal")
        kind, values = "Scaled residual", values / (scale or values.std() or 1)
    has_one = np.isfinite(values)
    names = fit.design.index.to_numpy()[rows]
    return Residuals(kind, values[has_one], fitted[rows][has_one], names[has_one])


def _pearson_residuals(fit: Fit) -> Array:
    extras, variance = fit.design.extras, fit.family.variance(np.asarray(fit.fitted))
    precision = extras.get("weights", 1) * extras.get("trials", 1)
    return np.asarray(fit.residuals) * np.sqrt(precision / np.where(variance > 0, variance, np.nan))


def _mean(ax: Axes, r: Residuals, labels: int) -> None:
    _scatter(ax, r.fitted, r.values, trend=True)
    ax.axhline(0, color=GUIDE, zorder=0)
    _describe(ax, "Mean", "Fitted value", r.kind)
    _name_rows(ax, r.fitted, r.values, r.names, _largest(np.abs(r.values), labels))


def _spread(ax: Axes, r: Residuals, labels: int) -> None:
    size = np.sqrt(np.abs(r.values))
    _scatter(ax, r.fitted, size, trend=True)
    ax.set_ylim(0, None)
    _describe(ax, "Spread", "Fitted value", "Root of its size")
    _name_rows(ax, r.fitted, size, r.names, _largest(size, labels))


def _normal_plot(
    ax: Axes, values: Array, names: Array, labels: int, kind: str, title: str = "Shape"
) -> None:
    scores = normal_scores(len(values))[values.argsort().argsort()]
    _scatter(ax, scores, values)
    # Through the quartiles, so that wild values stand off the line and do not tilt it.
    line = np.polyfit(np.quantile(scores, [0.25, 0.75]), np.quantile(values, [0.25, 0.75]), deg=1)
    if kind.startswith("Quantile"):  # their spread is itself a check, so no line is fitted to it
        line = np.array([1.0, 0.0])
    ends = np.array([scores.min(), scores.max()])
    ax.plot(ends, np.polyval(line, ends), color=GUIDE, zorder=0)
    _describe(ax, title, "Normal score", kind)
    _name_rows(ax, scores, values, names, _largest(np.abs(values), labels))


def _binned(ax: Axes, fit: Fit, title: str = "Binned residuals") -> None:
    """Each bin's average residual, in a band of two standard errors under the model."""
    order = np.argsort(fit.fitted.to_numpy(), kind="stable")
    people = fit.frequencies[order]
    p, residual = fit.fitted.to_numpy()[order], fit.residuals.to_numpy()[order]
    # Rows with one fitted value share a bin, or the order of the data would make a pattern.
    before = (np.cumsum(people) - people)[np.searchsorted(p, p - 1e-12)] / people.sum()
    bins = (before * np.clip(np.sqrt(people.sum()), 2, 40).round()).astype(np.intp)
    size = np.bincount(bins, people)
    centre, average, variance = (
        np.bincount(bins, people * values)[size > 0] / size[size > 0]
        for values in (p, residual, p * (1 - p))
    )
    reach = 2 * np.sqrt(variance / size[size > 0])
    ax.plot(centre, average, "o", color=DATA, markersize=4.5)
    is_outside = np.abs(average) > reach
    ax.plot(centre[is_outside], average[is_outside], "o", color=MISS, markersize=4.5)
    ax.fill_between(centre, -reach, reach, color=GUIDE, alpha=0.45, linewidth=0, zorder=0)
    ax.axhline(0, color=GUIDE, zorder=0)
    _describe(ax, title, "Fitted probability (band: 2 se)", "Observed − fitted")


def _frequencies(ax: Axes, fit: Any) -> None:
    """How often each count, or range of counts, was seen and is expected."""
    y, copies = fit.design.y, _copies(fit)
    width = max(ceil(np.quantile(y, 0.99) / 20), 1)
    edges = np.arange(0, np.quantile(y, 0.99) + 2 * width, width) - 0.5
    below = [copies @ np.asarray(fit.cdf(np.full(len(y), edge - 0.5))) for edge in edges]
    ax.stairs(np.histogram(y, edges, weights=copies)[0], edges, fill=True, color=GUIDE)
    ax.plot(edges[:-1] + width / 2, np.diff(below), "o-", color=ESTIMATE, markersize=3.5)
    _describe(ax, "Counts", "Count (bars: seen; line: expected)", "Rows")


def _influence(ax: Axes, fit: LeastSquaresModel, labels: int) -> None:
    table = influence(fit).row_table().dropna(subset="standardised")
    r, h, cook = table[["standardised", "leverage", "cooks_distance"]].to_numpy().T
    _scatter(ax, h, r)
    _cook_contours(ax, h.max(), len(fit.terms))
    _describe(ax, "Influence", "Leverage (dashes: Cook's D = 0.5, 1)", "Standardised residual")
    _name_rows(ax, h, r, table.index.to_numpy(), _largest(cook, labels))


def _cox_panels(fit: Any, labels: int) -> list[Panel]:
    residuals = fit.schoenfeld_residuals(scaled=True)
    if len(fit.terms) > _MOST_TERMS:
        drift = fit.proportionality_test()["statistic"][fit.terms]
        residuals = residuals[drift.nlargest(_MOST_TERMS).index]
    drifts = [partial(_schoenfeld, scaled=r, coef=fit.coef[term]) for term, r in residuals.items()]
    return [*drifts, partial(_martingale, fit=fit, labels=labels)]


def _schoenfeld(ax: Axes, scaled: pd.Series, coef: float) -> None:
    _scatter(ax, scaled.index.to_numpy(), scaled.to_numpy(), trend=True)
    ax.axhline(coef, color=GUIDE, zorder=0)
    _describe(ax, str(scaled.name), "Time of the event", "Schoenfeld residual")


def _martingale(ax: Axes, fit: Fit, labels: int) -> None:
    eta, residuals = fit.predictor().eta, fit.residuals.to_numpy()
    _scatter(ax, eta, residuals, trend=True)
    ax.axhline(0, color=GUIDE, zorder=0)
    _describe(ax, "Form", "Log hazard ratio", "Martingale residual")
    _name_rows(ax, eta, residuals, fit.design.index.to_numpy(), _largest(np.abs(residuals), labels))


def _scatter(ax: Axes, x: Array, y: Array, *, trend: bool = False) -> None:
    ax.plot(x, y, "o", color=DATA, markersize=3.5 if len(x) < 500 else 1.5)
    ax.margins(y=0.15)
    if trend:
        ax.plot(*_trend(x, y), color=ESTIMATE)


def _describe(ax: Axes, title: str, xlabel: str, ylabel: str) -> None:
    ax.set_title(plain(title), loc="left", fontweight="bold")
    ax.set(xlabel=xlabel, ylabel=ylabel)


def _largest(sizes: Array, count: int) -> Array:
    return np.argsort(-sizes)[:count]


def _name_rows(ax: Axes, x: Array, y: Array, names: Array, rows: Array) -> None:
    """Put each name where it hides least: at a corner of its point, or further off on a line."""
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    taken = (np.column_stack([x, y]) - low) / (high - low)  # as shares of the panel
    for row in rows:
        name = plain(names[row])
        half = np.array([0.012 * len(name) + 0.02, 0.065])  # of its box with a margin, roughly
        centres = taken[row] + np.vstack([_CORNERS * half, _CORNERS * np.add(half, (0.2, 0))])
        is_under = (np.abs(taken - centres[:, None]) < half + 0.01).all(axis=-1)
        is_under[:, row] = False
        spills = (np.abs(centres - 0.5) + half > 0.54).any(axis=-1)
        best = np.lexsort((is_under.sum(axis=-1), spills))[0]
        taken = np.vstack([taken, centres[best] + np.outer([-0.8, 0, 0.8], [half[0], 0])])
        is_far, (right, up) = best >= len(_CORNERS), _CORNERS[best % len(_CORNERS)]
        ax.plot(x[row], y[row], "o", color=MISS)
        ax.annotate(
            name,
            (x[row], y[row]),
            ((45 if is_far else 5) * right, 2 * up),
            textcoords="offset points",
            ha="left" if right > 0 else "right",
            va="bottom" if up > 0 else "top",
            color=MISS,
            fontsize=10,
            arrowprops={"arrowstyle": "-", "color": MISS, "linewidth": 0.6} if is_far else None,
        )


def _trend(x: Array, y: Array) -> tuple[Array, Array]:
    """Means of y near each of some values of x, with nearness measured in ranks."""
    shares = np.linspace(0.02, 0.98, 25)
    ordered = np.sort(x)
    ranks = (np.searchsorted(ordered, x) + np.searchsorted(ordered, x, "right")) / (2 * len(x))
    weights = np.exp(-(((ranks - shares[:, None]) / 0.12) ** 2) / 2)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights @ x, weights @ y


def _cook_contours(ax: Axes, largest: float, p: int) -> None:
    ax.set(xlim=(0, min(1.1 * largest, 1)), ylim=ax.get_ylim())
    h = np.linspace(0, ax.get_xlim()[1], 80)[1:]
    for distance in (0.5, 1):
        reach = np.sqrt(distance * p * (1 - h) / h)
        ax.plot(h, reach, h, -reach, color=GUIDE, linestyle="--", linewidth=1.4, zorder=0)
