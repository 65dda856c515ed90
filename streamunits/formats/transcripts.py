"""Phone transcripts: one utterance a line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.labels import is_silence, plain_phone, plain_phones, split_ipa, written_phones
from streamunits.formats.lexicon import ARPABET
from streamunits.formats.reading import Reading
from streamunits.formats.stress import is_marked, stress_of_labels, stress_of_word
from streamunits.formats.text import read_lines
from streamunits.formats.utterance import Skipped, Utterance
from streamunits.symbols import SILENCE

LONGEST_LINE = 1_000_000  # phones

_LINES_THAT_PROVE_IDS = 8  # so many lines do not each begin with a phone that is found nowhere else
_MOST_LONG_PHONES = 0.4  # the share of a transcript's phones that may have three letters or more


def read_transcript(path: Path, reading: Reading) -> Iterator[Utterance | Skipped]:
    """Read "phones" with spaces between, or "keyed" by an id; "chars" with spaces between words; or "tagged" text."""
    lines, format, stem = read_lines(path), reading.format, path.stem
    # ASCII alphabets, such as Brent's, use digits and punctuation as phones.
    split_word = tuple if all(map(str.isascii, lines)) else split_ipa
    labels = set() if format == "chars" else {label for line in lines for label in _labels(line, format)}
    plain = written_phones(labels)
    changed = any(label != phone for label, phone in plain.items())

    marked = is_marked(labels) if format != "chars" else split_word is split_ipa and is_marked(lines)

    def phones_of(fields: list[str]) -> tuple[str, ...]:
        return tuple(filter(None, map(plain.__getitem__, fields)) if changed else fields)

    for number, line in enumerate(lines, 1):
        name, spelled = f"{stem}-{number}", None
        if format == "chars":
            words = line.split(maxsplit=4 * LONGEST_LINE)
            spelled = tuple(filter(None, (split_word(word[: 4 * LONGEST_LINE]) for word in words)))
        elif format == "tagged":
            spelled = tuple(filter(None, map(phones_of, tagged_words(line))))
        phones = phones_of(_labels(line, format)) if spelled is None else tuple(chain.from_iterable(spelled))
        if format == "keyed" and line.strip():
            name = line.split(maxsplit=1)[0]
            if not phones:
                yield Skipped(name, f"{path}, line {number}: {name} has no phones")
        if len(phones) > LONGEST_LINE:
            yield Skipped(name, f"{path}, line {number}: longer than the limit of {LONGEST_LINE:,} phones")
        elif phones:
            if spelled and SILENCE in phones:  # it is no part of a word
                spelled = tuple(filter(None, (tuple(p for p in word if p != SILENCE) for word in spelled)))
            stress = _stress(line, format) if marked else None
            yield Utterance(name, path, phones=phones, spelled=spelled, stress=stress)


def _stress(line: str, format: str) -> tuple[int, ...]:
    if format == "chars":
        return tuple(chain.from_iterable(map(stress_of_word, line.split())))
    return stress_of_labels(_labels(line, format))


def split_characters(word: str) -> tuple[str, ...]:
    """Split one word as a "chars" file that held only it would be split."""
    return tuple(word) if word.isascii() else split_ipa(word)


def tagged_words(line: str) -> list[list[str]]:
    """Return the labels of each word in a line of wordseg's tagged text."""
    return [word.split() for word in line.replace(";esyll", " ").split(";eword")]


def _labels(line: str, format: str) -> list[str]:
    if format == "tagged":
        line = line.replace(";esyll", " ").replace(";eword", " ")
    return line.split(maxsplit=4 * LONGEST_LINE)[format == "keyed" :]


def untagged_format(path: Path, lines: Sequence[str]) -> str:
    """Tell "keyed" from "phones" by a file's first lines. Words are refused, as they could be spelling or syllables."""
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
