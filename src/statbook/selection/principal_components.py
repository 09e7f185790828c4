"""Principal components, the directions in which the rows vary most, and regression on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, Seed, check_option
from statbook.core.errors import listing, suggestion
from statbook.core.report import Report, Reported, batch_report, dropped_note
from statbook.formula.columns import as_frame, column_named, plain_values, refuse_totals_row
from statbook.formula.variables import RowValues
from statbook.results.model import Data
from statbook.selection.folds import spelt
from statbook.selection.path import (
    Path,
    as_grid,
    scaled_data,
)
from statbook.selection.scaling import Scaling, standardized
from statbook.selection.tuning import Rule, ShrunkenModel, path_design, shrunken_model

_EPSILON = np.finfo(float).eps


def principal_axes(Z: Array) -> tuple[Array, Array]:
    """The d and V of Z = UDVᵀ, for centred columns, with the largest d first."""
    n, p = Z.shape[-2:]
    m = min(n - 1, p)  # centring uses up one of the n dimensions

    # The d² are the eigenvalues of both ZᵀZ and ZZᵀ, and the smaller of those is quick to solve.
    d2, vectors = np.linalg.eigh(Z.mT @ Z if n > p else Z @ Z.mT)
    d2, vectors = d2[..., ::-1][..., :m], vectors[..., ::-1][..., :m]
    if (d2[..., -1] > 1e-6 * d2[..., 0]).all():
        d = np.sqrt(d2)
        V = vectors if n > p else Z.mT @ vectors / d[..., None, :]  # v = Zᵀu/d
        return d, V

    # But squaring loses the digits of a very small d, so then we take Z itself apart.
    R = np.asarray(np.linalg.qr(Z, mode="r")) if n > p else Z  # the same d and V, in fewer rows
    V, d, _ = np.linalg.svd(R.mT, full_matrices=False)
    is_rounding = d <= max(n, p) * _EPSILON * d[..., :1]
    return np.where(is_rounding, 0, d)[..., :m], V[..., :m]


def pcr_slopes(d: Array, V: Array, Zy: Array, m: Array) -> tuple[Array, Array]:
    """Add up vⱼ (uⱼᵀy)/dⱼ over the first m components. Returns the slopes and df for each m."""
    d, along_axes = d[..., None, :], Zy[..., None, :] @ V  # vⱼᵀZᵀy = dⱼ uⱼᵀy
    is_kept = (np.arange(d.shape[-1]) < m[:, None]) & (d > 0)
    b = (along_axes / np.where(is_kept, d**2, np.inf)) @ V.mT
    return b, is_kept.sum(axis=-1)


@dataclass(frozen=True, repr=False, eq=False)
class Components(Reported):
    """The result of `principal_components`. There are m = min(n − 1, p) of them.

    Attributes
    ----------
    sd : (..., m)
        The standard deviation along each component, largest first, with divisor n − 1.
    loadings : (..., p, m)
        A unit column for each component, signed so that its largest entry is positive.
    Z : (..., n, p)
        The centred, and perhaps scaled, data.
    scaling
        The centre and scale of each column.
    """

    sd: Array
    loadings: Array
    Z: Array
    scaling: Scaling

    @property
    def share(self) -> Array:
        """Each component's share of the total variance."""
        return self.sd**2 / np.sum(self.sd**2, axis=-1, keepdims=True)

    @property
    def failed(self) -> Array:
        """Which replications had no variance at all. Their results are NaN."""
        return np.isnan(self.sd[..., 0])

    @cached_property
    def scores(self) -> Array:
        """Each row's position along each component, ZV."""
        return self.Z @ self.loadings

    def project(self, X: ArrayLike) -> Array:
        """The scores of new rows, with the centre, scale and directions of the old ones."""
        return self.scaling.apply(X) @ self.loadings

    def _report(self) -> Report:
        if self.sd.ndim > 1:
            return batch_report("Principal components", self.failed)
        columns = {"sd": self.sd, "share": self.share, "cumulative": self.share.cumsum()}
        rows = [f"PC{j + 1}" for j in range(len(self.sd))]
        return Report("Principal components", rows, columns)


