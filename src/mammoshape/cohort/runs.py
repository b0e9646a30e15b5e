"""A results folder: its record, and how a finished run takes the place of an earlier one."""

import contextlib
import filecmp
import hashlib
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from mammoshape.errors import InputError, reading
from mammoshape.io.files import OutputFolder

FORMAT_VERSION = 1
RESULTS_FILE, RUN_FILE, UNFINISHED = "results.csv", "run.json", "unfinished-mammoshape-run"


class Run(BaseModel):
    """What `run.json` holds."""

    format_version: int = FORMAT_VERSION
    manifest: Path | None
    versions: dict[str, str]
    settings: dict[str, Any]
    sha256: dict[str, str | None]
    features: dict[str, int]
    files: list[str]


def run_record(record: dict[str, Any], manifest: Path | None, files: list[str]) -> bytes:
    hashes = record["sha256"] | {"manifest": manifest and file_sha256(manifest)}
    run = Run(**record | {"sha256": hashes}, manifest=manifest, files=files)
    return run.model_dump_json(indent=1).encode()


def read_run(folder: Path) -> Run:
    with reading(folder / RUN_FILE):
        fields = json.loads((folder / RUN_FILE).read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise InputError("a newer Mammoshape made it. Upgrade napari-mammoshape.")
        try:
            return Run.model_validate(fields)
        except ValidationError:
            raise InputError("it is damaged.") from None


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def publish(staging: Path, names: list[str], out: OutputFolder, inputs: Collection[Path]) -> None:
    """Move a run's files into the folder. A different earlier run is first moved aside, whole."""
    earlier = {name for name in names if (out.root / name).exists()}
    if len(earlier) == len(names) and all(
        filecmp.cmp(staging / n, out.root / n, False) for n in names
    ):
        out.written += [out.root / name for name in names]
        return
    with contextlib.suppress(InputError):
        earlier.update(read_run(out.root).files, ["report.html"])
    root = out.root.resolve()
    movable = [
        n
        for n in earlier
        if (root / n).is_file()
        and (root / n).resolve().is_relative_to(root)
        and ".." not in Path(n).parts
        and not Path(n).is_absolute()
    ]
    protected = {path.resolve() for path in inputs} if movable else set()
    # The table leaves first and arrives last, so that it never stands beside another run's files.
    for name in sorted(movable, key=lambda name: (name != RESULTS_FILE, name == RUN_FILE)):
        if (root / name).resolve() not in protected:
            _move(root / name, out.earlier / name)
    for name in sorted(names, key=lambda name: (name == RESULTS_FILE, name != RUN_FILE)):
        _move(staging / name, out.root / name)
        out.written.append(out.root / name)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
