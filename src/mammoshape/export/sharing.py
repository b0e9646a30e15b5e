"""Text for reports that leave the machine. A folder's name is often a patient's."""

import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

_WITHHELD = "The details may name a folder, so only the table of results has them."


def file_name(path: str) -> str:
    """The last part of a path from any system."""
    return PureWindowsPath(path).name


def shown_name(name: str, files: Iterable[Path] = ()) -> str:
    """An id. One that is an absolute path, or the path of one of its files, loses its folders."""
    path = PureWindowsPath(name)
    ends = {(file.parent.name, end) for file in files for end in (file.name, file.stem)}
    is_path = path.root or (path.parent.name, path.name) in ends
    return path.name if is_path else name


def without_folders(message: str, files: Iterable[Path] = ()) -> str:
    """A message about these files, calling them by their names alone.

    What still holds a slash after that is withheld, since nothing tells where a path in it ends.
    """
    names = []
    for file in sorted(files, key=lambda file: -len(str(file))):
        message = message.replace(str(file), "a folder" if file.is_dir() else file.name)
        names += [] if file.is_dir() else [re.escape(file.name)]
    subject = ""
    # The files may have lain elsewhere when the message was stored.
    if names and (found := re.match(rf"Cannot read (?:.*?[/\\])??({'|'.join(names)}): ", message)):
        subject, message = f"Cannot read {found[1]}: ", message[found.end() :]
    return subject + (_WITHHELD if re.search(r"[/\\]", message) else message)
