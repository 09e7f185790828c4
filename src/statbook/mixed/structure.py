"""The random part Zu of a mixed model, and the linear system that its modes solve.

Write u = Tv with v standard normal (times σ, in a linear model). T repeats one lower-triangular
matrix for each group of a term, and θ lists the entries of those triangles. For a random intercept,
θ is the single number σᵤ/σ. Every θ gives a valid covariance TTᵀ, singular ones included, so the
search for θ needs no constraints.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from statbook.core.checks import Array
from statbook.core.linalg import orthonormal_basis

Solver = Callable[[Array], Array]


def standardised(X: Array) -> tuple[Array, Array]:
    """XB and B, where the columns of XB are orthogonal with mean square 1, whatever X's units."""
    basis = orthonormal_basis(X) * np.sqrt(len(X))
    return X @ basis, basis


@dataclass(frozen=True, eq=False)
class Block:
    """One random term: each row's group, numbered from 0, and its `standardised` columns."""

    codes: Array
    Z: Array
    basis: Array

    @cached_property
    def groups(self) -> int:
        return int(self.codes.max()) + 1

    @property
    def width(self) -> int:
        return int(self.Z.shape[1])

    def sums(self, values: Array) -> Array:
        """Add up the rows of each group. The first axis runs over rows, and then over groups."""
        totals = self._membership @ values.reshape(len(values), -1)
        return np.asarray(totals).reshape(self.groups, *values.shape[1:])

    def has_groups_of(self, other: "Block") -> bool:
        """Whether both divide the rows in the same way, under whatever labels."""
        partner = np.empty(self.groups, dtype=np.intp)
        partner[self.codes] = other.codes
        return self.groups == other.groups and np.array_equal(partner[self.codes], other.codes)

    @cached_property
    def _membership(self) -> Any:
        n = len(self.codes)
        return sparse.csc_array((np.ones(n), self.codes, np.arange(n + 1)), (self.groups, n))


