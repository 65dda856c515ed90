"""`streamunits decode`: write each utterance's lattice and best path."""

import re
from pathlib import Path
from urllib.parse import quote

from streamunits.errors import InputError
from streamunits.lattice import Lattice, to_slf
from streamunits.runs.folder import results
from streamunits.runs.listening import Listener


def decode(listener: Listener, out: Path, overwrite: bool = False) -> None:
    if transcript := next((utterance for utterance in listener.utterances if utterance.phones), None):
        raise InputError(f"{transcript.path}: is a phone transcript, and decoding needs audio")
    with (
        results(out, overwrite, listener, "decode", {}) as folder,
        (folder / "phones.txt").open("w", encoding="utf-8") as phones,
    ):
        (folder / "lattices").mkdir()
        for heard in listener:
            lattice = Lattice.concatenate(heard.pieces)
            print(heard.id, *lattice.best_path(), file=phones)
            name = re.sub(r"[^\w.~-]", lambda unsafe: quote(unsafe[0], safe=""), heard.id)
            (folder / "lattices" / f"{name}.slf").write_text(to_slf(lattice, heard.id), "utf-8")
