"""Read people's results: a mean for each condition or item, or each single choice."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamunits.errors import InputError
from streamunits.formats.text import read_lines

_COLUMNS = ("condition", "accuracy", "correct", "participant", "item", "target", "foil")
_CORRECT = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_NO_ANSWER = ("", "na", "nan", "n/a")
_WHOLE = re.compile(r"(\d{1,9})(?:[.,]0*)?")  # pandas writes whole numbers as 1.0 in a column that has gaps


class Cell(NamedTuple):
    """The unit of prediction: a whole condition, or one of its items, identified by number or by name."""

    condition: str
    item: int | None = None
    target: str = ""
    foil: str = ""


class People(NamedTuple):
    """People's results: either `means` or single `choices`, with the other empty."""

    means: dict[Cell, float]  # in percent
    choices: Counter[tuple[str, Cell, bool]]  # by participant, cell and whether the target was chosen
    n_unanswered: int = 0

    def cells(self) -> list[Cell]:
        """Return the cells, in the order of the file."""
        return list(self.means or dict.fromkeys(cell for _, cell, _ in self.choices))


def read_people(path: Path) -> People:
    """Read a table with `accuracy` in percent, whose rows of one cell are averaged, or else with `correct`."""
    accuracies: dict[Cell, list[float]] = {}
    choices: Counter[tuple[str, Cell, bool]] = Counter()
    n_unanswered = 0
    for where, row in _rows(path):
        if not (condition := row.get("condition", "all")):
            raise InputError(f"{where}: has no condition")
        if "accuracy" in row:
            accuracies.setdefault(_cell(condition, row, where), []).append(_percent(row["accuracy"], where))
        elif (answer := row["correct"].casefold()) in _NO_ANSWER:
            n_unanswered += 1
        elif (correct := _CORRECT.get(whole[1] if (whole := _WHOLE.fullmatch(answer)) else answer)) is None:
            raise InputError(f"{where}: correct must be 1 or 0, for one choice, not {row['correct']!r}")
        else:
            choices[row.get("participant", ""), _cell(condition, row, where), correct] += 1
    if not (accuracies or choices):
        raise InputError(f"{path}: has no results under its header")
    if accuracies and max(map(max, accuracies.values())) <= 1:
        raise InputError(
            f"{path}: no accuracy is above 1, so they seem to be shares; give them in percent, "
            "or name the column correct if each row is one choice"
        )
    return People({cell: float(np.mean(own)) for cell, own in accuracies.items()}, choices, n_unanswered)


def _rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row's place and its cells, by column."""
    lines = read_lines(path)
    header = next((line for line in lines if line.strip()), "")
    reader = csv.reader(lines, delimiter=max(",;\t", key=header.count), skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    names = [name.casefold() for name in rows[0][1]] if rows else []
    if not {"accuracy", "correct"} & set(names) or any(names.count(name) > 1 for name in _COLUMNS):
        raise InputError(f"{path}: needs a header with condition, and accuracy or correct, once each")
    needed = max(place for place, name in enumerate(names, 1) if name in _COLUMNS)
    for number, row in rows[1:]:
        if any(row[len(names) :]) or len(row) < needed:
            raise InputError(f"{path}, line {number}: has {len(row)} cells, where the header has {len(names)}")
        yield f"{path}, line {number}", dict(zip(names, row, strict=False))


def _percent(text: str, where: str) -> float:
    try:
        value = float(text.removesuffix("%").replace(",", "."))
    except ValueError:
        value = np.nan
    if not 0 <= value <= 100:
        raise InputError(f"{where}: expected an accuracy from 0 to 100, not {text!r}")
    return value


def _cell(condition: str, row: dict[str, str], where: str) -> Cell:
    """Identify a row's cell. Names are preferred, since a number may mean another pair in each counterbalanced list."""
    if row.get("target") or row.get("foil") or not row.get("item"):
        return Cell(condition, None, row.get("target", ""), row.get("foil", ""))
    if not ((whole := _WHOLE.fullmatch(row["item"])) and int(whole[1])):
        raise InputError(f"{where}: item must be a number from 1, as in items.csv, not {row['item']!r}")
    return Cell(condition, int(whole[1]))
