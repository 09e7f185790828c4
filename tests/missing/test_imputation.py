import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import statbook as sb
from tests.contract.registry import BY_NAME, CLEAN

GAPPY = CLEAN.assign(
    dose=CLEAN.dose.mask(CLEAN.index % 7 == 1), arm=CLEAN.arm.mask(CLEAN.index % 9 == 2)
)


def impute(formula="height ~ dose + arm", data=GAPPY, model=sb.ols, **options):
    quick = {"imputations": 3, "sweeps": 3, "rng": 0}
    return sb.multiple_imputation(model, formula, data, **quick | options)


def with_gaps(data, rng, **log_odds):
    gaps = {name: rng.random(len(data)) < expit(odds) for name, odds in log_odds.items()}
    return data.assign(**{name: data[name].mask(is_gap) for name, is_gap in gaps.items()})


def test_missing_at_random_gives_no_bias_and_honest_intervals():
    rng, rows = np.random.default_rng(1), []
    for _ in range(200):
        x = rng.normal(size=200)
        yes = 1.0 * (rng.random(200) < expit(x))
        y = x + yes + rng.normal(size=200)
        data = with_gaps(pd.DataFrame({"y": y, "x": x, "b": yes}), rng, x=0.7 * y - 1.4, b=y - 2)
        fit = impute("y ~ x + b", data, imputations=5, rng=rng)
        covers = fit.confidence_interval().covers([0, 1, 1])
        rows.append([fit.coef, covers, sb.ols("y ~ x + b", data).coef])
    estimate, coverage, complete_cases = np.mean(rows, axis=0)
    assert_allclose(estimate, [0, 1, 1], atol=0.05)
    assert_allclose(coverage, 0.95, atol=0.04)
    assert complete_cases[0] < -0.2


def test_intervals_cover_when_the_only_predictor_is_a_factor():
    """Rows of one level tie, so all the doubt about its mean must come from the bootstrap."""
    rng, group, hits = np.random.default_rng(2), np.arange(100) % 2, []
    for _ in range(150):
        data = with_gaps(pd.DataFrame({"y": rng.normal(size=100), "g": group}), rng, y=0.4)
        hits.append(impute("y ~ g", data, imputations=6, rng=rng).p_value["g"] > 0.05)
    assert 0.9 < np.mean(hits) < 0.99


@pytest.mark.parametrize(
    "formula, mean",
    [
        ("y ~ x * g", "x - 2 * x * g"),
        ("y ~ x + I(x**2) + z", "x**2 + z"),
        ("y ~ x * z", "x + z + 0.5 * x * z"),
        ("y ~ C(level) + z", "2 * (level == 1) + z"),
    ],
)
def test_curves_interactions_and_factors_survive(formula, mean):
    rng, n = np.random.default_rng(3), 4000
    data = pd.DataFrame(rng.normal(size=(n, 2)), columns=["x", "z"])
    data = data.assign(g=rng.integers(2, size=n), level=rng.integers(3, size=n))
    data["y"] = data.eval(mean, engine="python") + rng.normal(size=n)
    odds = 0.3 * data.y - 1
    fit = impute(formula, with_gaps(data, rng, x=odds, level=odds))
    assert_allclose(fit.coef, sb.ols(formula, data).coef, atol=0.09)


def test_a_hazard_ratio_survives():
    rng = np.random.default_rng(4)
    x, z = rng.normal(size=(2, 3000))
    time = rng.exponential(np.exp(-0.7 * x - 0.5 * z))
    data = pd.DataFrame({"t": time.clip(max=1), "died": time < 1, "x": x, "z": z})
    fit = impute("t ~ x + z", with_gaps(data, rng, x=data.died - 1.2), sb.cox, event="died")
    assert_allclose(fit.coef, sb.cox("t ~ x + z", data, event="died").coef, atol=0.06)


