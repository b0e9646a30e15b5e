"""Users' ids as file names that mean the same on Linux, macOS and Windows."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

# Windows allows 260 characters for a whole path, so leave half of them to the folders.
_MAX_LENGTH = 120
_RESERVED = '/\\:*?"<>|%'
# Controls, surrogates and unassigned characters, some of which macOS refuses.
_UNWRITABLE = ("Cc", "Cs", "Cn")
# Windows opens a device for these, whatever ending follows.
_DEVICE = re.compile(r"(?i)(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|$)")


def safe_name(text: str) -> str:
    """An id as a file name. What means something to a file system is percent-encoded."""
    name = "".join(
        _escaped(c) if c in _RESERVED or unicodedata.category(c) in _UNWRITABLE else c for c in text
    )
    if name.endswith((".", " ")):
        name = name[:-1] + _escaped(name[-1])
    if _DEVICE.match(name):
        name = _escaped(name[0]) + name[1:]
    if len(name.encode()) > _MAX_LENGTH:
        name = f"{name.encode()[:80].decode(errors='ignore')}-{_digest(text)}"
    return name


def released_name(text: str) -> str:
    """The name that release 0.1.0 gave."""
    name = "".join(quote(c, safe="") if c in _RESERVED or c < " " else c for c in text)
    return f"{name[:40]}-{_digest(name)}" if len(name.encode()) > 200 else name


class FileNames:
    """A name for each id of one folder. Ids that would share a file all get their hash added.

    Since all of them do, no name depends on the ids' order, and no id opens another's file.
    """

    def __init__(self, ids: Iterable[str]) -> None:
        names = {text: safe_name(text) for text in ids}
        self._changed: dict[str, str] = {}
        while twins := _twins(names):  # again, since an id may look like a changed name
            self._changed |= {text: f"{names[text]}-{_digest(text)}" for text in twins}
            names |= self._changed

    def __getitem__(self, text: str) -> str:
        return self._changed.get(text) or safe_name(text)

    def find(self, text: str, folder: Path, suffix: str) -> Path:
        """An id's file, under any name that a user, a run of other ids or release 0.1.0 gave it."""
        plain = safe_name(text)
        for name in (self[text], f"{plain}-{_digest(text)}", plain, released_name(text)):
            path = folder / f"{name}{suffix}"
            if path.is_file() and (text not in self._changed or _is_spelt_so(path)):
                return path
        return folder / f"{self[text]}{suffix}"


def _is_spelt_so(path: Path) -> bool:
    return any(file.name == path.name for file in path.parent.iterdir())


def _twins(names: dict[str, str]) -> list[str]:
    """Windows compares names in upper case; macOS folds both case and accents' encodings."""
    keys = {
        text: unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())
        for text, name in names.items()
    }
    uses = Counter(keys.values())
    return [text for text, key in keys.items() if uses[key] > 1]


def _escaped(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode(errors="surrogatepass"))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:16]
