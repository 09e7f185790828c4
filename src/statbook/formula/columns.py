"""Columns as people have them, made into plain numbers and labels, or refused with the reason."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_scalar, is_string_dtype

from statbook.core.checks import Array
from statbook.core.errors import listing
from statbook.formula.parsing import quoted

Column: TypeAlias = "Array | pd.Categorical"
"""Floats, booleans, integers that label groups, or a factor."""

_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal"}
_DATE_KINDS = {"datetime64", "datetime", "date", "timedelta64", "timedelta", "time", "period"}
_NUMBER = r"[-+−<>$£€(\s]*[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?"
_NUMBER_AS_TEXT = re.compile(rf"{_NUMBER}[%$£€)]?\s*")
_NUMBER_WITH_UNIT = re.compile(rf"{_NUMBER}([^\W\d]+|°\w?)\s*")
_DATE_AS_TEXT = re.compile(r"\s*(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\w{1,3}\3\d{2,4})([ T].*)?")
_UNSEEN = re.compile("[\x00\u00ad\u200b\ufeff]")
_MANY_LEVELS = 12
_TOTAL = re.compile(r"(?i)\b((sub|grand)?tota+l|sum(s|me|a)?\b|somm[ae]|gesamt)|[Σ∑]")


def as_frame(data: object) -> pd.DataFrame:
    """Accept a data frame, or a dict of columns or of one row's values."""
    if isinstance(data, dict):
        if data and all(map(is_scalar, data.values())):
            return pd.DataFrame([data])
        try:
            return pd.DataFrame(data)
        except ValueError as error:
            sizes = ", ".join(f"{name!r} has {np.size(v)}" for name, v in data.items())
            raise ValueError(f"The columns make no table ({error}): {sizes} values.") from None
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"data must be a pandas DataFrame, not {type(data).__name__}.")
    return data


def named_frame(data: object) -> pd.DataFrame:
    """`as_frame`, with every column's name as text, since a formula can name no other kind."""
    frame = as_frame(data)
    if frame.columns.inferred_type in ("string", "empty"):
        return frame
    if isinstance(frame.columns, pd.MultiIndex):
        raise ValueError("The data has more than one row of column names. Give each column one.")
    return frame.rename(columns=str)


