"""The package as a reader gets it: a wheel, unpacked outside the checkout."""

import os
import re
import subprocess
import sys
import zipfile
from importlib.metadata import distribution, packages_distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from statbook.publish.manuscript.book import Book, cells_to_run, read_notebook

ROOT = Path(__file__).parents[2]
_BLOCKER = """
import sys

class Blocker:
    def find_spec(name, path, target=None):
        if name in {absent}:
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Blocker)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(folder)
    return folder


def needed_by(name, found):
    """A package and all that it requires, with no extras."""
    if (name := canonicalize_name(name)) not in found:
        found.add(name)
        for requirement in map(Requirement, distribution(name).requires or ()):
            if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
                needed_by(requirement.name, found)
    return found


def without_extras(installed, code, folder):
    """Run code against the wheel, unable to import any package that only an extra brings."""
    base = needed_by("statbook", set())
    absent = [
        module
        for module, owners in packages_distributions().items()
        if module not in sys.stdlib_module_names and not base & set(map(canonicalize_name, owners))
    ]
    prelude = _BLOCKER.format(absent=absent)
    environment = os.environ | {"PYTHONPATH": str(installed), "MPLBACKEND": "agg"}
    environment.pop("STATBOOK_EXPLORERS")
    return subprocess.run(
        [sys.executable, "-"],
        input=prelude + code,
        cwd=folder,
        env=environment,
        capture_output=True,
        encoding="utf-8",
    )


def test_the_wheel_has_every_file_of_the_package(installed):
    files = (path.relative_to(ROOT / "src") for path in ROOT.glob("src/statbook/**/*.*"))
    wanted = (path for path in files if "__pycache__" not in path.parts)
    assert [path for path in wanted if not (installed / path).exists()] == []


def test_init_copies_out_the_book_and_other_commands_say_what_to_install(installed, tmp_path):
    code = (
        "import os, statbook; from statbook.publish.cli import main; print(statbook.__file__);"
        "main(['init', 'copy']); os.chdir('copy'); main(['build'])"
    )
    run = without_extras(installed, code, tmp_path)
    assert run.stdout.startswith(str(installed)) and (installed / "statbook/py.typed").exists()
    assert run.returncode == 1 and run.stderr.endswith('pip install "statbook[book]"\n')
    for pattern in ("_*.yml", "book/**/*.*", "docs/*"):
        for original in ROOT.glob(pattern):
            if "/." not in (name := original.relative_to(ROOT).as_posix()):
                assert (tmp_path / "copy" / name).read_bytes() == original.read_bytes()


def test_a_chapter_runs_alone_without_the_publishing_tools(installed, tmp_path):
    cells = cells_to_run(read_notebook(Book(ROOT).chapter("7")))
    code = "\n".join([*(cell.source for cell in cells), "coverage.save('demo.html')"])
    run = without_extras(installed, code, tmp_path)
    assert run.returncode == 0, run.stderr
    assert cells[0].outputs[0].text in run.stdout and (tmp_path / "demo.html").exists()


def test_notebooks_import_nothing_from_the_extras():
    owners, base = packages_distributions(), needed_by("statbook", set())
    for path in Book(ROOT).notebooks():
        code = "\n".join(cell.source for cell in cells_to_run(read_notebook(path)))
        imports = r"^\s*(?:import|from(?= [\w.]+ import )) (\w+)"
        for module in set(re.findall(imports, code, re.MULTILINE)):
            if module not in {*sys.stdlib_module_names, "statbook"}:
                assert base & set(map(canonicalize_name, owners[module])), (path.stem, module)
