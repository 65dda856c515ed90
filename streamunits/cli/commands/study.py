"""The commands `study` and `fit`, which run a study file."""

import json
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from streamunits.cli.options import (
    CORES,
    Cache,
    Cluster,
    Data,
    Jobs,
    Out,
    Overwrite,
    StudyFile,
)


def study(
    file: StudyFile,
    out: Out,
    data: Data = None,
    jobs: Jobs = CORES,
    cluster: Cluster = None,
    cache: Cache = None,
    overwrite: Overwrite = False,
) -> None:
    """Run the trials of a study file, and write its tables and report. Run it again to resume."""
    from streamunits import studies
    from streamunits.cli.views import StagesView

    with StagesView("Reading the study") as view:
        studies.run_study(file, out, data, jobs, cluster, cache, overwrite, view)
        for note in studies.read_notes(out):
            view.note(note)
    print(f"Wrote results.csv, summary.csv and report.html in {out}")


def fit(
    file: StudyFile,
    people: Annotated[
        Path,
        Option(
            metavar="FILE.csv",
            readable=False,
            help="Human results, with the columns condition and either accuracy (in percent) or correct (0 or 1).",
        ),
    ],
    out: Out,
    data: Data = None,
    jobs: Jobs = CORES,
    cluster: Cluster = None,
    cache: Cache = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit the settings in a study's [fit] table to human results by maximum likelihood, and cross-validate them."""
    from streamunits import studies
    from streamunits.cli.views import StagesView

    with StagesView("Reading the study") as view:
        best = studies.fit(file, people, out, data, jobs, cluster, cache, overwrite, view)
        for note in studies.read_notes(out):
            view.note(note)
    for learner, found in best.items():
        settings = ", ".join(f"{key} = {json.dumps(value)}" for key, value in found["settings"].items())
        print(f"{learner}: {settings} (root mean square error {found['rms_error']})")
    print(f"Wrote parameters.csv, comparison.csv, predictions.csv and figures/fit.pdf in {out}", file=sys.stderr)
