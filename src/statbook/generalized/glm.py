"""The generalized linear model, from formula to table.

`glm` turns the formula into arrays and hands them to `irls`. `GeneralizedLinearModel` gives the
answer names. Its tests, intervals, predictions and printed table are those of every model, in
`results/model.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_labels
from statbook.core.errors import ConvergenceError, suggestion
from statbook.core.families import Family, as_family
from statbook.core.links import Link
from statbook.core.profile import profile_limits
from statbook.core.progress import progress
from statbook.core.report import format_number
from statbook.core.wald import Interval
from statbook.formula.design import Design
from statbook.formula.variables import RowValues
from statbook.generalized.irls import IRLS, Status, irls, minimise_deviance
from statbook.generalized.problem import Problem
from statbook.generalized.response import event_note, family_design
from statbook.generalized.row_terms import row_deviance, row_working
from statbook.results.model import Data, LeastSquaresModel, LikelihoodModel


def glm(
    formula: str,
    data: Data,
    *,
    family: str | Family,
    link: str | Link | None = None,
    weights: RowValues | None = None,
    trials: RowValues | None = None,
    offset: RowValues | None = None,
    event: object = None,
    start: ArrayLike | None = None,
) -> "GeneralizedLinearModel":
    """Fit g(μ) = offset + Xβ to independent responses with variance φV(μ)/w.

    Parameters
    ----------
    formula, data
        As for `ols`. Rows that miss any value in use are left out, and counted in `dropped`.
    family : str or Family
        "gaussian", "binomial", "poisson", "gamma", "inverse_gaussian", "quasibinomial" or
        "quasipoisson"; or the result of `negative_binomial_family` or `quasi_family`.
    link : str, optional
        "identity", "log", "logit", "probit", "cloglog", "inverse" or "inverse_squared". Each
        named family has its canonical link by default.
    weights : column name, expression or array, optional
        Known precisions: a row of weight w has the variance of an average of w observations. For
        binomial and Poisson data, that gives the estimates and errors of w copies of the row.
        As in R, n still counts rows: in the degrees of freedom, in BIC, and in the dispersion of a
        quasi family. A row's Pearson and deviance residuals are √w times those of one copy.
    trials : column name, expression or array, optional
        For grouped binomial data. The response then counts successes.
    offset : column name, expression or array, optional
        A term of the linear predictor with coefficient 1, such as "log(exposure)".
    event : optional
        The level of a yes/no response to model. By default it is the later one, in a categorical
        column's own order or else in sorted order, and the printed fit names it.
    start : list, optional
        Starting coefficients.

    Raises
    ------
    SeparationError
        If an estimate is infinite, as when a level has only events, or only zero counts.
    ConvergenceError
        If the iteration fails, or its answer puts a mean on the edge of its range.

    References
    ----------
    McCullagh and Nelder (1989), *Generalized Linear Models*, second edition.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"cases": [2, 4, 30, 30], "years": [1, 2, 4, 6], "town": list("aabb")}
    >>> fit = sb.glm("cases ~ town", data, family="poisson", offset="log(years)")
    >>> fit.predict({"town": ["a", "b"], "years": [1, 1]}, interval="confidence").round(2)
    response scale  estimate    se   low  high
    0                    2.0  0.82  0.90  4.45
    1                    6.0  0.77  4.66  7.73
    """
    family = as_family(family, link)
    extras = {"weights": weights, "trials": trials, "offset": offset}
    design, event = family_design(formula, data, family, event, **extras)
    _require_something_to_estimate(design, family)
    check_labels(**{"the terms": pd.Series(0, design.terms), "start": start})

    rows: dict[str, Any] = dict(design.extras)  # the weights, trials and offset, as arrays
    with design.naming_columns():  # so that an error names a term, not a column's number
        solution = irls(design.X, design.y, family=family, start=start, **rows)
    return GeneralizedLinearModel(design, solution, event)


@dataclass(frozen=True, repr=False, eq=False)
class GeneralizedLinearModel(LeastSquaresModel, LikelihoodModel):
    """The result of `glm`.

    Attributes
    ----------
    coef, se, statistic, p_value : Series
        Indexed by term, on the scale of the link. The tests are Wald's.
    df_residual, df
        n − p; and the degrees of freedom of the t tests, infinite if the dispersion is known.
    event
        The level of a yes/no response whose probability is modelled. None for any other response.
    """

    design: Design
    solution: IRLS
    event: object = None

    _MODEL_COLUMNS = (
        *("df_residual", "deviance", "null_deviance", "pearson_chi2", "dispersion"),
        *("loglik", "aic", "bic"),
    )

    @property
    def family(self) -> Family:
        return self.solution.family

    @property
    def problem(self) -> Problem:
        """The arrays behind the fit."""
        return replace(self.solution.problem, family=self.family)

    @property
    def cov_root(self) -> Array:
        return np.sqrt(self.dispersion) * self.root

    @property
    def df(self) -> float:
        return np.inf if self.family.is_discrete else self.df_residual

    @property
    def df_residual(self) -> int:
        return int(self.solution.df_residual)

    @property
    def dispersion(self) -> float:
        """1 for binomial and count families, and otherwise Pearson's X²/(n − p)."""
        return float(self.solution.dispersion)

    @property
    def deviance(self) -> float:
        """Σ wᵢ d(yᵢ, μᵢ), not divided by the dispersion."""
        return float(self.solution.deviance)

    @cached_property
    def null_deviance(self) -> float:
        """The deviance with only the offset, and the intercept if this model has one."""
        kept = [j for j, term in enumerate(self.design.terms) if term == "Intercept"]
        return deviance_of_columns(self.problem, kept)

    @property
    def pearson_chi2(self) -> float:
        """Σ wᵢ(yᵢ − μᵢ)²/V(μᵢ)."""
        return float(self.solution.pearson_chi2)

    @cached_property
    def loglik(self) -> float:
        """The log-likelihood as R reports it. NaN for a quasi family.

        An unknown dispersion is replaced by the mean deviance.
        R rounds the fractional weights of a yes/no response first. Here they are used as given.
        """
        if self.family.loglik is None:
            return np.nan
        if self.dispersion == 0:
            return np.inf
        ones, rows = np.ones(len(self.y)), self.prior_weights > 0
        weights, trials = (self.design.extras.get(k, ones)[rows] for k in ("weights", "trials"))
        if self.family.is_proportion:  # the deviance has digits that means near 1 have lost
            saturated = self.family.loglik(self.y[rows], self.y[rows], weights, trials)
            return float(saturated - self.deviance / 2)
        return float(self.family.loglik(self.y[rows], self.solution.fitted[rows], weights, trials))

    @property
    def iterations(self) -> int:
        return int(self.solution.iterations)

    @property
    def history(self) -> pd.DataFrame:
        """A row per iteration: the coefficients at which it began, and their deviance."""
        values = np.column_stack(self.solution.history)
        return pd.DataFrame(values, columns=[*self.design.terms, "deviance"])

    @property
    def y(self) -> Array:
        """The response on the scale of the mean: a proportion, if there are trials."""
        return self._observed

    @property
    def prior_weights(self) -> Array:
        """The weights times the trials."""
        return self.problem.weigh(np.ones(len(self.design.y)))

    @property
    def linear_predictor(self) -> pd.Series:
        """Xb, plus any offset."""
        eta = self.problem.linear_predictor(self.solution.coef)
        return pd.Series(eta, self.design.index, name="linear_predictor")

    @property
    def pearson_residuals(self) -> pd.Series:
        """(y − μ)√(w/V(μ)). Their squares add up to Pearson's X²."""
        precision = self.prior_weights / self.family.variance(self.solution.fitted)
        return self.residuals * np.sqrt(precision)

    @property
    def deviance_residuals(self) -> pd.Series:
        """±√(w d(y, μ)), with the sign of y − μ. Their squares add up to the deviance."""
        eta, mu = self.linear_predictor.to_numpy(), self.solution.fitted
        shares = self.prior_weights * row_deviance(self.family, self.y, eta, mu)
        return self.residuals.transform(np.sign) * np.sqrt(shares.clip(min=0))

    def cdf(self, y: ArrayLike) -> Array:
        """P(Y ≤ y) under each row's fitted distribution. With trials, y counts successes.

        A binomial or count row with a weight gets the distribution of one of its copies.
        """
        if self.family.cdf is None:
            raise ValueError(
                f"The {self.family.name} family gives a mean and a variance, but no distribution. "
                "Use pearson_residuals, which need only those."
            )
        check_labels(**{"the fitted rows": self.fitted, "y": y})
        weights, trials = (self.design.extras.get(k, np.ones(1)) for k in ("weights", "trials"))
        with np.errstate(all="ignore"):
            dispersion = np.where(weights > 0, self.dispersion / weights, np.nan)
            return self.family.cdf(as_numbers("y", y), self.solution.fitted, dispersion, trials)

    def profile_interval(
        self, level: float = 0.95, *, terms: str | Sequence[str] | None = None
    ) -> Interval:
        """For each coefficient, the values that raise the deviance by less than φχ²₁(level).

        The other coefficients are fitted again at each value. As in R, an estimated φ is treated
        as known. Give one name in `terms` for two numbers, or a list for two series.
        """
        names = [terms] if isinstance(terms, str) else list(terms or self.design.terms)
        for name in set(names) - set(self.design.terms):
            raise ValueError(f"There is no term {name!r}. {suggestion(name, self.design.terms)}")
        columns = progress([self.design.terms.index(name) for name in names], "Profiling")
        limits = [_profile_of(self.problem, self.solution, j, level) for j in columns]
        low, high = (pd.Series(side, names) for side in np.transpose(limits))
        return limits[0] if isinstance(terms, str) else Interval(low, high)

    @property
    def working_weights(self) -> Array:
        return self.prior_weights * self._working[0]

    @property
    def working_residuals(self) -> Array:
        weights, scores = self._working
        return scores / weights

    @cached_property
    def _working(self) -> tuple[Array, Array]:
        eta = self.problem.linear_predictor(self.solution.coef)
        return row_working(self.family, self.y, eta, self.solution.fitted)

    def _noise(
        self, data: Data | None, offset: RowValues | None, weights: RowValues | None, random: bool
    ) -> Array | float:
        if self.family.name != "gaussian":
            return super()._noise(data, offset, weights, random)
        with np.errstate(divide="ignore"):  # a row of zero weight has unbounded noise
            return self.dispersion / self._rows(data, weights=weights).extras.get("weights", 1)

    def _row_columns(self) -> dict[str, Any]:
        return super()._row_columns() | {
            "pearson_residual": self.pearson_residuals.to_numpy(),
            "deviance_residual": self.deviance_residuals.to_numpy(),
        }

    @property
    def _title(self) -> str:
        return f"GLM ({self.family.name}, {self.family.link.name} link)"

    def _notes(self) -> list[str]:
        dispersion = "fixed at 1" if self.family.is_discrete else format_number(self.dispersion)
        notes = [
            f"n = {self.nobs}, deviance = {format_number(self.deviance)} on {self.df_residual} df, "
            f"dispersion {dispersion}; Wald intervals are 95%"
        ]
        if self.family.weights_are_counts and "weights" in self.design.extras:
            total = format_number(self.design.extras["weights"].sum())
            notes.append(f"n and the df count rows, not the weights, which add up to {total}")
        return notes + event_note(self.design, self.event)


