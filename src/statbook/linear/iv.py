"""Instrumental variables: two-stage least squares, and its three diagnostics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from statbook.core.checks import (
    Array,
    as_numbers,
    check_labels,
    checked_arrays,
    replication_shape,
    row_labels,
)
from statbook.core.errors import AliasedColumnsError, listing
from statbook.core.joint_test import JointTest, f_test
from statbook.core.linalg import matvec, solve
from statbook.core.report import format_number
from statbook.core.squares import length
from statbook.formula.design import Design, build_design
from statbook.formula.variables import RowValues
from statbook.linear.least_squares import (
    LeastSquares,
    least_squares,
    residual_sum_of_squares,
    rows_that_count,
    weighted_least_squares,
    whitened,
)
from statbook.linear.ols import varying_response
from statbook.results.model import Data, Model

NEGLIGIBLE = 1e-26
"""A sum of squares below this share of the one it came from is rounding error."""


def second_stage(X: Array, X_hat: Array, y: Array, n: Array) -> LeastSquares:
    """b = (X̂ᵀX̂)⁻¹X̂ᵀy, where X̂ is X as the instruments predict it."""
    b, root = solve(X_hat, y)  # least squares; root @ root.T is (X̂ᵀX̂)⁻¹
    e = y - matvec(X, b)  # the errors are about X itself, not about X̂
    rss = residual_sum_of_squares(e, y, NEGLIGIBLE)
    df = n - X.shape[-1]
    s_e = np.sqrt(rss / np.where(df > 0, df, np.nan))
    se = s_e[..., None] * length(root)
    return LeastSquares(b, se, e, rss, s_e, df, root)


class UnidentifiedError(AliasedColumnsError):
    """The first stage's fitted columns are linearly dependent."""

    def __str__(self) -> str:
        return (
            f"The instruments do not move {listing(self.columns)} independently, so the model is "
            "not identified. Add an instrument that is related to them, or remove a term."
        )


@dataclass(frozen=True, repr=False, eq=False)
class TwoStage(LeastSquares):
    """The result of `two_stage_least_squares`, with the fields of `LeastSquares`.

    The residuals are y − Xb, and root @ root.T = (X̂ᵀWX̂)⁻¹.

    Attributes
    ----------
    first_stage : LeastSquares
        The regressions of X on Z. Its last replication axis runs over the columns of X.
    """

    first_stage: LeastSquares

    @property
    def _title(self) -> str:
        return "Two-stage least squares"


def two_stage_least_squares(
    X: ArrayLike, y: ArrayLike, *, instruments: ArrayLike, weights: ArrayLike | None = None
) -> TwoStage:
    """Regress X on the instruments Z, then y on the fitted X̂: b = (X̂ᵀX̂)⁻¹X̂ᵀy.

    Parameters
    ----------
    X : (..., n, p)
    y : (..., n)
        The design matrix and the response. Leading axes are replications.
    instruments : (..., n, q), with q ≥ p
        Columns unrelated to the error. Include each column of X that is, such as the ones.
    weights : (..., n), optional
        Inverse variances, used in both stages.

    Notes
    -----
    The standard errors assume independent errors of variance σ²/w. They are large-sample
    approximations, and poor ones if the instruments are weak.

    References
    ----------
    Angrist and Pischke (2009), *Mostly Harmless Econometrics*.

    Examples
    --------
    >>> import statbook as sb
    >>> X, Z = [[1, 1], [1, 2], [1, 3], [1, 6]], [[1, 0], [1, 0], [1, 1], [1, 1]]
    >>> sb.two_stage_least_squares(X, [1, 3, 7, 9], instruments=Z).coef.round(2)
    array([-1.,  2.])
    """
    check_labels(X=X, y=y, weights=weights, instruments=row_labels(instruments))
    X, given, _ = checked_arrays(X, y=y, weights=weights)
    y, w, Z = given["y"], given.get("weights"), as_numbers("instruments", instruments, min_axes=2)
    _check_shapes(X, Z)
    per_row = {"y": y.shape[:-1]} | ({} if w is None else {"weights": w.shape[:-1]})
    replication_shape(X=X.shape[:-2], instruments=Z.shape[:-2], **per_row)

    first, X_hat = _first_stage(X, Z, w)
    scaled_X, scaled_y = whitened(X, y, w)
    try:
        second = second_stage(scaled_X, whitened(X_hat, y, w)[0], scaled_y, rows_that_count(y, w))
    except AliasedColumnsError as error:
        raise UnidentifiedError(error.columns) from None
    fields = vars(second) | {"residuals": y - matvec(X, second.coef)}
    return TwoStage(**fields, first_stage=first)


