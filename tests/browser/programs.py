"""Programs that only some tests need."""

import os
import shutil
import sys
from pathlib import Path

import pytest

_PATH = os.pathsep.join([str(Path(sys.prefix, "tools", "bin")), *os.get_exec_path()])


def installed(*names, remedy):
    """The first of these that `make tools` or the system has. With none, the test is skipped."""
    found = next(filter(None, (shutil.which(name, path=_PATH) for name in names)), None)
    return found or pytest.skip(f"there is no {names[0]} on PATH: {remedy}")
