"""The rules that make the targets and foils of an artificial language's test."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, permutations

from streamunits.errors import InputError
from streamunits.stimuli.languages import Syllables


def syllable_pairs(words: Sequence[Syllables]) -> list[Syllables]:
    """Return the pairs of adjacent syllables inside words of three syllables or more, except whole words."""
    return list(dict.fromkeys(pair for word in words if len(word) > 2 for pair in pairwise(word) if pair not in words))


def part_words(words: Sequence[Syllables], length: int) -> list[Syllables]:
    """Return the strings that are the end of one word and the start of another, and lie inside no word."""
    inside = {word[start : start + length] for word in words for start in range(len(word))}
    joined = (
        first[-n:] + second[: length - n]
        for first, second in permutations(words, 2)
        for n in range(1, length)
        if n <= len(first) and length - n <= len(second)
    )
    return [string for string in dict.fromkeys(joined) if string not in inside]


def foils_by_rule(
    rule: str, target: Syllables, words: Sequence[Syllables], heard: Sequence[Syllables], rng: random.Random
) -> list[Syllables]:
    """Return the "part_words", "non_words" or "matched" foils that are as long as the target.

    `heard` holds the syllables of each sentence of the stream, in which matched foils are counted.
    """
    length, found = len(target), []
    if rule == "non_words":  # no two adjacent syllables could be adjacent in the stream
        syllables = sorted({syllable for word in words for syllable in word})
        possible = {pair for word in words for pair in pairwise(word)} | {(a[-1], b[0]) for a in words for b in words}
        drawn = (tuple(rng.sample(syllables, length)) for _ in range(300 * (length <= len(syllables))))
        found = [string for string in drawn if possible.isdisjoint(pairwise(string)) and string not in words]
    elif (found := part_words(words, length)) and rule == "matched":  # closest to the target in frequency
        counts = Counter(said[start : start + length] for said in heard for start in range(len(said)))
        nearest = min(abs(counts[string] - counts[target]) for string in found)
        found = [string for string in found if abs(counts[string] - counts[target]) == nearest]
    if not found:
        raise InputError(f"the language has no {rule} foil for {' '.join(target)!r}")
    return found
