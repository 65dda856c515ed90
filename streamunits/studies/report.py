"""One self-contained page about a study, with a figure and a table for each metric, and those figures as files."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from streamunits.evaluation import Acquisition
from streamunits.runs.charts import Chart, draw_words_found, is_open
from streamunits.runs.pages import save_figure, write_page
from streamunits.studies.comparisons import Comparison, Finding, published
from streamunits.studies.figures import draw
from streamunits.studies.file import Study
from streamunits.studies.tables import Finished, Result, Summary, by_cell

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


class Section(NamedTuple):
    """A table, and perhaps a figure, which is saved under `name`."""

    name: str
    title: str
    chart: Chart | None
    columns: list[str]
    rows: dict[tuple[str, ...], dict[str, str]]


def write_report(
    path: Path,
    study: Study,
    finished: Sequence[Finished],
    results: Sequence[Result],
    summary: Sequence[Summary],
    comparisons: Sequence[Comparison],
    effects: Sequence[Finding],
    notes: Sequence[str],
) -> None:
    """Write the page, and its figures in the folder beside it."""
    opened = dict.fromkeys(own.condition for own in finished if is_open(own.outcome.acquisitions))
    sections = [
        section
        for condition in opened
        for section in _open_vocabulary(
            [own for own in finished if own.condition == condition and own.outcome.acquisitions]
        )
    ]
    names = {name for condition in opened for name in study.condition_names(condition)}
    sections += _metrics([*summary, *published(study, summary)], by_cell(results), names)
    for section in sections:
        if section.chart:
            save_figure(path.parent, section.name, *section.chart)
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


def _metrics(
    summary: Sequence[Summary], cells: Mapping[tuple[str, str, str], list[float]], opened: Collection[str]
) -> Iterator[Section]:
    """Most words of an open vocabulary are rare, so its conditions get no figure of errors, or column for each word."""
    families: dict[str, list[Summary]] = {}
    for row in summary:
        if not (":" in row.metric and row.condition in opened):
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
        drawn = [row for row in own if not (family in _COUNTED_ERRORS and row.condition in opened)]
        chart = None
        if drawn and not (by_word or family == "seconds"):
            chart = Chart(draw(drawn, title), [Summary._fields, *drawn])
        yield Section(
            family, title, chart, list(dict.fromkeys(column for row in rows.values() for column in row)), rows
        )


def _open_vocabulary(finished: Sequence[Finished]) -> Iterator[Section]:
    """Show which words are found in the trials of one condition, by their frequency and length, and the commonest."""
    words: dict[str, list[Acquisition]] = {}
    for own in finished:
        words.setdefault(own.learner, []).extend(own.outcome.acquisitions)
    suffix = f", {finished[0].condition}" * bool(finished[0].condition)
    title = f"Words found by frequency and length{suffix}"
    yield Section(f"words_found_by_frequency{suffix.replace(', ', '_', 1)}", title, draw_words_found(words), [], {})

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
    yield Section("", title, None, ["tokens in a trial", *words], rows)
