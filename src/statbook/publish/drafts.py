"""Writing a file so that an interruption leaves the old one or the new one, and never half."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex


def write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Where writing is denied on Windows, `tempfile` would go on trying other names for hours."""
    (folder := parent / f".statbook-{token_hex(8)}").mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)