def principal_components(X: ArrayLike, *, standardize: bool = True) -> Components:
    """Find perpendicular unit vectors v that in turn maximise the variance of Zv.

    They are the eigenvectors of ZᵀZ/(n − 1), and its eigenvalues are the variances. Components
    with equal variances are not unique: any rotation among them would do.

    Parameters
    ----------
    X : (..., n, p)
        There may be more columns than rows, and the columns may be dependent or constant.
    standardize : bool
        Use the correlation matrix. If false use the covariance matrix, as R's `prcomp` does by
        default; that suits columns in the same units.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), *The Elements of Statistical Learning*, section 14.5.

    Examples
    --------
    >>> import statbook as sb
    >>> found = sb.principal_components([[1, 1], [2, 3], [3, 2], [4, 4]])
    >>> found.share.round(2), found.loadings[:, 0].round(3)
    (array([0.9, 0.1]), array([0.707, 0.707]))
    """
    check_option("standardize", standardize, (True, False))
    Z, scaling = standardized(X, scale=standardize)
    d, V = principal_axes(Z)
    if d.ndim == 1 and d[0] == 0:
        raise ValueError("Every column is constant, so there is no variance to divide up.")
    # The first of the largest entries sets the sign, so that rounding cannot break a tie.
    largest = np.argmax(np.abs(V) > (1 - 1e-9) * np.abs(V).max(axis=-2, keepdims=True), axis=-2)
    V = V * np.sign(np.take_along_axis(V, largest[..., None, :], axis=-2))
    defined = np.where(d[..., :1] > 0, 1, np.nan)
    sd = defined * d / np.sqrt(Z.shape[-2] - 1)
    return Components(sd, defined[..., None] * V, Z, scaling)


@dataclass(frozen=True, repr=False, eq=False)
class NamedComponents(Reported):
    """The result of `pca`: the fields of `Components`, labelled PC1, PC2 and so on."""

    solution: Components
    columns: list[str]
    index: pd.Index
    dropped: int

    @property
    def nobs(self) -> int:
        return len(self.index)

    @property
    def sd(self) -> pd.Series:
        return pd.Series(self.solution.sd, self._names, copy=True)

    @property
    def share(self) -> pd.Series:
        return pd.Series(self.solution.share, self._names)

    @property
    def loadings(self) -> pd.DataFrame:
        return pd.DataFrame(self.solution.loadings, self.columns, self._names, copy=True)

    @property
    def scores(self) -> pd.DataFrame:
        return pd.DataFrame(self.solution.scores, self.index, self._names, copy=True)

    def project(self, data: Data) -> pd.DataFrame:
        """The scores of new rows. A row with a missing value gets NaN."""
        frame = as_frame(data)
        X, is_complete = _numbers(frame, self.columns)
        scores = np.full((len(frame), len(self._names)), np.nan)
        scores[is_complete] = self.solution.project(X[is_complete])
        return pd.DataFrame(scores, frame.index, self._names)

    @property
    def _names(self) -> list[str]:
        return [f"PC{j + 1}" for j in range(len(self.solution.sd))]

    def _report(self) -> Report:
        notes = [f"n = {self.nobs}, {len(self.columns)} columns", *dropped_note(self.dropped)]
        return replace(self.solution._report(), notes=notes)


def pca(
    data: Data,
    columns: Sequence[str] | None = None,
    *,
    standardize: bool = True,
) -> NamedComponents:
    """`principal_components` of the named columns, or of all of them.

    Rows that miss any of those values are left out, and counted in `dropped`.

    Parameters
    ----------
    data : DataFrame or dict
    columns : list of str, optional
        They must hold numbers, or True and False.
    standardize : bool
        Use the correlation matrix. If false use the covariance matrix.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.pca(sb.datasets.load("trees")).share.round(3).tolist()
    [0.803, 0.187, 0.009]
    """
    frame = as_frame(data)
    if isinstance(columns, str):
        raise ValueError(f"columns must be a list of names, such as [{columns!r}].")
    names = list(frame.columns if columns is None else columns)
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"{listing(twice)} is named twice.")
    X, is_complete = _numbers(frame, names)
    refuse_totals_row(frame, names)
    if (count := np.count_nonzero(is_complete)) < 2:
        gappy = listing(compress(names, map(np.any, np.isnan(X).T)))
        raise ValueError(
            f"Components need at least 2 rows, but {'only one is' if count else 'no rows are'} "
            f"complete.{f' Values are missing in {gappy}.' if gappy else ''}"
        )
    rows = is_complete if count < len(X) else slice(None)  # a slice copies nothing
    solution = principal_components(X[rows], standardize=standardize)
    return NamedComponents(solution, names, frame.index[rows], len(X) - int(count))


