"""What the generated pages take from the chapters."""

import csv
import re
from dataclasses import asdict
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import statbook as sb
from statbook.explorer.modes import STORED_FIGURE_MIME
from statbook.publish.course.generated import filled_in
from statbook.publish.course.mentions import Phrases
from statbook.publish.course.page import Page
from statbook.publish.course.terms import terms_in
from statbook.publish.errors import BookError
from statbook.publish.manuscript.book import Book, read_notebook
from statbook.publish.manuscript.chapter import Chapter
from statbook.publish.manuscript.links import linked_pages, moved, unlinked, without_links_to
from statbook.publish.manuscript.markdown import html_of, literal

BOOK = Book(Path(__file__).parents[2])
APPENDIX = BOOK.root / "book" / "appendix"
REAL = Page(APPENDIX / "page.md", [Chapter(p, read_notebook(p)) for p in BOOK.notebooks()])


def chapter_of(text, name="01-a"):
    return Chapter(
        BOOK.root / f"book/part/{name}.ipynb", new_notebook(cells=[new_markdown_cell(text)])
    )


@pytest.mark.parametrize(
    ("before", "sentence", "after"),
    [
        ("One. ", "A ***term*** is $1.5. X$ by `a. B`, after C. Davis.", " Two."),
        ("**Heading.** ", "A ***term*** is (so to speak) this.", " (Aside.) Two."),
        ("One?\n\n", "The ***term*** is\n\n$$x = 1.$$", "\n\nTwo."),
        ("$$y$$\n\n", "The ***term*** is\n\n$$x,$$\n\nwhere $x$ is one.", " Two."),
        ("One:\n\n- ", "a ***term*** is short", "\n- two"),
        ("```{prf:definition} Title\n:label: def-a\n\n", "A ***term*** is it.", "\n```\n\nTwo."),
        ("## Heading\n\n", 'A ***term*** means "this."', " Two."),
    ],
)
def test_a_term_comes_with_its_whole_sentence_and_no_more(before, sentence, after):
    [term] = terms_in(chapter_of(before + sentence + after))
    assert (term.name, term.sentence) == ("term", sentence.replace("***", "*"))


def test_links_move_and_vanish_without_touching_formulas():
    source, text = (
        Path("/b/p/1.ipynb"),
        "On $[0, 1)$ see [$E[x]$](2.ipynb#a), [me](#b) and [c](../q/3.md).",
    )
    assert moved(text, source, Path("/b/q/g.md")) == (
        "On $[0, 1)$ see [$E[x]$](../p/2.ipynb#a), [me](../p/1.ipynb#b) and [c](3.md)."
    )
    assert without_links_to(text, source, {Path("/b/p/2.ipynb")}) == (
        "On $[0, 1)$ see $E[x]$, [me](#b) and [c](../q/3.md)."
    )


def test_an_unlinked_chapter_title_starts_no_list():
    assert html_of(unlinked("[7. Title](a.ipynb)")) == "<p>7. Title</p>\n"


def test_plain_text_stays_text():
    text = "1. <b>$5</b> *or* $6 [a](b) `c` \\ &amp; | _d_"
    escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    assert html_of(literal(text)) == f"<p>{escaped}</p>\n"


@pytest.mark.parametrize("name", ["decks", "map", "review"])
def test_a_title_stays_text(name):
    card = "```{admonition} Q <img>?\n:class: flashcard\n\nA\n```"
    chapter = chapter_of(f"# 1. A <img> title\n\n{card}")
    slide = new_markdown_cell("A slide", metadata={"slideshow": {"slide_type": "slide"}})
    chapter.notebook.cells.append(slide)
    html = filled_in(f"<!-- generated: {name} -->", Page(REAL.path, [chapter]))
    assert "A &lt;img&gt; title" in html and "<img>" not in html


def test_an_unknown_marker_is_refused():
    with pytest.raises(BookError, match=r"page\.md: 'glosary' is not one of"):
        filled_in("<!-- generated: glosary -->", REAL)


