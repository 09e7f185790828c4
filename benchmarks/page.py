"""Python in the page, in Chromium: Run beside JupyterLite, the frames of explorers, and memory.

It needs `make runtime`, and npm. JupyterLite is installed once, into _build/jupyterlite.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import time
from hashlib import sha256
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from zipfile import ZipFile

from benchmarks.timing import Cost, Reading
from statbook.publish.manuscript.book import Book, cells_to_run, read_notebook
from statbook.runner import runtime
from statbook.runner.library import library_files, zipped
from tests.browser.driving import chromium, is_elsewhere, served
from tests.browser.page_python import RUNTIME, outputs_of, steps_in, write_bare_page

BOOK = Book(RUNTIME.parent)
LITE = BOOK.builds / "jupyterlite"
# The last release for this series of Pyodide.
LITE_PINS = ["jupyterlite-core==0.6.4", "jupyterlite-pyodide-kernel==0.6.1"]
CELLS = {"first cell of chapter 7": ("7", "import "), "first fit of chapter 11": ("11", "sb.ols(")}
REPEATS = 3

# JupyterLite gets the library in its quickest way, which is not its installer. It loads the
# packages that a cell's text imports, so those that the library needs are named.
_LITE_PREAMBLE = """
if False: import matplotlib, pandas, scipy
import site, pyodide.http
library = await pyodide.http.pyfetch("/library.zip")
await library.unpack_archive(extract_dir=site.getsitepackages()[0])
"""
_WATCH_FOR_FREEZES = """window.freezes = [0];
new PerformanceObserver((list) => freezes.push(...list.getEntries().map((task) => task.duration)))
  .observe({type: "longtask"})"""
# Each move takes one control to its next value.
_TIME_FRAMES = """async ([id, controls]) => {
  const at = controls.map(({start}) => start), times = [];
  for (let move = 0; move < 15; move++) {
    const moved = move % controls.length;
    at[moved] = (at[moved] + 1) % controls[moved].keys.length;
    const setting = Object.fromEntries(controls.map(({name, keys}, k) => [name, keys[at[k]]]));
    const start = performance.now();
    const frame = await python.call("frame", {id, number: 0, request: JSON.stringify(setting)});
    times.push(performance.now() - start);
    if (JSON.parse(frame).error) throw new Error(JSON.parse(frame).error);
  }
  return times;
}"""
_CONTROLS = """import json; print(json.dumps([
    (value.function.__code__.co_filename[len("<cell "):-1], value.outline().controls)
    for value in list(globals().values()) if type(value).__name__ == "Explorer"
]))"""
_HEAP = "import pyodide_js; pyodide_js._module.HEAP8.length"


def readings():
    with chromium() as browser:
        yield from first_results(browser)
        yield from frames_and_memory(browser, BOOK.notebooks())


def first_results(browser):
    chapters = [chapter for chapter, _ in CELLS.values()]
    _call(sys.executable, "-m", "statbook", "build", *chapters, "--runtime", RUNTIME, cwd=BOOK.root)
    freezes = []
    with served(BOOK.builds / "chosen") as site, served(_jupyterlite()) as lite:
        for name, (chapter, sign) in CELLS.items():
            path, ours, theirs = BOOK.chapter(chapter), [], []
            sources = [cell.source for cell in cells_to_run(read_notebook(path))]
            sources = [
                code for code in sources if "sb.show(" not in code and "explore(" not in code
            ]
            sources = sources[: next(k for k, code in enumerate(sources, 1) if sign in code)]
            address = f"{site}/{path.relative_to(BOOK.root).with_suffix('.html').as_posix()}"
            for _ in range(REPEATS):
                seconds, result, freeze = _press_run(_new_page(browser), address, sources[-1])
                ours.append(seconds)
                freezes.append(freeze)
                theirs.append(_run_in_lite(_new_page(browser), lite, sources, result))
            job = f"Run to first result in the page: {name}"
            yield Reading(job, median(ours), "JupyterLite", median(theirs), 2)
    yield Cost("Longest freeze of the page while Python starts", max(freezes), "ms", 100)


def frames_and_memory(browser, notebooks):
    frames, heaps = {}, {}
    with TemporaryDirectory() as folder, served(folder) as address:
        write_bare_page(Path(folder))
        for path in notebooks:
            (page := _new_page(browser)).goto(address)
            pairs = steps_in(read_notebook(path))
            steps = [step for cell, step in pairs if "claims" not in cell.metadata.get("tags", ())]
            for count in range(1, len(steps) + 1):
                outputs_of(page, steps[:count])
            for id, controls in dict(_value(page, steps, _CONTROLS)).items():
                if controls:
                    times = page.evaluate(_TIME_FRAMES, [id, controls])
                    frames[f"{path.stem}, cell {id}"] = median(times)
            heaps[path.stem] = _value(page, [], _HEAP) / 1e6
            page.context.close()
    slowest, largest = max(frames, key=frames.get), max(heaps, key=heaps.get)
    job = "A frame from the page's Python"
    yield Cost(f"{job}: median of {len(frames)} explorers", median(frames.values()), "ms", 16)
    yield Cost(f"{job}: slowest, {slowest}", frames[slowest], "ms", 60)
    yield Cost(f"Heap after running every cell: largest, {largest}", heaps[largest], "MB", 300)


def _value(page, steps, code):
    outputs = outputs_of(page, [*steps, {"id": "asking", "code": code}])
    return json.loads("".join(output["text"] for output in outputs))


def _new_page(browser):
    """With nothing in its cache."""
    context = browser.new_context()
    context.route(is_elsewhere, lambda route: route.abort())
    context.set_default_timeout(300_000)
    return context.new_page()


def _press_run(page, address, source):
    page.goto(address)
    page.wait_for_load_state("networkidle")
    codes = page.locator(".sb-cell textarea").evaluate_all("all => all.map(({value}) => value)")
    cell = page.locator(".sb-cell").nth(codes.index(source.strip()))
    page.evaluate(_WATCH_FOR_FREEZES)
    start = time.perf_counter()
    cell.locator(".sb-run").dispatch_event("click")
    page.wait_for_function("document.querySelector('.sb-cell[aria-busy=false]')", polling=50)
    seconds = time.perf_counter() - start
    assert cell.locator(".sb-note").text_content().startswith("Done"), cell.inner_text()
    result = cell.locator(".sb-output").inner_text()
    freeze = max(page.evaluate("freezes"))
    page.context.close()
    return seconds, result, freeze


def _run_in_lite(page, address, sources, result):
    """The clock starts with the kernel, so the loading of JupyterLite's own page is not counted."""
    *earlier, last = sources
    query = [("kernel", "python"), ("code", "\n".join([_LITE_PREAMBLE, *earlier, last]))]
    with page.expect_worker():
        page.goto(f"{address}/repl/index.html?{urlencode(query)}", wait_until="commit")
    start = time.perf_counter()
    page.wait_for_function(
        """(words) => [...document.querySelectorAll(".jp-OutputArea")].some(({innerText}) =>
          innerText.includes("Traceback") || words.every((word) => innerText.includes(word)))""",
        arg=result.split(),
        polling=50,
    )
    seconds = time.perf_counter() - start
    assert "Traceback" not in (shown := page.locator(".jp-OutputArea").first.inner_text()), shown
    page.context.close()
    return seconds


