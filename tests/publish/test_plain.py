"""The book in plain Markdown, as a viewer that knows no MyST shows it."""

import re
from pathlib import Path

import nbformat
import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.exercises import exercises_of, with_editors
from statbook.publish.manuscript.plain import plain_file, plain_markdown

ROOT = Path(__file__).parents[2]
VIEWER = MarkdownIt("commonmark").enable("table").use(dollarmath_plugin, double_inline=True)
MYST = r"language-\{|:::|^(<p>)?:\w+:|\{[\w:]+\}<code>|\{\{ *[\w-]+ *\}\}|^<p>\(\S+\)=|\$\$"


@pytest.mark.parametrize("path", Book(ROOT).notebooks(), ids=lambda path: path.stem)
def test_no_myst_is_left_and_every_answer_is_folded(path):
    chapter = Chapter(path, read_notebook(path))
    nbformat.validate(plain := nbformat.reads(plain_file(chapter, keep_links=False).decode(), 4))
    prose = [cell.source for cell in plain.cells if cell.cell_type == "markdown"]
    assert all(text.count("<details>") == text.count("</details>") for text in prose)
    text = "\n\n".join(prose)
    assert not re.findall(MYST, VIEWER.render(text), re.MULTILINE)
    assert not re.findall(r"\]\([^:)]*\.(?:ipynb|md)", text)
    assert all(f'id="{label}"' in text for label in re.findall(r"\]\(#(.*?)\)", text))

    in_view = re.sub(r"<details>.*?</details>", "", text, flags=re.DOTALL)
    assert all(f"**{card.title}**" in in_view for card in chapter.flashcards)
    for block in chapter.directives:
        if block.has_class("dropdown") and "](" not in block.body:
            assert block.body in text and block.body not in in_view
    code = [cell.source for cell in plain.cells if cell.cell_type == "code"]
    solutions = [cell for one in exercises_of(with_editors(chapter)) for cell in one.solution]
    assert all(cell.source in text and cell.source not in in_view for cell in solutions)
    assert len(code) + len(solutions) == sum(cell.cell_type == "code" for cell in chapter.cells)


@pytest.mark.parametrize(
    ("myst", "plain"),
    [
        ("See {ref}`this <a>`, {math}`x^2` and {doc}`b`.", "See [this](#a), $x^2$ and b."),
        ("Write `{note}` or `x`, $\\bar{x}$`y`.", "Write `{note}` or `x`, $\\bar{x}$`y`."),
        ("````md\n```{note}\n{ref}`a`\n```\n````", "````md\n```{note}\n{ref}`a`\n```\n````"),
        ("(a)=\n## Title", '<a id="a"></a>\n\n## Title'),
        ("$$x$$ (a)", '$$x$$\n\n<a id="a"></a>*Equation a*'),
        ("```{figure} a.png\n:alt: A\n\nCaption\n```", "![A](a.png)\n\nCaption"),
        (
            "::::{note}\n```{math}\nx\n```\n::::",
            "<blockquote>\n\n**Note**\n\n$$\nx\n$$\n\n</blockquote>",
        ),
        (
            "1. A\n\n   ```{dropdown} x < y\n   B\n   ```",
            "1. A\n\n   <details><summary>x &lt; y</summary>\n   \n   B\n   \n   </details>\n   ",
        ),
    ],
)
def test_markup_that_an_author_may_add(myst, plain):
    assert plain_markdown(myst) == plain
