"""The generalized linear mixed model, whose likelihood is an integral over the random effects.

Laplace's method replaces the integrand by the normal curve with the same peak and curvature.
Adaptive quadrature corrects that by comparing the two at a few more points. Effects are measured in
units of their own spread, so they are standard normal, and the linear predictor holds Z T u.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import product
from numbers import Integral

import numpy as np
from scipy import special

from statbook.core.checks import Array, check_option
from statbook.core.errors import ConvergenceError, SeparationError
from statbook.core.families import Family, as_family
from statbook.core.linalg import inverse_root, square_root
from statbook.formula.design import Design
from statbook.formula.variables import RowValues
from statbook.generalized.irls import irls
from statbook.generalized.response import event_note
from statbook.generalized.row_terms import row_deviance, row_working
from statbook.mixed.design import mixed_design
from statbook.mixed.lmm import profiled_deviance, reduction
from statbook.mixed.model import Estimates, MixedModel
from statbook.mixed.profile import Surface, axes_along
from statbook.mixed.satterthwaite import Satterthwaite, nudge_fit
from statbook.mixed.search import Deviance, in_portions, minimise, onto_boundary
from statbook.mixed.structure import Block, Structure, standardised
from statbook.results.model import Data, LikelihoodModel

_LINKS = {"binomial": ("logit", "probit", "cloglog"), "poisson": ("log",)}
_MOST_EFFECTS, _MOST_POINTS, _ITERATIONS = 3, 20_000, 200


def log_likelihood(
    log_integrand: Callable[[Array], Array], mode: Array, s: Array, nodes: int
) -> Array:
    """ℓ = Σ log Lᵢ, where Lᵢ = ∫ exp Λ(u) du. The first axis runs over the groups.

    With q effects a group, the width s is a triangular matrix for which ssᵀ = −Λ″(û)⁻¹.
    """
    q = mode.shape[-1]
    peak = log_integrand(mode)  # Λ(û)
    width = s.diagonal(axis1=-2, axis2=-1).prod(axis=-1)
    laplace = peak + np.log(np.sqrt(2 * np.pi) ** q * width)
    if nodes == 1:
        return np.asarray(laplace.sum(axis=0))

    correction = np.zeros_like(peak)
    for z, weight in _normal_nodes(nodes, q):
        correction += weight * np.exp(log_integrand(mode + s @ z) - peak + z @ z / 2)
    return np.asarray((laplace + np.log(correction)).sum(axis=0))


@cache
def _normal_nodes(nodes: int, q: int) -> list[tuple[Array, float]]:
    """A grid of Gauss–Hermite points z, with weights that average over q standard normals."""
    points, weights = special.roots_hermitenorm(nodes)
    weights = weights / weights.sum()
    return [(points[[*k]], weights[[*k]].prod()) for k in product(range(nodes), repeat=q)]


@dataclass(frozen=True, eq=False)
class _Response:
    """The response on the scale of the mean, and each row's trials (or 1), both as columns.

    A linear predictor `eta` has a column for each trial value of the parameters.
    """

    y: Array
    trials: Array
    family: Family

    def deviance(self, eta: Array) -> Array:
        """Each row's −2 log f(y | u), less what a perfect fit would give."""
        return self.trials * row_deviance(self.family, self.y, eta, self.family.link.mean(eta))

    def working(self, eta: Array) -> tuple[Array, Array]:
        """Each row's information about its linear predictor, and its score."""
        information, score = row_working(self.family, self.y, eta, self.family.link.mean(eta))
        return self.trials * information, self.trials * score


@dataclass(frozen=True, eq=False)
class _Integrand:
    """Λ(u) in each group of one grouping. `loaded` is ZT, with axes (row, trial value, effect)."""

    response: _Response
    eta: Array
    loaded: Array
    block: Block

    def __call__(self, u: Array) -> Array:
        deviance = self.block.sums(self.response.deviance(self._eta_at(u)))
        constant = u.shape[-1] * np.log(2 * np.pi)
        return np.asarray(-(deviance + np.einsum("gmq,gmq->gm", u, u) + constant) / 2)

    def newton(self, u: Array) -> tuple[Array, Array]:
        """Newton's step towards the peak, and the width s."""
        information, score = self.response.working(self._eta_at(u))
        slope = self.block.sums(self.loaded * score[..., None]) - u  # Λ′(u)
        products = np.einsum("nm,nma,nmb->nmab", information, self.loaded, self.loaded)
        curvature = self.block.sums(products) + np.eye(u.shape[-1])  # −Λ″(u)
        if u.shape[-1] == 1:
            return slope / curvature[..., 0], 1 / np.sqrt(curvature)
        s = inverse_root(curvature)
        return np.einsum("gmab,gmcb,gmc->gma", s, s, slope), s

    def _eta_at(self, u: Array) -> Array:
        own = u.take(self.block.codes, axis=0)
        return np.asarray(self.eta + np.einsum("nmq,nmq->nm", self.loaded, own))


