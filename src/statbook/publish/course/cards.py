"""What the review page deals: a chapter's flashcards and quiz questions, under lasting names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from statbook.publish.manuscript.chapter import Chapter, directives_in
from statbook.publish.manuscript.links import unlinked
from statbook.publish.manuscript.markdown import html_of, inline_html_of
from statbook.study.questions import digest

DEEPER = "Going deeper"
_QUESTION = re.compile(r'<div class="sb-question"><p>(.*?)</p>.*?</div>', re.DOTALL)
_RIGHT = re.compile(r'class="sb-right">(.*?</summary>)(.*?)</details>', re.DOTALL)


@dataclass(frozen=True)
class Card:
    """Readers' histories are kept under `name`, so the way it is made must never change."""

    name: str
    kind: str
    question: str
    answer: str
    html: str
    is_deeper: bool
    twin: str = ""
    """A quiz question has no name but its wording. If that changes, it is known by this."""


def cards_of(chapter: Chapter) -> list[Card]:
    cards: dict[str, Card] = {}
    for card in (*_flashcards(chapter), *_questions(chapter)):
        name = f"{card.name}-{digest(card.answer)}" if card.name in cards else card.name
        cards[name] = replace(card, name=name)
    return list(cards.values())


def facts_of(card: Card, chapter: Chapter) -> dict[str, str]:
    """What `assets/schedule.js` needs to know of a card."""
    return {
        "name": card.name,
        "twin": card.twin,
        "chapter": chapter.path.stem,
        "kind": card.kind,
        "depth": "deeper" if card.is_deeper else "core",
    }


def _flashcards(chapter: Chapter) -> Iterator[Card]:
    """A line between the cards that names Going deeper marks those after it."""
    for cell in chapter.cells:
        if cell.cell_type != "markdown" or "flashcard" not in cell.source:
            continue
        lines, end, are_deeper = cell.source.splitlines(), 0, False
        for card in directives_in(cell.source):
            before = "\n".join(lines[end : card.lines[0]])
            are_deeper |= DEEPER in re.split(r"(?m)^#+ .*", before)[-1]
            end = card.lines[1]
            if card.has_class("flashcard"):
                front, back = inline_html_of(unlinked(card.title)), html_of(unlinked(card.body))
                yield Card(
                    card.label or f"card-{digest(chapter.path.stem + card.title)}",
                    "flashcard",
                    front,
                    back,
                    f'<p class="sb-front">{front}</p><div class="sb-back" hidden>{back}</div>',
                    are_deeper or DEEPER in front + back,
                )


def _questions(chapter: Chapter) -> Iterator[Card]:
    stem = chapter.path.stem
    for output in (output for cell in chapter.cells for output in cell.get("outputs", ())):
        for question in _QUESTION.finditer(output.get("data", {}).get("text/html", "")):
            html, prompt = question[0], question[1]
            for answer, why in _RIGHT.findall(html):
                name, twin = f"quiz-{digest(stem + prompt)}", digest(stem + why)
                yield Card(name, "quiz", prompt, answer + why, html, DEEPER in prompt, twin)
