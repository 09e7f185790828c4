"""The catalogue of data sets, from their descriptions."""

import re
from collections.abc import Iterator

from statbook import datasets
from statbook.publish.course.page import Page
from statbook.publish.manuscript.markdown import literal


def catalogue(page: Page) -> Iterator[str]:
    for name in datasets.names():
        about = datasets.describe(name)
        loading = re.compile(rf"""load\(["']{name}["']\)""")
        users = [page.number_link(c) for c in page.chapters if loading.search(c.code)]
        yield f"## `{name}`"
        rows = len(datasets.load(name))
        use = f" Used in: {', '.join(users)}." if users else ""
        yield f"**{literal(about.title)}** ({rows:,} rows). {literal(about.about)}{use}"
        yield "\n".join(f"- `{column}`: {literal(text)}" for column, text in about.columns.items())
        yield (
            f"*Source:* {literal(about.source)} *Obtained from:* {literal(about.obtained_from)}. "
            f"*Licence:* {literal(about.licence)}."
        )
