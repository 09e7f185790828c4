"""The analysis of variance: a test for each whole term, by sums of squares or by Wald's method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import special
from scipy.linalg import lapack

from statbook.core.checks import Array, check_option
from statbook.core.errors import listing
from statbook.core.joint_test import upper_tail
from statbook.core.report import Report, Reported, dropped_note, format_number
from statbook.core.squares import sum_of_squares
from statbook.effects.contrasts import require_uncertainty, wald_f, written_sum
from statbook.formula.design import Design, build_design
from statbook.formula.variables import RowValues
from statbook.linear.estimable import (
    Block,
    cell_design,
    depends_on_order,
    finest_blocks,
    type_four,
    type_three,
)
from statbook.linear.ols import LinearModel, varying_response
from statbook.results.model import Data, Fit, FormulaResult

_NUMERALS = {1: "I", 2: "II", 3: "III", 4: "IV"}
# Singular values as a share of the largest. Between these two the rank is in doubt.
_ROUNDING, _CLEARLY_POSITIVE = 1e-13, 1e-8


@dataclass(frozen=True, repr=False, eq=False)
class Anova(FormulaResult):
    """The result of `anova`.

    Attributes
    ----------
    sum_sq, df, statistic, p_value : Series
        Indexed by term. A term that the data cannot tell from the others has 0 df and no test.
    rss, df_residual
        Of the whole model. Every F statistic has rss / df_residual as its denominator.
    contrasts : dict of DataFrame
        For Types III and IV, what each term tested: a row per contrast, and a column per cell of
        the term's highest interaction. The hypothesis is that each weighted sum is zero.
    order_dependent : tuple of str
        The terms whose Type IV hypothesis would change if the levels were reordered.
    """

    design: Design
    type: int
    sum_sq: pd.Series
    df: pd.Series
    rss: float
    df_residual: int
    _hypotheses: Mapping[str, tuple[Array, Sequence[Block]]]
    with_empty_cells: tuple[str, ...]
    order_dependent: tuple[str, ...]

    @cached_property
    def contrasts(self) -> dict[str, pd.DataFrame]:
        return {term: _by_cell(*tested) for term, tested in self._hypotheses.items()}

    @property
    def statistic(self) -> pd.Series:
        noise = self.df.to_numpy() * self.rss / self.df_residual
        return self.sum_sq / np.where(noise > 0, noise, np.nan)

    @property
    def p_value(self) -> pd.Series:
        tail = special.fdtrc(self.df.to_numpy(), self.df_residual, self.statistic.to_numpy())
        return pd.Series(tail, self.df.index)

    def table(self) -> pd.DataFrame:
        """A row per term: sum_sq, df, statistic, p_value."""
        return pd.DataFrame(self._columns())

    def _columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("sum_sq", "df", "statistic", "p_value")}

    def _report(self) -> Report:
        notes = [f"RSS = {format_number(self.rss)} on {self.df_residual} df"]
        for term in self.with_empty_cells:
            rows = self.contrasts[term]
            notes.append(f"{rows.columns.name} has empty cells. The contrasts for {term} are")
            notes += [f"  {written_sum(row, list(rows.columns))}" for row in rows.to_numpy()]
        if self.order_dependent:
            notes.append(f"The order of levels changes the test of {listing(self.order_dependent)}")
        if untested := list(self.df.index[self.df == 0]):
            notes.append(f"Given the other terms, nothing is left to test of {listing(untested)}")
        title = f"Type {_NUMERALS[self.type]} sums of squares: {self.design.formula}"
        notes += dropped_note(self.design.dropped)
        return Report(title, list(self.df.index), self._columns(), notes)


@dataclass(frozen=True, repr=False, eq=False)
class WaldTests(Reported):
    """The result of `anova` for a fit that has no sums of squares.

    Attributes
    ----------
    statistic, df, df_residual, p_value : Series
        Indexed by term: F, and its two degrees of freedom. If the second is infinite, df · F is
        chi-square.
    """

    fit: Fit
    type: int
    statistic: pd.Series
    df: pd.Series
    df_residual: pd.Series

    @property
    def p_value(self) -> pd.Series:
        tail = upper_tail(self.statistic * self.df, self.df, self.df_residual)
        return pd.Series(tail, self.df.index)

    def table(self) -> pd.DataFrame:
        """A row per term: statistic, df, df_residual, p_value."""
        names = ("statistic", "df", "df_residual", "p_value")
        return pd.DataFrame({name: getattr(self, name) for name in names})

    def _report(self) -> Report:
        title = f"Type {_NUMERALS[self.type]} Wald F tests: {self.fit.design.formula}"
        notes = [self.fit.coefficient_note, *dropped_note(self.fit.dropped)]
        return Report(title, list(self.df.index), dict(self.table().items()), notes)


def anova(
    formula: str | Fit,
    data: Data | None = None,
    *,
    type: Literal[1, 2, 3, 4] = 2,
    weights: RowValues | None = None,
    offset: RowValues | None = None,
    keep_order: bool = True,
) -> Anova | WaldTests:
    """Test each term of a model. In a linear one, F = (SS / df) / (RSS / residual df).

    No result depends on how the factors are coded, and cells may be empty. For any other fit, or
    one with a sandwich covariance, the same hypotheses about the linear predictor get Wald's F
    test, with that fit's own covariance and degrees of freedom. For a GLM, `analysis_of_deviance`
    has likelihood-ratio tests, which are more accurate in small samples. In a multinomial fit, a
    term is tested in all the equations together.

    Parameters
    ----------
    formula, data, weights, offset
        As for `ols`. Or give a fit in place of all four.
    type : {1, 2, 3, 4}
        1. The fall in RSS when the term joins those before it.
        2. The fall when it joins all the others, except its own interactions.
        3. Tests that the term's unweighted marginal means are equal. Numeric columns are not
           centred, so a term that interacts with one is tested where that column is zero. With
           empty cells it is SAS's hypothesis, orthogonal to those of the term's interactions.
        4. Type 3, unless cells are empty. Then each level is compared with the last, over the
           cells that both have. A level that shares none with the last costs a degree of freedom.
    keep_order : bool
        Take terms as written, so that ``a * b + x`` is a, b, a:b, x. An interaction never comes
        before its own main effects. False moves all interactions to the end, as R does.

    References
    ----------
    SAS Institute (2013), "The Four Types of Estimable Functions", *SAS/STAT 13.1 User's Guide*.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"y": [1, 2, 2, 3, 3, 4, 8, 9], "a": list("aaaabbbb"), "b": list("ccddccdd")}
    >>> sb.anova("y ~ a * b", data, type=3).sum_sq.round(1).to_dict()
    {'a': 32.0, 'b': 18.0, 'a:b': 8.0}
    """
    check_option("type", type, _NUMERALS)
    if isinstance(formula, str):
        design = build_design(formula, data, weights=weights, offset=offset)
        return _sums_of_squares(design, type, keep_order)
    fit = formula
    require_uncertainty(fit)
    if not (data is None and weights is None and offset is None):
        raise ValueError("A fit has its own data, weights and offset. Write anova(fit).")
    if isinstance(fit, LinearModel):
        return _sums_of_squares(fit.design, type, keep_order)
    return _wald_tests(fit, type, keep_order)


def _sums_of_squares(design: Design, type: int, keep_order: bool) -> Anova:
    y = varying_response(design)
    if "Intercept" in design.terms:  # no test changes, and a large mean would cost digits
        y = y - np.average(y, weights=design.extras.get("weights"))
    blocks, Z, rotated, rss = _compressed(design, y[None], keep_order)
    found, y = _hypotheses(design, blocks, Z, type), rotated[:, 0]
    if design.nobs <= (rank := found.span.shape[1]):
        raise ValueError(f"The model fits all {rank} rows exactly, leaving no estimate of σ.")
    rss += np.sum((y - found.span @ (found.span.T @ y)) ** 2)
    rss *= rss > _ROUNDING**2 * (y @ y)
    sum_sq = pd.Series({term: np.sum((y @ basis) ** 2) for term, basis in found.directions.items()})
    df = pd.Series({term: basis.shape[1] for term, basis in found.directions.items()})
    return Anova(design, type, sum_sq, df, float(rss), design.nobs - rank, *found[2:])


def _wald_tests(fit: Fit, type: int, keep_order: bool) -> WaldTests:
    tests, coef = {}, fit.all_coef
    for design, suffix in zip(fit.designs, ("", " (zero)"), strict=False):
        if design.terms == ["Intercept"] and len(fit.designs) > 1:
            continue
        blocks, Z, X, _ = _compressed(design, design.X.T, keep_order)
        own = {str(term): columns for term, columns in design.spec.term_indices.items()}
        for term, basis in _hypotheses(design, blocks, Z, type).directions.items():
            # The fitted values Xb have no part along these directions if the term has no effect.
            rows = _like_coefficients(basis.T @ X, own[term])
            names = [name + end + suffix for end in fit.equations for name in design.terms]
            C = pd.DataFrame(np.kron(np.eye(len(fit.equations)), rows), columns=names)
            C = C.reindex(columns=coef.index, fill_value=0).to_numpy()
            statistic, df = wald_f(fit, C, C @ coef.to_numpy()) if len(C) else (np.nan, np.nan)
            tests[term + suffix] = statistic, len(C), df
    if not tests:
        raise ValueError(f"{fit.design.formula!r} has no terms to test.")
    columns = [pd.Series(column, list(tests)) for column in zip(*tests.values(), strict=True)]
    return WaldTests(fit, type, *columns)


def _like_coefficients(rows: Array, own: list[int]) -> Array:
    """The same hypothesis, with a row for each of the term's own coefficients if it can have that.

    No F changes. Satterthwaite's degrees of freedom do, a little, and these are lmerTest's rows.
    """
    square = rows[:, own]
    is_possible = len(own) == len(rows) and np.linalg.cond(square) < 1 / _CLEARLY_POSITIVE
    return np.linalg.solve(square, rows) if is_possible else rows


class _Hypotheses(NamedTuple):
    """Orthonormal bases for the model's span and for what each term tests, and what to report."""

    span: Array
    directions: dict[str, Array]
    tested: dict[str, tuple[Array, Sequence[Block]]]
    with_empty_cells: tuple[str, ...]
    order_dependent: tuple[str, ...]


