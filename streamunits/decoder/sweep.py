"""The compiled kernels of the phone-loop search.

An opening demiphone is the first half of a phone, and a closing demiphone is the second. In the backward pass the two
exchange roles. P is the number of phones.
"""

from typing import NamedTuple

import numpy as np

from streamunits.kernels import IMPOSSIBLE, Array, inlined, kernel
from streamunits.kernels.simd import LANES, highest, load, spread, store


class Demiphones(NamedTuple):
    """The distinct half phones on one side of a boundary. Tying leaves far fewer than there are pairs of phones."""

    states: Array  # (positions, demiphones): the tied states, in the order that they are visited
    phones: Array
    log_costs: Array  # the log weight that is added on entering the demiphone
    of_pair: Array  # the demiphone at the boundary of a and b, at index a·P + b
    pairs: Array  # the inverse: demiphone u has the pairs[offsets[u]:offsets[u + 1]]
    offsets: Array


class Sweep(NamedTuple):
    """The Viterbi score of the first t frames, for each t, by the point in the phone loop at which the path ends."""

    boundaries: Array  # (frames + 1, closing demiphones): at the end of a phone
    middles: Array  # (frames + 1, P): in the middle of a phone
    anywhere: Array  # (frames + 1,): in any state


class Halves(NamedTuple):
    """For each node, the score from its boundary to the middle of the next phone, by time of arrival."""

    first: Array  # each node's earliest arrival time within the beam, in frames
    last: Array  # its latest
    origins: Array  # arriving at time t scores scores[origins[node] + t]
    scores: Array


@kernel
def scale_scores(log_likelihoods: Array, log_stay: Array, scale: np.float32) -> tuple[Array, Array]:
    """Add the self-loops and apply the acoustic scale. Return the scores in order of time, and in reverse.

    Each frame's best score is subtracted, which is the same for all paths and keeps float32 sums small.
    """
    n_frames, n_states = log_likelihoods.shape
    scores, reverse = np.empty((n_frames, n_states), np.float32), np.empty((n_frames, n_states), np.float32)
    for t in range(n_frames):
        row, peaks, peak = scores[t], spread(IMPOSSIBLE), np.float32(IMPOSSIBLE)
        for state in range(n_states):
            row[state] = log_likelihoods[t, state] + log_stay[state]
        for lane in range(0, n_states - LANES + 1, LANES):
            peaks = max(peaks, load(row, lane))
        for state in range(n_states - n_states % LANES, n_states):
            peak = max(peak, row[state])
        peak, opposite = max(peak, highest(peaks)), reverse[n_frames - 1 - t]
        for state in range(n_states):
            row[state] = opposite[state] = (row[state] - peak) * scale
    return scores, reverse


@inlined
def _advance(best: Array, states: Array, scores: Array, t: int, gathered: Array) -> np.float32:
    """Advance every demiphone by frame t, and return the highest score. Row 0 of `best` holds the entry scores."""
    peak, width = spread(IMPOSSIBLE), best.shape[1]
    for place in range(len(states) - 1, -1, -1):
        for half in range(states.shape[1]):
            gathered[half] = scores[t, states[place, half]]
        for lane in range(0, width, LANES):
            here = (place + 1) * width + lane
            score = max(load(best, here), load(best, here - width)) + load(gathered, lane)
            store(best, here, score)
            peak = max(peak, score)
    return highest(peak)


@kernel
def sweep(scores: Array, closing: Demiphones, opening: Demiphones, n_phones: int) -> Sweep:
    """Run the Viterbi recursion over every state of the loop, with no pruning."""
    n_frames, n_closing, n_opening = len(scores), len(closing.phones), len(opening.phones)
    boundaries = np.empty((n_frames + 1, n_closing), np.float32)
    middles = np.full((n_frames + 1, n_phones), IMPOSSIBLE, np.float32)
    anywhere = np.zeros(n_frames + 1, np.float32)
    closed = np.full((len(closing.states) + 1, n_closing + -n_closing % LANES), IMPOSSIBLE, np.float32)
    opened = np.full((len(opening.states) + 1, n_opening + -n_opening % LANES), IMPOSSIBLE, np.float32)
    gathered = np.zeros(max(closed.shape[1], opened.shape[1]), np.float32)
    # The closing demiphone at the source of each transition into an opening one. Silence does not follow silence.
    predecessors, ended = np.empty(len(opening.pairs), np.uint32), np.full(n_closing + 1, IMPOSSIBLE, np.float32)
    for link, pair in enumerate(opening.pairs):
        predecessors[link] = closing.of_pair[pair] if pair else n_closing
    for half in range(n_closing):
        boundaries[0, half] = IMPOSSIBLE if closing.phones[half] else 0  # a piece starts as if after silence
    for t in range(n_frames):
        for half in range(n_closing):
            closed[0, half] = middles[t, closing.phones[half]] + closing.log_costs[half]
            ended[half] = boundaries[t, half]
        ended[n_closing] = IMPOSSIBLE if t else 0
        for half in range(n_opening):
            arriving = np.float32(IMPOSSIBLE)
            for link in range(opening.offsets[half], opening.offsets[half + 1]):
                arriving = max(arriving, ended[predecessors[link]])
            opened[0, half] = arriving + opening.log_costs[half]
        anywhere[t + 1] = max(
            _advance(closed, closing.states, scores, t, gathered), _advance(opened, opening.states, scores, t, gathered)
        )
        for half in range(n_closing):
            boundaries[t + 1, half] = closed[-1, half]
        for half in range(n_opening):
            middles[t + 1, opening.phones[half]] = max(middles[t + 1, opening.phones[half]], opened[-1, half])
    return Sweep(boundaries, middles, anywhere)


