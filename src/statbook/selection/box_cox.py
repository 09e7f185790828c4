"""Choosing a power of a positive response by maximum likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from statbook.core.checks import Array, as_numbers, check_option
from statbook.core.errors import ConvergenceError
from statbook.core.profile import profile_limits
from statbook.core.report import Report, dropped_note
from statbook.core.wald import ALTERNATIVES, Alternative, Interval, tail_probability
from statbook.formula.design import Design, build_design
from statbook.linear.least_squares import least_squares
from statbook.results.model import Data, FormulaResult

# Trial values of λ · max|log(y/ġ)|, which measures how hard a power bends these data.
_BENDS = np.array([-32, -16, -8, -4, -2, -1, 0, 1, 2, 4, 8, 16, 32])
_EXACT_FIT = 1e-12


def profile_loglik(Q: Array, log_y: Array, lam: float) -> float:
    """ℓ(λ), for a design whose columns have the orthonormal basis Q."""
    n = len(log_y)
    # Measure y in units of its geometric mean. The Jacobian's term is then the same for every λ.
    logs = log_y - log_y.mean()
    z = np.expm1(lam * logs) / lam if lam else logs  # (y^λ − 1)/λ, or log y
    residuals = z - Q @ (z @ Q)
    rss = residuals @ residuals
    with np.errstate(divide="ignore"):  # an exact fit has an infinite likelihood
        return float(-n / 2 * (np.log(2 * np.pi * rss / n) + 1) - log_y.sum())


@dataclass(frozen=True, repr=False, eq=False)
class BoxCox(FormulaResult):
    """The result of `box_cox`.

    Attributes
    ----------
    estimate, loglik : float
        The best power, and the log-likelihood of the untransformed response there.
    statistic, p_value : float
        The likelihood-ratio statistic G for the power `null`, and its large-sample p-value.
    """

    design: Design
    estimate: float
    loglik: float
    null: float
    alternative: Alternative
    _loglik_at: Callable[[float], float]

    @property
    def statistic(self) -> float:
        return max(self._deviance_rise(self.null), 0.0)

    @property
    def p_value(self) -> float:
        root = np.copysign(np.sqrt(self.statistic), self.estimate - self.null)
        return float(tail_probability(root, alternative=self.alternative))

    def profile(self, powers: ArrayLike) -> Array:
        """The log-likelihood at each power, with the coefficients and σ fitted again."""
        return np.vectorize(self._loglik_at, otypes=[float])(as_numbers("powers", powers))[()]

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """The powers that a two-sided likelihood-ratio test does not reject."""
        step = 1 / float(np.log(self.design.y).std() * np.sqrt(self.nobs))
        return profile_limits(self._deviance_rise, self.estimate, step, level)

    def _deviance_rise(self, power: float) -> float:
        return 2 * (self.loglik - self._loglik_at(power))

    def _report(self) -> Report:
        low, high = self.confidence_interval()
        columns = {"estimate": self.estimate, "ci_low": float(low), "ci_high": float(high)}
        test = f"the p-value ({self.alternative}) is for power {self.null:g}"
        notes = [f"n = {self.nobs}; the interval is 95%; {test}", *dropped_note(self.dropped)]
        title = f"Box–Cox: {self.design.formula}"
        return Report(title, ["power"], columns | {"p_value": self.p_value}, notes)


def box_cox(
    formula: str,
    data: Data,
    *,
    null: float = 1,
    alternative: Alternative = "two-sided",
) -> BoxCox:
    """Find the λ for which (y^λ − 1)/λ best follows a normal linear model. λ = 0 is log y.

    It maximises ℓ(λ) = −(n/2){log(2π RSS(λ)/n) + 1} + (λ − 1) Σ log yᵢ.

    Parameters
    ----------
    formula : str
        With a positive response, and an intercept or terms that add up to one.
    null : float
        The power to test. 1 is no transformation.

    Notes
    -----
    The interval assumes that some power does give normal errors of constant variance. One outlier
    can decide the estimate.

    References
    ----------
    Box and Cox (1964), An analysis of transformations, *JRSS B* 26.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> fit = sb.box_cox("volume ~ height + diameter", sb.datasets.load("trees"))
    >>> print(round(fit.estimate, 2), np.round(fit.confidence_interval(), 2))
    0.31 [0.12 0.49]
    """
    check_option("alternative", alternative, ALTERNATIVES)
    null = float(as_numbers("null", null))
    design = build_design(formula, data)
    Q, log_y = _checked_basis(design), np.log(design.y)
    profile = partial(profile_loglik, Q, log_y)

    trials = _BENDS / np.abs(log_y - log_y.mean()).max()
    best = int(np.argmax([profile(power) for power in trials]))
    if best in (0, len(trials) - 1):
        raise ValueError(
            f"The likelihood is still rising at the power {trials[best]:.3g}, so these data "
            "do not choose one."
        )
    found = optimize.minimize_scalar(
        lambda power: -profile(power),
        bounds=(trials[best - 1], trials[best + 1]),
        options={"xatol": 1e-9 * (trials[best + 1] - trials[best])},
    )
    if not found.success:
        raise ConvergenceError(f"The search for the best power failed: {found.message}")
    variance = np.exp(2 * (found.fun - log_y.sum()) / design.nobs - 1) / (2 * np.pi)
    if variance < _EXACT_FIT * log_y.var():
        raise ValueError(f"The power {found.x:.3f} fits exactly, so the likelihood has no maximum.")
    return BoxCox(design, float(found.x), -float(found.fun), null, alternative, profile)


def _checked_basis(design: Design) -> Array:
    """Orthonormal columns that span the design, if it and the response can choose a power."""
    y, (n, p) = design.y, design.X.shape
    if (y <= 0).any():
        raise ValueError(
            f"{design.response} must be positive, but is zero or less in {np.sum(y <= 0)} row(s)."
        )
    if n < p + 2:
        raise ValueError(f"{p} coefficient(s), σ and a power need {p + 2} rows, but there are {n}.")
    if not ((y > y.min()) & (y < y.max())).any():
        raise ValueError(f"{design.response} needs three distinct values for a power to matter.")
    with design.naming_columns():
        constant = least_squares(design.X, np.ones(n))
    if constant.rss > _EXACT_FIT * n:
        raise ValueError("The model needs an intercept, or the power would depend on y's units.")
    return np.asarray(design.X @ constant.root)
