"""Applying one function to every row of a manifest, on this machine or a Dask cluster."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

import joblib

from mammoshape.errors import InputError
from mammoshape.io import read_mask
from mammoshape.io.images import open_image
from mammoshape.io.manifest import Case
from mammoshape.mammogram import Mammogram
from mammoshape.mass import Box, Mass

Result = TypeVar("Result")
Work: TypeAlias = Callable[[Mammogram | None, Box | Mass, Case], Result]
Progress: TypeAlias = Callable[[int, int], None]  # rows done, and their total
Numbered: TypeAlias = list[tuple[int, Case]]

# Starting worker processes takes about as long as analysing this much image data.
_WORTH_PROCESSES_BYTES = 160_000_000
_BYTES_A_ROW = 800_000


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
    """Yield (position, result) as rows finish. A bad row fails alone; an image is decoded once."""
    groups: dict[object, Numbered] = {}
    for position, case in enumerate(cases):
        groups.setdefault(case.image or position, []).append((position, case))
    task = functools.partial(_run_group, work)
    if scheduler:
        finished = _on_cluster(task, list(groups.values()), scheduler)
    else:
        jobs = min(jobs or _default_jobs(cases), len(groups) or 1)
        parallel = joblib.Parallel(jobs, return_as="generator_unordered")
        finished = parallel(map(joblib.delayed(task), groups.values()))
    for done, result in enumerate(itertools.chain.from_iterable(finished), 1):
        yield result
        if progress:
            progress(done, len(cases))


def _default_jobs(cases: Sequence[Case]) -> int:
    load = _BYTES_A_ROW * len(cases)
    for image in {case.image for case in cases}:
        if load > _WORTH_PROCESSES_BYTES:
            break
        load += image.stat().st_size if image and image.is_file() else 0
    return int(joblib.cpu_count()) if load > _WORTH_PROCESSES_BYTES else 1


def _on_cluster(
    task: Callable[[Numbered], Result], groups: list[Numbered], address: str
) -> Iterator[Result]:
    try:
        import distributed
    except ImportError:
        raise InputError("A scheduler needs Dask: install the 'cluster' extra.") from None
    with distributed.Client(address, timeout=10) as client:
        for future in distributed.as_completed(client.map(task, groups, pure=False)):
            yield future.result()


def _run_group(work: Work[Result], group: Numbered) -> list[tuple[int, Result | Failure]]:
    open_once = functools.cache(open_image)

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

    return [(position, run(case)) for position, case in group]
