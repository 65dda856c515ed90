"""Read and write Kaldi's lattices in text form, compact or not."""

from array import array
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamunits.errors import InputError
from streamunits.formats.labels import plain_phones
from streamunits.formats.listing import Listing, stored_in_groups
from streamunits.formats.reading import Reading
from streamunits.formats.symbol_tables import read_symbols
from streamunits.formats.text import parse_at, stream_lines
from streamunits.formats.utterance import Utterance
from streamunits.lattice.building import MOST_ARCS, ArcTable, assemble, numbered_phones
from streamunits.lattice.graph import Lattice

FRAME_SECONDS = 0.01

_ACOUSTIC_SCALE = 0.1  # Kaldi's usual scale, which is not applied to the costs in its files
_GROUP_CHARACTERS = 100_000  # about this much of an archive is in memory at a time


class LatticeText(NamedTuple):
    """The lines of an archive that follow one utterance's id."""

    first_line: int  # its number in the archive
    text: str


def read_kaldi_lattices(path: Path, reading: Reading) -> Listing:
    """List the lattices of an archive. Each is parsed only when its utterance's `lattices` is called."""
    table = reading.symbol_file(path)
    symbols = read_symbols(table) if table else None

    def parse(name: str, text: LatticeText) -> list[Lattice]:
        return [parse_at(f"{path} ({name})", from_kaldi, text, symbols, reading.acoustic_scale, reading.frame_seconds)]

    def utterances(group: list[tuple[str, LatticeText]]) -> Iterator[Utterance]:
        return (Utterance(name, path, lattices=partial(parse, name, text)) for name, text in group)

    named = split_archive(stream_lines(path))
    groups = stored_in_groups(named, lambda pair: len(pair[0]) + len(pair[1].text), _GROUP_CHARACTERS)
    return Listing.of_stored(groups, utterances)


def to_kaldi(lattice: Lattice, utterance: str, numbers: Mapping[str, int]) -> str:
    """Write a compact lattice. The whole weight is the graph's cost, and a phone's number stands for each frame."""
    frames = (lattice.node_seconds / FRAME_SECONDS).round().astype(int).tolist()
    frames[0], lines = 0, [utterance]  # the clock of Kaldi's lattices starts with the utterance
    columns = (lattice.sources, lattice.targets, lattice.labels, lattice.log_weights)
    for source, target, label, weight in zip(*(column.tolist() for column in columns), strict=True):
        number = str(numbers[lattice.phones[label]])
        lines.append(
            f"{source}\t{target}\t{number}\t{-weight:.5f},0,{'_'.join([number] * (frames[target] - frames[source]))}"
        )
    return "\n".join([*lines, f"{len(frames) - 1}\t0,0,", "", ""])


def split_archive(lines: Iterable[str]) -> Iterator[tuple[str, LatticeText]]:
    """Yield each utterance's id, and the text of its lattice."""
    name, first_line, own, has_final, after_blank = None, 0, list[str](), True, True
    for number, line in enumerate(lines, 1):
        fields = line.split(maxsplit=2)
        # An id that is a number looks like a final state. It is taken for an id if it follows a blank line, and the
        # lattice before it either has a final state already or has no arc to a state of that number.
        numeric_id = after_blank and len(fields) == 1 and (has_final or all(arc.split()[1:2] != fields for arc in own))
        if fields and (name is None or not fields[0].isdecimal() or numeric_id):
            if name is not None:
                yield name, LatticeText(first_line, "\n".join(own))
            name, first_line, own, has_final = " ".join(line.split()), number + 1, [], False
        else:
            own.append(line)
            has_final = has_final or 0 < len(fields) < 3
        after_blank = not fields
    if name is not None:
        yield name, LatticeText(first_line, "\n".join(own))


def from_kaldi(
    lattice: LatticeText,
    symbols: Mapping[str, str] | None,
    acoustic_scale: float | None = None,
    frame_seconds: float = FRAME_SECONDS,
) -> Lattice:
    """Parse one lattice. `symbols` gives the name of each numeric label, and is not needed for other labels."""
    # Node 0 is added after all the final states, and the state of the first line, which is the start, is node 1.
    nodes: dict[str | None, int] = {None: 0}
    codes: dict[str, int] = {"0": 0}  # of the labels as they are written
    names: list[str | None] = [None]  # for each code, with None for epsilon
    rows, weights = array("i"), array("d")  # each row has an arc's source, target, code and number of frames
    finals: dict[int, tuple[int, float]] = {}  # a final state has frames and a weight too
    scale = acoustic_scale or _ACOUSTIC_SCALE
    for number, line in enumerate(lattice.text.split("\n"), lattice.first_line):
        if not (fields := line.split()):
            continue
        n_frames, weight = _take_weight(fields, scale, number, line)
        source = nodes.setdefault(fields[0], len(nodes))
        if len(fields) == 1:
            finals[source] = n_frames, weight
            continue
        if (label := fields[-1]) not in codes:
            codes[label] = len(names)
            names.append(_label_name(label, symbols or {}, number))
        rows.extend((source, nodes.setdefault(fields[1], len(nodes)), codes[label], n_frames))
        weights.append(weight)
        if len(weights) > MOST_ARCS:
            raise InputError(f"line {lattice.first_line}: more than the limit of {MOST_ARCS:,} arcs")
    if not (weights or finals):
        raise InputError("its lattice is empty")
    if not (weights and finals):
        raise InputError("it has no arcs, or no final state: is the file cut short?")
    for source, (n_frames, weight) in finals.items():
        rows.extend((source, 0, 0, n_frames))
        weights.append(weight)
    plain = plain_phones(filter(None, names))
    phones, labels = numbered_phones([name and plain[name] for name in names])
    sources, targets, arc_codes, frames = np.asarray(rows).reshape(-1, 4).T.copy()
    seconds = frames * frame_seconds
    return assemble(
        ArcTable(len(nodes), phones, sources, targets, labels[arc_codes], np.asarray(weights), seconds), 1, [0]
    )


def _take_weight(fields: list[str], acoustic_scale: float, number: int, line: str) -> tuple[int, float]:
    """Remove any weight from the end of a line's fields, and return the line's number of frames and log weight."""
    costs = fields.pop().split(",") if len(fields) > 1 and "," in fields[-1] else ["0", "0"]
    try:
        weight = -float(costs[0]) - acoustic_scale * float(costs[1])
        if len(fields) not in (1, 3, 4) or len(costs) > 3 or not "".join(fields[:2]).isdecimal():
            raise ValueError
    except ValueError as error:
        shown = " ".join(line.split())[:60]
        raise InputError(f"line {number}: expected an arc or a final state, not {shown!r}") from error
    if len(fields) == 4:  # in a lattice that is not compact, an arc with an input label lasts one frame
        return int(fields[2] != "0"), weight
    return costs[2].count("_") + 1 if len(costs) == 3 and costs[2] else 0, weight


def _label_name(label: str, symbols: Mapping[str, str], number: int) -> str | None:
    """Return a label's name, or None for epsilon and for a disambiguation symbol such as `#1`."""
    if not label.isdecimal():
        return None if label == "<eps>" else label
    if label not in symbols:
        raise InputError(f"line {number}: label {label} is in no symbol table; name one with --symbols")
    return None if (name := symbols[label]).startswith("#") and name[1:].isdecimal() else name
