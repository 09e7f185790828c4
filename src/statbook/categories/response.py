"""Reading a response that has several categories, and deciding their order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from statbook.core.checks import Array
from statbook.core.errors import listing
from statbook.core.linalg import orthonormal_basis
from statbook.formula.design import Design, design_of
from statbook.formula.variables import RowValues, read_rows

_MOST_CATEGORIES = 100


@dataclass(frozen=True, eq=False)
class Sample:
    """A design whose response is one of `levels`. `codes` gives each row's place among them.

    `X`, `y` and `w` are the columns, codes and weights of the rows that have any weight.
    """

    design: Design
    levels: list[Any]
    codes: Array

    @property
    def X(self) -> Array:
        return self.design.X if self._counts.all() else self.design.X[self._counts]

    @property
    def y(self) -> Array:
        return np.asarray(self.codes[self._counts])

    @property
    def w(self) -> Array:
        return np.asarray(self._weights[self._counts])

    def basis(self) -> Array:
        """A triangular B that makes the columns of XB uncorrelated, and so free of their units."""
        with self.design.naming_columns():
            return orthonormal_basis(self.X)

    @property
    def _weights(self) -> Array:
        return self.design.extras.get("weights", np.ones(len(self.codes)))

    @property
    def _counts(self) -> Array:
        return self._weights > 0


def read_sample(
    formula: str,
    data: object,
    levels: Sequence[Any] | None,
    weights: RowValues | None,
    *,
    needs_order: bool,
) -> Sample:
    """The design and its categories, each of which must have somebody in it."""
    rows = read_rows(formula, data, check_text=True, weights=weights)
    name, outcome = rows.response, rows.outcome.infer_objects()
    is_numeric = outcome.dtype.kind in "biuf"
    found = pd.Categorical(outcome)
    # The design's y ignores the order, so that fits which order the levels differently compare.
    by_name = np.argsort(np.argsort([str(level) for level in found.categories]))
    design = design_of(formula, rows, rows.y if is_numeric else by_name[found.codes].astype(float))

    own = [_tidy(level) for level in found.categories.tolist()]
    if len(own) > _MOST_CATEGORIES:
        raise ValueError(
            f"{name} has {len(own):,} different values, and the limit is {_MOST_CATEGORIES} "
            "categories. Merge some, or if it is a measurement, use ols() or quantile_regression()."
        )
    if levels is None and needs_order and not (is_numeric or found.ordered):
        raise ValueError(
            f"The categories of {name} have no stated order: {listing(own)}. List them from lowest "
            "to highest in levels=[...], or if they have no order, use multinomial()."
        )
    levels = own if levels is None else _checked_levels(levels)
    sample = Sample(design, levels, codes_among(levels, outcome, "levels"))

    if (sample.w % 1).any():
        raise ValueError(
            "weights count the individuals in each row, so they must be whole numbers."
        )
    sizes = np.bincount(sample.y, minlength=len(levels))
    if np.count_nonzero(sizes) < 2:
        seen = listing(level for level, size in zip(levels, sizes, strict=True) if size) or "none"
        raise ValueError(f"{name} needs at least two categories, but its rows have only {seen}.")
    if empty := [level for level, size in zip(levels, sizes, strict=True) if not size]:
        raise ValueError(
            f"Nobody in the fitted rows has {name} = {listing(empty)}, and an empty category has "
            "no finite estimate. Drop any rows of it, and list only the others in levels=[...]."
        )
    return sample


def codes_among(levels: list[Any], outcome: pd.Series, source: str) -> Array:
    """Each row's place among the levels, counted from 0. `source` says where those came from."""
    codes, seen = pd.factorize(outcome)
    values = [_tidy(value) for value in seen.tolist()]
    if unknown := [value for value in values if value not in levels]:
        raise ValueError(
            f"{outcome.name} has the category {listing(unknown)}, which is not in {source}: "
            f"{listing(levels)}."
        )
    return np.asarray(np.array([levels.index(value) for value in values], dtype=np.intp)[codes])


def _checked_levels(levels: Any) -> list[Any]:
    if np.ndim(levels) != 1 or len(set(levels)) < len(levels):  # a set has no axis, and no order
        raise ValueError(f"levels must be a list that has each category once, not {levels!r}.")
    return [_tidy(level) for level in levels]


def _tidy(level: Any) -> Any:
    """A plain Python value. A gap in a column of whole numbers makes them floats, so undo that."""
    level = level.item() if isinstance(level, np.generic) else level
    return int(level) if isinstance(level, float) and level.is_integer() else level
