"""Cues to word boundaries (junctions), and an estimate of the phone error rate, from the unsegmented stream.

Kneser-Ney n-grams of the best path are kept in both directions. Phone 0 stands for a pause. None of this depends on how
the stream was segmented, so it cannot reinforce the learner's own mistakes.
"""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, inlined, ordered_kernel
from streamunits.lexicon.counting import CountTable, claim, find, scatter
from streamunits.lexicon.parts import Parts
from streamunits.lexicon.spelling import count_neighbours
from streamunits.state import saved

JUNCTIONS = np.dtype(
    [
        ("cue_sum", "f8"),  # a decaying sum of the cues, over about the last thousand phones
        ("cue_count", "f8"),
        ("isolated_errors", "f8"),  # phones between two familiar pairs that made only trigrams never heard before
        ("simulated_errors", "f8"),  # the same count, with a random phone substituted in each such place
    ],
    align=True,
)

_ORDER = 4  # phones of context
_DISCOUNT, _ENTROPY_PRIOR, _LEAST_PAUSE = 0.9, 10.0, 0.003
_FORWARD, _BACKWARD, _FRAME = 1, 2, 3  # the first digit of a key; a frame is the two phones on each side of a place
_BASE = 2048
_USUAL_ENTROPY = 3.5  # nats; the phones of a natural language have no more
_FAMILIAR = 3  # a frame is familiar once it has been heard this many times


@saved("junctions", "state ngrams")
class Junctions(NamedTuple):
    """The n-gram counts of the stream, and the running sums that are derived from them.

    A context's key has its phones as digits, nearest first. The key of an n-gram appends the predicted phone to its
    context's key, and is negated.
    """

    state: Array  # one record of `JUNCTIONS`
    ngrams: CountTable

    @classmethod
    def empty(cls) -> "Junctions":
        """Make the statistics of an empty stream."""
        return cls(np.zeros(1, JUNCTIONS), CountTable.empty())

    @property
    def error_rate(self) -> float:
        """The estimated fraction of phones that are wrong. The first isolated error is put down to a new word."""
        return max(self.state[0]["isolated_errors"] - 1, 0) / (self.state[0]["simulated_errors"] + 20)


@ordered_kernel
def junction_odds(parts: Parts, rows: Array, cut_start: bool, cut_end: bool, learning: bool) -> Array:
    """Return the odds of a word boundary before each row, and then, if `learning`, count the rows' n-grams.

    An edge that is `cut` is not known to be a pause.
    """
    junctions, channel_state, settings = parts.junctions, parts.channel.state, parts.settings
    n_phones, noise, errors = channel_state[0].n_phones, channel_state[0].noise, channel_state[0].errors
    string, reverse, places = (
        np.empty(len(rows), np.int64),
        np.empty(len(rows), np.int64),
        np.empty(len(rows), np.int64),
    )
    # With very many phones, every place is uncertain, and would pass for a junction.
    scale = _USUAL_ENTROPY / max(channel_state[0].entropy, _USUAL_ENTROPY)
    odds, n, state, entries = np.ones(len(rows)), 0, junctions.state[0], junctions.ngrams.entries
    for t in range(len(rows)):
        if rows[t].onset or t == 0:
            string[n], places[n], n = rows[t].best, t, n + 1
    for i in range(n):
        reverse[i] = string[n - 1 - i]
    string, reverse = string[:n], reverse[:n]
    # Errors raise every surprisal, so in noisy input only the cues' departures from their mean are used.
    mean = noise * state.cue_sum / (state.cue_count + 20)
    for i in range(1, n):
        _, surprisal, entropy = _predict(entries, _FORWARD, string, i, cut_start, n_phones)
        start = _predict(entries, _BACKWARD, reverse, n - i, cut_end, n_phones)[0]
        cue = settings.cue_start * start + settings.cue_bias
        cue += scale * (settings.cue_surprisal * surprisal + settings.cue_entropy * entropy)
        odds[places[i]] = np.exp((cue - mean) * max(1 - settings.cue_fading * errors, 0.0))
        if learning:
            state.cue_sum, state.cue_count = 0.999 * state.cue_sum + cue, 0.999 * state.cue_count + 1
    if learning:
        count_neighbours(parts.spelling, rows, not (cut_start or cut_end))
        _count_isolated_errors(junctions, string, cut_start, cut_end, n_phones)
        _count(junctions.ngrams, _FORWARD, string, cut_start, cut_end)
        _count(junctions.ngrams, _BACKWARD, reverse, cut_end, cut_start)
    return odds


