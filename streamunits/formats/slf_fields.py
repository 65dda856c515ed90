"""The syntax of HTK's Standard Lattice Format: lines of `NAME=VALUE` fields."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from streamunits.errors import InputError

_FIELD = re.compile(r"""\s*(\w+)=(?:"((?:\\.|[^"\\])*)"(?!\S)|'((?:\\.|[^'\\])*)'(?!\S)|((?:\\.|[^\s\\])*))""")
_SHORT_NAMES = {"UTTERANCE": "U", "NODES": "N", "LINKS": "L", "START": "S", "END": "E", "WORD": "W", "time": "t"}
_SHORT_NAMES |= {"acoustic": "a", "language": "l", "posterior": "p"}


class FieldLines(NamedTuple):
    """Consecutive lines that have the same fields, or else one comment."""

    numbers: range  # of the lines in the file, from 1
    columns: dict[str, list[str]]  # each field's value on each line, under its short name
    comment: str = ""


def field_lines(blocks: Iterable[str]) -> Iterator[FieldLines]:
    """Parse a file, given in blocks of one or more whole lines.

    Nearly every line of a lattice has the same fields as the one before it, and no quotes. Such lines are split all
    at once, which is many times faster than matching their fields one by one.
    """
    number = 1
    for block in blocks:
        text, start = block + "\n", 0
        while start < len(text):
            end, n_lines = text.index("\n", start) + 1, 1
            if (line := text[start:end].strip()).startswith("#"):
                yield FieldLines(range(number, number + 1), {}, line)
            elif line and line != ".":
                names, values = zip(*_fields(line, number), strict=True)
                columns = [[value] for value in values]
                if (alike := _plain_lines(names).match(text, start)) and alike.end() > end:
                    end, parts = alike.end(), alike[0].replace("=", " ").split()
                    columns = [parts[2 * place + 1 :: 2 * len(names)] for place in range(len(names))]
                    n_lines = len(columns[0])
                short = (_SHORT_NAMES.get(name, name) for name in names)
                yield FieldLines(range(number, number + n_lines), dict(zip(short, columns, strict=True)))
            start, number = end, number + n_lines


@lru_cache(maxsize=64)
def _plain_lines(names: tuple[str, ...]) -> re.Pattern[str]:
    """Return a pattern for lines that have just these fields, and no quotes, escapes or empty values."""
    fields = r"[ \t]++".join(rf"""{name}=[^\s\\"'=]++""" for name in names)
    return re.compile(rf"(?:[ \t]*+{fields}[ \t]*+\n)+")


def _fields(line: str, number: int) -> Iterator[tuple[str, str]]:
    place = 0
    while place < len(line):
        if not (field := _FIELD.match(line, place)):
            if line[place:].lstrip().startswith("#"):
                return
            raise InputError(f"line {number}: expected NAME=VALUE, not {line[place : place + 40].strip()!r}")
        yield field[1], _unescaped(field[2] or field[3] or field[4] or "")
        place = field.end()


def escaped(text: str) -> str:
    """Write a value so that HTK reads its spaces, backslashes and any opening quote as part of it."""
    return re.sub(r"""([\\\s]|^['"])""", r"\\\1", text)


def _unescaped(text: str) -> str:
    """Undo HTK's escapes, in which each byte beyond ASCII is written in octal."""
    if "\\" not in text:
        return text
    raw = re.sub(rb"\\([0-3][0-7]{2})|\\(.)", lambda part: part[2] or bytes([int(part[1], 8)]), text.encode())
    return unicodedata.normalize("NFC", raw.decode(errors="replace"))
