"""Links from the library's names, in prose, in docstrings and in code, to their entries."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from typing import Any

from docutils import nodes
from sphinx.addnodes import desc, desc_parameter, pending_xref
from sphinx.application import Sphinx

from statbook.publish.course.reference import entries

_NAME = re.compile(r"(sb\.|statbook\.)?([\w.]+)(?:\(|$)")
_DOT = r'<span class="o">\.</span>'
_HIGHLIGHTED_CALL = re.compile(
    rf'(?<!{_DOT})<span class="nd?">@?sb</span>{_DOT}'
    rf'(?:<span class="n">datasets</span>{_DOT})?<span class="n">\w+</span>'
)


def link_names_in_text(app: Sphinx, doctree: nodes.document) -> None:
    """Make `sb.ols(...)` a link. On the reference's own pages, plain `ols` will do."""
    is_reference = "/reference/" in app.env.docname
    for code in list(doctree.findall(nodes.literal)):
        name = _NAME.match(code.astext())
        if not name or isinstance(code.parent, nodes.reference | nodes.title | pending_xref):
            continue
        is_ours = name[1] or (is_reference and not _means_something_else(name[2], code))
        if is_ours and (target := entries().get(name[2])):
            link = pending_xref(refdomain="py", reftype="obj", reftarget=target)
            code.parent.replace(code, link)
            link += code


def _means_something_else(name: str, code: nodes.literal) -> bool:
    """R has an `anova` too, and a parameter or an attribute may share its name with a call."""
    before = code.parent.children[: code.parent.index(code)]
    is_from_r = re.search(r"\bR['’]s\s+$", "".join(node.astext() for node in before))
    return bool(is_from_r) or name in _own_names(code)


def _own_names(node: nodes.Node) -> Iterator[str]:
    """The parameters and attributes of the entries that `node` lies in."""
    while node := node.parent:
        if isinstance(node, desc):
            for named in (*node[0].findall(desc_parameter), *node.findall(nodes.strong)):
                yield from re.findall(r"\w+", named.astext().partition("=")[0])


def link_names_in_code(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """Make `sb.ols` in highlighted code a link, and list the entries for the page's editors."""
    if "body" not in context:
        return
    pages = {
        name.removeprefix("statbook."): app.builder.get_relative_uri(page, entry.docname)
        for name, entry in app.env.domaindata["py"]["objects"].items()
        if re.fullmatch(r"statbook\.(datasets\.)?\w+", name) and not entry.aliased
    }

    def linked(call: re.Match[str]) -> str:
        name = re.sub("<[^>]+>", "", call[0]).partition(".")[2]
        if name not in pages:
            return call[0]
        return f'<a class="sb-call" href="{escape(pages[name])}#statbook.{name}">{call[0]}</a>'

    context["body"] = _HIGHLIGHTED_CALL.sub(linked, context["body"])
    if 'class="sb-runnable"' in context["body"]:
        names = defaultdict(list)
        for name, address in pages.items():
            names[address].append(name)
        listed = json.dumps(names, separators=(",", ":"))
        context["body"] += f'<script type="application/json" id="sb-entries">{listed}</script>'
