"""Filling one column's gaps with values borrowed from similar rows."""

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from statbook.core.checks import Array


def matched_donors(Y: Array, X: Array, is_gap: Array, rng: Generator) -> Array:
    """Predictive mean matching: for each gap in Y, the number of a row to borrow from.

    Y has several columns if it codes a factor or a curve, and rows must then be near in them all.
    """
    observed = np.flatnonzero(~is_gap)
    # A bootstrap sample, so that the imputations differ by as much as the regression is in doubt.
    pool = rng.choice(observed, len(observed))
    predicted = X @ np.linalg.lstsq(X[pool], Y[pool], rcond=1e-9)[0]
    # A trace of noise breaks ties at random. Then take one of the five nearest in the sample.
    tree = KDTree(rng.normal(predicted[pool], 1e-6))
    nearest = tree.query(rng.normal(predicted[is_gap], 1e-6), k=5)[1]
    chosen = nearest[np.arange(len(nearest)), rng.integers(min(5, len(pool)), size=len(nearest))]
    return np.asarray(pool[chosen])


def draw_donors(Y: Array, X: Array, is_gap: Array, group: Array | None, rng: Generator) -> Array:
    """The same, allowing for any groups whose rows resemble one another."""
    if group is None:
        return matched_donors(Y, X, is_gap, rng)
    observed, means = np.flatnonzero(~is_gap), _group_means(X, group)
    speaker = np.full(len(means), -1)  # an observed row of each group, if it has one
    speaker[group[observed]] = observed
    if np.allclose(Y[observed], Y[speaker[group[observed]]]):  # it describes whole groups
        if (is_silent := speaker < 0).any():
            speaker[is_silent] = speaker[matched_donors(Y[speaker], means, is_silent, rng)]
        return np.asarray(speaker[group[is_gap]])
    X = np.hstack([X, means[group]])
    effects = [
        _draw_effects(y, X[observed], group[observed], len(means), rng) for y in Y[observed].T
    ]
    return matched_donors(Y, np.hstack([X, np.transpose(effects)[group]]), is_gap, rng)


def _draw_effects(y: Array, X: Array, group: Array, count: int, rng: Generator) -> Array:
    """Draw each group's u in y = Xβ + u + ε, given its rows. The variances come from moments."""
    size, both = np.bincount(group, minlength=count), np.column_stack([X, y])
    means, trust = _group_means(both, group)[group], np.zeros(count)
    for _ in range(4):  # generalised least squares takes part of each group's mean away
        rest = both - (1 - np.sqrt(1 - trust))[group, None] * means
        residual = y - X @ np.linalg.lstsq(rest[:, :-1], rest[:, -1], rcond=1e-9)[0]
        mean = np.bincount(group, residual, count) / size.clip(min=1)
        within = np.sum((residual - mean[group]) ** 2) / (len(y) - np.count_nonzero(size))
        between = max(np.mean(mean[size > 0] ** 2 - within / size[size > 0]), 0)
        trust = size * between / (size * between + within + 1e-12)
    return np.asarray(rng.normal(trust * mean, np.sqrt(between * (1 - trust))))


def _group_means(X: Array, group: Array) -> Array:
    sums = np.column_stack([np.bincount(group, column) for column in X.T])
    return np.asarray(sums / np.bincount(group).clip(min=1)[:, None])
