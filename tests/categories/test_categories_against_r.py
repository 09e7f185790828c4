"""Frozen values from R 4.2.2, with ordinal 2022.11-16, MASS 7.3-58.2, nnet and emmeans.

`tenants` is MASS::housing with a row for each householder, and `voters` is carData::BEPS.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import statbook as sb

TENANTS, VOTERS = sb.datasets.load("tenants"), sb.datasets.load("british_voters")
TABLE = TENANTS.value_counts().reset_index()
MODEL, ORDER = "satisfaction ~ influence + home + contact", ["low", "medium", "high"]
ORDINAL = sb.ordinal(MODEL, TENANTS, levels=ORDER)
WEIGHTED = sb.ordinal(MODEL, TABLE, levels=ORDER, weights="count")
MULTINOMIAL = sb.multinomial("vote ~ europe + gender", VOTERS)
EITHER = pytest.mark.parametrize("fit", [ORDINAL, WEIGHTED], ids=["rows", "weights"])


@EITHER
def test_ordinal_estimates_errors_and_criteria(fit):
    # m <- clm(satisfaction ~ influence + home + contact, data = tenants); coef(summary(m))
    # polr(Sat ~ Infl + Type + Cont, housing, weights = Freq) has the same signs, AIC and BIC.
    slopes = [0.566393738, 1.28881911, -0.572350002, -0.366186371, -1.091014659, 0.360284005]
    se = [0.104652781, 0.127156145, 0.119238009, 0.155173332, 0.151486019, 0.095535795]
    assert_allclose(fit.slopes, slopes, rtol=1e-7)
    assert_allclose(fit.cutpoints, [-0.496135138, 0.690708259], rtol=1e-7)
    assert list(fit.cutpoints.index) == ["low|medium", "medium|high"]
    assert_allclose(fit.se, [0.124847243, 0.125471938, *se], rtol=1e-6)
    assert_allclose([fit.loglik, fit.aic, fit.bic], [-1739.57465, 3495.1493, 3538.56645])


def test_five_numbered_categories_and_numeric_predictors():
    fit = sb.ordinal("economy ~ age + europe", VOTERS)  # clm(ordered(economy) ~ age + europe)
    coef = [-4.33622454, -2.04516648, -0.189261372, 2.36134374, 0.00414507113, -0.11888960782]
    se = [0.253246153, 0.199003727, 0.190954704, 0.213967776, 0.00303883268, 0.01478027856]
    assert_allclose(fit.coef, coef, rtol=1e-6)
    assert_allclose(fit.se, se, rtol=1e-6)
    assert fit.aic == pytest.approx(3854.89152)


@EITHER
def test_ordinal_tests_of_whole_terms(fit):
    table = sb.anova(fit).table()  # anova(m, type = 2)
    assert_allclose(table["statistic"] * table["df"], [103.88568, 54.62422, 14.2219], rtol=1e-6)


@EITHER
def test_ordinal_probabilities_and_their_differences(fit):
    # e <- emmeans(m, ~ influence | satisfaction, mode = "prob")
    means = sb.marginal_means(fit, "influence")
    assert_allclose(means.estimate.iloc[[0, 4, 8]], [0.459412606, 0.275367246, 0.5646865], 1e-6)
    assert_allclose(means.se.iloc[[0, 4, 8]], [0.0191228018, 0.0112712587, 0.0244302127], 1e-6)
    pairs = means.pairwise().table()  # pairs(e), which stays within each category
    assert len(pairs) == 9
    row = pairs.loc["(medium: low) - (medium: medium)", ["estimate", "se", "p_value"]]
    assert_allclose(row, [-0.00852180481, 0.00387879619, 0.0716656676], rtol=1e-5)


@EITHER
def test_the_check_of_proportional_odds(fit):
    # g[[j]] <- glm(as.integer(satisfaction) > j ~ influence + home + contact, binomial, tenants)
    # C <- vcov(g[[1]]) %*% crossprod(X, X * fitted(g[[2]]) * (1 - fitted(g[[1]]))) %*% vcov(g[[2]])
    # V <- vcov(g[[1]]) + vcov(g[[2]]) - C - t(C); d <- coef(g[[1]]) - coef(g[[2]])
    # d[i] %*% solve(V[i, i], d[i]), for each term's columns i
    check = fit.check_proportional_odds()
    assert_allclose(check.slopes.loc["influence[T.high]"], [1.243036912, 1.303922568], rtol=1e-6)
    assert_allclose(check.statistic, [0.901680108, 5.847478289, 1.285940328, 8.534494207], 1e-5)
    assert check.df.to_dict() == {"influence": 2, "home": 3, "contact": 1, "all terms": 6}


def test_the_check_agrees_with_car():
    check = sb.ordinal("satisfaction ~ influence", TENANTS, levels=ORDER).check_proportional_odds()
    # car::poTest(polr(satisfaction ~ influence, tenants))
    assert_allclose(check.table().loc["all terms"], [0.93, 2, 0.63], atol=0.005)


def test_multinomial_estimates_errors_and_criteria():
    # n <- multinom(vote ~ europe + gender, voters, reltol = 1e-15); summary(n)
    coef = [[2.65920953, -0.308027305, 0.0640476256], [1.70525556, -0.270354974, 0.0388492709]]
    se = [0.194044828, 0.0221443335, 0.129816158, 0.215594624, 0.0250098165, 0.149853118]
    fit = MULTINOMIAL
    assert_allclose(fit.coef_by_category, coef, atol=1e-6)
    assert_allclose(fit.se, se, rtol=1e-6)
    assert_allclose([fit.loglik, fit.aic, fit.bic], [-1479.65829, 2971.31658, 3003.29508])


def test_multinomial_probabilities_and_a_test_across_the_equations():
    means = sb.marginal_means(MULTINOMIAL, "gender")  # emmeans(n, ~ gender | vote, mode = "prob")
    assert_allclose(means.estimate.iloc[::2], [0.270977506, 0.487200648, 0.241821846], rtol=1e-6)
    assert_allclose(means.se.iloc[::2], [0.0169932597, 0.0186838599, 0.0157475804], rtol=1e-6)
    tests = sb.anova(MULTINOMIAL)  # b %*% solve(vcov(n)[i, i], b), for europe's two slopes b
    assert tests.df["europe"] == 2
    assert 2 * tests.statistic["europe"] == pytest.approx(201.129995, rel=1e-6)


def test_another_baseline():
    fit = sb.multinomial("vote ~ europe", VOTERS, baseline="Labour")  # relevel(vote, "Labour")
    assert_allclose(fit.coef, [-2.69231694, 0.3085602749, -0.96788391, 0.0379898336], atol=1e-6)
    assert_allclose(fit.predict({"europe": 11}), [[0.27820854, 0.5612784125, 0.160513048]], 1e-6)


def test_weighted_fits_of_the_two_kinds_share_a_table():
    # multinom(Sat ~ Infl + Type + Cont, housing, weights = Freq). Text sorts in another order.
    text = TABLE.astype({"satisfaction": str})
    table = sb.compare_models(WEIGHTED, sb.multinomial(MODEL, text, weights="count"))
    expected = [[3495.1493, 3538.56645], [3498.08387, 3574.06388]]
    assert_allclose(table[["aic", "bic"]], np.array(expected))
