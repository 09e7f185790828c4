"""The review page's cards: their lasting names, and the sections that teach them."""

from dataclasses import replace

import pytest
from nbformat.v4 import new_code_cell, new_output

import statbook as sb
from statbook.publish.course.cards import cards_of
from statbook.publish.course.passages import passage_of, sections_of, stated_passages
from tests.publish.test_course import APPENDIX, REAL, chapter_of

CHAPTER = chapter_of("""# 1. Fruit

## Apples

An apple grows in an orchard.

```python
## not a heading
```

### Why $x^2$ `lemons` [bite](a.md)

Lemons taste sour.

## Summary

What taste has a lemon? Sour.

## Going deeper

### Acids

A sour taste comes from acid.

## Flashcards

```{admonition} What taste has a lemon?
:class: flashcard
:name: card-lemon

Sour.
```

The last comes from Going deeper.

```{admonition} Why do lemons taste sour?
:class: flashcard

They just do.
```""")


def with_quiz(*questions):
    chapter = chapter_of("# 1. A")
    output = new_output("display_data", {"text/html": sb.quiz(*questions)._repr_html_()})
    return chapter.with_cells([*chapter.cells, new_code_cell(outputs=[output])])


def test_a_card_leads_to_a_section_that_teaches_at_its_own_depth():
    passages = [passage_of(card, sections_of(CHAPTER), {}) for card in cards_of(CHAPTER)]
    assert [passage.anchor for passage in passages] == ["why-x-2-lemons-bite", "acids"]


@pytest.mark.parametrize(
    ("row", "anchor"),
    [
        ("card-lemon, apples", "apples"),
        ("What taste has,apples", "apples"),
        ("card-lemon,gone", "why-x-2-lemons-bite"),
        (",apples", "why-x-2-lemons-bite"),
    ],
)
def test_an_author_may_state_the_section(tmp_path, row, anchor):
    (tmp_path / "passages.csv").write_bytes(f"\ufeffcard,section\r\n\r\n{row}\r\n".encode())
    card = cards_of(CHAPTER)[0]
    assert passage_of(card, sections_of(CHAPTER), stated_passages(tmp_path)).anchor == anchor


def test_every_stated_section_exists():
    anchors = {section.anchor for chapter in REAL.numbered for section in sections_of(chapter)}
    stated = set(stated_passages(APPENDIX).values())
    assert stated and stated <= anchors


def test_a_question_keeps_the_names_under_which_readers_hold_its_history():
    question = sb.Question("Is $x$ <b>odd</b>?", ("Yes", "It is 3."), {"No": "It is."})
    first, second = cards_of(with_quiz(question, replace(question, right=("Yes", "It is 5."))))
    assert (first.name, first.twin) == ("quiz-294452bd6a", "4cf83efaaf")
    assert second.name != first.name
