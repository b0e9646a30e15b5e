"""The rows that a run has finished, on disk, so that it can resume and its memory stays flat."""

import contextlib
import hashlib
import json
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mammoshape.errors import InputError
from mammoshape.exam.mark import Mark
from mammoshape.exam.sightings import Sighting
from mammoshape.exam.view import View
from mammoshape.io.files import revision
from mammoshape.io.tables import Row

NOT_REUSABLE = b""  # the key of an entry that a resumed run makes again, such as a failure's
_SAVE_SECONDS = 0.5
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


class Entry(NamedTuple):
    """A mark's row of results, its view with it alone as JSON, and the names of its files.

    The entry of a search has its image's row instead, and in `found` each candidate, best first.
    """

    row: Row
    view: str
    files: list[str]
    found: Sequence[tuple[Entry, Sighting]] = ()


def entry_key(view: View, mark: Mark, file_name: str) -> bytes:
    """A hash of all that a mark's entry depends on, but for the run's settings."""
    files = [revision(path) for path in (view.file, mark.mask and mark.mask.path) if path]
    mass = mark.stored() if mark.stored else mark.mass
    outline = mass and (mass.fingerprint, mass.origin, mass.doubts)
    listed = mark.cells, mark.label, mark.lesion, file_name
    said = mark.reader_label, mark.opinion, mark.decision, mark.overruled
    whose = view.patient, view.date, view.visit, view.title
    where = view.fingerprint, view.spacing, view.aspect, mark.prompt, mark.frame, outline, files
    return hashlib.sha256(repr((listed, said, whose, where)).encode()).digest()


def _parsed(content: bytes) -> Entry:
    row, view, files, found = json.loads(content)
    return Entry(row, view, files, [(Entry(*entry), Sighting(*seen)) for entry, seen in found])


def _name(mark: Mark) -> str:
    """A found mass and the search of another image may have the same id."""
    return json.dumps([mark.is_search, mark.id])


class Journal:
    """An entry for each mark id."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._saved = database, time.monotonic()
        database.execute("PRAGMA locking_mode = EXCLUSIVE")  # which saves a lock for each row
        database.execute(
            "CREATE TABLE IF NOT EXISTS rows (id TEXT PRIMARY KEY, key BLOB, entry BLOB, crc INT)"
        )

    def finished(self, mark: Mark, key: bytes) -> Entry | None:
        """The mark's entry, if it has this key and is sound."""
        query = "SELECT key, CAST(entry AS BLOB), crc FROM rows WHERE id = ?"
        found = self._database.execute(query, [_name(mark)]).fetchone()
        if found is None:
            return None
        stored_key, content, checksum = found
        is_sound = stored_key == key and content and zlib.crc32(content) == checksum
        return _parsed(content) if is_sound else None

    def entry(self, mark: Mark) -> Entry:
        query = "SELECT entry FROM rows WHERE id = ?"
        return _parsed(self._database.execute(query, [_name(mark)]).fetchone()[0])

    def add(self, mark: Mark, key: bytes, entry: Entry) -> None:
        content = json.dumps(entry).encode()
        values = _name(mark), key, content, zlib.crc32(content)
        self._database.execute("REPLACE INTO rows VALUES (?, ?, ?, ?)", values)
        if time.monotonic() - self._saved > _SAVE_SECONDS:
            self._database.commit()
            self._saved = time.monotonic()

    def forget(self, marks: Iterable[Mark]) -> None:
        """Call this before their files are written anew, or a kill could leave an old entry
        beside a new file."""
        self._database.executemany("DELETE FROM rows WHERE id = ?", ([_name(m)] for m in marks))
        self._database.commit()


@contextlib.contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """A damaged journal is dropped, which only costs the time to do its rows again."""
    folder.mkdir(exist_ok=True)
    path = folder / "rows.sqlite"
    try:
        if _is_damaged(path):
            path.unlink()
        with contextlib.closing(sqlite3.connect(path)) as database:
            try:
                yield Journal(database)
            finally:
                database.commit()
    except sqlite3.Error as error:
        problem = f"Cannot keep the progress in {folder}: {error}."
        raise InputError(f"{problem} Run again to resume.") from error


def _is_damaged(path: Path) -> bool:
    try:
        with contextlib.closing(sqlite3.connect(path)) as database:
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                return True
            if database.execute("SELECT count(*) FROM sqlite_master").fetchone() != (0,):
                database.execute("SELECT id, key, entry, crc FROM rows LIMIT 0")
    except UnicodeDecodeError:
        return True
    except sqlite3.Error as error:
        # A full or failing disk is no reason to drop what may be sound.
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in _DAMAGED:
            raise
        return True
    return False
