"""Iteratively reweighted least squares: one generalized linear model, or thousands at once.

`irls_step` is the regression, `fisher_scoring` repeats it, and `irls` turns the answer into
standard errors. The rest finds a start, keeps a step safe, and judges when to stop. Every array has
a row per replication, so a single fit is a batch of one.
"""

from dataclasses import KW_ONLY, dataclass, replace
from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from statbook.core.checks import Array, as_numbers, check_labels
from statbook.core.coefficients import Coefficients
from statbook.core.errors import ConvergenceError
from statbook.core.families import Family, as_family
from statbook.core.linalg import (
    condition,
    inverse_root,
    matvec,
    orthonormal_basis,
    times_inverse,
    vecmat,
    weighted_gram,
)
from statbook.core.links import Link
from statbook.core.progress import progress
from statbook.core.report import format_number
from statbook.generalized.problem import Point, Problem, checked_problem
from statbook.generalized.row_terms import mend_tails
from statbook.generalized.separation import are_separated, is_separated_along, separation_error

_MOST_STEPS, _HALVINGS = 200, 30
_PLAIN_STEPS = 12  # after these, Newton's method takes over from a slow Fisher scoring
_NEAR, _ARRIVED = 1e-6, 1e-16  # squared lengths of a step, in standard errors
_STILL, _MOVING = 2e-5, 5e-3  # changes in η; the first moves no standard error by 1 in 100,000
_MANY_ROWS, _PILOT_GAP = 20_000, 7  # so many rows are first fitted from one in seven
_BLOCK_VALUES = 100_000  # about what the processor's cache holds
_WELL_CONDITIONED = 1e5
_POOR = 1e4  # a deviance this many times the X² about the average response


def irls_step(problem: Problem, eta: Array, mu: Array) -> tuple[Array, Array, Array]:
    """One step of Fisher scoring: regress the working response z on X, with weights W."""
    X, y, family = problem.X, problem.y, problem.family
    g_prime = family.link_derivative(eta, mu)
    z = eta + (y - mu) * g_prime
    W = 1 / (family.variance(mu) * g_prime**2)
    mend_tails(family, y, eta, mu, z, W)  # guards against rounding where μ is nearly 0 or 1
    W = problem.weigh(W)  # times the prior weights, 1/a

    # The present β fits η exactly, so regressing z − η gives the change in β.
    score = vecmat(W * (z - eta), X)  # XᵀW(z − η)
    root = inverse_root(weighted_gram(X, W))  # root @ root.T is (XᵀWX)⁻¹
    change = times_inverse(root, score)  # (XᵀWX)⁻¹XᵀW(z − η)
    return change, score, root


def fisher_scoring(problem: Problem, start: Array | None) -> "Search":
    """Repeat `irls_step` until the change in β is a negligible part of a standard error."""
    here = first_guess(problem) if start is None else problem.at(start)  # β, η, μ and deviance
    search, noise = Search.empty(*here.coef.shape), problem.noise
    active = np.arange(len(here.coef))  # the replications that have not finished
    for iteration in range(1, _MOST_STEPS + 1):
        change, score, root = irls_step(problem, here.eta, here.mu)
        length = np.vecdot(score, change) / noise[active]  # squared, in standard errors
        status = verdict(problem, here.coef, change, length)
        search.record(active, here, change, root, status)
        if not (goes_on := status == Status.SEARCHING).any():
            break

        if iteration > _PLAIN_STEPS and problem.family.link is not problem.family.canonical:
            change = newton_step(problem, here, score, change)
        # A step must lower the deviance, unless it is so short that rounding would hide the fall.
        ceiling = np.where(length > _NEAR, here.deviance, np.inf)
        if not goes_on.all():
            problem, active = problem.take(goes_on), active[goes_on]
        here = halve_step(problem, here.coef[goes_on], change[goes_on], ceiling[goes_on])
    return search


