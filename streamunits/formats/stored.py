"""Keep the text of a large input in a temporary file, so that memory does not grow with the input.

A copy is kept, and not an index into the user's file, because that file may be gzipped, may be a pipe, or may be
edited during a long run. The operating system removes the copy when the process ends.
"""

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from contextlib import suppress
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_MOST_BYTES_IN_MEMORY = 2048  # a value this small is not worth writing out


class _ScratchFile:
    """An unnamed temporary file that only grows. It is closed once no stored value refers to it."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(buffering=0), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, data: bytes) -> slice:
        with self._lock:
            start = self._file.tell()
            if self._file.write(data) != len(data):
                raise OSError("the temporary folder is full")
        return slice(start, start + len(data))

    def read(self, span: slice) -> bytes:
        # Unlike `seek`, a memory map does not move the file position, which forked processes share.
        with mmap.mmap(self._file.fileno(), span.stop, access=mmap.ACCESS_READ) as view:
            return view[span]


# Each process writes to a single file, so that a folder of many inputs cannot use up the file descriptors.
_scratch_files = weakref.WeakValueDictionary[int, _ScratchFile]()


class Stored(Generic[Value]):
    """A value that is kept on disk until it is needed. It stays in memory if no temporary file can be written."""

    __slots__ = ("_place",)

    def __init__(self, value: Value) -> None:
        self._place: bytes | tuple[_ScratchFile, slice]
        self._place = data = pickle.dumps(value)
        if len(data) > _MOST_BYTES_IN_MEMORY:
            with suppress(OSError):
                file = _scratch_files.get(os.getpid()) or _scratch_files.setdefault(os.getpid(), _ScratchFile())
                self._place = file, file.append(data)

    def load(self) -> Value:
        """Return a copy of the value."""
        return pickle.loads(self._place if isinstance(self._place, bytes) else self._place[0].read(self._place[1]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (self.load(),)
