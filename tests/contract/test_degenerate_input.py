"""Degenerate data get an error that gives the cause, unless the call is listed with its answer."""

import numpy as np
import pytest
from scipy import stats

from tests.contract.registry import CALLS, CLEAN, assert_close, each, named, numbers, using

TWO_ROWS = CLEAN.iloc[[0, 3]].assign(
    height=[9.0, 12], dose=[1.0, 2], lottery=[2.0, 1], cured=[0, 1], smokes=[1, 0], visits=[2, 3]
)
TWO_ROWS = TWO_ROWS.assign(died=1, copies=1, baseline=0.0)
CONSTANT = CLEAN.assign(height=7.1, baseline=0.0)
DEATHS, DISCORDANT = CLEAN.died.sum(), CLEAN.copies[CLEAN.smokes == 1].sum()


def check(call, data, answers, cause):
    """`answers` maps names of calls to a function of the result, and its right value."""
    for names, (read, right) in answers.items():
        if call in named(names):
            return np.testing.assert_allclose(read(call(data)), right, rtol=1e-6, atol=1e-9)
    with pytest.raises(ValueError, match=cause):
        call(data)


def residual_sum(fit):
    """Zero for any canonical fit whose intercept is not penalised."""
    return fit.residuals.sum()


@each()
def test_no_rows(call):
    check(call, CLEAN.head(0), {}, "(?i)no rows")


@each()
def test_no_rows_left(call):
    check(call, CLEAN.assign(**{call.response: np.nan}), {}, f"(?i)no rows.*{call.response}")


@each()
def test_too_few_rows(call):
    answers = {
        "z_test": (lambda test: test.statistic, -3 / np.sqrt(8)),
        "permutation_test exact_logistic": (lambda test: test.p_value, 1),
        "hodges_lehmann": (lambda shift: shift.confidence_interval(), [-np.inf, np.inf]),
        "sample_quantile": (lambda median: median.estimate, 10.5),
        "ridge-binomial lasso-poisson": (residual_sum, 0),
        "pcr": (lambda fit: fit.fitted, [9, 12]),
        "pca": (lambda components: components.sd, [np.sqrt(3)]),
        "roc": (lambda curve: curve.auc, 1),
        "mcnemar": (lambda test: test.statistic, 0),
        "cmh log_rank": (lambda test: test.statistic, 1),
        "kaplan_meier": (lambda curve: curve.estimate, [0.5, 0]),
    }
    check(call, TWO_ROWS, answers, r"(?i)\brows?\b|too few|at least|needs? \d|folds")


@each(using("height"))
def test_a_constant_response(call):
    r = CLEAN.dose.corr(CLEAN.lottery)
    answers = {
        "z_test permutation_test": (lambda test: test.p_value, 1),
        "hodges_lehmann": (lambda shift: shift.estimate, 0),
        "sample_quantile": (lambda median: median.estimate, 7.1),
        "quantile_regression lts lms": (lambda fit: fit.coef, [7.1, 0, 0]),
        "smoothing_spline penalised_spline ridge lasso pcr": (lambda fit: fit.fitted, 7.1),
        "pca": (lambda components: components.sd**2, [1 + r, 1 - r, 0]),
        "kaplan_meier": (lambda curve: curve.estimate, [1 - DEATHS / len(CLEAN)]),
        # Equal times are only ties. From R's survdiff and coxph, with strata(region).
        "log_rank": (lambda test: test.statistic, 1.36247723),
        "cox": (lambda fit: fit.coef, [0.115883818, -0.354193097]),
    }
    check(call, CONSTANT, answers, "constant|exact|same in every|distinct values")


@each(using("arm"))
def test_one_level_of_a_factor(call):
    check(call, CLEAN.assign(arm="control"), {}, "arm.*'control'")


@each(using("site", "region"))
def test_one_group_cluster_or_stratum(call):
    data = CLEAN.assign(site="here", region="here")
    if "strata" not in call.roles:
        check(call, data, {}, "group|cluster|one level|folds")
    elif call.name == "cmh":
        (a, b), (c, d) = data.pivot_table("copies", "arm", "cured", "sum").to_numpy()
        assert_close(call(data).estimate, a * d / (b * c))
    elif call.name == "conditional_logistic":
        odds_ratio = stats.contingency.odds_ratio(data.groupby(["arm", "cured"]).size().unstack())
        assert_close(np.exp(call(data, formula="cured ~ arm").coef), odds_ratio.statistic, 1e-6)
    else:
        assert_close(numbers(call(data)), numbers(call(data, strata=None)))


@each(using("cured", "visits", "died"))
def test_no_events(call):
    answers = {
        "firth_logistic": (lambda fit: 0 < fit.fitted.min() <= fit.fitted.max() < 0.1, True),
        "mcnemar": (lambda test: test.statistic, DISCORDANT),
        "kaplan_meier": (lambda curve: len(curve.time), 0),
    }
    cause = "(?i)every response is 0|no events|both outcomes|both a case|cured must have two"
    check(call, CLEAN.assign(cured=0, visits=0, died=0), answers, cause)


@each(using("visits", "tries"))
@pytest.mark.parametrize("count, cause", [(-1, "negative|between 0"), (0.5, "whole|must count")])
def test_counts_that_are_not_counts(call, count, cause):
    counts = CLEAN[call.response].mask(CLEAN.index == 5, count)
    check(call, CLEAN.assign(**{call.response: counts}), {}, cause)


@each([call for call in CALLS if call.roles.get("event")])
def test_a_negative_survival_time(call):
    check(call, CLEAN.assign(height=CLEAN.height - 10), {}, "negative")


@each(using("copies"))
def test_negative_weights(call):
    check(call, CLEAN.assign(copies=CLEAN.copies - 2), {}, "(weights|copies).*(negative|positive)")


@each(named("mcnemar cmh"))
def test_weights_that_count_units_must_be_whole(call):
    check(call, CLEAN.assign(copies=CLEAN.copies + 0.3), {}, "whole")


@each(using("visits"))
def test_a_constant_count(call):
    answers = {
        "glm-poisson lasso-poisson negative_binomial glmm-poisson": (lambda fit: fit.fitted, 3)
    }
    check(call, CONSTANT.assign(visits=3), answers, "no zeros")
