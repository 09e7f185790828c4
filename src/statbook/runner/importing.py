"""Makes the wheels importable in the page, doing no work for a package until it is used.

Pyodide's own installer unzips every file and links every compiled module first, which takes
longer than most chapters take to run. The worker runs this file's text before anything else can
be imported, so it needs only the standard library.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import decode_source, spec_from_file_location
from pathlib import Path
from site import getsitepackages
from types import CodeType, ModuleType
from typing import Any
from zipfile import ZipFile

_DEFERRED = {
    *("matplotlib.pyplot", "numpy.f2py", "numpy.testing", "scipy.integrate", "scipy.optimize"),
    *("scipy.signal", "scipy.sparse.csgraph", "scipy.sparse.linalg", "scipy.stats"),
}
"""Slow modules that a chapter's first cell, or SciPy, imports long before anything uses them."""
# matplotlib would spend a tenth of the start in reading these metrics of printers' fonts.
_UNWANTED = ("/", ".afm")


class Wheels:
    """An import hook that reads Python code straight from the wheels, as files are slow here.

    A compiled module is unzipped when it is imported, and a package's data when the package is.
    """

    def __init__(self, wheels: Iterable[Path], site: Path) -> None:
        self._site = site
        self._modules: dict[str, tuple[ZipFile, str]] = {}
        self._data: dict[str, list[tuple[ZipFile, str]]] = defaultdict(list)
        for wheel in map(ZipFile, wheels):
            members = [member for member in wheel.namelist() if not member.endswith(_UNWANTED)]
            code = {member for member in members if member.endswith((".py", ".so"))}
            self._modules |= {_module_in(member): (wheel, member) for member in code}
            for member in set(members) - code:
                owner = member.rpartition("/")[0].replace("/", ".")
                while owner and owner not in self._modules:
                    owner = owner.rpartition(".")[0]
                self._data[owner].append((wheel, member))
        # Some, such as mpl_toolkits, have no code of their own.
        self._packages = {module.rpartition(".")[0] for module in self._modules}
        self._unzip(self._data.pop("", []))  # the records of versions

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name not in self._modules:
            return ModuleSpec(name, None, is_package=True) if name in self._packages else None
        self._unzip(self._data.pop(name, []))
        wheel, member = self._modules[name]
        file = f"{self._site}/{member}"
        if member.endswith(".so"):
            self._unzip([(wheel, member)])
            return spec_from_file_location(name, file)
        loader = (_DeferringLoader if name in _DEFERRED else _WheelLoader)(name, file)
        loader.read = partial(wheel.read, member)
        return spec_from_file_location(name, file, loader=loader)

    def _unzip(self, members: list[tuple[ZipFile, str]]) -> None:
        for folder in {member.rpartition("/")[0] for _, member in members}:
            (self._site / folder).mkdir(parents=True, exist_ok=True)
        for wheel, member in members:
            with open(f"{self._site}/{member}", "wb", buffering=0) as file:
                file.write(wheel.read(member))


def _module_in(member: str) -> str:
    return member.partition(".")[0].removesuffix("/__init__").replace("/", ".")


class _WheelLoader(SourceFileLoader):
    read: Callable[[], bytes]

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.read(), self.path)

    def get_source(self, fullname: str) -> str:
        return decode_source(self.read())


class _DeferringLoader(_WheelLoader):
    """Runs a module when something is first taken from it.

    importlib's LazyLoader would run it at the second import, and cells are run again and again.
    """

    def exec_module(self, module: ModuleType) -> None:
        # Without its path, importing a part of the package runs the package first.
        held = {name: vars(module).pop(name) for name in {"__path__"} & set(vars(module))}
        run = super().exec_module

        def run_then_get(name: str) -> Any:
            del module.__getattr__
            vars(module).update(held)
            run(module)
            return getattr(module, name)

        vars(module)["__getattr__"] = run_then_get


def install(wheels: str) -> None:
    sys.meta_path.insert(0, Wheels(Path(wheels).iterdir(), Path(getsitepackages()[0])))
