"""`streamunits segment`: cut new speech into words with a saved learner, which learns nothing from it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

from streamunits.errors import InputError
from streamunits.files import sha256
from streamunits.learner import RUN_STATE, Word
from streamunits.runs.folder import results
from streamunits.runs.learning import Run
from streamunits.runs.listening import Listener, Watcher
from streamunits.runs.ownership import SEGMENTED
from streamunits.runs.recording_words import RecordingWords
from streamunits.runs.words import WordFiles, placed, write_units

_PHONES_TO_JUDGE = 2000  # after this many, the input may be refused without waiting for its end
_UNKNOWN_TO_REFUSE, _UNKNOWN_TO_NOTE = 0.5, 0.05  # as shares of the phones heard


def segment(
    inputs: Sequence[str | PathLike[str]],
    learned: Path,
    out: Path,
    overwrite: bool = False,
    watcher: Watcher | None = None,
    **given: Any,
) -> Listener:
    """Segment the inputs with the learner that is saved in the folder `learned`, and write the results to `out`.

    `given` are settings of the `Listener`. Unless they name another acoustic model, it is the one that the learner
    learned with, and its adaptation starts from where that run left it.
    """
    run = Run.load(learned)
    if out.resolve() == learned.resolve():
        raise InputError(f"{out}: holds the learner, which would be overwritten; choose another --out")
    learner, listener = run.learner, run.listener(inputs, watcher, given)
    if (
        listener.recognizer
        and listener.settings["adapt"]
        and listener.settings["model_sha256"] == run.settings.get("model_sha256")
    ):
        # The units were learned from the adapted recogniser's phones, so the same adaptation suits them best.
        listener.recognizer.restore(run.adaptation)
    listener.be_taught_by(learner)
    settings = {"learner": str(learned), "learner_sha256": sha256(learned / RUN_STATE), **learner.settings()}
    check = _PhoneCheck(learner.phones(), run.settings.get("format", "auto"))
    with (
        results(out, overwrite, listener, "segment", SEGMENTED, settings) as folder,
        WordFiles(folder) as files,
        closing(RecordingWords()) as recordings,
    ):
        write_units(folder / "units.json", learner.units())
        for heard in listener:
            words = placed(heard, [word for piece in heard.pieces for word in learner.segment(piece)])
            files.write(heard, words)
            check.hear(words)
            recordings.add(heard, words)
        check.finish(listener.watcher)
        recordings.write_classes(folder / "classes.txt")
        recordings.write_textgrids(folder / "textgrids", learner.spellings())
    return listener


class _PhoneCheck:
    """Refuses speech that is mostly in phones that the learner has never met, in which it could find no words."""

    def __init__(self, known: set[str], learned_format: str) -> None:
        self._known, self._format = known, learned_format
        self._unknown, self._n_phones = Counter[str](), 0

    def hear(self, words: Sequence[Word]) -> None:
        """Count an utterance's phones, and refuse as soon as there are enough to judge by."""
        phones = [phone for word in words for phone in word.phones]
        self._unknown.update(phone for phone in phones if phone not in self._known)
        self._n_phones += len(phones)
        if self._n_phones >= _PHONES_TO_JUDGE:
            self._refuse_if_foreign()

    def finish(self, watcher: Watcher) -> None:
        """Check all that was heard, and warn of a mismatch that is too small to refuse."""
        self._refuse_if_foreign()
        if self._unknown.total() > _UNKNOWN_TO_NOTE * self._n_phones:
            watcher.note(self._mismatch())

    def _refuse_if_foreign(self) -> None:
        if self._unknown.total() > _UNKNOWN_TO_REFUSE * self._n_phones:
            advice = (
                "check --format and --model" if self._format == "auto" else f"it learned with --format {self._format}"
            )
            raise InputError(f"{self._mismatch()}, while its own are like {sorted(self._known)[:5]}; {advice}")

    def _mismatch(self) -> str:
        share, commonest = self._unknown.total() / self._n_phones, [phone for phone, _ in self._unknown.most_common(5)]
        return f"the learner has never met {share:.0%} of the input's phones, such as {commonest}"
