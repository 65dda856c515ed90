"""Find the true words of each utterance in a run, and decide from them whether the speech is English."""

import math
from collections.abc import Sequence

from streamunits.corpora import Utterance
from streamunits.evaluation import Reference
from streamunits.lattice import Lattice
from streamunits.runs.listening import Heard
from streamunits.runs.saved_run import Run


class References:
    """Gives the evaluator the reference of whatever is heard, and keeps the run's labeller up to date.

    A long recording is heard as a stream of pieces, and each piece gets the words that were said during it. While the
    run's pronunciations are provisional, every reference also serves as evidence of whether the speech is English.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self._stream: tuple[Utterance, Reference | None] | None = None  # the latest stream, with all its words
        run.curve.labeller, run.curve.provisional = run.vocabulary.labeller(), bool(run.vocabulary.provisional)

    def of(self, heard: Heard) -> Reference | None:
        """Return the true words of an utterance, or of one piece of a stream, if they are known."""
        if heard.since is None:
            reference = Reference.of(heard.utterance)
        else:
            reference = self._part_of_stream(heard.utterance, heard.since, self._run.account.piece_end)
        if self._run.vocabulary.provisional and heard.utterance.is_audio:
            self._check_english(heard.utterance, heard.pieces, reference)
        return reference

    def rest_of_stream(self, utterance: Utterance) -> Reference | None:
        """Return the words that were said after the last piece of a stream that has now ended."""
        rest = self._part_of_stream(utterance, self._run.account.piece_end, math.inf)
        if self._run.vocabulary.provisional and not rest:
            self._check_english(utterance, [], None)
        return rest

    def finish(self) -> None:
        """Decide whether the speech was English, if that is still open at the end of the run."""
        if self._run.vocabulary.provisional:
            self._run.vocabulary.settle()
            self._apply_verdict()

    def _whole_stream(self, utterance: Utterance) -> Reference | None:
        if not self._stream or self._stream[0] is not utterance:
            self._stream = utterance, Reference.of(utterance)
        return self._stream[1]

    def _part_of_stream(self, utterance: Utterance, start: float, end: float) -> Reference | None:
        whole = self._whole_stream(utterance)
        return whole.within(start, end) if whole else None

    def _check_english(self, utterance: Utterance, pieces: Sequence[Lattice], reference: Reference | None) -> None:
        """Compare the recognised phones with CMUdict's. An empty list of pieces marks the end of a stream."""
        vocabulary, phones = self._run.vocabulary, [phone for piece in pieces for phone in piece.best_path()]
        if reference:
            vocabulary.hear(phones, reference.words)
        elif whole := self._whole_stream(utterance):
            vocabulary.hear_opening(phones, whole.words, ended=not pieces)
        self._apply_verdict()

    def _apply_verdict(self) -> None:
        """Discard the labels that came from CMUdict if the speech has turned out not to be English."""
        vocabulary, curve = self._run.vocabulary, self._run.curve
        if not (vocabulary.provisional or vocabulary.english):
            curve.relabel(vocabulary.labeller())
        curve.provisional = bool(vocabulary.provisional)
