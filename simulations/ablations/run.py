"""What each part of the learner buys: its results with that part taken away.

uv run python -m simulations.ablations.run DATA
"""

import random
import tempfile
from pathlib import Path
from statistics import mean

from joblib import Parallel, delayed

import streamunits as su
from simulations import speech
from streamunits.evaluation import SegmentationScores, map_units, word_error_rate
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon.model import Model
from streamunits.lexicon.settings import Settings
from streamunits.studies.cache import Cache
from streamunits.studies.corpus import Recorded
from streamunits.studies.paths import Places
from streamunits.studies.presentation import Presenter
from streamunits.studies.recognition_settings import Hearing

ORDERS = 5
WITHOUT = {
    "nothing": Settings(),
    "junction cues": Settings(cue_start=0.0, cue_surprisal=0.0, cue_entropy=0.0, cue_bias=0.0),
    "the spelling model": Settings(flat_spelling=1.0, flat_spelling_noisy=0.0),
    "forgetting": Settings(usage_forgetting=0.0, column_forgetting=0.0),
    "skipped and repeated columns": Settings(duration_range=1e-6),
    "smoothing by confusions": Settings(column_prior=1e-3),
    "the price of a unit": Settings(price=0.0, column_price=0.0),
    "the buffer": Settings(),
}


def learner_without(part: str, seed: int) -> su.Learner:
    Model.settings = WITHOUT[part]
    return su.Learner(seed=seed, **{"buffer_size": 0} if part == "the buffer" else {})


def word_errors(corpus: Recorded, data: Path, seed: int) -> list[float]:
    """Return each learner's word errors after one order, through a fresh recogniser."""
    with tempfile.TemporaryDirectory() as scratch:
        places, rng = Places(Path(), data, Cache(Path(scratch)), ""), random.Random(seed)
        order = (material := corpus.material(places, rng)).order(rng)
        stream = Presenter(Hearing(), places, rng).play([material.said[number] for number in order], material)
    said, errors = [material.said[number].words for number in order], []
    rows = [list(map(PhoneRows.of, heard.pieces)) for heard in stream]
    for part in WITHOUT:
        learner = learner_without(part, seed)
        for lattice in (piece for heard in stream for piece in heard.pieces):
            learner.learn_one(lattice)
        units = [[word.unit for piece in pieces for word in learner.segment(piece)] for pieces in rows]
        errors.append(100 * word_error_rate(units, said, map_units(units, said)))
    return errors


def token_f(data: Path, seed: int) -> list[float]:
    """Return each learner's token F over one pass of the Brent corpus, shuffled."""
    lines, results = su.corpora.read_whole(data / "brent" / "br-phono.txt", "chars"), []
    random.Random(seed).shuffle(lines)
    lattices = [su.Lattice.from_phones(line.phones) for line in lines]
    for part in WITHOUT:
        learner, scores = learner_without(part, seed), SegmentationScores()
        for line, lattice in zip(lines, lattices, strict=True):
            scores.add([word.phones for word in learner.segment(lattice)], line.spelled)
            learner.learn_one(lattice)
        results.append(scores.values()["token_fscore"])
    return results


def main() -> None:
    data = speech.arguments(__doc__).parse_args().data
    arabic = Recorded(kind="recorded", folder="arabic-digits")
    an4 = Recorded(kind="recorded", folder="an4", within="an4_clstk", words="digits")
    with Parallel(2) as parallel:
        columns = [parallel(delayed(word_errors)(own, data, seed) for seed in range(ORDERS)) for own in (arabic, an4)]
        columns.append(parallel(delayed(token_f)(data, seed) for seed in range(2)))
    speech.print_row("Without", "Arabic, word errors", "AN4, word errors", "Brent, token F")
    for place, part in enumerate(WITHOUT):
        speech.print_row(part, *(f"{mean(own[place] for own in column):.3g}" for column in columns))


if __name__ == "__main__":
    main()