def _hypotheses(design: Design, blocks: list[Block], Z: Array, type: int) -> _Hypotheses:
    if not (terms := [block for block in blocks if block.variables]):
        raise ValueError(f"{design.formula!r} has no terms to test.")

    left, lengths, right = np.linalg.svd(Z, full_matrices=False)
    rank = np.count_nonzero(lengths > _CLEARLY_POSITIVE * lengths[0])
    if len(doubtful := right[rank:][lengths[rank:] > _ROUNDING * lengths[0]]):
        involved = [term.name for term in terms if np.abs(doubtful[:, term.columns]).max() > 1e-6]
        raise ValueError(
            f"The columns of {listing(involved)} are too nearly dependent to count their degrees "
            "of freedom. Centre any numeric column that varies little beside its mean."
        )
    left, lengths, estimable = left[:, :rank], lengths[:rank], right[:rank]

    directions, gappy, unstable = {}, [], []
    tested: dict[str, tuple[Array, Sequence[Block]]] = {}
    for term in terms:
        if type <= 2:
            others = [block for block in blocks if block is not term and not term.is_part_of(block)]
            given = blocks[: blocks.index(term)] if type == 1 else others
            directions[term.name] = _added_directions(Z / lengths[0], term, given)
            continue
        finest = finest_blocks(term, blocks)
        has_gaps = term not in finest and any(block.has_empty_cells for block in finest)
        is_special = type == 4 and has_gaps
        hypothesis = (type_four if is_special else type_three)(term, blocks, estimable)
        # Each estimate is a dot product with y. These are the vectors that it is taken with.
        directions[term.name] = np.linalg.qr(left / lengths @ estimable @ hypothesis.T).Q
        tested[term.name] = hypothesis, finest
        gappy += [term.name] * has_gaps
        unstable += [term.name] * (is_special and depends_on_order(term, blocks, estimable))
    return _Hypotheses(left, directions, tested, tuple(gappy), tuple(unstable))


