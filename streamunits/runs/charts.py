"""The figures of `learn`'s report, each with the data that it shows. Studies can draw them too."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from streamunits.drawing.rendering import BLUE, GREY, ORANGE, RED, new_figure, plain
from streamunits.evaluation import Acquisition, Point

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CLOSED = 100  # A vocabulary with more word types than this counts as open.
_MOST_DOUBLINGS, _LONGEST = 7, 9  # The last bins hold words of 128 or more tokens, and of 9 or more phones.

_LINES: dict[str, dict[str, Any]] = {
    # This line is wide and pale, since it often lies exactly under the labelling errors.
    "spurious_units": {"label": "Spurious units", "color": GREY, "linewidth": 5},
    "labelling_errors": {"label": "Labelling errors", "color": BLUE},
    "readout_errors": {"label": "Read-out errors", "color": ORANGE, "linestyle": "--"},
    "token_fscore": {"label": "Token F so far", "color": BLUE},
    "words_acquired": {"label": "Acquired", "color": ORANGE, "drawstyle": "steps-post"},
    "phones_explained": {"label": "Phones inside a known word", "color": BLUE},
    "word_error_rate": {"label": "Word errors", "color": RED},
    "words_misunderstood": {"label": "Words misunderstood", "color": ORANGE},
    "comprehension": {"label": "Comprehension", "color": BLUE},
}
# Each panel's axis label, upper limit and lines.
_PANELS: dict[str, tuple[str, float | None, tuple[str, ...]]] = {
    "labelling_errors": ("Words", None, ("spurious_units", "labelling_errors", "readout_errors")),
    "token_fscore": ("F-score", 1, ("token_fscore",)),
    "words_acquired": ("Words", None, ("words_acquired",)),
    "word_error_rate": ("Percent of the words said", None, ("word_error_rate", "words_misunderstood")),
    "comprehension": ("Percent of the utterances", 100, ("comprehension",)),
    "phones_explained": ("Share", 1, ("phones_explained",)),
}


class Chart(NamedTuple):
    """A figure and the rows of its data, header first. Save it with `save_figure(out, name, *chart)`."""

    figure: "Figure"
    rows: list[tuple[Any, ...]]


def is_open(words: Sequence[Acquisition]) -> bool:
    """Return whether a vocabulary is so large that most of its words are rare, and a count of errors says little."""
    return len({row.word for row in words if row.tokens}) > MOST_CLOSED


def draw_curve(points: Sequence[Point], words: Sequence[Acquisition] = ()) -> Chart:
    """Draw errors against exposure. If no errors were measured, draw how much of the speech the units explained.

    If the `words` are an open vocabulary, token F and the words acquired take the place of labelling errors.
    """
    series: dict[str, dict[float, float]] = {}
    for point in points:
        series.setdefault(point.metric, {})[point.seconds] = point.value
    if times := sorted(row.acquired_seconds for row in words if row.acquired_seconds is not None):
        end = max((point.seconds for point in points), default=times[-1])
        series["words_acquired"] = {0.0: 0} | {at: n for n, at in enumerate(times, 1)} | {end: len(times)}
    wanted = ("token_fscore", "words_acquired") if is_open(words) else ("labelling_errors",)
    panels = [metric for metric in (*wanted, "word_error_rate") if metric in series] or ["phones_explained"]
    panels += ["comprehension"] * ("comprehension" in series)
    figure = new_figure(max(7.5, 3 * len(panels)), 3.2, fixed_panels=len(panels))
    rows: list[tuple[Any, ...]] = [("metric", "seconds", "value")]
    for panel, axes in zip(panels, figure.subplots(1, len(panels), squeeze=False)[0], strict=True):
        label, top, lines = _PANELS[panel]
        for metric in lines:
            if own := series.get(metric):
                sparse = len(own) < 5 or panel == "word_error_rate"
                axes.plot(list(own), list(own.values()), marker="." * sparse, clip_on=False, **_LINES[metric])
                rows += [(metric, round(seconds, 3), round(value, 5)) for seconds, value in own.items()]
        axes.set(xlabel="Seconds heard", ylabel=label, xlim=(0, None), ylim=(0, top))
        axes.locator_params(axis="y", integer=top is None)
        axes.spines[["top", "right"]].set_visible(False)
        if axes.lines:
            axes.legend(frameon=False, loc="lower right" if panel == "token_fscore" else "best")
    return Chart(figure, rows)


def draw_words_found(words: Mapping[str, Sequence[Acquisition]]) -> Chart:
    """Draw the percentage of words that are found, by their frequency and, where it is known, by their length.

    `words` maps the name of each line, such as a learner's name, to its rows, which may come from several trials. If
    there is only one line, it has no legend and shows the number of words in each bin.
    """
    # For each panel: its axis label, a function that gives a word's bin or None, and a function that names a bin.
    ways: dict[str, tuple[str, Callable[[Acquisition], int | None], Callable[[int], str]]] = {
        "frequency": ("Tokens of the word", lambda row: min(row.tokens.bit_length() - 1, _MOST_DOUBLINGS), _tokens),
        "length": ("Phones in the word", lambda row: row.length and min(row.length, _LONGEST), _phones),
    }
    if not any(row.length for own in words.values() for row in own):
        del ways["length"]
    # Several lines need a legend above the panels, whose size has to be measured.
    figure = new_figure(9, 3.2, fixed_panels=len(ways) if len(words) <= 1 else None)
    rows: list[tuple[Any, ...]] = [("learner", "by", "bin", "words", "found", "percent")]
    panels = figure.subplots(1, len(ways), squeeze=False, sharey=True)[0]
    for (by, (label, bin_of, name_of)), axes in zip(ways.items(), panels, strict=True):
        used: set[int] = set()
        for name, own in words.items():
            bins: dict[int, list[bool]] = {}
            for row in own:
                if row.tokens and (place := bin_of(row)) is not None:
                    bins.setdefault(place, []).append(row.acquired_seconds is not None)
            percents = {place: 100 * sum(bins[place]) / len(bins[place]) for place in sorted(bins)}
            axes.plot(list(percents), list(percents.values()), marker="o", markersize=4, clip_on=False)
            for place, percent in percents.items():
                rows.append((name, by, name_of(place), len(bins[place]), sum(bins[place]), round(percent, 2)))
                if len(words) == 1:
                    style: dict[str, Any] = {"ha": "center", "fontsize": "x-small", "color": "#666"}
                    axes.annotate(
                        f"{len(bins[place]):,}", (place, percent), (0, 6), textcoords="offset points", **style
                    )
            used |= bins.keys()
        axes.set_xticks(sorted(used), map(name_of, sorted(used)), fontsize="small")
        axes.set(xlabel=label, ylabel="Words found, %" * (by == "frequency"), ylim=(0, 100))
        axes.spines[["top", "right"]].set_visible(False)
    if len(words) > 1:
        figure.legend(panels[0].lines, map(plain, words), loc="outside upper center", ncols=4, frameon=False)
    return Chart(figure, rows)


def _tokens(doublings: int) -> str:
    """Name a bin of token counts. It has an en dash, since a spreadsheet would take a hyphenated range for a date."""
    least = 2**doublings
    return "1" if least == 1 else f"{least}+" if doublings == _MOST_DOUBLINGS else f"{least}–{2 * least - 1}"


def _phones(length: int) -> str:
    return f"{length}+" if length == _LONGEST else str(length)
