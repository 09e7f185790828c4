"""What ordinal and multinomial fits share: a probability for each category, and their odds."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from statbook.categories.response import Sample, codes_among
from statbook.core import densities
from statbook.core.checks import Array, check_option
from statbook.core.errors import ConvergenceError
from statbook.core.families import BINOMIAL, Family
from statbook.core.links import LOGIT
from statbook.core.newton import Maximum, Slopes, maximise
from statbook.formula.columns import named_frame
from statbook.formula.design import Design
from statbook.formula.variables import RowValues, gather
from statbook.results.model import Data, Fit, LikelihoodModel, Model, Predictor, Scale


def climb(
    slopes: Callable[[Array], Slopes], start: Array, refuse_separation: Callable[[], None]
) -> Maximum:
    """Newton's method for one concave likelihood. Only a flat top needs a search for separation."""

    def batch_of_one(points: Array, which: Array) -> Slopes:
        return Slopes(*(np.array([part]) for part in slopes(points[0])))

    top = maximise(batch_of_one, start[None])
    if top.is_flat[0]:
        refuse_separation()
    if top.failed[0]:
        raise ConvergenceError(
            "The fit found no peak, as happens when the categories are separated or nearly so. "
            "Try fewer terms, or merge sparse categories."
        )
    return top


def _variance(p: Array) -> Array:
    return p * (1 - p)


def _deviance(y: Array, p: Array) -> Array:
    """Here p is the probability that was given to the category that occurred."""
    return -2 * np.log(p)


_FAMILY = Family("multinomial", LOGIT, _variance, _deviance, (0, 1), densities.binomial, True)


@dataclass(frozen=True, repr=False, eq=False)
class CategoryModel(LikelihoodModel):
    """A fit that gives each row a probability for every category.

    `predict` has a column for each category; or with scale="link", for each of the model's log
    odds. `category` picks one out, and has intervals. `fitted` is the probability given to the
    category that each row really had, and `residuals` is 1 minus that.
    """

    sample: Sample
    estimate: Array
    root: Array
    loglik: float

    df = np.inf
    _MODEL_COLUMNS = ("loglik", "aic", "bic")

    @abstractmethod
    def _log_p(self, X: Array) -> Array:
        """The log of each category's probability: (categories, rows)."""

    @abstractmethod
    def _gradient(self, X: Array, shares: Array) -> Array:
        """Each row's gradient of Σₖ shareₖ log pₖ, for shares that add up to zero."""

    @abstractmethod
    def _logits(self) -> dict[str, Fit]:
        """The log odds that are linear in the predictors, by name."""

    @property
    def design(self) -> Design:  # type: ignore[override]
        return self.sample.design

    @property
    def levels(self) -> list[Any]:
        """The categories, in the model's order."""
        return list(self.sample.levels)

    @property
    def family(self) -> Family:
        return _FAMILY

    @property
    def coef(self) -> pd.Series:
        return self._by_term(self.estimate)

    @property
    def cov_root(self) -> Array:
        return self.root

    def category(self, *levels: Any) -> "Chance":
        """The chance of one category, or of any of several, as a fit of a yes/no response.

        Its `predict` has standard errors and intervals, and `marginal_means`, `average_effect` and
        `effect_plot` take it too. Nothing is fitted again.
        """
        for level in levels:
            check_option(f"A category of {self.design.response}", level, self.levels)
        chosen = np.array([level in levels for level in self.levels])
        if chosen.all() or not chosen.any():
            raise ValueError("Name one category or several, but not all of them.")
        return Chance(self, chosen, ~chosen)

    def outcomes(self, scale: Scale) -> dict[str, Fit]:
        if scale == "link":
            return self._logits()
        return {str(level): self.category(level) for level in self.levels}

    def scale_note(self, scale: Scale, *, random: bool = False) -> str:
        return "probability" if scale == "response" else "log odds"

    def predictor(
        self, data: Data | None = None, *, offset: RowValues | None = None, random: bool = True
    ) -> Predictor:
        raise ValueError(f"This model has no single linear predictor. {self._choose_one}")

    def check_loss(self, loss: str) -> None:
        if loss != "deviance":
            raise ValueError(
                f"A category has no {loss} distance from a set of probabilities. Use "
                "loss='deviance', which is −2 log of the probability given to what happened."
            )

    def forecast(self, data: Data, *, offset: RowValues | None = None) -> Array:
        """The probability given to the category that each of these rows really had."""
        source, frame = self.design.response_source, named_frame(data)
        outcome = gather([source], frame, self.design.variables.constants).evaluate(source)
        if len(outcome) < len(frame):
            raise ValueError(f"Every row needs its {self.design.response}. Or use predict().")
        codes = codes_among(self.levels, outcome, "the fitted rows")
        return self._probability_of(codes, self._columns(frame, offset)[0])

    @property
    def _fitted_means(self) -> Array:
        return self._probability_of(self.sample.codes, self.design.X)

    def _probability_of(self, codes: Array, X: Array) -> Array:
        return np.asarray(np.exp(self._log_p(X)[codes, np.arange(len(codes))]))

    def _columns(self, data: Data | None, offset: RowValues | None) -> tuple[Array, pd.Index]:
        if offset is not None:
            raise ValueError("This model has no offset. Leave out offset=.")
        rows = self._rows(data)
        return rows.X, rows.index

    def _prediction_table(
        self,
        data: Data | None,
        interval: str | None,
        level: float,
        scale: Scale,
        offset: RowValues | None,
        weights: RowValues | None,
        random: bool,
    ) -> pd.DataFrame:
        if interval == "prediction":
            raise ValueError(_NO_PREDICTION_INTERVAL)
        if interval:
            raise ValueError(f"An interval is for one category at a time. {self._choose_one}")
        X, index = self._columns(data, offset)
        if scale == "link":
            logits = {name: one.predictor(data).eta for name, one in self._logits().items()}
            table = pd.DataFrame(logits, index)
        else:
            table = pd.DataFrame(np.exp(self._log_p(X)).T, index, self.levels)
        return table.rename_axis(columns=self.scale_note(scale))

    @property
    def _choose_one(self) -> str:
        return f"Use fit.category({self.levels[-1]!r}) in place of the fit."

    @property
    def _observed(self) -> Array:
        return np.ones(len(self.design.y))

    def _row_columns(self) -> dict[str, Any]:
        response = pd.Categorical.from_codes(self.sample.codes, pd.Index(self.levels))
        return super()._row_columns() | {"response": response}

    @property
    def _sample_size(self) -> int:
        return int(self.frequencies.sum())

    def _notes(self) -> list[str]:
        size = f"n = {self._sample_size}"
        size += f" in {self.nobs} rows" * (self._sample_size != self.nobs)
        summary = f"{size}, log-likelihood = {self.loglik:.2f}; Wald intervals are 95%"
        return [summary, self.coefficient_note]


