"""The evaluation sets, and their phone error rates."""

import argparse
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import streamunits as su
from streamunits.acoustic import AcousticModel
from streamunits.corpora import Utterance, read_lexicon, read_whole
from streamunits.corpora.folders import DIGITS
from streamunits.evaluation import PhoneErrors, phone_errors
from streamunits.features import Neural
from streamunits.stimuli import strings


class Clip(NamedTuple):
    samples: np.ndarray
    speaker: str | None
    words: tuple[str, ...]

    @property
    def seconds(self) -> float:
        return len(self.samples) / su.audio.RATE


@dataclass(frozen=True)
class RememberedNeural(Neural):
    """Runs the encoder once for each piece. Its output depends on nothing else, so every condition can share it."""

    seen: dict = field(default_factory=dict, compare=False)

    def analyse(self, samples, warp=1.0):
        key = hash(samples.tobytes())
        if key not in self.seen:
            self.seen[key] = super().analyse(samples, warp)
        return self.seen[key]


def remembering(name: str) -> AcousticModel:
    model = AcousticModel.load(name)
    if isinstance(model.front_end, Neural):
        return replace(model, front_end=RememberedNeural(model.front_end.encoder, model.front_end.layer))
    return model


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the corpora")
    return parser


def load(corpus: Iterable[Utterance]) -> list[Clip]:
    return [Clip(said.audio().samples(), said.speaker, tuple(map(str.lower, said.words or ()))) for said in corpus]


def an4(data: Path) -> list[Utterance]:
    """The 948 utterances of AN4's training part, in its own order."""
    return [said for said in read_whole(data / "an4") if "an4_clstk" in said.path.parts]


def digit_strings(corpus: Iterable[Utterance]) -> list[Utterance]:
    return [said for said in corpus if {word.lower() for word in said.words or ()} <= set(DIGITS)]


def fsdd_strings(data: Path, seed: int = 0) -> list[Clip]:
    return [
        Clip(np.concatenate([clip.audio().samples() for clip in said.sounds]), said.speaker, said.words)
        for said in strings.fsdd_strings(data / "fsdd" / "recordings", strings.LENGTHS, random.Random(seed))
    ]


def shuffled(clips: Sequence[Clip], seed: int = 0) -> list[Clip]:
    return random.Random(seed).sample(clips, len(clips))


def unnamed(clips: Iterable[Clip]) -> list[Clip]:
    return [clip._replace(speaker=None) for clip in clips]


def errors_by_clip(recognizer: su.Recognizer, clips: Sequence[Clip]) -> list[PhoneErrors]:
    """Decode every clip. One with a word that CMUdict lacks is heard, but has no reference to be scored against.

    A learner that teaches the recogniser learns from each clip.
    """
    lexicon, errors = read_lexicon(words={word for clip in clips for word in clip.words}), []
    for clip in clips:
        lattices = list(recognizer.stream(clip.samples, speaker=clip.speaker))
        for lattice in lattices if isinstance(recognizer.teacher, su.Learner) else ():
            recognizer.teacher.learn_one(lattice)
        heard = [phone for lattice in lattices for phone in lattice.best_path()]
        errors.append(phone_errors(heard, clip.words, lexicon) if lexicon.keys() >= set(clip.words) else PhoneErrors())
    return errors


def error_percent(errors: Iterable[PhoneErrors]) -> float:
    return 100 * sum(errors, PhoneErrors()).rate


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
