"""Pronunciation lexicons, for acoustic training and evaluation only."""

import lzma
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from os import PathLike
from pathlib import Path

from streamunits.errors import InputError
from streamunits.formats.labels import is_silence, split_ipa
from streamunits.formats.text import read_lines

Lexicon = dict[str, list[tuple[str, ...]]]

DATA = Path(__file__).parents[1] / "data"
ARPABET = frozenset(
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH".split()  # noqa: SIM905
)
_VARIANT = re.compile(r"\(\d+\)$")
_CSV = re.compile(r'"[^"]+"[,;\t]|[^\s,;]+[,;]"?[^\s\d]')  # a quoted word, or a word and then a comma or semicolon
_STRESS = re.compile(r"\b(A[AEHOWY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]\b")
# A bare 1 is a vowel of X-SAMPA, unless it has a column to itself.
_PROBABILITIES = re.compile(r"(\s+\d+\.\d+(?!\S)|\t1(?=\t[^\t]+ )){1,4}")
_COLUMN_NAME = re.compile(r"ipa|(x-?)?sampa|arpabet|phon(e|eme|etic)?s?|pron\w*|transcriptions?|words?", re.IGNORECASE)
_COMMENTS = (";;;", "# ")
_SAMPLE_LINES, _HEADING_LINES = 100, 3


def spelling(word: str) -> str:
    """Return the form in which a word is looked up."""
    return unicodedata.normalize("NFC", word).lower().replace("\u2019", "'")


def read_lexicon(path: str | PathLike[str] | None = None, words: Iterable[str] | None = None) -> Lexicon:
    """Read lines of `word PH PH …`, or CMUdict if no path is given. `words` keeps only those entries.

    Variant marks such as `word(2)`, ARPAbet stress digits and comments are dropped. Probabilities after the word, as
    Kaldi and the Montreal Forced Aligner write them, only put its likeliest pronunciation first.
    """
    wanted = None if words is None else set(map(spelling, words))
    lines = _cmudict() if path is None else read_lines(Path(path))
    if path is not None:
        _require_layout(path, lines)
    variants: dict[str, dict[tuple[str, ...], float]] = {}
    for number, line in _entries(lines):
        written, rest = _word_and_rest(line)
        word = (_VARIANT.sub("", written) if written[-1] == ")" else written).lower().replace("\u2019", "'")
        if wanted is None or word in wanted:
            probability, phones = _pronunciation(f"{path}, line {number}", line, rest)
            variants.setdefault(word, {}).setdefault(phones, probability)
    return {word: sorted(own, key=own.__getitem__, reverse=True) for word, own in variants.items()}


def _entries(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Yield the lines that are neither blank nor comments, with their numbers."""
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip() and not line.startswith(_COMMENTS))


def _word_and_rest(line: str) -> tuple[str, str]:
    """Split an entry after its word, which may contain spaces only if a tab follows it and the phones have spaces."""
    if "\t" in line:
        phrase, _, rest = line.strip().partition("\t")
        if " " in rest.partition(" #")[0].strip():
            return phrase.strip(), f"\t{rest}"
    word = line.split(maxsplit=1)[0]
    return word, line.lstrip()[len(word) :]


def _pronunciation(where: str, line: str, rest: str) -> tuple[float, tuple[str, ...]]:
    """Return the probability and the phones in the `rest` of a line, which follows its word."""
    rest = _STRESS.sub(r"\1", rest.partition(" #")[0])
    numbers = _PROBABILITIES.match(rest)
    rest = rest[numbers.end() if numbers else 0 :].strip()
    if not rest:
        raise InputError(f"{where}: expected a word and then its phones, not {line!r}")
    if "\t" in rest and any(" " in cell.strip() for cell in rest.split("\t")):
        raise InputError(f"{where}: has a column besides the word and its phones; remove it")
    return float(numbers[0].split()[0]) if numbers else 1.0, tuple(rest.split())


def _require_layout(path: str | PathLike[str], lines: list[str]) -> None:
    """Refuse a file whose first lines look like CSV, have the word last, or include a title or a header."""
    entries = list(islice(_entries(lines), _SAMPLE_LINES))
    for holds, fault in (
        (_CSV.match, "seems to be CSV; put a tab or space after each word, and no quotes"),
        (_ends_with_word, "seems to have the phones before the word; the word must come first"),
    ):
        if 2 * len(numbers := [number for number, line in entries if holds(line)]) > len(entries):
            raise InputError(f"{path}, line {numbers[0]}: {fault}")
    rows = [(number, line.split()[0], _labels(line)) for number, line in entries]
    later = [phone for _, _, phones in rows[1:] for phone in phones]
    # If the labels are phones, a long one that occurs only once is probably a word of a title. Syllables may be long.
    of_phones = 2 * sum(_n_letters(phone) <= 2 for phone in later) > len(later)
    counts = Counter(phone for _, _, phones in rows for phone in phones)
    for number, word, phones in rows[:_HEADING_LINES]:
        if is_silence(word) or phones == [word]:
            continue
        line = lines[number - 1]
        _pronunciation(f"{path}, line {number}", line, _word_and_rest(line)[1])  # even if its word is not wanted
        lone = [phone for phone in phones if counts[phone] == 1]
        wordy = any(_COLUMN_NAME.fullmatch(label) or (of_phones and _is_long(label)) for label in lone)
        if wordy and 2 * len(lone) > len(phones):
            raise InputError(
                f"{path}, line {number}: seems to be a title or a header, not a word and its phones; "
                "remove it, or begin it with '# '"
            )


def _labels(line: str) -> list[str]:
    """Return the fields after the first, without numbers or a comment."""
    rest = line.partition(" #")[0].lstrip().removeprefix(line.split()[0])
    return (rest[numbers.end() :] if (numbers := _PROBABILITIES.match(rest)) else rest).split()


def _ends_with_word(line: str) -> bool:
    """Tell whether a line looks like phones and then a word."""
    *first, last = _STRESS.sub(r"\1", line.partition(" #")[0]).split() or [""]
    if len(first) < 2:
        return False
    if ARPABET.issuperset(first) and last not in ARPABET:
        return True
    short = all(_n_letters(label) <= 2 and not _is_syllabic_script(label) for label in first)
    return short and (_n_letters(last) > 2 or line.strip().split("\t")[1:] == [last])


def _is_syllabic_script(label: str) -> bool:
    """Tell whether a label is in Chinese, Japanese or Korean writing, in which a word is as short as a phone."""
    return unicodedata.east_asian_width(label[0]) == "W"


def _is_long(label: str) -> bool:
    """Tell whether a label is too long for a phone. One with a digit or an underscore, or a silence, never is."""
    return _n_letters(label) > 3 and not (re.search(r"[\d_]", label) or is_silence(label))


def _n_letters(label: str) -> int:
    return sum(phone[0].isalpha() for phone in split_ipa(label))


@cache
def _cmudict() -> list[str]:
    return lzma.decompress((DATA / "cmudict.dict.xz").read_bytes()).decode().splitlines()
