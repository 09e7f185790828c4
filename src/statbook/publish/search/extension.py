"""The Sphinx extension that puts this search in the place of Sphinx's own."""

from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder

from statbook.publish.course.tables import rows_of
from statbook.publish.drafts import write_whole
from statbook.publish.search.index import index_script
from statbook.publish.search.sections import name_after_cards, sections_in

_ASSETS = Path(__file__).parent / "assets"
_APPENDIX = "book/appendix"
_REVIEW = f"{_APPENDIX}/review"
_SCRIPTS = {
    "search.js": ("query.js", "ranking.js", "marking.js", "results.js"),
    "found.js": ("marking.js", "found.js"),
}


def _start(app: Sphinx) -> None:
    assert isinstance(app.builder, StandaloneHTMLBuilder)
    app.builder.search = False
    Path(app.outdir, "searchindex.js").unlink(missing_ok=True)  # from an earlier version's build
    for name, parts in _SCRIPTS.items():
        script = "".join((_ASSETS / part).read_text("utf-8") for part in parts)
        _write(app, name, f'(() => {{\n"use strict";\n{script}}})();\n')
    _write(app, "search.css", (_ASSETS / "search.css").read_text("utf-8"))
    app.add_css_file("statbook/search.css", priority=900)
    app.add_js_file("statbook/found.js", priority=400)  # before place.js scrolls


def _add_page(app: Sphinx) -> list[tuple[str, dict[str, Any], str]]:
    return [("search", {}, "search.html")]


def _drop_scripts(app: Sphinx, name: str, template: str, context: dict[str, Any], _: Any) -> None:
    """Sphinx's highlighter would also wipe the place that a page keeps in the history."""
    unused = ("sphinx_highlight", "mathjax/") if name == "search" else ("sphinx_highlight",)
    context["script_files"] = [
        file
        for file in context["script_files"]
        if not any(part in str(file.filename) for part in unused)
    ]


def _write_index(app: Sphinx, error: Exception | None) -> None:
    """Every page is read again as it now stands, so the index cannot fall behind the site."""
    if error:
        return
    appendix = Path(app.srcdir, _APPENDIX)
    html = {
        name: Path(app.outdir, f"{name}.html").read_text("utf-8")
        for name in sorted(app.env.found_docs)
    }
    topics = {row["id"]: row["title"] for row in rows_of(appendix / "topics.csv", "id", "title")}
    pages = {name: sections_in(text, topics) for name, text in html.items()}
    name_after_cards(pages, html.get(_REVIEW, ""))
    synonyms = rows_of(appendix / "synonyms.csv", "name", "see")
    script = index_script(pages, [(row["name"], row["see"]) for row in synonyms])
    _write(app, "search-index.js", script)


def _write(app: Sphinx, name: str, text: str) -> None:
    write_whole(Path(app.outdir, "_static", "statbook", name), text.encode())


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("builder-inited", _start)
    app.connect("html-collect-pages", _add_page)
    app.connect("html-page-context", _drop_scripts, priority=900)
    app.connect("build-finished", _write_index, priority=800)  # before the links are checked
    return {"parallel_read_safe": True}
