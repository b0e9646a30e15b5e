"""Applying one function to every mark of many views, so that a bad one fails alone."""

import functools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

from mammoshape.cohort.pools import Pool, cluster_pool, local_pool
from mammoshape.errors import ColourImage, InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.view import Marked, View

type Work[Outcome] = Callable[[View, Mark], Outcome]
type Progress = Callable[[int, int], None]  # rows done, and their total
type Batch = list[tuple[int, View, Mark]]

IN_THIS_PROCESS = 0  # as `jobs`
_MAX_BATCH = 16
_CRASHED = "Reading or analysing this row crashed its process. Its file may be damaged."


@dataclass(frozen=True)
class Failure:
    reason: str
    is_colour: bool = False


def run_marks[Outcome](
    marks: Sequence[Marked],
    work: Work[Outcome],
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[int, Outcome | Failure]]:
    """Yield (position, result) as rows finish, by default on all cores.

    The marks of one image go to one process, which decodes it once.
    """
    for done, result in enumerate(_results(marks, work, jobs, scheduler), 1):
        yield result
        if progress:
            progress(done, len(marks))


def _results[Outcome](
    marks: Sequence[Marked], work: Work[Outcome], jobs: int | None, scheduler: str | None
) -> Iterator[tuple[int, Outcome | Failure]]:
    task = functools.partial(_run_batch, work)
    if not marks or (jobs == IN_THIS_PROCESS and not scheduler):
        for batch in _batches(marks, 1):
            yield from task(batch)
        return
    with cluster_pool(scheduler) if scheduler else local_pool(jobs, len(marks)) as pool:
        waiting = deque(_batches(marks, min(len(marks) // (8 * pool.width), _MAX_BATCH)))
        while waiting:
            suspects: Batch = []
            yield from _until_a_crash(pool, task, waiting, suspects)
            # Any row that was under way may be the cause, so give each a process to itself.
            for position, view, mark in suspects:
                try:
                    yield from pool.start().submit(task, [(position, view, mark)]).result()
                except pool.crash:
                    yield position, Failure(_CRASHED)


def _until_a_crash[Outcome](
    pool: Pool, task: Callable[[Batch], list[Outcome]], waiting: deque[Batch], suspects: Batch
) -> Iterator[Outcome]:
    """Work off `waiting`. If a worker dies, stop, and add what was under way to `suspects`.

    Only a few batches are under way at a time, which keeps memory flat.
    """
    executor = pool.start()
    running: dict[Future[list[Outcome]], Batch] = {}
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


def _batches(marks: Sequence[Marked], size: int) -> Iterator[Batch]:
    """At least `size` marks each, with those of one image together and its frames in order."""
    groups: dict[object, Batch] = {}
    for position, (view, mark) in enumerate(marks):
        groups.setdefault(view.file or view.id, []).append((position, view, mark))
    batch: Batch = []
    for group in groups.values():
        batch += sorted(group, key=lambda row: row[2].frame or 0)
        if len(batch) >= size:
            yield batch
            batch = []
    if batch:
        yield batch


def _run_batch[Outcome](work: Work[Outcome], batch: Batch) -> list[tuple[int, Outcome | Failure]]:
    def run(view: View, mark: Mark) -> Outcome | Failure:
        try:
            return Failure(mark.problem) if mark.problem else work(view.read(), mark)
        except InputError as error:
            return Failure(str(error), isinstance(error.__cause__, ColourImage))
        except Exception as error:  # one odd file must not cost the rest of the cohort
            return Failure(f"Unexpected {type(error).__name__}: {error}")

    return [(position, run(view, mark)) for position, view, mark in batch]
