"""H: which column is active in which row. It is the posterior over all tilings (segmentations) of the rows.

A word is either a unit or a new word, which the spelling model scores. A row may also be noise between words. Within a
unit, a column may be skipped (a deletion) or repeated (a self-loop), and a row may be inserted. Every likelihood is
divided by that of the same phones under a unigram model, so the products stay in range without scaling.
"""

from typing import Any, NamedTuple

import numpy as np

from streamunits.kernels import Array, Item, inlined, ordered_kernel
from streamunits.lattice.rows import stress_of
from streamunits.lexicon.channel import Channel
from streamunits.lexicon.dictionary import INDEXED_ROWS, STEPS_PER_NAT, Dictionary, weight_of
from streamunits.lexicon.parts import Parts
from streamunits.lexicon.prior import Prior, tiling_prior
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.lexicon.settings import Settings
from streamunits.lexicon.spelling import Spelling

NEW, NOISE = -1, -2  # stand in for a unit's number in the span of a new word, and of a row of noise

SPAN = np.dtype([("start", "i2"), ("end", "i2"), ("unit", "i4"), ("weight", "f8"), ("posterior", "f8")], align=True)
# A hypothesis is a unit that is active in the search at one row. `cells` is the position of its first cell. `before`
# and `after` are the positions of the same unit's hypotheses at the previous and the next row.
_HYPOTHESIS = np.dtype(
    [
        *((name, "i4") for name in ("unit", "cells", "before", "after")),
        ("prior", "f8"),
        ("entry", "f8"),  # the prior if a token may begin here, and else 0
        ("peak", "f8"),  # the largest forward probability of its columns
        ("begun", "f8"),  # the posterior that a token begins here
    ],
    align=True,
)
# A cell is one column of a hypothesis. `start` is the row at which the best path to the cell entered the word.
_CELL = np.dtype([("forward", "f8"), ("backward", "f8"), ("match", "f4"), ("start", "i4")], align=True)

_MOST_HYPOTHESES, _MOST_CELLS = 1024, 8192  # the limits for one row
_BLOCK = 32  # units whose scores in the index are checked at once
_UNREPORTED = 0.02  # a span is labelled with a reported unit unless another word is 50 times as likely
_DROPPED, _CARRIED = -1, 0  # values of `after`, until the next row has been laid out


class Search(NamedTuple):
    """The pruning thresholds of the search, in nats."""

    threshold: float = 7.0  # a unit is activated where the index scores it at most this far below chance
    beam: float = 9.0  # a unit stays active until it falls this far below the best
    clean_beam: float = 20.0  # is added to the beam in clean input, where few units match at all


class Trellis(NamedTuple):
    """The result of forward-backward on one window of rows.

    The backward probabilities are divided by the total likelihood, so forward times backward is a posterior.
    """

    forward: Array  # the forward probability of a word boundary before each row
    backward: Array
    offsets: Array  # where each row's hypotheses start
    hypotheses: Array
    cells: Array  # the first LONGEST_WORD are empty, and stand for a unit that is not active
    chart: Array  # of `SPAN`, in order of end: the words that may be there


@ordered_kernel
def forward_backward(parts: Parts, rows: Array, junctions: Array, relevance: Array) -> Trellis:
    """Sum over the tilings of some rows, given the odds of a junction before each row.

    `relevance` holds, by unit number, the factor by which the referents in view change each prior. Units beyond its end
    have a factor of 1.
    """
    dictionary, channel, spelling = parts.dictionary, parts.channel, parts.spelling
    n, totals, settings, search = len(rows), dictionary.totals[0], parts.settings, parts.search
    prior = tiling_prior(dictionary, channel, spelling, rows, junctions, settings)
    n_hypotheses = n * min(totals.n_units, _MOST_HYPOTHESES)
    trellis = Trellis(
        np.zeros(n + 1),
        np.zeros(n + 1),
        np.zeros(n + 1, np.int64),
        np.empty(n_hypotheses, _HYPOTHESIS),
        np.empty(LONGEST_WORD + n * min(totals.n_columns, _MOST_CELLS), _CELL),
        np.empty(n_hypotheses + n * (LONGEST_WORD + 1), SPAN),
    )
    n_spans = _forward(trellis, dictionary, channel, spelling, rows, prior, settings, search, relevance)
    _backward(trellis, dictionary, channel.state[0].insertion, prior.ends, prior.background)
    chart, kept, least = trellis.chart, 0, _beam(search, channel.state[0].noise) / 100
    for span in chart[:n_spans]:
        span.posterior = trellis.forward[span.start] * span.weight * trellis.backward[span.end]
        if span.posterior > (max(least, 1e-9) if span.unit == NEW else least) or (
            span.unit < 0 and span.end - span.start == 1
        ):
            chart[kept], kept = span, kept + 1
    return Trellis(
        trellis.forward, trellis.backward, trellis.offsets, trellis.hypotheses, trellis.cells, chart[:kept].copy()
    )


