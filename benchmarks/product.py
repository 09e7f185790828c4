"""What a reader waits for before any slider moves: import, a first fit, builds and page loads."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import nbformat

from benchmarks.timing import Cost, Reading
from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.site.figures import THUMBNAIL, figures_folder
from statbook.publish.starter import copy_book

_ARRAYS = "import numpy as np; X, y = np.vander(np.arange(9.0), 2), np.arange(9.0) ** 2"
_FRAME = "import pandas as pd; d = pd.DataFrame({'x': range(9), 'y': [k * k for k in range(9)]})"
_FIRST_FITS = {
    "arrays": (
        f"{_ARRAYS}; import statbook as sb; slope = sb.least_squares(X, y).coef[0]",
        f"{_ARRAYS}; from statsmodels.regression.linear_model import OLS;"
        "slope = OLS(y, X).fit().params[0]",
    ),
    "formula": (
        f"{_FRAME}; import statbook as sb; slope = sb.ols('y ~ x', d).coef['x']",
        f"{_FRAME}; from statsmodels.formula.api import ols;"
        "slope = ols('y ~ x', d).fit().params['x']",
    ),
}


def readings():
    for door, programs in _FIRST_FITS.items():
        checked = [f"{program}; assert abs(slope - 8) < 1e-9" for program in programs]
        ours, theirs = (median(_seconds("-c", code) for _ in range(5)) for code in checked)
        yield Reading(f"Start Python, import and fit once: {door}", ours, "statsmodels", theirs, 2)

    with tempfile.TemporaryDirectory() as folder:
        copy_book((book := Book(Path(folder))).root)

        def build():
            return _seconds("-m", "statbook", "build", cwd=folder)

        yield Cost("Build the whole book from cold", build(), "s", 300)
        yield Cost("Build with nothing changed", build(), "s")
        for chapter in ("7", "36"):
            notebook = read_notebook(path := book.chapter(chapter))
            next(cell for cell in notebook.cells if cell.cell_type == "code").source += "\n# edited"
            nbformat.write(notebook, path)
            yield Cost(f"Build after editing the code of chapter {chapter}", build(), "s", 20)

        pages = (book.site / path.relative_to(book.root) for path in book.notebooks())
        heaviest = max((page.with_suffix(".html") for page in pages), key=_megabytes)
        name = f"Heaviest page, with every frame and still: {heaviest.stem}"
        yield Cost(name, _megabytes(heaviest), "MB", 1)


def _seconds(*arguments, cwd=None):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=cwd, check=True, capture_output=True)
    return time.perf_counter() - start


def _megabytes(page):
    figures = [path for path in figures_folder(page).iterdir() if THUMBNAIL not in path.name]
    return sum(path.stat().st_size for path in [page, *figures]) / 1e6
