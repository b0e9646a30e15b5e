"""Labelling the masses in the open layers, to train or evaluate on them."""

import functools
from typing import Annotated

from mammoshape.errors import InputError
from mammoshape.exam import edits, lesions
from mammoshape.exam.view import Marked, marks_in
from mammoshape.plugin.parts.choices import masses_choice
from mammoshape.plugin.parts.controls import row
from mammoshape.plugin.parts.panel import Panel

_PATIENT = {
    "label": "Patient",
    "tooltip": "Keeps a patient's masses in one fold. No model file holds it.",
}


class LabelControls:
    def __init__(self, panel: Panel) -> None:
        self._panel, self._scene, self._workspace = panel, panel.scene, panel.workspace
        self._patient_of: object = None
        self.masses, form = masses_choice(panel), panel.form(self._mark)
        self.patient = form["patient"]
        self.benign, self.malignant, self.unmark = (
            panel.button(text, tooltip, functools.partial(form, label=label))
            for text, tooltip, label in (
                ("Benign", "Mark the selected mass as benign.", "benign"),
                ("Malignant", "Mark the selected mass as malignant.", "malignant"),
                ("Unmark", "Take the selected mass's mark away.", ""),
            )
        )
        buttons = row(self.benign, self.malignant, self.unmark, label="Mark")
        self.fields = [self.masses, self.patient, buttons]
        self._scene.changed.connect(self._show_patient)
        panel.watch(self._show_patient)

    def marked(self) -> list[Marked]:
        """Not those of a cohort, which is a source of its own."""
        views = (x.view for x in self._panel.binding.tiles.values() if not x.is_of_a_cohort)
        return [(view, mark) for view, mark in marks_in(views) if mark.best_label and mark.mass]

    def _show_patient(self) -> None:
        """The field never carries one image's patient over to the next."""
        anchor = self._scene.homes.get(self._scene.labels) or self._scene.labels
        tile = self._panel.binding.tiles.get(anchor)
        is_blind = tile is not None and tile.view_id in self._workspace.blind
        patient = tile.view.patient if tile and not is_blind else ""
        case = tile.view_id if tile and tile.is_of_a_cohort else None  # its cases share a layer
        shown = id(anchor), case, patient
        if self._panel.is_open and shown != self._patient_of:
            self._patient_of, self.patient.value = shown, patient

    def _mark(
        self, patient: Annotated[str, _PATIENT] = "", label: Annotated[str, {"bind": ""}] = ""
    ) -> None:
        masses = self._panel.binding.current_masses()
        view, mark, image = (
            masses.view,
            masses.mark_to_act_on(),
            self._scene.homes.get(masses.layer),
        )
        if not masses.is_in_sight(mark):
            raise InputError(f"Mass {mark.number} is hidden, or on another slice. Show it first.")
        patient = view.patient if view.id in self._workspace.blind else patient
        views = {**self._workspace.views, view.id: edits.labelled(view, mark.id, label)}
        self._workspace.commit(*lesions.with_patient(views, view.id, patient.strip()))
        labels = [mark.best_label for _, mark in self.marked()]
        counts = f"Marked: {labels.count('benign')} benign, {labels.count('malignant')} malignant."
        self._panel.say(
            f"Mass {mark.number} of '{(image or masses.layer).name}' is {label or 'unmarked'}.",
            "" if view.id in self._panel.session.cohort.room.films else counts,
        )