@ordered_kernel
def _beam(search: Search, noise: float) -> float:
    return np.exp(-search.beam - search.clean_beam * (1 - noise))


@ordered_kernel
def _shortlist(index: Array, bounds: Array, n: int, rows: Array, least: int, best: Array, found: Array) -> int:
    """Write to `found` the units that may begin at the first row, and return how many there are.

    They are the units whose score in the index is above `least`. `best` is scratch space, with two lines for each
    indexed row and a last line of zeros.
    """
    a, b = _row_scores(index, rows, 0, n, best), _row_scores(index, rows, 1, n, best)
    c, d = _row_scores(index, rows, 2, n, best), _row_scores(index, rows, 3, n, best)
    e, n_found = _row_scores(index, rows, 4, n, best), 0
    for block in range(0, n, _BLOCK):
        highest = np.int16(least)
        for lane in range(_BLOCK):
            u = np.uint64(block + lane)
            highest = max(highest, np.int16(bounds[u] + a[u] + b[u] + c[u] + d[u] + e[u]))
        for v in range(np.uint64(block), np.uint64(min(block + _BLOCK, n) if highest > least else 0)):
            found[np.uint64(n_found)] = v
            n_found += bounds[v] + a[v] + b[v] + c[v] + d[v] + e[v] > least
    return n_found


@ordered_kernel
def _row_scores(index: Array, rows: Array, t: int, n: int, best: Array) -> Array:
    """Return each unit's score in the index for row t: the best among the row's three likeliest phones."""
    if t >= len(rows):
        return best[-1]
    row, own = rows[t], index[t, rows[t].phones[0]]
    for i in range(1, min(row.size, 3)):
        if row.posteriors[i] >= 0.1:
            other, merged = index[t, row.phones[i]], best[2 * t + i - 1]
            loss = np.int8(STEPS_PER_NAT * np.log(row.posteriors[i] / row.posteriors[0]))
            for unit in range(n):
                merged[unit] = max(own[unit], np.int8(max(other[unit], np.int8(-108)) + loss))
            own = merged
    return own


@inlined
def match(emissions: Any, column: int, row: Item, exponent: float) -> Any:
    """Return a column's likelihood ratio for a row.

    For a phone that is certain, and an exponent of 2, this is the phone's entry of W over its unigram probability.
    """
    total = np.float32(0)
    for i in range(row.size):
        total += row.evidence[i] * emissions[np.uint64(column), np.uint64(row.phones[i])]
    return total * total if exponent == 2 else np.exp2(np.float32(exponent) * np.log2(total))


@inlined
def _begins_stress(column: Item) -> bool:
    """Tell whether a column mostly has the first row of a phone with a primary stress."""
    return column.stress > 0.6 * column.marked and column.onsets > column.total / 2


@inlined
def _stress_match(column: Item, row: Item, usual: float, prior: float) -> Any:
    """Return a column's likelihood for a row's stress, relative to the `usual` stress of the row's phone."""
    usual = max(usual, 1e-6)
    own, stress = (column.stress + prior * usual) / (column.marked + prior), stress_of(row)
    return np.float32(stress * own / usual + (1 - stress) * (1 - own) / (1 - usual))


