"""Spread tasks over this process and local worker processes, or over a Dask cluster.

This module imports little, so that the workers can start their own slow imports while the caller does the same.
"""

import gc
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from importlib import import_module
from threading import Lock
from typing import Any, Protocol, Self

from streamunits.errors import InputError, require_count

Task = tuple[Any, ...]  # the arguments of one call

_IDLE_SECONDS = 300  # after which a worker exits, so that none is left for long if the study is killed
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Progress(Protocol):
    """An observer of a study's progress. Its methods may be called from any thread, but one call at a time."""

    def stage(self, title: str) -> None:
        """Note that a stage of the work begins."""

    def advance(self, done: int, total: int) -> None:
        """Note that another of the stage's tasks is finished."""


class Workers:
    """A context manager that runs tasks on `jobs` processes, or on the Dask scheduler at the address `cluster`.

    The calling process is one of the `jobs`, so only `jobs - 1` others are started. They are new interpreters on
    every platform, and do not import the caller's main script.
    """

    def __init__(self, jobs: int = 1, cluster: str | None = None, progress: Progress | None = None) -> None:
        require_count("jobs", jobs, 1, 4096)
        self.progress, self._n_others = progress, jobs - 1 if cluster is None else 0
        self._client = None if cluster is None else _connect(cluster)
        self._pool: Any = _start_pool(self._n_others) if self._n_others else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            self._client.close()
        if self._pool:
            self._pool.shutdown(wait=False)

    def run(
        self,
        title: str,
        function: Callable[..., Any],
        tasks: Sequence[Task],
        on_result: Callable[[Any], object] | None = None,
        when_idle: Callable[[], object] | None = None,
    ) -> None:
        """Call `function(*task)` for each task, and pass each result to `on_result` as soon as it is ready.

        The results come in any order, one at a time. A local process that finds no task left calls `when_idle`, which
        can prepare for the next stage while the last tasks finish.
        """
        if not tasks:
            return
        if self.progress:
            self.progress.stage(title)
        lock, n_done = Lock(), 0

        def finish(_: int, result: Any) -> None:
            nonlocal n_done
            with lock:
                if on_result:
                    on_result(result)
                n_done += 1
                if self.progress:
                    self.progress.advance(n_done, len(tasks))

        if not self._client:
            self._run_locally(function, tasks, finish, when_idle)
            return
        import joblib

        with joblib.parallel_config(backend="dask"):
            parallel = joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)
            for number, result in enumerate(parallel(joblib.delayed(function)(*task) for task in tasks)):
                finish(number, result)

    def map_locally(self, function: Callable[..., Any], tasks: Sequence[Task]) -> list[Any]:
        """Return `function(*task)` for each task, in order. A cluster is not used, and no progress is shown."""
        results = [None] * len(tasks)
        self._run_locally(function, tasks, results.__setitem__, None)
        return results

    def _run_locally(
        self,
        function: Callable[..., Any],
        tasks: Sequence[Task],
        finish: Callable[[int, Any], object],
        when_idle: Callable[[], object] | None,
    ) -> None:
        """Take tasks from one queue, both in this thread and in threads that each hand them to a worker."""
        pool, waiting, lock = self._pool, deque(enumerate(tasks)), Lock()

        def take(leaving: int = 0) -> tuple[int, Task] | None:
            with lock:
                return waiting.popleft() if len(waiting) > leaving else None

        def feed_worker(leaving: int) -> None:
            try:
                while taken := take(leaving):
                    finish(taken[0], pool.submit(function, *taken[1]).result())
            except BaseException:
                with lock:
                    waiting.clear()
                raise
            if when_idle and not leaving:
                pool.submit(when_idle)

        # This process is busy and so is slow to hand out work. Each worker therefore has a second task queued, except
        # near the end, when that would leave other processes with nothing to do.
        reserves = ([0] * self._n_others + [2 * (self._n_others + 1)] * self._n_others)[: max(len(tasks) - 1, 0)]
        taken = take()
        with ThreadPoolExecutor(len(reserves) or 1) as threads:
            try:
                feeders = [threads.submit(feed_worker, leaving) for leaving in reserves]
                while taken:
                    finish(taken[0], function(*taken[1]))
                    taken = take()
                if when_idle:
                    when_idle()
                for feeder in as_completed(feeders):
                    feeder.result()
            except BaseException:
                with lock:
                    waiting.clear()
                if reserves:
                    pool.shutdown(kill_workers=True)
                raise


def _start_pool(n_workers: int) -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        n_workers, timeout=_IDLE_SECONDS, initializer=_prepare_worker, initargs=gc.get_threshold(), env=_ONE_THREAD
    )
    pool.submit(int)  # the processes start only when there is a task
    return pool


def _prepare_worker(*gc_thresholds: int) -> None:
    """Import what trials need, and then collect garbage as often as the calling process does."""
    from joblib.externals.loky import process_executor

    # loky would take the loading of an encoder, or the compiling of kernels, for a leak, and restart the worker.
    process_executor._MAX_MEMORY_LEAK_SIZE = sys.maxsize
    gc.disable()
    import_module("streamunits.studies.scheduling")
    gc.freeze()  # the modules never become garbage, so no collection needs to search them
    gc.set_threshold(*gc_thresholds)
    gc.enable()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a cluster needs the extra: install streamunits[cluster]") from error
    try:
        return Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: no Dask scheduler answers there ({error})") from error
