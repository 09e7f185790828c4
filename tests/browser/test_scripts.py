"""The site's scripts as they are once joined, which `make lint` sees only in pieces."""

import json
import shutil
import subprocess

from tests.browser.programs import installed

GLOBALS = ["MathJax", "Reveal", "RevealNotes", "statbookFigures"]


def test_each_script_declares_every_name_that_it_uses(site, tmp_path):
    biome = installed("biome", remedy="run make tools")
    for script in (site / "_static/statbook").glob("*.js"):
        if not script.read_bytes().startswith(b"document.currentScript.receive("):  # only data
            shutil.copy(script, tmp_path)
    (tmp_path / "biome.json").write_text(json.dumps({"javascript": {"globals": GLOBALS}}))
    rules = ["--only=correctness/noUndeclaredVariables", "--only=suspicious/noRedeclare"]
    command = [biome, "lint", "--error-on-warnings", *rules, *tmp_path.glob("*.js")]
    assert (tmp_path / "explorer.js").exists()
    subprocess.run(command, cwd=tmp_path, check=True)
