"""Turn an acyclic graph that another tool wrote into a `Lattice`.

Such a graph may have epsilon arcs, dead ends, several final nodes, and nodes in any order. It may also have millions
of arcs, so everything here is kept in arrays, and nothing is an object for each arc or node. The loops read those
arrays through memory views, which give plain Python numbers much faster than NumPy's indexing does.
"""

import math
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from streamunits.errors import InputError
from streamunits.kernels import Array
from streamunits.lattice.graph import PHONES_PER_SECOND, Lattice
from streamunits.symbols import require_phones

MOST_ARCS = 2_000_000
EPSILON = -1  # the label of an arc that has no phone

_UNREACHED = -math.inf  # stands for the time of a node to which no path leads


class ArcTable(NamedTuple):
    """A graph's arcs, with one array for each property. Its nodes are numbered from 0, in any order."""

    n_nodes: int
    phones: Sequence[str]
    sources: Array
    targets: Array
    labels: Array  # indices into `phones`, or EPSILON
    log_weights: Array
    seconds: Array | None = None  # each arc's duration, for a graph whose nodes have no times


def numbered_phones(phones: Sequence[str | None]) -> tuple[list[str], Array]:
    """Return the different phones, and the label of each entry among them. None stands for epsilon."""
    different = [phone for phone in dict.fromkeys(phones) if phone is not None]
    labels = {None: EPSILON} | {phone: label for label, phone in enumerate(different)}
    return different, np.array([labels[phone] for phone in phones], np.int32)


def assemble(
    arcs: ArcTable,
    start: int,
    finals: Sequence[int],
    node_seconds: Array | None = None,
    node_name: Callable[[int], str] = str,
) -> Lattice:
    """Keep the paths from `start` to any of `finals`, remove their epsilon arcs, and put the nodes in order of time.

    Every string of phones keeps its probability. Without `node_seconds`, times come from the arcs' durations, or else
    from the usual speaking rate. `node_name` gives a node's name in the file, for error messages.
    """
    if not (arcs.log_weights < math.inf).all():
        raise InputError("an arc's weight is not a number")
    leaving = _LeavingArcs(arcs)
    order = _topological_order(arcs, leaving, start)
    seconds = _node_times(arcs, leaving, order, start, node_seconds, node_name)
    order = order[seconds[order] > _UNREACHED]
    closed = _remove_epsilons(arcs, leaving, order, finals)
    if not closed.counts[start]:
        raise InputError("no path with a phone on it leads from its start to its end")

    nodes = _still_reached(closed, order, start)
    nodes = nodes[np.argsort(seconds[nodes], kind="stable")]
    numbers = np.full(arcs.n_nodes + 1, len(nodes), np.int32)
    numbers[nodes] = np.arange(len(nodes))
    counts = closed.counts[nodes]
    rows = np.repeat(closed.firsts[nodes] - (counts.cumsum(dtype=np.int32) - counts), counts)
    rows += np.arange(len(rows), dtype=np.int32)
    labels = closed.labels[rows]
    used = list(dict.fromkeys(_view(labels)))
    require_phones(phones := tuple(arcs.phones[label] for label in used))
    relabelled = np.zeros(len(arcs.phones), np.int32)
    relabelled[used] = np.arange(len(used))
    return Lattice(
        phones,
        np.append(seconds[nodes], seconds[list(finals)].max()),
        np.repeat(numbers[nodes], counts),
        numbers[closed.targets[rows]],
        relabelled[labels],
        closed.log_weights[rows],
    )


def _view(values: Array) -> Any:
    return np.ascontiguousarray(values).data


class _LeavingArcs:
    """The arcs that leave each node, in the file's order. Arcs of probability zero are left out."""

    def __init__(self, arcs: ArcTable) -> None:
        possible = np.flatnonzero(arcs.log_weights > -math.inf).astype(np.int32)
        self.arcs = possible[np.argsort(arcs.sources[possible], kind="stable")]
        self.bounds = np.searchsorted(arcs.sources[self.arcs], np.arange(arcs.n_nodes + 1, dtype=np.int32))

    def of(self, nodes: Iterable[int]) -> Iterator[tuple[int, Sequence[int]]]:
        arcs, bounds = _view(self.arcs), _view(self.bounds)
        return ((node, arcs[bounds[node] : bounds[node + 1]]) for node in nodes)


