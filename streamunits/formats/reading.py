"""The options of the readers."""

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
    rate: int | None = None  # of raw PCM on standard input
    symbols: str | None = None  # the names of Kaldi's labels, or of the columns of posteriors
    frame_seconds: float = 0.01  # of those
    acoustic_scale: float | None = None  # of lattices' scores
    tier: str | None = None  # the TextGrid or ELAN tiers to read, with commas between
    speakers: str | None = None  # whom to hear, with commas between
    lexicon: str | None = None  # pronounces CHAT that has no phone tier
    referents: str | None = None  # the things in view, by utterance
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
        """Return the table that was named, or else the only one of the usual names beside a file."""
        if self.symbols:
            return Path(self.symbols)
        found = [table for name in SYMBOL_TABLES if (table := file_named(beside.parent, name))]
        if len(found) > 1 and folded(found[0].name) != SYMBOL_TABLES[0]:
            raise InputError(f"{beside}: both {found[0].name} and {found[1].name} may name its labels; pass --symbols")
        return found[0] if found else None
