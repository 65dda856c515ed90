"""The order of training, from a flat start to a model that is ready to use."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

from streamunits.acoustic import AcousticModel
from streamunits.corpora import Skipped, Utterance, read_lexicon
from streamunits.errors import InputError, require_count
from streamunits.features import MFCC, FrontEnd, Normaliser
from streamunits.kernels import one_blas_thread
from streamunits.training.checkpoints import Checkpoints
from streamunits.training.discovery import discover
from streamunits.training.passes import Passes
from streamunits.training.progress import Progress, Quiet
from streamunits.training.recipe import Recipe
from streamunits.training.sessions import split_corpus, typical_voice
from streamunits.training.shards import Shard, deal_shards
from streamunits.training.stages import Stages
from streamunits.training.transcripts import Pronouncer

_ALIGNER_GAUSSIANS = 4000


def train(
    corpus: Iterable[Utterance | Skipped],
    out: str | PathLike[str],
    recipe: Recipe | None = None,
    lexicon: str | PathLike[str] | None = None,
    start_from: str | PathLike[str] | None = None,
    jobs: int = 1,
    progress: Progress | None = None,
) -> AcousticModel:
    """Train a model, or fit the model `start_from` to the corpus by MPE-MAP, and save it to `out`.

    If the recipe says `transcripts=False`, the model discovers its own phones. Work in progress is kept in the
    folder `out` + ".work", from which the same call resumes.
    """
    if Path(out).is_dir():
        raise InputError(f"{out}: is a folder, and a model is a file")
    if Path(out).exists():
        _require_replaceable(Path(out), start_from)
    recipe, work = recipe or Recipe(), Path(f"{out}.work")
    if not recipe.transcripts and (lexicon or start_from):
        raise InputError("training with no transcripts takes no lexicon, and starts from no other model")
    with one_blas_thread():
        if recipe.transcripts:
            trainer = Trainer(corpus, work, recipe, lexicon, start_from, jobs, progress)
            model = trainer.mpe_map() if start_from else trainer.discriminate(trainer.finish_ml(trainer.grow()))
            checkpoints = trainer.checkpoints
        else:
            model, checkpoints = discover(corpus, work, recipe, jobs, progress or Quiet())
    model.save(out)
    checkpoints.discard()
    return model


def _require_replaceable(out: Path, start_from: str | PathLike[str] | None) -> None:
    """Only an earlier model is replaced, and not the one that training starts from."""
    if start_from and (start := AcousticModel.locate(start_from)).exists() and start.samefile(out):
        raise InputError(f"{out}: is an input, and would be overwritten; choose another --out")
    try:
        if out.stat().st_size:
            AcousticModel.load(out.absolute())
    except InputError as error:
        raise InputError(f"{out}: is in the way, and is not a model; move it, or choose another --out") from error


class Trainer:
    """Runs the stages of training with transcripts, and keeps a checkpoint of each in the folder `work`.

    Call `grow`, `finish_ml` and `discriminate` in that order, or else `mpe_map` to adapt the model `start_from`. The
    other arguments are those of `train`.
    """

    def __init__(
        self,
        corpus: Iterable[Utterance | Skipped],
        work: Path,
        recipe: Recipe,
        lexicon: str | PathLike[str] | None = None,
        start_from: str | PathLike[str] | None = None,
        jobs: int = 1,
        progress: Progress | None = None,
    ) -> None:
        require_count("jobs", jobs, 1, 1024)
        self.recipe, self.progress = recipe, progress or Quiet()
        self.start = AcousticModel.load(start_from) if start_from else None
        self.front_end = self.start.front_end if self.start else recipe.front_end.pinned()
        self.front_end.load()
        self._cepstra = MFCC(step=self.front_end.step)
        self._too_short: set[str] = set()
        self.split = split = split_corpus(corpus, recipe.hours, self.progress.skipped)
        utterances = [utterance for session in split.training + split.held_out for utterance in session]
        pronunciations = read_lexicon(lexicon, {word for utterance in utterances for word in utterance.words or ()})
        if not pronunciations:
            raise InputError(f"{lexicon or 'CMUdict'} has none of the words in the transcripts")
        self.pronouncer = Pronouncer(pronunciations, self.start.topology.phones if self.start else None)

        files = [utterance.path for utterance in utterances] + (
            [AcousticModel.locate(start_from)] if start_from else []
        )
        self.checkpoints = Checkpoints(work, (recipe, utterances, pronunciations), files, self.progress.stage)
        folder, n_copies = self.checkpoints.folder, 1 + recipe.augmented_copies
        shards = deal_shards(split.training, folder / "training", n_copies, self.front_end, recipe.seed)
        self.stages = Stages(recipe, Passes(shards, jobs, self.progress.advance), self.progress.note)
        self.held_out = self.stages.using(
            shards=deal_shards(split.held_out, folder / "held", min(2, n_copies), self.front_end, recipe.seed + 1)
        )
        self.everyone = self.stages.using(shards=shards + self.held_out.passes.shards)

    def grow(self) -> AcousticModel:
        """Align the corpus from a flat start, and build an STC model of the full size."""
        run, recipe = self.checkpoints, self.recipe
        typical, bootstrap, everyone = self._analyse_for_alignment()
        model = run.model("Monophones from a flat start", partial(bootstrap.monophones, typical, self.pronouncer))
        run.step("Aligning", partial(self._align, everyone, model))
        small = min(_ALIGNER_GAUSSIANS, recipe.gaussians)
        model = run.model("Tied states for alignment", partial(bootstrap.tied, model.topology, typical, small))
        run.step("Aligning", partial(self._align, everyone, model))
        if self.front_end != self._cepstra:
            typical = self._analyse(self.everyone, self.front_end)
        if len(self.front_end.warps) > 1:
            clean = self.stages.using(augmented=False)
            warper = run.model("A model to warp towards", partial(clean.tied, model.topology, typical, recipe.states))
            run.step("Warping", partial(self.everyone.passes.each, lambda shard: shard.prepare(typical, warper)))
        if self.front_end != self._cepstra:
            # The best phone boundaries depend on the features, so the corpus is realigned with the final ones.
            model = run.model("Tied states for alignment", partial(self.stages.tied, model.topology, typical, small))
            run.step("Aligning", partial(self._align, self.everyone, model))
        return run.model("Tied states", partial(self.stages.tied, model.topology, typical, recipe.gaussians))

    def finish_ml(self, model: AcousticModel) -> AcousticModel:
        """Give a grown model its precision structure, its prior for adaptation and its acoustic scale."""
        run = self.checkpoints
        if self.recipe.speaker_adaptive:
            model = run.model("Directions of voices", partial(self.stages.with_voice_prior, model))
            run.step("Adapting to each session", partial(self.everyone.passes.estimate_transforms, model))
            self.stages, self.held_out = self.stages.using(adapted=True), self.held_out.using(adapted=True)
        model = run.model(f"Precision structure: {self.recipe.precision}", partial(self.stages.structured, model))
        model = run.model("Directions of voices", partial(self.stages.with_voice_prior, model))
        return run.model("Acoustic scale", partial(self.held_out.scaled, model))

    def discriminate(self, model: AcousticModel, prior: AcousticModel | None = None) -> AcousticModel:
        """Run the recipe's MPE iterations, smoothed towards `prior` or else towards the model itself."""
        run, prior = self.checkpoints, prior or model
        if not self.recipe.mpe_iterations:
            return prior
        run.step("Decoding lattices", partial(self.stages.passes.decode_competitors, model))
        for iteration in range(1, self.recipe.mpe_iterations + 1):
            model = run.model(f"MPE iteration {iteration}", partial(self.stages.mpe_step, model, prior))
        return run.model("Acoustic scale", partial(self.held_out.scaled, model))

    def mpe_map(self) -> AcousticModel:
        """Adapt the starting model to the corpus: make a MAP estimate, and run MPE smoothed towards it."""
        assert self.start is not None
        self._analyse(self.everyone, self.front_end, self.start.typical)
        self.checkpoints.step("Aligning", partial(self._align, self.everyone, self.start))
        prior = self.checkpoints.model("MAP estimate", partial(self.stages.map_prior, self.start))
        return self.discriminate(prior, prior)

    def _analyse_for_alignment(self) -> tuple[Normaliser, Stages, Stages]:
        """Alignment starts from plain cepstra, whatever front end the model is to have."""

        def cepstral(stages: Stages) -> Stages:
            shards: list[Shard] = stages.passes.shards
            if self.front_end != self._cepstra:
                shards = [replace(shard, front_end=self._cepstra, n_copies=1) for shard in shards]
            return stages.using(shards=shards, augmented=False)

        everyone = cepstral(self.everyone)
        return self._analyse(everyone, self._cepstra), cepstral(self.stages), everyone

    def _analyse(self, stages: Stages, front_end: FrontEnd, typical: Normaliser | None = None) -> Normaliser:
        start = typical or typical_voice(self.split.training, front_end)
        self.checkpoints.step(
            f"Analysing the audio ({front_end.name})",
            partial(stages.passes.each, lambda shard: shard.prepare(start)),
        )
        return start

    def _align(self, stages: Stages, model: AcousticModel) -> None:
        failed = stages.passes.align(model, self.pronouncer)
        fresh, self._too_short = [name for name in failed if name not in self._too_short], set(failed)
        for name in fresh:
            self.progress.skipped(Skipped(name, f"{name}: the audio is too short for its transcript"))
        for sessions in (self.split.training, self.split.held_out):
            if {utterance.id for session in sessions for utterance in session} <= set(failed):
                raise InputError("too few utterances are long enough for their transcripts")
