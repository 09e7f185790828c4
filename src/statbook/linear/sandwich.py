"""Sandwich covariances: standard errors that need no model of the variance."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, check_labels, check_option, checked_arrays
from statbook.core.coefficients import CoefficientsWithCovariance
from statbook.core.families import Family
from statbook.core.linalg import square_root
from statbook.core.report import Report, dropped_note
from statbook.formula.design import Design
from statbook.formula.time_order import time_order
from statbook.formula.variables import RowValues
from statbook.linear.few_clusters import CR2, ClusteredModel, cluster_codes, cr2
from statbook.linear.least_squares import weighted_least_squares, whitened
from statbook.linear.ols import LinearModel
from statbook.results.model import LeastSquaresModel

Kind = Literal["HC0", "HC1", "HC2", "HC3", "cluster", "newey_west"]


def sandwich(bread: Array, scores: Array) -> Array:
    """Covariance that stays valid when the variance model is wrong: B (SᵀS) Bᵀ.

    `scores` has one row per independent unit. Leading axes are replications.

    Examples
    --------
    For the mean of 1, 2 and 6 the bread is 1/n, and the scores are the residuals:

    >>> sandwich(np.array([[1 / 3]]), np.array([[-2.0], [-1.0], [3.0]])).round(3)
    array([[1.556]])
    """
    meat = scores.mT @ scores
    return bread @ meat @ bread.mT


def row_scores(Q: Array, e: Array, kind: Kind, n: Array | int, copies: Array | int = 1) -> Array:
    """Each row's score qᵢeᵢ, with its residual enlarged as HC1, HC2 or HC3 asks.

    Q is √W X root, whose columns are orthonormal, and e is √W times the residuals. The matching
    bread is `root`: working in this basis avoids squaring the condition number of X.
    """
    if kind == "HC1":
        e = e * np.sqrt(n / (n - Q.shape[-1]))
    elif kind in ("HC2", "HC3"):
        left = one_minus(np.einsum("...j,...j->...", Q, Q) / copies)
        e = e / (left if kind == "HC3" else np.sqrt(left))
    return Q * (e / np.sqrt(copies))[..., None]


def one_minus(leverage: Array) -> Array:
    """1 − h, or NaN for a row that the fit must pass through, whatever its response."""
    return np.where(leverage > 1 - 1e-10, np.nan, 1 - leverage)


def cluster_scores(Q: Array, e: Array, codes: Array, correction: CR2 | None) -> Array:
    """Each cluster's sum of scores: corrected by CR2, or else by the customary factor."""
    if correction is not None:
        return cluster_sums(correction.stretched * e[..., None], codes)
    (n, p), G = Q.shape[-2:], int(codes.max()) + 1
    return np.asarray(
        cluster_sums(Q * e[..., None], codes) * np.sqrt(G / (G - 1) * (n - 1) / (n - p))
    )


