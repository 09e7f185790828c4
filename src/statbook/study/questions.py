"""Questions that mark themselves in the browser, with no kernel."""

import math
import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from html import escape
from importlib.resources import files


def on_one_line(asset: str) -> str:
    lines = files(__package__).joinpath("assets", asset).read_text("utf-8").splitlines()
    return " ".join(line.strip() for line in lines if line and not line.strip().startswith("//"))


STYLE = on_one_line("questions.css")
ANSWER_SCRIPT = on_one_line("answer.js")
# Not the "95%" of "Upper limit of the 95% interval".
_ASKS_FOR_PERCENT = re.compile(r"(?<!\d)(?<!\d )(%|\bper ?cent(age)?s?\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Question:
    """A question with one right answer. Text may hold $mathematics$, and code in backticks.

    Parameters
    ----------
    right : (answer, explanation)
    wrong : mapping from each wrong answer to why it is wrong
    """

    prompt: str
    right: tuple[str, str]
    wrong: Mapping[str, str]

    def __post_init__(self) -> None:
        if isinstance(self.right, str) or len(self.right) != 2:
            raise ValueError("right must be a pair: the answer, and why it is right.")
        if not self.wrong or self.right[0] in self.wrong:
            raise ValueError("wrong must explain at least one answer other than the right one.")

    def options(self, salt: str = "") -> dict[str, str]:
        """Each answer with its explanation, in an order that hides which was written first."""
        answers = {self.right[0]: self.right[1], **self.wrong}
        return dict(sorted(answers.items(), key=lambda pair: digest(salt + self.prompt + pair[0])))

    def html(self) -> str:
        options = "".join(
            f'<details name="q-{digest(self.prompt)}" '
            f'class="{"sb-wrong" if answer in self.wrong else "sb-right"}">'
            f'<summary><span class="sb-spoken">Option {number}: </span>{inline(answer)}</summary>'
            f"<p><b>{'Not quite.' if answer in self.wrong else 'Right.'}</b> "
            f"{inline(why)}</p></details>"
            for number, (answer, why) in enumerate(self.options().items(), start=1)
        )
        return f'<div class="sb-question"><p>{inline(self.prompt)}</p>{options}</div>'


@dataclass(frozen=True, repr=False)
class Displayed:
    """HTML for a notebook, with a line that stands for it in a terminal."""

    html: str
    summary: str
    questions: tuple[Question, ...] = ()

    def __repr__(self) -> str:
        return self.summary

    def _repr_html_(self) -> str:
        return f"<style>{STYLE}</style>{self.html}"


def quiz(*questions: Question) -> Displayed:
    """Multiple-choice questions. Choosing an answer says whether it is right, and why.

    Examples
    --------
    >>> import statbook as sb
    >>> sb.quiz(sb.Question("What is $2^3$?", ("8", "2 × 2 × 2."), {"6": "That is 2 × 3."}))
    <Quiz of 1 question(s)>
    """
    html = "".join(question.html() for question in questions)
    return Displayed(html, f"<Quiz of {len(questions)} question(s)>", questions)


def answer_box(
    label: str, answer: float, *, within: float, percent: bool | None = None
) -> Displayed:
    """A box that tells a reader whether the number they type is `answer`, give or take `within`.

    It reads 0.44, 0,44, 44%, 11/25, 4.4e-1, 1,234.5 and 1 234, and passes over a unit after the
    number. Where scripts may not run, as in a notebook that is not yet trusted, it is switched off.

    Parameters
    ----------
    percent : bool, optional
        Whether `answer` is a percentage, so that a typed 44% means 44 and not 0.44. By default it
        is one if the label says "per cent", "percentage" or "%".

    Examples
    --------
    >>> import statbook as sb
    >>> sb.answer_box("The p-value", 0.034, within=0.001)
    <Answer box: The p-value>
    """
    if not 0 < within < math.inf:
        raise ValueError(f"within must be positive and finite, not {within}.")
    if not math.isfinite(answer):
        raise ValueError(f"answer must be a finite number, not {answer}.")
    html = box_html(label, answer, within, percent, {})
    return Displayed(f"{html}<script>{ANSWER_SCRIPT}</script>", f"<Answer box: {label}>")


def box_html(
    label: str, answer: float, within: float, percent: bool | None, wrong: Mapping[float, str]
) -> str:
    """A box that stays switched off until `ANSWER_SCRIPT` runs."""
    if percent is None:
        percent = bool(_ASKS_FOR_PERCENT.search(label))
    # Enough digits to keep the tolerance, and few enough to be the same on every machine.
    digits = max(6, 3 + math.ceil(math.log10(1 + abs(answer) / (within or 1))))

    def band(value: float) -> str:
        return f"{value - within:.{digits}g},{value + within:.{digits}g}"

    # The encoding keeps the answer from a glance at the markup. It is no secret from a programmer.
    key = b64encode(f"[{band(answer)},{percent:d}]".encode()).decode()
    mistakes = "".join(
        f'<p hidden data-band="[{band(value)}]">{inline(why)}</p>' for value, why in wrong.items()
    )
    return (
        f'<div class="sb-answer" data-key="{key}">'
        f'<label>{inline(label)} <input type="text" disabled placeholder="your answer" '
        'autocomplete="off" autocapitalize="off" spellcheck="false"></label> '
        f'<span role="status">Run this cell to check an answer.</span>{mistakes}</div>'
    )


def inline(text: str) -> str:
    """Text as HTML, with its code and mathematics marked."""
    if stray := re.search(r"[\x00-\x09\x0b-\x1f]", text):
        raise ValueError(
            f"{text[:40]!r} holds the control character {stray[0]!r}. "
            'Put r before the quotes of text that has backslashes, as in r"$\\beta$".'
        )

    def marked_up(match: re.Match[str]) -> str:
        code, tex = match.groups()
        return f"<code>{code}</code>" if code else rf'<span class="math">\({tex}\)</span>'

    return re.sub(r"`([^`]+)`|\$(?!\s)([^$]+)(?<!\s)\$(?!\d)", marked_up, escape(text))


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:10]
