"""The scripts that run a page's cells."""

import json
import re
from base64 import b64encode
from importlib.resources import files

from statbook.runner.runtime import FILES, VERSION

_PAGE_PARTS = ("dom", "store", "work", "editor", "python", "outputs", "backup", "panel", "cells")


def asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def page_script(*, runtime: str, library: str) -> str:
    """The addresses are those of Pyodide's folder and of `library_script`, from this script."""
    pins = {"folder": runtime, "library": library, "version": VERSION, "files": FILES}
    parts = (asset(f"{name}.js") for name in _PAGE_PARTS)
    return bundle(f"const RUNTIME = {json.dumps(pins)};\n", *parts)


def bundle(*scripts: str) -> str:
    """One script with a scope of its own. Comments and indentation stay behind, to save bytes."""
    code = re.sub(r"(?m)^ *(//.*|/\*\*[\s\S]*?\*/)?\n?", "", "".join(scripts))
    return f'(() => {{\n"use strict";\n{code}}})();\n'


def library_script(library: bytes) -> str:
    """All of ours that the worker needs, given the zip of the library."""
    early = {
        name: files("statbook.runner").joinpath(f"{name}.py").read_text(encoding="utf-8")
        for name in ("booting", "importing")
    }
    return data_script({"worker": asset("worker.js"), "zip": b64encode(library).decode(), **early})


def data_script(data: object) -> str:
    """For `loadData` in dom.js."""
    return f"document.currentScript.receive({json.dumps(data)});\n"
