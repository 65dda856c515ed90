"""Model selection: the one score that decides which units are kept and which are reported.

A unit's gain is the log likelihood that the buffer would lose without it, once other units have taken over its rows and
their priors have risen to match. Its margin is that gain minus a price, which is a complexity penalty. A unit with a
negative margin is removed. This amounts to a merge if one other unit replaces it, a split if several do, and a deletion
if new words do.
"""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import Array, Item, ordered_kernel
from streamunits.lexicon.dictionary import Dictionary, add_usage
from streamunits.lexicon.settings import Settings

_LEAST_EVIDENCE = 0.3  # a unit with fewer tokens in the buffer is not evaluated
_LEAST_USAGE = 1.5  # a unit with less usage is not removed here, but left to gather evidence or be forgotten
_PAST = 0.7  # the fraction of earlier reviews' evidence that each review keeps


class _Charts(NamedTuple):
    """The buffer's charts, for rescoring under changed priors.

    Arrays that are indexed by unit have two more entries at the end, for `NOISE` (−2) and `NEW` (−1).
    """

    spans: Array
    offsets: Array  # where each episode's spans start
    episodes: Array  # the episodes in which each unit may occur, one unit after another
    firsts: Array  # where each unit's part of `episodes` starts
    likelihoods: Array  # the log likelihood of each episode
    factors: Array  # the factor by which each unit's prior has changed
    usage: Array
    held: Array  # each unit's expected tokens in the buffer
    held_before: Array  # the same, before any unit was removed
    changes: Array  # scratch, all 0 between uses
    forward: Array
    backward: Array


def price_scale(dictionary: Dictionary, settings: Settings) -> float:
    """Return the factor on all prices, which falls as the perplexity of the units' usage rises.

    In a small vocabulary every variant and phrase recurs often, so a unit must gain more to count as a word.
    """
    shares = (usage := dictionary.units["usage"])[usage > 0] / (usage.sum() or 1)
    return float((25 / (np.exp(-shares @ np.log(shares)) + 10)) ** settings.price_power)


@ordered_kernel
def select(
    dictionary: Dictionary, spans: Array, offsets: Array, scale: float, noise: float, settings: Settings
) -> Array:
    """Update the margins of the units in these charts, and return the units to remove, the worst first."""
    units, buffer = dictionary.units, _gather(dictionary.units, spans, offsets)
    factors, held, before = buffer.factors, buffer.held, buffer.held_before
    evaluated, margins, n = np.empty(len(units), np.int64), np.empty(len(units)), 0
    for unit in range(len(units)):
        if factors[unit] and held[unit] > _LEAST_EVIDENCE:
            evaluated[n], margins[n], n = unit, _evaluate(buffer, units[unit], unit, scale, noise, settings)[0], n + 1
    removed, n_removed = np.empty(n, np.int64), 0
    while True:
        worst, next_worst = -1, 0.0
        for place in range(n):
            if margins[place] < 0 and (worst < 0 or margins[place] < margins[worst]):
                worst, next_worst = place, margins[worst] if worst >= 0 else 0.0
            else:
                next_worst = min(next_worst, margins[place])
        if worst < 0:
            break
        # Its margin may have risen since a competing unit was removed.
        unit, margins[worst] = evaluated[worst], 0.0
        margin = _evaluate(buffer, units[unit], unit, scale, noise, settings)[0]
        if margin >= 0 or units[unit].usage + held[unit] - before[unit] < _LEAST_USAGE:
            continue
        if margin > next_worst + 1:
            margins[worst] = margin
            continue
        factors[unit], removed[n_removed], n_removed = 0.0, unit, n_removed + 1
        for _ in range(2):
            for episode in buffer.episodes[buffer.firsts[unit] : buffer.firsts[unit + 1]]:
                _sum_paths(buffer, episode, held, True)
            for other in range(len(units)):
                if factors[other] and held[other] != before[other]:
                    usage = units[other].usage
                    factors[other] = (max(usage + held[other] - before[other], usage / 10) + 0.01) / (usage + 0.01)
        for episode in range(len(buffer.likelihoods)):
            buffer.likelihoods[episode] = _sum_paths(buffer, episode, held[:0], False)
    for unit in range(len(units)):
        # A word that is absent from the buffer keeps its margin. One whose phones occur there, but are segmented as
        # other words, is evaluated again.
        passed_over = buffer.firsts[unit + 1] - buffer.firsts[unit] > 1 and units[unit].usage < 1
        if factors[unit] and (held[unit] > _LEAST_EVIDENCE or passed_over):
            own = units[unit]
            _, own.margin, gain = _evaluate(buffer, own, unit, scale, noise, settings)
            own.past_gain, own.past_tokens = _PAST * own.past_gain + gain, _PAST * own.past_tokens + held[unit]
    for unit in range(len(units)):
        if factors[unit] and held[unit] > max(before[unit], _LEAST_EVIDENCE):
            units[unit].provisional_usage = held[unit] - before[unit]
            add_usage(dictionary.totals, units[unit], units[unit].provisional_usage)
    return removed[:n_removed]


