"""The button that says why the selected mass has its probability, with a heat map."""

from collections.abc import Callable

from napari.layers import Image
from napari.utils.colormaps import Colormap

from mammoshape.diagnosis import NOT_ASSESSABLE
from mammoshape.diagnosis.explanation import HeatMap
from mammoshape.errors import InputError
from mammoshape.export.style import CLASS_COLOURS
from mammoshape.plugin.binding import grids
from mammoshape.plugin.binding.marks_layer import MarksLayer
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.controls import plain_label
from mammoshape.plugin.parts.panel import Panel

_BENIGN, _MALIGNANT = CLASS_COLOURS["benign"], CLASS_COLOURS["malignant"]


class Explainer:
    def __init__(self, panel: Panel, masses: Callable[[], MarksLayer]) -> None:
        self._panel, self._masses = panel, masses
        tooltip = (
            "Say what moved the selected mass's probability, and show where the network looked."
        )
        self.button, self.reasons = panel.button("Explain", tooltip, self._explain), plain_label()
        self._still_holds: Callable[[], bool] = lambda: False
        panel.watch(self._forget_if_stale)

    def _explain(self) -> None:
        masses, workspace = self._masses(), self._panel.workspace
        key, mark = masses.key, masses.selected()
        workspace.request(key, diagnosis=True)

        def present_key() -> object:
            is_shown = (
                masses.key == key
                and self._panel.binding.tied(masses.layer)
                and masses.layer.visible
            )
            now = masses.marks.get(mark.number) if is_shown else None
            return now and (task := workspace.task(masses.view, now)) and task.key

        def job() -> Job:
            view = self._panel.editor.view(key[0])
            if task := workspace.task(view, view.mark(mark.id)):
                finding = yield task.finding
                if finding.prediction == NOT_ASSESSABLE:
                    lack = f"Mass {mark.number} is not assessable, so it has no probability."
                    raise InputError(" ".join([lack, *finding.warnings]))
                why = yield finding.explain
                self._still_holds = lambda: present_key() == task.key
                if self._still_holds():
                    self.reasons.value = f"Mass {mark.number}: {why}"
                    if why.heat_map:
                        self._show(masses, why.heat_map, mark.frame)

        self._panel.editor.with_results(job(), self._panel.say)

    def _forget_if_stale(self) -> None:
        if self.reasons.value and not self._still_holds():
            self.reasons.value = ""

    def _show(self, masses: MarksLayer, heat: HeatMap, frame: int | None) -> None:
        layer, plane = masses.layer, () if frame is None else (frame,)
        corner = layer.affine.inverse(layer.data_to_world((*plane, heat.box.y0, heat.box.x0)))
        colours = [_BENIGN, f"{_BENIGN}00", f"{_MALIGNANT}00", _MALIGNANT]
        image = Image(
            heat.values if frame is None else heat.values[None],
            rgb=False,
            name="Heat map",
            colormap=Colormap(colours, controls=[0, 0.499, 0.501, 1], name="evidence"),
            contrast_limits=(-heat.limit, heat.limit),
            opacity=0.7,
            **grids.grid_of(layer) | {"translate": corner},
        )
        self._panel.scene.remove(masses.derived.pop("heat map", None))
        masses.derived_layer("heat map", lambda **_: image)
        self.reasons.value += "\nThe heat map is orange for malignant, blue for benign."
