"""From text to words, and from words to the stems by which their forms and spellings meet."""

import re
import unicodedata
from functools import cache

import snowballstemmer

# They neither count in a query nor break a phrase. "Or" is an odds ratio, and "I" a type of error.
IGNORED = frozenset(
    """a about an and are as at be been by can could did do does for from has have how if in into
    is it its me meaning my of on our should so than that the their them then there these they this
    to use used using versus vs was we were what when where which who why will with would you
    your""".split()  # noqa: SIM905
)
_AMERICAN = {
    r"(?<=\w{3})is(?=e|ing|ation)": "iz",
    r"(?<=\w{2})lys(?=e|ing)": "lyz",
    r"(?<=\w{3})our": "or",
    r"(?<=\w{2})tre(?=s?$)": "ter",
    r"(?<=\w{2})tr(?=ed$|ing$)": "ter",
    r"(?<=\w{2}[eaio])ll(?=ed$|ing$)": "l",
    r"gramme": "gram",
    r"scedas": "skedas",
}
_SINGULAR = {
    **{"matrices": "matrix", "indices": "index", "criteria": "criterion", "strata": "stratum"},
    **{"hypotheses": "hypothesis", "analyses": "analysis", "formulae": "formula"},
}
# The stemmer would confuse these with shorter words that mean something else.
_WHOLE = re.compile(
    "proportional|conditional|marginal|generaliz|elasticit|optimism|specificit|factorial|mixing"
)
_STEMMER = snowballstemmer.stemmer("english")


def words_in(text: str) -> list[str]:
    """As `wordsIn` in query.js.

    >>> words_in("Cramér’s V and R²")
    ['cramer', 'v', 'and', 'r', '2']
    """
    bare = re.sub(r"[\u0300-\u036f]|['’]s\b", "", unicodedata.normalize("NFKD", text).lower())
    return re.findall(r"[a-z]+|[0-9]+|[α-ω]", bare)


def american(word: str) -> str:
    """Some words that it changes, such as "precise", have no second spelling. That does no harm."""
    for british, replacement in _AMERICAN.items():
        word = re.sub(british, replacement, word)
    return word


@cache
def stem(word: str) -> str:
    whole = _WHOLE.match(word := american(_SINGULAR.get(word, word)))
    return whole[0] if whole else _STEMMER.stemWord(word)


@cache
def stems_in(text: str) -> frozenset[str]:
    return frozenset(stem(word) for word in words_in(text) if word not in IGNORED)
