"""The results of the notebooks, kept between builds and never stale."""

import json
import os
import sys
from collections.abc import Sequence
from concurrent.futures import as_completed
from hashlib import sha256
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from tqdm import tqdm

from statbook.explorer.modes import STORE
from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import cells_to_run, has_tag, read_notebook
from statbook.publish.running.execution import execute, kernel_threads
from statbook.publish.running.provenance import fingerprint

_MOST_KERNELS = 8


class Cache:
    """A result stands while the code cells, the files they read and the packages are unchanged."""

    def __init__(self, book_root: Path, folder: Path) -> None:
        self._root, self._folder = book_root, folder
        packages = sorted(f"{package.name} {package.version}" for package in distributions())
        runner = fingerprint(Path(__file__).with_name("execution.py"))
        self.environment = digest([sys.version, str(book_root), runner, packages])

    def update(self, paths: Sequence[Path]) -> None:
        """Run the notebooks that need it. If some fail, the others' results are still kept."""
        stale = [path for path in paths if not self._is_current(path)]
        if not stale:
            return
        failures = []
        with (
            tqdm(total=len(stale), desc="Running notebooks", unit="notebook") as progress,
            kernel_threads(min(os.cpu_count() or 1, _MOST_KERNELS)) as pool,
        ):
            running = {pool.submit(self._run, path): path for path in stale}
            for finished in as_completed(running):
                progress.set_postfix_str(running[finished].stem, refresh=False)
                progress.update()
                try:
                    finished.result()
                except BookError as error:
                    failures.append(str(error))
        if failures:
            raise BookError("\n\n".join(failures))

    def version(self, path: Path) -> str:
        """Changes whenever the notebook's file or its results do."""
        return digest([fingerprint(path), fingerprint(self._file(path, "key"))])

    def executed(self, path: Path) -> NotebookNode:
        """The notebook as it now reads, with the stored outputs of its code."""
        notebook = read_notebook(path)
        if self._load(path, "key")["code"] != self._code_key(notebook):
            raise BookError(f"{path.stem} was edited during the build. Build again.")
        for cell, outputs in zip(cells_to_run(notebook), self._load(path, "outputs"), strict=True):
            cell.outputs = nbformat.from_dict(outputs)
        return notebook

    def _run(self, path: Path) -> None:
        notebook = read_notebook(path)
        self._file(path, "key").unlink(missing_ok=True)
        run = execute(notebook, path, self._root, explorer_mode=STORE)
        # The key goes last, so that an interrupted build leaves nothing that looks current.
        self._save(path, "outputs", run.outputs)
        self._save(path, "key", {"code": self._code_key(notebook), "inputs": run.inputs})

    def _is_current(self, path: Path) -> bool:
        code = self._code_key(read_notebook(path))
        try:
            key = self._load(path, "key")
        except (OSError, ValueError):
            return False
        inputs = key["inputs"].items()
        return key["code"] == code and all(fingerprint(Path(name)) == was for name, was in inputs)

    def _code_key(self, notebook: NotebookNode) -> str:
        code = [
            (cell.source, has_tag(cell, "raises-exception"), has_tag(cell, "skip-execution"))
            for cell in cells_to_run(notebook)
        ]
        return digest([self.environment, code])

    def _file(self, path: Path, part: str) -> Path:
        return self._folder / path.relative_to(self._root).with_suffix(f".{part}.json")

    def _load(self, path: Path, part: str) -> Any:
        return json.loads(self._file(path, part).read_bytes())

    def _save(self, path: Path, part: str, value: object) -> None:
        self._file(path, part).parent.mkdir(parents=True, exist_ok=True)
        self._file(path, part).write_text(json.dumps(value), encoding="utf-8")


def digest(value: object) -> str:
    return sha256(json.dumps(value).encode()).hexdigest()