def _numbers(frame: pd.DataFrame, names: list[str]) -> tuple[Array, Array]:
    """The named columns side by side, with NaN for a missing value, and which rows have none."""
    converted = {}
    for j, name in enumerate(names):
        if name not in frame:
            raise ValueError(f"The data has no column {name!r}. {suggestion(name, frame.columns)}")
        if (values := column_named(name, frame)).dtype != float:
            is_known, converted[j] = ~pd.isna(values), np.full(len(frame), np.nan)
            known = plain_values(name, values[is_known], check_text=True)
            if isinstance(known, pd.Categorical) and len(known):
                raise ValueError(f"Components need numbers. Use columns= to leave out {name!r}.")
            converted[j][is_known] = known
    chosen = frame[names]
    for j, column in converted.items():
        chosen.isetitem(j, column)
    X = chosen.to_numpy(float)  # a table of floats is read where it lies, with no copy
    is_complete = np.isfinite(X).all(axis=1)
    if (is_infinite := np.isinf(X[~is_complete]).any(axis=0)).any():
        raise ValueError(f"Column {listing(compress(names, is_infinite))} has infinite values.")
    return X, is_complete


def pcr_path(
    X: ArrayLike,
    y: ArrayLike,
    components: ArrayLike | None = None,
    *,
    offset: ArrayLike | None = None,
    standardize: bool = True,
) -> Path:
    """Regress y on the first m principal components of X, for each m.

    With Z = U diag(d) Vᵀ, the slopes of the scaled columns are Σ vⱼ (uⱼᵀy)/dⱼ over j ≤ m.
    A component with no variance adds nothing. If m splits a set of components with equal
    variances, the fit is not unique.

    Parameters
    ----------
    X, y, offset, standardize
        As for `ridge_path`, with a linear model.
    components : whole number or list, optional
        By default every m from 0 to min(n − 1, p).

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), *The Elements of Statistical Learning*, section 3.5.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.pcr_path([[1, 1], [2, 3], [3, 2], [4, 4]], [3, 7, 8, 12], [1, 2]).slopes.round(3)
    array([[1.5, 1.5],
           [2. , 1. ]])
    """
    data = scaled_data(X, y, "gaussian", offset, standardize)
    d, V = principal_axes(data.Z)
    p, most = V.shape[-2:]
    grid = np.arange(most + 1) if components is None else as_grid("components", components)
    if len(wrong := grid[(grid % 1 != 0) | (grid > p)]):
        raise ValueError(f"components must be a whole number from 0 to {p}, not {wrong[0]:g}.")
    intercept, Zy = data.linear_parts()
    return data.path("PCR", grid.astype(int), intercept, *pcr_slopes(d, V, Zy, grid))


@spelt("group", not_as="groups")
def pcr(
    formula: str,
    data: Data,
    *,
    components: ArrayLike | None = None,
    offset: RowValues | None = None,
    standardize: bool = True,
    folds: int = 10,
    group: RowValues | None = None,
    rule: Rule = "best",
    rng: Seed = 0,
) -> ShrunkenModel:
    """Regress the response on the leading principal components of the terms, as `pcr_path` does.

    `components` is one number to use, or several to choose among by cross-validation; by default
    all are tried. The other arguments are `ridge`'s.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"a": [1, 2, 3, 4], "b": [1, 3, 2, 4], "y": [4, 8, 9, 13]}
    >>> sb.pcr("y ~ a + b", data, components=1).coef.round(3).tolist()
    [1.0, 1.5, 1.5]
    """
    design, _ = path_design(formula, data, "gaussian", None, offset=offset, group=group)
    method = partial(pcr_path, standardize=standardize)
    return shrunken_model(method, design, None, components, folds, rule, rng)
