"""Putting a notebook in the form in which it is committed."""

from pathlib import Path

import nbformat
from nbformat import NotebookNode

from statbook.publish.drafts import write_whole
from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import (
    CLAIMS_TAG,
    KERNEL,
    LECTURE_TAG,
    Book,
    cells_to_run,
    has_tag,
    read_notebook,
)
from statbook.publish.running.execution import execute, kernel_threads


def refresh(book: Book, path: Path) -> None:
    """Run a notebook and save its text outputs, which the tests compare, and nothing heavier."""
    before, notebook = path.read_bytes(), read_notebook(path)
    with kernel_threads(1) as pool:
        run = pool.submit(execute, notebook, path, book.root, explorer_mode="").result()
    for count, (cell, outputs) in enumerate(
        zip(cells_to_run(notebook), run.outputs, strict=True), 1
    ):
        cell.metadata.pop("execution", None)  # the times of an earlier run
        cell.execution_count, cell.outputs = count, outputs
        for output in outputs:
            if "data" in output:
                output.data = {
                    kind: v for kind, v in output.data.items() if kind.startswith("text/")
                }
                if "data-variants=" in output.data.get("text/html", ""):
                    del output.data["text/html"]  # problems, which are new at each run
                output.metadata = {}
            if "execution_count" in output:
                output.execution_count = count
    for name in ("widgets", "jupytext"):
        notebook.metadata.pop(name, None)
    notebook.metadata.update(kernelspec=KERNEL, language_info={"name": "python"})
    fold(notebook)
    if path.read_bytes() != before:
        raise BookError(f"{path.name} was edited while it ran, so it is left as it is.")
    write_whole(path, f"{nbformat.writes(notebook)}\n".encode())


def fold(notebook: NotebookNode) -> None:
    """Make JupyterLab fold what the site hides: long code, solutions, slides and claims."""
    is_in_solution = False
    for cell in notebook.cells:
        if cell.cell_type != "code":
            is_in_solution |= "{solution-start}" in cell.source
            is_in_solution &= "{solution-end}" not in cell.source
            if has_tag(cell, LECTURE_TAG):
                cell.metadata["jp-MarkdownHeadingCollapsed"] = True
        elif is_in_solution:
            cell.metadata.update(
                collapsed=True, jupyter={"source_hidden": True, "outputs_hidden": True}
            )
        elif has_tag(cell, "hide-input", "remove-input", "remove-cell", CLAIMS_TAG):
            cell.metadata["jupyter"] = {"source_hidden": True}
