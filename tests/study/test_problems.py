import numpy as np
import pandas as pd
import pytest

import statbook as sb
from statbook.study.text import passage


@sb.problem
def add(rng):
    """Add two digits."""
    a, b = rng.integers(10, size=2)
    return sb.Variant(f"{a} and {b}", sb.Number("Sum", a + b), solution=f"{a + b}")


def ids(variants):
    return [variant.id for variant in variants]


def test_a_seed_repeats_and_avoids_what_it_is_told_to():
    site = add.site_variants()
    assert add.title == "Add two digits" and ids(site) == ids(add.site_variants())
    others = add.variants(500, seed=0, unlike=site)
    assert 60 <= len(others) == len(set(ids(others))) <= 70  # of the 100 that there are
    assert set(ids(site)).isdisjoint(ids(others))


def test_an_unfit_draw_is_replaced_and_a_hopeless_problem_says_why():
    @sb.problem
    def odd(rng):
        sb.redraw_if((n := rng.integers(1000)) % 2 == 0)
        return sb.Variant(f"{n}", sb.Number("It", n), solution="")

    assert all(variant.parts[0].answer % 2 for variant in odd.site_variants())
    clash = sb.problem(lambda rng: sb.Number("It", 1, within=0.1, wrong={1.2: "Near."}))
    with pytest.raises(ValueError, match="wrong method comes too near"):
        clash.draw(np.random.default_rng(0))


@pytest.mark.parametrize(
    ("answer", "within", "key", "asked"),
    [
        (2 / 3, 0.001, "0.6667", "to within 0.001"),
        (-0.00001, 0.05, "0", "to within 0.05"),
        (12345678.9, 25, "12345679", "to within 25"),
        (1e20, 0.1 + 0.2, "100000000000000000000", "to within 0.3"),
        (np.int64(7), 0, "7", "a whole number"),
    ],
)
def test_a_key_is_plain_digits_with_at_most_four_decimals(answer, within, key, asked):
    number = sb.Number("It", answer, within=within)
    assert (number.key, number.asked) == (key, f"It ({asked})")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sb.Number("It", 0.5), "give it a within"),
        (lambda: sb.Number("It", np.nan, within=1), "not a finite"),
        (lambda: sb.Number("It", 1e-6, within=1e-7), "Change the units"),
        (lambda: sb.Variant("$\beta$", sb.Number("It", 1), solution=""), "Put r before"),
        (lambda: sb.Variant("Text", 3.2, solution=""), "Number or Question"),
        (lambda: sb.practice(add.function), "@sb.problem"),
    ],
)
def test_a_slip_is_named(make, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        make()


def test_data_that_a_spreadsheet_would_run_are_refused():
    def with_labels(*labels):
        return sb.Variant("", sb.Number("It", 1), solution="", data=pd.DataFrame({"g": labels}))

    assert with_labels("-", "+ve", "a, b").csv == 'g\n-\n+ve\n"a, b"\n'
    for label in ("=1+1", " @SUM(A1)", "-SUM(A1)"):
        with pytest.raises(TypeError, match="spreadsheet"):
            with_labels(label)


def test_text_tables_and_prints_stay_text():
    frame = pd.DataFrame({"<b>": [-0.5, 2.25, np.nan]}, index=["x<y", "b", "c"])
    html = passage(["One <i>\n  line, for $5 or $6.\n\n```\n  a <b\n```\n`y ~ x`", frame, {"<": 1}])
    assert html.startswith("<p>One &lt;i&gt; line, for $5 or $6.</p><pre>a &lt;b</pre><p><code>")
    assert "<th>&lt;b&gt;</th>" in html and "<td>x&lt;y</td><td>−0.50</td>" in html
    assert html.endswith("<td>c</td><td></td></tr></table><pre>{&#x27;&lt;&#x27;: 1}</pre>")


def test_jupyter_gets_new_variants_at_each_run_and_the_site_does_not(monkeypatch):
    assert sb.practice(add)._repr_html_() == sb.practice(add)._repr_html_()
    monkeypatch.delenv("STATBOOK_EXPLORERS")
    assert sb.practice(add)._repr_html_() != sb.practice(add)._repr_html_()
