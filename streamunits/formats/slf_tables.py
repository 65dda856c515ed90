"""Collect the header, nodes and links of an HTK lattice into arrays, as the file is read."""

import math
from array import array
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from streamunits.errors import InputError
from streamunits.formats.slf_fields import FieldLines, field_lines
from streamunits.kernels import Array
from streamunits.lattice.building import MOST_ARCS

ABSENT = -1  # in a column of words or nodes, for a line that lacks the field

_MOST_NODE_DIGITS = 9  # so that a node's number fits in 32 bits
_OPENING_LINES = 5  # in which a comment may name the program that wrote the file


class FieldColumns:
    """The fields of all the nodes, or of all the links, with one array for each field that occurs."""

    def __init__(self) -> None:
        self.line_numbers = array("i")
        self.faults: dict[str, str] = {}  # for each numeric field, the message about its first bad value
        self._columns: dict[str, array] = {}

    def __len__(self) -> int:
        return len(self.line_numbers)

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def add(self, lines: range, columns: dict[str, array]) -> None:
        """Add the values that some consecutive lines have."""
        for name, values in columns.items():
            self._padded(name, values.typecode).extend(values)
        self.line_numbers.extend(lines)

    def take_codes(self, name: str) -> Array:
        """Remove and return a column of words or nodes, which has `ABSENT` where a line lacks the field."""
        return self._take(name, "i")

    def take_numbers(self, name: str) -> Array:
        """Remove and return a column of numbers, which has NaN where a line lacks the field.

        A value that is not a number is reported only here, so that it does no harm in a field that goes unused.
        """
        if name in self.faults:
            raise InputError(self.faults[name])
        return self._take(name, "d")

    def _take(self, name: str, typecode: str) -> Array:
        self._padded(name, typecode)
        return np.asarray(self._columns.pop(name))

    def _padded(self, name: str, typecode: str) -> array:
        column = self._columns.setdefault(name, array(typecode))
        if missing := len(self) - len(column):
            column.extend(array(typecode, [math.nan if typecode == "d" else ABSENT]) * missing)
        return column


class SlfTables:
    """The contents of a lattice file, given in blocks of whole lines. Words and nodes are held as integer codes."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self.header: dict[str, str] = {}
        self.header_line = 0  # the number of the header's last line
        self.nodes, self.links = FieldColumns(), FieldColumns()
        self.words: dict[str, int] = {}  # the code of each
        self.from_pocketsphinx = False
        self._named_nodes: dict[str, int] = {}  # nodes that are not plain numbers get negative codes
        for lines in field_lines(blocks):
            self._add(lines)

    def header_number(self, name: str, default: float = 0.0) -> float:
        """Return a number from the header."""
        if name in self.header and math.isnan(_finite(self.header[name])):
            raise InputError(_not_a_number(self.header_line, name, self.header[name]))
        return float(self.header.get(name, default))

    def node_code(self, name: str) -> int:
        """Return the code of a node, which is its number however many zeros pad it."""
        name = name and (name.lstrip("0") or "0")
        if name.isascii() and name.isdecimal() and len(name) <= _MOST_NODE_DIGITS:
            return int(name)
        return self._named_nodes.setdefault(name, ABSENT - 1 - len(self._named_nodes))

    def node_name(self, code: int) -> str:
        """Return the name that the file has for a node's code."""
        return str(code) if code >= 0 else list(self._named_nodes)[ABSENT - 1 - code]

    def _add(self, lines: FieldLines) -> None:
        fields = lines.columns
        if lines.comment:
            self.from_pocketsphinx |= lines.numbers[0] <= _OPENING_LINES and "PocketSphinx" in lines.comment
        elif "J" in fields:
            self._add_rows(self.links, lines, node_fields="SE", number_fields="alrp")
        elif "SUBLAT" in fields or ("I" in fields and "L" in fields) or (self.links and "N" in fields):
            raise InputError(f"line {lines.numbers[0]}: a file must hold one lattice, with no sub-lattices")
        elif "I" in fields:
            self._add_rows(self.nodes, lines, node_fields="I", number_fields="t")
        else:
            self.header |= {name: values[-1] for name, values in fields.items()}
            self.header_line = lines.numbers[-1]
        if len(self.links) > MOST_ARCS or (not self.nodes and self.header_number("L") > MOST_ARCS):
            line = self.links.line_numbers[MOST_ARCS] if len(self.links) > MOST_ARCS else lines.numbers[0]
            raise InputError(f"line {line}: more than the limit of {MOST_ARCS:,} arcs")

    def _add_rows(self, table: FieldColumns, lines: FieldLines, node_fields: str, number_fields: str) -> None:
        columns: dict[str, array] = {}
        for name, values in lines.columns.items():
            if name == "W":
                for word in dict.fromkeys(values):
                    self.words.setdefault(word, len(self.words))
                columns[name] = array("i", map(self.words.__getitem__, values))
            elif name in tuple(node_fields):
                digits = "".join(values)
                plain = digits.isascii() and digits.isdecimal() and max(map(len, values)) <= _MOST_NODE_DIGITS
                columns[name] = array("i", map(int if plain else self.node_code, values))
            elif name in tuple(number_fields):
                columns[name], bad = _numbers(values)
                if bad is not None:
                    table.faults.setdefault(name, _not_a_number(lines.numbers[bad], name, values[bad]))
        table.add(lines.numbers, columns)


def _numbers(texts: list[str]) -> tuple[array, int | None]:
    """Return the numbers, and the index of the first text that is not a finite number, if there is one."""
    with suppress(ValueError):
        if math.isfinite(sum(numbers := array("d", map(float, texts)))):
            return numbers, None
    numbers = array("d", map(_finite, texts))
    return numbers, next((place for place, number in enumerate(numbers) if math.isnan(number)), None)


def _finite(text: str) -> float:
    """Return NaN for anything but a finite number."""
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    return math.nan


def _not_a_number(line: int, name: str, text: str) -> str:
    return f"line {line}: {name}={text} is not a finite number"
