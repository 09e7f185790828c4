"""The Sphinx extension that makes the site, for `statbook build` and `jupyter-book build`."""

import gc
import glob
import pickle
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any

from sphinx.application import ENV_PICKLE_FILENAME, Sphinx
from sphinx.config import Config
from sphinx.errors import SphinxError
from sphinx_external_toc.parsing import parse_toc_data

from statbook.explorer import markup
from statbook.publish.course.calls import link_names_in_code, link_names_in_text
from statbook.publish.course.digests import mark_tables_of_calls
from statbook.publish.course.reference import (
    adopt_docstring_nodes,
    hide_private_parameters,
    protect_formulas,
)
from statbook.publish.course.source_pages import link_entries_to_source, write_source_pages
from statbook.publish.drafts import write_whole
from statbook.publish.errors import BookError
from statbook.publish.manuscript.contents import Contents
from statbook.publish.manuscript.solutions import KeepSolutionProse
from statbook.publish.running.cache import Cache, digest
from statbook.publish.running.provenance import fingerprint
from statbook.publish.site.browser_python import write_runner
from statbook.publish.site.mathematics import MATHJAX_CONFIG, MATHJAX_SCRIPT
from statbook.publish.site.references import (
    link_to_any_label,
    number_by_chapter,
    restore_sphinx_numbers,
)
from statbook.publish.site.resume import add_resume_script
from statbook.publish.site.sources import Sources
from statbook.publish.site.static_files import ASSETS, write_static_files
from statbook.publish.site.verify import Page, problems_in, read_pages

_BUILT = (
    *("_static", "_sources", "_images", "_sphinx_design_static", ".buildinfo"),
    *("_downloads", "**/*.figures", "**/*.html"),
)
# Scripts and styles that a page loads only if it has a use for them.
_NEEDED_FOR = {
    "sphinx-design|design-tabs": r'class="[^"]*\bsd-',
    "statbook/runner": 'class="sb-runnable"',
    "statbook/review": 'class="sb-review',
}


class BuildFailed(SphinxError):
    category = "The build failed"


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except BookError as error:
        raise BuildFailed(str(error)) from None


class _Site:
    """The steps of one build, in the order that Sphinx calls them.

    Sphinx notes a page as done before it has written it. So we add to an earlier site only if its
    build left a receipt, at its very end, for the same list of pages and the same choice about
    solutions. Any other is made afresh.
    """

    def __init__(self, app: Sphinx) -> None:
        self._root, self._folder = Path(app.srcdir), Path(app.outdir)
        self._receipt = Path(app.doctreedir, "finished")
        self._cache = Cache(self._root, self._folder.parent / "executed")
        publisher = [
            *Path(__file__).parent.rglob("*.py"),
            ASSETS / "deck.html",
            Path(markup.__file__),
        ]
        self._publisher = digest([self._cache.environment, *map(fingerprint, sorted(publisher))])

    def choose_pages(self, app: Sphinx, config: Config) -> None:
        """Show Sphinx the pages of this build, and no other file."""
        with _without_traceback():
            self._contents = Contents(self._root, config.external_toc_path)
        print(self._contents.notice(), end="", file=sys.stderr)
        chosen = {self._root / name for name in config.statbook_chosen}
        pages = [entry.path for entry in self._contents]
        if chosen:  # the front page and the Markdown pages are always built
            chosen |= {self._contents.front, *(path for path in pages if path.suffix == ".md")}
            pages = [path for path in pages if path in chosen]
        files = [path.relative_to(self._root) for path in pages]
        self._paths = {file.with_suffix("").as_posix(): self._root / file for file in files}
        self._toc = self._contents.toc_of(pages)
        config.include_patterns = [glob.escape(file.as_posix()) for file in files]
        config.external_site_map = parse_toc_data(deepcopy(self._toc))

        plan = [str(self._folder), config.include_patterns, config.statbook_solutions]
        self._plan = digest(plan).encode()
        self._is_afresh = not (self._receipt.exists() and self._receipt.read_bytes() == self._plan)
        if self._is_afresh:
            Path(app.doctreedir, ENV_PICKLE_FILENAME).unlink(missing_ok=True)

    def run_notebooks(self, app: Sphinx) -> None:
        """Bring the results up to date. Until that has worked, the earlier site is left alone."""
        if app.builder.name != "html":
            raise BuildFailed(f"The book builds as html, not as {app.builder.name}.")
        with _without_traceback():
            self._sources = Sources(
                self._contents, self._paths, self._cache, solutions=app.config.statbook_solutions
            )
        app.builder.copysource = False  # type: ignore[attr-defined]  # `write_source` does that job
        self._receipt.unlink(missing_ok=True)
        if self._is_afresh:
            _remove_built_files(self._folder)
        self._sources.publish_outline(self._folder)

    def outdated(self, app: Sphinx, env: Any, *_: set[str]) -> list[str]:
        before = getattr(env, "statbook_versions", {})
        env.statbook_versions = {
            name: digest([self._publisher, self._sources.version(name)]) for name in self._paths
        }
        return [
            name
            for name, version in env.statbook_versions.items()
            if before.get(name) != version or not self._page(name).exists()
        ]

    def supply_text(self, app: Sphinx, docname: str, source: list[str]) -> None:
        if docname in app.env.found_docs:
            with _without_traceback():
                text = self._sources.publish(docname, self._page(docname), self._folder)
            source[0] = text or source[0]

    def write_source(
        self, app: Sphinx, name: str, _: str, context: dict[str, Any], *__: Any
    ) -> None:
        if name in self._paths and context.get("sourcename"):
            file = self._folder / "_sources" / context["sourcename"]
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(self._sources.download(name))

    def refresh_contents(self, app: Sphinx, env: Any) -> list[str]:
        """Every page shows the contents, so a new title or order rewrites them all."""
        titles = sorted((name, title.astext()) for name, title in env.titles.items())
        contents = digest([titles, repr(self._toc)])
        before, env.statbook_contents = getattr(env, "statbook_contents", None), contents
        return [] if before == contents else list(env.found_docs)

    def verify(self, app: Sphinx, error: Exception | None) -> None:
        problems = [] if error else problems_in(self._folder, self._pages(Path(app.doctreedir)))
        if warnings := app._warncount:
            problems.append(f"{warnings} warning(s), printed above with their chapters")
        if problems and not error:
            raise BuildFailed("\n".join(problems))
        if not error:
            write_whole(self._receipt, self._plan)

    def _pages(self, doctrees: Path) -> dict[Path, Page]:
        """The built pages, as the checks read them. Like Sphinx, keep that for the next build."""
        kept = doctrees / f"checked-{self._publisher[:12]}.pickle"
        pages = read_pages(self._folder, pickle.loads(kept.read_bytes()) if kept.exists() else {})
        for older in doctrees.glob("checked-*"):
            older.unlink()
        write_whole(kept, pickle.dumps(pages))
        return pages

    def _page(self, docname: str) -> Path:
        return self._folder / f"{docname}.html"


