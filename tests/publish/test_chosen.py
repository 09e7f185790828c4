"""A site and a PDF of chosen chapters, from a copy of the real book."""

import re
import subprocess
import sys
from unicodedata import normalize

import pytest
from pypdf import PdfReader

from statbook.publish.manuscript.book import read_notebook
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.printing.printer import chromium_on_path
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


def chapter_7(pdf):
    *_, chapter, sections = pdf.outline[2]  # after the contents, and the title of its part
    assert chapter.title == "7. Confidence intervals"
    return sections


def test_the_bookmarks_are_the_headings_and_lead_to_them(built, pdf):
    notebook = read_notebook(
        path := built.parent / "book/2-inference/07-confidence-intervals.ipynb"
    )
    headings = re.findall(r"^## (.*)", Chapter(path, notebook).prose, re.MULTILINE)
    headings.insert(headings.index("Exercises") + 1, "Solutions")
    assert [mark.title for mark in chapter_7(pdf)] == [h for h in headings if h != "Problems"]
    for mark in chapter_7(pdf):
        assert mark.title in text_of([pdf.pages[pdf.get_destination_page_number(mark)]])


def test_solutions_follow_the_exercises_with_links_both_ways(pdf):
    starts = {mark.title: pdf.get_destination_page_number(mark) for mark in chapter_7(pdf)}
    pages = pdf.pages[starts["Exercises"] : starts["Quiz"] + 1]
    titles = re.findall(r"(Solution to )?Exercise 7\.(\d+) ?\(", text_of(pages))
    numbers = [str(number) for number in range(1, len(titles) // 2 + 1)]
    assert titles == [(kind, number) for kind in ("", "Solution to ") for number in numbers]
    assert len(numbers) >= 7

    def targets(page):
        return [link.get_object().get("/Dest", [None])[0] for link in page.annotations]

    for number in numbers:
        asked, solved = (p for p in pages if f"Exercise 7.{number} " in text_of([p]))
        assert solved.indirect_reference in targets(asked)
        assert asked.indirect_reference in targets(solved)


def test_the_bibliography_has_only_the_cited_works(pdf):
    mark = next(item for item in flattened(pdf.outline) if item.title == "Bibliography")
    works = text_of(pdf.pages[pdf.get_destination_page_number(mark) :])
    assert "Neyman, J. (1937)" in works and "Stigler, S. M. (1977)" in works
    assert "Akaike" not in works and "Tibshirani" not in works
