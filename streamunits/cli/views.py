"""The progress displays and summaries of the commands. Users' text is always printed as text, never as markup."""

import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table

from streamunits.corpora import Skipped
from streamunits.errors import Interrupted
from streamunits.learner import Unit
from streamunits.runs import Listener, Run, Watcher

_UNITS_SHOWN, _UNITS_SHOWN_LIVE = 60, 20


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def _console(stderr: bool) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


class _View:
    """A live progress bar on standard error, which is drawn only if that is a terminal."""

    def __init__(self, title: str) -> None:
        self.console = _console(stderr=True)
        self.bars = Bars(TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn())
        self.bar = self.bars.add_task(title, total=None)
        self.live = Live(self.bars, console=self.console, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        if self.console.is_terminal:
            self.live.start()
        return self

    def __exit__(self, *_: Any) -> None:
        self.live.stop()

    def note(self, text: str) -> None:
        """Print a message above the progress bar."""
        self.console.print(_printable(text), soft_wrap=True)

    def skipped(self, skipped: Skipped) -> None:
        """Print why an input was skipped."""
        self.note(f"skipped {skipped.reason}")


class LiveView(_View, Watcher):
    """Shows a run's progress and units. The first Ctrl-C or SIGTERM ends the run with its results so far."""

    def __init__(self) -> None:
        super().__init__("Starting")

    def __enter__(self) -> Self:
        self._handlers = {number: signal.signal(number, self._interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
        return super().__enter__()

    def __exit__(self, *raised: Any) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        super().__exit__()
        if isinstance(raised[1], Interrupted):
            self.note(str(raised[1]))
            sys.exit(128 + self._signal)

    def _interrupt(self, number: int, _: Any) -> None:
        self.stop, self._signal = True, number
        signal.signal(number, self._handlers[signal.Signals(number)])

    def exit_if_interrupted(self) -> None:
        """If a signal stopped the run, say so and exit with the conventional status for that signal."""
        if self.stop:
            self.note("Interrupted: the results cover what was heard until then.")
            sys.exit(128 + self._signal)

    def heard(self, listener: Listener) -> None:
        """Advance the progress bar after an utterance."""
        if not self.live.is_started:
            return
        self.bars.update(
            self.bar,
            description=f"{listener.account.utterances} utterances, {listener.account.seconds:.0f} s heard",
            completed=listener.account.items_done,
            total=len(listener.items) if len(listener.items) > 1 else None,
        )

    def learned(self, units: Sequence[Unit]) -> None:
        """Show the strongest units below the progress bar."""
        if self.console.is_terminal:
            self.live.update(Group(self.bars, _units_table(units[:_UNITS_SHOWN_LIVE])))


class StagesView(_View):
    """Shows the progress of work that has named stages, such as training or a study."""

    def stage(self, title: str) -> None:
        """Announce a new stage, and restart the progress bar."""
        self.note(title)
        self.bars.reset(self.bar, description=title, total=None)

    def advance(self, done: int, total: int) -> None:
        """Show how many of the stage's steps are done."""
        self.bars.update(self.bar, completed=done % total, total=total)


def _units_table(units: Sequence[Unit], words: Sequence[str | None] | None = None) -> Table:
    table = Table("unit", "weight", *["word"] * (words is not None), box=None)
    for place, unit in enumerate(units):
        word = [] if words is None else [_printable(words[place] or "-")]
        table.add_row(_printable(" ".join(unit.phones)), f"{unit.weight:.3f}", *word)
    return table


def show_result(run: Run, out: Path, view: LiveView, stderr: bool = False) -> None:
    """Print a finished run's strongest units, a summary of its errors, and the path of its report."""
    console, last, score, units = _console(stderr), run.curve.points[-1], run.curve.score, run.learner.units()
    console.print(_units_table(units[:_UNITS_SHOWN], score.words if score else None))
    summary = f"Heard {last.utterances} utterances, {last.seconds:.0f} s, and has {len(units)} units."
    if score:
        summary += f" Labelling errors: {score.errors}. Spurious units: {score.spurious}."
    if word_errors := run.curve.latest("word_error_rate"):
        summary += f" Word errors: {word_errors.value:.1f}%."
    console.print(summary, f"Report: {_printable(str(out / 'report.html'))}", sep="\n", soft_wrap=True)
    view.exit_if_interrupted()
