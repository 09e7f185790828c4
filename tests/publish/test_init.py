"""`statbook init` over an earlier copy, after the book has had a new edition."""

import json
import shutil
from hashlib import sha256
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

from statbook.publish import starter
from statbook.publish.cli import main
from statbook.publish.starter import RECORD, copy_book

INTRO, NOTES = "book/intro.ipynb", "docs/notes.md"
RELEASED_INTRO = Path(__file__).with_name("released_intro.json").read_bytes().replace(b"\r", b"")


@pytest.fixture
def originals(tmp_path, monkeypatch):
    """A small first edition, which has been copied into the current folder."""
    source = tmp_path / "package" / "originals"
    files = {"_toc.yml": b"toc", "_config.yml": b"", INTRO: RELEASED_INTRO, NOTES: b"One\nTwo\n"}
    for name, content in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(content)
    monkeypatch.setattr(starter, "_PACKAGE", source.parent)
    copy_book(tmp_path / "mine")
    monkeypatch.chdir(tmp_path / "mine")
    return source


@pytest.fixture(params=["this release", "0.2.0"])
def revised(originals, request):
    """The same, with a record that either release wrote, and a second edition waiting."""
    if request.param == "0.2.0":
        names = json.loads(Path(RECORD).read_text())
        digests = {name: sha256(Path(name).read_bytes()).hexdigest() for name in names}
        Path(RECORD).write_text(json.dumps(digests))
    (originals / INTRO).write_bytes(RELEASED_INTRO.replace(b"Models", b"New models"))
    return originals


def save(change):
    """Save the front page as JupyterLab does, after `change` has been made to its cells."""
    notebook = json.loads(Path(INTRO).read_bytes())
    notebook["metadata"]["kernelspec"]["display_name"] = "Python 3 (ipykernel)"
    notebook["metadata"]["language_info"]["version"] = "3.12.1"
    change(notebook["cells"])
    Path(INTRO).write_text(json.dumps(notebook, indent=2), newline="\r\n")


def run(cells):
    for cell in cells:
        cell["metadata"] |= {"trusted": True, "editable": True, "scrolled": True}
        if cell["cell_type"] == "code":
            cell |= {"execution_count": 9, "outputs": [{"output_type": "stream", "text": "9"}]}
    cells.append({"cell_type": "code", "source": [], "metadata": {}, "outputs": []})


@pytest.mark.parametrize("use", [lambda cells: None, run], ids=["opened", "run"])
def test_a_notebook_that_was_only_opened_or_run_is_renewed(revised, use):
    save(use)
    assert copy_book(Path()).written == [INTRO]
    assert Path(INTRO).read_bytes() == (revised / INTRO).read_bytes()


@pytest.mark.parametrize(
    "edit",
    [
        lambda cells: cells[0]["source"].append(" "),
        lambda cells: cells.append({"cell_type": "markdown", "source": "Mine", "metadata": {}}),
        lambda cells: cells.pop(),
        lambda cells: cells.reverse(),
        lambda cells: cells[0].update(cell_type="raw"),
        lambda cells: cells[0].update(attachments={"a.png": {"image/png": "AAAA"}}),
        lambda cells: cells[0]["metadata"].update(tags=["mine"]),
        lambda cells: cells[0]["metadata"].update(slideshow={"slide_type": "slide"}),
        lambda cells: cells[0].pop("source"),
    ],
)
def test_any_edit_is_kept_every_time(revised, edit):
    save(edit)
    mine = Path(INTRO).read_bytes()
    for _ in range(2):
        assert copy_book(Path()).kept == [INTRO] and Path(INTRO).read_bytes() == mine


def test_outputs_stay_until_the_book_has_something_new(originals):
    save(run)
    mine = Path(INTRO).read_bytes()
    assert copy_book(Path()) == starter.Copied() and Path(INTRO).read_bytes() == mine


def test_line_endings_are_no_edit(originals):
    Path(NOTES).write_bytes(b"\xef\xbb\xbfOne\r\nTwo\r\n")
    (originals / NOTES).write_text("Three")
    assert copy_book(Path()).written == [NOTES]


def test_a_deleted_file_comes_back_only_when_it_is_asked_for(revised, capsys):
    Path(INTRO).unlink()
    Path(NOTES).rename("docs/my-notes.md")
    (revised / "docs/new.md").touch()
    assert copy_book(Path()).written == ["docs/new.md"]
    main(["init", "."])
    assert "2 file(s) that you deleted. To undo, add: --restore ." in capsys.readouterr().out
    main(["init", ".", "--restore", NOTES])
    assert Path(NOTES).exists() and not Path(INTRO).exists()
    main(["init", ".", "--restore", "."])
    assert Path(INTRO).exists()
    with pytest.raises(SystemExit, match="The book has no nowhere"):
        main(["init", ".", "--restore", "nowhere"])


def test_restoring_replaces_no_edit(revised):
    Path(INTRO).write_text("my work")
    assert copy_book(Path(), ["."]).kept == [INTRO]


def test_a_folder_gets_back_its_settings_and_an_emptied_one_gets_everything(originals):
    Path("_toc.yml").unlink()
    assert copy_book(Path()).written == ["_toc.yml"]
    for path in list(Path().glob("[!.]*")):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert len(copy_book(Path()).written) == 4


def test_with_no_record_of_what_was_copied_a_file_that_differs_is_kept(revised):
    Path(RECORD).write_text("{")
    assert copy_book(Path()).kept == [INTRO] and NOTES in json.loads(Path(RECORD).read_text())


def test_an_interrupted_copy_is_finished_by_the_next(originals, monkeypatch, tmp_path):
    def replace(draft, path):
        if path.name == "intro.ipynb":
            raise KeyboardInterrupt
        draft.rename(path)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        copy_book(tmp_path / "new")
    assert list((tmp_path / "new/book").iterdir()) == []
    assert copy_book(tmp_path / "new").written == [INTRO, NOTES]


def test_a_plain_copy_stays_plain_and_keeps_edits(originals):
    def edition(name, answer):
        card = f"```{{admonition}} Why?\n:class: dropdown flashcard\n\n{answer}\n```"
        cells = [new_markdown_cell(card, id="card")]
        nbformat.write(new_notebook(cells=cells), originals / name)

    names = ["book/a.ipynb", "book/b.ipynb"]
    for name in names:
        edition(name, "Old.")
    main(["init", ".", "--plain"])
    assert copy_book(Path()).written == []
    with pytest.raises(SystemExit, match="This copy is in plain Markdown"):
        main(["build"])

    renewed, edited = map(Path, names)
    edited.write_text(mine := edited.read_text().replace("Old.", "Mine."))
    for name in names:
        edition(name, "New.")
    assert copy_book(Path()).kept == [names[1]]
    assert "**Why?**" in renewed.read_text() and "New." in renewed.read_text()
    main(["init", ".", "--no-plain"])
    assert renewed.read_bytes() == (originals / renewed).read_bytes() and edited.read_text() == mine
