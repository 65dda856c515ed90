"""Generate the words of an artificial language, and a stream of them."""

import random
import re
import unicodedata
from collections.abc import Collection, Sequence

from streamunits.errors import InputError

Syllables = tuple[str, ...]

_FILE_NAME = re.compile(
    r"\.(wav|flac|mp3|ogg|opus|aiff?|sph|m4a|aac|mp4|mov|mkv|webm|txt|csv|slf|lat|npy|cha|eaf|lab|textgrid)\s*$", re.I
)


def templates(lengths: Sequence[int]) -> list[Syllables]:
    """Return words of these lengths, with a placeholder for each syllable."""
    return [tuple(f"{word}.{place}" for place in range(length)) for word, length in enumerate(lengths)]


def assign_syllables(words: Sequence[Syllables], syllables: Sequence[str], rng: random.Random) -> dict[str, str]:
    """Give each placeholder a syllable, so that no two words come out the same.

    No syllable is used a second time until all have been used once.
    """
    placeholders = list(dict.fromkeys(part for word in words for part in word))
    for _ in range(1000):
        deck: list[str] = []
        while len(deck) < len(placeholders):
            deck += rng.sample(syllables, len(syllables))
        assignment = dict(zip(placeholders, deck, strict=False))
        if len({tuple(assignment[part] for part in word) for word in words}) == len(set(words)):
            return assignment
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
        if not repeats and 2 * max(odds) > n_left:  # if it were delayed, this word would have to follow itself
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


def file_name_error(string: str) -> InputError:
    """Return the error for a word or a test item that appears to be the name of a file."""
    return InputError(f"{string!r} looks like a file name, but a language's words and test items are syllables")


def parse_syllables(strings: list[str], most: int = 100) -> list[Syllables]:
    """Split each string at its spaces into syllables, of which there may be at most `most`."""
    if name := next(filter(_FILE_NAME.search, strings), None):
        raise file_name_error(name)
    parsed = [tuple(unicodedata.normalize("NFC", string).split()) for string in strings]
    if long := next((string for string in parsed if len(string) > most), None):
        raise InputError(f"{' '.join(long)!r} has too many syllables")
    return parsed


def into_sentences(
    words: Sequence[Syllables], lengths: Sequence[int] | int, rng: random.Random
) -> list[Sequence[Syllables]]:
    """Divide a stream into sentences of a fixed length, or of lengths drawn from a list. 0 leaves it whole."""
    sentences, start = [], 0
    while start < len(words):
        length = (lengths or len(words)) if isinstance(lengths, int) else rng.choice(lengths)
        sentences.append(words[start : start + length])
        start += length
    return sentences
