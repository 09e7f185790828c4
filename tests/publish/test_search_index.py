"""What search reads in a built page."""

from statbook.publish.search.index import index_script
from statbook.publish.search.sections import Mark, name_after_cards, sections_in

PAGE = r"""<nav>Menu</nav><article><section id="one"><h1>7. One</h1>
<p>Allow about 40 minutes to reach the summary. You need vectors.</p>
<section id="spread"><h2>Spread<a class="headerlink">#</a></h2>
<p>The <dfn>variance</dfn> is <span class="math">\(\sigma^2\)</span>,<br>where</p>
<div class="math">\[\sigma^2 = 1\]</div>
<div class="exercise" id="ex-a"><p class="admonition-title">Exercise 7.1 (Sums)</p><p>Add.</p></div>
<div class="hint"><p>Count.</p></div><div class="solution"><p>Four.</p></div>
</section></section></article>"""
CARD = """<template data-kind="flashcard" data-chapter="07-one" data-anchor="{}">
<p class="sb-front">How wide is it?</p></template>"""


def test_a_page_is_read_as_plain_text_without_its_answers():
    assert [(section.anchor, section.passages) for section in sections_in(PAGE, {})] == [
        ("one", []),
        ("spread", ["The variance is σ², where …"]),
        ("ex-a", ["Add."]),
    ]


def test_a_section_is_named_by_its_heading_its_terms_and_its_cards():
    sections = sections_in(PAGE, {})
    name_after_cards({"book/07-one": sections}, CARD.format("spread") + CARD.format("gone"))
    assert [(name.text, name.mark) for name in sections[1].names] == [
        ("Spread", Mark.HEADING),
        ("variance", Mark.TERM),
        ("How wide is it?", Mark.QUESTION),
    ]


def test_an_author_s_synonym_reaches_the_index():
    pages = {"book/07-one": sections_in(PAGE, {}), "book/empty": []}
    assert "zwobble" in index_script(pages, [("zwobble", "variance")])
