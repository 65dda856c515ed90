"""The update of W (eq. 4): each column is the sum of its shares of all the rows of V.

The shares are stored with the episode that they came from. A replay subtracts them before it infers H again, so an
episode's earlier segmentation is not counted as evidence for itself.
"""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, ordered_kernel
from streamunits.lattice.rows import stress_of
from streamunits.lexicon.activations import NEW, Trellis, best_tiling, forward_backward
from streamunits.lexicon.channel import Channel
from streamunits.lexicon.dictionary import Dictionary, add_usage, create, extend_key, is_crowded, look_up, refresh
from streamunits.lexicon.parts import Parts
from streamunits.lexicon.readout import LONGEST_WORD
from streamunits.lexicon.settings import Settings
from streamunits.lexicon.spelling import LAST, LATER, N_ROLES, ONLY, Spelling, count_spellings
from streamunits.nmf.sparse import added, locate
from streamunits.state import saved

# A unit's expected tokens in one place. Its entries of H end at `end`.
TOKEN = np.dtype([("unit", "i4"), ("end", "i4"), ("serial", "i8"), ("layout", "i8"), ("amount", "f8")], align=True)
# An entry of H. `visit` is the part of it that is a column's first row in its token.
ACTIVATION = np.dtype([("row", "i2"), ("column", "i2"), ("amount", "f4"), ("visit", "f4")], align=True)

LONGEST_NOISY_BIRTH = 6  # the most rows of a new unit in noisy input, where a longer string would seldom recur exactly

_LEAST_NEW, _LEAST_ACTIVATION = 0.003, 0.004
_ROUNDING = 1e-4  # the counts are float32


@saved("shares", "tokens activations roles")
class Shares(NamedTuple):
    """The sufficient statistics that an episode has added to the model."""

    tokens: Array
    activations: Array
    roles: Array  # (rows, roles): the posterior of each row's roles in new words


NO_SHARES = Shares(np.zeros(0, TOKEN), np.zeros(0, ACTIVATION), np.zeros((0, N_ROLES), np.float32))


@ordered_kernel
def learn_rows(
    parts: Parts,
    rows: Array,
    junctions: Array,
    relevance: Array,
    earlier: tuple[Array, Array, Array],
    weights: tuple[float, float, float],
    attention: float,
) -> tuple[Array, Array, Array, Array, Array, float, bool]:
    """Do one step of incremental EM: subtract the `earlier` shares, find H, and add the new shares.

    `weights` are what forgetting has left of the earlier shares, and `attention` weights the new ones. Return the three
    fields of the new shares, the chart, the best tiling, the log likelihood, and whether the dictionary needs
    repacking.
    """
    dictionary, channel, spelling, settings = parts.dictionary, parts.channel, parts.spelling, parts.settings
    old = Shares(earlier[0], earlier[1], earlier[2])
    if len(old.roles):
        add_shares(dictionary, channel, spelling, rows, old, (-weights[0], -weights[1], -weights[2]), settings)
    trellis = forward_backward(parts, rows, junctions, relevance)
    tiling = best_tiling(trellis.chart, dictionary.units, settings)
    shares = shares_of(dictionary, channel, rows, trellis, settings)
    if not len(old.roles):
        _count_confusions(dictionary, channel, rows, shares)
    add_shares(dictionary, channel, spelling, rows, shares, (attention, attention, attention), settings)
    tokens, activations, roles = shares
    return tokens, activations, roles, trellis.chart, tiling, np.log(trellis.forward[-1]), is_crowded(dictionary)


