"""Read and write HTK's Standard Lattice Format (SLF)."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from streamunits.errors import InputError
from streamunits.formats.labels import plain_phones
from streamunits.formats.reading import Reading
from streamunits.formats.slf_fields import escaped
from streamunits.formats.slf_tables import ABSENT, FieldColumns, SlfTables
from streamunits.formats.text import parse_at, read_blocks
from streamunits.formats.utterance import Utterance
from streamunits.kernels import Array
from streamunits.lattice.building import EPSILON, ArcTable, assemble, numbered_phones
from streamunits.lattice.graph import Lattice
from streamunits.symbols import SILENCE

_NULLS = ("!NULL", "<eps>")
_POCKETSPHINX_SCALE = 0.05  # the acoustic scale with which PocketSphinx computes its own posteriors
_LONGEST_NULL_SECONDS = 0.02  # a longer !NULL is silence


def read_slf(path: Path, reading: Reading) -> Iterator[Utterance]:
    """List a file of one lattice. The file is not read until the utterance's `lattices` is called."""

    def parse() -> list[Lattice]:
        return [parse_at(str(path), from_slf, read_blocks(path), reading.acoustic_scale)]

    yield Utterance(Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem, path, lattices=parse)


def to_slf(lattice: Lattice, utterance: str) -> str:
    """Write a lattice with phones on its links. `a` is a link's whole log weight and `p` its posterior."""
    phones = [escaped(phone) for phone in lattice.phones]
    columns = (lattice.sources, lattice.targets, lattice.labels, lattice.log_weights, lattice.posteriors)
    arcs = zip(*(column.tolist() for column in columns), strict=True)
    lines = [
        "VERSION=1.0",
        f"UTTERANCE={escaped(utterance)}",
        f"N={len(lattice.node_seconds)} L={len(lattice.sources)}",
        *(f"I={node} t={seconds:.2f}" for node, seconds in enumerate(lattice.node_seconds.tolist())),
        *(
            f"J={arc} S={source} E={target} W={phones[label]} a={weight:.5f} p={posterior:.5g}"
            for arc, (source, target, label, weight, posterior) in enumerate(arcs)
        ),
    ]
    return "\n".join(lines) + "\n"


def from_slf(blocks: Iterable[str], acoustic_scale: float | None = None) -> Lattice:
    """Parse a lattice with labels on its links or its nodes, given as lines or as blocks of whole lines.

    Its posteriors are used if they form a distribution over paths, unless `acoustic_scale` is given.
    """
    tables = SlfTables(blocks)
    nodes = _NodeIndex(tables)
    sources, targets = nodes.of_links()
    start, ends = nodes.start(sources, targets), nodes.ends(sources, targets)
    seconds = nodes.seconds()
    words, node_words = tables.words, nodes.column(tables.nodes.take_codes("W"))
    n_node_words, null = len(np.unique(node_words)), words.setdefault("!NULL", len(words))
    node_words[node_words == ABSENT] = null

    # HTK gives a node's word the time at which it ends, and PocketSphinx the time at which it starts.
    sphinx, first_word = tables.from_pocketsphinx, int(node_words[start])
    words_at_sources = sphinx or (first_word == words.get("!SENT_START") and "start" in tables.header)
    link_words = tables.links.take_codes("W")
    unlabelled = (link_words == ABSENT) | (link_words == words.get("", ABSENT))
    link_words[unlabelled] = node_words[(sources if words_at_sources else targets)[unlabelled]]
    is_null = np.array([word in _NULLS for word in words])[link_words]

    weights = None if acoustic_scale else _from_posteriors(tables, sources, start)
    if weights is None:
        weights = _from_scores(tables, is_null, acoustic_scale or (_POCKETSPHINX_SCALE if sphinx else None))
        if sphinx:  # it writes no language scores, so every phone is taken to be as likely as any other
            weights -= math.log(n_node_words)
    tables.links = FieldColumns()  # frees the columns that were not needed

    used = {first_word, *np.unique(link_words).tolist()}
    plain = plain_phones(word for word, code in words.items() if code in used and word not in _NULLS)
    phones, word_labels = numbered_phones([*map(plain.get, words), SILENCE])
    labels, silence = word_labels[link_words], word_labels[-1]
    if seconds is not None and is_null.any():
        labels[is_null & (seconds[targets] - seconds[sources] > _LONGEST_NULL_SECONDS)] = silence
    n_nodes = len(node_words)
    if not words_at_sources and word_labels[first_word] not in (EPSILON, silence):
        # No link leads to the start node, so its own phone gets a link from a new start node.
        sources, targets = np.append(sources, np.int32(n_nodes)), np.append(targets, np.int32(start))
        labels, weights = np.append(labels, word_labels[first_word]), np.append(weights, 0.0)
        seconds = None if seconds is None else np.append(seconds, min(0.0, seconds[start]))
        start, n_nodes = n_nodes, n_nodes + 1
    return assemble(ArcTable(n_nodes, phones, sources, targets, labels, weights), start, ends, seconds, nodes.name)


