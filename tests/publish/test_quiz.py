"""Each export is read back as its course system reads it, and marked from the question alone."""

import io
import re
import zipfile
from base64 import b64decode
from dataclasses import dataclass
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from statbook.publish.cli import main
from statbook.publish.manuscript.book import Book
from statbook.publish.quizzes.bank import draw_bank
from statbook.publish.quizzes.canvas import write_canvas
from statbook.publish.quizzes.moodle import write_moodle
from statbook.publish.quizzes.reading import read_source
from statbook.study.problems import Number
from statbook.study.questions import inline
from tests.publish.test_commands import refusal

BOOK = Book(Path(__file__).parents[2])
AWKWARD = "=<b>y ~ x</b> #1 {1:SA:=a} & &amp; it's 50% ]]> é \\} \\"
PRIVATE = f'''
import pandas as pd
import statbook as sb

AWKWARD = {AWKWARD!r}
SHIFT = pd.read_csv("shift.csv")["shift"][0]

@sb.problem
def centre(rng):
    """Mean / <median>"""
    data = pd.DataFrame({{"x": rng.exponential(50, 5).round(1) + SHIFT}})
    mean = data["x"].mean()
    side = ["below", "above"] if mean > 0 else ["above", "below"]
    return sb.Variant(
        AWKWARD + r" $\\frac{{a}}{{b}}$",
        sb.Number("The mean", mean, within=0.05, wrong={{data["x"].median(): AWKWARD}}),
        sb.Question("Is it?", (side[1], AWKWARD), {{side[0]: "No.", AWKWARD: "Odd."}}),
        solution=f"The mean is {{mean:.2f}}.",
        data=data,
    )

sb.quiz(sb.Question("Two and two?", ("4", "Count."), {{"5": "Too many."}}))
'''


@dataclass
class Part:
    """`answers` holds (a band of numbers or an option's text, whether it is right, feedback)."""

    given: str
    csv: str
    answers: list
    solution: str

    def mark(self, response):
        for answer, is_right, feedback in self.answers:
            is_band = isinstance(answer, tuple)
            if answer[0] <= response <= answer[1] if is_band else answer == response:
                return is_right, feedback
        return False, ""


def seen(html):
    return unescape(re.sub("<[^<>]+>", "", html))


def read_moodle(path):
    def unwrapped(text):
        return seen(unescape(text).replace("\\}", "}").replace("\\#", "#"))

    for question in ElementTree.parse(path).iterfind("question[@type='cloze']"):
        text = question.findtext("questiontext/text")
        files = {file.get("name"): b64decode(file.text).decode() for file in question.iter("file")}
        csv = "".join(files[name] for name in re.findall(r'@@PLUGINFILE@@/([^"]+)', text))
        for kind, box in re.findall(r"\{\d*:(\w+):(.*?)(?<!\\)\}", text, re.DOTALL):
            answers = []
            for choice in re.split(r"(?<!\\)~", box):
                answer, _, why = [*re.split(r"(?<!\\)(#)", choice, maxsplit=1), "", ""][:3]
                is_right, answer = answer.startswith("="), answer.removeprefix("=")
                if kind == "NUMERICAL":
                    value, margin = map(float, answer.split(":"))
                    answers.append(((value - margin, value + margin), is_right, unwrapped(why)))
                else:
                    answers.append((unwrapped(answer), is_right, unwrapped(why)))
            yield Part(seen(text), csv, answers, seen(question.findtext("generalfeedback/text")))


