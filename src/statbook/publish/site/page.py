"""From an executed notebook to the notebook that Sphinx turns into a page."""

from copy import deepcopy
from html import escape
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from statbook.publish.course.terms import with_term_anchors
from statbook.publish.manuscript.chapter import Chapter

# Every chapter uses these, so listing them would tell the reader nothing.
_FURNITURE = {"Choice", "NewSample", "Question", "Slider", "answer_box", "datasets", "explore"} | {
    *("check", "quiz", "show", "show_source", "use_style"),
    *("Drag", "Draws", "Guess", "Steps"),
    *("Number", "Variant", "practice", "problem", "redraw_if"),
}


def for_the_page(chapter: Chapter, deck: Path | None) -> NotebookNode:
    """Leave out the slides and the claims; add the anchors and links that only the site has."""
    page = NotebookNode(chapter.notebook, cells=[], metadata=deepcopy(chapter.notebook.metadata))
    page.metadata.pop("widgets", None)
    page.metadata.setdefault("language_info", {"name": "python"})
    anchored: set[str] = set()
    for original in chapter.cells:
        cell = NotebookNode(original)
        if cell.cell_type == "markdown":
            cell.source = with_term_anchors(cell.source, anchored)
        if deck and original is chapter.opening:
            title, _, rest = cell.source.partition("\n")
            link = f'<p class="sb-deck-link"><a href="{escape(deck.name)}">Lecture slides</a></p>'
            cell.source = f"{title}\n\n{link}\n\n{rest}"
        if topics := {f"topic-{name}" for name in cell.metadata.get("topics", ())} - anchored:
            anchored |= topics
            anchors = "".join(f'<div id="{escape(topic)}"></div>' for topic in sorted(topics))
            page.cells.append(new_markdown_cell(anchors))
        page.cells.append(cell)
    if chapter.number and (calls := [name for name in chapter.calls if name not in _FURNITURE]):
        listed = ", ".join(f"`sb.{name}`" for name in calls)
        page.cells.append(new_markdown_cell(f"Library calls used in this chapter: {listed}."))
    page.nbformat_minor = 4  # so that cells need no ids, which would differ from build to build
    for cell in page.cells:
        cell.pop("id", None)
    return page
