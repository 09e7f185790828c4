"""Markdown with mathematics as HTML, for what Sphinx does not render: slides and cards."""

import re
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer


def html_of(markdown: str) -> str:
    return _RENDERER.render(markdown)


def inline_html_of(markdown: str) -> str:
    return _RENDERER.renderInline(markdown)


def literal(text: str) -> str:
    """Markdown that shows `text` exactly as it is, on one line."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


def highlighted(code: str, language: str = "python", _attributes: str = "") -> str:
    formatter = HtmlFormatter(nowrap=True)
    return highlight(code, PythonLexer(), formatter) if language == "python" else ""


def _tex(source: str, options: dict[str, Any]) -> str:
    return rf"\[{escape(source)}\]" if options["display_mode"] else rf"\({escape(source)}\)"


# With HTML off, "x<y and z>w" is the text that it looks like.
_RENDERER = (
    MarkdownIt("commonmark", {"highlight": highlighted, "typographer": True, "html": False})
    .enable(["table", "smartquotes"])
    .use(dollarmath_plugin, renderer=_tex, double_inline=True)
)
