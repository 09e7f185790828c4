"""A deck as a PDF, with a page for each slide."""

import sys
from pathlib import Path

from statbook.publish.decks.lecture import Lecture
from statbook.publish.decks.standalone import build_deck
from statbook.publish.manuscript.book import Book
from statbook.publish.printing.printer import chromium

_OVERFULL = """slides => slides.flatMap((slide, k) =>
  slide.scrollHeight > slide.clientHeight || slide.scrollWidth > slide.clientWidth ? [k + 1] : [])
"""


def write_deck_pdf(book: Book, lecture: Lecture, path: Path) -> None:
    with chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(0)
        page.emulate_media(media="print")
        page.goto(f"{build_deck(book, lecture).as_uri()}?print-pdf")
        page.evaluate("statbookDeck.laidOut")
        for number in page.locator(".sb-slide").evaluate_all(_OVERFULL):
            print(f"Slide {number} holds more than fits, and is cut off.", file=sys.stderr)
        page.pdf(path=path, prefer_css_page_size=True, tagged=True, outline=True)
