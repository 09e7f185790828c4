"""Estimating the prediction error of any model from rows that the fit has not seen."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from statbook.core.checks import Array, Seed, check_option, check_probability
from statbook.core.errors import listing
from statbook.core.families import Family
from statbook.core.report import Report, Reported, dropped_note
from statbook.formula.columns import as_frame, label_codes
from statbook.formula.design import Design
from statbook.formula.parsing import with_smaller_dot
from statbook.formula.variables import RowValues, dot_without, raw_column
from statbook.generalized.glm import glm
from statbook.generalized.irls import irls
from statbook.linear.least_squares import least_squares
from statbook.linear.ols import ols
from statbook.results.model import Data, Fit, Model
from statbook.selection.folds import assign_folds, cross_predictions, held_out_errors

Loss = Literal["squared", "absolute", "deviance"]
Fitter = Callable[..., Any]
"""Takes a formula and a data frame, and returns a fit that has `design` and `predict`."""

_MOST_INDIVIDUALS = 10**7


def cross_validate(
    model: Fitter,
    formula: str,
    data: Data,
    *,
    folds: int | Literal["loo"] | ArrayLike = 10,
    groups: RowValues | None = None,
    loss: Loss = "squared",
    rng: Seed = 0,
    **options: Any,
) -> "Validation":
    """Average loss(yᵢ, ŷᵢ), where ŷᵢ comes from a fit to the folds that do not hold row i.

    The whole of `model` is rerun for each fold, so transforms, tuning and selection are learnt
    from the training rows alone. `ols` with fixed columns needs only one fit. Rows, or groups,
    must be independent: random folds do not measure how well a time series is forecast.

    Parameters
    ----------
    model : function
        Such as `ols`, `glm` or `best_subset`, or one of yours that returns such a fit. A mixed
        model predicts a group that the training rows lack with its random effects at zero.
    folds : int, "loo" or array
        A number of random folds; "loo" to leave out one row, or group, at a time; or a label
        for each row.
    groups : column name, expression or array, optional
        Rows with the same label stay in the same fold. A dot in the formula leaves out the columns
        that split the rows, as it does those of weights.
    loss : {"squared", "absolute", "deviance"}
        On the scale of the formula's response. The deviance is that of the family of the fit to
        all the rows, so for a linear model it is the squared error. An ordinal or multinomial fit
        has only the deviance: −2 log of what is `predicted`, the chance of the row's own category.
    rng
        Fixed by default, so that two models of the same rows meet the same folds.
    **options
        Passed to `model`. Offsets apply to the predictions, and weights and trials to the losses.
        Whole weights on binomial or count data stand for copies of a row, and each copy is dealt
        to a fold on its own. To give the model an option named above, use `functools.partial`.

    References
    ----------
    Stone (1974), *Journal of the Royal Statistical Society B* 36, 111-147.

    Examples
    --------
    >>> import statbook as sb
    >>> cars = sb.datasets.load("cars")
    >>> round(sb.cross_validate(sb.ols, "dist ~ speed", cars, folds="loo").error, 1)
    246.4
    """
    if isinstance(folds, str):
        check_option("folds, if it is text,", folds, ("loo",))
    labels = folds if np.ndim(folds) else None
    job = _refitter(model, formula, data, options, loss, groups=groups, folds=labels)
    unit = job.codes("groups", groups)
    fold = unit if labels is None else job.codes("folds", labels)
    is_known = (unit >= 0) & (fold >= 0)
    job, unit, fold = job.only(is_known), unit[is_known], fold[is_known]
    if labels is None and not isinstance(folds, str):
        fold = assign_folds(len(unit), folds, groups=None if groups is None else unit, rng=rng)  # type: ignore[arg-type]
    if (count := np.count_nonzero(np.bincount(fold))) < 2:
        raise ValueError(f"Cross-validation needs at least 2 folds, but there is only {count}.")
    _require_whole_groups(unit, fold)
    predicted = job.predict_each_fold(fold)
    return _scored(f"{count}-fold cross-validation: {formula}", job, loss, fold, unit, predicted)


def holdout_validate(
    model: Fitter,
    formula: str,
    data: Data,
    *,
    test: float | RowValues = 0.25,
    groups: RowValues | None = None,
    loss: Loss = "squared",
    rng: Seed = 0,
    **options: Any,
) -> "Validation":
    """Fit once to the training rows, and average loss(yᵢ, ŷᵢ) over the test rows.

    `test` is the share of the rows, or of the groups, to hold out at random. Or it marks the test
    rows with True, as "year >= 1970" does. The other arguments are those of `cross_validate`.

    Examples
    --------
    >>> import statbook as sb
    >>> data = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 6]}
    >>> round(sb.holdout_validate(sb.ols, "y ~ x", data, test="x > 3").error, 6)
    9.0
    """
    marker = None if isinstance(test, Real) else test
    job = _refitter(model, formula, data, options, loss, groups=groups, test=marker)
    unit = job.codes("groups", groups)
    is_known = unit >= 0
    if isinstance(test, Real):
        check_probability("test", float(test))
        units = np.random.default_rng(rng).permutation(np.flatnonzero(np.bincount(unit[is_known])))
        if len(units) == 1 and groups is not None:
            raise ValueError("There is only one group, so no other is left to test on.")
        held = np.isin(unit, units[: round(float(test) * len(units))])
    else:
        marks = job.column("test", test)
        if marks.dtype != bool and not marks.dropna().isin([True, False]).all():
            raise ValueError("test must be a share, or be True or False for each row.")
        is_known &= marks.notna().to_numpy()
        held = marks.isin([True]).to_numpy()
    job, unit, held = job.only(is_known), unit[is_known], held[is_known]
    if held.all() or not held.any():
        raise ValueError(f"test holds {held.sum()} of {len(held)} rows. Both parts need some.")
    _require_whole_groups(unit, held)
    try:
        predicted = job.fit_and_predict(~held, held)
    except ValueError as error:
        raise ValueError(f"With the test set held out: {error}") from error
    tested, unit = replace(job, rows=job.rows[held]), unit[held]
    return _scored(f"Holdout validation: {formula}", tested, loss, 0 * unit, unit, predicted)


@dataclass(frozen=True, repr=False, eq=False)
class Validation(Reported):
    """The result of `cross_validate` or `holdout_validate`."""

    title: str
    loss: Loss
    dropped: int
    _rows: dict[str, Array]
    _index: pd.Index
    _unit: Array
    _family: Family | None  # whose deviance the loss is

    @property
    def nobs(self) -> int:
        """The number of rows that were predicted."""
        return len(self._index)

    @property
    def total(self) -> float:
        """Σ wᵢ lossᵢ. For leave-one-out with squared loss, this is PRESS."""
        return float(self._rows["weight"] @ self._rows["loss"])

    @property
    def error(self) -> float:
        """The mean loss, Σ wᵢ lossᵢ / Σ wᵢ."""
        return self.total / float(self._rows["weight"].sum())

    @property
    def se(self) -> float:
        """The standard error of `error` if the losses of rows, or of groups, were independent.

        In cross-validation they share training data, and this tends to be too small.
        """
        weights, losses = self._rows["weight"], self._rows["loss"]
        unit = np.unique(self._unit, return_inverse=True)[1]
        sums = np.bincount(unit, weights * (losses - self.error)) / weights.sum()
        return float(np.sqrt(len(sums)) * sums.std(ddof=1)) if len(sums) > 1 else np.nan

    def row_table(self) -> pd.DataFrame:
        """A row per predicted row: fold, response, predicted, weight, loss."""
        return pd.DataFrame(self._rows, self._index)

    def minus(self, other: "Validation") -> "Validation":
        """This loss less another's, row by row, so that `se` is that of a paired difference."""
        shared = ["fold", "response", "weight"]
        is_alike = self.row_table()[shared].equals(other.row_table()[shared])
        is_alike &= self.loss == other.loss
        if not (is_alike and np.array_equal(self._unit, other._unit)):
            raise ValueError(
                "Only validations with the same rows, response, weights, folds and loss can be "
                "compared. Drop the rows that either model lacks, and use the same rng."
            )
        if self._family and other._family:
            means = self._rows["predicted"]
            if not np.array_equal(self._family.variance(means), other._family.variance(means)):
                raise ValueError("Deviances of different families differ. Use loss='squared'.")
        gaps = {name: self._rows[name] - other._rows[name] for name in ("predicted", "loss")}
        title = f"{self.title}\nminus {other.title}"
        return replace(self, title=title, _rows=self._rows | gaps)

    def _report(self) -> Report:
        notes = [f"{self.nobs} rows predicted", *dropped_note(self.dropped)]
        columns = {"mean": [self.error], "rough se": [self.se]}
        return Report(self.title, [f"{self.loss} loss"], columns, notes)


