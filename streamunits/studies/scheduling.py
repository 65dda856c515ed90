"""Run the trials that a folder lacks, keeping each as it finishes."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from streamunits.files import sha256
from streamunits.runs.folder import versions
from streamunits.stimuli.synthesis import Speech
from streamunits.studies.cache import Cache, digest
from streamunits.studies.outcomes import Outcome
from streamunits.studies.presenting import samples_of
from streamunits.studies.trial import Trial
from streamunits.studies.workers import Progress, workers

_SPEECHES_PER_TASK = 25


def complete(
    trials: Sequence[Trial], folder: Path, jobs: int, cluster: str | None, progress: Progress | None
) -> list[dict[str, Outcome]]:
    """Return each trial's outcomes by learner. Only those that `folder` does not hold are computed."""
    paths = _paths(trials, folder)
    outcomes = [{name: kept for name, path in own.items() if (kept := Outcome.load(path))} for own in paths]
    due = {
        place: trial._replace(learners=missing)
        for place, trial in enumerate(trials)
        if (missing := {name: own for name, own in trial.learners.items() if name not in outcomes[place]})
    }
    speeches, pools = _preparations(list(due.values()))
    with workers(jobs, cluster, progress) as work:
        folder.mkdir(parents=True, exist_ok=True)
        starts = range(0, len(speeches), _SPEECHES_PER_TASK)
        chunks = [(speeches[at : at + _SPEECHES_PER_TASK], trials[0].places.cache) for at in starts]
        list(work(f"Synthesising {len(speeches)} utterances", _synthesise, chunks))
        list(work(f"Decoding {len(pools)} pools", _decode, [(trial,) for trial in pools]))
        for place, fresh in work(f"Running {len(due)} of {len(trials)} trials", _run, list(due.items())):
            for name, outcome in fresh.items():
                outcome.save(paths[place][name])
            outcomes[place] |= fresh
    return [{name: own[name] for name in trial.learners} for trial, own in zip(trials, outcomes, strict=True)]


def _paths(trials: Sequence[Trial], folder: Path) -> list[dict[str, Path]]:
    """A file is named by everything that its figures depend on, the program included, so none is ever out of date."""
    paths = []
    for trial in trials:
        common = (_program(), trial.fingerprint(), trial.seed, trial.number, trial.test_only)
        paths.append(
            {name: folder / f"{digest(common, sorted(own.items()))}.json" for name, own in trial.learners.items()}
        )
    return paths


def _preparations(trials: Sequence[Trial]) -> tuple[list[Speech], list[Trial]]:
    """Return the speech that these trials need and the cache lacks, and one trial for each pool that it lacks."""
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
    return digest([sha256(path) for path in sorted(Path(__file__).parents[1].rglob("*.py"))], versions())


def _synthesise(speeches: Sequence[Speech], cache: Cache) -> None:
    for speech in speeches:
        samples_of(speech, cache)


def _decode(trial: Trial) -> None:
    trial.condition.hearing.pooled(trial.material(), trial.places)


def _run(place: int, trial: Trial) -> tuple[int, dict[str, Outcome]]:
    return place, trial.run()
