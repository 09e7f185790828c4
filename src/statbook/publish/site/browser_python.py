"""The files with which a site runs its cells: our scripts, the library, and perhaps Pyodide."""

import shutil
from contextlib import suppress
from pathlib import Path

from statbook.publish.drafts import write_whole
from statbook.publish.errors import BookError
from statbook.publish.running.cache import digest
from statbook.publish.running.provenance import fingerprint
from statbook.runner import runtime
from statbook.runner.assets import asset, library_script, page_script
from statbook.runner.library import library_files, zipped

_BESIDE = "pyodide"


def check_runtime(folder: Path) -> None:
    if lacking := runtime.lacking(folder):
        others = f", nor of {len(lacking) - 1} other file(s)" if lacking[1:] else ""
        raise BookError(
            f"{folder} has no genuine copy of {lacking[0]}{others}, from Pyodide {runtime.VERSION}."
            f" To fill it, run: python -m statbook.runner.runtime {folder}"
        )


def place_runtime(site: Path, folder: Path | None) -> None:
    """Copy Pyodide from a checked `folder` to beside the site. With none, remove any copy."""
    beside = site / _BESIDE
    if folder is None:
        for name in runtime.FILES:
            (beside / name).unlink(missing_ok=True)
        with suppress(OSError):
            beside.rmdir()
    elif folder.resolve() != beside.resolve():
        beside.mkdir(parents=True, exist_ok=True)
        for name in runtime.FILES:
            shutil.copyfile(folder / name, beside / name)
    write_runner(site)


def write_runner(site: Path) -> None:
    """Pages use the Pyodide that is beside the site, or else that on its makers' host."""
    folder, paths = site / "_static" / "statbook", library_files()
    version = digest({name: fingerprint(path) for name, path in paths.items()})
    library = folder / f"library-{version[:12]}.js"
    if not library.exists():
        for older in folder.glob("library-*.js"):
            older.unlink()
        write_whole(library, library_script(zipped(paths)).encode())
    is_beside = all((site / _BESIDE / name).exists() for name in runtime.FILES)
    source = f"../../{_BESIDE}/" if is_beside else runtime.HOST
    script = page_script(runtime=source, library=library.name)
    (folder / "runner.js").write_text(script, encoding="utf-8")
    (folder / "runner.css").write_text(asset("runner.css"), encoding="utf-8")