@kernel
def find_nodes(
    forward: Array, backward: Array, closing: Demiphones, opening: Demiphones, best: float, beam: float
) -> tuple[Array, Array, Array]:
    """Return the time, pair and shortfall from `best` of each boundary within the beam.

    Of the many nearby times at which one boundary could lie, only the best becomes a node.
    """
    n_frames = len(forward) - 1
    times, pairs, shortfalls = [0], [0], [0.0]
    # Rounding must not cost the best path one of its boundaries.
    slack = 1e-3 + 4e-6 * abs(best)
    lowest = np.float32(best - beam - slack)
    for t in range(n_frames + 1):
        left, best_remaining = n_frames - t, np.float32(IMPOSSIBLE)
        for after in range(backward.shape[1]):
            best_remaining = max(best_remaining, backward[left, after])
        for before in range(forward.shape[1]):
            if forward[t, before] + best_remaining < lowest:
                continue
            for link in range(closing.offsets[before], closing.offsets[before + 1]):
                pair = closing.pairs[link]
                other = opening.of_pair[pair]
                score = forward[t, before] + backward[left, other]
                if score < lowest or (t and left and not pair):
                    continue
                if t and left and score < best - slack:
                    earlier = forward[t - 1, before] + backward[left + 1, other]
                    if score < earlier or score <= forward[t + 1, before] + backward[left - 1, other]:
                        continue
                times.append(t)
                pairs.append(pair)
                shortfalls.append(max(0.0, best - score - slack))
    return np.array(times)[1:], np.array(pairs)[1:], np.array(shortfalls)[1:]


@kernel
def find_halves(
    scores: Array, opening: Demiphones, opposite: Sweep, times: Array, pairs: Array, thresholds: Array
) -> Halves:
    """Score each node's opening demiphone for every end time at which a path could stay within the beam.

    `thresholds` is the score that the rest of the piece must reach from each node. `opposite` is the sweep in the other
    direction, which bounds that score.
    """
    n_frames, n_nodes, n_places = len(scores), len(times), len(opening.states)
    first, last, origins = np.full(n_nodes, n_frames + 1), np.full(n_nodes, -1), np.zeros(n_nodes, np.int64)
    found, best, arrivals = [0.0], np.empty(n_places + 1), np.empty(n_frames + 1)
    for node in range(n_nodes):
        half = opening.of_pair[pairs[node]]
        best[:] = IMPOSSIBLE
        best[0] = opening.log_costs[half]
        for t in range(times[node] + 1, n_frames + 1):
            peak = IMPOSSIBLE
            for place in range(n_places - 1, -1, -1):
                best[place + 1] = max(best[place + 1], best[place]) + scores[t - 1, opening.states[place, half]]
                peak = max(peak, best[place + 1])
            best[0] = IMPOSSIBLE
            arrivals[t] = best[-1]
            if best[-1] + opposite.middles[n_frames - t, opening.phones[half]] >= thresholds[node]:
                first[node], last[node] = min(first[node], t), t
            # The scores of both directions may include this demiphone's entry cost.
            if peak + opposite.anywhere[n_frames - t] - min(0.0, opening.log_costs[half]) < thresholds[node]:
                break
        origins[node] = len(found) - first[node]
        for t in range(first[node], last[node] + 1):
            found.append(arrivals[t])
    return Halves(first, last, origins, np.array(found))


@kernel
def join_halves(
    openings: Halves,
    closings: Halves,
    before: Array,
    after: Array,
    following: Array,
    candidates: Array,
    offsets: Array,
    n_frames: int,
    lowest: float,
) -> tuple[Array, Array, Array]:
    """Return the source, target and weight of each arc on a path that scores at least `lowest`.

    `candidates[offsets[p]:offsets[p + 1]]` are the nodes at which phone p ends.
    """
    sources, targets, weights = [0], [0], [0.0]
    for source in range(len(before)):
        for target in candidates[offsets[following[source]] : offsets[following[source] + 1]]:
            first = max(openings.first[source], n_frames - closings.last[target])
            last = min(openings.last[source], n_frames - closings.first[target])
            weight = IMPOSSIBLE
            for t in range(first, last + 1):
                opening = openings.scores[openings.origins[source] + t]
                weight = max(weight, opening + closings.scores[closings.origins[target] + n_frames - t])
            if before[source] + weight + after[target] >= lowest:
                sources.append(source)
                targets.append(target)
                weights.append(weight)
    return np.array(sources)[1:], np.array(targets)[1:], np.array(weights)[1:]