@dataclass(frozen=True, eq=False)
class Refitter:
    """A model, and its fit to the `whole` of the data. Masks and results run over `rows`.

    Those are the rows of the design that count. If `has_copies`, each is there as many times as its
    weight says. `per_row` holds the options that came as a value for each row of the data.
    """

    model: Fitter
    formula: str
    data: pd.DataFrame
    options: Mapping[str, Any]
    per_row: Mapping[str, Any]
    whole: Any
    rows: Array
    has_copies: bool
    dropped: int

    @property
    def design(self) -> Design:
        design: Design = self.whole.design
        return design

    @cached_property
    def positions(self) -> Array:
        """Where each row of the design is in the data."""
        return np.flatnonzero(self.design.is_complete)

    def column(self, role: str, values: RowValues) -> pd.Series:
        return raw_column(role, values, self.data).iloc[self.positions[self.rows]]

    def codes(self, role: str, labels: RowValues | None) -> Array:
        """Labels as numbers from 0, or −1 if missing. With none, each row is on its own."""
        if labels is None:
            return np.arange(len(self.rows))
        return label_codes(self.column(role, labels))[0]

    def only(self, is_known: Array) -> "Refitter":
        """Leave out the rows that lack a label."""
        dropped = self.dropped + len(np.unique(self.rows[~is_known]))
        return replace(self, rows=self.rows[is_known], dropped=dropped)

    def predict_each_fold(self, fold: Array) -> Array:
        """Predict every row from the other folds, with no more fits than that needs."""
        is_loo = np.bincount(fold).max() == 1
        if self.has_copies and is_loo:  # all the copies of a row meet the same fit
            _, first, row = np.unique(self.rows, return_index=True, return_inverse=True)
            predicted = cross_predictions(self.fit_and_predict, fold, fold[first])
            return np.asarray(predicted[first][row])
        predicted = np.full(len(fold), np.nan)
        if self.model is ols and self.design.has_fixed_columns:
            X, y, extras = self._arrays(self.rows)
            offset = extras.pop("offset", 0)
            predicted = y - held_out_errors(X, y - offset, None if is_loo else fold, **extras)
        # Where that shortcut gave up, a refit finds the answer or names the obstacle.
        is_open = np.isnan(predicted)
        refitted = cross_predictions(self.fit_and_predict, fold, np.unique(fold[is_open]))
        return np.where(is_open, refitted, predicted)

    def fit_and_predict(self, train: Array, test: Array) -> Array:
        """Run the whole of the model on the training rows, and predict the test rows."""
        seen, copies = self.rows[train], {}
        if self.has_copies:
            seen, copies["weights"] = np.unique(seen, return_counts=True)
        unseen, row = np.unique(self.rows[test], return_inverse=True)
        predicted = None
        if self.model in (ols, glm) and self.design.has_fixed_columns:
            with suppress(ValueError):  # the model function, below, names the obstacle
                predicted = self._by_kernel(seen, unseen, copies)
        if predicted is None:
            predicted = self._by_formula(seen, unseen, copies)
        if predicted.shape != unseen.shape or not np.isfinite(predicted).all():
            raise ValueError("some rows have no single, finite prediction.")
        return np.asarray(predicted[row])

    def _by_formula(self, seen: Array, unseen: Array, copies: dict[str, Any]) -> Array:
        old, new = self.positions[seen], self.positions[unseen]
        index = self.data.index[old]
        given = {k: pd.Series(v[old], index, name=k) for k, v in self.per_row.items()}
        fit = self.model(self.formula, self.data.iloc[old], **{**self.options, **given, **copies})
        offset = {"offset": self.per_row["offset"][new]} if "offset" in given else {}
        forecast = fit.forecast if isinstance(fit, Fit) else fit.predict
        found = forecast(self.data.iloc[new], **offset)
        if not np.array_equal(fit.design.y, self.design.y[seen]):
            raise ValueError(
                f"The response {self.design.response} changes with the rows that are fitted, so "
                "errors cannot be added across them. Compute it as a column beforehand."
            )
        return np.asarray(found["estimate"] if isinstance(found, pd.DataFrame) else found)

    def _by_kernel(self, seen: Array, unseen: Array, copies: dict[str, Any]) -> Array:
        """The same for `ols` and `glm`, twice as quick for not building the columns again."""
        (X, y, extras), (new_X, _, new) = self._arrays(seen), self._arrays(unseen)
        if len(X) <= X.shape[1]:
            raise ValueError("No residual is left, which only some models allow.")
        family, start = self.whole.family, self.options.get("start")
        if self.model is ols:
            coef = least_squares(X, y - extras.pop("offset", 0), **extras).coef
        else:
            coef = irls(X, y, family=family, start=start, **extras | copies).coef
        with np.errstate(all="ignore"):
            return np.asarray(family.link.mean(new_X @ coef + new.get("offset", 0)))

    def _arrays(self, rows: Array) -> tuple[Array, Array, dict[str, Any]]:
        design = self.design
        X = design.X.T.take(rows, axis=1).T  # the quick way, since X is stored column by column
        return X, design.y[rows], {role: values[rows] for role, values in design.extras.items()}


