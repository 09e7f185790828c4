"""The linear mixed model, by a likelihood in which only θ is left to search for.

The response has covariance σ²V, where V = ZTTᵀZᵀ + W⁻¹ depends on θ through T. For a given θ,
generalized least squares gives β and σ. It needs only log|V| and the small matrix [X y]ᵀV⁻¹[X y],
so V itself is never formed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from statbook.core.checks import Array, check_option
from statbook.core.families import GAUSSIAN
from statbook.core.linalg import vecmat
from statbook.formula.design import Design
from statbook.formula.variables import RowValues
from statbook.mixed.design import mixed_design
from statbook.mixed.model import Estimates, MixedModel
from statbook.mixed.profile import Surface
from statbook.mixed.satterthwaite import Satterthwaite, nudge_fit
from statbook.mixed.search import minimise, onto_boundary
from statbook.mixed.structure import Structure, standardised
from statbook.results.model import Data

Reduction = Callable[[Array], tuple[Array, Array]]
"""From θ, a row for each trial value, to log|WV| and the products [X y]ᵀV⁻¹[X y]."""


class Trial(NamedTuple):
    """Generalized least squares at trial values of θ. `information` is XᵀV⁻¹X."""

    deviance: Array
    charge: Array
    b: Array
    rss: Array
    information: Array


def profiled_deviance(theta: Array, reduce: Reduction, n: int, *, reml: bool) -> Trial:
    """−2ℓ(θ), with β and σ at their best. Each row of `theta` is one trial value."""
    log_det_V, products = reduce(theta)  # products = [X y]ᵀV⁻¹[X y]
    k = products.shape[-1] - 1
    XVX, XVy, yVy = products[:, :k, :k], products[:, :k, k], products[:, k, k]

    b = np.linalg.solve(XVX, XVy[..., None])[..., 0]
    rss = yVy - np.vecdot(b, XVy)

    df = n - k if reml else n
    charge = log_det_V + (np.linalg.slogdet(XVX).logabsdet if reml else 0)
    misfit = df * (1 + np.log(2 * np.pi * rss / df))
    return Trial(charge + misfit, charge, b, rss, XVX)


@dataclass(frozen=True, eq=False)
class _Problem:
    """The data in standard units, in which large means and odd scales cost no digits.

    A b found there is the coefficients `origin` + `unit` · `basis` @ b. The weights average 1.
    """

    reduce: Reduction
    structure: Structure
    weights: Array
    origin: Array
    basis: Array
    unit: float

    def trial(self, thetas: Array, reml: bool) -> Trial:
        if np.abs(thetas).max() > 1e7:
            raise ValueError("The groups account for all the variation, so the estimate of σ is 0.")
        return profiled_deviance(thetas, self.reduce, len(self.weights), reml=reml)

    def df(self, reml: bool) -> int:
        return len(self.weights) - reml * len(self.basis)

    def spread(self, trial: Trial, reml: bool) -> tuple[Array, Array]:
        """σ, and a root of the coefficients' covariance σ²(XᵀV⁻¹X)⁻¹, in the data's own units."""
        sigma = self.unit * np.sqrt(trial.rss / self.df(reml))
        root = np.linalg.inv(np.linalg.cholesky(trial.information)).mT
        return sigma, sigma[:, None, None] * self.basis @ root


def _fit(problem: _Problem, *, reml: bool) -> Estimates:
    """Search for the θ of least deviance."""

    def deviance(thetas: Array) -> Array:
        return problem.trial(thetas, reml).deviance

    starts = np.outer([0.03, 0.1, 0.3, 0.6, 1, 2, 5, 30], problem.structure.identity)
    with np.errstate(all="ignore"):  # a step too far gives NaN, and is then halved
        theta, hessian = minimise(deviance, starts, problem.structure.scales)
    theta = onto_boundary(deviance, theta, np.ones(len(theta), dtype=bool))

    best = problem.trial(theta[None], reml)
    (sigma,), (root,) = problem.spread(best, reml)
    coef = problem.origin + problem.unit * problem.basis @ best.b[0]
    for_units = 2 * problem.df(reml) * np.log(problem.unit) - np.log(problem.weights).sum()
    for_units -= reml * 2 * np.linalg.slogdet(problem.basis).logabsdet
    loglik = -(best.deviance[0] + for_units) / 2
    return Estimates(coef, root, theta, float(sigma), float(loglik), hessian)


def _prepare(design: Design, structure: Structure) -> _Problem:
    """Take out a rough fit, and scale what it leaves."""
    y = design.y - design.extras.get("offset", 0)
    X, basis = standardised(design.X)
    weights, k = _relative_weights(design), len(basis)
    rough = X.T @ y / len(y)
    left_over = y - X @ rough
    if (unit := np.sqrt(np.mean(left_over**2))) <= 1e-14 * np.abs(y).max():
        raise ValueError("The fixed effects fit the response exactly, leaving nothing to explain.")
    reduce = reduction(np.column_stack([X, left_over / unit]), structure, weights)

    # If groups differ vastly more than rows do, ordinary least squares is too rough.
    probe = reduce(1e4 * structure.identity[None])[1][0]
    closer = np.linalg.lstsq(probe[:k, :k], probe[:k, k])[0]
    if closer @ probe[:k, k] > 0.99 * probe[k, k]:
        rough += unit * closer
        reduce = reduction(np.column_stack([X, left_over / unit - X @ closer]), structure, weights)
    return _Problem(reduce, structure, weights, basis @ rough, basis, unit)


def _relative_weights(design: Design) -> Array:
    weights = design.extras.get("weights", np.ones(len(design.y)))
    return np.asarray(weights / weights.mean())


def reduction(D: Array, structure: Structure, weights: Array) -> Reduction:
    """A function from θ to log|WV| and DᵀV⁻¹D, for any columns D."""
    if structure.has_one_grouping:
        R, between, within = _summarise_groups(D, structure, weights)
        reduce, most = partial(_by_group, R, between, within, structure), 50_000 // between.size
    else:
        reduce, most = partial(_all_at_once, D, structure, weights), 20_000 // structure.Z.size

    def in_portions(thetas: Array) -> tuple[Array, Array]:  # which keeps the arrays small
        portions = (thetas[k : k + max(most, 1)] for k in range(0, len(thetas), max(most, 1)))
        log_dets, products = zip(*map(reduce, portions), strict=True)
        return np.concatenate(log_dets), np.concatenate(products)

    return in_portions


def _summarise_groups(D: Array, structure: Structure, weights: Array) -> tuple[Array, Array, Array]:
    """With one grouping V is block diagonal, and each group comes down to a few numbers.

    Factorise a group's columns as Z = QR. What Q does not span is free of random effects, and so
    of θ: its products are `within`. What it spans, `between` = QᵀD, has covariance I + RTTᵀRᵀ.
    """
    block, root = structure.blocks[0], np.sqrt(weights)[:, None]
    Z, D = structure.Z * root, D * root
    values, vectors = np.linalg.eigh(block.sums(Z[:, :, None] * Z[:, None, :]))
    lengths = np.sqrt(np.where(values > 1e-13 * values[:, -1:], values, 0))
    R = (vectors * lengths[:, None]).mT
    Q = vecmat(Z, (vectors / np.where(lengths > 0, lengths, np.inf)[:, None])[block.codes])
    between = block.sums(Q[:, :, None] * D[:, None, :])
    left_over = D - np.einsum("nq,nqc->nc", Q, between[block.codes])
    # With the groups along the last axis, each later step is one pass over all of them.
    R, between = (np.ascontiguousarray(np.moveaxis(each, 0, -1)) for each in (R, between))
    return R, between, left_over.T @ left_over


def _by_group(
    R: Array, between: Array, within: Array, structure: Structure, thetas: Array
) -> tuple[Array, Array]:
    """Gaussian elimination on I + RTTᵀRᵀ, in every group at once."""
    loaded = structure.triangle(thetas).mT[:, None] @ R
    covariance = np.einsum("makg,mbkg->abmg", loaded, loaded)
    rows = [np.broadcast_to(row[:, None], (len(row), *covariance.shape[2:])) for row in between]
    log_det, products = np.zeros(len(thetas)), within
    for k in range(len(rows)):
        pivot = 1 + covariance[k, k]
        log_det = log_det + np.log(pivot).sum(axis=-1)
        products = products + (rows[k] / pivot).swapaxes(0, 1) @ rows[k].transpose(1, 2, 0)
        for later in range(k + 1, len(rows)):
            ratio = covariance[later, k] / pivot
            covariance[later] -= ratio * covariance[k]
            rows[later] = rows[later] - ratio * rows[k]
    return log_det, products


def _all_at_once(
    D: Array, structure: Structure, weights: Array, thetas: Array
) -> tuple[Array, Array]:
    """For nested or crossed groups: dᵀV⁻¹d is the least value of ‖d − ZTv‖² + ‖v‖² over v."""
    count, loadings = len(thetas), structure.loadings(thetas)
    solve, log_det = structure.factorise(thetas, weights)
    v = solve(loadings.T @ np.tile(D * weights[:, None], (count, 1)))
    residuals = D - (loadings @ v).reshape(count, *D.shape)
    v = v.reshape(count, -1, D.shape[1])
    return log_det, (residuals.mT * weights) @ residuals + v.mT @ v


@dataclass(frozen=True, repr=False, eq=False)
class LinearMixedModel(MixedModel):
    """The result of `lmm`. See `MixedModel`."""

    @property
    def sigma(self) -> float:
        """The standard deviation of the error in a row of weight 1."""
        return self.solution.sigma * float(np.mean(self.design.extras.get("weights", 1)) ** 0.5)

    def fitted_again(self) -> "LinearMixedModel":
        return replace(self, solution=_fit(self._problem(), reml=self.reml))

    def _problem(self) -> _Problem:
        return _prepare(self.design, self.random.structure)

    @cached_property
    def _weights(self) -> Array:
        return _relative_weights(self.design)

    @cached_property
    def _modes(self) -> Array:
        structure, theta = self.random.structure, self.solution.theta
        errors = self._weights * (self.design.y - self.fixed_predictor)
        return structure.factorise(theta, self._weights)[0](structure.loadings(theta).T @ errors)

    @cached_property
    def _satterthwaite(self) -> Satterthwaite:
        problem, theta = self._problem(), self.solution.theta
        return nudge_fit(
            lambda thetas: problem.spread(problem.trial(thetas, self.reml), self.reml),
            theta,
            self.solution.hessian,
            problem.structure.scales(theta),
            problem.df(self.reml),
        )

    def _noise(
        self, data: Data | None, offset: RowValues | None, weights: RowValues | None, random: bool
    ) -> Array:
        """The error's variance; and with `random=False`, that of a new group's effects too."""
        w = self._rows(data, offset=offset, weights=weights).extras.get("weights", np.ones(1))
        if (w <= 0).any():
            raise ValueError("A prediction interval needs positive weights.")
        between = 0 if random else self._between_groups(data, self.solution.theta)
        return np.asarray(self.sigma**2 / w + self.solution.sigma**2 * between)

    def _surface(self) -> Surface:
        """The coordinates are log(σ/σ̂), and θ·σ/σ̂, which fixes the SDs whatever σ is."""
        problem = self._problem()
        n, best_variance = len(problem.weights), (self.solution.sigma / problem.unit) ** 2

        def deviance(points: Array) -> Array:
            ratio = np.exp(points[:, 0])
            trial = problem.trial(points[:, 1:] / ratio[:, None], reml=False)
            excess = trial.rss / (
                n * best_variance * ratio**2
            )  # σ²'s best value over its trial one
            return np.asarray(trial.deviance + n * (excess - 1 - np.log(excess)))

        return Surface(deviance, np.append(0, self.solution.theta), 1, problem.structure)

    def _coefficient_limits(self, j: int, level: float) -> Array:
        """Moving one coefficient by t standard errors multiplies the RSS by 1 + t²/n."""
        problem, se = self._problem(), np.linalg.norm(self.solution.root[j])
        n, estimate = len(problem.weights), self.solution.coef[j]

        def deviance(points: Array) -> Array:
            trial = problem.trial(points[:, 1:], reml=False)
            best = problem.origin[j] + problem.unit * trial.b @ problem.basis[j]
            se_there = np.linalg.norm(problem.spread(trial, reml=False)[1][:, j], axis=-1)
            t = (estimate - best + se * points[:, 0]) / se_there
            return np.asarray(trial.deviance + n * np.log1p(t**2 / n))

        surface = Surface(deviance, np.append(0, self.solution.theta), 1, problem.structure)
        return np.asarray(estimate + se * surface.limits(0, level))

    @property
    def _title(self) -> str:
        return f"Linear mixed model ({'REML' if self.reml else 'ML'})"


def lmm(
    formula: str,
    data: Data,
    *,
    reml: bool = True,
    weights: RowValues | None = None,
    offset: RowValues | None = None,
    corrected: bool = True,
) -> LinearMixedModel:
    """Fit y = offset + Xβ + Zu + ε, with normal random effects u and errors of variance σ²/w.

    Parameters
    ----------
    formula : str
        As for `ols`, with random terms added as in lme4: ``(1 | g)`` for an intercept,
        ``(x | g)`` for a correlated intercept and slope, ``(x || g)`` for independent ones,
        ``(1 | a/b)`` for b nested in a, and ``(1 | a) + (1 | b)`` for crossed groups. A group is a
        column of any labels. As in lme4, ``||`` is meant for numeric effects.
    data : DataFrame
        Rows that miss any value in use are left out, and counted in `dropped`.
    reml : bool
        Maximise the restricted likelihood. Use False to compare different fixed effects.
    weights, offset : column name, expression or array, optional
        Positive inverse variances of the errors, and a term whose coefficient is fixed at 1.
    corrected : bool
        Give tests and intervals Satterthwaite's degrees of freedom, as lmerTest does. False gives
        z tests, which are too bold when groups are few.

    Returns
    -------
    LinearMixedModel
        Standard errors come from (XᵀV⁻¹X)⁻¹, and treat the estimated V as known. A variance
        estimated as zero is no failure, and sets `on_boundary`. With few groups the likelihood can
        have several peaks, and this finds one. Several groupings need a sparse factorisation at
        each step, which is slow when thousands of levels are crossed.

    References
    ----------
    Bates, Mächler, Bolker and Walker (2015), *Journal of Statistical Software* 67(1), 1–48.

    Examples
    --------
    >>> import statbook as sb
    >>> fit = sb.lmm("reaction ~ days + (days | subject)", sb.datasets.load("sleep_study"))
    >>> print(fit.coef["days"].round(2), fit.se["days"].round(2))
    10.47 1.55
    >>> print(fit.df["days"].round(1))
    17.0
    >>> fit.random_sd.round(1).to_dict()
    {'Intercept|subject': 24.7, 'days|subject': 5.9}
    """
    check_option("reml", reml, (True, False))
    check_option("corrected", corrected, (True, False))
    design, random, _ = mixed_design(formula, data, GAUSSIAN, None, weights=weights, offset=offset)
    if design.nobs < len(design.y):
        raise ValueError("weights must be positive in a mixed model. Drop the rows of weight 0.")
    for term in random.terms:
        if (count := term.block.groups * term.block.width) >= design.nobs:
            raise ValueError(
                f"The term for {term.name} has {count} random effects for {design.nobs} rows, so "
                "they cannot be told from the errors. It needs more rows in each group."
            )
    solution = _fit(_prepare(design, random.structure), reml=bool(reml))
    return LinearMixedModel(design, random, solution, bool(corrected), bool(reml))