@ordered_kernel
def _forward(
    trellis: Trellis,
    dictionary: Dictionary,
    channel: Channel,
    spelling: Spelling,
    rows: Array,
    prior: Prior,
    settings: Settings,
    search: Search,
    relevance: Array,
) -> int:
    """Fill in the forward probabilities and the chart, and return the chart's length."""
    forward, _, offsets, hypotheses, cells, chart = trellis
    units, columns, emissions, state = dictionary.units, dictionary.columns, dictionary.emissions, channel.state[0]
    (ends, background, by_length, divisor), insertion, exponent = prior, state.insertion, state.exponent
    least, beam = (
        int(STEPS_PER_NAT * max(np.log(divisor) - search.threshold, -2000)),
        _beam(search, state.noise),
    )
    best, found = np.empty((2 * INDEXED_ROWS + 1, len(units)), np.int8), np.empty(len(units), np.int32)
    index, bounds, n_numbers = dictionary.index_scores, dictionary.bounds, dictionary.totals[0].n_numbers
    for unit_number in range(len(units)):
        best[2 * INDEXED_ROWS, unit_number] = 0
    hypothesis_of, n_hypotheses, n_cells, n_spans = np.zeros(len(units), np.int32), 0, LONGEST_WORD, 0
    for cell in cells[:LONGEST_WORD]:
        cell.forward, cell.backward, cell.match, cell.start = 0.0, 0.0, 0.0, 0
    forward[0] = 1.0
    for t in range(len(rows)):
        row, first_cell = rows[t], n_cells
        for before in range(offsets[max(t - 1, 0)], offsets[t]):
            if hypotheses[before].after == _CARRIED:
                hypotheses[n_hypotheses] = hypotheses[before]
                hypothesis, hypotheses[before].after = hypotheses[n_hypotheses], n_hypotheses
                hypothesis.before, hypothesis.entry, hypothesis.cells = before, 0.0, n_cells
                n_hypotheses, n_cells = n_hypotheses + 1, n_cells + units[hypothesis.unit].length
                hypothesis_of[hypothesis.unit] = n_hypotheses
        for number in found[: _shortlist(index, bounds, n_numbers, rows[t:], least, best, found)]:
            unit = units[number]
            if hypothesis_of[number] <= offsets[t]:
                full = n_hypotheses - offsets[t] == _MOST_HYPOTHESES or n_cells - first_cell + unit.length > _MOST_CELLS
                if full or not 0 < unit.length <= 2 * (len(rows) - t) + 1:
                    continue
                hypothesis, classes, stresses = hypotheses[n_hypotheses], 0, 0
                for c in range(unit.first, unit.first + unit.length):
                    classes |= spelling.classes[columns[c].head]
                    stresses += _begins_stress(columns[c])
                hypothesis.prior = weight_of(unit, settings) / divisor * spelling.class_odds[classes]
                hypothesis.prior *= by_length[unit.length] * (relevance[number] if number < len(relevance) else 1.0)
                if row.stress and columns[unit.first].marked:
                    hypothesis.prior *= spelling.stress_odds[min(stresses, 2)]
                hypothesis.unit, hypothesis.before, hypothesis.cells = number, -1, n_cells
                n_hypotheses, n_cells = n_hypotheses + 1, n_cells + unit.length
                hypothesis_of[number] = n_hypotheses
            hypotheses[hypothesis_of[number] - 1].entry = hypotheses[hypothesis_of[number] - 1].prior
        offsets[t + 1] = n_hypotheses

        for length in range(min(t + 1, LONGEST_WORD) + 1):
            span = chart[n_spans]
            span.start, span.end, span.unit = t + 1 - max(length, 1), t + 1, NEW if length else NOISE
            span.weight = background[span.start, length]
            forward[t + 1] += forward[span.start] * span.weight
            n_spans += span.weight > 0
        highest = 0.0
        for hypothesis in hypotheses[offsets[t] : n_hypotheses]:
            unit, earlier = units[hypothesis.unit], hypotheses[hypothesis.before].cells if hypothesis.before >= 0 else 0
            arriving, leaving, peak, arrival_start, leaving_start = hypothesis.entry * forward[t], 0.0, 0.0, t, t
            for k in range(unit.length):
                column, old = columns[np.uint64(unit.first + k)], cells[np.uint64(earlier + k)]
                cell, score = cells[np.uint64(hypothesis.cells + k)], match(emissions, unit.first + k, row, exponent)
                if row.stress:
                    score *= _stress_match(column, row, spelling.stress_rates[row.best], settings.stress_prior)
                entered, stayed = (
                    arriving * (1 - column.skip) * score,
                    old.forward * (column.repeat * score + insertion),
                )
                cell.forward, cell.match = entered + stayed, score
                cell.start = arrival_start if entered > stayed else old.start
                onward, peak = 1 - column.repeat - insertion, max(peak, entered + stayed)
                skipping, moving = arriving * column.skip, old.forward * onward
                arriving, arrival_start = skipping + moving, old.start if moving > skipping else arrival_start
                skipping, moving = leaving * column.skip, cell.forward * onward
                leaving, leaving_start = skipping + moving, cell.start if moving > skipping else leaving_start
            hypothesis.peak, highest, leaving = peak, max(highest, peak), leaving * ends[t + 1]
            forward[t + 1] += leaving
            if leaving > beam / 10 * forward[t + 1]:  # the span sums all paths, and starts where the best one does
                span = chart[n_spans]
                span.start, span.end, span.unit = leaving_start, t + 1, hypothesis.unit
                span.weight, n_spans = leaving / forward[leaving_start], n_spans + 1
        floor = beam * max(highest / 10, forward[t + 1])
        for hypothesis in hypotheses[offsets[t] : n_hypotheses]:
            # A unit's prior is applied at its first row, which sets a rare unit back, so its beam is wider.
            hypothesis.after = (
                _CARRIED if t + 1 < len(rows) and hypothesis.peak > floor * np.sqrt(hypothesis.prior) else _DROPPED
            )
    return n_spans