def test_dropout_within_groups_keeps_the_trend_and_the_variances():
    rng, person, week = np.random.default_rng(5), np.arange(2000) // 4, np.arange(2000) % 4
    y = 2 * rng.normal(size=500)[person] + week / 2 + rng.normal(size=2000)
    data = pd.DataFrame({"y": y, "week": week, "person": person})
    data = with_gaps(data, rng, y=np.where(week > 1, y[4 * person] / 3 - 0.5, -np.inf))
    formula = "y ~ week + (1 | person)"
    fit, direct = impute(formula, data, sb.lmm), sb.lmm(formula, data)
    assert_allclose(fit.coef, direct.coef, atol=0.04)
    assert_allclose([fit.fits[0].sigma, *fit.fits[0].random_sd], [1, 2], rtol=0.08)


def test_a_column_that_describes_whole_groups_still_does():
    hidden = (CLEAN.site == "clinic A") | (CLEAN.index == 20)
    data = CLEAN.assign(region=CLEAN.region.mask(hidden))
    for one in impute("height ~ region + (1 | site)", data, sb.lmm).completed:
        assert (one.groupby("site").region.nunique() == 1).all()
        assert one.region[20] == CLEAN.region[20]


@pytest.mark.parametrize(
    "name",
    [
        "ols",
        "iv",
        "glm-trials",
        "glm-gamma",
        "gee-binomial",
        "firth_logistic",
        "conditional_logistic",
        "negative_binomial",
        "zero_inflated",
        "lmm",
        "cox",
        "ordinal",
        "multinomial",
    ],
)
def test_the_tools_work_on_each_kind_of_pooled_fit(name):
    call = BY_NAME[name]
    roles = {k: v for k, v in call.roles.items() if k != "weights" or name in ("ols", "lmm")}
    fit = impute(call.formula, GAPPY, call.function, **call.options, **roles)
    assert fit.nobs == call.clean.nobs and "7 of dose, 6 of arm" in repr(fit)
    assert_allclose(fit.coef, np.mean([one.all_coef for one in fit.fits], axis=0))
    assert "pooled over 3 imputations" in sb.regression_table(fit).to_markdown()
    assert np.isfinite(fit.predict(CLEAN)).all(axis=None)
    for result in sb.marginal_means(fit, "arm").pairwise(), sb.average_effect(fit, "dose"):
        assert np.isfinite(result.p_value).all()
    assert np.isfinite(sb.anova(fit).p_value).all()
    plt.close(sb.effect_plot(fit, "dose"))
    with pytest.raises(ValueError, match=r"pooled.*likelihood"):
        sb.compare_models(fit, fit)
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


@pytest.mark.parametrize("term", ["scale(dose)", "poly(dose, 2)", "ns(dose, df=3)"])
def test_every_fit_has_the_same_basis(term):
    formula = f"scale(height) ~ {term}"
    fit = impute(formula, GAPPY.assign(height=CLEAN.height.mask(CLEAN.index == 5)))
    first, *others = (one.design for one in fit.fits)
    for design in others:
        assert_allclose(design.at(CLEAN).X, first.at(CLEAN).X)
        assert design.y[0] == first.y[0]
    assert sb.ols(formula, CLEAN).design.y.mean() == pytest.approx(0, abs=1e-12)  # learns anew


@pytest.mark.parametrize("mess", [pd.DataFrame.convert_dtypes, lambda data: data.astype(object)])
def test_only_gaps_change_whatever_the_types_and_index(mess):
    data = mess(GAPPY).set_axis(CLEAN.index % 5)
    fit = impute(data=data)
    assert_allclose(fit.coef, impute().coef)
    for one in fit.completed:
        assert one.dtypes.equals(data.dtypes) and one.notna().all(axis=None)
        assert one.dose[~fit.imputed.dose.to_numpy()].equals(data.dose.dropna())


def test_units_and_empty_rows_do_not_matter():
    fit = impute(data=GAPPY.assign(dose=GAPPY.dose * 1e9).reindex(range(-2, 48)))
    assert_allclose(fit.p_value, impute().p_value, rtol=1e-6)
    assert fit.dropped == 2


def test_without_gaps_it_is_the_model_itself():
    fit, plain = impute(data=CLEAN), sb.ols("height ~ dose + arm", CLEAN)
    assert_allclose(fit.term_table()[list(plain.term_table())], plain.term_table())