@ordered_kernel
def _gather(units: Array, spans: Array, offsets: Array) -> _Charts:
    n, n_episodes, longest = len(units) + 2, len(offsets) - 1, 0
    firsts, latest, factors = np.zeros(n + 1, np.int64), np.zeros(n, np.int64), np.ones(n)
    for episode in range(n_episodes):
        for span in spans[offsets[episode] : offsets[episode + 1]]:
            span.posterior, longest = 0.0, max(longest, span.end)
            if span.unit >= 0 and latest[span.unit] != episode + 1:
                firsts[span.unit], latest[span.unit] = firsts[span.unit] + 1, episode + 1
    for unit in range(n):
        firsts[unit + 1] += firsts[unit]
        factors[unit] = unit >= len(units) or units[unit].length > 0
    episodes = np.empty(firsts[-1], np.int64)
    for episode in range(n_episodes):
        for span in spans[offsets[episode] : offsets[episode + 1]]:
            if span.unit >= 0 and latest[span.unit] != -episode - 1:
                firsts[span.unit], latest[span.unit] = firsts[span.unit] - 1, -episode - 1
                episodes[firsts[span.unit]] = episode
    usage, held, before, nodes = np.zeros(n), np.zeros(n), np.zeros(n), np.zeros((2, longest + 1))
    for unit in range(len(units)):
        usage[unit] = units[unit].usage
    buffer = _Charts(
        spans,
        offsets,
        episodes,
        firsts,
        np.zeros(n_episodes),
        factors,
        usage,
        held,
        before,
        np.zeros(n),
        nodes[0],
        nodes[1],
    )
    for episode in range(n_episodes):
        buffer.likelihoods[episode] = _sum_paths(buffer, episode, held, True)
    for unit in range(n):
        before[unit] = held[unit]
    return buffer


@ordered_kernel
def _sum_paths(buffer: _Charts, episode: int, tokens: Array, keep: bool) -> float:
    """Return an episode's log likelihood, and add the changes in its spans' posteriors to `tokens`, if given."""
    spans, factors = buffer.spans[buffer.offsets[episode] : buffer.offsets[episode + 1]], buffer.factors
    forward, backward, n = buffer.forward, buffer.backward, spans[-1].end
    for t in range(n + 1):
        forward[t], backward[t] = t == 0, 0.0
    for span in spans:
        forward[span.end] += forward[span.start] * span.weight * factors[span.unit]
    backward[n] = 1 / (forward[n] + 1e-300)
    for place in range(len(spans) - 1 if len(tokens) else -1, -1, -1):
        span = spans[place]
        onward = span.weight * factors[span.unit] * backward[span.end]
        backward[span.start] += onward
        tokens[span.unit] += onward * forward[span.start] - span.posterior
        if keep:
            span.posterior = onward * forward[span.start]
    return np.log(forward[n] + 1e-300)


@ordered_kernel
def _evaluate(
    buffer: _Charts, unit: Item, number: int, scale: float, noise: float, settings: Settings
) -> tuple[float, float, float]:
    """Return a unit's margin with `settings.grace` extra tokens, its actual margin, and its gain in the buffer."""
    factors, changes, held = buffer.factors, buffer.changes, buffer.held[number]
    episodes = buffer.episodes[buffer.firsts[number] : buffer.firsts[number + 1]]
    factor, factors[number], gain, replacement_tokens = factors[number], 0.0, -held, 0.0
    for episode in episodes:
        gain += buffer.likelihoods[episode] - _sum_paths(buffer, episode, changes, False)
    factors[number], usage = factor, max(unit.usage + held - buffer.held_before[number], 0.0)
    alone = 0.0
    beyond = max(usage / (held + 1e-9), 1.0)  # its replacements would get its tokens outside the buffer too
    for episode in episodes:
        for span in buffer.spans[buffer.offsets[episode] : buffer.offsets[episode + 1]]:
            if span.unit == number and span.end - span.start == buffer.spans[buffer.offsets[episode + 1] - 1].end:
                alone += span.posterior
            change, changes[span.unit] = changes[span.unit], 0.0
            if span.unit >= 0 and change > 1e-3:
                own = max(buffer.usage[span.unit] + buffer.held[span.unit] - buffer.held_before[span.unit], 0.05)
                more = change * beyond
                gain -= ((own + more) * np.log1p(more / own) - more) / beyond
                replacement_tokens += change
    gain -= settings.word_charge * max(replacement_tokens - held, 0.0)
    past = min(unit.past_tokens, max(usage - held, 0.0))
    each = (gain + past * unit.past_gain / (unit.past_tokens + 1e-9)) / (held + past + 1e-9)
    price = scale * (settings.price + settings.column_price * unit.length)
    # In clean input, a string that often stands alone between pauses needs little other evidence to be a word.
    price *= 1 - (1 - settings.price_alone) * (1 - noise) * min(alone / (held + 1e-9), 1.0)
    usage += settings.old_tokens * unit.tokens * min(usage, 1.0)
    return (
        each * min(usage + settings.grace, settings.most_tokens) - price,
        each * min(usage, settings.most_tokens) - price,
        gain,
    )
