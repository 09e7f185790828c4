"""The CSV files beside the appendices, which an author may have saved from a spreadsheet."""

import csv
from pathlib import Path

from statbook.publish.errors import BookError


def rows_of(path: Path, *columns: str) -> list[dict[str, str]]:
    """The rows that fill these columns. An older copy of the book may not have the file."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        table = csv.DictReader(file, skipinitialspace=True)
        if not set(columns) <= set(table.fieldnames or ()):
            raise BookError(f"The first line of {path.name} must be: {','.join(columns)}")
        return [row for row in table if all(row[column] for column in columns)]
