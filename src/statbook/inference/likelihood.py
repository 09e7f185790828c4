"""Maximum likelihood for any smooth log-likelihood with a few parameters.

The search is Newton's method, with derivatives found by differences. Differences need a step, and
no fixed step suits all units. So the columns of `probes` are reshaped at each iteration, until a
step along any of them lowers the function by the same small amount. In those coordinates every
smooth peak is the same round bowl.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from statbook.core.checks import Array, as_numbers
from statbook.core.errors import suggestion
from statbook.core.profile import profile_limits
from statbook.core.progress import progress
from statbook.core.report import Report, Reported, format_number
from statbook.core.wald import Interval, wald_interval

Objective = Callable[[Array], float]

_EPSILON = np.finfo(float).eps
_MOST_STEPS = 200
_MOST_IDLE_STEPS = 12
# On a log or logit scale, a longer step could leap over the peak and land on a plateau.
_LONGEST_BOUNDED_STEP = 3.0


class Peak(NamedTuple):
    """Where a search ended. `cov`, the inverse of minus the Hessian, is None if it is no peak."""

    point: Array
    height: float
    cov: Array | None


def newton_by_differences(f: Objective, start: Array, longest_step: Array) -> Peak:
    """Maximise `f`, which is −inf where it is undefined, from a point where it is finite."""
    point, height = start, f(start)
    probes = np.diag(1e-3 * np.maximum(np.abs(start), 1))
    idle_steps, was_close = 0, False
    for _ in progress(iter(range(_MOST_STEPS)), "Newton steps"):
        # The fall to aim for: far above rounding, and far below the 1/2 of one standard error.
        rounding = _EPSILON * max(abs(height), 1)
        aim = max(30 * np.sqrt(rounding), 1e6 * rounding)
        slope, information = _differences(f, point, height, probes)
        if not np.isfinite(information).all():
            probes = probes / 10
            continue

        curvatures, axes = np.linalg.eigh(information)
        # Taking absolute values keeps the step uphill where f is not concave.
        sizes = np.maximum(np.abs(curvatures), 1e-4 * aim)
        directions, slope = probes @ axes, slope @ axes
        step = directions @ (slope / sizes)
        is_round = np.all((aim / 4 < curvatures) & (curvatures < 4 * aim))
        is_close = bool(is_round and slope @ (slope / sizes) < 1e-3 * aim)
        if is_close and was_close:
            cov = (directions / curvatures) @ directions.T
            is_peak = _is_invertible(cov) and _is_quadratic(f, point, height, probes, information)
            return Peak(point, height, cov if is_peak else None)

        step = step / max(1, np.max(np.abs(step) / longest_step))
        point, reached = _uphill(f, point, height, step)
        idle_steps = idle_steps + 1 if reached - height < 1e-3 * aim else 0
        if idle_steps > _MOST_IDLE_STEPS:
            return Peak(point, reached, None)
        height, was_close, probes = reached, is_close, directions * np.sqrt(aim / sizes)
    return Peak(point, height, None)


def _differences(f: Objective, point: Array, height: float, probes: Array) -> tuple[Array, Array]:
    """The gradient and minus the Hessian by central differences, with the probes as units."""
    ahead, behind = np.array([[f(point + probe), f(point - probe)] for probe in probes.T]).T
    falls = 2 * height - ahead - behind
    information = np.diag(falls)
    for j, k in combinations(range(len(point)), 2):
        both = probes[:, j] + probes[:, k]
        fall = 2 * height - f(point + both) - f(point - both)
        information[j, k] = information[k, j] = (fall - falls[j] - falls[k]) / 2
    return (ahead - behind) / 2, information


def _uphill(f: Objective, point: Array, height: float, step: Array) -> tuple[Array, float]:
    """Halve the step until it does not descend, or else stay put."""
    for _ in range(12):
        if (reached := f(point + step)) >= height:
            return point + step, reached
        step = step / 2
    return point, height


def _is_quadratic(f: Objective, point: Array, height: float, probes: Array, falls: Array) -> bool:
    """Half a step loses a quarter as much height at a smooth peak, but half as much at a corner."""
    half = probes.sum(axis=1) / 2
    fall = 2 * height - f(point + half) - f(point - half)
    return bool(0.24 < fall / falls.sum() < 0.26)


def _is_invertible(cov: Array) -> bool:
    """Along a level ridge the probes grow until rounding error passes for curvature."""
    sd = np.sqrt(np.diag(cov))
    return bool(np.linalg.eigvalsh(cov / np.outer(sd, sd))[0] > 1e-13)


@dataclass(frozen=True)
class Range:
    """A parameter's open interval, mapped to the whole line so that a search cannot leave it.

    One finite end gives a log scale, and two give a logit scale.
    """

    low: float = -inf
    high: float = inf

    @property
    def is_bounded(self) -> bool:
        return self.low > -inf or self.high < inf

    def to_line(self, value: float) -> float:
        """Where `value` lies on the unbounded scale. The map is increasing."""
        if not self.is_bounded:
            return value
        above = np.log(value - self.low) if self.low > -inf else 0
        below = np.log(self.high - value) if self.high < inf else 0
        return float(above - below)

    def from_line(self, position: float) -> float:
        """The inverse of `to_line`, which takes ±inf to the ends."""
        if not self.is_bounded:
            return position
        if self.high == inf:
            return np.float64(self.low + np.exp(position))
        if self.low == -inf:
            return np.float64(self.high - np.exp(-position))
        return np.float64(self.low + (self.high - self.low) * special.expit(position))

    def stretch(self, value: float) -> float:
        """The derivative of `from_line`, at the position of `value`."""
        return 1 / (1 / (value - self.low) + 1 / (self.high - value)) if self.is_bounded else 1


@dataclass(frozen=True)
class _Surface:
    """A log-likelihood, and the range of each of its parameters."""

    loglik: Callable[..., ArrayLike]
    ranges: Mapping[str, Range]

    def height(self, values: Mapping[str, float]) -> float:
        total = float(np.asarray(self.loglik(**values)).sum())
        return total if np.isfinite(total) else -np.inf

    def check(self, name: str) -> None:
        if name not in self.ranges:
            raise ValueError(f"There is no parameter {name!r}. {suggestion(name, self.ranges)}")

    @np.errstate(all="ignore")  # trial points may overflow, and are then turned down
    def maximise(
        self, start: Mapping[str, float], held: Mapping[str, float]
    ) -> tuple[dict[str, float], Peak]:
        """Search over the parameters that are not `held`."""
        free = {name: span for name, span in self.ranges.items() if name not in held}

        def values_at(point: Array) -> dict[str, float]:
            return {name: free[name].from_line(u) for name, u in zip(free, point, strict=True)}

        def objective(point: Array) -> float:
            return self.height({**values_at(point), **held})

        point = np.array([span.to_line(start[name]) for name, span in free.items()], float)
        if (height := objective(point)) == -np.inf or not free:
            return values_at(point), Peak(point, height, None)
        longest = [_LONGEST_BOUNDED_STEP if span.is_bounded else np.inf for span in free.values()]
        peak = newton_by_differences(objective, point, np.array(longest))
        return values_at(peak.point), peak


@dataclass(frozen=True, repr=False, eq=False)
class LikelihoodFit(Reported):
    """The result of `maximum_likelihood`.

    Attributes
    ----------
    estimate : Series
        Indexed by parameter.
    cov : DataFrame
        The inverse of the observed information.
    loglik : float
        The log-likelihood at the estimate.
    """

    estimate: pd.Series
    cov: pd.DataFrame
    loglik: float
    _surface: _Surface

    @property
    def se(self) -> pd.Series:
        return pd.Series(np.sqrt(np.diag(self.cov)), self.estimate.index)

    @property
    def information(self) -> pd.DataFrame:
        """The observed information: minus the Hessian of the log-likelihood at the estimate."""
        return pd.DataFrame(np.linalg.inv(self.cov), self.cov.index, self.cov.columns)

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """estimate ± z · se for each parameter. `profile_interval` is usually more accurate."""
        return wald_interval(self.estimate, self.se, level)

    def likelihood_ratio(self, **null: float) -> float:
        """G: twice the fall in log-likelihood when these parameters are held and the rest refitted.

        If the null values are true, and inside their ranges, G is about χ² with one degree of
        freedom for each. The refit starts from the estimate; if the data are impossible there,
        G is infinite.
        """
        for name, value in null.items():
            self._surface.check(name)
            span = self._surface.ranges[name]
            if not span.low <= as_numbers(name, value) <= span.high:
                raise ValueError(f"{name} = {value:g} is outside ({span.low:g}, {span.high:g}).")
        return self._rise({name: np.float64(value) for name, value in null.items()})

    def profile_interval(self, name: str, level: float = 0.95) -> Interval:
        """The values of one parameter that the likelihood-ratio test does not reject.

        A side on which the test never rejects runs to the end of the parameter's range.
        """
        self._surface.check(name)
        span, estimate = self._surface.ranges[name], self.estimate[name]
        with np.errstate(over="ignore"):
            limits = profile_limits(
                lambda position: self._rise({name: span.from_line(position)}),
                span.to_line(estimate),
                self.se[name] / span.stretch(estimate),
                level,
            )
        return Interval(*np.array([span.from_line(float(limit)) for limit in limits]))

    def _rise(self, held: Mapping[str, float]) -> float:
        values, peak = self._surface.maximise(self.estimate.to_dict(), held)
        if peak.height > self.loglik + 1e-6 + 1e-12 * abs(self.loglik):
            raise ValueError(
                f"The fit is only a local maximum. Start again from {_listed({**values, **held})}."
            )
        return max(2 * (self.loglik - peak.height), 0)

    def _report(self) -> Report:
        columns = {"estimate": self.estimate, "se": self.se}
        notes = [f"log-likelihood {format_number(self.loglik)}"]
        return Report("Maximum likelihood", list(self.estimate.index), columns, notes)


def maximum_likelihood(
    loglik: Callable[..., ArrayLike],
    start: Mapping[str, float] | pd.Series,
    *,
    bounds: Mapping[str, tuple[float, float]] | None = None,
) -> LikelihoodFit:
    """Find θ̂ that maximises ℓ(θ), with covariance (−ℓ″(θ̂))⁻¹, by Newton's method.

    The search finds one local maximum, which must be smooth and inside the bounds. Derivatives
    are numerical, at about k² calls a step for k parameters, so this suits up to a dozen or so.

    Parameters
    ----------
    loglik : function
        Takes the parameters by name. Returns the log-likelihood, or its terms to be summed.
    start : mapping or Series
        A first guess at each parameter.
    bounds : mapping, optional
        (low, high) for each parameter whose range is limited, such as ``(0, np.inf)``.

    References
    ----------
    Pawitan (2001), *In All Likelihood*. Wilks (1938), *Annals of Mathematical Statistics* 9, 60–62.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> fit = sb.maximum_likelihood(
    ...     lambda p: 30 * np.log(p) + 70 * np.log(1 - p), {"p": 0.5}, bounds={"p": (0, 1)}
    ... )
    >>> print(f"{fit.estimate['p']:.3f}, se {fit.se['p']:.3f}")
    0.300, se 0.046
    >>> print("{:.3f} to {:.3f}".format(*fit.profile_interval("p")))
    0.216 to 0.394
    """
    start = start.to_dict() if isinstance(start, pd.Series) else start
    surface = _checked_surface(loglik, start, bounds or {})
    values, peak = surface.maximise(start, {})
    if peak.height == -np.inf:
        raise ValueError(
            f"The log-likelihood is not finite at the start, {_listed(start)}. Look for missing or "
            "impossible values in the data, or start elsewhere."
        )
    if peak.cov is None:
        raise ValueError(
            f"The search ended at {_listed(values)} without finding a smooth peak. The maximum "
            "may be on a bound or at infinity, the data may not tell the parameters apart, or the "
            "start may be too far away."
        )
    # The gradient is zero at the peak, so first derivatives alone carry cov to the original scale.
    stretch = [surface.ranges[name].stretch(value) for name, value in values.items()]
    names = pd.Index(list(values))
    cov = pd.DataFrame(peak.cov * np.outer(stretch, stretch), names, names)
    return LikelihoodFit(pd.Series(list(values.values()), names), cov, peak.height, surface)


def _checked_surface(
    loglik: Callable[..., ArrayLike],
    start: Mapping[str, float],
    bounds: Mapping[str, tuple[float, float]],
) -> _Surface:
    if not isinstance(start, Mapping) or not start:
        raise ValueError("start must give each parameter's name and a guess, as in {'mean': 1}.")
    surface = _Surface(loglik, {name: Range(*bounds.get(name, ())) for name in start})
    for name in bounds:
        surface.check(name)
    for name, span in surface.ranges.items():
        guess = as_numbers(name, start[name])
        if guess.ndim or not span.low < guess < span.high:
            raise ValueError(
                f"{name} must start at one number strictly between {span.low:g} and "
                f"{span.high:g}, not {start[name]!r}."
            )
    return surface


def _listed(values: Mapping[str, float]) -> str:
    return ", ".join(f"{name} = {value:.4g}" for name, value in values.items())
