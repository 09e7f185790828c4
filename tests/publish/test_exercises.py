from pathlib import Path

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.exercises import with_editors
from statbook.publish.site.runnable import steps_of

HIDDEN = {"tags": ["remove-input"]}
CELLS = [
    new_markdown_cell("# 1. One"),
    new_code_cell("x = 1", id="x"),
    new_markdown_cell(
        "```{exercise} Bare\n:label: ex-bare\n\nAsk.\n```\n\n"
        "```{solution-start} ex-bare\n:class: dropdown\n\nSecret.\n```"
    ),
    new_code_cell("secret = 1", id="s1"),
    new_markdown_cell(
        "```{solution-end}\n```\n\n```{exercise} Parts\n:label: ex-parts\n\nAsk.\n```"
    ),
    new_code_cell("a = ...", id="a"),
    new_code_cell("sb.check('a', 1)", metadata=HIDDEN),
    new_markdown_cell("(b) More.\n\n```{admonition} Hint\n:class: dropdown hint\n\nAdd.\n```"),
    new_code_cell("b = ...", id="b"),
    new_code_cell("sb.check('b', 2)", metadata=HIDDEN),
    new_markdown_cell("```{solution} ex-parts\n:class: dropdown\n\nSecret.\n```"),
    new_markdown_cell("```{exercise} Unsolved\n:label: ex-unsolved\n\nAsk.\n```"),
    new_code_cell("secret = 2", id="after"),
]
CHAPTER = Chapter(Path("01-one.ipynb"), new_notebook(cells=CELLS))


def test_each_check_goes_with_its_starter_and_a_bare_exercise_gets_an_editor():
    chapter = with_editors(CHAPTER)
    steps = [
        (step["id"], step["may_fail"], [chapter.cells[k].source for k in step["checks"]])
        for step in steps_of(chapter)
    ]
    assert steps == [
        ("x", False, []),
        ("ex-bare/blank", True, []),
        ("ex-bare/s1", True, []),
        ("ex-parts/a", True, ["sb.check('a', 1)"]),
        ("ex-parts/b", True, ["sb.check('b', 2)"]),
        ("after", False, []),
    ]
