"""Inverse prediction: reading an unknown x off a fitted line, given its response."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, replication_shape
from statbook.core.errors import AliasedColumnsError
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.wald import ConfidenceSet, Interval, critical_value, wald_interval
from statbook.formula.samples import as_pairs
from statbook.linear.least_squares import weighted_least_squares


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Reported):
    """The result of `calibrate`, with one entry per replication and new response.

    Attributes
    ----------
    centre, rise, rise_se
        x̄; the new response less ȳ; and the standard error of that, s √(1/m + 1/n).
    slope, slope_se, df
        The fitted slope, which is independent of the rise, and n − 2.
    """

    centre: Array
    rise: Array
    rise_se: Array
    slope: Array
    slope_se: Array
    df: int
    label: str
    dropped: int

    @property
    def estimate(self) -> Array:
        """x̄ + rise / slope, or NaN if the fitted line is exactly flat."""
        return self.centre + self.rise / np.where(self.slope == 0, np.nan, self.slope)

    @property
    def se(self) -> Array:
        """The delta method's standard error."""
        run = self.estimate - self.centre
        return np.hypot(self.rise_se, run * self.slope_se) / np.abs(self.slope)

    @property
    def failed(self) -> Array:
        """Which replications had a constant x or an exactly flat line, and so no estimate."""
        return np.isnan(self.estimate)

    def delta_interval(self, level: float = 0.95) -> Interval:
        """estimate ± t · se, which is good only if the slope is well determined."""
        return wald_interval(self.estimate, self.se, level, self.df)

    def confidence_interval(self, level: float = 0.95) -> ConfidenceSet:
        """Fieller's set: every x whose prediction interval holds the new response.

        It is one bounded interval, or two rays, or the whole line.
        """
        t = critical_value(level, self.df)
        # The set does not depend on the units of y, so take out its size before squaring.
        size = np.abs(self.rise) + self.rise_se
        parts = (self.rise, self.rise_se, self.slope, self.slope_se)
        rise, rise_se, slope, slope_se = (part / np.where(size > 0, size, 1) for part in parts)
        # For u = x − x̄, (rise − slope u)² ≤ t² (rise_se² + slope_se² u²) is a u² − 2b u + c ≤ 0.
        a, b, c = slope**2 - (t * slope_se) ** 2, slope * rise, rise**2 - (t * rise_se) ** 2
        discriminant = t**2 * ((rise * slope_se) ** 2 + a * rise_se**2)
        with np.errstate(divide="ignore", invalid="ignore"):  # no real roots, or one at infinity
            q = b + np.copysign(np.sqrt(discriminant), b)  # this form loses no digits near a = 0
            roots = self.centre + q / a, self.centre + np.where(q == 0, 0, c / q)
        first, second = np.minimum(*roots), np.maximum(*roots)
        opens_down, is_split = a < 0, (a < 0) & (discriminant > 0)
        low = np.where(opens_down, -np.inf, first)[()]
        high = np.where(is_split, first, np.where(opens_down, np.inf, second))[()]
        pieces = [Interval(low, high)]
        if np.any(is_split):
            upper_ray = (np.where(is_split, end, np.nan)[()] for end in (second, np.inf))
            pieces.append(Interval(*upper_ray))
        return ConfidenceSet(tuple(pieces), level)

    def _report(self) -> Report:
        if np.ndim(self.slope) or np.ndim(self.rise) > 1:
            return batch_report("Calibration", self.failed)
        fieller = self.confidence_interval()
        columns = {"estimate": self.estimate, "se": self.se}
        columns |= {"ci_low": fieller.low, "ci_high": fieller.high}
        notes = ["se is by the delta method; the interval is Fieller's, at 95%"]
        if not np.all(fieller.is_bounded):
            sets = (replace(self, rise=rise).confidence_interval() for rise in np.ravel(self.rise))
            shapes = "; ".join(found.describe() for found in sets)
            notes.append(f"The slope is not significant, so the set is unbounded: {shapes}")
        rows = [self.label] * np.size(self.rise)
        return Report("Calibration", rows, columns, [*notes, *dropped_note(self.dropped)])


def calibrate(
    x: ArrayLike | str, y: Any, *, response: ArrayLike, readings: float = 1
) -> Calibration:
    """Fit a line to standards, and estimate the x behind a new response: x̄ + (y* − ȳ) / b₁.

    Parameters
    ----------
    x, y : arrays (..., n), or a formula ``"y ~ x"`` and a data frame
        The known values, and the responses that they gave. Leading axes are replications.
    response : number or array
        The new response y*, or several, which broadcast against the replications. With a
        formula, `response` and the answer are on the scales of its two sides.
    readings : int
        How many independent readings `response` is the mean of. Their scatter is not used to
        estimate σ. `np.inf` asks where the true line reaches a given height.

    Notes
    -----
    Fieller's set has exact coverage for a straight line with independent normal errors of one
    variance. It is unbounded when the slope is not significant at the same level. Several
    responses share the error of one line, so their sets do not miss independently.

    References
    ----------
    Fieller (1954), *Journal of the Royal Statistical Society B* 16, 175–185.

    Examples
    --------
    >>> import statbook as sb
    >>> x = [1, 2, 3, 4, 5]
    >>> sb.calibrate(x, [2.1, 3.9, 6.2, 7.8, 10.1], response=7).confidence_interval()
    95% confidence set: 3.161 to 3.833
    >>> sb.calibrate(x, [2, 5, 3, 6, 4], response=7).confidence_interval()
    95% confidence set: the whole line
    """
    if not (isinstance(readings, Real) and readings >= 1 and readings == np.floor(readings)):
        raise ValueError(f"readings must be a whole number from 1 up, not {readings!r}.")
    pairs, response = as_pairs(x, y), as_numbers("response", response)
    n, X = pairs.x.shape[-1], np.ones((*pairs.x.shape, 2))
    X[..., 1] = pairs.x
    try:
        line = weighted_least_squares(X, pairs.y)
    except AliasedColumnsError:
        raise ValueError(f"{pairs.x_name} is constant, so there is no line to read.") from None
    replication_shape(standards=np.shape(line.rss), response=response.shape)

    is_constant = (pairs.y == pairs.y[..., :1]).all(axis=-1)
    if np.ndim(line.rss) == 0 and is_constant:
        raise ValueError(f"{pairs.y_name} is constant, so it says nothing about {pairs.x_name}.")
    slope, slope_se = np.where(is_constant, np.nan, line.coef[..., 1])[()], line.se[..., 1][()]
    centre, height = pairs.x.sum(axis=-1) / n, pairs.y.sum(axis=-1) / n
    rise, rise_se = response - height, line.sigma * np.sqrt(1 / readings + 1 / n)
    return Calibration(centre, rise, rise_se, slope, slope_se, n - 2, pairs.x_name, pairs.dropped)
