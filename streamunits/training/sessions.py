"""Choose the utterances to train on, and group them into sessions of about 45 s of one speaker."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from streamunits.audio import RATE, is_voiced
from streamunits.audio.cutter import cut
from streamunits.corpora import Skipped, Utterance
from streamunits.errors import InputError
from streamunits.features import FrontEnd, Normaliser
from streamunits.features.music import is_music

Session = list[Utterance]
Timed = list[tuple[Utterance, float]]  # with their seconds

SHORTEST_SECONDS, LONGEST_SECONDS = 0.2, 60.0
_SESSION_SECONDS = 45.0
_HELD_OUT_ONE_IN = 12


@dataclass(frozen=True)
class Split:
    """The training sessions, and the held-out sessions on which the decoding scales are chosen."""

    training: list[Session]
    held_out: list[Session]


def split_corpus(items: Iterable[Utterance | Skipped], hours: float | None, skip: Callable[[Skipped], None]) -> Split:
    """Hold out one speaker in twelve, and keep about `hours` of the others' speech, spread over all of them."""
    timed = _usable(items, lambda said: [(said, _usable_seconds(said))], skip)
    if len(timed) < 2:
        raise InputError("training needs at least two utterances with both audio and a transcript")
    # With one voice, or none named, utterances are held out instead.
    named = len({utterance.speaker for utterance, _ in timed}) > 1
    keys = [utterance.speaker if named else number for number, (utterance, _) in enumerate(timed)]
    distinct = list(dict.fromkeys(keys))
    held = set(distinct[min(_HELD_OUT_ONE_IN // 2 - 1, len(distinct) - 1) :: _HELD_OUT_ONE_IN])
    training = [pair for pair, key in zip(timed, keys, strict=True) if key not in held]
    held_out = [pair for pair, key in zip(timed, keys, strict=True) if key in held]
    fraction = _fraction_to_keep(training, hours)
    return Split(_thinned(_sessions(training), fraction), _thinned(_sessions(held_out), fraction))


def untranscribed_sessions(
    items: Iterable[Utterance | Skipped], hours: float | None, skip: Callable[[Skipped], None]
) -> list[Session]:
    """Keep about `hours` of the pieces that a recogniser would learn from. Any transcripts are dropped."""
    if not (timed := _usable(items, _pieces, skip)):
        raise InputError("training needs some speech, and none was found")
    return _thinned(_sessions(timed), _fraction_to_keep(timed, hours))


def _usable(
    items: Iterable[Utterance | Skipped], parts: Callable[[Utterance], Timed], skip: Callable[[Skipped], None]
) -> Timed:
    """Return the parts of all the utterances that can be used, in order of speaker."""
    timed = []
    for item in items:
        if isinstance(item, Skipped):
            skip(item)
            continue
        try:
            if not item.is_audio or item.feed:
                raise InputError(f"{item.path}: a phone transcript, lattice or feed has no audio to train on")
            timed += parts(item)
        except InputError as error:
            skip(Skipped(item.id, str(error)))
    return sorted(timed, key=lambda pair: pair[0].speaker or "")


def _pieces(utterance: Utterance) -> Timed:
    timed, music = [], False
    for piece in cut(utterance.audio()):
        start, seconds = utterance.start_seconds + piece.start_seconds, len(piece.samples) / RATE
        if not (music := is_music(piece, music)) and seconds >= SHORTEST_SECONDS and is_voiced(piece.samples):
            bare = replace(utterance, start_seconds=start, end_seconds=start + seconds, words=None, times=None)
            timed.append((bare, seconds))
    if not timed:
        raise InputError(f"{utterance.path}: no speech was found in {utterance.id}")
    return timed


def _fraction_to_keep(timed: Timed, hours: float | None) -> float:
    return 1.0 if hours is None else min(1.0, hours * 3600 / sum(seconds for _, seconds in timed))


def _thinned(sessions: list[Session], fraction: float) -> list[Session]:
    return [
        sessions[place]
        for place in np.linspace(0, len(sessions) - 1, max(1, round(fraction * len(sessions))), dtype=int)
    ]


def _usable_seconds(utterance: Utterance) -> float:
    seconds = utterance.audio().seconds
    if not utterance.words:
        raise InputError(f"{utterance.path}: no transcript for {utterance.id}")
    if not SHORTEST_SECONDS <= seconds <= LONGEST_SECONDS:
        raise InputError(
            f"{utterance.path}: {utterance.id} lasts {seconds:.1f} s, "
            f"and training takes utterances of {SHORTEST_SECONDS:g} to {LONGEST_SECONDS:g} s"
        )
    return seconds


def _sessions(timed: Timed) -> list[Session]:
    sessions: list[Session] = []
    for _, group in groupby(timed, lambda pair: pair[0].speaker):
        heard = _SESSION_SECONDS
        for utterance, seconds in group:
            if heard >= _SESSION_SECONDS:
                sessions.append([])
                heard = 0.0
            sessions[-1].append(utterance)
            heard += seconds
    return sessions


def typical_voice(sessions: list[Session], front_end: FrontEnd) -> Normaliser:
    """Return the initial feature normalisation: the average mean and variance of up to 60 sessions."""
    if not front_end.acoustic:
        return Normaliser()
    normalisers = []
    for session in sessions[:: -(-len(sessions) // 60)]:
        normalisers.append(Normaliser())
        front_end.normalise(front_end.analyse(session[0].audio().samples()), normalisers[-1])
    return Normaliser(*np.mean([(own.mean, own.variance) for own in normalisers], axis=0))
