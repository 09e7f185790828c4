"""Every call on the "Which method?" page runs as written, and its chapter teaches it."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

PAGE = Path(__file__).parents[1] / "book" / "appendix" / "which-method.md"
OPENING, *SECTIONS = re.split(r"^#{2,3} ", PAGE.read_text(encoding="utf-8"), flags=re.MULTILINE)
WITH_CALLS = {section.splitlines()[0]: section for section in SECTIONS if "sb." in section}


def setup_code(text):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))


def calls(text):
    """Inline code that ends in a bracket. A bar inside a table is written with a backslash."""
    return [call.replace(r"\|", "|") for call in re.findall(r"`([^`\n]+\))`", text)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("heading", WITH_CALLS)
def test_a_section_runs_with_only_the_opening_lines_before_it(heading):
    section, names = WITH_CALLS[heading], {}
    exec(setup_code(OPENING + section), names)
    assert len(calls(section)) == section.count("<br>") > 0
    for call in calls(section):
        result = eval(call, names)
        assert result is not None and repr(result), call
    plt.close("all")


def test_each_call_is_used_in_a_chapter_that_its_row_links_to():
    rows = [row for section in SECTIONS for row in section.splitlines() if calls(row)]
    assert rows
    for row in rows:
        function = re.search(r"\.\w+\(?", calls(row)[0])[0]
        chapters = [PAGE.parent / link for link in re.findall(r"\]\((\S+?\.ipynb)[#)]", row)]
        assert any(function in path.read_text(encoding="utf-8") for path in chapters), row


def test_each_kind_of_response_leads_to_its_checks_or_is_said_to_be_missing():
    by_anchor = {s.splitlines()[0].lower().replace(" ", "-"): s for s in SECTIONS}
    table = WITH_CALLS["How does the response depend on the predictors?"].partition("|---|---|\n")
    leads = {
        row.split(" | ")[0][2:]: re.findall(r"\]\(#([\w-]+)\)", row)
        for row in table[2].strip().splitlines()
    }
    for response, anchors in leads.items():
        assert len(anchors) == 1 and anchors[0] in by_anchor, response
    for next_step in ("pearson_chi2", "quasipoisson", "zero_inflated", "Not covered"):
        assert next_step in by_anchor[leads["A count"][0]]
