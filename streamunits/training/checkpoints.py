"""Keep each finished stage, so that interrupted training carries on where it stopped."""

import hashlib
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from streamunits.acoustic import AcousticModel


class Checkpoints:
    """Stages are saved in a folder of their own under `parent`, named by a hash of the settings and input files."""

    def __init__(self, parent: Path, settings: object, files: Iterable[Path], announce: Callable[[str], None]) -> None:
        description = repr((settings, [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]))
        self.folder = parent / hashlib.sha256(description.encode(errors="replace")).hexdigest()[:16]
        self.folder.mkdir(parents=True, exist_ok=True)
        self._announce, self._n_stages = announce, 0

    def _next(self, title: str, suffix: str) -> Path:
        self._n_stages += 1
        path = self.folder / f"stage-{self._n_stages}{suffix}"
        self._announce(f"{title} (done earlier)" if path.exists() else title)
        return path

    def model(self, title: str, build: Callable[[], AcousticModel]) -> AcousticModel:
        """Run a stage that makes a model. It is read back even when fresh, so that resuming changes nothing."""
        path = self._next(title, ".npz")
        if not path.exists():
            build().save(path)
        return AcousticModel.load(path)

    def step(self, title: str, work: Callable[[], object]) -> None:
        """Run a stage that only writes shards' files. It must be safe to run again from its start."""
        path = self._next(title, ".done")
        if not path.exists():
            work()
            path.touch()

    def discard(self) -> None:
        """Delete this run's folder, and its parent if that is then empty."""
        shutil.rmtree(self.folder)
        if not any(self.folder.parent.iterdir()):
            self.folder.parent.rmdir()
