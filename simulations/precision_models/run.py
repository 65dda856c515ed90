"""The table of Sim & Gales on open data: every precision structure, ML and MPE, with and without adaptation.

    uv run python -m simulations.precision_models.run DATA

All structures on one front end share their tied states, their first mixtures, their two scales and their MPE
lattices, so the rows differ in the precision matrices alone. An interrupted run resumes.
"""

import time
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from joblib import Parallel, delayed

import streamunits as su
from simulations import speech
from streamunits.acoustic import AcousticModel
from streamunits.acoustic.precision import STRUCTURES
from streamunits.features import MFCC, PLP
from streamunits.kernels import one_blas_thread
from streamunits.training import Recipe, Trainer

RECIPE = Recipe(dimensions=52, gaussians=3000, augmented_copies=1, speaker_adaptive=False, mpe_iterations=4, hours=3)
TEST_UTTERANCES = 12  # from each of four LibriSpeech speakers
ONE_AN4_SPEAKER_IN = 3
ROWS = {MFCC(): list(STRUCTURES), PLP(): ["stc"]}


def train_pair(trainer: Trainer, base: AcousticModel, structure: str) -> tuple[AcousticModel, AcousticModel]:
    stages = replace(trainer.stages, recipe=replace(trainer.recipe, precision=structure))
    ml = mpe = trainer.checkpoints.model(structure, lambda: stages.with_voice_prior(stages.structured(base)))
    for _ in range(trainer.recipe.mpe_iterations):
        mpe = trainer.checkpoints.model(f"{structure}, MPE", partial(stages.mpe_step, mpe, ml))
    return ml, mpe


def measure(model: AcousticModel, adapt: bool, sets: list[list[speech.Clip]]) -> tuple[list[float], float]:
    """Return the phone error rate on each set, and seconds of audio for each second of processor time."""
    speech.errors_by_clip(su.Recognizer(model, adapt), sets[0][:1])  # loads the kernels
    started = time.process_time()
    rates = [speech.error_percent(speech.errors_by_clip(su.Recognizer(model, adapt), clips)) for clips in sets]
    return rates, sum(clip.seconds for clips in sets for clip in clips) / (time.process_time() - started)


def main() -> None:
    parser = speech.arguments(__doc__)
    parser.add_argument("--work", type=Path, default=Path("precision-models.work"), help="where checkpoints go")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    librispeech = su.corpora.read_whole(options.data / "librispeech")
    unheard = sorted({said.speaker for said in librispeech})[3::7]
    corpus = [said for said in librispeech if said.speaker not in unheard]
    corpus += su.corpora.read_whole(options.data / "speechocean762")
    tests = ([said for said in librispeech if said.speaker == speaker][:TEST_UTTERANCES] for speaker in unheard)
    an4 = speech.an4(options.data)
    chosen = sorted({said.speaker for said in an4})[::ONE_AN4_SPEAKER_IN]
    sets = [speech.load(chain(*tests)), speech.load(said for said in an4 if said.speaker in chosen)]
    print("| Features | Structure | Parameters | LibriSpeech ML | MPE | AN4 ML | MPE | Speed |\n" + "|---" * 8 + "|")
    for front_end, structures in ROWS.items():
        trainer = Trainer(corpus, options.work, replace(RECIPE, front_end=front_end), jobs=options.jobs)
        base = trainer.checkpoints.model("Scales", partial(trainer.held_out.scaled, trainer.grow()))
        trainer.checkpoints.step("Lattices", partial(trainer.stages.passes.decode_competitors, base))
        for structure in structures:
            models = train_pair(trainer, base, structure)
            jobs = (delayed(measure)(model, adapt, sets) for adapt in (True, False) for model in models)
            results = Parallel(options.jobs, max_nbytes=None)(jobs)
            cells = [f"{results[2 + m][0][s]:.1f} / {results[m][0][s]:.1f}" for s in (0, 1) for m in (0, 1)]
            size, speed = (
                f"{models[0].mixtures.precision.n_parameters:,}",
                f"{results[3][1]:.0f}× / {results[1][1]:.0f}×",
            )
            print(f"| {front_end.name}", structure, size, *cells, f"{speed} |", sep=" | ", flush=True)


if __name__ == "__main__":
    with one_blas_thread():
        main()
