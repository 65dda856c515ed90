"""Find the files that a study file names."""

import glob
from pathlib import Path
from typing import NamedTuple

from streamunits.corpora.folders import in_order
from streamunits.errors import InputError
from streamunits.studies.cache import Cache


class Places(NamedTuple):
    """The folders that one run of a study reads from. Being hashable, it also keys the in-memory caches."""

    study: Path  # the folder of the study file, where its own relative paths start
    data: Path | None
    cache: Cache
    run: str  # a unique id, so that a later run in the same process reads any edited files again

    def beside_or_in_data(self, name: str) -> Path:
        """Return the path of a file that lies beside the study file, or else under `--data`."""
        for path in (folder / name for folder in (self.study, self.data) if folder):
            if path.is_file():
                return path
        raise InputError(f"{name}: no such file beside the study file, or under --data")

    def corpus(self, folder: str) -> Path:
        """Return the path of a corpus under `--data`."""
        if self.data is None and not Path(folder).is_absolute():
            raise InputError(f"the study reads {folder}: pass --data with the folder that holds it")
        if not (path := (self.data or Path()) / folder).exists():
            raise InputError(f"{path}: no such corpus; the manual's page on studies says where to get each one")
        return path


def matching(folder: Path, pattern: str) -> list[str]:
    """Return the paths from `folder` that match a pattern, in numeric order, or else the pattern itself."""
    found = [] if (folder / pattern).exists() else glob.glob(pattern, root_dir=folder)  # noqa: PTH207
    return list(map(str, in_order(map(Path, found)))) or [pattern]