def cluster_sums(scores: Array, codes: Array) -> Array:
    """Add up the rows of `scores` that share a code."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    return np.add.reduceat(scores.take(order, axis=-2), sizes.cumsum() - sizes, axis=-2)


def window_sums(scores: Array, steps: Array, lag: int) -> Array:
    """Sums over every window of lag + 1 time steps, divided by √(lag + 1).

    Rows j steps apart share lag + 1 − j windows, which gives Newey and West's weights.
    """
    # No window spans a gap longer than itself, so such gaps can be shortened.
    width = lag + 1
    places = np.concatenate([[width], np.minimum(steps[1:] - steps[:-1], width)]).cumsum()
    # Time runs along the last axis here, where running totals are quickest.
    running = np.zeros((*scores.mT.shape[:-1], places[-1] + width))
    running[..., places] = scores.mT
    running.cumsum(axis=-1, out=running)
    sums = running[..., width:] - running[..., :-width]
    sums /= np.sqrt(width)
    return sums.mT


@dataclass(frozen=True, repr=False, eq=False)
class SandwichLeastSquares(CoefficientsWithCovariance):
    """The result of `sandwich_least_squares`. Leading axes of the arrays are replications.

    Attributes
    ----------
    df : (...), or (..., p) for corrected clusters
        The degrees of freedom of tests and intervals.
    """

    coef: Array
    cov: Array
    df: Array
    kind: Kind

    @property
    def failed(self) -> Array:
        """Which replications had dependent columns or, for HC2 and HC3, a row of leverage 1."""
        return np.isnan(self.se.sum(axis=-1))

    @property
    def _title(self) -> str:
        return f"Least squares, {self.kind} standard errors"


def sandwich_least_squares(
    X: ArrayLike,
    y: ArrayLike,
    *,
    kind: Kind | None = None,
    weights: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    corrected: bool = True,
    lag: int | None = None,
) -> SandwichLeastSquares:
    """Least squares with the covariance (XᵀX)⁻¹ Xᵀ diag(eᵢ²) X (XᵀX)⁻¹, or a relative of it.

    Parameters
    ----------
    X, y, weights
        As for `least_squares`. Leading axes are replications.
    kind, corrected, lag
        As for `with_sandwich`. For Newey–West the rows are successive times.
    cluster : (n,), optional
        A label for each row, the same in every replication.

    References
    ----------
    MacKinnon and White (1985), *Journal of Econometrics* 29, 305-325.

    Examples
    --------
    >>> import statbook as sb
    >>> X = [[1, 0], [1, 1], [1, 2], [1, 3]]
    >>> sb.sandwich_least_squares(X, [1, 3, 4, 8], kind="HC0").se.round(3)
    array([0.278, 0.254])
    """
    kind = _chosen_kind(kind, cluster, corrected, lag)
    check_labels(X=X, y=y, weights=weights, cluster=cluster)
    X, given, _ = checked_arrays(X, y=y, weights=weights)
    y, weights = given["y"], given.get("weights")
    fit, (n, p) = weighted_least_squares(X, y, weights), X.shape[-2:]
    if np.any(fit.df < 1):
        raise ValueError(f"Standard errors for {p} coefficient(s) need at least {p + 1} rows.")
    residuals = fit.residuals * (fit.rss != 0)[..., None]  # an exact fit leaves only rounding
    Q, e = whitened(X @ fit.root, residuals, weights)

    df = fit.df
    if cluster is not None:
        if np.any(fit.df + p < n):
            raise ValueError("With cluster=, leave out the rows whose weight is zero.")
        codes = cluster_codes(cluster, n)
        correction = cr2(Q, codes, weights=weights) if corrected else None
        scores = cluster_scores(Q, e, codes, correction)
        if correction is None:
            df = np.minimum(df, codes.max())
        else:
            df = np.broadcast_to(correction.df(fit.root), fit.coef.shape)
    else:
        scores = row_scores(Q, e, kind, (fit.df + p)[..., None])
        if scores.ndim == 2:
            _refuse_full_leverage(scores, kind, pd.RangeIndex(n))
        if lag is not None:
            _check_lag(lag, int(np.min(fit.df)) + p)
            scores = window_sums(scores, np.arange(n), lag)
    return SandwichLeastSquares(fit.coef, sandwich(fit.root, scores), df, kind)


@dataclass(frozen=True, repr=False, eq=False)
class SandwichModel(ClusteredModel, LeastSquaresModel):
    """The result of `with_sandwich`.

    Attributes
    ----------
    original : LeastSquaresModel
        The fit as it was, with its model-based standard errors.
    df : float, or Series for corrected clusters
        The degrees of freedom of tests and intervals.
    meat : (p, p)
        The matrix M in cov = root M rootᵀ.
    """

    design: Design
    original: LeastSquaresModel
    kind: Kind
    meat: Array
    correction: CR2 | None
    uncorrected_df: float
    description: str

    @property
    def coef(self) -> Any:
        return self.original.coef

    @property
    def family(self) -> Family:
        return self.original.family

    @property
    def frequencies(self) -> Array:
        return self.original.frequencies

    @property
    def cdf(self) -> Any:
        """The original fit's distribution function, if it has one."""
        return self.original.cdf  # type: ignore[attr-defined]

    @property
    def cov_root(self) -> Array:
        return self.root @ square_root(self.meat)

    @property
    def fitted(self) -> pd.Series:
        return self.original.fitted

    @property
    def residuals(self) -> pd.Series:
        return self.original.residuals

    def model_table(self) -> pd.DataFrame:
        """The original fit's row, less its F test, which rests on the model-based covariance."""
        table = self.original.model_table()
        return table.drop(columns=["f_statistic", "f_p_value"], errors="ignore")

    @property
    def _why_no_prediction_interval(self) -> str:
        return (
            "A prediction interval needs the variance of the new observation, and a sandwich has "
            "no model for that."
        )

    @property
    def root(self) -> Array:
        return self.original.root

    @property
    def working_weights(self) -> Array:
        return self.original.working_weights

    @property
    def working_residuals(self) -> Array:
        return self.original.working_residuals

    def _row_columns(self) -> dict[str, Any]:
        return self.original._row_columns()

    @property
    def _title(self) -> str:
        return self.original._title

    def _report(self) -> Report:
        summary = f"n = {self.nobs}, {self.description}; intervals are 95%"
        notes = [summary, *dropped_note(self.dropped)]
        return Report(self.original._report().title, self.terms, self._term_columns(), notes)


