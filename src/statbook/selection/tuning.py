"""Choosing a point on a path by cross-validation, and the model that a formula gives there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, Seed, as_numbers, check_labels, check_option
from statbook.core.families import FAMILIES, GAUSSIAN, Family
from statbook.core.progress import progress
from statbook.core.report import Report, Reported, format_number
from statbook.formula.design import Design
from statbook.formula.variables import RowValues
from statbook.generalized.response import event_note, family_design
from statbook.results.model import Data, Fit
from statbook.selection.folds import assign_folds, spelt
from statbook.selection.path import PATH_FAMILIES, Path, charge

Rule = Literal["best", "one_se"]


@dataclass(frozen=True, repr=False, eq=False)
class Tuning(Reported):
    """A path fitted to all the rows, with the cross-validated error of each setting.

    Attributes
    ----------
    error : (L,)
        The mean deviance of held-out rows, which for a linear model is the mean squared error.
        Its minimum flatters the winning setting, having been chosen for being small.
    se : (L,)
        The standard error of that mean among the folds, as in glmnet. It is a rough guide only,
        since folds share their training rows.
    """

    path: Path
    error: Array
    se: Array

    @property
    def best(self) -> int:
        """The position on the path of the least error."""
        return int(self.error.argmin())

    @property
    def one_se(self) -> int:
        """The position of the simplest fit whose error is within one SE of the least."""
        close = np.flatnonzero(self.error <= self.error[self.best] + self.se[self.best])
        settings = self.path.grid[close]
        return int(close[settings.argmin() if self.path.method == "PCR" else settings.argmax()])

    def _report(self) -> Report:
        chosen = [self.best, self.one_se]
        columns = {
            "setting": self.path.grid,
            "df": self.path.df,
            "error": self.error,
            "se": self.se,
        }
        title = f"{self.path.method} path, cross-validated"
        return Report(title, ["best", "one_se"], {k: v[chosen] for k, v in columns.items()})


@spelt("groups", not_as="group")
def tune_path(
    method: Callable[..., Path],
    X: ArrayLike,
    y: ArrayLike,
    grid: ArrayLike | None = None,
    *,
    offset: ArrayLike | None = None,
    folds: int = 10,
    groups: ArrayLike | None = None,
    rng: Seed = 0,
) -> Tuning:
    """Cross-validate `ridge_path`, `lasso_path` or `pcr_path` on one data set.

    Each fold learns its own centres, scales and components. All folds share one `grid`, which by
    default is the method's own for the whole data. Rows with the same label in `groups` are held
    out together. Use `functools.partial` to give the method a family or another option.

    References
    ----------
    Hastie, Tibshirani and Friedman (2009), *The Elements of Statistical Learning*, section 7.10.

    Examples
    --------
    >>> import numpy as np
    >>> import statbook as sb
    >>> X = np.random.default_rng(1).normal(size=(30, 50))
    >>> tuned = sb.tune_path(sb.lasso_path, X, 5 * X[:, 3], rng=1)
    >>> np.flatnonzero(tuned.path.slopes[tuned.best])
    array([3])
    """
    check_labels(X=X, y=y, offset=offset, groups=groups)
    path = method(X, y, grid, offset=offset)
    X, y = as_numbers("X", X), as_numbers("y", y)
    if path.intercept.ndim > 1:
        raise ValueError("Cross-validation takes one data set, with no replication axes.")
    shift = None if offset is None else np.broadcast_to(as_numbers("offset", offset), y.shape)
    fold = assign_folds(len(y), folds, groups=groups, rng=rng)
    return validate(method, path, lambda _: X, y, shift, fold)


def validate(
    method: Callable[..., Path],
    path: Path,
    columns_learnt_from: Callable[[Array], Array],
    y: Array,
    offset: Array | None,
    fold: Array,
) -> Tuning:
    """`columns_learnt_from(training rows)` gives X for every row, learning from those alone."""
    labels, sizes = np.unique(fold, return_counts=True)
    errors = np.empty((len(labels), len(path.grid)))
    for v, label in enumerate(progress(labels, "Cross-validating")):
        train, test = fold != label, fold == label
        known, held_out = (None, None) if offset is None else (offset[train], offset[test])
        try:
            X = columns_learnt_from(train)
            fit = method(X[train], y[train], path.grid, offset=known)
        except ValueError as error:
            raise ValueError(f"With fold {v + 1} of {len(labels)} held out: {error}") from None
        with np.errstate(all="ignore"):  # a forecast that overflows has no finite error
            loss = fit.loss(X[test], y[test], offset=held_out).mean(axis=-1)
        errors[v] = np.where(np.isnan(loss), np.inf, loss)
    mean = np.average(errors, axis=0, weights=sizes)
    with np.errstate(all="ignore"):
        variance = np.average((errors - mean) ** 2, axis=0, weights=sizes) / (len(labels) - 1)
    return Tuning(path, mean, np.sqrt(variance))


@dataclass(frozen=True, repr=False, eq=False)
class ShrunkenModel(Fit):
    """The fit at one `position` on a `path`. `tuning` is None if that was not cross-validated.

    There are no standard errors or p-values: the slopes are biased by design, so the usual
    intervals around them would not cover.
    """

    design: Design
    path: Path
    position: int
    tuning: Tuning | None
    event: object

    _MODEL_COLUMNS = ("setting", "df", "deviance", "r2", "objective")

    @property
    def coef(self) -> pd.Series:
        """The intercept and slopes, in the units of the original columns."""
        values = np.append(self.path.intercept[self.position], self.path.slopes[self.position])
        return self._by_term(values)

    @property
    def setting(self) -> float:
        """The penalty λ, or the number of components."""
        return self.path.grid[self.position].item()

    @property
    def df(self) -> float:
        """The effective number of slopes, as defined in `Path`."""
        return float(self.path.df[self.position])

    @property
    def family(self) -> Family:
        return self.path.family

    @property
    def deviance(self) -> float:
        """For a linear model, the RSS."""
        return float(self.family.unit_deviance(self.design.y, self.fitted.to_numpy()).sum())

    @property
    def r2(self) -> float:
        """1 − RSS/TSS, on the fitted rows less any offset. NaN unless the model is linear."""
        tss = self.nobs * np.var(self.design.y - self.design.extras.get("offset", 0))
        return float(1 - self.deviance / tss) if self.family is GAUSSIAN and tss else np.nan

    @property
    def objective(self) -> float:
        """deviance/(2n), plus the penalty if there is one."""
        size = charge(self.path.method, self.path.scaled_slopes[self.position])
        return float(self.deviance / (2 * self.nobs) + self.setting * size)

    def term_table(self, level: float = 0.95) -> pd.DataFrame:
        """A row per coefficient: `coef`, and `per_sd`, a slope times the SD of its column."""
        spread = np.append(np.nan, self.design.X[:, 1:].std(axis=0))
        return super().term_table(level).assign(per_sd=self.coef * spread)

    @property
    def _title(self) -> str:
        return f"{self.path.method}, {self.family.name}"

    @property
    def _why_no_errors(self) -> str:
        return (
            f"{self.path.method} slopes are biased by design, so the usual standard errors would "
            "give intervals that do not cover. cross_validate measures the error of predictions."
        )

    def _notes(self) -> list[str]:
        name = "components" if self.path.method == "PCR" else "penalty"
        source = "" if self.tuning is None else " by cross-validation"
        setting = f"{name} = {format_number(self.setting)}{source}"
        notes = [f"n = {self.nobs}, {setting}, df = {format_number(self.df)}"]
        if zeros := (self.coef.iloc[1:] == 0).sum():
            notes.append(f"Slopes of zero, not shown: {zeros}")
        return notes + event_note(self.design, self.event)

    def _report(self) -> Report:
        shown = self.coef[(self.coef != 0) | (self.coef.index == "Intercept")]
        return replace(super()._report(), rows=list(shown.index), columns={"coef": shown})


def path_design(
    formula: str, data: Data, family: str, event: object, **extras: RowValues | None
) -> tuple[Design, object]:
    """The design for a path, and the event if the response is yes/no."""
    check_option("family", family, PATH_FAMILIES)
    design, event = family_design(formula, data, FAMILIES[family], event, **extras)
    if design.terms[0] != "Intercept" or len(design.terms) < 2:
        raise ValueError(f"{formula!r} needs an intercept and at least one other term.")
    return design, event


def shrunken_model(
    method: Callable[..., Path],
    design: Design,
    event: object,
    grid: ArrayLike | None,
    folds: int,
    rule: Rule,
    rng: Seed,
) -> ShrunkenModel:
    """Fit the path, and cross-validate it if it has more than one setting."""
    check_option("rule", rule, ("best", "one_se"))
    offset, groups = design.extras.get("offset"), design.extras.get("group")
    path = method(design.X[:, 1:], design.y, grid, offset=offset)
    if len(path.grid) == 1:
        return ShrunkenModel(design, path, 0, None, event)
    fold = assign_folds(design.nobs, folds, groups=groups, rng=rng)
    tuning = validate(
        method, path, lambda train: design.relearnt(train)[:, 1:], design.y, offset, fold
    )
    return ShrunkenModel(design, path, getattr(tuning, rule), tuning, event)