def irls(
    X: ArrayLike,
    y: ArrayLike,
    *,
    family: str | Family,
    link: str | Link | None = None,
    weights: ArrayLike | None = None,
    trials: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    start: ArrayLike | None = None,
) -> "IRLS":
    """Fit g(μ) = offset + Xβ by iteratively reweighted least squares.

    Each step regresses z = η + (y − μ)g′(μ) on X with weights w/{V(μ)g′(μ)²}, and is halved if it
    would raise the deviance or give an impossible mean. If that is slow to settle, Newton's method
    finishes.

    Parameters
    ----------
    X : (n, p) or (..., n, p)
        The design matrix. Include a column of ones for an intercept.
    y, weights, trials, offset : (n,) or (..., n)
        As in `glm`. Leading axes are replications, so a simulation is one call.
    family, link
        As in `glm`.
    start : (p,) or (..., p), optional
        Starting coefficients. By default they come from one regression on the data themselves, or
        from a fit to a fraction of the rows if there are very many.

    Returns
    -------
    IRLS
        A single fit that fails raises `SeparationError`, `AliasedColumnsError` or
        `ConvergenceError`. In a batch it is NaN, and flagged in `failed`. With a link other than
        the canonical one the likelihood can have several peaks, and this finds one of them.
        Fitted probabilities are kept about 2e-16 from 0 and 1, as in R. Under the logit link that
        caps one trial's deviance at 72.

    References
    ----------
    Nelder and Wedderburn (1972), *Journal of the Royal Statistical Society A* 135, 370–384.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> X = [[1, 0], [1, 1], [1, 2], [1, 3]]
    >>> np.exp(sb.irls(X, [3, 6, 12, 24], family="poisson").coef).round(3)
    array([3., 2.])
    >>> sb.irls(X, [[0, 1, 0, 1], [0, 0, 1, 1]], family="binomial").separated
    array([False,  True])
    """
    problem, shape = checked_problem(X, y, as_family(family, link), weights, trials, offset)
    search = minimise_deviance(problem, _checked_start(start, X, shape))  # runs fisher_scoring
    failed = search.status != Status.CONVERGED
    if shape == () and failed[0]:
        raise _explain_failure(problem, search)

    # The last regression gave β and a root of (XᵀWX)⁻¹. The covariance of β is φ(XᵀWX)⁻¹.
    beta, root, deviance = search.coef, search.root, np.maximum(search.deviance, 0)
    beta[failed] = root[failed] = deviance[failed] = np.nan
    mu = problem.family.link.mean(problem.linear_predictor(beta))
    pearson_chi2 = problem.pearson_chi2(mu)
    df_residual = problem.nobs - beta.shape[-1]
    if problem.family.is_discrete:
        phi, df = np.where(failed, np.nan, 1), np.full(len(beta), np.inf)
    else:
        phi, df = pearson_chi2 / np.where(df_residual > 0, df_residual, np.nan), df_residual
    se = np.sqrt(phi[:, None]) * np.linalg.norm(root, axis=-1)

    results = [beta, se, mu, deviance, pearson_chi2, phi, df_residual, df, root, failed]
    results += [search.status == Status.SEPARATED, search.iterations]
    shaped = [values.reshape((*shape, *values.shape[1:]))[()] for values in results]
    return IRLS(*shaped, family=problem.family, problem=problem, _path=search.path)


class History(NamedTuple):
    """The coefficients (..., steps, p) and the deviance (..., steps), from the starting values on.

    A replication that finished before the others repeats its last values.
    """

    coef: Array
    deviance: Array


