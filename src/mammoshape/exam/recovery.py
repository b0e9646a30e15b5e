"""Copies of unsaved work, which outlive a crash."""

import os
import time
import uuid
from pathlib import Path

import platformdirs

from mammoshape.errors import InputError
from mammoshape.exam.study import SUFFIX, Study, write_study
from mammoshape.io.file_names import safe_name
from mammoshape.io.locks import Lock


def recovery_folder() -> Path:
    default = platformdirs.user_state_path("napari-mammoshape", appauthor=False) / "recovery"
    return Path(os.environ.get("MAMMOSHAPE_RECOVERY") or default)


class RecoveryCopy:
    """One window's copy. While it is locked, no other window offers to recover it."""

    def __init__(self) -> None:
        self._held: tuple[Path, Lock] | None = None

    def keep(self, study: Study) -> None:
        if self._held is None:
            folder = recovery_folder()
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            when, first = time.strftime("%Y-%m-%d %H.%M.%S"), safe_name(study.views[0].name[:40])
            path = folder / f"{when} {first} {uuid.uuid4().hex[:4]}{SUFFIX}"
            self._held = path, _lock(path)
        write_study(self._held[0], study)

    def discard(self) -> None:
        if self._held:
            self._held[0].unlink(missing_ok=True)
        self.leave()

    def leave(self) -> None:
        """Leave the copy to be recovered. Later work goes into a new one."""
        if self._held:
            self._held[1].release()
        self._held = None


def leave_copy(study: Study) -> None:
    copy = RecoveryCopy()
    try:
        copy.keep(study)
    finally:
        copy.leave()


def recoverable() -> list[Path]:
    """The copies that no open window is keeping, the newest first."""
    found = []
    for path in sorted(recovery_folder().glob(f"*{SUFFIX}"), reverse=True):
        try:
            _lock(path).release()
        except InputError:
            continue
        found.append(path)
    return found


def _lock(path: Path) -> Lock:
    return Lock(path.with_suffix(".lock"), "Another window is keeping this copy.")
