"""Segment and interpret speech with the model, without learning from it."""

import math
from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon.activations import NEW, NOISE, best_tiling, forward_backward, is_reported
from streamunits.lexicon.describing import reported
from streamunits.lexicon.dictionary import Dictionary, extend_key, look_up
from streamunits.lexicon.meanings import Scene
from streamunits.lexicon.model import Model
from streamunits.lexicon.parts import Parts
from streamunits.symbols import SILENCE


class Word(NamedTuple):
    """One word of a segmentation, with the phones that were heard."""

    phones: tuple[str, ...]
    unit: int | None  # None where no reported unit explains them
    start: float  # in seconds, on the lattice's clock
    end: float


def segment(model: Model, heard: PhoneRows, scene: Scene | None = None) -> list[Word]:
    """Divide the best path into words.

    A phone belongs to the word that covers its middle. A row of noise joins the previous word, or the next one at the
    start of a window.
    """
    rows, relevance = model.encode(heard), model.relevance(scene)
    owners = np.empty((len(rows), 2), np.int64)
    for start, end, cut_start, cut_end in model.windows(rows):
        window = rows[start:end]
        _assign(model.parts, window, model.junction_odds(window, cut_start, cut_end), relevance, start, owners)
    silence = heard.phones.index(SILENCE) if SILENCE in heard.phones else -1
    labels, spans, seconds = _gather(heard.table, owners, silence)
    phones = tuple(map(heard.phones.__getitem__, labels.tolist()))
    return [
        Word(phones[first:last], unit if unit >= 0 else None, begun, ended)
        for (first, last, unit), (begun, ended) in zip(spans.tolist(), seconds.tolist(), strict=True)
    ]


@ordered_kernel
def _assign(parts: Parts, rows: Array, junctions: Array, relevance: Array, offset: int, owners: Array) -> None:
    """Segment one window, and write to `owners`, from `offset` on, the word that each row belongs to.

    A word is given as its first row and its reported unit, or −1. In noisy input, a word of one row that is not a
    reported unit is treated as an insertion.
    """
    dictionary, channel, settings = parts.dictionary, parts.channel, parts.settings
    odds = np.empty(len(rows))
    for t in range(len(rows)):
        odds[t] = math.exp(settings.word_bonus * channel.state[0].noise) * junctions[t]
    chart = forward_backward(parts, rows, odds, relevance).chart
    first, unit, done = offset, -1, 0
    for span in best_tiling(chart, dictionary.units, settings):
        known = span.unit >= 0 and is_reported(dictionary.units[span.unit], settings)
        stray = span.unit == NOISE or (not known and span.end - span.start == 1 and channel.state[0].noise > 0.5)
        if not stray:
            first, unit = offset + span.start, span.unit if known else -1
        if not stray or done or span.end == len(rows):
            for t in range(done, span.end):
                owners[offset + t, 0], owners[offset + t, 1], done = first, unit, span.end


@ordered_kernel
def _gather(rows: Array, owners: Array, silence: int) -> tuple[Array, Array, Array]:
    """Return the best path's phones; each word's first phone, last phone and unit; and each word's times."""
    labels, spans, seconds = np.empty(len(rows), np.int64), np.empty((len(rows), 3), np.int64), np.empty((len(rows), 2))
    n_phones, n_words, owner, onset = 0, 0, -1, 0
    for t in range(len(rows)):
        onset = t if rows[t].onset else onset
        if rows[t].best == silence or (t + 1 < len(rows) and not rows[t + 1].onset):
            continue
        middle = (onset + t) // 2
        if owners[middle, 0] != owner:
            owner, spans[n_words, 0], spans[n_words, 2] = owners[middle, 0], n_phones, owners[middle, 1]
            seconds[n_words, 0], n_words = rows[onset].start, n_words + 1
        labels[n_phones], n_phones = rows[t].best, n_phones + 1
        spans[n_words - 1, 1], seconds[n_words - 1, 1] = n_phones, rows[t].end
    return labels[:n_phones], spans[:n_words], seconds[:n_words]


def explained_rows(model: Model, heard: PhoneRows) -> dict[int, float]:
    """Return the number of rows that each reported unit is expected to explain: the sums of H."""
    rows, amounts = model.encode(heard), np.zeros(len(model.dictionary.units) + 2)
    for start, end, cut_start, cut_end in model.windows(rows):
        chart = model.infer(rows[start:end], cut_start, cut_end).chart
        np.add.at(amounts, chart["unit"], chart["posterior"] * (chart["end"] - chart["start"]))
    numbers = reported(model)
    return dict(zip(numbers.tolist(), amounts[numbers].tolist(), strict=True))


def evoked_things(model: Model, heard: PhoneRows) -> dict[str, float]:
    """Return the strength with which the words in these rows refer to each referent."""
    if not model.meanings:
        return {}
    rows, tokens = model.encode(heard), np.zeros(len(model.dictionary.units))
    for start, end, cut_start, cut_end in model.windows(rows):
        _count_tokens(model.dictionary, rows[start:end], model.infer(rows[start:end], cut_start, cut_end).chart, tokens)
    return model.meanings.evoked(tokens, model.dictionary.units)


@ordered_kernel
def _count_tokens(dictionary: Dictionary, rows: Array, chart: Array, tokens: Array) -> None:
    """Add the chart's expected tokens to `tokens`. A new word with the phones of some unit counts for that unit."""
    for span in chart:
        number, key = span.unit, 1
        if number == NEW:
            for t in range(span.start, span.end):
                key = extend_key(key, rows[t].best)
            number = look_up(dictionary.units, dictionary.buckets, key)
        if number >= 0:
            tokens[number] += span.posterior
