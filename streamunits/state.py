"""Save objects in a form that loads without pickle.

A file is a zip archive of `state.json`, the tree of values, and `arrays.bin`, the bytes of the arrays in it. Only this
package's own classes can be named, and none of their code is run in loading. Renaming a saved class or attribute
changes the format.
"""

import json
import zipfile
import zlib
from collections import deque
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from streamunits.errors import InputError
from streamunits.files import replacing

FORMAT_VERSION = 1

_COLLECTIONS: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "deque": deque}
_PACKAGES = ("streamunits.",)


def save(value: Any, path: str | PathLike[str], compress: bool = True) -> None:
    """Any earlier file stays whole until this one is."""
    writer = _Writer()
    tree = {"format_version": FORMAT_VERSION, "value": writer.encode(value)}
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        members = {
            "state.json": [json.dumps(tree).encode()],
            "arrays.bin": (array.tobytes() for array in writer.arrays),
        }
        for name, parts in members.items():
            (member := zipfile.ZipInfo(name)).compress_type = method
            with archive.open(member, "w", force_zip64=True) as stream:
                stream.writelines(parts)


def load(path: str | PathLike[str]) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            tree = json.loads(archive.read("state.json"))
            if tree["format_version"] == FORMAT_VERSION:
                return _Reader(archive.read("arrays.bin")).decode(tree["value"])
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,
        ImportError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path}: not saved by streamunits, or damaged") from error
    raise InputError(f"{path}: format {tree['format_version']} needs a newer streamunits")


class _Writer:
    def __init__(self) -> None:
        self.arrays: list[Any] = []
        self._size = 0
        self._met: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if isinstance(value, np.ndarray | np.generic):
            start, self._size = self._size, self._size + value.nbytes
            self.arrays.append(value)
            return ["array", value.dtype.str, value.shape, start]
        if kind is dict:
            return ["dict", *([self.encode(key), self.encode(item)] for key, item in value.items())]
        if kind in _COLLECTIONS.values():
            return [kind.__name__, *map(self.encode, sorted(value) if kind is set else value)]
        if kind is np.random.Generator:
            return ["generator", value.bit_generator.state]
        if not kind.__module__.startswith(_PACKAGES):
            raise TypeError(f"a {kind.__name__} cannot be saved")
        if isinstance(value, tuple):
            return ["record", kind.__module__, kind.__name__, *map(self.encode, value)]
        if id(value) in self._met:
            return ["same", self._met[id(value)]]
        self._met[id(value)] = len(self._met)
        return ["object", kind.__module__, kind.__name__, self.encode(vars(value))]


class _Reader:
    def __init__(self, arrays: bytes) -> None:
        self._arrays = arrays
        self._met: list[Any] = []

    def decode(self, node: Any) -> Any:
        match node:
            case ["array", dtype, shape, start]:
                return np.frombuffer(self._arrays, dtype, int(np.prod(shape)), start).reshape(shape).copy()[()]
            case ["dict", *items]:
                return {self.decode(key): self.decode(item) for key, item in items}
            case ["generator", state]:
                generator = np.random.default_rng()
                generator.bit_generator.state = state
                return generator
            case ["record", module, name, *fields]:
                return tuple.__new__(_own_class(module, name), map(self.decode, fields))
            case ["object", module, name, attributes]:
                value = object.__new__(_own_class(module, name))
                self._met.append(value)
                vars(value).update(self.decode(attributes))
                return value
            case ["same", number]:
                return self._met[number]
            case [collection, *items]:
                return _COLLECTIONS[collection](map(self.decode, items))
        return node


def _own_class(module: str, name: str) -> Any:
    if module.startswith(_PACKAGES) and "__" not in module:
        kind = getattr(import_module(module), name)
        if isinstance(kind, type) and kind.__module__ == module:
            return kind
    raise TypeError(f"{module}.{name} is not ours")
