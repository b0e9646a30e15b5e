"""Fields that show and change what the session is working on and with."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from napari.layers import Image, Labels, Layer

from mammoshape.diagnosis import BUNDLED_MODELS, Model, load_model
from mammoshape.errors import InputError
from mammoshape.exam import edits
from mammoshape.exam.view import SET_BY_USER
from mammoshape.mammogram import describe_spacing
from mammoshape.pipeline import Pipeline
from mammoshape.plugin.binding import grids
from mammoshape.plugin.jobs import Job
from mammoshape.plugin.parts.controls import ask_for_file, link_to, page, plain_label, popup, row
from mammoshape.plugin.parts.panel import Panel
from mammoshape.segmentation import SEGMENTERS, Segmenter, as_segmenter

_METHOD = {
    "tooltip": "The segmenter for new outlines. auto: the best available. polar: a shortest closed "
    "path. levelset: two regions of even grey. sobel: the paper's edge-weighted threshold.",
}


def named(panel: Panel, kind: type[Layer]) -> Callable[[], list[tuple[str, Any]]]:
    return lambda: [(layer.name, layer) for layer in panel.scene.of_kind(kind)]


def image_choice(panel: Panel) -> Any:
    def choose(image: Annotated[Image, {"label": "Image", "tooltip": "The mammogram."}]) -> None:
        panel.scene.show(image)

    def images() -> list[tuple[str, Any]]:
        """A shelved one keeps its place."""
        places = {image: -place for place, image in enumerate(panel.scene.shelvable)}
        return sorted(named(panel, Image)(), key=lambda pair: places.get(pair[1], 1))

    panel.scene.image_lists.add(panel)
    panel.on_close.append(lambda: panel.scene.image_lists.discard(panel))
    return panel.drop_down(choose, images, lambda: panel.scene.image)


def masses_choice(panel: Panel) -> Any:
    def choose(
        masses: Annotated[
            Labels, {"label": "Masses", "tooltip": "Any labels layer, one label a mass."}
        ],
    ) -> None:
        panel.scene.choose(masses)

    return panel.drop_down(choose, named(panel, Labels), lambda: panel.scene.labels)


def home_choice(panel: Panel) -> Any:
    """The image of the current labels."""

    def choose(
        image: Annotated[
            Image | None,
            {"label": "Image", "tooltip": "These masses' mammogram. Outline features need none."},
        ],
    ) -> None:
        if panel.scene.labels is not None:
            panel.binding.move(panel.scene.labels, image)

    return panel.drop_down(
        choose, named(panel, Image), lambda: panel.scene.homes.get(panel.scene.labels)
    )


class ModelChoice:
    """The workspace has one model, so no table and no joint probability can mix two."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self.models = {name: load_model(name) for name in BUNDLED_MODELS}
        self.name = panel.drop_down(self._choose, self.names, lambda: self.model.source)
        self.threshold = panel.form(self._set_threshold, live=True)["threshold"]
        self.threshold.native.setDecimals(3)
        self.open = panel.button("Open", "Load a model file (.onnx).", self._ask)
        self.rates, self.performance = plain_label(), plain_label()
        self.validation = popup(panel.native, "Validation", page([], self.performance), (560, 340))
        self.link = link_to(self.validation, "How reliable is this?")
        self.fields = [row(self.name, self.open, label="Model"), self.threshold]
        panel.watch(self._show_card)
        self._show_card()

    @property
    def model(self) -> Model:
        model = self._panel.workspace.pipeline.model
        assert model is not None
        return model

    def load(self, path: Path) -> None:
        def job() -> Job:
            # A model of a table's own columns cannot be measured for, and fails here.
            model = (yield lambda: Pipeline.load(path)).model
            self.models[model.source] = model
            self._use(model)
            self._panel.say(f"Loaded {path.name}.")

        self._panel.run_job(job())

    def names(self) -> list[tuple[str, str]]:
        self.models.setdefault(self.model.source, self.model)
        names = [model.name for model in self.models.values()]
        pairs = zip(names, self.models, strict=True)
        return [(source if names.count(name) > 1 else name, source) for name, source in pairs]

    def _choose(
        self,
        model: Annotated[
            str,
            {"tooltip": "default suits automatic outlines; the paper's need finely traced ones."},
        ],
    ) -> None:
        self._use(self.models[model])

    def _set_threshold(
        self,
        threshold: Annotated[
            float,
            {"label": "Threshold", "max": 1, "step": 0.01},
            {"tooltip": "A mass is called malignant from this probability up."},
        ],
    ) -> None:
        self._use(self.model.with_threshold(round(threshold, 6)))

    def _use(self, model: Model) -> None:
        self._panel.workspace.use(replace(self._panel.workspace.pipeline, model=model))

    def _ask(self) -> None:
        if path := ask_for_file(self._panel.native, "Open model", "Models (*.onnx)"):
            self.load(path)

    def _show_card(self) -> None:
        card = self.model.card
        if abs(self.threshold.value - card.threshold) > 5e-4:  # or it would undo the user's typing
            with self.threshold.changed.blocked():
                self.threshold.value = card.threshold
        self.rates.value = "This model has not been validated."
        if card.validation:
            found, cleared = card.validation[0].rates_at(card.threshold)
            self.rates.value = (
                f"At this threshold: sensitivity {found:.0%}, specificity {cleared:.0%}."
            )
        prevalence = f"Its probabilities assume that {card.prevalence:.0%} of masses are malignant."
        figures = [f"{validation}." for validation in card.validation]
        self.performance.value = "\n\n".join(
            [*self.model.changes, *figures, prevalence, *card.notes]
        )


