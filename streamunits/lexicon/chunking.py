"""Learning with limited attention, as `Learner.human()` does.

W, H and eq. 4 are those of the growing dictionary. But this listener has no n-gram cues to word boundaries, no spelling
model and no replay. It divides what it hears into chunks by their length and familiarity, and stores each chunk with a
weight equal to its current attention.
"""

import math
from collections.abc import Sequence

import numpy as np

from streamunits.kernels import Array, one_blas_thread, ordered_kernel
from streamunits.lattice import Lattice
from streamunits.lattice.rows import PhoneRows
from streamunits.lexicon.activations import Search
from streamunits.lexicon.episode import Episode
from streamunits.lexicon.meanings import Scene
from streamunits.lexicon.model import Model
from streamunits.lexicon.settings import Settings
from streamunits.lexicon.updates import Shares
from streamunits.nmf.buffer import Memory
from streamunits.state import saved

_PAUSE_SECONDS = 0.05  # each silence of this length multiplies the odds of a junction by e
_CLEAR_PAUSE_SECONDS = 0.3  # no chunk crosses a silence of this length
_UNTIMED_PAUSE_SECONDS = 0.5  # is assumed between utterances that have no silence and no common clock
_INSTANT = 1e-6  # seconds
_FADE_HALF_LIVES = 0.01  # forgetting is applied in steps of at least this many half-lives
# The channel is updated when the stream has grown by this factor, or by this many rows.
_UPDATE_GROWTH, _UPDATE_ROWS = 4, 5000
_CHUNKS_PER_ROW = 20  # room is reserved for this many new chunks for each row
_LEAST_ATTENTION = 0.05  # habituation never lowers attention below this
_MARGIN_DECAY = 0.9  # a chunk's margin is multiplied by this for each new token of it


@saved("chunking_model", "vowels known_noise dictionary channel spelling junctions meanings stress", phones="table")
class ChunkingModel(Model):
    """A `Model` with a prior over chunks, whose only cues to a word boundary are silence and stress."""

    settings = Settings(
        familiar_tokens=3.0,
        discount=0.0,
        word_bonus=0.0,
        birth=0.003,
        least_share=0.003,
        least_weight=0.06,
        least_tokens=0.5,
    )
    search = Search(threshold=1.0, clean_beam=0.0)
    stress_prior_words = 1500.0  # infants take months to trust stress, so a few minutes must not be enough

    def perceive(self, rows: PhoneRows) -> PhoneRows:
        """Keep only the best path, since a weak chunk is strengthened only by exactly the same phones."""
        return rows.certain()

    def encode(self, rows: PhoneRows) -> Array:
        """Return the rows with the model's own numbers for their phones. A short silence does not end a stretch."""
        encoded = super().encode(rows)
        encoded["after_pause"][1:] &= _silences(encoded) >= _CLEAR_PAUSE_SECONDS - _INSTANT
        return encoded

    def junction_odds(self, rows: Array, cut_start: bool, cut_end: bool, learning: bool = False) -> Array:
        """Return the odds of a junction before each row. If `learning`, count n-grams, which show the input's noise."""
        if learning:
            super().junction_odds(rows, cut_start, cut_end, learning)
        odds = np.ones(len(rows))
        odds[1:] = np.exp(np.minimum(_silences(rows), _CLEAR_PAUSE_SECONDS) / _PAUSE_SECONDS)
        return odds * self.stress.junction_odds(rows) if self.stress else odds


def _silences(rows: Array) -> Array:
    return rows["start"][1:] - rows["end"][:-1]


