"""A site without solutions."""

import ast
import builtins
import re
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.solutions import markdown_without_solutions, without_solutions
from tests.publish.test_build import ROOT, STATBOOK, SmallBook

HIDDEN = {"tags": ["remove-input"]}
SLIDE = {"slideshow": {"slide_type": "slide"}}
# Each of these words is in one kind of place alone.
SECRETS = (
    "zprose",
    "zopening",
    "zbetween",
    "zcounter",
    "zoutput",
    "zsaved",
    "zcaption",
    "zmarkdown",
)
DRAW = """import matplotlib.pyplot as plt
zcounter, (figure, axes) = 'zout' + 'put', plt.subplots()
print(zcounter)
sb.show(figure, alt='A box.', caption='zcaption')"""
CELLS = [
    new_code_cell("import statbook as sb"),
    new_markdown_cell(
        "## Exercises\n\n```{exercise} Parts\n:label: ex-parts\n\nAsk. See {ref}`sol-bare`.\n```"
    ),
    new_code_cell("starter = ...", id="starter"),
    new_code_cell("sb.check('starter', 1)", metadata=HIDDEN),
    new_markdown_cell(
        "```{admonition} Hint\n:class: dropdown hint\n\nCount sheep.\n```\n\n"
        "```{solution} ex-parts\n:class: dropdown\n\nA ***zprose*** is a term.\n```\n\n"
        "```{exercise} Bare\n:label: ex-bare\n\nAsk again.\n```\n\n"
        "```{solution-start} ex-bare\n:label: sol-bare\n\nzopening\n```"
    ),
    new_code_cell(DRAW, metadata={"name": "answer"}, outputs=[new_output("stream", text="zsaved")]),
    new_markdown_cell("zbetween ![A picture](answer.svg) {download}`answer.txt`"),
    new_markdown_cell("```{solution-end}\n```\n\nAfterwards."),
    new_markdown_cell("## Lecture", metadata={"tags": ["lecture"]}),
    new_markdown_cell("## A slide\n\n{{answer}}", metadata=SLIDE),
    new_code_cell("assert 'zclaim'", metadata={"tags": ["claims"]}),
]
FRONT = """# Front

```{exercise}
:label: ex-front

Ask.
```

```{solution} ex-front
zmarkdown
```

<!-- generated: glossary -->
"""


def files_of(site):
    return {
        path.relative_to(site).as_posix(): path.read_bytes()
        for path in site.rglob("*")
        if path.is_file()
    }


def secrets_in(files):
    return {word for word in SECRETS for content in files.values() if word.encode() in content}


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """The files of one folder, with solutions, then without, then with them again."""
    book = SmallBook(tmp_path_factory.mktemp("book"))
    book.write("01-a", "# 1. One", *CELLS)
    (book.folder / "intro.md").write_text(FRONT)
    (book.folder / "answer.svg").write_text("<svg><!-- zbetween --></svg>")
    (book.folder / "answer.txt").write_text("zbetween")
    found = []
    # `slides` builds the site too, and must not undo the choice.
    for commands in (["build"], ["build --no-solutions", "slides"], ["build"]):
        for command in commands:
            status, printed, _ = book.build(*STATBOOK, *command.split())
            assert status == 0, printed
        found.append(files_of(book.root / "_build/html"))
    return found


def test_no_file_keeps_any_part_of_a_solution(sites):
    before, without, _ = sites
    assert secrets_in(before) == set(SECRETS) and secrets_in(without) == set()
    figures = [name for name in before if name.endswith(".webp")]
    assert figures and not set(figures) & set(without)


def test_no_site_has_the_claims(sites):
    assert not any(b"zclaim" in content for site in sites for content in site.values())


def test_an_ordinary_build_brings_them_back(sites):
    before, _, after = sites
    assert set(after) == set(before) and secrets_in(after) == set(SECRETS)


def test_hints_starters_checks_and_editors_stay(sites):
    before, page = (site["book/01-a.html"].decode() for site in sites[:2])
    for kept in ("Count sheep", "Exercise 1.2", "Afterwards", "tag_blank", 'id="sol-bare"'):
        assert kept in page
    assert page.count("is left out") == 1  # only where a link leads
    starter = r"ex-parts/starter&quot;.*?checks&quot;:\[\d+\]"
    assert re.search(starter, before)[0] == re.search(starter, page)[0]
    source = nbformat.reads(sites[1]["_sources/book/01-a.ipynb"].decode(), as_version=4)
    assert "starter = ..." in [cell.source for cell in source.cells]
    assert b"A slide" in sites[1]["book/01-a.slides.html"]


@pytest.mark.parametrize(
    "solution",
    [
        ":::{solution} ex\nSecret\n:::",
        "~~~~{solution} ex\n```python\nSecret\n```\n~~~~",
        "```{solution} ex\r\nSecret\r\n```\r",
        "1. Part\n\n   ```{solution} ex\n   Secret\n   ```",
        "> ```{solution} ex\n> Secret\n> ```",
        "`````{note}\n````{exercise}\nAsk\n```{solution} ex\nSecret\n```\n````\n`````",
        "```{solution-start} ex\n```\n\nSecret\n\n```{solution-end}\n```",
    ],
)
def test_a_solution_is_cut_however_it_is_fenced(solution):
    text = markdown_without_solutions(f"Before\n\n{solution}\n\nAfter", Path("page.md"))
    assert "Secret" not in text and "solution" not in text
    assert text.startswith("Before") and text.endswith("\n\nAfter")


def test_a_solution_that_never_ends_does_not_swallow_the_page():
    with pytest.raises(BookError, match=r"page has a \{solution-start\} with no"):
        markdown_without_solutions("```{solution-start} ex\n```\n\nThe rest", Path("page.md"))


def test_pasted_pictures_and_saved_widgets_go_with_their_solution():
    text = "![](attachment:a%20b.png)\n\n```{solution} ex\n![](attachment:key.png)\n```"
    cell = new_markdown_cell(text, attachments={"a b.png": {}, "key.png": {}})
    notebook = new_notebook(cells=[cell], metadata={"widgets": {"state": "Secret"}})
    cut = without_solutions(Chapter(Path("a.ipynb"), notebook)).notebook
    assert list(cut.cells[0].attachments) == ["a b.png"] and "widgets" not in cut.metadata


def undefined_names(chapter):
    """Those that a cell reads, though neither it nor an earlier one gives them a value."""
    known, undefined = set(dir(builtins)), set()
    for cell in (cell for cell in chapter.cells if cell.cell_type == "code"):
        read = set()
        for node in ast.walk(ast.parse(cell.source)):
            match node:
                case ast.Name(name, ast.Load()):
                    read.add(name)
                case ast.Name(name) | ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                    known.add(name)
                case ast.alias(name, other):
                    known.add((other or name).partition(".")[0])
        undefined |= read - known
    return undefined


def test_no_cell_of_the_book_needs_a_name_from_a_solution():
    chapters = [Chapter(path, read_notebook(path)) for path in Book(ROOT).notebooks()]
    needs = {
        chapter.path.stem: undefined_names(without_solutions(chapter)) - undefined_names(chapter)
        for chapter in chapters
    }
    assert len(needs) > 46 and {name: found for name, found in needs.items() if found} == {}