@dataclass(frozen=True, repr=False, eq=False)
class IRLS(Coefficients):
    """The result of `irls`. Leading axes of every field are replications.

    Attributes
    ----------
    coef, se : (..., p)
        The coefficients, and their standard errors from the expected information.
    fitted : (..., n)
        The fitted means. For a binomial response these are probabilities.
    deviance, pearson_chi2, dispersion : (...)
        The dispersion is 1 for binomial and count families, and otherwise Pearson's X²/(n − p).
    df_residual, df : (...)
        n − p; and the degrees of freedom of the t tests, infinite if the dispersion is known.
    root : (..., p, p)
        A matrix with root @ root.T = (XᵀWX)⁻¹.
    failed, separated : (...)
        Which replications have NaN results, and which of those have an infinite estimate.
    problem : Problem
        The checked arrays, from which a smaller model can be fitted.
    """

    coef: Array
    se: Array
    fitted: Array
    deviance: Array
    pearson_chi2: Array
    dispersion: Array
    df_residual: Array
    df: Array
    root: Array
    failed: Array
    separated: Array
    iterations: Array
    _: KW_ONLY
    family: Family
    problem: Problem
    _path: "list[Visit]"

    @property
    def history(self) -> History:
        """The coefficients and the deviance at the start of each iteration."""
        shape, steps, p = np.shape(self.failed), np.max(self.iterations), self.coef.shape[-1]
        coef, deviance = np.empty((*shape, steps, p)), np.empty((*shape, steps))
        for visit in self._path:
            onwards = visit.replications, slice(visit.iteration, None)
            coef.reshape(-1, steps, p)[onwards] = visit.coef[:, None]
            deviance.reshape(-1, steps)[onwards] = visit.deviance[:, None]
        return History(coef, deviance)

    @property
    def cov(self) -> Array:
        """The estimated covariance of the coefficients, φ(XᵀWX)⁻¹."""
        return self.dispersion[..., None, None] * (self.root @ self.root.mT)

    @property
    def _title(self) -> str:
        return f"IRLS, {self.family.name} family with {self.family.link.name} link"

    def _notes(self) -> list[str]:
        return [f"deviance = {format_number(float(self.deviance))} on {self.df_residual} df"]


class Status(IntEnum):
    """Where a search stands. From `DRIFTING` on, only a check for separation can say more."""

    CONVERGED = auto()
    ON_BOUNDARY = auto()
    SEPARATED = auto()
    NO_START = auto()
    DRIFTING = auto()  # nothing is left to gain, yet predictions still move
    SEARCHING = auto()
    LOST = auto()


class Visit(NamedTuple):
    """Which replications began an iteration (counted from 0), and where they then were."""

    iteration: int
    replications: Array
    coef: Array
    deviance: Array


@dataclass(frozen=True, eq=False)
class Search:
    """Where each replication has got to, and by what path."""

    coef: Array
    root: Array
    deviance: Array
    status: Array
    iterations: Array
    path: list[Visit]

    @staticmethod
    def empty(count: int, p: int) -> "Search":
        coef, root, deviance = np.empty((count, p)), np.empty((count, p, p)), np.empty(count)
        return Search(coef, root, deviance, np.empty(count, int), np.zeros(count, int), [])

    def record(self, active: Array, here: Point, change: Array, root: Array, status: Array) -> None:
        """Note one more iteration of the `active` replications."""
        self.path.append(Visit(len(self.path), active, here.coef, here.deviance))
        self.coef[active], self.root[active] = here.coef + change, root
        self.deviance[active], self.status[active] = here.deviance, status
        self.iterations[active] = len(self.path)

    def insert(self, block: slice, part: "Search") -> None:
        """Copy in the search of a block of the replications."""
        for name in ("coef", "root", "deviance", "status", "iterations"):
            getattr(self, name)[block] = getattr(part, name)
        self.path.extend(v._replace(replications=v.replications + block.start) for v in part.path)

    def out_of_basis(self, basis: Array) -> "Search":
        """From coefficients of the columns X @ basis to those of X."""
        basis = np.broadcast_to(basis, self.root.shape)
        path = [v._replace(coef=matvec(basis[v.replications], v.coef)) for v in self.path]
        return replace(self, coef=matvec(basis, self.coef), root=basis @ self.root, path=path)


