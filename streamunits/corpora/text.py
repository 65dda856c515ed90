"""Lines of users' text files."""

import unicodedata
from pathlib import Path

from streamunits.errors import InputError


def read_lines(path: Path, normalise: bool = True) -> list[str]:
    """Read UTF-8. `normalise` brings it to normal form C, which is wrong for lines that name files."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from error
    if "\0" in text:
        raise InputError(f"{path}: not UTF-8 text (it holds NUL bytes); save it as UTF-8")
    return (unicodedata.normalize("NFC", text) if normalise else text).removesuffix("\n").split("\n")


def read_table(path: Path) -> dict[str, str]:
    """Read lines of `key value`, in order."""
    table: dict[str, str] = {}
    for number, line in enumerate(read_lines(path, normalise=False), 1):
        if fields := line.split(maxsplit=1):
            if fields[0] in table:
                raise InputError(f"{path}, line {number}: {fields[0]} is listed twice")
            table[fields[0]] = "".join(fields[1:]).strip()
    return table
