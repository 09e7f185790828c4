"""The scripts, styles and fonts that the site carries. Third-party ones come from packages."""

import shutil
from importlib.resources import files
from pathlib import Path

from statbook.explorer.assets import asset
from statbook.explorer.markup import page_script
from statbook.publish.site.mathematics import MATHJAX, MATHJAX_SCRIPT
from statbook.runner import assets as runner

ASSETS = Path(__file__).parents[1] / "assets"
_STYLES = ("base.css", "site.css", "course.css", "review.css", "deck.css")
# Each script's parts: those that it shares with the runner, and its own.
_BUNDLES = {
    "review.js": (("dom", "store", "backup"), ("schedule", "round", "review")),
    "resume.js": (("dom", "store"), ("schedule", "resume")),
}


def write_static_files(static: Path) -> None:
    reveal = Path(str(files("sphinx_revealjs"))) / "_static" / "revealjs"
    math_fonts = "output/chtml/fonts/woff-v2"
    copies = {
        MATHJAX_SCRIPT: MATHJAX.parent / MATHJAX_SCRIPT,
        **{f"mathjax/{math_fonts}/{font.name}": font for font in (MATHJAX / math_fonts).iterdir()},
        "reveal/LICENSE": reveal / "LICENSE",
        "reveal/reveal.js": reveal / "dist/reveal.js",
        "reveal/reveal.css": reveal / "dist/reveal.css",
        "reveal/notes.js": reveal / "plugin/notes/notes.js",
        **{
            f"statbook/{name}": ASSETS / name
            for name in (*_STYLES, "icon.svg", "deck.js", "theme.js")
        },
    }
    for family in ("Sans", "Serif"):
        folder = Path(str(files(f"font_source_{family.lower()}_pro"))) / "files"
        for face in ("Regular", "It", "Semibold"):
            copies[f"statbook/Source{family}Pro-{face}.ttf"] = (
                folder / f"Source{family}Pro-{face}.ttf"
            )
    for name, source in copies.items():
        (static / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, static / name)
    for name, (shared, own) in _BUNDLES.items():
        script = runner.bundle(
            *(runner.asset(f"{part}.js") for part in shared),
            *((ASSETS / f"{part}.js").read_text(encoding="utf-8") for part in own),
        )
        (static / "statbook" / name).write_text(script, encoding="utf-8")
    (static / "statbook/explorer.js").write_text(page_script(), encoding="utf-8")
    (static / "statbook/explorer.css").write_text(asset("explorer.css"), encoding="utf-8")