def read_canvas(path):
    archive = zipfile.ZipFile(path)
    manifest = ElementTree.fromstring(archive.read("imsmanifest.xml"))
    listed = [file.get("href") for file in manifest.iterfind(".//{*}file")]
    assert sorted(archive.namelist()) == sorted(["imsmanifest.xml", *listed])
    quiz = manifest.find(".//{*}resource[@type='imsqti_xmlv1p2']/{*}file").get("href")
    root = ElementTree.fromstring(archive.read(quiz))
    names = [node.get("ident") for node in root.iterfind(".//{*}item")]
    assert len(names) == len(set(names))
    for group in root.iterfind(".//{*}section/{*}section"):
        assert group.findtext(".//{*}selection_number") == "1"
        for item in group.iterfind("{*}item"):
            text = item.findtext("{*}presentation/{*}material/{*}mattext")
            csv = b"".join(map(archive.read, re.findall(r'\$IMS-CC-FILEBASE\$/([^"]+)', text)))
            feedback = {
                node.get("ident"): seen(node.findtext(".//{*}mattext"))
                for node in item.iterfind("{*}itemfeedback")
            }
            [scoring] = item.findall(".//{*}respcondition[{*}setvar]")
            ends = [scoring.findtext(f".//{{*}}{end}") for end in ("vargte", "varlte")]
            if item.findtext(".//{*}fieldentry") == "numerical_question":
                assert all(re.fullmatch(r"-?\d+(\.\d{1,4})?", end) for end in ends)
                answers = [(tuple(map(float, ends)), True, "")]
            else:
                right = scoring.findtext(".//{*}varequal")
                answers = [
                    (seen(label.findtext(".//{*}mattext")), id == right, feedback[f"{id}_fb"])
                    for label in item.iterfind(".//{*}response_label")
                    for id in [label.get("ident")]
                ]
            yield Part(seen(text), csv.decode(), answers, feedback["general_fb"])


READERS = {"moodle": read_moodle, "canvas": read_canvas}


@pytest.fixture
def private(tmp_path, monkeypatch):
    """A lecturer's file, as Notepad saves it, with its data beside it."""
    monkeypatch.chdir(BOOK.root)
    (folder := tmp_path / "my éxam").mkdir()
    (folder / "shift.csv").write_text("shift\n-50\n")
    (folder / "own.py").write_text(PRIVATE, encoding="utf-8-sig", newline="\r\n")
    return folder / "own.py"


def export(source, format, path, *more):
    main(["quiz", str(source), "--format", format, "--output", str(path), *more])
    return path


@pytest.mark.parametrize("format", READERS)
def test_a_private_problem_is_marked_as_its_data_say_and_its_text_stays_text(private, format):
    path = export(private, format, private.with_name("out"), "--variants", "12", "--seed", "1")
    *parts, quiz = READERS[format](path)
    assert quiz.mark("4") == (True, "Count.") and quiz.mark("5") == (False, "Too many.")
    assert len(parts) == 24 and len({part.csv for part in parts}) == 12
    for part in parts:
        assert part.given.startswith(AWKWARD + r" \(\frac{a}{b}\)")
        x = pd.read_csv(io.StringIO(part.csv))["x"]
        assert part.solution.startswith(f"The mean is {x.mean():.2f}.")
        if isinstance(part.answers[0][0], tuple):
            marks = [part.mark(x.mean() + off)[0] for off in (-0.06, -0.04, 0, 0.04, 0.06)]
            assert marks == [False, True, True, True, False]
            is_right, why = part.mark(x.median())
            assert not is_right and AWKWARD in why + part.solution
        else:
            assert part.mark("above" if x.mean() > 0 else "below") == (True, AWKWARD)
            assert part.mark(AWKWARD) == (False, "Odd.")


def test_every_problem_and_quiz_question_of_the_book_survives_both_exports(tmp_path):
    bank = draw_bank(BOOK, [], 2, 0, quizzes=True)
    by_variant = [part for e in bank.entries for variant in e.variants for part in variant.parts]
    by_part = [
        part
        for entry in bank.entries
        for parts in zip(*(variant.parts for variant in entry.variants), strict=True)
        for part in parts
    ]
    assert sum(entry.is_problem for entry in bank.entries) >= 92 and len(bank.entries) > 350
    write_moodle(bank, tmp_path / "moodle")
    write_canvas(bank, tmp_path / "canvas")
    for format, parts in {"moodle": by_variant, "canvas": by_part}.items():
        for part, read in zip(parts, READERS[format](tmp_path / format), strict=True):
            if isinstance(part, Number):
                assert read.mark(part.answer)[0] and not any(read.mark(x)[0] for x in part.wrong)
            else:
                for answer, why in part.options().items():
                    verdict = answer == part.right[0], seen(inline(why))
                    assert read.mark(seen(inline(answer))) == verdict


