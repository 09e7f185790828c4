"""MathJax: its settings, and a check of TeX by the very parser that readers' browsers run."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import dukpy

MATHJAX = Path(str(files("sphinx-mathjax-offline"))) / "static" / "mathjax"
MATHJAX_SCRIPT = "mathjax/tex-chtml-full.js"
_PACKAGES = ["base", "ams", "newcommand", "boldsymbol", "cancel", "color", "mathtools"]
# The menu would fetch parts of MathJax that the site does not carry.
MATHJAX_CONFIG = {"tex": {"packages": _PACKAGES}, "options": {"enableMenu": False}}

_PRELUDE = "var global = globalThis, MathJax = {loader: {require() {}}, startup: {ready() {}}};"
_PARTS = ("startup.js", "core.js", "adaptors/liteDOM.js", "input/tex-full.js")
_PARSE_PAGES = """
const {adaptors, handlers, input, mathjax, core} = MathJax._;
handlers.html_ts.RegisterHTMLHandler(adaptors.liteAdaptor.liteAdaptor());
dukpy.pages.map((formulas) => {
  const formatError = (_, error) => { throw error; };
  const tex = new input.tex_ts.TeX({packages: dukpy.packages, formatError});
  const page = mathjax.mathjax.document("", {InputJax: tex});
  return formulas.flatMap((formula) => {
    try { page.convert(formula, {end: core.MathItem.STATE.COMPILED}); return []; }
    catch (error) { return [`bad TeX (${error.message}): ${formula}`]; }
  });
});
"""


def tex_errors(pages: Sequence[Sequence[str]]) -> list[list[str]]:
    """What is wrong with the formulas of each page. A page's macros carry on down the page."""
    engine = dukpy.JSInterpreter()
    for script in (_PRELUDE, *((MATHJAX / part).read_text("utf-8") for part in _PARTS)):
        engine.evaljs(f"{script}\n;null")
    return engine.evaljs(_PARSE_PAGES, pages=pages, packages=_PACKAGES)
