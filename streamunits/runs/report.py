"""One self-contained page about a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamunits.evaluation import LearningCurve, Point
from streamunits.learner import Unit
from streamunits.runs.clips import Clips
from streamunits.runs.listening import Listener
from streamunits.runs.pages import write_page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINES: dict[str, dict[str, Any]] = {
    # Wide and pale, since it often lies exactly under the labelling errors.
    "spurious_units": {"label": "Spurious units", "color": "#d5d5d5", "linewidth": 5},
    "labelling_errors": {"label": "Labelling errors", "color": "#1b6ca8"},
    "readout_errors": {"label": "Read-out errors", "color": "#d1710f", "linestyle": "--"},
    "phones_explained": {"label": "Phones inside a known word", "color": "#1b6ca8"},
}


def draw_curve(points: Sequence[Point]) -> "Figure":
    """Draw the errors against exposure or, where there were no transcripts, how much of the speech was explained."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 3.2), layout="constrained")
    axes = figure.subplots()
    labelled = any(point.metric == "labelling_errors" for point in points)
    for metric, style in _LINES.items():
        own = [point for point in points if point.metric == metric]
        if own and labelled != (metric == "phones_explained"):
            seconds, values = [point.seconds for point in own], [point.value for point in own]
            axes.plot(seconds, values, marker="." * (len(own) < 5), clip_on=False, **style)
    axes.set(
        xlabel="Seconds heard",
        ylabel="Words" if labelled else "Share",
        xlim=(0, None),
        ylim=(0, None if labelled else 1),
    )
    axes.locator_params(axis="y", integer=labelled)
    axes.spines[["top", "right"]].set_visible(False)
    if axes.lines:
        axes.legend(frameon=False)
    return figure


def write_report(
    path: Path,
    listener: Listener,
    units: Sequence[Unit],
    curve: LearningCurve,
    settings: dict[str, Any],
    synthetic: bool,
    clips: Clips | None,
) -> None:
    # Reports get shared, so they name no folders.
    shown = {
        name: value for name, value in (listener.settings | settings).items() if name not in ("inputs", "model_sha256")
    }
    for name in ("model", "lexicon", "encoder", "symbols"):
        shown[name] = shown.get(name) and Path(shown[name]).name
    write_page(
        path,
        "runs/report.html",
        drawing=draw_curve(curve.points),
        account=listener.account,
        units=units,
        curve=curve,
        settings={name: value for name, value in shown.items() if value is not None},
        synthetic=synthetic,
        clips=clips,
    )
