"""Display a lattice, a unit or a learner in a notebook. A large one is truncated, so that it stays readable."""

from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from streamunits.drawing.rendering import BLUE, ORANGE, as_svg, fill_template, new_figure, plain

if TYPE_CHECKING:
    from streamunits.lattice import Lattice
    from streamunits.learner import Learner, Unit

_MOST_STEPS = 40  # phones of the best path
_MOST_ROWS = 30  # distinct phones, unless the best path alone has more
_LEAST_POSTERIOR = 0.05  # A phone whose posterior never reaches this gets no row.
_MOST_FEATURES, _MOST_UNITS = 20, 20
_LONGEST_LABEL = 16  # characters


def lattice_svg(lattice: "Lattice") -> str:
    """Draw each phone's posterior against time, with the best path over it."""
    path = lattice.best_arcs[:_MOST_STEPS]
    nodes, axis = np.append(lattice.sources[path], lattice.targets[path[-1]]), "Seconds"
    if lattice.node_seconds[nodes[-1]] <= lattice.node_seconds[0]:
        lattice, axis = replace(lattice, node_seconds=np.arange(len(lattice.node_seconds), dtype=float)), "Nodes"
    edges, labels = lattice.node_seconds[nodes], lattice.labels[path].tolist()
    posteriors = lattice.posteriors_at(np.linspace(edges[0], edges[-1], 1201)[1::2]).T
    likely = [row for row in np.argsort(-posteriors.sum(axis=1)).tolist() if posteriors[row].max() >= _LEAST_POSTERIOR]
    rows = list(dict.fromkeys(labels + likely))[: max(_MOST_ROWS, len(set(labels)))]
    figure = new_figure(min(3 + 0.3 * len(path), 10), 1.2 + 0.17 * len(rows))
    axes, extent = figure.subplots(), (edges[0], edges[-1], len(rows) - 0.5, -0.5)
    image = axes.imshow(
        posteriors[rows], "Blues", vmin=0, vmax=1, aspect="auto", extent=extent, interpolation="nearest"
    )
    axes.hlines(list(map(rows.index, labels)), edges[:-1], edges[1:], color=ORANGE)
    names = {row: plain(lattice.phones[row], _LONGEST_LABEL) for row in rows}
    axes.set_yticks(range(len(rows)), list(names.values()), fontsize="small")
    above = axes.secondary_xaxis("top")
    above.set_ticks((edges[:-1] + edges[1:]) / 2, [names[label] for label in labels])
    above.tick_params(
        labelsize="small",
        labelcolor=ORANGE,
        length=0,
        labelrotation=90 * (len(path) > 12 and max(map(len, names.values())) > 1),
    )
    axes.set_xlabel(axis + _cut_note(len(path), len(lattice.best_arcs), "first", "phones of the best path"))
    figure.colorbar(image, label="Posterior", ticks=[0, 1], pad=0.01)
    return str(as_svg(figure, "A lattice's phone posteriors"))


def unit_svg(unit: "Unit") -> str:
    """Draw the unit's largest features: phones in one colour, and pairs of phones in another."""
    features = dict(islice(sorted(unit.features.items(), key=lambda item: -item[1]), _MOST_FEATURES))
    figure = new_figure(5, 1.1 + 0.18 * len(features))
    axes = figure.subplots()
    axes.barh(range(len(features)), list(features.values()), color=[ORANGE if " " in key else BLUE for key in features])
    axes.set_yticks(range(len(features)), [plain(key, _LONGEST_LABEL) for key in features], fontsize="small")
    axes.set_title(
        f"{plain(' '.join(unit.phones), 36)}\nunit {unit.number}, weight {unit.weight:.3g}", fontsize="medium"
    )
    axes.set_xlabel("Share of its counts" + _cut_note(len(features), len(unit.features), "largest", "features"))
    axes.invert_yaxis()
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    return str(as_svg(figure, "A unit's features"))


def learner_html(learner: "Learner") -> str:
    """Return a table of the learner's strongest units."""
    units = learner.units()
    note = _cut_note(min(len(units), _MOST_UNITS), len(units), "strongest", "are shown")
    return fill_template("drawing/learner.html", units=units[:_MOST_UNITS], n_units=len(units), note=note)


def _cut_note(shown: int, total: int, which: str, things: str) -> str:
    """Return a note such as " (the first 40 of 95 phones)", or nothing if everything is shown."""
    return f" (the {which} {shown} of {total:,} {things})" if shown < total else ""
