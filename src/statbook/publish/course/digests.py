"""One kind of thing from every chapter, gathered: formulas, misconceptions, equivalent calls."""

import re
from collections.abc import Iterator

from docutils import nodes
from sphinx.application import Sphinx

from statbook.publish.course.page import Page
from statbook.publish.manuscript.markdown import literal

_CALLS_TABLE = re.compile(r"^\| Job \| statbook \|.*\n(?:\|.*\n?)+", re.MULTILINE)


def formulas(page: Page) -> Iterator[str]:
    """Each definition and result that displays a formula, whole, to keep its conditions."""
    for chapter in page.chapters:
        statements = [d for d in chapter.directives if d.kind.startswith("prf:") and "$$" in d.body]
        if statements:
            yield page.heading(chapter)
        for statement in statements:
            title = page.link(chapter, statement.title or "Result", statement.label)
            yield f"<b>{title}.</b>\n{page.quote(chapter, statement.body.replace('***', '*'))}"


def misconceptions(page: Page) -> Iterator[str]:
    for caption, chapters in page.by_part():
        yield f"## {literal(caption)}"
        yield "\n".join(
            f"- {page.link(chapter, myth.title, nodes.make_id(myth.label))} "
            f"(chapter&nbsp;{chapter.number})"
            for chapter in chapters
            for myth in chapter.directives
            if myth.has_class("misconception")
        )


def equivalents(page: Page) -> Iterator[str]:
    for chapter in page.numbered:
        if tables := _CALLS_TABLE.findall(chapter.prose):
            yield page.heading(chapter)
            yield from (page.quote(chapter, table) for table in tables)
            yield f"See {page.link(chapter, f'chapter {chapter.number}', _summary(chapter.prose))}."


def mark_tables_of_calls(app: Sphinx, doctree: nodes.document) -> None:
    """Four columns of code do not fit a phone, so `course.css` stacks them there."""
    for table in doctree.findall(nodes.table):
        if table.astext().split()[:2] == ["Job", "statbook"]:
            table["classes"].append("sb-calls")


def _summary(prose: str) -> str:
    return "summary" if "\n## Summary\n" in prose else ""
