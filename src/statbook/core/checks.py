"""Checks on arrays and options, made in one place so that every estimator agrees."""

from collections.abc import Collection, Mapping
from itertools import pairwise
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from statbook.core.errors import listing

Array = NDArray[Any]
"""Numbers. A result with no replication axis holds a NumPy scalar in its place."""

Seed: TypeAlias = "np.random.Generator | int | None"
"""What `rng` takes: a generator, a seed for a new one, or None for fresh randomness."""


def as_numbers(name: str, values: ArrayLike, *, min_axes: int = 0) -> Array:
    """Read `values` as finite floats, or say what is wrong with them."""
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values. Remove them first.")
    array = np.asarray(values)
    if array.dtype.kind not in "biufO":
        raise ValueError(f"{name} must hold real numbers, not values of type {array.dtype}.")
    try:
        array = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, with none missing: {error}") from None
    if array.ndim < min_axes:
        raise ValueError(f"{name} needs at least {min_axes} axes, but has shape {array.shape}.")
    if not np.isfinite(array).all():
        if missing := np.isnan(array).sum():
            raise ValueError(
                f"{name} has {missing} missing value(s). Remove them, or use a formula and a "
                "data frame, which leaves out incomplete rows."
            )
        raise ValueError(f"{name} has {np.isinf(array).sum()} infinite value(s).")
    return array


def as_weights(values: ArrayLike) -> Array:
    """Read one non-negative weight per row."""
    weights = as_numbers("weights", values, min_axes=1)
    if (weights < 0).any():
        raise ValueError(f"weights cannot be negative, but the smallest is {weights.min():g}.")
    return weights


def replication_shape(**leading_axes: tuple[int, ...]) -> tuple[int, ...]:
    """The shape that the arguments' replication axes broadcast to."""
    try:
        return np.broadcast_shapes(*leading_axes.values())
    except ValueError:
        shapes = ", ".join(f"{name} has {shape}" for name, shape in leading_axes.items())
        raise ValueError(f"The replication axes do not match: {shapes}.") from None


def check_labels(**arguments: object) -> None:
    """Arrays pair up by position, which is a mistake if their pandas labels pair them otherwise.

    Axes meet from the last, as in broadcasting. The design matrix `X` is judged by its rows alone.
    """
    axes = {name: getattr(values, "axes", None) or [] for name, values in arguments.items()}
    if "X" in axes:
        axes["X"] = axes["X"][:1]
    for k in (1, 2):
        labelled = [(name, each[-k]) for name, each in axes.items() if len(each) >= k]
        for (first, ours), (second, theirs) in pairwise(labelled):
            if ours.equals(theirs):
                continue
            if unmatched := list(ours.symmetric_difference(theirs, sort=False)):
                fault = f"different labels: only one has {listing(unmatched, 4)}"
            else:
                fault = "the same labels in different orders"
            raise ValueError(
                f"{first} and {second} have {fault}. Take both from the same rows of one table, "
                "or use .to_numpy() to pair the entries by position."
            )


def labels_of(values: object) -> list[Any] | None:
    """The index of a series, or the columns of a data frame. An array has none."""
    axes = getattr(values, "axes", None)
    return list(axes[-1]) if axes else None


def labelled_like(template: Any, values: Any) -> Any:
    """The values, with the labels of `template` if that is a series or a data frame."""
    return type(template)(values, *template.axes) if hasattr(template, "axes") else values


def row_labels(matrix: Any) -> Any:
    """Let `check_labels` judge a second design matrix by its rows, as it does `X`."""
    return matrix.iloc[:, 0] if hasattr(matrix, "columns") and matrix.shape[1] else matrix


def match_labels(name: str, values: Any, labels: list[Any] | None) -> Any:
    """Put a dictionary, a series or a frame's columns in the order of `labels`, as an array.

    Values with no labels of their own are left to pair up by position.
    """
    is_mapping = isinstance(values, Mapping)
    given = list(values) if is_mapping else labels_of(values)
    if labels is None and is_mapping:
        raise ValueError(f"There are no labels to match {name} with. List its values in order.")
    if given is None or labels is None:
        return values
    if given == labels and not is_mapping:
        return values.to_numpy()
    if set(given) != set(labels) or len(set(given)) < len(given):
        raise ValueError(
            f"{name} needs one value for each of {listing(labels)}, but has {listing(given)}."
        )
    return np.transpose([values[label] for label in labels])


def checked_arrays(
    X: ArrayLike,
    *,
    may_be_wide: bool = False,
    may_be_empty: bool = False,
    **per_row: ArrayLike | None,
) -> tuple[Array, dict[str, Array], tuple[int, ...]]:
    """A kernel's design matrix, its arguments that have a value a row, and the batch's shape.

    An argument of None is left out, and a single number (other than for `y`) serves every row.
    """
    check_labels(X=X, **per_row)
    X, rows = as_numbers("X", X, min_axes=2), {}
    n, p = X.shape[-2:]
    for name, given in per_row.items():
        if given is None and name != "y":
            continue
        values = as_numbers(name, np.nan if given is None else given, min_axes=int(name == "y"))
        rows[name] = values = values if values.ndim else np.full(n, values)
        if values.shape[-1] != n:
            raise ValueError(
                f"X has {n} rows, so the last axis of {name} must have length {n}, "
                f"but its shape is {values.shape}."
            )
    if "weights" in rows:
        as_weights(rows["weights"])
    shape = replication_shape(X=X.shape[:-2], **{name: v.shape[:-1] for name, v in rows.items()})
    if 0 in shape:
        raise ValueError("There are no replications to fit.")
    if p == 0:
        raise ValueError("X has no columns.")
    if (n == 0 and not may_be_empty) or (n < p and not may_be_wide):
        raise ValueError(f"{p} coefficients cannot be estimated from {n} row(s).")
    return X, rows, shape


def check_probability(name: str, value: float) -> None:
    """Require a number strictly between 0 and 1, such as a confidence level."""
    if isinstance(value, Real) and 0 < value < 1:
        return
    is_percentage = isinstance(value, Real) and 1 < value < 100
    hint = f" For {value:g}%, write {value / 100:g}." if is_percentage else ""
    raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}.{hint}")


def check_option(name: str, value: object, choices: Collection[object]) -> None:
    """Require one of a fixed set of choices."""
    if isinstance(value, np.ndarray) or value not in tuple(choices):
        raise ValueError(f"{name} must be one of {listing(choices)}, not {value!r}.")