def first_guess(problem: Problem) -> Point:
    """Regress on the data themselves; if that gives wild or impossible means, on their average."""
    family, mu = problem.family, _off_the_edges(problem)
    offset = np.zeros(1) if problem.offset is None else problem.offset
    eta = family.link.predictor(mu)
    W, scores = problem.working(eta, mu)
    guess = problem.at(_regress(problem.X, W, W * (eta - offset) + scores))
    if (is_fair := guess.deviance < _POOR * mu.shape[-1] * problem.noise).all():
        return guess
    level = family.link.predictor(problem.centre) - offset.mean(axis=-1, keepdims=True)
    W = problem.weigh(np.ones_like(mu))
    flat = problem.at(_regress(problem.X, W, W * level))
    is_kept = is_fair | (guess.deviance == np.fmin(guess.deviance, flat.deviance))
    return problem.at(np.where(is_kept[:, None], guess.coef, flat.coef))


def _off_the_edges(problem: Problem) -> Array:
    """The responses, moved from where the link may be infinite. These are R's choices."""
    y = problem.y
    if problem.family.is_proportion:
        trials = 1 if problem.prior is None else problem.prior
        return (y * trials + 0.5) / (trials + 1)
    return y + 0.1 * (y == 0) if problem.family.bounds[0] == 0 else y


def _regress(X: Array, W: Array, Wz: Array) -> Array:
    return times_inverse(inverse_root(weighted_gram(X, W)), vecmat(Wz, X))


def halve_step(problem: Problem, coef: Array, change: Array, ceiling: Array) -> Point:
    """Take the step, halved until every mean is possible and the deviance is below `ceiling`."""
    there = problem.at(coef + change)
    # Means are rounded near the edges, so the deviance can fail to fall along a step that the score
    # rightly asks for. The last resort is therefore the whole step.
    for halvings in (*range(1, _HALVINGS), 0):
        if (is_lower := there.deviance < ceiling).all():
            break
        shorter = problem.take(~is_lower).at((coef + change / 2**halvings)[~is_lower])
        for whole, part in zip(there, shorter, strict=True):
            whole[~is_lower] = part
    return there


def newton_step(problem: Problem, here: Point, score: Array, scoring_change: Array) -> Array:
    """The change in β by the observed information, wherever that leads to possible means.

    Unless the link is canonical, the expected information can misjudge the curvature, so that
    scoring zigzags or creeps.
    """
    change = times_inverse(inverse_root(problem.observed_information(here.eta)), score)
    is_possible = np.isfinite(problem.at(here.coef + change).deviance)
    return np.where(is_possible[:, None], change, scoring_change)


def verdict(problem: Problem, coef: Array, change: Array, length: Array) -> Array:
    """The `Status` of each replication, from the step that it would take next."""
    status = np.where(np.isnan(length), Status.LOST, Status.SEARCHING)
    if not (is_near := length <= _NEAR).any():
        return status
    family, movement = problem.family, np.abs(matvec(problem.X, change)).max(axis=-1)
    has_arrived = length <= _ARRIVED
    if family.link is family.canonical and problem.y.shape[-1] >= _MANY_ROWS:
        # A small step then lands on the peak, and it is too dear to take another just to see that.
        has_arrived |= is_near & (movement < _STILL)
    status[has_arrived] = Status.CONVERGED

    # Separation shows as a step that gains almost nothing, yet still moves predictions.
    if (is_suspect := is_near & (movement > _MOVING)).any():
        status[is_suspect & has_arrived] = Status.DRIFTING
        guesses = change[is_suspect], coef[is_suspect]
        is_suspect[is_suspect] = is_separated_along(problem.take(is_suspect), *guesses)
        status[is_suspect] = Status.SEPARATED
    if family.can_overstep:  # steps also shrink to nothing as a mean closes in on its edge
        beyond = family.link.mean(problem.linear_predictor(coef + 1e3 * change))
        status[has_arrived & ~is_suspect & ~family.allows(beyond)] = Status.ON_BOUNDARY
    return status