def _refitter(
    model: Fitter,
    formula: str,
    data: Data,
    options: Mapping[str, Any],
    loss: Loss,
    **splitters: RowValues | None,
) -> Refitter:
    """Fit once to everything, which checks the input and finds the rows that count."""
    check_option("loss", loss, get_args(Loss))
    if not callable(model):
        raise ValueError(f"model must be a function such as ols, not a {type(model).__name__}.")
    frame, parameters = as_frame(data), inspect.signature(model).parameters
    if "group" in options and "group" not in parameters:
        raise TypeError("To hold rows out together, write groups=, not group=.")
    formula = dot_without(formula, frame, **splitters)
    whole = model(formula, frame, **options)
    _require_forecasts(whole, loss)
    design = whole.design
    if outside := [name for name in design.variables.columns if name not in frame]:
        raise ValueError(f"Make {listing(outside)} a column of the data, so that it can be split.")

    per_row = {
        role: raw_column(role, options[role], frame).array
        for role in design.extra_expressions
        if not isinstance(options.get(role), str | None)
    }
    if "order" in parameters.keys() - design.extra_expressions and "cluster" not in parameters:
        # In a single series, the rows either side of a held-out one are not neighbours.
        per_row["order"] = np.arange(len(frame))

    weights = _given(design, "weights")
    rows = np.flatnonzero(weights * _given(design, "trials"))
    are_counts = isinstance(whole, Fit) and whole.family.is_discrete and not (weights % 1).any()
    if has_copies := bool(are_counts and weights.max() > 1 and splitters["groups"] is None):
        if weights.sum() > _MOST_INDIVIDUALS or "weights" not in {*options, *parameters}:
            raise ValueError(
                "Individuals are dealt to folds one by one only if the model takes weights=, and "
                f"these count at most {_MOST_INDIVIDUALS:,}. To hold out whole rows instead, give "
                "groups=np.arange(len(data))."
            )
        rows = rows.repeat(weights[rows].astype(np.intp))
    formula = with_smaller_dot(formula, sorted(design.used))  # the same terms in every fold
    return Refitter(
        model, formula, frame, options, per_row, whole, rows, has_copies, design.dropped
    )


