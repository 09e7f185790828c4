"""`statbook slides`, on a lecturer's file that draws on a small book."""

import shutil
from base64 import b64encode
from contextlib import chdir
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell
from PIL import Image
from playwright.sync_api import expect
from pypdf import PdfReader

from statbook.publish.cli import main
from statbook.publish.decks.lecture import find_lecture
from statbook.publish.manuscript.book import Book
from tests.publish.test_build import COUNT_RUNS, STATBOOK, SmallBook
from tests.publish.test_commands import refusal

EXPLORER = """
@sb.explore(k=sb.Slider([1, 2]), alt="A line")
def {0}(ax, k):
    ax.plot([0, k])
    return f"{0} {{k}}"
{0}"""
LECTURE = """# Week <b>3
For $x^2$

{{ chapter 1: 3, one speed, two answers }}
Notes: And mine.
<!-- {{ chapter 99 }} -->
## Question: Whose picture?
Look:
![Ours](figure-é (1).png)
[The data](my%20data.csv), from [a chapter](../book/01-light.ipynb)
. . .
```python
# Notes: not a heading
```
{{ Chapter words: 2- }}
## Again
{{ figure 1: shared }}
"""
TITLES = ["Week <b>3", "Pasted", "One speed, two answers", "Whose picture?", "Words", "Again"]


def typed(kind, text, new_cell=new_markdown_cell):
    return new_cell(text, metadata={"slideshow": {"slide_type": kind}})


@pytest.fixture(scope="module")
def book(tmp_path_factory):
    book = SmallBook(tmp_path_factory.mktemp("my book"))
    (book.folder / "intro.md").write_text("# Front\n\n<!-- generated: gallery -->\n")
    (mine := book.root / "week 3").mkdir()
    Image.new("RGB", (3000, 2000), "red").save(picture := mine / "figure-é (1).png")
    (mine / "my data.csv").write_text("x\n1\n")
    (mine / "cours.md").write_text(LECTURE, encoding="utf-8-sig", newline="\r\n")
    pasted = typed("slide", "### Pasted\n\n![](attachment:a.png)")
    pasted.attachments = {"a.png": {"image/png": b64encode(picture.read_bytes()).decode()}}
    book.write(
        "01-light",
        "# 1. Light",
        f"import statbook as sb\n{COUNT_RUNS.format(1)}",
        new_code_cell(EXPLORER.format("shared"), metadata={"name": "shared"}),
        new_markdown_cell("## Lecture slides", metadata={"tags": ["lecture"]}),
        typed("slide", "### One speed, two answers\n\n{{ shared }}"),
        typed("notes", "The book's notes."),
        pasted,
        typed("slide", EXPLORER.format("typed"), new_code_cell),
        typed("slide", "### Two untyped"),
        EXPLORER.format("untyped"),
    )
    book.write("02-words", "# 2. Words only", "1 / 0", typed("slide", "### Words"))
    book.write("03-broken", "# 3. Broken", "1 / 0")
    return book


@pytest.fixture(autouse=True)
def within(book):
    with chdir(book.root):
        yield


def test_a_file_becomes_one_deck_that_can_be_moved(book, open_page, tmp_path):
    chapters = {path: path.read_bytes() for path in book.folder.glob("*.ipynb")}
    main(["slides", "week 3/cours.md", "--no-browser"])  # chapters 2 and 3 would fail if run
    assert not (book.root / "_build/html").exists()
    assert chapters == {path: path.read_bytes() for path in chapters}
    moved = Path(shutil.move(book.root / "_build/slides/week 3-cours", tmp_path))
    page = open_page((moved / "index.html").as_uri())
    expect(page.locator(".sb-slide :is(h1, h2, h3)")).to_have_text(TITLES)
    expect(page.locator(".present mjx-container")).to_be_visible()

    def go_to(title):
        page.evaluate("number => Reveal.slide(number)", TITLES.index(title))
        return page.locator("section.present")

    for title in ("Pasted", "Whose picture?"):
        picture = go_to(title).locator("img")
        expect(picture).to_have_js_property("naturalWidth", 3000)
        expect(picture).to_be_in_viewport(ratio=1)
    [link] = page.locator(".present .sb-ask a").all()
    assert link.get_attribute("href").endswith("/my%20data.csv") and list(moved.rglob("*.csv"))
    expect(page.locator(".present .fragment")).to_have_text("# Notes: not a heading")
    for title in ("One speed, two answers", "Again"):
        slide = go_to(title)
        expect(slide.get_by_role("status")).to_have_text("shared 1")
        slide.get_by_label("k", exact=True).press("End")
        expect(slide.get_by_role("status")).to_have_text("shared 2")
    expect(page.locator("aside.notes p")).to_have_text(["The book\u2019s notes.", "And mine."])


