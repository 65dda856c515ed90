"""The rules that all formats share: which labels mean silence, and how a word in IPA is split into phones."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from streamunits.symbols import SILENCE

_SILENT = re.compile(
    r"|!?sil|sp|spn|nsn|pau|h#|!(enter|exit|sent_start|sent_end)|\+.+\+|\[.+\]|<[^<>]+>|\{\w\w+\}"
    r"|[<>]|\(\.+\)|\(\(.*\)\)",  # MAUS's edges and its pauses in IPA, and FAVE's unclear speech
    re.IGNORECASE,
)
# MAUS also writes # for a pause. In a file that has none of these, # could be a phone, as it is in Brent's alphabet.
_MAUS_SILENCES = frozenset({"<p:>", "<p>", "<usb>", "<nib>", "<", ">"})
# FAVE's breath, cough, laugh, lip smack and noise. Outside ARPAbet they could be phones.
_FAVE_NOISES = frozenset({"br", "cg", "lg", "ls", "ns"})
# Kaldi's marks of a phone's place in its word would give the boundaries away.
_WORD_POSITION = re.compile(r"(?<=[^_])_[BEIS]$")
_ARPABET_STRESS = re.compile(r"^(A[AEHOWXY]|AXR|E[HRY]|I[HXY]|O[WY]|U[HWX])([012])$")
_IN_CONTEXT = re.compile(r"([^-+]+-)?([^-+]+)(\+[^-+]+)?")

IPA_STRESS = "\u02c8\u02cc"
_SYLLABLE_BREAKS = IPA_STRESS + ".|‖"
_PROSODY = str.maketrans(_SYLLABLE_BREAKS, "." * len(_SYLLABLE_BREAKS), "‿\u2040↗↘↑↓ꜛꜜ")
_LENGTHS = "\u02d0\u02d1"
_TIE_BARS = "\u035c\u0361"
_SUPERSCRIPT_NASALS = "ᵐᶬⁿᶯᶮᵑᶰ"
_VOWELS = "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏ"
_CHARACTER_OR_TONE = re.compile(r"[1-5]{2,}|.")


def is_silence(label: str) -> bool:
    """Tell whether a phone's or a word's label names silence or noise."""
    return plain_phone(label) == SILENCE


@lru_cache(maxsize=4096)
def plain_phone(label: str) -> str:
    """Map the usual names of silence and noise to `SIL`, and drop marks of word position and stress.

    >>> [plain_phone(label) for label in ("AH0_B", "sil", "+BREATH+", "<p:>", "t_s")]
    ['AH', 'SIL', 'SIL', 'SIL', 't_s']
    """
    label = _WORD_POSITION.sub("", label.strip())
    return SILENCE if _SILENT.fullmatch(label) else _ARPABET_STRESS.sub(r"\1", label.strip(IPA_STRESS) or label)


def arpabet_stress(label: str) -> int:
    """Return the digit of an ARPAbet vowel, and 0 for any other label."""
    return int(found[2]) if (found := _ARPABET_STRESS.match(_WORD_POSITION.sub("", label.strip()))) else 0


def is_vowel(phone: str) -> bool:
    """Tell whether a phone of IPA or ARPAbet can carry stress: a vowel, or a consonant that is marked as syllabic."""
    return not set(_VOWELS + "AEIOUᵻ\u0329\u030d").isdisjoint(unicodedata.normalize("NFD", phone)) and phone != SILENCE


def plain_phones(labels: Iterable[str]) -> dict[str, str]:
    """Map each of a file's labels to its phone. The meaning of some labels depends on the file's other labels.

    >>> plain_phones(["AH1", "lg"]), plain_phones(["k-a+t", "a-t"])
    ({'AH1': 'AH', 'lg': 'SIL'}, {'k-a+t': 'a', 'a-t': 't'})
    """
    phones = {label: plain_phone(label) for label in dict.fromkeys(labels)}
    contexts = {label: found for label, phone in phones.items() if (found := _IN_CONTEXT.fullmatch(phone))}
    if any(found[1] and found[3] for found in contexts.values()):  # HTK's triphones
        phones |= {label: plain_phone(found[2]) for label, found in contexts.items()}
    if all(phone.isupper() or phone in _FAVE_NOISES for phone in phones.values()):
        phones |= {label: SILENCE for label, phone in phones.items() if phone in _FAVE_NOISES}
    if "#" in phones and not _MAUS_SILENCES.isdisjoint(phones):
        phones["#"] = SILENCE
    return phones


def written_phones(labels: Iterable[str]) -> dict[str, str]:
    """Map each of a transcript's labels to its phone. A stress mark that stands alone maps to an empty string."""
    return {label: phone if label.strip(IPA_STRESS) else "" for label, phone in plain_phones(labels).items()}


@lru_cache(maxsize=16384)
def split_ipa(word: str) -> tuple[str, ...]:
    """Split a word into letters, each with its diacritics, length and tone. A tie bar joins two letters.

    Marks of stress, syllables and intonation are dropped.

    >>> split_ipa("t͡ʃʰoːn"), split_ipa("a.ᵐba²¹⁴")
    (('t͡ʃʰ', 'oː', 'n'), ('a', 'ᵐb', 'a²¹⁴'))
    """
    phones: list[str] = []
    signs, leading = _CHARACTER_OR_TONE.findall(word.translate(_PROSODY)), ""
    for previous, sign, following in zip(["", *signs], signs, [*signs[1:], ""], strict=False):
        if sign == ".":
            continue
        if not _is_mark(sign):
            if phones and phones[-1][-1] in _TIE_BARS:
                phones[-1] += sign
            else:
                phones.append(leading + sign)
                leading = ""
        elif not phones or leading or (_may_lead(sign, previous == ".") and _is_consonant(following)):
            leading += sign
        else:
            phones[-1] += sign
    return tuple(phones)


def _is_mark(sign: str) -> bool:
    """Tell whether a sign is a diacritic, a length mark or a tone, and so not a phone by itself."""
    if sign.isascii():
        return sign == ":" or len(sign) > 1
    return unicodedata.category(sign) in ("Mn", "Me", "Lm", "Sk", "No") or sign in "⁻⁼"


def _may_lead(mark: str, starts_syllable: bool) -> bool:
    """Tell whether a mark belongs to a consonant after it: a raised nasal, or any raised letter after a break."""
    return mark in _SUPERSCRIPT_NASALS or (starts_syllable and mark.isalpha() and mark not in _LENGTHS)


def _is_consonant(sign: str) -> bool:
    return sign.isalpha() and not _is_mark(sign) and unicodedata.normalize("NFD", sign)[0] not in _VOWELS
