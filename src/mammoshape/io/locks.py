"""Keeping a second window or command away from files that one is working on."""

import contextlib
import sqlite3
from pathlib import Path

from mammoshape.errors import InputError


class Lock:
    """Held until it is released or its process ends, so a crash never leaves it locked.

    It is SQLite's, which works on every platform and which forked workers do not inherit.
    """

    def __init__(self, path: Path, refusal: str) -> None:
        self._path = path
        try:
            self._database = sqlite3.connect(path, timeout=0, check_same_thread=False)
        except sqlite3.Error as error:
            raise InputError(f"Cannot write in {path.parent}: {error}.") from None
        try:
            self._database.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            self._database.close()
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            raise InputError(refusal if busy else f"Cannot lock {path}: {error}.") from None

    def release(self) -> None:
        self._database.close()
        with contextlib.suppress(OSError):
            self._path.unlink()
