"""The review page: every flashcard and quiz question, for `assets/review.js` to deal out."""

from collections.abc import Iterator, Mapping
from html import escape
from importlib.resources import files
from string import Template

from statbook.publish.course.cards import Card, cards_of, facts_of
from statbook.publish.course.page import Page, title_html
from statbook.publish.course.passages import passage_of, sections_of, stated_passages
from statbook.publish.manuscript.chapter import Chapter
from statbook.study.questions import STYLE


def review(page: Page) -> Iterator[str]:
    cards = {chapter: found for chapter in page.numbered if (found := cards_of(chapter))}
    stated = stated_passages(page.path.parent)
    form = files("statbook.publish").joinpath("assets/review.html").read_text("utf-8")
    html = Template(form).substitute(
        style=STYLE,
        parts="".join(
            _tick_boxes(caption, with_cards)
            for caption, chapters in page.by_part()
            if (with_cards := [chapter for chapter in chapters if chapter in cards])
        ),
        cards="".join(
            template
            for chapter in cards
            for template in _templates(page, chapter, cards[chapter], stated)
        ),
    )
    yield f"``````{{raw}} html\n{html}\n``````"


def _tick_boxes(caption: str, chapters: list[Chapter]) -> str:
    boxes = "".join(
        f'<label><input type="checkbox" name="chapter" value="{escape(chapter.path.stem)}"> '
        f"<span>{title_html(chapter)}</span></label>"
        for chapter in chapters
    )
    part = f'<label><input type="checkbox" name="part"> <span>{escape(caption)}</span></label>'
    return f"<fieldset><legend>{part}</legend>{boxes}</fieldset>"


def _templates(
    page: Page, chapter: Chapter, cards: list[Card], stated: Mapping[str, str]
) -> Iterator[str]:
    """Nothing in a template is laid out or typeset until it is dealt."""
    sections, title = sections_of(chapter), title_html(chapter)
    for card in sorted(cards, key=lambda card: card.is_deeper):  # new ones are dealt in this order
        passage = passage_of(card, sections, stated)
        facts = facts_of(card, chapter) | {"anchor": passage.anchor if passage else ""}
        attributes = "".join(f' data-{name}="{escape(fact)}"' for name, fact in facts.items())
        where = f"{title} › {passage.title}" if passage else title
        yield (
            f'<template{attributes}><p class="sb-from">{title}</p>{card.html}'
            f'<p class="sb-passage" hidden>Read it again: {page.link(chapter, where)}</p>'
            "</template>"
        )
