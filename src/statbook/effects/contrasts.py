"""Combinations of a fit's coefficients, tested one at a time or together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_option
from statbook.core.errors import listing, suggestion
from statbook.core.joint_test import JointTest
from statbook.core.report import Report, Reported, dropped_note
from statbook.core.wald import (
    ALTERNATIVES,
    Alternative,
    Interval,
    tail_probability,
    wald_interval,
    wald_statistic,
)
from statbook.effects.tukey import tukey_critical_value, tukey_p
from statbook.results.model import Fit, Model, Scale

Multipliers = Mapping[str, float] | Sequence[Mapping[str, float]] | ArrayLike
"""One combination or several: dicts from a coefficient's name to its multiplier, or a matrix."""

_MOST_COMPARED = 500
_NO_TESTS = (
    "A posterior has no tests or p-values. Read the credible intervals that contrast() and "
    "marginal_means() give, or the fit's probability_below()."
)


@dataclass(frozen=True, repr=False, eq=False)
class Contrasts(Reported):
    """Functions of a fit's coefficients. A single one gives numbers, and several give series.

    Attributes
    ----------
    estimate, se, statistic, p_value, df
        The tests are Wald's, with the fit's own covariance and degrees of freedom. Only those of
        `pairwise` are adjusted for their number. A Bayesian fit gives credible intervals alone.
    gradient : (m, p)
        The derivative of each function in each coefficient: for cᵀb, simply c.
    scale : {"response", "link"}
        What the estimates are measured on. `scale_note` says it in words.
    """

    title: str
    fit: Fit
    labels: Sequence[str]
    values: Array
    gradient: Array
    scale: Scale
    scale_note: str
    null: ArrayLike = 0.0
    alternative: Alternative = "two-sided"
    _means_compared: int = 0
    _outcomes: int = 1  # the estimates come in this many equal runs, one for each category

    @property
    def estimate(self) -> Any:
        return self._labelled(self.values)

    @property
    def se(self) -> Any:
        return self._labelled(self._se)

    @property
    def df(self) -> Any:
        """One number, unless each estimate has its own."""
        return self._labelled(self._df) if np.ndim(self._df) else float(self._df)

    @property
    def cov(self) -> pd.DataFrame:
        """The covariance of the estimates, G Cov(b) Gᵀ for the gradient G."""
        root = self.gradient @ self.fit.cov_root
        return pd.DataFrame(root @ root.T, self.labels, self.labels)

    @property
    def statistic(self) -> Any:
        return self._labelled(self._statistic)

    @property
    def p_value(self) -> Any:
        if self._means_compared > 2:
            return self._labelled(tukey_p(self._statistic, self._means_compared, self._df))
        return self._labelled(tail_probability(self._statistic, self._df, self.alternative))

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """estimate ± t · se, for each one. After `pairwise`, t makes them all cover together."""
        low, high = wald_interval(self.values, self._se, level, self._df, self.alternative)
        if self._means_compared > 2:
            margin = tukey_critical_value(level, self._means_compared, self._df) * self._se
            low, high = self.values - margin, self.values + margin
        return Interval(self._labelled(low), self._labelled(high))

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """A row for each: estimate, se, statistic, p_value, ci_low, ci_high, and any own df."""
        return pd.DataFrame(self._columns(level), list(self.labels))

    def pairwise(self, *, adjust: Literal["tukey"] | None = "tukey") -> "Contrasts":
        """Every difference between two of the estimates: the earlier minus the later.

        Among many pairs some will differ by chance. With Tukey's adjustment the p-values and
        intervals allow for all the pairs together, and with `adjust=None` each stands alone.
        There may be up to 500 estimates, which have 124,750 differences. Probabilities of
        several categories are compared, and adjusted, within each category.
        """
        check_option("adjust", adjust, ("tukey", None))
        k = len(self.labels) // self._outcomes
        if k < 2:
            raise ValueError("Pairwise differences need at least two estimates of one thing.")
        if len(self.labels) > _MOST_COMPARED:
            raise ValueError(
                f"{len(self.labels):,} estimates have too many pairs: the limit is "
                f"{_MOST_COMPARED} estimates. Choose the comparisons that matter with contrast()."
            )
        if adjust and k > 2 and self.alternative != "two-sided":
            raise ValueError("Tukey's adjustment is two-sided. For one side, give adjust=None.")
        starts = k * np.arange(self._outcomes)[:, None]
        first, second = ((starts + within).ravel() for within in np.triu_indices(k, 1))
        names = [f"({label})" if " " in label else label for label in self.labels]
        return replace(
            self,
            title=f"{self.title}, differences",
            labels=[f"{names[i]} - {names[j]}" for i, j in zip(first, second, strict=True)],
            values=self.values[first] - self.values[second],
            gradient=self.gradient[first] - self.gradient[second],
            null=0.0,
            _means_compared=k if adjust and not self.fit.is_bayesian else 0,
        )

    @cached_property
    def _uncertainty(self) -> tuple[Array, Any]:
        return self.fit.uncertainty(self.gradient)

    @property
    def _se(self) -> Array:
        return self._uncertainty[0]

    @property
    def _df(self) -> Any:
        return self._uncertainty[1]

    @property
    def _statistic(self) -> Array:
        if self.fit.is_bayesian:
            raise ValueError(_NO_TESTS)
        return wald_statistic(self.values - self.null, self._se)

    def _labelled(self, values: Array) -> Any:
        return values[0] if len(values) == 1 else pd.Series(values, self.labels, copy=True)

    def _columns(self, level: float = 0.95) -> dict[str, Any]:
        low, high = self.confidence_interval(level)
        if self.fit.is_bayesian:
            return {"estimate": self.estimate, "ci_low": low, "ci_high": high}
        names = ("estimate", "se", "statistic", "p_value")
        columns = {name: getattr(self, name) for name in names} | {"ci_low": low, "ci_high": high}
        return columns | {"df": self.df} if np.ndim(self._df) else columns

    def _method_note(self) -> str:
        if self.fit.is_bayesian:
            return "Credible intervals are 95%"
        tests = "t tests"
        if not np.ndim(self._df):
            tests = "z tests" if np.isinf(self._df) else f"t tests on {self._df:g} df"
        null = ", ".join(f"{value:g}" for value in np.ravel(self.null))
        side = "" if self.alternative == "two-sided" else f", one-sided ({self.alternative})"
        k = self._means_compared
        adjusted = f"; both have Tukey's adjustment for {k} means" if k > 2 else ""
        return f"{tests} against {null}{side}; intervals are 95%{adjusted}"

    def _report(self) -> Report:
        notes = [self._method_note(), self.scale_note, *dropped_note(self.fit.dropped)]
        return Report(self.title, self.labels, self._columns(), notes)


