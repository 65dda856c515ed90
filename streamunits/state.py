"""The saved format: a zip archive of `state.json`, a tree of records, and `arrays.bin`, the bytes of its arrays.

A class takes part by declaring a record with `saved`. The file holds only the names of records and fields, which
docs/saved-state.md lists, so classes and attributes can be moved and renamed without changing it.
"""

import json
import math
import zipfile
import zlib
from collections.abc import Callable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from streamunits.errors import InputError
from streamunits.files import replacing
from streamunits.kernels import Array
from streamunits.kernels.symmetric import from_triangles, upper_triangle

FORMAT_VERSION = 2
# A file is refused if it unpacks to more than both of these.
LARGEST_UNPACKED, MOST_EXPANSION = 256_000_000, 100  # bytes; times its own size
_LEAST_PACKED = 4096  # bytes; a smaller array is saved whole, even if it is symmetric or has rows of zeros

Class = TypeVar("Class", bound=type)


class Record(NamedTuple):
    """A record as it stands in a file, before it is made into an object."""

    name: str
    fields: dict[str, Any]


class Schema(NamedTuple):
    """The class behind a record, and the attribute behind each of its fields."""

    name: str
    kind: type
    attributes: dict[str, str]


SCHEMAS: dict[str, Schema] = {}
_BY_CLASS: dict[type, Schema] = {}


def saved(name: str, fields: str = "", /, **renamed: str) -> Callable[[Class], Class]:
    """Return a class decorator that declares the record under which instances are saved.

    `fields` lists the attributes that are saved under their own names, and `renamed` gives the others as
    `field="attribute"`. Loading runs no constructor, so any attribute that is not saved needs a default on the class.
    """

    def declare(kind: Class) -> Class:
        SCHEMAS[name] = _BY_CLASS[kind] = Schema(name, kind, {field: field for field in fields.split()} | renamed)
        return kind

    return declare


def save(value: Any, path: str | PathLike[str], compress: bool = True) -> None:
    """Write a value to a file. An existing file is replaced only once the new one is complete."""
    writer = _Writer()
    tree = {"format_version": FORMAT_VERSION, "value": writer.encode(value)}
    tree["layouts"] = [layout.descr for layout in writer.layouts]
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


