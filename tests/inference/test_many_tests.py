import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import statbook as sb

P = [0.01, 0.04, 0.03, 0.005, 0.2, 0.04, 0.9, 0, 1, 0.012]
# p.adjust(P, method)
IN_R = {
    "holm": [0.08, 0.2, 0.18, 0.045, 0.6, 0.2, 1, 0, 1, 0.084],
    "bh": [0.03, 0.0571428571, 0.0571428571, 0.025, 0.25, 0.0571428571, 1, 0, 1, 0.03],
    "bonferroni": [0.1, 0.4, 0.3, 0.05, 1, 0.4, 1, 0, 1, 0.12],
}


@pytest.mark.parametrize("method", IN_R)
def test_agrees_with_r_in_any_order_and_keeps_labels(method):
    assert_allclose(sb.adjust_p([P, P[::-1]], method), [IN_R[method], IN_R[method][::-1]])
    adjusted = sb.adjust_p(pd.Series(P, list("jihgfedcba")), method=method)
    assert adjusted["g"] == pytest.approx(IN_R[method][3])


def test_the_false_discovery_rate_is_the_level_times_the_share_of_true_nulls():
    p = np.random.default_rng(0).random((40_000, 20)) ** np.repeat([1, 8], [15, 5])
    found = sb.adjust_p(p, "bh") <= 0.1
    false_share = found[:, :15].sum(axis=1) / np.maximum(found.sum(axis=1), 1)
    assert false_share.mean() == pytest.approx(0.1 * 15 / 20, abs=0.003)
    assert (sb.adjust_p(p, "holm")[:, :15] <= 0.1).any(axis=1).mean() < 0.1


@pytest.mark.parametrize(
    ("p", "method", "message"),
    [
        ([0.1, 5], "holm", "between 0 and 1, but p has 5"),
        ([0.1, np.nan], "holm", "missing"),
        (pd.DataFrame({"p": [0.1, 0.2]}), "holm", "one column"),
        ([0.1], "fdr", "method must be one of"),
    ],
)
def test_bad_input_is_named(p, method, message):
    with pytest.raises(ValueError, match=message):
        sb.adjust_p(p, method)
