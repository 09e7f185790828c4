"""A bank as a Canvas quiz in QTI 1.2: a group for each part, which picks one of its variants."""

from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from xml.etree.ElementTree import Element
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from statbook.publish.quizzes.bank import Bank
from statbook.publish.quizzes.elements import document, element
from statbook.study.problems import Number, Variant
from statbook.study.questions import Question, digest, inline

_QTI = "http://www.imsglobal.org/xsd/ims_qtiasiv1p2"
_CANVAS = "http://canvas.instructure.com/xsd/cccv1p0"
_PACKAGE = "http://www.imsglobal.org/xsd/imsccv1p1/imscp_v1p1"
_SETTINGS = "associatedcontent/imscc_xmlv1p1/learning-application-resource"


def write_canvas(bank: Bank, path: Path) -> None:
    variants = [variant for entry in bank.entries for variant in entry.variants]
    # Canvas knows things by their ids, so different quizzes must share none.
    quiz = f"quiz_{digest(str([bank.seed, *(variant.id for variant in variants)]))}"
    title = f"Models in Motion (seed {bank.seed})"
    section = element("section", *_groups(bank, quiz), ident="root_section")
    assessment = element("assessment", section, ident=quiz, title=title)
    settings = [element("title", title), element("shuffle_answers", "true")]
    data = {_data_path(variant): variant.csv.encode() for variant in variants if variant.csv}
    files = {
        "imsmanifest.xml": document(_manifest(quiz, list(data))),
        f"{quiz}/{quiz}.xml": document(element("questestinterop", assessment, xmlns=_QTI)),
        f"{quiz}/assessment_meta.xml": document(
            element("quiz", *settings, identifier=quiz, xmlns=_CANVAS)
        ),
    }
    with ZipFile(path, "w") as archive:
        for name, content in (files | data).items():
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED)  # with no date


def _data_path(variant: Variant) -> str:
    return f"data/data-{variant.id}.csv"


def _manifest(quiz: str, data: list[str]) -> Element:
    def resource(name: str, kind: str, path: str, *more: Element) -> Element:
        file = element("file", href=path)
        return element("resource", file, *more, identifier=name, type=kind, href=path)

    needs_settings = element("dependency", identifierref=f"{quiz}_settings")
    resources = [
        resource(quiz, "imsqti_xmlv1p2", f"{quiz}/{quiz}.xml", needs_settings),
        resource(f"{quiz}_settings", _SETTINGS, f"{quiz}/assessment_meta.xml"),
        *(resource(Path(path).stem, "webcontent", path) for path in data),
    ]
    parts = element("organizations"), element("resources", *resources)
    return element("manifest", *parts, identifier=f"{quiz}_manifest", xmlns=_PACKAGE)


def _groups(bank: Bank, quiz: str) -> Iterator[Element]:
    for number, entry in enumerate(bank.entries):
        for k in range(len(entry.variants[0].parts)):
            name, title = f"{quiz}_{number}_{k}", f"{entry.topic}: {entry.title}"
            title += f", part {k + 1}" * entry.is_problem
            points = element("selection_extension", element("points_per_item", "1"))
            selection = element("selection", element("selection_number", "1"), points)
            items = (
                _item(f"{name}_{j}", title, variant, variant.parts[k])
                for j, variant in enumerate(entry.variants)
            )
            ordering = element("selection_ordering", selection)
            yield element("section", ordering, *items, ident=name, title=title)


def _item(name: str, title: str, variant: Variant, part: Number | Question) -> Element:
    text, feedback = variant.given, {"general_fb": variant.solution}
    if variant.csv:
        text += f'<p>The data: <a href="$IMS-CC-FILEBASE$/{_data_path(variant)}">a CSV file</a></p>'
    rules = [_shows("general_fb", element("other"))]
    if isinstance(part, Number):
        kind, text = "numerical_question", f"{text}<p>{inline(part.asked)}</p>"
        box = element("render_fib", element("response_label", ident="answer1"), fibtype="Decimal")
        response, is_right = _response("response_str", box), _is_within(part)
        # Canvas reads every listed number as a right one, so the usual mistakes go here.
        for value, why in part.wrong.items():
            feedback["general_fb"] += f"<p>If you got {part.written(value)}: {inline(why)}</p>"
    else:
        kind, text = "multiple_choice_question", f"{text}<p>{inline(part.prompt)}</p>"
        ids = {answer: f"{name}_{k}" for k, answer in enumerate(part.options())}
        labels = (element("response_label", _html(inline(a)), ident=id) for a, id in ids.items())
        response = _response("response_lid", element("render_choice", *labels))
        is_right = _test("varequal", ids[part.right[0]])
        for answer, why in part.options().items():
            feedback[f"{ids[answer]}_fb"] = inline(why)
            rules.append(_shows(f"{ids[answer]}_fb", _test("varequal", ids[answer])))
    full_marks = element("setvar", "100", action="Set", varname="SCORE")
    rules.append(_rule(is_right, full_marks, goes_on="No"))
    score = element("decvar", maxvalue="100", minvalue="0", varname="SCORE", vartype="Decimal")
    fields = _field("question_type", kind), _field("points_possible", "1")
    return element(
        "item",
        element("itemmetadata", element("qtimetadata", *fields)),
        element("presentation", _html(text), response),
        element("resprocessing", element("outcomes", score), *rules),
        *(
            element("itemfeedback", element("flow_mat", _html(html)), ident=id)
            for id, html in feedback.items()
        ),
        ident=name,
        title=title,
    )


def _is_within(part: Number) -> Element:
    key, within = Decimal(part.key), Decimal(part.written(part.within))
    ends = _test("vargte", f"{key - within:f}"), _test("varlte", f"{key + within:f}")
    return element("or", _test("varequal", part.key), element("and", *ends))


def _response(tag: str, control: Element) -> Element:
    return element(tag, control, ident="response1", rcardinality="Single")


def _test(comparison: str, value: str) -> Element:
    return element(comparison, value, respident="response1")


def _shows(feedback: str, condition: Element) -> Element:
    action = element("displayfeedback", feedbacktype="Response", linkrefid=feedback)
    return _rule(condition, action, goes_on="Yes")


def _rule(condition: Element, action: Element, *, goes_on: str) -> Element:
    when = element("conditionvar", condition)
    return element("respcondition", when, action, **{"continue": goes_on})


def _field(label: str, entry: str) -> Element:
    return element("qtimetadatafield", element("fieldlabel", label), element("fieldentry", entry))


def _html(html: str) -> Element:
    return element("material", element("mattext", html, texttype="text/html"))
