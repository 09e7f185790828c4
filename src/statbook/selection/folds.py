"""Dealing rows into folds, and predicting each fold from the others."""

import heapq
from collections.abc import Callable
from functools import wraps
from numbers import Integral
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, Seed, as_numbers, as_weights, check_labels
from statbook.core.linalg import matvec, vecmat
from statbook.core.progress import progress
from statbook.linear.least_squares import least_squares

# A fold that holds all but this share of the information on some direction cannot be left out.
_LEAST_SHARE_LEFT = 1e-9
_Function = TypeVar("_Function", bound=Callable[..., Any])


def cross_predictions(
    fit_and_predict: Callable[[Array, Array], Array], fold: Array, wanted: Array
) -> Array:
    """Predict each row of the `wanted` folds from a fit to all the rows outside its fold."""
    predicted = np.full(len(fold), np.nan)
    for F in progress(wanted, "Refitting"):
        train, test = fold != F, fold == F
        try:
            predicted[test] = fit_and_predict(train, test)
        except ValueError as error:
            raise ValueError(f"With fold {F} held out: {error}") from error
    return predicted


def spelt(right: str, *, not_as: str) -> Callable[[_Function], _Function]:
    """Some calls take `group` and others `groups`. Make the wrong one's error name the right."""

    def decorate(function: _Function) -> _Function:
        @wraps(function)
        def checked(*arguments: Any, **options: Any) -> Any:
            if not_as in options:
                raise TypeError(f"{function.__name__}() takes {right}=, not {not_as}=.")
            return function(*arguments, **options)

        return cast(_Function, checked)

    return decorate


@spelt("groups", not_as="group")
def assign_folds(n: int, folds: int, *, groups: ArrayLike | None = None, rng: Seed = 0) -> Array:
    """Give each of `n` rows a fold number from 0 to `folds` − 1, at random.

    Without `groups`, the sizes of the folds differ by at most one. With them, rows that share a
    label share a fold, and the sizes differ by at most the size of the largest group. The seed is
    fixed by default, as in `cross_validate`.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), *The Elements of Statistical Learning*, section 7.10.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> np.bincount(sb.assign_folds(10, 3, rng=0)).tolist()
    [4, 3, 3]
    >>> fold = sb.assign_folds(6, 2, groups=list("aabbcc"), rng=0)
    >>> bool((fold[::2] == fold[1::2]).all())
    True
    """
    if not isinstance(n, Integral) or n < 2:
        raise ValueError(f"Folds need a whole number of rows, at least 2, not {n!r}.")
    if not isinstance(folds, Integral) or folds < 2:
        raise ValueError(f"folds must be a whole number, at least 2, not {folds!r}.")
    unit = np.arange(n) if groups is None else _group_codes(groups, n)
    sizes = np.bincount(unit)
    if folds > len(sizes):
        kind = "rows" if groups is None else "groups"
        advice = f" Give folds={len(sizes)}, or fewer." if len(sizes) > 1 else ""
        raise ValueError(f"{folds} folds cannot be made from {len(sizes)} {kind}.{advice}")

    order = np.random.default_rng(rng).permutation(len(sizes))
    if groups is None:
        return order % folds
    # Each group in turn joins the fold that has the fewest rows so far.
    fold_of, loads = np.empty(len(sizes), dtype=np.intp), [(0, fold) for fold in range(folds)]
    for group in order:
        load, fold = loads[0]
        fold_of[group] = fold
        heapq.heapreplace(loads, (load + sizes[group], fold))
    return fold_of[unit]


def _group_codes(groups: ArrayLike, n: int) -> Array:
    if np.shape(groups) != (n,):
        raise ValueError(
            f"groups needs a label for each of {n} rows, but has shape {np.shape(groups)}."
        )
    codes = pd.factorize(pd.Series(groups))[0]
    if missing := np.sum(codes < 0):
        raise ValueError(f"groups has {missing} missing label(s). Remove those rows first.")
    return codes


def held_out_errors(
    X: ArrayLike, y: ArrayLike, fold: ArrayLike | None = None, *, weights: ArrayLike | None = None
) -> Array:
    """Each yᵢ less its least-squares prediction from the rows of the other folds.

    Nothing is refitted. The errors of a fold F are (I − H_FF)⁻¹e_F, where H_FF is its block of the
    hat matrix and e holds the ordinary residuals. For a fold of one row that is eᵢ/(1 − hᵢ).

    The columns of `X` are taken as given, so they must not have been chosen by looking at `y`.

    Parameters
    ----------
    X, y, weights
        As for `least_squares`. Leading axes are replications.
    fold : (n,), optional
        A fold number for each row. By default each row is its own fold: leave-one-out.

    Returns
    -------
    (..., n)
        Not multiplied by any weights. NaN in a fold without which `X` has dependent columns, or
        so nearly dependent that the formula would lose most of its digits.

    References
    ----------
    Cook and Weisberg (1982), *Residuals and Influence in Regression*.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.held_out_errors([[1], [1], [1], [1]], [1, 3, 5, 11], [0, 0, 1, 1]).round(6)
    array([-7., -5.,  3.,  9.])
    """
    check_labels(X=X, y=y, fold=fold, weights=weights)
    fit = least_squares(X, y, weights=weights)
    residuals, n = fit.residuals, fit.residuals.shape[-1]
    # In these coordinates XᵀWX = I. A failed replication has NaN residuals, which carry through.
    Z = np.asarray(X, dtype=float) @ np.nan_to_num(fit.root)
    weighted = Z if weights is None else Z * as_weights(weights)[..., None]
    if fold is None:
        left = 1 - np.vecdot(weighted, Z)
        return residuals / np.where(left > _LEAST_SHARE_LEFT, left, np.nan)

    errors = residuals.copy()
    for rows in _rows_of_each(as_numbers("fold", fold), n):
        Z_out, weighted_out = Z[..., rows, :], weighted[..., rows, :]
        left, axes = np.linalg.eigh(np.eye(Z.shape[-1]) - weighted_out.mT @ Z_out)
        pull = vecmat(vecmat(residuals[..., rows], weighted_out), axes)
        shift = matvec(axes, pull / np.where(left > _LEAST_SHARE_LEFT, left, np.nan))
        errors[..., rows] += matvec(Z_out, shift)
    return errors


def _rows_of_each(fold: Array, n: int) -> list[Array]:
    if fold.shape != (n,):
        raise ValueError(f"fold needs a number for each of {n} rows, but has shape {fold.shape}.")
    if np.ptp(fold) == 0:
        raise ValueError("Every row is in the same fold, which leaves none to fit to.")
    order = np.argsort(fold)
    return np.split(order, np.flatnonzero(np.diff(fold[order])) + 1)
