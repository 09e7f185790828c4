import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import statbook as sb

# margin.table(HairEyeColor, 1:2)
HAIR = pd.DataFrame(
    [[68, 20, 15, 5], [119, 84, 54, 29], [26, 17, 14, 14], [7, 94, 10, 16]],
    ["black", "brown", "red", "blond"],
    ["brown", "blue", "hazel", "green"],
)
BIRTHS = sb.datasets.load("birth_weights")


def test_agrees_with_chisq_test_and_loglin():
    test = sb.independence_test(HAIR)
    assert test.df == 9
    assert_allclose([test.statistic, test.p_value], [138.289841626, 2.3252867871e-25])
    assert test.deviance == pytest.approx(146.443578465)
    assert_allclose(test.residuals.loc["black"], [4.3983985, -3.0693775, -0.47735203, -1.9536835])
    assert_allclose(test.standardised.loc["black", ["brown", "green"]], [6.1365197, -2.287896])
    assert test.expected.loc["red", "blue"] == pytest.approx(71 * 215 / 592)


def test_small_counts_can_be_tested_against_random_tables():
    small = [[4, 1, 0], [1, 2, 3]]
    assert "simulate=True" in repr(sb.independence_test(small))
    # chisq.test(small, simulate.p.value = TRUE, B = 1e6)
    test = sb.independence_test(small, simulate=True, rng=0)
    assert test.p_value == pytest.approx(0.1883, abs=0.016)
    assert f"p = {test.p_value:.3g}" in repr(test)


def test_a_batch_rejects_a_true_null_at_the_stated_rate_and_flags_an_empty_row():
    shares = np.outer([0.5, 0.3, 0.2], [0.6, 0.4]).ravel()
    tables = np.random.default_rng(0).multinomial(200, shares, 20_000).reshape(-1, 3, 2)
    tables[0, 2] = 0
    tests = sb.independence_test(tables)
    assert np.flatnonzero(tests.failed).tolist() == [0]
    assert np.mean(tests.p_value[1:] < 0.05) == pytest.approx(0.05, abs=0.006)


def test_a_row_that_merely_happens_to_be_the_sum_of_the_others_is_tested():
    assert sb.independence_test([[10, 20], [20, 10], [30, 30]]).statistic == pytest.approx(20 / 3)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.crosstab(BIRTHS["low"], BIRTHS["smoker"], margins=True), "'All', is the total"),
        (pd.crosstab(BIRTHS["low"], BIRTHS["smoker"], margins=True).to_numpy(), "is the total"),
        (HAIR.assign(Total=HAIR.sum(axis=1)), "last column, 'Total'"),
        (pd.crosstab(BIRTHS["low"], BIRTHS["smoker"], normalize=True), "must hold counts"),
        (HAIR.assign(grey=0), "column 'grey' has no cases"),
        ([3, 4], "two rows and two columns"),
        ([[3, -4], [1, 2]], "not negative"),
    ],
)
def test_bad_input_is_named(table, message):
    with pytest.raises(ValueError, match=message):
        sb.independence_test(table)
