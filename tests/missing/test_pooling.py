"""Rubin's rules against R's mice 3.15, on completed data sets that are written out.

d <- data.frame(y = c(1,2,2,3,3,4,8,9), x = c(1,2,NA,4,4,NA,7,9), z = c(0,1,0,0,1,0,1,1))
fills <- list(c(2, 4), c(1, 7), c(4, 4), c(2, 9))
each <- function(fit) as.mira(lapply(fills, function(v) { d$x[is.na(d$x)] <- v; fit(d) }))
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import statbook as sb
from statbook.missing.pooling import PooledModel, barnard_rubin_df, rubins_rules

DATA = pd.DataFrame(
    {
        "y": [1, 2, 2, 3, 3, 4, 8, 9],
        "x": [1, 2, None, 4, 4, None, 7, 9],
        "z": [0, 1, 0, 0, 1, 0, 1, 1],
    }
)
SETS = tuple(DATA.fillna({"x": {2: a, 5: b}}) for a, b in [(2, 4), (1, 7), (4, 4), (2, 9)])


def pooled(model, formula, **options):
    fits = tuple(model(formula, data, **options) for data in SETS)
    return PooledModel(fits, SETS, DATA[["x"]].isna())


def test_a_linear_model():
    fit = pooled(sb.ols, "y ~ x + z")  # pool(each(function(d) lm(y ~ x + z, d)))
    assert_allclose(fit.coef, [-0.3647829522, 0.8830673838, 1.0079123410])
    assert_allclose(fit.se, [0.8950754844, 0.2617561542, 1.2664243696])
    assert_allclose(np.diag(fit.cov), fit.se**2)
    assert_allclose(fit.df, [3.026917173, 1.248782153, 1.640832642])
    assert_allclose(fit.missing_information, [0.4446962696, 0.7918507354, 0.7125170281])
    assert_allclose(fit.p_value, [0.7107206422, 0.1425671802, 0.5248623093])


def test_a_model_with_z_tests():
    # pool(each(function(d) glm(y ~ x, poisson, d)), dfcom = Inf)
    fit = pooled(sb.glm, "y ~ x", family="poisson")
    assert_allclose(fit.se**2, [0.196458548029, 0.004993012093], rtol=1e-4)
    assert_allclose(fit.df, [1625.1142412, 137.0775009], rtol=1e-3)
    assert_allclose(fit.missing_information, [0.04414101789, 0.16010283938], rtol=1e-3)


def test_one_number():
    # pool.scalar(c(1, 2, 4), c(1, 1.5, 2), n = Inf)
    _, total, share = rubins_rules(np.array([1, 2, 4]), np.array([1, 1.5, 2]))
    assert_allclose([total, barnard_rubin_df(share, 3, np.inf)], [4.611111111, 4.393494898])


def test_a_prediction_is_pooled_as_a_coefficient_is():
    at = pooled(sb.ols, "y ~ x + z").predict({"x": 3, "z": 0}, interval="confidence").iloc[0]
    moved = pooled(sb.ols, "y ~ I(x - 3) + z").term_table().iloc[0]
    assert_allclose(at, moved[["coef", "se", "ci_low", "ci_high"]])


def test_a_joint_test_does_not_depend_on_how_it_is_written():
    fit = pooled(sb.ols, "y ~ x + z")
    one = sb.linear_hypothesis(fit, [{"x": 1}, {"z": 1}])
    other = sb.linear_hypothesis(fit, [{"x": 1, "z": 5}, {"z": -2}])
    assert one.p_value == pytest.approx(other.p_value)
    assert sb.linear_hypothesis(fit, {"x": 1}).p_value == pytest.approx(fit.p_value["x"])
