"""Links that the user confirmed in a results folder, which hold for the next run there too."""

import contextlib
from pathlib import Path

from pydantic import ValidationError

from mammoshape.cohort.layout import MARKS_FILE
from mammoshape.exam.edits import is_one_place
from mammoshape.exam.saved import SavedView
from mammoshape.mass import Box


class ConfirmedLinks:
    """A found mass is known by its image's pixels and its place there."""

    def __init__(self, folder: Path | None) -> None:
        places: dict[tuple[str, str], list[tuple[str, object, Box]]] = {}
        with contextlib.suppress(OSError, ValidationError), contextlib.ExitStack() as stack:
            for line in stack.enter_context((folder / MARKS_FILE).open("rb")) if folder else ():
                view = SavedView.model_validate_json(line)
                for mark in view.marks:
                    if view.date and mark.lesion and mark.prompt and mark.prompt.p_mass is not None:
                        place = view.fingerprint, view.date, Box(*mark.prompt.box)
                        places.setdefault((view.patient, mark.lesion), []).append(place)
        self._on_image: dict[str, list[tuple[Box, tuple[str, str]]]] = {}
        for lesion, own in places.items():
            if len({date for _, date, _ in own}) > 1:
                for fingerprint, _, box in own:
                    self._on_image.setdefault(fingerprint, []).append((box, lesion))

    def lesion_of(self, view: SavedView) -> tuple[str, str] | None:
        """The patient and the name that its one mass had, if that was linked."""
        prompt = view.marks[0].prompt
        for box, lesion in self._on_image.get(view.fingerprint, ()):
            if prompt and lesion[0] == view.patient and is_one_place(box, Box(*prompt.box)):
                return lesion
        return None
