"""The reference's examples run as a reader would paste them, and its source pages are faithful."""

import code
import doctest
import inspect
import pkgutil
import re
from html import unescape

import matplotlib.pyplot as plt
import pytest

from statbook.publish.course.reference import entries
from statbook.publish.course.source_pages import source_html

DOCSTRINGS = {
    name: inspect.getdoc(pkgutil.resolve_name(target)) or "" for name, target in entries().items()
}
WITH_EXAMPLES = [name for name, docstring in DOCSTRINGS.items() if ">>>" in docstring]


class Prompt(code.InteractiveConsole):
    """Python's own prompt, which is stricter than a script: a block needs a blank line after it."""

    def showtraceback(self, *_, **__):
        raise

    showsyntaxerror = showtraceback


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_an_example_runs_at_a_fresh_prompt_and_prints_what_is_shown(name, capsys):
    prompt = Prompt({"__name__": "__main__"})
    for line in re.findall(r"^ *(?:>>>|\.\.\.)(?: (.*))?$", DOCSTRINGS[name], re.MULTILINE):
        is_waiting = prompt.push(line)
    plt.close("all")
    assert not is_waiting
    shown = "".join(e.want for e in doctest.DocTestParser().get_examples(DOCSTRINGS[name]))
    assert doctest.OutputChecker().check_output(shown, capsys.readouterr().out, doctest.ELLIPSIS)


SOURCE = '''\
from library.shapes import area
from elsewhere import other

LIMIT = 1 < 2


class Box:
    """Two lines,
    of <b>."""

    @property
    def size(self):
        return area(other, self.area, area=LIMIT)
'''


def test_a_source_page_shows_the_code_and_links_only_the_names_that_it_knows():
    html = source_html(SOURCE, {"library.shapes"})
    assert unescape(re.sub("<[^>]+>", "", html)) == SOURCE
    assert re.findall('href="(.*?)"', html) == [*["library.shapes.html#area", "#LIMIT"] * 2]
    assert re.findall('id="(.*?)"', html) == ["LIMIT", "Box", "Box.size"]
    assert html.count("<span") == html.count("</span>")
