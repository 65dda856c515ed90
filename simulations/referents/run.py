"""Words and the things in view: the lexicon of the Rollins corpus, and Mboshi with its French translations.

uv run python -m simulations.referents.run DATA [--orders 5]

Each figure is a mean over shuffled orders, with its 95% interval. A lexicon is the pairs of a reported unit and a thing
in its `referents`. A pair is right if the unit is spelled as a word that the gold lexicon has with that thing.
"""

import random
from collections import defaultdict
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import streamunits as su
from simulations import speech
from simulations.wordbank.corpora import Phones, in_ipa
from streamunits.evaluation import Follower, LearningCurve, Reference
from streamunits.formats.labels import split_ipa
from streamunits.formats.referents import read_referents
from streamunits.formats.text import read_lines
from streamunits.referents import Referents
from streamunits.studies.tables import interval
from streamunits.symbols import SILENCE

Corpus = list[tuple[list[Phones], Referents]]


def rollins(data: Path) -> tuple[Corpus, set[tuple[Phones, str]]]:
    """Return the utterances, pronounced by eSpeak, and the gold lexicon."""
    lines, pairs = (
        [line.split("\t") for line in read_lines(data / "referents" / f"{name}.tsv")[1:]]
        for name in ("rollins-frank", "rollins-frank-gold")
    )
    words = sorted({word for text, _ in lines + pairs for word in text.split()})
    phones = {word: split_ipa(ipa) for word, ipa in in_ipa(words).items()}
    corpus: Corpus = [([phones[word] for word in text.split()], things.split()) for text, things in lines]
    return corpus, {(phones[word], thing) for word, thing in pairs}


def mboshi(data: Path) -> Corpus:
    """Return the true phones, each in the word that has its middle, with the words of the French translation."""
    french, (words, phones) = read_referents(data / "mboshi" / "french"), (defaultdict(list), defaultdict(list))
    for table, name in ((words, "mboshi.wrd"), (phones, "mboshi.phn")):
        for utterance, start, end, label in map(str.split, read_lines(data / "mboshi" / name)):
            table[utterance] += [(float(start), float(end), label)] * (label != SILENCE)
    corpus: Corpus = []
    for utterance, spans in words.items():
        middles = [((start + end) / 2, label) for start, end, label in phones[utterance]]
        said = [tuple(label for middle, label in middles if start <= middle < end) for start, end, _ in spans]
        corpus.append((list(filter(None, said)), french[utterance]))
    return corpus


def lexicon_f(corpus: Corpus, gold: set[tuple[Phones, str]], words_given: bool, seed: int) -> float:
    """Words are given by a silence after each."""
    learner = su.Learner(seed=seed)
    for words, things in corpus:
        phones = [phone for word in words for phone in (*word, *[SILENCE] * words_given)]
        learner.learn_one(su.Lattice.from_phones(phones), things)
    found = {(unit.phones, thing) for unit in learner.units() for thing in unit.referents}
    return 2 * len(found & gold) / (len(found) + len(gold))


def token_f(corpus: Corpus, seeing: bool, seed: int) -> float:
    """Each utterance is segmented before it is learned from."""
    curve = LearningCurve()
    follower = Follower(su.Learner(seed=seed), curve, word_errors=False, comprehension=False)
    for words, things in corpus:
        lattice, reference = (
            su.Lattice.from_phones(list(chain(*words))),
            Reference(tuple(map("".join, words)), words, True),
        )
        list(follower.hear([lattice], reference, 0, 0, things if seeing else None))
    return curve.segmentation.values()["token_fscore"]


def main() -> None:
    parser = speech.arguments(__doc__)
    parser.add_argument("--orders", type=int, default=5)
    options = parser.parse_args()

    def row(name: str, corpus: Corpus, measure: Callable[[Corpus, int], float]) -> None:
        values = [measure(random.Random(seed).sample(corpus, len(corpus)), seed) for seed in range(options.orders)]
        mean, low, high = interval(values, 0, 1)
        speech.print_row(name, f"{mean:.3f}" + ("" if low is None else f" ({low:.3f} to {high:.3f})"))

    corpus, gold = rollins(options.data)
    for name, given in {"words given": True, "unsegmented phones": False}.items():
        row(f"Rollins, lexicon F, {name}", corpus, lambda own, seed, given=given: lexicon_f(own, gold, given, seed))
        row("…in its own order", corpus, lambda _, seed, given=given: lexicon_f(corpus, gold, given, seed))
    translated = mboshi(options.data)
    for name, seeing in {"alone": False, "with the French words": True}.items():
        row(f"Mboshi, token F, {name}", translated, lambda own, seed, seeing=seeing: token_f(own, seeing, seed))


if __name__ == "__main__":
    main()
