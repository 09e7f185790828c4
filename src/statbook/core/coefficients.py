"""Inference on a vector of coefficients, shared by array kernels and formula models."""

from typing import TYPE_CHECKING, Any

import numpy as np

from statbook.core.checks import Array, labelled_like
from statbook.core.report import Report, Reported, batch_report
from statbook.core.wald import Interval, tail_probability, wald_interval, wald_statistic


class Coefficients(Reported):
    """Tests and intervals for any result that has `coef`, `se` and `df`.

    They come back as `coef` does: arrays from a kernel, labelled series from a model.
    """

    if TYPE_CHECKING:  # subclasses supply these, as fields or as properties

        @property
        def coef(self) -> Any: ...
        @property
        def se(self) -> Any: ...
        @property
        def df(self) -> Any: ...
        @property
        def _title(self) -> str: ...

    @property
    def _df_per_term(self) -> Any:
        is_per_fit = 0 < np.ndim(self.df) < np.ndim(self.coef)
        return np.expand_dims(self.df, -1) if is_per_fit else self.df

    @property
    def statistic(self) -> Any:
        """Each coefficient over its standard error."""
        coef = self.coef
        return labelled_like(coef, wald_statistic(_bare(coef), _bare(self.se)))

    @property
    def p_value(self) -> Any:
        """The two-sided p-value for each coefficient being zero."""
        statistic = self.statistic
        return labelled_like(statistic, tail_probability(_bare(statistic), self._df_per_term))

    def confidence_interval(self, level: float = 0.95) -> Interval:
        """coef ± t · se, for each coefficient."""
        coef = self.coef
        low, high = wald_interval(_bare(coef), _bare(self.se), level, self._df_per_term)
        return Interval(labelled_like(coef, low), labelled_like(coef, high))

    def _term_columns(self, level: float = 0.95) -> dict[str, Any]:
        low, high = self.confidence_interval(level)
        return {
            "coef": self.coef,
            "se": self.se,
            "statistic": self.statistic,
            "p_value": self.p_value,
            "ci_low": low,
            "ci_high": high,
        }

    def _notes(self) -> list[str]:
        """The lines beneath the printed table of a single fit."""
        return []

    def _report(self) -> Report:
        if np.ndim(self.coef) > 1:
            return batch_report(self._title, np.isnan(self.coef).any(axis=-1))
        rows = [f"column {j}" for j in range(len(self.coef))]
        return Report(self._title, rows, self._term_columns(), self._notes())


class CoefficientsWithCovariance(Coefficients):
    """A kernel's result whose standard errors are read off its `cov`."""

    if TYPE_CHECKING:

        @property
        def cov(self) -> Array: ...

    @property
    def se(self) -> Array:
        return np.sqrt(np.diagonal(self.cov, axis1=-2, axis2=-1).clip(min=0))


def _bare(values: Any) -> Any:
    """Without labels, on which arithmetic is many times slower."""
    return values.to_numpy() if hasattr(values, "axes") else values
