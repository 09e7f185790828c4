"""The commands that make files from the real book: cards and handout, and lab."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from statbook.publish.cli import main
from statbook.publish.manuscript.book import Book
from statbook.publish.manuscript.contents import Contents

ROOT = Path(__file__).parents[2]
CHAPTERS = list(ROOT.glob("book/[0-9]*/*.ipynb"))
LAST_PART = "book/6-further-models"
RELEASED_CARDS = Path(__file__).with_name("released_cards.txt")


@pytest.fixture
def book(tmp_path, monkeypatch):
    main(["init", str(tmp_path / "my book")])
    monkeypatch.chdir(tmp_path / "my book")
    return Book(tmp_path / "my book")


def refusal(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert isinstance(stop.value.code, str) and "\n" not in stop.value.code
    return stop.value.code


def notes_in(deck):
    """Each note's id, with its note type and its fields, as Anki will read them."""
    database = zipfile.ZipFile(deck).extract("collection.anki2", deck.parent)
    with closing(sqlite3.connect(database)) as connection:
        rows = connection.execute("select guid, mid, flds from notes").fetchall()
    return {guid: (note_type, *fields.split("\x1f")) for guid, note_type, fields in rows}


def write_card(book, chapter, name, question, answer):
    card = (
        f"```{{admonition}} {question}\n:class: dropdown flashcard\n:name: {name}\n\n{answer}\n```"
    )
    notebook = new_notebook(cells=[new_markdown_cell(f"# {chapter[:2]}. A <i>title\n\n{card}")])
    nbformat.write(notebook, book.root / LAST_PART / f"{chapter}.ipynb")


def test_the_deck_has_every_card_and_keeps_those_already_released(book):
    main(["cards"])
    notes = notes_in(book.builds / "models-in-motion.apkg")
    written = "".join(path.read_text(encoding="utf-8") for path in book.notebooks())
    assert len(notes) == written.count(":class: dropdown flashcard")
    assert {note[0] for note in notes.values()} == {1_764_503_921}
    assert {line.split()[0] for line in RELEASED_CARDS.read_text().splitlines()} <= set(notes)
    assert not any(".ipynb" in field for note in notes.values() for field in note[1:])


def test_a_card_keeps_its_id_when_it_is_reworded_or_moved_and_its_text_stays_text(book):
    write_card(book, "60-new", "card-mine", "Old?", "Old.")
    main(["cards", "60"])
    [before] = notes_in(deck := book.builds / "models-in-motion.apkg")
    (book.root / LAST_PART / "60-new.ipynb").unlink()
    answer = "If $a<b$ & <script>x</script>, see [there](01-a.ipynb).\n\n$$x^{y^{2}}$$"
    write_card(book, "61-moved", "card-mine", "Is x<y and z>w?", answer)
    main(["cards", "61"])
    _, question, answer, chapter = notes_in(deck)[before]
    assert (question, chapter) == ("Is x&lt;y and z&gt;w?", "61. A &lt;i&gt;title")
    assert r"\(a&lt;b\)</span> &amp; &lt;script&gt;x&lt;/script&gt;, see there." in answer
    assert r"\[x^{y^{2}}\]" in answer

    write_card(book, "62-twin", "card-mine", "Twin?", "Twin.")
    assert "62-twin: the flashcard 'Twin?' needs a :name: of its own" in refusal("cards")


@pytest.mark.parametrize("command", ["handout", "cards", "pdf"])
def test_no_command_replaces_a_readers_file(book, command):
    (mine := book.root / "mine").write_text("my work")
    before = sorted(book.root.rglob("*"))
    assert "exists, and is left as it is" in refusal(command, "7", "--output", "mine")
    assert "is a folder" in refusal(command, "7", "--output", "book")
    assert "Cannot use" in refusal(command, "7", "--output", "mine/inside")
    assert mine.read_text() == "my work" and sorted(book.root.rglob("*")) == before


@pytest.mark.parametrize(
    "command", ["build", "handout", "cards", "pdf", "slides", "lab", "refresh"]
)
def test_an_unknown_chapter_gets_one_line(book, command):
    assert f"Give a number up to {len(CHAPTERS)}" in refusal(command, "99")
    assert "Did you mean 37-survival?" in refusal(command, "survivl")


def test_a_folder_that_cannot_be_written_gets_one_line(book):
    book.builds.write_text("in the way")
    assert "_build" in refusal("build") and "_build" in refusal("init", "_build/copy")


def test_pdf_says_how_to_get_chromium(book, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(book.root / "nowhere"))
    # This machine may have Chrome.
    monkeypatch.setattr("statbook.publish.printing.printer._CHANNELS", ())
    assert "playwright install chromium" in refusal("pdf")
    assert list(book.builds.iterdir()) == []


def test_a_damaged_cell_is_named_and_not_passed_over(book):
    path = book.chapter("7")
    path.write_bytes(path.read_bytes().replace(b'"cell_type": "code"', b'"cell_type": ""', 1))
    assert "is not a readable notebook: cell 3 is damaged" in refusal("handout", "7")