def test_the_map_leaves_out_an_arc_that_others_imply():
    texts = ["# 1. A", "# 2. B [a](01-x.ipynb)", "# 3. C [a](01-x.ipynb) [b](02-x.ipynb)"]
    chapters = [chapter_of(text, f"0{k}-x") for k, text in enumerate(texts, 1)]
    html = filled_in("<!-- generated: map -->", Page(REAL.path, chapters))
    assert re.findall(r"needs ([\d, ]+)<", html) == ["1", "2"]
    assert 'class="row-1 for-1 for-2 for-3"' in html and 'class="row-3 for-3"' in html


def test_every_topic_has_a_title_and_a_place():
    with (APPENDIX / "topics.csv").open(encoding="utf-8") as file:
        titled = {row["id"] for row in csv.DictReader(file)}
    cells = (cell for chapter in REAL.chapters for cell in chapter.cells)
    assert titled == {topic for cell in cells for topic in cell.metadata.get("topics", ())}


@pytest.mark.parametrize("chapter", REAL.numbered, ids=lambda chapter: chapter.path.stem)
def test_every_chapter_reaches_the_generated_pages(chapter):
    assert len(list(terms_in(chapter))) >= 3
    for name in ("formulas", "equivalents", "misconceptions"):
        text = filled_in(f"<!-- generated: {name} -->", Page(REAL.path, [chapter]))
        assert chapter.path.stem in text, name


def test_every_reading_path_meets_its_prerequisites_first():
    source = APPENDIX / "reading-paths.md"
    chapters = {chapter.path: chapter for chapter in REAL.numbered}
    routes = [line for line in source.read_text(encoding="utf-8").split("\n\n") if "→" in line]
    assert routes
    for route in routes:
        read = [chapters[path] for path in linked_pages(route, source) if path in chapters]
        for position, chapter in enumerate(read):
            assert set(chapter.needs(REAL.numbered)) <= set(read[:position]), chapter.title


def test_each_reading_path_adds_up_its_hours_and_prepares_for_its_capstone():
    source, pages = APPENDIX / "reading-paths.md", {c.path: c for c in REAL.chapters}
    sections = [part for part in source.read_text(encoding="utf-8").split("\n## ") if "→" in part]
    assert len(sections) == 5
    for section in sections:
        _, about, route = section.strip().split("\n\n")
        read = [pages[path] for path in linked_pages(route, source)]
        times = (re.search(r"about (?:(\d+) minutes|an hour)", c.opening.source) for c in read)
        hours = sum(int(time[1] or 60) for time in times) / 60
        assert abs(int(re.search(r"(\d+) hours", about)[1]) - hours) <= 0.5, about
        for path in linked_pages(about, source):
            if "capstone" in path.name:
                assert set(pages[path].needs(REAL.chapters)) & set(REAL.numbered) <= set(read)


def test_no_course_plan_teaches_a_chapter_before_one_that_it_needs():
    source, chapters = APPENDIX / "course-plans.md", {c.path: c for c in REAL.numbered}
    tables = [part for part in source.read_text(encoding="utf-8").split("\n\n") if "| Week" in part]
    assert len(tables) == 4
    for table in tables:
        taught = [chapters[path] for path in linked_pages(table, source) if path in chapters]
        for position, chapter in enumerate(taught):
            assert not set(chapter.needs(REAL.numbered)) & set(taught[position:]), chapter.title


def test_the_course_plans_set_exercises_that_exist():
    text = (APPENDIX / "course-plans.md").read_text(encoding="utf-8")
    counts = {c.number: sum(d.kind == "exercise" for d in c.directives) for c in REAL.numbered}
    exercises = re.findall(r"\b(\d+)\.(\d+)\b", text)
    assert exercises and all(int(k) <= counts[int(chapter)] for chapter, k in exercises)


def test_a_term_and_a_topic_of_one_name_share_a_line_of_the_index():
    index = filled_in("<!-- generated: index -->", REAL)
    assert len(re.findall(r"^- Huber\\?'s loss,", index, re.MULTILINE)) == 1


@pytest.mark.parametrize(
    ("prose", "found"),
    [
        ("A count distribution, and you don't test it.", {}),
        (
            "The $t$ distribution. Two T\ndistributions and a *t*-test.",
            {"t distribution": 2, "t test": 1},
        ),
        ("Call it t. Test it with `t test`, as [here](t-test.md).", {}),
        ("A log-linear model, a non-linear model and a linear modeller.", {"log-linear model": 1}),
        ("GLMs, a GLMM, and glm.", {"GLM": 1}),
        ("```{exercise} A t test\n:label: t-test\n\nA linear model.\n```", {"linear model": 1}),
    ],
)
def test_the_index_counts_whole_words_only(prose, found):
    phrases = Phrases(["t distribution", "t test", "linear model", "log-linear model", "GLM"])
    assert phrases.count_in(prose) == found


