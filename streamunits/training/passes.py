"""Passes over the corpus. Each maps a function over the shards in parallel and adds up the results in order."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed

from streamunits.acoustic import AcousticModel, Statistics, Topology
from streamunits.adaptation import TransformStatistics, estimate_transform, transform_of
from streamunits.decoder import PhoneLoop, align
from streamunits.errors import InputError
from streamunits.kernels import Array
from streamunits.training.lda import ClassScatter
from streamunits.training.mpe import MPEStatistics
from streamunits.training.mpe_lattice import Competitors, Reference, competitors
from streamunits.training.scale import ScaleTrials
from streamunits.training.shards import Frames, Shard
from streamunits.training.transcripts import Pronouncer
from streamunits.training.tying import context_moments
from streamunits.training.voice_prior import VoiceScatter

Result = TypeVar("Result")

_MPE_BEAM = 5.5
_MPE_LEAST_POSTERIOR = 1e-3
_EVIDENCE_FRAMES = (10.0, 1000.0)  # the range of adaptation data that the recogniser has, early and late in a session


@dataclass(frozen=True)
class Passes:
    """The passes over a list of shards, on `jobs` threads. `advance` is called with the shards done and the total."""

    shards: list[Shard]
    jobs: int
    advance: Callable[[int, int], None] = lambda done, total: None
    augmented: bool = True  # whether the augmented copies are included
    adapted: bool = False  # whether frames go through their sessions' transforms

    def map(self, work: Callable[[Shard], Result]) -> Iterator[Result]:
        """Yield the result of `work` on each shard, in the order of the shards."""
        # Threads suffice, since the kernels and BLAS release the interpreter's lock. Taking a few shards at a time
        # bounds the results that wait to be added.
        with Parallel(self.jobs, prefer="threads") as parallel:
            for start in range(0, len(self.shards), 2 * self.jobs):
                batch = self.shards[start : start + 2 * self.jobs]
                yield from parallel(delayed(work)(shard) for shard in batch)
                self.advance(start + len(batch), len(self.shards))

    def each(self, work: Callable[[Shard], Any]) -> None:
        """Run `work` on each shard, for its side effects."""
        list(self.map(work))

    def _copies(self, shard: Shard) -> range:
        return range(shard.n_copies if self.augmented else 1)

    def _sum(self, work: Callable[[Shard, int], Any]) -> Any:
        return reduce(
            operator.add,
            self.map(lambda shard: reduce(operator.add, (work(shard, c) for c in self._copies(shard)))),
        )

    def _total(self, projection: Array | None, gather: Callable[[Frames], Any]) -> Any:
        return self._sum(lambda shard, copy: gather(shard.aligned(projection, copy, self.adapted)))

    def align_flat(self, topology: Topology, pronouncer: Pronouncer) -> None:
        """Save a flat-start alignment, which divides each utterance equally among its states."""

        def work(shard: Shard) -> None:
            pairs = zip(shard.utterances, shard.features(None), strict=True)
            flat = [pronouncer.flat_alignment(said.words or (), len(frames), topology) for said, frames in pairs]
            shard.save_alignment(np.concatenate(flat))

        self.each(work)

    def align(self, model: AcousticModel, pronouncer: Pronouncer) -> list[str]:
        """Realign every utterance. Return the ids of those too short for their transcripts."""

        def work(shard: Shard) -> list[str]:
            alignments, failed = [], []
            for said, frames in zip(shard.utterances, shard.features(model.projection), strict=True):
                graph = pronouncer.graph(said.words or ())
                contexts = align(model.topology, graph, model.mixtures.scorer.log_likelihoods(frames))
                alignments.append(np.full(len(frames), -1) if contexts is None else contexts)
                failed += [said.id] * (contexts is None)
            shard.save_alignment(np.concatenate(alignments))
            return failed

        too_short = [name for failed in self.map(work) for name in failed]
        if len(too_short) == sum(len(shard.utterances) for shard in self.shards):
            raise InputError("no utterance is long enough for its transcript")
        return too_short

    def moments(self, topology: Topology, projection: Array) -> Array:
        """Return the sums of [o², o, 1] for each phonetic context, from which states are tied."""
        return self._total(projection, lambda copy: context_moments(copy.features, copy.contexts, topology.states.size))

    def class_scatter(self, states: Array) -> ClassScatter:
        """Return the LDA statistics of the spliced frames, with the tied `states` as classes."""
        classes, n_classes = states.ravel(), states.max() + 1
        return self._total(None, lambda copy: ClassScatter.gather(copy.features, classes[copy.contexts], n_classes))

    def statistics(self, model: AcousticModel, full: bool = False) -> Statistics:
        """Return the maximum-likelihood statistics of the aligned frames, with scatter matrices if `full`."""
        states = model.topology.states.ravel()
        return self._total(
            model.projection,
            lambda copy: Statistics.gather(model.mixtures, copy.features, states[copy.contexts], full),
        )

    def timed(self, topology: Topology) -> Topology:
        """Return the topology with its self-loop probabilities and phone unigram estimated from the alignments."""

        def count(shard: Shard, copy: int) -> Array:
            contexts = shard.contexts(copy)
            contexts = contexts[contexts >= 0]
            entered = contexts[np.diff(contexts, prepend=-1) != 0]
            return np.array([np.bincount(counted, minlength=topology.states.size) for counted in (contexts, entered)])

        (frames, visits), states = self._sum(count), topology.states.ravel()
        stay = (np.bincount(states, frames - visits) + 1) / (np.bincount(states, frames) + 2)
        begun = visits.reshape(topology.states.shape)[topology.boundary].sum(axis=0) + 1
        return replace(topology, log_stay=np.log(stay), log_unigram=np.log(begun / begun.sum()))

    def _session_statistics(self, model: AcousticModel, shard: Shard, copy: int) -> list[TransformStatistics]:
        plain = shard.aligned(model.projection, copy)
        adapted = shard.aligned(model.projection, copy, True) if self.adapted else plain
        states, phones = (
            model.topology.states.ravel()[plain.contexts],
            model.topology.owners.ravel()[plain.contexts],
        )
        speech = (first + np.flatnonzero(phones[first:last]) for first, last in pairwise(plain.sessions))
        return [
            TransformStatistics.gather(
                model.mixtures, plain.features[own], adapted.features[own], states[own], np.ones(len(own))
            )
            for own in speech
        ]

    def voice_scatter(self, model: AcousticModel) -> VoiceScatter:
        """Return the statistics from which the basis of the speakers' CMLLR transforms is estimated."""
        return self._sum(
            lambda shard, copy: VoiceScatter.gather(
                self._session_statistics(model, shard, copy), model.mixtures.precision
            )
        )

    def estimate_transforms(self, model: AcousticModel) -> None:
        """Save a CMLLR transform for each session, from its statistics scaled down to a random number of frames."""
        precision, directions, spreads = model.mixtures.precision, model.voice_directions, model.voice_spreads

        def work(shard: Shard) -> None:
            rng = np.random.default_rng(shard.seed)
            for copy in self._copies(shard):
                transforms = []
                for session in replace(self, adapted=False)._session_statistics(model, shard, copy):
                    evidence = session.capped(np.exp(rng.uniform(*np.log(_EVIDENCE_FRAMES))))
                    amounts = estimate_transform(evidence, precision, directions, spreads, np.zeros(len(spreads)), 10)
                    transforms.append(transform_of(amounts, directions))
                np.savez(shard.file("transforms", copy), transforms=np.array(transforms))

        self.each(work)

    def scale_trials(self, model: AcousticModel) -> ScaleTrials:
        """Decode every utterance, and return how well each candidate pair of decoding scales did."""
        trials = self._total(
            model.projection, lambda copy: [ScaleTrials.gather(model, *own) for own in copy.by_utterance()]
        )
        return reduce(operator.add, trials)

    def decode_competitors(self, model: AcousticModel) -> None:
        """Decode and save the denominator lattices for MPE training."""
        topology, scale = model.topology.without_filler(), model.acoustic_scale
        loop = PhoneLoop(topology, scale, beam=_MPE_BEAM)

        def work(shard: Shard) -> None:
            for copy in self._copies(shard):
                lattices = []
                for features, contexts in shard.aligned(model.projection, copy, self.adapted).by_utterance():
                    scores = model.mixtures.scorer.log_likelihoods(features)
                    lattice = loop.decode(scores).pruned(_MPE_LEAST_POSTERIOR)
                    lattices.append(
                        competitors(lattice, scores, topology, scale, Reference.of(contexts, model.topology))
                    )
                with shard.file("lattices", copy).open("wb") as file:
                    for array in (array for lattice in lattices for array in lattice):
                        np.save(file, array)

        self.each(work)

    def mpe_statistics(self, model: AcousticModel, full: bool) -> MPEStatistics:
        """Rescore the saved lattices with `model`, and return the MPE statistics."""

        def work(shard: Shard, copy: int) -> MPEStatistics:
            with shard.file("lattices", copy).open("rb") as file:
                utterances = (
                    (features, Competitors(*(np.load(file) for _ in Competitors._fields)))
                    for features, _ in shard.aligned(model.projection, copy, self.adapted).by_utterance()
                )
                return MPEStatistics.gather(model.mixtures, utterances, model.acoustic_scale, full)

        return self._sum(work)