def test_an_explorer_among_the_slides_is_for_the_lecture_alone(book, open_page):
    status, printed, _ = book.build(*STATBOOK, "build", "1")
    assert status == 0, printed
    site = book.root / "_build/chosen/book"
    assert (site / "intro.html").read_text("utf-8").count("#figure-") == 1
    assert (site / "01-light.html").read_text("utf-8").count("data-frames") == 1
    page = open_page((site / "01-light.slides.html").as_uri() + "#/3")
    for name in ("typed", "untyped"):
        expect(page.locator(".present .sb-ready")).to_be_in_viewport(ratio=1)
        page.locator(".present").get_by_role("slider").press("End")
        expect(page.locator(".present").get_by_role("status")).to_have_text(f"{name} 2")
        page.keyboard.press("PageDown")


def test_the_pdf_has_each_slide_and_replaces_no_file(book):
    command = ("slides", "week 3/cours.md", "--output")
    status, printed, _ = book.build(*STATBOOK, *command, "week 3/cours.pdf")
    assert status == 0 and "cut off" not in printed, printed
    pdf = PdfReader(book.root / "week 3/cours.pdf")
    for title, sheet in zip(TITLES, pdf.pages, strict=True):
        assert title in sheet.extract_text()
    assert [bool(sheet.images) for sheet in pdf.pages] == [False, True, True, True, False, True]
    assert "exists, and is left as it is" in refusal(*command, "week 3/cours.pdf")
    assert "end its name in .pdf" in refusal(*command, "week 3/cours.md")


def test_slides_are_listed_with_the_numbers_that_choose_them(book, capsys):
    (book.root / "some.md").write_text('{{ chapter 1: 5, 1\u20132, "PASTED", speed }}\n---\nBare')
    main(["slides", "1", "some.md", "--list"])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1] == "  2  One speed, two answers  (figure: shared)"
    assert [line[5:] for line in lines[5:]] == [lines[n - 1][5:] for n in (5, 1, 2, 3, 2, 4)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_notepad_is_read_as_it_was_meant(book, capsys, encoding):
    text = "#\xa0Café\n#1 rule\n##Two \n#### Small\n{{chapter 2:2}}\n. . .\nA late point"
    (book.root / "week.md.txt").write_text(text, encoding=encoding, newline="\r\n")
    main(["slides", "week.md.txt", "--list"])
    assert capsys.readouterr().out == "  1  Café\n  2  Two\n  3  Words\n"


def test_the_example_for_lecturers_fits_the_book(tmp_path):
    real = Book.around(Path(__file__).parent)
    guide = (real.root / "book/appendix/teaching.md").read_text("utf-8")
    example = guide.split("## A deck of your own")[1].split("```")[1].removeprefix("text")
    (path := tmp_path / "week-3.md").write_text(example, encoding="utf-8")
    assert len(find_lecture(real, str(path)).chapters) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("## A\n\n{{ chapter 9 }}", "slip.md, line 3: There is no chapter '9'"),
        ("{{ chapter 1: 2-6 }}", "no slide 6. Its slides are 1 to 5"),
        ("{{ chapter 1: 0 }}", "no slide 0"),
        ("{{ chapter 1: 4-2 }}", "smaller number first"),
        ("{{ chapter 1: Sound }}", "no slide called 'Sound'"),
        ("{{ chapter 1: two }}", "in slides 2, 5"),
        ("{{ chapter 3 }}", "03-broken has no slides"),
        ("{{ figure 1: lost }}", "It has: shared"),
        ("- {{ chapter 1 }}", "a line of its own"),
        ("{ chapter 1: 2 }", "cannot read"),
        ("{{ chapter 1 2-3 }}", "in the form {{ chapter 7: 2-5, 9 }}"),
        ("![](gone.png)", "gone.png, which is not a file"),
        ("![](https://example.org/a.png)", "no network"),
        ("$\\slip$", "slip.md: bad TeX"),
        ("```{note}\nA\n```", "plain Markdown"),
        ("<!-- later -->\n", "has no slides"),
        ("## Café", "not UTF-8"),
    ],
)
def test_a_slip_gets_one_line_and_leaves_the_earlier_deck(book, text, expected):
    (earlier := book.root / "_build/slides/slip/index.html").parent.mkdir(
        parents=True, exist_ok=True
    )
    earlier.write_text("earlier")
    (book.root / "slip.md").write_text(text, encoding="latin-1")
    assert expected in refusal("slides", "slip.md", "--no-browser")
    assert earlier.read_text() == "earlier"


def test_what_is_no_deck_gets_one_line(book):
    assert "There is no file gone.md" in refusal("slides", "gone.md")
    assert "cannot be made into a deck" in refusal("slides", "week 3/my data.csv")
    assert "Name a chapter" in refusal("slides", "--pdf")
    assert "takes one deck" in refusal("slides", "1", "2", "-o", "both.pdf")
