"""A frame as people really have it gives the clean frame's result."""

import inspect
import re

import numpy as np
import pandas as pd
import pytest

import statbook as sb
from tests.contract.registry import (
    CALLS,
    CLEAN,
    LABELS,
    ROWS,
    YES_NO,
    assert_close,
    each,
    named,
    numbers,
    using,
)

SHUFFLE = np.random.default_rng(0).permutation(ROWS)
# These cannot drop a row: that would change a finished fit, or the population asked about.
AFTER_THE_FIT = "durbin_watson with_sandwich-cluster with_sandwich-lag"
OVER_A_POPULATION = "marginal_means average_effect"


def takes_formula_or_frame(function):
    parameters = inspect.getsource(function).partition(") ->")[0]
    declared = re.search(r"formula|\b(data|levels):|DataFrame|RowValues", parameters)
    return bool(
        declared or re.search(r"(?m)^\s*[\w, ]+ : .*(formula|data frame)", function.__doc__)
    )


def test_every_call_that_takes_a_formula_or_a_frame_is_registered():
    functions = filter(inspect.isfunction, (getattr(sb, name) for name in sb.__all__))
    expected = {function.__name__ for function in functions if takes_formula_or_frame(function)}
    assert expected == {call.function.__name__ for call in CALLS}


@each(but="lts lms")  # which have no standard errors
def test_the_clean_frame_gives_finite_numbers(call):
    assert np.isfinite(numbers(call.clean)).all()


def assert_same_result(call, result, data, kept=slice(None)):
    """Compare the numbers, row table and predictions. `kept` marks the clean frame's rows."""
    assert_close(numbers(result), numbers(call.clean))
    if hasattr(result, "row_table"):
        rows, expected = result.row_table(), call.clean.row_table()
        assert list(rows.index) == list(data.index[kept][expected.index])
        assert_close(rows.select_dtypes("number"), expected.select_dtypes("number"))
    for method in {"predict", "project"} & set(dir(result)):
        predicted = getattr(result, method)(data)
        assert predicted.index.equals(data.index)
        assert_close(np.asarray(predicted)[kept], getattr(call.clean, method)(CLEAN))


def recoded(columns, recode):
    return CLEAN.assign(**{name: recode(CLEAN[name]) for name in columns})


def with_unused_levels(column):
    return pd.Categorical(column, ["absent", *sorted(set(column)), "zero"])


def in_a_chosen_order(column):
    """Rename the levels so that sorting them would reverse them."""
    names = [f"level {letter}" for letter in "zyxwvuts"[: column.nunique()]]
    return column.astype("category").cat.rename_categories(names).cat.as_ordered()


MESSY = {
    "nullable": CLEAN.convert_dtypes(),
    "objects": CLEAN.astype(object),
    "unused levels, filtered and shuffled index": recoded(LABELS, with_unused_levels).set_axis(
        3 * SHUFFLE + 7
    ),
    "chosen order, duplicated index": recoded(LABELS, in_a_chosen_order).set_axis(SHUFFLE % 5),
    "boolean, index of labels": recoded(YES_NO, lambda column: column == 1)
    .assign(arm=(CLEAN.arm == "treated").astype("boolean"))
    .set_axis(pd.MultiIndex.from_frame(CLEAN[["site", "arm"]], names=["place", "given"])),
}


@each()
@pytest.mark.parametrize("mess", MESSY)
def test_types_and_indexes_do_not_matter(call, mess):
    assert_same_result(call, call(MESSY[mess]), MESSY[mess])


@each()
@pytest.mark.parametrize("pattern", ["{} âgé (kg/m²)", "{}.à.1"])
def test_names_may_have_spaces_dots_and_accents(call, pattern):
    result = call(CLEAN, rename=pattern.format)
    assert_same_result(call, result, CLEAN.rename(columns=pattern.format))


