"""The library's source as highlighted pages, and the link to it from each entry of the reference.

Sphinx's viewcode would put every module through the theme and the checks. These are plain files.
"""

import ast
import inspect
import pkgutil
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from docutils import nodes
from sphinx.addnodes import desc_signature
from sphinx.application import Sphinx
from sphinx.util.osutil import relative_uri

import statbook
from statbook.publish.drafts import write_whole
from statbook.publish.manuscript.markdown import highlighted
from statbook.publish.running.cache import digest
from statbook.publish.running.provenance import fingerprint

_LIBRARY = Path(statbook.__file__).parent
_TEMPLATE = _LIBRARY / "publish/assets/source.html"
_FOLDER = "_static/source"
_NOT_LIBRARY = ("publish", "runner")
_PLAIN_TOKEN = re.compile(r'<span class="[npw]">([^<]*)</span>')


def link_entries_to_source(app: Sphinx, doctree: nodes.document) -> None:
    for signature in doctree.findall(desc_signature):
        if (signature.get("module") or "").partition(".")[0] != "statbook":
            continue
        thing = pkgutil.resolve_name(f"{signature['module']}:{signature['fullname']}")
        thing = inspect.unwrap(getattr(thing, "fget", getattr(thing, "func", thing)))
        page = relative_uri(app.env.docname, f"{_FOLDER}/{thing.__module__}.html")
        # Raw, so that the word stays out of the contents and the search.
        link = (
            f'<a class="sb-source-link" href="{page}#{thing.__qualname__}" '
            f'aria-label="Source of {signature["fullname"]}">Source</a>'
        )
        signature += nodes.raw("", link, format="html")


def write_source_pages(app: Sphinx, env: Any) -> None:
    """Only in a book with a reference, and only for the modules that have changed."""
    objects = env.domaindata["py"]["objects"]
    pages = sorted(entry.docname for name, entry in objects.items() if name.startswith("statbook."))
    if not pages:
        return
    folder = Path(app.outdir, _FOLDER)
    template, modules = _TEMPLATE.read_text(encoding="utf-8"), dict(_modules())
    index = Path(pages[0]).with_name("index").as_posix()
    home = index if index in env.found_docs else pages[0]
    for name, path in modules.items():
        code, page = path.read_text(encoding="utf-8"), folder / f"{name}.html"
        version = digest([code, template, home, fingerprint(Path(__file__))])
        if not (page.exists() and version in page.read_text(encoding="utf-8")):
            html = Template(template).substitute(
                version=version,
                name=path.relative_to(_LIBRARY.parent).as_posix(),
                home=escape(relative_uri(f"{_FOLDER}/{name}", f"{home}.html")),
                code=source_html(code, set(modules)),
            )
            write_whole(page, html.encode())


def source_html(code: str, modules: set[str]) -> str:
    """Numbered lines. A definition is a link target, and a name imported from `modules` a link."""
    tree = ast.parse(code)
    imported = {
        name.asname or name.name: _address(node.module or "", name.name, modules)
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom)
        for name in node.names
    }
    definitions = dict(_definitions(tree))
    links = imported | {name: f"#{name}" for name in definitions}

    def plain_or_linked(token: re.Match[str]) -> str:
        is_attribute = token.string.endswith(".</span>", 0, token.start())
        is_keyword = token.string.startswith('<span class="o">=</span>', token.end())
        address = "" if is_attribute or is_keyword else links.get(token[1])
        return f'<a href="{address}">{token[1]}</a>' if address else token[1]

    html = _PLAIN_TOKEN.sub(plain_or_linked, highlighted(code))
    lines = [f'<span class="line">{line}\n</span>' for line in html.split("\n")[:-1]]
    for name, (first, last) in definitions.items():
        lines[first - 1] = f'<span id="{name}">{lines[first - 1]}'
        lines[last - 1] += "</span>"
    return "".join(lines)


def _modules() -> Iterator[tuple[str, Path]]:
    for path in sorted(_LIBRARY.glob("*/**/*.py")):
        parts = path.relative_to(_LIBRARY.parent).with_suffix("").parts
        if parts[1] not in _NOT_LIBRARY:
            yield ".".join(parts).removesuffix(".__init__"), path


def _address(module: str, name: str, modules: set[str]) -> str:
    if f"{module}.{name}" in modules:
        return f"{module}.{name}.html"
    return f"{module}.html#{name}" if module in modules else ""


def _definitions(
    scope: ast.Module | ast.ClassDef, prefix: str = ""
) -> Iterator[tuple[str, tuple[int, int]]]:
    """The qualified name of each function, class and constant, with its first and last lines."""
    for node in scope.body:
        last = node.end_lineno or node.lineno
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                first = min(part.lineno for part in (node, *node.decorator_list))
                yield prefix + node.name, (first, last)
                if isinstance(node, ast.ClassDef):
                    yield from _definitions(node, f"{prefix}{node.name}.")
            case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
                yield prefix + name, (node.lineno, last)
