"""Read phone transcripts, which have one utterance on each line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.labels import is_silence, plain_phone, plain_phones, split_ipa, written_phones
from streamunits.formats.lexicon import ARPABET
from streamunits.formats.listing import Listing
from streamunits.formats.reading import Reading
from streamunits.formats.stored import Stored
from streamunits.formats.stress import is_marked, stress_of_labels, stress_of_word
from streamunits.formats.text import read_blocks
from streamunits.formats.utterance import Skipped, Utterance
from streamunits.symbols import SILENCE

LONGEST_LINE = 1_000_000  # phones

# If this many lines each begin with a label that is found nowhere else, those labels are ids and not phones.
_LINES_THAT_PROVE_IDS = 8
_MOST_LONG_PHONES = 0.4  # the share of a transcript's phones that may have three letters or more


def read_transcript(path: Path, reading: Reading) -> Listing:
    """List the utterances of a transcript in any of four formats.

    "phones" has spaces between phones, and "keyed" has an id before them. "chars" has spaces between words, and
    "tagged" is wordseg's text. What a label means can depend on the file's other labels, so the whole file is scanned
    here, and its lines are parsed later.
    """
    format, labels, is_ascii, marked = reading.format, set[str](), True, False
    blocks, first_line = [], 1
    for block in read_blocks(path):
        if format == "chars":
            is_ascii, marked = is_ascii and block.isascii(), marked or is_marked(block.split("\n"))
        else:
            for text in block.split("\n") if format == "keyed" else [block]:
                labels.update(_labels(text, format))
        blocks.append(Stored((first_line, block)))
        first_line += block.count("\n") + 1
    marked = (marked and not is_ascii) or is_marked(labels)
    return Listing.of_stored(blocks, _TranscriptParser(path, format, written_phones(labels), is_ascii, marked).parse)


class _TranscriptParser:
    """Parses the lines of one file. `phones` has the phone of each label, and `marked` says if stress is marked."""

    def __init__(self, path: Path, format: str, phones: dict[str, str], is_ascii: bool, marked: bool) -> None:
        self._path, self._format, self._phones, self._marked = path, format, phones, marked
        self._labels_are_phones = all(label == phone for label, phone in phones.items())
        # ASCII alphabets, such as Brent's, use digits and punctuation as phones.
        self._split_word = tuple if is_ascii else split_ipa

    def parse(self, block: tuple[int, str]) -> Iterator[Utterance | Skipped]:
        """Yield the utterances in a block of lines, which comes with the number of its first line."""
        (first_line, text), path, format, stem = block, self._path, self._format, self._path.stem
        for number, line in enumerate(text.split("\n"), first_line):
            name, spelled = f"{stem}-{number}", None
            if format == "chars":
                words = line.split(maxsplit=4 * LONGEST_LINE)
                spelled = tuple(filter(None, [self._split_word(word[: 4 * LONGEST_LINE]) for word in words]))
            elif format == "tagged":
                spelled = tuple(filter(None, map(_tagged_word, repeat(self), _tagged_parts(line))))
            phones = self.phones_of(_labels(line, format)) if spelled is None else tuple(chain.from_iterable(spelled))
            if format == "keyed" and line.strip():
                name = line.split(maxsplit=1)[0]
                if not phones:
                    yield Skipped(name, f"{path}, line {number}: {name} has no phones")
            if len(phones) > LONGEST_LINE:
                yield Skipped(name, f"{path}, line {number}: longer than the limit of {LONGEST_LINE:,} phones")
            elif phones:
                if spelled and SILENCE in phones:  # silence is not part of any word
                    spelled = tuple(filter(None, (tuple(p for p in word if p != SILENCE) for word in spelled)))
                stress = _stress(line, format) if self._marked else None
                yield Utterance(name, path, phones=phones, spelled=spelled, stress=stress)

    def phones_of(self, labels: list[str]) -> tuple[str, ...]:
        """Return the phones that some of the file's labels stand for."""
        return tuple(labels if self._labels_are_phones else filter(None, map(self._phones.__getitem__, labels)))


@lru_cache(maxsize=4096)  # one cache for all files, so that it does not grow with their number
def _tagged_word(parser: _TranscriptParser, word: str) -> tuple[str, ...]:
    return parser.phones_of(word.split())


def _stress(line: str, format: str) -> tuple[int, ...]:
    if format == "chars":
        return tuple(chain.from_iterable(map(stress_of_word, line.split())))
    return stress_of_labels(_labels(line, format))


def split_characters(word: str) -> tuple[str, ...]:
    """Split one word as a "chars" file that held only it would be split."""
    return tuple(word) if word.isascii() else split_ipa(word)


def tagged_words(line: str) -> list[list[str]]:
    """Return the labels of each word in a line of wordseg's tagged text."""
    return [word.split() for word in _tagged_parts(line)]


def _tagged_parts(line: str) -> list[str]:
    return line.replace(";esyll", " ").split(";eword")


def _labels(line: str, format: str) -> list[str]:
    if format == "tagged":
        line = line.replace(";esyll", " ").replace(";eword", " ")
    return line.split(maxsplit=4 * LONGEST_LINE)[format == "keyed" :]


def untagged_format(path: Path, lines: Sequence[str]) -> str:
    """Decide from a file's first lines whether its format is "keyed" or "phones".

    A file that seems to hold words is refused, because they could be ordinary spelling, or syllables, or phones.
    """
    rows = [fields for line in lines if (fields := line.split())]
    keyed = _begin_with_ids(rows)
    phones = [phone for row in rows for label in row[keyed:] if (phone := plain_phone(label)) != SILENCE]
    long = [phone for phone in phones if len(split_ipa(phone)) > 2 and "_" not in phone]
    if len(long) > _MOST_LONG_PHONES * len(phones):
        raise InputError(
            f"{path}: seems to hold words, such as {max(long[:20], key=len)[:40]!r}; pass --format chars if each "
            f"character is a phone, or --format {'keyed' if keyed else 'phones'} if spaces part the phones"
        )
    return "keyed" if keyed else "phones"


def _begin_with_ids(rows: list[list[str]]) -> bool:
    """Tell whether the first label of each line is an id: unlike the phones, and never used as one."""
    firsts, others = {row[0] for row in rows}, Counter(plain_phone(label) for row in rows for label in row[1:])
    if not others or any(is_silence(first) or plain_phone(first) in others for first in firsts):
        return False
    phones, distinct = others.keys() - {SILENCE}, len(firsts) == len(rows)
    longest = max((len(split_ipa(phone)) for phone in phones), default=0)
    # Phones recur, whereas the syllables in a list of made-up words need not.
    if distinct and len(rows) >= _LINES_THAT_PROVE_IDS and longest <= 3 and others.total() >= 3 * len(others):
        return True
    most_digits = max([*map(_n_digits, phones), 0 if distinct and len(rows) > 1 else 1])
    arpabet = longest == 2 and phones <= ARPABET
    return all(
        (distinct and len(split_ipa(first)) > max(longest, 3))
        or _n_digits(plain_phone(first)) > most_digits
        or (arpabet and distinct and not first.isupper() and plain_phones([first])[first] != SILENCE)
        for first in firsts
    )


def _n_digits(label: str) -> int:
    return sum(map(str.isdecimal, label))
