"""The map of which chapters need which, read from the links in each chapter's opening."""

from collections.abc import Iterator
from html import escape

from statbook.publish.course.page import Page
from statbook.publish.manuscript.chapter import Chapter

_ROW, _DOTS, _WIDTH = 24, 110, 330


def dependency_map(page: Page) -> Iterator[str]:
    """A row for each chapter, and an arc to each one that it needs and no other need implies."""
    chapters = page.numbered
    direct = {chapter: set(chapter.needs(chapters)) for chapter in chapters}
    implied: dict[Chapter, set[Chapter]] = {}
    for chapter in chapters:
        implied[chapter] = {far for near in direct[chapter] for far in direct[near] | implied[near]}

    def shown_for(chapter: Chapter) -> str:
        """Classes that light this up when it, or any chapter that rests on it, is pointed at."""
        resting = (c for c in chapters if chapter in {c} | direct[c] | implied[c])
        return " ".join(f"for-{c.number}" for c in resting)

    height = {chapter: _ROW * (row + 0.6) for row, chapter in enumerate(chapters)}
    arcs, rows, rules = [], [], []
    for chapter, y in height.items():
        needs = [other for other in chapters if other in direct[chapter] - implied[chapter]]
        for other in needs:
            gap = y - height[other]
            reach = min(_DOTS - 4, 4 * gap**0.5 - 8)
            arcs.append(
                f'<path class="{shown_for(chapter)}" '
                f'd="M{_DOTS} {y:.0f}a{reach:.0f} {gap / 2:.0f} 0 0 1 0 {-gap:.0f}"/>'
            )
        listed = " needs " + ", ".join(str(other.number) for other in needs) if needs else ""
        rows.append(
            f'<a class="row-{chapter.number} {shown_for(chapter)}" '
            f'href="{page.url(chapter.path.with_suffix(".html"))}">'
            f'<rect x="{_DOTS - 8}" y="{y - _ROW / 2:.0f}" width="{_WIDTH}" height="{_ROW}"/>'
            f'<circle cx="{_DOTS}" cy="{y:.0f}" r="4"/><text x="{_DOTS + 12}" y="{y + 5:.0f}">'
            f"{escape(chapter.title)}<tspan>{listed}</tspan></text></a>"
        )
        rules.append(f".sb-map:has(.row-{chapter.number}:is(:hover,:focus)) .for-{chapter.number}")
    yield (
        f"<div><style>{','.join(rules)}{{opacity:1;color:var(--sb-accent)}}</style>"
        f'<svg class="sb-map" viewBox="0 0 {_DOTS + _WIDTH} {_ROW * (len(chapters) + 0.5):.0f}" '
        f'role="group" aria-label="The chapters, each with those that it needs">'
        f"{''.join(arcs)}{''.join(rows)}</svg></div>"
    )