@pytest.mark.parametrize("page", ["glossary", "index"])
def test_the_usual_names_of_a_regression_course_can_be_looked_up(page):
    usual = (
        "t test, z test, F test, t statistic, ANOVA, ANCOVA, Poisson regression, Cox regression, "
        "logistic regression, ordinal regression, negative binomial regression, GLM, GLMM, VIF, "
        "dummy variable, OLS, GLS, MLE, AIC, R-squared, RMSE, multicollinearity, log odds, "
        "heteroskedasticity, dependent variable, relative risk, stepwise selection, MCMC, PCA"
    )
    text = filled_in(f"<!-- generated: {page} -->", REAL).replace("\\", "").lower()
    listed = set(re.findall(r"^(?:- |<dfn[^>]*>)(.+?)(?:,| \(|</dfn>)", text, re.MULTILINE))
    assert set(usual.lower().split(", ")) <= listed


def test_every_synonym_leads_to_a_definition():
    glossary = filled_in("<!-- generated: glossary -->", REAL)
    with (APPENDIX / "synonyms.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    links = re.findall(r'<a href="#([^"]+)">([^<]+)', glossary)
    assert sorted(name for _, name in links) == sorted(row["see"] for row in rows)
    assert all(f'id="{anchor}"' in glossary for anchor, _ in links)


def test_synonyms_are_optional_and_may_come_from_a_spreadsheet(tmp_path):
    page = Page(tmp_path / "page.md", [chapter_of("A ***term*** is it.")])
    assert "see" not in filled_in("<!-- generated: glossary -->", page)
    table = "name,see\r\n<i>,Terms\r\nhalf a row\r\nlost,not defined\r\n"
    (tmp_path / "synonyms.csv").write_bytes(table.encode("utf-8-sig"))
    glossary = filled_in("<!-- generated: glossary -->", page)
    assert r'\<i\></dfn>: see <a href="#entry-term">' in glossary and glossary.count("see") == 1
    (tmp_path / "synonyms.csv").write_text("name;see\n")
    with pytest.raises(BookError, match=r"synonyms\.csv must be: name,see"):
        filled_in("<!-- generated: glossary -->", page)


def test_every_explorer_has_a_title_of_its_own():
    cells = [
        cell for chapter in REAL.chapters if chapter.path.stem != "intro" for cell in chapter.cells
    ]
    explorers = [
        cell for cell in cells if cell.cell_type == "code" and "@sb.explore" in cell.source
    ]
    titles = [cell.metadata["title"] for cell in explorers]
    assert len(set(titles)) == len(titles) > 200


def test_a_tile_is_named_by_its_title_or_else_by_its_number_and_heading():
    explorer = sb.explore(n=sb.Slider([1, 2]), alt="A line")(lambda ax, n: ax.plot([0, n]) and None)
    chapter = chapter_of("# 1. A\n\n## Lines")
    for metadata in ({"title": "A <b> line"}, {}, {}):
        output = new_output("display_data", {"text/plain": ""})
        output.data[STORED_FIGURE_MIME] = asdict(explorer.stored())
        chapter.notebook.cells.append(new_code_cell(metadata=metadata, outputs=[]))
        chapter.notebook.cells[-1].outputs.append(output)
    html = filled_in("<!-- generated: gallery -->", Page(REAL.path, [chapter]))
    names = re.findall("<b>(.*?)</b></a>", html)
    assert names == ["A &lt;b&gt; line", "Figure 1.2: Lines", "Figure 1.3: Lines"]


@pytest.mark.parametrize("path", sorted(BOOK.root.glob("book/*/*.md")), ids=lambda path: path.stem)
def test_an_unbuilt_page_leads_to_the_built_one_which_does_not_say_so(path):
    text = path.read_text(encoding="utf-8")
    built = f"(../../_build/html/book/{path.parent.name}/{path.stem}.html)"
    assert (built in text) == ("<!-- generated:" in text)
    assert built not in filled_in(text, Page(path, REAL.chapters[:2]))
