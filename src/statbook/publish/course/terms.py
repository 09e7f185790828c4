"""The terms that chapters define. Bold italics mark one, in the sentence that defines it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from docutils.nodes import make_id

from statbook.publish.manuscript.chapter import Chapter

_TERM = re.compile(r"\*\*\*(?=\S)([^*\n]+)(?<=\S)\*\*\*")
_VERBATIM = re.compile(r"\$\$.*?\$\$|\$[^$\n]*\$|`[^`\n]+`|\]\([^()\s]*\)", re.DOTALL)
# A blank line does not end a sentence that runs on into a displayed formula, or on from one.
_SENTENCE_BREAK = re.compile(
    r"""(?<=[.?!]) (?<!\b[A-Z]\.) ["”)*]* \s+ (?![a-z\s])
      | (?<=[.]\$\$) \s+
      | (?<!\$\$) \n\n+ (?![\n$])
      | (?<=\$\$) \n\n+ (?=[A-Z])
      | \n (?= \s* (?: [-*] | \d+\. ) \s )
      | \n (?: ``` | ::: | :[\w-]+: | \#+\ ) .*""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Term:
    name: str
    sentence: str
    chapter: Chapter

    @property
    def anchor(self) -> str:
        return _anchor(self.name)


def terms_in(chapter: Chapter) -> Iterator[Term]:
    """Each term at its first appearance."""
    seen = set()
    for sentence in _sentences(chapter.prose):
        for match in _TERM.finditer(sentence):
            if _anchor(match[1]) not in seen:
                seen.add(_anchor(match[1]))
                yield Term(match[1], _TERM.sub(r"*\1*", sentence.removeprefix("- ")), chapter)


def with_term_anchors(markdown: str, anchored: set[str]) -> str:
    """Make each term a link target, unless `anchored`, which this adds to, has it already."""

    def anchor(match: re.Match[str]) -> str:
        if (name := _anchor(match[1])) in anchored:
            return match[0]
        anchored.add(name)
        return f'<dfn id="{name}">{match[1]}</dfn>'

    return _TERM.sub(anchor, markdown)


def _anchor(name: str) -> str:
    return make_id(f"term-{name}")


def _sentences(markdown: str) -> Iterator[str]:
    def blanked(match: re.Match[str]) -> str:
        """Full stops within formulas, code and addresses end nothing, unless they close one."""
        closing = re.search(r"\.\s*\$\$\Z", match[0])
        inside = "$" * (len(match[0]) - 3) + ("." if closing else "$") + "$$"
        return inside if match[0].startswith("$$") else "X" * len(match[0])

    start = 0
    for gap in _SENTENCE_BREAK.finditer(_VERBATIM.sub(blanked, markdown)):
        closing_marks = len(gap[0]) - len(gap[0].lstrip('"”)*'))
        yield markdown[start : gap.start() + closing_marks].strip()
        start = gap.end()
    yield markdown[start:].strip()
