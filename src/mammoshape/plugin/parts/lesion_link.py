"""The field that says that two masses are views of one lesion."""

import uuid
from typing import Any

from magicgui.widgets import ComboBox
from napari.components import ViewerModel
from napari.layers import Labels

from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.results import diagnoses_of, marks_of, publish, publish_all, set_marks
from mammoshape.plugin.parts.controls import narrow


class LesionLink:
    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self._mass: tuple[Labels, int] | None = None
        self._others: list[tuple[str, Any]] = []
        self.field = narrow(
            ComboBox(
                label="Same as",
                choices=lambda _: [
                    ("no other view", 0),
                    *((name, i) for i, (name, _) in enumerate(self._others, 1)),
                ],
                tooltip="This mass in the other view. Both then get a joint probability.",
            )
        )
        self.field.changed.connect(self._link)

    def offer(self, layer: Labels | None, label: int) -> None:
        """List the masses of the other images as partners for this one."""
        self._mass = (layer, label) if layer is not None and label in diagnoses_of(layer) else None
        self._others = [
            (
                f"mass {number} in {(layers.image_under(self._viewer, other) or other).name}",
                (other, number),
            )
            for other in self._viewer.layers
            if self._mass and other is not layer
            for number in diagnoses_of(other)
        ]
        lesion = self._mass and marks_of(*self._mass).get("lesion")
        linked = (
            i
            for i, (_, mass) in enumerate(self._others, 1)
            if lesion and marks_of(*mass).get("lesion") == lesion
        )
        with self.field.changed.blocked():
            self.field.reset_choices()
            self.field.value = next(linked, 0)
        self.field.enabled = bool(self._others)

    def _link(self, choice: int) -> None:
        if self._mass is None:
            return
        lesion = ""
        if choice:
            other = self._others[choice - 1][1]
            lesion = marks_of(*other).get("lesion") or uuid.uuid4().hex[:6]
            set_marks(*other, lesion=lesion)
            publish(other[0])
        set_marks(*self._mass, lesion=lesion)
        publish_all(self._viewer, self._mass[0])
