"""The linear model, fitted by ordinary or weighted least squares through a formula.

The algebra is in `least_squares.py`. Here it gets names, a table, and its two classical companions:
an interval for σ, and the F test of one model inside another.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from statbook.core.checks import Array
from statbook.core.joint_test import JointTest, f_test
from statbook.core.report import dropped_note, format_number
from statbook.core.wald import Interval, tail_of
from statbook.formula.design import Design, build_design
from statbook.formula.variables import RowValues
from statbook.linear.least_squares import LeastSquares, least_squares, weighted_least_squares
from statbook.results.model import Data, LeastSquaresModel, LikelihoodModel
from statbook.results.nesting import in_nested_order


@dataclass(frozen=True, repr=False, eq=False)
class LinearModel(LeastSquaresModel, LikelihoodModel):
    """The result of `ols`.

    Attributes
    ----------
    coef, se, statistic, p_value : Series
        Indexed by term.
    sigma : float
        The residual standard deviation, √(RSS / df).
    df : int
        The residual degrees of freedom, n − p.
    """

    design: Design
    solution: LeastSquares

    _MODEL_COLUMNS = (
        *("df", "sigma", "r2", "adj_r2", "f_statistic", "f_p_value"),
        *("loglik", "aic", "bic"),
    )

    @property
    def df(self) -> int:
        return int(self.solution.df)

    @property
    def sigma(self) -> float:
        return float(self.solution.sigma)

    @property
    def rss(self) -> float:
        """The residual sum of squares, Σ wᵢeᵢ²."""
        return float(self.solution.rss)

    @cached_property
    def tss(self) -> float:
        """The RSS of the null model: the offset, plus a constant if this model has one."""
        y = self.design.y - self.design.extras.get("offset", 0)
        centre = np.average(y, weights=self.working_weights) if self._has_constant else 0
        return float(self.working_weights @ (y - centre) ** 2)

    @property
    def r2(self) -> float:
        """1 − RSS/TSS."""
        return 1 - self.rss / self.tss if self._model_df else 0.0

    @property
    def adj_r2(self) -> float:
        """R² with each sum of squares divided by its degrees of freedom."""
        return 1 - (1 - self.r2) * (self.df + self._model_df) / self.df

    @property
    def f_statistic(self) -> float:
        """The F statistic against the null model, or NaN if there is nothing to test."""
        if not (self._model_df and self.rss):
            return np.nan
        return max(self.tss - self.rss, 0) / self._model_df / self.sigma**2

    @property
    def f_p_value(self) -> float:
        return float(special.fdtrc(self._model_df, self.df, self.f_statistic))

    @property
    def loglik(self) -> float:
        """The maximised normal log-likelihood, constants included."""
        if self.rss == 0:
            return np.inf
        n, log_weights = self.nobs, np.log(self.working_weights[self.working_weights > 0])
        return float(log_weights.sum() - n * (np.log(2 * np.pi * self.rss / n) + 1)) / 2

    @property
    def cov_root(self) -> Array:
        return self.sigma * self.root

    def _noise(
        self, data: Data | None, offset: RowValues | None, weights: RowValues | None, random: bool
    ) -> Array | float:
        with np.errstate(divide="ignore"):  # a row of zero weight has unbounded noise
            return self.sigma**2 / self._rows(data, weights=weights).extras.get("weights", 1)

    @property
    def working_residuals(self) -> Array:
        return self.solution.residuals

    @property
    def working_weights(self) -> Array:
        return self.design.extras.get("weights", np.ones(len(self.design.y)))

    @cached_property
    def _has_constant(self) -> bool:
        """Whether the columns can add up to a constant, as the dummies of `y ~ 0 + group` do."""
        if "Intercept" in self.design.terms:
            return True
        ones = np.ones(len(self.design.y))
        left_over = least_squares(self.design.X, ones, weights=self.working_weights).rss
        return bool(left_over < 1e-16 * self.working_weights.sum())

    @property
    def _model_df(self) -> int:
        return len(self.design.terms) - self._has_constant

    @property
    def _title(self) -> str:
        return "Linear model"

    def _notes(self) -> list[str]:
        summary = (
            f"n = {self.nobs}, sigma = {format_number(self.sigma)} on {self.df} df, "
            f"R² = {self.r2:.3f}; intervals are 95%"
        )
        if self.rss == 0:
            return [summary, "The fit is exact, so there is no noise to test against"]
        return [summary]


def ols(
    formula: str,
    data: Data,
    *,
    weights: RowValues | None = None,
    offset: RowValues | None = None,
) -> LinearModel:
    """Fit y = offset + Xβ + ε, with independent errors of variance σ²/w, by least squares.

    Parameters
    ----------
    formula : str
        Such as ``"log(y) ~ x * group"``. Text and categorical columns are factors, and so is
        anything in ``C()``. Names that are not columns are looked up where `ols` was called.
    data : DataFrame
        Rows that miss any value in use are left out, and counted in `dropped`.
    weights : column name, expression or array, optional
        Inverse variances, not counts of repeated rows.
    offset : column name, expression or array, optional
        A term whose coefficient is fixed at 1.

    References
    ----------
    Seber and Lee (2003), *Linear Regression Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.ols("dist ~ speed", sb.datasets.load("cars"))
    >>> print(fit.coef["speed"].round(3), fit.se["speed"].round(3), fit.nobs)
    3.932 0.416 50
    >>> fit.predict({"speed": [20]}, interval="prediction").round(1)
       estimate   se   low  high
    0      61.1  2.9  29.6  92.5
    """
    design = build_design(formula, data, weights=weights, offset=offset)
    n, p = design.nobs, len(design.terms)
    if n <= p:
        raise ValueError(f"{p} coefficient(s) and σ need at least {p + 1} rows, but there are {n}.")
    y, row_weights = varying_response(design), design.extras.get("weights")
    with design.naming_columns():  # the design has already checked its arrays
        return LinearModel(design, weighted_least_squares(design.X, y, row_weights))


def varying_response(design: Design) -> Array:
    """The response less any offset, which must vary over the rows that have weight."""
    y, weights = design.y - design.extras.get("offset", 0), design.extras.get("weights")
    counted = y if weights is None else y[weights > 0]
    if len(counted) == 0:
        raise ValueError("Every row has weight zero.")
    if np.all(counted == counted[0]):
        raise ValueError(f"The response {design.response} is constant, leaving nothing to explain.")
    return y


def sigma_interval(fit: LinearModel | LeastSquares, level: float = 0.95) -> Interval:
    """An interval for σ, from √(RSS / χ²_{df, 1−α/2}) to √(RSS / χ²_{df, α/2}).

    Parameters
    ----------
    fit : the result of `ols` or `least_squares`
        With weights, σ is the standard deviation of an error of weight 1.
    level : float
        The confidence level, 1 − α.

    Notes
    -----
    The level is exact for normal errors. With other errors it is wrong however large the
    sample, and with heavy tails the interval covers too seldom.

    References
    ----------
    Seber and Lee (2003), *Linear Regression Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> low, high = sb.sigma_interval(sb.ols("dist ~ speed", sb.datasets.load("cars")))
    >>> print(f"{low:.1f} to {high:.1f}")
    12.8 to 19.2
    """
    tail = tail_of(level)
    solution = getattr(fit, "solution", fit)
    if type(solution) is not LeastSquares:
        raise ValueError(f"fit must come from ols or least_squares, not be a {type(fit).__name__}.")
    if np.ndim(solution.df) == 0 and solution.df == 0:
        raise ValueError("The fit has no residual degrees of freedom, so σ cannot be estimated.")
    df = np.where(solution.df > 0, solution.df, np.nan)
    large, small = special.chdtri(df, tail), special.chdtri(df, 1 - tail)
    return Interval(np.sqrt(solution.rss / large), np.sqrt(solution.rss / small))


def nested_f_test(first: LinearModel, second: LinearModel) -> JointTest:
    """Test a linear model against a larger one: F = [(RSS₀ − RSS₁)/q] / (RSS₁/df₁).

    The fits may come in either order. They must share their rows, response and weights, and one
    must be a special case of the other. The test assumes errors of constant variance; for a fit
    with a sandwich covariance, use `linear_hypothesis`.

    Parameters
    ----------
    first, second : results of `ols`
        The two fits to compare.

    References
    ----------
    Seber and Lee (2003), *Linear Regression Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> cars = sb.datasets.load("cars")
    >>> line, curve = sb.ols("dist ~ speed", cars), sb.ols("dist ~ poly(speed, 2)", cars)
    >>> round(sb.nested_f_test(line, curve).p_value, 3)
    0.136
    """
    for fit in (first, second):
        if type(fit) is not LinearModel:
            raise ValueError(
                f"nested_f_test compares two fits from ols(), not a {type(fit).__name__}. "
                "anova() and linear_hypothesis() take any regression, with its own covariance."
            )
    smaller, larger = in_nested_order(first, second)
    notes = [
        f"{fit.design.formula}: RSS = {format_number(fit.rss)} on {fit.df} df"
        for fit in (smaller, larger)
    ]
    df, notes = (smaller.df - larger.df, larger.df), notes + dropped_note(larger.dropped)
    return f_test("Nested models", smaller.rss, larger.rss, df, notes)
