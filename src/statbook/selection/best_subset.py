"""The subset of least RSS at each size: by branch and bound, or by listing them all.

A node of the search is a model, some of whose columns are still free to be dropped. Dropping never
lowers the RSS, so a node that cannot beat the best yet seen at any size within reach is cut off.
"""

from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, checked_arrays
from statbook.core.linalg import matvec
from statbook.core.progress import progress
from statbook.formula.design import build_design
from statbook.formula.variables import RowValues
from statbook.linear.least_squares import least_squares
from statbook.results.model import Data
from statbook.selection.stepwise import (
    Criterion,
    Subsets,
    SubsetSelection,
    backward_order,
    dropping_vectors,
    forward_order,
    nested_subsets,
    project_out,
    select,
    triangle,
)

_MOST_TO_SEARCH = 50
_ALWAYS_SEARCHED = 25  # with no more predictors, even a search that skips nothing takes seconds
_MOST_WORK = 4e8  # array entries visited: unlike a clock, it gives one verdict on every machine
_BATCH = 1024
_MOST_TO_LIST, _MOST_RESULTS = 18, 10**8


class Nodes(NamedTuple):
    """A row for each node. `vectors` are the `dropping_vectors` of its `free` columns."""

    vectors: Array
    free: Array
    model: Array
    rss: Array


def branch_and_bound(R: Array, max_size: int) -> Subsets:
    """The best subset of each size from 0 to `max_size`, given the `triangle` R."""
    predictors = R.shape[1] - 2
    winners, record = _greedy_records(R)
    whole = (_scaled(dropping_vectors(R)), np.arange(1, predictors + 1), winners[-1], record[-1])
    stack, work = [Nodes(*(np.array([part]) for part in whole))], 0
    record[max_size + 1 :] = -np.inf
    while stack:
        vectors, free, model, rss = nodes = stack.pop()
        if (work := work + vectors.size) > _MOST_WORK and predictors > _ALWAYS_SEARCHED:
            raise ValueError(
                f"Too many subsets of these {predictors} predictors fit about equally well for an "
                f"exact search up to size {max_size}. Give a smaller max_size, or use stepwise."
            )
        squared_slopes = matvec(vectors[:, :-1], vectors[:, -1]) ** 2
        costs = squared_slopes / np.einsum("...i,...i->...", vectors[:, :-1], vectors[:, :-1])

        # Dropping d columns costs at least as much as dropping the d-th cheapest alone, and,
        # thanks to `_scaled`, at least the sum of the d smallest squared slopes.
        bounds = np.maximum(np.sort(costs), np.sort(squared_slopes).cumsum(axis=1)) + rss[:, None]
        sizes = model.sum(axis=1)[:, None] - np.arange(2, free.shape[1] + 2)
        for node in np.flatnonzero(bounds[:, 0] < record[sizes[:, 0]]):
            if bounds[node, 0] < record[size := sizes[node, 0]]:  # for d = 1 the bound is exact
                record[size], winners[size] = bounds[node, 0], model[node]
                winners[size, free[node, costs[node].argmin()]] = False

        alive = np.flatnonzero((bounds < record[sizes])[:, 1:].any(axis=1))
        for start in range(0, len(alive), _BATCH):
            chosen = alive[start : start + _BATCH]
            stack.append(_branch(Nodes(*(part[chosen] for part in nodes)), costs[chosen]))
    return Subsets(winners[: max_size + 1], _fresh_rss(R, winners[: max_size + 1]))


def _greedy_records(R: Array) -> Subsets:
    """The better of the two greedy searches at each size."""
    winners, record = nested_subsets(R, backward_order(R))
    forward = nested_subsets(R, forward_order(R[:, :-1], R[:, -1], len(record) - 1))
    better = np.flatnonzero(forward.rss < record[: len(forward.rss)])
    winners[better], record[better] = forward.included[better], forward.rss[better]
    return Subsets(winners, record)


def _scaled(vectors: Array) -> Array:
    """Choose the predictors' units so that the slopes' covariance C has no eigenvalue above 1.

    Dropping a set of slopes b raises the RSS by bᵀC⁻¹b, which is then at least bᵀb. That stays
    true of smaller models, since dropping a column never makes another slope less certain.
    """
    rows = vectors[:-1]
    rows /= np.sqrt(np.vecdot(rows, rows))[:, None]
    rows /= np.sqrt(np.linalg.eigvalsh(rows @ rows.T)[-1])
    return vectors


def _branch(nodes: Nodes, costs: Array) -> Nodes:
    """Split each node on its dearest free column: one child keeps it for good, one drops it."""
    vectors, free, model, rss = nodes
    each = np.arange(len(free))
    dearest = each, costs.argmax(axis=1)
    pivot, smaller = vectors[dearest], model.copy()
    smaller[each, free[dearest]] = False
    # The first free column moves into the dearest one's place, and the rest close up.
    vectors[dearest], free[dearest] = vectors[:, 0], free[:, 0]
    keeping = (vectors[:, 1:], free[:, 1:], model, rss)
    dropping = (project_out(vectors[:, 1:], pivot), free[:, 1:], smaller, rss + costs[dearest])
    return Nodes(*map(np.concatenate, zip(keeping, dropping, strict=True)))


