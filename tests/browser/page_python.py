"""The page's Python with no page around it. The benchmarks use this too."""

import json
from pathlib import Path

from statbook.runner import runtime
from statbook.runner.assets import asset, library_script
from statbook.runner.library import library_files, zipped

RUNTIME = Path(__file__).parents[2] / ".runtime"


def write_bare_page(folder):
    """A page, to be served, whose `python` is that of python.js."""
    (folder / "pyodide").symlink_to(RUNTIME)
    (folder / "library.js").write_text(library_script(zipped(library_files())))
    pins = {"folder": "pyodide/", "library": "library.js", "version": runtime.VERSION}
    parts = [f"const RUNTIME = {json.dumps(pins | {'files': runtime.FILES})};"]
    parts += [asset("dom.js"), asset("python.js"), "window.python = new Python();"]
    (folder / "bare.js").write_text("\n".join(parts), encoding="utf-8")
    (folder / "index.html").write_text('<meta charset="utf-8"><script src="bare.js"></script>')


def steps_in(notebook):
    """Every code cell, with its step: the claims too, but not the problems, which a page stores."""
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    cells = [cell for cell in cells if "sb.practice(" not in cell.source]
    return [
        (cell, {"id": str(k), "code": cell.source, "may_fail": "raises-exception" in tags})
        for k, cell in enumerate(cells)
        if "skip-execution" not in (tags := cell.metadata.get("tags", ()))
    ]


def outputs_of(page, steps):
    """What the last of the steps shows."""
    return page.evaluate(
        """async (steps) => {
          const news = [];
          const failure = await python.call("run", {steps}, (more) => news.push(more));
          if (failure) throw new Error(failure.error);
          return news.filter(({kind}) => kind);
        }""",
        steps,
    )
