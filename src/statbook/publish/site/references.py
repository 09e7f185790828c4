"""Numbers and link targets that suit a book whose chapters carry their own numbers."""

from copy import deepcopy
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment

from statbook.publish.manuscript.contents import chapter_number


def restore_sphinx_numbers(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Sphinx rewrites each page whose numbers differ from those that it gave last time."""
    env.toc_fignumbers = getattr(env, "statbook_sphinx_numbers", {})
    return []


def number_by_chapter(app: Sphinx, env: Any) -> list[str]:
    """Make the third exercise of chapter 7 "Exercise 7.3", whichever other chapters are built."""
    env.statbook_sphinx_numbers = deepcopy(env.toc_fignumbers)
    for docname, kinds in env.toc_fignumbers.items():
        chapter = chapter_number(docname)
        for numbers in kinds.values():
            for count, target in enumerate(sorted(numbers, key=numbers.__getitem__), start=1):
                numbers[target] = (chapter, count) if chapter else (count,)
    return []


def link_to_any_label(app: Sphinx, doctree: nodes.document) -> None:
    """Let `[text](page.md#label)` reach any label, and not only a heading."""
    slugs = app.env.metadata[app.env.docname].setdefault("myst_slugs", {})
    for label, target in doctree.nameids.items():
        if target and doctree.nametypes[label]:
            slugs.setdefault(label, (0, target, label))
