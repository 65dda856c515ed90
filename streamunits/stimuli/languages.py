"""Make up a language, and a stream of it."""

import random
from collections.abc import Collection, Sequence

from streamunits.errors import InputError

Syllables = tuple[str, ...]


def templates(lengths: Sequence[int]) -> list[Syllables]:
    """Return words of these lengths, with a placeholder for each syllable."""
    return [tuple(f"{word}.{place}" for place in range(length)) for word, length in enumerate(lengths)]


def cast(words: Sequence[Syllables], syllables: Sequence[str], rng: random.Random) -> dict[str, str]:
    """Give each placeholder a syllable. None is used again until all have been, and no two words come out the same."""
    placeholders = list(dict.fromkeys(part for word in words for part in word))
    for _ in range(1000):
        deck: list[str] = []
        while len(deck) < len(placeholders):
            deck += rng.sample(syllables, len(syllables))
        casting = dict(zip(placeholders, deck, strict=False))
        if len({tuple(casting[part] for part in word) for word in words}) == len(set(words)):
            return casting
    raise InputError(f"{len(syllables)} syllables are too few for {len(words)} different words")


def stream(frequencies: Sequence[float], n_tokens: int, repeats: bool, rng: random.Random) -> list[int]:
    """Return words' numbers in random order, each as often as its frequency says.

    Without `repeats` no word follows itself, unless it makes up more than half of the stream.
    """
    shares = [n_tokens * frequency / sum(frequencies) for frequency in frequencies]
    left, words = [int(share) for share in shares], range(len(shares))
    for word in sorted(words, key=lambda word: (left[word] - shares[word], rng.random()))[: n_tokens - sum(left)]:
        left[word] += 1
    said = [-1]
    for n_left in range(n_tokens, 0, -1):
        odds = left if repeats else [n * (word != said[-1]) for word, n in enumerate(left)]
        if not repeats and 2 * max(odds) > n_left:  # put off any longer, this word would have to follow itself
            said.append(odds.index(max(odds)))
        else:
            said += rng.choices(words, odds if any(odds) else left)
        left[said[-1]] -= 1
    return said[1:]


def divide(string: str, parts: Collection[str], where: str) -> list[str]:
    """Divide a string into the given parts. Where there are several ways, the last part is as long as it can be.

    >>> divide("abcab", ["ab", "abc", "c"], "among the words")
    ['abc', 'ab']
    """
    lengths, last = sorted({len(part) for part in parts}), {0: ""}  # the part that ends at each place
    for start in range(len(string)):
        for length in lengths if start in last else ():
            if (part := string[start : start + length]) in parts:
                last.setdefault(start + len(part), part)
    if (end := max(last)) < len(string):
        raise InputError(f"nothing {where} matches the start of {string[end : end + 20]!r}")
    found = []
    while end:
        found.append(last[end])
        end -= len(last[end])
    return found[::-1]
