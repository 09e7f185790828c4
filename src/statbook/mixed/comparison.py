"""Likelihood-ratio tests between nested mixed models."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy import linalg, special

from statbook.core.checks import Array, Seed
from statbook.core.joint_test import upper_tail
from statbook.core.linalg import solve
from statbook.core.report import Report, Reported, format_number
from statbook.mixed.design import Grouping
from statbook.mixed.model import MixedModel, have_same_columns
from statbook.mixed.simulate import (
    Fitted,
    family_of,
    require_some_success,
    simulated_responses,
    try_refit,
)
from statbook.results.nesting import outside_span, require_same_data


@dataclass(frozen=True, repr=False, eq=False)
class MixedComparison(Reported):
    """The result of `compare_mixed`.

    Attributes
    ----------
    statistic, df
        Twice the gain in log-likelihood, and the number of parameters added.
    p_value, reference
        The p-value, and in words the distribution that it came from.
    chi2_p_value
        The plain χ² p-value, as R's `anova` gives it.
    distribution
        The statistic in each resample, or NaN where a refit failed. Empty without resamples.
    """

    smaller: str
    larger: str
    statistic: float
    df: int
    p_value: float
    reference: str
    distribution: Array

    @property
    def chi2_p_value(self) -> float:
        return _chi2_tail(self.statistic, self.df)

    @property
    def failed(self) -> Array:
        return np.isnan(self.distribution)

    def _report(self) -> Report:
        columns = {"statistic": self.statistic, "df": self.df, "p_value": self.p_value}
        notes = [
            f"Smaller: {self.smaller}",
            f"Larger: {self.larger}",
            f"p is from {self.reference}",
        ]
        return Report("Likelihood-ratio test", ["added terms"], columns, notes)


def compare_mixed(
    first: Fitted,
    second: Fitted,
    *,
    resamples: int | None = None,
    rng: Seed = None,
    progress: bool = True,
) -> MixedComparison:
    """Test the smaller of two nested fits, given in either order, by G = 2(ℓ₁ − ℓ₀).

    One added variance is on its boundary under the null, and G is referred to an equal mixture of
    χ² on df − 1 and df. With more, χ² on df is conservative. Both need many groups. For fixed
    effects alone, χ² is too bold, so the p-value is from the larger model's F test, with
    Satterthwaite's degrees of freedom (and by REML, for `lmm`). With `resamples`, it is instead
    (1 + the number of simulated G at least as large) / (1 + the number simulated).

    Parameters
    ----------
    first, second : results of `lmm` or `glmm`
        The smaller may come from `ols` or `glm`. REML fits must have the same fixed effects.
        Fits with different `nodes` are fitted again with the same. If the larger has
        `corrected=False`, fixed effects are tested by χ².
    resamples : int, optional
        Simulate this many responses from the smaller fit, and fit both models to each.

    References
    ----------
    Self and Liang (1987), *JASA* 82, 605–610. Stram and Lee (1994), *Biometrics* 50, 1171–1177.

    Examples
    --------
    >>> import statbook as sb
    >>> data = sb.datasets.load("sleep_study")
    >>> parallel = sb.lmm("reaction ~ days + (1 | subject)", data)
    >>> test = sb.compare_mixed(parallel, sb.lmm("reaction ~ days + (days | subject)", data))
    >>> round(test.statistic, 2), test.df
    (42.84, 2)
    """
    families = [family_of(fit) for fit in (first, second)]
    if len({(family.name, family.link.name) for family in families}) > 1:
        raise ValueError(f"The models have different families: {families[0]} and {families[1]}.")
    smaller, larger = sorted((first, second), key=_size)
    _require_comparable(smaller, larger)
    smaller, larger = (
        cast(Fitted, fit.comparable_with([first, second])) for fit in (smaller, larger)
    )
    statistic, df = _gain(smaller, larger), _size(larger) - _size(smaller)
    variances = _effects(larger) - _effects(smaller)
    p_value, reference, simulated = _chi2_tail(statistic, df), f"χ²({df})", np.empty(0)
    if resamples is not None:
        responses = simulated_responses(smaller, resamples, rng, progress)
        simulated = np.array(
            [_gain(try_refit(smaller, y), try_refit(larger, y)) for y in responses]
        )
        require_some_success(failed := np.isnan(simulated))
        p_value = float((1 + np.sum(simulated >= statistic - 1e-6)) / (1 + np.sum(~failed)))
        reference = (
            f"{resamples:,} simulations of the smaller model, of which {failed.sum()} failed"
        )
    elif variances == 1:
        p_value = (p_value + _chi2_tail(statistic, df - 1)) / 2
        reference = f"an equal mixture of χ²({df - 1}) and χ²({df})"
    elif variances > 1:
        reference += ", which is conservative for variances"
    elif (
        isinstance(larger, MixedModel)
        and larger.corrected
        and _covariances(smaller) == _covariances(larger)
    ):
        f, f_df = _f_test(smaller, larger)
        p_value = upper_tail(f * df, df, f_df)
        reference = f"Satterthwaite's F = {format_number(f)} on {df} and {format_number(f_df)} df"
    formulas = smaller.design.formula, larger.design.formula
    return MixedComparison(*formulas, statistic, df, p_value, reference, simulated)


def _f_test(smaller: Fitted, larger: MixedModel) -> tuple[float, float]:
    """Wald's F for the larger model's coefficients being ones that the smaller allows; its df."""
    if not larger.family.is_discrete:
        larger = replace(larger, reml=True).fitted_again()
    small, large = smaller.design, larger.design
    shift = np.zeros(len(large.y)) + small.extras.get("offset", 0) - large.extras.get("offset", 0)
    in_larger = solve(large.X, np.vstack([shift, small.X.T]))[0]
    null_value, allowed = in_larger[0], in_larger[1:]
    restrictions = np.linalg.qr(allowed.T, mode="complete").Q.T[len(allowed) :]
    distance = restrictions @ (larger.solution.coef - null_value)
    root = np.linalg.qr((restrictions @ larger.cov_root).T).R.T
    f = np.mean(linalg.solve_triangular(root, distance, lower=True) ** 2)
    return float(f), larger.f_reference(restrictions)[1]


def _require_comparable(smaller: Fitted, larger: Fitted) -> None:
    if not (_terms(smaller) or _terms(larger)):
        raise ValueError("Neither model is mixed. Use nested_f_test() or compare_glms().")
    require_same_data(smaller.design, larger.design)
    restricted = [isinstance(fit, MixedModel) and fit.reml for fit in (smaller, larger)]
    if any(restricted) and not all(restricted):
        raise ValueError("Only one of the fits is by REML. Fit it again with reml=False.")
    if all(restricted) and not have_same_columns(smaller, larger):
        raise ValueError(
            "REML likelihoods cannot compare models whose fixed effects differ, even in coding. "
            "Fit both again with reml=False."
        )
    outside = outside_span(smaller.design, larger.design)
    outside += [
        f"the random term for {term.name}"
        for term in _terms(smaller)
        if not any(_contains(other, term) for other in _terms(larger))
    ]
    if outside:
        raise ValueError(
            f"The models are not nested: {larger.design.formula!r} cannot reproduce "
            f"{', '.join(outside)} of {smaller.design.formula!r}."
        )
    if _size(smaller) == _size(larger):
        raise ValueError("The two fits are the same model, so there is nothing to test.")


def _contains(outer: Grouping, inner: Grouping) -> bool:
    has_same_groups = outer.block.has_groups_of(inner.block)
    return has_same_groups and not outside_span(inner.effects, outer.effects)


def _terms(fit: Fitted) -> tuple[Grouping, ...]:
    return fit.random.terms if isinstance(fit, MixedModel) else ()


def _effects(fit: Fitted) -> int:
    return sum(term.block.width for term in _terms(fit))


def _covariances(fit: Fitted) -> int:
    """The number of variances and covariances of the random effects."""
    return len(fit.solution.theta) if isinstance(fit, MixedModel) else 0


def _size(fit: Fitted) -> int:
    return len(fit.design.terms) + _covariances(fit)


def _gain(smaller: Fitted | None, larger: Fitted | None) -> float:
    """G, which is exactly 0 when the larger fit has only found the smaller one again."""
    if smaller is None or larger is None:
        return np.nan
    gain = 2 * (larger.loglik - smaller.loglik)
    return gain if gain > 1e-7 else 0.0


def _chi2_tail(statistic: float, df: int) -> float:
    """P(χ² ≥ statistic). With no degrees of freedom, χ² is always 0."""
    return float(special.chdtrc(df, statistic)) if df else float(statistic == 0)
