"""What `assets/resume.js` needs, so that the front page can say where to go on."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from statbook.publish.course.cards import cards_of, facts_of
from statbook.publish.manuscript.chapter import Chapter
from statbook.runner.assets import data_script


def write_outline(site: Path, chapters: Mapping[str, Chapter], review: str | None) -> None:
    """The pages and cards of this build. A browser may hold records of others too."""
    outline = {
        "titles": {name: chapter.title for name, chapter in chapters.items()},
        "review": review,
        "cards": [
            facts_of(card, chapter)
            for chapter in chapters.values()
            if review and chapter.number
            for card in cards_of(chapter)
        ],
    }
    (folder := site / "_static" / "statbook").mkdir(parents=True, exist_ok=True)
    (folder / "outline.js").write_text(data_script(outline), encoding="utf-8")


def add_resume_script(app: Sphinx, name: str, *_: Any) -> None:
    """A notebook's page notes the reader's place, and the front page offers it."""
    if name == app.config.root_doc:
        app.add_js_file("statbook/resume.js")
    elif name in app.env.found_docs and Path(app.env.doc2path(name)).suffix == ".ipynb":
        page: dict[str, Any] = {"data-page": name}
        app.add_js_file("statbook/resume.js", **page)