def _first_stage(X: Array, Z: Array, w: Array | None) -> tuple[LeastSquares, Array]:
    """Regress each column of X on Z, as so many replications. Return the fits, and X̂."""
    if Z.ndim > 2 or (w is not None and w.ndim > 1):
        Z, w = Z[..., None, :, :], None if w is None else w[..., None, :]
    first = weighted_least_squares(Z, X.mT, w)
    fitted = X.mT - first.residuals
    # A column that the instruments miss entirely, or a failed first stage, must count as zeros.
    fitted[~(np.vecdot(fitted, fitted) > NEGLIGIBLE * np.vecdot(X.mT, X.mT))] = 0
    return first, fitted.mT


def _check_shapes(X: Array, Z: Array) -> None:
    (n, p), (rows, q) = X.shape[-2:], Z.shape[-2:]
    if rows != n:
        raise ValueError(f"X has {n} rows, but the instruments have {rows}.")
    if q < p:
        raise ValueError(
            f"{p} coefficients need at least {p} instruments, but there are {q}. Each term that "
            "is unrelated to the error must be listed too, as its own instrument."
        )
    if n <= q:
        raise ValueError(f"{q} instruments need more than {q} rows, but there are {n}.")


@dataclass(frozen=True, repr=False, eq=False)
class InstrumentalModel(Model):
    """The result of `iv`. `coef`, `se`, `statistic` and `p_value` are indexed by term.

    `cov` is σ̂²(X̂ᵀWX̂)⁻¹, where X̂ holds the fitted values of the first stage. `fitted` and
    `predict` use X itself: they give the mean response if x were set to those values.
    """

    design: Design
    instruments: Design
    solution: TwoStage

    _MODEL_COLUMNS = ("df", "sigma")

    @property
    def df(self) -> int:
        return int(self.solution.df)

    @property
    def sigma(self) -> float:
        return float(self.solution.sigma)

    @property
    def cov_root(self) -> Array:
        return self.sigma * self.solution.root

    @cached_property
    def first_stage(self) -> dict[str, JointTest]:
        """For each instrumented column, the F test that the outside instruments do not move it.

        With several such columns, each F can be large while they are moved only in step.
        """
        X, first, is_inside = self.design.X, self.solution.first_stage, ~self._is_endogenous
        df = (len(self.instruments.terms) - int(is_inside.sum()), int(first.df))
        tests = {}
        for j in np.flatnonzero(self._is_endogenous):
            term, inside_rss = self.design.terms[j], self._rss(X[:, is_inside], X[:, j])
            tests[term] = f_test(f"First stage for {term}", inside_rss, first.rss[j], df)
        return tests

    @cached_property
    def wu_hausman(self) -> JointTest:
        """The F test that least squares would do: add the first-stage residuals to its model."""
        X, y = self.design.X, self.design.y - self.design.extras.get("offset", 0)
        residuals = self.solution.first_stage.residuals[self._is_endogenous]
        added = (residuals * (self._weights > 0)).T
        # An identity such as experience = age − schooling makes these residuals dependent.
        added = linalg.orth(added / np.linalg.norm(added, axis=0), rcond=1e-9)
        df = (added.shape[1], self.df - added.shape[1])
        return f_test("Wu–Hausman", self._rss(X, y), self._rss(np.hstack([X, added]), y), df)

    @cached_property
    def sargan(self) -> JointTest | None:
        """n R² of the residuals on the instruments: do they agree? None if there is none spare."""
        if not (spare := len(self.instruments.terms) - len(self.design.terms)):
            return None
        left = self._rss(self.instruments.X, self.solution.residuals)
        r2 = max(1 - left / float(self.solution.rss), 0) if self.solution.rss else np.nan
        return JointTest("Sargan", float(self.nobs * r2), spare)

    @property
    def _weights(self) -> Array:
        return self.design.extras.get("weights", np.ones(len(self.design.y)))

    @cached_property
    def _is_endogenous(self) -> Array:
        """Which columns the instruments do not reproduce exactly."""
        return self.solution.first_stage.rss > NEGLIGIBLE * (self._weights @ self.design.X**2)

    def _rss(self, X: Array, y: Array) -> float:
        if X.shape[1] == 0:
            return float(self._weights @ y**2)
        return float(least_squares(X, y, weights=self.design.extras.get("weights")).rss)

    @property
    def _why_no_prediction_interval(self) -> str:
        return (
            "Here the error is related to x, so a new observation is not centred on the fitted "
            "line, which shows what would happen if x were set."
        )

    @property
    def _title(self) -> str:
        return "Two-stage least squares"

    def _notes(self) -> list[str]:
        tests = [*self.first_stage.values(), self.wu_hausman, self.sargan]
        return [
            f"n = {self.nobs}, sigma = {format_number(self.sigma)} on {self.df} df; "
            "intervals are 95%",
            *(f"{test.title}: {test.result}" for test in tests if test),
        ]