@np.errstate(all="ignore")  # a step too far gives NaN, and is then halved
def minimise_deviance(problem: Problem, start: Array | None = None) -> Search:
    """Run `fisher_scoring` on a few hundred replications at a time, which stay in the cache."""
    count, n = problem.y.shape
    search, size = Search.empty(count, problem.X.shape[-1]), max(_BLOCK_VALUES // n, 64)
    for first in progress(range(0, count, size), "Blocks of fits"):
        block = slice(first, first + size)
        part = _search_block(problem.take(block), None if start is None else start[block])
        search.insert(block, part)
    return search


def _search_block(problem: Problem, start: Array | None) -> Search:
    """Before the search, safe columns and a good start. After it, a diagnosis."""
    if (basis := _safer_basis(problem.X)) is not None:
        problem = problem.in_basis(basis)
        start = None if start is None else np.linalg.solve(basis, start[..., None])[..., 0]
    pilot = _pilot_estimate(problem) if start is None else None
    search = fisher_scoring(problem, start if pilot is None else pilot)
    if pilot is not None and (search.status > Status.DRIFTING).any():
        search = fisher_scoring(problem, None)  # the pilot may have missed a rare level

    status = search.status
    if (is_doubtful := status >= Status.DRIFTING).any():
        status[status == Status.DRIFTING] = Status.CONVERGED
        status[status == Status.SEARCHING] = Status.LOST
        status[~np.isfinite(search.path[0].deviance)] = Status.NO_START
        is_separated = are_separated(problem.take(is_doubtful))
        status[np.flatnonzero(is_doubtful)[is_separated]] = Status.SEPARATED
    return search if basis is None else search.out_of_basis(basis)


def _safer_basis(X: Array) -> Array | None:
    """A change to orthonormal columns, if those given are close to dependent."""
    sample = X[..., :: max(X.shape[-2] // 5_000, 1), :]
    gram = sample.mT @ sample
    is_safe = (condition(gram, inverse_root(gram)) < _WELL_CONDITIONED).all()
    return None if is_safe else orthonormal_basis(X)


def _pilot_estimate(problem: Problem) -> Array | None:
    """With many rows, a cheap start: fit a fraction, then take one step with its information."""
    if problem.y.shape[-1] < _MANY_ROWS:
        return None
    sample = problem.thinned(_PILOT_GAP)
    pilot = fisher_scoring(sample, _pilot_estimate(sample))
    if (pilot.status != Status.CONVERGED).any():
        return None
    eta = problem.linear_predictor(pilot.coef)
    score = vecmat(problem.working(eta, problem.family.link.mean(eta))[1], problem.X)
    return pilot.coef + times_inverse(pilot.root, score) / _PILOT_GAP


def _checked_start(start: ArrayLike | None, X: ArrayLike, shape: tuple[int, ...]) -> Array | None:
    """A row of starting coefficients for each replication."""
    if start is None:
        return None
    check_labels(**{"the columns of X": X, "start": start})
    start, p = as_numbers("start", start, min_axes=1), np.shape(X)[-1]
    if start.shape not in {(p,), (*shape, p)}:
        raise ValueError(f"start needs {p} coefficient(s) a fit, but has shape {start.shape}.")
    return np.broadcast_to(start, (*shape, p)).reshape(-1, p).copy()


def _explain_failure(problem: Problem, search: Search) -> ValueError:
    """The error for a single fit that has no estimate."""
    if (status := search.status[0]) == Status.SEPARATED:
        return separation_error(problem, search.path[-1].coef[0])
    root_weights = np.sqrt(problem.weigh(np.ones_like(problem.y)))
    orthonormal_basis(problem.X * root_weights.T)  # this raises if the fault is in the columns
    link = f"link={problem.family.safe_link.name!r}"
    if status == Status.NO_START:
        return ConvergenceError(
            "No starting values were found that give every row a possible mean. Give a start= "
            f"that does, or use {link}."
        )
    if status == Status.ON_BOUNDARY:
        return ConvergenceError(
            "The likelihood is highest where some mean is on the edge of its range, so the usual "
            f"standard errors do not hold. Use {link}, which cannot reach it."
        )
    remedy = "" if problem.family.link is problem.family.safe_link else f"{link}, or "
    return ConvergenceError(
        "The fit did not converge: the estimate may be infinite, or put a mean on the edge of its "
        f"range. Try {remedy}fewer terms."
    )