@dataclass(frozen=True, eq=False)
class Structure:
    """All the random terms. The vector v runs term by term, and within a term group by group."""

    blocks: tuple[Block, ...]

    @cached_property
    def Z(self) -> Array:
        return np.hstack([block.Z for block in self.blocks])

    @cached_property
    def size(self) -> int:
        """The length of v."""
        return sum(block.groups * block.width for block in self.blocks)

    @cached_property
    def has_one_grouping(self) -> bool:
        return all(block.has_groups_of(self.blocks[0]) for block in self.blocks[1:])

    @cached_property
    def entries(self) -> tuple[Array, ...]:
        """The row and column of `triangle` that each element of θ fills."""
        term = np.repeat(np.arange(len(self.blocks)), [block.width for block in self.blocks])
        return np.nonzero(np.tril(term[:, None] == term))

    @cached_property
    def identity(self) -> Array:
        """The θ at which T is the identity."""
        return np.equal(*self.entries).astype(float)

    def triangle(self, theta: Array) -> Array:
        """The terms' triangles, down the diagonal of one matrix. Leading axes of θ are kept."""
        matrix = np.zeros((*theta.shape[:-1], *self.Z.shape[1:] * 2))
        matrix[..., self.entries[0], self.entries[1]] = theta
        return matrix

    def scales(self, theta: Array) -> Array:
        """How far each element of θ must move to matter."""
        return np.maximum(np.abs(theta[self.identity == 1]), 1)[self.entries[0]]

    @cached_property
    def places(self) -> Array:
        """For each entry of `Z`, the element of v that it multiplies."""
        return self.places_of([block.codes for block in self.blocks])

    def places_of(self, codes: list[Array]) -> Array:
        """The same for any rows, given their group in each term."""
        places, start = [], 0
        for block, groups in zip(self.blocks, codes, strict=True):
            places.append(start + block.width * groups[:, None] + np.arange(block.width))
            start += block.groups * block.width
        return np.hstack(places)

    def loadings(self, theta: Array) -> Any:
        """ZT, as a sparse matrix with a row per observation and a column per element of v.

        Several rows of θ give their matrices down one diagonal, here and in `factorise`.
        """
        values, (n, width) = self.Z @ self.triangle(np.atleast_2d(theta)), self.Z.shape
        columns, count = copies(self.places.ravel(), len(values), self.size), len(values)
        starts = width * np.arange(count * n + 1)
        return sparse.csr_array((values.ravel(), columns, starts), (count * n, count * self.size))

    def factorise(self, theta: Array, weights: Array) -> tuple[Solver, Array]:
        """A function that solves Av = b, where A = TᵀZᵀWZT + I; and log|A|."""
        columns = self.triangle(np.atleast_2d(theta)).mT @ self.Z.T
        solve, log_det = self._gram.factorise(columns * np.sqrt(weights)[..., None, :])
        return solve, log_det.reshape(theta.shape[:-1])

    def inverse_at(self, solve: Solver, rows: Array, columns: Array) -> Array:
        """Some entries of A⁻¹, which may be far too large to hold whole.

        A⁻¹ is zero between groups that no chain of rows links. So a single right-hand side can
        fetch one column from every linked set, and each column waits only for its `turn` in that.
        """
        linked, wanted = self._gram.linked_sets(), np.unique(columns)
        turn = np.full(self.size, -1)
        turn[wanted] = pd.Series(wanted).groupby(linked[wanted]).cumcount()
        entries, most = np.zeros(rows.shape), max(1_000_000 // self.size, 1)
        for first in range(0, turn.max() + 1, most):
            turns = np.arange(first, min(first + most, turn.max() + 1))
            solved = solve(1.0 * (turn[:, None] == turns))
            here = (linked[rows] == linked[columns]) & (turn[columns] // most == first // most)
            entries[here] = solved[rows[here], turn[columns[here]] - first]
        return entries

    @cached_property
    def _gram(self) -> "SparseGram":
        return SparseGram(self.places.T, self.size)


class SparseGram:
    """Factorises BᵀB + I for any B whose row i is zero outside the columns `places[:, i]`."""

    def __init__(self, places: Array, size: int) -> None:
        # Finding an order that keeps the factors sparse costs more than factorising, so do it once.
        self.size = size
        self._lay_out(places)
        ones = np.ones((1, *places.shape))
        self.rank = self._factors(ones, "MMD_AT_PLUS_A").perm_c.astype(np.intp)
        self.order = np.argsort(self.rank)
        self._lay_out(self.rank[places])

    def factorise(self, nonzeros: Array) -> tuple[Solver, Array]:
        """For the nonzeros (count, width, n) of several B, one solver and each log determinant.

        The systems go down the diagonal of one matrix, so their right-hand sides are stacked.
        """
        factors, count = self._factors(nonzeros, "NATURAL"), len(nonzeros)
        order, rank = copies(self.order, count, self.size), copies(self.rank, count, self.size)
        pivots = factors.U.diagonal()[factors.perm_c].reshape(count, -1)
        return lambda b: factors.solve(b[order])[rank], np.log(np.abs(pivots)).sum(axis=1)

    def linked_sets(self) -> Array:
        """A label for each column, which it shares with all that a chain of rows links it to."""
        pattern = np.ones(len(self.rows)), self.rows, np.append(self.starts, len(self.rows))
        return np.asarray(connected_components(sparse.csc_array(pattern))[1][self.rank])

    def _lay_out(self, places: Array) -> None:
        """Find where BᵀB is not zero, and which of those cells each row's products add to."""
        # Cells are numbered by floats, because size² can overflow a 32-bit integer.
        pairs = places[:, None] * float(self.size) + places
        self.slots, cells = pd.factorize(pairs.ravel(), sort=True)
        columns, self.rows = np.array(np.divmod(cells, self.size), dtype=np.intp)
        self.starts = columns.searchsorted(np.arange(self.size))
        self.identity = self.rows == columns

    def _factors(self, nonzeros: Array, ordering: Any) -> Any:
        count, cells = len(nonzeros), len(self.rows)
        products = (nonzeros[:, :, None] * nonzeros[:, None]).ravel()
        values = np.bincount(copies(self.slots, count, cells), products).reshape(count, cells)
        starts = np.append(copies(self.starts, count, cells), values.size)
        matrix = (values + self.identity).ravel(), copies(self.rows, count, self.size), starts
        # The matrix is positive definite, so it needs no pivoting.
        return splu(
            sparse.csc_array(matrix, (count * self.size,) * 2),
            permc_spec=ordering,
            diag_pivot_thresh=0,
            panel_size=1,
            options={"SymmetricMode": True},
        )


def copies(positions: Array, count: int, shift: int) -> Array:
    """The positions `count` times over, each time moved on by `shift`."""
    return positions if count == 1 else (positions + shift * np.arange(count)[:, None]).ravel()
