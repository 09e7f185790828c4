import numpy as np
import pandas as pd
import pytest
from scipy import stats

import statbook as sb

BIRTHS = sb.datasets.load("birth_weights")


def test_agrees_with_proc_on_tied_scores():
    # r <- roc(low, mother_weight, direction = "<"); auc(r); sqrt(var(r)); coords(r, 129.5)
    curve = sb.roc(BIRTHS["low"], BIRTHS["mother_weight"])
    assert (curve.auc, curve.se) == pytest.approx((0.3868970013038, 0.0452182548841))
    table = curve.table().set_index("threshold")
    assert len(table) == 76
    assert table.loc[130].tolist() == pytest.approx([0.35593220339, 0.553846153846])
    assert table.iloc[[0, -1]].to_numpy().tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("seed", range(5))
def test_the_area_is_the_share_of_pairs_in_order_and_lies_under_the_curve(seed):
    rng = np.random.default_rng(seed)
    y, score = rng.random(40) < 0.4, rng.integers(6, size=40)
    curve, gaps = sb.roc(y, score), np.subtract.outer(score[y], score[~y])
    assert curve.auc == pytest.approx(np.mean((gaps > 0) + (gaps == 0) / 2))
    assert curve.auc == pytest.approx(np.trapezoid(curve.sensitivity, 1 - curve.specificity))


def test_the_interval_covers_the_true_area():
    rng, y, truth = np.random.default_rng(1), np.arange(90) < 30, stats.norm.cdf(1.5 / np.sqrt(2))
    curves = (sb.roc(y, 1.5 * y + rng.normal(size=90)) for _ in range(600))
    covered = [curve.confidence_interval(0.9).covers(truth) for curve in curves]
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)


def test_text_names_its_event_and_a_useless_or_perfect_score_is_no_error():
    y = ["sick", "well", "sick", "well"]
    assert sb.roc(y, [4, 1, 3, 2], event="sick").auc == 1
    assert "The event is y = 'well'" in repr(sb.roc(y, [4, 1, 3, 2]))
    assert sb.roc(y, [7, 7, 7, 7]).auc == 0.5


@pytest.mark.parametrize(
    ("y", "score", "message"),
    [
        ([1, 1, 1], [1, 2, 4], "both outcomes"),
        ([0, 1, 2], [1, 2, 4], "0|1"),
        ([0, 0.5, 1], [1, 2, 4], "0|1"),
        ([0, 1, None], [1, 2, 4], "y has missing"),
        ([0, 1, 1], [1, np.nan, 4], "score has"),
        ([0, 1], pd.DataFrame({"estimate": [1, 2], "se": [1, 1]}), "column 'estimate'"),
        (pd.Series([0, 1]), pd.Series([1, 2], [1, 0]), "label"),
        ("low ~ age + smoker", BIRTHS, "one numeric score"),
    ],
)
def test_bad_input_is_named(y, score, message):
    with pytest.raises(ValueError, match=message):
        sb.roc(y, score)