def load(
    path: str | PathLike[str], part: str | None = None, from_version_1: Callable[[Any, bytes], Any] | None = None
) -> Any:
    """Read a value, or only its field `part` if it is a record that has one.

    `from_version_1` turns the tree and arrays of a file of that version into today's records.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > max(LARGEST_UNPACKED, MOST_EXPANSION * Path(path).stat().st_size):
                raise InputError(
                    f"{path}: unpacks to {unpacked // 10**6:,} MB, beyond the limit of {LARGEST_UNPACKED // 10**6} MB "
                    f"or {MOST_EXPANSION} times its size"
                )
            tree = json.loads(archive.read("state.json"))
            if tree["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path}: format {tree['format_version']} needs a newer streamunits")
            arrays = archive.read("arrays.bin")
        if tree["format_version"] == 1 and from_version_1:
            value = from_version_1(tree["value"], arrays)
        else:
            layouts = [list(map(tuple, layout)) for layout in tree["layouts"]]
            value = _decode(tree["value"], arrays, [(np.dtype(own), np.dtype(own, align=True)) for own in layouts])
        return build(value.fields.get(part, value) if part and isinstance(value, Record) else value)
    except InputError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError, NotADirectoryError) as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        RuntimeError,
        AttributeError,
        LookupError,
        MemoryError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path}: not saved by streamunits, or damaged") from error


def build(value: Any) -> Any:
    """Turn the records in a value into objects. No constructor is run."""
    if isinstance(value, Record):
        _, kind, attributes = SCHEMAS[value.name]
        values = {attribute: build(value.fields[field]) for field, attribute in attributes.items()}
        if issubclass(kind, tuple):
            return kind(**values)
        made: Any = object.__new__(kind)
        vars(made).update(values)
        return made
    if type(value) is dict:
        return {key: build(item) for key, item in value.items()}
    return type(value)(map(build, value)) if type(value) in (list, tuple) else value


def read_array(arrays: bytes, dtype: str, shape: list[int], offset: int) -> Any:
    """Return a writable copy of an array in `arrays.bin`, or a NumPy scalar if it has no axes."""
    return np.frombuffer(arrays, dtype, math.prod(shape), offset).reshape(shape).copy()[()]


def read_generator(state: dict[str, Any]) -> np.random.Generator:
    """Return a random generator that is in the saved state."""
    generator = np.random.default_rng()
    generator.bit_generator.state = state
    return generator


class _Writer:
    def __init__(self) -> None:
        self.arrays: list[Array | np.generic] = []
        self.layouts: dict[np.dtype[Any], int] = {}  # of the tables, with no padding
        self._size = 0

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is list:
            return list(map(self.encode, value))
        if kind in (tuple, set):
            return {kind.__name__: list(map(self.encode, sorted(value) if kind is set else value))}
        if kind is dict:
            return {"map": [[self.encode(key), self.encode(item)] for key, item in value.items()]}
        if isinstance(value, np.ndarray | np.generic):
            value = value.astype(_packed(value.dtype)) if value.dtype.names else value
            if value.nbytes >= _LEAST_PACKED and (rows := _used_rows(value)).mean() < 0.9:
                return {"rows": self.encode(value[rows]), "used": self.encode(np.packbits(rows)), "length": len(value)}
            if value.nbytes >= _LEAST_PACKED and value.ndim == 3 and np.array_equal(value, value.swapaxes(1, 2)):
                return {"triangles": self.encode(value[:, *upper_triangle(value.shape[1])])}
            offset, self._size = self._size, self._size + value.nbytes
            self.arrays.append(value)
            if value.dtype.names:
                layout = self.layouts.setdefault(value.dtype, len(self.layouts))
                return {"table": layout, "length": len(value), "offset": offset}
            return {"array": value.dtype.str, "shape": value.shape, "offset": offset}
        if kind is np.random.Generator:
            return {"generator": value.bit_generator.state}
        if kind not in _BY_CLASS:
            raise TypeError(f"a {kind.__name__} cannot be saved")
        name, _, attributes = _BY_CLASS[kind]
        fields = {field: self.encode(getattr(value, attribute)) for field, attribute in attributes.items()}
        return {"record": name, "fields": fields}


def _used_rows(array: Any) -> Array:
    """Return which rows are not all zeros. Many arrays have room to spare."""
    return np.asarray(np.ascontiguousarray(array).view(np.uint8).reshape(len(array), -1).any(axis=1))


@cache
def _packed(layout: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype([(name, layout[name]) for name in layout.names or ()])


def _decode(node: Any, arrays: bytes, layouts: list[tuple[np.dtype[Any], np.dtype[Any]]]) -> Any:
    if isinstance(node, list):
        return [_decode(item, arrays, layouts) for item in node]
    if not isinstance(node, dict):
        return node
    match node:
        case {"tuple": items}:
            return tuple(_decode(items, arrays, layouts))
        case {"set": items}:
            return set(_decode(items, arrays, layouts))
        case {"map": pairs}:
            return dict(_decode(pairs, arrays, layouts))
        case {"array": dtype, "shape": shape, "offset": offset}:
            return read_array(arrays, dtype, shape, offset)
        case {"table": layout, "length": length, "offset": offset}:
            return np.frombuffer(arrays, layouts[layout][0], length, offset).astype(layouts[layout][1])
        case {"rows": rows, "used": used, "length": length}:
            rows, used = _decode([rows, used], arrays, layouts)
            whole = np.zeros((length, *rows.shape[1:]), rows.dtype)
            whole[np.flatnonzero(np.unpackbits(used))] = rows
            return whole
        case {"triangles": triangles}:
            return from_triangles(_decode(triangles, arrays, layouts))
        case {"generator": state}:
            return read_generator(state)
        case {"record": name, "fields": fields}:
            return Record(name, {field: _decode(item, arrays, layouts) for field, item in fields.items()})
    raise ValueError("an unknown kind of value")
