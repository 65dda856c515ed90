"""The figure of a fit, which plots predictions against people's results."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from streamunits.drawing.rendering import GREY, new_figure, plain
from streamunits.studies.fitting.learner_fit import Prediction

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_NAMED = 10  # experiments in the figure's legend


def draw_predictions(predictions: Sequence[Prediction]) -> "Figure":
    """Draw each learner's predictions against people's results: rings as fitted, and dots as held out."""
    learners = list(dict.fromkeys(row.learner for row in predictions))
    folds = list(dict.fromkeys(row.experiment for row in predictions))
    width = min(len(learners), 3)
    height = -(-len(learners) // width)
    figure, marks = new_figure(max(2.9 * width, 4.5), 0.9 + 2.9 * height), {}
    values = [value for row in predictions for value in row[3:] if value is not None]
    limits = (min(*values, 50) - 3, max(*values, 60) + 3)
    for number, learner in enumerate(learners, 1):
        axes = figure.add_subplot(height, width, number)
        axes.plot(limits, limits, color=GREY, zorder=0)
        for row in (row for row in predictions if row.learner == learner):
            colour = f"C{folds.index(row.experiment) * (len(folds) <= _MOST_NAMED)}"
            axes.plot(row.people, row.fitted, "o", color=colour, markerfacecolor="none", markersize=7)
            held_out = np.nan if row.held_out is None else row.held_out
            [marks[row.experiment]] = axes.plot(row.people, held_out, "o", color=colour, markersize=4)
        axes.set(xlim=limits, ylim=limits, aspect="equal", xlabel="People, % correct")
        axes.set_ylabel("Model (○ fitted, ● held out)" if (number - 1) % width == 0 else "")
        axes.set_title(plain(learner, 30), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    if 1 < len(folds) <= _MOST_NAMED:
        names = [plain(name, 24) for name in marks]
        figure.legend(marks.values(), names, loc="outside upper center", ncols=1 + width, frameon=False)
    return figure
