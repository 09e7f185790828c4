"""Whether the slopes are the same at every cut-point, as proportional odds assumes."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from statbook.categories.response import Sample
from statbook.core.checks import Array
from statbook.core.errors import SeparationError
from statbook.core.joint_test import upper_tail
from statbook.core.linalg import weighted_gram
from statbook.core.report import Report, Reported, dropped_note
from statbook.formula.design import Design
from statbook.generalized.irls import IRLS, irls

_MOST_SLOPES = 2000


def joint_covariance(X: Array, w: Array, fits: list[IRLS]) -> Array:
    """The covariance of logistic regressions at several splits, indexed (split, split, p, p).

    The events are nested, so two of them with chances p and q have covariance min(p, q) − pq.
    """
    cov = np.empty((len(fits), len(fits), X.shape[1], X.shape[1]))
    for (j, one), (k, other) in product(enumerate(fits), repeat=2):
        shared = np.minimum(one.fitted, other.fitted) - one.fitted * other.fitted
        meat = weighted_gram(X, w * shared)
        cov[j, k] = one.root @ one.root.T @ meat @ other.root @ other.root.T
    return cov


@dataclass(frozen=True, repr=False, eq=False)
class ProportionalOddsCheck(Reported):
    """The result of an ordinal fit's `check_proportional_odds`.

    Attributes
    ----------
    slopes : DataFrame
        A column for each cut-point: the slopes of a logistic regression for being above it.
    statistic, df, p_value : Series
        Chi-square tests that a term's slopes are the same in every column, then "all terms".
    """

    design: Design
    slopes: pd.DataFrame
    statistic: pd.Series
    df: pd.Series

    @property
    def p_value(self) -> pd.Series:
        return pd.Series(upper_tail(self.statistic, self.df), self.df.index)

    def table(self) -> pd.DataFrame:
        """A row per test: statistic, df, p_value."""
        return pd.DataFrame({name: getattr(self, name) for name in ("statistic", "df", "p_value")})

    def _report(self) -> Report:
        title = f"Brant's test of proportional odds: {self.design.formula}"
        notes = ["A small p-value is evidence that the slopes differ between cut-points"]
        notes += dropped_note(self.design.dropped)
        return Report(title, list(self.df.index), dict(self.table().items()), notes)


def check_proportional_odds(sample: Sample) -> ProportionalOddsCheck:
    design, splits = sample.design, len(sample.levels) - 1
    if splits < 2 or len(design.terms) < 2:
        raise ValueError("Slopes can differ only with a predictor, and three or more categories.")
    if splits * len(design.terms) > _MOST_SLOPES:
        raise ValueError(
            f"The check has a limit of {_MOST_SLOPES:,} slopes. Merge some categories."
        )
    # Standardised columns change no test, and keep the covariance well scaled.
    X, scale = sample.X, np.append(1, sample.X[:, 1:].std(axis=0))
    X = np.column_stack([X[:, 0], X[:, 1:] - X[:, 1:].mean(axis=0)]) / scale
    fits = [_fit_above(sample, X, k) for k in range(splits)]
    coef, cov = np.array([fit.coef for fit in fits]), joint_covariance(X, sample.w, fits)

    # The change from each split to the next, and the covariance of those changes.
    change, cov = np.diff(coef, axis=0), np.diff(np.diff(cov, axis=0), axis=1)
    groups = {str(term): own for term, own in design.spec.term_indices.items() if own != [0]}
    groups["all terms"] = list(range(1, len(scale)))
    statistic, df = {}, {}
    for name, own in groups.items():
        d = change[:, own].ravel()
        V = cov[:, :, own][..., own].transpose(0, 2, 1, 3).reshape(len(d), len(d))
        if np.linalg.eigvalsh(V)[0] < 1e-10 * np.abs(V).max() + 1e-8 / sample.w.sum():
            raise ValueError(
                f"Too few rows lie between the cut-points to test {name}. Merge sparse categories."
            )
        statistic[name], df[name] = d @ np.linalg.solve(V, d), len(d)
    columns = [f"above {level}" for level in sample.levels[:-1]]
    slopes = pd.DataFrame((coef / scale).T[1:], design.terms[1:], columns)
    return ProportionalOddsCheck(design, slopes, pd.Series(statistic), pd.Series(df))


def _fit_above(sample: Sample, X: Array, k: int) -> IRLS:
    try:
        with sample.design.naming_columns():
            return irls(X, sample.y > k, family="binomial", weights=sample.w)
    except SeparationError as error:
        evidence = f"at the split above {sample.levels[k]!r}, when that is fitted alone"
        remedy = "The ordinal fit stands, but to check it, merge sparse categories or levels."
        raise SeparationError(error.columns, evidence, remedy) from None
