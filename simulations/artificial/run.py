"""Made-up languages as clean phones: large ones of shared syllables, and small ones with no pauses.

uv run python -m simulations.artificial.run
"""

import random
from itertools import product
from statistics import mean

import streamunits as su
from simulations import speech
from streamunits.evaluation import SegmentationScores
from streamunits.lattice.graph import cut_transcript
from streamunits.stimuli.strings import LENGTHS

SYLLABLES = list(map("".join, product("ptkbdgmnsflr", "aeiou")))


def last_third(n_words: int, seed: int) -> float:
    """Return the token F late in a stream that has each word about 30 times."""
    rng, words = random.Random(seed), set()
    while len(words) < n_words:
        words.add("".join(rng.choices(SYLLABLES, k=rng.choice([2, 2, 3]))))
    learner, scores, n_lines = su.Learner(seed=seed), SegmentationScores(), round(30 * n_words / mean(LENGTHS))
    vocabulary = sorted(words)
    for number in range(n_lines):
        lattice = su.Lattice.from_phones("".join(said := rng.choices(vocabulary, k=rng.choice(LENGTHS))))
        if 3 * number >= 2 * n_lines:
            scores.add([word.phones for word in learner.segment(lattice)], said)
        learner.learn_one(lattice)
    return scores.values()["token_fscore"]


def learned_whole(n_words: int, seed: int) -> bool:
    """Say whether the units are exactly the words, after 75 tokens of each. Of three or more, none follows itself."""
    rng, learner = random.Random(seed), su.Learner(seed=seed)
    syllables = rng.sample(SYLLABLES, 3 * n_words)
    words = ["".join(syllables[start::n_words]) for start in range(n_words)]
    stream = words[:1]
    while len(stream) < 75 * n_words:
        stream.append(rng.choice([word for word in words if n_words == 2 or word != stream[-1]]))
    for piece in cut_transcript("".join(stream)):
        learner.learn_one(piece)
    return {"".join(unit.phones) for unit in learner.units()} == set(words)


def main() -> None:
    for n_words in (200, 1000):
        scores = [last_third(n_words, seed) for seed in range(5)]
        speech.print_row(f"{n_words} words", f"token F {mean(scores):.3f}", f"least {min(scores):.3f}")
    for n_words in (2, 3, 4, 6):
        speech.print_row(f"{n_words} words, unbroken", f"{sum(learned_whole(n_words, s) for s in range(30))} of 30")


if __name__ == "__main__":
    main()
