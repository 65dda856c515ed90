"""`report.html`: one self-contained page about a run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamunits.evaluation import Acquisition, LearningCurve
from streamunits.learner import Unit
from streamunits.runs.charts import draw_curve, draw_words_found, is_open
from streamunits.runs.clips import Clips
from streamunits.runs.listening import Listener
from streamunits.runs.pages import save_figure, write_page

_MOST_LISTED = 30  # words of an open vocabulary, or referents with no name


def write_report(
    path: Path,
    listener: Listener,
    units: Sequence[Unit],
    curve: LearningCurve,
    settings: dict[str, Any],
    synthetic: bool,
    clips: Clips | None,
    words: Sequence[Acquisition] = (),
) -> None:
    """Write the page, and save its figures in the folder `figures` beside it."""
    charts, listed = {"curve": draw_curve(curve.points, words)}, words
    if is_open(words):
        charts["words_found"] = draw_words_found({"streamunits": words})
        listed = sorted(words, key=lambda row: -row.tokens)[:_MOST_LISTED]
    for name, chart in charts.items():
        save_figure(path.parent, name, *chart)
    # Reports are often shared, so they show no paths from the user's machine.
    shown = {
        name: value for name, value in (listener.settings | settings).items() if name not in ("inputs", "model_sha256")
    }
    for name in ("model", "lexicon", "encoder", "symbols", "referents"):
        shown[name] = shown.get(name) and Path(shown[name]).name
    write_page(
        path,
        "runs/report.html",
        charts=charts,
        n_words=len(words),
        n_found=sum(row.acquired_seconds is not None for row in words),
        listed=listed,
        account=listener.account,
        units=units,
        names=_names(units, curve),
        curve=curve,
        word_errors=curve.latest("word_error_rate"),
        token_fscore=curve.latest("token_fscore"),
        settings={name: value for name, value in shown.items() if value is not None},
        synthetic=synthetic,
        clips=clips,
    )


def _names(units: Sequence[Unit], curve: LearningCurve) -> dict[str, list[Unit]]:
    """Return the units that name each referent, best first. Unnamed referents are included only in a short list."""
    things = curve.comprehension.things
    names: dict[str, list[Unit]] = {thing: [] for thing in things} if len(things) <= _MOST_LISTED else {}
    for _, place, thing in sorted(
        (-value, place, thing) for place, unit in enumerate(units) for thing, value in unit.referents.items()
    ):
        names.setdefault(thing, []).append(units[place])
    return dict(sorted(names.items()))
