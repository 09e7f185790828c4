"""Relative Markdown links from one page's source to another's."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

# Brackets in the text must pair up, or the [0, 1) of a formula would start a link.
_LINK = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*\])+)\]\(([^\s():#]+\.(?:ipynb|md))(#[^\s()]*)?\)")


def linked_pages(text: str, source: Path) -> list[Path]:
    return [_target(source, match) for match in _LINK.finditer(text)]


def unlinked(text: str) -> str:
    """For text that leaves the book: each link becomes its words."""
    return _LINK.sub(_words, text)


def without_links_to(text: str, source: Path, absent: Collection[Path]) -> str:
    return _rewrite(
        text, source, lambda match, target: _words(match) if target in absent else match[0]
    )


def moved(text: str, source: Path, destination: Path) -> str:
    """`text` was written in `source`. Make its links work from `destination`."""
    return _rewrite(
        text.replace("](#", f"]({source.name}#"),
        source,
        lambda match, target: f"[{match[1]}]({address(target, destination)}{match[3] or ''})",
    )


def address(target: Path, source: Path) -> str:
    return Path(os.path.relpath(target, source.parent)).as_posix()


def _words(link: re.Match[str]) -> str:
    return re.sub(r"^(\d+)\. ", r"\1\\. ", link[1])  # "7. Title" must not start a list


def _rewrite(text: str, source: Path, new: Callable[[re.Match[str], Path], str]) -> str:
    return _LINK.sub(lambda match: new(match, _target(source, match)), text)


def _target(source: Path, match: re.Match[str]) -> Path:
    return Path(os.path.normpath(source.parent / match[2]))
