"""Each tool either agrees with the fit that it is given, or says why it means nothing there."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import statbook as sb
from statbook.results.model import Fit
from tests.contract.registry import CALLS, CLEAN

FITS = {call.name: call.clean for call in CALLS if isinstance(call.clean, Fit)}
SPLINES = {name: FITS.pop(name) for name in ("smoothing_spline", "penalised_spline")}
CATEGORIES = {name: FITS.pop(name) for name in ("ordinal", "multinomial")}
FITS["with_sandwich-glm"] = sb.with_sandwich(FITS["glm-poisson"], cluster="site")
FITS["glm-gaussian"] = sb.glm("height ~ dose + arm", CLEAN, family="gaussian", link="log")
FITS["glm-quasi"] = sb.glm("visits ~ dose + arm", CLEAN, family="quasipoisson")
ARM, ROWS = "arm[T.treated]", CLEAN.head(4)


def starting(*prefixes):
    return {name for name in FITS if name.startswith(prefixes)}


WITHOUT_ERRORS = starting("lts", "lms", "ridge", "lasso", "pcr", "best_subset", "stepwise")
BAYESIAN = starting("bayesian")
NORMAL_ERRORS = starting("ols", "feasible_wls", "lmm", "glm-gaussian", "bayesian", "multiple")
WITH_LIKELIHOOD = starting("ols", "glm", "lmm", "negative", "zero", "cox", "conditional") - {
    "glm-quasi"
}


def own_wald(name, term):
    """The term's estimate, standard error and interval, from the fit itself."""
    fit = FITS[name]
    if name in BAYESIAN:
        return fit.term_table().loc[term].drop("sd").set_axis(["coef", "ci_low", "ci_high"])
    # Firth's own intervals come from the profile, which no combination of coefficients has.
    columns = ["coef", "se"] + (
        [] if name == "firth_logistic" else ["p_value", "ci_low", "ci_high"]
    )
    return fit.term_table().loc[term, columns]


def assert_is_the_coefficient(result, name, term, sign=1):
    expected = own_wald(name, term).rename({"coef": "estimate"})
    row = result.table().iloc[0]
    if sign < 0:
        row[["estimate", "ci_low", "ci_high"]] = -row[["estimate", "ci_high", "ci_low"]].to_numpy()
    assert_allclose(row[expected.index], expected, rtol=1e-6)
    assert result.scale == "link" and result.scale_note in repr(result)
    assert ("random effects" in result.scale_note) == (name in starting("lmm", "glmm"))


def contrast(fit, name):
    assert_is_the_coefficient(sb.contrast(fit, {ARM: 1}), name, ARM)


def linear_hypothesis(fit, name):
    test = sb.linear_hypothesis(fit, {"dose": 1})
    assert test.statistic == pytest.approx((fit.coef["dose"] / fit.se["dose"]) ** 2)
    assert test.p_value == pytest.approx(sb.contrast(fit, {"dose": 1}).p_value, rel=1e-6)


def anova(fit, name):
    expected = sb.linear_hypothesis(fit, {ARM: 1}).p_value
    for type in (2, 3):
        assert sb.anova(fit, type=type).p_value["arm"] == pytest.approx(expected, rel=1e-6)


def marginal_means(fit, name):
    assert_is_the_coefficient(sb.marginal_means(fit, "arm", scale="link").pairwise(), name, ARM, -1)
    means = sb.marginal_means(fit, "arm", population=ROWS, scale="response").estimate
    each = [
        fit.predict(ROWS.assign(arm=arm), random=False)["estimate"].mean() for arm in means.index
    ]
    assert_allclose(means, each)


def average_effect(fit, name):
    assert_is_the_coefficient(sb.average_effect(fit, "dose", scale="link"), name, "dose")
    up, down = (
        fit.predict(ROWS.assign(dose=ROWS["dose"] + step), random=False)["estimate"].mean()
        for step in (1e-4, -1e-4)
    )
    slope = sb.average_effect(fit, "dose", population=ROWS, scale="response").estimate
    assert slope == pytest.approx((up - down) / 2e-4, rel=1e-5)


def predict(fit, name):
    link, mean = (fit.predict(ROWS, scale=scale)["estimate"] for scale in ("link", "response"))
    assert_allclose(fit.family.link.mean(link.to_numpy()), mean)
    assert_allclose(fit.predict()["estimate"][:4], mean)


def interval_for_the_mean(fit, name):
    kind = "credible" if name in BAYESIAN else "confidence"
    at_one = fit.predict(ROWS[:1], interval=kind, scale="link", random=False)
    expected = sb.marginal_means(fit, population=ROWS[:1], scale="link").confidence_interval()
    assert_allclose(at_one[["low", "high"]].iloc[0], expected)
    mean = fit.predict(ROWS, interval=kind)
    assert (mean["low"] <= mean["estimate"]).all() and (mean["estimate"] <= mean["high"]).all()
    assert fit.family.allows(mean[["low", "high"]].to_numpy().ravel())


def interval_for_a_new_row(fit, name):
    new = fit.predict(ROWS, interval="prediction")
    mean = fit.predict(ROWS, interval="credible" if name in BAYESIAN else "confidence")
    assert (new["low"] < mean["low"]).all() and (mean["high"] < new["high"]).all()


