"""Every notebook's cells and claims on the real runtime, against the outputs that it has saved."""

import pytest

from statbook.publish.manuscript.book import Book, read_notebook
from tests.browser.driving import is_elsewhere, served
from tests.browser.page_python import RUNTIME, outputs_of, steps_in, write_bare_page

NOTEBOOKS = Book(RUNTIME.parent).notebooks()


@pytest.fixture(scope="module")
def page(browser, runtime, tmp_path_factory):
    write_bare_page(folder := tmp_path_factory.mktemp("bare"))
    with served(folder) as address, browser.new_context() as context:
        context.route(is_elsewhere, lambda route: route.abort())
        (page := context.new_page()).goto(address)
        yield page


def saved_words(cell):
    texts = []
    for output in cell.outputs:
        data = output.get("data", {})
        # A figure's caption has none of these.
        plain = data.get("text/plain", output.get("text", output.get("ename", "")))
        is_figure = plain.startswith(("<Figure", "<Explorer"))
        texts.append("FIGURE" if is_figure else data.get("text/html", plain))
    return " ".join(texts).split()


def shown_words(outputs):
    def text_of(kind, text, **_):
        if kind == "stderr" and "\r" in text:  # a progress bar, which a busy machine may show
            return ""
        if kind == "traceback":
            return next(row for row in text.split("\n") if not row.startswith("Line")).split(":")[0]
        return {"figure": " FIGURE ", "stdout": text}.get(kind, f" {text} ")

    return "".join(text_of(**output) for output in outputs).split()


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_gives_the_books_outputs(page, path):
    cells, steps = zip(*steps_in(read_notebook(path)), strict=True)
    differences = []

    def compare(count):
        outputs = outputs_of(page, steps[:count])
        if shown_words(outputs) != (saved := saved_words(cells[count - 1])):
            shown = "".join(output["text"][:1500] for output in outputs)
            differences.append(
                f"{cells[count - 1].source[:80]}\nshows\n{shown}\nnot\n{' '.join(saved)}"
            )

    for count in range(1, len(steps) + 1):
        compare(count)
    # Again, as for a reader who begins at the end, so that no earlier figure is drawn.
    page.evaluate("python.call('forget', {})")
    printing = [k for k, cell in enumerate(cells, 1) if any("text" in o for o in cell.outputs)]
    compare(max(printing, default=len(steps)))
    assert not differences, "\n\n".join(differences)
