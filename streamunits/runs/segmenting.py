"""`streamunits segment`: hear new speech with a learner that is left as it is."""

import json
from pathlib import Path

from streamunits.errors import InputError
from streamunits.files import sha256
from streamunits.learner import Learner
from streamunits.runs.folder import LEARNER, results
from streamunits.runs.listening import Listener
from streamunits.runs.words import word_files, write_units


def hearing_of(learned: Path, encoder: str | None) -> tuple[str, str | None]:
    """Return the model and encoder that a run used. Units learned from one model's phones suit that model best."""
    try:
        settings = json.loads((learned / "run.json").read_bytes())["settings"]
        return settings.get("model", "classic"), encoder or settings.get("encoder")
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{learned}: is not a folder that `streamunits learn` wrote") from error


def segment(listener: Listener, learned: Path, out: Path, overwrite: bool = False) -> None:
    learner = Learner.load(learned / LEARNER)
    if out.resolve() == learned.resolve():
        raise InputError(f"{out}: holds the learner, which would be overwritten; choose another --out")
    settings = {"learner": str(learned), "learner_sha256": sha256(learned / LEARNER), **learner.settings()}
    with results(out, overwrite, listener, "segment", settings) as folder, word_files(folder) as write_words:
        write_units(folder / "units.json", learner.units())
        for heard in listener:
            write_words(heard, [word for piece in heard.pieces for word in learner.segment(piece)])