def with_sandwich(
    fit: LeastSquaresModel,
    *,
    kind: Kind | None = None,
    cluster: RowValues | None = None,
    corrected: bool = True,
    lag: int | None = None,
    order: RowValues | None = None,
) -> SandwichModel:
    """The same fit, with the covariance (XᵀWX)⁻¹ (Σ sᵢsᵢᵀ) (XᵀWX)⁻¹, where sᵢ = wᵢeᵢxᵢ.

    These standard errors hold in large samples even if the variances are not what the model
    says. They run small when a few rows have most of the leverage.

    Parameters
    ----------
    fit : a linear or generalized linear model
    kind : {"HC0", "HC1", "HC2", "HC3", "cluster", "newey_west"}, optional
        HC3, unless `cluster` or `lag` is given. HC0 uses eᵢ² as it is, HC1 multiplies it by
        n/(n − p), HC2 divides it by 1 − hᵢ and HC3 by (1 − hᵢ)², where hᵢ is the leverage. In a
        model for counts or yes/no outcomes, these take a whole-number weight w for w independent
        copies of the row, as the fit does. To keep a row as one unit, make it its own cluster.
    cluster : column name, expression or array, optional
        Labels of G independent groups. Scores are summed within each. No sandwich can measure
        the noise in a term that rests on one cluster alone, such as that cluster's dummy.
    corrected : bool
        For clusters. By default the covariance is CR2, and each term has Satterthwaite's degrees
        of freedom, as in R's clubSandwich. If False, the plain covariance is multiplied by
        G/(G − 1) · (n − 1)/(n − p), and tests have at most G − 1 df. Those tests reject too
        often when clusters are few or unequal.
    lag : int, optional
        For Newey–West: rows j ≤ lag steps apart contribute with weight 1 − j/(lag + 1). There
        is no prewhitening and no small-sample factor.
    order : column name, expression or array, optional
        For Newey–West: the time of each row, if the data are not in order or skip some times.
        A row that the fit dropped leaves a gap.

    References
    ----------
    White (1980), *Econometrica* 48, 817-838. Newey and West (1987), *Econometrica* 55, 703-708.
    Bell and McCaffrey (2002), *Survey Methodology* 28, 169-181.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.ols("dist ~ speed", sb.datasets.load("cars"))
    >>> print(fit.se["speed"].round(3), sb.with_sandwich(fit).se["speed"].round(3))
    0.416 0.428
    """
    fit, kind = model_based(fit, "with_sandwich"), _chosen_kind(kind, cluster, corrected, lag)
    design, weights = fit.design, fit.working_weights
    if order is not None and kind != "newey_west":
        raise ValueError(f"order= belongs to kind='newey_west', and has no use in {kind!r}.")
    Q, e = whitened(design.X @ fit.root, fit.working_residuals, weights)
    e = e * fit.se.any()  # an exact fit leaves rounding error, which must not pass for evidence
    rows, df, correction = weights > 0, fit.df, None

    if cluster is not None:
        codes = cluster_codes(design.codes_of("cluster", cluster)[rows], int(rows.sum()))
        correction = _correction(fit, Q, rows, codes) if corrected else None
        scores = cluster_scores(Q[rows], e[rows], codes, correction)
        df = min(df, len(scores) - 1)
        form = "CR2" if corrected else "uncorrected"
        description = f"{form} standard errors from {len(scores)} clusters"
    elif lag is not None:
        series = time_order(design, order)
        _check_lag(lag, len(series.rows))
        scores = window_sums((Q * e[:, None])[series.rows], series.steps, lag)
        gaps = f" and {series.gaps} gap(s)" if series.gaps else ""
        description = f"Newey–West standard errors with lag {lag}{gaps}"
    else:
        copies = _copies(fit)[rows]
        scores = row_scores(Q[rows], e[rows], kind, copies.sum(), copies)
        _refuse_full_leverage(scores, kind, design.index[rows])
        description = f"{kind} standard errors"
    return SandwichModel(design, fit, kind, scores.T @ scores, correction, df, description)


