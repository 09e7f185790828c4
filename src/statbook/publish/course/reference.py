"""The library reference: directives with which Sphinx's autodoc sets out the docstrings."""

import inspect
import re
from collections.abc import Iterator
from functools import cache
from types import UnionType
from typing import Any, get_args

import statbook
from statbook.formula import transforms
from statbook.publish.course.page import Page


def reference(page: Page, *folders: str) -> Iterator[str]:
    """The public calls that are defined in some folders, then the results defined there."""
    yield "## Calls"
    for name, call in _public_calls().items():
        if _folder(call) in folders:
            yield _autodoc(f"statbook.{name}", call, _taught_in(page, name))
    if "formula" in folders:
        yield "## In formulas"
        for name, function in _transforms().items():
            yield _autodoc(f"{transforms.__name__}.{name}", function, "")
    if results := [result for result in _results() if _folder(result) in folders]:
        yield "## Results"
    for result in results:
        yield _autodoc(f"{result.__module__}.{result.__name__}", result, "", is_result=True)


@cache
def entries() -> dict[str, str]:
    """The full name of each entry, under the name by which a reader knows it."""
    found = {name: f"{transforms.__name__}.{name}" for name in _transforms()}
    for result in _results():
        for name in (result.__name__, *(f"{result.__name__}.{member}" for member in _own(result))):
            found[name] = f"{result.__module__}.{name}"
    return found | {name: f"statbook.{name}" for name in _public_calls()}


def _transforms() -> dict[str, Any]:
    return {
        name: function
        for name, function in inspect.getmembers(transforms, inspect.isfunction)
        if name in transforms.FUNCTIONS and function.__module__ == transforms.__name__
    }


def _public_calls() -> dict[str, Any]:
    calls = {name: getattr(statbook, name) for name in dir(statbook) if name != "datasets"}
    calls |= {
        f"datasets.{name}": getattr(statbook.datasets, name)
        for name in ("describe", "load", "names")
    }
    return dict(sorted(calls.items(), key=lambda item: item[0].lower()))


@cache
def _results() -> list[type]:
    """Every class that a reader can get from a public call, with the classes that it builds on."""
    waiting, found = list(_public_calls().values()), list[Any]()
    while waiting:
        thing = waiting.pop()
        if thing in found or not getattr(thing, "__module__", "").startswith("statbook."):
            continue
        found.append(thing)
        waiting += (
            [*thing.__bases__, *_own(thing).values()] if inspect.isclass(thing) else _made(thing)
        )
    results = {thing for thing in found if inspect.isclass(thing)} - set(_public_calls().values())
    return sorted((r for r in results if _names(r)), key=lambda result: result.__name__)


def _made(function: Any) -> list[Any]:
    """The classes that a function may return, whether its annotation holds them or a name."""
    returned = getattr(function, "__annotations__", {}).get("return")
    if isinstance(returned, str):
        returned = inspect.unwrap(function).__globals__.get(returned)
    kinds = get_args(returned) if isinstance(returned, UnionType) else [returned]
    return [kind for kind in kinds if inspect.isclass(kind)]


def _autodoc(name: str, thing: Any, note: str, *, is_result: bool = False) -> str:
    if not inspect.isclass(thing):
        lines = [f".. autofunction:: {name}", ""]
        if made := [result for result in _made(thing) if result in _results()]:
            lines += [f"   :rtype: {_rst_link(made[0])}"]
    else:
        described = [member for member, value in _own(thing).items() if value.__doc__]
        lines = [f".. autoclass:: {name}{'()' if is_result else ''}"]
        lines += [f"   :members: {', '.join(described)}", ""] if described else [""]
        if is_result:
            lines += [f"   Everything that it offers: {', '.join(_linked_names(thing))}."]
    return "\n".join(["```{eval-rst}", *lines, "```", "", note])


def _linked_names(result: type) -> Iterator[str]:
    for name in _names(result):
        owners = (base for base in result.__mro__ if base in _results() and name in _own(base))
        owner = next((base for base in owners if _own(base)[name].__doc__), None)
        yield _rst_link(owner, name) if owner else f"``{name}``"


def _taught_in(page: Page, name: str) -> str:
    users = [page.number_link(chapter) for chapter in page.numbered if name in chapter.calls]
    if not users or len(users) == len(page.numbered) > 1:
        return ""
    return f'<p class="sb-used">Chapters that use it: {", ".join(users)}.</p>'


def _own(result: type) -> dict[str, Any]:
    """The public methods and properties that a class itself defines, each as a function."""
    members = {name: value for name, value in vars(result).items() if not name.startswith("_")}
    functions = {
        name: getattr(value, "fget", getattr(value, "func", value))
        for name, value in members.items()
    }
    return {name: value for name, value in functions.items() if inspect.isfunction(value)}


def _names(result: type) -> list[str]:
    inherited = {*dir(tuple), *dir(Exception)} if issubclass(result, tuple | Exception) else set()
    names = {*dir(result), *getattr(result, "__dataclass_fields__", ())} - inherited
    return sorted(name for name in names if not name.startswith("_"))


def _rst_link(result: type, member: str = "") -> str:
    return f":py:obj:`~{result.__module__}.{result.__name__}{'.' if member else ''}{member}`"


def _folder(thing: Any) -> str:
    return thing.__module__.split(".")[1]


def protect_formulas(
    app: Any, kind: str, name: str, obj: Any, options: Any, lines: list[str]
) -> None:
    """Docstrings write |x| and x* as mathematics, which reStructuredText reads as markup."""
    is_in_example = False
    for k, line in enumerate(lines):
        is_in_example = line.lstrip().startswith(">>>") or (is_in_example and bool(line.strip()))
        if not is_in_example:
            lines[k] = re.sub(
                r"(`+[^`]*`+|\*\*?[A-Za-z][^*]*\*(?!\w)|^\s*\*\*?\w+ :)|[|*]|(?<=\w)_(?!\w)",
                lambda match: match[1] or "\\" + match[0],
                line,
            )


def hide_private_parameters(
    app: Any, kind: str, name: str, obj: Any, options: Any, signature: str | None, returns: str
) -> tuple[str, str] | None:
    """formulaic, and not the reader, supplies a transform's `_state`."""
    return (re.sub(r"(, \*)?, _state[^,)]*", "", signature), returns) if signature else None


def adopt_docstring_nodes(app: Any, doctree: Any) -> None:
    """`eval-rst` leaves each node holding a scratch document, and so 10 MB of Sphinx's state."""
    for node in doctree.findall():
        node.document = doctree
