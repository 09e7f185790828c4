"""The flashcards as an Anki deck.

Anki keeps a card's review history as long as its note's id and the note type stay the same. So an
id comes from the card's `:name:` alone, and the note type below must never change its id or fields.
"""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import genanki

from statbook.publish.errors import BookError
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.links import unlinked
from statbook.publish.manuscript.markdown import html_of, inline_html_of

_DECK = "Models in Motion"
_NOTE_TYPE = genanki.Model(
    1_764_503_921,
    _DECK,
    fields=[{"name": "Question"}, {"name": "Answer"}, {"name": "Chapter"}],
    templates=[
        {
            "name": "Recall",
            "qfmt": '<p class="chapter">{{Chapter}}</p><p>{{Question}}</p>',
            "afmt": '{{FrontSide}}<hr id="answer">{{Answer}}',
        }
    ],
    css=".card { max-width: 36em; margin: 1em auto; font: 20px/1.5 Georgia, serif; }\n"
    ".chapter { font: 14px sans-serif; opacity: 0.7; }",
)


def write_cards(chapters: Sequence[Chapter], path: Path) -> None:
    """A subdeck for each chapter. The mathematics is in the form that Anki's own MathJax reads."""
    decks, seen = [], set[str]()
    for chapter in (chapter for chapter in chapters if chapter.flashcards):
        deck = genanki.Deck(_deck_id(chapter), f"{_DECK}::{_deck_name(chapter)}")
        for card in chapter.flashcards:
            if not card.label or card.label in seen:
                raise BookError(
                    f"{chapter.path.stem}: the flashcard {card.title!r} needs a :name: of its own."
                )
            seen.add(card.label)
            fields = [
                inline_html_of(unlinked(card.title)),
                html_of(unlinked(card.body)),
                inline_html_of(chapter.title),
            ]
            guid = genanki.guid_for(_DECK, card.label)
            deck.add_note(genanki.Note(_NOTE_TYPE, fields, guid=guid, due=len(seen)))
        decks.append(deck)
    if not decks:
        raise BookError("There are no flashcards in those chapters.")
    genanki.Package(decks).write_to_file(path)


def _deck_id(chapter: Chapter) -> int:
    return 2**30 + int(sha256(chapter.path.stem.encode()).hexdigest(), 16) % 2**30


def _deck_name(chapter: Chapter) -> str:
    # Anki sorts decks as text, and reads "::" as a step down.
    padding = "0" if chapter.number and chapter.number < 10 else ""
    return padding + chapter.title.replace("::", ":")