def model_based(fit: object, tool: str) -> LeastSquaresModel:
    """The regression behind `fit`, without any sandwich."""
    if not isinstance(fit, LeastSquaresModel):
        raise ValueError(
            f"{tool}() takes a fit from ols(), feasible_wls(), glm() or negative_binomial(), "
            f"because its formulas are for those models. This is a {type(fit).__name__}."
        )
    return fit.original if isinstance(fit, SandwichModel) else fit


def linear_model(fit: object, tool: str) -> LinearModel:
    """The linear model behind `fit`, for a test of its residuals."""
    linear = fit.original if isinstance(fit, SandwichModel) else fit
    if not isinstance(linear, LinearModel):
        raise ValueError(
            f"{tool}() takes a fit from ols() or feasible_wls(), because its p-value is for "
            f"least-squares residuals. This is a {type(linear).__name__}."
        )
    return linear


def _correction(fit: LeastSquaresModel, Q: Array, rows: Array, codes: Array) -> CR2:
    weights = fit.working_weights[rows]
    if isinstance(fit, LinearModel):
        return cr2(Q[rows], codes, weights=weights if np.ptp(weights) else None)
    slope = fit.family.link.slope(fit.predictor().eta[rows])
    return cr2(Q[rows], codes, variances=slope**2 / weights)


def _copies(fit: LeastSquaresModel) -> Array:
    """How many identical rows each stands for. With fractions, a row is an average instead."""
    y, ones = fit.design.y, np.ones(len(fit.design.y))
    weights = fit.design.extras.get("weights", ones)
    are_copies = fit.family.is_discrete and not (np.any(weights % 1) or np.any(y % 1))
    return weights if are_copies else ones


def _chosen_kind(kind: Kind | None, cluster: object, corrected: bool, lag: int | None) -> Kind:
    """The kind that the options ask for, once they are seen to agree."""
    if kind is None:
        kind = "cluster" if cluster is not None else "HC3" if lag is None else "newey_west"
    check_option("kind", kind, get_args(Kind))
    check_option("corrected", corrected, (True, False))
    for owner, name, value in [("cluster", "cluster", cluster), ("newey_west", "lag", lag)]:
        if kind == owner and value is None:
            raise ValueError(f"kind={kind!r} needs {name}=.")
        if kind != owner and value is not None:
            raise ValueError(f"{name}= belongs to kind={owner!r}, and has no use in {kind!r}.")
    if not corrected and kind != "cluster":
        raise ValueError("corrected= belongs to cluster=. For single rows, use kind='HC0'.")
    return kind


def _check_lag(lag: int, n: int) -> None:
    if not (isinstance(lag, Integral) and 0 <= lag < n):
        raise ValueError(f"lag must be a whole number from 0 to {n - 1}, not {lag!r}.")


def _refuse_full_leverage(scores: Array, kind: Kind, index: pd.Index) -> None:
    if (is_undefined := np.isnan(scores[:, 0])).any():
        raise ValueError(
            f"Row {index[is_undefined.argmax()]} has leverage 1, as the only row of a factor's "
            f"level does. Its residual is zero whatever its variance, so {kind} is undefined. "
            "Leave it out, or merge its level."
        )