def _find_peak(
    log_integrand: Callable[[Array], Array],
    newton: Callable[[Array], tuple[Array, Array]],
    u: Array,
) -> tuple[Array, Array]:
    """The mode, and what `newton` says of the curvature there, which is NaN if none was found."""
    for _ in range(_ITERATIONS):
        step, curvature = newton(u)
        # The outer search takes second differences, which magnify any error left in the mode.
        if not (largest := np.abs(step).max()) > 1e-11:
            break
        if largest > 1e-3:
            before = log_integrand(u)
            for _ in range(40):
                is_worse = ~(log_integrand(u + step) >= before - 1e-9 * (1 + np.abs(before)))
                if not is_worse.any():
                    break
                step[is_worse] /= 2
        u = u + step
    return u, curvature * (1 if largest < 1e-7 else np.nan)


def _joint_laplace(
    response: _Response, eta: Array, structure: Structure, thetas: Array, start: Array
) -> tuple[Array, Array]:
    """Laplace's method for all the effects at once, as crossed groups need: ℓ, and the modes."""
    loadings = structure.loadings(thetas)
    transposed = loadings.T

    def eta_at(u: Array) -> Array:
        return np.asarray(eta + (loadings @ u.ravel()).reshape(len(u), -1).T)

    def log_integrand(u: Array) -> Array:
        return np.asarray(-(response.deviance(eta_at(u)).sum(axis=0) + np.vecdot(u, u)) / 2)

    def newton(u: Array) -> tuple[Array, Array]:
        information, score = response.working(eta_at(u))
        solve, log_det = structure.factorise(thetas, information.T)
        return solve(transposed @ score.T.ravel() - u.ravel()).reshape(u.shape), log_det

    modes, log_det = _find_peak(log_integrand, newton, np.tile(start, (len(thetas), 1)))
    return log_integrand(modes) - log_det / 2, modes


def _corrections(
    response: _Response, eta: Array, structure: Structure, thetas: Array, modes: Array, nodes: int
) -> Array:
    """What quadrature adds to Laplace's ℓ along each effect in turn, the rest being at their modes.

    With only one variance above zero this is full quadrature. So a model gains nothing over a
    smaller one merely by being approximated differently, as it would by Laplace's method alone.
    """
    loaded = (structure.Z @ structure.triangle(thetas)).swapaxes(0, 1)
    shares = loaded * modes[:, structure.places].swapaxes(0, 1)
    eta, total = eta + shares.sum(axis=-1), np.zeros(len(thetas))
    blocks = [block for block in structure.blocks for _ in range(block.width)]
    for a, block in enumerate(blocks):
        integrand = _Integrand(response, eta - shares[..., a], loaded[..., [a]], block)
        own = structure.places[:, a].min() + block.width * np.arange(block.groups)
        mode = modes.T[own, :, None]
        s = integrand.newton(mode)[1]
        total += log_likelihood(integrand, mode, s, nodes) - log_likelihood(integrand, mode, s, 1)
    return total


