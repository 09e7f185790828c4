"""Every public call that takes a formula or a frame, set up on one clean frame."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
import pytest

import statbook as sb

ROWS = 48
LABELS = ("arm", "site", "region")
YES_NO = ("cured", "smokes", "died")


def clean_frame():
    """Floats, integers and tidy text, with no gaps, under the default index."""
    rng = np.random.default_rng(3)
    site, treated = np.repeat(np.arange(8), 6), np.arange(ROWS) % 2
    dose = rng.integers(1, 13, ROWS) / 4  # quarters, so that adding 1e9 rounds nothing
    signal = 0.5 * dose + 0.5 * treated + 0.8 * rng.normal(size=8)[site] - 1
    return pd.DataFrame(
        {
            "height": 10 + 2 * signal + rng.normal(size=ROWS),
            "visits": rng.poisson(np.exp(1.3 + signal / 2)) * (rng.random(ROWS) > 0.25),
            "cured": (signal + rng.logistic(size=ROWS) > 0).astype(int),
            "smokes": rng.integers(0, 2, ROWS),
            "died": (rng.random(ROWS) < 0.7).astype(int),
            "dose": dose,
            "lottery": dose + rng.normal(size=ROWS) / 2,
            "arm": np.array(["control", "treated"])[treated],
            "site": [f"clinic {'ABCDEFGH'[i]}" for i in site],
            "region": np.array(["east", "north", "west"])[site % 3],
            "copies": rng.integers(1, 4, ROWS),
            "tries": rng.integers(2, 4, ROWS),
            "baseline": rng.uniform(0, 0.5, ROWS),
            "week": np.arange(ROWS),
            "grade": 1 + np.digitize(signal + rng.logistic(size=ROWS), [-0.5, 1]),
        }
    )


CLEAN = clean_frame()
_COLUMN = re.compile(rf"\b({'|'.join(CLEAN)})\b")


@dataclass(frozen=True, eq=False)
class Call:
    """`name` is the public function, then any variant after a dash."""

    name: str
    formula: str
    roles: dict = field(default_factory=dict)  # the options that name a column
    options: dict = field(default_factory=dict)
    door: Callable | None = None  # for a function that does not start with (formula, data)

    @property
    def function(self):
        return getattr(sb, self.name.partition("-")[0])

    @property
    def columns(self):
        texts = [text for text in self.options.values() if isinstance(text, str)]
        used = " ".join([self.formula, *texts, *self.roles.values()])
        return list(dict.fromkeys(_COLUMN.findall(used)))

    @property
    def response(self):
        return self.columns[0]

    @cached_property
    def clean(self):
        return self(CLEAN)

    def __call__(self, data, *, rename=None, formula=None, **changes):
        """Run on `data`, whose columns may be renamed, and check that it is left as it was."""
        options = {**self.options, **self.roles}
        formula = formula or self.formula
        if rename:

            def quoted(text):
                return _COLUMN.sub(lambda name: f"`{rename(name[0])}`", text)

            formula, data = quoted(formula), data.rename(columns=rename)
            options = {k: quoted(v) if isinstance(v, str) else v for k, v in options.items()}
            options |= {role: rename(column) for role, column in self.roles.items()}
        before = data.copy()
        try:
            return (self.door or self.function)(formula, data, **options | changes)
        finally:
            assert data.equals(before), "the caller's frame was modified"


def after_ols(function):
    return lambda formula, data, **options: function(sb.ols(formula, data), **options)


def over_population(function, variable):
    """The frame under test is both the fitted data and the population."""

    def door(formula, data, **options):
        name = re.findall(r"`(.*?)`", formula)[-1] if "`" in formula else variable
        return function(sb.ols(formula, data), name, population=data, **options)

    return door


def validating(function):
    return lambda formula, data, **options: function(sb.ols, formula, data, **options)


def pca(formula, data, **options):
    return sb.pca(data, [name.strip("`") for name in formula.split(" + ")], **options)


def mean_difference(x, y, axis):
    return x.mean(axis) - y.mean(axis)


LINEAR, COUNTS, BINARY = (f"{y} ~ dose + arm" for y in ("height", "visits", "cured"))
WEIGHTS, OFFSET, TRIALS = {"weights": "copies"}, {"offset": "baseline"}, {"trials": "tries"}
BOTH, ORDER, EVENT = WEIGHTS | OFFSET, {"order": "week"}, {"event": "died"}
POISSON, BINOMIAL = {"family": "poisson"}, {"family": "binomial"}
DRAWS = {"resamples": 199, "rng": 0}
TUNED = {"penalty": [1, 0.1, 0.01], "folds": 3, "rng": 0}

CALLS = [
    Call("t_test", "height ~ arm"),
    Call("z_test", "height ~ arm", options={"sd": 2}),
    Call("neyman_effect", "height ~ arm"),
    Call("permutation_test", "height ~ arm", options=DRAWS),
    Call("bootstrap", "height ~ arm", options={"statistic": mean_difference, **DRAWS}),
    Call("compare_quantiles", "height ~ arm", options=DRAWS),
    Call("hodges_lehmann", "height ~ arm"),
    Call("sample_quantile", "height ~ 1"),
    Call("method_of_moments", "height ~ 1", options={"family": "gamma"}),
    Call("correlation", "height ~ dose"),
    Call("calibrate", "height ~ dose", options={"response": 10}),
    Call("ols", LINEAR, BOTH),
    Call("anova", LINEAR, BOTH),
    Call("iv", LINEAR, BOTH, {"instruments": "lottery + arm"}),
    Call("feasible_wls", LINEAR, OFFSET, {"variance": "~ lottery"}),
    Call("cochrane_orcutt", LINEAR, ORDER),
    Call("durbin_watson", LINEAR, ORDER, door=after_ols(sb.durbin_watson)),
    Call("breusch_pagan", LINEAR, {}, {"variance": "~ dose"}, after_ols(sb.breusch_pagan)),
    Call("with_sandwich-cluster", LINEAR, {"cluster": "site"}, door=after_ols(sb.with_sandwich)),
    Call("with_sandwich-lag", LINEAR, ORDER, {"lag": 2}, after_ols(sb.with_sandwich)),
    Call("marginal_means", LINEAR, WEIGHTS, door=over_population(sb.marginal_means, "arm")),
    Call("average_effect", LINEAR, WEIGHTS, door=over_population(sb.average_effect, "arm")),
    Call("bayesian_regression", LINEAR),
    Call("quantile_regression", LINEAR, WEIGHTS, {"quantile": 0.43}),
    Call("robust_regression", LINEAR),
    Call("lts", LINEAR, options={"starts": 30}),
    Call("lms", LINEAR, options={"starts": 30}),
    Call("box_cox", LINEAR),
    Call("smoothing_spline", "height ~ dose", WEIGHTS, {"df": 4}),
    Call("penalised_spline", "height ~ dose", WEIGHTS, {"df": 3, "knots": 4}),
    Call("best_subset", LINEAR, BOTH),
    Call("stepwise", LINEAR, BOTH),
    Call("ridge", LINEAR, OFFSET | {"group": "region"}, TUNED),
    Call("lasso", LINEAR, OFFSET | {"group": "region"}, TUNED),
    Call("ridge-binomial", BINARY, options={"penalty": 0.1, **BINOMIAL}),
    Call("lasso-poisson", COUNTS, OFFSET, {"penalty": 0.05, **POISSON}),
    Call("pcr", LINEAR, OFFSET, {"components": 1}),
    Call("pca", "height + dose + lottery", door=pca),
    Call(
        "cross_validate",
        LINEAR,
        BOTH | {"groups": "region"},
        {"folds": "loo"},
        validating(sb.cross_validate),
    ),
    Call("holdout_validate", LINEAR, {"groups": "site"}, door=validating(sb.holdout_validate)),
    Call(
        "multiple_imputation",
        LINEAR,
        OFFSET,
        {"imputations": 3, "rng": 0},
        validating(sb.multiple_imputation),
    ),
    Call("glm-binomial", BINARY, WEIGHTS, BINOMIAL),
    Call("glm-trials", BINARY, TRIALS, BINOMIAL),
    Call("glm-poisson", COUNTS, BOTH, POISSON),
    Call("glm-gamma", LINEAR, options={"family": "gamma", "link": "log"}),
    Call("gee-binomial", BINARY, {"cluster": "site"}, BINOMIAL),
    Call("gee-ar1", LINEAR, BOTH | ORDER | {"cluster": "site"}, {"correlation": "ar1"}),
    Call("firth_logistic", BINARY),
    Call("exact_logistic", "cured ~ dose"),
    Call("conditional_logistic", BINARY, {"strata": "site"}),
    Call("roc", "cured ~ dose"),
    Call("mcnemar", "cured ~ smokes", WEIGHTS),
    Call("cmh", "cured ~ arm", WEIGHTS | {"strata": "region"}),
    Call("negative_binomial", COUNTS, OFFSET),
    Call("zero_inflated", COUNTS, OFFSET, {"zero": "~ lottery"}),
    Call("ordinal", "grade ~ dose + arm", WEIGHTS),
    Call("multinomial", "grade ~ dose + arm", WEIGHTS),
    Call("lmm", f"{LINEAR} + (1 | site)", BOTH),
    Call("glmm-binomial", f"{BINARY} + (1 | site)", options={"nodes": 1, **BINOMIAL}),
    Call("glmm-poisson", f"{COUNTS} + (1 | site)", OFFSET, {"nodes": 1, **POISSON}),
    Call("kaplan_meier", "height ~ 1", EVENT),
    Call("log_rank", "height ~ arm", EVENT | {"strata": "region"}),
    Call("cox", LINEAR, EVENT | {"strata": "region"}),
]
BY_NAME = {call.name: call for call in CALLS}
PREDICTING = [call for call in CALLS if hasattr(call.function.__annotations__["return"], "predict")]


def named(names):
    return [BY_NAME[name] for name in names.split()]


def using(*columns):
    return [call for call in CALLS if set(columns) & set(call.columns)]


def each(calls=CALLS, *, but=""):
    """Run a test once for each call, with the call's name as its id."""
    calls = [call for call in calls if call not in named(but)]
    return pytest.mark.parametrize("call", calls, ids=lambda call: call.name)


_NUMBERS = ("coef", "estimate", "se", "sd", "statistic", "p_value", "sum_sq", "error", "rss")


def numbers(result, names=_NUMBERS):
    """The headline numbers of any result, end to end."""
    found = [np.ravel(v) for name in names if (v := getattr(result, name, None)) is not None]
    return np.concatenate(found).astype(float)


def assert_close(actual, expected, tolerance=1e-7):
    """NaN agrees with NaN, since some fits have no standard errors, but it cannot be all."""
    assert np.isfinite(np.asarray(expected, dtype=float)).any()
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance / 100)