def _require_forecasts(fit: Any, loss: Loss) -> None:
    if not (hasattr(fit, "predict") and hasattr(fit, "design")):
        raise ValueError(f"{type(fit).__name__} makes no predictions, so it cannot be validated.")
    if isinstance(fit, Fit):
        fit.check_loss(loss)  # before any fold can be blamed
    has_second_part = isinstance(fit, Model) and len(fit.all_coef) > len(fit.coef)
    if loss == "deviance" and (has_second_part or not hasattr(fit, "family")):
        raise ValueError("The deviance needs a model with one family. Use loss='squared'.")


def _given(design: Design, role: str) -> Array:
    """The caller's weights or trials, or else ones. Weights that a model estimates do not count."""
    return design.extras[role] if role in design.extra_expressions else np.ones(len(design.y))


def _require_whole_groups(unit: Array, fold: Array) -> None:
    fold_of = np.zeros(unit.max() + 1, dtype=fold.dtype)
    fold_of[unit] = fold
    if (fold_of[unit] != fold).any():
        raise ValueError("The given split puts rows of one group on both sides.")


def _scored(
    title: str, job: Refitter, loss: Loss, fold: Array, unit: Array, predicted: Array
) -> Validation:
    design, rows = job.design, job.rows
    trials = _given(design, "trials")[rows]
    y = design.y[rows] / trials
    weights = trials if job.has_copies else trials * _given(design, "weights")[rows]
    family = job.whole.family if loss == "deviance" else None
    if family is None:
        losses = (y - predicted) ** 2 if loss == "squared" else np.abs(y - predicted)
    elif (predicted < family.bounds[0]).any() or (predicted > family.bounds[1]).any():
        raise ValueError(
            f"Some predictions are impossible for the {family.name} family, and so have no "
            "deviance. Use loss='squared'."
        )
    else:
        losses = family.unit_deviance(y, predicted)
    table = {"fold": fold, "response": y, "predicted": predicted, "weight": weights, "loss": losses}
    index = job.data.index[job.positions[rows]]
    return Validation(title, loss, job.dropped, table, index, unit, family)
