"""Run all the trials of a study, and write its tables and report."""

from streamunits.files import write_csv
from streamunits.runs.folder import holding, staged
from streamunits.studies.comparisons import Comparison, EffectResult, compare, effect_results
from streamunits.studies.item_results import Item, item_rows, item_scores
from streamunits.studies.notes import study_notes
from streamunits.studies.output_folder import check_folder, describe_study
from streamunits.studies.report import load_drawing_libraries, write_report
from streamunits.studies.scheduling import TrialRunner
from streamunits.studies.tables import AcquiredWord, Result, Summary, acquisition_rows, result_rows, summarise


def complete_study(runner: TrialRunner, overwrite: bool, report: bool) -> list[Summary]:
    """Do the work of `run_study`, and return the rows of `summary.csv`."""
    study, out = runner.study, runner.out
    check_folder(out, study, "study", overwrite)
    finished = runner.run(study.learners, when_idle=load_drawing_libraries if report else None)
    results = result_rows(finished)
    summary = summarise(results)
    comparisons, effects = compare(study, summary), list(effect_results(study, results))
    words, notes = acquisition_rows(finished), list(study_notes(study, finished))
    with holding(out):
        check_folder(out, study, "study", overwrite)  # another study may have finished there meanwhile
        with staged(out, "study", lambda: describe_study(study, "study") | {"notes": notes}) as folder:
            write_csv(folder / "results.csv", [Result._fields, *results])
            write_csv(folder / "summary.csv", [Summary._fields, *summary])
            write_csv(folder / "items.csv", [Item._fields, *item_rows(item_scores(finished))])
            write_csv(folder / "acquisition.csv", [AcquiredWord._fields, *words])
            write_csv(folder / "agreement.csv", [Comparison._fields, *comparisons])
            write_csv(folder / "effects.csv", [EffectResult._fields, *effects])
            if report:
                tables = (results, summary, comparisons, effects)
                write_report(folder / "report.html", study, finished, *tables, notes, runner.workers)
    return summary
