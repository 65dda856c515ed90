"""One self-contained page about a study: a drawing and a table for each metric."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from streamunits.runs.pages import write_page
from streamunits.studies.comparisons import Comparison, Finding, published
from streamunits.studies.file import Study
from streamunits.studies.tables import Result, Summary, by_cell, split_condition

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLES = {
    "accuracy": "Correct choices, %",
    "listening_to_foils": "Share of listening that goes to the foils, %",
    "acquired": "Each word's age of acquisition in seconds, where it is found: mean (least–most)",
    "words_found": "Words found, %",
    "readout_errors": "Read-out errors",
    "word_error_rate": "Word error rate, %",
    "phone_agreement": "Agreement with the true phones, %",
    "abx_error": "ABX errors across speakers, %",
    "late_words_found": "Late words found, %",
    "late_word_tokens": "Tokens of a late word until it is found",
    "divergence": "Divergence for each vector",
    "seconds": "Seconds heard",
    "tokens": "Tokens of each word: mean (least–most)",
    "found": "Trials in which each word is found, %",
    "true_label_rank": "For a word that is missed, the rank of its true label: mean (least–most)",
    "true_label_divergence": "For a word that is missed, the divergence of its true label: mean (least–most)",
}


class Section(NamedTuple):
    title: str
    drawing: "Figure | None"
    columns: list[str]
    rows: dict[tuple[str, ...], dict[str, str]]


def write_report(
    path: Path,
    study: Study,
    results: Sequence[Result],
    summary: Sequence[Summary],
    comparisons: Sequence[Comparison],
    effects: Sequence[Finding],
    notes: Sequence[str],
) -> None:
    cells, sections = by_cell(results), []
    families: dict[str, list[Summary]] = {}
    for row in [*summary, *published(study, summary)]:
        families.setdefault(row.metric.partition(":")[0], []).append(row)
    for family, own in families.items():
        by_word = ":" in own[0].metric
        rows: dict[tuple[str, ...], dict[str, str]] = {}
        for row in own:
            text = f"{row.mean:.4g}"
            if by_word:
                values = cells.get(row[:3], [])
                text += f" ({min(values):.4g}–{max(values):.4g})" if values and family != "found" else ""
                rows.setdefault((row.learner, row.condition), {})[row.metric.partition(":")[2]] = text
            else:
                text += "" if row.low is None else f" ({row.low:.3g} to {row.high:.3g})"
                rows.setdefault((row.condition,), {})[row.learner] = text
        title = _TITLES.get(family, family.replace("_", " ").capitalize())
        columns = list(dict.fromkeys(column for row in rows.values() for column in row))
        sections.append(Section(title, None if by_word or family == "seconds" else draw(own, title), columns, rows))
    synthetic = any(c.corpus.synthetic and c.hearing.form != "phones" for c in study.conditions.values())
    write_page(
        path,
        "studies/report.html",
        study=study,
        sections=sections,
        synthetic=synthetic,
        comparisons=comparisons,
        effects=effects,
        notes=notes,
    )


def draw(summary: Sequence[Summary], label: str) -> "Figure":
    """Conditions that end in `name=number` make curves with bands, and the others share a panel of points."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import NullLocator, StrMethodFormatter

    panels: dict[tuple[str, str], dict[str, list[tuple[float, Summary]]]] = {}
    named = list(dict.fromkeys(row.condition for row in summary if not split_condition(row.condition)[1]))
    for row in summary:
        title, axis, place = split_condition(row.condition)
        panel, place = (title, axis), place if axis else named.index(row.condition)
        panels.setdefault(panel, {}).setdefault(row.learner, []).append((place, row))
    learners, width = list(dict.fromkeys(row.learner for row in summary)), min(len(panels), 3)
    height = -(-len(panels) // width)
    figure, lines = Figure(figsize=(8.5, 0.6 + 2.8 * height + 0.2 * len(named)), layout="constrained"), {}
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
            axes.set(xlabel=_plain(axis), ylabel=_plain(label) if number % width == 1 % width else "")
        else:
            axes.set_yticks(range(len(named)), map(_plain, named))
            axes.set(xlabel=_plain(label), ylim=(len(named) - 0.5, -0.5))
        axes.set_title(_plain(title), fontsize="medium")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(lines.values(), map(_plain, lines), loc="outside upper center", ncols=4, frameon=False)
    return figure


def _plain(text: str) -> str:
    """Keep matplotlib from reading users' text as mathematics."""
    return text.replace("$", r"\$")
