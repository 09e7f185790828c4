"""The Cox model: its partial likelihood, the fit on arrays, and the fit through a formula."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.blocks import fit_in_blocks
from statbook.core.checks import Array, as_numbers, check_labels, check_option, replication_shape
from statbook.core.coefficients import CoefficientsWithCovariance
from statbook.core.errors import AliasedColumnsError, ConvergenceError, SeparationError, listing
from statbook.core.joint_test import upper_tail
from statbook.core.linalg import matvec, orthonormal_basis, vecmat, weighted_gram
from statbook.core.newton import Maximum, Slopes
from statbook.core.report import format_number, state_p
from statbook.formula.columns import named_frame
from statbook.formula.design import build_design
from statbook.formula.variables import RowValues
from statbook.generalized.separation import separating_direction
from statbook.results.ratio_model import RatioModel, maximise_from_zero, predictors
from statbook.survival.kaplan_meier import kaplan_meier
from statbook.survival.outcomes import as_codes, as_follow_up, read_event
from statbook.survival.risk_sets import RiskSets, risk_sets

Ties = Literal["efron", "breslow"]


def partial_likelihood(beta: Array, X: Array, sets: RiskSets) -> Slopes:
    """Cox's log partial likelihood, score and information, for each replication."""
    eta = matvec(X, beta)
    risk = np.exp(eta - eta.max(axis=-1, keepdims=True))  # scaled, so as not to overflow

    total = sets.totals(risk)  # for each event, over its risk set R
    loglik = sets.add_up(np.log(risk.take(sets.events) / total))

    # Each event time has d events, and a weighted mean x̄ of the predictors in R.
    d = sets.by_time(sets.ties)
    x_bar, among_ties = sets.means(X, risk, total)
    score = vecmat(sets.event, X) - vecmat(d, x_bar)

    # The information adds up the covariances of x in the risk sets: mean of xxᵀ, less x̄x̄ᵀ.
    expected = risk * sets.while_at_risk(1 / total)
    information = weighted_gram(X, expected) - weighted_gram(x_bar, d)
    information -= among_ties.mT @ among_ties  # nothing, except by Efron's rule for ties
    return Slopes(loglik, score, information)


class Search(NamedTuple):
    """A block of fits. `X` is the design that was searched: sorted, centred and times `basis`."""

    top: Maximum
    basis: Array
    X: Array
    sets: RiskSets


def _search(X: Array, time: Array, event: Array, strata: Array | None, ties: Ties) -> Search:
    """Fit one data set, or say why it has no estimate. In a block of them, that gives NaN."""
    (n, p), is_single = X.shape[-2:], time.ndim == 1
    if not 0 < p < n:
        raise ValueError(f"A Cox model needs a predictor, and more rows ({n}) than columns ({p}).")
    if is_single and not event.any():
        raise ValueError("There are no events, so there is nothing to fit.")
    sets = risk_sets(time.reshape(-1, n), event.reshape(-1, n), strata, efron=ties == "efron")
    # Sort the rows. The transposes store each column in one piece, which makes its sums quick.
    X = X.reshape(-1, p).T.take(sets.order, axis=-1).T.reshape(-1, n, p)
    differences, sides = sets.comparisons(X)
    if is_single and len(constant := np.flatnonzero(~differences[0].any(axis=0))):
        raise ConstantColumnError(constant[:1].tolist())
    # In this basis the columns are uncorrelated, and their units cannot affect convergence.
    basis = orthonormal_basis(differences[0] if is_single else differences)
    X -= X.mean(axis=1, keepdims=True)
    X.mT[:] = basis.mT @ X.mT  # in place, to keep that layout

    def evaluate(beta: Array, which: Array) -> Slopes:
        if len(which) == len(X):
            return partial_likelihood(beta, X, sets)
        return partial_likelihood(beta, X[which], sets.take(which))

    top = maximise_from_zero(evaluate, X)
    for r in np.flatnonzero(top.is_flat & (is_single | ~top.failed)):
        try:
            _refuse_monotone(differences[r], sides[r])
        except ValueError:
            if is_single:
                raise
            top.root[r] = np.nan
    if is_single and top.failed[0]:
        raise ConvergenceError(
            "The partial likelihood could not be maximised. Look for an extreme value of a "
            "predictor: hazard ratios beyond about 1e300 cannot be computed."
        )
    top.point[top.failed] = top.loglik[top.failed] = np.nan
    return Search(top, basis, X, sets)


