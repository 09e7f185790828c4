"""Running a notebook's cells in a fresh kernel."""

import asyncio
import json
import os
import re
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_notebook

from statbook.explorer.modes import MODE_VARIABLE
from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import cells_to_run, has_tag

_SECONDS_PER_CELL = 600
# Notebooks run side by side, so threads within one would only compete.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
_PROVENANCE = "__import__('importlib').import_module('statbook.publish.running.provenance')"
_stopping = Event()


@dataclass(frozen=True)
class Run:
    """The outputs of each of `cells_to_run`, and the fingerprint of each file that was read."""

    outputs: list[list[Any]]
    inputs: dict[str, str]


@contextmanager
def kernel_threads(count: int) -> Iterator[ThreadPoolExecutor]:
    """Threads to `execute` in. Leaving early, as Ctrl-C does, stops the notebooks that are running.

    In the main thread, nbclient would take Ctrl-C for itself, and fail with a traceback.
    """
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        _stopping.set()
        pool.shutdown(cancel_futures=True)
        _stopping.clear()


def execute(notebook: NotebookNode, path: Path, book_root: Path, *, explorer_mode: str) -> Run:
    """Run a notebook in its own folder, with this very Python. Any error is a `BookError`."""
    cells = [new_code_cell(cell.source, metadata=cell.metadata) for cell in cells_to_run(notebook)]
    if not cells:
        return Run([], {})
    watch = new_code_cell(f"{_PROVENANCE}.watch({str(book_root)!r})")
    report = new_code_cell(f"{_PROVENANCE}.report()")
    running = new_notebook(cells=[watch, *cells, report])
    # With no folders to search, "python3" is the running interpreter and not a user's own kernel.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = NotebookClient(
        running, manager, timeout=_SECONDS_PER_CELL, coalesce_streams=True, record_timing=False
    )
    environment = os.environ | _ONE_THREAD | {MODE_VARIABLE: explorer_mode}
    environment.pop("MPLBACKEND", None)
    try:
        asyncio.run(_run(client, manager, path.parent, environment))
    except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
        raise BookError(f"{path.stem} failed. {_without_colour(str(error))}") from None

    # An error in a widget's callback, or in displaying a value, does not fail its cell.
    outputs = [
        out for cell in cells if not has_tag(cell, "raises-exception") for out in cell.outputs
    ]
    for state in client.widget_state.values():
        outputs += state.get("outputs", [])
    for output in outputs:
        if output["output_type"] == "error":
            trace = _without_colour("\n".join(output["traceback"]))
            raise BookError(f"{path.stem} failed while displaying an output.\n{trace}")
    return Run([cell.outputs for cell in cells], json.loads(report.outputs[0].text))


async def _run(
    client: NotebookClient, manager: AsyncKernelManager, folder: Path, environment: dict[str, str]
) -> None:
    running = asyncio.create_task(
        client.async_execute(
            cwd=str(folder), env=environment, stderr=subprocess.DEVNULL, cleanup_kc=True
        )
    )
    while not running.done():
        await asyncio.wait([running], timeout=0.1)
        # nbclient tidies up after a kernel that dies in a cell, but not one that dies starting.
        if _stopping.is_set() and client.code_cells_executed and manager.provisioner:
            await manager.provisioner.kill()
    await running


def _without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[\d;]*m", "", text)
