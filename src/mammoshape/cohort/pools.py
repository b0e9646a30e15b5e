"""Worker processes, on this machine or on a Dask cluster, behind one interface."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import threadpoolctl

from mammoshape.errors import InputError


@dataclass(frozen=True)
class Pool:
    """`start` gives a working executor, also after `crash`, the error of a dead worker."""

    start: Callable[[], Executor]
    crash: type[Exception]
    width: int


@contextmanager
def local_pool(wanted: int | None, tasks: int) -> Iterator[Pool]:
    """By default a process for each core, and never more than there are tasks."""
    import loky  # slow to import

    jobs = min(wanted or loky.cpu_count(), tasks)
    # A fork starts at once, with everything loaded, but is safe only in a simple process.
    can_fork = (
        sys.platform == "linux" and threading.active_count() == 1 and "qtpy" not in sys.modules
    )
    forked: list[Executor] = []

    def stop() -> None:
        while forked:
            forked.pop().shutdown(cancel_futures=True)

    def start() -> Executor:
        if not can_fork:
            shared: Executor = loky.get_reusable_executor(
                jobs, timeout=60, initializer=_prepare_worker
            )
            return shared
        stop()
        forked.append(
            ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _prepare_worker)
        )
        return forked[0]

    threads = cv2.getNumThreads()
    try:
        if can_fork:  # a child would wait for ever on OpenCV's threads, which it does not inherit
            cv2.setNumThreads(1)
        yield Pool(start, BrokenProcessPool, jobs)
    finally:
        stop()
        cv2.setNumThreads(threads)


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    try:
        import distributed
    except ImportError:
        raise InputError("A scheduler needs Dask: install the 'cluster' extra.") from None
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the scheduler at {address}: {error}") from None
    with _without_tracebacks(), client:
        try:
            width = max(sum(client.nthreads().values()), 1)
            yield Pool(lambda: client.get_executor(pure=False), distributed.KilledWorker, width)
        except Exception as error:
            # Dask reports a lost scheduler in many ways, by what the client was doing just then.
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise InputError(
                f"The scheduler at {address} stopped answering. Run again to resume."
            ) from error


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask, Tornado and asyncio log one for whatever was under way. We say the cause in a line."""

    def is_plain(record: logging.LogRecord) -> bool:
        return not record.exc_info

    handlers = [*filter(None, [logging.lastResort])]
    for name in ("distributed", "distributed.client", "tornado", "tornado.application"):
        handlers += logging.getLogger(name).handlers
    for handler in handlers:
        handler.addFilter(is_plain)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(is_plain)


def _prepare_worker() -> None:
    cv2.setNumThreads(1)
    threadpoolctl.threadpool_limits(1)
    os.environ["OMP_NUM_THREADS"] = "1"  # for the networks
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()


def _exit_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
