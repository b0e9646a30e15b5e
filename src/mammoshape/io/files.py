"""Writing files so that nothing is lost."""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from mammoshape.errors import InputError, writing


def write_atomically(path: Path, content: bytes, private: bool = False) -> None:
    """Whatever happens, `path` holds either what it held before or all of `content`.

    Only its owner can read a `private` file.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with temporary.open("xb") as file:
            if private:
                temporary.chmod(0o600)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


class OutputFolder:
    """Writes into a folder. A file that would be replaced by other content is kept aside."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.written: list[Path] = []
        with writing(root):
            folders = (root / f"earlier-{number}" for number in count(1))
            self.earlier = next(folder for folder in folders if not folder.exists())

    def prepare(self, names: Iterable[str], inputs: Iterable[Path]) -> None:
        """Create the folder, and refuse to go on if one of these files is an input."""
        with writing(self.root):
            outputs = (self.root / name for name in names)
            taken = {path.resolve() for path in outputs if path.exists()}
        if taken and (clashes := taken & {path.resolve() for path in inputs}):
            raise InputError(f"{min(clashes)} is an input. Choose another place for the output.")
        with writing(self.root):
            self.root.mkdir(parents=True, exist_ok=True)

    def write(self, name: str, content: bytes) -> Path:
        path = self.root / name
        self.written.append(path)
        with writing(path):
            if path.exists():
                before = path.read_bytes()
                if before == content:
                    return path
                write_atomically(self.earlier / name, before)
            write_atomically(path, content)
        return path

    def put_aside(self, name: str) -> None:
        """Move a file of an earlier output out of the way."""
        with writing(self.root / name):
            (self.earlier / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).replace(self.earlier / name)


def relative_path(path: Path, folder: Path) -> str:
    """As seen from a folder, so that both can be moved together."""
    path = path.parent.resolve() / path.name
    with contextlib.suppress(ValueError):  # on another drive
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()


def paths_to_store(path: Path, folder: Path) -> tuple[str, ...]:
    """Where a file in `folder` looks for `path`. Relative first, so that both can move together."""
    return relative_path(path, folder), str(path.parent.resolve() / path.name)


def files_at(names: Sequence[str], folder: Path) -> list[Path]:
    """Those of `paths_to_store` that lead to a file, or else where the first points."""
    places = list(dict.fromkeys(Path(os.path.normpath(folder.resolve() / name)) for name in names))
    return [place for place in places if place.exists()] or places[:1]


def revision(path: Path) -> tuple[int, ...]:
    """Differs once the file has been written to or replaced. Empty if there is no such file."""
    try:
        file = path.stat()
    except OSError, ValueError:
        return ()
    return file.st_size, file.st_mtime_ns, file.st_ctime_ns


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
