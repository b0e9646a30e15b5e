"""The rows that a run has finished, on disk, so that it can resume and its memory stays flat."""

import contextlib
import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from mammoshape.errors import InputError
from mammoshape.io.manifest import Case
from mammoshape.io.tables import Row

_SAVE_SECONDS = 0.5


class Journal:
    """An entry for each id, valid while the settings, the row and its files stay the same."""

    def __init__(self, database: sqlite3.Connection, record: object) -> None:
        self._database, self._saved = database, time.monotonic()
        self._run = json.dumps(record, sort_keys=True)
        # Held until the end, which keeps a second run out of the folder.
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.execute("BEGIN EXCLUSIVE")
        database.execute(
            "CREATE TABLE IF NOT EXISTS rows (id TEXT PRIMARY KEY, key BLOB, row TEXT, files TEXT)"
        )

    def key(self, case: Case) -> bytes:
        files = [(str(path), _revision(path)) for path in (case.image, case.mask) if path]
        return hashlib.sha256(
            repr((self._run, case.cells, case.box, case.spacing, case.frame, files)).encode()
        ).digest()

    def files(self, case: Case, key: bytes | None = None) -> list[str] | None:
        """The files of the case's entry; None if there is none, or it has another key."""
        found = self._database.execute(
            "SELECT key, files FROM rows WHERE id = ?", [case.id]
        ).fetchone()
        return json.loads(found[1]) if found and key in (None, found[0]) else None

    def row(self, case: Case) -> Row:
        (text,) = self._database.execute("SELECT row FROM rows WHERE id = ?", [case.id]).fetchone()
        row: Row = json.loads(text)
        return row

    def add(self, case: Case, key: bytes, row: Row, files: list[str]) -> None:
        entry = case.id, key, json.dumps(row), json.dumps(files)
        self._database.execute("REPLACE INTO rows VALUES (?, ?, ?, ?)", entry)
        if time.monotonic() - self._saved > _SAVE_SECONDS:
            self._database.commit()
            self._saved = time.monotonic()

    def forget(self, cases: list[Case]) -> None:
        """Before their files are written anew, so that no old entry can claim the new ones."""
        self._database.executemany("DELETE FROM rows WHERE id = ?", ([case.id] for case in cases))
        self._database.commit()


@contextlib.contextmanager
def open_journal(folder: Path, record: object) -> Iterator[Journal]:
    folder.mkdir(exist_ok=True)
    try:
        with contextlib.closing(sqlite3.connect(folder / "rows.sqlite", timeout=1)) as database:
            try:
                yield Journal(database, record)
            finally:
                database.commit()
    except sqlite3.Error as error:
        advice = (
            "Is another run using the folder?" if "locked" in str(error) else "Run again to resume."
        )
        raise InputError(f"Cannot keep the progress in {folder}: {error}. {advice}") from error


def _revision(path: Path) -> tuple[int, ...]:
    try:
        file = path.stat()
    except (OSError, ValueError):
        return ()
    return file.st_size, file.st_mtime_ns, file.st_ctime_ns
