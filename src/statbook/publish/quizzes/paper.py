"""A bank as a paper in several versions, and its key: two PDFs."""

import json
from collections.abc import Callable
from html import escape
from io import BytesIO
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase

from playwright.sync_api import Browser
from pypdf import PdfWriter

from statbook.publish.printing.printer import chromium
from statbook.publish.quizzes.bank import Bank, Entry
from statbook.publish.site.mathematics import MATHJAX, MATHJAX_CONFIG, MATHJAX_SCRIPT
from statbook.publish.site.static_files import ASSETS
from statbook.study.problems import Number, Variant
from statbook.study.questions import Question, inline
from statbook.study.text import table

_ROWS_IN_A_BLOCK, _MOST_PRINTED_ROWS = 15, 120
Asked = list[tuple[Entry, Variant]]


def write_paper(bank: Bank, paper: Path, key: Path) -> None:
    versions = {
        version: [(e, e.variants[(version - 1) % len(e.variants)]) for e in bank.entries]
        for version in range(1, bank.count + 1)
    }
    with chromium() as browser:

        def printed(page: Callable[[Asked, int], str], draft: Path) -> PdfWriter:
            pages = "".join(page(asked, version) for version, asked in versions.items())
            return PdfWriter(clone_from=BytesIO(_pdf(browser, pages, draft.with_suffix(".html"))))

        papers = printed(_questions, paper)
        printed(lambda asked, version: _answers(asked, version, bank.seed), key).write(key)
    for version, asked in versions.items():
        for number, (_, variant) in enumerate(asked, start=1):
            if variant.csv:
                papers.add_attachment(_data_file(version, number), variant.csv.encode())
    papers.write(paper)


def _pdf(browser: Browser, body: str, scratch: Path) -> bytes:
    scratch.write_text(
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Models in Motion</title>'
        f"<style>{(ASSETS / 'paper.css').read_text('utf-8')}</style>"
        f"<script>MathJax = {json.dumps(MATHJAX_CONFIG)}</script>"
        f'<script src="{(MATHJAX.parent / MATHJAX_SCRIPT).as_uri()}"></script>{body}',
        encoding="utf-8",
    )
    page = browser.new_page()
    page.goto(scratch.as_uri(), timeout=0)
    page.evaluate("MathJax.startup.promise.then(() => document.fonts.ready)")
    return page.pdf(prefer_css_page_size=True, tagged=True, outline=True)


def _questions(asked: Asked, version: int) -> str:
    html = []
    for number, (_, variant) in enumerate(asked, start=1):
        parts = [_question(part, version) for part in variant.parts]
        data = _data(variant, _data_file(version, number))
        html.append(f"<li>{variant.given}{data}{_lettered(parts)}</li>")
    marks = sum(len(variant.parts) for _, variant in asked)
    head = f'<p class="name">Name</p><p>Each part is worth one mark, of {marks} in all.</p>'
    return _section(f"Version {version}", version, f"{head}<ol>{''.join(html)}</ol>")


def _answers(asked: Asked, version: int, seed: int) -> str:
    html = []
    for entry, variant in asked:
        answers = _lettered([_answer(part, version) for part in variant.parts])
        source = f'<p class="source">{escape(entry.topic)}: {escape(entry.title)}</p>'
        html.append(f"<li>{source}{answers}{variant.solution}</li>")
    return _section(f"Key to version {version} (seed {seed})", version, f"<ol>{''.join(html)}</ol>")


def _section(title: str, version: int, body: str) -> str:
    """Loose sheets get mixed up, so each one names its version."""
    footer = f'<style>@page v{version} {{ @bottom-center {{ content: "{title}" }} }}</style>'
    return f'<section style="page: v{version}">{footer}<h1>{title}</h1>{body}</section>'


def _question(part: Number | Question, version: int) -> str:
    if isinstance(part, Number):
        return f'{inline(part.asked)} <span class="blank"></span>'
    options = "".join(f"<li>{inline(answer)}</li>" for answer in part.options(str(version)))
    return f'{inline(part.prompt)}<ol type="A">{options}</ol>'


def _answer(part: Number | Question, version: int) -> str:
    if isinstance(part, Number):
        margin = f" ± {part.written(part.within)}" if part.within else ""
        return f"<b>{part.key}{margin}</b>".replace("-", "−")
    letter = ascii_uppercase[list(part.options(str(version))).index(part.right[0])]
    return f"<b>{letter}.</b> {inline(part.right[0])}"


def _lettered(parts: list[str]) -> str:
    labels = [f"({letter}) " for letter in ascii_lowercase] if len(parts) > 1 else [""]
    return "".join(f'<div class="part">{labels[k]}{part}</div>' for k, part in enumerate(parts))


def _data(variant: Variant, file: str) -> str:
    if (data := variant.data) is None:
        return ""
    if len(data) > _MOST_PRINTED_ROWS:
        return f"<p>The data, {len(data):,} rows, are attached to this PDF as {file}.</p>"
    rows = data.reset_index(drop=True)
    blocks = (rows.iloc[k : k + _ROWS_IN_A_BLOCK] for k in range(0, len(rows), _ROWS_IN_A_BLOCK))
    return f'<div class="data">{"".join(map(table, blocks))}</div>'


def _data_file(version: int, number: int) -> str:
    return f"version-{version}-question-{number}.csv"
