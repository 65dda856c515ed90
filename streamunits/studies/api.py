"""The functions that users call.

Each starts its workers before it imports the rest of the package, so that all processes do their imports at once.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamunits.studies.workers import Progress, Workers

if TYPE_CHECKING:
    from streamunits.studies.study_file import Study
    from streamunits.studies.tables import Summary


def run_study(
    file: "str | Path | Study",
    out: str | Path,
    data: str | Path | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    cache: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    report: bool = True,
) -> "list[Summary]":
    """Run a study, write its tables and report to the folder `out`, and return the rows of `summary.csv`.

    Trials that `out` already holds are not run again. `data` is the folder of the corpora. The trials run on `jobs`
    processes, or on the Dask scheduler at the address `cluster`. `cache` is the folder for synthetic speech and decoded
    pools, `out/cache` by default. `overwrite` allows another study's results to be replaced. With `report=False` only
    the tables are written, which saves the seconds that the figures take.
    """
    with Workers(jobs, cluster, progress) as workers:
        from streamunits.studies.running import complete_study
        from streamunits.studies.scheduling import TrialRunner
        from streamunits.studies.study_file import Study

        study = file if isinstance(file, Study) else Study(Path(file))
        return complete_study(TrialRunner(study, Path(out), workers, data, cache), overwrite, report)


def fit(
    file: str | Path,
    people: str | Path,
    out: str | Path,
    data: str | Path | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    cache: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    report: bool = True,
) -> dict[str, Any]:
    """Fit each learner under the study's `[fit]` to a CSV file of people's results, and return what `fit.json` holds.

    Only the conditions that were observed are run. The other arguments are as for `run_study`.
    """
    with Workers(jobs, cluster, progress) as workers:
        from streamunits.studies.fitting.running import complete_fit
        from streamunits.studies.scheduling import TrialRunner
        from streamunits.studies.study_file import Study

        runner = TrialRunner(Study(Path(file)), Path(out), workers, data, cache)
        return complete_fit(runner, Path(people), overwrite, report)


def read_notes(out: str | Path) -> list[str]:
    """Return the notes on what could not be measured, from the folder of a study's or a fit's results."""
    from streamunits.runs.ownership import read_record

    return read_record(Path(out)).get("notes", [])
