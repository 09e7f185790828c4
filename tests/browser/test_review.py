"""A reader reviews over many days, and comes back to their place, in a small book."""

import json
import re
import shutil
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest
from nbformat.v4 import new_markdown_cell
from playwright.sync_api import expect

from tests.browser.driving import PHONE, served
from tests.browser.test_runner import BLOCK_STORAGE, FILL_STORAGE, build
from tests.publish.test_build import SmallBook

EVENING = datetime(2030, 3, 4, 21, tzinfo=UTC)
FILLER = "More words.\n\n" * 40
FRUIT = f"""# 1. Fruit

## Apples

An apple is red and grows in an orchard.\n\n{FILLER}

## Lemons & $x^2$ limes

A lemon is sour.\n\n{FILLER}

## Summary

What taste has a lemon? A lemon is sour."""


def flashcard(name, question, answer):
    return f"```{{admonition}} {question}\n:class: flashcard\n:name: card-{name}\n\n{answer}\n```\n"


def write_fruit(book, taste, colour):
    question = f"sb.Question({colour!r}, ('Red', 'An orchard apple is.'), {{'Blue': 'Never.'}})"
    cards = new_markdown_cell("## Flashcards\n\n" + flashcard("lemon", taste, "Sour, like $x$."))
    book.write("01-fruit", FRUIT, f"import statbook as sb\nsb.quiz({question})", cards)


@pytest.fixture(scope="module")
def editions(tmp_path_factory):
    """In `second`, chapter 1's two cards are reworded, and chapter 2, with its twenty, has gone."""
    book, sites = SmallBook(tmp_path_factory.mktemp("book")), tmp_path_factory.mktemp("sites")
    with (book.root / "_toc.yml").open("a") as toc:
        toc.write("- file: book/review\n")
    (book.folder / "review.md").write_text("# Review\n\n<!-- generated: review -->\n")
    write_fruit(book, "What taste has a lemon?", "What colour is an apple?")
    numbers = [flashcard(k, f"What follows {k}?", k + 1) for k in range(20)]
    numbers.insert(18, "The rest come from Going deeper.\n")
    book.write("02-numbers", "# 2. Numbers\n\n" + "\n".join(numbers))
    shutil.copytree(build(book), sites / "first")
    write_fruit(book, "How does a lemon taste?", "Which colour has an apple?")
    (book.folder / "02-numbers.ipynb").unlink()
    shutil.copytree(build(book), sites / "second")
    return sites


@pytest.fixture(scope="module")
def address(editions):
    with served(editions) as server:
        yield f"{server}/first/book"


class Reader:
    def __init__(self, page):
        self.page = page
        self.progress, self.dealt = page.locator(".sb-progress"), page.locator(".sb-dealt")
        self.missed, self.offer = page.locator(".sb-missed li"), page.locator(".sb-resume")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, *names):
        for name in names:
            self.button(name).press("Enter")

    def untick(self, *labels):
        self.page.get_by_text("Choose what to review").click()
        for label in labels:
            self.page.get_by_label(label).uncheck()
        self.press("Go to the cards")

    def question(self):
        return self.dealt.locator(".sb-front, .sb-question > p").inner_text()

    def answer(self, *results):
        """By keyboard alone. Returns the questions."""
        asked = []
        for knew in results:
            asked.append(self.question())
            if options := self.dealt.locator("summary").all_text_contents():
                number = next(k for k, text in enumerate(options, 1) if ("Red" in text) == knew)
                keys = [str(number), "Space"]
            else:
                keys = ["Space", "k" if knew else "a"]
            for key in keys:
                self.page.keyboard.press(key)
        return asked

    def on_day(self, day, hours=0):
        self.page.clock.set_fixed_time(EVENING + timedelta(days=day, hours=hours))
        self.page.reload()

    def go_back(self):
        self.page.go_back()
        self.page.wait_for_url("**/review.html")  # the chapter may first rewrite its own entry

    def log(self):
        stored = self.page.evaluate("({...localStorage})")
        return [json.loads(stored[key])["value"] for key in stored if ":1:review:" in key]

    def export(self):
        with self.page.expect_download() as download:
            self.press("Export")
        return download.value.path().read_bytes()

    def give(self, work):
        file = {"name": "work.json", "mimeType": "text/plain", "buffer": work}
        self.page.locator(".sb-history input").set_input_files(file)
        expect(self.page.locator(".sb-history [role=status]")).to_contain_text("Imported")


@pytest.fixture
def reader_at(open_page, address):
    """Quick navigation cuts requests short, so only errors in scripts fail these tests."""
    errors = []

    def start(url=f"{address}/review.html", **options):
        page = open_page(timezone_id="UTC", **options)
        page.on("pageerror", lambda error: errors.append(error))
        page.clock.set_fixed_time(EVENING)
        page.goto(url)
        return Reader(page)

    yield start
    assert errors == []