def test_an_auxiliary_column_is_used_and_stays_out_of_a_dot():
    data = GAPPY[["height", "dose"]].assign(copy=CLEAN.dose.mask(CLEAN.index == 0))
    fit = impute("height ~ .", data, auxiliary="copy")
    assert fit.terms == ["Intercept", "dose"]
    assert np.abs(fit.completed[0].dose - CLEAN.dose).max() <= 0.75


def test_it_works_with_no_complete_row():
    halves = {"dose": CLEAN.dose.mask(CLEAN.week < 24), "lottery": CLEAN.lottery[:24]}
    assert impute("height ~ dose + lottery", CLEAN.assign(**halves)).nobs == 48


@pytest.mark.parametrize("by, amount", [(2, 2), ("2 * (week > 20)", 2 * (CLEAN.week > 20))])
def test_a_shift_moves_only_the_imputed_values(by, amount):
    moved, plain = impute(shift={"dose": by}), impute()
    assert_allclose(moved.completed[1].dose - plain.completed[1].dose, GAPPY.dose.isna() * amount)
    assert f"dose then shifted: {moved.shifted['dose']}" in repr(moved)


def test_probabilities_of_categories_are_pooled():
    fit = impute("grade ~ dose", model=sb.ordinal)
    table = fit.predict(CLEAN[:3])
    one = fit.category(table.columns[0]).predict(CLEAN[:3], interval="confidence")
    assert_allclose(table.sum(axis=1), 1)
    assert_allclose(one["estimate"], table.iloc[:, 0], atol=0.01)


def lacking(name):
    return GAPPY.assign(**{name: CLEAN[name].mask(CLEAN.index == 3)})


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ({"data": GAPPY.assign(dose=np.nan)}, "missing value in 'dose'"),
        ({"data": GAPPY.assign(more=np.nan), "auxiliary": "more"}, "'more', with observed"),
        ({"data": GAPPY.assign(dose=CLEAN.dose[:3])}, "'dose' has too few"),
        ({"auxiliary": "lotery"}, "column 'lotery'"),
        ({"data": lacking("copies"), "weights": "copies"}, r"dropna\(subset=\['copies'\]"),
        ({"offset": lacking("baseline").baseline.to_numpy()}, "an option"),
        ({"data": lacking("height"), "model": sb.cox, "event": "died"}, "in 'height'"),
        ({"data": lacking("site"), "model": sb.gee, "cluster": "site"}, "in 'site'"),
        ({"formula": "height ~ dose + (dose | site)", "model": sb.lmm}, "random slopes"),
        ({"model": sb.cochrane_orcutt}, "over time"),
        ({"model": lambda *a: sb.with_sandwich(sb.ols(*a), cluster="site")}, "use gee"),
        (
            {"formula": "visits ~ dose", "model": sb.glm, "family": "poisson", "weights": "copies"},
            "Repeat the rows",
        ),
        ({"model": sb.ridge, "penalty": 1}, "standard errors"),
        ({"imputations": 1}, "imputations"),
        ({"shift": {"height": 1}}, "with gaps"),
        ({"shift": {"arm": 1}}, "categories"),
        ({"formula": "height ~ log(dose)", "shift": {"dose": -9}}, "log\\(dose"),
    ],
)
def test_refusals(arguments, reason):
    with pytest.raises(ValueError, match=reason):
        impute(**arguments)


@pytest.mark.parametrize("column", ["x", "y"])
def test_a_level_in_which_a_column_was_never_observed_is_refused(column):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(60, 2)), columns=["x", "y"]).assign(g=list("abc") * 20)
    data.loc[data["g"] == "c", column] = np.nan
    with pytest.raises(ValueError, match=rf"'{column}' was observed say nothing about .*T\.c"):
        sb.multiple_imputation(sb.ols, "y ~ x + g", data, rng=0)


@pytest.mark.parametrize(("month", "count"), [(6, 21), (13, 0)])
def test_a_shift_says_how_many_values_it_moved(month, count):
    air, shift = sb.datasets.load("air_quality"), {"ozone": f"2 * (month == {month})"}
    fit = sb.multiple_imputation(sb.ols, "ozone ~ wind", air, shift=shift, imputations=2, rng=0)
    assert f"Imputed values of ozone then shifted: {count}" in repr(fit)
