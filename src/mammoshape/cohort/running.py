"""Applying one function to every row of a manifest, so that a bad row fails alone."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

import loky

from mammoshape.cohort.pools import Pool, cluster_pool, local_pool
from mammoshape.errors import InputError
from mammoshape.io import read_mask
from mammoshape.io.images import open_image
from mammoshape.io.manifest import Case
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass

Result = TypeVar("Result")
Work: TypeAlias = Callable[[Mammogram | None, Box | Mass, Case], Result]
Progress: TypeAlias = Callable[[int, int], None]  # rows done, and their total
Batch: TypeAlias = list[tuple[int, Case]]

IN_THIS_PROCESS = 0  # as `jobs`
_MAX_BATCH = 16
_CRASHED = "Reading or analysing this row crashed its process. Its file may be damaged."


@dataclass(frozen=True)
class Failure:
    reason: str


def run_cases(
    cases: Sequence[Case],
    work: Work[Result],
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[int, Result | Failure]]:
    """Yield (position, result) as rows finish. Each image is decoded once. By default all cores."""
    for done, result in enumerate(_results(cases, work, jobs, scheduler), 1):
        yield result
        if progress:
            progress(done, len(cases))


def _results(
    cases: Sequence[Case], work: Work[Result], jobs: int | None, scheduler: str | None
) -> Iterator[tuple[int, Result | Failure]]:
    task = functools.partial(_run_batch, work)
    if not cases or (jobs == IN_THIS_PROCESS and not scheduler):
        for batch in _batches(cases, 1):
            yield from task(batch)
        return
    with (
        cluster_pool(scheduler)
        if scheduler
        else local_pool(min(jobs or loky.cpu_count(), len(cases))) as pool
    ):
        waiting = deque(_batches(cases, min(len(cases) // (8 * pool.width), _MAX_BATCH)))
        while waiting:
            suspects: Batch = []
            yield from _until_a_crash(pool, task, waiting, suspects)
            # Any row that was under way may be the cause, so give each a process to itself.
            for position, case in suspects:
                try:
                    yield from pool.start().submit(task, [(position, case)]).result()
                except pool.crash:
                    yield position, Failure(_CRASHED)


def _until_a_crash(
    pool: Pool, task: Callable[[Batch], list[Result]], waiting: deque[Batch], suspects: Batch
) -> Iterator[Result]:
    """Only a few batches are under way at a time, which keeps memory flat."""
    executor = pool.start()
    running: dict[Future[list[Result]], Batch] = {}
    try:
        while running or (waiting and not suspects):
            while waiting and not suspects and len(running) < 2 * pool.width:
                batch = waiting.popleft()
                try:
                    running[executor.submit(task, batch)] = batch
                except pool.crash:
                    suspects += batch
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                batch = running.pop(future)
                try:
                    yield from future.result()
                except pool.crash:
                    suspects += batch
    finally:
        for future in running:
            future.cancel()


def _batches(cases: Sequence[Case], size: int) -> Iterator[Batch]:
    """At least `size` rows each, with the rows of one image together and its frames in order."""
    groups: dict[object, Batch] = {}
    for position, case in enumerate(cases):
        groups.setdefault(case.image or position, []).append((position, case))
    batch: Batch = []
    for group in groups.values():
        batch += sorted(group, key=lambda row: row[1].frame or 0)
        if len(batch) >= size:
            yield batch
            batch = []
    if batch:
        yield batch


def _run_batch(work: Work[Result], batch: Batch) -> list[tuple[int, Result | Failure]]:
    open_once = functools.lru_cache(maxsize=1)(open_image)

    @functools.lru_cache(maxsize=1)
    def read_once(path: Path, frame: int | None) -> Mammogram:
        return open_once(path).mammogram(frame)

    def run(case: Case) -> Result | Failure:
        try:
            if case.problem:
                return Failure(case.problem)
            image = read_once(case.image, case.frame) if case.image else None
            where = read_mask(case.mask, image, case.outline) if case.mask else case.box
            assert where is not None
            return work(image, where, case)
        except InputError as error:
            return Failure(str(error))
        except Exception as error:  # one odd file must not cost the rest of the cohort
            return Failure(f"Unexpected {type(error).__name__}: {error}")

    return [(position, run(case)) for position, case in batch]
