"""Multiple imputation around any model function that gives standard errors."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from statbook.core.checks import Array, Seed, as_numbers
from statbook.core.errors import AliasedColumnsError, listing
from statbook.core.linalg import orthonormal_basis
from statbook.core.progress import progress
from statbook.formula.columns import named_frame
from statbook.formula.design import Design, transforms_of
from statbook.formula.parsing import with_smaller_dot
from statbook.formula.transforms import whole_number
from statbook.formula.variables import RowValues, names_in, raw_column
from statbook.missing.chained import Table, chained_equations
from statbook.missing.pooling import PooledModel, pool
from statbook.results.model import Data, Model


def fit_each(fit: Callable[..., Model], completed: Sequence[pd.DataFrame]) -> tuple[Model, ...]:
    """Fit every completed data set, with the knots, centres and cuts that the first one gives.

    Otherwise a coefficient of ns(x, df=3) would belong to a different curve in each fit.
    """
    first = fit(completed[0])
    with transforms_of(first.designs):
        fits = (first, *map(fit, progress(completed[1:], "Fitting")))
    if any(other.terms != first.terms for other in fits):
        raise ValueError("The completed data sets give different terms. Use fixed cuts or levels.")
    return fits


def multiple_imputation(
    model: Callable[..., Any],
    formula: str,
    data: Data,
    *,
    imputations: int = 50,
    auxiliary: str | Sequence[str] = (),
    shift: Mapping[str, float | RowValues] | None = None,
    sweeps: int = 10,
    rng: Seed = None,
    **options: Any,
) -> PooledModel:
    """Fill the gaps m times, fit each completed data set, and pool: T = W + (1 + 1/m) B.

    W is the average of the fits' covariances, and B the covariance between their estimates. The
    degrees of freedom are Barnard and Rubin's. Each gap, in the response too, borrows the value of
    one of the five rows whose predictions are nearest, in a bootstrap sample of the observed rows.
    Numbers are predicted on the formula's scales, and factors by the chance of each level. The
    predictors are the other terms, the response, its products with whatever the column interacts
    with, and any weights or offset. A survival time enters as the event and the cumulative hazard.
    Groups, clusters and strata enter as their means and a random intercept.

    It assumes that values are missing at random given those columns, which the data cannot show,
    and that rows like the incomplete ones were observed, since no value outside the observed range
    is imputed. For curves and interactions in an incomplete predictor, and for models that are not
    linear, the regressions are approximate, and with many gaps such effects are somewhat flattened.
    Columns are imputed one by one, so compute a term such as log(a - b) as a column beforehand.

    Parameters
    ----------
    model : function
        Such as `ols`, `glm`, `cox` or `lmm`. Random slopes, several groupings, time series and
        weights that count individuals are refused, since the imputations would not respect them.
    imputations : int
        The number m. Take at least 100 times the largest `missing_information`.
    auxiliary : column name, or several
        Columns outside the model that help to predict the missing values. A dot leaves them out.
    shift : dict, optional
        For a sensitivity analysis: ``{"weight": 2}`` adds 2 to each imputed weight, in the column's
        own units, once all the columns are imputed. The amount may differ by row, as
        ``"2 * (arm == 'treated')"`` does. Keep `rng` the same from one shift to the next.
    sweeps : int
        How often each imputation goes round the incomplete columns.
    **options
        Passed to `model`. Weights, offsets, trials, labels, survival times and events are never
        imputed, and a gap in one is an error. A wholly empty row is left out.

    References
    ----------
    Rubin (1987), *Multiple Imputation for Nonresponse in Surveys*. Little (1988), *Journal of
    Business and Economic Statistics* 6, 287-296. Barnard and Rubin (1999), *Biometrika* 86,
    948-955. White and Royston (2009), *Statistics in Medicine* 28, 1982-1998.

    Examples
    --------
    >>> import statbook as sb
    >>> air = sb.datasets.load("air_quality")
    >>> formula = "log(ozone) ~ temperature"
    >>> fit = sb.multiple_imputation(sb.ols, formula, air, auxiliary="wind", rng=1)
    >>> fit.nobs, round(float(fit.coef["temperature"]), 2)
    (153, 0.07)
    """
    if not callable(model):
        raise ValueError(f"model must be a function, such as sb.ols, not a {type(model).__name__}.")
    if not isinstance(shift, Mapping | None):
        raise ValueError("shift names the column to move, as in shift={'weight': 2}.")
    m, sweeps = whole_number("imputations", imputations, 2), whole_number("sweeps", sweeps, 1)
    frame, generator = named_frame(data), np.random.default_rng(rng)
    auxiliary = [auxiliary] if isinstance(auxiliary, str) else list(auxiliary)
    fit = partial(model, with_smaller_dot(formula, auxiliary), **options)
    start, imputed = _start(fit, frame, auxiliary)
    amounts = {name: _shift(name, by, imputed, start) for name, by in (shift or {}).items()}
    if imputed.empty:
        return pool((start,) * m, (frame.copy(),) * m, imputed)

    rows, completed = np.flatnonzero(start.design.is_complete), []
    gaps = {str(name): column.to_numpy()[rows] for name, column in imputed.items()}
    for name in gaps.keys() - set(auxiliary):
        _require_similar_rows(start.design, name, gaps[name])
    table = Table(start, auxiliary, _groups(start))
    for _ in progress(range(m), "Imputing"):
        donors = chained_equations(table, gaps, sweeps, generator)
        one = _borrowing(frame, imputed, {name: rows[own] for name, own in donors.items()})
        completed.append(one.assign(**{k: one[k].astype(float) + v for k, v in amounts.items()}))
    shifted = {name: int(np.count_nonzero(by)) for name, by in amounts.items()}
    return pool(fit_each(fit, completed), tuple(completed), imputed, shifted)


def _start(fit: Any, frame: pd.DataFrame, auxiliary: list[str]) -> tuple[Model, pd.DataFrame]:
    """A fit with stand-ins in every gap, which shows the model's structure; and what to impute."""
    is_blank = frame.isna().all(axis=1).to_numpy()
    gaps = frame.loc[:, ~frame.columns.duplicated(keep=False)].isna() & ~is_blank[:, None]
    seen = {name: np.flatnonzero(frame[name].notna()) for name in gaps.columns[gaps.any()]}
    stand_ins = {k: np.resize(rows, gaps[k].sum()) for k, rows in seen.items() if len(rows)}
    start = fit(_borrowing(frame, gaps, stand_ins))  # which names any column that is still empty
    if not (isinstance(start, Model) and start.has_standard_errors):
        raise ValueError("Pooling needs a regression with standard errors, such as ols or glm.")
    design = start.design
    names = {name for part in start.designs for name in part.variables.columns} | set(auxiliary)
    if absent := [k for k in sorted(names) if k not in frame or frame[k].isna().all()]:
        raise ValueError(f"The data must have a column {listing(absent)}, with observed values.")
    is_paired = design.extras.keys() & {"event", "trials"}
    fixed = design.used - (set() if is_paired else names_in([design.response_source]))
    if (stuck := sorted(fixed & seen.keys())) or (design.is_complete == is_blank).any():
        raise ValueError(
            f"There are gaps in {listing(stuck) or 'an option'}. Weights, offsets, labels, trials "
            "with their successes, and survival times with their events are not imputed. Fill them "
            f"in, or leave those rows out{f' with data.dropna(subset={stuck})' * bool(stuck)}."
        )
    return start, gaps[[name for name in seen if name in names]]


