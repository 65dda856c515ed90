"""Check that the results of a study or a fit may go into a folder, and describe them in `run.json`."""

from pathlib import Path

from streamunits.errors import InputError
from streamunits.runs.folder import versions
from streamunits.runs.ownership import GRID, RESULTS_OF, read_record, replaceable
from streamunits.studies.sections import Settings
from streamunits.studies.study_file import Study


def describe_study(study: Study, command: str) -> Settings:
    """Return the contents of `run.json`."""
    record = {"command": command, "title": study.title, "seed": study.seed, "study": study.text}
    return record | {"study_file": str(study.path.resolve()), "versions": versions()}


def check_folder(out: Path, study: Study, command: str, overwrite: bool, *inputs: Path) -> None:
    """Raise `InputError` if the results would replace another study's, unless `overwrite` is set.

    A study is identified by its title. One with no title is identified by its path or its text.
    """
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
