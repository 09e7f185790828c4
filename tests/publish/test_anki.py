"""The deck in Anki's own library, which is what the desktop program runs."""

import re
import time
from contextlib import closing

import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from statbook.publish.cards import write_cards
from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.manuscript.chapter import Chapter
from tests.publish.test_build import ROOT

anki = pytest.importorskip("anki.collection", reason="Anki's library is needed: see .ci/anki.txt")
GOOD = 3


@pytest.fixture
def collection(tmp_path):
    with closing(anki.Collection(str(tmp_path / "collection.anki2"))) as opened:
        yield opened


def imported(collection, chapters, folder):
    """Anki's log of an import with the options that it first offers."""
    write_cards(chapters, path := folder / "deck.apkg")
    options = collection._backend.get_import_anki_package_presets()
    request = anki.ImportAnkiPackageRequest(package_path=str(path), options=options)
    return collection.import_anki_package(request).log


def chapter_of(name, **cards):
    cells = [f"# {int(name[:2])}. A chapter"] + [
        f"```{{admonition}} {question}\n:class: dropdown flashcard\n:name: {label}\n\n{answer}\n```"
        for label, (question, answer) in cards.items()
    ]
    return Chapter(ROOT / f"{name}.ipynb", new_notebook(cells=list(map(new_markdown_cell, cells))))


def test_every_card_of_the_book_is_imported_and_rendered(collection, tmp_path):
    chapters = [Chapter(path, read_notebook(path)) for path in Book(ROOT).notebooks()]
    chapters = sorted((c for c in chapters if c.flashcards), key=lambda chapter: chapter.number)
    log = imported(collection, chapters, tmp_path)
    cards = [collection.get_card(card) for card in collection.find_cards("")]
    assert len(cards) == len(log.new) == sum(len(chapter.flashcards) for chapter in chapters)
    assert not collection.get_empty_cards().notes

    decks = [deck.name for deck in collection.decks.all_names_and_ids() if "::" in deck.name]
    numbers = [int(re.search(r"::(\d+)", name)[1]) for name in sorted(decks)]
    assert numbers == [chapter.number for chapter in chapters]
    for card in cards:
        question, answer, _ = card.note().fields
        assert question in card.question() and answer not in card.question()
        assert answer and answer in card.answer()
        assert not re.search(r"```|\{\w+\}`|\$\\", card.answer())  # markup that Anki cannot read
    assert any(r"\(" in card.answer() for card in cards)


def test_a_reworded_and_moved_card_keeps_its_history(collection, tmp_path, monkeypatch):
    imported(collection, [chapter_of("01-old", mine=("Old?", "Before."))], tmp_path)
    collection.decks.select(collection.decks.id_for_name("Models in Motion"))
    for _ in range(2):
        card = collection.sched.getCard()
        collection.sched.answerCard(card, GOOD)

    def history():
        card.load()
        return card.reps, card.due, card.ivl, list(collection.get_review_logs(card.id))

    before = history()
    assert card.reps == len(before[-1]) == 2 and card.ivl >= 1

    # Anki takes only wording that is newer than its own, to the second.
    tomorrow = time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    cards = {"added": ("Another?", "Yes."), "mine": ("Is $a<b$?", "After.")}
    log = imported(collection, [chapter_of("02-new", **cards)], tmp_path)
    assert (len(log.new), len(log.updated), collection.card_count()) == (1, 1, 2)
    assert history() == before
    assert r"\(a&lt;b\)" in card.question() and "After." in card.answer()
    assert "Before." not in card.answer()