def _refuse_monotone(differences: Array, sides: Array) -> None:
    if (direction := separating_direction(differences, sides)) is not None:
        raise SeparationError(
            np.flatnonzero(direction).tolist(),
            "a monotone likelihood: each event befalls a row at the same extreme of its risk set, "
            "as when a group has no events",
            "Leave the term out. For a factor, you can also merge sparse levels, move it to "
            "strata=, or compare its groups with log_rank().",
        )


class ConstantColumnError(AliasedColumnsError):
    """A predictor never differs between rows that are at risk together."""

    def __str__(self) -> str:
        return (
            f"Column {listing(self.columns)} is constant within every risk set, so the baseline "
            "hazard absorbs it. Leave out intercepts, and terms that the strata determine."
        )


@dataclass(frozen=True, repr=False, eq=False)
class ProportionalHazards(CoefficientsWithCovariance):
    """The result of `proportional_hazards`: log hazard ratios `coef` (..., p), and their `cov`."""

    coef: Array
    cov: Array
    loglik: Array

    df = np.inf
    _title = "Cox model"

    @property
    def failed(self) -> Array:
        """Which replications have no finite, unique estimate. Their results are NaN."""
        return np.isnan(self.loglik)


def proportional_hazards(
    X: ArrayLike,
    time: ArrayLike,
    *,
    event: ArrayLike,
    strata: ArrayLike | None = None,
    ties: Ties = "efron",
) -> ProportionalHazards:
    """Maximise Σ [xᵢᵀβ − log Σⱼ exp(xⱼᵀβ)], with i over the events and j over i's risk set.

    Parameters
    ----------
    X : (n, p) or (..., n, p)
        The predictors, with no column of ones.
    time, event : (n,) or (..., n)
        Leading axes are replications. Each has its own risk sets.
    strata : (n,), optional
        Labels. Each stratum has its own baseline hazard.

    References
    ----------
    Cox (1972), *Journal of the Royal Statistical Society B* 34, 187–220.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.proportional_hazards([[1], [0], [1], [0]], [1, 2, 3, 4], event=[1, 1, 1, 0])
    >>> print(fit.coef.round(3), fit.se.round(3))
    [0.941] [1.24]
    """
    check_option("ties", ties, ("efron", "breslow"))
    check_labels(X=X, time=time, event=event, strata=strata)
    X, (time, event) = as_numbers("X", X, min_axes=2), as_follow_up(time, event)
    n, p = X.shape[-2:]
    if time.shape[-1] != n:
        raise ValueError(f"X has {n} rows, but time has shape {time.shape}.")
    codes = None if strata is None else as_codes("strata", strata, n)[0]
    shape = replication_shape(X=X.shape[:-2], time=time.shape[:-1])
    X = np.broadcast_to(X, (*shape, n, p))
    time, event = (np.broadcast_to(values, (*shape, n)) for values in (time, event))

    def fit(which: Array) -> tuple[Array, Array, Array]:
        block = np.unravel_index(which, shape) if shape else ()
        top, basis, _, _ = _search(X[block], time[block], event[block], codes, ties)
        root = basis @ top.root
        return matvec(basis, top.point), root @ root.mT, top.loglik

    return ProportionalHazards(*fit_in_blocks(fit, shape, n))


