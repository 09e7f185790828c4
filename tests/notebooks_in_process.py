"""Every notebook's cells, explorers and claims, in half the time that kernels would take.

Only `make lowest` collects this, since `make test` runs the notebooks with nbval.
"""

from contextlib import suppress
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

NOTEBOOKS = [
    path
    for path in sorted(Path(__file__).parents[1].glob("book/**/*.ipynb"))
    if path.parent.name != ".ipynb_checkpoints"
]


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_runs(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    names = {}
    with plt.rc_context():
        for cell in nbformat.read(path, as_version=4).cells:
            tags = cell.metadata.get("tags", ())
            if cell.cell_type == "code" and "skip-execution" not in tags:
                with suppress(*[Exception] * ("raises-exception" in tags)):
                    exec(cell.source, names)
    plt.close("all")
