"""Every model can be cross-validated, or is refused for a reason that is true."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import statbook as sb
from tests.contract.registry import BY_NAME, CALLS, CLEAN, each, named

FOLD = np.arange(len(CLEAN)) % 4
MODELS = [call for call in CALLS if not call.door]


def validated(call, **options):
    own = call.options | call.roles
    model = partial(
        call.function, **{name: own.pop(name) for name in own.keys() & {"folds", "rng"}}
    )
    return sb.cross_validate(model, call.formula, CLEAN, folds=FOLD, **own, **options)


@each(MODELS, but="cox conditional_logistic ordinal multinomial")
def test_a_fold_is_predicted_as_a_fit_to_the_others_predicts_it(call):
    if hasattr(call.clean, "predict"):
        predicted = validated(call).row_table().query("fold == 0")["predicted"]
        expected = call(CLEAN[FOLD != 0]).predict(CLEAN[FOLD == 0])["estimate"]
        assert_allclose(predicted, expected[predicted.index], rtol=1e-6)
    else:
        with pytest.raises(ValueError, match="makes no predictions"):
            validated(call)


@each(named("cox conditional_logistic"))
def test_a_model_of_ratios_has_no_response_to_predict(call):
    with pytest.raises(ValueError, match=r"^This model gives.* ratio.*aic"):
        validated(call)
    assert np.isfinite(call.clean.aic)


@each(named("ordinal multinomial"))
def test_categories_are_scored_by_the_probability_of_what_happened(call):
    rows = validated(call, loss="deviance").row_table().query("fold == 0")
    table = call(CLEAN[FOLD != 0]).predict(CLEAN)
    expected = [table.loc[row, CLEAN.grade[row]] for row in rows.index]
    assert_allclose(rows["loss"], -2 * np.log(expected), rtol=1e-6)
    with pytest.raises(ValueError, match="loss='deviance'"):
        validated(call)


def test_a_model_of_two_parts_has_no_one_deviance():
    with pytest.raises(ValueError, match="loss='squared'"):
        validated(BY_NAME["zero_inflated"], loss="deviance")
