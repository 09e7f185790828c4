"""A prediction that the reader makes before a figure shows its answer."""

from collections.abc import Iterable

ANSWER = "answer"
"""The matplotlib `gid` of artists that wait for the guess."""


class Guess:
    """A question above an explorer. Pass it to `explore` as ``guess=``; the function gets nothing.

    Until the reader picks an option or skips, the figure holds back its caption, readout and
    controls, and every artist that was drawn with ``gid="answer"``. A printed page shows it all.

    Parameters
    ----------
    question : str
    options : iterable of str
        Two or more short predictions.
    right : str
        The one that comes true.
    why : str, optional
        A sentence that follows the verdict.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.Guess("Four times the data makes the spread", ["a quarter", "half"], right="half").right
    1
    """

    def __init__(self, question: str, options: Iterable[str], *, right: str, why: str = "") -> None:
        texts = [options] if isinstance(options, str) else [str(option) for option in options]
        if len(set(texts)) < max(len(texts), 2):
            raise ValueError(f"A Guess needs two or more different options, not {texts}.")
        if str(right) not in texts:
            raise ValueError(f"right={right!r} is not among the options: {', '.join(texts)}.")
        self.question, self.options, self.why = question, texts, why
        self.right = texts.index(str(right))
