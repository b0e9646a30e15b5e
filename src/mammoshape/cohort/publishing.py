"""How a finished run takes the place of an earlier one."""

import contextlib
import filecmp
from collections.abc import Collection
from pathlib import Path

from mammoshape.cohort.layout import PAGES, REPORT_FILE, RESULTS_FILE, RUN_FILE
from mammoshape.cohort.run_record import read_record
from mammoshape.errors import InputError
from mammoshape.io.files import OutputFolder


def publish(staging: Path, names: list[str], out: OutputFolder, inputs: Collection[Path]) -> None:
    """Move a run's files into the folder. A different earlier run is first moved aside, whole."""
    earlier = {name for name in names if (out.root / name).exists()}
    is_complete = len(earlier) == len(names)
    if is_complete and all(filecmp.cmp(staging / n, out.root / n, shallow=False) for n in names):
        out.written += [out.root / name for name in names]
        return
    with contextlib.suppress(InputError):
        earlier.update(read_record(out.root).files, [REPORT_FILE])
        earlier.update(f"{PAGES}/{page.name}" for page in out.root.glob(f"{PAGES}/*.html"))
    root = out.root.resolve()
    movable = [name for name in earlier if _is_a_file_within(root, name)]
    protected = {path.resolve() for path in inputs} if movable else set()
    # The table leaves first and arrives last, so that it never stands beside another run's files.
    for name in sorted(movable, key=lambda name: (name != RESULTS_FILE, name == RUN_FILE)):
        if (root / name).resolve() not in protected:
            out.put_aside(name)
    for name in sorted(names, key=lambda name: (name == RESULTS_FILE, name != RUN_FILE)):
        target = out.root / name
        target.parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(target)
        out.written.append(target)


def _is_a_file_within(root: Path, name: str) -> bool:
    """An edited `run.json` may list any path."""
    if Path(name).is_absolute() or ".." in Path(name).parts:
        return False
    return (root / name).is_file() and (root / name).resolve().is_relative_to(root)
