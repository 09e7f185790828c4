import os

import pytest

from statbook.explorer.saving import save_page
from statbook.publish.manuscript.book import Book
from statbook.publish.output import save


@pytest.mark.parametrize("call", ["mkdir", "open"])
def test_a_folder_that_denies_writing_is_tried_once(tmp_path, monkeypatch, call):
    """Windows calls such a folder writable, so `tempfile` takes each denial for a name in use."""
    tries = []

    def deny(path, *_, **__):
        tries.append(path)
        raise PermissionError(13, "Access is denied")

    with monkeypatch.context() as windows, pytest.raises(PermissionError):
        windows.setattr(os, call, deny)
        windows.setattr("tempfile._os", type("Windows", (), vars(os) | {"name": "nt"}))
        windows.setattr("tempfile.TMP_MAX", 5)
        if call == "mkdir":
            save(Book(tmp_path), tmp_path / "a.pdf", print)
        else:
            save_page(tmp_path / "a.html", "a", print)
    assert len(tries) == 1 and ".statbook-" in str(tries[0])
