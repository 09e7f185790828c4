"""From a formula and a data frame to the arrays that a kernel takes, and again for new rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Number

import numpy as np
import pandas as pd
from formulaic.parser.types import Factor as Symbol
from formulaic.parser.types import Term
from numpy.typing import ArrayLike

from statbook.core.checks import Array
from statbook.core.errors import AliasedColumnsError, SeparationError, listing
from statbook.formula.coding import Covariate, Factor, Spec, design_matrix, with_levels
from statbook.formula.columns import label_codes, named_frame
from statbook.formula.expression import expression, settings_behind
from statbook.formula.parsing import column_in, parse_terms, source_of
from statbook.formula.transforms import State
from statbook.formula.variables import (
    Rows,
    RowValues,
    Variables,
    caller_scope,
    declared_factors,
    extra_values,
    gather,
    given_columns,
    names_in,
    raw_column,
    read_options,
    read_rows,
)

_REUSED = ("offset", "weights")  # the extras that a prediction may work out again
_LENT: ContextVar[Mapping[str, State]] = ContextVar("lent")  # see transforms_of


def build_design(
    formula: str,
    data: object,
    *,
    also: Sequence[str] = (),
    labels: Sequence[str] = (),
    **extras: RowValues | None,
) -> "Design":
    """Evaluate a formula on the rows that have every value that it and the extras need.

    Those rows must also have the values for each right side in `also`, and the columns in `labels`.
    Extras are numbers, but `cluster`, `group` and `strata` may be any labels, and `order` dates.

    Examples
    --------
    >>> design = build_design("b - a ~ g", {"a": [1, 2, 3], "b": [2, None, 7], "g": list("uuv")})
    >>> design.terms, design.y, design.dropped
    (['Intercept', 'g[T.v]'], array([1., 4.]), 1)
    """
    rows = read_rows(formula, data, also=also, labels=labels, check_text=True, **extras)
    rows.memory.update(_lent([rows.response_source]))
    return design_of(formula, rows, rows.y)


def design_of(formula: str, rows: Rows, y: Array) -> "Design":
    """Code the terms of rows that have been read, with `y` as the numbers for their response."""
    X, spec = _coded(Spec(rows.terms), rows.variables)
    sources = [*spec.formula.symbols, *filter(None, map(rows.extra_expressions.get, _REUSED))]
    return Design(
        formula=formula,
        response=rows.response,
        y=y,
        X=X,
        extras=rows.extras,
        index=rows.variables.index,
        spec=spec,
        variables=rows.variables,
        extra_expressions=rows.extra_expressions,
        extra_state=rows.memory,
        levels=rows.levels,
        data=rows.data,
        response_source=rows.response_source,
        used=rows.used,
        witnesses=_witnesses(sources, rows.variables, spec.transform_state | rows.memory),
    )


def _coded(spec: Spec, variables: Variables) -> tuple[Array, Spec]:
    memory = _lent(list(spec.formula.symbols)) | spec.transform_state
    values = {source: variables.term_value(source, memory) for source in spec.formula.symbols}
    return design_matrix(replace(spec, transform_state=memory), values, variables.index)


@contextmanager
def transforms_of(designs: Sequence["Design"]) -> Iterator[None]:
    """Within this, new designs take their knots, centres and cuts from these, and learn none."""
    token = _LENT.set({s: state for design in designs for s, state in design._memory.items()})
    try:
        yield
    finally:
        _LENT.reset(token)


def _lent(sources: Sequence[str]) -> dict[str, State]:
    return {source: state for source, state in _LENT.get({}).items() if source in sources}


@dataclass(frozen=True, eq=False)
class NewRows:
    """The design at new data. Incomplete rows are kept, as NaN."""

    X: Array
    extras: Mapping[str, Array]
    index: pd.Index


@dataclass(frozen=True, eq=False)
class Design:
    """The response, design matrix and per-row extras (weights, offset) of the complete rows.

    The extras `cluster`, `group` and `strata` hold integer codes, which index `levels[role]`.
    `extra_expressions` has the source of each extra, or None if it came as values.
    `data` is the frame as it was given, incomplete rows included.
    """

    formula: str
    response: str
    y: Array
    X: Array
    extras: Mapping[str, Array]
    index: pd.Index
    spec: Spec
    variables: Variables
    extra_expressions: Mapping[str, str | None]
    extra_state: dict[str, State]
    levels: Mapping[str, pd.Index]
    data: pd.DataFrame
    response_source: str
    used: set[str]
    witnesses: Mapping[str, "_Witness"]

    @property
    def terms(self) -> list[str]:
        """A name for each column of `X`."""
        return list(self.spec.column_names)

    @property
    def written_terms(self) -> list[Term]:
        """The terms in the order typed, whereas `X` has the interactions last."""
        return list(self.spec.formula.written)

    @property
    def is_complete(self) -> Array:
        """Which rows of `data` were fitted."""
        return self.variables.is_complete

    @property
    def dropped(self) -> int:
        return len(self.is_complete) - len(self.y)

    @property
    def nobs(self) -> int:
        """Rows that count: as in R, a row with no weight or no trials does not."""
        weights, trials = (self.extras.get(role, 1) for role in ("weights", "trials"))
        return int(np.count_nonzero(np.ones(len(self.y)) * weights * trials))

    @property
    def predictors(self) -> dict[str, pd.Series]:
        """The columns that a prediction depends on, on the fitted rows."""
        names = names_in(self._sources("offset"))
        return {name: pd.Series(v) for name, v in self.variables.columns.items() if name in names}

    @property
    def declared_factors(self) -> set[str]:
        """The columns that the formula wraps in C()."""
        return declared_factors(self.spec.formula.symbols)

    @property
    def has_fixed_columns(self) -> bool:
        """Whether any subset of the rows would get the same values of X, y and the extras."""
        sources = (self.response_source, *self._sources(*self.extra_expressions))
        learnt = self.spec.transform_state or self.extra_state
        return not learnt and all(column_in(s) or expression(s).is_row_by_row for s in sources)

    def evaluated(self, symbol: Symbol) -> Factor | Covariate:
        """One of the factors of a term of `spec.formula`, on the fitted rows."""
        self._require_unchanged([source_of(symbol)])
        value = self.variables.term_value(source_of(symbol), self.spec.transform_state)
        return with_levels(symbol, value, self.spec.factor_contrasts, self.index)

    def codes_of(self, role: str, labels: RowValues) -> Array:
        """Integer codes, on the fitted rows, for labels that the fit itself did not use."""
        column = raw_column(role, labels, self.data)
        self.require_on_fitted_rows(role, column.notna().to_numpy())
        return label_codes(column[self.is_complete])[0]

    def require_on_fitted_rows(self, name: str, is_known: Array) -> None:
        """Refuse a later ingredient, given for all rows of the data, that a fitted row lacks."""
        if len(lacking := self.index[~is_known[self.is_complete]]):
            raise ValueError(
                f"{name} is missing in {len(lacking)} of the fitted rows, the first with index "
                f"{lacking[0]}. Drop those rows from the data and fit again."
            )

    @contextmanager
    def naming_columns(self) -> Iterator[None]:
        """Let a kernel's complaint about columns speak of terms, not positions."""
        try:
            yield
        except AliasedColumnsError as error:
            raise AliasedColumnsError([self.terms[int(j)] for j in error.columns]) from None
        except SeparationError as error:
            terms = [j if isinstance(j, str) else self.terms[j] for j in error.columns]
            raise SeparationError(terms, error.evidence, error.remedy) from None

    def with_terms(self, terms: str, **columns: ArrayLike) -> "Design":
        """Another right side, such as "~ z + w", for the same rows and response.

        It may also name `columns`, given on the fitted rows, unless the data has their names.
        """
        terms = terms.strip().removeprefix("~").strip()
        side = parse_terms(terms, self.data.columns.tolist(), self.response_source, self.used)
        more = {k: _spread(np.asarray(v), self.is_complete) for k, v in columns.items()}
        frame = self.data.assign(**{k: v for k, v in more.items() if k not in self.data})
        sources, fitted = list(side.symbols), {"fit": np.where(self.is_complete, 0, np.nan)}
        variables = gather(sources, frame, caller_scope(), fitted, check_text=True)
        self.require_on_fitted_rows(f"A value in '~ {terms}'", variables.is_complete)
        X, spec = _coded(Spec(side), variables)
        return replace(
            self,
            formula=f"{self.response} ~ {terms}",
            X=X,
            spec=spec,
            variables=variables,
            extra_expressions={},
            witnesses=_witnesses(sources, variables, spec.transform_state),
        )

    def at(self, data: object, **extras: RowValues | None) -> NewRows:
        """Code new rows with the levels, centring and bases learnt from the fitted data.

        Each keyword names an extra that is needed. `None` reuses the fit's expression for it.
        Labels get the codes of the fit, as floats, and one that the fit did not see is an error.
        """
        frame = named_frame(data)
        options = read_options(frame, extras)
        for role in self.extra_expressions.keys() & extras.keys() - options.keys():
            options[role] = source = self.extra_expressions[role]
            if source is None or not any(name in frame for name in names_in([source])):
                raise ValueError(f"The model has {role}, so give {role}= for the new rows too.")
        given = given_columns(frame, options)
        written = {role: source for role, source in options.items() if role not in given}
        sources = [*self.spec.formula.symbols, *written.values()]
        self._require_reusable(sources)
        variables = gather(sources, frame, self.variables.constants, given)
        variables = variables.with_kinds_of(self.variables)

        X = _coded(self.spec, variables)[0] if variables.size else self.X[:0]
        values, levels = extra_values(variables, written, given, dict(self.extra_state))
        for role in levels.keys() & self.levels.keys():
            codes = self.levels[role].get_indexer(levels[role])
            if len(unseen := levels[role][codes < 0]):
                raise ValueError(
                    f"{role} has the level {listing(unseen)}, which the fit did not see."
                )
            values[role] = codes[values[role]].astype(float)
        values = {role: _spread(own, variables.is_complete) for role, own in values.items()}
        return NewRows(_spread(X, variables.is_complete), values, frame.index)

    def relearnt(self, train: Array) -> Array:
        """`X` again, with knots, centres and cuts learnt from the rows in the mask alone."""
        self._require_reusable(self._sources())
        if not (learnt := self.spec.transform_state):
            return self.X
        # A factor keeps all its levels, so one that the rows lack just has a column of zeros.
        # But levels that were themselves learnt, as by cutting at quantiles, are learnt again.
        levels = {
            name: own for name, own in self.spec.factor_contrasts.items() if name not in learnt
        }
        known = self.variables.subset(np.flatnonzero(train))
        _, spec = _coded(Spec(self.spec.formula, levels), known)
        return _coded(spec, self.variables)[0]

    def _sources(self, *roles: str) -> list[str]:
        """The sources of the terms, and of some extras."""
        return [*self.spec.formula.symbols, *filter(None, map(self.extra_expressions.get, roles))]

    @property
    def _memory(self) -> dict[str, State]:
        return self.spec.transform_state | self.extra_state

    def _require_reusable(self, sources: Sequence[str]) -> None:
        """Refuse a source that would mean something else on other rows, or does by now."""
        self._require_unchanged(sources)
        if leaky := [source for source in self._whole_column_sources if source in sources]:
            raise ValueError(
                f"{leaky[0]} depends on whole columns, or on rows from outside the data, so it "
                "would mean something else on new data. Use center(), scale(), poly(), ns() or "
                "categorise(), which remember the fitted data, or compute the column beforehand."
            )

    def _require_unchanged(self, sources: Sequence[str]) -> None:
        for source in self.witnesses.keys() & sources:
            then, settings = self.witnesses[source], _settings(source, self.variables)
            if not (
                then.settings.items() <= settings.items()
                and _is_same(_entries(source, self.variables, self._memory), then.entries)
            ):
                raise ValueError(
                    f"{source} is no longer what it was in the fit: something that it reads has "
                    "changed, or it is random. Fit again. A value that the formula passes as an "
                    "argument, as in f(x, knot), is remembered."
                )

    @cached_property
    def _whole_column_sources(self) -> list[str]:
        sources = [s for s in self._sources(*_REUSED) if column_in(s) is None]
        return [s for s in sources if _depends_on_other_rows(s, self.variables, self._memory)]


