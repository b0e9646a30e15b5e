"""Links that the user confirmed in a results folder, which hold for the next run there too."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from mammoshape.cohort.layout import MARKS_FILE
from mammoshape.exam.edits import is_one_place
from mammoshape.exam.saved import SavedView
from mammoshape.mass import Box

type LesionKey = tuple[str, str, str]  # its patient, side and name


class ConfirmedLinks:
    """The links in a folder's last run. A mass is recognised by its image's pixels and its place.

    `count` is the number of links from one exam to the next, also those that a manifest made.
    """

    def __init__(self, folder: Path | None) -> None:
        places: dict[LesionKey, list[tuple[str, object, Box | None]]] = {}
        for view in _views_in(folder):
            for mark in view.marks:
                if view.date and mark.lesion:
                    box = Box(*mark.prompt.box) if mark.prompt else None
                    own = places.setdefault((view.patient, view.side, mark.lesion), [])
                    own.append((view.fingerprint, view.date, box))
        self._on_image: dict[str, list[tuple[Box, LesionKey]]] = {}
        self.count = 0
        for lesion, own in places.items():
            links = len({date for _, date, _ in own}) - 1
            self.count += links
            for fingerprint, _, box in own:
                if links and box:
                    self._on_image.setdefault(fingerprint, []).append((box, lesion))

    def lesion_of(self, view: SavedView) -> LesionKey | None:
        """The linked lesion that this view's only mass was part of, if any."""
        prompt = view.marks[0].prompt
        for box, lesion in self._on_image.get(view.fingerprint, ()):
            if prompt and lesion[0] == view.patient and is_one_place(box, Box(*prompt.box)):
                return lesion
        return None


def _views_in(folder: Path | None) -> Iterator[SavedView]:
    """As many as can be read, if the folder holds a run at all."""
    if folder is None:
        return
    with contextlib.suppress(OSError, ValidationError), (folder / MARKS_FILE).open("rb") as file:
        yield from map(SavedView.model_validate_json, file)
