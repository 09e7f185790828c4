"""How often some prose uses each of some phrases."""

import re
from collections import Counter
from collections.abc import Iterable

# Displayed formulas, the titles and options of directives, code, and the addresses of links.
_NOT_PROSE = re.compile(
    r"\$\$.*?\$\$|^(?:```|:::|:[\w-]+:)[^\n]*|`[^`\n]+`|\]\([^()\s]*\)", re.DOTALL | re.MULTILINE
)
# Hyphens and emphasis are skipped, so "$t$-test" is "t test". Other marks part two phrases.
_WORD_OR_MARK = re.compile(r"(?:non-)?\w+(?:['’]\w+)?|[^\w\s$*–-]")


class Phrases:
    """Only whole words match, and the longest wins: a log-linear model is no "linear model"."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_words = {_words(phrase): phrase for phrase in phrases}
        self._longest = {words[0]: len(words) for words in sorted(self._by_words, key=len)}

    def count_in(self, markdown: str) -> Counter[str]:
        words, counts, start = _words(_NOT_PROSE.sub(".", markdown)), Counter[str](), 0
        while start < len(words):
            for length in range(self._longest.get(words[start], 0), 0, -1):
                if phrase := self._by_words.get(words[start : start + length]):
                    counts[phrase] += 1
                    start += length - 1
                    break
            start += 1
        return counts


def _words(text: str) -> tuple[str, ...]:
    """Singular, and in lower case but for abbreviations, since MAR is not "mar"."""
    return tuple(
        word if word[:2].isupper() and len(word) > 1 else word.lower()
        for word in (word.removesuffix("s") for word in _WORD_OR_MARK.findall(text))
    )