def _spread(values: Array, is_complete: Array) -> Array:
    """Values of the complete rows, with NaN for the others."""
    if is_complete.all():
        return values
    full = np.full((len(is_complete), *values.shape[1:]), np.nan)
    full[is_complete] = values
    return full


# Whether an expression means the same on new rows, and later on, as it did in the fit.


@dataclass(frozen=True, eq=False)
class _Witness:
    """What a source that runs the caller's code was worth in the fit, and what that code read.

    Neither is enough alone. Settings can hide where no search reaches, as in a file. And a moved
    cap can spare every fitted row, yet change a new one.
    """

    entries: Array
    settings: dict[str, object]


def _witnesses(
    sources: Sequence[str], variables: Variables, memory: dict[str, State]
) -> dict[str, _Witness]:
    witnesses = {}
    for source in sources:
        if _live_objects(source, variables):
            before, entries = _settings(source, variables), _entries(source, variables, memory)
            steady = before.items() & _settings(source, variables).items()  # no counts of calls
            witnesses[source] = _Witness(entries, dict(steady))
    return witnesses


def _live_objects(source: str, variables: Variables) -> dict[str, object]:
    """The caller's functions and objects in a source. Numbers and arrays were copied."""
    if column_in(source) is not None:
        return {}
    names = expression(source).values | expression(source).functions
    return {
        name: value
        for name, value in variables.constants.items()
        if name in names and value is not np and not isinstance(value, Number | str | np.ndarray)
    }


