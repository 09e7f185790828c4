"""Rubin's rules, which make one fit out of the fits to several completed data sets."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from statbook.core.checks import Array
from statbook.generalized.response import event_note
from statbook.results.model import Data, Fit, Model, Predictor, Scale
from statbook.results.ratio_model import RatioModel


def rubins_rules(estimates: Array, variances: Array) -> tuple[Array, Array, Array]:
    """From a row for each imputation: the estimate, its variance T, and the gaps' share λ of T."""
    m = len(estimates)
    within = variances.mean(axis=0)
    between = estimates.var(axis=0, ddof=1)
    total = within + (1 + 1 / m) * between
    share = (1 + 1 / m) * between / np.where(total > 0, total, 1)
    return estimates.mean(axis=0), total, share


@np.errstate(divide="ignore")
def barnard_rubin_df(share: Array, m: int, complete_df: Any) -> Array:
    """The degrees of freedom, if the gaps cause this share λ of the variance."""
    observed_df = complete_df * (1 - 2 / (complete_df + 3)) * (1 - share)
    df = 1 / (share**2 / (m - 1) + 1 / observed_df)
    return np.where(share > 1e-20, df, complete_df)[()]  # gaps that change nothing cost nothing


def _shared(name: str) -> Any:
    """Something on which the fits agree, such as their family."""
    return property(lambda pooled: getattr(pooled.fits[0], name))


@dataclass(frozen=True, repr=False, eq=False)
class PooledModel(Model):
    """The result of `multiple_imputation`.

    Tools that hold other columns at their means, or average over the fitted rows, take those rows
    from the first completed data set. `fitted` is an average over all the sets, so check residuals,
    and read variance components, on the members of `fits`.

    Attributes
    ----------
    coef, se, statistic, p_value, df : Series
        Pooled, each term with its own degrees of freedom.
    missing_information : Series
        For each term, the fraction of the information about it that the gaps have taken away.
    completed, fits : tuple
        The completed data sets, and the model's fit to each.
    imputed : DataFrame
        True where a value was filled in, for each column that had gaps.
    shifted : dict
        For each column in `shift`, how many of its imputed values were moved.
    """

    fits: tuple[Any, ...]
    completed: tuple[pd.DataFrame, ...]
    imputed: pd.DataFrame
    shifted: dict[str, int] = field(default_factory=dict)

    design, designs, family, event = map(_shared, ["design", "designs", "family", "event"])
    equations, scale_note = _shared("equations"), _shared("scale_note")
    coefficient_note, _MODEL_COLUMNS = _shared("coefficient_note"), ()

    if not TYPE_CHECKING:  # or any misspelt name would pass the type checker

        def __getattr__(self, name: str) -> Any:
            raise AttributeError(
                f"A pooled fit has no {name!r}. Rubin's rules pool the coefficients, but not "
                "measures such as r2, aic or sigma: read those from each member of fit.fits."
            )

    def _pool(self, gradient: Array) -> tuple[Array, Array, Array]:
        """Rubin's rules for each row's combination of the coefficients."""
        variances = [np.sum((gradient @ fit.cov_root) ** 2, axis=-1) for fit in self.fits]
        return rubins_rules(np.inner(self._estimates, gradient), np.array(variances))

    @cached_property
    def _estimates(self) -> Array:
        return np.array([fit.all_coef for fit in self.fits])

    @property
    def terms(self) -> list[str]:
        return list(self.fits[0].all_coef.index)

    @property
    def coef(self) -> pd.Series:
        return self._by_term(self._estimates.mean(axis=0))

    @cached_property
    def cov_root(self) -> Array:
        """A root of T as a matrix, made from the fits' own roots so as to lose no digits."""
        m, apart = len(self.fits), self._estimates - self._estimates.mean(axis=0)
        roots = [apart * np.sqrt((m + 1) / (m - 1)), *(fit.cov_root.T for fit in self.fits)]
        return np.asarray(np.linalg.qr(np.vstack(roots) / np.sqrt(m), "r")).T

    @property
    def df(self) -> Any:
        return self._by_term(self.df_of(np.eye(len(self.terms))))

    @property
    def missing_information(self) -> pd.Series:
        share = self._pool(np.eye(len(self.terms)))[2]
        return self._by_term(share + (share > 1e-20) * (1 - share) * 2 / (self.df.to_numpy() + 3))

    def df_of(self, gradient: Array) -> Any:
        share = self._pool(gradient)[2]
        return barnard_rubin_df(share, len(self.fits), self.fits[0].df_of(gradient))

    def f_reference(self, restrictions: Array) -> tuple[float, float]:
        """λ is averaged over uncorrelated directions that span the restrictions."""
        factor, complete_df = self.fits[0].f_reference(restrictions)
        triangle = np.linalg.qr((restrictions @ self.cov_root).T, "r")
        share = self._pool(np.linalg.solve(np.transpose(triangle), restrictions))[2].mean()
        return factor, float(barnard_rubin_df(share, len(self.fits), complete_df))

    def predictor(self, data: Data | None = None, **options: Any) -> Predictor:
        """The average of the fits' own. Predicted group effects, say, add to the variance."""
        each = [fit.predictor(data, **options) for fit in self.fits]
        eta, m = np.array([at.eta for at in each]), len(each)
        gradient = np.asarray(sum(at.gradient for at in each)) / m
        further = eta.var(axis=0, ddof=1) - (self._estimates @ gradient.T).var(axis=0, ddof=1)
        other = sum(at.other_variance for at in each) / m + (1 + 1 / m) * further
        return Predictor(eta.mean(axis=0), gradient, each[0].index, other)

    def _noise(self, *rows: Any) -> Any:
        return sum(fit._noise(*rows) for fit in self.fits) / len(self.fits)

    def _row_columns(self) -> dict[str, Any]:
        """A row that was partly imputed is no observation, and is not to be plotted as one."""
        had_gap = self.imputed.filter(list(self.design.variables.columns)).any(axis=1).to_numpy()
        response = np.where(had_gap[self.design.is_complete], np.nan, self._observed)
        return super()._row_columns() | {"response": response}

    def _term_columns(self, level: float = 0.95) -> dict[str, Any]:
        return super()._term_columns(level) | {"missing_info": self.missing_information}

    @property
    def _title(self) -> str:
        kind, _, details = self.fits[0]._title.removesuffix(")").partition(" (")
        return f"{kind} ({details}{', ' * bool(details)}pooled over {len(self.fits)} imputations)"

    def _notes(self) -> list[str]:
        counts = ", ".join(f"{count} of {name}" for name, count in self.imputed.sum().items())
        note = f"n = {self.nobs}; imputed as missing at random: {counts or 'no values'}"
        moved = [f"Imputed values of {name} then shifted: {k}" for name, k in self.shifted.items()]
        return [*event_note(self.design, getattr(self, "event", None)), note, *moved]


