"""The order in which the learner acquires words, against the order in which children come to say them.

uv run python -m simulations.wordbank.run DATA [--orders 10] [--learner NAME] [--words FILE.csv]

Every figure is Spearman's correlation with the age by which half of Wordbank's children produce a word, over the words
that the corpus has. Frequency is negated, so higher is better throughout. A word that is never acquired ranks last.
Like the children's ages, "learner" pools listeners: it is each word's mean rank over the orders. Its interval, and that
of its lead over frequency, are 95% bootstrap intervals over words. "One listener" is the mean correlation of a single
order, with its 95% interval over orders.
"""

import csv
import math
import random
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
from scipy import stats

import streamunits as su
from simulations import speech
from simulations.wordbank.corpora import CORPORA, Corpus, Phones
from streamunits.evaluation import Follower, Labeller, LearningCurve, OnlineLearner, Reference
from streamunits.files import write_csv
from streamunits.kernels import Array
from streamunits.studies.tables import interval

LEARNERS = {
    "default": lambda seed: su.Learner(seed=seed),
    "noise": lambda seed: su.Learner(noise=0.05, seed=seed),
    "forgetting": lambda seed: su.Learner(half_life=3000, seed=seed),
    "no_buffer": lambda seed: su.Learner(buffer_seconds=0, seed=seed),
}
COLUMNS = ["Corpus", "Words", "n", "Acquired", "Learner", "Frequency", "Length", "Lead", "One listener"]


def read_ages(path: Path) -> dict[str, tuple[float, bool]]:
    """Return each single word's age of production, and whether it is a noun. Senses of one spelling are pooled."""
    senses = defaultdict(list)
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            word = row["uni_lemma"].partition(" (")[0]
            if row["measure"] == "produces" and word.islower() and " " not in word:
                senses[word].append((float(row["aoa"]), row["lexical_category"] == "nouns"))
    return {word: (mean(age for age, _ in own), all(noun for _, noun in own)) for word, own in senses.items()}


def seconds_to_acquire(learner: OnlineLearner, utterances: list[list[Phones]], labeller: Labeller) -> dict[str, float]:
    """Hear the utterances without their boundaries. Words are named by their phones, with spaces between."""
    curve, seconds = LearningCurve(labeller), 0.0
    follower = Follower(learner, curve, segmenting=False, word_errors=False, acquisition=True)
    for said in utterances:
        lattice, reference = su.Lattice.from_phones(list(chain(*said))), Reference(tuple(map(" ".join, said)))
        for step in follower.hear([lattice], reference, seconds, seconds + lattice.seconds):
            seconds = step.seconds
    return curve.acquired


def exposures(corpus: Corpus, learner: str, n_orders: int) -> Array:
    """Return the seconds to acquire each of the corpus's wanted words in each order, infinite for never."""
    labeller, rows = Labeller({" ".join(phones): [phones] for phones in sorted(set(chain(*corpus.utterances)))}, {}), []
    for seed in range(n_orders):
        order = random.Random(seed).sample(corpus.utterances, len(corpus.utterances))
        acquired = seconds_to_acquire(LEARNERS[learner](seed), order, labeller)
        rows.append([acquired.get(" ".join(phones), math.inf) for phones in corpus.pronunciations.values()])
    return np.array(rows)


def correlations(seconds: Array, tokens: Array, lengths: Array, ages: Array) -> list[str]:
    """Return the last five `COLUMNS`, given (orders, words) `seconds` and the same words' other properties."""

    def rho(one: Array, other: Array) -> Any:
        return stats.pearsonr(*(stats.rankdata(own, axis=-1) for own in (one, other)), axis=-1).statistic

    def both(order: Array, rarity: Array, ages: Array, axis: int = -1) -> Array:
        return np.array([rho(order, ages), rho(order, ages) - rho(rarity, ages)])

    words = (stats.rankdata(seconds, axis=1).mean(axis=0), -np.log(tokens), ages)
    low, high = stats.bootstrap(words, both, paired=True, method="percentile", random_state=0).confidence_interval
    learner, lead = map(_shown, both(*words), low, high)
    single = _shown(*interval([rho(own, ages) for own in seconds], -1, 1))
    return [learner, f"{rho(words[1], ages):.3f}", f"{rho(lengths, ages):.3f}", lead, single]


def _shown(value: float, low: float | None, high: float | None) -> str:
    return f"{value:.3f}" + ("" if low is None else f" ({low:.3f} to {high:.3f})")


def main() -> None:
    parser = speech.arguments(__doc__)
    parser.add_argument("--orders", type=int, default=10, help="how many random orders of each corpus are heard")
    parser.add_argument("--learner", choices=LEARNERS, default="default")
    parser.add_argument("--words", type=Path, help="a CSV file to write each word's exposure in each order to")
    arguments = parser.parse_args()
    if arguments.orders < 1:
        parser.error("--orders must be at least 1")
    children = read_ages(arguments.data / "people" / "wordbank" / "ages.csv")
    corpora = {name: read(arguments.data, list(children)) for name, read in CORPORA.items()}
    table: list[tuple[object, ...]] = [("corpus", "word", "noun", "age", "tokens", "length", "order", "seconds")]
    speech.print_row(*COLUMNS)
    speech.print_row(*["---"] * len(COLUMNS))
    for name, corpus in corpora.items():
        seconds, counts = exposures(corpus, arguments.learner, arguments.orders), Counter(chain(*corpus.utterances))
        words = [
            (word, children[word][1], children[word][0], counts[own], len(own))
            for word, own in corpus.pronunciations.items()
        ]
        _, nouns, ages, tokens, lengths = map(np.array, zip(*words, strict=True))
        for kind, own in {"nouns": nouns, "all": np.ones_like(nouns)}.items():
            figures = correlations(seconds[:, own], tokens[own], lengths[own], ages[own])
            speech.print_row(name, kind, own.sum(), f"{np.isfinite(seconds[:, own]).mean():.0%}", *figures)
        for order, row in enumerate(seconds.round(1).tolist()):
            table += [(name, *word, order, at if at < math.inf else None) for word, at in zip(words, row, strict=True)]
    if arguments.words:
        write_csv(arguments.words, table)


if __name__ == "__main__":
    main()