def compare_models(fit, name):
    table = sb.compare_models(fit, fit)
    assert table.index.is_unique
    assert_allclose(table["aic"], getattr(fit, "original", fit).aic)


def effect_plot(fit, name):
    ax = sb.effect_plot(fit, "dose", by="arm").axes[0]
    x, y = ax.lines[0].get_xydata().T
    if name not in WITHOUT_ERRORS:
        means = sb.marginal_means(fit, at={"arm": "control", "dose": x[[0, -1]]}, scale="response")
        assert_allclose(y[[0, -1]], means.estimate)
    assert sum(len(line.get_xdata()) for line in ax.lines[1::2]) == len(CLEAN)
    sb.effect_plot(fit, "arm").draw_without_rendering()


def diagnostic_plots(fit, name):
    figure = sb.diagnostic_plots(fit)
    titles = {ax.get_title("left") for ax in figure.axes}
    assert ("Binned residuals" in titles) == fit.family.is_proportion
    assert ("Intercept of each site" in titles) == (name in starting("lmm", "glmm"))
    assert all(np.isfinite(ax.lines[0].get_xydata()).all() for ax in figure.axes)


def regression_table(fit, name):
    table = sb.regression_table(fit, digits=6)
    [estimate] = [row[1] for row in table.estimates if row[0] == "arm: treated vs control"]
    assert float(estimate.replace("−", "-")) == pytest.approx(fit.coef[ARM], rel=1e-5)
    assert "nan" not in (table.to_html() + table.to_latex() + table.to_markdown()).replace(
        "inan", ""
    )


REFUSALS = {
    contrast: WITHOUT_ERRORS,
    linear_hypothesis: WITHOUT_ERRORS | BAYESIAN,
    anova: WITHOUT_ERRORS | BAYESIAN,
    marginal_means: WITHOUT_ERRORS,
    average_effect: WITHOUT_ERRORS,
    predict: set(),
    interval_for_the_mean: WITHOUT_ERRORS,
    interval_for_a_new_row: FITS.keys() - NORMAL_ERRORS,
    compare_models: FITS.keys() - WITH_LIKELIHOOD - starting("with_sandwich"),
    effect_plot: set(),
    diagnostic_plots: set(),
    regression_table: set(),
}


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("tool", REFUSALS, ids=lambda tool: tool.__name__)
def test_a_tool_agrees_with_the_fit_or_says_why_not(tool, name):
    if name in REFUSALS[tool]:
        reasons = "standard errors|posterior|likelihood|interval=.confidence.|prediction interval"
        with pytest.raises(ValueError, match=reasons):
            tool(FITS[name], name)
    else:
        tool(FITS[name], name)
    plt.close("all")


@pytest.mark.parametrize("name", CATEGORIES)
def test_every_tool_takes_a_fit_of_categories_or_one_category_of_it(name):
    fit, top = CATEGORIES[name], CATEGORIES[name].category(3)
    arms = [{ARM + end: 1} for end in fit.equations]
    assert_allclose(sb.contrast(fit, arms[0]).se, fit.se[ARM + fit.equations[0]])
    for either in fit, top:
        assert_allclose(sb.anova(either).p_value["arm"], sb.linear_hypothesis(fit, arms).p_value)
        assert_allclose(sb.compare_models(either, fit)["aic"], fit.aic)
        rows = [row[0] for row in sb.regression_table(either, exponentiate=True).estimates]
        assert f"arm: treated vs control{fit.equations[-1]}" in rows
        assert [ax.get_title("left") for ax in sb.diagnostic_plots(either).axes] == list("123")
        with pytest.raises(ValueError, match="no prediction interval"):
            either.predict(ROWS, interval="prediction")

    for scale in "response", "link":
        up, here, down = (
            fit.predict(ROWS.assign(dose=ROWS["dose"] + step), scale=scale).mean()
            for step in (1e-4, 0, -1e-4)
        )
        assert_allclose(sb.marginal_means(fit, population=ROWS, scale=scale).estimate, here)
        slopes = sb.average_effect(fit, "dose", population=ROWS, scale=scale).estimate
        assert_allclose(slopes, (up - down) / 2e-4, rtol=1e-4)
    assert sb.average_effect(fit, "arm").estimate.sum() == pytest.approx(0, abs=1e-12)
    for tool in predict, interval_for_the_mean:
        tool(top, name)

    ax = sb.effect_plot(fit, "dose").axes[0]
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list("123")
    x, y = ax.lines[-1].get_xydata().T
    assert_allclose(y, sb.marginal_means(top, at={"dose": x}).estimate)
    sb.effect_plot(fit, "arm").draw_without_rendering()
    effect_plot(top, name)
    with pytest.raises(ValueError, match=r"fit\.category"):
        sb.effect_plot(fit, "dose", by="arm")
    plt.close("all")


@pytest.mark.parametrize("name", SPLINES)
def test_a_spline_is_drawn_and_checked_but_has_no_tests(name):
    fit = SPLINES[name]
    x, y = sb.effect_plot(fit, "dose").axes[0].lines[0].get_xydata().T
    assert_allclose(y, fit.predict({"dose": x})["estimate"])
    assert len(sb.diagnostic_plots(fit).axes) == 3
    for tool in (sb.anova, sb.marginal_means, sb.regression_table):
        with pytest.raises(ValueError, match=r"standard errors|no coefficients"):
            tool(fit)
    plt.close("all")
