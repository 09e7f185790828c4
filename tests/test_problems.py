"""Two hundred variants of every problem in the book."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache
from html import unescape
from pathlib import Path

import numpy as np
import pytest

from statbook.publish.manuscript.book import Book
from statbook.publish.manuscript.contents import chapter_number
from statbook.publish.quizzes.reading import read_source
from statbook.study.problems import Number

CHAPTERS = [p for p in Book(Path(__file__).parents[1]).notebooks() if chapter_number(p.name)]
DRAWS = 200


@cache
def problems_of(path):
    return read_source(path).problems


def words(html):
    return unescape(re.sub("<[^>]+>", " ", html)).replace("−", "-")


def numbers_in(html):
    text = re.sub(r"(?<=\d),(?=\d{3})", "", words(html))
    return np.array(re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", text), dtype=float)


def check_number(variant, part):
    """A reader who rounds either way passes, and one who errs in the usual way does not."""
    assert part.wrong, "it names no usual mistake"
    assert all(abs(value - part.answer) > 2 * part.within for value in part.wrong)
    nearest = abs(numbers_in(variant.solution) - part.answer).min()
    assert nearest <= part.within / 2 + 1e-9, f"the solution does not reach {part.key}"


def check_answers_vary(parts):
    """No answer, learnt by heart, may earn the mark much more often than not."""
    if isinstance(parts[0], Number):
        answers = np.array([part.answer for part in parts])
        passes = max(np.mean(abs(answers - part.answer) <= part.within) for part in parts)
        assert passes <= 0.4, f"one number is right {passes:.0%} of the time"
    else:
        rights = Counter(re.sub(r"[-−]?\d[\d.,]*", "#", part.right[0]) for part in parts)
        assert max(rights.values()) <= 0.75 * len(parts), f"{rights.most_common(1)} nearly always"
        longest = np.mean([max(part.options(), key=len) == part.right[0] for part in parts])
        assert longest <= 0.7, "the longest option is usually the right one"


def check_problem(problem):
    rng, variants, tries = np.random.default_rng(24), [], 0
    while len(variants) < DRAWS:
        tries += 1
        assert tries <= 3 * DRAWS, "it throws most draws away"
        with suppress(ValueError):
            variants.append(problem.function(rng))
    assert len({variant.id for variant in variants}) >= 0.9 * DRAWS, "it repeats itself"
    assert len({tuple(map(type, variant.parts)) for variant in variants}) == 1
    first, again = (problem.draw(np.random.default_rng(1)).id for _ in range(2))
    assert first == again, "it has randomness of its own"
    for variant in variants:
        text = words(variant.given + variant.solution + "".join(p.html() for p in variant.parts))
        assert not re.search(r"\b(nan|inf)\b|np\.(float|int|str)|[{}]$|\d\.\d{9}", text), text
        assert variant.data is None or len(variant.data) <= 120, "too much data for a paper"
        assert not re.search(r"\d\.\d{7}", variant.csv), "its data are not rounded"
        numbers = [part for part in variant.parts if isinstance(part, Number)]
        for part in numbers:
            check_number(variant, part)
        if len(numbers) < len(variant.parts):
            quoted = re.findall(r"\bp(?:-value)?\b[^.\d]{0,30}(0\.\d+)", words(variant.solution))
            assert not [p for p in quoted if p != "0.05" and 0.04 < float(p) < 0.06], "a knife edge"
    for parts in zip(*(variant.parts for variant in variants), strict=True):
        check_answers_vary(parts)


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_every_variant_is_fit_to_set(path):
    problems = problems_of(path)
    assert len(problems) >= 2
    for problem in problems:
        try:
            check_problem(problem)
        except AssertionError as fault:
            raise AssertionError(f"{problem.name}: {fault}") from fault
