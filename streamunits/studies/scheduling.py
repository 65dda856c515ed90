"""Run the trials whose outcomes have not been saved, and save each as it finishes."""

import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from pathlib import Path

from streamunits.errors import InputError
from streamunits.files import sha256
from streamunits.runs.folder import versions
from streamunits.stimuli.synthesis import Speech
from streamunits.studies.cache import Cache, digest
from streamunits.studies.item_results import ItemScores, item_scores
from streamunits.studies.outcomes import Outcome
from streamunits.studies.paths import Places
from streamunits.studies.presentation import samples_of
from streamunits.studies.sections import Settings
from streamunits.studies.study_file import Study
from streamunits.studies.tables import TrialOutcome
from streamunits.studies.trial import Trial
from streamunits.studies.workers import Workers

_SPEECHES_PER_TASK = 25


class TrialRunner:
    """Runs the trials of one study. Each outcome is saved in `out/trials` at once, and is never computed again."""

    def __init__(
        self, study: Study, out: Path, workers: Workers, data: str | Path | None = None, cache: str | Path | None = None
    ) -> None:
        self.study, self.out, self.workers = study, out.absolute(), workers
        kept = Cache(Path(cache or out / "cache").absolute())
        self._places = Places(study.path.parent, Path(data).absolute() if data else None, kept, uuid.uuid4().hex)

    def run(
        self,
        learners: Mapping[str, dict[str, Settings]],
        test_only: bool = False,
        when_idle: Callable[[], object] | None = None,
    ) -> list[TrialOutcome]:
        """Return the outcome of every trial of the learners, whose settings are given by condition and then by name.

        `test_only` skips all measures but the test. `when_idle` is passed to `Workers.run`.
        """
        study = self.study
        trials = [
            (name, Trial(study.conditions[name], own, study.seed, number, self._places, test_only))
            for name, own in learners.items()
            for number in range(1, study.conditions[name].trials + 1)
            if own
        ]
        outcomes = self._complete([trial for _, trial in trials], when_idle)
        return [
            TrialOutcome(learner, name, trial.number, own[learner])
            for (name, trial), own in zip(trials, outcomes, strict=True)
            for learner in trial.learners
        ]

    def take_tests(
        self, conditions: Collection[str], learners: Mapping[str, tuple[str, Settings]]
    ) -> dict[str, dict[str, ItemScores]]:
        """Run only the tests of some conditions, and return each target's familiarity minus its foil's.

        `conditions` are named as in `summary.csv`. `learners` maps a new name to a learner of the study and the
        settings to change in it. The result is keyed by that name and then by condition. A condition is left out if
        it has no test, if its `only` leaves the learner out, or if the learner cannot take the test.
        """
        study = self.study
        if unknown := set(conditions) - study.condition_names():
            raise InputError(f"{study.path}: there is no condition {min(unknown)!r}")
        chosen = [name for name in study.conditions if not study.condition_names(name).isdisjoint(conditions)]
        finished = self.run({name: study.varied(name, learners) for name in chosen}, test_only=True)
        found: dict[str, dict[str, ItemScores]] = {name: {} for name in learners}
        for (learner, condition), scores in item_scores(finished).items():
            if condition in conditions:
                found[learner][condition] = scores
        return found

    def _complete(self, trials: Sequence[Trial], when_idle: Callable[[], object] | None) -> list[dict[str, Outcome]]:
        """Return each trial's outcomes by learner, computing only those that have not been saved."""
        paths = _paths(trials, folder := self.out / "trials")
        outcomes = [{name: kept for name, path in own.items() if (kept := Outcome.load(path))} for own in paths]
        due = {
            place: trial._replace(learners=missing)
            for place, trial in enumerate(trials)
            if (missing := {name: own for name, own in trial.learners.items() if name not in outcomes[place]})
        }

        def keep(result: tuple[int, dict[str, Outcome]]) -> None:
            place, fresh = result
            for name, outcome in fresh.items():
                outcome.save(paths[place][name])
            outcomes[place] |= fresh

        speeches, pools = _preparations(list(due.values()))
        folder.mkdir(parents=True, exist_ok=True)
        starts = range(0, len(speeches), _SPEECHES_PER_TASK)
        batches = [(speeches[at : at + _SPEECHES_PER_TASK], self._places.cache) for at in starts]
        self.workers.run(f"Synthesising {len(speeches)} utterances", _synthesise, batches)
        self.workers.run(f"Decoding {len(pools)} pools", _decode, [(trial,) for trial in pools])
        self.workers.run(f"Running {len(due)} of {len(trials)} trials", _run, list(due.items()), keep, when_idle)
        return outcomes


def _paths(trials: Sequence[Trial], folder: Path) -> list[dict[str, Path]]:
    """Return the file for each learner's outcome in each trial.

    A file is named by a hash of everything that the outcome depends on, including this package's source code, so it can
    never be out of date.
    """
    paths = []
    for trial in trials:
        common = (_program(), trial.fingerprint(), trial.seed, trial.number, trial.test_only)
        paths.append(
            {name: folder / f"{digest(common, sorted(own.items()))}.json" for name, own in trial.learners.items()}
        )
    return paths


def _preparations(trials: Sequence[Trial]) -> tuple[list[Speech], list[Trial]]:
    """Return the speech to synthesise before these trials, and one trial for each pool that must be decoded."""
    speeches: dict[Speech, Cache] = {}
    pools: dict[str, Trial] = {}
    surveyed = set()
    for trial in trials:
        hearing, kept = trial.condition.hearing, trial.places.cache
        if hearing.form == "phones" or (hearing, material := trial.material()) in surveyed:
            continue
        order, tested = trial.plan()
        if hearing.pool:
            surveyed.add((hearing, material))
            if kept.path("pools", heard := hearing.fingerprint(material, trial.places)).exists():
                continue
            pools[heard] = trial
        needed = material.said if hearing.pool else [material.said[number] for number in order + tested]
        speeches |= {sound: kept for said in needed for sound in said.sounds if isinstance(sound, Speech)}
    return [speech for speech, kept in speeches.items() if not kept.path("speech", speech).exists()], [*pools.values()]


@cache
def _program() -> str:
    """Return a hash of this package's source code and of the versions of its libraries."""
    return digest([sha256(path) for path in sorted(Path(__file__).parents[1].rglob("*.py"))], versions())


def _synthesise(speeches: Sequence[Speech], cache: Cache) -> None:
    for speech in speeches:
        samples_of(speech, cache)


def _decode(trial: Trial) -> None:
    trial.condition.hearing.pooled(trial.material(), trial.places)


def _run(place: int, trial: Trial) -> tuple[int, dict[str, Outcome]]:
    return place, trial.run()