def frozen_copy(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame that the caller's later edits cannot reach."""
    # If pandas is set to copy on write, it hands out read-only views, and sharing is safe.
    is_shareable = not pd.Series([0.0]).to_numpy().flags.writeable
    return frame.copy(deep=not is_shareable)


def values_of(column: pd.Series) -> Any:
    """A column's values without its index."""
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def column_named(name: str, data: pd.DataFrame) -> Any:
    """The values of a column that the data has."""
    if isinstance(column := data[name], pd.DataFrame):
        raise ValueError(f"The data has more than one column named {name!r}.")
    return values_of(column)


def by_label(name: str, values: Any, index: pd.Index) -> Any:
    """A series or frame with an entry for each label in `index`, in that order."""
    if values.index.equals(index):
        return values
    if not (values.index.is_unique and index.isin(values.index).all()):
        raise ValueError(
            f"The index of {name} does not match the index of the data. Take both from the same "
            "table, or use .to_numpy() if its labels do not stand for rows."
        )
    return values.reindex(index)


def aligned(name: str, values: Any, index: pd.Index) -> Any:
    """A copy of the values: a series matched to the data by index, anything else by position."""
    if not isinstance(values, pd.Series):
        if np.shape(values) != (len(index),):
            raise ValueError(
                f"{name} needs one value for each of the {len(index)} rows of the data, "
                f"but has shape {np.shape(values)}."
            )
        values = pd.Series(values, index)
    return values_of(by_label(name, values, index)).copy()


def plain_values(
    name: str, values: Any, *, is_declared_factor: bool = False, check_text: bool = False
) -> Column:
    """Convert values of which none is missing. A factor keeps only the levels that occur."""
    if isinstance(values, pd.Categorical):
        return without_unused_levels(values)
    array = np.asarray(values)
    kind = "floating" if array.dtype.kind == "f" else infer_dtype(array, skipna=False)
    if kind == "complex":
        raise ValueError(f"Column {name!r} holds complex numbers.")
    if kind == "boolean":
        return array.astype(bool, copy=False)
    if is_declared_factor and kind == "integer":
        is_short = array.dtype.kind == "i" or np.abs(array).max(initial=0) < 2**63
        return array.astype(np.int64) if is_short else pd.Categorical(array)
    is_mixed = kind not in _DATE_KINDS and array.dtype == object
    if kind in _NUMBER_KINDS or (is_mixed and all(isinstance(v, Real | Decimal) for v in array)):
        # Integers become floats, since a power of a large integer overflows without a word.
        return array.astype(float, copy=False)
    try:
        factor = text_factor(array) if kind == "string" else pd.Categorical(array)
    except TypeError:
        raise ValueError(
            f"Column {name!r} must hold one number or label in each row, not {array[0]!r}."
        ) from None
    if check_text and not is_declared_factor:
        refuse_doubtful_factor(name, factor, factor.categories)
    return factor


def without_unused_levels(factor: pd.Categorical) -> pd.Categorical:
    is_used = np.zeros(len(factor.categories) + 1, dtype=bool)  # the last is for missing values
    is_used[factor.codes] = True
    return factor if is_used[:-1].all() else factor.remove_unused_categories()


def text_factor(text: Any) -> pd.Categorical:
    """Text as a factor with its levels in sorted order. Missing values stay missing."""
    codes, levels = pd.factorize(np.asarray(text), sort=True, size_hint=64)
    return pd.Categorical.from_codes(codes, pd.Index(levels))


def label_codes(labels: pd.Series) -> tuple[Array, pd.Index]:
    """Number the distinct labels from 0, in sorted order. A missing label gets −1.

    Text that may hold a slip, as "Male" beside "male " does, is refused unless it is categorical.
    """
    values = values_of(labels)
    is_text = is_string_dtype(labels.dtype)
    codes, found = pd.factorize(np.asarray(values) if is_text else values, sort=True)
    if is_text:
        refuse_slips_in_groups(labels.name, found)
    return codes, pd.Index(np.asarray(found))


def refuse_slips_in_groups(name: object, levels: Iterable[object]) -> None:
    _refuse_slips_in_labels(
        "A column of labels" if name is None else f"Column {name!r}",
        list(map(str, levels)),
        "or convert it with .astype('category') if each distinct value really is a group.",
    )


def as_times(times: pd.Series) -> Array:
    """Times as numbers, or NaN. Dates count months if they are whole months apart, else days."""
    if isinstance(times.dtype, pd.PeriodDtype):
        return np.where(times.isna(), np.nan, times.array.asi8)
    is_known = ~pd.isna(values := values_of(times))
    known = np.asarray(values[is_known])
    kind, numbers = infer_dtype(known), np.full(len(times), np.nan)
    subject = "order" if times.name in (None, "order") else f"order (column {times.name!r})"
    if kind in {"datetime64", "datetime", "date"}:
        numbers[is_known] = _months_or_days(pd.to_datetime(known))
    elif kind in {"timedelta64", "timedelta"}:
        numbers[is_known] = pd.to_timedelta(known) / pd.Timedelta(days=1)
    elif kind in {*_NUMBER_KINDS, "boolean", "empty"}:
        numbers[is_known] = known
    else:
        raise ValueError(
            f"{subject} must hold numbers or dates, but holds text, such as {strays(known)}. "
            "Convert it with pd.to_numeric or pd.to_datetime."
        )
    if infinite := np.isinf(numbers).sum():
        raise ValueError(f"{subject} has {infinite} infinite value(s).")
    return numbers


def _months_or_days(dates: pd.DatetimeIndex) -> pd.Index:
    clock = dates.tz_localize(None)
    if (clock - clock.normalize()).nunique() == 1:  # so that summer time shortens no day
        if clock.day.nunique() == 1 or clock.is_month_end.all():
            return 12.0 * clock.year + clock.month
        dates = clock
    return (dates - dates.min()) / pd.Timedelta(days=1)


# Text that is more likely dates, numbers or a slip of the hand than groups.


def refuse_doubtful_factor(name: str, factor: pd.Categorical, entries: Iterable[object]) -> None:
    """Refuse text that was probably not meant as a factor.

    `entries` include those of the dropped rows, where the cause may lie, as in a row of units.
    """
    remedy = f"or write C({quoted(name)}) if each distinct value really is a group."
    levels = [str(level) for level in factor.categories.tolist()]
    if not levels:
        return
    if factor.categories.inferred_type in _DATE_KINDS or _are_most(_DATE_AS_TEXT, levels, factor):
        raise ValueError(
            f"Column {name!r} holds dates or times, such as {levels[0]!r}. Convert them to "
            f"numbers in the unit you mean, such as days since the start, {remedy}"
        )
    if _are_most(_NUMBER_AS_TEXT, levels, factor) or _are_measurements(levels):
        raise ValueError(
            f"Column {name!r} looks numeric but holds text, such as {strays(entries)}. "
            f"Convert it to numbers, {remedy}"
        )
    _refuse_slips_in_labels(f"Column {name!r}", levels, remedy)


def strays(labels: Iterable[object]) -> str:
    """A few entries to quote from a column that should be numeric, the least like numbers."""
    texts = list(dict.fromkeys(str(label) for label in labels if pd.notna(label)))
    words = [text for text in texts if not _NUMBER_AS_TEXT.fullmatch(text)]
    odd = [text for text in texts if not re.fullmatch(r"-?\d*\.?\d*", text)]
    return listing((words or odd or texts)[:3])


def _refuse_slips_in_labels(subject: str, levels: Sequence[str], remedy: str) -> None:
    """Refuse blank labels, and labels such as "Male" and "male " that may be one group."""
    keys = [_likeness(level) for level in levels]
    if "" in keys:
        blanks = [level for level in levels if not _likeness(level)]
        raise ValueError(
            f"{subject} has blank entries, {listing(blanks)}. "
            f"Set them to None if they are missing, {remedy}"
        )
    if len(set(levels)) < len(levels):
        raise ValueError(
            f"{subject} mixes numbers and text, such as {strays(levels)}. "
            f"Give it one type, {remedy}"
        )
    if len(set(keys)) < len(keys):
        counts = Counter(keys)
        twins = [level for key, level in sorted(zip(keys, levels, strict=True)) if counts[key] > 1]
        is_plain = all(twin.isascii() and not twin.endswith(".") for twin in twins)
        slip = "case or spacing" if is_plain else "case, spacing, encoding or a full stop"
        raise ValueError(
            f"{subject} has levels that differ only in {slip}: {listing(twins)}. "
            f"Make them agree, {remedy}"
        )


def _likeness(label: str) -> str:
    """What is left of a label without its case, spacing, encoding and any closing full stop."""
    words = _UNSEEN.sub("", normalize("NFKC", label)).casefold().split()
    return re.sub(r"(?<=[^\W\d])\.$", "", " ".join(words))


def _are_most(pattern: re.Pattern[str], levels: list[str], factor: pd.Categorical) -> bool:
    """Whether most rows match, or most of many levels, as when "n/a" fills half a column."""
    matches = [pattern.fullmatch(level) is not None for level in levels]
    if not any(matches):
        return False
    of_levels = sum(matches) / len(levels) if len(levels) > _MANY_LEVELS else 0
    return bool(max(np.take(matches, factor.codes).mean(), of_levels) > 0.5)


def _are_measurements(levels: list[str]) -> bool:
    """Whether many levels are numbers in one unit. A few, as doses are, may well be groups."""
    if len(levels) <= _MANY_LEVELS:
        return False
    units = Counter(match[1] for level in levels if (match := _NUMBER_WITH_UNIT.fullmatch(level)))
    return max(units.values(), default=0) > 0.8 * len(levels)


# A spreadsheet's row of totals.


def refuse_totals_row(frame: pd.DataFrame, names: Iterable[str]) -> None:
    """Refuse a last row that is the sum of the others in any of the named columns.

    Honest rows add up now and then, as 1, 2, 3 do. So every column of the frame is weighed, and the
    row is refused only if it is called a total, or if so close a coincidence would be very rare.
    """
    used = {n: v for n in names if n in frame and (v := _amounts(frame[n])) is not None}
    last = len(frame) - 1
    while last > 1 and used and all(np.isnan(values[last]) for values in used.values()):
        last -= 1  # blank rows and footnotes may follow it
    summed = [name for name, v in used.items() if last > 1 and _chance_of_sum(v[: last + 1])]
    if not summed:
        return

    chances, misses, has_blank = [], 0, False
    for _, column in frame.iloc[: last + 1].items():
        entry, values = column.iloc[-1], _amounts(column)
        if column.iloc[-1:].isna().all() or not str(entry).strip():
            has_blank |= column.iloc[:-1].notna().mean() > 0.9
        elif values is not None and not np.isnan(values[-1]):
            chances.append(_chance_of_sum(values))
            misses += chances[-1] is None
    # A column that does not add up speaks against it, and a blank among labels speaks for it.
    chance = np.prod([c for c in chances if c]) * 30.0 ** min(misses, 2) * 0.02**has_blank
    is_called_total = any(
        _TOTAL.search(str(labels[last])) and not _TOTAL.search(str(labels[:last].tolist()))
        for labels in (frame.index, *(column.array for _, column in frame.items()))
    )
    limit = 5e-4 if last > 5 else 1e-4 if last > 2 or has_blank else 0
    if is_called_total or chance < limit:
        raise ValueError(
            f"The last row, with index {frame.index[last]}, is the sum of the rows above it in "
            f"{listing(summed)}, so it looks like a row of totals. Leave it out with "
            f"data.iloc[:{last}]. If it is a real observation, move it away from the end."
        )


def _amounts(column: pd.Series) -> Array | None:
    """A column's numbers, with NaN for any other entry, or None if it is not made of numbers."""
    if column.ndim == 1 and column.dtype.kind in "iuf":
        return np.asarray(values_of(column), dtype=float)
    if column.ndim == 1 and column.dtype == object and infer_dtype(column) != "string":
        return np.array([v if isinstance(v, Real | Decimal) else np.nan for v in column], float)
    return None


@np.errstate(all="ignore")
def _chance_of_sum(values: Array) -> float | None:
    """Roughly how often an honest last value is so near the others' sum. None if it is not near."""
    others, last = values[:-1], values[-1]
    if np.isnan(total := others.sum()):
        total = (others := others[~np.isnan(others)]).sum()
    if not (len(others) and abs(last - total) <= 0.2 * abs(total) < np.inf):
        return None
    # The total may have been rounded, and so may each of the values that it was made from.
    largest, step = np.abs(others).max(), _last_digit(others)
    rounding = min(_last_digit(values[-1:]), max(1, abs(total) / 100)) + step * len(others) ** 0.5
    if abs(last - total) > rounding / 2 + 1e-7 * abs(total):
        return None
    # In a series that doubles, every value is the sum of those before it, give or take the first.
    excess = np.abs(2 * others - others.cumsum())
    is_doubling = len(others) > 3 and excess.max() <= 1.01 * abs(others[0])
    is_centred = abs(total) < 1e-9 * largest
    if is_doubling or is_centred or np.count_nonzero(others) < 2:
        return 1.0
    # It must be that far out, and then hit one of the few nearby multiples of a common step.
    grid = step * np.gcd.reduce(np.rint(others / step).astype(np.int64)) if step else 0
    window = max(grid, 2 * abs(last - total), 1e-9 * largest)
    reach = max(abs(total), largest)
    return float(min(window / reach, 1) * (largest / reach) ** 2)


def _last_digit(values: Array) -> float:
    """The largest power of ten of which every value is a multiple, or 0 if there is none."""
    for power in range(9, -7, -1):
        multiples = values / 10.0**power
        if np.allclose(multiples, multiples.round(), 1e-13, 0) and np.abs(multiples).max() < 1e11:
            return float(10.0**power)
    return 0.0