@ordered_kernel
def _backward(trellis: Trellis, dictionary: Dictionary, insertion: float, ends: Array, background: Array) -> None:
    forward, backward, offsets, hypotheses, cells, _ = trellis
    n, units, columns = len(background), dictionary.units, dictionary.columns
    backward[n] = 1 / forward[n]
    for t in range(n - 1, -1, -1):
        total = 0.0
        for length in range(min(n - t, LONGEST_WORD) + 1):
            total += background[t, length] * backward[t + max(length, 1)]
        for hypothesis in hypotheses[offsets[t] : offsets[t + 1]]:
            unit, later = units[hypothesis.unit], hypotheses[hypothesis.after].cells if hypothesis.after > 0 else 0
            moving, entering = backward[t + 1] * ends[t + 1], 0.0
            for k in range(unit.length - 1, -1, -1):
                column, new = columns[np.uint64(unit.first + k)], cells[np.uint64(later + k)]
                cell, taking = cells[np.uint64(hypothesis.cells + k)], new.backward * new.match
                cell.backward = (
                    (1 - column.repeat - insertion) * moving + column.repeat * taking + insertion * new.backward
                )
                moving = column.skip * moving + (1 - column.skip) * taking
                entering = column.skip * entering + (1 - column.skip) * cell.backward * cell.match
            total += hypothesis.entry * entering
            hypothesis.begun = hypothesis.entry * entering * forward[t]
        backward[t] = total


@ordered_kernel
def best_tiling(chart: Array, units: Array, settings: Settings) -> Array:
    """Return the spans of the likeliest segmentation, summing over the words that each span may be.

    Each span is labelled with its likeliest unit, `NEW` or `NOISE`. Reported units are preferred to other words.
    """
    n = chart[-1].end
    scores, choices, tiling = np.zeros(n + 1), np.zeros(n + 1, SPAN), np.zeros(n, SPAN)
    sums, preferences, owners, place = np.zeros(n), np.zeros(n), np.zeros(n, np.int32), 0
    for end in range(1, n + 1):
        earliest = end
        while place < len(chart) and chart[place].end == end:
            span, place = chart[place], place + 1
            preference = span.weight * (1.0 if span.unit == NOISE else _UNREPORTED)
            if span.unit >= 0:
                preference = span.weight * (1.0 if is_reported(units[span.unit], settings) else _UNREPORTED)
            if preference >= preferences[span.start]:
                preferences[span.start], owners[span.start] = preference, span.unit
            sums[span.start] += span.weight
            earliest = min(earliest, span.start)
        scores[end] = -1e300
        for start in range(earliest, end):
            score = scores[start] + np.log(sums[start]) if sums[start] > 0 else -1e300
            if score > scores[end]:
                scores[end], choice = score, choices[end]
                choice.start, choice.end, choice.unit, choice.weight = start, end, owners[start], sums[start]
            sums[start] = preferences[start] = 0.0
    end, first = n + 0, n + 0  # adding 0 widens the 16-bit row number to numba's usual integer
    while end:
        first -= 1
        tiling[first], end = choices[end], choices[end].start
    return tiling[first:]


@inlined
def is_reported(unit: Item, settings: Settings) -> bool:
    """Tell whether a unit counts as a word: its margin is positive and it has had enough tokens."""
    return unit.margin > 0 and unit.tokens >= settings.least_tokens
