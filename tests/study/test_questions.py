import pytest

import statbook as sb


def test_text_stays_text_but_for_mathematics_and_code():
    question = sb.Question("Is <b> $x<1$ `f<2` at $5 or $6?", ("<i>", "a"), {"no": "<img>"})
    html = sb.quiz(question)._repr_html_()
    assert r'&lt;b&gt; <span class="math">\(x&lt;1\)</span>' in html
    assert "<code>f&lt;2</code> at $5 or $6?" in html
    assert "<i>" not in html and "<img>" not in html


def test_the_right_answer_has_no_fixed_place():
    questions = [sb.Question(f"Q{k}", ("yes", "."), {"no": "."}).html() for k in range(20)]
    assert {html.index("yes") < html.index(">no<") for html in questions} == {True, False}


def test_a_question_needs_a_wrong_answer():
    with pytest.raises(ValueError, match="at least one"):
        sb.Question("Q", ("yes", "."), {})


def test_the_markup_shows_neither_the_answer_nor_its_bounds():
    html = sb.answer_box("Slope", 6.125, within=0.5)._repr_html_()
    assert not any(number in html for number in ("6.125", "5.625", "6.625"))


@pytest.mark.parametrize(("answer", "within"), [(1, 0), (1, float("inf")), (float("nan"), 1)])
def test_a_box_that_could_not_mark_is_refused(answer, within):
    with pytest.raises(ValueError, match="finite"):
        sb.answer_box("Slope", answer, within=within)
