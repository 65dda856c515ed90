"""Look for strings that would explain the remembered speech better than the units do, by more than they cost."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamunits.numerics import Array, kernel
from streamunits.units.channel import Evidence
from streamunits.units.matching import Matches, match
from streamunits.units.spellings import Spellings, sprout

_LONGEST, _SHORTLIST = 16, 48
_LEAST_GAIN = 0.5  # nats for each token
_HOPED_FOR = np.log(1 / 20)  # the chance that a string is given while it is first looked for


class Standing(NamedTuple):
    """How well the units do. A word from slot i to j would gain `before[i] + its score + after[j]`."""

    before: Array
    after: Array
    weights: Array  # of each slot
    n_tokens: float


def propose(
    heard: Array, evidence: Evidence, standing: Standing, costs: Array, wanted: Callable[[Array], bool]
) -> list[tuple[Array, float]]:
    """Return strings that do not compete for the same slots, each with the number of its tokens.

    `costs` is the price of spelling each phone. Strings that recur exactly make a shortlist, which is then matched
    with mishearing allowed for.
    """
    gains, firsts, lasts = _recurring(heard, evidence, standing, costs)
    shortlist, prices = Spellings(_SHORTLIST), np.zeros(_SHORTLIST)
    n_listed = 0
    for place in np.argsort(-gains, kind="stable"):
        letters = heard[firsts[place] : lasts[place] + 1]
        letters = letters[letters >= 0]
        if wanted(letters):
            shortlist[n_listed], prices[n_listed] = letters, costs[letters].sum() + 1
            n_listed += 1
            if n_listed == _SHORTLIST:
                break
    if not n_listed:
        return []
    strings, starts, ends, gains = _occurrences(match(shortlist.tree, evidence), standing, n_listed)
    order = np.lexsort((-gains, strings))
    tokens = _choose(strings[order], starts[order], ends[order], gains[order], standing, prices[:n_listed])
    return [(shortlist[string], tokens[string]) for string in np.flatnonzero(tokens).tolist()]


@kernel
def _net_gain(gain: float, n: float, n_tokens: float) -> float:
    """Charge n tokens for their share of all. The first is left out of that share, as it is for any unit."""
    return gain + n * np.log(max(n - 1, 1e-9) / (n_tokens + n))


@kernel
def _recurring(heard: Array, evidence: Evidence, standing: Standing, costs: Array) -> tuple[Array, Array, Array]:
    """Return the gains of strings on the best paths, each with the first and last slot of one of its tokens."""
    size = _LONGEST * len(heard) + 1
    nodes, n_nodes, places = np.full((size, 4), -1), 1, np.zeros((2, size), np.int64)
    gains, counts, prices = np.zeros(size), np.zeros(size), np.zeros(size)
    for start in range(len(heard)):
        node, score, price, weight = start - start, standing.before[start], 0.0, standing.weights[start]
        for slot in range(start, min(start + _LONGEST, len(heard)) if heard[start] >= 0 else start):
            if slot > start:
                if evidence.joins[slot] < -10:
                    break
                score += evidence.joins[slot]
            if heard[slot] < 0:
                score += evidence.skips[slot]
                continue
            node, n_nodes = sprout(nodes, n_nodes, node, heard[slot])
            score, price = score + evidence.matches[slot, heard[slot]], price + costs[heard[slot]]
            if score + standing.after[slot + 1] + _HOPED_FOR > 0:
                gains[node] += weight * (score + standing.after[slot + 1])
                counts[node] += weight
                prices[node], places[0, node], places[1, node] = price, start, slot
    n_found = 0
    for node in range(n_nodes):
        # Tokens that were misheard are yet to be found, so half the price will do.
        gain = _net_gain(gains[node], counts[node], standing.n_tokens) - prices[node] / 2
        if counts[node] > 1 and gain > 0:
            gains[n_found], places[0, n_found], places[1, n_found] = gain, places[0, node], places[1, node]
            n_found += 1
    return gains[:n_found], places[0, :n_found], places[1, :n_found]


@kernel
def _occurrences(matches: Matches, standing: Standing, n_strings: int) -> tuple[Array, Array, Array, Array]:
    """Return the string, start, end and gain of the matches that gain most among those that they overlap."""
    found, gains = np.zeros((3, len(matches.ends)), np.int64), np.zeros(len(matches.ends))
    latest, n_found = np.full(n_strings, -1), 0
    for start in range(len(matches.offsets) - 1):
        for edge in range(matches.offsets[start], matches.offsets[start + 1]):
            string, end = matches.strings[edge], matches.ends[edge]
            gain, place = standing.before[start] + matches.scores[edge] + standing.after[end], latest[string]
            if gain > 0:
                if place < 0 or found[2, place] <= start:
                    place = latest[string] = n_found
                    n_found += 1
                if gain > gains[place]:
                    found[0, place], found[1, place], found[2, place], gains[place] = string, start, end, gain
    return found[0, :n_found], found[1, :n_found], found[2, :n_found], gains[:n_found]


@kernel
def _choose(strings: Array, starts: Array, ends: Array, gains: Array, standing: Standing, prices: Array) -> Array:
    """Take the best string, leave its slots out of the reckoning, and so on. Return each one's number of tokens."""
    tokens, taken = np.zeros(len(prices)), np.zeros(len(standing.before), np.bool_)
    while True:
        best, best_n, last, string, gain, n = 0.0, 0.0, -1, -1, 0.0, 0.0
        for i in range(len(strings)):
            if strings[i] != string:
                string, gain, n = strings[i], 0.0, 0.0
            free = not tokens[string]
            for slot in range(starts[i], ends[i]):
                free &= not taken[slot]
            if free:
                gain, n = gain + standing.weights[starts[i]] * gains[i], n + standing.weights[starts[i]]
                net = _net_gain(gain, n, standing.n_tokens)
                if net - prices[string] > best and net > _LEAST_GAIN * n:
                    best, best_n, last = net - prices[string], n, i
        if last < 0:
            return tokens
        tokens[strings[last]] = best_n
        for i in range(last + 1):
            for slot in range(starts[i], ends[i] if strings[i] == strings[last] else 0):
                taken[slot] = True
