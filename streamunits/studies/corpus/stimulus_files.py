"""A `[corpus]` of the kind "stimuli": the user's own files, in any format that `learn` reads."""

import os
import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field

from streamunits.corpora import Utterance, read_whole
from streamunits.errors import InputError
from streamunits.evaluation import Reference
from streamunits.files import sha256
from streamunits.lattice.graph import PHONES_PER_SECOND
from streamunits.stimuli.silences import trim_to
from streamunits.stimuli.stimulus import Stimulus
from streamunits.studies.cache import digest
from streamunits.studies.corpus.base import CorpusWithLexicon, ResponseSettings
from streamunits.studies.corpus.material import Material
from streamunits.studies.paths import Places, matching
from streamunits.studies.sections import Seconds, Section

_Path = Annotated[str, Field(min_length=1)]
Paths = Annotated[list[_Path], Field(min_length=1), BeforeValidator(lambda own: [own] if type(own) is str else own)]

_LINE_PAUSE_SECONDS = 0.5
_MOST_PAIRS = 100_000
_ONE_VOICE = "stimuli"  # the speaker of files that name none


class StimuliTest(ResponseSettings):
    """A test that pairs every target with every foil, or else has only the `pairs` that are listed."""

    targets: Paths | None = None
    foils: Paths | None = None
    pairs: Annotated[list[Annotated[list[_Path], Field(min_length=2, max_length=2)]], Field(min_length=1)] | None = None

    def overlaid(self, own: "StimuliTest") -> "StimuliTest":
        """Return this test with a list's changes. Pairs override targets and foils, and vice versa."""
        replaced = ("targets", "foils") if own.pairs else ("pairs",) if own.targets or own.foils else ()
        return self.model_copy(update=dict.fromkeys(replaced) | own.model_dump(exclude_unset=True))


class StimulusList(Section):
    """One counterbalanced list: the exposure and the test that some of the participants get."""

    exposure: Paths | None = None
    test: StimuliTest = StimuliTest()


class _FileStimulus(NamedTuple):
    """An utterance that was read from a file, its stimulus, and its start and end in the file if known."""

    utterance: Utterance
    said: Stimulus
    start: float
    end: float | None


