"""What every result fitted through a formula offers, written once.

Each class adds to the one before: `Fit` predicts and has three tables, and `Model` has a covariance
too, which is all that contrasts, adjusted means and effect plots need. An estimator subclasses the
last that it can support, and overrides only what is particular to it.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np
import pandas as pd

from statbook.core.checks import Array, check_option, check_probability
from statbook.core.coefficients import Coefficients
from statbook.core.criteria import information_criteria
from statbook.core.families import GAUSSIAN, Family
from statbook.core.linalg import square_root
from statbook.core.report import Report, Reported, dropped_note
from statbook.core.wald import wald_interval
from statbook.formula.design import Design, NewRows
from statbook.formula.variables import RowValues

Data: TypeAlias = pd.DataFrame | dict[str, Any]
Scale = Literal["response", "link"]
SCALES = ("response", "link")


@dataclass(frozen=True, eq=False)
class Predictor:
    """The linear predictor η at some rows, and its gradient in the coefficients, a row for each.

    `other_variance` is uncertainty in η that the coefficients do not carry, as a random effect has.
    """

    eta: Array
    gradient: Array
    index: pd.Index
    other_variance: Array | float = 0.0


class FormulaResult(Reported):
    """A result that rests on a design."""

    design: Design

    @property
    def nobs(self) -> int:
        """The number of rows that count: one with no weight or no trials does not."""
        return self.design.nobs

    @property
    def dropped(self) -> int:
        """The number of rows left out for a missing value."""
        return self.design.dropped


class Fit(FormulaResult):
    """A fit in which g(μ) = offset + Xβ. `solution` is the result of its array kernel."""

    solution: Any

    _MODEL_COLUMNS: ClassVar[tuple[str, ...]]
    _INTERVALS: ClassVar[tuple[str, ...]] = ("confidence", "prediction")

    @property
    def family(self) -> Family:
        """The link g, and how the variance depends on the mean."""
        return GAUSSIAN

    @property
    def terms(self) -> list[str]:
        """A name for each coefficient."""
        return self.design.terms

    @property
    def coef(self) -> pd.Series:
        """The coefficients, on the scale of the link."""
        return self._by_term(self.solution.coef)

    @property
    def all_coef(self) -> pd.Series:
        """`coef`, and after it the coefficients of any second part of the model."""
        return self.coef

    @property
    def designs(self) -> list[Design]:
        """`design`, and after it that of any second part of the model."""
        return [self.design]

    @property
    def equations(self) -> Sequence[str]:
        """If each column has a coefficient in several equations, what each adds to its name."""
        return [""]

    def outcomes(self, scale: Scale) -> dict[str, "Fit"]:
        """A fit for each thing that this one predicts on a scale, by name. Most predict one."""
        return {"": self}

    @property
    def fitted(self) -> pd.Series:
        """The fitted means. For a binomial response these are probabilities."""
        return pd.Series(self._fitted_means, self.design.index, name="fitted", copy=True)

    @cached_property
    def _fitted_means(self) -> Array:
        return self.family.link.mean(self.predictor().eta)

    @property
    def residuals(self) -> pd.Series:
        """Observed minus fitted, as proportions if there are trials."""
        return (self._observed - self.fitted).rename("residual")

    @property
    def frequencies(self) -> Array:
        """How many individuals each row stands for: its trials, times any weight that counts."""
        ones = np.ones(len(self.design.y))
        weights, trials = (self.design.extras.get(role, ones) for role in ("weights", "trials"))
        return np.asarray(trials * (weights if self.family.weights_are_counts else weights > 0))

    def predict(
        self,
        data: Data | None = None,
        *,
        interval: Literal["confidence", "credible", "prediction"] | None = None,
        level: float = 0.95,
        scale: Scale = "response",
        offset: RowValues | None = None,
        weights: RowValues | None = None,
        random: bool = True,
    ) -> pd.DataFrame:
        """Estimate the mean response, or the linear predictor, at new rows or at the fitted ones.

        Parameters
        ----------
        interval : {"confidence", "prediction"}, optional
            For the mean (a Bayesian fit calls that "credible"), or for one new observation. The
            first is built for the linear predictor, and carried through the inverse link.
        scale : {"response", "link"}
            A transformed response, such as ``log(y)``, is never transformed back.
        offset, weights : optional
            For the new rows. By default the fit's own expressions are evaluated on them.
        random : bool
            For a mixed model: whether each row gets its groups' predicted effects. Without them it
            describes a typical group, which only under the identity link is the average one.

        Returns
        -------
        DataFrame
            `estimate`; its `se`, if the fit has standard errors; and `low` and `high`, if an
            interval was asked for. A row with a missing value, or whose mean the family cannot
            have, gets NaN. Where there is more than one scale, the table's corner names its own.
            An ordinal or multinomial fit has instead a column for each category.
        """
        check_option("interval", interval, (None, *self._INTERVALS))
        check_option("scale", scale, SCALES)
        check_option("random", random, (True, False))
        check_probability("level", level)
        return self._prediction_table(data, interval, level, scale, offset, weights, random)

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
        at = self.predictor(data, offset=offset, random=random)
        family = self.family if scale == "response" else GAUSSIAN
        df: Any = np.inf  # finding them can be slow, so it waits for an interval
        noise: Array | float = 0.0
        if interval:
            se, df = self.uncertainty(at.gradient)
            if interval == "prediction":
                noise = self._noise(data, offset, weights, random)
            df = self._interval_df(df, at, noise, data, random)
        elif self.has_standard_errors:
            se = np.linalg.norm(at.gradient @ self.cov_root, axis=-1)
        else:
            se = np.full(len(at.eta), np.nan)

        se = np.sqrt(se**2 + at.other_variance)
        columns = family.mean_estimates(at.eta, se, *wald_interval(at.eta, se, level, df))
        if interval == "prediction":
            if family.link is not self.family.link:
                raise ValueError("A new observation has no link scale. Use scale='response'.")
            spread = np.sqrt(columns["se"] ** 2 + noise)
            columns |= wald_interval(columns["estimate"], spread, level, df)._asdict()
        names = ["estimate", *["se"] * self.has_standard_errors, *["low", "high"] * bool(interval)]
        table = pd.DataFrame({name: columns[name] for name in names}, at.index)
        table = table.assign(**self._further_predictions(data, offset))
        corner = self.scale_note(scale, random=random).partition(" (")[0]  # or columns are elided
        return table.rename_axis(columns=corner or None)

    def predictor(
        self, data: Data | None = None, *, offset: RowValues | None = None, random: bool = True
    ) -> Predictor:
        """η = offset + Xb at new rows, or at the fitted ones, with its gradient X."""
        rows = self._rows(data, offset=offset)
        X = rows.X[:, -len(self.terms) :]  # less the intercept, in a model that conditions it away
        return Predictor(X @ self.coef.to_numpy() + rows.extras.get("offset", 0), X, rows.index)

    def forecast(self, data: Data, *, offset: RowValues | None = None) -> Array:
        """The mean response at rows that were held out of the fit, for cross-validation."""
        return self.family.link.mean(self.predictor(data, offset=offset).eta)

    def check_loss(self, loss: str) -> None:
        """Refuse a loss by which `forecast` cannot be scored."""

    def scale_note(self, scale: Scale, *, random: bool = False) -> str:
        """What a prediction on this scale is, in a few words; or nothing, if there is no choice."""
        if (link := self.family.link.name) == "identity":
            return ""
        return "response scale" if scale == "response" else f"{link} scale"

    def scale_sentence(self, scale: Scale) -> str:
        """Which scale estimates are on, and for a mixed model which groups they describe."""
        note = self.scale_note(scale, random=False) or f"on the scale of {self.design.response}"
        return note[0].upper() + note[1:]

    @property
    def coefficient_note(self) -> str:
        """Which scale the coefficients themselves are on."""
        return self.scale_sentence("link")

    @property
    def has_standard_errors(self) -> bool:
        return False

    @property
    def is_bayesian(self) -> bool:
        return "credible" in self._INTERVALS

    @property
    def cov_root(self) -> Array:
        """A matrix S with S @ S.T = the covariance of `all_coef`."""
        raise AttributeError(self._why_no_errors)

    def uncertainty(self, gradient: Array) -> tuple[Array, Any]:
        """The standard error of each function with these gradients, and its degrees of freedom."""
        raise ValueError(self._why_no_errors)

    @property
    def _why_no_errors(self) -> str:
        return f"{self._title} has no standard errors, and so no tests or intervals."

    def _noise(
        self, data: Data | None, offset: RowValues | None, weights: RowValues | None, random: bool
    ) -> Array | float:
        """The variance of a new observation about its mean, if that observation is normal."""
        why = self._why_no_prediction_interval
        raise ValueError(f"{why} interval='confidence' gives an interval for the mean.")

    @property
    def _why_no_prediction_interval(self) -> str:
        return (
            f"A prediction interval needs normal errors of known form, and {self._title} does not "
            "assume them."
        )

    def _interval_df(
        self, df: Any, at: Predictor, noise: Array | float, data: Data | None, random: bool
    ) -> Any:
        """The degrees of freedom of an interval from `predict`, given those of the coefficients."""
        return df

    def _further_predictions(self, data: Data | None, offset: RowValues | None) -> dict[str, Array]:
        """Any columns that this kind of fit adds to `predict`."""
        return {}

    def _rows(self, data: Data | None, **extras: RowValues | None) -> NewRows:
        """The design at new data; or if there is none, at the fitted rows."""
        if data is not None:
            return self.design.at(data, **extras)
        for role, values in extras.items():
            if values is not None:
                raise ValueError(f"{role} describes new rows, so it needs data too.")
        return NewRows(self.design.X, self.design.extras, self.design.index)

    def term_table(self, level: float = 0.95) -> pd.DataFrame:
        """A row per coefficient. With standard errors: coef, se, statistic, p_value, ci_low and
        ci_high, then df if each has its own."""
        check_probability("level", level)
        return pd.DataFrame(self._term_columns(level), self.terms)

    def model_table(self) -> pd.DataFrame:
        """One row for the whole model, so that several fits can be stacked with `pd.concat`."""
        row = {name: getattr(self, name) for name in ("nobs", "dropped", *self._MODEL_COLUMNS)}
        return pd.DataFrame(row, index=[self.design.formula])

    def row_table(self) -> pd.DataFrame:
        """A row per complete row of the data, under its own index: response, fitted, residual."""
        return pd.DataFrame(self._row_columns(), self.design.index)

    def _term_columns(self, level: float = 0.95) -> dict[str, Any]:
        return {"coef": self.coef}

    def _row_columns(self) -> dict[str, Any]:
        fitted, residuals = self.fitted.to_numpy(), self.residuals.to_numpy()
        return {"response": self._observed, "fitted": fitted, "residual": residuals}

    @property
    def _observed(self) -> Array:
        """The response on the scale of the fitted values: a proportion, if there are trials."""
        return self.design.y / np.maximum(self.design.extras.get("trials", 1), 1)

    def _by_term(self, values: Array) -> pd.Series:
        return pd.Series(values, self.terms, copy=True)

    @property
    def _title(self) -> str:
        """The kind of fit, such as "Linear model"."""
        return type(self).__name__

    def _notes(self) -> list[str]:
        """The lines beneath the printed table."""
        return []

    def _report(self) -> Report:
        title, notes = f"{self._title}: {self.design.formula}", dropped_note(self.dropped)
        return Report(title, self.terms, self._term_columns(), [*self._notes(), *notes])


class Model(Fit, Coefficients):
    """A fit whose coefficients have a covariance, and so standard errors, tests and intervals."""

    @property
    def has_standard_errors(self) -> bool:
        return True

    @property
    def cov_root(self) -> Array:
        return square_root(self.solution.cov)

    @property
    def cov(self) -> pd.DataFrame:
        """The estimated covariance of the coefficients."""
        root, names = self.cov_root, self.all_coef.index
        return pd.DataFrame(root @ root.T, names, names.copy())

    @property
    def se(self) -> pd.Series:
        return self._by_term(np.linalg.norm(self.cov_root[: len(self.terms)], axis=-1))

    def uncertainty(self, gradient: Array) -> tuple[Array, Any]:
        if not self.has_standard_errors:
            raise ValueError(self._why_no_errors)
        return np.linalg.norm(gradient @ self.cov_root, axis=-1), self.df_of(gradient)

    def df_of(self, gradient: Array) -> Any:
        """The degrees of freedom for each row's combination of the coefficients, or for them all.

        A fit in which they differ overrides this, and its `df` is a series with one for each term.
        """
        return self.df

    def f_reference(self, restrictions: Array) -> tuple[float, float]:
        """For a joint test of these rows: what to multiply Wald's F by, and its denominator df."""
        return 1.0, self.df

    @property
    def _df_per_term(self) -> Any:
        return np.asarray(self.df)

    def _term_columns(self, level: float = 0.95) -> dict[str, Any]:
        columns = Coefficients._term_columns(self, level)
        return columns | {"df": self.df} if np.ndim(self.df) else columns


