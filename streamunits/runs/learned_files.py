"""Write the results of a finished `learn` run: its units, curve, ages of acquisition, report and record."""

from collections.abc import Sequence
from pathlib import Path

from streamunits.evaluation import Acquisition, Point
from streamunits.files import write_csv
from streamunits.learner import Unit
from streamunits.runs.folder import describe_run, mark_changing, write_record
from streamunits.runs.listening import Listener
from streamunits.runs.ownership import LEARNED
from streamunits.runs.report import write_report
from streamunits.runs.saved_run import Run
from streamunits.runs.words import write_units


def write_results(
    out: Path, command: str, run: Run, listener: Listener, units: Sequence[Unit], words: Sequence[Acquisition]
) -> None:
    """Write every result that is not written during the run. `run.json` comes last, with the hashes of the others."""
    settings = run.learner.settings()
    mark_changing(out, LEARNED)
    write_units(out / "units.json", units)
    points = ((round(p.seconds, 3), p.utterances, p.metric, round(p.value, 5)) for p in run.curve.points)
    write_csv(out / "curve.csv", [Point._fields, *points])
    rounded = (row._replace(acquired_seconds=row.acquired_seconds and round(row.acquired_seconds, 3)) for row in words)
    write_csv(out / "acquisition.csv", [Acquisition._fields, *rounded])
    write_report(out / "report.html", listener, units, run.curve, settings, command == "demo", run.clips, words)
    record = describe_run(command, listener, settings, words_not_evaluated=sorted(run.vocabulary.unpronounced))
    write_record(out, record, (out / name for name in LEARNED if (out / name).exists()))