@ordered_kernel
def shares_of(dictionary: Dictionary, channel: Channel, rows: Array, trellis: Trellis, settings: Settings) -> Shares:
    """Read H off the trellis. A new word that is likely enough is given a unit, whose columns are its rows."""
    units, columns, state = dictionary.units, dictionary.columns, channel.state[0]
    offsets, hypotheses, cells = trellis.offsets, trellis.hypotheses, trellis.cells
    tokens, n_tokens = np.empty(64 * len(rows), TOKEN), 0
    activations, n = np.empty(512 * len(rows) + 64 * LONGEST_WORD, ACTIVATION), 0
    roles, room = np.zeros((len(rows), N_ROLES), np.float32), len(activations) - LONGEST_WORD
    for start in range(len(rows)):
        for first in range(offsets[start], offsets[start + 1]):
            amount, place = 0.0, first if hypotheses[first].before < 0 else -1
            while place >= 0:
                amount, place = amount + hypotheses[place].begun, hypotheses[place].after
            if amount < settings.least_share or n_tokens == len(tokens):
                continue
            unit, place, t = units[hypotheses[first].unit], first, start
            while place >= 0:
                hypothesis = hypotheses[place]
                earlier = hypotheses[hypothesis.before].cells if hypothesis.before >= 0 else 0
                for k in range(unit.length if n < room else 0):
                    cell = cells[hypothesis.cells + k]
                    staying = cells[earlier + k].forward * cell.backward
                    own = cell.forward * cell.backward - staying * state.insertion
                    if own > _LEAST_ACTIVATION * min(amount, 1.0):
                        entry, n = activations[n], n + 1
                        entry.row, entry.column, entry.amount = t, k, own
                        entry.visit = own - staying * columns[unit.first + k].repeat * cell.match
                place, t = hypothesis.after, t + 1
            token, n_tokens = tokens[n_tokens], n_tokens + 1
            token.unit, token.end, token.amount = hypotheses[first].unit, n, amount
    longest = LONGEST_WORD + state.noise * (LONGEST_NOISY_BIRTH - LONGEST_WORD)
    longest = LONGEST_WORD if settings.familiar_tokens else longest  # a chunk is remembered however it was heard
    for span in trellis.chart:
        if span.unit != NEW or span.posterior < _LEAST_NEW or n >= room or n_tokens == len(tokens):
            continue
        key, length, likely = 1, span.end - span.start, span.posterior >= settings.birth
        for t in range(span.start, span.end):
            key = extend_key(key, rows[t].best)
        number = look_up(units, dictionary.buckets, key)
        if number < 0 and likely and length <= longest:
            number = create(dictionary, length, key)
        if number < 0 or units[number].length != length or not (likely or units[number].usage >= 1):
            continue
        for k in range(length):
            entry, n = activations[n], n + 1
            entry.row, entry.column, entry.amount, entry.visit = span.start + k, k, span.posterior, span.posterior
            roles[span.start + k, min(k, LATER)] += span.posterior
        roles[span.end - 1, ONLY if length == 1 else LAST] += span.posterior
        token, n_tokens = tokens[n_tokens], n_tokens + 1
        token.unit, token.end, token.amount = number, n, span.posterior
    for token in tokens[:n_tokens]:
        token.serial, token.layout = units[token.unit].serial, units[token.unit].layout
    return Shares(tokens[:n_tokens].copy(), activations[:n].copy(), roles)


@ordered_kernel
def _count_confusions(dictionary: Dictionary, channel: Channel, rows: Array, shares: Shares) -> None:
    """Count the phones aligned to each column as confusions of its likeliest phone, trusting frequent units more."""
    first = 0
    for token in shares.tokens:
        unit = dictionary.units[token.unit]
        for entry in shares.activations[first : token.end]:
            row, head = rows[entry.row], dictionary.columns[unit.first + entry.column].head
            for i in range(row.size):
                channel.confusion_counts[head, row.phones[i]] += (
                    entry.amount * row.posteriors[i] * unit.usage / (unit.usage + 5) / 2
                )
        first = token.end


@ordered_kernel
def add_shares(
    dictionary: Dictionary,
    channel: Channel,
    spelling: Spelling,
    rows: Array,
    shares: Shares,
    weights: tuple[float, float, float],
    settings: Settings,
) -> None:
    """Add shares to the units that they belong to, if those still exist. Negative weights take them back.

    The weights are those for the units' usage, their columns and their tokens.
    """
    usage_weight, column_weight, token_weight = weights
    counts, changed, n_changed = dictionary.counts, np.empty(len(shares.tokens), np.int64), 0
    for place, token in enumerate(shares.tokens):
        unit = dictionary.units[token.unit]
        if unit.serial != token.serial:
            continue
        add_usage(dictionary.totals, unit, usage_weight * token.amount)
        unit.tokens = max(unit.tokens + token_weight * token.amount, 0.0)
        changed[n_changed], n_changed = token.unit, n_changed + 1
        if unit.layout != token.layout:
            continue
        unit.mass = max(unit.mass + column_weight * token.amount, 0.0)
        for entry in shares.activations[shares.tokens[place - 1].end if place else 0 : token.end]:
            row, c, amount = rows[entry.row], unit.first + entry.column, column_weight * entry.amount
            column = dictionary.columns[c]
            column.visits = max(column.visits + column_weight * entry.visit, 0.0)
            column.onsets += amount * row.onset
            if row.stress:
                column.marked = max(column.marked + amount, 0.0)
                column.stress = min(max(column.stress + amount * stress_of(row), 0.0), column.marked)
            for i in range(row.size):
                entry_place = locate(counts, c, row.phones[i])
                counts.values[entry_place] = added(counts.values[entry_place], amount * row.posteriors[i], _ROUNDING)
    count_spellings(spelling, rows[: len(shares.roles)], shares.roles, usage_weight)
    refresh(dictionary, channel, changed[:n_changed], settings, False)