def contrast(
    fit: Fit,
    multipliers: Multipliers,
    *,
    null: ArrayLike = 0.0,
    alternative: Alternative = "two-sided",
) -> Contrasts:
    """Estimate cᵀβ by cᵀb, whose variance is cᵀ Cov(b) c. This is on the scale of the link.

    Parameters
    ----------
    fit
        Any fit that has standard errors. Its own covariance and degrees of freedom are used.
    multipliers : dict, list of dicts, or array with a column per coefficient
        ``{"a": 1, "b": -1}`` is the coefficient of a minus that of b.
    null : number, or one for each combination
        The value to test against.
    alternative : {"two-sided", "less", "greater"}
        Where the true value lies, relative to `null`, if the null hypothesis is false.

    References
    ----------
    Seber and Lee (2003), *Linear Regression Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.ols("dist ~ speed", sb.datasets.load("cars"))
    >>> at_twenty = sb.contrast(fit, {"Intercept": 1, "speed": 20})
    >>> print(at_twenty.estimate.round(1), at_twenty.se.round(1))
    61.1 2.9
    """
    require_uncertainty(fit)
    check_option("alternative", alternative, ALTERNATIVES)
    coef = fit.all_coef
    C, null = _as_matrix(multipliers, list(coef.index)), as_numbers("null", null)
    if null.shape not in ((), (len(C),)):
        raise ValueError(f"null must be one number or {len(C)}, but has shape {null.shape}.")
    title, labels = f"Contrasts: {fit.design.formula}", [written_sum(c, coef.index) for c in C]
    estimates, note = C @ coef.to_numpy(), fit.coefficient_note
    return Contrasts(title, fit, labels, estimates, C, "link", note, null, alternative)