def _jupyterlite():
    if not (site := LITE / "site").exists():
        shutil.rmtree(LITE, ignore_errors=True)
        _call(sys.executable, "-m", "venv", LITE)
        _call(LITE / "bin/pip", "install", *LITE_PINS)
        # It finds a runtime, and wheels that it would otherwise ask PyPI for, in these folders.
        ((source := LITE / "source") / "static").mkdir(parents=True)
        _whole_runtime(source / "static/pyodide")
        _call(LITE / "bin/pip", "download", "--no-deps", "--dest", source / "pypi", "comm==0.2.2")
        _call(LITE / "bin/jupyter-lite", "build", "--apps=repl", cwd=source)
        (source / "_output").rename(site)
    (site / "library.zip").write_bytes(zipped(library_files()))
    return site


def _whole_runtime(folder):
    """JupyterLite also needs IPython and more, which are checked against the makers' lock file."""
    _call("npm", "pack", f"pyodide@{runtime.VERSION}", cwd=LITE)
    with tarfile.open(next(LITE.glob("*.tgz"))) as package:
        package.extractall(LITE, filter="data")
    (LITE / "package").rename(folder)
    lock = json.loads((folder / "pyodide-lock.json").read_bytes())["packages"].values()
    names = {entry["sha256"]: entry["file_name"] for entry in lock}
    with runtime.carrier() as path, ZipFile(path) as archive:
        for content in map(archive.read, archive.namelist()):
            if name := names.get(sha256(content).hexdigest()):
                (folder / name).write_bytes(content)


def _call(*command, cwd=None):
    subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.DEVNULL)
