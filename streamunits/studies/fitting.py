"""Fit a learner's few limits to people's results, by trying every point of a grid."""

import csv
import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np

from streamunits.errors import InputError
from streamunits.evaluation import choice_probability
from streamunits.files import write_csv, write_json
from streamunits.formats.text import read_lines
from streamunits.runs.folder import holding, staged
from streamunits.runs.ownership import read_record, require_no_input
from streamunits.studies.file import Study
from streamunits.studies.running import advantages, check_folder, describe_study

_COLUMNS = ("learner", "temperature", "rms_error")
_TEMPERATURES = [float(f"{temperature:.3g}") for temperature in np.geomspace(0.0625, 100, 65)]


def fit(file: str | Path, people: str | Path, out: str | Path, **options: Any) -> dict[str, Any]:
    """Return the settings with the least squared error, and write them and the whole grid to `out`.

    The study's `[fit]` has the values to try for each learner. The temperature is always fitted, since that needs no
    further trials. Only the conditions that `people` has are run. `options` are those of `run_study`.
    """
    study, targets, out = Study(Path(file)), read_people(Path(people)), Path(out)
    if unknown := targets.keys() - study.condition_names():
        raise InputError(f"{people}: {file} has no condition {min(unknown)!r}")
    if not study.fit:
        raise InputError(f"{file}: has no [fit] table with the values to try")
    _check_folder(out, [Path(file), Path(people)])
    grid = {
        f"{learner}: " + ", ".join(f"{key}={value}" for key, value in point.items()): (learner, point)
        for learner, choices in study.fit.items()
        for point in (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))
    }
    check_folder(out / "grid", study, "fit", options.pop("overwrite", False))
    errors = {
        (name, temperature): [
            100 * np.nanmean(choice_probability(own, 0, temperature)) - targets[condition]
            for condition, own in found.items()
        ]
        for name, found in advantages(study, targets.keys(), grid, out / "grid", **options).items()
        for temperature in _TEMPERATURES
        if found
    }
    with holding(out / "grid"), staged(out / "grid", "fit", lambda: describe_study(study, "fit")):
        pass
    if not errors:
        raise InputError(f"{file}: fitting needs a language with a test, and learners that can take it")
    ranked = sorted((float(np.sqrt(np.mean(np.square(own)))), *key) for key, own in errors.items())
    best: dict[str, Any] = {}
    rows: dict[str, tuple[Any, ...]] = {}
    for error, name, temperature in ranked:
        learner, point = grid[name]
        rows.setdefault(name, (name, temperature, round(error, 3)))
        best.setdefault(learner, {"settings": point | {"temperature": temperature}, "rms_error": round(error, 3)})
    write_csv(out / "fit.csv", [_COLUMNS, *rows.values()])
    write_json(out / "fit.json", best)
    return best


def _check_folder(out: Path, inputs: list[Path]) -> None:
    """An earlier fit's files are known by their form, and by the record of its grid."""
    paths = [out / "fit.csv", out / "fit.json"]
    require_no_input(paths, inputs)
    for path in filter(Path.exists, paths):
        try:
            if path.suffix == ".csv":
                own = path.read_text("utf-8").startswith(",".join(_COLUMNS) + "\n")
            else:
                own = {tuple(found) for found in json.loads(path.read_bytes()).values()} == {("settings", "rms_error")}
        except (OSError, ValueError, TypeError, AttributeError):
            own = False
        if not (own and read_record(out / "grid")):
            raise InputError(
                f"{out}: already holds {path.name}, which is not as `streamunits fit` wrote it; "
                "move it, or choose another --out"
            )


def read_people(path: Path) -> dict[str, float]:
    """Read the columns `condition` and `accuracy`, in percent. Rows of one condition are averaged."""
    lines = read_lines(path)
    header = next((line for line in lines if line.strip()), "")
    reader = csv.reader(lines, delimiter=max(",;\t", key=header.count))
    try:
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    names = [name.casefold() for name in rows[0][1]] if rows else []
    if names.count("condition") != 1 or names.count("accuracy") != 1 or len(rows) < 2:
        raise InputError(f"{path}: needs a header with condition and accuracy, once each, and rows under it")
    values: dict[str, list[float]] = {}
    for number, row in rows[1:]:
        cells = dict(zip(names, row, strict=False))
        try:
            value = float(cells["accuracy"].removesuffix("%").replace(",", "."))
            if not (0 <= value <= 100 and cells["condition"]) or any(row[len(names) :]):
                raise ValueError
        except (KeyError, ValueError) as error:
            raise InputError(f"{path}, line {number}: expected a condition and an accuracy from 0 to 100") from error
        values.setdefault(cells["condition"], []).append(value)
    if max(map(max, values.values())) <= 1:
        raise InputError(f"{path}: no accuracy is above 1, so they seem to be shares; give them in percent")
    return {condition: float(np.mean(own)) for condition, own in values.items()}