class LikelihoodModel(Model):
    """A model with a maximised log-likelihood, and so with information criteria."""

    LOGLIK_IS_MAXIMISED: ClassVar[bool] = True

    if TYPE_CHECKING:  # subclasses supply it, as a field or as a property

        @property
        def loglik(self) -> float: ...

    @property
    def likelihood(self) -> str:
        """What `loglik` is the log of. Only likelihoods of one kind can be compared."""
        if self.family.loglik is None:
            return "quasi-likelihood"
        return "probability" if self.family.is_discrete else "density"

    @property
    def parameters(self) -> int:
        """How many were estimated: the coefficients, and any dispersion, shape or variances."""
        return len(self.all_coef) + (not self.family.is_discrete)

    @property
    def aic(self) -> float:
        """−2 loglik + 2 · parameters."""
        return self.criteria["aic"]

    @property
    def bic(self) -> float:
        """−2 loglik + parameters · log n."""
        return self.criteria["bic"]

    @property
    def criteria(self) -> dict[str, float]:
        """`aic`, `aicc` and `bic`."""
        criteria = information_criteria(self.loglik, self.parameters, self._sample_size)
        return {name: float(value) for name, value in criteria.items()}

    def comparable_with(self, fits: Sequence["LikelihoodModel"]) -> "LikelihoodModel":
        """This model, fitted again if that is needed to set its likelihood beside theirs."""
        return self

    @property
    def _sample_size(self) -> int:
        return self.nobs


class LeastSquaresModel(Model):
    """A model whose fit ends in a weighted least-squares step, as linear models and GLMs do.

    Sandwich covariances and influence need only what is here.
    """

    @property
    def root(self) -> Array:
        """A matrix with root @ root.T = (XᵀWX)⁻¹, for the working weights W."""
        return np.asarray(self.solution.root)

    @property
    @abstractmethod
    def working_weights(self) -> Array: ...

    @property
    @abstractmethod
    def working_residuals(self) -> Array:
        """The residuals on the scale of the linear predictor."""

    @property
    def leverage(self) -> Array:
        """The diagonal of the hat matrix, wᵢ xᵢᵀ(XᵀWX)⁻¹xᵢ."""
        rotated = self.design.X @ self.root
        return self.working_weights * np.vecdot(rotated, rotated)

    def mean_at(self, linear_predictor: Array) -> Array:
        """The inverse link."""
        return self.family.link.mean(linear_predictor)
