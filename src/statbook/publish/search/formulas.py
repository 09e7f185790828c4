"""An inline formula as plain text, which an excerpt can show without waiting for MathJax."""

import re
import unicodedata
from functools import cache

from docutils.utils.math import tex2unichar

_SYMBOLS = {
    **tex2unichar.mathord,
    **tex2unichar.mathbin,
    **tex2unichar.mathrel,
    **tex2unichar.mathop,
    **tex2unichar.mathfence,
    **tex2unichar.mathopen,
    **tex2unichar.mathclose,
    **{name: unicodedata.normalize("NFKC", sign) for name, sign in tex2unichar.mathalpha.items()},
    **dict.fromkeys((",", ";", " ", "\\", "quad", "qquad"), " "),
    **dict.fromkeys(("dots", "ldots", "cdots"), "…"),
    **dict.fromkeys(("|", "lVert", "rVert"), "‖"),
    **dict.fromkeys(("lvert", "rvert"), "|"),
    **{"top": "T", "colon": ":", "!": ""},
}
_ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303", "dot": "\u0307"}
_SCRIPTS = {
    "^": dict(zip("0123456789+−()*Tabcdijkmnprtxy", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾*ᵀᵃᵇᶜᵈⁱʲᵏᵐⁿᵖʳᵗˣʸ", strict=True)),
    "_": dict(
        zip("0123456789+−()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True)
    ),
}
_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|.", re.DOTALL)
_ONLY_STYLE = re.compile(r"math\w+|text\w*|operatorname|boldsymbol|left|right|[bB]igg?[lr]?")


@cache
def plain_formula(tex: str) -> str:
    r"""
    >>> plain_formula(r"\frac{\sigma^2}{n - 1} \le \sqrt{x_i}")
    'σ²/(n − 1) ≤ √xᵢ'
    """
    tokens = _TOKEN.findall(tex.replace("-", "−"))[::-1]
    return " ".join(_group(tokens).split())


def _group(tokens: list[str]) -> str:
    """Use up tokens, from the end of the list, as far as a closing brace."""
    text = ""
    while tokens and tokens[-1] != "}":
        text += _item(tokens)
    del tokens[-1:]
    return text


def _argument(tokens: list[str]) -> str:
    while tokens and tokens[-1].isspace():
        tokens.pop()
    return _item(tokens) if tokens else ""


def _item(tokens: list[str]) -> str:
    token = tokens.pop()
    if token == "{":
        return _group(tokens)
    if small := _SCRIPTS.get(token):
        script = _argument(tokens).replace(" ", "")
        if set(script) <= small.keys():
            return "".join(small[sign] for sign in script)
        return f"^{_bracketed(script)}" if token == "^" else f"[{script}]"
    if not token.startswith("\\"):
        return token
    name = token[1:]
    if name.endswith("frac"):
        return f"{_bracketed(_argument(tokens))}/{_bracketed(_argument(tokens))}"
    if name == "binom":
        return f"({_argument(tokens)} choose {_argument(tokens)})"
    if name == "sqrt":
        return f"√{_bracketed(_argument(tokens))}"
    if accent := _ACCENTS.get(name.removeprefix("wide")):
        return _argument(tokens) + accent
    # What is left is a symbol, or a name such as log, which must not run into its neighbours.
    word = f"{name} " if name.isalpha() and tokens[-1:] and tokens[-1][0] == "\\" else name
    return "" if _ONLY_STYLE.fullmatch(name) else _SYMBOLS.get(name, word)


def _bracketed(text: str) -> str:
    return f"({text})" if re.search(r"[ +−/]", text.strip()) else text
