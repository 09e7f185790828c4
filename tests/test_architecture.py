import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import statbook

SOURCE = Path(statbook.__file__).parent
ESTIMATORS = [
    ["core"],
    ["formula"],
    ["results"],
    ["effects"],
    ["datasets", "linear"],
    ["robust"],
    ["generalized"],
    ["categories", "counts", "exact", "inference"],
    ["selection", "mixed", "survival", "bayes"],
    ["missing"],
]
LAYERS = [*ESTIMATORS, ["figures"], ["explorer"], ["study"], ["runner"], ["publish"]]
RANK = {folder: rank for rank, layer in enumerate(LAYERS) for folder in layer}
PEERS = {"statsmodels", "sklearn"}
DISPLAY = {"matplotlib", "ipywidgets", "anywidget", "IPython"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path}: a relative import would escape these checks"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("folder", sorted(p.parent.name for p in SOURCE.glob("*/__init__.py")))
def test_imports_run_one_way(folder):
    for path in (SOURCE / folder).rglob("*.py"):
        for package, *inner in imports_of(path):
            assert package not in PEERS, path
            assert not (package in DISPLAY and RANK[folder] < len(ESTIMATORS)), path
            if package == "statbook" and not inner:
                assert folder == "publish", path  # which documents every public name
            elif package == "statbook" and inner[0] != folder:
                assert RANK[inner[0]] < RANK[folder], path
                # Explorers know no statistics.
                assert folder != "explorer" or inner[:2] == ["core", "progress"], path


def import_circle(package):
    """Modules that import one another in a ring, at the top or inside a function, or None."""
    paths = {
        path.relative_to(package.parent).with_suffix("").parts: path
        for path in package.rglob("*.py")
    }

    def module_of(name):
        while name:
            for module in (name, (*name, "__init__")):
                if module in paths:
                    return module
            name = name[:-1]
        return ()  # outside the package

    needs = {
        module: {module_of(tuple(name)) for name in imports_of(path)}
        for module, path in paths.items()
    }
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return [".".join(module) for module in error.args[1]]
    return None


def test_no_modules_import_one_another_in_a_circle():
    assert import_circle(SOURCE) is None


def test_a_circle_is_found_even_through_a_function(tmp_path):
    (package := tmp_path / "ring").mkdir()
    (package / "a.py").write_text("import os, ring.b")
    (package / "b.py").write_text("from ring import c")
    (package / "c.py").write_text("def f():\n    from ring.a import g")
    assert set(import_circle(package)) == {"ring.a", "ring.b", "ring.c"}


def test_a_kernel_loads_neither_pandas_nor_matplotlib():
    code = (
        "import sys, statbook as sb; sb.least_squares([[1], [2]], [1, 3]); sb.t_test([1, 3]);"
        "print(sorted({'pandas', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("name", statbook.__all__)
def test_every_public_name_loads_and_is_documented(name):
    assert getattr(statbook, name).__doc__