@each(but=OVER_A_POPULATION)
def test_empty_rows_are_dropped_and_counted(call):
    data = CLEAN.set_axis(np.arange(ROWS) + np.arange(ROWS) // 20 + 1).reindex(range(ROWS + 4))
    result = call(data)
    assert_same_result(call, result, data, data.dose.notna().to_numpy())
    if call not in named("durbin_watson breusch_pagan"):  # their fit says so
        assert "4 rows with missing values" in repr(result)


@each(but=f"{AFTER_THE_FIT} {OVER_A_POPULATION} multiple_imputation")  # which fills it
@pytest.mark.parametrize("missing", [None, pd.NA], ids=["None", "NA"])
def test_a_gap_in_any_column_in_use_drops_the_row(call, missing):
    data = pd.concat([CLEAN, CLEAN.head(len(call.columns))], ignore_index=True)
    data["week"] = data.index
    data = data.astype(object) if missing is None else data.convert_dtypes()
    for row, column in enumerate(call.columns, ROWS):
        data.loc[row, column] = missing
    result = call(data.assign(unused=np.nan))
    assert_same_result(call, result, data, slice(ROWS))
    if call.name != "breusch_pagan":
        assert f"{len(call.columns)} row" in repr(result)


@each(named(f"{AFTER_THE_FIT} {OVER_A_POPULATION}"))
def test_a_gap_is_refused_where_the_row_cannot_be_dropped(call):
    ((role, column),) = call.roles.items()
    with pytest.raises(ValueError, match=f"({role}|{column}|population).*missing"):
        call(CLEAN.assign(**{column: CLEAN[column].mask(CLEAN.index == 5)}))


@each([call for call in CALLS if call.roles])
@pytest.mark.parametrize("form", ["series in another order", "array"])
def test_weights_groups_and_offsets_may_be_given_as_values(call, form):
    data = CLEAN.set_axis(SHUFFLE)

    def values():
        columns = {role: data[column].copy() for role, column in call.roles.items()}
        return {r: np.array(c) if form == "array" else c.sort_index() for r, c in columns.items()}

    given = values()
    assert_close(numbers(call(data, **given)), numbers(call.clean))
    assert all(np.array_equal(given[role], original) for role, original in values().items())


@each(using("cured"), but="glm-trials")
@pytest.mark.parametrize("no, yes", [("no", "yes"), ("well", "ill")])
def test_a_yes_no_response_states_its_event(call, no, yes):
    def as_words(column):
        words = column.map({0: no, 1: yes})
        return words if no < yes else pd.Categorical(words, [no, "unused", yes])

    data = recoded(["cured", "smokes"], as_words)
    result = call(data)
    assert_same_result(call, result, data)
    assert re.search(rf"\b{yes}\b", repr(result))


@each([call for call in CALLS if call.response in ("height", "cured")], but="pca")
def test_a_result_does_not_change_when_the_frame_is_edited_later(call):
    data = CLEAN.copy()
    result = call(data)
    data.loc[:, ["height", "dose", "copies", "cured"]] = 1
    assert_close(numbers(result), numbers(call.clean))


@each(using("cured"), but="glm-trials mcnemar cmh")
def test_the_event_can_be_chosen(call):
    data = CLEAN.assign(cured=CLEAN.cured.map({0: "ill", 1: "cured"}))  # sorted, "ill" is last
    result = call(data, event="cured")
    assert_same_result(call, result, data)
    assert result.event == "cured"


@pytest.mark.parametrize("mess", MESSY)
def test_tools_that_take_a_fit_keep_its_rows_and_labels(mess):
    linear, logistic, cox = named("ols glm-trials cox")
    data = MESSY[mess]
    for call in linear, logistic:
        fit = call(data)
        rows = sb.influence(fit).row_table()
        assert rows.index.equals(data.index)
        assert_close(rows, sb.influence(call.clean).row_table())
        assert_close(sb.vif(fit), sb.vif(call.clean))
        assert_close(sb.simulate(fit, 2, rng=0), sb.simulate(call.clean, 2, rng=0))
    for test in sb.hosmer_lemeshow, sb.pearson_test:
        assert_close(test(logistic(data)).statistic, test(logistic.clean).statistic)
    assert_close(
        cox(data).survival(data.head(3), [9, 11]), cox.clean.survival(CLEAN.head(3), [9, 11])
    )