class _Likelihood:
    """The deviance at points (β, θ), where β belongs to the `standardised` X."""

    def __init__(self, design: Design, structure: Structure, family: Family) -> None:
        trials = design.extras.get("trials", np.ones(len(design.y)))[:, None]
        self.response = _Response(design.y[:, None] / np.maximum(trials, 1), trials, family)
        self.offset = np.reshape(design.extras.get("offset", 0), (-1, 1))
        self.X, self.basis = standardised(design.X)
        self.structure, self.k = structure, len(self.basis)
        self.has_grid = _has_grid(structure)
        # Modes are sought from those of the best point so far.
        self.best, self.start = -np.inf, np.zeros(structure.size)

    def deviance(self, nodes: int) -> Deviance:
        most = 30_000 // self.structure.Z.size
        return lambda points: -2 * in_portions(lambda some: self._at(some, nodes), points, most)

    def quick_deviance(self, nodes: int, near: Array) -> Deviance:
        """Nodes are costly, so take the fewest that agree with all of them at this point."""
        wanted = self.deviance(nodes)(near[None])[0]
        for fewer in range(3, nodes, 2):
            if abs(self.deviance(fewer)(near[None])[0] - wanted) < 0.01:
                return self.deviance(fewer)
        return self.deviance(nodes)

    def scales(self, point: Array) -> Array:
        return np.append(np.ones(self.k), self.structure.scales(point[self.k :]))

    def _at(self, points: Array, nodes: int) -> Array:
        response, structure = self.response, self.structure
        eta, thetas = self.X @ points[:, : self.k].T + self.offset, points[:, self.k :]
        if self.has_grid:
            block = structure.blocks[0]
            loaded = np.tensordot(structure.Z, structure.triangle(thetas), axes=(1, 1))
            integrand = _Integrand(response, eta, loaded, block)
            start = self.start.reshape(block.groups, 1, -1).repeat(len(points), axis=1)
            modes, s = _find_peak(integrand, integrand.newton, start)
            loglik, modes = log_likelihood(integrand, modes, s, nodes), modes.swapaxes(0, 1)
        else:
            loglik, modes = _joint_laplace(response, eta, structure, thetas, self.start)
            if nodes > 1:
                loglik += _corrections(response, eta, structure, thetas, modes, nodes)
        if loglik[best := loglik.argmax()] > self.best:
            self.best, self.start = loglik[best], modes[best].ravel()
        return loglik


def _has_grid(structure: Structure) -> bool:
    """Whether the integral splits by group, with few enough effects for a full grid of nodes."""
    return structure.has_one_grouping and structure.Z.shape[1] <= _MOST_EFFECTS


def _default_nodes(structure: Structure) -> int:
    return 9 if _has_grid(structure) and structure.Z.shape[1] == _MOST_EFFECTS else 15


@np.errstate(all="ignore")  # a step too far gives NaN, and is then halved
def _fit(design: Design, structure: Structure, family: Family, nodes: int) -> Estimates:
    """Search over β and θ together, from the fit with no random effects."""
    trials, offset = design.extras.get("trials"), design.extras.get("offset")
    with design.naming_columns():
        try:  # a direction that separates the outcomes does so whatever the random effects
            plain = irls(design.X, design.y, family=family, trials=trials, offset=offset)
        except SeparationError as error:
            remedy = "Merge sparse levels, or leave the term out."
            raise SeparationError(error.columns, error.evidence, remedy) from None
    likelihood = _Likelihood(design, structure, family)
    response, k = likelihood.response, likelihood.k
    _require_mixed_outcomes(response, structure)

    beta = np.linalg.solve(likelihood.basis, plain.coef)
    starts = np.array([[*beta, *size * structure.identity] for size in (0.1, 0.3, 0.6, 1, 2)])
    deviance = likelihood.deviance(nodes)
    if nodes > 1 and structure.Z.shape[1] > 1:  # Laplace's method goes most of the way, cheaply
        with suppress(ConvergenceError):
            near = minimise(likelihood.deviance(1), starts, likelihood.scales, 1e-2)[0]
            starts = np.vstack([starts, near])
            deviance = likelihood.quick_deviance(nodes, near)
    point, hessian = minimise(deviance, starts, likelihood.scales)
    point = onto_boundary(deviance, point, np.arange(len(point)) >= k)

    # At a singular fit, several θ can give one covariance. The pseudo-inverse passes over those.
    through_theta = hessian[:k, k:] @ np.linalg.pinv(hessian[k:, k:], rtol=1e-7, hermitian=True)
    information = (hessian[:k, :k] - through_theta @ hessian[k:, :k]) / 2
    if not np.linalg.eigvalsh(information)[0] > 1e-5:
        raise ConvergenceError("The likelihood is flat at the estimate, which may be infinite.")
    assert family.loglik is not None
    y, trials = response.y[:, 0], response.trials[:, 0]
    perfect = family.loglik(y, y, np.ones(len(y)), trials)
    loglik = perfect - likelihood.deviance(nodes)(point[None])[0] / 2
    coef, root = likelihood.basis @ point[:k], likelihood.basis @ inverse_root(information)
    return Estimates(coef, root, point[k:], 1.0, float(loglik), hessian)


