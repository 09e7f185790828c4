"""What the Cox model and conditional logistic regression share.

Each conditions its baseline away. That leaves no intercept and no mean, only ratios between rows,
and a concave likelihood that depends on the differences in η = Xβ.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from statbook.core.checks import Array
from statbook.core.families import QUASIPOISSON, Family
from statbook.core.joint_test import upper_tail
from statbook.core.linalg import matvec
from statbook.core.newton import Evaluate, Maximum, maximise, newton_step
from statbook.formula.design import Design
from statbook.formula.variables import RowValues
from statbook.results.model import Data, LikelihoodModel, Predictor, Scale

_LONGEST_STEP = 5  # in the log of a ratio


def maximise_from_zero(evaluate: Evaluate, X: Array) -> Maximum:
    """Climb from β = 0, for designs X of shape (replications, n, p)."""

    def restrain(beta: Array, step: Array, which: Array) -> Array:
        """A long step could land where the likelihood is too flat to find a way back."""
        own = X if len(which) == len(X) else X[which]
        change = np.ptp(matvec(own, step), axis=-1)
        if (change <= _LONGEST_STEP).all():
            return step
        room = _LONGEST_STEP + np.ptp(matvec(own, beta), axis=-1)
        return np.asarray(step * np.minimum(1, room / change)[:, None])

    return maximise(evaluate, np.zeros((len(X), X.shape[-1])), restrain=restrain)


def predictors(design: Design) -> tuple[Array, list[str]]:
    """The design's columns and their names, less the intercept."""
    first = int("Intercept" in design.terms)
    return design.X[:, first:], design.terms[first:]


@dataclass(frozen=True, repr=False, eq=False)
class RatioModel(LikelihoodModel):
    """A fit whose coefficients are the logs of ratios. `solution` is for the columns X @ `basis`.

    `predict` gives each row's ratio to the `reference`, and never a risk.
    """

    design: Design
    solution: Maximum
    basis: Array

    df = np.inf
    _RATIO: ClassVar[str]

    @property
    def family(self) -> Family:
        """Only its log link means anything: the response scale is that of the ratio."""
        return replace(QUASIPOISSON, name=self._RATIO)

    @property
    def terms(self) -> list[str]:
        return predictors(self.design)[1]

    @property
    def coef(self) -> pd.Series:
        return self._by_term(self.basis @ self.solution.point[0])

    @property
    def cov_root(self) -> Array:
        return np.asarray(self.basis @ self.solution.root[0])

    @property
    def parameters(self) -> int:
        return len(self.terms)

    @property
    def loglik(self) -> float:
        """The log of the `likelihood` at the estimate."""
        return float(self.solution.loglik[0])

    @property
    def loglik_null(self) -> float:
        """The same with every coefficient zero."""
        return float(self.solution.at_start.loglik[0])

    @property
    def lr_statistic(self) -> float:
        """For all coefficients being zero: chi-square, on a degree of freedom for each."""
        return max(2 * (self.loglik - self.loglik_null), 0.0)

    @property
    def lr_p_value(self) -> float:
        return float(upper_tail(self.lr_statistic, len(self.terms)))

    @property
    def score_statistic(self) -> float:
        """UᵀI⁻¹U at zero, which tests the same hypothesis as `lr_statistic`."""
        null = self.solution.at_start
        return float(newton_step(null)[0][0] @ null.score[0])

    @property
    def reference(self) -> pd.Series:
        """What `predict` compares rows with: each column's mean, or 0 for an indicator, as in R."""
        return self._by_term(self._reference)

    @cached_property
    def _reference(self) -> Array:
        X = predictors(self.design)[0]
        return np.where(np.isin(X, (-1, 0, 1)).all(axis=0), 0, X.mean(axis=0))

    def predictor(
        self, data: Data | None = None, *, offset: RowValues | None = None, random: bool = True
    ) -> Predictor:
        """The log of each row's ratio to the `reference`. The rows need no strata."""
        if offset is not None:
            raise ValueError("This model has no offset. Leave out offset=.")
        at = super().predictor(data)
        difference = at.gradient - self._reference
        return Predictor(difference @ self.coef.to_numpy(), difference, at.index)

    def forecast(self, data: Data, *, offset: RowValues | None = None) -> Array:
        raise ValueError(self._why_no_forecast)

    def check_loss(self, loss: str) -> None:
        raise ValueError(self._why_no_forecast)

    @property
    def _why_no_forecast(self) -> str:
        return (
            f"This model gives each row's {self._RATIO}, and no forecast of its response. Compare "
            "such fits by their aic."
        )

    def scale_note(self, scale: Scale, *, random: bool = False) -> str:
        return f"{'log ' * (scale == 'link')}{self._RATIO} (against first levels and mean values)"

    @property
    def coefficient_note(self) -> str:
        return f"Log {self._RATIO}"

    def _noise(
        self, data: Data | None, offset: RowValues | None, weights: RowValues | None, random: bool
    ) -> float:
        raise ValueError(
            f"This model leaves its baseline unknown, so it predicts no new observation, only each "
            f"row's {self._RATIO}. interval='confidence' gives an interval for that."
        )
