"""A site and a PDF of chosen chapters, from a copy of the real book."""

import re
import subprocess
import sys
from unicodedata import normalize

import pytest
from pypdf import PdfReader

from statbook.publish.printer import chromium_on_path
from statbook.publish.starter import copy_book


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if not chromium_on_path():
        pytest.skip("there is no chromium on PATH")
    copy_book(root := tmp_path_factory.mktemp("a reader's book"))
    # The reader has deleted pages that others link to, and has left scratch work about.
    for name in ("2-inference/06-p-values.ipynb", "appendix/notation.md"):
        (root / "book" / name).unlink()
    (root / "book/2-inference/Untitled.ipynb").touch()
    subprocess.run([sys.executable, "-m", "statbook", "pdf", "5", "7"], cwd=root, check=True)
    return root / "_build"


@pytest.fixture(scope="module")
def pdf(built):
    return PdfReader(built / "models-in-motion.pdf")


def text_of(pages):
    text = normalize("NFKC", " ".join(page.extract_text() for page in pages))  # undoes ligatures
    return " ".join(text.split())


def flattened(outline):
    for item in outline:
        yield from flattened(item) if isinstance(item, list) else [item]


def test_links_to_other_chapters_become_text(built):
    site = built / "print" / "book"
    assert {page.name[:2] for page in site.glob("[1-9]*/*.html")} == {"05", "07"}
    page = (site / "2-inference/07-confidence-intervals.html").read_text(encoding="utf-8")
    assert 'href="05-testing.html"' in page and "38-bayes" not in page and "Chapter 38" in page
    assert "Exercise 7.1" in page
    glossary = (site / "appendix/glossary.html").read_text(encoding="utf-8")
    assert "chapter 7" in glossary and "chapter 17" not in glossary
    assert not (built / "html").exists() and not (built / "chosen").exists()


def test_contents_bookmarks_and_printed_page_numbers_agree(pdf):
    marks = {item.title: pdf.get_destination_page_number(item) for item in flattened(pdf.outline)}
    contents = text_of(pdf.pages[1:2])
    for title in ("5. Hypothesis tests", "7. Confidence intervals", "Bibliography"):
        number, page = pdf.page_labels[marks[title]], text_of([pdf.pages[marks[title]]])
        assert re.search(rf"{title} ?{number}\b", contents)
        assert re.match(rf"{number} ?{title}", page)  # the footer is drawn first
    assert marks["7. Confidence intervals"] < marks["What the 95% promises"]


def test_the_pdf_has_stills_and_solutions_and_no_link_to_this_disk(pdf):
    marks = {item.title: pdf.get_destination_page_number(item) for item in flattened(pdf.outline)}
    start = marks["7. Confidence intervals"]
    chapter = pdf.pages[start : marks["Bibliography"]]
    for expected in ("needs the log scale", "[0.54 1.03]", "Level: 95%", "Answer 1."):
        assert expected in text_of(chapter)
    assert sum(len(page.images) for page in chapter) >= 5

    links = [link.get_object() for page in pdf.pages for link in page.annotations or ()]
    assert not any(link["/A"]["/URI"].startswith("file:") for link in links if "/A" in link)
    from_opening = [link.get_object()["/Dest"][0] for link in pdf.pages[start].annotations]
    assert pdf.pages[marks["5. Hypothesis tests"]].indirect_reference in from_opening
