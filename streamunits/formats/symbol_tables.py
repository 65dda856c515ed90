"""Tables that name the labels of lattices and the columns of posteriors."""

import json
import re
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.text import read_lines


def read_symbols(path: Path) -> dict[str, str]:
    """Return names by number, from lines of `name number` or of names alone, which count from 0."""
    if path.suffix.lower() == ".json":
        return _read_vocabulary(path)
    symbols: dict[str, str] = {}
    lines = read_lines(path)
    if not (rows := [(line, fields) for line, text in enumerate(lines, 1) if (fields := text.split())]):
        raise InputError(f"{path}: empty, it holds no symbols")
    if all(re.fullmatch(r".+[,;] ?\d+", " ".join(fields)) for _, fields in rows):
        raise InputError(f"{path}: seems to be CSV; put a tab or space between each symbol and its number")
    for place, (line, fields) in enumerate(rows):
        number = fields[1] if len(fields) == 2 else str(place)
        whole = len(fields) == len(rows[0][1]) <= 2 and not re.fullmatch(r"\t\d+\s*", lines[line - 1])
        if not (whole and number.isascii() and number.isdecimal()) or number in symbols:
            raise InputError(f"{path}, line {line}: expected a symbol, alone or with a number of its own")
        symbols[number] = fields[0]
    return symbols


def is_symbol_table(path: Path) -> bool:
    """Tell whether a file can be read as a symbol table."""
    try:
        read_symbols(path)
    except InputError:
        return False
    return True


def _read_vocabulary(path: Path) -> dict[str, str]:
    """Read the `vocab.json` of a Hugging Face tokenizer."""
    text = "\n".join(read_lines(path))
    try:
        numbers = json.loads(text)
    except (ValueError, RecursionError):
        numbers = None
    if not isinstance(numbers, dict) or not all(str(number).isdecimal() for number in numbers.values()):
        raise InputError(f"{path}: expected a JSON object that gives each symbol a number")
    return {str(number): name for name, number in numbers.items()}