def _compressed(
    design: Design, responses: Array, keep_order: bool
) -> tuple[list[Block], Array, Array, float]:
    """Rotate the weighted rows until all but the first few are zero in Z, the cell design.

    Returns the terms; Z and the responses in those rows; and the sum of squares in the rest.
    """
    ones = np.ones(len(design.y))
    weights = design.extras.get("weights", ones) * design.extras.get("trials", ones)
    rows = weights > 0
    blocks, columns = cell_design(design, rows, keep_order=keep_order)
    sum_of_squares(design.response, responses[:, rows])
    stacked, width = np.array([*columns, *responses[:, rows]]), len(columns)
    stacked *= np.sqrt(weights[rows])
    # This QR works in place and by blocks, which suits a tall matrix far better than NumPy's.
    factored = lapack.dgeqrt(min(16, *stacked.shape), stacked.T, overwrite_a=True)[0]
    R = np.triu(factored[: len(stacked)])
    return blocks, R[:width, :width], R[:width, width:], float(np.sum(R[width:, width:] ** 2))


def _added_directions(Z: Array, term: Block, given: Sequence[Block]) -> Array:
    """An orthonormal basis of what the term's columns add to the span of the given ones."""
    known = _basis(Z[:, [j for block in given for j in block.columns]])
    both = _basis(Z[:, [j for block in (*given, term) for j in block.columns]])
    added = np.linalg.svd(both - known @ (known.T @ both), full_matrices=False).U
    return added[:, : both.shape[1] - known.shape[1]]


def _basis(columns: Array) -> Array:
    vectors, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(vectors[:, lengths > np.sqrt(_ROUNDING * _CLEARLY_POSITIVE)])


def _by_cell(hypothesis: Array, blocks: Sequence[Block]) -> pd.DataFrame:
    weights = hypothesis[:, [j for block in blocks for j in block.columns]].round(10) + 0.0
    cells = [f"{b.name * (len(blocks) > 1)}[{label}]" for b in blocks for label in b.labels]
    return pd.DataFrame(weights, columns=pd.Index(cells, name=", ".join(b.name for b in blocks)))
