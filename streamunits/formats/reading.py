"""The options that say how input files are read."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from streamunits.errors import InputError, require_number
from streamunits.formats.names import file_named, folded

FORMATS = (
    "auto",
    "phones",
    "keyed",
    "chars",
    "tagged",
    "timed",
    "ctm",
    "slf",
    "kaldi",
    "posteriors",
    "textgrid",
    "chat",
    "elan",
)
SYMBOL_TABLES = ("symbols.txt", "syms.txt", "phones.txt", "words.txt", "tokens.txt", "vocab.json")


@dataclass(frozen=True)
class Reading:
    """How inputs are to be read."""

    format: str = "auto"
    rate: int | None = None  # the sample rate of raw PCM on standard input
    symbols: str | None = None  # the file that names Kaldi's labels, or the columns of posteriors
    frame_seconds: float = 0.01  # the length of a frame in Kaldi's lattices and in posteriors
    acoustic_scale: float | None = None  # multiplies the acoustic scores in lattices
    tier: str | None = None  # the TextGrid or ELAN tiers to read, with commas between
    speakers: str | None = None  # the speakers to hear, with commas between
    lexicon: str | None = None  # the file that pronounces the words of a transcript that has no tier of phones
    referents: str | None = None  # the file that lists the things in view during each utterance
    run_pipes: bool = False  # whether commands in wav.scp are run

    def __post_init__(self) -> None:
        if self.format not in FORMATS:
            raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {self.format!r}")
        require_number("frame_seconds", self.frame_seconds, lambda seconds: 0 < seconds <= 1, "above 0 and at most 1")
        if self.acoustic_scale is not None:
            require_number("acoustic_scale", self.acoustic_scale, lambda scale: 0 < scale < 1e6, "more than 0")

    def hears(self, speaker: str | None) -> bool:
        """Tell whether a speaker is among those chosen, whatever the case of the name."""
        return not self.speakers or folded(speaker or "") in map(folded, self.speakers.split(","))

    def chosen_speakers(self, path: Path, present: Iterable[str | None]) -> set[str | None]:
        """Return which of a file's speakers are heard. It is an error if none is."""
        speakers = dict.fromkeys(present)
        if not (chosen := set(filter(self.hears, speakers))):
            raise InputError(f"{path}: nobody named by --speakers speaks in it; it has {list(filter(None, speakers))}")
        return chosen

    def symbol_file(self, beside: Path) -> Path | None:
        """Return the symbol table that the user named, or else the one with a usual name that lies beside a file."""
        if self.symbols:
            return Path(self.symbols)
        found = [table for name in SYMBOL_TABLES if (table := file_named(beside.parent, name))]
        if len(found) > 1 and folded(found[0].name) != SYMBOL_TABLES[0]:
            raise InputError(f"{beside}: both {found[0].name} and {found[1].name} may name its labels; pass --symbols")
        return found[0] if found else None