def test_no_variant_is_on_the_site_even_with_the_sites_own_seed():
    [entry] = draw_bank(BOOK, ["11:2"], 40, 0, quizzes=True).entries
    site = read_source(BOOK.chapter("11")).problems[1].site_variants()
    assert len({variant.given + variant.parts[1].prompt for variant in entry.variants + site}) == 70


@pytest.mark.parametrize("format", READERS)
def test_a_seed_gives_the_same_file_and_no_seed_a_new_one(private, format):
    runs = [["--seed", "7"], ["--seed", "7"], [], []]
    made = [export(private, format, private.with_name(str(k)), *o) for k, o in enumerate(runs)]
    assert len({path.read_bytes() for path in made}) == 3
    assert made[0].read_bytes() == made[1].read_bytes()


def test_a_paper_is_marked_right_by_its_key_and_gives_nothing_away(private):
    paper = PdfReader(export(private, "paper", private.with_name("exam.pdf"), "--variants", "3"))
    key = PdfReader(private.with_name("exam-key.pdf"))
    for version, (sheet, answers) in enumerate(zip(paper.pages, key.pages, strict=True), start=1):
        asked, told = (page.extract_text().replace("−", "-") for page in (sheet, answers))
        x = np.array(re.findall(r"(?m)^ *(-?\d+\.\d)$", asked), dtype=float)
        [attached] = paper.attachments[f"version-{version}-question-1.csv"]
        assert x == pytest.approx(pd.read_csv(io.BytesIO(attached))["x"].to_numpy())
        assert float(re.search(r"(\S+) ±", told)[1]) == pytest.approx(x.mean(), abs=0.001)
        letter = re.search(r"\(b\) ([A-C])\.", told)[1]
        assert re.search(rf"{letter}\.\s+{'above' if x.mean() > 0 else 'below'}", asked)
        assert "<b>y ~ x</b>" in asked and "frac" not in asked
        assert "The mean is" not in asked and "seed" not in asked
    assert version == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("99 --format moodle", "no chapter '99'"),
        ("11 --format word", "no format 'word'"),
        ("11:9 --format moodle", "and no 9"),
        ("gone.py --format moodle", "no file gone.py"),
        ("README.md --format moodle", "neither a notebook nor"),
        ("11 --format canvas --variants 0", "from 1 to 500"),
        ("11 --format canvas --variants 100000", "from 1 to 500"),
        ("11 --format canvas --seed -1", "--seed must"),
    ],
)
def test_a_slip_gets_one_line_and_no_file(private, arguments, cause):
    output = private.with_name("out")
    assert cause in refusal("quiz", *arguments.split(), "-o", str(output)) and not output.exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (".mean()", ".maen()", "own.py, line 12, in centre: AttributeError"),
        ("def centre(rng):", "def centre(rng)", "SyntaxError"),
        ("within=0.05", "within=500", "line 16, in centre: ValueError: 100 draws"),
        ("rng.exponential(50, 5)", "pd.Series([1.0, 2, 9])", "only 1 different"),
        ("return sb.Variant", "sb.Variant", "must return a Variant"),
    ],
)
def test_a_fault_in_a_private_file_is_located(private, old, new, cause):
    private.write_text(PRIVATE.replace(old, new), encoding="utf-8")
    assert cause in refusal("quiz", str(private), "--format", "moodle", "-o", f"{private}.xml")


@pytest.mark.parametrize("taken", ["exam.pdf", "exam-key.pdf"])
def test_neither_a_paper_nor_a_key_is_overwritten(private, taken):
    private.with_name(taken).write_text("mine")
    output = str(private.with_name("exam.pdf"))
    assert "exists" in refusal("quiz", "11", "--format", "paper", "-o", output)
    assert [path.read_text() for path in private.parent.glob("*exam*")] == ["mine"]