def linear_hypothesis(fit: Fit, multipliers: Multipliers, *, null: ArrayLike = 0.0) -> JointTest:
    """Test the q restrictions Cβ = d together, by F = (Cb − d)ᵀ[C Cov(b) Cᵀ]⁻¹(Cb − d) / q.

    This is a Wald test. It is exact for a linear model with normal errors and the classical
    covariance. Otherwise it is approximate, and uses any small-sample correction of the fit's.

    Parameters
    ----------
    fit, multipliers, null
        As for `contrast`: the rows of C, and the values d. No row may follow from the others.

    References
    ----------
    Seber and Lee (2003), *Linear Regression Analysis*.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.ols("dist ~ speed", sb.datasets.load("cars"))
    >>> sb.linear_hypothesis(fit, [{"Intercept": 1}, {"speed": 1}], null=[0, 3])
    Linear hypothesis: dist ~ speed
    Intercept = 0
    speed = 3
    On the scale of dist
    F = 3.614 on 2 and 48 df, p = 0.0345
    """
    rows = contrast(fit, multipliers, null=null)
    statistic, df = wald_f(fit, rows.gradient, rows.values - rows.null)
    nulls = np.broadcast_to(rows.null, len(rows.labels))
    notes = [f"{label} = {value:g}" for label, value in zip(rows.labels, nulls, strict=True)]
    notes += [rows.scale_note, *dropped_note(fit.dropped)]
    return JointTest(f"Linear hypothesis: {fit.design.formula}", statistic, (len(nulls), df), notes)


def wald_f(fit: Fit, C: Array, distance: Array) -> tuple[float, float]:
    """The F statistic for Cb lying `distance` from its null value, and its denominator's df."""
    if not isinstance(fit, Model):
        raise ValueError(_NO_TESTS)
    root, q = C @ fit.cov_root, len(C)
    se = np.linalg.norm(root, axis=1)
    if not (se > 0).all():  # an exact fit leaves no noise to test against
        return np.nan, fit.f_reference(C)[1]
    directions, lengths, _ = np.linalg.svd(root / se[:, None], full_matrices=False)
    if len(lengths) < q or lengths[-1] < 1e-7:
        raise ValueError(
            "The restrictions cannot be tested together. Remove any that follows from the "
            "others, or contradicts them. Clusters must outnumber the restrictions."
        )
    factor, df = fit.f_reference(C)
    return factor * float(np.sum(((distance / se) @ directions / lengths) ** 2)) / q, df


def require_fit(fit: object) -> None:
    if not isinstance(fit, Fit):
        raise ValueError(
            f"This needs a regression with named coefficients, such as ols(), glm(), lmm() or "
            f"cox() returns, not a {type(fit).__name__}."
        )


def require_uncertainty(fit: Fit) -> None:
    """Refuse what has no covariance, with the fit's own reason."""
    require_fit(fit)
    fit.uncertainty(np.eye(1, len(fit.all_coef)))


def written_sum(multipliers: Array, names: Sequence[str]) -> str:
    """A combination as one would write it, such as ``a - 0.5 b``."""
    parts = [
        f"{'-' if value < 0 else '+'} {f'{abs(value):.4g} '.removeprefix('1 ')}{name}"
        for value, name in zip(multipliers.tolist(), names, strict=True)
        if value
    ]
    return " ".join(parts).removeprefix("+ ")


def _as_matrix(multipliers: Any, terms: list[str]) -> Array:
    if isinstance(multipliers, str):
        raise ValueError("Give multipliers as a dict, such as {'a': 1, 'b': -1} for a - b.")
    if isinstance(multipliers, pd.DataFrame):
        multipliers = multipliers.to_dict("records")
    elif isinstance(multipliers, Mapping | pd.Series):
        multipliers = [multipliers]
    if isinstance(multipliers, Sequence) and all(
        isinstance(row, Mapping | pd.Series) for row in multipliers
    ):
        named = [dict(row) for row in multipliers]
        for name in (name for row in named for name in row if name not in terms):
            raise ValueError(f"The model has no coefficient {name!r}. {suggestion(name, terms)}")
        multipliers = [[row.get(term, 0) for term in terms] for row in named]
    rows = np.array(as_numbers("multipliers", multipliers), ndmin=2)
    if rows.shape[1:] != (len(terms),) or len(rows) == 0:
        raise ValueError(
            f"multipliers needs a column for each of the {len(terms)} coefficients, "
            f"{listing(terms)}, and at least one row, but has shape {rows.shape}."
        )
    if not rows.any(axis=1).all():
        raise ValueError("A combination has only zeros for multipliers, so it estimates nothing.")
    return rows
