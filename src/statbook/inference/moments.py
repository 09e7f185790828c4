"""The method of moments: choose the distribution that has the sample's mean and variance."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_option
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.core.squares import centred, length
from statbook.core.wald import Interval, wald_interval

_ROUNDING = 10 * np.finfo(float).eps


@dataclass(frozen=True)
class _Family:
    """Two parameters as functions of the mean m and the SD s, and when they exist."""

    names: tuple[str, str]
    solve: Callable[[Array, Array], tuple[Array, Array]]
    support: str = "numbers"
    allows: Callable[[Array], Array] = np.isfinite
    needs: str = ""
    exists: Callable[[Array, Array], Any] = lambda m, s: True


_FAMILIES = {
    "normal": _Family(("mean", "variance"), lambda m, s: (m, s * s)),
    "gamma": _Family(
        ("shape", "scale"),
        lambda m, s: ((m / s) ** 2, s / m * s),
        support="non-negative numbers",
        allows=lambda x: x >= 0,
    ),
    "beta": _Family(
        ("a", "b"),
        lambda m, s: (m * (m / s * (1 - m) / s - 1), (1 - m) * (m / s * (1 - m) / s - 1)),
        support="numbers from 0 to 1",
        allows=lambda x: (x >= 0) & (x <= 1),
        needs="a variance below mean × (1 − mean)",
        exists=lambda m, s: s * s < m * (1 - m) * (1 - 1e-12),
    ),
    "negative_binomial": _Family(
        ("mean", "size"),
        lambda m, s: (m, m / (s / m * s - 1)),
        support="counts",
        allows=lambda x: (x >= 0) & (x == np.floor(x)),
        needs="a variance above the mean",
        exists=lambda m, s: s * s > m * (1 + 1e-12),
    ),
}


@dataclass(frozen=True, repr=False, eq=False)
class MomentFit(Reported):
    """The result of `method_of_moments`. The last axis of `estimate` and `se` follows `names`."""

    family_name: str
    names: tuple[str, str]
    estimate: Array
    se: Array
    dropped: int = 0

    @property
    def failed(self) -> Array:
        """Which replications had moments that no member of the family has. They are NaN."""
        return np.isnan(self.estimate[..., 0])

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """estimate ± z · se, which needs a large sample and may pass a parameter's limits."""
        return wald_interval(self.estimate, self.se, level)

    def _report(self) -> Report:
        title = f"Method of moments, {self.family_name.replace('_', ' ')} distribution"
        if self.estimate.ndim > 1:
            return batch_report(title, self.failed)
        columns = {"estimate": self.estimate, "se": self.se}
        return Report(title, self.names, columns, dropped_note(self.dropped))


def method_of_moments(x: ArrayLike | str, data: object = None, *, family: str) -> MomentFit:
    """Solve E(X) = x̄ and Var(X) = Σ(xᵢ − x̄)²/n for the two parameters of a distribution.

    The standard errors come from the delta method, with the sample's own third and fourth
    moments. They assume independent observations, and run small in small, skewed samples.

    Parameters
    ----------
    x, data : an array (..., n), or ``"y ~ 1"`` and a data frame
        Leading axes are replications.
    family : {"normal", "gamma", "beta", "negative_binomial"}
        The gamma has mean shape × scale. The negative binomial has variance mean + mean²/size.

    References
    ----------
    Wasserman (2004), *All of Statistics*.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.method_of_moments([1, 2, 3, 6], family="gamma").estimate.round(3)
    array([2.571, 1.167])
    """
    check_option("family", family, tuple(_FAMILIES))
    if not isinstance(x, str):
        if data is not None:
            raise ValueError("data needs a formula, such as 'y ~ 1'.")
        return _match_moments(as_numbers("x", x, min_axes=1), family)

    from statbook.formula.samples import split_samples  # loads pandas, which arrays do not need

    if x.partition("~")[2].strip() != "1":
        raise ValueError(f"This fits one sample, so write 'y ~ 1', not {x!r}.")
    samples = split_samples(x, data, None)
    return replace(_match_moments(samples.x, family), dropped=samples.dropped)


@np.errstate(over="ignore", invalid="ignore")  # a failed replication is NaN throughout
def _match_moments(x: Array, name: str) -> MomentFit:
    family, n = _FAMILIES[name], x.shape[-1]
    if n < 3:
        raise ValueError(f"Two parameters and their standard errors need 3 values, not {n}.")
    if not family.allows(x).all():
        stray = x[~family.allows(x)][0]
        raise ValueError(f"The {name} family describes {family.support}, but x holds {stray:g}.")

    mean, deviations = centred(x)
    sd = length(deviations) / n**0.5
    varies, exists = sd > _ROUNDING * abs(mean), family.exists(mean, sd)
    if x.ndim == 1 and not varies:
        raise ValueError("The data are constant, so there is no variance to match.")
    if x.ndim == 1 and not exists:
        raise ValueError(
            f"The {name} family needs {family.needs}, but the mean is {mean:.4g} and the "
            f"variance is {sd * sd:.4g}."
        )
    if x.ndim > 1:
        mean, sd = (np.where(varies & exists, moment, np.nan) for moment in (mean, sd))
    estimate = np.stack(family.solve(mean, sd), axis=-1)
    # Every second parameter is positive and finite, unless a float cannot hold it.
    if np.any((estimate[..., 1] < 1e-280) | (estimate[..., 1] == np.inf)):
        raise ValueError(
            f"x is on too extreme a scale for its {family.names[1]}. Change its units."
        )
    deviations /= sd[..., None]
    return MomentFit(name, family.names, estimate, _delta_se(family, mean, sd, deviations))


def _delta_se(family: _Family, mean: Array, sd: Array, z: Array) -> Array:
    """Carry the covariance of (x̄, s) through the slopes of the family's formulas."""
    n, squares, step = z.shape[-1], z * z, 1e-20
    skewness, kurtosis = np.vecdot(squares, z) / n, np.vecdot(squares, squares) / n
    # Im g(t + ih) = h g′(t) for tiny h, which gives a slope with no subtraction to lose digits.
    by_mean = family.solve(mean + 1j * step * sd, sd)
    by_sd = family.solve(mean, sd * (1 + 0.5j * step))
    # A value z moves a parameter by a z + b (z² − 1). Split that into uncorrelated parts.
    rest = np.sqrt(np.maximum(kurtosis - 1 - skewness**2, 0))
    spreads = [
        np.hypot(a.imag + skewness * b.imag, rest * b.imag)
        for a, b in zip(by_mean, by_sd, strict=True)
    ]
    return np.stack(spreads, axis=-1) / (step * n**0.5)
