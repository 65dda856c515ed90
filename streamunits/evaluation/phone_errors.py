"""Phone error rate against transcribed words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamunits.corpora import Lexicon
from streamunits.errors import InputError
from streamunits.formats.lexicon import spelling
from streamunits.symbols import SILENCE


@dataclass(frozen=True)
class PhoneErrors:
    """The number of edits and of reference phones. The counts of several utterances can be added with `+`."""

    edits: int = 0
    phones: int = 0

    def __add__(self, other: "PhoneErrors") -> "PhoneErrors":
        return PhoneErrors(self.edits + other.edits, self.phones + other.phones)

    @property
    def rate(self) -> float:
        """The phone error rate, as a fraction of the reference phones."""
        return self.edits / self.phones


def phone_errors(heard: Sequence[str], words: Sequence[str], lexicon: Lexicon) -> PhoneErrors:
    """Return the edit distance to the words, each in its best-matching pronunciation, ignoring silence.

    Where pronunciations tie, the shorter reference counts, which gives the higher rate.

    >>> phone_errors(["Z", "IY", "OW"], ["zero"], {"zero": [("Z", "IH", "R", "OW"), ("Z", "IY", "R", "OW")]})
    PhoneErrors(edits=1, phones=4)
    """
    if unknown := next((word for word in words if spelling(word) not in lexicon), None):
        raise InputError(f"the lexicon has no pronunciation of {unknown!r}")
    return edit_distance([phone for phone in heard if phone != SILENCE], [lexicon[spelling(word)] for word in words])


def edit_distance(heard: Sequence[str], reference: Sequence[Sequence[Sequence[str]]]) -> PhoneErrors:
    """Return the edit distance to a reference in which each word is a list of alternative pronunciations."""
    said = np.array(heard, str)
    edit = 1 << 32  # A cost packs two counts into one integer: edits · 2³² + reference phones.
    insertions = edit * np.arange(len(said) + 1, dtype=np.int64)
    costs = insertions
    for variants in reference:
        endings = []
        for variant in variants:
            row = costs
            for phone in variant:
                row = np.append(row[0] + edit, np.minimum(row[1:] + edit, row[:-1] + edit * (said != phone))) + 1
                row = np.minimum.accumulate(row - insertions) + insertions
            endings.append(row)
        costs = np.min(endings, axis=0)
    return PhoneErrors(*divmod(int(costs[-1]), edit))
