"""Whether fits can be compared: by their likelihoods, or by a test of one inside another."""

from collections.abc import Sequence
from itertools import product
from typing import TypeVar

import numpy as np

from statbook.core.checks import Array
from statbook.core.errors import listing
from statbook.formula.design import Design
from statbook.results.model import FormulaResult, LikelihoodModel, Model

Fit = TypeVar("Fit", bound=Model)


def in_nested_order(first: Fit, second: Fit) -> tuple[Fit, Fit]:
    """Return (smaller, larger), or say why the two fits cannot be compared.

    Nesting is judged by what the columns span, so `y ~ I(a + b)` is nested in `y ~ a + b`, and so
    is a model that fixes the slope of `a` by an offset. The caller checks families and links.
    """
    smaller, larger = sorted((first, second), key=lambda fit: len(fit.design.terms))
    require_same_data(smaller.design, larger.design)
    if outside := outside_span(smaller.design, larger.design):
        raise ValueError(
            f"The models are not nested: {larger.design.formula!r} cannot reproduce "
            f"{listing(outside)} of {smaller.design.formula!r}. Compare them by AIC or by "
            "cross-validation."
        )
    if len(smaller.design.terms) == len(larger.design.terms):
        raise ValueError("The two fits are the same model, so there is nothing to test.")
    return smaller, larger


def on_one_footing(fits: Sequence[object]) -> list[LikelihoodModel]:
    """The fits, refitted where that makes their likelihoods comparable; or why nothing would."""
    models = [_with_likelihood(getattr(fit, "original", fit)) for fit in fits]
    for model in models[1:]:
        require_same_data(models[0].design, model.design)
    models = [model.comparable_with(models) for model in models]
    require_comparable(models)
    return models


def require_comparable(fits: Sequence[LikelihoodModel]) -> None:
    """Refuse fits whose log-likelihoods, as they stand, are not of the same thing."""
    for first, fit in product(fits[:1], fits[1:]):
        require_same_data(first.design, fit.design)
        kinds = {first.likelihood, fit.likelihood}
        if kinds == {"probability", "density"}:
            raise ValueError(
                "The probabilities of counts cannot be compared with densities. "
                "Compare the models' predictions with cross_validate()."
            )
        if len(kinds) > 1:
            raise ValueError(
                f"One fit maximises a {first.likelihood} and another a {fit.likelihood}, which "
                "are not on one scale."
            )
        if "restricted" in fit.likelihood and (
            outside_span(first.design, fit.design) or outside_span(fit.design, first.design)
        ):
            raise ValueError("REML fits with different fixed effects describe different data.")


def _with_likelihood(fit: object) -> LikelihoodModel:
    if not isinstance(fit, FormulaResult):
        raise ValueError(
            f"Give the fits one by one, each from a call such as ols(), not a {type(fit).__name__}."
        )
    if isinstance(fit, LikelihoodModel) and fit.LOGLIK_IS_MAXIMISED and not np.isnan(fit.loglik):
        return fit
    raise ValueError(
        f"{getattr(fit, '_title', type(fit).__name__)} is not fitted by maximising a likelihood, "
        "so it has no AIC to compare. Test its terms with anova() if it has standard errors, or "
        "else compare the models' predictions with cross_validate()."
    )


def require_same_data(one: Design, other: Design) -> None:
    if not one.index.equals(other.index):
        raise ValueError(
            f"The models were fitted to different rows ({len(one.y)} and {len(other.y)} of them), "
            "or in a different order. Drop the rows that either model lacks, and fit both again."
        )
    if not np.array_equal(one.y, other.y):
        raise ValueError(
            f"The models have different responses: the values of {one.response} and "
            f"{other.response} are not the same."
        )
    ones = np.ones(len(one.y))
    for role in sorted((one.extras.keys() | other.extras.keys()) - {"offset"}):
        if not np.array_equal(one.extras.get(role, ones), other.extras.get(role, ones)):
            raise ValueError(f"The models have different {role}. Fit both with the same.")


def outside_span(smaller: Design, larger: Design) -> list[str]:
    """The columns of the smaller design that no combination of the larger one's can match."""
    shared = dict(zip(larger.terms, larger.X.T, strict=True))
    columns: dict[str, Array] = {
        name: column
        for name, column in zip(smaller.terms, smaller.X.T, strict=True)
        if not (name in shared and np.array_equal(column, shared[name]))
    }
    shift = smaller.extras.get("offset", 0) - larger.extras.get("offset", 0)
    if np.any(shift):
        columns["the offset"] = np.asarray(shift)
    if not columns:
        return []

    counted = larger.extras.get("weights", np.ones(len(larger.y))) > 0
    targets = np.column_stack(list(columns.values()))[counted]
    basis = np.linalg.qr(larger.X[counted]).Q
    left_over = np.linalg.norm(targets - basis @ (basis.T @ targets), axis=0)
    # Measured against a column's spread, so that a large mean cannot hide a real difference.
    spread = np.linalg.norm(targets - targets.mean(axis=0), axis=0)
    is_outside = left_over > 1e-6 * spread + 1e-12 * np.linalg.norm(targets, axis=0)
    return [name for name, outside in zip(columns, is_outside, strict=True) if outside]
