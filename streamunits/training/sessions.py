"""Choose the utterances to train on, and group them into stretches of one speaker."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from streamunits.corpora import Skipped, Utterance
from streamunits.errors import InputError
from streamunits.features import FrontEnd, Normaliser

Session = list[Utterance]

SHORTEST_SECONDS, LONGEST_SECONDS = 0.2, 60.0
_SESSION_SECONDS = 45.0
_HELD_OUT_ONE_IN = 12


@dataclass(frozen=True)
class Split:
    """Held-out speakers choose the acoustic scale, and are not trained on."""

    training: list[Session]
    held_out: list[Session]


def split_corpus(items: Iterable[Utterance | Skipped], hours: float | None, skip: Callable[[Skipped], None]) -> Split:
    """Hold out one speaker in twelve, and keep about `hours` of the others' speech, spread over all of them."""
    timed = []
    for item in items:
        if isinstance(item, Skipped):
            skip(item)
            continue
        try:
            timed.append((item, _usable_seconds(item)))
        except InputError as error:
            skip(Skipped(item.id, str(error)))
    if len(timed) < 2:
        raise InputError("training needs at least two utterances with both audio and a transcript")
    timed.sort(key=lambda pair: pair[0].speaker or "")
    # With one voice, or none named, utterances are held out instead.
    named = len({utterance.speaker for utterance, _ in timed}) > 1
    keys = [utterance.speaker if named else number for number, (utterance, _) in enumerate(timed)]
    distinct = list(dict.fromkeys(keys))
    held = set(distinct[min(_HELD_OUT_ONE_IN // 2 - 1, len(distinct) - 1) :: _HELD_OUT_ONE_IN])
    training = [pair for pair, key in zip(timed, keys, strict=True) if key not in held]
    held_out = [pair for pair, key in zip(timed, keys, strict=True) if key in held]
    part = 1.0 if hours is None else min(1.0, hours * 3600 / sum(seconds for _, seconds in training))
    return Split(_thinned(_sessions(training), part), _thinned(_sessions(held_out), part))


def _thinned(sessions: list[Session], part: float) -> list[Session]:
    return [
        sessions[place] for place in np.linspace(0, len(sessions) - 1, max(1, round(part * len(sessions))), dtype=int)
    ]


def _usable_seconds(utterance: Utterance) -> float:
    if utterance.phones is not None:
        raise InputError(f"{utterance.path}: a phone transcript has no audio to train on")
    seconds = utterance.audio().seconds
    if not utterance.words:
        raise InputError(f"{utterance.path}: no transcript for {utterance.id}")
    if not SHORTEST_SECONDS <= seconds <= LONGEST_SECONDS:
        raise InputError(
            f"{utterance.path}: {utterance.id} lasts {seconds:.1f} s, "
            f"and training takes utterances of {SHORTEST_SECONDS:g} to {LONGEST_SECONDS:g} s"
        )
    return seconds


def _sessions(timed: list[tuple[Utterance, float]]) -> list[Session]:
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
    """Average the moments of a sample of the sessions."""
    if not front_end.acoustic:
        return Normaliser()
    normalisers = []
    for session in sessions[:: -(-len(sessions) // 60)]:
        normalisers.append(Normaliser())
        front_end.normalise(front_end.analyse(session[0].audio().samples()), normalisers[-1])
    return Normaliser(*np.mean([(own.mean, own.variance) for own in normalisers], axis=0))