def _require_something_to_estimate(design: Design, family: Family) -> None:
    needed = len(design.terms) + (not family.is_discrete)
    if design.nobs < needed:
        raise ValueError(f"{needed} parameter(s) cannot be estimated from {design.nobs} row(s).")
    # With a known dispersion, trials or an offset, even a constant response says something.
    if family.is_discrete or design.extras.keys() & {"trials", "offset"}:
        return
    if np.ptp(design.y[design.extras.get("weights", np.ones(len(design.y))) != 0]) == 0:
        raise ValueError(f"The response {design.response} is constant, leaving nothing to explain.")


def _least_deviance(problem: Problem, start: Array | None = None) -> tuple[float, Array | None]:
    """The least deviance found for one problem, and the coefficients if the search converged."""
    if problem.X.shape[-1] == 0:
        with np.errstate(all="ignore"):
            return float(problem.at(np.empty((1, 0))).deviance[0]), np.empty(0)
    search = minimise_deviance(problem, None if start is None else start[None])
    has_converged = search.status[0] in (Status.CONVERGED, Status.ON_BOUNDARY)
    if start is not None and not has_converged:
        return _least_deviance(problem)
    return float(search.deviance[0]), search.coef[0] if has_converged else None


def deviance_of_columns(problem: Problem, columns: list[int]) -> float:
    """The deviance of the model that has only these columns, and the offset. NaN if no fit."""
    deviance, coef = _least_deviance(replace(problem, X=problem.X[:, columns]))
    return np.nan if coef is None else deviance