_NO_PREDICTION_INTERVAL = (
    "A new observation is a category, so it has no prediction interval. The probabilities that "
    "predict() gives describe it."
)


@dataclass(frozen=True, repr=False, eq=False)
class Chance(Model):
    """The odds of some categories against some others, under the `original` fit.

    It has that fit's coefficients, and predicts as a logistic regression does. Intervals are built
    for the log odds by the delta method, so they stay between 0 and 1.
    """

    original: CategoryModel
    chosen: Array
    against: Array

    df = np.inf
    description = "the coefficients are those of the whole model"
    _MODEL_COLUMNS = ()

    @property
    def design(self) -> Design:  # type: ignore[override]
        return replace(self.original.design, y=1.0 * self.chosen[self.original.sample.codes])

    @property
    def event(self) -> str:
        """The chosen categories, in words."""
        return " or ".join(str(self.original.levels[k]) for k in np.flatnonzero(self.chosen))

    @property
    def family(self) -> Family:
        return BINOMIAL

    @property
    def terms(self) -> list[str]:
        return self.original.terms

    @property
    def equations(self) -> Sequence[str]:
        return self.original.equations

    @property
    def coef(self) -> pd.Series:
        return self.original.coef

    @property
    def coefficient_note(self) -> str:
        return self.original.coefficient_note

    @property
    def cov_root(self) -> Array:
        return self.original.cov_root

    @np.errstate(invalid="ignore")  # a row with a missing value stays NaN
    def predictor(
        self, data: Data | None = None, *, offset: RowValues | None = None, random: bool = True
    ) -> Predictor:
        """log P(chosen) − log P(against), with its gradient in all the coefficients."""
        X, index = self.original._columns(data, offset)
        log_p = self.original._log_p(X)
        eta, shares = np.zeros(len(X)), np.zeros_like(log_p)
        for sign, side in (1, self.chosen), (-1, self.against):
            log_total = np.logaddexp.reduce(log_p[side], axis=0)
            eta += sign * log_total
            shares[side] = sign * np.exp(log_p[side] - log_total)
        return Predictor(eta, self.original._gradient(X, shares), index)

    def scale_note(self, scale: Scale, *, random: bool = False) -> str:
        return f"{self.original.scale_note(scale)} of {self.event}"

    @property
    def _why_no_prediction_interval(self) -> str:
        return _NO_PREDICTION_INTERVAL

    @property
    def _title(self) -> str:
        return self.original._title

    def _notes(self) -> list[str]:
        return [*self.original._notes(), f"Predictions are for the chance of {self.event}"]
