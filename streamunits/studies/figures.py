"""The figure of one metric of a study."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from streamunits.drawing.rendering import new_figure, plain
from streamunits.studies.tables import Summary, split_condition

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(summary: Sequence[Summary], label: str) -> "Figure":
    """Plot one metric's means and confidence intervals for every learner and condition.

    Conditions whose names end in `name=number` are drawn as curves with bands. The others share one panel of points.
    Published figures, which have no trials, are black crosses.
    """
    from matplotlib.ticker import NullLocator, StrMethodFormatter

    panels: dict[tuple[str, str], dict[str, list[tuple[float, Summary]]]] = {}
    named = list(dict.fromkeys(row.condition for row in summary if not split_condition(row.condition)[1]))
    for row in summary:
        title, axis, place = split_condition(row.condition)
        panel, place = (title, axis), place if axis else named.index(row.condition)
        panels.setdefault(panel, {}).setdefault(row.learner, []).append((place, row))
    learners, width = list(dict.fromkeys(row.learner for row in summary)), min(len(panels), 3)
    height = -(-len(panels) // width)
    figure, lines = new_figure(8.5, 0.6 + 2.8 * height + 0.2 * len(named)), {}
    first, first_axis = None, ""
    for number, ((title, axis), series) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(height, width, number, sharey=first if axis and axis == first_axis else None)
        first, first_axis = (axes, axis) if number == 1 else (first, first_axis)
        for learner, points in series.items():
            places, rows = zip(*sorted(points, key=lambda point: point[0]), strict=True)
            means, colour = [row.mean for row in rows], f"C{learners.index(learner)}" if rows[0].trials else "black"
            lows, highs = ([row.mean if row[end] is None else row[end] for row in rows] for end in (4, 5))
            style: dict[str, Any] = {"color": colour, "marker": "o" if rows[0].trials else "x", "markersize": 4}
            if axis:
                [lines[learner]] = axes.plot(places, means, linestyle="-" if rows[0].trials else "--", **style)
                axes.fill_between(places, lows, highs, color=colour, alpha=0.18, linewidth=0)
            else:
                heights = [place + 0.6 * ((learners.index(learner) + 0.5) / len(learners) - 0.5) for place in places]
                [lines[learner]] = axes.plot(means, heights, linestyle="", **style)
                axes.hlines(heights, lows, highs, color=colour)
        spread = sorted({place for points in series.values() for place, _ in points})
        if axis and len(spread) > 2 and spread[-1] > 8 * spread[1]:
            axes.set_xscale("symlog", linthresh=spread[0] or spread[1], linscale=0.3)
            axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())
        if axis:
            axes.set(xlabel=plain(axis), ylabel=plain(label) if number % width == 1 % width else "")
        else:
            axes.set_yticks(range(len(named)), map(plain, named))
            axes.set(xlabel=plain(label), ylim=(len(named) - 0.5, -0.5))
        axes.set_title(plain(title), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines.values(), map(plain, lines), loc="outside upper center", ncols=4, frameon=False)
    return figure