class SegmenterChoice:
    def __init__(self, panel: Panel) -> None:
        self._panel, self._segmenters = panel, dict(SEGMENTERS)
        self.method = panel.drop_down(
            self._choose, self._methods, lambda: panel.workspace.pipeline.segmenter.source
        )
        self.open = panel.button("Open", "Load a segmenter of your own (.onnx).", self._ask)
        self.field = row(self.method, self.open, label="Method")

    def _choose(self, method: Annotated[str, _METHOD]) -> None:
        self._use(self._segmenters[method])

    def _use(self, segmenter: Segmenter) -> None:
        self._panel.workspace.use(replace(self._panel.workspace.pipeline, segmenter=segmenter))

    def _methods(self) -> list[tuple[str, str]]:
        now = self._panel.workspace.pipeline.segmenter
        self._segmenters[now.source] = now
        return [(each.origin.segmenter, source) for source, each in self._segmenters.items()]

    def _ask(self) -> None:
        if path := ask_for_file(self._panel.native, "Open segmenter", "ONNX (*.onnx)"):
            self._panel.run_job(self._loading(path))

    def _loading(self, path: Path) -> Job:
        segmenter = yield lambda: as_segmenter(path)
        self._use(segmenter)
        self._panel.say(f"Loaded {segmenter.origin.segmenter}.")


class PixelSize:
    """Shows the pixel size of one image and where it came from, and sets another."""

    def __init__(self, panel: Panel, anchor: Callable[[], Layer | None]) -> None:
        self._panel, self._anchor, self._shown = panel, anchor, object()
        form = panel.form(self._set)
        self.size = form["size"]
        self.size.native.setSpecialValueText("unknown")
        self.size.native.setSuffix(" mm")
        self.set = panel.button("Set", "Give this size to this image and the layers on it.", form)
        self.source = plain_label()
        self.source.label = " "
        self.fields = [row(self.size, self.set, label="Pixel size"), self.source]
        panel.watch(self._refresh)

    def _refresh(self) -> None:
        layer = self._anchor()
        tile = self._panel.binding.tiles.get(layer)
        spacing, source = None, SET_BY_USER
        if tile:
            spacing, source = tile.view.spacing, tile.view.spacing_source
        elif layer is not None:
            spacing, _ = grids.geometry_of(layer)
        self.source.value = describe_spacing(spacing, source) if spacing else "Sizes are in pixels."
        if (shown := (tile.view_id if tile else id(layer), spacing)) != self._shown:
            self._shown = shown
            self.size.value = min(spacing[1], self.size.max) if spacing else 0

    def _set(
        self,
        size: Annotated[float, {"max": 10, "step": 0.0001, "tooltip": "A pixel's side, in mm."}],
    ) -> None:
        if (layer := self._anchor()) is None:
            raise InputError("There is no layer to calibrate.")
        if not size:
            raise InputError("Type the side of a pixel in millimetres, then press Set.")
        view = self._panel.binding.tile(layer).view
        self._panel.workspace.commit(edits.recalibrated(view, (size, size)))
        self._panel.say(f"The pixels of '{layer.name}' are now {size:g} mm.")