@dataclass(frozen=True, repr=False, eq=False)
class CoxModel(RatioModel):
    """The result of `cox`. Coefficients are log hazard ratios, and there is no intercept.

    `predict` gives each row's hazard ratio to the `reference`, and `survival` gives its curve. In
    `row_table`, `fitted` is a row's cumulative hazard and `residual` is event − fitted. With one
    factor and no ties, `score_statistic` is the log-rank test. BIC counts events, as in R.
    """

    ties: Ties
    meaning: Sequence[str]
    _X: Array
    _sets: RiskSets

    _title = "Cox model"
    _RATIO = "hazard ratio"
    _MODEL_COLUMNS = (
        *("n_events", "loglik", "loglik_null", "aic"),
        *("lr_statistic", "lr_p_value", "score_statistic"),
    )

    @property
    def likelihood(self) -> str:
        return f"partial likelihood ({self.ties.title()} ties)"

    @property
    def n_events(self) -> int:
        return len(self._sets.events)

    @property
    def _sample_size(self) -> int:
        return self.n_events

    @property
    def fitted(self) -> pd.Series:
        """The number of events that the model expects of each row, in the time it was followed."""
        expected = self._expected(np.ones(self.n_events))[np.argsort(self._sets.order)]
        return pd.Series(expected, self.design.index, name="fitted")

    @property
    def residuals(self) -> pd.Series:
        """The martingale residuals: events observed, minus events expected."""
        return (self.design.extras["event"] - self.fitted).rename("residual")

    def hazard_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """exp(coef) as `estimate`, with the `low` and `high` ends of its Wald interval."""
        low, high = self.confidence_interval(level)
        return pd.DataFrame({"estimate": self.coef, "low": low, "high": high}).apply(np.exp)

    def survival(
        self, data: object, times: ArrayLike, *, strata: RowValues | None = None
    ) -> pd.DataFrame:
        """exp{−H₀(t) exp(xᵀb)}, with a row for each time and a column for each row of `data`.

        H₀ jumps at each event by one over its risk set's total of exp(xᵀb). Predictors of zero
        give the baseline curve. Times past a stratum's longest follow-up give NaN.
        """
        times = np.ravel(as_numbers("times", times))
        if strata is not None and "strata" not in self.design.extras:
            raise ValueError("strata was given, but the model has none.")
        rows, sets = self.design.at(data, strata=strata), self._sets
        X, fitted_X = rows.X[:, -len(self.terms) :], predictors(self.design)[0]
        # `_risk` is 1 for the fitted row with the greatest hazard, so compare with that row.
        risk = np.exp((X - fitted_X[sets.order[self._risk.argmax()]]) @ self.coef.to_numpy())
        strata_of_rows = rows.extras.get("strata", np.zeros(len(X)))

        hazard = np.full((len(times), len(X)), np.nan)
        for stratum in np.intersect1d(strata_of_rows, sets.stratum):
            own = np.flatnonzero(sets.stratum[sets.events] == stratum)[::-1]
            baseline = np.append(0, np.cumsum(1 / self._total[own]))
            reached = baseline[np.searchsorted(self._event_times[own], times, "right")]
            reached[times > sets.time[sets.stratum == stratum].max()] = np.nan
            hazard[:, strata_of_rows == stratum] = reached[:, None]
        return pd.DataFrame(np.exp(-hazard * risk), pd.Index(times, name="time"), rows.index)

    def schoenfeld_residuals(self, *, scaled: bool = False) -> pd.DataFrame:
        """Each event's predictors less their hazard-weighted mean in its risk set, by time.

        Scaled, they are b + events · Cov(b) · residual, and scatter about the coefficient's value
        at that time.
        """
        sets, times = self._sets, self._event_times
        residuals = self._schoenfeld @ np.linalg.inv(self.basis)
        if scaled:
            residuals = self.coef.to_numpy() + self.n_events * residuals @ self.cov.to_numpy()
        order = np.lexsort((sets.order[sets.events], times))
        return pd.DataFrame(residuals[order], pd.Index(times[order], name="time"), self.terms)

    def proportionality_test(self, *, against: Literal["km", "time"] = "km") -> pd.DataFrame:
        """Score tests that a coefficient drifts as β + θg(t): for each in turn, then for all.

        By default g is the pooled Kaplan–Meier curve just before t, so that a few late events
        cannot dominate. This is R's ``cox.zph(fit, terms = FALSE)``.
        """
        check_option("against", against, ("km", "time"))
        g = self._event_times
        if against == "km":
            curve = kaplan_meier(self.design.y, event=self.design.extras["event"])
            reached = np.searchsorted(curve.time, g, side="right")
            g = np.append(1, curve.estimate)[reached - 1]
        g = g - g.mean()
        shared, whole = self._information(g), self._information(g**2)
        variance = whole - shared @ np.linalg.solve(self._information(np.ones_like(g)), shared)
        if np.ptp(g) == 0 or np.linalg.eigvalsh(variance)[0] <= 1e-10 * np.trace(whole):
            raise ValueError("There are too few distinct event times to test for a drift.")
        score, to_terms = g @ self._schoenfeld, np.linalg.inv(self.basis)
        each = (score @ to_terms) ** 2 / np.diag(to_terms.T @ variance @ to_terms)
        statistic = np.append(each, score @ np.linalg.solve(variance, score))
        df = np.append(np.ones(len(each), dtype=int), len(each))
        columns = {"statistic": statistic, "df": df, "p_value": upper_tail(statistic, df)}
        return pd.DataFrame(columns, [*self.terms, "(all)"])

    # The pieces of `partial_likelihood` at the estimate, for the curves, residuals and test above.

    @cached_property
    def _risk(self) -> Array:
        eta = self._X @ self.solution.point[0]
        return np.asarray(np.exp(eta - eta.max()))

    @cached_property
    def _total(self) -> Array:
        return self._sets.totals(self._risk)

    @cached_property
    def _means(self) -> tuple[Array, Array]:
        x_bar, among_ties = self._sets.means(self._X, self._risk, self._total)
        return x_bar[0], among_ties[0]

    @property
    def _event_times(self) -> Array:
        return np.asarray(self._sets.time[self._sets.last].repeat(self._sets.ties))

    @property
    def _schoenfeld(self) -> Array:
        x_bar = self._means[0].repeat(self._sets.ties, axis=0)
        return np.asarray(self._X[0, self._sets.events] - x_bar)

    def _expected(self, weights: Array) -> Array:
        return np.asarray(self._risk * self._sets.while_at_risk(weights / self._total))[0]

    def _information(self, weights: Array) -> Array:
        """With a weight for each event, which tied events share."""
        (x_bar, among_ties), d = self._means, self._sets.ties
        by_time = weights[d.cumsum() - 1]
        squares = weighted_gram(x_bar, d * by_time)
        if len(among_ties):
            squares += weighted_gram(among_ties, by_time)
        return np.asarray(weighted_gram(self._X[0], self._expected(weights)) - squares)

    def _notes(self) -> list[str]:
        strata = self.design.levels.get("strata")
        return [
            f"n = {self.nobs}{'' if strata is None else f' in {len(strata)} strata'}, "
            f"{self.n_events} events, {self.ties.title()} ties; intervals are 95%",
            f"Likelihood ratio {format_number(self.lr_statistic)} on {len(self.terms)} df, "
            f"{state_p(self.lr_p_value)}",
            *self.meaning,
        ]


