"""The HTML of a figure, stored or live. `assets/figure.js` brings it to life."""

from collections.abc import Iterator
from html import escape
from itertools import pairwise
from secrets import token_hex
from typing import Any

from statbook.explorer.assets import FIGURE_SCRIPTS, asset
from statbook.explorer.frames import Frame, compact, pack
from statbook.explorer.stored import Outline, StoredFigure

NOT_MATHEMATICS = "tex2jax_ignore mathjax_ignore"
"""The classes that keep MathJax from reading a pair of dollar signs as a formula."""


def page_script() -> str:
    """The one script that a page of figures needs."""
    parts = asset(*FIGURE_SCRIPTS, "links.js", "place.js", "page.js")
    return f'(() => {{\n"use strict";\n{parts}}})();\n'


def frames_script(figure: StoredFigure) -> str:
    """The frames as a script, since a page opened from disk may load scripts but not fetch."""
    return f'document.currentScript.receive("{figure.frames}");\n'


def figure_html(
    figure: StoredFigure,
    *,
    name: str,
    frames_url: str,
    still_url: str,
    paper_url: str = "",
    title: str = "",
) -> str:
    """`name` must be unique in the page. `title`, such as "Figure 7.1", leads the caption."""
    width, height = figure.size
    media = "print, (scripting: none)" if figure.guess else "print"
    source = f'<source media="{media}" srcset="{escape(paper_url)}">' if figure.paper_still else ""
    picture = (
        f'<picture>{source}<img src="{escape(still_url)}" alt="{escape(figure.alt)}" '
        f'loading="lazy" width="{width:.0f}" height="{height:.0f}"></picture>'
    )
    on_paper = f'<div class="sb-on-paper">{"".join(_on_paper(figure))}</div>'
    return _figure(
        figure,
        name,
        f'data-frames="{escape(frames_url)}"',
        picture=picture,
        longest_readout=figure.longest_readout,
        on_paper=on_paper,
        title=title,
    )


def live_html(outline: Outline, first_frame: Frame) -> str:
    """It brings its first frame, so as to show something while Python is busy with other cells."""
    return _figure(outline, f"sb-{token_hex(8)}", f'data-first="{escape(pack([first_frame]))}"')


def still_html(png: str, *, width: int, alt: str, lines: list[str], classes: str = "") -> str:
    """A picture, with some lines of text beneath it, for a notebook's output."""
    text = "".join(f"<p><i>{escape(line)}</i></p>" for line in lines if line)
    return (
        f'<style>{asset("still.css")}</style><div class="sb-still {classes} {NOT_MATHEMATICS}">'
        f'<img src="data:image/png;base64,{png}" width="{width}" alt="{escape(alt)}">{text}</div>'
    )


def _figure(
    figure: Outline,
    name: str,
    attributes: str,
    *,
    picture: str = "",
    longest_readout: str = "",
    on_paper: str = "",
    title: str = "",
) -> str:
    width, height = figure.size
    tiles = [right - left for left, right in pairwise([0, *figure.cuts, width])]
    # From these the style sheet gives the picture its final size before any frame has loaded.
    shape = {"width": width, "height": height, "tile": max(tiles), "tiles": len(tiles)}
    style = ";".join(f"--sb-{part}:{number:g}" for part, number in shape.items())
    parts = [
        _guess(figure.guess, name) if figure.guess else "",
        f'<div class="sb-stage"><div class="sb-picture" style="{style}" '
        f'data-alt="{escape(figure.alt)}">{picture}</div></div>',
    ]
    if figure.is_explorer:
        controls = (_control(c, f"{name}-{number}") for number, c in enumerate(figure.controls))
        parts += [
            f'<p class="sb-readout" data-longest="{escape(longest_readout)}">'
            f'<span role="status">{escape(figure.readout)}</span></p>',
            f'<fieldset class="sb-controls" disabled>{"".join(controls)}</fieldset>',
            on_paper,
        ]
    parts.append('<div class="sb-error" role="alert"></div>')
    if figure.caption:
        lead = f"<b>{escape(title)}</b> " if title else ""
        parts.append(f'<figcaption class="sb-caption">{lead}{escape(figure.caption)}</figcaption>')
    kinds = {
        "sb-explorer": figure.is_explorer,
        "sb-wide": width > 2 * height,
        "sb-asking": figure.guess,
    }
    classes = " ".join(["sb-figure", NOT_MATHEMATICS, *filter(kinds.get, kinds)])
    return (
        f'<figure id="{escape(name)}" class="{classes}" {attributes} data-prevent-swipe>'
        f"{''.join(parts)}</figure>"
    )


