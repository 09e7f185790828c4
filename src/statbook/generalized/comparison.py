"""Tests between nested generalized linear models, and the analysis of deviance."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from statbook.core.checks import check_option
from statbook.core.joint_test import JointTest, upper_tail
from statbook.core.report import Report, Reported, dropped_note, format_number
from statbook.generalized.glm import GeneralizedLinearModel, deviance_of_columns
from statbook.linear.least_squares import least_squares
from statbook.results.nesting import in_nested_order

_TITLES = {"likelihood_ratio": "Likelihood-ratio test", "score": "Score test", "wald": "Wald test"}


def compare_glms(
    first: GeneralizedLinearModel,
    second: GeneralizedLinearModel,
    *,
    test: Literal["likelihood_ratio", "score", "wald"] = "likelihood_ratio",
) -> JointTest:
    """Test a GLM against a larger one that contains it. They may come in either order.

    The likelihood-ratio statistic is the fall in deviance. The score statistic is UᵀI⁻¹U, for the
    larger model's score U and information I at the smaller fit. Wald's is the squared distance
    from the larger fit to the smaller model, in that fit's standard errors. All are divided by the
    larger model's dispersion, and hold in large samples. If that dispersion was estimated, the
    p-value refers statistic/df to the F distribution.

    References
    ----------
    McCullagh and Nelder (1989), *Generalized Linear Models*, second edition.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"count": [10, 30], "group": ["a", "b"]}
    >>> same, apart = (sb.glm(f"count ~ {x}", data, family="poisson") for x in ("1", "group"))
    >>> [round(sb.compare_glms(same, apart, test=test).statistic, 2) for test in ("score", "wald")]
    [10.0, 9.05]
    """
    check_option("test", test, tuple(_TITLES))
    _require_glm(first)
    _require_glm(second)
    _require_one_family(first, second)
    smaller, larger = in_nested_order(first, second)

    if test == "likelihood_ratio":
        gain = max(smaller.deviance - larger.deviance, 0)
    elif test == "score":
        weights, X = smaller.working_weights, larger.design.X
        step = least_squares(X, smaller.working_residuals, weights=weights).coef
        gain = weights @ (X @ step) ** 2
    else:
        gap = (larger.linear_predictor - smaller.linear_predictor).to_numpy()
        gain = float(least_squares(smaller.design.X, gap, weights=larger.working_weights).rss)
    notes = [
        f"{fit.design.formula}: deviance = {format_number(fit.deviance)} on {fit.df_residual} df"
        for fit in (smaller, larger)
    ]
    statistic, df = gain / (larger.dispersion or np.nan), smaller.df_residual - larger.df_residual
    notes += dropped_note(larger.dropped)
    return JointTest(_TITLES[test], float(statistic), df, notes, dispersion_df=larger.df)


@dataclass(frozen=True, repr=False, eq=False)
class AnalysisOfDeviance(Reported):
    """The result of `analysis_of_deviance`.

    Attributes
    ----------
    deviance, df, statistic, p_value : Series
        Indexed by term: the fall in deviance, the columns added, and the fall over the dispersion.
    """

    fit: GeneralizedLinearModel
    type: int
    deviance: pd.Series
    df: pd.Series

    @property
    def statistic(self) -> pd.Series:
        return self.deviance / (self.fit.dispersion or np.nan)

    @property
    def p_value(self) -> pd.Series:
        return pd.Series(upper_tail(self.statistic, self.df, self.fit.df), self.df.index)

    def table(self) -> pd.DataFrame:
        """A row per term: deviance, df, statistic, p_value."""
        return pd.DataFrame(self._columns())

    def _columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("deviance", "df", "statistic", "p_value")}

    def _report(self) -> Report:
        fit = self.fit
        notes = [f"Residual deviance = {format_number(fit.deviance)} on {fit.df_residual} df"]
        if np.isfinite(fit.df):
            notes.append(
                f"F tests of statistic/df, with dispersion {format_number(fit.dispersion)}"
            )
        title = f"Type {'I' * self.type} analysis of deviance: {fit.design.formula}"
        return Report(
            title, list(self.df.index), self._columns(), notes + dropped_note(fit.dropped)
        )


def analysis_of_deviance(
    fit: GeneralizedLinearModel, *, type: Literal[1, 2] = 2
) -> AnalysisOfDeviance:
    """A likelihood-ratio test for each term, scaled by the whole model's dispersion.

    Parameters
    ----------
    type : {1, 2}
        1. The fall in deviance when the term joins those before it, as in R's `anova`. Terms come
           in the written order, except that interactions follow all main effects.
        2. The fall when it joins all the others, except its own interactions.

    A term is dropped by dropping its columns, so give the model an intercept. A smaller model that
    cannot be fitted gives NaN.

    References
    ----------
    Nelder and Wedderburn (1972), *Journal of the Royal Statistical Society A* 135, 370–384.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"count": [10, 30, 20, 40], "row": list("aabb"), "column": list("cdcd")}
    >>> fit = sb.glm("count ~ row * column", data, family="poisson")
    >>> sb.analysis_of_deviance(fit).deviance.round(2).to_dict()
    {'row': 4.03, 'column': 16.46, 'row:column': 0.8}
    """
    _require_glm(fit)
    check_option("type", type, (1, 2))
    columns = fit.design.spec.term_indices
    terms = list(columns)

    @cache
    def deviance(kept: frozenset[int]) -> float:
        is_whole = len(kept) == len(fit.design.terms)
        return fit.deviance if is_whole else deviance_of_columns(fit.problem, sorted(kept))

    falls, df = {}, {}
    for position, term in enumerate(terms):
        if term.degree and columns[term]:
            others = [other for other in terms if not set(term.factors) <= set(other.factors)]
            given = terms[:position] if type == 1 else others
            without = frozenset(j for other in given for j in columns[other])
            falls[str(term)] = deviance(without) - deviance(without.union(columns[term]))
            df[str(term)] = len(columns[term])
    if not falls:
        raise ValueError(f"{fit.design.formula!r} has no terms to test.")
    return AnalysisOfDeviance(fit, type, pd.Series(falls).clip(lower=0), pd.Series(df))


def _require_one_family(first: GeneralizedLinearModel, second: GeneralizedLinearModel) -> None:
    probe = np.array([0.2, 0.7])
    one, other = ((f.name, f.link.name, *f.variance(probe)) for f in (first.family, second.family))
    if one == other:
        return
    # A fit with an estimated shape has the Poisson family when that shape is infinite.
    estimated = [hasattr(fit, "shape") for fit in (first, second)]
    names = {first.family.name, second.family.name}
    if all(estimated) or (one[:2] == other[:2] and names == {"negative_binomial"}):
        raise ValueError(
            "These negative binomial fits have different shapes, so their deviances cannot be "
            "compared. For two fits from negative_binomial(), use first.compare(second). "
            "Otherwise, give both the same shape."
        )
    message = (
        f"The models must share a variance function and a link, but have {first.family} and "
        f"{second.family}."
    )
    if any(estimated) and names == {"negative_binomial", "poisson"}:
        message += " The negative binomial fit's overdispersion_p_value tests it against Poisson."
    raise ValueError(message)


def _require_glm(fit: object) -> None:
    if not isinstance(fit, GeneralizedLinearModel):
        raise ValueError(
            f"The fit must come straight from glm(), not be a {type(fit).__name__}. "
            "anova() and linear_hypothesis() take any regression, with its own covariance."
        )