@saved(
    "chunking_units",
    "model memory max_units attention habituation half_lives n_rows updated_at clock silence unfinished",
)
class ChunkingUnits:
    """An online learner that stores chunks of speech, with attention that habituates.

    Attention is 1 / (1 + habituation / `attention`), where the habituation is the seconds of speech heard. It falls no
    lower than a twentieth. A silence of s seconds multiplies the habituation by exp(−(s / `attention`)²), so only a
    long break restores attention.
    """

    def __init__(self, vowels: Sequence[str], noise: float, memory: Memory, max_units: int, attention: float) -> None:
        self.model, self.memory = ChunkingModel(vowels, noise), memory
        self.max_units, self.attention = max_units, attention
        self.habituation = self.half_lives = 0.0
        self.n_rows = self.updated_at = 0
        self.clock = self.silence = 0.0  # where the last lattice ended, and how long after the last speech
        self.unfinished: Episode | None = None

    def learn(self, lattice: Lattice, scene: Scene | None = None) -> None:
        """Learn from a lattice, and from the referents in view.

        The last stretch is learned provisionally. If the next lattice follows with no clear pause, that stretch is
        subtracted from W and learned again together with what follows.
        """
        model, (begun, ended) = self.model, lattice.node_seconds[[0, -1]].tolist()
        rows, continued = model.hear(model.perceive(PhoneRows.of(lattice))), begun > self.clock - _INSTANT
        silence = self.silence + continued * (begun - self.clock) + (rows[0]["start"] if len(rows) else ended) - begun
        self.clock, self.silence = ended, float(ended - rows[-1]["end"] if len(rows) else silence)
        if not len(rows):
            return
        silence = silence if continued or silence > _INSTANT else _UNTIMED_PAUSE_SECONDS
        cut, last = False, self.unfinished
        if last and silence < _CLEAR_PAUSE_SECONDS - _INSTANT:
            model.take_back(last)
            shift = rows[0]["start"] - silence - last.rows[-1]["end"]
            last.rows["start"] += shift
            last.rows["end"] += shift
            rows[0]["after_pause"] = False
            rows, cut, self.unfinished = np.concatenate([last.rows, rows], dtype=rows.dtype), last.cut_start, None
        episodes = []
        for start, end, cut_start, cut_end in model.windows(rows, cut):
            window = rows[start:end].copy()
            if self.unfinished:
                silence = float(window[0]["start"] - rows[start - 1]["end"]) if start else silence
                self._finish(self.unfinished, cut_start, silence)
            seconds = float(window[-1]["end"] - window[0]["start"])
            self.unfinished = Episode(window, model.junction_odds(window, cut_start, cut_end), seconds, cut_start)
            model.reserve(_CHUNKS_PER_ROW * len(window), _CHUNKS_PER_ROW // 2)
            model.learn(self.unfinished, self._attending(seconds), scene)
            episodes.append(self.unfinished)
        if scene and model.meanings:
            attention = sum(episode.weights[0] for episode in episodes) / len(episodes)
            model.meanings.learn(scene, [own.shares.tokens for own in episodes], model.dictionary.units, attention)

    def _attending(self, seconds: float) -> float:
        """Return the mean attention over the next seconds of speech."""
        spent, seconds = self.attention + self.habituation, max(seconds, _INSTANT)
        return self.attention / seconds * math.log1p(seconds / spent)

    def _finish(self, episode: Episode, cut_end: bool, silence: float) -> None:
        """Close a stretch, and apply the habituation and forgetting of its duration and of the silence after it."""
        model = self.model
        _update_margins(model.dictionary.units, episode.shares, len(episode.rows), model.settings.least_tokens)
        model.junction_odds(episode.rows, episode.cut_start, cut_end, learning=True)
        model.learn_stress(episode)
        rest = math.exp(-(min(silence / self.attention, 30) ** 2))
        self.habituation = min(self.habituation + episode.seconds, self.attention * (1 / _LEAST_ATTENTION - 1)) * rest
        self.n_rows += len(episode.rows)
        self.half_lives += self.memory.half_lives(episode.seconds + silence)
        if self.half_lives > _FADE_HALF_LIVES:
            model.fade(*[0.5**self.half_lives] * 3)
            model.settle_usage(model.settings.birth * self._attending(0) / 10)
            self.half_lives = 0.0
        model.keep_at_most(self.max_units)
        if self.n_rows >= min(_UPDATE_GROWTH * self.updated_at, self.updated_at + _UPDATE_ROWS):
            self.updated_at = self.n_rows
            with one_blas_thread():
                model.update()


@ordered_kernel
def _update_margins(units: Array, shares: Shares, n_rows: int, least_tokens: float) -> None:
    """Update the margins of the familiar chunks in one stretch.

    A chunk's strength is its tokens times its length. Its margin rises if no overlapping chunk is stronger, and
    otherwise falls. So it is reported while it has lately been the strongest more often than not.
    """
    strongest = np.zeros(n_rows)
    for updating in (False, True):
        first = 0
        for token in shares.tokens:
            unit, is_strongest = units[token.unit], True
            if unit.serial == token.serial and unit.tokens >= least_tokens:
                for entry in shares.activations[first : token.end]:
                    strongest[entry.row] = max(strongest[entry.row], unit.tokens * unit.length)
                    is_strongest &= strongest[entry.row] == unit.tokens * unit.length
                if updating:
                    unit.margin = _MARGIN_DECAY**token.amount * unit.margin + (
                        token.amount if is_strongest else -token.amount
                    )
            first = token.end