def test_a_known_card_comes_back_at_longer_gaps_and_a_miss_starts_it_again(reader_at):
    (reader := reader_at()).untick("2. Numbers", "Quiz questions")
    day = 0
    for gap in (1, 3, 7, 16, 35, 35):
        reader.answer(True)
        expect(reader.dealt).to_contain_text("back tomorrow" if gap == 1 else f"in {gap} days")
        day += gap
        reader.on_day(day)
    reader.answer(False, True)
    expect(reader.dealt).to_contain_text("you knew 0 of 1 at the first try. Come back tomorrow")
    reader.on_day(day, hours=4)  # past midnight, though not 24 hours on
    expect(reader.missed).to_have_count(1)
    reader.answer(True)
    expect(reader.missed).to_have_count(0)

    reader.on_day(day + 3)
    expect(reader.dealt).to_contain_text("Nothing is due today. Come back tomorrow for 1 card.")
    reader.press("Go through them all")
    reader.answer(True)
    expect(reader.dealt).to_contain_text("Come back tomorrow")


def test_what_is_due_comes_before_a_days_new_cards_and_a_miss_comes_round_again(reader_at):
    reader = reader_at()
    expect(reader.progress).to_have_text("0 of 15 done · 0 due and 15 new to go")
    first_day = reader.answer(False, *[True] * 15)
    assert len(set(first_day)) == 15 and first_day[6] == first_day[0]
    numbers = [int(n) for n in re.findall(r"\d+", " ".join(dict.fromkeys(first_day)))]
    assert numbers != sorted(numbers) == list(range(13))
    reader.untick("Those from Going deeper too")
    expect(reader.dealt).to_contain_text("Nothing is due today")
    reader.press("Learn more new cards")
    expect(reader.progress).to_have_text("0 of 5 done · 0 due and 5 new to go")

    reader.on_day(1)
    expect(reader.progress).to_have_text("0 of 20 done · 15 due and 5 new to go")
    assert set(reader.answer(*[True] * 15)) == set(first_day)
    reader.untick("Chapters")
    expect(reader.dealt).to_contain_text("Tick at least one")


def test_a_round_survives_reload_and_a_visit_to_the_passage_from_disk(reader_at, editions):
    reader = reader_at((editions / "first/book/review.html").as_uri())
    page = reader.page
    reader.untick("2. Numbers")
    reader.answer(False, False)
    for question, heading in [("lemon?", "Lemons"), ("apple?", "Apples")]:
        reader.missed.filter(has_text=question).get_by_role("link").click()
        expect(page.locator("section:target > h2")).to_contain_text(heading)
        expect(page.locator("section:target > h2")).to_be_in_viewport()
        reader.go_back()
    for _ in range(2):
        page.keyboard.press("Space" if "lemon" in reader.question() else "1")
        before = reader.question(), reader.progress.inner_text()
        reader.dealt.get_by_role("link").click()
        page.wait_for_url("**/01-fruit.html*")
        reader.go_back()
        page.reload()
        assert (reader.question(), reader.progress.inner_text()) == before
        expect(reader.dealt.locator(".sb-back, details[open]")).to_be_visible()
        expect(reader.dealt.locator(".math:not(:has(mjx-container))")).to_have_count(0)
        page.keyboard.press("k" if "lemon" in before[0] else "Space")
    expect(page.locator(".sb-chooser summary")).to_contain_text("2 cards from 1 of 2 chapters")
    assert not [key for key in page.evaluate("Object.keys(localStorage)") if ":place:" in key]


def test_undo_takes_back_each_answer_even_after_a_reload_or_an_import(reader_at):
    (reader := reader_at()).untick("2. Numbers")
    asked = reader.answer(False, True)
    exported = reader.export()
    reader.page.reload()
    for question in reversed(asked):
        reader.press("Undo")
        assert reader.question() == question
    reader.give(exported)
    expect(reader.progress).to_have_text("0 of 2 done · 0 due and 2 new to go")
    expect(reader.missed).to_have_count(0)
    expect(reader.button("Undo")).to_be_hidden()


