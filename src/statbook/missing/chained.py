"""Chained equations: each incomplete column in turn is imputed from all the others."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
from scipy.linalg import khatri_rao  # every product of a row of one matrix and a row of another

from statbook.core.checks import Array
from statbook.formula.coding import Factor, require_finite
from statbook.formula.parsing import source_of
from statbook.formula.variables import gather, names_in
from statbook.missing.matching import draw_donors
from statbook.results.model import Model


def chained_equations(
    table: "Table", gaps: dict[str, Array], sweeps: int, rng: np.random.Generator
) -> dict[str, Array]:
    """One imputation. For each incomplete column, it gives the row that each gap borrows from."""
    donors = {}
    for name, is_gap in gaps.items():  # start from any observed values
        donors[name] = rng.choice(np.flatnonzero(~is_gap), is_gap.sum())
        table.fill(name, is_gap, donors[name])
    for _ in range(sweeps if len(gaps) > 1 else 1):
        for name, is_gap in gaps.items():
            Y, X = table.regression_for(name)
            if np.sum(~is_gap) <= X.shape[1] + 1:
                raise ValueError(f"{name!r} has too few values to impute from so many columns.")
            donors[name] = draw_donors(Y, X, is_gap, table.group, rng)
            table.fill(name, is_gap, donors[name])
    return donors


class Table:
    """The data as the model sees them: a block of columns for each piece, such as `log(dose)`.

    An imputation loses any relation that its regressions leave out. So they are built from the
    model's own response, transforms and interactions.
    """

    def __init__(self, fit: Model, auxiliary: list[str], group: Array | None) -> None:
        design, self.group = fit.design, group
        more = gather([f"`{name}`" for name in auxiliary], design.data, {}, check_text=True)
        parts = [more, *(part.variables for part in fit.designs)]
        columns = {name: column for part in parts for name, column in part.columns.items()}
        constants = {name: value for part in parts for name, value in part.constants.items()}
        self.variables = replace(design.variables, columns=columns, constants=constants)
        terms = [term for part in fit.designs for term in part.spec.formula if term.degree]
        self.terms = [[source_of(factor) for factor in term.factors] for term in terms]
        self.response, extras = design.response_source, design.extras
        sources = [*(source for term in self.terms for source in term), self.response]
        self.reads = {source: names_in([source]) & columns.keys() for source in sources}
        # A column also enters as it is, unless the formula only ever takes it alone.
        for name in sorted(columns):
            if {len(names) for names in self.reads.values() if name in names} != {1}:
                self.reads[f"`{name}`"] = {name}
        self.blocks = {source: self._block(source) for source in self.reads}
        given = [extras[role] for role in ("weights", "offset", "trials") if role in extras]
        self.given = [np.ones(len(design.y)), *map(_standardised, given)]
        if "event" in extras:  # White and Royston: the event and the hazard, not the time itself
            hazard = _cumulative_hazard(design.y, extras["event"], extras.get("strata", 0))
            self.blocks[self.response] = _standardised(np.column_stack([extras["event"], hazard]))
        elif "trials" in extras:
            self.blocks[self.response] = _standardised(np.c_[design.y / extras["trials"].clip(1)])

    def fill(self, name: str, is_gap: Array, donors: Array) -> None:
        """Put borrowed values in a column, and work out again every piece that reads it."""
        self.variables.columns[name] = column = self.variables.columns[name].copy()
        column[is_gap] = column[donors]
        self.blocks |= {s: self._block(s) for s, names in self.reads.items() if name in names}

    def regression_for(self, name: str) -> tuple[Array, Array]:
        """Y, the pieces made of this column alone, and X, all that may predict them."""
        own = [self.blocks[source] for source, names in self.reads.items() if names == {name}]
        products = [[source] for source, names in self.reads.items() if name not in names]
        for term in self.terms:
            others = [source for source in term if name not in self.reads[source]]
            if others == term:
                products += [term] * (len(term) > 1)
            elif name not in self.reads[self.response]:
                # If the slope of y on x depends on z, then so does the slope of x on y.
                inside = set().union(*(self.reads[s] for s in term if s not in others)) - {name}
                if partners := others + [f"`{other}`" for other in sorted(inside)]:
                    products.append([self.response, *partners])
        X = [reduce(khatri_rao, (self.blocks[source].T for source in each)).T for each in products]
        return np.hstack(own), np.column_stack([*self.given, *X])

    def _block(self, source: str) -> Array:
        value = self.variables.term_value(source, None)
        if isinstance(value, Factor):
            return _standardised(value.codes[:, None] == np.arange(1, max(len(value.levels), 2)))
        require_finite(value.values, [source] * len(value.values), self.variables.index)
        return _standardised(value.values.T)


def _standardised(block: Array) -> Array:
    sd = np.where((block != block[0]).any(axis=0), block.std(axis=0), np.inf)
    return np.asarray((block - block.mean(axis=0)) / sd)


def _cumulative_hazard(time: Array, event: Array, strata: Array | int) -> Array:
    """Nelson and Aalen's estimate at each row's own time, within its stratum."""
    rows = pd.DataFrame({"stratum": strata, "time": time})
    jumps = event / rows.groupby("stratum")["time"].rank(method="max", ascending=False)
    hazard = jumps.groupby([rows["stratum"], rows["time"]]).sum().groupby(level=0).cumsum()
    return hazard.reindex(pd.MultiIndex.from_frame(rows)).to_numpy()
