"""Import a user's module from a snapshot of its source code, isolated from the modules of other studies.

Python keeps one module of each name, and does not notice edits. So a snapshot is taken when the study file is read. Its
hash is part of the names of the saved trials, and it is sent to the workers with each trial. A result therefore always
comes from the code that it is filed under, and a worker does not need access to the file.
"""

import ast
import sys
import sysconfig
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, resolve_name, spec_from_file_location
from itertools import accumulate
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple

from streamunits.errors import InputError
from streamunits.studies.cache import digest

_NEVER_THE_USERS = {"streamunits", "__main__", *sys.builtin_module_names}
_lock = threading.RLock()  # `sys.modules` is shared by the threads of a Dask worker


class _Source(NamedTuple):
    name: str
    path: Path  # for a package, its `__init__.py`, which need not exist
    text: bytes


@dataclass(frozen=True)
class UserCode(MetaPathFinder):
    """A snapshot of a module and of the modules beside it that it imports, directly or indirectly.

    A package in site-packages is marked as `installed`. It is hashed in the same way, but imported as usual.
    """

    sources: tuple[_Source, ...]
    installed: bool

    @classmethod
    def of(cls, module: str, folder: Path) -> "UserCode":
        """Take a snapshot of a module that lies in `folder`, or else wherever Python finds it."""
        top = module.partition(".")[0]
        for root in [folder] if _file_of(module, folder) else _roots(top):
            installed = root != folder and _is_site(root)
            if sources := _gather(module, root, top if installed else None):
                return cls(sources, installed)
        if top != "__main__" and top in sys.modules.keys() | {getattr(_spec(top), "name", None)}:
            return cls((), True)  # an extension module, or part of this package
        raise InputError(f"there is no {module.replace('.', '/')}.py in {folder}, and no such module is installed")

    def digest(self) -> str:
        """Return a hash of the source code, which does not depend on where the files are."""
        return digest([(source.name, source.text) for source in self.sources])

    @contextmanager
    def running(self) -> Iterator[None]:
        """Make imports use this snapshot, and turn its exceptions into an `InputError` with file and line."""
        try:
            with _lock, self._in_place():
                yield
        except (Exception, SystemExit) as error:
            if isinstance(error, _Failure) or not (place := self._place(error)):
                raise
            raise _Failure(f"{place}: {type(error).__name__}: {' '.join(str(error).split())}") from error

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Serve the snapshot to Python's import system."""
        source = next((source for source in self.sources if source.name == name), None)
        return spec_from_file_location(name, source.path, loader=_Loader(source)) if source else None

    @contextmanager
    def _in_place(self) -> Iterator[None]:
        """Swap the snapshot's modules into `sys.modules`, and restore any of the same names afterwards."""
        if self.installed or self in sys.meta_path:
            yield
            return
        hidden, own = self._take_modules(), _modules_of(self)
        sys.modules.update(own)
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            own.update(self._take_modules())
            sys.modules.update(hidden)

    def _take_modules(self) -> dict[str, ModuleType]:
        """Remove from `sys.modules`, and return, every module whose name the snapshot also has, with its submodules."""
        tops = {source.name for source in self.sources if "." not in source.name}
        return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in tops}

    def _place(self, error: BaseException) -> str | None:
        """Return the last line of the user's that an exception came through."""
        files = {str(source.path) for source in self.sources}
        if isinstance(error, SyntaxError) and error.filename in files:
            return f"{error.filename}, line {error.lineno}"
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        if places := [f"{file}, line {line}" for file, line in frames if file in files]:
            return places[-1]
        # A method with the wrong parameters fails before it is entered.
        return (
            str(self.sources[0].path) if files and isinstance(error, TypeError) and "argument" in str(error) else None
        )


class _Failure(InputError):
    """An exception from the user's code, whose message already names the file and the line."""


class _Loader(SourceFileLoader):
    """Loads a module from the snapshot. It ignores bytecode files, which can miss an edit made within a second."""

    def __init__(self, source: _Source) -> None:
        super().__init__(source.name, str(source.path))
        self._text = source.text

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._text, self.path, "exec", dont_inherit=True)


@lru_cache(maxsize=16)
def _modules_of(code: UserCode) -> dict[str, ModuleType]:
    """Return the dictionary in which a snapshot's imported modules are kept between trials."""
    return {}


def _spec(top: str) -> ModuleSpec | None:
    with suppress(ImportError, ValueError):
        return find_spec(top)
    return None


def _roots(top: str) -> list[Path]:
    """Return the folders in which Python finds a module or a package."""
    if not (spec := _spec(top)):
        return []
    return [Path(own).parent for own in spec.submodule_search_locations or filter(None, [spec.origin])]


def _is_site(root: Path) -> bool:
    return root.name in ("site-packages", "dist-packages") or root == Path(sysconfig.get_path("stdlib"))


def _file_of(module: str, root: Path) -> Path | None:
    if module.partition(".")[0] in _NEVER_THE_USERS:
        return None
    stem = root.joinpath(*module.split("."))
    return next(filter(Path.is_file, [stem / "__init__.py", stem.with_name(f"{stem.name}.py")]), None)


def _gather(module: str, root: Path, within: str | None) -> tuple[_Source, ...]:
    """Follow the import statements, even inside functions, among the files under `root` or `within` one package."""
    sources: dict[str, _Source] = {}
    waiting = [module]
    for name in waiting:
        if name in sources or (within and name.partition(".")[0] != within) or not (path := _file_of(name, root)):
            continue
        sources[name] = source = _Source(name, path, path.read_bytes())
        waiting += _imports(source)
        for package in accumulate(name.split(".")[:-1], "{}.{}".format):
            if _file_of(package, root):
                waiting.append(package)
            else:
                sources[package] = _Source(package, root.joinpath(*package.split("."), "__init__.py"), b"")
    return tuple(sources.values())


def _imports(source: _Source) -> Iterator[str]:
    """Yield every name that might be a module that this one imports. A syntax error is left to the import."""
    package = source.name if source.path.stem == "__init__" else source.name.rpartition(".")[0]
    try:
        nodes = list(ast.walk(ast.parse(source.text)))
    except (SyntaxError, ValueError):
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                yield from (parent, *(f"{parent}.{alias.name}" for alias in node.names))
