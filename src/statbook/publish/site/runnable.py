"""What a page needs in order to run its cells, and to give them back as a notebook."""

import json
from html import escape
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from statbook.publish.manuscript.book import KERNEL, has_tag
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.exercises import exercises_of, index_of, with_editors
from statbook.publish.manuscript.plain import plain_cells
from statbook.publish.running.cache import digest
from statbook.publish.site.figures import figures_folder
from statbook.runner.assets import data_script


def steps_of(chapter: Chapter) -> list[dict[str, Any]]:
    """What runs, in order. A check is no step of its own, but part of its starter's."""
    cells = chapter.cells
    steps: dict[int, dict[str, Any]] = {
        index: {
            "index": index,
            "id": cell.get("id") or digest(cell.source)[:8],
            "may_fail": has_tag(cell, "raises-exception"),
            "checks": [],
        }
        for index, cell in enumerate(cells)
        if cell.cell_type == "code" and not has_tag(cell, "skip-execution")
    }
    for exercise in exercises_of(chapter):
        own = {index_of(cell, cells) for cell in exercise.work + exercise.solution} & set(steps)
        for index in own:
            # One exercise left half done must not stand in the way of the next.
            id = f"{exercise.directive.label}/{steps[index]['id']}"
            steps[index] |= {"id": id, "may_fail": True}
        starters = sorted({index_of(cell, cells) for cell in exercise.starters} & own)
        for index in sorted({index_of(cell, cells) for cell in exercise.checks} & own):
            if earlier := [starter for starter in starters if starter < index]:
                steps[earlier[-1]]["checks"].append(steps.pop(index)["index"])
    return list(steps.values())


def runnable(chapter: Chapter, page: Path, name: str) -> Chapter:
    """The chapter, with its cells marked for the page's script. Writes its code beside `page`."""
    chapter = with_editors(chapter)
    cells, steps = [NotebookNode(cell) for cell in chapter.cells], steps_of(chapter)
    if not steps:
        return chapter
    script = data_script(_as_notebook(chapter))
    file = figures_folder(page) / f"notebook-{digest(script)[:12]}.js"
    file.write_text(script, encoding="utf-8")
    for step in steps:
        cell = cells[step["index"]]
        tags = [*cell.metadata.get("tags", ()), f"step-{step['index']}"]
        cell.metadata = NotebookNode(cell.metadata, tags=tags)
        for index in step["checks"]:
            cells[index].outputs = []  # its verdict on the starter code
    marker = (
        f'<div hidden class="sb-runnable" data-page="{escape(name)}" '
        f'data-notebook="{escape(file.relative_to(page.parent).as_posix())}" '
        f'data-steps="{escape(json.dumps(steps, separators=(",", ":")))}"></div>'
    )
    return chapter.with_cells([*cells, new_markdown_cell(marker)])


def _as_notebook(chapter: Chapter) -> dict[str, Any]:
    unrun: dict[str, Any] = {"outputs": [], "execution_count": None}
    cells = [
        {key: value for key, value in cell.items() if key != "id"}
        | (unrun if cell.cell_type == "code" else {})
        for cell in plain_cells(chapter, keep_links=False)
    ]
    return {"cells": cells, "metadata": {"kernelspec": KERNEL}, "nbformat": 4, "nbformat_minor": 4}
