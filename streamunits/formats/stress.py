"""Marks of stress in transcripts: ARPAbet's digits, and IPA's ˈ and ˌ before a syllable."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from streamunits.formats.labels import IPA_STRESS, arpabet_stress, is_vowel, plain_phone, split_ipa

_MARK = re.compile(f"([{IPA_STRESS}])")


def is_marked(labels: Iterable[str]) -> bool:
    """Tell whether any label or word has a stress mark. If so, the file's unmarked vowels are unstressed."""
    return any(arpabet_stress(label) or _MARK.search(label) for label in labels)


def stress_of_labels(labels: Sequence[str]) -> tuple[int, ...]:
    """Return ARPAbet's 0, 1 or 2 for each label that is not just a mark.

    An IPA mark is moved to the next vowel, because it stands at a syllable boundary, which the learner must not see.

    >>> stress_of_labels("B AH0 N AE1 N AH0".split()), stress_of_labels("ˌ p l a ˈt o".split())
    ((0, 0, 0, 1, 0, 0), (0, 0, 2, 0, 1))
    """
    degrees, waiting = [], 0
    for label in labels:
        mark, is_phone, vowel, own = _parts(label)
        waiting = mark or waiting
        if is_phone:
            degrees.append(own or waiting * vowel)
            waiting *= not vowel
    return tuple(degrees)


@lru_cache(maxsize=16384)
def stress_of_word(word: str) -> tuple[int, ...]:
    """Return the degree of stress of each phone that `split_ipa` finds in a word."""
    degrees = stress_of_labels(
        [*chain(*(split_ipa(part) if part not in IPA_STRESS else part for part in _MARK.split(word)))]
    )
    n_phones = len(split_ipa(word))  # a mark in the middle of a phone may have divided it
    return (degrees + (0,) * n_phones)[:n_phones]


@lru_cache(maxsize=4096)
def _parts(label: str) -> tuple[int, bool, bool, int]:
    """Return the degree of a label's IPA mark, whether it is a phone, whether a vowel, and its ARPAbet digit."""
    mark = _MARK.search(label)
    degree = IPA_STRESS.index(mark[1]) + 1 if mark else 0
    return degree, bool(label.strip(IPA_STRESS)), is_vowel(plain_phone(label)), arpabet_stress(label)