def _guess(guess: dict[str, Any], name: str) -> str:
    options = "".join(_button(escape(option)) for option in guess["options"])
    return (
        f'<div class="sb-guess" role="group" aria-labelledby="{escape(name)}-guess" '
        f'data-right="{guess["right"]}" data-why="{escape(guess["why"])}">'
        f'<p id="{escape(name)}-guess"><b>Guess first.</b> {escape(guess["question"])}</p>'
        f"<div>{options}{_button('Skip', 'sb-quiet')}</div>"
        '<p class="sb-verdict" aria-live="polite"></p></div>'
    )


def _control(control: dict[str, Any], name: str) -> str:
    kind, label = control["kind"], escape(control["label"])
    texts = [escape(text) for text in control["texts"]]
    body = _BODIES[kind](control, escape(name), label, texts)
    group = f' role="group" aria-label="{label}"' if kind in ("draws", "steps", "drag") else ""
    return (
        f'<div class="sb-control sb-{kind}"{group} data-control="{escape(compact(control))}">'
        f"{body}</div>"
    )


def _slider(control: dict[str, Any], name: str, label: str, texts: list[str]) -> str:
    start = control["start"]
    play = f'<button type="button" class="sb-play" aria-label="Play {label}" aria-pressed="false">'
    return (
        f'<label for="{name}">{label}</label>{f"{play}</button>" if control["play"] else ""}'
        f'<input id="{name}" type="range" max="{len(texts) - 1}" value="{start}" '
        f'aria-valuetext="{texts[start]}" autocomplete="off">'
        f'<span class="sb-value" aria-hidden="true" '
        f'style="min-width:{max(map(len, control["texts"])) + 0.5}ch">{texts[start]}</span>'
    )


def _choice(control: dict[str, Any], name: str, label: str, texts: list[str]) -> str:
    options = "".join(
        f'<label><input type="radio" name="{name}" value="{at}" autocomplete="off"'
        f"{' checked' if at == control['start'] else ''}><span>{text}</span></label>"
        for at, text in enumerate(texts)
    )
    return (
        f'<span id="{name}">{label}</span>'
        f'<div role="radiogroup" aria-labelledby="{name}">{options}</div>'
    )


def _sample(control: dict[str, Any], name: str, label: str, texts: list[str]) -> str:
    return f'{_button(label)}<span class="sb-value">{texts[0]}</span>'


def _draws(control: dict[str, Any], name: str, label: str, texts: list[str]) -> str:
    buttons = "".join(_button(f"Draw {count}", "sb-more") for count in (1, 10, 100))
    return (
        f'{buttons}{_button("Start again", "sb-quiet")}<span aria-live="polite" aria-atomic="true">'
        f'{label}: <b class="sb-value">{texts[0]}</b></span>'
    )


def _steps(control: dict[str, Any], name: str, label: str, texts: list[str]) -> str:
    sentences = "".join(
        f'<span class="{"" if step else "sb-now"}">{text}</span>' for step, text in enumerate(texts)
    )
    return (
        f'<p class="sb-sentences" aria-live="polite">{sentences}</p>{_button("Back")}'
        f'{_button("Next")}<span>{label} <span class="sb-value">1</span> of {len(texts)}</span>'
    )


def _drag(control: dict[str, Any], name: str, label: str, texts: list[str]) -> str:
    hint = f'<span>{label}: drag <span class="sb-value">the ring</span></span>'
    return hint + _button("Put back", "sb-quiet")


_BODIES = {
    body.__name__.lstrip("_"): body for body in (_slider, _choice, _sample, _draws, _steps, _drag)
}


def _button(html: str, kind: str = "") -> str:
    return f'<button type="button" class="{kind}">{html}</button>'


def _on_paper(figure: StoredFigure) -> Iterator[str]:
    """What a printed page has in place of the readout and the controls."""
    yield f"<p><b>{escape(figure.paper_readout)}</b></p>"
    settings = []
    for control in figure.controls:
        if control["kind"] == "steps":
            yield f"<ol>{''.join(f'<li>{escape(text)}</li>' for text in control['texts'])}</ol>"
        elif control["kind"] in ("slider", "choice", "draws"):
            settings.append(f"{control['label']}: {control['texts'][control['on_paper']]}")
    yield f'<p class="sb-settings">{escape("  ·  ".join(settings))}</p>'