def _require_similar_rows(design: Design, name: str, gaps: Array) -> None:
    """Where a column was never observed, as in one level of a factor, it could only be invented."""
    try:
        with design.naming_columns():
            orthonormal_basis(design.X[~gaps])
    except AliasedColumnsError as error:
        raise ValueError(
            f"The rows in which {name!r} was observed say nothing about {listing(error.columns)}. "
            "Leave out that term or its rows, or merge levels."
        ) from None


def _borrowing(frame: pd.DataFrame, gaps: pd.DataFrame, donors: dict[str, Array]) -> pd.DataFrame:
    completed = frame.copy()
    for name, borrowed in donors.items():
        rows = np.arange(len(frame))
        rows[gaps[name].to_numpy()] = borrowed
        completed[name] = frame[name].take(rows).set_axis(frame.index)
    return completed


def _shift(name: str, by: Any, imputed: pd.DataFrame, fit: Model) -> Array:
    """What to add to each row of a column: nothing, where it was observed."""
    column = fit.design.variables.columns.get(name)
    if column is None or name not in imputed:
        raise ValueError(f"shift names {name!r}, which is not a column of the formula with gaps.")
    if column.dtype != float or np.isin(column, (0, 1)).all():
        raise ValueError(f"{name!r} holds categories. Fill its gaps with each in turn, by fillna.")
    by = raw_column("shift", by, fit.design.data) if isinstance(by, str) or np.ndim(by) else by
    return as_numbers("shift", np.where(imputed[name], by, 0))


def _groups(fit: Any) -> Array | None:
    """Codes for the rows that belong together. What the imputations would break up is refused."""
    extras, why = fit.design.extras, ""
    terms = fit.random.terms if hasattr(fit, "random") else ()
    if len(terms) > 1 or any(term.effects.terms != ["Intercept"] for term in terms):
        why = "random slopes or several groupings, only for one random intercept"
    elif hasattr(fit, "series") or not getattr(fit, "description", "HC").startswith("HC"):
        why = "correlation over time, or clusters added after the fit. For clusters, use gee"
    elif fit.family.weights_are_counts and np.any(extras.get("weights", 1) != 1):
        why = "weights that count people. Repeat the rows, by data.loc[data.index.repeat(weights)]"
    if why:
        raise ValueError(
            f"The imputations cannot allow for {why}. The model alone leaves out incomplete rows, "
            "which is sound if being incomplete depends only on the predictors; or, in a mixed "
            "model of the right form, on a group's observed responses too."
        )
    codes = terms[0].block.codes if terms else extras.get("cluster", extras.get("strata"))
    return None if codes is None else np.unique(codes, return_inverse=True)[1]
