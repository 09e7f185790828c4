"""A bank as Moodle XML: a category for each problem, and a cloze question for each variant."""

import re
from base64 import b64encode
from collections.abc import Iterator
from html import escape
from pathlib import Path
from xml.etree.ElementTree import Element

from statbook.publish.quizzes.bank import Bank, Entry
from statbook.publish.quizzes.elements import document, element
from statbook.study.problems import Number, Variant
from statbook.study.questions import Question, inline


def write_moodle(bank: Bank, path: Path) -> None:
    path.write_bytes(document(element("quiz", *_questions(bank))))


def _questions(bank: Bank) -> Iterator[Element]:
    for entry in bank.entries:
        levels = [f"Models in Motion (seed {bank.seed})", entry.topic, _category(entry)]
        # In a category's path, a doubled slash is a slash.
        path = "/".join(["$course$", "top", *(_name(level).replace("/", "//") for level in levels)])
        yield element("question", element("category", element("text", path)), type="category")
        for number, variant in enumerate(entry.variants, start=1):
            name = f"{entry.title}, variant {number}" if entry.is_problem else entry.title
            yield _cloze(_name(name), variant)


def _category(entry: Entry) -> str:
    return entry.title if entry.is_problem else "Quiz questions"


def _name(text: str) -> str:
    """Moodle takes what looks like a tag out of a name."""
    return escape(text, quote=False)


def _cloze(name: str, variant: Variant) -> Element:
    text, files = _without_braces(variant.given), []
    if variant.csv:
        text += '<p>The data: <a href="@@PLUGINFILE@@/data.csv">data.csv</a></p>'
        content = b64encode(variant.csv.encode()).decode()
        files = [element("file", content, name="data.csv", path="/", encoding="base64")]
    text += "".join(map(_part, variant.parts))
    return element(
        "question",
        element("name", element("text", name)),
        element("questiontext", element("text", text), *files, format="html"),
        element("generalfeedback", element("text", variant.solution), format="html"),
        type="cloze",
    )


def _part(part: Number | Question) -> str:
    if isinstance(part, Number):
        within = part.written(part.within)
        wrong = (
            f"{part.written(value)}:{within}#{_cell(why)}" for value, why in part.wrong.items()
        )
        answers = "~".join([f"={part.key}:{within}", *wrong])
        return f"<p>{_without_braces(inline(part.asked))} {{1:NUMERICAL:{answers}}}</p>"
    answers = "~".join(
        f"{'=' * (answer == part.right[0])}{_cell(answer)}#{_cell(why)}"
        for answer, why in part.options().items()
    )
    prompt = _without_braces(inline(part.prompt))
    return f"<p>{prompt}</p><div>{{1:MULTICHOICE_VS:{answers}}}</div>"


def _without_braces(html: str) -> str:
    """So that no text is taken for an answer box. A browser shows the same, in TeX too."""
    return re.sub("[{}~]", lambda sign: f"&#{ord(sign[0])};", html)


def _cell(text: str) -> str:
    """Text between a box's braces, where Moodle undoes one layer of entities and of "\\#".

    The span keeps a leading = or %, or a final backslash, from being read as syntax.
    """
    html = _without_braces(f"<span>{inline(text)}</span>")
    return html.replace("&", "&amp;").replace("#", r"\#")
