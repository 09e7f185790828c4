"""What ordinal and multinomial fits must equal, and what they must refuse."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import statbook as sb

BOTH = pytest.mark.parametrize("model", [sb.ordinal, sb.multinomial], ids=lambda f: f.__name__)
WORDS = ["poor", "fair", "good", "superb"]


def simulated(n=200, seed=0):
    rng = np.random.default_rng(seed)
    x, g = rng.normal(size=n), rng.integers(0, 2, n)
    y = np.digitize(x + g + rng.logistic(size=n), [-1, 0.3, 1.5])
    return pd.DataFrame({"y": y, "word": np.take(WORDS, y), "x": x, "g": np.take(["a", "b"], g)})


DATA = simulated()


def test_two_categories_are_logistic_regression():
    data = DATA.assign(y=1 * (DATA.y > 1))
    logistic = sb.glm("y ~ x + g", data, family="binomial")
    ordinal, multinomial = (model("y ~ x + g", data) for model in (sb.ordinal, sb.multinomial))
    assert_allclose(multinomial.term_table(), logistic.term_table(), rtol=1e-5)
    assert_allclose([-ordinal.cutpoints.item(), *ordinal.slopes], logistic.coef, rtol=1e-6)
    assert_allclose(sb.compare_models(ordinal, multinomial, logistic)["aic"], logistic.aic)
    for fit in ordinal, multinomial:
        ours = fit.category(1).predict(data, interval="confidence")
        assert_allclose(ours, logistic.predict(data, interval="confidence"), rtol=1e-5)


@BOTH
def test_with_no_predictors_the_probabilities_are_the_shares(model):
    fit, shares = model("y ~ 1", DATA), np.bincount(DATA.y) / len(DATA)
    assert_allclose(fit.predict(DATA.head(1)), [shares])
    either = shares[0] + shares[2]
    se = fit.category(0, 2).predict(DATA.head(1))["se"]
    assert_allclose(se, np.sqrt(either * (1 - either) / len(DATA)))
    assert "n = 200" in repr(fit)


@BOTH
def test_far_from_the_data_predictions_are_still_probabilities(model):
    fit, new = model("y ~ x", DATA), {"x": [-2000, 2000, np.nan]}
    assert_allclose(fit.predict(new), [[1, 0, 0, 0], [0, 0, 0, 1], [np.nan] * 4], atol=1e-12)
    middle = fit.category(1).predict(new, interval="confidence")
    assert np.isfinite(middle[:2]).all(axis=None) and middle[2:].isna().all(axis=None)


def test_the_link_scale_has_the_models_own_log_odds():
    fit = sb.ordinal("word ~ x", DATA, levels=WORDS)
    logits = fit.predict({"x": 2}, scale="link")
    assert list(logits) == ["above poor", "above fair", "above good"]
    assert_allclose(logits.iloc[0], 2 * fit.slopes["x"] - fit.cutpoints)
    fit = sb.multinomial("word ~ x", DATA, baseline="poor")
    assert_allclose(fit.predict({"x": 2}, scale="link").iloc[0], fit.coef_by_category @ [1, 2])


def test_the_baseline_changes_no_probability_and_no_test():
    one, other = (sb.multinomial("word ~ x * g", DATA, baseline=b) for b in ("poor", "superb"))
    assert_allclose(one.predict()[WORDS], other.predict()[WORDS], rtol=1e-6)
    assert_allclose(sb.anova(one).table(), sb.anova(other).table(), rtol=1e-5)
    with pytest.raises(ValueError, match=r"baseline.*'fair'"):
        sb.multinomial("word ~ x", DATA, baseline="Fair")


@pytest.mark.parametrize("kind", [object, "string", "category"])
def test_an_order_is_never_guessed(kind):
    data = DATA.astype({"word": kind})
    for formula in "word ~ x", "C(word) ~ x":
        with pytest.raises(ValueError, match=r"no stated order.*levels="):
            sb.ordinal(formula, data)
        fit = sb.ordinal(formula, data, levels=WORDS)
        assert_allclose(fit.coef, sb.ordinal("y ~ x", DATA).coef)


def test_every_way_of_stating_the_order_agrees():
    expected = sb.ordinal("y ~ x", DATA).coef
    ordered = DATA.assign(word=pd.Categorical(DATA.word, WORDS, ordered=True))
    assert_allclose(sb.ordinal("word ~ x", ordered).coef, expected)
    assert_allclose(sb.ordinal("I(5 * y) ~ x", DATA).coef, expected)  # 10 comes after 5
    backwards = sb.ordinal("word ~ x", ordered, levels=WORDS[::-1])
    assert backwards.slopes["x"] == pytest.approx(-expected["x"])


@BOTH
def test_levels_must_name_each_category_once(model):
    for levels in set(WORDS), "poor", [*WORDS, "poor"]:
        with pytest.raises(ValueError, match="each category once"):
            model("word ~ x", DATA, levels=levels)
    with pytest.raises(ValueError, match="'superb', which is not in levels"):
        model("word ~ x", DATA, levels=WORDS[:3])


@BOTH
def test_an_empty_category_is_named_and_the_advice_works(model):
    data = DATA.assign(word=pd.Categorical(DATA.word, WORDS, ordered=True), w=1 * (DATA.y != 1))
    for rows, weights in (
        (data[data.w > 0], None),
        (data, "w"),
        (data.assign(x=data.x.where(data.w > 0)), None),
    ):
        with pytest.raises(ValueError, match=r"word = 'fair'.*empty.*levels="):
            model("word ~ x", rows, weights=weights)
    assert (
        model("word ~ x", data[data.w > 0], levels=["poor", "good", "superb"]).nobs == data.w.sum()
    )


@BOTH
def test_other_refusals(model):
    with pytest.raises(ValueError, match="at least two categories"):
        model("y ~ x", DATA.assign(y=1))
    with pytest.raises(ValueError, match="limit is 100"):
        model("x ~ g", DATA)
    with pytest.raises(ValueError, match="whole numbers"):
        model("y ~ x", DATA.assign(w=1.5), weights="w")
    fit = model("y ~ x", DATA)
    with pytest.raises(ValueError, match=r"fit\.category\(3\)"):
        fit.predict(interval="confidence")
    with pytest.raises(ValueError, match="category of y must be one of"):
        fit.category(7)
    with pytest.raises(ValueError, match="no offset"):
        fit.predict(DATA, offset="x")


def test_an_ordinal_fit_needs_its_intercept():
    with pytest.raises(ValueError, match="cut-points"):
        sb.ordinal("y ~ 0 + g", DATA)


@BOTH
@pytest.mark.parametrize("x", [[1, 2, 3, 4, 5, 6], [1, 2, 2, 3, 3, 4]], ids=["complete", "quasi"])
def test_separation_names_the_term(model, x):
    with pytest.raises(sb.SeparationError) as refusal:
        model("y ~ x", {"y": [0, 0, 1, 1, 2, 2], "x": x})
    assert refusal.value.columns == ("x",)


@BOTH
def test_a_level_that_has_only_the_top_category(model):
    data = DATA.assign(g=DATA.g.mask((DATA.y == 3) & (DATA.index < 50), "c"))
    with pytest.raises(sb.SeparationError) as refusal:
        model("y ~ x + g", data)
    assert refusal.value.columns == ("g[T.c]",)


def test_one_category_alone_separates_a_multinomial_fit_but_not_an_ordinal_one():
    for data, term, category in [
        (DATA[(DATA.g == "a") | (DATA.word != "fair")], "g", "fair"),
        (DATA.assign(x=DATA.x + 10 * (DATA.y == 3)), "x", "superb"),
    ]:
        with pytest.raises(sb.SeparationError, match=f"'{term}.*'{category}'"):
            sb.multinomial("word ~ x + g", data)
        fit = sb.ordinal("word ~ x + g", data, levels=WORDS)
        assert fit.se.max() < 2
    with pytest.raises(sb.SeparationError, match=r"'x'.*above 'good'"):
        fit.check_proportional_odds()


def test_two_groups_of_categories_that_are_separated_from_each_other():
    with pytest.raises(sb.SeparationError, match=r"'x'.*ruled out"):
        sb.multinomial("word ~ x", DATA.assign(x=DATA.x + 10 * (DATA.y > 1)))


@BOTH
def test_a_strong_effect_still_fits(model):
    table = {"y": [0, 1, 2] * 2, "x": [0, 0, 0, 1, 1, 1], "w": [10**8, 1, 1, 1, 1, 10**8]}
    fit = model("y ~ x", table, weights="w")
    assert fit.predict({"x": 0}).iloc[0, 1:].sum() == pytest.approx(2e-8, rel=0.2)


def test_the_check_holds_its_level_and_finds_unequal_slopes():
    fits = (sb.ordinal("y ~ x + g", simulated(400, seed)) for seed in range(150))
    statistics = np.array([fit.check_proportional_odds().statistic for fit in fits])
    assert_allclose(statistics.mean(axis=0), [2, 2, 4], rtol=0.3)  # a chi-square's mean is its df
    rng = np.random.default_rng(0)
    x = rng.uniform(size=2000)
    y = (rng.uniform(size=2000) < special.expit([1 + 2 * x, -1 + 0 * x])).sum(axis=0)
    assert sb.ordinal("y ~ x", {"x": x, "y": y}).check_proportional_odds().p_value["x"] < 1e-4


@BOTH
def test_a_fold_that_holds_all_of_a_category_says_so(model):
    with pytest.raises(ValueError, match="category 1, which is not in the fitted rows"):
        folds = np.where(DATA.y == 1, 0, DATA.index % 2)
        sb.cross_validate(model, "y ~ x", DATA, folds=folds, loss="deviance")


@BOTH
def test_memory_is_in_proportion_to_the_data(model):
    data = simulated(50_000)
    tracemalloc.start()
    model("y ~ x + g", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * len(data)
