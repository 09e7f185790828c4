"""What `statbook slides` does."""

import webbrowser
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from statbook.publish.decks.lecture import Lecture, find_lecture
from statbook.publish.decks.markup import deck_path
from statbook.publish.decks.standalone import build_deck, deck_folder
from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book
from statbook.publish.output import save


def open_decks(book: Book, names: Sequence[str], *, open_browser: bool) -> None:
    """With no names, build the site and give the address of every deck in it."""
    if not names:
        return _list_all(book)
    for lecture in _lectures(book, names):
        print(address := build_deck(book, lecture).as_uri())
        if open_browser:
            webbrowser.open(address)


def print_decks(book: Book, names: Sequence[str], output: Path | None) -> None:
    from statbook.publish.decks.printing import write_deck_pdf

    if output and len(names) > 1:
        raise BookError("--output takes one deck. To join several, list them in a Markdown file.")
    if output and output.suffix.lower() != ".pdf":
        raise BookError(f"--output writes a PDF, so end its name in .pdf. You gave {output}.")
    for lecture in _lectures(book, names):
        path = output or Path(f"{deck_folder(book, lecture.source)}.pdf")
        print(f"Wrote {save(book, path, partial(write_deck_pdf, book, lecture))}")


def list_slides(book: Book, names: Sequence[str]) -> None:
    for lecture in _lectures(book, names):
        for number, slide in enumerate(lecture.slides, start=1):
            shown = [cell.metadata.name for cell in slide.cells_shown() if "name" in cell.metadata]
            figures = f"  (figure: {', '.join(shown)})" if shown else ""
            print(f"{number:3}  {slide.title or '(no title)'}{figures}")


def _lectures(book: Book, names: Sequence[str]) -> list[Lecture]:
    """All are read before any is built, so that a slip is reported at once."""
    if not names:
        raise BookError("Name a chapter, such as 7, or a Markdown file of slides.")
    return [find_lecture(book, name) for name in names]


def _list_all(book: Book) -> None:
    from statbook.publish.site.building import build_site

    site = build_site(book)
    decks = [deck_path(site / path.relative_to(book.root)) for path in book.notebooks()]
    if not (addresses := [deck.as_uri() for deck in decks if deck.exists()]):
        raise BookError("No deck was built. A chapter needs slide cells for that.")
    print("\n".join(addresses))
