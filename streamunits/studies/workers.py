"""Spread tasks over local processes or a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import joblib

from streamunits.errors import InputError, require_count


class Progress(Protocol):
    """Is told how the work goes."""

    def stage(self, title: str) -> None:
        """A stage of the work begins."""

    def advance(self, done: int, total: int) -> None:
        """Another of its tasks is finished."""


@contextmanager
def workers(jobs: int, cluster: str | None, progress: Progress | None) -> Iterator[Callable[..., Iterator[Any]]]:
    """Yield `work(title, function, tasks)`, which yields the function's result for each task as it finishes."""
    require_count("jobs", jobs, 1, 4096)

    def work(title: str, function: Callable[..., Any], tasks: Sequence[tuple[Any, ...]]) -> Iterator[Any]:
        if tasks:
            if progress:
                progress.stage(title)
            parallel = joblib.Parallel(-1 if cluster else jobs, return_as="generator_unordered", batch_size=1)
            for done, result in enumerate(parallel(joblib.delayed(function)(*task) for task in tasks), 1):
                yield result
                if progress:
                    progress.advance(done, len(tasks))

    if cluster is None:
        yield work
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a cluster needs the extra: install streamunits[cluster]") from error
    try:
        client = Client(cluster, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"{cluster}: no Dask scheduler answers there ({error})") from error
    with client, joblib.parallel_config(backend="dask"):
        yield work
