"""Folders of recordings of single words, whose names say the word and the speaker."""

from pathlib import Path
from typing import Literal, NamedTuple

from streamunits.corpora.folders import DIGITS, audio_files
from streamunits.errors import InputError
from streamunits.formats.lexicon import spelling

Layout = Literal["auto", "names", "folders"]

_DIGIT_WORDS = {str(digit): DIGITS[digit] for digit in range(10)}
_TAKE_MARKS = ("NO", "nohash")  # between speaker and take, in the Arabic and the English Speech Commands


class WordClip(NamedTuple):
    """One word, said once."""

    word: str
    speaker: str
    path: Path


def read_word_clips(folder: Path, layout: Layout = "auto") -> list[WordClip]:
    """Read clips whose "names" are `WORD_SPEAKER_NUMBER`, or that lie in "folders" as `WORD/SPEAKER_…`.

    A word that is one digit stands for its English name. Folders of background noise are left out.
    """
    paths = [path for path in audio_files(folder) if path.parent.name.strip("_") != "background_noise"]
    together, clips = len({path.parent for path in paths}) == 1, []
    for path in paths:
        parts = path.stem.rsplit("_", 2)
        if (_layout(path, parts, together or path.parent == folder) if layout == "auto" else layout) == "folders":
            word, speaker = path.parent.name, path.stem.partition("_")[0] * (len(parts) > 1)
        elif len(parts) == 3:
            word, speaker = parts[:2]
        else:
            raise InputError(f"{path}: a clip is named WORD_SPEAKER_NUMBER, or lies in a folder named for its word")
        clips.append(WordClip(_DIGIT_WORDS.get(word, spelling(word)), speaker, path))
    return clips


def _layout(path: Path, parts: list[str], unsorted: bool) -> Layout:
    """Guess a clip's layout. `unsorted` means that its folder is the top one, or the only one, so names no word."""
    if len(parts) == 3 and parts[1] in _TAKE_MARKS:
        return "folders"
    if unsorted or len(parts) < 3:
        return "names" if unsorted else "folders"
    if parts[0] in _DIGIT_WORDS or path.parent.name in parts[:2]:
        return "names"
    raise InputError(
        f'{path}: its word may be {parts[0]!r} or {path.parent.name!r}; say which with layout = "names" or "folders"'
    )