@inlined
def _at(string: Array, place: int) -> int:
    return string[place] if 0 <= place < len(string) else 0


@ordered_kernel
def _predict(
    entries: Array, key: int, string: Array, place: int, cut_start: bool, n_phones: int
) -> tuple[float, float, float]:
    """Return the log of a pause's probability here relative to usual, the phone's surprisal, and the entropy.

    In the backward direction only the first of these is computed.
    """
    pause = usual = chance = 1 / n_phones
    entropy, forward = np.log(n_phones), key == _FORWARD
    for order in range(min(_ORDER, place + (not cut_start)) + 1):
        if order:
            key = key * _BASE + _at(string, place - order)
        context = entries[find(entries, key)]
        if not context.count:
            break
        count, spare = context.count, _DISCOUNT * context.kinds
        pause = (max(entries[find(entries, -key * _BASE)].count - _DISCOUNT, 0.0) + spare * pause) / count
        usual = usual if order else pause
        if forward:
            heard = entries[find(entries, -key * _BASE - string[place])].count
            chance = (max(heard - _DISCOUNT, 0.0) + spare * chance) / count
        if forward and order <= place:
            entropy = (count * np.log(count) - context.sum_n_log_n + _ENTROPY_PRIOR * entropy) / (
                count + _ENTROPY_PRIOR
            )
    return np.log((pause + _LEAST_PAUSE) / (usual + _LEAST_PAUSE)), -np.log(chance), entropy


@ordered_kernel
def _count(ngrams: CountTable, direction: int, string: Array, cut_start: bool, cut_end: bool) -> None:
    for place in range(len(string) + (not cut_end)):
        key = direction
        for order in range(1, min(_ORDER, place + (not cut_start)) + 1):
            key = key * _BASE + _at(string, place - order)
        while key:
            context = ngrams.entries[claim(ngrams, key)]
            entry = ngrams.entries[claim(ngrams, -key * _BASE - _at(string, place))]
            count = np.float64(entry.count)
            entry.count, context.count, context.kinds = count + 1, context.count + 1, context.kinds + (count == 0)
            context.sum_n_log_n += (count + 1) * np.log(count + 1) - count * np.log(count + 1e-9)
            key = 0 if count else key // _BASE  # a shorter context counts only what is new to the longer


@ordered_kernel
def _count_isolated_errors(junctions: Junctions, string: Array, cut_start: bool, cut_end: bool, n_phones: int) -> None:
    """Count the phones that look like recognition errors, and how many would if all were wrong.

    A new word seldom differs from a familiar string in just one phone that fits none of its neighbours, so such a phone
    is probably an error. But the more trigrams have been heard, the fewer errors show in this way. To measure the rate
    of detection, a random phone is also tested in each place.
    """
    ngrams, state = junctions.ngrams, junctions.state[0]
    for place in range(1 + cut_start, len(string) - 1 - cut_end):
        key, heard = _FRAME, string[place]
        for offset in (-2, -1, 1, 2):
            key = key * _BASE + _at(string, place + offset)
        frame = ngrams.entries[claim(ngrams, key)]
        if frame.count >= _FAMILIAR:
            state.isolated_errors += _is_isolated_error(ngrams.entries, string, place)
            string[place] = 1 + scatter(key + int(frame.count), 1 << 20) % (n_phones - 1)
            state.simulated_errors += _is_isolated_error(ngrams.entries, string, place)
            string[place] = heard
        frame.count += 1


@ordered_kernel
def _is_isolated_error(entries: Array, string: Array, place: int) -> bool:
    """Tell whether all three trigrams that contain this phone are unseen."""
    for last in range(place, place + 3):
        key = (_FORWARD * _BASE + _at(string, last - 1)) * _BASE + _at(string, last - 2)
        if entries[find(entries, -key * _BASE - _at(string, last))].key:
            return False
    return True