def test_copies_and_scratch_work_are_no_part_of_the_book(book, capsys):
    chapter, before = book.chapter("7"), list(Contents(book.root))
    copies = [
        f"{chapter.stem}-Copy1",
        f"{chapter.stem} (1)",
        "07-a",
        "7-b",
        "Copy of 07",
        "60-copy",
    ]
    for folder in ("book", "book/1-foundations", "book/2-inference", "book/appendix"):
        for name in copies:
            shutil.copy(chapter, book.root / folder / f"{name}.ipynb")
        for name, text in {"Untitled": "", "61-cut": '{"cells": [', "62-odd": "[]"}.items():
            (book.root / folder / f"{name}.ipynb").write_text(text)
        notes = new_notebook(cells=[new_markdown_cell("# My notes")])
        for name in ("63-notes", "glossary", "confidence-intervals"):
            nbformat.write(notes, book.root / folder / f"{name}.ipynb")
    shutil.copy(chapter, book.root / "book/1-foundations" / chapter.name)
    chapter.with_suffix(".md").write_text("# 7. A text twin")
    assert list(Contents(book.root)) == before
    assert book.chapter("7") == book.chapter("confidence-intervals") == chapter
    main(["cards"])
    notice = capsys.readouterr().err.splitlines()
    assert len(notice) == 7 and notice[-1] == "  and 45 more"
    assert f"  book/1-foundations/07-a.ipynb has the number of {chapter.name}" in notice

    chapter.unlink()
    advice = refusal("handout", "7").partition("statbook init ")[2]
    main(["init", *advice.split()])
    assert book.chapter("7") == chapter


def test_an_author_adds_a_chapter_by_its_number_or_any_page_by_a_line_in_the_contents(book):
    write_card(book, "60-new", "card-mine", "New?", "New.")
    new = book.chapter("60")
    shutil.copy(new, new.with_stem("60-new-Copy1"))
    notes = Path(shutil.copy(new, new.with_stem("notes")))
    assert set(book.notebooks()) & set(new.parent.glob("[6n]*")) == {new}
    assert "give it a 'file:' line in _toc.yml" in refusal("build", "notes")
    with (book.root / "_toc.yml").open("a", encoding="utf-8") as toc:
        toc.write(f"      - file: {LAST_PART}/notes\n")
    assert [entry.path for entry in Contents(book.root)].index(notes) == len(
        list(Contents(ROOT))
    ) + 1


def test_a_readers_own_chapter_keeps_a_number_that_the_book_has_since_used(book):
    write_card(book, "40-a-chapter-of-my-own-with-a-long-name", "card-mine", "Mine?", "Yes.")
    assert book.chapter("40").parent == book.root / LAST_PART
    assert "40-comparing-groups.ipynb has the number of 40-a" in Contents(book.root).notice()


def test_the_deletion_of_any_page_is_noticed(book):
    _, *pages = (entry.path for entry in Contents(book.root))
    for page in pages:
        page.unlink()
    assert set(pages) <= set(Contents(book.root).deleted())


def test_a_copy_stands_in_for_no_page_even_when_it_is_listed_or_the_page_is_deleted(book):
    chapter = book.chapter("7")
    shutil.copy(chapter, chapter.with_stem("07-a"))
    with (book.root / "_toc.yml").open("a", encoding="utf-8") as toc:
        toc.write("      - file: book/2-inference/07-a\n")
    glossary = book.root / "book/appendix/glossary.md"
    glossary.rename(namesake := glossary.with_suffix(".ipynb"))
    assert book.chapter("7") == chapter and namesake not in book.notebooks()


def test_nothing_is_left_out_of_the_real_book():
    assert Contents(ROOT).left_out() == {} and Contents(ROOT).deleted() == []


def test_lab_opens_the_very_file_that_it_is_given(book, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr(
        "jupyterlab.labapp.main",
        lambda options: opened.append(Path.cwd() / unquote(options[0].partition("/lab/tree/")[2])),
    )
    main(["handout", "13"])
    chapter, handout = book.chapter("13"), next(book.root.glob("handouts/*"))
    odd = Path(shutil.copy(handout, handout.with_stem("13 #2 (50%)")))
    outside = Path(shutil.copy(handout, tmp_path))
    for folder, name, expected in [
        (book.root, f"handouts/{handout.name}", handout),
        (book.root, f"handouts/{handout.stem}", handout),
        (book.root, str(odd), odd),
        (book.root, f"../{outside.name}", outside),
        (book.root, chapter.name, chapter),
        (handout.parent, handout.name, handout),
        (handout.parent, "13", chapter),
    ]:
        monkeypatch.chdir(folder)
        main(["lab", name])
        assert opened.pop() == expected
    assert "There is no file" in refusal("lab", "handouts/07-confidence-intervals.ipynb")
