"""Halves the time that Pyodide spends in compiling the standard library.

The worker installs this file as `sitecustomize`, so that it runs before Pyodide's own imports.
"""

import gc
import sys
import zipimport


class _StandardLibrary(zipimport.zipimporter):
    """The usual importer compiles each module twice, the first time only to learn its name."""

    def get_filename(self, fullname: str) -> str:
        ending = "/__init__.py" if self.is_package(fullname) else ".py"
        return f"{self.archive}/{self.prefix}{fullname.rpartition('.')[2]}{ending}"


if __name__ == "sitecustomize":
    gc.set_threshold(50_000)  # imports make many objects, and little garbage
    sys.path_hooks.insert(0, _StandardLibrary)
    sys.path_importer_cache.clear()