def _require_mixed_outcomes(response: _Response, structure: Structure) -> None:
    """If every group is all events or none, the likelihood keeps rising with their variance."""
    if not response.family.is_proportion:
        return
    for block in structure.blocks:
        events = block.sums(response.trials * response.y)
        if ((events == 0) | (events == block.sums(response.trials))).all():
            raise ValueError(
                "No group has both outcomes, so the variance between groups has no finite "
                "estimate. Analyse one outcome a group with glm()."
            )


@dataclass(frozen=True, repr=False, eq=False)
class GeneralizedMixedModel(MixedModel):
    """The result of `glmm`. See `MixedModel`."""

    _family: Family = field(kw_only=True)
    event: object = None

    @property
    def family(self) -> Family:
        return self._family

    @property
    def cov_root(self) -> Array:
        return self._restricted[0] if self.corrected else self.solution.root

    def comparable_with(self, fits: Sequence[LikelihoodModel]) -> MixedModel:
        """Approximations that differ could decide a comparison, so use the best that all can."""
        mixed = [fit for fit in fits if isinstance(fit, GeneralizedMixedModel)]
        structures = [fit.random.structure for fit in mixed]
        if len({_has_grid(each) for each in structures if each.Z.shape[1] > 1}) > 1:
            return self.by_laplace()
        if len({fit.nodes for fit in mixed}) <= 1:
            return self
        nodes = min(max(fit.nodes, _default_nodes(fit.random.structure)) for fit in mixed)
        return self if nodes == self.nodes else replace(self, nodes=nodes).fitted_again()

    def fitted_again(self) -> "GeneralizedMixedModel":
        solution = _fit(self.design, self.random.structure, self.family, self.nodes)
        return replace(self, solution=solution)

    def _likelihood(self) -> tuple[_Likelihood, Array]:
        """The likelihood, and the point at which it is highest."""
        likelihood = _Likelihood(self.design, self.random.structure, self.family)
        beta = np.linalg.solve(likelihood.basis, self.solution.coef)
        return likelihood, np.append(beta, self.solution.theta)

    @cached_property
    def _modes(self) -> Array:
        response, structure = self._likelihood()[0].response, self.random.structure
        eta, thetas = self.fixed_predictor[:, None], self.solution.theta[None]
        with np.errstate(all="ignore"):
            modes = _joint_laplace(response, eta, structure, thetas, np.zeros(structure.size))[1]
        return np.asarray(modes[0])

    @cached_property
    def _weights(self) -> Array:
        return self._likelihood()[0].response.working(self._eta[:, None])[0][:, 0]

    @property
    def _satterthwaite(self) -> Satterthwaite:
        return self._restricted[1]

    @cached_property
    def _restricted(self) -> tuple[Array, Satterthwaite]:
        """A root of Cov(b) that allows for having few groups, and the degrees of freedom.

        Near the fit, a GLMM is a linear mixed model for the working response, with σ = 1. What REML
        adds to that model's covariance, beyond what ML gives, is added to ours.
        """
        likelihood, structure = self._likelihood()[0], self.random.structure
        score = likelihood.response.working(self._eta[:, None])[1][:, 0]
        working = self._eta - self.fixed_predictor + score / self._weights.clip(min=1e-150)
        reduce = reduction(np.column_stack([likelihood.X, working]), structure, self._weights)

        def linear_fit(*, reml: bool) -> tuple[Array, Array]:
            def deviance(thetas: Array) -> Array:
                trial = profiled_deviance(thetas, reduce, len(working), reml=reml)
                return np.asarray(trial.charge + trial.rss)

            theta, hessian = minimise(deviance, self.solution.theta[None], structure.scales)
            return onto_boundary(deviance, theta, np.ones(len(theta), dtype=bool)), hessian

        def roots(thetas: Array) -> Array:
            return inverse_root(reduce(thetas)[1][:, :-1, :-1])

        (by_ml, _), (by_reml, hessian) = linear_fit(reml=False), linear_fit(reml=True)
        before, after = roots(np.array([by_ml, by_reml]))
        ours = np.linalg.solve(likelihood.basis, self.solution.root)
        root = square_root(ours @ ours.T + after @ after.T - before @ before.T)
        return likelihood.basis @ root, nudge_fit(
            lambda thetas: (np.ones(len(thetas)), likelihood.basis @ roots(thetas)),
            by_reml,
            hessian,
            structure.scales(by_reml),
            np.inf,
        )

    def _surface(self) -> Surface:
        likelihood, point = self._likelihood()
        k, structure = likelihood.k, self.random.structure
        # The upper limits lie at larger variances, which need more nodes.
        wider = np.append(
            point[:k], 1.2 * point[k:] + np.copysign(0.5 * structure.identity, point[k:])
        )
        deviance = likelihood.quick_deviance(self.nodes, wider)
        return Surface(deviance, point, k, structure, self.solution.hessian)

    def _coefficient_limits(self, j: int, level: float) -> Array:
        """Turn the standardised coefficients, so that the first is a multiple of this one."""
        surface, basis = self._surface(), standardised(self.design.X)[1]
        rotation = np.eye(len(surface.lowest))
        rotation[: len(basis), : len(basis)], lengths = axes_along(basis[[j]])
        turned = surface.changed(lambda points: points @ rotation.T, surface.lowest @ rotation)
        turned = replace(turned, known=rotation.T @ self.solution.hessian @ rotation)
        return np.asarray(lengths[0, 0] * turned.limits(0, level))

    @property
    def _title(self) -> str:
        method = "Laplace" if self.nodes == 1 else f"{self.nodes} nodes"
        return f"GLMM ({self.family.name}, {self.family.link.name} link, {method})"

    def _notes(self) -> list[str]:
        return [*super()._notes(), *event_note(self.design, self.event)]


