"""How much each row of the data matters to a fit, found without refitting."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from statbook.core.checks import Array
from statbook.core.report import Report, Reported, format_number
from statbook.core.wald import tail_probability
from statbook.linear.least_squares import whitened
from statbook.linear.sandwich import model_based, one_minus
from statbook.results.model import LeastSquaresModel

_ROWS_SHOWN = 5


def leave_one_out(X: Array, root: Array, e: Array, s_e: float) -> tuple[Array, Array, Array]:
    """Each row's leverage h, standardised residual r and Cook's distance D, from the one fit."""
    Q, k = X @ root, X.shape[1]  # root @ root.T is (XᵀX)⁻¹, so the hat matrix is Q @ Q.T
    h = np.vecdot(Q, Q)  # its diagonal alone
    r = e / (s_e * np.sqrt(one_minus(h)))
    D = r**2 / k * h / one_minus(h)
    return h, r, D


@dataclass(frozen=True, repr=False, eq=False)
class Influence(Reported):
    """The result of `influence`. It displays the rows with the largest Cook's distances."""

    fit: LeastSquaresModel
    _index: pd.Index
    _leverage: Array
    _residuals: Array
    _standardised: Array
    _cooks_distance: Array

    @property
    def leverage(self) -> pd.Series:
        """hᵢ, the weight of a row's own response in its fitted value."""
        return pd.Series(self._leverage, self._index, copy=True)

    @property
    def standardised(self) -> pd.Series:
        """rᵢ = √wᵢ eᵢ / (s √(1 − hᵢ)), also called the internally studentised residual."""
        return pd.Series(self._standardised, self._index, copy=True)

    @property
    def studentised(self) -> pd.Series:
        """rᵢ with s estimated without row i: t on n − p − 1 df, under the normal linear model."""
        return pd.Series(_without_own_row(self._standardised, self.fit.df), self._index)

    @property
    def cooks_distance(self) -> pd.Series:
        """rᵢ² hᵢ / (k (1 − hᵢ)), for k coefficients."""
        return pd.Series(self._cooks_distance, self._index, copy=True)

    @property
    def press(self) -> float:
        """Σ wᵢ (eᵢ / (1 − hᵢ))², the sum of squared errors in predicting each row from the rest."""
        return float(np.sum((self._residuals / one_minus(self._leverage)) ** 2))

    @property
    def outlier_p_value(self) -> pd.Series:
        """Each row's two-sided p-value, times n (Bonferroni) for having looked at every row."""
        alone = tail_probability(self.studentised.to_numpy(), self.fit.df - 1)
        return pd.Series(np.minimum(alone * len(alone), 1), self._index)

    @property
    def coef_change(self) -> pd.DataFrame:
        """b − b₍ᵢ₎, or DFBETA: each coefficient less its value when the row is left out."""
        fit, rows = self.fit, self.fit.working_weights > 0
        pull = np.sqrt(fit.working_weights[rows]) * self._residuals / one_minus(self._leverage)
        change = (fit.design.X[rows] @ fit.root * pull[:, None]) @ fit.root.T
        return pd.DataFrame(change, self._index, fit.design.terms)

    def row_table(self) -> pd.DataFrame:
        """A row per fitted row: leverage, standardised, studentised, cooks_distance."""
        names = ("leverage", "standardised", "studentised", "cooks_distance")
        columns = {name: getattr(self, name).to_numpy() for name in names}
        return pd.DataFrame(columns, self._index)

    def _report(self) -> Report:
        table = self.row_table().sort_values("cooks_distance", ascending=False, na_position="first")
        top = table.head(_ROWS_SHOWN)
        notes = [
            f"The {len(top)} most influential of {len(table)} rows; mean leverage "
            f"{format_number(self.leverage.mean())}, PRESS = {format_number(self.press)}"
        ]
        if np.isnan(self.press):
            notes.append("A row of leverage 1 cannot be predicted from the others")
        columns = {name: top[name].to_numpy() for name in top.columns}
        title = f"Influence: {self.fit.design.formula}"
        return Report(title, [str(label) for label in top.index], columns, notes)


def influence(fit: LeastSquaresModel) -> Influence:
    """Leverage, studentised residuals, Cook's distance and PRESS for every fitted row.

    All follow from b − b₍ᵢ₎ = (XᵀWX)⁻¹xᵢwᵢeᵢ / (1 − hᵢ), which is exact for a linear model. For a
    generalized one it is a one-step approximation, and the residuals are Pearson's. Rows are
    removed one at a time, so several odd rows together can hide each other.

    As in R, a row is left out whole, however many individuals its weight or trials stand for.
    Rows of zero weight are ignored. A row of leverage 1 gets NaN, and makes PRESS NaN.

    Parameters
    ----------
    fit : a linear or generalized linear model
        Any sandwich covariance is ignored.

    References
    ----------
    Cook (1977), *Technometrics* 19, 15-18.

    Examples
    --------
    >>> import statbook as sb
    >>> distance = sb.influence(sb.ols("dist ~ speed", sb.datasets.load("cars"))).cooks_distance
    >>> print(distance.idxmax(), distance.max().round(2))
    48 0.34
    """
    fit = model_based(fit, "influence")
    # The dispersion is the factor by which the model's covariance exceeds (XᵀWX)⁻¹.
    sigma = fit.solution.se[0] / np.linalg.norm(fit.root[0])
    if sigma == 0:
        raise ValueError("The fit is exact, so there are no residuals to judge.")
    rows = fit.working_weights > 0
    X, e = whitened(fit.design.X[rows], fit.working_residuals[rows], fit.working_weights[rows])
    h, r, D = leave_one_out(X, fit.root, e, sigma)
    # A falling link gives the working residual the opposite sign to observed minus fitted.
    sign = np.sign(fit.family.link.slope(fit.predictor().eta[rows]))
    return Influence(fit, fit.design.index[rows], h, e, sign * r, D)


def _without_own_row(standardised: Array, df: float) -> Array:
    """Swap s for s₍ᵢ₎. A known dispersion, which has infinite df, stays as it is."""
    if df <= 1:
        return np.full_like(standardised, np.nan)
    rss_kept = 1 - standardised**2 / df
    with np.errstate(divide="ignore"):  # infinite if the other rows fit exactly
        return standardised * np.sqrt((1 - 1 / df) / np.where(rss_kept < 1e-12, 0, rss_kept))