def _settings(source: str, variables: Variables) -> dict[str, object]:
    names = set(expression(source).code.co_names)
    return dict(settings_behind("", _live_objects(source, variables), names))


def _depends_on_other_rows(source: str, variables: Variables, memory: dict[str, State]) -> bool:
    """Whether a row gets another value when it is alone, as it does in `I(x > x.median())`."""
    if expression(source).is_row_by_row and not _live_objects(source, variables):
        return False
    whole = _entries(source, variables, memory)
    ranks = pd.factorize(whole[0])[0] if whole.dtype == object else whole[0]
    for row in {0, variables.size - 1, int(ranks.argmin()), int(ranks.argmax())}:
        # It gets a label of its own, as a new row is none of the caller's rows.
        alone = replace(variables.subset(np.array([row])), index=pd.Index([-(2**30)]))
        try:
            if not _is_same(_entries(source, alone, memory), whole, [row]):
                return True
        except ValueError:
            return True
    return False


def _entries(source: str, variables: Variables, memory: dict[str, State]) -> Array:
    """A source's numbers or labels, in an array of shape (columns, n)."""
    value = variables.term_value(source, memory)
    if isinstance(value, Factor):
        return pd.Series([*value.levels, None], dtype=object).to_numpy()[None, value.codes]
    return value.values.astype(float)


def _is_same(new: Array, old: Array, rows: list[int] | slice = slice(None)) -> bool:
    if new.shape != old[:, rows].shape or object in (new.dtype, old.dtype):
        return np.array_equal(new, old[:, rows])
    return np.allclose(new, old[:, rows], rtol=1e-9, atol=1e-12 * np.abs(old).max())