def cox(
    formula: str,
    data: pd.DataFrame | dict[str, Any],
    *,
    event: RowValues | None = None,
    strata: RowValues | None = None,
    ties: Ties = "efron",
) -> CoxModel:
    """Fit the hazard h(t | x) = h₀(t) exp(xᵀβ), leaving the baseline h₀ unspecified.

    Censoring must be on the right and, given x, independent of the event. Everyone is followed
    from time zero, with fixed predictors. An infinite estimate is a `SeparationError`.

    Parameters
    ----------
    formula : str
        Such as ``"days ~ treatment + age"``. The response is the time followed.
    event : column name, expression or array
        1, True or (in a column) "yes" where the time ended in the event, and 0, False or "no"
        where it was censored. For other codes give a condition, such as ``"status == 'dead'"``.
    strata : column name or labels, optional
        Each stratum has its own baseline hazard.
    ties : {"efron", "breslow"}
        Efron's rule is the less biased, and is R's default.

    References
    ----------
    Cox (1972), *Journal of the Royal Statistical Society B* 34, 187–220.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.cox("weeks ~ treatment", sb.datasets.load("leukaemia"), event="relapsed")
    >>> fit.hazard_ratios().round(2)
                       estimate   low  high
    treatment[T.6-MP]      0.21  0.09  0.47
    """
    check_option("ties", ties, ("efron", "breslow"))
    event, meaning = read_event(event, frame := named_frame(data))
    design = build_design(formula, frame, event=event, strata=strata)
    time, happened = as_follow_up(design.y, design.extras["event"])
    X, terms = predictors(design)
    try:
        top, basis, X, sets = _search(X, time, happened, design.extras.get("strata"), ties)
    except (AliasedColumnsError, SeparationError) as error:
        raise type(error)([terms[int(j)] for j in error.columns], *error.args[1:]) from None
    return CoxModel(design, top, basis, ties, meaning, X, sets)
