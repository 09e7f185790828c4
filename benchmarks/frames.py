"""The time that Python takes over one frame, for every explorer of the book."""

import io
import time
from contextlib import redirect_stdout
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from unittest.mock import patch

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np

import statbook as sb
from benchmarks.timing import Cost
from statbook.explorer.explorer import Explorer
from statbook.explorer.frames import pack
from statbook.publish.manuscript.book import Book, cells_to_run, read_notebook

BOOK = Book(Path(__file__).parents[1])
# A live slider has 60 ms, of which the trip to the kernel and back, and painting, take about 15.
BUDGET_MS = 45
_MOVES = 15


def readings():
    times = {f"{name} ({path.stem})": ms for (path, name), ms in frame_times().items()}
    return slowest_and_median("Python per frame", times, BUDGET_MS)


def slowest_and_median(job, milliseconds, budget):
    name = max(milliseconds, key=milliseconds.get)
    yield Cost(f"{job}, the slowest: {name}", milliseconds[name], "ms", budget)
    middle = median(milliseconds.values())
    yield Cost(f"{job}: median of {len(milliseconds)} explorers", middle, "ms", budget)


@cache
def frame_times():
    """Median milliseconds of CPU time, by notebook and explorer."""
    return {
        (path, explorer.name): 1e3 * median(_times_of_moves(explorer))
        for path in BOOK.notebooks()
        for explorer in explorers_of(path)
        if explorer.controls
    }


def explorers_of(path):
    """Run a notebook here, and hand over each explorer before later cells change its variables."""
    sources = [cell.source for cell in cells_to_run(read_notebook(path))]
    while sources and "sb.explore(" not in sources[-1]:
        sources.pop()
    variables, seen = {"__name__": "__main__", "display": print}, set()
    plt.switch_backend("agg")
    with mpl.rc_context(), patch.object(sb, "show", lambda figure, **_: plt.close(figure)):
        for source in sources:
            with redirect_stdout(io.StringIO()):
                exec(source, variables)
            found = [value for value in variables.values() if isinstance(value, Explorer)]
            yield from (explorer for explorer in found if explorer not in seen)
            seen.update(found)


def _times_of_moves(explorer):
    """Each move takes one control to a new place, so that no frame repeats the one before."""
    rng, setting, names = np.random.default_rng(0), dict(explorer.start), list(explorer.controls)
    for name in islice(cycle(names), _MOVES):
        others = [key for key in explorer.controls[name].keys if key != setting[name]]
        setting[name] = str(rng.choice(others))
        start = time.process_time()
        pack([explorer.frame(setting)])
        yield time.process_time() - start