def _remove_built_files(site: Path) -> None:
    """Whatever else is there, such as a web host's settings, stays."""
    for pattern in _BUILT:
        for path in list(site.glob(pattern)):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _configure(app: Sphinx, config: Config) -> None:
    config.external_toc_exclude_missing = False  # `choose_pages` does that job
    config.html_domain_indices = False  # nothing links to them, and they outlive their entries
    config.nb_execution_mode = "off"
    config.nb_ipywidgets_js = {}
    config.mathjax_path = MATHJAX_SCRIPT
    config.mathjax3_config = deepcopy(MATHJAX_CONFIG)
    config.html_favicon = str(ASSETS / "icon.svg")
    config.templates_path = [*config.templates_path, str(ASSETS / "templates")]
    # Copy an example without prompts or results. The button has read its own setting by now.
    config.html_context["copybutton_exclude"] = ".linenos, .gp, .go"
    config.default_role = "literal"
    config.add_module_names = False
    config.autodoc_typehints = "none"
    config.autodoc_preserve_defaults = True
    config.napoleon_custom_sections = [("Attributes", "params_style")]
    config.napoleon_use_param = False
    config.toc_object_entries_show_parents = "hide"


def _start(app: Sphinx) -> None:
    # Sphinx makes millions of nodes, and by default spends half a build searching them for cycles.
    gc.set_threshold(200_000)
    write_static_files(Path(app.outdir) / "_static")
    write_runner(Path(app.outdir))
    for name in ("base.css", "explorer.css", "site.css", "course.css", "review.css", "runner.css"):
        app.add_css_file(f"statbook/{name}", priority=900)
    for name in ("explorer.js", "review.js", "theme.js", "runner.js"):
        app.add_js_file(f"statbook/{name}")


def _drop_unused(app: Sphinx, name: str, template: str, context: dict[str, Any], tree: Any) -> None:
    body = context.get("body", "")
    unused = [files for files, sign in _NEEDED_FOR.items() if not re.search(sign, body)]
    # Jupyter Book always adds Thebe, whose script throws an error and points at another host.
    unused.append("thebe")
    for kind in ("script_files", "css_files"):
        context[kind] = [
            file
            for file in context[kind]
            if not re.search(
                "|".join(unused), f"{file.filename}{file.attributes.get('body')}", re.I
            )
        ]


def setup(app: Sphinx) -> dict[str, Any]:
    for name in ("mathjax", "autodoc", "napoleon"):
        app.setup_extension(f"sphinx.ext.{name}")
    app.setup_extension("statbook.publish.search.extension")
    app.set_html_assets_policy("always")  # Sphinx does not see the mathematics in raw HTML
    app.add_transform(KeepSolutionProse)
    app.add_config_value("statbook_chosen", [], "")
    app.add_config_value("statbook_solutions", True, "")
    site = _Site(app)
    app.connect("config-inited", site.choose_pages, priority=950)  # after _toc.yml has been read
    app.connect("builder-inited", site.run_notebooks, priority=1)  # before anything is written
    app.connect("env-get-outdated", site.outdated)
    app.connect("source-read", site.supply_text)
    app.connect("env-updated", site.refresh_contents)
    app.connect("html-page-context", site.write_source)
    app.connect("build-finished", site.verify, priority=900)
    app.connect("config-inited", _configure)
    app.connect("builder-inited", _start)
    app.connect("doctree-read", link_to_any_label)
    app.connect("doctree-read", link_names_in_text)
    app.connect("doctree-read", link_entries_to_source)
    app.connect("env-updated", write_source_pages)
    app.connect("html-page-context", link_names_in_code)
    app.connect("doctree-read", mark_tables_of_calls)
    app.connect("doctree-read", adopt_docstring_nodes, priority=900)
    app.connect("autodoc-process-docstring", protect_formulas, priority=400)
    app.connect("autodoc-process-signature", hide_private_parameters)
    app.connect("env-get-updated", restore_sphinx_numbers, priority=100)
    app.connect("env-get-updated", number_by_chapter, priority=900)
    app.connect("html-page-context", add_resume_script)
    app.connect("html-page-context", _drop_unused, priority=900)
    return {"parallel_read_safe": False}