class PooledRatioModel(PooledModel, RatioModel):  # type: ignore[override]
    """Pooled Cox or conditional logistic fits, with ratios to the first fit's reference."""

    LOGLIK_IS_MAXIMISED, loglik, _RATIO = False, np.nan, "ratio"
    predictor = RatioModel.predictor  # type: ignore[assignment]

    @property
    def residuals(self) -> pd.Series:
        raise ValueError("Pooled ratios have no residuals. Check each member of fit.fits instead.")


class PooledCategoryModel(PooledModel):
    """Pooled ordinal or multinomial fits. `predict` averages their probabilities."""

    def category(self, *levels: Any) -> PooledModel:
        """The chance of one category, or of any of several, as a pooled yes/no fit."""
        return pool(tuple(fit.category(*levels) for fit in self.fits), self.completed, self.imputed)

    def outcomes(self, scale: Scale) -> dict[str, Fit]:
        each, rest = [fit.outcomes(scale) for fit in self.fits], (self.completed, self.imputed)
        return {name: pool(tuple(own[name] for own in each), *rest) for name in each[0]}

    def _prediction_table(self, *request: Any) -> Any:
        return sum(fit._prediction_table(*request) for fit in self.fits) / len(self.fits)


def pool(fits: tuple[Fit, ...], *rest: Any) -> PooledModel:
    """The pooled fit of the kind that suits these."""
    kind = PooledRatioModel if isinstance(fits[0], RatioModel) else PooledModel
    return (PooledCategoryModel if hasattr(fits[0], "category") else kind)(fits, *rest)