def iv(
    formula: str,
    data: Data,
    *,
    instruments: str,
    weights: RowValues | None = None,
    offset: RowValues | None = None,
) -> InstrumentalModel:
    """Fit y = Xβ + ε, with X related to ε, by two-stage least squares: b = (X̂ᵀX̂)⁻¹X̂ᵀy.

    Parameters
    ----------
    formula, data, weights, offset
        As for `ols`. A row that misses any value is left out of both stages.
    instruments : str
        Every term that is unrelated to the error, those of `formula` included: for
        ``"y ~ x + w"`` with z standing in for x, write ``"z + w"``.

    Notes
    -----
    Standard errors and diagnostics assume independent errors of variance σ²/w. Weak instruments
    make them unreliable, so read `first_stage` first. No diagnostic shows that the instruments
    are valid: `wu_hausman` assumes that they are, and `sargan` that enough of them are.

    References
    ----------
    Angrist and Pischke (2009), *Mostly Harmless Econometrics*.

    Examples
    --------
    >>> import statbook as sb
    >>> states = sb.datasets.load("cigarettes").query("year == 1995")
    >>> sales_tax = "I((total_tax - excise_tax) / cpi)"
    >>> fit = sb.iv("log(packs) ~ log(price)", states, instruments=sales_tax)
    >>> print(f"{fit.coef['log(price)']:.2f}, F = {fit.first_stage['log(price)'].statistic:.0f}")
    -1.08, F = 41
    """
    if not (isinstance(formula, str) and isinstance(instruments, str)):
        raise ValueError("formula and instruments must be text, such as 'y ~ x + w' and 'z + w'.")
    design = build_design(formula, data, also=[instruments], weights=weights, offset=offset)
    first = design.with_terms(instruments)
    y, row_weights = varying_response(design), design.extras.get("weights")
    try:
        solution = two_stage_least_squares(design.X, y, instruments=first.X, weights=row_weights)
    except UnidentifiedError as error:
        with design.naming_columns():  # the fault may lie with the regressors themselves
            least_squares(design.X, y, weights=row_weights)
        raise UnidentifiedError([design.terms[int(j)] for j in error.columns]) from None
    except AliasedColumnsError:
        with first.naming_columns():
            raise
    model = InstrumentalModel(design, first, solution)
    if not model._is_endogenous.any():
        raise ValueError("The instruments reproduce every term, so this is least squares: use ols.")
    return model
