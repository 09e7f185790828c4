"""Which files a notebook read, so that it runs again when, and only when, one of them changes.

`watch` and `report` run inside the notebook's kernel. Installed packages are left out here, since
the cache knows their versions.
"""

import json
import os
import sys
from contextlib import suppress
from hashlib import sha256
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

_LIBRARY = Path(__file__).parents[2]
_SYSTEM = (sys.prefix, sys.base_prefix, "/proc", "/sys", "/dev", "/etc", "/usr")
_seen: dict[str, str] = {}


def fingerprint(path: Path) -> str:
    """A digest of a file's bytes or a folder's names. A missing file has one too."""
    try:
        content = (
            "\n".join(sorted(os.listdir(path))).encode() if path.is_dir() else path.read_bytes()
        )
    except OSError:
        return "unreadable"
    return sha256(content).hexdigest()


def watch(book_root: str) -> None:
    """From now on, note each input as it was when first read."""

    scratch: list[str] = []  # folders that the notebook made, so what is in them is its own work

    def note(name: str) -> None:
        if name.endswith(".pyc"):
            with suppress(ValueError):
                name = source_from_cache(name)
        path = Path(os.path.abspath(name))
        is_own = any(path.is_relative_to(folder) for folder in scratch)
        if str(path) not in _seen and not is_own and _is_input(path, Path(book_root)):
            _seen[str(path)] = ""  # taking the fingerprint opens the file again
            _seen[str(path)] = fingerprint(path)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "tempfile.mkdtemp":
            scratch.append(os.path.abspath(os.fsdecode(arguments[0])))
        is_read = event == "open" and not arguments[2] & (os.O_WRONLY | os.O_CREAT)
        is_listing = event == "os.scandir" or (
            # Python lists folders to find modules, which says nothing about the results.
            event == "os.listdir" and "importlib" not in sys._getframe(1).f_code.co_filename
        )
        if (is_read or is_listing) and isinstance(arguments[0], str | os.PathLike):
            name = os.fspath(arguments[0])
            # The data sets are listed only to check a name; the one loaded is noted anyway.
            if is_read or not Path(name).is_relative_to(_LIBRARY):
                note(name)

    for module in list(sys.modules.values()):
        note(getattr(module, "__file__", None) or os.devnull)
    sys.addaudithook(audit)


def report() -> None:
    print(json.dumps(_seen))


def _is_input(path: Path, book_root: Path) -> bool:
    if path.is_relative_to(_LIBRARY):
        return True
    if path.is_relative_to(book_root):
        return not path.is_relative_to(sys.prefix)
    is_hidden = any(part.startswith(".") for part in path.parts)
    return not is_hidden and not any(path.is_relative_to(folder) for folder in _SYSTEM)
