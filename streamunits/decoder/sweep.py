"""The kernels of the phone-loop search. Each runs forwards, or backwards on a mirrored loop."""

from typing import NamedTuple

import numpy as np

from streamunits.numerics import IMPOSSIBLE, Array, kernel


class Direction(NamedTuple):
    """The phone loop as it is met in one direction of time. A pair of phones (a, b) has index a·P + b."""

    chains: Array  # (places, P·P) tied states
    boundary: int
    log_setting_out: Array  # charged on leaving the middle of a
    log_crossing: Array  # charged on crossing from a into b


class Sweep(NamedTuple):
    """The best score of the first t frames, for each t, by where the path then stands."""

    boundaries: Array  # (frames + 1, P·P): between a and b
    middles: Array  # (frames + 1, P): in the middle of a phone
    anywhere: Array  # (frames + 1,)


class Halves(NamedTuple):
    """For each node, the score from its boundary to the middle of the next phone, by time of arrival."""

    first: Array
    last: Array
    origins: Array  # arriving at time t scores scores[origins[node] + t]
    scores: Array


@kernel
def sweep(scores: Array, direction: Direction, n_phones: int) -> Sweep:
    """Run the Viterbi recursion over every state of the loop, with no pruning."""
    chains, boundary, log_setting_out, log_crossing = direction
    n_frames, (n_places, n_pairs) = len(scores), chains.shape
    boundaries = np.empty((n_frames + 1, n_pairs), np.float32)
    middles = np.full((n_frames + 1, n_phones), IMPOSSIBLE, np.float32)
    anywhere = np.zeros(n_frames + 1, np.float32)
    best = np.full((n_places, n_pairs), IMPOSSIBLE, np.float32)
    setting_out, crossing = np.empty(n_pairs, np.float32), np.empty(n_pairs, np.float32)
    emitted = np.empty(n_pairs, np.float32)
    boundaries[0] = IMPOSSIBLE
    boundaries[0, :n_phones] = 0  # a piece starts as if after silence
    # Unsigned indices, and no slices inside the loops, let the compiler use vector instructions.
    phones, last = np.uint64(n_phones), n_places - 1
    for t in range(n_frames):
        peak = np.float32(IMPOSSIBLE)
        for a in range(phones):
            middle = middles[t, a]
            for b in range(phones):
                setting_out[a * phones + b] = middle + log_setting_out[a * phones + b]
        for pair in range(n_pairs):
            crossing[pair] = boundaries[t, pair] + log_crossing[pair]
        for place in range(last, -1, -1):
            here = best[place]
            moving = setting_out if place == 0 else crossing if place == boundary else best[place - 1]
            for pair in range(n_pairs):
                emitted[pair] = scores[t, chains[place, pair]]
            for pair in range(n_pairs):
                score = max(here[pair], moving[pair]) + emitted[pair]
                here[pair], peak = score, max(peak, score)
        anywhere[t + 1] = peak
        for pair in range(n_pairs):
            boundaries[t + 1, pair] = best[boundary - 1, pair]
        if t + 1 < n_frames:
            boundaries[t + 1, 0] = IMPOSSIBLE  # silence does not follow silence
        for a in range(phones):
            for b in range(phones):
                middles[t + 1, b] = max(middles[t + 1, b], best[last, a * phones + b])
    return Sweep(boundaries, middles, anywhere)


@kernel
def find_nodes(forward: Array, backward: Array, n_phones: int, best: float, beam: float) -> tuple[Array, Array, Array]:
    """Return the time, pair and shortfall from `best` of each boundary within the beam.

    Of the many nearby times at which one boundary could lie, only the best becomes a node.
    """
    n_frames, n_pairs = len(forward) - 1, forward.shape[1]
    mirror = np.empty(n_pairs, np.uint32)
    for pair in range(n_pairs):
        mirror[pair] = pair % n_phones * n_phones + pair // n_phones
    times, pairs, shortfalls = [0], [0], [0.0]
    # Rounding must not cost the best path one of its boundaries.
    slack = 1e-3 + 4e-6 * abs(best)
    lowest = np.float32(best - beam - slack)
    for t in range(n_frames + 1):
        ahead, behind = forward[t], backward[n_frames - t]
        for pair in range(n_pairs):
            score = ahead[pair] + behind[mirror[pair]]
            if score < lowest:
                continue
            if 0 < t < n_frames and score < best - slack:
                earlier = forward[t - 1, pair] + backward[n_frames - t + 1, mirror[pair]]
                later = forward[t + 1, pair] + backward[n_frames - t - 1, mirror[pair]]
                if score < earlier or score <= later:
                    continue
            times.append(t)
            pairs.append(pair)
            shortfalls.append(max(0.0, best - score - slack))
    return np.array(times)[1:], np.array(pairs)[1:], np.array(shortfalls)[1:]


@kernel
def find_halves(
    scores: Array,
    direction: Direction,
    own: Sweep,
    opposite: Sweep,
    times: Array,
    pairs: Array,
    lowest: float,
) -> Halves:
    """Follow each node into its next phone, for as long as a path through it could still reach `lowest`."""
    chains, boundary, _, log_crossing = direction
    n_frames, n_phones, n_nodes = len(scores), own.middles.shape[1], len(times)
    first, last, origins = np.full(n_nodes, n_frames + 1), np.full(n_nodes, -1), np.zeros(n_nodes, np.int64)
    found, best, arrivals = [0.0], np.empty(len(chains)), np.empty(n_frames + 1)
    for node in range(n_nodes):
        pair = pairs[node]
        needed = lowest - own.boundaries[times[node], pair]
        best[:] = IMPOSSIBLE
        best[boundary - 1] = log_crossing[pair]
        for t in range(times[node] + 1, n_frames + 1):
            peak = IMPOSSIBLE
            for place in range(len(chains) - 1, boundary - 1, -1):
                best[place] = max(best[place], best[place - 1]) + scores[t - 1, chains[place, pair]]
                peak = max(peak, best[place])
            best[boundary - 1] = IMPOSSIBLE
            arrivals[t] = best[-1]
            if best[-1] + opposite.middles[n_frames - t, pair % n_phones] >= needed:
                first[node], last[node] = min(first[node], t), t
            # Both directions may have paid for this half of the phone.
            if peak + opposite.anywhere[n_frames - t] - min(0.0, log_crossing[pair]) < needed:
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
    """Return the source, target and weight of each arc on a path that reaches `lowest`.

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
