"""`streamunits learn` and `demo`: listen, learn, evaluate and report."""

import json
from pathlib import Path

from streamunits.corpora import Lexicon, read_lexicon
from streamunits.corpora.lexicon import DATA, spelling
from streamunits.corpora.transcripts import split_characters
from streamunits.errors import InputError
from streamunits.evaluation import Labeller, LearningCurve, Point
from streamunits.files import write_csv
from streamunits.learner import Learner
from streamunits.runs.folder import LEARNER, results
from streamunits.runs.listening import Listener, Watcher
from streamunits.runs.report import write_report
from streamunits.runs.words import word_files, write_units


def learn(
    listener: Listener,
    learner: Learner,
    out: Path,
    lexicon: Path | None = None,
    overwrite: bool = False,
    command: str = "learn",
) -> LearningCurve:
    """Hear everything once, and write the results to `out`. `lexicon` is for the evaluator alone."""
    labeller, unpronounced = _labeller(listener, lexicon)
    curve = LearningCurve(labeller)
    settings = {**learner.settings(), "lexicon": lexicon and str(lexicon)}
    with results(out, overwrite, listener, command, settings, words_not_evaluated=unpronounced) as folder:
        with word_files(folder) as write_words:
            for heard in listener:
                words = [word for piece in heard.pieces for word in learner.segment(piece)]
                for piece in heard.pieces:
                    learner.learn_one(piece)
                write_words(heard, words)
                curve.observe(words)
                if curve.due(listener.n_heard):
                    units = learner.units()
                    curve.measure(units, listener.seconds_heard, listener.n_heard)
                    listener.watcher.learned(units)
        units = learner.units()
        if curve.points and curve.points[-1].utterances < listener.n_heard:
            curve.measure(units, listener.seconds_heard, listener.n_heard)
        learner.save(folder / LEARNER)
        write_units(folder / "units.json", units)
        rows = ((round(p.seconds, 3), p.utterances, p.metric, round(p.value, 5)) for p in curve.points)
        write_csv(folder / "curve.csv", [Point._fields, *rows])
        if curve.points:
            write_report(folder / "report.html", listener, units, curve, settings, synthetic=command == "demo")
    return curve


def demo(out: Path, watcher: Watcher | None = None) -> tuple[Learner, LearningCurve]:
    """Learn the synthetic digit strings that ship in the package. Only an earlier demo in `out` is replaced."""
    try:
        replaceable = json.loads((out / "run.json").read_bytes())["command"] == "demo"
    except (OSError, ValueError, KeyError, TypeError):
        replaceable = False
    learner = Learner()
    return learner, learn(Listener([DATA / "demo"], watcher=watcher), learner, out, None, replaceable, "demo")


def _labeller(listener: Listener, lexicon: Path | None) -> tuple[Labeller | None, list[str]]:
    """The vocabulary is the words of the inputs' transcripts. Also return those that have no pronunciation."""
    spoken = {spelling(word) for said in listener.utterances if said.phones is None for word in said.words or ()}
    spelled = {word for said in listener.utterances if said.phones for word in said.words or ()}
    # With no transcripts, a lexicon says which words to expect.
    vocabulary = read_lexicon(lexicon, spoken or None) if spoken or lexicon else {}
    if lexicon and not vocabulary:
        raise InputError(f"{lexicon}: has none of the words in the transcripts" if spoken else f"{lexicon}: is empty")
    unpronounced = sorted(spoken - vocabulary.keys())
    # English intruders would mean nothing among another language's phones.
    intruders: Lexicon | None = None if vocabulary and lexicon is None else {}
    vocabulary |= {word: [split_characters(word)] for word in spelled}
    return Labeller(dict(sorted(vocabulary.items())), intruders) if vocabulary else None, unpronounced
