"""The Durbin–Watson test for correlation between successive errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from statbook.core.checks import Array, as_numbers, check_labels, check_option
from statbook.core.progress import progress
from statbook.core.report import Report, Reported, batch_report, format_number, format_p
from statbook.core.wald import ALTERNATIVES, Alternative
from statbook.formula.time_order import time_order
from statbook.formula.variables import RowValues
from statbook.linear.least_squares import least_squares
from statbook.linear.sandwich import linear_model
from statbook.results.model import LeastSquaresModel

_EXACT_ROWS = 500
_STEP = 0.125


@dataclass(frozen=True, repr=False, eq=False)
class DurbinWatson(Reported):
    """The result of `durbin_watson`. Leading axes of `statistic` are replications.

    `Q` holds orthonormal columns that span the design, in time order, and `follows` says whether
    each row but the first is one step after the last.
    """

    statistic: Array
    alternative: Alternative
    Q: Array
    follows: Array

    @property
    def failed(self) -> Array:
        """Which replications fitted exactly, and so had no residuals to test."""
        return np.isnan(self.statistic)

    @property
    def exact(self) -> bool:
        """Whether the p-value is exact for normal errors, as it is up to 500 rows."""
        return len(self.Q) <= _EXACT_ROWS

    @property
    def expected(self) -> float:
        """The mean of d if the errors are independent and normal. Gaps pull it below 2."""
        return self._moments()[0]

    @cached_property
    def p_value(self) -> Array:
        below, above = self._exact_tails() if self.exact else self._beta_tails()
        tails = {"greater": below, "less": above, "two-sided": 2 * np.minimum(below, above)}
        return np.minimum(tails[self.alternative], 1)

    def _differences(self, columns: Array) -> Array:
        return np.diff(columns, axis=0) * self.follows[:, None]

    def _exact_tails(self) -> tuple[Array, Array]:
        # In a basis for the residuals, d = Σ λⱼZⱼ² / Σ Zⱼ². So d < c when Σ (λⱼ − c)Zⱼ² < 0.
        steps = self._differences(np.linalg.qr(self.Q, mode="complete")[0][:, self.Q.shape[1] :])
        eigenvalues = np.linalg.eigvalsh(steps.T @ steps)
        d = np.asarray(self.statistic)
        is_low, nearer = d < eigenvalues.mean(), np.full(d.shape, np.nan)
        nearer[~self.failed] = [
            chance_negative((eigenvalues - c) * (1 if c < eigenvalues.mean() else -1))
            for c in progress(d[~self.failed], "Exact p-values")
        ]
        return np.where(is_low, nearer, 1 - nearer), np.where(is_low, 1 - nearer, nearer)

    def _beta_tails(self) -> tuple[Array, Array]:
        mean, variance = self._moments()
        total = mean * (4 - mean) / variance - 1
        a, b, share = total * mean / 4, total * (1 - mean / 4), self.statistic / 4
        return special.betainc(a, b, share), special.betainc(b, a, 1 - share)

    def _moments(self) -> tuple[float, float]:
        """The exact mean and variance of d, from Σλ and Σλ², with no n-by-n matrix."""
        df, pairs = len(self.Q) - self.Q.shape[1], self.follows.sum()
        steps = self._differences(self.Q)
        bends = np.diff(steps, axis=0, prepend=0, append=0)
        neighbours = np.r_[0, self.follows] + np.r_[self.follows, 0]
        total = 2 * pairs - np.sum(steps**2)
        squares = neighbours @ neighbours + 2 * pairs - 2 * np.sum(bends**2)
        squares += np.sum((steps.T @ steps) ** 2)
        return float(total / df), float(2 * (squares - total**2 / df) / (df * (df + 2)))

    def _report(self) -> Report:
        title = "Durbin–Watson test"
        if np.ndim(self.statistic):
            return batch_report(title, self.failed)
        sign = {"greater": "positive", "less": "negative", "two-sided": "positive or negative"}
        notes = [
            f"d = {format_number(float(self.statistic))}, where independent errors would give "
            f"{format_number(self.expected)} on average",
            f"{'Exact' if self.exact else 'Approximate'} p-value {format_p(float(self.p_value))}"
            f", against {sign[self.alternative]} correlation",
        ]
        if gaps := np.count_nonzero(~self.follows):
            notes.append(f"No difference is taken across the {gaps} gap(s) in the series")
        return Report(title, notes=notes)


def durbin_watson(
    fit: LeastSquaresModel | ArrayLike,
    y: ArrayLike | None = None,
    *,
    alternative: Alternative = "two-sided",
    order: RowValues | None = None,
) -> DurbinWatson:
    """Test for serial correlation by d = Σ (eₜ − eₜ₋₁)² / Σ eₜ², which is about 2(1 − ρ̂).

    Up to 500 rows the p-value is exact for normal errors. Beyond that, d/4 is referred to the beta
    distribution with its exact mean and variance. The test sees lag one only, and is not valid if
    a predictor is a lagged response.

    Parameters
    ----------
    fit, y : a linear model; or X, (n, p), and responses, (..., n), in time order
        The residuals of a weighted fit are multiplied by √w.
    alternative : {"two-sided", "greater", "less"}
        "greater" is positive correlation, which makes d small.
    order : column name, expression or array, optional
        The time of each row, if the data are not in order or skip some times. A row that the fit
        dropped leaves a gap, and no difference is taken across a gap.

    References
    ----------
    Durbin and Watson (1950), *Biometrika* 37, 409–428. Imhof (1961), *Biometrika* 48, 419–426.

    Examples
    --------
    >>> import statbook as sb
    >>> test = sb.durbin_watson(sb.ols("level ~ year", sb.datasets.load("lake_huron")))
    >>> print(test.statistic.round(2), test.p_value < 1e-20)
    0.44 True
    """
    check_option("alternative", alternative, ALTERNATIVES)
    if y is None:
        linear = linear_model(fit, "durbin_watson")
        series = time_order(linear.design, order)
        scale, follows = np.sqrt(linear.working_weights[series.rows]), series.follows
        X, solution = linear.design.X[series.rows] * scale[:, None], linear.solution
        residuals = solution.residuals[series.rows] * scale
    else:
        check_labels(X=fit, y=y)
        X = as_numbers("X", fit, min_axes=2)  # type: ignore[arg-type]
        if order is not None or X.ndim > 2:
            raise ValueError("With arrays, give one matrix X with its rows already in time order.")
        solution, follows = least_squares(X, y), np.ones(len(X) - 1, dtype=bool)
        residuals = solution.residuals

    if solution.df < 2:
        raise ValueError(f"The test needs at least {X.shape[1] + 2} rows, but there are {len(X)}.")
    if not follows.any():
        raise ValueError("No two rows are one step apart in time, so there is nothing to compare.")
    if residuals.ndim == 1 and solution.rss == 0:
        raise ValueError("The fit is exact, so there are no residuals to test.")
    steps = residuals[..., 1:] - residuals[..., :-1]
    steps[..., ~follows] = 0
    d = np.vecdot(steps, steps) / np.where(solution.rss > 0, solution.rss, np.nan)
    return DurbinWatson(d, alternative, X @ solution.root, follows)


def chance_negative(weights: Array) -> float:
    """P(Σ λⱼZⱼ² < 0) for independent standard normal Zⱼ, accurate far into the tail.

    This inverts the moment generating function M(s) = Π (1 − 2sλⱼ)^(−1/2): for c < 0 the chance
    is the integral of −M(s)/(2πs) up the line Re s = c. Imhof (1961) takes c = 0, where a small
    chance is lost in cancellation. Through the saddle point of M(s)/s nothing cancels.

    Examples
    --------
    >>> round(chance_negative(np.array([3.0, 3.0, -1.0, -1.0])), 10)
    0.25
    """
    if weights.min() >= 0 or weights.max() <= 0:
        return float(weights.min() < 0)
    weights = weights / -weights.min()  # the saddle point now lies between −1/2 and 0
    c = optimize.brentq(lambda s: s * np.sum(weights / (1 - 2 * s * weights)) - 1, -0.5 + 1e-12, 0)
    tilted = 2 * weights / (1 - 2 * c * weights)
    width = (tilted @ tilted / 2 + c**-2) ** -0.5

    # With Im s = width · sinh(u), the trapezium rule converges exponentially fast.
    u = np.arange(0, 7 + 80 / len(weights), _STEP)
    t = width * np.sinh(u)
    angles = t[:, None] * tilted
    log_ratio = 0.5j * np.arctan(angles).sum(axis=-1) - np.log1p(angles**2).sum(axis=-1) / 4
    heights = (np.exp(log_ratio) / -(c + 1j * t)).real * width * np.cosh(u)
    peak = np.exp(-np.log1p(-2 * c * weights).sum() / 2)
    return float(peak * (heights.sum() - heights[0] / 2) * _STEP / np.pi)
