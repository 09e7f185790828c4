"""What docs/writing-a-chapter.md asks of a chapter so that a beginner can finish it."""

import ast
import re
from itertools import takewhile

import pytest

from statbook.publish.manuscript.book import has_tag
from tests.test_chapters import CHAPTERS, NOTEBOOKS, text_of


def core_of(name):
    return list(takewhile(lambda cell: "## Going deeper" not in cell.source, NOTEBOOKS[name].cells))


def names_in(cell):
    """Those that the cell reads, and those that it gives a value."""
    read, bound = set(), set()
    for node in ast.walk(ast.parse(cell.source)):
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                read.add(name)
            case ast.Name(id=name) | ast.FunctionDef(name=name) | ast.arg(arg=name):
                bound.add(name)
            case ast.alias():
                bound.add(node.asname or node.name)
    return read, bound


def option_lengths(name):
    """For each quiz question, the length of the right option and of the longest wrong one."""
    [quiz] = (cell.source for cell in NOTEBOOKS[name].cells if "sb.quiz(" in cell.source)
    for node in ast.walk(ast.parse(quiz)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "sb.Question":
            options = {keyword.arg: keyword.value for keyword in node.keywords}
            wrong = max(len(ast.unparse(option)) for option in options["wrong"].keys)
            yield len(ast.unparse(options["right"].elts[0])), wrong


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_short_core_comes_before_the_summary_and_the_depth(name):
    core, summary, rest = text_of(name, "markdown").partition("\n## Summary")
    assert summary and "\n## Going deeper" in rest
    assert len(core.split()) <= 3000
    assert core.count(":class: misconception") <= 2


@pytest.mark.parametrize("name", CHAPTERS)
def test_visible_code_in_the_core_takes_no_name_from_folded_code(name):
    folded, visible = set(), set()
    for cell in (cell for cell in core_of(name) if cell.cell_type == "code"):
        read, bound = names_in(cell)
        if has_tag(cell, "hide-input", "remove-input", "remove-cell"):
            folded |= bound
        else:
            visible |= bound
            assert read & folded <= visible, cell.source


@pytest.mark.parametrize("name", CHAPTERS)
def test_has_graded_exercises_with_hints_and_checks(name):
    prose = text_of(name, "markdown")
    titles = re.findall(r"\{exercise\} (.*)", prose)
    kinds = [re.search("warm-up|guided|theory|open", title.lower()) for title in titles]
    assert len(titles) >= 7 and all(kinds), titles
    assert {"warm-up", "guided", "open"} <= {kind[0] for kind in kinds}
    assert prose.count(":class: dropdown hint") >= 4
    assert text_of(name, "code").count("sb.check(") >= 3


@pytest.mark.parametrize("name", CHAPTERS)
def test_the_longest_option_is_no_guide_to_the_right_one(name):
    is_longest = [right > wrong for right, wrong in option_lengths(name)]
    assert len(is_longest) >= 6 and sum(is_longest) <= len(is_longest) / 2
