"""Words that the learner recognises with confidence, which supervise the adaptation of the recogniser."""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon.activations import best_tiling, is_reported
from streamunits.lexicon.model import Model
from streamunits.lexicon.settings import Settings
from streamunits.lexicon.shapes import read_columns

_SURE = 0.8  # the least posterior of such a word
_LEAST_PHONES = 2  # a word of one phone says no more than the phone loop does


class SureWord(NamedTuple):
    """A token of a reported unit."""

    phones: tuple[str, ...]  # the unit's phones, which may differ from those that were heard
    start: float  # in seconds, on the lattice's clock
    end: float
    probability: float


def sure_words(model: Model, heard: PhoneRows) -> list[SureWord]:
    """Return the words of the likeliest tiling that are reported units and have a high posterior."""
    rows, names, words = model.encode(heard), list(model.table.numbers), []
    for start, end, cut_start, cut_end in model.windows(rows):
        window = rows[start:end]
        sure = _sure_spans(model.infer(window, cut_start, cut_end).chart, model.dictionary.units, model.settings)
        strings = read_columns(model.dictionary, model.channel.state[0]["silence"], sure["unit"].astype(np.int64))[0]
        for string, (first, last, _, _, posterior) in zip(strings.tolist(), sure.tolist(), strict=True):
            if len(phones := tuple(names[phone] for phone in string if phone)) >= _LEAST_PHONES:
                words.append(SureWord(phones, float(window[first]["start"]), float(window[last - 1]["end"]), posterior))
    return words


@ordered_kernel
def _sure_spans(chart: Array, units: Array, settings: Settings) -> Array:
    """Return the confident spans of the best tiling.

    A span's confidence is its unit's mean posterior over its rows, wherever that unit's tokens begin and end.
    """
    tiling, n = best_tiling(chart, units, settings), 0
    for span in tiling:
        share = 0.0
        if span.unit >= 0 and is_reported(units[span.unit], settings):
            for other in chart:
                overlap = min(span.end, other.end) - max(span.start, other.start)
                if other.unit == span.unit and overlap > 0:
                    share += other.posterior * overlap / (span.end - span.start)
        if share >= _SURE:
            span.posterior = min(share, 1.0)
            tiling[n], n = span, n + 1
    return tiling[:n]
