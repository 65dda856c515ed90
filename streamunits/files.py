"""Write result files atomically, and make users' text safe to use in CSV cells, ids and file names."""

import csv
import hashlib
import io
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote

_FORMULAS = ("=", "+", "-", "@")
_NOT_IN_IDS = re.compile(r"[\s\ud800-\udfff]")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once it is safely on disk."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    """Write a value as indented JSON in UTF-8, atomically."""
    with replacing(path) as file:
        parts = chain(json.JSONEncoder(indent=1, ensure_ascii=False).iterencode(value), "\n")
        # A file name that is not valid UTF-8 comes out as JSON's own escapes.
        file.writelines(part.encode("utf-8", "backslashreplace") for part in parts)


def csv_line(*cells: object) -> str:
    """Return one line of CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it.

    >>> csv_line("=1+1", -2, "a,b", None)
    '\\'=1+1,-2,"a,b",\\n'
    """
    line = io.StringIO()
    cells = tuple(
        f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULAS) else cell for cell in cells
    )
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n") + "\n"


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """Write rows as CSV in UTF-8, atomically."""
    with replacing(path) as file:
        file.writelines(csv_line(*row).encode("utf-8", "backslashreplace") for row in rows)


def plain_id(name: str) -> str:
    """Return an id with no spaces, which can be written as UTF-8."""
    return _NOT_IN_IDS.sub("_", name)


def file_name(text: str) -> str:
    """Make an id safe to name a file by, keeping different ids different."""
    name = re.sub(r"[^\w.~-]", lambda unsafe: quote(unsafe[0], safe=""), text)
    return name if len(name.encode()) < 200 else f"{name[:40]}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def sha256(path: Path) -> str:
    """Return the SHA-256 of a file's bytes, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
