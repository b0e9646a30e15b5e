"""Diagnoses on the canvas: a colour for each label and a caption above it."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Points
from napari.utils.colormaps import Colormap, DirectLabelColormap

from mammoshape.diagnosis.explanation import HeatMap
from mammoshape.export.style import CLASS_COLOURS, caption
from mammoshape.plugin.canvas import layers
from mammoshape.plugin.canvas.outlines import records_of
from mammoshape.plugin.canvas.results import diagnoses_of

_LETTERS = "0123456789.:=<>() benign malignant not assessable p"
_OTHER_LABELS: dict[int | None, str] = {None: "white", 0: "transparent"}


def annotate(viewer: ViewerModel, layer: Labels, ready: bool = False) -> None:
    """Show the diagnoses that the layer holds now. `ready` prepares for the first."""
    diagnoses = diagnoses_of(layer)
    verdicts = {label: result.values for label, result in diagnoses.items()}
    masses = {label: result.mass for label, result in diagnoses.items()}
    captions = layers.companion(viewer, layer, "captions")
    colours = {label: CLASS_COLOURS[verdict["prediction"]] for label, verdict in verdicts.items()}
    if colours != layers.state(layer).get(
        "colours", None if ready else {}
    ):  # a new colour map redraws every pixel
        layers.state(layer)["colours"] = colours
        layer.colormap = DirectLabelColormap(color_dict=_OTHER_LABELS | colours)
    if captions is None and not verdicts and not ready:
        return

    drawn = {label: record.box for label, record in records_of(layer).items()}
    boxes = [drawn.get(label) or masses[label].box for label in verdicts]
    tops = [
        (*masses[label].plane, box.y0 - 0.04 * box.shape[0], box.x0)
        for label, box in zip(verdicts, boxes, strict=True)
    ]
    places = np.reshape(tops, (-1, layer.ndim))
    texts = [caption(label, v["prediction"], v["p_malignant"]) for label, v in verdicts.items()]
    if captions is None:
        captions = Points(ndim=layer.ndim, name="Diagnoses", size=0, **layers.grid_of(layer))
        captions.editable = False
        layers.add_companion(viewer, layers.made_for(layer, "captions", captions))
    text = {"string": "caption", "color": "white", "size": 10, "anchor": "upper_left"}
    if ready and not verdicts:
        # Drawing a letter for the first time is slow, so draw them now, unseen.
        places, texts, text["color"] = np.zeros((1, layer.ndim)), [_LETTERS], "transparent"
    with captions.events.set_data.blocker(), captions.text.events.blocker():  # draw once
        captions.data = places
        captions.face_color = captions.border_color = "transparent"
        captions.features = {"caption": np.array(texts, str)}
        captions.text = text
    captions.refresh()


def show_heat_map(
    viewer: ViewerModel, layer: Labels, heat_map: HeatMap, plane: tuple[int, ...]
) -> None:
    remove_heat_map(viewer, layer)
    corner = layer.affine.inverse(layer.data_to_world((*plane, heat_map.box.y0, heat_map.box.x0)))
    benign, malignant = CLASS_COLOURS["benign"], CLASS_COLOURS["malignant"]
    colours = Colormap(
        [benign, f"{benign}00", f"{malignant}00", malignant],
        controls=[0, 0.499, 0.501, 1],
        name="evidence",
    )
    image = Image(
        heat_map.values[(None,) * len(plane)],
        rgb=False,
        name="Heat map",
        colormap=colours,
        contrast_limits=(-heat_map.limit, heat_map.limit),
        opacity=0.7,
        **layers.grid_of(layer) | {"translate": corner},
    )
    layers.add_companion(viewer, layers.made_for(layer, "heat map", image))


def remove_heat_map(viewer: ViewerModel, layer: Labels) -> None:
    if (image := layers.companion(viewer, layer, "heat map")) is not None:
        viewer.layers.remove(image)
