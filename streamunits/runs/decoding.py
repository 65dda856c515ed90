"""`streamunits decode`: write each utterance's lattice and best path."""

from pathlib import Path

from streamunits.errors import InputError
from streamunits.files import file_name
from streamunits.formats.kaldi_lattices import to_kaldi
from streamunits.formats.slf import to_slf
from streamunits.lattice import Lattice
from streamunits.runs.folder import results
from streamunits.runs.listening import Listener
from streamunits.runs.ownership import DECODED


def decode(listener: Listener, out: Path, overwrite: bool = False, lattices: str = "slf") -> None:
    """Recognise the listener's audio, and write the results to `out`. `lattices` is their format, "slf" or "kaldi"."""
    if lattices not in DECODED:
        raise InputError(f"lattices are written as slf or kaldi, not {lattices!r}")
    if other := next(iter(listener.utterances.phone_files), None):
        raise InputError(f"{other}: holds phones already, and decoding needs audio")
    numbers = {"<eps>": 0}
    with (
        results(out, overwrite, listener, "decode", DECODED[lattices], {"lattices": lattices}) as folder,
        (folder / "phones.txt").open("w", encoding="utf-8") as phones,
    ):
        for heard in listener:
            lattice = Lattice.concatenate(heard.pieces)
            print(heard.id, *lattice.best_path(), file=phones)
            if lattices == "slf":
                (folder / "lattices").mkdir(exist_ok=True)
                (folder / "lattices" / f"{file_name(heard.id)}.slf").write_text(to_slf(lattice, heard.id), "utf-8")
                continue
            # Kaldi's lattices start at time 0, whereas a piece of a stream is timed from the start of the stream.
            if heard.id.rpartition("-")[0] == listener.account.stream:
                lattice = lattice.shifted(-lattice.node_seconds[0])
            numbers |= {phone: number for number, phone in enumerate(lattice.phones, 1)}
            with (folder / "lattices.lat").open("a", encoding="utf-8") as archive:
                archive.write(to_kaldi(lattice, heard.id, numbers))
        if lattices == "kaldi":
            (folder / "symbols.txt").write_text("".join(f"{name} {n}\n" for name, n in numbers.items()), "utf-8")