def _topological_order(arcs: ArcTable, leaving: _LeavingArcs, start: int) -> Array:
    """Order the nodes so that every arc leads forwards, by Kahn's algorithm. Nodes with no arcs are left out."""
    n_entering = np.bincount(arcs.targets[leaving.arcs], minlength=arcs.n_nodes)
    roots = arcs.sources[(n_entering == 0)[arcs.sources] & (arcs.log_weights > -math.inf)]
    order = array("i", (node for node in dict.fromkeys([start, *roots.tolist()]) if not n_entering[node]))
    waiting, targets = _view(n_entering), _view(arcs.targets)
    for _, own in leaving.of(order):  # `order` is also the queue, and grows during the loop
        for arc in own:
            waiting[target := targets[arc]] -= 1
            if not waiting[target]:
                order.append(target)
    if n_entering.any():
        raise InputError("its arcs form a cycle, which a lattice may not")
    return np.asarray(order)


def _node_times(
    arcs: ArcTable, leaving: _LeavingArcs, order: Array, start: int, given: Array | None, name: Callable[[int], str]
) -> Array:
    """Return each node's time, or `_UNREACHED`. If none are given, it is the duration of the longest path to it."""
    timed = arcs.seconds is not None and arcs.seconds.any()
    durations = arcs.seconds if arcs.seconds is not None and timed else (arcs.labels != EPSILON) / PHONES_PER_SECOND
    longest = np.full(arcs.n_nodes, _UNREACHED)
    longest[start] = 0.0
    times, targets, lengths = _view(longest), _view(arcs.targets), _view(durations)
    for node, own in leaving.of(_view(order)):
        now = times[node]
        for arc in own:
            if (then := now + lengths[arc]) > times[targets[arc]]:
                times[targets[arc]] = then
    if given is None:
        return longest
    seconds = np.where(longest > _UNREACHED, given, _UNREACHED)
    if (backwards := (seconds[arcs.targets] < seconds[arcs.sources]) & (arcs.log_weights > -math.inf)).any():
        source, target = arcs.sources[backwards][0], arcs.targets[backwards][0]
        raise InputError(f"the arc from node {name(source)} to {name(target)} runs backwards in time")
    return seconds


class _LabelledArcs(NamedTuple):
    """Arcs without epsilons, grouped by source. They lead to one final node, which is numbered after all others."""

    firsts: Array  # for each node, the index of its first arc
    counts: Array  # for each node, how many arcs leave it
    targets: Array
    labels: Array
    log_weights: Array


def _remove_epsilons(arcs: ArcTable, leaving: _LeavingArcs, order: Array, finals: Sequence[int]) -> _LabelledArcs:
    """Give each node the labelled arcs that can follow it, working from the end. Parallel arcs are added together."""
    final_node = arcs.n_nodes
    first_arcs, n_arcs = np.zeros((2, arcs.n_nodes), np.int32)
    final_weights = np.full(arcs.n_nodes, -math.inf)  # the log weight of ending from each node with no further phone
    final_weights[list(finals)] = 0.0
    firsts, counts, ending = map(_view, (first_arcs, n_arcs, final_weights))
    targets, labels, weights = map(_view, (arcs.targets, arcs.labels, arcs.log_weights))
    new_targets, new_labels, new_weights = array("i"), array("i"), array("d")
    merged: dict[tuple[int, int], float] = {}  # the present node's arcs: their log weights by target and label

    def add(key: tuple[int, int], weight: float) -> None:
        merged[key] = np.logaddexp(merged[key], weight) if key in merged else weight

    for node, own in leaving.of(reversed(_view(order))):
        for arc in own:
            target, label, weight = targets[arc], labels[arc], weights[arc]
            if label == EPSILON:
                for row in range(firsts[target], firsts[target] + counts[target]):
                    add((new_targets[row], new_labels[row]), weight + new_weights[row])
                ending[node] = np.logaddexp(ending[node], weight + ending[target])
                continue
            if counts[target]:
                add((target, label), weight)
            if ending[target] > -math.inf:
                add((final_node, label), weight + ending[target])
        firsts[node], counts[node] = len(new_weights), len(merged)
        for target, label in merged:
            new_targets.append(target)
            new_labels.append(label)
        new_weights.extend(merged.values())
        merged.clear()
        if len(new_weights) > MOST_ARCS:
            raise InputError(f"it has more than the limit of {MOST_ARCS:,} arcs, once its epsilon arcs are closed up")
    return _LabelledArcs(first_arcs, n_arcs, np.asarray(new_targets), np.asarray(new_labels), np.asarray(new_weights))


def _still_reached(arcs: _LabelledArcs, order: Array, start: int) -> Array:
    """Return the nodes of `order` to which a path of labelled arcs leads."""
    reached = np.zeros(len(arcs.firsts) + 1, np.bool_)
    reached[start] = True
    marks, firsts, counts, targets = map(_view, (reached, arcs.firsts, arcs.counts, arcs.targets))
    for node in _view(order):
        if marks[node]:
            for target in targets[firsts[node] : firsts[node] + counts[node]]:
                marks[target] = True
    return order[reached[order]]
