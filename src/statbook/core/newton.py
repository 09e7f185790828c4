"""Newton's method with step halving, for one log-likelihood or a batch of them.

Every array has a row for each replication, so a single fit is a batch of one.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from statbook.core.checks import Array
from statbook.core.linalg import inverse_root, matvec, times_inverse, vecmat
from statbook.core.progress import progress

_HALVINGS = 40
_FLAT = 1e6  # a variance this many times what it was at the start


class Slopes(NamedTuple):
    """A log-likelihood ℓ, its gradient U, and minus its matrix of second derivatives, I."""

    loglik: Array
    score: Array
    information: Array


Evaluate: TypeAlias = Callable[[Array, Array], Slopes]
"""Takes some points, and the numbers of the replications that they belong to."""

Restrain: TypeAlias = Callable[[Array, Array, Array], Array]
"""Takes points, their steps and the replications' numbers, and returns the steps to try."""


class Maximum(NamedTuple):
    """Where each replication's search ended.

    Attributes
    ----------
    root
        `root @ root.T` inverts the information. It is NaN if no peak was found.
    last_step
        Tiny at a real peak. If the estimate is infinite it gains nothing, and yet is long.
    at_start, path
        The slopes at the start; and the points and log-likelihoods after each step.
    """

    point: Array
    loglik: Array
    root: Array
    last_step: Array
    at_start: Slopes
    path: list[tuple[Array, Array]]

    @property
    def failed(self) -> Array:
        return np.asarray(np.isnan(self.root).any(axis=(-2, -1)))

    @property
    def is_flat(self) -> Array:
        """Whether ℓ has lost nearly all its curvature, as it does if the estimate is infinite."""
        growth = (self.at_start.information @ self.root * self.root).sum(axis=(-2, -1))
        return np.asarray(~(growth < _FLAT))


@np.errstate(all="ignore")  # a step too far gives NaN, and is then halved
def maximise(
    evaluate: Evaluate,
    start: Array,
    *,
    restrain: Restrain | None = None,
    tolerance: float = 1e-14,
    most_steps: int = 200,
) -> Maximum:
    """Step by I⁻¹U until UᵀI⁻¹U, the step's squared length in standard errors, is negligible."""
    point, which = start.astype(float), np.arange(len(start))
    here = at_start = evaluate(point, which)
    loglik, last_step, path = here.loglik.copy(), np.zeros_like(point), []
    roots = np.full_like(here.information, np.nan)
    for _ in progress(iter(range(most_steps)), "Newton steps"):
        step, root = newton_step(here)
        length = np.vecdot(step, here.score)
        if restrain is not None:
            step = restrain(point[which], step, which)

        has_arrived, goes_on = length <= tolerance, length > tolerance  # NaN does neither
        roots[which[has_arrived]] = root[has_arrived]
        point[which[has_arrived]] += step[has_arrived]
        last_step[which] = step
        which, step = which[goes_on], step[goes_on]
        if len(which):
            moved, here = move_uphill(evaluate, point[which], loglik[which], step, which)
            has_moved = (moved != point[which]).any(axis=-1)  # or it would try the same step again
            point[which], loglik[which] = moved, here.loglik
            which, here = which[has_moved], Slopes(*(part[has_moved] for part in here))
        path.append((point.copy(), loglik.copy()))
        if not len(which):
            break
    return Maximum(point, loglik, roots, last_step, at_start, path)


def newton_step(here: Slopes) -> tuple[Array, Array]:
    """The step I⁻¹U, and a root of I⁻¹ that is NaN wherever ℓ is not concave."""
    root = inverse_root(here.information)
    step = times_inverse(root, here.score)
    # At a saddle, reversing the curvatures that have the wrong sign keeps the step uphill.
    is_saddle = np.isnan(step[:, 0]) & np.isfinite(here.information).all(axis=(1, 2))
    if is_saddle.any():
        matrices = here.information[is_saddle]
        scale = np.sqrt(np.abs(np.diagonal(matrices, axis1=1, axis2=2)).clip(min=1e-100))
        curvatures, axes = np.linalg.eigh(matrices / scale[:, :, None] / scale[:, None, :])
        along = vecmat(here.score[is_saddle] / scale, axes) / np.abs(curvatures).clip(min=1e-10)
        step[is_saddle] = matvec(axes, along) / scale
    return step, root


def move_uphill(
    evaluate: Evaluate, point: Array, loglik: Array, step: Array, which: Array
) -> tuple[Array, Slopes]:
    """Take each step, halved until ℓ has not fallen by more than its rounding error."""
    floor = loglik - 1e-12 * (1 + np.abs(loglik))
    moved = point + step
    there = evaluate(moved, which)
    for fraction in (*0.5 ** np.arange(1, _HALVINGS), 0):
        is_worse = ~(there.loglik >= floor)
        if not is_worse.any():
            break
        moved[is_worse] = point[is_worse] + fraction * step[is_worse]
        for whole, part in zip(there, evaluate(moved[is_worse], which[is_worse]), strict=True):
            whole[is_worse] = part
    return moved, there