class Stimuli(StimulusList, CorpusWithLexicon):
    """The user's own files. Trial n takes the nth of the `lists`, and after the last they start again.

    Whatever a list leaves out is taken from the corpus's own settings.
    """

    kind: Literal["stimuli"]
    lists: list[StimulusList] = []
    pause: Seconds | None = None  # after each utterance of the exposure
    phones_per_second: Annotated[float, Field(ge=0.1, le=1000)] = PHONES_PER_SECOND  # of phones that have no times
    # The options of `learn` for reading.
    format: str = "auto"
    symbols: str | None = None
    tier: str | None = None
    speakers: str | None = None
    frame_seconds: float | None = None
    acoustic_scale: float | None = None

    def variant(self, places: Places, number: int) -> int:
        """Return the index of the list that a trial hears."""
        return (number - 1) % max(len(self.lists), 1)

    def material(self, places: Places, rng: random.Random, variant: int = 0) -> Material:
        """Read one list's files."""
        own = self.lists[variant] if self.lists else self
        if not (paths := own.exposure or self.exposure):
            raise InputError("stimuli need exposure = [...], the files to be heard, in the corpus or in each list")
        exposure, test = self._read(paths, places), self.test.overlaid(own.test)
        pairs = self._pairs(test, places)
        said = [
            replace(one.said, pause=self._pause(one, after))
            for one, after in zip(exposure, [*exposure[1:], None], strict=True)
        ]
        recorded = [one for one in said if one.sounds and one.words]
        known = self._recordings(recorded, places, False, recorded) if recorded else Material([], {}, english=False)
        spelled = {"".join(word): [word] for one in exposure for word in one.utterance.spelled or ()}
        used = [*exposure, *{id(one): one for pair in pairs for one in pair}.values()]
        return replace(
            known,
            said=said,
            vocabulary=known.vocabulary | spelled,
            ordered=True,
            choices=tuple((target.said, foil.said) for target, foil in pairs),
            response=test.metric,
            contents=digest(
                [sha256(path) for path in dict.fromkeys(one.utterance.path for one in used)], list(map(_content, used))
            ),
        )

    def _pairs(self, test: StimuliTest, places: Places) -> list[tuple[_FileStimulus, _FileStimulus]]:
        if bool(test.targets) != bool(test.foils) or (test.pairs and test.targets):
            raise InputError("a test needs both targets and foils, or else only pairs")
        targets, foils = self._read(test.targets or [], places), self._read(test.foils or [], places)
        if len(targets) * len(foils) > _MOST_PAIRS:
            raise InputError(
                f"{len(targets)} targets and {len(foils)} foils make too many pairs; list them as test.pairs"
            )
        pairs = list(product(targets, foils))
        for target, foil in test.pairs or ():
            targets, foils = self._read([target], places), self._read([foil], places)
            if len(targets) != len(foils):
                raise InputError(f"test.pairs: {target} holds {len(targets)} items, but {foil} holds {len(foils)}")
            pairs += zip(targets, foils, strict=True)
        return pairs

    def _read(self, patterns: Sequence[str], places: Places) -> list[_FileStimulus]:
        options = self.model_dump(include={"tier", "speakers", "frame_seconds", "acoustic_scale"}, exclude_none=True)
        options |= {
            key: str(places.study / path)
            for key, path in self.model_dump(include={"symbols", "lexicon"}).items()
            if path
        }
        stimuli = []
        for path in (places.study / name for pattern in patterns for name in matching(places.study, pattern)):
            if not path.exists():
                raise InputError(f"{path}: no such file or folder; the paths of stimuli start at the study file")
            utterances = read_whole(path, self.format, **options)
            files = [one.path for one in utterances]
            shared = len(set(files)) < len(files)
            for one in utterances:
                name = _relative_name(one.path, places.study)
                stimuli.append(
                    self._stimulus(one, f"{name}:{one.id.removeprefix(f'{one.path.stem}-')}" if shared else name)
                )
        return stimuli

    def _stimulus(self, utterance: Utterance, name: str) -> _FileStimulus:
        reference = Reference.of(utterance)
        said = Stimulus(
            reference.words if reference else (), utterance.speaker or _ONE_VOICE, name=name, pause=0.0, id=utterance.id
        )
        if utterance.is_audio:
            return _FileStimulus(
                utterance, replace(said, sounds=(utterance,)), utterance.start_seconds, utterance.end_seconds
            )
        said = replace(said, spelled=utterance.spelled, stress=utterance.stress)
        if not utterance.lattices:
            return _FileStimulus(
                utterance, replace(said, phones=utterance.phones, phones_per_second=self.phones_per_second), 0.0, None
            )
        pieces = utterance.lattices()
        start, end = float(pieces[0].node_seconds[0]), float(pieces[-1].node_seconds[-1])
        return _FileStimulus(utterance, replace(said, lattices=tuple(trim_to(pieces, start, end))), start, end)

    def _pause(self, one: _FileStimulus, after: _FileStimulus | None) -> float:
        """Return the silence after a stimulus. Consecutive segments of one file keep the gap between them."""
        if after and after.utterance.path == one.utterance.path and one.end is not None and after.start >= one.end:
            return after.start - one.end
        return _LINE_PAUSE_SECONDS * bool(one.said.phones) if self.pause is None else self.pause


def _relative_name(path: Path, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # on Windows, there is no relative path to another drive
        return path.as_posix()


def _content(stimulus: _FileStimulus) -> object:
    """Return what was read for a stimulus, which may also depend on a symbol table or a list of segments."""
    said = stimulus.said
    arcs = [
        (
            piece.phones,
            *(
                own.tobytes()
                for own in (piece.node_seconds, piece.sources, piece.targets, piece.labels, piece.log_weights)
            ),
        )
        for piece in said.lattices
    ]
    return said.name, said.speaker, said.phones, stimulus.start, stimulus.end, digest(arcs)
