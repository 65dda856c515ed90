"""Write a study's report: one self-contained page with a figure and a table for each metric."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import NamedTuple

from streamunits.drawing.rendering import as_svg
from streamunits.evaluation import Acquisition
from streamunits.runs.charts import Chart, draw_words_found, is_open
from streamunits.runs.pages import save_figure, write_page
from streamunits.studies.comparisons import Comparison, EffectResult, published
from streamunits.studies.figures import draw
from streamunits.studies.study_file import Study
from streamunits.studies.tables import Result, Summary, TrialOutcome, by_cell
from streamunits.studies.workers import Workers

_COMMONEST = 30  # words
_COUNTED_ERRORS = ("labelling_errors", "spurious_units", "readout_errors")
_TITLES = {
    "accuracy": "Correct choices, %",
    "listening_to_foils": "Share of listening that goes to the foils, %",
    "acquired": "Each word's age of acquisition in seconds, where it is found: mean (least–most)",
    "words_found": "Words found, %",
    "token_fscore": "Token F-score",
    "readout_errors": "Read-out errors",
    "word_error_rate": "Word error rate, %",
    "comprehension": "Utterances whose likeliest thing was in view, %",
    "words_misunderstood": "Words misunderstood, %",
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


class ReportSection(NamedTuple):
    """One section of the report: a table, a figure or both. The figure's files are called `name`."""

    name: str
    title: str
    make_chart: Callable[[], Chart] | None  # it is called in whichever process draws the figure
    columns: list[str]
    rows: dict[tuple[str, ...], dict[str, str]]


def write_report(
    path: Path,
    study: Study,
    finished: Sequence[TrialOutcome],
    results: Sequence[Result],
    summary: Sequence[Summary],
    comparisons: Sequence[Comparison],
    effects: Sequence[EffectResult],
    notes: Sequence[str],
    workers: Workers,
) -> None:
    """Write the page, and its figures in a folder beside it. The workers share the drawing."""
    open_conditions = dict.fromkeys(own.condition for own in finished if is_open(own.outcome.acquisitions))
    sections = [
        section
        for condition in open_conditions
        for section in _open_vocabulary(
            [own for own in finished if own.condition == condition and own.outcome.acquisitions]
        )
    ]
    names = {name for condition in open_conditions for name in study.condition_names(condition)}
    sections += _metrics([*summary, *published(study, summary)], by_cell(results), names)
    figures = {own.name: (path.parent, own.name, own.title, own.make_chart) for own in sections if own.make_chart}
    drawings = dict(zip(figures, workers.map_locally(_render, list(figures.values())), strict=True))
    synthetic = any(c.corpus.synthetic and c.hearing.form != "phones" for c in study.conditions.values())
    write_page(
        path,
        "studies/report.html",
        study=study,
        sections=sections,
        drawings=drawings,
        synthetic=synthetic,
        comparisons=comparisons,
        effects=effects,
        notes=notes,
    )


def load_drawing_libraries() -> None:
    """Import what the report needs, which a process can do while it waits for the last trials."""
    for name in ("matplotlib.figure", "matplotlib.backends.backend_pdf", "matplotlib.backends.backend_svg"):
        import_module(name)


def _render(folder: Path, name: str, title: str, make_chart: Callable[[], Chart]) -> str:
    """Draw a figure, save it as a PDF beside its data, and return it as an SVG element."""
    save_figure(folder, name, *(chart := make_chart()))
    return as_svg(chart.figure, title)


def _metric_chart(rows: Sequence[Summary], title: str) -> Chart:
    return Chart(draw(rows, title), [Summary._fields, *rows])


def _metrics(
    summary: Sequence[Summary], cells: Mapping[tuple[str, str, str], list[float]], open_conditions: Collection[str]
) -> Iterator[ReportSection]:
    """Yield a section for each metric.

    Most words of an open vocabulary are rare, so its conditions are left out of the figures of labelling errors and of
    the tables that have a column for each word.
    """
    families: dict[str, list[Summary]] = {}
    for row in summary:
        if not (":" in row.metric and row.condition in open_conditions):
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
        drawn = [row for row in own if not (family in _COUNTED_ERRORS and row.condition in open_conditions)]
        chart = None
        if drawn and not (by_word or family == "seconds"):
            chart = partial(_metric_chart, drawn, title)
        yield ReportSection(
            family, title, chart, list(dict.fromkeys(column for row in rows.values() for column in row)), rows
        )


def _open_vocabulary(finished: Sequence[TrialOutcome]) -> Iterator[ReportSection]:
    """Yield one condition's sections on the words found by frequency and length, and on the commonest words."""
    words: dict[str, list[Acquisition]] = {}
    for own in finished:
        words.setdefault(own.learner, []).extend(own.outcome.acquisitions)
    suffix = f", {finished[0].condition}" * bool(finished[0].condition)
    title = f"Words found by frequency and length{suffix}"
    name = f"words_found_by_frequency{suffix.replace(', ', '_', 1)}"
    yield ReportSection(name, title, partial(draw_words_found, words), [], {})

    tokens, n_trials = Counter[str](), len(finished) // len(words)
    for row in words[finished[0].learner]:
        tokens[row.word] += row.tokens
    rows: dict[tuple[str, ...], dict[str, str]] = {}
    for word, count in tokens.most_common(_COMMONEST):
        cells = rows[word,] = {"tokens in a trial": f"{count / n_trials:.0f}"}
        for learner, listed in words.items():
            times = [row.acquired_seconds for row in listed if row.word == word and row.acquired_seconds is not None]
            cells[learner] = f"{median(times):.1f} s ({len(times)} of {n_trials})" if times else "not found"
    title = f"The commonest words{suffix}: median age of acquisition (trials in which it is found)"
    yield ReportSection("", title, None, ["tokens in a trial", *words], rows)
