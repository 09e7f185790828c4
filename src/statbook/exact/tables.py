"""Two-by-two tables of counts, given as such or tabulated from a formula."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_labels
from statbook.core.errors import listing
from statbook.formula.columns import label_codes
from statbook.formula.variables import read_rows


@dataclass(frozen=True, eq=False)
class Tables:
    """Counts (..., 2, 2), with the predictor in rows; and words for what their odds ratio means."""

    counts: Array
    meaning: tuple[str, ...] = ()
    dropped: int = 0


def read_tables(source: ArrayLike | str, data: object, *, paired: bool, **extras: Any) -> Tables:
    """Check one table of pairs or a stack of strata, or count them from `y ~ x` and a frame."""
    if isinstance(source, str):
        return _tabulate(source, data, paired, **extras)
    if given := [name for name, value in {"data": data, **extras}.items() if value is not None]:
        raise ValueError(f"{given[0]} goes with a formula, not with a table of counts.")
    counts = as_counts("A table", _in_one_order(source, paired))
    if counts.shape[-2:] != (2, 2) or counts.ndim < (2 if paired else 3):
        wanted = "(2, 2)" if paired else "(strata, 2, 2)"
        raise ValueError(f"The counts must have shape {wanted}, not {counts.shape}.")
    return Tables(counts)


def _in_one_order(source: Any, paired: bool) -> Any:
    """Match labelled tables: a table of pairs with itself, and those of strata with each other."""
    if isinstance(source, list | tuple) and any(hasattr(part, "axes") for part in source):
        source = [_in_one_order(table, paired) for table in source]
        check_labels(**{f"table {k}": table for k, table in enumerate(source)})
    elif paired and isinstance(source, pd.DataFrame) and set(source.index) == set(source.columns):
        return source.loc[:, list(source.index)]
    return source


def as_counts(name: str, values: ArrayLike) -> Array:
    counts = as_numbers(name, values)
    if (is_bad := (counts < 0) | (np.abs(counts - np.rint(counts)) > 1e-7)).any():
        raise ValueError(
            f"{name} must hold counts, whole and not negative, but has {counts[is_bad][0]:g}."
        )
    return np.rint(counts)


def _tabulate(formula: str, data: object, paired: bool, **extras: Any) -> Tables:
    rows = read_rows(formula, data, **extras)
    if len(rows.terms.symbols) != 1 or rows.group is None:
        raise ValueError(f"Write 'y ~ x', with one variable on each side, not {formula!r}.")
    if not paired and extras["strata"] is None:
        raise ValueError("Give strata=, the column that says which table each row belongs to.")

    x_name, y_name = rows.group.name, rows.response
    (x, x_levels), (y, levels) = label_codes(rows.group), label_codes(rows.outcome)
    found = {x_name: x_levels, y_name: levels}
    if paired and not x_levels.equals(levels):  # one scale, even if a member never takes some level
        pooled = f"{x_name} with {y_name}"
        both, levels = label_codes(pd.concat([rows.group, rows.outcome]).rename(pooled))
        (x, y), found = both.reshape(2, -1), {pooled: levels}
    for name, seen in found.items():
        if len(seen) != 2:
            raise ValueError(f"{name} must have two levels, not {listing(seen.tolist(), 6)}.")

    stratum, weights = rows.extras.get("strata", 0), rows.extras.get("weights")
    weights = None if weights is None else as_counts("weights", weights)
    cells = np.bincount(4 * stratum + 2 * x + y, weights, minlength=4 * np.max(stratum) + 4)
    if paired:
        meaning = f"Odds of {levels[1]} in {y_name} over those in {x_name}, within a pair"
    else:
        meaning = f"Odds of {y_name} = {levels[1]}, for {x_name} = {x_levels[1]} over {x_levels[0]}"
    counts = cells.astype(float).reshape((2, 2) if paired else (-1, 2, 2))
    return Tables(counts, (meaning,), rows.dropped)
