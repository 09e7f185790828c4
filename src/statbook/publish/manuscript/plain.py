"""From MyST to plain Markdown with folded answers, for VS Code, Colab and GitHub's preview."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import count
from textwrap import indent

import nbformat
from nbformat import NotebookNode

from statbook.publish.manuscript.book import FOLDED, has_tag
from statbook.publish.manuscript.chapter import Chapter, Directive, directives_in
from statbook.publish.manuscript.links import unlinked
from statbook.publish.manuscript.markdown import inline_html_of

QUOTED_TAG = "quoted"
"""Marks a cell of a solution, whose text an earlier cell now holds in its fold."""

# Code comes first, so that what looks like MyST within it is passed over.
_INLINE = re.compile(
    r"(?P<ticks>`+)(?s:.+?)(?P=ticks)"
    r"|(?<![\w\\])\{(?P<role>[\w:-]+)\}`(?P<content>[^`]+)`"
    r"|^\((?P<target>[\w:-]+)\)=$"
    r"|(?<=\$\$) *\((?P<equation>[\w:-]+)\)$",
    re.MULTILINE,
)


def plain_file(chapter: Chapter, *, keep_links: bool) -> bytes:
    """The chapter's page as a notebook, and so without its slides and claims."""
    cells = plain_cells(chapter, keep_links=keep_links)
    kept = [cell for cell in cells if not has_tag(cell, QUOTED_TAG)]
    return f"{nbformat.writes(NotebookNode(chapter.notebook, cells=kept))}\n".encode()


def plain_cells(chapter: Chapter, *, keep_links: bool) -> list[NotebookNode]:
    """One for each of the chapter's cells. Links to other pages need the book around them."""
    numbers = map(chapter.exercise_number, count(1))
    cells = list(_with_solutions_quoted(chapter.cells))
    for cell in cells:
        if cell.cell_type == "markdown":
            text = plain_markdown(cell.source, numbers)
            cell.source = text if keep_links else unlinked(text)
        elif has_tag(cell, "hide-input", "remove-input", "remove-cell"):
            cell.metadata = NotebookNode(cell.metadata, **FOLDED)
    return cells


def plain_markdown(myst: str, numbers: Iterator[str] | None = None) -> str:
    """Each exercise takes the next of `numbers`."""
    lines, pieces, at = myst.split("\n"), [], 0
    for block in directives_in(myst):
        start, stop = block.lines
        margin = re.split(r"[`~:]{3}", lines[start])[0]  # that of a list or a quotation
        text = plain_directive(block, numbers) + "\n\n"
        text = indent(text, re.sub(r"[^>\s]", " ", margin), lambda line: True)
        pieces += [_plain_prose("\n".join(lines[at:start])), margin + text[len(margin) : -1]]
        at = stop
    return "\n".join([*pieces, _plain_prose("\n".join(lines[at:]))]).strip("\n")


def plain_directive(block: Directive, numbers: Iterator[str] | None) -> str:
    return "\n\n".join(filter(None, _paragraphs(block, numbers)))


def folded(title: str, markdown: str) -> str:
    return f"{_fold_start(title)}\n\n{markdown}\n\n</details>"


def _paragraphs(block: Directive, numbers: Iterator[str] | None) -> list[str]:
    match block.kind:
        case "code" | "code-block" | "code-cell":
            return [_fenced(block.body, block.title)]
        case "include":
            return [f"See [{block.title}]({block.title})."]
        case "math":
            return [_anchor(block.label), f"$$\n{block.body}\n$$"]
    anchor, title = _anchor(block.label), _plain_prose(block.title)
    body = plain_markdown(block.body, numbers)
    match block.kind:
        case "exercise":
            name = f"Exercise {next(numbers, '') if numbers else ''}".strip()
            return [anchor, f"### {_titled(name, title)}", body]
        case "solution":
            return [anchor, folded("Solution", body)]
        case "solution-start":
            return [anchor, _fold_start("Solution"), body]
        case "solution-end":
            return ["</details>"]
        case "figure" | "image":
            return [anchor, f"![{block.options.get('alt', '')}]({title})", body]
    if block.kind not in ("admonition", "dropdown"):
        title = _titled(block.kind.removeprefix("prf:").capitalize(), title)
    if block.has_class("flashcard"):
        return [anchor, f"**{title}**", folded("Answer", body)]
    if block.has_class("dropdown") or block.kind == "dropdown":
        if "$" in title:  # within a line of HTML, not every viewer typesets it
            return [anchor, f"**{title}**", folded("Show", body)]
        return [anchor, folded(title, body)]
    # A > before each line would end up inside a formula of several lines.
    return [anchor, "<blockquote>", f"**{title}**", body, "</blockquote>"]


def _plain_prose(text: str) -> str:
    def replace(match: re.Match[str]) -> str:
        if match["role"]:
            return _role(match["role"], match["content"])
        if match["equation"]:
            return f"\n\n{_anchor(match['equation'])}*Equation {match['equation']}*\n"
        return _anchor(match["target"]) + "\n" if match["target"] else match[0]

    return _INLINE.sub(replace, text)


def _role(name: str, content: str) -> str:
    words, _, target = content.removesuffix(">").partition(" <")
    if name == "math":
        return f"${content}$"
    if name in ("ref", "numref", "prf:ref", "eq"):
        return f"[{words}](#{target or words})"
    return words


def _with_solutions_quoted(cells: Sequence[NotebookNode]) -> Iterator[NotebookNode]:
    """Not every viewer can fold a cell, so a solution's cells become text within its first."""
    first = None
    for original in cells:
        cell = NotebookNode(original)
        if first:
            first.source += f"\n\n{_quoted(cell)}"
            if "attachments" in cell:
                first.attachments = first.get("attachments", {}) | cell.attachments
            tags = [*cell.metadata.get("tags", ()), QUOTED_TAG]
            cell.metadata = NotebookNode(cell.metadata, tags=tags)
        if cell.cell_type == "markdown":
            for block in directives_in(original.source):
                if block.kind in ("solution-start", "solution-end"):
                    first = (first or cell) if block.kind == "solution-start" else None
            if has_tag(cell, QUOTED_TAG):
                cell.source = ""
        yield cell


def _quoted(cell: NotebookNode) -> str:
    if cell.cell_type != "code":
        return cell.source
    printed = "".join(map(_printed, cell.outputs)).rstrip()
    return _fenced(cell.source, "python") + (f"\n\n{_fenced(printed, 'text')}" if printed else "")


def _printed(output: NotebookNode) -> str:
    if output.output_type != "execute_result":
        return output.get("text", "")
    text = output.data.get("text/plain", "")
    return "" if text.startswith("<") else f"{text}\n"  # such as <Figure size 640x480>


def _fenced(code: str, language: str) -> str:
    fence = "`" + max(["``", *re.findall("`+", code)], key=len)
    return f"{fence}{language}\n{code}\n{fence}"


def _fold_start(title: str) -> str:
    return f"<details><summary>{inline_html_of(title)}</summary>"


def _anchor(label: str) -> str:
    return f'<a id="{escape(label)}"></a>' if label else ""


def _titled(name: str, title: str) -> str:
    return f"{name}: {title}" if title else name
