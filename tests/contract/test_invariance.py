"""Changes to the data that must not change the answer."""

import numpy as np
import pytest

from tests.contract.registry import CLEAN, assert_close, each, named, numbers, using

# With one seed, these draw different rows once the rows are reordered.
RANDOM = "permutation_test bootstrap compare_quantiles lts lms"


@each(but=RANDOM)
@pytest.mark.parametrize("seed", [1, 2])
def test_row_order(call, seed):
    result = call(CLEAN.sample(frac=1, random_state=seed))
    assert_close(numbers(result), numbers(call.clean), 1e-4)


@each(named(RANDOM))
def test_row_order_where_rows_are_drawn_at_random(call):
    data = CLEAN.head(16)
    options = {"starts": 560} if "starts" in call.options else {}  # every set of 3 rows
    first, second = (call(rows, **options) for rows in (data, data.sample(frac=1, random_state=1)))
    assert_close(*(numbers(result, ["estimate", "objective"]) for result in (first, second)))


def free_of_units(result):
    """The last term's p-value and the fitted values, or else the last coefficient."""
    last = [np.ravel(getattr(result, name, []))[-1:] for name in ("p_value", "error", "sd", "auc")]
    found = np.concatenate([*last, np.ravel(getattr(result, "fitted", []))])
    return found if len(found) else numbers(result, ["coef"])[-1:]


@each(using("dose"), but="calibrate")
@pytest.mark.parametrize("factor", [1e9, 1e-9])
def test_units_of_a_predictor(call, factor):
    result = call(CLEAN.assign(dose=CLEAN.dose * factor))
    assert_close(free_of_units(result), free_of_units(call.clean), 1e-4)


@each(using("dose"), but="calibrate")
def test_a_far_origin_gives_the_same_fit_or_advice_to_centre(call):
    try:
        result = call(CLEAN.assign(dose=CLEAN.dose + 1e9))
    except ValueError as error:
        assert "dose" in str(error) and "centr" in str(error).lower()
    else:
        assert_close(free_of_units(result), free_of_units(call.clean), 1e-4)


def test_calibration_answers_in_the_units_of_its_predictor():
    (call,) = named("calibrate")
    assert_close(call(CLEAN.assign(dose=CLEAN.dose * 1e9)).estimate / 1e9, call.clean.estimate)
    far = call(CLEAN.assign(dose=CLEAN.dose + 1e9))
    assert_close(far.estimate - 1e9, call.clean.estimate, 1e-5)


# What to compare, and the power of the response's unit that it carries.
UNIT_POWERS = {"fitted": 1, "p_value": 0, "error": 2, "coef": 1, "share": 0, "estimate": 1}
OWN_POWERS = {"kaplan_meier": 0, "cox": 0, "method_of_moments": np.array([0, 1])}


@each(using("height"), but="calibrate z_test lasso")  # whose options are in the response's units
@pytest.mark.parametrize("factor", [1e9, 1e-9])
def test_units_of_the_response(call, factor):
    result = call(CLEAN.assign(height=CLEAN.height * factor, baseline=CLEAN.baseline * factor))
    name = next(name for name in UNIT_POWERS if hasattr(result, name))
    power = OWN_POWERS.get(call.name, UNIT_POWERS[name])
    assert_close(getattr(result, name) / factor**power, getattr(call.clean, name), 1e-4)


# Weights that are inverse variances give other variance components, folds and penalties for
# size than copies do, so only fits that minimise one weighted sum are here.
@each(using("copies"), but="lmm gee-ar1 cross_validate best_subset stepwise")
def test_weights_against_repeated_rows(call):
    repeated = CLEAN.loc[CLEAN.index.repeat(CLEAN.copies)]
    if call in named("marginal_means average_effect"):
        options = {"weights": None, "population": repeated}
        result = call.function(call.clean.fit, "arm", **options)
    else:
        result = call(repeated, weights=None)
    names = ["coef", "estimate", "sum_sq"]
    if "spline" in call.name:
        assert_close(result.predict(CLEAN), call.clean.predict(CLEAN), 1e-5)
    elif call in named("glm-binomial glm-poisson mcnemar cmh ordinal multinomial"):  # counts
        assert_close(numbers(result), numbers(call.clean), 1e-6)
    else:
        assert_close(numbers(result, names), numbers(call.clean, names), 1e-6)
