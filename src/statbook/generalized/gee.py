"""Generalized estimating equations: a model for the mean of rows that come in clusters."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_labels, check_option
from statbook.core.coefficients import CoefficientsWithCovariance
from statbook.core.errors import ConvergenceError
from statbook.core.families import Family, as_family
from statbook.core.linalg import inverse_root, matvec, square_root, times_inverse, vecmat
from statbook.core.links import Link
from statbook.core.report import format_number
from statbook.formula.columns import label_codes
from statbook.formula.design import Design
from statbook.formula.variables import RowValues, raw_column
from statbook.generalized.irls import irls
from statbook.generalized.response import event_note, family_design
from statbook.generalized.working_correlation import CORRELATIONS, WorkingCorrelation
from statbook.linear.few_clusters import CR2, ClusteredModel, cluster_codes, cr2
from statbook.linear.sandwich import cluster_sums, sandwich
from statbook.results.model import Data

Correlation = Literal["independence", "exchangeable", "ar1"]


class Step(NamedTuple):
    """How far β should move, and what was found on the way. D and e are whitened."""

    change: Array
    D: Array
    e: Array
    root: Array
    alpha: Array
    dispersion: Array


def gee_step(
    X: Array, y: Array, eta: Array, weights: Array, family: Family, R: WorkingCorrelation
) -> Step:
    """Estimate α from the residuals, then move β by (Σ DᵀV⁻¹D)⁻¹ Σ DᵀV⁻¹(y − μ)."""
    mu = family.link.mean(eta)
    sd = np.sqrt(family.variance(mu) / weights)
    pearson = (y - mu) / sd
    dispersion = np.mean(pearson**2, axis=-1)
    alpha = R.estimate(pearson / np.sqrt(dispersion)[..., None])

    # Dividing by sd and whitening apply V^(−1/2), which leaves a step of ordinary least squares.
    D = R.whiten(X * (family.link.slope(eta) / sd)[..., None], alpha)
    e = R.whiten(pearson[..., None], alpha)[..., 0]
    root = inverse_root(D.mT @ D)
    change = times_inverse(root, vecmat(e, D))
    return Step(change, D, e, root, alpha, dispersion)


@dataclass(frozen=True, repr=False, eq=False)
class EstimatingEquations(CoefficientsWithCovariance):
    """The result of `estimating_equations`. Leading axes of every array are replications.

    Attributes
    ----------
    coef, se, naive_se : (..., p)
        `se` is from the sandwich. `naive_se` trusts the working variance and correlation.
    alpha, dispersion : (...)
        The working correlation's parameter, and the mean squared Pearson residual.
    df : (..., p), or infinite if uncorrected
        The degrees of freedom of tests and intervals.
    fell_back : (...)
        Which fits found no usable α, and so assume independence.
    root : (..., p, p)
        A matrix with root @ root.T = (Σ DᵀV⁻¹D)⁻¹.
    """

    coef: Array
    root: Array
    scores: Array
    alpha: Array
    dispersion: Array
    fell_back: Array
    family: Family
    correlation: str
    correction: CR2 | None

    @property
    def cov(self) -> Array:
        return sandwich(self.root, self.scores)

    @property
    def naive_se(self) -> Array:
        return np.sqrt(self.dispersion[..., None] * np.vecdot(self.root, self.root))

    @cached_property
    def df(self) -> Array | float:
        return np.inf if self.correction is None else self.correction.df(self.root)

    @property
    def clusters(self) -> int:
        return int(self.scores.shape[-2])

    @property
    def failed(self) -> Array:
        """Which replications were exact, or had no solution. Their results are NaN."""
        return np.isnan(self.coef[..., 0])

    @property
    def _title(self) -> str:
        return f"GEE, {self.correlation} working correlation"


def estimating_equations(
    X: ArrayLike,
    y: ArrayLike,
    *,
    cluster: ArrayLike,
    correlation: Correlation = "exchangeable",
    corrected: bool = True,
    family: str | Family = "gaussian",
    link: str | Link | None = None,
    order: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    offset: ArrayLike | None = None,
) -> EstimatingEquations:
    """Solve Σ DᵀV⁻¹(y − μ) = 0 over clusters, where D = ∂μ/∂β and V is the working covariance.

    `X` is (n, p) or (..., n, p), and `y` is (n,) or (..., n). `cluster` and `order` are (n,),
    the same in every replication. See `gee` for the options and the limits.

    References
    ----------
    Liang and Zeger (1986), *Biometrika* 73, 13–22.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> y = [1, 2, 4, 5, 7, 8]
    >>> fit = sb.estimating_equations(np.ones((6, 1)), y, cluster=[1, 1, 2, 2, 3, 3])
    >>> print(fit.coef.round(2), fit.se.round(2), fit.alpha.round(2))
    [4.5] [1.73] 0.92
    """
    check_option("corrected", corrected, (True, False))
    check_labels(
        X=X, y=y, cluster=cluster, order=order, weights=weights, trials=trials, offset=offset
    )
    family = as_family(family, link)
    start = irls(X, y, family=family, weights=weights, trials=trials, offset=offset)
    n, p = start.fitted.shape[-1], start.coef.shape[-1]
    if np.min(start.df_residual) < n - p:
        raise ValueError("Leave out the rows that have no weight or no trials.")
    rows, R = _arrange(cluster, order, correlation, n, p)

    def per_row(values: ArrayLike | None, default: float) -> Array:
        return (np.asarray(default if values is None else values, float) * np.ones(n))[..., rows]

    X, y = np.asarray(X, dtype=float)[..., rows, :], per_row(y, 0) / per_row(trials, 1)
    prior = per_row(weights, 1) * per_row(trials, 1)
    # Starting from the fit that assumes independence, move in a basis where it is well scaled.
    Z, eta = X @ start.root, matvec(X, start.coef) + per_row(offset, 0)
    step, fell_back = _iterate(Z, y, eta, prior, family, R, corrected)

    size = np.mean(prior * y**2 / family.variance(start.fitted[..., rows]), axis=-1)
    failed = ~(step.dispersion > 1e-24 * size)
    if failed.ndim == 0 and failed:
        raise ConvergenceError("The fit is exact, so there are no errors to model.")
    blank = np.where(failed, np.nan, 1)
    root = step.root * blank[..., None, None]
    Q = step.D @ root
    correction = cr2(Q, R.codes) if corrected else None
    stretched = Q if correction is None else correction.stretched
    return EstimatingEquations(
        coef=(start.coef + matvec(start.root, step.change)) * blank[..., None],
        root=start.root @ root,
        scores=cluster_sums(stretched * step.e[..., None], R.codes),
        alpha=step.alpha * blank,
        dispersion=step.dispersion * blank,
        fell_back=fell_back & ~failed,
        family=family,
        correlation=correlation,
        correction=correction,
    )


@np.errstate(all="ignore")  # a replication that goes astray turns to NaN
def _iterate(
    X: Array,
    y: Array,
    eta: Array,
    weights: Array,
    family: Family,
    R: WorkingCorrelation,
    is_wary: bool,
) -> tuple[Step, Array]:
    """The last step, with the whole change in β; and which fits had to keep to independence."""
    shape, (n, p) = eta.shape[:-1], X.shape[-2:]
    X = X.reshape(-1, n, p)
    y, eta, weights = (a.reshape(-1, n) for a in np.broadcast_arrays(y, eta, weights))
    answer = gee_step(X, y, eta, weights, family, WorkingCorrelation(R.codes, R.times))
    which, moved, fell_back = np.arange(len(y)), np.zeros((len(y), p)), np.ones(len(y), bool)
    for _ in range(500):
        step = gee_step(X, y, eta, weights, family, R)
        moved, eta = moved + step.change, eta + matvec(X, step.change)
        is_possible = family.allows(family.link.mean(eta))
        is_moving = np.vecdot(step.change, step.change) > 1e-18 * step.dispersion
        is_done = is_possible & ~is_moving & ~(is_wary & R.is_lopsided(step.alpha))
        fell_back[which[is_done]] = False
        for kept, latest in zip(answer, step._replace(change=moved), strict=True):
            kept[which[is_done]] = latest[is_done]
        if not (goes_on := is_possible & is_moving).any():
            break
        if not goes_on.all():
            which, moved, X, y, eta, weights = (
                a[goes_on] for a in (which, moved, X, y, eta, weights)
            )
    return Step(*(a.reshape(shape + a.shape[1:]) for a in answer)), fell_back.reshape(shape)


def _arrange(
    cluster: ArrayLike, order: ArrayLike | None, correlation: str, n: int, p: int
) -> tuple[Array, WorkingCorrelation]:
    """The rows sorted by cluster and time, and the working correlation on them."""
    check_option("correlation", correlation, CORRELATIONS)
    codes = cluster_codes(cluster, n)
    times = np.arange(n) if order is None else as_numbers("order", order)
    if times.shape != (n,):
        raise ValueError(f"order needs one value for each of the {n} rows.")
    rows = np.lexsort((times, codes))
    if (clusters := codes.max() + 1) <= p:
        raise ValueError(
            f"A sandwich for {p} coefficient(s) needs more clusters than that, but there are "
            f"{clusters}. For one long series, use cochrane_orcutt() or with_sandwich(lag=...)."
        )
    if clusters == n and correlation != "independence":
        raise ValueError("Every cluster has one row, so there is no correlation to estimate.")
    return rows, CORRELATIONS[correlation](codes[rows], times if order is None else times[rows])


@dataclass(frozen=True, repr=False, eq=False)
class MarginalModel(ClusteredModel):
    """The result of `gee`.

    Attributes
    ----------
    coef, se, naive_se : Series
        `se` is from the sandwich. `naive_se` trusts the working variance and correlation.
    alpha, dispersion : float
        The working correlation's parameter, and the mean squared Pearson residual.
    df : Series, or infinite if uncorrected
        The degrees of freedom of each term's test and interval.
    """

    design: Design
    solution: EstimatingEquations
    event: object = None

    _MODEL_COLUMNS = ("clusters", "alpha", "dispersion")

    @property
    def naive_se(self) -> pd.Series:
        return self._by_term(self.solution.naive_se)

    @property
    def family(self) -> Family:
        return self.solution.family

    @property
    def root(self) -> Array:
        return self.solution.root

    @property
    def cov_root(self) -> Array:
        return self.root @ square_root(self.solution.scores.T @ self.solution.scores)

    @property
    def correction(self) -> CR2 | None:
        return self.solution.correction

    @property
    def uncorrected_df(self) -> float:
        return np.inf

    @property
    def alpha(self) -> float:
        return float(self.solution.alpha)

    @property
    def dispersion(self) -> float:
        return float(self.solution.dispersion)

    @property
    def clusters(self) -> int:
        return self.solution.clusters

    @property
    def _title(self) -> str:
        return f"GEE ({self.family.name}, {self.family.link.name} link)"

    def _notes(self) -> list[str]:
        correlation, form = self.solution.correlation, "CR2" if self.correction else "Uncorrected"
        alpha = "" if correlation == "independence" else f", alpha = {format_number(self.alpha)}"
        working = f"{correlation} correlation{alpha}"
        if self.solution.fell_back:
            working = f"no usable {correlation} correlation fits, so independence is assumed"
        return [
            f"n = {self.nobs} in {self.clusters} clusters; {working}",
            f"{form} sandwich standard errors; intervals are 95%",
            *event_note(self.design, self.event),
        ]


def gee(
    formula: str,
    data: Data,
    *,
    cluster: RowValues,
    correlation: Correlation = "exchangeable",
    corrected: bool = True,
    family: str | Family = "gaussian",
    link: str | Link | None = None,
    order: RowValues | None = None,
    weights: RowValues | None = None,
    trials: RowValues | None = None,
    offset: RowValues | None = None,
    event: object = None,
) -> MarginalModel:
    """Fit the population mean g(μ) = offset + Xβ to rows that come in independent clusters.

    The sandwich standard errors hold even if the working correlation is wrong. The mean must be
    right given all of a cluster's predictors, and no row may be missing because of a response.

    Parameters
    ----------
    cluster : column name, expression or array
        Labels for the groups. A group's rows need not be adjacent.
    correlation : {"exchangeable", "independence", "ar1"}
        The working correlation: α, 0, or αᵏ for rows k time steps apart. α is fitted by least
        squares to the products of all pairs in a cluster. "ar1" holds those in memory, and takes up
        to 40,000,000 of them, as in 2,000 clusters of 200 rows. If the equations have no solution
        with a valid α, as is common when clusters are few and unequal, the fit takes α = 0 and
        says so.
    corrected : bool
        By default each cluster's whitened residuals are enlarged to make up for its leverage
        (Kauermann and Carroll's correction, a form of CR2), and each term is tested by t with
        Bell and McCaffrey's degrees of freedom. An exchangeable α is also replaced by 0 if it is
        so negative that a row of the largest cluster counts four times one of the smallest. False
        gives the plain sandwich and normal tests of R's geepack, whose intervals are too short
        with fewer than about 40 clusters. Even the corrected ones are too short if one cluster
        holds most of the rows.
    order : column name, expression or array, optional
        Times, for "ar1". A step is the longest wait that divides every wait within a cluster. By
        default a cluster's rows are successive times, and an incomplete row leaves a gap.
    family, link, weights, trials, offset, event
        As for `glm`, but the dispersion is always estimated.

    References
    ----------
    Liang and Zeger (1986), *Biometrika* 73, 13–22. Kauermann and Carroll (2001), *Journal of the
    American Statistical Association* 96, 1387–1396. Bell and McCaffrey (2002), *Survey
    Methodology* 28, 169–181.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.gee("wheeze ~ mother_smokes", sb.datasets.load("ohio"), cluster="child")
    >>> print(fit.coef.iloc[1].round(3), fit.se.iloc[1].round(3), round(fit.alpha, 2))
    0.036 0.024 0.35
    """
    family = as_family(family, link)
    if cluster is None:
        raise ValueError("cluster must say which rows belong together.")
    extras = dict(cluster=cluster, order=order, weights=weights, trials=trials, offset=offset)
    design, event = family_design(formula, data, family, event, **extras)

    given: dict[str, Any] = dict(design.extras)
    if order is None and design.dropped:  # count the dropped rows too, so that they leave gaps
        codes = pd.Series(label_codes(raw_column("cluster", cluster, design.data))[0])
        given["order"] = codes.groupby(codes).cumcount().to_numpy()[design.variables.is_complete]
    with design.naming_columns():
        fit = estimating_equations(
            design.X,
            design.y,
            correlation=correlation,
            corrected=corrected,
            family=family,
            **given,
        )
    return MarginalModel(design, fit, event)