class _NodeIndex:
    """Numbers a file's nodes from 0, after checking the counts in its header."""

    def __init__(self, tables: SlfTables) -> None:
        self._tables, header = tables, tables.header
        if not tables.links or "N" not in header or "L" not in header:
            raise InputError("not an HTK lattice: it needs N=, L= and links")
        # If a node is defined twice, its last line counts.
        self._codes, from_last = np.unique(tables.nodes.take_codes("I")[::-1], return_index=True)
        self._rows = len(tables.nodes) - 1 - from_last
        if (tables.header_number("N"), tables.header_number("L")) != (len(self._codes), len(tables.links)):
            found = f"{len(self._codes)} nodes and {len(tables.links)} links"
            raise InputError(f"line {tables.header_line}: N={header['N']} L={header['L']}, but there are {found}")

    def name(self, node: int) -> str:
        return self._tables.node_name(int(self._codes[node]))

    def column(self, values: Array) -> Array:
        """Reorder a column of the file's nodes by their new numbers."""
        return values[self._rows]

    def of_links(self) -> tuple[Array, Array]:
        """Return the source and the target of each link."""
        links = self._tables.links
        sources, targets = links.take_codes("S"), links.take_codes("E")
        if not (known := np.isin(sources, self._codes) & np.isin(targets, self._codes)).all():
            raise InputError(f"line {links.line_numbers[known.argmin()]}: S= and E= must name nodes")
        return self._codes.searchsorted(sources).astype(np.int32), self._codes.searchsorted(targets).astype(np.int32)

    def start(self, sources: Array, targets: Array) -> int:
        if len(starts := self._terminals("start", sources, targets)) != 1:
            raise InputError(f"it needs one start node, and has {len(starts)}")
        return starts[0]

    def ends(self, sources: Array, targets: Array) -> list[int]:
        return self._terminals("end", targets, sources)

    def seconds(self) -> Array | None:
        """Return each node's time, or None unless every node has one."""
        unit, times = self._tables.header_number("tscale", 1), self.column(self._tables.nodes.take_numbers("t"))
        return None if np.isnan(times).any() else unit * times

    def _terminals(self, field: str, among: Array, except_for: Array) -> list[int]:
        """Return the node that a field of the header names, or else the nodes that have links on one side only."""
        if field in self._tables.header:
            return np.flatnonzero(self._codes == self._tables.node_code(self._tables.header[field])).tolist()
        chosen = np.zeros(len(self._codes), np.bool_)
        chosen[among] = True
        chosen[except_for] = False
        return np.flatnonzero(chosen).tolist()


def _from_posteriors(tables: SlfTables, sources: Array, start: int) -> Array | None:
    """Return each link's log probability given its source, or None if the links lack true posteriors."""
    posteriors = tables.links.take_numbers("p")
    if not (posteriors >= 0).all():
        return None
    leaving = np.bincount(sources, posteriors, start + 1)
    # A lattice that was written before its posteriors were computed has p=1 on every link, so they add up to more
    # than 1. In a pruned lattice they add up to less, which does no harm.
    if not leaving[start] or leaving.max() > 1.05:
        return None
    np.divide(posteriors, leaving[sources], out=posteriors, where=posteriors > 0)
    with np.errstate(divide="ignore"):
        return np.log(posteriors, out=posteriors)


@np.errstate(all="ignore")  # `assemble` drops the links of probability zero, and reports any that overflow
def _from_scores(tables: SlfTables, is_null: Array, acoustic_scale: float | None) -> Array:
    """Total each link's scores as HTK does, and divide by the language model's scale, as is usual for posteriors."""
    base, language_scale = tables.header_number("base", math.e), tables.header_number("lmscale", 1)
    if base < 0:
        raise InputError(f"base={tables.header['base']} is no base of logarithms")
    divisor, log_base = language_scale or 1, math.log(base) if base not in (0, 1) else 1.0
    scales = {
        "a": acoustic_scale or tables.header_number("acscale", 1) / divisor,
        "l": language_scale / divisor,
        "r": tables.header_number("prscale", 1) / divisor,
    }
    weights = np.zeros(len(tables.links))
    for name in (name for name, scale in scales.items() if scale and name in tables.links):
        scores = tables.links.take_numbers(name)
        if not base and (negative := scores < 0).any():
            line, score = tables.links.line_numbers[negative.argmax()], scores[negative][0]
            raise InputError(f"line {line}: {name}={score:g} is negative, but base=0 means probabilities")
        natural_logs = log_base * scores if base else np.log(scores)
        np.add(weights, scales[name] * natural_logs, out=weights, where=~np.isnan(scores))
    # HTK takes the word insertion penalty as a natural logarithm, whatever the base.
    return np.add(weights, tables.header_number("wdpenalty") / divisor, out=weights, where=~is_null)
