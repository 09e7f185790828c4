"""Whether a sample, or the residuals of a fit, could have come from a normal distribution."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from statbook.core.checks import Array, as_numbers
from statbook.core.report import Report, Reported, batch_report, format_p
from statbook.core.squares import centred, length
from statbook.linear.influence import influence
from statbook.linear.sandwich import linear_model
from statbook.results.model import FormulaResult, LeastSquaresModel

_LARGEST_SAMPLE = 5000


@dataclass(frozen=True, repr=False, eq=False)
class NormalityTest(Reported):
    """The result of `normality_test`: W, which is near 1 for normal data, and its p-value."""

    statistic: Array
    p_value: Array
    nobs: int

    @property
    def failed(self) -> Array:
        """Which replications were constant. Their results are NaN."""
        return np.isnan(self.statistic)

    def _report(self) -> Report:
        title = "Shapiro–Wilk test of normality"
        if np.ndim(self.statistic):
            return batch_report(title, self.failed)
        p = format_p(float(self.p_value))
        return Report(title, notes=[f"n = {self.nobs}, W = {self.statistic:.3f}, p-value {p}"])


def normal_scores(n: int) -> Array:
    """Roughly where the sorted values of n standard normal draws are expected to fall."""
    return special.ndtri((np.arange(1, n + 1) - 3 / 8) / (n + 1 / 4))


def normality_test(sample: LeastSquaresModel | ArrayLike) -> NormalityTest:
    """The Shapiro–Wilk test, W = (Σ aᵢx₍ᵢ₎)² / Σ (xᵢ − x̄)², for 4 to 5,000 values.

    The weights aᵢ are close to the normal scores, so W is close to the squared correlation in
    a Q-Q plot.

    Parameters
    ----------
    sample : a linear model, or (..., n) numbers
        A model's standardised residuals are tested. They are not quite independent, so the
        p-value is rough unless rows far outnumber coefficients. Leading axes are replications.

    References
    ----------
    Royston (1995), *Applied Statistics* 44, 547-551.

    Examples
    --------
    >>> import statbook as sb
    >>> print(sb.normality_test(sb.datasets.load("cars")["dist"]).p_value.round(3))
    0.039
    """
    if isinstance(sample, FormulaResult):
        x = influence(linear_model(sample, "normality_test")).standardised.dropna().to_numpy()
    else:
        x = as_numbers("sample", sample, min_axes=1)
    if not 4 <= (n := x.shape[-1]) <= _LARGEST_SAMPLE:
        raise ValueError(
            f"The test's p-value is known for 4 to {_LARGEST_SAMPLE:,} values, but there are "
            f"{n:,}. In a large sample, judge the size of the departure from a Q-Q plot."
        )
    is_constant = np.ptp(x, axis=-1) == 0
    if x.ndim == 1 and is_constant:
        raise ValueError("The sample is constant, so it has no shape to test.")
    statistic, p_value = np.full(x.shape[:-1], np.nan), np.full(x.shape[:-1], np.nan)
    if not is_constant.all():
        _, deviations = centred(x[~is_constant])  # so that the origin and the units cannot matter
        result = stats.shapiro(deviations / length(deviations)[:, None], axis=-1)
        statistic[~is_constant], p_value[~is_constant] = result
    return NormalityTest(statistic[()], p_value[()], n)
