"""Run a study: all of it to a folder of tables, or only its tests to arrays."""

import uuid
from collections.abc import Collection, Mapping
from pathlib import Path

from streamunits.errors import InputError
from streamunits.files import write_csv
from streamunits.runs.folder import holding, staged, versions
from streamunits.runs.ownership import GRID, RESULTS_OF, read_record, replaceable
from streamunits.studies.cache import Cache
from streamunits.studies.comparisons import Comparison, Finding, compare, findings
from streamunits.studies.file import Settings, Study
from streamunits.studies.items import Item, ItemScores, item_rows, item_scores
from streamunits.studies.notes import study_notes
from streamunits.studies.report import write_report
from streamunits.studies.scheduling import complete
from streamunits.studies.settings import Places
from streamunits.studies.tables import AcquiredWord, Finished, Result, Summary, acquisition_rows, result_rows, summarise
from streamunits.studies.trial import Trial
from streamunits.studies.workers import Progress

Folder = str | Path


def run_study(
    file: str | Path | Study,
    out: Folder,
    data: Folder | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    cache: Folder | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Summary]:
    """Write a study's tables and report to `out`, and return its summary. Trials that `out` holds are not rerun."""
    study, out = file if isinstance(file, Study) else Study(Path(file)), Path(out).absolute()
    check_folder(out, study, "study", overwrite)
    finished = _finish(study, study.learners, False, out, data, jobs, cluster, cache, progress)
    results = result_rows(finished)
    summary = summarise(results)
    comparisons, effects = compare(study, summary), list(findings(study, results))
    words, notes = acquisition_rows(finished), list(study_notes(study, finished))
    with holding(out):
        check_folder(out, study, "study", overwrite)  # another study may have finished there meanwhile
        with staged(out, "study", lambda: describe_study(study, "study") | {"notes": notes}) as folder:
            write_csv(folder / "results.csv", [Result._fields, *results])
            write_csv(folder / "summary.csv", [Summary._fields, *summary])
            write_csv(folder / "items.csv", [Item._fields, *item_rows(item_scores(finished))])
            write_csv(folder / "acquisition.csv", [AcquiredWord._fields, *words])
            write_csv(folder / "agreement.csv", [Comparison._fields, *comparisons])
            write_csv(folder / "effects.csv", [Finding._fields, *effects])
            write_report(folder / "report.html", study, finished, results, summary, comparisons, effects, notes)
    return summary


def take_tests(
    study: Study,
    conditions: Collection[str],
    learners: Mapping[str, tuple[str, Settings]],
    out: Folder,
    data: Folder | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    cache: Folder | None = None,
    progress: Progress | None = None,
) -> dict[str, dict[str, ItemScores]]:
    """Take only the test of some conditions, and return each target's familiarity minus its foil's.

    `conditions` are named as in `summary.csv`. `learners` gives a name to each pair of a learner of the study and the
    settings to change in it. The result is by that name and then by condition. A condition is left out if it has no
    test, if its `only` leaves the learner out, or if the learner has no `familiarity`. Trials are kept in `out/trials`,
    and are not run twice.
    """
    if unknown := set(conditions) - study.condition_names():
        raise InputError(f"{study.path}: there is no condition {min(unknown)!r}")
    chosen = [name for name in study.conditions if not study.condition_names(name).isdisjoint(conditions)]
    tables = {name: study.varied(name, learners) for name in chosen}
    finished = _finish(study, tables, True, Path(out).absolute(), data, jobs, cluster, cache, progress)
    found: dict[str, dict[str, ItemScores]] = {name: {} for name in learners}
    for (learner, condition), scores in item_scores(finished).items():
        if condition in conditions:
            found[learner][condition] = scores
    return found


def describe_study(study: Study, command: str) -> Settings:
    """Return the contents of `run.json`."""
    record = {"command": command, "title": study.title, "seed": study.seed, "study": study.text}
    return record | {"study_file": str(study.path.resolve()), "versions": versions()}


def check_folder(out: Path, study: Study, command: str, overwrite: bool, *inputs: Path) -> None:
    """Only an earlier run of the same study is replaced unasked. One with no title is known by its file or its text."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file, and results need a folder")
    earlier = replaceable(out, command, RESULTS_OF[command], [study.path, *inputs])
    record = read_record(out) or read_record(out / GRID)
    if study.titled:
        same = record.get("title") == study.title
    else:
        same_file = record.get("study_file") == str(study.path.resolve()) and record["title"] == study.title
        same = same_file or record.get("study") == study.text
    if earlier and not (same or overwrite):
        raise InputError(f"{out}: already holds another run's results; choose another --out, or pass --overwrite")


def _finish(
    study: Study,
    learners: Mapping[str, dict[str, Settings]],
    test_only: bool,
    out: Path,
    data: Folder | None,
    jobs: int,
    cluster: str | None,
    cache: Folder | None,
    progress: Progress | None,
) -> list[Finished]:
    """Return the outcome of every trial of these learners, which are given by condition."""
    kept = Cache(Path(cache or out / "cache").absolute())
    places = Places(study.path.parent, Path(data).absolute() if data else None, kept, uuid.uuid4().hex)
    trials = [
        (name, Trial(study.conditions[name], own, study.seed, number, places, test_only))
        for name, own in learners.items()
        for number in range(1, study.conditions[name].trials + 1)
        if own
    ]
    outcomes = complete([trial for _, trial in trials], out / "trials", jobs, cluster, progress)
    return [
        Finished(learner, name, trial.number, outcome)
        for (name, trial), own in zip(trials, outcomes, strict=True)
        for learner, outcome in own.items()
    ]