def glmm(
    formula: str,
    data: Data,
    *,
    family: str,
    link: str | None = None,
    trials: RowValues | None = None,
    offset: RowValues | None = None,
    event: object = None,
    nodes: int | None = None,
    corrected: bool = True,
) -> GeneralizedMixedModel:
    """Fit g(μ) = offset + Xβ + Zu, with normal random effects u, by maximum likelihood.

    Parameters
    ----------
    formula, data
        As for `lmm`.
    family : {"binomial", "poisson"}
    link : str, optional
        "logit" (the default), "probit" or "cloglog" for a binomial response; "log" for counts.
    trials, offset, event
        As for `glm`.
    nodes : int, optional
        The number of adaptive Gauss–Hermite nodes for each effect. One node is Laplace's method,
        as in lme4, which can be far out for small groups of yes/no outcomes. The default is 15, or
        9 for one grouping with three effects. With several groupings, or more effects, a full grid
        is out of reach, and the nodes correct Laplace's method along one effect at a time.
    corrected : bool
        Allow for having few groups, in the linear model that approximates this one. Standard errors
        grow by what REML adds there, and tests use Satterthwaite's degrees of freedom. The
        estimates do not change. False gives lme4's standard errors, and z tests.

    Returns
    -------
    GeneralizedMixedModel
        The coefficients are conditional on the group. Their standard errors come from the Hessian
        of all the parameters, which is found by differences, so the time grows with the square of
        their number. As in lme4, the curvature at a mode is the expected information.

    Raises
    ------
    SeparationError
        If a fixed effect has an infinite estimate.

    References
    ----------
    Liu and Pierce (1994), *Biometrika* 81, 624–629. Maestrini, Hui and Welsh (2024),
    arXiv:2402.12719, review REML for GLMMs, and call this kind approximate linearization.

    Examples
    --------
    >>> import statbook as sb
    >>> herds = sb.datasets.load("cbpp")
    >>> fit = sb.glmm("cases ~ C(period) + (1 | herd)", herds, family="binomial", trials="size")
    >>> print(fit.coef["Intercept"].round(3), fit.random_sd["Intercept|herd"].round(3))
    -1.399 0.648
    """
    check_option("family", family, tuple(_LINKS))
    check_option("link", link or _LINKS[family][0], _LINKS[family])
    check_option("corrected", corrected, (True, False))
    if nodes is not None and not (isinstance(nodes, Integral) and 1 <= nodes <= 100):
        raise ValueError(f"nodes must be a whole number from 1 to 100, not {nodes!r}.")
    full = as_family(family, link)
    design, random, event = mixed_design(formula, data, full, event, trials=trials, offset=offset)
    effects = random.structure.Z.shape[1] if _has_grid(random.structure) else 1
    nodes = int(nodes or _default_nodes(random.structure))
    if nodes**effects > _MOST_POINTS:
        raise ValueError(
            f"{nodes} nodes for each of {effects} effects make {nodes**effects:,} points a group. "
            f"Use nodes={int(_MOST_POINTS ** (1 / effects))} or fewer."
        )
    solution = _fit(design, random.structure, full, nodes)
    return GeneralizedMixedModel(
        design, random, solution, bool(corrected), nodes=nodes, _family=full, event=event
    )