def _profile_of(problem: Problem, fit: IRLS, column: int, level: float) -> Interval:
    """The values of one coefficient that the likelihood-ratio test would not reject."""
    others = replace(problem, X=np.delete(problem.X, column, axis=1))
    # The other coefficients move almost along a straight line, which makes a good start.
    drift = np.delete(fit.cov[column], column) / fit.cov[column, column]
    solved = {fit.coef[column]: np.delete(fit.coef, column)}

    def rise(value: float, *, must_converge: bool) -> float:
        offset = value * problem.X[:, column] + (0 if problem.offset is None else problem.offset)
        nearest = min(solved, key=lambda tried: abs(tried - value))
        start = solved[nearest] + drift * (value - nearest)
        deviance, coef = _least_deviance(replace(others, offset=offset), start)
        if coef is not None:
            solved[value] = coef
        elif must_converge:
            raise ConvergenceError(
                f"The model cannot be refitted with a coefficient held at {value:.4g}, so the "
                "profile has no trustworthy limit there. confidence_interval() gives Wald's limits."
            )
        return float((deviance - fit.deviance) / fit.dispersion)

    estimate, se = fit.coef[column], fit.se[column]
    limits = profile_limits(partial(rise, must_converge=False), estimate, se, level)
    for limit in filter(np.isfinite, limits):
        rise(float(limit), must_converge=True)
    return limits
