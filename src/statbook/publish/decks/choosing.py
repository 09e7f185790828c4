"""Which of a chapter's slides a list such as "2-5, 9, Was Michelson right?" means."""

import re
from collections.abc import Sequence

from statbook.publish.errors import BookError

_RANGE = re.compile(r"(\d+)\s*(?:([-\N{EN DASH}\N{EM DASH}]+|to)\s*(\d*))?")


def chosen_numbers(wanted: str, titles: Sequence[str]) -> list[int]:
    """Slides count from 1, as in the corner of a deck. An empty list means them all."""
    pieces = [piece.strip() for piece in wanted.split(",") if piece.strip()]
    plain = [_plain(title) for title in titles]
    numbers = [] if pieces else list(range(1, len(titles) + 1))
    while pieces:
        # A title may have commas of its own.
        runs = (n for n in range(len(pieces), 1, -1) if _plain(" ".join(pieces[:n])) in plain)
        length = next(runs, 1)
        item, pieces = ", ".join(pieces[:length]), pieces[length:]
        if span := _RANGE.fullmatch(item):
            numbers += _in_range(span, len(titles))
        else:
            numbers.append(_with_title(item, plain))
    return numbers


def _in_range(span: re.Match[str], count: int) -> range:
    first = int(span[1])
    last = int(span[3] or count) if span[2] else first
    if outside := [number for number in (first, last) if not 1 <= number <= count]:
        raise BookError(f"has no slide {outside[0]}. Its slides are 1 to {count}.")
    if last < first:
        raise BookError(f"has no slides {span[0]}. Put the smaller number first.")
    return range(first, last + 1)


def _with_title(item: str, titles: Sequence[str]) -> int:
    """The whole title, or else words that only one title has."""
    words, numbered = _plain(item), list(enumerate(titles, start=1))
    found = [number for number, title in numbered if words and title == words] or [
        number for number, title in numbered if words and f" {words} " in f" {title} "
    ]
    if not found:
        raise BookError(f"has no slide called {item!r}.")
    if len(found) > 1:
        raise BookError(f"has {item!r} in slides {', '.join(map(str, found))}. Give a number.")
    return found[0]


def _plain(title: str) -> str:
    return " ".join(re.findall(r"\w+", title.casefold()))