def _fresh_rss(R: Array, included: Array) -> Array:
    """The RSS of each subset, free of the rounding errors that a long search gathers."""
    # With a subset's columns first, the last column of the new triangle holds its residuals.
    order = np.argsort(~included, axis=1, kind="stable")[:, : len(included)]
    columns = np.column_stack([order, np.full(len(order), -1)])
    response = np.asarray(np.linalg.qr(R.T[columns].mT, mode="r"))[..., -1]
    return np.asarray(np.triu(response**2, 1).sum(axis=1))


def best_subset(
    formula: str,
    data: Data,
    *,
    criterion: Criterion = "bic",
    max_size: int | None = None,
    weights: RowValues | None = None,
    offset: RowValues | None = None,
) -> SubsetSelection:
    """Find the predictors of least RSS at each size, and choose a size by `criterion`.

    The intercept is always kept. As in R's `leaps`, each other *column* is a candidate, so the
    dummies of a factor can be parted, and an interaction kept without its main effects. To weigh
    whole terms, use `compare_models`.

    The search is exact, and in the worst case its time grows exponentially. With up to 25
    predictors it always finishes: usually at once, and in seconds if all have equal merit. With 26
    to 50 it gives up with a ValueError after a fixed amount of work, a few seconds' worth; a small
    `max_size`, or `stepwise`, will then do. More than 50 are refused.

    Parameters
    ----------
    formula, data, weights, offset
        As for `ols`. The formula is the full model, and every subset uses its complete rows.
    criterion : {"bic", "aic", "aicc", "cp", "adj_r2"}
        See `selection_criteria`.
    max_size : int, optional
        The most predictors to consider, not counting the intercept.

    References
    ----------
    Gatu and Kontoghiorghes (2006), *Journal of Computational and Graphical Statistics* 15, 139-156.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.best_subset("heat ~ .", sb.datasets.load("cement")).predictors
    ['x1', 'x2']
    """
    design = build_design(formula, data, weights=weights, offset=offset)
    if (count := len(design.terms) - 1) > _MOST_TO_SEARCH:
        raise ValueError(f"{count} predictors are too many to search exhaustively. Use stepwise.")
    return select(design, branch_and_bound, "exhaustive", criterion, max_size)


def all_subsets(X: ArrayLike, y: ArrayLike, *, weights: ArrayLike | None = None) -> Subsets:
    """The RSS of every model that keeps the first column of `X`, normally the intercept.

    Parameters
    ----------
    X, y, weights
        As for `least_squares`. With p columns there are M = 2ᵖ⁻¹ models. The limits are 18
        columns after the first, and 100 million models over all replications.

    Returns
    -------
    Subsets
        `included` has shape (M, p), and `rss` (..., M). The first model is the smallest, and the
        last is full. A replication with dependent columns is NaN throughout.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.all_subsets([[1, 0], [1, 1], [1, 2], [1, 3]], [1, 3, 4, 8]).rss.round(2)
    array([26. ,  1.8])
    """
    X, given, _ = checked_arrays(X, y=y, weights=weights)
    y, weights = given["y"], given.get("weights")
    if (predictors := X.shape[-1] - 1) > _MOST_TO_LIST:
        raise ValueError(f"{predictors} predictors have too many subsets to list. Use best_subset.")
    R, models = triangle(X, y, weights), 2**predictors
    if (count := prod(R.shape[:-2])) * models > _MOST_RESULTS:
        raise ValueError(
            f"{models:,} models for each of {count:,} replications are too many to hold. Give "
            f"at most {_MOST_RESULTS // models:,} replications at a time."
        )
    failed = least_squares(R[..., :-1], R[..., -1]).failed
    flat = np.where(failed[..., None, None], np.nan, R).reshape(count, *R.shape[-2:])
    rss, block = np.empty((count, models)), 1 + 8192 // models
    for start in progress(range(0, count, block), "Listing subsets"):
        rss[start : start + block] = _every_rss(flat[start : start + block])
    bits = 2 * np.arange(models)[:, None] + 1
    return Subsets((bits >> np.arange(predictors + 1)) % 2 == 1, rss.reshape(*failed.shape, models))


def _every_rss(R: Array) -> Array:
    vectors = R[:, None, 1:, 1:].mT
    while vectors.shape[-2] > 1:  # each model splits in two: without the next column, and with it
        rest = vectors[..., 1:, :]
        vectors = np.concatenate([rest, project_out(rest, vectors[..., 0, :])], axis=-3)
    return np.asarray(np.vecdot(vectors, vectors)[..., 0])