@pytest.mark.parametrize("options", [{}, PHONE], ids=["mouse", "phone"])
def test_a_double_click_or_a_held_key_acts_once(reader_at, options):
    (reader := reader_at(**options)).untick("1. Fruit")
    page = reader.page
    for name, answers, along in [("Show the answer", 0, 10), ("Ask me again", 1, 60)]:
        # The card is the same height on both sides, so one button takes the place of the other.
        box = reader.button(name).bounding_box()
        page.mouse.move(*(spot := (box["x"] + along, box["y"] + 10)))
        (page.touchscreen.tap if options else page.mouse.click)(*spot)
        page.mouse.down(click_count=1 if options else 2)
        page.mouse.up(click_count=1 if options else 2)
        assert len(reader.log()) == answers
        expect(reader.dealt.locator(".sb-back")).to_be_visible(visible=not answers)
    for key in ("Enter", "k", "u"):
        for _ in range(4):
            page.keyboard.down(key)
        page.keyboard.up(key)
    assert sorted(str(value.get("knew")) for value in reader.log()) == ["False", "None"]
    expect(reader.button("I knew it")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_two_tabs_and_two_browsers_lose_nothing(reader_at):
    first, elsewhere = reader_at(), reader_at()
    (second := Reader(first.page.context.new_page())).page.goto(first.page.url)
    first.answer(True)
    expect(second.progress).to_contain_text("1 of 15 done")
    second.answer(False)
    expect(first.missed).to_have_count(1)
    elsewhere.answer(True, True, True)
    for _ in range(2):
        first.give(elsewhere.export())
    assert len(first.log()) == 5
    expect(second.page.locator(".sb-tally")).to_contain_text("you have seen 3,")

    first.page.on("dialog", lambda dialog: dialog.accept())
    first.press("Clear all")
    expect(second.progress).to_have_text("0 of 15 done · 0 due and 15 new to go")
    assert json.loads(first.export())["records"] == {}


def test_history_outlasts_rewording_and_a_build_without_the_card(reader_at, address):
    reader, later = reader_at(), address.replace("/first/", "/second/")
    reader.answer(*[True] * 15)
    reader.on_day(1)
    reader.page.goto(f"{later}/intro.html")
    reader.offer.get_by_role("link", name="2 cards are due for review").click()
    expect(reader.progress).to_have_text("0 of 2 done · 2 due and 0 new to go")
    asked = reader.answer(True, True)
    assert set(asked) == {"How does a lemon taste?", "Which colour has an apple?"}
    reader.page.goto(f"{address}/intro.html")
    expect(reader.offer).to_have_text("13 cards are due for review")


def test_records_that_make_no_sense_are_passed_over(reader_at, address):
    keys = ["review:card-lemon:1", "review-round", "review-choice", "place:book/01-fruit"]
    reader, now = reader_at(), EVENING.timestamp() * 1000
    for value, time in zip([None, "<b>", {"names": 3, "faceUp": 1}], count(now)):
        records = {key: {"value": value, "time": time} for key in keys}
        work = {"format": "statbook-work", "version": 1, "records": records}
        reader.give(json.dumps(work).encode())
        expect(reader.progress).to_contain_text("0 of 15 done")
    reader.page.goto(f"{address}/intro.html")
    expect(reader.offer.get_by_role("link")).to_have_text("1. Fruit")


@pytest.mark.parametrize(("script", "word"), [(FILL_STORAGE, "full"), (BLOCK_STORAGE, "blocked")])
def test_a_round_goes_on_without_storage_and_can_be_exported(open_page, address, script, word):
    (page := open_page()).add_init_script(script)  # at which the theme's own scripts throw
    page.goto(f"{address}/review.html")
    (reader := Reader(page)).answer(False, True)
    expect(reader.progress).to_contain_text("1 of 15 done")
    expect(reader.page.get_by_role("alert")).to_contain_text(f"storage is {word}")
    expect(reader.missed.get_by_role("link")).to_have_attribute("target", "_blank")
    assert reader.export().count(b'"knew"') == 2


def test_the_front_page_offers_the_section_where_the_reader_stopped(reader_at, address):
    reader = reader_at(f"{address}/intro.html")
    page = reader.page
    expect(reader.offer).to_be_hidden()
    page.goto(f"{address}/01-fruit.html")
    page.locator("article h2", has_text="Apples").evaluate("h => h.scrollIntoView()")
    page.wait_for_function("localStorage['statbook:1:place:book/01-fruit']?.includes('apples')")
    page.goto(f"{address}/intro.html")
    reader.offer.get_by_role("link", name="1. Fruit › Apples").click()
    expect(page.locator("#apples > h2")).to_be_in_viewport()

    page.goto(f"{address}/intro.html")  # or the first chapter might note the later time too
    page.clock.set_fixed_time(EVENING + timedelta(hours=1))
    page.goto(f"{address}/02-numbers.html")
    for edition, title in [("/first/", "2. Numbers"), ("/second/", "1. Fruit › Apples")]:
        page.goto(f"{address.replace('/first/', edition)}/intro.html")
        expect(reader.offer.get_by_role("link")).to_have_text(title)


def test_from_disk_firefox_is_told_that_pages_share_nothing(reader_at, editions):
    firefox = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
    reader = reader_at((editions / "first/book/intro.html").as_uri(), user_agent=firefox)
    expect(reader.offer).to_contain_text("cannot tell where you stopped")
    reader.page.goto((editions / "first/book/review.html").as_uri())
    expect(reader.page.locator(".sb-history")).to_contain_text("reach this page's alone")
