"""Where designs are simulated: this machine's cores, or a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from multiprocessing.sharedctypes import Synchronized

import joblib

from torklet.errors import InputError, TorkletError
from torklet.extras import require_extra
from torklet.studies.grid import Design
from torklet.studies.metrics import Score
from torklet.studies.trial import Trial

_CONNECT_TIMEOUT_S = 5
_WORKERS_TIMEOUT_S = 60
_MOST_JOBS = 1024
_ORPHAN_CHECK_S = 1.0

Scored = tuple[Design, Score]
Workers = Callable[[Sequence[Design]], Iterator[Scored]]  # in the order in which they finish


@contextmanager
def open_workers(
    trial: Trial, designs: int, jobs: int | None, scheduler: str | None
) -> Iterator[Workers]:
    if jobs is not None and not (isinstance(jobs, int) and 1 <= jobs <= _MOST_JOBS):
        raise InputError(f"Cannot run {jobs!r} jobs. Give a whole number from 1 to {_MOST_JOBS}.")
    if scheduler is None:
        jobs = min(jobs or joblib.cpu_count(), designs)
        if jobs > 1 and _can_fork():
            with _forked(trial, jobs) as workers:
                yield workers
        else:
            yield partial(_on_cores, trial, jobs)
    elif jobs is not None:
        raise InputError("A cluster uses the workers that it has. Give jobs or a scheduler.")
    else:
        with _cluster(trial, scheduler) as workers:
            yield workers


def _score(trial: Trial, design: Design) -> Scored:
    return design, trial.score(design)


def _end_with(parent_pid: int) -> None:
    """Workers would otherwise outlive a killed study."""

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_ORPHAN_CHECK_S)
        os._exit(1)

    if os.name == "posix":  # elsewhere, an orphan's parent does not change
        threading.Thread(target=watch, daemon=True).start()


def _can_fork() -> bool:
    """Another Python thread might hold a lock. Those of BLAS and the allocator expect a fork."""
    is_alone = threading.active_count() == 1 and not multiprocessing.current_process().daemon
    return sys.platform == "linux" and is_alone


@contextmanager
def _forked(trial: Trial, jobs: int) -> Iterator[Workers]:
    """A fork has the imports already, which take a new process as long as several designs."""
    context, others = multiprocessing.get_context("fork"), multiprocessing.active_children()
    pool = ProcessPoolExecutor(jobs, context, _start_fork, (os.getpid(), jobs, context.Value("i")))

    def on_forks(designs: Sequence[Design]) -> Iterator[Scored]:
        try:
            for future in as_completed([pool.submit(_score, trial, it) for it in designs]):
                yield future.result()
        except (BrokenExecutor, OSError) as error:
            raise _lost(error) from None

    try:
        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                pool.submit(int)  # forks them all now, before a progress bar starts its thread
        except OSError as error:
            raise _lost(error) from None
        yield on_forks
    finally:
        for worker in set(multiprocessing.active_children()) - set(others):
            worker.kill()
        pool.shutdown()


def _start_fork(parent_pid: int, jobs: int, started: "Synchronized[int]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends them
    _end_with(parent_pid)
    cores = sorted(os.sched_getaffinity(0))
    if jobs == len(cores):  # a core each: the scheduler is slow to part two that share one
        with started.get_lock(), suppress(OSError):
            started.value += 1
            os.sched_setaffinity(0, [cores[started.value - 1]])


def _on_cores(trial: Trial, jobs: int, designs: Sequence[Design]) -> Iterator[Scored]:
    if not designs:
        return
    parallel = joblib.Parallel(
        jobs,
        "loky",
        return_as="generator_unordered",
        batch_size=1,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    try:
        yield from parallel(joblib.delayed(_score)(trial, design) for design in designs)
    except (BrokenExecutor, OSError) as error:
        raise _lost(error) from None


@contextmanager
def _cluster(trial: Trial, address: str) -> Iterator[Workers]:
    require_extra("distributed", "cluster", "A study on a cluster")
    import distributed

    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("The scheduler's address is empty. Give it as tcp://HOST:PORT.")
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give"
            " its address as tcp://HOST:PORT."
        ) from None

    def on_cluster(designs: Sequence[Design]) -> Iterator[Scored]:
        try:
            futures = [client.submit(_score, shared, design, pure=False) for design in designs]
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
        except Exception as error:  # whatever a remote machine raised
            raise _lost(error) from None

    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKERS_TIMEOUT_S)
        except TimeoutError:
            raise InputError(f"{address} has no workers. Start some with `dask worker`.") from None
        # As a task's result, the folder is sent once, and outlives the loss of a worker.
        shared = client.submit(copy, trial, pure=False)
        yield on_cluster


def _lost(error: BaseException) -> TorkletError:
    cause = str(error).partition("\n")[0]
    return TorkletError(
        f"A worker failed ({type(error).__name__}: {cause}). Check that each has Torklet, memory"
        " and disk space, and run again to resume."
    )
